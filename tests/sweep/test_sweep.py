"""A short, seeded run of the sweep."""

import re

from tests.support import python


def totals_of(run):
    return {outcome: int(count) for count, outcome in re.findall(r"(\d+) (\w+)", run.stdout.splitlines()[-1])}


def test_a_short_sweep_finds_no_fault():
    ops = ("arith.ext*", "arith.select", "arith.constant", "cf", "func", "scf", "tensor.*_shape", "tosa.reduce_s*")
    run = python("-m", "tests.sweep", *ops, "vector.transfer_*", "--count", 30, "--seed", 1)
    assert run.returncode == 0, run.stdout + run.stderr
    totals = totals_of(run)
    assert totals["fault"] == 0
    # Arguments that never got past opbuild's own checks would say nothing about MLIR's.
    assert min(totals["refused"], totals["rejected"], totals["built"]) >= 50


def test_a_crash_is_a_fault_and_shows_its_recipe():
    program = """
import os, sys
from opbuild._ops import rules
from tests.sweep.__main__ import main
rules.inspects("arith.negf")(lambda operation: os.abort())
sys.exit(main())
"""
    run = python("-c", program, "arith.negf", "--count", 10)
    assert re.search(r"FAULT arith.negf: SIGABRT while building.*\n .* operand=%", run.stdout), run.stdout + run.stderr
    assert run.returncode == 1
