"""The static types of what attribute setters take."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias, TypeVar

from opbuild._host.bindings import ir
from opbuild._static.annotations import TypeLike

__all__ = [
    "AffineMapLike",
    "AnyAttribute",
    "ArrayLike",
    "ElementsValue",
    "IntElementsValue",
    "IntegerSetLike",
    "ListOf",
    "TypedValue",
]

_Item_co = TypeVar("_Item_co", covariant=True)


class ArrayLike(Protocol):
    """A NumPy array or scalar, or anything that converts to one."""

    def __array__(self) -> object: ...


class ListOf(Protocol[_Item_co]):
    """A Sequence other than a str, which would pass for a list of itself. Its `__contains__` sets it apart."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> _Item_co: ...
    def __contains__(self, item: object, /) -> bool: ...
    def index(self, item: Any, /) -> int: ...


class _Nested(ListOf["complex | ArrayLike | _Nested"], Protocol): ...


class _NestedIntegers(ListOf["int | ArrayLike | _NestedIntegers"], Protocol): ...


_Plain: TypeAlias = bool | int | float | str | bytes | ArrayLike
_Held: TypeAlias = TypeLike | ir.AffineMap
AnyAttribute: TypeAlias = ir.Attribute | _Held | _Plain | Sequence["AnyAttribute"] | Mapping[str, "AnyAttribute"]
ElementsValue: TypeAlias = ir.Attribute | bool | int | float | complex | ArrayLike | _Nested
IntElementsValue: TypeAlias = ir.Attribute | int | ArrayLike | Sequence[int] | _NestedIntegers
# What a view reads from an attribute of these forms.
Numbers: TypeAlias = bool | int | float | complex | list["Numbers"]
Integers: TypeAlias = int | list["Integers"]
TypedValue: TypeAlias = ElementsValue
AffineMapLike: TypeAlias = ir.AffineMap | ir.Attribute | Callable[..., object]
IntegerSetLike: TypeAlias = ir.IntegerSet | ir.Attribute | Callable[..., object]
