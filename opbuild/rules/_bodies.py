"""What the rules of structured ops share: checks of finished regions, with errors in the terms of a Python body."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import cast

from opbuild._errors import BuildError, shorten
from opbuild._host.bindings import ir
from opbuild._host.structure import last_of as last_of
from opbuild._ops import rules
from opbuild._ops.draft import Draft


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
