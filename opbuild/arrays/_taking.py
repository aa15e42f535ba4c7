"""Looks elements up by a tensor of indices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from opbuild import types
from opbuild._codecs.base import as_list, plain
from opbuild._errors import BuildError, Mismatch
from opbuild._host.bindings import ir
from opbuild._ops.values import VALUES, Operand, wrong
from opbuild._shapes import arrays as shapes
from opbuild.arrays import _counting
from opbuild.arrays._arguments import E, Given, Made, as_mismatch, building, integer_of, value_of
from opbuild.arrays._arithmetic import converted, kind_of, reinterpreted, signless
from opbuild.arrays._extents import Array, array_of, empty, extent
from opbuild.arrays._loops import generic
from opbuild.arrays._mapping import is_tensor
from opbuild.arrays._reshaping import reshaped
from opbuild.dialects import arith, linalg, tensor

_EXPECTED = "integers: a tensor, a scalar value, an int or a list"


def take(x: Given[E], indices: Operand | int | Sequence[int], axis: int | None = None) -> Made[E]:
    """The slices at `indices` along an axis, whose place the indices' dimensions take. No axis flattens `x` first.

    A negative index counts from the end.
    """
    with building("arrays.take"):
        source, along = array_of(x, "x"), None if axis is None else integer_of(axis, "axis")
        given, numbers = _indices(indices)
        shape = shapes.take(source, given.shape, along, numbers)
        if along is None:
            source = Array(reshaped(source, [-1]))
            shape = shapes.take(source, given.shape, 0)
        return _taken(source, given, (along or 0) % len(source.shape), shape)


def _taken(source: Array, indices: Array, axis: int, shape: list[int]) -> ir.Value:
    number, loops = indices.element_type, range(axis, axis + len(indices.shape))
    length = None if kind_of(number) == "unsigned" else extent(source.shape[axis])
    inputs = [(reinterpreted(indices.value, signless(number)), loops)] if is_tensor(indices.value) else []

    def body(*elements: ir.Value) -> ir.Value:
        index = converted(elements[0] if inputs else indices.value, number, types.index())
        position = index if length is None else _counting.wrapped(index, lambda: length)
        before, after = range(axis), range(loops.stop, len(shape))
        return tensor.extract(source.value, [*map(linalg.index, before), position, *map(linalg.index, after)])

    return generic(len(shape), inputs, (empty(shape, source.element_type), range(len(shape))), body)


def _indices(indices: object) -> tuple[Array, list[int]]:
    """As a value, and as numbers if they are given so."""
    if isinstance(indices, VALUES):
        given = Array(value := value_of(indices, "indices", _EXPECTED))
        number = given.element_type if is_tensor(value) else value.type
        if not isinstance(number, ir.IntegerType | ir.IndexType) or kind_of(number) == "bool":
            raise Mismatch(f"indices {wrong(_EXPECTED, value)}")
        return given, []
    items = as_list(indices)
    numbers = cast("list[int]", [plain(each) for each in ([indices] if items is None else items)])
    if any(type(number) is not int for number in numbers):
        raise Mismatch(f"indices {wrong(_EXPECTED, indices)}")
    try:
        if items is None:
            return Array(arith.constant(numbers[0], types.index())), numbers
        return Array(arith.constant(numbers, types.tensor([len(numbers)], types.index()))), numbers
    except BuildError as error:
        raise as_mismatch("indices", error) from None
