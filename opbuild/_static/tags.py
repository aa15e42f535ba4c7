"""What a type checker knows about the types and attributes that generated functions return. No instance exists.

A function's result is tagged with its dialect and its name: `DialectType[Literal["llvm", "llvm.ptr"]]`. A field that
needs one of those tags takes `TypeOf[Literal["llvm.ptr"]]`. The tags ride on the argument of `__format__`, which every
object has and which otherwise takes any str, so a plain `ir.Type` passes for each tag.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

from opbuild._host.bindings import ir

_Tags_contra = TypeVar("_Tags_contra", bound=str, contravariant=True)
# Covariant against the rules, since mypy would otherwise type a list of two different results as a list of objects.
_Tags_co = TypeVar("_Tags_co", bound=str, covariant=True)

if TYPE_CHECKING:

    class DialectType(ir.Type, Generic[_Tags_co]):
        def __format__(self, tag: _Tags_co, /) -> str: ...  # type: ignore[override, misc]  # see above

    class DialectAttribute(ir.Attribute, Generic[_Tags_co]):
        def __format__(self, tag: _Tags_co, /) -> str: ...  # type: ignore[override, misc]  # see above

else:

    class DialectType(Generic[_Tags_co]): ...

    class DialectAttribute(Generic[_Tags_co]): ...


class TypeOf(Protocol[_Tags_contra]):
    """An `ir.Type` that has this tag, or none."""

    def __format__(self, tag: _Tags_contra, /) -> str: ...  # type: ignore[override]  # as above
    def maybe_downcast(self) -> ir.Type: ...


class AttributeOf(Protocol[_Tags_contra]):
    """An `ir.Attribute` that has this tag, or none."""

    def __format__(self, tag: _Tags_contra, /) -> str: ...  # type: ignore[override]  # as above
    def maybe_downcast(self) -> ir.Attribute: ...
