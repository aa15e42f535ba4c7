"""Builds one op. Every builder and function ends here."""

from __future__ import annotations

from collections.abc import Sequence
from sys import _getframe
from typing import Any, TypeVar

from opbuild._build import checks, constants, journal, regions
from opbuild._build.journal import thread
from opbuild._build.locations import locate
from opbuild._build.placement import finish, insert
from opbuild._build.site import Site, site_at
from opbuild._build.steps import steps_of
from opbuild._build.verification import verify
from opbuild._host.bindings import active_context, active_location, create, ir
from opbuild._ops import registry
from opbuild._ops.arguments import Incomplete
from opbuild._ops.draft import Draft
from opbuild._ops.spec import Spec

_Returned = TypeVar("_Returned")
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
    site = site_at(ip, spec.name)
    if ip is not None and active_context() is not site.context:
        with site.context:
            return build(spec, arguments, loc, ip, nested, as_view, checked)

    steps = spec.steps or steps_of(spec)
    try:
        operands, attributes, types, draft = steps.convert(arguments, site, checked)
    except Incomplete:
        operands = None
    if operands is None:
        checks.given(spec, arguments)
        with journal.atomically(journal.Transaction(site.context)):
            return build(spec, _with_constants(spec, arguments, loc, site), loc, ip, nested, as_view)

    location: Any = active_location()
    if loc is not None or location is not site.caches.active:
        location = locate(loc, site.caches, spec.name, _getframe(1))

    if spec.nested or steps.natives:
        draft = draft or Draft(spec, site, operands, attributes, {}, {})
        draft.results = types
        construction = regions.Construction(draft, nested, location, site)
        operation = construction.operation
    else:
        # It is in no block yet, so that an interrupt can't leave it in one.
        construction, operation = None, create(spec.name, types, operands, attributes or None, None, 0, location, False)
    try:
        insert(operation, site)
        if construction is not None:
            operation = construction.fill()
        elif steps.verifies_at_once:
            verify(operation)
        else:
            finish(operation, spec, site)

        returned: Any
        if spec.sole_result:
            returned = site.hand_out(operation.result)
            if as_view:
                returned = _view(spec, operation, site, (returned,))
        else:
            returned = _returned(spec, operation, site, as_view)
        if construction is not None:
            construction.commit()
        if site.transaction is not thread.transaction:
            journal.record(site.context, operation)
        return returned  # type: ignore[no-any-return]  # see the signature
    except BaseException:
        if construction is None:
            # No user has seen it, so it can be freed.
            operation.erase()
        else:
            construction.undo()
        raise


def _with_constants(spec: Spec, arguments: Sequence[object], loc: ir.Location | None, site: Site) -> list[object]:
    def make(name: str, fields: dict[str, object]) -> ir.Value:
        maker = registry.require(name)
        return build(maker, [fields.get(field.name) for field in maker.flat], loc, site.ip)

    return constants.replace_numbers(spec, arguments, site, make)


def _view(spec: Spec, operation: ir.Operation, site: Site, results: tuple[ir.Value, ...]) -> Any:
    view = _new(spec.view)
    view._operation, view._keep, view._results = operation, site, results
    return view


def _returned(spec: Spec, operation: ir.Operation, site: Site, as_view: bool) -> object:
    """What building gives, for an op that hasn't exactly one result by definition."""
    members = operation.results
    results = tuple([site.hand_out(members[index]) for index in range(len(members))])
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
