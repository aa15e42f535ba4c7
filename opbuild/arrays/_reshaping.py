"""Gives a tensor's elements another shape or order."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

from opbuild._host.bindings import ir
from opbuild._ops.values import Size
from opbuild._shapes import arrays as shapes
from opbuild._shapes.algebra import DYNAMIC, Named, is_static, is_vague, multiply, same
from opbuild._shapes.sizes import Shape, shown
from opbuild.arrays import _counting
from opbuild.arrays._arguments import E, Extent, Given, Made, building, element_of, extents_of, integers_of, shape_of
from opbuild.arrays._extents import Array, array_of, empty, extent, extents, require_equal, static, traced, with_shape
from opbuild.dialects import linalg, memref, tensor


def reshape(x: Given[E], sizes: Sequence[Size] | Size) -> Made[E]:
    """The same elements in the same order, in a new shape. One size may be -1, which stands for what is left."""
    with building("arrays.reshape"):
        return reshaped(array_of(x, "x"), list(map(traced, extents_of(sizes, least=-1))))


def reshaped(source: Array, sizes: Shape) -> ir.Value:
    """As a `collapse_shape` and then an `expand_shape`, each of which is left out if it would do nothing."""
    x, old, new = source.value, source.shape, shapes.reshape(source, sizes)
    rest = next((axis for axis, size in enumerate(sizes) if size == -1 and not is_static(new[axis])), None)
    complaint = f"arrays.reshape: can't give {source} the sizes {shown(sizes)}: the numbers of elements differ"
    if not old or not new:
        for axis, size in enumerate(new):
            if axis != rest:
                require_equal(1, size, complaint)
        x = _collapsed(with_shape(x, [1] * len(old)), [])
        return with_shape(_expanded(x, [], [1] * len(new)), new)
    pairs = _segments(old, [Named(None, object()) if is_vague(size) else size for size in new])
    groups = [list(group) for _, group in pairs]
    collapsed = Array(_collapsed(x, [list(group) for group, _ in pairs]))
    for whole, group in zip(collapsed.shape, groups, strict=True):
        # `expand_shape` compares only the sizes that it splits.
        if len(group) == 1 and group != [rest]:
            require_equal(whole, new[group[0]], complaint)
    parts = [static([new[axis] for axis in group]) for group in groups]
    x = with_shape(collapsed.value, [DYNAMIC if DYNAMIC in each else math.prod(each) for each in parts])
    if len(groups) == len(new):
        return x
    given = [0 if axis == rest else extent(size) for axis, size in enumerate(new)]
    for whole, group in zip(collapsed.shape, groups, strict=True):
        if rest is not None and rest in group:
            given[rest] = _quotient(extent(whole), [given[axis] for axis in group if axis != rest])
    return _expanded(x, groups, given)


def _segments(old: Shape, new: Shape) -> list[tuple[range, range]]:
    """Cut two shapes into as many pairs of runs as are known to have equal numbers of elements."""

    def agree(left: Shape, right: Shape) -> bool | None:
        """None if they don't, and else whether they may have any elements."""
        return not same(count, 0) if same(count := multiply(*left), multiply(*right)) else None

    cuts = [(0, 0)]
    for i in range(1, len(old)):
        for j in range(cuts[-1][1] + 1, len(new)):
            before, after = agree(old[:i], new[:j]), agree(old[i:], new[j:])
            # One side's agreeing says that the other does too, unless it has no elements.
            if before or after or (before is not None and after is not None):
                cuts.append((i, j))
                break
    return [(range(i, k), range(j, m)) for (i, j), (k, m) in pairwise([*cuts, (len(old), len(new))])]


def _quotient(whole: Extent, parts: list[Extent]) -> ir.Value:
    # Dividing by a size of 0 would trap.
    divisor = _counting.maximum(_counting.product(parts), 1)
    return _counting.value(_counting.over(whole, divisor))


