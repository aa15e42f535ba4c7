"""The shapes that the functions of `opbuild.arrays` give. A refusal is a `Mismatch`."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from opbuild._errors import Mismatch, describe, shorten
from opbuild._shapes import algebra, indexing
from opbuild._shapes.algebra import DYNAMIC, OPEN, is_named, is_rigid, is_static, is_vague, lone, settled, symbols
from opbuild._shapes.sizes import LIMIT, Shape, Shaped, differ, show_name, shown

Axes = int | Sequence[int]


def listed(operands: Sequence[object]) -> str:
    return " and ".join(map(shorten, operands))


def is_one(size: int) -> bool:
    return is_static(size) and size == 1


def axes_of(given: Axes, parameter: str, rank: int, x: object) -> list[int]:
    """One axis or several distinct ones, counted from the front."""
    numbers = [given] if isinstance(given, int) else given
    if any(not -rank <= axis < rank for axis in numbers):
        allowed = f"axes from {-rank} to {rank - 1}" if rank else "no axes"
        raise Mismatch(f"{parameter} expects {allowed} for {shorten(x)}, got {describe(given)}")
    if len({axis % rank for axis in numbers}) != len(numbers):
        raise Mismatch(f"{parameter} expects each axis of {shorten(x)} at most once, got {describe(given)}")
    return [axis % rank for axis in numbers]


# Sizes that must agree


def agreed(sizes: Sequence[int], complaint: str, what: str = "") -> int:
    """The one size that several must be: whichever of them says the most."""
    best = min(sizes, key=lambda size: (not is_static(size), not is_named(size), size is not OPEN, is_vague(size)))
    for size in sizes:
        if differ(best, size):
            first, second = sorted((best, size), key=lambda each: (not is_static(each), each, show_name(each)))
            raise Mismatch(f"{complaint}: {what}{show_name(first)} and {show_name(second)} differ")
    return best


def stretched(sizes: Sequence[int], complaint: str) -> int:
    """The size that several broadcast to. Only a static 1 stretches."""
    return agreed([size for size in sizes if not is_one(size)] or [1], complaint)


def broadcast(operands: Sequence[Shaped]) -> Shape:
    shapes, complaint = [each.shape for each in operands], f"can't broadcast {listed(operands)} together"
    places = range(max(map(len, shapes)), 0, -1)
    return [stretched([shape[-back] for shape in shapes if len(shape) >= back], complaint) for back in places]


def check_elements(operands: Sequence[Shaped], complaint: str) -> None:
    if any(one.element_type != other.element_type for one in operands for other in operands):
        raise Mismatch(f"{complaint}: the element types differ, so convert one with arrays.astype")


def broadcast_to(x: Shaped, sizes: Shape) -> Shape:
    pairs = zip(reversed(x.shape), reversed(sizes), strict=False)
    if len(sizes) < len(x.shape) or any(not is_one(have) and differ(have, want) for have, want in pairs):
        raise Mismatch(f"can't broadcast {shorten(x)} to {shown(sizes)}")
    return sizes


# Axes that come, go and move


def expand_dims(x: Shaped, axis: Axes) -> Shape:
    rank, kept = len(x.shape) + (1 if isinstance(axis, int) else len(axis)), iter(x.shape)
    axes = axes_of(axis, "axis", rank, x)
    return [1 if each in axes else next(kept) for each in range(rank)]


def squeeze(x: Shaped, axis: Axes) -> Shape:
    axes = axes_of(axis, "axis", len(shape := x.shape), x)
    for each in axes:
        if differ(shape[each], 1):
            raise Mismatch(f"expects size 1 in axis {each} of {shorten(x)}, got {show_name(shape[each])}")
    return [size for each, size in enumerate(shape) if each not in axes]


def permutation(x: Shaped, axes: Axes | None) -> list[int]:
    rank = len(x.shape)
    order = list(reversed(range(rank))) if axes is None else axes_of(axes, "axes", rank, x)
    if len(order) != rank:
        raise Mismatch(f"axes expects all {rank} axes of {shorten(x)}, got {describe(axes)}")
    return order


def reduced_axes(x: Shaped, axis: Axes | None, *, needs_elements: bool = False) -> list[int]:
    axes = sorted(range(len(x.shape)) if axis is None else axes_of(axis, "axis", len(x.shape), x))
    for each in axes:
        if needs_elements and is_static(size := x.shape[each]) and not size:
            raise Mismatch(f"has no result for axis {each} of {shorten(x)}, which is empty")
    return axes


def reduced(x: Shaped, axes: list[int], keepdims: bool) -> Shape:
    return [1 if axis in axes else size for axis, size in enumerate(x.shape) if keepdims or axis not in axes]


def take(x: Shaped, indices: Shape, axis: int | None, numbers: Sequence[int] = ()) -> Shape:
    """`numbers` are those of the indices that are known."""
    shape = [algebra.multiply(*x.shape)] if axis is None else x.shape
    (along,) = axes_of(axis or 0, "axis", len(shape), x)
    for number in numbers:
        if is_static(length := shape[along]) and not -length <= number < length:
            where = "" if axis is None else f"axis {along} of "
            raise Mismatch(f"the index {number} is out of bounds for {where}{shorten(x)}")
    return [*shape[:along], *indices, *shape[along + 1 :]]


# Reshaping


def reshape(x: Shaped, sizes: Shape) -> Shape:
    """The sizes, with what is known of a -1."""
    complaint = f"can't give {shorten(x)} the sizes {shown(sizes)}"
    rest = [axis for axis, size in enumerate(sizes) if is_static(size) and size == -1]
    if len(rest) > 1:
        raise Mismatch(f"{complaint}: only one may be -1")
    have, want = _count(x.shape), _count([size for axis, size in enumerate(sizes) if axis not in rest])
    if rest and algebra.same(want, 0):
        raise Mismatch(f"{complaint}: beside a size of 0, the -1 could be anything")
    if not _may_equal(have, algebra.multiply(want, algebra.Named(None, object())) if rest else want):
        raise Mismatch(f"{complaint}: the numbers of elements differ")
    if not rest:
        return sizes
    left = algebra.divide(have, want)
    unknown = OPEN if any(size is OPEN or is_rigid(size) for size in (*x.shape, *sizes)) else DYNAMIC
    return [(unknown if left is None else settled(left)) if axis in rest else size for axis, size in enumerate(sizes)]


def _count(shape: Shape) -> int:
    return algebra.multiply(*(algebra.Named(None, object()) if is_vague(size) else size for size in shape))


def _may_equal(have: int, want: int) -> bool:
    """Whether two counts can be equal, other than by a dynamic size's being 0."""
    if algebra.same(have, want):
        return True
    have, want = algebra.cancel(settled(have), settled(want))
    sides = ((have, want), (want, have))
    for one, other in sides:
        if is_static(one):
            # What is left of the other side can make up any factor that is missing, but a name isn't taken for 1.
            return not is_static(other) and one % algebra.content(other) == 0 and not (one == 1 and is_rigid(other))
    # A reshape may say what a name is made of, but not that two names are one.
    is_split = any(lone(one) and not lone(other) and not symbols(one) & symbols(other) for one, other in sides)
    return is_split or not (is_named(have) and is_named(want))


