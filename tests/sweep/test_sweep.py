"""A short, seeded run of the sweep."""

import re

from tests.support import python


def test_a_short_sweep_finds_no_fault():
    ops = ("arith.ext*", "arith.select", "arith.constant", "cf", "func", "scf", "tensor.*_shape", "tosa.reduce_s*")
    run = python("-m", "tests.sweep", *ops, "vector.transfer_*", "--count", 30, "--seed", 1)
    assert run.returncode == 0, run.stdout + run.stderr
    totals = {outcome: int(count) for count, outcome in re.findall(r"(\d+) (\w+)", run.stdout.splitlines()[-1])}
    assert totals["fault"] == 0
    # Arguments that never got past opbuild's own checks would say nothing about MLIR's.
    assert min(totals["refused"], totals["rejected"], totals["built"]) >= 50
