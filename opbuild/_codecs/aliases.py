"""The static types of what attribute setters take."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

from opbuild._host import ir

__all__ = ["AffineMapLike", "AnyAttribute", "ArrayLike", "ElementsValue", "TypedValue"]


class ArrayLike(Protocol):
    """A NumPy array or scalar, or anything that converts to one."""

    def __array__(self) -> object: ...


# A str is a Sequence of itself, so it would pass for nested lists of anything; its `__contains__` sets it apart.
class _Nested(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> complex | ArrayLike | _Nested: ...
    def __contains__(self, item: object, /) -> bool: ...
    def index(self, item: Any, /) -> int: ...


AnyAttribute: TypeAlias = (
    ir.Attribute | ir.Type | bool | int | float | str | bytes | Sequence["AnyAttribute"] | Mapping[str, "AnyAttribute"]
)
ElementsValue: TypeAlias = ir.Attribute | bool | int | float | complex | ArrayLike | _Nested
TypedValue: TypeAlias = ElementsValue
AffineMapLike: TypeAlias = ir.AffineMap | ir.Attribute | Callable[..., object]
