"""Draws arrays, and runs many cases in one compiled function."""

import math
import os
import random
from typing import NamedTuple

import numpy as np

import opbuild
from opbuild import DYNAMIC, arrays, jit, types

SEEDS = range(int(os.environ.get("ARRAY_SEEDS", "1")))
SIGNLESS = ["bool", "int8", "int32", "int64", "float32", "float64"]
DTYPES = [*SIGNLESS, "uint8", "float16", "complex64"]


class Draw(random.Random):
    def shape(self, least=0, most=4):
        return [self.choice([0, *[1, 2, 3, 4] * 3]) for _ in range(self.randint(least, most))]

    def array(self, shape, dtype=None):
        dtype = np.dtype(dtype or self.choice(DTYPES))
        numbers = np.array([self.randint(0 if dtype.kind in "ub" else -3, 3) for _ in range(math.prod(shape))])
        scale = {"f": 0.75, "c": 1 - 0.5j}.get(dtype.kind, 1)
        return np.asarray(numbers.reshape(shape) * scale).astype(dtype)

    def axes(self, rank, count=None):
        chosen = self.sample(range(rank), self.randint(0, rank) if count is None else count)
        return tuple(axis - rank * self.randint(0, 1) for axis in chosen)

    def shrunk(self, shape):
        """A shape that broadcasts to this one."""
        return [1 if self.random() < 0.3 else size for size in shape[self.choice([0, self.randint(0, len(shape))]) :]]

    def sizes(self, shape):
        """A function of a tensor of this shape that gives its sizes, some as ints and some as it has them."""
        known = [self.random() < 0.4 for _ in shape]
        return lambda x: [
            size if use else found for size, use, found in zip(shape, known, arrays.sizes(x), strict=True)
        ]


class Case(NamedTuple):
    operands: list
    build: object
    expected: object
    broadcasts: bool = False
    """Whether sizes of 1 must stay static."""
    is_exact: bool = True
    container: object = types.tensor
    note: object = ""


def check(draw, cases):
    """Each dimension of each array is made static or dynamic at random."""
    cases = [Case(*each) for each in cases]
    with opbuild.module() as module:
        inputs = []
        for number, case in enumerate(cases):
            chance = (0, 0.5, 0.5, 1)[number % 4]
            for x in case.operands:
                shape = [n if draw.random() >= chance or (case.broadcasts and n == 1) else DYNAMIC for n in x.shape]
                inputs.append(case.container(shape, types.of(x.dtype)))

        @opbuild.function(*inputs)
        def f(*values):
            given = iter(values)
            return [case.build(*(next(given) for _ in case.operands)) for case in cases]

    results = jit.compile(module, "f")(*(x for case in cases for x in case.operands))
    for number, (result, case) in enumerate(zip(results, cases, strict=True)):
        expected, note = np.asarray(case.expected), f"case {number}: {case.note}"
        result = result if isinstance(result, np.ndarray) else np.asarray(result, expected.dtype)
        if case.is_exact:
            np.testing.assert_array_equal(result, expected, strict=True, err_msg=note)
        else:
            error = 8 * float(np.finfo(expected.dtype).eps)
            assert (result.shape, result.dtype) == (expected.shape, expected.dtype), note
            np.testing.assert_allclose(result, expected, rtol=error, atol=error, err_msg=note)
