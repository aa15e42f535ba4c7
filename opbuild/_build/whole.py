"""Checks of users' dialects that need the IR around an op, and so wait until a module is whole."""

from __future__ import annotations

from opbuild._dialect_types.classes import view_of
from opbuild._errors import BuildError, Mismatch, blame, shorten
from opbuild._host import structure
from opbuild._host.bindings import ir
from opbuild._ops import rules
from opbuild._ops.draft import Draft
from opbuild._ops.spec import Spec, closed_dialects
from opbuild._queries import flow, scope, symbols


def _listed(types: list[ir.Type]) -> str:
    return shorten(f"({', '.join(map(str, types))})")


def check_arguments(operation: ir.Operation, draft: Draft) -> None:
    """Hold the blocks of an op that opbuild didn't fill to the arguments that it would have given them."""
    if (rule := rules.of(draft.spec).block_arguments) is None or "function" in draft.spec.traits:
        return
    for field in draft.spec.regions:
        for index, region in enumerate(flow.members(operation, draft.spec, field.name)):
            expected = list(rule(draft, f"{field.name}[{index}]" if field.arity == "variadic" else field.name))
            if len(region.blocks) and (given := region.blocks[0].arguments.types) != expected:
                raise BuildError(f"{field.subject} expects block arguments {_listed(expected)}, got {_listed(given)}")


def check(operation: ir.Operation, spec: Spec) -> None:
    """For an op that MLIR doesn't know: the values that its regions use, its symbols, and its callee."""
    if operation.context.is_registered_operation(spec.name):
        return
    if "isolated" in spec.traits and (outer := scope.captured(operation.regions)):
        raise BuildError(f"{spec.name}: is isolated from above, but uses a value of type {outer[0].type} from there")
    for block in structure.blocks_of(operation):
        members = structure.operations_in(block)
        if "graph_regions" not in spec.traits:
            _check_order(spec, members)
        names = [name for each in members if (name := symbols.name_of(each))] if "symbol_table" in spec.traits else []
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise BuildError(f"{spec.name}: defines {symbols.spelled([twice])} twice")
    if (call := flow.call_of(operation)) is not None and not isinstance(call.callee, ir.Value):
        _check_call(operation, spec, call)


def _check_order(spec: Spec, members: list[ir.Operation]) -> None:
    """MLIR lets the ops in a block of an unregistered op be in any order."""
    later = {result for each in members for result in structure.listed(each.results)}
    for each in members:
        if not later.isdisjoint(scope.free_values([each])) or not set(each.results).isdisjoint(each.operands):
            raise BuildError(f"{spec.name}: holds a {each.name} that uses a value before it is defined")
        later.difference_update(structure.listed(each.results))


def _check_call(operation: ir.Operation, spec: Spec, call: flow.Call) -> None:
    callee = flow.callee_of(operation, call)
    with blame(f"{spec.name}: {call.callee}"):
        if callee is None or (function := flow.function_of(callee)) is None:
            raise Mismatch("names no function")
        arguments, results = [each.type for each in call.arguments], operation.results.types
        for verb, expected, given in (("takes", function.inputs, arguments), ("returns", function.results, results)):
            if expected != given:
                raise Mismatch(f"{verb} {_listed(expected)}, got {_listed(given)}")


def check_membership(operation: ir.Operation, seen: set[ir.Type]) -> None:
    """A dialect in Python has only the ops and types of its classes. `seen` has the types that have passed."""
    _check_member(operation.name)
    types = operation.results.types + [
        each for block in structure.blocks_of(operation) for each in block.arguments.types
    ]
    for type in set(types) - seen:
        seen.add(type)
        element = type.element_type if isinstance(type, ir.ShapedType) else type
        if isinstance(element, ir.OpaqueType) and element.dialect_namespace in closed_dialects:
            _check_member(f"!{element.dialect_namespace}.{element.data.partition('<')[0]}")
            view_of(element)


def _check_member(name: str) -> None:
    dialect = name.lstrip("!").partition(".")[0]
    if dialect in closed_dialects and name not in closed_dialects[dialect]:
        raise BuildError(f"{name} is not in the dialect {dialect}")
