"""Creates an op from its draft, puts it in its block, and decides when it is verified."""

from __future__ import annotations

from opbuild._build import properties
from opbuild._build.journal import Transaction, thread, transactions
from opbuild._build.site import Site
from opbuild._build.steps import steps_of
from opbuild._build.verification import check_rules, verify
from opbuild._errors import BuildError
from opbuild._host import bindings, structure
from opbuild._host.bindings import ir
from opbuild._ops import registry
from opbuild._ops.draft import Draft
from opbuild._ops.spec import Spec
from opbuild._queries.symbols import references

_create = bindings.create


class Unfinished(Transaction):
    """The transaction of an op whose regions are being filled."""

    __slots__ = ("operation", "verifiable")

    operation: ir.Operation
    verifiable: bool
    """False if it holds an op whose verifier reads IR that comes after them both. Then `emit` verifies it."""


def unfinished() -> list[Unfinished]:
    """Those of this thread, innermost first."""
    return [each for each in transactions() if isinstance(each, Unfinished)]


def defer_parents() -> None:
    for each in unfinished():
        each.verifiable = False


def create(
    draft: Draft, location: ir.Location, successors: list[ir.Block] | None = None, regions: int = 0
) -> ir.Operation:
    """An op that is in no block yet, so that an interrupt can't leave it in one."""
    if (keys := steps_of(draft.spec).natives) and (natives := [key for key in keys if key in draft.attributes]):
        return properties.create(draft, natives, successors or [], regions, location)
    # The bindings are quicker with None than with what is empty.
    attributes = draft.attributes or None
    return _create(draft.name, draft.results, draft.operands, attributes, successors or None, regions, location, False)


def insert(operation: ir.Operation, site: Site) -> None:
    if site.is_ended and (last := structure.last_of(site.block)) is not None and _ends_block(last):
        raise _too_late(operation)
    try:
        site.ip.insert(operation)
    except IndexError:
        raise _too_late(operation) from None
    if references:
        references.clear()
    if site.numbers:
        operation.is_before_in_block(operation)


def _too_late(operation: ir.Operation) -> BuildError:
    return BuildError(f"{operation.name}: the block already ends with a terminator, so nothing can be added after it")


def _ends_block(operation: ir.Operation) -> bool:
    return "terminator" in registry.traits_of(operation)


def finish(operation: ir.Operation, spec: Spec, site: Site, verifiable: bool = True) -> None:
    """Inspect and verify an op that is complete, unless that must wait for IR that comes later."""
    traits = registry.traits_of(operation) if "untyped" in spec.traits else spec.traits
    if "defers_parents" in traits:
        defer_parents()
    site.is_ended = "terminator" in traits and site.ip.ref_operation is None
    # A terminator is checked against its parent, so it waits for that to be complete.
    if "terminator" in spec.traits and thread.transaction and thread.transaction.verifies_terminator(spec, site):
        return
    # One that goes before a terminator is to replace it, and is checked when it does.
    if "terminator" in spec.traits and (old := site.ip.ref_operation) is not None and _ends_block(old.operation):
        return
    if "untyped" in spec.traits:
        check_rules(operation)
    for inspect in steps_of(spec).inspects:
        inspect(operation)
    if verifiable and traits.isdisjoint(("deferred", "defers_parents")):
        verify(operation)
