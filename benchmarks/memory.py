"""The memory that weights and compiled functions take. Each function reads the process's peak, so it runs alone."""

from __future__ import annotations

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import opbuild
from opbuild import DYNAMIC, TensorValue, arrays, attributes, jit, types
from opbuild.dialects import arith, math

WEIGHTS = 500 * 2**20
CALLS = 10_000
# How many arrays there are, whether they are shared, and whether they are resources.
FORMS = {
    "as 50 resources": (50, False, True),
    "as one resource": (1, False, True),
    "as 50 shared resources": (50, True, True),
    "as 50 inline constants": (50, False, False),
}


def peak() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def weights(form: str) -> int:
    """The bytes by which building and emitting raise the peak, beyond the caller's own arrays."""
    count, share, is_resource = FORMS[form]
    given = [np.random.default_rng(seed).random(WEIGHTS // count // 4, np.float32) for seed in range(count)]
    for array in given:
        array.flags.writeable = not share
    before = peak()
    with opbuild.module() as module:

        @opbuild.function()
        def main() -> list[TensorValue]:
            return [
                arith.constant(attributes.resource("weights", each, share=share) if is_resource else each)
                for each in given
            ]

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "weights.mlirbc")
        opbuild.emit(module, path, bytecode=True)
        if path.stat().st_size < WEIGHTS:
            sys.exit("the file lacks the weights")
    return peak() - before


def calls() -> tuple[int, int, float]:
    """The peak before and after many calls, and the seconds that the smallest call takes."""
    with opbuild.module() as module:

        @opbuild.function(types.tensor([DYNAMIC], types.f32()))
        def main(x: TensorValue) -> tuple[TensorValue, TensorValue]:
            roots = arrays.map(math.sqrt, x)
            return roots, arrays.map(arith.addf, x, arrays.reduce(arith.addf, roots, 0.0))

    run, large, small = jit.compile(module, "main"), np.ones(2**17, np.float32), np.ones(1, np.float32)
    for _ in range(10):
        run(large)
    before = peak()
    for _ in range(CALLS):
        run(large)
    after, start = peak(), time.process_time()
    for _ in range(CALLS):
        run(small)
    return before, after, (time.process_time() - start) / CALLS
