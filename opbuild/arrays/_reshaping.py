"""Gives a tensor's elements another shape or order."""

from __future__ import annotations

import math
from collections.abc import Sequence

from opbuild import types
from opbuild._codecs.base import as_list
from opbuild._errors import Mismatch, describe
from opbuild._host.bindings import ir
from opbuild._ops.values import Size
from opbuild._shapes.sizes import DYNAMIC
from opbuild.arrays import _factors
from opbuild.arrays._arguments import (
    E,
    Extent,
    Given,
    Made,
    axes_of,
    building,
    element_of,
    extents_of,
    shape_of,
    shown,
    tensor_of,
)
from opbuild.arrays._extents import empty, origin, shown_sizes, size, sizes_of, static, with_shape
from opbuild.dialects import arith, linalg, tensor


def reshape(x: Given[E], sizes: Sequence[Size] | Size) -> Made[E]:
    """The same elements in the same order, in a new shape. One size may be -1, which stands for what is left."""
    with building("reshape"):
        return reshaped(tensor_of(x, "x"), extents_of(sizes, least=-1))


def reshaped(x: ir.Value, extents: list[Extent]) -> ir.Value:
    """As a `collapse_shape` and then an `expand_shape`, each of which is left out if it would do nothing."""
    old = [_factors.product_of(origin(x, axis)) for axis in range(len(shape_of(x)))]
    new, shape = _settled(x, old, extents)
    if not old or not new:
        x = _collapsed(with_shape(x, [1] * len(old)), [])
        return with_shape(_expanded(x, [], [1] * len(new)), shape)
    pairs = _factors.segments(old, new)
    groups = [list(group) for _, group in pairs]
    x = _collapsed(x, [list(group) for group, _ in pairs])
    parts = [[shape[axis] for axis in group] for group in groups]
    collapsed, x = x, with_shape(x, [DYNAMIC if DYNAMIC in each else math.prod(each) for each in parts])
    if len(groups) == len(shape):
        return x
    given = [extent if known == DYNAMIC else known for known, extent in zip(shape, extents, strict=True)]
    for position, group in enumerate(groups):
        for axis in group:
            if isinstance(given[axis], int) and given[axis] == -1:
                given[axis] = _quotient(size(collapsed, position), [given[each] for each in group if each != axis])
    return _expanded(x, groups, given)


def _settled(
    x: ir.Value, old: list[_factors.Product], extents: list[Extent]
) -> tuple[list[_factors.Product], list[int]]:
    """The new sizes as products, and the result's shape, with what is known of a -1."""
    complaint, shape = f"can't give {shown(x)} the sizes {shown_sizes(extents)}", static(extents)
    new = [_factors.product_of(each) for each, known in zip(extents, shape, strict=True) if known != -1]
    have, want = _factors.multiplied(old), _factors.multiplied(new)
    if shape.count(-1) > 1:
        raise Mismatch(f"{complaint}: only one may be -1")
    if -1 in shape and not want.number:
        raise Mismatch(f"{complaint}: beside a size of 0, the -1 could be anything")
    # What each side's unknowns leave once the common ones cancel. They can make up any factor that is missing.
    free_here, free_there = have.unknowns - want.unknowns, want.unknowns - have.unknowns or -1 in shape
    if (not free_here and not _divides(want.number, have.number)) or (
        not free_there and not _divides(have.number, want.number)
    ):
        raise Mismatch(f"{complaint}: the numbers of elements differ")
    if -1 in shape:
        rest, axis = have.over(want) or _factors.unknown(), shape.index(-1)
        new.insert(axis, rest)
        shape[axis] = DYNAMIC if rest.unknowns else rest.number
    return new, shape


def _divides(factor: int, number: int) -> bool:
    return number % factor == 0 if factor else number == 0


def _quotient(whole: Extent, parts: list[Extent]) -> ir.Value:
    result = arith.constant(whole, types.index()) if isinstance(whole, int) else whole
    if (known := math.prod(each for each in parts if isinstance(each, int))) != 1:
        result = arith.divui(result, known)
    for each in parts:
        if not isinstance(each, int):
            # Dividing by a size of 0 would trap.
            result = arith.divui(result, arith.maxui(each, 1))
    return result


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
    with building("expand_dims"):
        source, several = tensor_of(x, "x"), as_list(axis)
        rank = len(shape_of(source)) + (1 if several is None else len(several))
        return with_ones(source, axes_of(axis, "axis", rank, source))


def with_ones(x: ir.Value, axes: Sequence[int]) -> ir.Value:
    if not axes:
        return x
    extents = sizes_of(x)
    for axis in sorted(axes):
        extents.insert(axis, 1)
    return _expanded(x, _groups(len(extents), axes), extents)


def squeeze(x: Given[E], axis: int | Sequence[int]) -> Made[E]:
    """The tensor without these axes, whose sizes must be 1."""
    with building("squeeze"):
        source = tensor_of(x, "x")
        shape = shape_of(source)
        axes = axes_of(axis, "axis", len(shape), source)
        for each in axes:
            if shape[each] not in (1, DYNAMIC):
                raise Mismatch(f"expects size 1 in axis {each} of {shown(source)}, got {shape[each]}")
        return _without(source, axes)


def _without(x: ir.Value, axes: Sequence[int]) -> ir.Value:
    shape = [1 if axis in axes else known for axis, known in enumerate(shape_of(x))]
    return _collapsed(with_shape(x, shape), _groups(len(shape), axes))


def permute_dims(x: Given[E], axes: Sequence[int] | None = None) -> Made[E]:
    """The tensor whose axes are these of `x`, in this order; by default, all in reverse."""
    with building("permute_dims"):
        source = tensor_of(x, "x")
        rank = len(shape_of(source))
        order = list(reversed(range(rank))) if axes is None else axes_of(axes, "axes", rank, source)
        if len(order) != rank:
            raise Mismatch(f"axes expects all {rank} axes of {shown(source)}, got {describe(axes)}")
        return permuted(source, order)


def permuted(x: ir.Value, order: list[int]) -> ir.Value:
    if order == sorted(order):
        return x
    return linalg.transpose(x, empty([origin(x, axis) for axis in order], element_of(x)), order)


def broadcast_to(x: Given[E], sizes: Sequence[Size] | Size) -> Made[E]:
    """The tensor repeated along new leading dimensions, and along those whose static size is 1."""
    with building("broadcast_to"):
        source, extents = tensor_of(x, "x"), extents_of(sizes)
        old, new = shape_of(source), static(extents)
        added = len(new) - len(old)
        pairs = list(zip(old, new[added:], strict=False))
        if added < 0 or any(have not in (1, want, DYNAMIC) and want != DYNAMIC for have, want in pairs):
            raise Mismatch(f"can't broadcast {shown(source)} to {shown_sizes(extents)}")
        stretched = [axis for axis, (have, want) in enumerate(pairs) if have == 1 != want]
        repeated = [*range(added), *(added + axis for axis in stretched)]
        source = with_shape(
            _without(source, stretched), [each for axis, each in enumerate(new) if axis not in repeated]
        )
        return linalg.broadcast(source, empty(extents, element_of(source)), repeated) if repeated else source