def _collapsed(x: ir.Value, groups: list[list[int]]) -> ir.Value:
    return x if len(groups) == len(shape_of(x)) else tensor.collapse_shape(x, groups)


def _expanded(x: ir.Value, groups: list[list[int]], extents: Sequence[Extent]) -> ir.Value:
    return x if len(groups) == len(extents) else tensor.expand_shape(x, groups, extents)


def _groups(rank: int, ones: Sequence[int]) -> list[list[int]]:
    """A group for each axis that isn't among `ones`, which join the next such axis, or else the last."""
    ends = [axis + 1 for axis in range(rank) if axis not in ones]
    return (
        [list(range(start, end)) for start, end in zip([0, *ends[:-1]], [*ends[:-1], rank], strict=True)]
        if ends
        else []
    )


def expand_dims(x: Given[E], axis: int | Sequence[int]) -> Made[E]:
    """The tensor with a new dimension of size 1 at each of these axes of the result."""
    with building("arrays.expand_dims"):
        source, given = array_of(x, "x"), integers_of(axis, "axis")
        rank = len(shapes.expand_dims(source, given))
        return with_ones(source.value, shapes.axes_of(given, "axis", rank, source))


def with_ones(x: ir.Value, axes: Sequence[int]) -> ir.Value:
    """For a tensor or a memref."""
    if not axes:
        return x
    sizes = extents(shapes.expand_dims(Array(x), axes))
    groups = _groups(len(sizes), axes)
    if isinstance(x.type, ir.MemRefType):
        return memref.expand_shape(x, groups, sizes)
    return _expanded(x, groups, sizes)


def squeeze(x: Given[E], axis: int | Sequence[int]) -> Made[E]:
    """The tensor without these axes, whose sizes must be 1."""
    with building("arrays.squeeze"):
        source, given = array_of(x, "x"), integers_of(axis, "axis")
        shapes.squeeze(source, given)
        return _without(source.value, shapes.axes_of(given, "axis", len(source.shape), source))


def _without(x: ir.Value, axes: Sequence[int]) -> ir.Value:
    shape = [1 if axis in axes else known for axis, known in enumerate(shape_of(x))]
    return _collapsed(with_shape(x, shape), _groups(len(shape), axes))


def permute_dims(x: Given[E], axes: Sequence[int] | None = None) -> Made[E]:
    """The tensor whose axes are these of `x`, in this order; by default, all in reverse."""
    with building("arrays.permute_dims"):
        source = array_of(x, "x")
        return permuted(source.value, shapes.permutation(source, None if axes is None else integers_of(axes, "axes")))


def permuted(x: ir.Value, order: list[int]) -> ir.Value:
    if order == sorted(order):
        return x
    shape = Array(x).shape
    return linalg.transpose(x, empty([shape[axis] for axis in order], element_of(x)), order)


def broadcast_to(x: Given[E], sizes: Sequence[Size] | Size) -> Made[E]:
    """The tensor repeated along new leading dimensions, and along those whose static size is 1."""
    with building("arrays.broadcast_to"):
        source = array_of(x, "x")
        return spread(source, shapes.broadcast_to(source, list(map(traced, extents_of(sizes)))))


def spread(x: Array, shape: Shape) -> ir.Value:
    added = len(shape) - len(x.shape)
    pairs = list(zip(x.shape, shape[added:], strict=True))
    stretched = [axis for axis, (have, want) in enumerate(pairs) if have == 1 != want]
    repeated = [*range(added), *(added + axis for axis in stretched)]
    kept = with_shape(_without(x.value, stretched), [size for axis, size in enumerate(shape) if axis not in repeated])
    if repeated:
        return linalg.broadcast(kept, empty(shape, x.element_type), repeated)
    for have, want in pairs:
        require_equal(have, want, f"arrays.broadcast_to: can't broadcast {x} to {shown(shape)}")
    return kept
