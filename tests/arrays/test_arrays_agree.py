"""A seeded property test: each array function agrees with NumPy under the JIT, on static and dynamic shapes.

A case draws arrays and gives two functions of them, one that builds and one that computes. Each dimension of each
array is then made static or dynamic at random. ARRAY_SEEDS=50 runs fifty times as many cases.
"""

import functools
import math
import os
import random

import numpy as np
import pytest

import opbuild
from opbuild import DYNAMIC, arrays, jit, types
from opbuild.dialects import arith, complex

CASES = 16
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


# Each gives the arrays, the function that builds, the expected result, and whether sizes of 1 must stay static.


def sizes(draw):
    x = draw.array(draw.shape(1))
    axis = draw.randrange(x.ndim)

    def build(x):
        return arrays.full(arrays.sizes(arrays.expand_dims(arrays.permute_dims(x), axis)), 1, types.i8())

    return [x], build, np.ones(np.expand_dims(x.T, axis).shape, "int8"), False


def full(draw):
    x, number = draw.array(draw.shape()), draw.array([])
    given = draw.sizes(x.shape)
    return [x], lambda x: arrays.full(given(x), number.item(), types.of(number.dtype)), np.full(x.shape, number), False


def arange(draw):
    x, dtype = draw.array(draw.shape(1, 1)), np.dtype(draw.choice(DTYPES[1:]))
    return [x], lambda x: arrays.arange(*arrays.sizes(x), types.of(dtype)), np.arange(len(x), dtype=dtype), False


def astype(draw):
    x = draw.array(draw.shape())
    dtype = np.dtype(draw.choice(["bool", "complex128"] if x.dtype.kind == "c" else DTYPES))
    x = np.asarray(abs(x)) if (x.dtype.kind, dtype.kind) == ("f", "u") else x
    x = np.asarray(x * np.uint8(85)) if x.dtype.kind == "u" else x
    return [x], lambda x: arrays.astype(x, types.of(dtype)), x.astype(dtype), False


def reshape(draw):
    factors = draw.shape(0, 5)

    def regrouped():
        shape = []
        for factor in draw.choice([factors, factors, draw.sample(factors, len(factors))]):
            shape += [shape.pop() * factor] if shape and draw.random() < 0.4 else [factor]
        return [size for size in shape if size != 1 or draw.random() < 0.7]

    x, like = draw.array(regrouped()), draw.array(regrouped(), "bool")
    given, left = (
        draw.sizes(like.shape),
        draw.randrange(like.ndim) if like.ndim and like.size and draw.random() < 0.5 else None,
    )
    own = {axis: x.shape.index(size) for axis, size in enumerate(like.shape) if size in x.shape and draw.random() < 0.5}

    # Sizes that agree only because a dynamic one is 0 are refused, so an empty tensor lends none of its own.
    own = own if x.size else {}

    def build(x, like):
        sizes = [arrays.sizes(x)[own[axis]] if axis in own else each for axis, each in enumerate(given(like))]
        return arrays.reshape(x, [-1 if axis == left else each for axis, each in enumerate(sizes)])

    return [x, like], build, x.reshape(like.shape), False


def expand_dims(draw):
    x, count = draw.array(draw.shape()), draw.randint(0, 2)
    axes = draw.axes(x.ndim + count, count)
    return [x], lambda x: arrays.expand_dims(x, axes[0] if count == 1 else axes), np.expand_dims(x, axes), False


def squeeze(draw):
    x, count = draw.array(draw.shape(0, 3)), draw.randint(0, 2)
    axes = draw.axes(x.ndim + count, count)
    return [np.expand_dims(x, axes)], lambda x: arrays.squeeze(x, axes[0] if count == 1 else axes), x, False


def permute_dims(draw):
    x = draw.array(draw.shape())
    axes = draw.axes(x.ndim, x.ndim)
    return [x], lambda x: arrays.permute_dims(x, axes), x.transpose(axes), False


def broadcast_to(draw):
    like = draw.array(draw.shape(), "bool")
    x, given = draw.array(draw.shrunk(like.shape)), draw.sizes(like.shape)
    return [x, like], lambda x, like: arrays.broadcast_to(x, given(like)), np.broadcast_to(x, like.shape), True


def take(draw):
    x = draw.array(draw.shape(1, 3))
    axis = draw.choice([None, *draw.axes(x.ndim, x.ndim)])
    length, dtype = x.size if axis is None else x.shape[axis], draw.choice(["int32", "int64", "uint8"])
    shape = draw.shape(0, 2) if length else [0]
    numbers = [draw.randrange(0 if dtype == "uint8" else -length, length) for _ in range(math.prod(shape))]
    indices = np.array(numbers, dtype).reshape(shape)
    if indices.ndim < 2 and draw.random() < 0.5:
        return [x], lambda x: arrays.take(x, indices.tolist(), axis), np.take(x, indices, axis), False
    return [x, indices], lambda x, indices: arrays.take(x, indices, axis), np.take(x, indices, axis), False