# Joining and splitting


def concat(operands: Sequence[Shaped], axis: int | None) -> Shape:
    """No axis flattens them first."""
    shapes = [[algebra.multiply(*each.shape)] if axis is None else each.shape for each in operands]
    complaint = _check_alike(operands, shapes, "join")
    (along,) = axes_of(axis or 0, "axis", len(shapes[0]), operands[0])
    return [
        _fitting(algebra.add(*sizes)) if each == along else agreed(sizes, complaint, f"in axis {each}, ")
        for each, sizes in enumerate(zip(*shapes, strict=True))
    ]


def stack(operands: Sequence[Shaped], axis: int) -> Shape:
    shapes = [each.shape for each in operands]
    complaint = _check_alike(operands, shapes, "stack")
    shape = [agreed(sizes, complaint, f"in axis {each}, ") for each, sizes in enumerate(zip(*shapes, strict=True))]
    (along,) = axes_of(axis, "axis", len(shape) + 1, operands[0])
    return [*shape[:along], len(operands), *shape[along:]]


def _check_alike(operands: Sequence[Shaped], shapes: list[Shape], verb: str) -> str:
    if not operands:
        raise Mismatch("expects at least one tensor, got none")
    complaint = f"can't {verb} {listed(list(dict.fromkeys(map(str, operands))))}"
    check_elements([operands[0], *{str(each.element_type): each for each in operands}.values()], complaint)
    if len(set(map(len, shapes))) > 1:
        raise Mismatch(f"{complaint}: the ranks differ")
    return complaint


def _fitting(size: int) -> int:
    if size >= LIMIT:
        raise Mismatch("would give a size that overflows 64 bits")
    return size


def split(x: Shaped, where: int | Shape, axis: int) -> list[Shape]:
    """`where` is a number of equal parts, or the indices at which each part but the first starts."""
    (along,) = axes_of(axis, "axis", len(shape := x.shape), x)
    length = shape[along]
    if not isinstance(where, int):
        parts = [indexing.length(length, start, stop, 1) for start, stop in pairwise([None, *where, None])]
    elif where < 1:
        raise Mismatch(f"indices_or_sections expects at least 1 part, got {where}")
    elif (part := algebra.divide(length, where)) is None and is_static(length):
        raise Mismatch(f"can't split axis {along} of {shorten(x)} into {where} equal parts")
    else:
        parts = [indexing.unknown(length) if part is None else part] * where
    return [[*shape[:along], part, *shape[along + 1 :]] for part in parts]
