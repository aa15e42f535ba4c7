"""Native properties, which the bindings can neither set nor read. Both go through the op's generic text."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from opbuild import _rehearsal
from opbuild._diagnostics import rejection
from opbuild._errors import BuildError
from opbuild._host import ir

if TYPE_CHECKING:
    from opbuild._plan import Plan


def create(plan: Plan, operands: list[ir.Value], nested_count: int, location: ir.Location) -> ir.Operation:
    """A detached op with its properties: parsed in a scratch module, cloned, and given its real operands."""
    spec, context = plan.spec, location.context
    if nested_count:
        raise BuildError(f"{plan.natives[0].subject} is a native property, which can't be set on an op with regions")
    inherent = {field.key for field in spec.attributes} | {field.sizes_attribute for field in spec.operands}
    inherent |= {"operandSegmentSizes", "resultSegmentSizes"}
    properties = {key: value for key, value in plan.attributes.items() if key in inherent}
    names = [f"%{index}" for index in range(len(operands))]
    types = [str(operand.type) for operand in operands]
    sources = [
        f"{name} = builtin.unrealized_conversion_cast to {type}" for name, type in zip(names, types, strict=True)
    ]
    text = "\n".join(sources) + (
        f"\n{ir.StringAttr.get(spec.name, context)}({', '.join(names)}) <{ir.DictAttr.get(properties, context)}> : "
        f"({', '.join(types)}) -> ({', '.join(map(str, plan.result_types))}) {location}"
    )
    if plan.may_crash and not plan.tested:
        _rehearsal.rehearse(lambda: ir.Module.parse(text, context), f"{spec.name}: verifying it")
    try:
        scratch = ir.Module.parse(text, context)
    except ir.MLIRError as error:
        raise rejection(spec.name, error) from None
    operation = scratch.body.operations[len(operands)].operation.clone(ip=False).operation
    for index, operand in enumerate(operands):
        operation.operands[index] = operand
    natives = {field.key for field in plan.natives}
    for key, attribute in plan.attributes.items():
        if key not in natives:
            operation.attributes[key] = attribute
    return operation


def read(operation: ir.Operation, key: str) -> ir.Attribute | None:
    """A property, as the attribute that it converts to."""
    # Printing an op in place numbers its whole function; a detached clone has only itself.
    clone = operation.clone(ip=False).operation
    text = clone.get_asm(print_generic_op_form=True, use_local_scope=True)
    clone.erase()
    start, depth = re.search(r"\) (?:\[[^]]*\] )?<\{", text), 0
    if start is None:
        return None
    for token in re.finditer(r'"(?:[^"\\]|\\.)*"|[{}]', text[start.end() - 1 :]):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            properties = text[start.end() - 1 :][: token.end()]
            dictionary = ir.DictAttr(ir.Attribute.parse(properties, operation.context))
            return dictionary[key] if key in dictionary else None  # noqa: SIM401  # DictAttr has no `get` method
    return None
