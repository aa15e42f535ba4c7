"""What the rules of structured ops share: checks of finished regions, with errors in the terms of a Python body."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar, cast

from opbuild._errors import BuildError, DuplicateFieldError, shorten
from opbuild._host.bindings import ir
from opbuild._host.structure import last_of as last_of
from opbuild._ops import rules
from opbuild._ops.draft import Draft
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

# What a loop carries. All are variables, or loose values would fit two overloads in different ways, and mypy would
# give up. The last two leave out a tuple of one precise value, whose own overload checks the body against it.
AnyCarried = TypeVar("AnyCarried", bound=tuple[ir.Value, ...])
AnyListed = TypeVar("AnyListed", bound=Sequence[Operand])
if TYPE_CHECKING:
    _Loose: TypeAlias = ir.Value[Any, Open, Open]
    _Several: TypeAlias = tuple[_Item_co, _Item_co, *tuple[_Item_co, ...]]
    Carried = TypeVar("Carried", bound=tuple[_Loose, ...] | _Several[ir.Value])
    Listed = TypeVar("Listed", bound=Sequence[_Loose | OneResult] | _List[Operand] | _Several[Operand])
else:
    Carried, Listed = AnyCarried, AnyListed


def listed(types: Sequence[ir.Type]) -> str:
    return shorten(f"({', '.join(map(str, types))})")


def operand_types(operation: ir.Operation) -> list[ir.Type]:
    return [operand.type for operand in operation.operands]


def result_types(operation: ir.Operation) -> list[ir.Type]:
    return [result.type for result in operation.results]


def as_yielded(yielded: list[ir.Type]) -> list[ir.Type]:
    """The `results_from_body` rule of an op that returns just what its body yields."""
    return yielded


def given_operands(table: Mapping[str, Sequence[str]]) -> None:
    """Declare, for each op, the operands whose types its block arguments have."""

    def types(draft: Draft, region: str) -> list[ir.Type]:
        return [type for name in table[draft.name] for type in draft.types(name)]

    rules.block_arguments(*table)(types)
    rules.ignorable_arguments(*table)


def check_region(
    operation: ir.Operation,
    index: int,
    name: str,
    arguments: list[ir.Type] | None,
    terminator: str,
    yields: list[ir.Type] | None,
) -> ir.Operation:
    """Refuse all but one block with these arguments and this ending, which is returned. None allows any types."""
    blocks = operation.regions[index].blocks
    if len(blocks) != 1:
        raise BuildError(f"{operation.name}: {name} expects one block, got {len(blocks)}")
    block = blocks[0]
    if arguments is not None and (given := block.arguments.types) != arguments:
        raise BuildError(f"{operation.name}: {name} expects block arguments {listed(arguments)}, got {listed(given)}")
    last = last_of(block)
    if last is None or last.name != terminator:
        raise BuildError(f"{operation.name}: {name} must end with {terminator}, got {last.name if last else 'no op'}")
    if yields is not None and (given := operand_types(last)) != yields:
        raise BuildError(f"{operation.name}: {name} must yield {listed(yields)}, got {listed(given)}")
    return last


def check_stated_results(draft: Draft, field: str, expected: list[ir.Type], source: str) -> None:
    if draft.has(field) and (stated := draft.types(field)) != expected:
        raise draft.refuse(field, f"expects {listed(expected)}, as {source} gives, got {listed(stated)}")


def check_branches(operation: ir.Operation, terminator: str) -> None:
    """Check the two regions of a conditional. Only one that has no results may leave the second empty."""
    results = result_types(operation)
    check_region(operation, 0, "then_region", [], terminator, results)
    if len(operation.regions[1].blocks):
        check_region(operation, 1, "else_region", [], terminator, results)
    elif results:
        raise BuildError(f"{operation.name}: else_region is needed, since then_region yields {listed(results)}")


def check_terminator(
    terminator: ir.Operation, field: str, expected: Callable[[ir.Operation], list[ir.Type] | None]
) -> None:
    """Hold a terminator to the types that its parent expects, which MLIR does only when it verifies the parent."""
    parent = cast("ir.Operation", terminator.parent).operation
    wanted, given = expected(parent), operand_types(terminator)
    if wanted is not None and wanted != given:
        raise BuildError(f"{terminator.name}: {field} expects {listed(wanted)} in {parent.name}, got {listed(given)}")


def carried_and_body(name: str, carried: object, body: object, region: object) -> tuple[object, object]:
    """Sort out a loop function's last arguments: the body may stand in the values' place, or go by its ODS name."""
    if body is None and region is None and not isinstance(carried, list | tuple) and not hasattr(carried, "__len__"):
        return (), carried
    if body is not None and region is not None:
        raise DuplicateFieldError(f"{name}: region is already set, as body")
    return carried, region if body is None else body
