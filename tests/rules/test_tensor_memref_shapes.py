"""Over random shapes, each inferred type passes MLIR's verifier, which `build()` runs, and agrees with NumPy.

Each case is worked out on a real array. Some of its numbers are then hidden behind values and dynamic sizes, and
whatever the type still states must be true of the array. With nothing hidden, the type must state everything.
"""

import random
from itertools import pairwise

import numpy as np
import pytest

from opbuild import DYNAMIC, attributes, ir, types
from opbuild.dialects import memref, tensor
from tests.support import arguments


class Case:
    def __init__(self, seed, index):
        self.random, self.index = random.Random(seed), index
        self.secrecy = (0, 0.3)[seed % 2]
        self.shape = self.numbers(self.random.randint(1, 4), 1, 5)
        self.array = np.zeros(self.shape, np.int8)

    def numbers(self, count, low, high):
        return [self.random.randint(low, high) for _ in range(count)]

    def hidden(self, numbers):
        return [DYNAMIC if self.random.random() < self.secrecy else number for number in numbers]

    def mixed(self, numbers):
        return [self.index if number == DYNAMIC else number for number in numbers]

    def value(self, type):
        return self.index.owner.add_argument(type, ir.Location.unknown())

    def tensor(self, shape):
        return self.value(types.tensor(self.hidden(shape), types.i8()))

    def memref(self, array, shape=None):
        shape, layout = shape or self.hidden(array.shape), None
        if array.base is not None:
            layout = attributes.strided(self.hidden(array.strides), *self.hidden([offset(array)]))
        return self.value(types.memref(shape, types.i8(), layout, 2))

    def groups(self):
        rank = len(self.shape)
        cuts = sorted(self.random.sample(range(1, rank), self.random.randrange(rank)))
        groups = [list(range(*ends)) for ends in pairwise([0, *cuts, rank])]
        return groups, [int(np.prod([self.shape[each] for each in group])) for group in groups]

    def split(self, groups, joined):
        """A source's shape and an output shape that agree on which groups are dynamic."""
        shape = self.hidden(self.shape)
        dynamic = [any(shape[each] == DYNAMIC for each in group) for group in groups]
        return [DYNAMIC if unknown else size for unknown, size in zip(dynamic, joined, strict=True)], self.mixed(shape)

    def slice(self, array):
        starts, steps = [self.random.randrange(size) for size in array.shape], self.numbers(array.ndim, 1, 3)
        part = array[tuple(slice(start, None, step) for start, step in zip(starts, steps, strict=True))]
        return part, [self.mixed(self.hidden(numbers)) for numbers in (starts, part.shape, steps)]

    def spaced(self, shape):
        """An array that is contiguous but for one common step, or a plain one."""
        if self.random.random() < 0.3:
            return np.zeros(shape, np.int8)
        return np.zeros(3 * int(np.prod(shape)) + 2, np.int8)[2::3].reshape(shape)

    def check(self, value, array):
        stated, true = list(value.type.shape), list(array.shape)
        assert value.type.element_type == types.i8()
        if isinstance(value.type, ir.MemRefType):
            assert str(value.type.memory_space) == "2 : i64"
            strides, start = value.type.get_strides_and_offset()
            # The stride of a dimension of size 1 is arbitrary.
            moving = [each for each, size in enumerate(array.shape) if size > 1]
            stated += [start, *(strides[each] for each in moving)]
            true += [offset(array), *(array.strides[each] for each in moving)]
        filled = [
            known if self.secrecy and number == DYNAMIC else number for number, known in zip(stated, true, strict=True)
        ]
        assert filled == true


def offset(array):
    return 0 if array.base is None else array.ctypes.data - array.base.ctypes.data


def tensor_collapse_shape(case):
    groups, joined = case.groups()
    return tensor.collapse_shape(case.tensor(case.shape), groups), case.array.reshape(joined)


def tensor_expand_shape(case):
    groups, joined = case.groups()
    source, shape = case.split(groups, joined)
    return tensor.expand_shape(case.value(types.tensor(source, types.i8())), groups, shape), case.array


def tensor_extract_slice(case):
    part, lists = case.slice(case.array)
    return tensor.extract_slice(case.tensor(case.shape), *lists), part


def tensor_pad(case):
    low, high = case.numbers(len(case.shape), 0, 3), case.numbers(len(case.shape), 0, 3)
    padded = tensor.pad(case.tensor(case.shape), case.mixed(case.hidden(low)), case.mixed(case.hidden(high)), 0)
    return padded, np.pad(case.array, list(zip(low, high, strict=True)))


def tensor_concat(case):
    axis = case.random.randrange(len(case.shape))
    lengths = case.numbers(case.random.randint(1, 3), 0, 4)
    shapes = [[*case.shape[:axis], length, *case.shape[axis + 1 :]] for length in lengths]
    return tensor.concat([*map(case.tensor, shapes)], axis), np.concatenate([*map(np.zeros, shapes)], axis)


def tensor_gather(case):
    count, batch = case.random.randint(1, len(case.shape)), case.numbers(2, 1, 3)
    indices = case.value(types.tensor([*case.hidden(batch), count], types.index()))
    picked = case.array[(np.zeros(batch, int),) * count]
    return tensor.gather(case.tensor(case.shape), indices, range(count)), np.expand_dims(
        picked, (*range(2, 2 + count),)
    )


def tensor_empty(case):
    return tensor.empty(case.mixed(case.hidden(case.shape)), types.i8()), case.array


def memref_collapse_shape(case):
    (groups, joined), array = case.groups(), case.spaced(case.shape)
    return memref.collapse_shape(case.memref(array), groups), array.reshape(joined)


def memref_expand_shape(case):
    groups, joined = case.groups()
    (source, shape), array = case.split(groups, joined), case.spaced(joined)
    return memref.expand_shape(case.memref(array, source), groups, shape), array.reshape(case.shape)


def memref_subview(case):
    array = case.spaced(case.shape)
    part, lists = case.slice(array)
    return memref.subview(case.memref(array), *lists), part


def memref_transpose(case):
    array, order = case.slice(case.array)[0], case.random.sample(range(len(case.shape)), len(case.shape))
    return memref.transpose(case.memref(array), ir.AffineMap.get_permutation(order)), array.transpose(order)


def memref_reinterpret_cast(case):
    part = case.slice(case.array)[0]
    lists = [case.mixed(case.hidden(numbers)) for numbers in ([offset(part)], part.shape, part.strides)]
    return memref.reinterpret_cast(case.memref(case.array), *lists), part


@pytest.mark.parametrize(
    "rule",
    [
        *(tensor_collapse_shape, tensor_expand_shape, tensor_extract_slice, tensor_pad, tensor_concat, tensor_gather),
        *(tensor_empty, memref_collapse_shape, memref_expand_shape, memref_subview, memref_transpose),
        memref_reinterpret_cast,
    ],
)
def test_inferred_type_describes_what_numpy_computes(rule):
    with arguments("index") as (index,):
        for seed in range(150):
            case = Case(seed, index)
            case.check(*rule(case))
