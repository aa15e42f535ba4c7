"""Shapes, and the checks that many ops share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import prod
from typing import Final, Protocol, TypeAlias

from opbuild._errors import BuildError, shorten
from opbuild._shapes import algebra
from opbuild._shapes.algebra import DYNAMIC as DYNAMIC
from opbuild._shapes.algebra import OPEN as OPEN
from opbuild._shapes.algebra import Named as Named
from opbuild._shapes.algebra import Symbolic

Shape: TypeAlias = list[int]

LIMIT: Final = 2**63


class Shaped(Protocol):
    """A ranked type, which prints as MLIR's does."""

    @property
    def shape(self) -> Shape: ...
    @property
    def element_type(self) -> object: ...


def refusal(op: str, field: str, complaint: str) -> BuildError:
    return BuildError(f"{op}: {field} {complaint}")


def show(shape: Iterable[int]) -> str:
    return shorten(f"[{', '.join(map(show_size, shape))}]")


def shown(shape: Iterable[int]) -> str:
    """With any names."""
    return shorten(f"[{', '.join('_' if size is OPEN else show_name(size) for size in shape)}]")


def show_name(size: int) -> str:
    return size.name if isinstance(size, Symbolic) and algebra.is_named(size) else show_size(size)


def show_size(size: int) -> str:
    return "?" if size == DYNAMIC else str(size)


def clash(one: int, other: int) -> bool:
    """Whether two sizes are both named, and differently."""
    return algebra.is_named(one) and algebra.is_named(other) and not algebra.same(one, other)


def negative_size(size: int) -> str:
    advice = "a size that is known only at run time is an index value, or DYNAMIC in a type or a static list"
    return f"got the size {size}; {advice}"


def conflict(one: int, other: int) -> bool:
    """Whether two sizes are both known, and differ."""
    return one != other and one != DYNAMIC and other != DYNAMIC  # a tuple takes longer


def differ(one: int, other: int) -> bool:
    """Whether two sizes can't be relied on to be one: they conflict or clash, or a rigid one meets a number."""
    if algebra.is_static(one) != algebra.is_static(other):
        return algebra.is_rigid(one) or algebra.is_rigid(other)
    return conflict(one, other) or clash(one, other)


def _fitting(op: str, number: int) -> int:
    if not -LIMIT < number < LIMIT:
        raise BuildError(f"{op}: a size, a stride or an offset would overflow 64 bits")
    return number


def product(op: str, factors: Sequence[int]) -> int:
    return algebra.multiply(*factors) if DYNAMIC in factors else _fitting(op, prod(factors))


def total(op: str, terms: Sequence[int]) -> int:
    return algebra.add(*terms) if DYNAMIC in terms else _fitting(op, sum(terms))


def check_count(op: str, field: str, given: int, expected: int, each: str, of: object = None) -> None:
    if given != expected:
        each = each if of is None else f"{each} of {shorten(of)}"
        raise refusal(op, field, f"needs one entry for each {each}: {expected} expected, {given} given")


def check_indices(op: str, count: int, indexed: Shaped) -> None:
    check_count(op, "indices", count, len(indexed.shape), "dimension", indexed)


def check_dynamic_sizes(op: str, field: str, count: int, type: Shaped) -> None:
    check_count(op, field, count, type.shape.count(DYNAMIC), "dynamic dimension", type)


def check_shape(op: str, field: str, type: Shaped, expected: Shape, why: str, *, exact: bool = False) -> None:
    """Refuse a field's shape by the dimension that is wrong. Unless `exact`, a dynamic size matches any."""
    if (shape := type.shape) == expected:
        return
    if len(shape) != len(expected):
        raise refusal(op, field, f"expects rank {len(expected)}, as {why} {show(expected)}, got {shorten(type)}")
    for dimension, (got, size) in enumerate(zip(shape, expected, strict=True)):
        if got != size if exact else conflict(got, size):
            complaint = f"expects size {show_size(size)} in dimension {dimension}, as {why} {show(expected)}"
            raise refusal(op, field, f"{complaint}, got {shorten(type)}")


def check_element(op: str, field: str, got: object, source: str, expected: object) -> None:
    if got != expected:
        raise refusal(op, field, f"expects the element type of {source}, {shorten(expected)}, got {shorten(got)}")


def check_dimensions(op: str, field: str, dimensions: Sequence[int], rank: int) -> None:
    """Refuse a list that isn't of distinct dimensions."""
    if dimensions and (min(dimensions) < 0 or max(dimensions) >= rank or len(set(dimensions)) != len(dimensions)):
        expected = f"distinct dimensions from 0 to {rank - 1}" if rank else "no dimensions, as the rank is 0"
        raise refusal(op, field, f"expects {expected}, got {shorten(list(dimensions))}")


def check_name(op: str, field: str, dimension: int, got: int, expected: int, source: str) -> None:
    """Refuse two dynamic sizes that must be one, but go by different names."""
    if clash(got, expected):
        complaint = f"expects size {show_name(expected)} in dimension {dimension}, as {source} has"
        raise refusal(op, field, f"{complaint}, got {show_name(got)}")