def matmul(draw):
    batch, (m, k, n), dtype = draw.shape(0, 2), draw.shape(3, 3), draw.choice(DTYPES)
    a = draw.array([k] if draw.random() < 0.2 else [*draw.shrunk(batch), m, k], dtype)
    b = draw.array([k] if draw.random() < 0.2 else [*draw.shrunk(batch), k, n], dtype)
    return [a, b], arrays.matmul, a @ b, 1 in (*a.shape[:-2], *b.shape[:-2])


def einsum(draw):
    extents, batch, dtype = dict(zip("aBcd", draw.shape(4, 4), strict=True)), draw.shape(0, 2), draw.choice(SIGNLESS)
    terms = ["".join(draw.choices("aBcd", k=draw.randint(0, 3))) for _ in range(draw.randint(1, 3))]
    dots = "..." * draw.randint(0, 1)
    operands = [
        draw.array([*(draw.shrunk(batch) if dots else []), *(extents[each] for each in term)], dtype) for term in terms
    ]
    letters = sorted(set("".join(terms)))
    result = "->" + "".join(draw.sample(letters, draw.randint(0, len(letters)))) + dots
    subscripts = ", ".join(dots + term for term in terms) + result * draw.randint(0, 1)
    return operands, functools.partial(arrays.einsum, subscripts), np.einsum(subscripts, *operands), bool(dots)


def map(draw):
    shape = draw.shape()
    body, function, *dtypes = draw.choice(
        [
            (arith.negf, np.negative, "float16"),
            (arith.subf, np.subtract, "float32", "float32"),
            (arith.xori, np.logical_xor, "bool", "bool"),
            (lambda x, y: arith.cmpi(x, y, arith.CmpIPredicate.SLT), np.less, "int32", "int32"),
            (arith.select, np.where, "bool", "int64", "int64"),
            (lambda x, y: y, lambda x, y: np.broadcast_arrays(x, y)[1], "int8", "float64"),
            (complex.re, np.real, "complex64"),
        ]
    )
    operands = [draw.array(draw.shrunk(shape), dtype) for dtype in dtypes]
    if dtypes[-2:] == dtypes[-1:] * 2 and draw.random() < 0.3:
        number = draw.array([], dtypes[-1]).item()
        return operands[:-1], lambda *xs: arrays.map(body, *xs, number), function(*operands[:-1], number), True
    return operands, functools.partial(arrays.map, body), function(*operands), True


def reduce(draw):
    body, function, dtype, start = draw.choice(
        [
            (arith.addf, np.add, "float64", 0.5),
            (arith.maximumf, np.maximum, "float32", -math.inf),
            (arith.subi, np.subtract, "int32", 7),
            (arith.ori, np.logical_or, "bool", False),
        ]
    )
    x, keepdims = draw.array(draw.shape(), dtype), draw.random() < 0.5
    axis = draw.choice([None, draw.axes(x.ndim), *draw.axes(x.ndim)])
    if function is np.subtract:
        expected = start - x.sum(axis, dtype, keepdims=keepdims)
    else:
        expected = function.reduce(x, axis, dtype, keepdims=keepdims, initial=start)
    return [x], lambda x: arrays.reduce(body, x, start, axis, keepdims), expected, False


def test_every_function_has_a_case():
    assert all(callable(globals().get(name)) for name in arrays.__all__)


@pytest.mark.parametrize("seed", range(int(os.environ.get("ARRAY_SEEDS", "1"))))
@pytest.mark.parametrize("name", arrays.__all__)
def test_agrees_with_numpy(name, seed):
    draw = Draw(f"{name} {seed}")
    cases = [globals()[name](draw) for _ in range(CASES)]
    with opbuild.module() as module:
        inputs = []
        for number, (operands, _, _, broadcasts) in enumerate(cases):
            chance = (0, 0.5, 0.5, 1)[number % 4]
            for x in operands:
                shape = [n if draw.random() >= chance or (broadcasts and n == 1) else DYNAMIC for n in x.shape]
                inputs.append(types.tensor(shape, types.of(x.dtype)))

        @opbuild.function(*inputs)
        def f(*values):
            given = iter(values)
            return [build(*(next(given) for _ in operands)) for operands, build, _, _ in cases]

    results = jit.compile(module, "f")(*(x for operands, *_ in cases for x in operands))
    for number, (result, (_, _, expected, _)) in enumerate(zip(results, cases, strict=True)):
        np.testing.assert_array_equal(result, np.asarray(expected), strict=True, err_msg=f"case {number}")
