"""The static types that signatures are written in. At run time they only need to be valid annotations."""

from __future__ import annotations

from collections.abc import Callable, Hashable, ItemsView, Sequence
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
SameElement = TypeVar("SameElement", default=Any)
ScalarValue = TypeVar("ScalarValue", bound=ir.Value, default=Any)
_Item_co = TypeVar("_Item_co", covariant=True)
Rest = ParamSpec("Rest", default=...)
"""A body's further parameters. Without it mypy would refuse a lambda that has a parameter with a default."""


class _NumPyScalar(Protocol):
    def __array__(self) -> object: ...
    def __hash__(self) -> int: ...  # An array has none.


class NumPyInteger(_NumPyScalar, Protocol):
    def __index__(self) -> int: ...


class NumPyNumber(_NumPyScalar, Protocol):
    def __float__(self) -> float: ...


class Attributes(Protocol):
    """A mapping from names to attributes, or to the Python values that stand for them."""

    def items(self) -> ItemsView[str, AnyAttribute]: ...


Integer: TypeAlias = int | NumPyInteger
Number: TypeAlias = float | NumPyNumber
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


MYPY = False
if MYPY:
    # mypy reads a list of different values loosely by itself, and gives Any for a list that fits two overloads.
    class Mixed(ListOf[_Item_co], Hashable, Protocol[_Item_co]): ...

else:

    class Mixed(ListOf[_Item_co], Protocol[_Item_co]):
        """A list or a tuple whose members differ in type."""


class NoParameters(Protocol):
    """The body of a block that has no arguments."""

    def __call__(self) -> Yield: ...


if TYPE_CHECKING:
    _Checked = TypeVar("_Checked", default=Any)
    _Peer = TypeVar("_Peer", default=Any)
    _Given = TypeVar("_Given", default=Any)

    class TypeOfValue(Protocol[_Item_co]):
        """An `ir.Type`, unless its values are known to be others."""

        def _value(self) -> _Item_co: ...

    class TypeOfElement(Protocol[_Item_co]):
        def _element(self) -> _Item_co: ...

    # An operand that is checked by one type variable, which its peers share, and that gives its type to another.
    Source: TypeAlias = ir._Source[_Checked, _Checked, _Given] | ir._Untyped[_Checked]
    # The same, where that one defaults to a peer's, which must be named before it.
    FirstSource: TypeAlias = ir._Untyped[_Peer] | ir._Source[_Checked, _Checked, _Given]
    # An operand that is of two static types at once.
    Both: TypeAlias = ir._Source[_Checked, Any, _Given]
    # An operand of some kinds and elements. The last two parameters read its element and its shape.
    Container: TypeAlias = ir._Container[Kind, SameElement, Element, Shape]
    IndexLike: TypeAlias = Operand[IndexKind] | Integer
    # A result's type. With the second, only an annotation says anything, and an `ir.Type` leaves that to the operands.
    Stated: TypeAlias = TypeOfValue[Container[Kind, Element, Any, Shape]] | type[ir.Value[Kind, Element, Shape]]
    Annotation: TypeAlias = ir.Type | type[ir.Value[Kind, Element, Shape]]
    ElementType: TypeAlias = TypeOfElement[ScalarValue] | type[ScalarValue]
    # An operand that becomes the element of the result.
    Member: TypeAlias = Container[Any, scalars.Scalar[ScalarValue] | ir.Value]
    # An operand of a comparison, by the kind, the element and the shape of the result.
    _Compared: TypeAlias = scalars.Compared[Kind, Element, Any] | Container[Any, scalars.Compared[Any, Any, Element]]
    Compared: TypeAlias = Container[Any, _Compared[Kind, Element], Any, Shape]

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

    def stand_in(name: str) -> type:
        return type(name, (), {"__class_getitem__": classmethod(GenericAlias)})

    Source, FirstSource, Both = map(stand_in, ("Source", "FirstSource", "Both"))
    Container, Member, Compared = map(stand_in, ("Container", "Member", "Compared"))
    Stated, Annotation, ElementType = map(stand_in, ("Stated", "Annotation", "ElementType"))
    IndexLike, Body1, Body2, LoopBody = map(stand_in, ("IndexLike", "Body1", "Body2", "LoopBody"))
