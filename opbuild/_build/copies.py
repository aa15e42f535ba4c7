"""Copies an op, whole, on any version of MLIR."""

from __future__ import annotations

from opbuild._build import properties
from opbuild._build.caches import Caches
from opbuild._build.steps import Anywhere
from opbuild._host import bindings, structure
from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.spec import Spec
from opbuild._queries.properties import printed


def copy_of(source: ir.Operation, caches: Caches) -> ir.Operation:
    """A copy that is in no block, and uses the same outer values."""
    copy = source.clone(ip=False).operation
    if bindings.CLONES_PROPERTIES or not caches.context.allow_unregistered_dialects:
        return copy
    for old, new in reversed(list(zip(structure.walk(source), structure.walk(copy), strict=True))):
        if not caches.context.is_registered_operation(old.name) and (text := printed(old)[0]):
            whole = with_properties(new, ir.Attribute.parse(text, caches.context).maybe_downcast(), caches)
            if new is copy:
                copy = whole
            else:
                ir.InsertionPoint(new).insert(whole)
            new.erase()
    return copy


def with_properties(operation: ir.Operation, value: ir.Attribute, caches: Caches) -> ir.Operation:
    """An unregistered op made anew, which takes over the old one's blocks and uses."""
    attributes = {**bindings.attributes_of(operation), properties.WHOLE: value}
    draft = Draft(
        Spec(operation.name, traits="untyped"), Anywhere(caches), list(operation.operands), attributes, {}, {}
    )
    draft.results, successors = list(operation.results.types), list(operation.successors)
    made = properties.create(draft, [properties.WHOLE], successors, len(operation.regions), operation.location)
    for source, target in zip(operation.regions, made.regions, strict=True):
        structure.move_blocks(source, target)
    for old, new in zip(operation.results, made.results, strict=True):
        old.replace_all_uses_with(new)
    return made
