"""Seeded property tests: operators and indexing agree with NumPy under the JIT. ARRAY_SEEDS=50 runs more cases."""

import math
import operator

import numpy as np
import pytest

from opbuild import BuildError, Index, types
from opbuild.dialects import arith, memref
from tests.arrays.support import DTYPES, SEEDS, SIGNLESS, Case, Draw, check
from tests.support import MAJOR, arguments

NAMES = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and_", "or_", "xor", "lshift", "rshift"]
BINARY = [getattr(operator, name) for name in NAMES]
UNARY = [operator.neg, operator.pos, operator.abs, operator.invert]
ODD_FLOATS = [-0.0, np.inf, -np.inf, np.nan, 0.1, 1.0]


def numpys(operation, dtype):
    """Whether NumPy has an operator, and keeps the element type."""
    x = np.ones(1, dtype)
    if (operation, dtype) == (operator.pos, "bool"):
        return False  # NumPy 1 only warns.
    try:
        return operation(*[x] * (1 + (operation in BINARY))).dtype == x.dtype or operation is operator.abs
    except TypeError:
        return False


@pytest.mark.parametrize("dtype", DTYPES)
def test_an_operator_is_refused_only_where_numpy_would_refuse_or_promote(dtype):
    with arguments() as ():
        x = arith.constant(np.ones(2, dtype))
        for operation in (*BINARY, *UNARY):
            try:
                is_built = operation(*[x] * (1 + (operation in BINARY))) is not None
            except BuildError:
                is_built = False
            assert is_built == numpys(operation, dtype), operation


def operand(draw, shape, dtype, operation, is_right):
    x = draw.array(shape, dtype)
    if x.dtype.kind in "iu":
        x = np.asarray(x * np.asarray(draw.choice([1, 7, 41]), dtype))
        if is_right and operation in (operator.floordiv, operator.mod):
            return np.asarray(np.where(x == 0, 5, x), dtype)
        return np.asarray(abs(x)) if is_right and operation is operator.pow else x
    if x.dtype.kind == "c":
        return np.asarray(np.where(x == 0, 1, x), dtype)
    if x.dtype.kind == "f" and x.size and draw.random() < 0.6:
        x.flat[draw.randrange(x.size)] = draw.choice(ODD_FLOATS)
    return x


def scalar(shape, element):
    return element


def lanes(shape, element):
    return types.vector([4], element)


def arithmetic(draw, operation, container):
    dtypes = DTYPES if container is types.tensor else SIGNLESS[container is lanes :]
    dtype, shape = draw.choice([each for each in dtypes if numpys(operation, each)]), draw.shape(1, 3)
    shapes = [{scalar: [], lanes: [4]}.get(container, draw.shrunk(shape)) for _ in range(1 + (operation in BINARY))]
    given = [operand(draw, each, dtype, operation, place == 1) for place, each in enumerate(shapes)]
    place = draw.choice([None, None, 0, 1]) if len(given) == 2 and dtype != "bool" else None
    number = None if place is None else operand(draw, [], dtype, operation, place == 1).item()
    given = [each for position, each in enumerate(given) if position != place]

    def apply(*values, number=number):
        return operation(*values) if place is None else operation(*values[:place], number, *values[place:])

    with np.errstate(all="ignore"):
        expected = apply(*given, number=np.asarray(0 if number is None else number, dtype))
    is_exact = np.dtype(dtype).kind not in "fc" or operation not in (operator.pow, operator.truediv, operator.abs)
    return Case(given, apply, expected, True, is_exact, container, (operation, given, place, number))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("container", "count"), [(types.tensor, 3), (scalar, 3), (lanes, 2)])
def test_operators(container, count, seed):
    draw = Draw(f"{container.__name__} {seed}")
    check(draw, [arithmetic(draw, each, container) for each in (*BINARY, *UNARY) for _ in range(count)])


def key_for(draw, shape, *, has_dynamic_slices=True, chance=0.3):
    """A key, and a function that gives it with some of its integers as index values."""

    def bound():
        return draw.choice([None, draw.randint(-6, 6)])

    key = [
        draw.randrange(-size, size)
        if size and draw.random() < 0.35
        else slice(bound(), bound(), draw.choice([None, None, None, 2, 3, -1, -2]))
        for size in shape
    ]
    first, last = sorted(draw.randint(0, len(key)) for _ in range(2))
    key = draw.choice([key, key, key[:last], [*key[:first], ..., *key[last:]]])
    for _ in range(draw.choice([0, 0, 1, 2])):
        key.insert(draw.randint(0, len(key)), None)

    def hidden(entry):
        if isinstance(entry, slice) and has_dynamic_slices:
            return slice(*map(hidden, (entry.start, entry.stop, entry.step)))
        # Through an op that opbuild doesn't look into.
        is_hidden = isinstance(entry, int) and draw.random() < chance
        return arith.xori(arith.constant(entry, Index), 0) if is_hidden else entry

    return tuple(key), lambda: tuple(map(hidden, key))


def counted(shape):
    return np.arange(math.prod(shape), dtype="int32").reshape(shape)


def read(draw, container):
    x = counted([size + draw.randint(0, 2) for size in draw.shape(0, 3)])
    key, given = key_for(draw, x.shape)

    def build(x):
        part = x[given()]
        if container is types.tensor or not hasattr(part.type, "shape"):
            return part
        sizes = [size if size >= 0 else memref.dim(part, axis) for axis, size in enumerate(part.type.shape)]
        copy = memref.alloc(sizes, part.type.element_type)
        copy[...] = part
        return copy

    return Case([x], build, x[key], container=container, note=(x.shape, key))


def read_lanes(draw):
    x = counted([size + 1 for size in draw.shape(1, 3)])
    # MLIR 19 can't lower an index value into any but a vector's last dimension.
    key, given = key_for(draw, x.shape, has_dynamic_slices=False, chance=0.3 * (MAJOR > 19))
    if not x[key].size or (isinstance(x[key], np.ndarray) and not x[key].ndim):
        return read_lanes(draw)
    return Case([x], lambda x: x[given()], x[key], container=lambda _, each: types.vector(x.shape, each), note=key)


def write(draw):
    x = counted([size + 1 for size in draw.shape(1, 3)])
    (key, given), expected = key_for(draw, x.shape), x.copy()
    source = draw.choice(["number", "tensor", "itself"])
    numbers = -counted([1 if draw.random() < 0.3 else size for size in np.shape(x[key])])
    backwards = (slice(None, None, -1),) * np.ndim(x[key]) + (...,)
    whole = key if ... in key else (*key, ...)
    expected[key] = {"number": -7, "tensor": numbers, "itself": x[whole][backwards]}[source]

    def build(x):
        x[given()] = (
            -7 if source == "number" else arith.constant(numbers) if source == "tensor" else x[whole][backwards]
        )
        return x

    return Case([x], build, expected, container=types.memref, note=(x.shape, key, source))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("name", "case", "count"),
    [
        ("tensor", lambda draw: read(draw, types.tensor), 40),
        ("memref", lambda draw: read(draw, types.memref), 12),
        ("vector", read_lanes, 16),
        ("assignment", write, 12),
    ],
)
def test_indexing(name, case, count, seed):
    draw = Draw(f"{name} {seed}")
    check(draw, [case(draw) for _ in range(count)])
