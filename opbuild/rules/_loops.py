"""What the hand-written functions of loops share: the static types of the values that they carry."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar

from opbuild._host.bindings import ir
from opbuild._ops.values import Element, OneResult, Operand, Shape
from opbuild._static.scalars import Open

_Item_co = TypeVar("_Item_co", covariant=True)


class _List(Protocol[_Item_co]):
    """A list, whose members may be of any subclass."""

    def pop(self) -> _Item_co: ...
    def __reversed__(self) -> Iterator[_Item_co]: ...


class OneCarried(Protocol[_Item_co, Element, Shape]):
    """A precise value, with its own class, which the loop returns, and the parts that the body must keep.

    A loose one must not fit, or mypy would find several overloads that take it in different ways, and give Any.
    """

    @property
    def _precision(self) -> ir._Precise: ...
    def _itself(self) -> _Item_co: ...
    def _parts(self) -> ir.Value[Any, Element, Shape]: ...


Own = TypeVar("Own", bound=ir.Value)

# Both are variables, or loose values would fit two overloads in different ways, and mypy would give up. They leave out
# a tuple of one precise value, whose own overload checks the body against it.
if TYPE_CHECKING:
    _Loose: TypeAlias = ir.Value[Any, Any, Open]
    _Several: TypeAlias = tuple[_Item_co, _Item_co, *tuple[_Item_co, ...]]
    Carried = TypeVar("Carried", bound=tuple[_Loose, ...] | _Several[ir.Value])
    Listed = TypeVar("Listed", bound=Sequence[_Loose | OneResult] | _List[Operand] | _Several[Operand])
else:
    Carried, Listed = TypeVar("Carried", bound=tuple[ir.Value, ...]), TypeVar("Listed", bound=Sequence[Operand])


def carried_and_body(carried: object, body: object) -> tuple[object, object]:
    """Sort out a loop function's last arguments: the body may stand in the values' place."""
    return ((), carried) if body is None and not hasattr(carried, "__len__") else (carried, body)
