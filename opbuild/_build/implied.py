"""Tells which parts of an op are just what opbuild would have worked out, had they been left out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from opbuild._build import placement
from opbuild._build.caches import caches_of
from opbuild._build.steps import draft_of
from opbuild._errors import BuildError
from opbuild._host import bindings, structure
from opbuild._host.bindings import ir
from opbuild._host.managers import contextmanager
from opbuild._ops import registry, rules
from opbuild._ops.spec import Spec


def slots(operation: ir.Operation, spec: Spec, presets: Sequence[object]) -> set[int]:
    """The slots of an implied body and of derived attributes, given the slots that would build the op as it is."""
    own, caches = rules.of(spec), caches_of(operation.context)
    found = {spec.regions[0].slot} if has_implied_body(operation) else set()
    for field in spec.attributes if own.completes or own.implied_body else ():
        if not field.required and not field.native and presets[field.slot] is not None:
            without = [None if slot == field.slot else preset for slot, preset in enumerate(presets)]
            with suppress(BuildError):
                draft = draft_of(spec, without, caches)
                with _filled(placement.create(draft, caches.unknown, None, len(spec.regions)), spec) as probe:
                    if field.key in probe.attributes and probe.attributes[field.key] == presets[field.slot]:
                        found.add(field.slot)
    return found


def has_implied_body(operation: ir.Operation) -> bool:
    """Whether an op's body is the one that it would get if it were given none, as a named linalg op's is."""
    spec = registry.find(operation.name)
    if spec is None or rules.of(spec).implied_body is None or len(operation.regions) != 1 or spec.regions[0].required:
        return False
    operands, attributes = structure.listed(operation.operands), bindings.attributes_of(operation)
    location = ir.Location.unknown(operation.context)
    probe = bindings.create(spec.name, operation.results.types, operands, attributes, None, 1, location, False, False)
    with suppress(BuildError), _filled(probe, spec):
        return _outline(probe) == _outline(operation)
    return False


@contextmanager
def _filled(probe: ir.Operation, spec: Spec) -> Iterator[ir.Operation]:
    """An op that is in no block, with any body that it implies. It is freed afterwards."""
    try:
        if (fill := rules.of(spec).implied_body) is not None:
            with probe.location:
                fill(probe)
        yield probe
    finally:
        probe.erase()


def _outline(operation: ir.Operation) -> list[object]:
    """What an op's blocks compute, in a form that can be compared with another's."""
    outline: list[object] = []
    for block in structure.blocks_of(operation):
        values = structure.listed(block.arguments)
        outline.append(block.arguments.types)
        for each in structure.operations_in(block):
            sources = [values.index(value) if value in values else None for value in structure.listed(each.operands)]
            outline.append((each.name, sources, bindings.attributes_of(each), each.results.types, len(each.regions)))
            values += structure.listed(each.results)
    return outline
