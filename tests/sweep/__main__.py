"""Give ops random, mostly wrong, arguments, and report each signal, hang and exception other than BuildError."""

import argparse
import gc
import importlib
import json
import os
import pkgutil
import re
import resource
import signal
import sys
import tempfile
import threading
import traceback
from collections import Counter
from fnmatch import fnmatchcase
from functools import cache

import opbuild.dialects
from opbuild._host import bindings
from opbuild._ops import registry
from tests.sweep.examples import read_examples
from tests.sweep.pool import Pool
from tests.sweep.trials import RECIPE_END, STEP, Result, sweep_op

OUTCOMES = ("refused", "rejected", "built", "misprinted", "fault")
LEGEND = """refused: by opbuild's own checks; rejected: by a guard or by MLIR's verifier; misprinted: the emitted text
doesn't read back; fault: a signal, a hang, another exception, or a failure that changed the IR."""
_TRIAL_SECONDS = 10
_MAX_RESTARTS = 12
_MEMORY_BYTES = 4 << 30


def forked(action):
    """Run `action(say)` in a child. Returns all that it said, its exit code and the end of its standard error."""
    with tempfile.TemporaryFile() as said, tempfile.TemporaryFile() as errors:
        sys.stdout.flush()
        if (child := os.fork()) == 0:
            try:
                os.dup2(errors.fileno(), 2)
                action(lambda *message: os.write(said.fileno(), json.dumps(message).encode() + b"\n"))
                sys.stdout.flush()
                os._exit(0)
            finally:
                traceback.print_exc()
                os._exit(1)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        said.seek(0)
        errors.seek(0)
        last_words = " ".join(errors.read().decode(errors="replace").rpartition(STEP)[2].split())
        return [json.loads(line) for line in said], code, last_words


def run_op(spec, pool, examples, options):
    """Sweep an op in a process of its own, print its findings, and return its count of each outcome."""
    results = []

    def action(say):
        def watched(result):
            _start_clocks()
            say(*result)

        # As in a notebook, or beside a progress bar.
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        _start_clocks()
        sweep_op(spec, pool, examples.get(spec.name), options, watched, results)

    # An op that keeps crashing has soon told enough.
    for _ in range(_MAX_RESTARTS):
        said, code, errors = forked(action)
        results += [Result(*each) for each in said]
        if code:
            recipe, _, last_words = errors.partition(RECIPE_END)
            results.append(Result("fault", 0, f"{_cause(code)} while {_shortened(last_words)}", recipe))
        if code >= 0:
            break
    counts = Counter(result.outcome for result in results)
    if options.verbose:
        print(tally(spec.name, counts))
    findings = {_gist(each.detail): each for each in reversed(results) if each.outcome in ("fault", "misprinted")}
    for outcome, _, detail, recipe in findings.values():
        print(f"{outcome.upper()} {spec.name}: {detail}\n    {recipe}")
    return counts


def _shortened(text):
    return re.sub(r"(?<=.{120}).+(?=.{240})", " ... ", text)


def _cause(code):
    if -code in (signal.SIGPROF, signal.SIGALRM):
        return "hang"
    return signal.Signals(-code).name if code < 0 else "exit"


def _start_clocks():
    """A trial hangs if it computes for too long, or waits for much longer."""
    signal.setitimer(signal.ITIMER_PROF, _TRIAL_SECONDS)
    signal.alarm(60 * _TRIAL_SECONDS)


def _gist(detail):
    """What is left of a finding without the types and numbers that it quotes."""
    return re.sub(r"""'[^']*'|\d+|(?<=other IR).*""", "", detail)[-200:]


def run_dialect(name, pool, examples, options, say):
    module = importlib.import_module(f"opbuild.dialects.{name}")
    for op, (spec, *_) in list(registry.specs.items()):
        if is_wanted(op, options) and spec.view.__module__ == module.__name__:
            # Worked out before the fork, where the dialect's other ops can share it.
            for field in (*spec.operands, *spec.results):
                pool.fitting(field.constraint, op.partition(".")[0])
            say(op, run_op(spec, pool, examples, options))


def is_wanted(op, options):
    return any(fnmatchcase(op, pattern if "." in pattern else f"{pattern}.*") for pattern in options.ops)


def tally(label, counts):
    return f"{label}: " + ", ".join(f"{counts[outcome]} {outcome}" for outcome in OUTCOMES)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.sweep", description=__doc__, epilog=LEGEND)
    parser.add_argument("ops", nargs="*", default=["*"], help="dialects, or op names with wildcards (default: all)")
    parser.add_argument("--count", type=int, default=100, help="sets of arguments for each op (default: 100)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="a line for each op")
    parser.add_argument("--examples", nargs="+", default=[], metavar="FILE", help="MLIR whose ops are varied too")
    parser.add_argument("--patience", type=int, help="leave an op after this many trials without a new complaint")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
    total, ops = Counter(), 0
    # The outer module keeps opbuild's memo alive from trial to trial, as in a program that builds many ops.
    with opbuild.module():
        pool, examples = Pool(), read_examples(options.examples, cache(lambda op: is_wanted(op, options)))
        gc.freeze()
        for module in pkgutil.iter_modules(opbuild.dialects.__path__):
            name = module.name
            if name[0] == "_" or not any(fnmatchcase(name.rstrip("_"), each.split(".")[0]) for each in options.ops):
                continue
            said, code, errors = forked(lambda say, name=name: run_dialect(name, pool, examples, options, say))
            counts = sum((Counter(each) for _, each in said), Counter(fault=int(bool(code))))
            print(tally(f"{name}, {len(said)} ops", counts), errors if code else "", flush=True)
            total, ops = total + counts, ops + len(said)
    print(tally(f"MLIR {bindings.version()[0]}, seed {options.seed}, {ops} ops", total))
    return 1 if total["fault"] or total["misprinted"] or not ops else 0


if __name__ == "__main__":
    sys.exit(main())
