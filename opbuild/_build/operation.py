"""Builds one op. Every builder and function ends here."""

from __future__ import annotations

from collections.abc import Sequence
from sys import _getframe
from typing import Any, TypeVar

from opbuild import _cache
from opbuild._build import constants, journal, placement, planning, regions
from opbuild._build.caches import Caches
from opbuild._build.journal import thread
from opbuild._build.locations import locate
from opbuild._build.plan import Plan
from opbuild._build.signature import find_fault, sign
from opbuild._build.site import Site, entered, site_at, users_own
from opbuild._build.verification import verify
from opbuild._errors import Mismatch
from opbuild._host import structure
from opbuild._host.bindings import active_context, active_location, ir
from opbuild._ops import registry
from opbuild._ops.draft import Draft
from opbuild._ops.results import hand_out
from opbuild._ops.spec import Spec

_Returned = TypeVar("_Returned")
_InsertionPoint = ir.InsertionPoint
_new = object.__new__


def build(  # type: ignore[type-var]  # each generated caller declares what its op returns
    spec: Spec,
    arguments: Sequence[Any],
    loc: ir.Location | None,
    ip: ir.InsertionPoint | None,
    nested: Sequence[object] = (),
    as_view: bool = False,
    checked: bool = False,
) -> _Returned:
    """Build an op from its flat slots and its nested ones. Returns its view, or else what its function returns.

    If `checked`, the flat slots hold their fields' snapshots.
    """
    try:
        identity = id(_InsertionPoint.current if ip is None else ip)
    except ValueError:
        identity = 0
    site = entered.get(identity) or users_own.get(identity) or site_at(ip, spec.name)
    caches, known = site.caches, site.known
    # A small share of the limit, so that the values' memory is reused while it is still in the processor's cache.
    if len(known) * 16 > _cache.limit:
        known.clear()

    operands: list[ir.Value] = []
    try:
        signature = sign(arguments, [spec], operands, site)
    except Mismatch:
        find_fault(spec, arguments, site)
        raise
    try:
        plan = caches.plans.get(signature)
    except TypeError:
        plan = signature = None
    if plan is None or not (plan.registered or caches.context.allow_unregistered_dialects):
        planned = _plan(spec, arguments, operands, caches, checked)
        if isinstance(planned, Draft):
            with journal.atomically(journal.Transaction(caches.context)):
                return build(spec, _with_constants(planned, arguments, loc, site), loc, ip, nested, as_view)
        plan = caches.plans.keep(signature, planned) if planned.reusable and signature else planned
    location: Any = active_location()
    if loc is not None or location is not caches.active:
        location = locate(loc, caches, spec.name, _getframe(2))

    construction = regions.Construction(plan, operands, nested, location, site) if spec.nested else None
    operation = placement.create(plan, operands, location, caches) if construction is None else construction.operation
    try:
        placement.insert(operation, site)
        if construction is not None:
            operation = construction.fill()
        elif spec.may_wait or plan.rules.inspects:
            placement.finish(operation, spec, site)
        else:
            verify(operation, spec, caches)
        returned: Any
        if spec.sole_result:
            returned = hand_out(operation.result)
            known[id(returned)] = returned
            if as_view:
                returned = _view(spec, operation, site, (returned,))
        else:
            returned = _returned(spec, operation, site, as_view)
        if construction is not None:
            construction.commit()
        if site.transaction is not thread.transaction:
            journal.record(caches.context, operation)
        return returned  # type: ignore[no-any-return]  # see the signature
    except BaseException:
        if construction is None:
            # No user has seen it, so it can be freed.
            operation.erase()
        else:
            construction.undo()
        raise


def _plan(
    spec: Spec, arguments: Sequence[object], operands: list[ir.Value], caches: Caches, checked: bool
) -> Plan | Draft:
    """A draft comes back in place of a plan if some of its operands are numbers."""
    if active_context() is not caches.context:
        with caches.context:
            return _plan(spec, arguments, operands, caches, checked)
    draft = Draft(spec, arguments, caches.attributes, checked)
    return draft if draft.has_numbers else planning.make(draft, operands, caches)


def _with_constants(draft: Draft, arguments: Sequence[object], loc: ir.Location | None, site: Site) -> list[object]:
    def make(name: str, fields: dict[str, object]) -> ir.Value:
        spec = registry.require(name)
        return build(spec, [fields.get(field.name) for field in spec.flat], loc, site.ip)

    with site.caches.context:
        return constants.replace_numbers(draft, arguments, make)


def _view(spec: Spec, operation: ir.Operation, site: Site, results: tuple[ir.Value, ...]) -> Any:
    view = _new(spec.view)
    view._operation, view._keep, view._results = operation, site, results
    return view


def _returned(spec: Spec, operation: ir.Operation, site: Site, as_view: bool) -> object:
    """What building gives, for an op that hasn't exactly one result by definition."""
    results = tuple(map(hand_out, structure.listed(operation.results)))
    for result in results:
        site.known[id(result)] = result
    if not as_view:
        if spec.gives_tuple:
            return results
        if len(results) == 1 and not spec.has_gaps:
            return results[0]
    view = _view(spec, operation, site, results)
    if as_view or not spec.results or "one_output" in spec.traits:
        return view
    # An optional result that is absent is None, alone or in its place among the others.
    return tuple(view._get(field.name) for field in spec.results) if spec.has_gaps else None
