"""Runs real mypy with the plugin."""

import math
import os
import re
import uuid
from pathlib import Path

import pytest
from mypy.version import __version__

from tests.support import MAJOR, ROOT, python

MYPY = tuple(map(int, __version__.split(".")[:2]))
slices_by_values = pytest.mark.skipif(MYPY < (2, 1), reason="this mypy refuses an index value as a slice's bound")


def with_plugin(*paths):
    """All that `mypy --strict` prints. A plugin invalidates mypy's cache, so these runs share one of their own."""
    worker = os.environ.get("PYTEST_XDIST_WORKER", "main")
    cache = Path(os.environ.get("OPBUILD_TEST_CACHE", ROOT / ".mypy_cache")) / f"plugin-{MAJOR}-{worker}"
    for path in paths:  # mypy would replay what an older plugin said of the same text.
        path.write_text(f"{path.read_text()}\n# {uuid.uuid4()}\n")
    config = paths[0].with_name("mypy.ini")
    config.write_text("[mypy]\nplugins = opbuild.mypy_plugin\n")
    flags = ("--strict", "--no-pretty", "--no-color-output", "--cache-dir", cache, "--config-file", config)
    search = {"MYPYPATH": f"{ROOT}{os.pathsep}{ROOT / 'stubs'}", "PYTHONPATH": ""}
    run = python("-m", "mypy", *flags, *paths, cwd=ROOT, env=search, timeout=280)
    assert run.returncode in (0, 1), run.stdout + run.stderr
    return run.stdout


def reported(folder, header, cases):
    """For each case, which is one line, mypy's errors and the type that it reveals."""
    program = folder / "program.py"
    program.write_text(header + "".join(case.source() for case in cases))
    found = {case.name: {"error": [], "note": []} for case in cases}
    for line, severity, message in re.findall(r"program\.py:(\d+): (error|note): (.*)", with_plugin(program)):
        found[cases[int(line) - header.count("\n") - 1].name][severity].append(message)
    return found


class _Subscripted:
    def __init__(self, meaning):
        self.meaning = meaning

    def __getitem__(self, arguments):
        return self.meaning(arguments)


def revealed_sizes(note, **names):
    """The sizes of a revealed value, given those of the names. None stands for a size or a shape that is open."""
    text = re.sub(r"(\w+\.)+|\w+ \| ", "", note.partition('"')[2].rpartition('"')[0])
    meanings = {
        "Literal": lambda size: size,
        "Sum": sum,
        "Product": math.prod,
        "tuple": lambda sizes: list(sizes) if isinstance(sizes, tuple) else [sizes],
        "Value": lambda parts: parts[2],
    }
    scope = dict.fromkeys(re.findall(r"\w+", text)) | {name: _Subscripted(each) for name, each in meanings.items()}
    return eval(text, scope | names)


def typeless(message):
    """A message without its code and its types, which the plugin spells as annotations and the runtime as MLIR does."""
    annotation = r"(Tensor|MemRef|Vector)\[([^][]|\[([^][]|\[[^][]*\])*\])*\]"
    return re.sub(rf"{annotation}|(tensor|memref|vector)<[^>]*>", "T", message.removesuffix("  [opbuild-shape]"))
