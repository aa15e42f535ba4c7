"""The static types that signatures are written in. At run time they only need to be valid annotations.

An element or a shape that reaches the result has one type variable, and one that is compared has another: see
`_Source` in the stubs.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from types import GenericAlias
from typing import TYPE_CHECKING, Any, Concatenate, Protocol, TypeAlias

from typing_extensions import ParamSpec, TypeVar

from opbuild._host.bindings import ir
from opbuild._ops.values import (
    Element,
    FloatValue,
    Handle,
    IndexKind,
    IndexValue,
    IntegerValue,
    Operand,
    OperatorResult,
    Region,
    Shape,
    Yield,
)
from opbuild._static import scalars
from opbuild._static.annotations import BF16, F16, F32, F64, I1, I8, I16, I32, I64
from opbuild._static.attributes import AnyAttribute, ArrayLike, ListOf

Kind = TypeVar("Kind", bound=ir.Type, default=Any)
SameKind = TypeVar("SameKind", bound=ir.Type, default=Any)
SameElement = TypeVar("SameElement", default=Any)
SameShape = TypeVar("SameShape", default=Any)
ScalarValue = TypeVar("ScalarValue", bound=ir.Value, default=Any)
Rest = ParamSpec("Rest", default=...)
"""A body's further parameters. Without it mypy would refuse a lambda that has a parameter with a default."""


class _NumPyScalar(Protocol):
    def __array__(self) -> object: ...
    def __hash__(self) -> int: ...  # An array has none.


class _NumPyInteger(_NumPyScalar, Protocol):
    def __index__(self) -> int: ...


class _NumPyNumber(_NumPyScalar, Protocol):
    def __float__(self) -> float: ...


Integer: TypeAlias = int | _NumPyInteger
Number: TypeAlias = int | float | _NumPyNumber
Attributes: TypeAlias = Mapping[str, AnyAttribute]
IntList: TypeAlias = Sequence[int] | ArrayLike | ir.Attribute
IntItems: TypeAlias = Sequence[int | ir.Attribute] | ArrayLike | ir.Attribute
IntLists: TypeAlias = Sequence[IntItems] | ArrayLike | ir.Attribute
StringLike: TypeAlias = str | bytes | ir.Attribute
SymbolLike: TypeAlias = str | Sequence[str] | ir.Attribute

# What may be the element of a value: a scalar's own class, or a shaped value's scalar.
FloatElement: TypeAlias = scalars.Float | FloatValue
IntegerElement: TypeAlias = scalars.Integer | IntegerValue
IndexElement: TypeAlias = scalars.index | IndexValue
F16Element: TypeAlias = scalars.f16 | F16
BF16Element: TypeAlias = scalars.bf16 | BF16
F32Element: TypeAlias = scalars.f32 | F32
F64Element: TypeAlias = scalars.f64 | F64
I1Element: TypeAlias = scalars.i1 | I1
I8Element: TypeAlias = scalars.i8 | I8
I16Element: TypeAlias = scalars.i16 | I16
I32Element: TypeAlias = scalars.i32 | I32
I64Element: TypeAlias = scalars.i64 | I64


class NoParameters(Protocol):
    """The body of a block that has no arguments."""

    def __call__(self) -> Yield: ...


if TYPE_CHECKING:
    Source: TypeAlias = ir._Source[SameKind, SameElement, SameShape, Kind, Element, Shape]
    Container: TypeAlias = ir._Container[Kind, SameElement, Element, Shape]
    IndexLike: TypeAlias = Operand[IndexKind] | Integer
    # A result's type, which says more to a checker as an annotation.
    Stated: TypeAlias = ir.Type | type[ir.Value[Kind, Element, Shape]]
    ElementType: TypeAlias = ir.Type | type[ScalarValue]
    # An operand that becomes the element of the result.
    Member: TypeAlias = Container[Any, scalars.Scalar[ScalarValue] | ir.Value]
    # An operand of a comparison: its kinds, the result's kind and element, and its own element and shape.
    _Compared: TypeAlias = scalars.Compared[Kind, Element, Any] | Container[Any, scalars.Compared[Any, Any, Element]]
    Comparand: TypeAlias = ir._Container[SameKind, _Compared[Kind, Element], SameElement, Shape]

    _Yielded: TypeAlias = ir.Value[Any, Element, Shape] | Handle | ir.Operation | ir.OpView | OperatorResult
    _Next: TypeAlias = _Yielded[Element, Shape] | ListOf["_Next[Element, Shape]"] | None
    _Explicit: TypeAlias = Region | ir.Region
    # Bodies of at least one parameter, of at least two, and of a loop that carries a value.
    Body1: TypeAlias = Callable[Concatenate[ir.BlockArgument[Kind], Rest], Yield] | _Explicit
    Body2: TypeAlias = Callable[Concatenate[ir.BlockArgument[Kind], ir.BlockArgument, Rest], Yield] | _Explicit
    LoopBody: TypeAlias = (
        Callable[Concatenate[ir.BlockArgument, ir.BlockArgument[Any, Element, Shape], Rest], _Next[Element, Shape]]
        | _Explicit
    )
else:

    def _stand_in(name: str) -> type:
        return type(name, (), {"__class_getitem__": classmethod(GenericAlias)})

    Container, Source, Member = map(_stand_in, ("Container", "Source", "Member"))
    Comparand, ElementType = map(_stand_in, ("Comparand", "ElementType"))
    IndexLike, Stated, Body1, Body2, LoopBody = map(_stand_in, ("IndexLike", "Stated", "Body1", "Body2", "LoopBody"))
