"""Puts a function's body in the place of a call."""

from __future__ import annotations

from typing import cast

from opbuild._api.reading import AnyOperation
from opbuild._build import journal
from opbuild._build.caches import caches_of
from opbuild._build.copies import copy_of
from opbuild._errors import Mismatch, blame
from opbuild._host import bindings, lifetime, structure
from opbuild._host.bindings import ir
from opbuild._ops import registry
from opbuild._ops.results import hand_out
from opbuild._queries import flow, scope, symbols
from opbuild.rewrite import _blocks, _edits
from opbuild.rewrite._attempt import editing
from opbuild.rewrite._checking import Change, spelled_types
from opbuild.rewrite._editing import editable, refuse_unfinished


def inline_call(call: AnyOperation) -> tuple[ir.Value, ...]:
    """Replace a call with a copy of its callee's body, and return the values that its results have become.

    A body of several blocks splits the call's block. In a region of one block, it goes in a `scf.execute_region`.
    """
    operation = editable(call, "rewrite.inline_call")
    with editing(operation, "rewrite.inline_call") as change:
        with blame(f"rewrite.inline_call: {operation.name}"):
            callee, arguments = _callee(operation)
        copy = copy_of(callee, caches_of(operation.context))
        try:
            with blame("rewrite.inline_call:"):
                values = _inline(change, operation, copy, arguments)
        finally:
            lifetime.erase(copy)
        symbols.references.clear()
        change.substitute(operation, values)
    return tuple(hand_out(each, call) for each in values)


def _callee(operation: ir.Operation) -> tuple[ir.Operation, list[ir.Value]]:
    """The function that an op calls, if it can be inlined there, and the arguments."""
    if (call := flow.call_of(operation)) is None:
        raise Mismatch("is not a call that opbuild can read")
    if len(operation.successors):
        raise Mismatch("ends its block")
    if (callee := flow.callee_of(operation, call)) is None:
        raise Mismatch(
            "calls a value" if isinstance(call.callee, ir.Value) else f"calls {call.callee}, which isn't defined"
        )
    name = symbols.spelled([symbols.name_of(callee) or b""])
    with blame(f"rewrite.inline_call: {name}"):
        function = flow.function_of(callee)
    if function is None or not len(function.body.blocks):
        raise Mismatch(f"calls {name}, which has no body")
    refuse_unfinished(callee, "rewrite.inline_call")
    taken, given = list(function.body.blocks[0].arguments.types), [each.type for each in call.arguments]
    if (taken, function.results) != (given, list(operation.results.types)):
        expected = f"{spelled_types(taken)} -> {spelled_types(function.results)}"
        got = f"{spelled_types(given)} -> {spelled_types(operation.results.types)}"
        raise Mismatch(f"has the type {got}, but the body of {name} has {expected}")
    if "arg_attrs" in callee.attributes and "llvm.byval" in str(callee.attributes["arg_attrs"]):
        raise Mismatch(f"calls {name}, which takes a copy of what an argument points to")
    if symbols.table_around(callee) != symbols.table_around(operation):
        held_by = symbols.reference_reader(callee)
        if any(held_by(each) for each in structure.walk(callee) if each != callee):
            raise Mismatch(f"calls {name}, whose body names symbols of another table")
    for value in () if "isolated" in registry.traits_of(callee) else scope.captured(callee.regions):
        scope.check_at(value, operation)
    returns = _terminators(callee)
    for each in structure.walk(callee):
        if each.name in returns and each.name not in _terminators(holder := structure.parent_of(each)):
            raise Mismatch(f"calls {name}, which returns from inside {holder.name}")
    return callee, call.arguments


def _terminators(operation: ir.Operation) -> set[str | None]:
    spec = registry.find(operation.name)
    return set() if spec is None else {field.terminator for field in spec.regions}


def _is_return(last: ir.Operation, function: ir.Operation) -> bool:
    """Other terminators, such as `llvm.unreachable`, stay as they are."""
    if last.name in _terminators(function) or "return_like" in registry.traits_of(last):
        return True
    if None in _terminators(function) or registry.find(last.name) is None or len(last.operands):
        raise Mismatch(f"opbuild can't tell whether {last.name} returns from the function")
    return False


def _inline(change: Change, call: ir.Operation, copy: ir.Operation, arguments: list[ir.Value]) -> list[ir.Value]:
    """Take the ops out of a copy of the callee, which no one else holds. Returns the call's new values."""
    body, types = cast("flow.Function", flow.function_of(copy)).body, list(call.results.types)
    returns = [each for each in flow.exits_of(body) if _is_return(each, copy)]
    for each in returns:
        if [value.type for value in structure.listed(each.operands)] != types:
            raise Mismatch(f"{each.name} doesn't return {spelled_types(types)}, as the call does")
    entry, *others = body.blocks
    for parameter, argument in zip(structure.listed(entry.arguments), arguments, strict=True):
        parameter.replace_all_uses_with(argument)
    block = ir.InsertionPoint(call).block
    if not others and returns:
        for each in structure.operations_in(entry)[:-1]:
            _take(change, each, block, call)
        return structure.listed(returns[0].operands)
    if _blocks.takes_blocks(block):
        after = _blocks.split(change, call, types)
        values = structure.listed(after.arguments)
    else:
        holder = bindings.create("scf.execute_region", types, [], None, None, 1, call.location, False, False)
        block, after, values = holder.regions[0].blocks.append(), None, structure.listed(holder.results)
        _edits.insert(holder, call)
        change.placed(holder)
    blocks = {entry: block}
    for old in others:
        parameters = structure.listed(old.arguments)
        blocks[old] = block = _edits.new_block(block, [(each.type, each) for each in parameters])
        for parameter, new in zip(parameters, structure.listed(block.arguments), strict=True):
            parameter.replace_all_uses_with(new)
    for old, new_block in blocks.items():
        for each in structure.operations_in(old):
            if each not in returns:
                _take(change, each, new_block, None)
                for position, successor in enumerate(list(each.successors)):
                    each.successors[position] = blocks[successor]
            elif after is not None:
                _blocks.jump(change, new_block, after, structure.listed(each.operands), each.location)
            else:
                yielded = structure.listed(each.operands)
                bindings.create(
                    "scf.yield", [], yielded, None, None, 0, each.location, ir.InsertionPoint(new_block), False
                )
    return values


def _take(change: Change, operation: ir.Operation, block: ir.Block, before: ir.Operation | None) -> None:
    journal.record(change.context, operation)
    if before is None:
        block.append(operation)
    else:
        operation.move_before(before)
    change.touched(operation)
