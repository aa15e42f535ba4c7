"""Prints each figure of docs/performance.md. Name sections to run only those."""

from __future__ import annotations

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from operator import sub, truediv
from pathlib import Path
from statistics import median

from mlir import ir

from benchmarks import memory, transforms, with_classes, with_opbuild, with_upstream, with_xdsl, workload

ROOT = Path(__file__).parents[1]
ROUNDS = 15
MEMORY_CAP = 8 * 2**30
# mypy treats an installed package silently. This has it treat the checkout alike.
_MYPY_FLAGS = ("--strict", "--follow-imports=silent")


def report(label: str, figure: str, ratio: float) -> None:
    print(f"  {label:<52}{figure:>22}{ratio:>8.2f}x", flush=True)


def generic(module: ir.Module) -> str:
    return module.operation.get_asm(print_generic_op_form=True)


def speed() -> None:
    """Time per op, over upstream's. The contenders take turns, and are compared round by round, as machines drift."""
    contenders: dict[str, tuple[workload.Contender, bool]] = {
        "upstream's mlir.dialects": (with_upstream.dialects, True),
        "bare Operation.create": (with_upstream.bare, True),
        "bare Operation.create, and verify": (with_upstream.verified, True),
        "opbuild's functions": (with_opbuild.functions, True),
        "opbuild's chains": (with_opbuild.chains, True),
        "opbuild's functions, recording the caller's line": (with_opbuild.functions, False),
    }
    for units, distinct in ((4000, 16), (1000, 64), (1000, 1000)):
        print(f"{units * workload.OPS_PER_UNIT:,} ops on {distinct:,} shapes")
        times: dict[str, list[float]] = {name: [] for name in (*contenders, "xDSL")}
        texts = set()
        for round in range(ROUNDS):
            for name, (contender, located) in contenders.items():
                module, seconds = workload.run(contender, units, distinct, located)
                times[name].append(seconds)
                if round == 0:
                    texts.add(generic(module))
            if round < 3:  # xDSL is too slow for more.
                with ir.Context(), ir.Location.unknown():
                    text, seconds = with_xdsl.run([shape[:2] for shape in workload.shapes(units, distinct)])
                    times["xDSL"].append(seconds)
                    texts.add(generic(ir.Module.parse(text)))
        if len(texts) != 1:
            sys.exit("the contenders built different IR")
        upstream, _, _, functions, _, recording, _ = times.values()
        times["what recording the line adds"] = list(map(sub, recording, functions))
        for name, each in times.items():
            report(name, f"{median(each) * 1e6:.1f} us", median(map(truediv, each, upstream)))


def classes() -> None:
    print("An op of a dialect in Python, over the same op from a generated package")
    with tempfile.TemporaryDirectory() as folder:
        python("-m", "opbuild", "generate", "examples/ring/Ring.td", "-o", f"{folder}/ring_ops")
        sys.path.append(folder)
        for label, (ours, generated) in with_classes.seconds(ROUNDS).items():
            report(label, f"{ours * 1e6:.1f} / {generated * 1e6:.1f} us", ours / generated)


def python(*arguments: str, cwd: Path | str = ROOT) -> str:
    environment = {**os.environ, "MYPYPATH": f"{ROOT}{os.pathsep}{ROOT / 'stubs'}"}
    # An installed package has its bytecode, so the checkout must be allowed its own.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    # A process starts with the peak memory of the one that started it, so a small shell stands between.
    command = ["sh", "-c", '"$@"; exit', "sh", sys.executable, *arguments]
    return subprocess.run(command, cwd=cwd, env=environment, check=True, capture_output=True, text=True).stdout


def alone(module: str, contender: str, units: int) -> tuple[float, float]:
    """Seconds per op and peak megabytes, in a process of its own."""
    seconds, peak = python(
        "-c",
        f"import resource, sys; from benchmarks import workload, {module}\n"
        f"seconds = workload.run({module}.{contender}, {units}, 64)[1]\n"
        "unit = 1 if sys.platform == 'darwin' else 1024\n"
        "print(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit)",
    ).split()
    return float(seconds), int(peak) / 2**20


def scale() -> None:
    print("1,000,000 ops, over 10,000")
    peaks = []
    for label, contender in (("in one block, with region ops", "functions"), ("nested four deep", "nested")):
        small = min(alone("with_opbuild", contender, 1000)[0] for _ in range(5))
        large, peak = min(alone("with_opbuild", contender, 100_000) for _ in range(2))
        report(f"time per op {label}", f"{large * 1e6:.1f} / {small * 1e6:.1f} us", large / small)
        peaks.append(peak)
    short, long = (min(with_opbuild.one_long_function(count) for _ in range(2)) for count in (5000, 50_000))
    label = "one Python function of 50,000 lines, over 5,000"
    report(label, f"{long * 1e6:.1f} / {short * 1e6:.1f} us", long / short)
    upstream = alone("with_upstream", "dialects", 100_000)[1]
    report("peak memory, over upstream's", f"{peaks[0]:.0f} / {upstream:.0f} MB", peaks[0] / upstream)


