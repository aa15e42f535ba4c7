"""Creates an op that has native properties, which the bindings can't set, by parsing its generic text."""

from __future__ import annotations

from opbuild._errors import BuildError
from opbuild._host import bindings, rehearsal
from opbuild._host.bindings import ir
from opbuild._host.diagnostics import REJECTIONS, rejection
from opbuild._ops.draft import Draft

WHOLE = "<properties>"
"""The key of an untyped op's properties, which are given as one attribute."""


def create(
    draft: Draft, natives: list[str], successors: list[ir.Block], regions: int, location: ir.Location
) -> ir.Operation:
    """A detached op with its properties: parsed in a scratch module, taken out, and given its real operands."""
    spec, context, attributes, operands = draft.spec, draft.place.context, draft.attributes, draft.operands
    registered = context.is_registered_operation(spec.name)
    # Parsing verifies, which an op that MLIR knows wouldn't survive without its regions and successors.
    if (regions or successors) and registered:
        field = spec.discardable.declared[natives[0]]
        raise BuildError(f"{spec.name}: {field} can't be set on a registered op with regions or successors")
    inherent = spec.discardable.declared.keys() - spec.discardable.unlisted
    properties, entries = attributes.get(WHOLE), {}
    if isinstance(properties, ir.DictAttr) and not registered:
        # Text would lose blobs and distinct ids, so it only reserves the names, and the values are set afterwards.
        entries = {properties[index].name: properties[index].attr for index in range(len(properties))}
        properties = ir.DictAttr.get(dict.fromkeys(entries, ir.UnitAttr.get(context)), context)
    elif properties is None:
        properties = ir.DictAttr.get({key: each for key, each in attributes.items() if key in inherent}, context)
    names = [f"%{index}" for index in range(len(operands))]
    types = [str(operand.type) for operand in operands]
    text = "".join(f"%{index} = builtin.unrealized_conversion_cast to {type}\n" for index, type in enumerate(types))
    text += f"{ir.StringAttr.get(spec.name, context)}({', '.join(names)})"
    text += f"[{', '.join(['^next'] * len(successors))}]" * bool(successors)
    text += f" <{properties}> " + f"({', '.join(['{}'] * regions)})" * bool(regions)
    text += f" : ({', '.join(types)}) -> ({', '.join(map(str, draft.results or ()))}) {location}"
    if successors:
        text = f'"opbuild.holder"() ({{ {text}\n^next: "opbuild.end"() : () -> () }}) : () -> ()'
    if rehearsal.is_due():
        rehearsal.rehearse(lambda: ir.Module.parse(text, context), f"{spec.name}: verifying it")
    try:
        scratch = ir.Module.parse(text, context)
    except REJECTIONS as error:
        raise rejection(spec.name, error) from None
    block = scratch.body.operations[0].regions[0].blocks[0] if successors else scratch.body
    operation = block.operations[len(operands)].operation.detach_from_parent().operation
    for index, operand in enumerate(operands):
        operation.operands[index] = operand
    for index, successor in enumerate(successors):
        operation.successors[index] = successor
    for key, attribute in (attributes | entries).items():
        if key not in natives:
            operation.attributes[key] = attribute
    bindings.relocate(operation, location)
    return operation
