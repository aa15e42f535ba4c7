"""A seeded property test: each array function agrees with NumPy under the JIT, on static and dynamic shapes.

A case draws arrays and gives two functions of them, one that builds and one that computes. Each dimension of each
array is then made static or dynamic at random. ARRAY_SEEDS=50 runs fifty times as many cases.
"""

import functools
import math

import numpy as np
import pytest

from opbuild import arrays, types
from opbuild.dialects import arith, complex
from tests.arrays.support import DTYPES, SEEDS, SIGNLESS, Case, Draw, check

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
        expected = np.int32(start) - x.sum(axis, dtype, keepdims=keepdims)
    else:
        expected = function.reduce(x, axis, dtype, keepdims=keepdims, initial=start)
    return [x], lambda x: arrays.reduce(body, x, start, axis, keepdims), expected, False


def _reduction(name, dtypes, draw):
    is_extreme = name not in ("sum", "mean")
    x = draw.array([size or int(name != "sum") for size in draw.shape(1)], draw.choice(dtypes))
    if is_extreme and x.dtype.kind == "f":
        x.flat[[draw.randrange(x.size) for _ in range(2)]] = draw.choices([np.nan, np.inf, -np.inf], k=2)
    x = x * np.uint8(85) if x.dtype.kind == "u" else x
    axis = draw.choice([None, *draw.axes(x.ndim, 1), *([] if "arg" in name else [draw.axes(x.ndim)])])
    options = {"axis": axis, "keepdims": draw.random() < 0.5}
    expected = getattr(np, name)(x, **options, **({} if is_extreme else {"dtype": x.dtype}))
    return Case([x], lambda x: getattr(arrays, name)(x, **options), expected, is_exact=name != "mean", note=(name, x))


def softmax(draw):
    x = draw.array(draw.shape(1), draw.choice(["float16", "float32", "float64"])) * 400
    axis = draw.choice([-1, None, draw.axes(x.ndim)])
    powers = np.exp(x - x.max(axis, keepdims=True, initial=-np.inf), dtype="float64")
    expected = (powers / powers.sum(axis, keepdims=True)).astype(x.dtype)
    return Case([x], lambda x: arrays.softmax(x, axis), expected, is_exact=False)


def _comparison(name, draw):
    shape, dtype = draw.shape(1), draw.choice(DTYPES if name in ("equal", "not_equal") else DTYPES[:-1])
    x, y = (draw.array(draw.shrunk(shape), dtype) for _ in range(2))
    if x.dtype.kind in "fu":
        x = np.asarray(np.where(x > 1, np.nan if x.dtype.kind == "f" else 200, x), dtype)
    if draw.random() < 0.3:
        number = draw.array([], dtype).item()
        return [x], lambda x: getattr(arrays, name)(number, x), getattr(np, name)(np.asarray(number, dtype), x), True
    return [x, y], getattr(arrays, name), getattr(np, name)(x, y), True


def where(draw):
    shape, dtype = draw.shape(), draw.choice(DTYPES)
    test, x, y = (draw.array(draw.shrunk(shape), each) for each in ("bool", dtype, dtype))
    if draw.random() < 0.4:
        number = draw.array([], dtype).item()
        return [test, x], lambda test, x: arrays.where(test, x, number), np.where(test, x, number), True
    return [test, x, y], arrays.where, np.where(test, x, y), True


def concat(draw):
    shape, dtype = draw.shape(1, 3), draw.choice(DTYPES)
    (axis,) = draw.axes(len(shape), 1)
    lengths = draw.shape(1, 3)
    parts = [
        draw.array([n if each == axis % len(shape) else size for each, size in enumerate(shape)], dtype)
        for n in lengths
    ]
    axis = draw.choice([axis, axis, None])
    return parts, lambda *parts: arrays.concat(parts, axis), np.concatenate(parts, axis), False


def stack(draw):
    shape, dtype = draw.shape(0, 3), draw.choice(DTYPES)
    parts, (axis,) = [draw.array(shape, dtype) for _ in range(draw.randint(1, 3))], draw.axes(len(shape) + 1, 1)
    return parts, lambda *parts: arrays.stack(parts, axis), np.stack(parts, axis), False


def split(draw):
    shape, count = draw.shape(1, 3), draw.randint(1, 3)
    (axis,) = draw.axes(len(shape), 1)
    shape[axis] *= count
    x, part = draw.array(shape), draw.randrange(count)
    at = draw.choice([count, [draw.randint(-5, 8) for _ in range(count - 1)]])
    return [x], lambda x: arrays.split(x, at, axis)[part], np.split(x, at, axis)[part], False


FLOATS = ["float16", "float32", "float64"]
REDUCED = {"sum": DTYPES[1:], "mean": [*FLOATS, "complex64"]} | dict.fromkeys(
    ("max", "min", "argmax", "argmin"), DTYPES[:-1]
)
COMPARED = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal", "maximum", "minimum"]
# Each group is compiled once, and has so many cases of each function.
GROUPS = {
    **{each.__name__: (16, [each]) for each in (reshape, take, matmul, einsum, map, astype, broadcast_to, reduce)},
    "made": (8, [sizes, full, arange]),
    "moved": (10, [expand_dims, squeeze, permute_dims]),
    "joined": (6, [concat, stack, split]),
    "folded": (4, [softmax, *(functools.partial(_reduction, *each) for each in REDUCED.items())]),
    "compared": (3, [where, where, *(functools.partial(_comparison, name) for name in COMPARED)]),
}


def test_every_function_has_a_case():
    drawn = {getattr(each, "__name__", None) or each.args[0] for _, members in GROUPS.values() for each in members}
    assert drawn == set(arrays.__all__)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("group", GROUPS)
def test_agrees_with_numpy(group, seed):
    draw, (count, members) = Draw(f"{group} {seed}"), GROUPS[group]
    check(draw, [member(draw) for member in members for _ in range(count)])