def passes() -> None:
    """Time per op, over that of building the same ops."""
    for units in (1000, 10_000):
        print(f"Passes on {units * workload.OPS_PER_UNIT:,} ops")
        rounds = [transforms.by_opbuild(units) for _ in range(3)]
        times = {name: min(each[name] for each in rounds) for name in rounds[0]}
        # xDSL's conversion takes minutes on the larger module.
        times |= transforms.by_xdsl(units) if units == 1000 else {}
        for name, each in times.items():
            report(name, f"{each * 1e6:.1f} us", each / times["build"])
    short, long = transforms.chain(5000), transforms.chain(40_000)
    label = "a chain of 40,000 dependent rewrites, over 5,000"
    report(label, f"{long * 1e6:.0f} / {short * 1e6:.0f} us", long / short)
    print("Passes over any op, for each op of 100,000 over each of 10,000")
    small, large = (transforms.over_any_op(ops) for ops in (10_000, 100_000))
    for name, each in large.items():
        report(name, f"{each * 1e6:.0f} / {small[name] * 1e6:.0f} us", each / small[name])


def weights() -> None:
    print(
        f"{memory.WEIGHTS / 2**20:.0f} MB of weights, built and emitted as bytecode: extra peak memory over their size"
    )
    for form in memory.FORMS:
        extra = int(python("-c", f"from benchmarks import memory; print(memory.weights({form!r}))"))
        report(form, f"{extra / 2**20:.0f} MB", extra / memory.WEIGHTS)


def calls() -> None:
    print(f"{memory.CALLS:,} calls of a compiled function that allocates 1 MB")
    before, after, seconds = map(float, python("-c", "from benchmarks import memory; print(*memory.calls())").split())
    report("peak memory after, over before", f"{after / 2**20:.1f} / {before / 2**20:.1f} MB", after / before)
    print(f"  {'time per call on a 1-element array':<52}{seconds * 1e6:>19.1f} us")


def jit() -> None:
    # In a process of its own, which limits NumPy to one thread.
    subprocess.run([sys.executable, "-m", "benchmarks.jit"], cwd=ROOT, check=True)


def imports() -> None:
    print("Importing tensor and arith in a new process")

    def seconds(package: str) -> float:
        timed = f"from {package}.dialects import arith, tensor"
        return float(python("-c", f"from time import perf_counter as now; t = now(); {timed}; print(now() - t)"))

    ours, upstream = map(min, zip(*((seconds("opbuild"), seconds("mlir")) for _ in range(ROUNDS)), strict=True))
    report("opbuild, over upstream", f"{ours * 1e3:.0f} / {upstream * 1e3:.0f} ms", ours / upstream)


def mypy() -> None:
    print("mypy --strict, in CPU time")
    with tempfile.TemporaryDirectory() as folder:

        def seconds(source: str, cache: str | None = None) -> float:
            times = []
            for round in range(3):
                # The comment keeps a warm run from finding the file itself unchanged.
                Path(folder, "program.py").write_text(f"{source}\n#{'.' * round}{time.time()}\n")
                start = sum(os.times()[2:4])
                with tempfile.TemporaryDirectory() as cold:
                    python("-m", "mypy", *_MYPY_FLAGS, "--cache-dir", cache or cold, "program.py", cwd=folder)
                times.append(sum(os.times()[2:4]) - start)
            return min(times)

        example, empty = seconds((ROOT / "opbuild" / "_cli" / "_split_heads.py").read_text()), seconds("")
        report("cold, the demo's program over an empty file", f"{example:.2f} / {empty:.2f} s", example / empty)
        head = "from opbuild import TensorValue\nfrom opbuild.dialects import tensor\n"
        chain = (
            "def f{}(x: TensorValue) -> TensorValue:\n    return tensor.ExpandShapeOperationBuilder().result(x.type)"
            ".src(x).output_shape([]).reassociation([[0, 1]]).static_output_shape([2, 4]).build().result\n"
        )
        warm = {count: seconds(head + "".join(map(chain.format, range(count))), "warm") for count in (0, 1000, 4000)}
        few, many = ((warm[count] - warm[0]) / count for count in (1000, 4000))
        figure = f"{many * 1e3:.2f} / {few * 1e3:.2f} ms"
        report("warm, time per chain at 4,000 chains over 1,000", figure, many / few)


def main() -> None:
    sections: dict[str, Callable[[], None]] = {
        each.__name__: each for each in (speed, classes, scale, passes, weights, calls, jit, imports, mypy)
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", choices=[[], *sections], metavar="|".join(sections))
    if sys.platform == "linux":
        # The processes that this one starts inherit it, so a runaway fails instead of taking the machine down.
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    for name in parser.parse_args().sections or sections:
        sections[name]()


main()
