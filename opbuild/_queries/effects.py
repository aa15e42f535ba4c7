"""What an op does to memory, and whether it may run where it otherwise wouldn't, as far as its definition tells."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from opbuild._host import structure
from opbuild._host.bindings import ir
from opbuild._ops.fields import TypedField
from opbuild._ops.spec import Spec
from opbuild._queries import flow, roles
from opbuild._queries.roles import Effect, EffectKind

_KINDS: dict[str, EffectKind] = {"reads": "read", "writes": "write", "allocates": "allocate", "frees": "free"}


def effects(operation: ir.Operation) -> list[Effect] | None:
    """Those of an op and of all that it holds. None if any is unknown."""
    found: list[Effect] = []
    for each, spec in _running(operation):
        if spec is None or (own := _own(each, spec)) is None:
            return None
        found += own
    return found


def is_pure(operation: ir.Operation) -> bool:
    """MLIR's `isPure`: an op has no effects, and is speculatable."""
    return all(
        spec is not None and _own(each, spec) == [] and _is_speculatable(each, spec)
        for each, spec in _running(operation)
    )


def is_unused(operation: ir.Operation) -> bool:
    """Whether nothing needs an op to be there, but for its effects."""
    if next(structure.users_of(structure.listed(operation.results)), None) is not None:
        return False
    spec = roles.spec_of(operation.name)
    return spec is not None and spec.traits.isdisjoint(("terminator", "symbol"))


def is_dead(operation: ir.Operation) -> bool:
    """Whether an op has results, which nothing uses, and no effects."""
    return len(operation.results) > 0 and is_unused(operation) and effects(operation) == []


def is_unobservable(operation: ir.Operation) -> bool:
    """Whether an op only reads, and allocates its own results, so that no program can tell if it ran."""
    return all(
        spec is not None
        and (own := _own(each, spec)) is not None
        and all(kind == "read" or (kind == "allocate" and _is_result(value, each)) for kind, value in own)
        for each, spec in _running(operation)
    )


def _is_result(value: ir.Value | None, operation: ir.Operation) -> bool:
    return value is not None and structure.producer_of(value) == operation


def _running(operation: ir.Operation) -> Iterator[tuple[ir.Operation, Spec | None]]:
    """An op and those in it, with their specs. A pure terminator's ops only describe what it yields."""
    pending = [operation]
    while pending:
        spec = roles.spec_of((each := pending.pop()).name)
        yield each, spec
        if len(each.regions) and not (spec is not None and {"pure", "terminator"} <= spec.traits):
            pending += reversed(
                [inner for block in structure.blocks_of(each) for inner in structure.operations_in(block)]
            )


def _own(operation: ir.Operation, spec: Spec) -> list[Effect] | None:
    if spec.regions and _leaves_early(operation, spec):
        return None
    if (role := roles.of(spec, roles.Effects)) is not None:
        found = role.of(spec.view._of(operation, None))
        return None if found is None else list(found)
    if (stated := _stated(spec)) is None:
        return None
    return [
        Effect(kind, value)
        for kind, field in stated
        for value in (flow.members(operation, spec, field) if field else [None])
    ]


def _leaves_early(operation: ir.Operation, spec: Spec) -> bool:
    """Whether a region ends with a terminator that is not its own, such as a function's return."""
    return not operation.context.is_registered_operation(spec.name) and any(
        last.name != field.terminator
        for field in spec.regions
        if field.terminator is not None
        for region in flow.members(operation, spec, field.name)
        for last in flow.exits_of(region)
    )


@cache
def _stated(spec: Spec) -> list[tuple[EffectKind, str]] | None:
    """Each effect among the traits, with the operand or result that it is on, if any."""
    words = [trait.partition(":") for trait in spec.traits]
    found = [
        (kind, field if isinstance(spec.by_name.get(field), TypedField) else "")
        for wanted, kind in _KINDS.items()
        for word, _, field in sorted(words)
        if word == wanted
    ]
    return found if found or not spec.traits.isdisjoint(("pure", "recursively_pure", "recursive_effects")) else None


def _is_speculatable(operation: ir.Operation, spec: Spec) -> bool:
    if (role := roles.of(spec, roles.Speculation)) is not None:
        return role.allowed(spec.view._of(operation, None))
    return not spec.traits.isdisjoint(("speculatable", "recursively_speculatable"))
