"""NumPy's basic indexing: what a key takes from each dimension. A refusal is a `Mismatch`."""

from __future__ import annotations

from collections.abc import Sequence
from types import EllipsisType
from typing import Generic, NamedTuple, TypeAlias, TypeVar

from opbuild._errors import Mismatch, shorten
from opbuild._shapes import algebra
from opbuild._shapes.algebra import DYNAMIC, OPEN, is_negative, is_rigid, is_static, is_vague, symbols
from opbuild._shapes.sizes import Shape, Shaped, differ, show_name, shown

_Number = TypeVar("_Number")


class Range(NamedTuple, Generic[_Number]):
    start: _Number | None = None
    stop: _Number | None = None
    step: _Number | None = None


Entry: TypeAlias = _Number | Range[_Number] | None
"""An index, a slice, or None for a new axis."""


def spelt_out(x: Shaped, key: Sequence[Entry[_Number] | EllipsisType]) -> list[Entry[_Number]]:
    """A key that has an index or a slice for every dimension."""
    dots = [position for position, entry in enumerate(key) if entry is ...]
    entries = [entry for entry in key if not isinstance(entry, EllipsisType)]
    rank, count = len(x.shape), sum(entry is not None for entry in entries)
    if len(dots) > 1:
        raise Mismatch("expects at most one `...`")
    if count > rank:
        raise Mismatch(f"expects at most {rank} {'index' if rank == 1 else 'indices'} for {shorten(x)}, got {count}")
    position = dots[0] if dots else len(entries)
    return [*entries[:position], *[Range[_Number]()] * (rank - count), *entries[position:]]


def is_element(x: Shaped, key: Sequence[object]) -> bool:
    """Whether a key gives a scalar, and not a shaped value."""
    return len(key) == len(x.shape) and not any(each is None or isinstance(each, Range | EllipsisType) for each in key)


def indexed(x: Shaped, key: Sequence[Entry[int] | EllipsisType]) -> Shape:
    shape, sizes = [], iter(enumerate(x.shape))
    for entry in spelt_out(x, key):
        if entry is None:
            shape.append(1)
            continue
        axis, size = next(sizes)
        if isinstance(entry, Range):
            shape.append(length(size, entry.start, entry.stop, 1 if entry.step is None else entry.step))
        elif is_static(size) and not (-size <= entry < size if is_static(entry) else size):
            raise Mismatch(f"the index {show_name(entry)} is out of bounds for axis {axis} of {shorten(x)}")
    return shape


def unknown(*sizes: int | None) -> int:
    """A size that is computed from these. It is static if they all are, which a type checker may not know."""
    return OPEN if any(size is OPEN or is_rigid(size) for size in sizes if size is not None) else DYNAMIC


def length(size: int, start: int | None, stop: int | None, step: int) -> int:
    """The size of a slice. A bound that is made of names is taken to lie within the axis, or else the JIT refuses."""
    if is_static(step) and not step:
        raise Mismatch("expects a slice's step not to be 0")
    bounds = [bound for bound in (start, stop) if bound is not None]
    if all(map(is_static, (size, step, *bounds))):
        return len(range(size)[start:stop:step])
    if not is_static(step) or any(map(is_vague, bounds)):
        return unknown(size, start, stop, step)
    if abs(step) == 1 and not bounds:
        return size
    # From the end to a fixed place, a slice is empty once the axis is long enough.
    if step < 0 or (start is not None and stop is not None and is_negative(start) and not is_negative(stop)):
        return unknown(size, start, stop)
    ends = (0 if start is None else start, size if stop is None else stop)
    first, end = (algebra.add(size, each) if is_negative(each) else each for each in ends)
    span = algebra.subtract(end, first)
    # The count is rounded up, which can be done if only the span's constant term has a remainder.
    rest = algebra.substitute(span, lambda _: 0)
    count = None if is_vague(span) else algebra.divide(algebra.add(span, -algebra.settled(rest) % step), step)
    # A number isn't certain, since the axis may be shorter.
    return count if count is not None and symbols(count) and not is_negative(count) else unknown(size, start, stop)


def check_assignable(x: object, container: str) -> None:
    if container != "memref":
        raise Mismatch(
            f"can't assign to {shorten(x)}, since only a memref changes: {container}.insert gives a new value"
        )


def check_assigned(part: Shape, value: Shaped) -> None:
    """Refuse a value that can't be broadcast to the part of a memref that it is written to."""
    padded = [*[1] * (len(value.shape) - len(part)), *part]
    for have, want in zip(reversed(value.shape), reversed(padded), strict=False):
        if not algebra.same(have, 1) and differ(have, want):
            raise Mismatch(f"can't broadcast {shorten(value)} to {shown(part)}")
