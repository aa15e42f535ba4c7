"""Looks elements up by a tensor of indices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from opbuild import types
from opbuild._codecs.base import as_list, plain
from opbuild._errors import BuildError, Mismatch
from opbuild._host.bindings import ir
from opbuild._ops.values import VALUES, Operand, wrong
from opbuild.arrays._arguments import (
    E,
    Given,
    Made,
    as_mismatch,
    axes_of,
    building,
    element_of,
    shape_of,
    shown,
    tensor_of,
    value_of,
)
from opbuild.arrays._arithmetic import converted, kind_of, reinterpreted, signless
from opbuild.arrays._extents import empty, origin, size
from opbuild.arrays._loops import generic
from opbuild.arrays._reshaping import reshaped
from opbuild.dialects import arith, linalg, tensor

_EXPECTED = "integers: a tensor, a scalar value, an int or a list"


def take(x: Given[E], indices: Operand | int | Sequence[int], axis: int | None = None) -> Made[E]:
    """The slices at `indices` along an axis, whose place the indices' dimensions take. No axis flattens `x` first.

    A negative index counts from the end.
    """
    with building("take"):
        source = tensor_of(x, "x")
        if axis is None:
            source, axis = reshaped(source, [-1]), 0
        if type(plain(axis)) is not int:
            raise Mismatch(f"axis {wrong('an integer', axis)}")
        rank = len(shape_of(source))
        (along,) = axes_of(axis, "axis", rank, source)
        given = _value(indices, source, along)
        is_tensor = isinstance(given.type, ir.RankedTensorType)
        number = element_of(given) if is_tensor else given.type
        if not isinstance(number, ir.IntegerType | ir.IndexType) or kind_of(number) == "bool":
            raise Mismatch(f"indices {wrong(_EXPECTED, given)}")
        depth = len(shape_of(given)) if is_tensor else 0
        extents = [origin(source, each) for each in range(rank)]
        extents[along : along + 1] = [origin(given, each) for each in range(depth)]
        length = None if kind_of(number) == "unsigned" else size(source, along)

        def body(*elements: ir.Value) -> ir.Value:
            position = converted(elements[0] if is_tensor else given, number, types.index())
            if length is not None:
                is_negative = arith.cmpi(position, 0, arith.CmpIPredicate.SLT)
                position = arith.select(is_negative, arith.addi(position, length), position)
            before, after = range(along), range(along + depth, len(extents))
            return tensor.extract(source, [*map(linalg.index, before), position, *map(linalg.index, after)])

        inputs = [(reinterpreted(given, signless(number)), range(along, along + depth))] if is_tensor else []
        return generic(len(extents), inputs, (empty(extents, element_of(source)), range(len(extents))), body)


def _value(indices: object, source: ir.Value, axis: int) -> ir.Value:
    if isinstance(indices, VALUES):
        return value_of(indices, "indices", _EXPECTED)
    items = as_list(indices)
    numbers = [plain(each) for each in ([indices] if items is None else items)]
    length = origin(source, axis)
    for number in numbers:
        if type(number) is not int:
            raise Mismatch(f"indices {wrong(_EXPECTED, indices)}")
        if isinstance(length, int) and not -length <= number < length:
            raise Mismatch(f"the index {number} is out of bounds for axis {axis} of {shown(source)}")
    try:
        if items is None:
            return arith.constant(cast("int", numbers[0]), types.index())
        return arith.constant(cast("list[int]", numbers), types.tensor([len(numbers)], types.index()))
    except BuildError as error:
        raise as_mismatch("indices", error) from None
