"""Joins tensors, and splits them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from opbuild._codecs.base import as_list
from opbuild._errors import Mismatch
from opbuild._host.bindings import ir
from opbuild._ops.values import Size, is_sequence, wrong
from opbuild._shapes import arrays as shapes
from opbuild._shapes.indexing import Range
from opbuild.arrays import _counting
from opbuild.arrays._arguments import E, Extent, Given, Made, building, integer_of
from opbuild.arrays._extents import Array, array_of, extent, traced
from opbuild.arrays._indexing import Span, index_of, sliced, spans_of
from opbuild.arrays._reshaping import reshaped, with_ones
from opbuild.dialects import arith, cf, tensor


def concat(arrays: Sequence[Given[E]], axis: int | None = 0) -> Made[E]:
    """The tensors one after another along an axis. No axis flattens them first."""
    with building("arrays.concat"):
        operands, along = _arrays(arrays), None if axis is None else integer_of(axis, "axis")
        rank = len(shapes.concat(operands, along))
        return _joined([reshaped(x, [-1]) if along is None else x.value for x in operands], (along or 0) % rank)


def stack(arrays: Sequence[Given[E]], axis: int = 0) -> Made[E]:
    """Tensors of one shape, one after another along a new axis."""
    with building("arrays.stack"):
        operands, along = _arrays(arrays), integer_of(axis, "axis")
        along %= len(shapes.stack(operands, along))
        return _joined([with_ones(x.value, [along]) for x in operands], along)


def _arrays(things: Sequence[object]) -> list[Array]:
    if not is_sequence(things):
        raise Mismatch(f"arrays {wrong('a list of tensors', things)}")
    return [array_of(each, f"arrays[{position}]") for position, each in enumerate(things)]


def _joined(tensors: list[ir.Value], axis: int) -> ir.Value:
    return tensors[0] if len(tensors) == 1 else tensor.concat(tensors, axis)


def split(x: Given[E], indices_or_sections: int | Sequence[Size], axis: int = 0) -> tuple[Made[E], ...]:
    """The parts of a tensor along an axis: so many equal ones, or those that start at 0 and at each of the indices."""
    with building("arrays.split"):
        source, along = array_of(x, "x"), integer_of(axis, "axis")
        if (items := as_list(indices_or_sections)) is None:
            shapes.split(source, count := integer_of(indices_or_sections, "indices_or_sections"), along)
            along %= len(source.shape)
            size = _share(source, along, count)
            spans = [Span(_counting.times(size, part), size, 1) for part in range(count)]
        else:
            starts = [index_of(each, f"indices_or_sections[{position}]") for position, each in enumerate(items)]
            shapes.split(source, list(map(traced, starts)), along)
            along %= len(source.shape)
            spans = [Span.of(source.shape[along], Range(*ends)) for ends in pairwise([None, *starts, None])]
        whole = spans_of(source, [Range()] * len(source.shape))
        return tuple(sliced(source, [*whole[:along], span, *whole[along + 1 :]]) for span in spans)


def _share(x: Array, axis: int, count: int) -> Extent:
    if not isinstance(length := extent(x.shape[axis]), int) and count > 1:
        divides = arith.cmpi(arith.remui(length, count), 0, arith.CmpIPredicate.EQ)
        cf.assert_(divides, f"arrays.split: can't split axis {axis} of {x} into {count} equal parts")
    return _counting.over(length, count)
