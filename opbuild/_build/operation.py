"""Writes the function that builds one op. Every builder and function ends in such a one."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from textwrap import indent
from typing import Any, TypeVar

from opbuild._build import checks, constants, journal, placement, regions, site
from opbuild._build.journal import thread
from opbuild._build.locations import locate
from opbuild._build.source import Source
from opbuild._build.steps import steps_of
from opbuild._host import bindings, diagnostics, rehearsal
from opbuild._host.bindings import ir
from opbuild._ops import registry
from opbuild._ops.draft import Draft
from opbuild._ops.spec import Spec

_Returned = TypeVar("_Returned")

_STEPS = f"""\
# 1. Site
{site.FIND}\
if ip is not None and active_context() is not place.context:
    with place.context:
        return {{function}}(loc, ip, {{checked}}{{slots}})
# 2. Conversion
try:
{{operands}}\
except Incomplete:
    operands = None
if operands is None:
    return with_constants(spec, [{{slots}}], loc, ip, place, {{as_view}})
{{others}}\
# 3. Location
location = active_location()
if loc is not None or location is not place.caches.active:
    location = locate(loc, place.caches, name, frame(1))
"""
_WITH_REGIONS = """\
# 4 to 6. Placement, regions and verification
draft.results = results
return construct(draft, [{nested}], location, place, {as_view})
"""
_WITHOUT_REGIONS = """\
# 4. Placement. The op starts in no block, so that an interrupt can't leave it in one.
operation = create(name, results, operands, attributes or None, None, 0, location, False)
try:
    insert(operation, place)
    # 6. Verification
{ending}\
    if place.transaction is not thread.transaction:
        record(place.context, operation)
    return returned
except BaseException:
    operation.erase()  # No user has seen it.
    raise
"""
_VERIFY = """\
try:
    operation.verify()
except REJECTIONS as error:
    raise rejection(name, error) from None
"""
_AS_VIEW = """\
view = new(spec.view)
view._operation, view._keep, view._results = operation, place, (returned,)
returned = view
"""


def _specialise(spec: Spec, as_view: bool) -> Callable[..., Any]:
    """`spec.build`, or `spec.build_view`. Each has just the steps that this op needs."""
    steps = steps_of(spec)
    source = Source(spec, steps.rules, with_draft=(is_constructed := bool(spec.nested or steps.natives)))
    function, slots = "build_view" if as_view else "build", [f"a{slot}" for slot in range(spec.slot_count)]
    verification = _VERIFY if steps.verifies_at_once and not rehearsal.is_due() else "finish(operation, spec, place)\n"
    general = f"returned = results_of(spec, operation, place, {as_view})\n"
    body = (_STEPS + (_WITH_REGIONS if is_constructed else _WITHOUT_REGIONS)).format(
        function=function,
        checked="checked, " * as_view,
        as_view=as_view,
        slots=", ".join(slots),
        nested=", ".join(slots[len(spec.flat) :]),
        operands=indent(source.operands, "    "),
        others=source.others,
        ending=indent(verification + (site.HAND_OUT + _AS_VIEW * as_view if spec.sole_result else general), "    "),
    )
    defaults = ", ".join(f"{slot}=None" for slot in slots)
    if as_view:
        # A builder has one slot more, for its presets.
        return source.compile(function, f"loc, ip, checked, {defaults}, _=None", body, **_NAMES)
    made = source.compile(function, f"loc, ip, /, {defaults}", body, **_NAMES)
    # Hand-written functions give the slots by their fields' names, which might hide the source's own.
    names = made.__code__.co_varnames
    made.__code__ = made.__code__.replace(co_varnames=(*names[:2], *spec.keywords, *names[2 + len(slots) :]))
    return made


def build(  # type: ignore[type-var]  # each caller declares what its op returns
    spec: Spec,
    flat: Sequence[object],
    loc: ir.Location | None,
    ip: ir.InsertionPoint | None,
    nested: Sequence[object] = (),
    as_view: bool = False,
) -> _Returned:
    """Build an op from lists of its slots. Returns its view, or else what its function returns."""
    return spec.build_view(loc, ip, False, *flat, *nested) if as_view else spec.build(loc, ip, *flat, *nested)


def _with_constants(
    spec: Spec, slots: list[object], loc: ir.Location | None, ip: ir.InsertionPoint | None, at: site.Site, as_view: bool
) -> object:
    def make(name: str, fields: dict[str, object]) -> ir.Value:
        return registry.require(name).build(loc, at.ip, **fields)

    checks.given(spec, slots)
    with journal.atomically(journal.Transaction(at.context)):
        return build(spec, constants.replace_numbers(spec, slots, at, make), loc, ip, (), as_view)


def _construct(draft: Draft, nested: list[object], location: ir.Location, at: site.Site, as_view: bool) -> object:
    construction = regions.Construction(draft, nested, location, at)
    try:
        returned = _results_of(draft.spec, construction.fill(), at, as_view)
        if construction.edits:
            construction.commit()
        if at.transaction is not thread.transaction:
            journal.record(at.context, construction.operation)
        return returned
    except BaseException:
        construction.undo()
        raise


def _results_of(spec: Spec, operation: ir.Operation, at: site.Site, as_view: bool) -> object:
    """What building gives."""
    results = tuple(at.hand_out(operation.results)) if spec.results else ()
    if not as_view:
        if spec.gives_tuple:
            return results
        if len(results) == 1 and not spec.has_gaps:
            return results[0]
    view = object.__new__(spec.view)
    view._operation, view._keep, view._results = operation, at, results
    if as_view or not spec.results or "one_output" in spec.traits:
        return view
    # An optional result that is absent is None, alone or in its place among the others.
    return tuple(view._get(field.name) for field in spec.results) if spec.has_gaps else None


_NAMES: dict[str, object] = {
    "with_constants": _with_constants, "construct": _construct, "results_of": _results_of, "new": object.__new__,
    "active_context": bindings.active_context, "active_location": bindings.active_location, "create": bindings.create,
    "locate": locate, "frame": sys._getframe, "thread": thread, "record": journal.record,
    "insert": placement.insert, "finish": placement.finish,
    "REJECTIONS": diagnostics.REJECTIONS, "rejection": diagnostics.rejection, **site.NAMES,
}  # fmt: skip
Spec.specialise = _specialise
