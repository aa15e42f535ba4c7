"""Finds an op's result types: those stated, then by opbuild's rules, then by ODS's ties, and last by asking MLIR."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from opbuild._errors import MissingFieldError, VerificationError, blame
from opbuild._host import bindings, rehearsal
from opbuild._host.bindings import ir
from opbuild._host.diagnostics import explain
from opbuild._ops.arguments import Place
from opbuild._ops.draft import Draft
from opbuild._ops.fields import TypedField
from opbuild._ops.rules import Rules
from opbuild._ops.spec import Spec


def is_derived(spec: Spec) -> bool:
    """Whether ODS says that the result types follow from the other fields."""
    return not spec.traits.isdisjoint(("infers", "attribute_result"))


def find(draft: Draft, rules: Rules) -> list[ir.Type] | None:
    """None if the first region's body will tell."""
    spec = draft.spec
    types = _find(draft, rules)
    if "result_segments" in spec.traits:
        sizes = [len(draft.typed.get(field.name, ())) for field in spec.layout.results]
        draft.attributes["resultSegmentSizes"] = ir.DenseI32ArrayAttr.get(sizes)
    return types


def _find(draft: Draft, rules: Rules) -> list[ir.Type] | None:
    spec, typed = draft.spec, draft.typed
    if rules.checked_result:
        return share(draft, draft.apply(rules.checked_result))
    if not (unstated := [field for field in spec.results if field.name not in typed]):
        return draft.result_types()
    if len(unstated) == len(spec.results):
        if rules.results_from_body:
            return None
        if rules.result_types:
            return share(draft, draft.apply(rules.result_types))
    if is_derived(spec):
        for field in unstated:
            _derive(draft, field)
        if not all(field.name in typed for field in unstated):
            return _from_mlir(draft)
    elif missing := [field.name for field in unstated if field.arity != "optional"]:
        raise MissingFieldError(f"{spec.name}: missing {', '.join(missing)}")
    return draft.result_types()


def _from_mlir(draft: Draft) -> list[ir.Type]:
    """Ask on an op that is then thrown away."""
    spec, context, diagnostics = draft.spec, draft.place.context, []
    names = " and ".join([field.name for field in spec.results])
    if "infers" not in spec.traits or not context.is_registered_operation(spec.name):
        raise MissingFieldError(f"{spec.name}: can't work out the type of {names} from these arguments: state it")

    def infer() -> list[ir.Type]:
        regions, location = len(spec.regions), ir.Location.unknown(context)
        probe = bindings.create(spec.name, None, draft.operands, draft.attributes, None, regions, location, False, True)
        types = probe.results.types
        probe.erase()
        return types

    def collect(diagnostic: ir.Diagnostic) -> bool:
        diagnostics.append(diagnostic.message)
        return True

    if rehearsal.is_due():
        rehearsal.rehearse(lambda: list(map(str, infer())), f"{spec.name}: inferring the type of {names}")
    handler = context.attach_diagnostic_handler(collect)
    try:
        return share(draft, infer())
    except (ir.MLIRError, ValueError) as error:
        reason = explain(error) if isinstance(error, ir.MLIRError) else "; ".join(diagnostics) or str(error)
        raise VerificationError(f"{spec.name}: can't infer the type of {names}: {reason}") from None
    finally:
        handler.detach()


def fixed_type(place: Place, text: str) -> ir.Type:
    """The one type that ODS allows a field."""
    found: ir.Type = place.made.get(text) or place.made.keep(text, ir.Type.parse(text))
    return found


def _derive(draft: Draft, field: TypedField) -> None:
    """Give a result the type that ODS fixes, or ties to another field's."""
    if field.arity != "single":
        return
    peers = draft.spec.peers[field.name]
    found = [each for name in peers for each in draft.typed.get(name, ())]
    for attribute in draft.spec.attributes:
        if attribute.name in peers and (typed := draft.attribute(attribute.name)) is not None:
            found.append(typed.value if isinstance(typed, ir.TypeAttr) else typed.type)
    if not found and field.constraint.fixed:
        with suppress(ir.MLIRError):
            found.append(fixed_type(draft.place, field.constraint.fixed))
    # Hand-written inference may refine what ODS says, and settles operands whose shapes are only compatible.
    if found and (found.count(found[0]) == len(found) or "infers" not in draft.spec.traits):
        if type(found[0]) not in field.constraint.classes:
            with blame(field.subject):
                field.constraint.check(found[0])
        draft.typed[field.name] = found[:1]


def share(draft: Draft, types: Sequence[ir.Type]) -> list[ir.Type]:
    """Share inferred types among the result fields. A stated type wins."""
    fields = draft.spec.results
    flexible = sum(field.arity != "single" for field in fields)
    each = max(len(types) - len(fields) + flexible, 0) // max(flexible, 1)
    remaining = iter(types)
    for field in fields:
        part = list(islice(remaining, 1 if field.arity == "single" else each))
        if not draft.has(field.name):
            with blame(field.subject):
                for each_type in part:
                    field.constraint.check(each_type)
            draft.typed[field.name] = part
    return [*draft.result_types(), *remaining]
