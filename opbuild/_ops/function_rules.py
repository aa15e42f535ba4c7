"""The rules of every op that has FunctionOpInterface, whichever dialect it is from."""

from __future__ import annotations

from opbuild._host.bindings import ir
from opbuild._ops import rules
from opbuild._ops.draft import Draft

_FUNCTIONS = "trait:function"


@rules.block_arguments(_FUNCTIONS)
def inputs(draft: Draft, region: str) -> list[ir.Type]:
    """The interface lets an op choose the attribute's name, and even a function type of its own dialect."""
    for field in sorted(draft.spec.attributes, key=lambda field: field.name != "function_type"):
        attribute = draft.attributes.get(field.key)
        if attribute is not None and isinstance(attribute := attribute.maybe_downcast(), ir.TypeAttr):
            signature = attribute.value.maybe_downcast()
            if isinstance(signature, ir.FunctionType):
                return list(signature.inputs)
    return []
