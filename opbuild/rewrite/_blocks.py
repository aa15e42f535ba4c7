"""Edits to control flow: splitting a block, and giving a block or a function one argument more or less."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, cast

from opbuild._api.reading import AnyOperation, operation_of
from opbuild._build import journal
from opbuild._build.caches import caches_of
from opbuild._codecs.base import own
from opbuild._errors import BuildError, Mismatch, blame
from opbuild._host import bindings, structure
from opbuild._host.bindings import ir
from opbuild._ops import registry
from opbuild._ops.results import hand_out
from opbuild._ops.spec import Spec, specs
from opbuild._ops.values import Operand, as_type, as_value, wrong
from opbuild._queries import flow, roles, scope, symbols
from opbuild._static.annotations import TypeLike
from opbuild.interfaces import Branch, Call
from opbuild.rewrite import _edits
from opbuild.rewrite._attempt import SiteAtOp, editing
from opbuild.rewrite._checking import Change
from opbuild.rewrite._editing import editable, refuse_unfinished
from opbuild.rewrite._parts import CAST


def split_block(op: AnyOperation) -> ir.Block:
    """Move an op and all after it to a new block, end the old one with a branch there, and return the new one."""
    operation = editable(op, "rewrite.split_block")
    with editing(operation, "rewrite.split_block") as change, blame("rewrite.split_block:"):
        old = ir.InsertionPoint(operation).block
        block = split(change, operation)
        jump(change, old, block, [], operation.location)
    return block


def takes_blocks(block: ir.Block) -> bool:
    """Whether a block's region may have more."""
    return registry.traits_of(block.owner.operation).isdisjoint(("single_block", "graph_regions", "no_terminator"))


def split(change: Change, first: ir.Operation, types: Sequence[ir.Type] = ()) -> ir.Block:
    """The old block is left with no terminator."""
    block, owner = ir.InsertionPoint(first).block, structure.parent_of(first)
    if not takes_blocks(block):
        raise Mismatch(f"{first.name} is in {owner.name}, whose region must be one block")
    refuse_unfinished(owner, "rewrite.split_block")
    new = _edits.new_block(block, [(type, None) for type in types])
    _edits.move_tail([first, *bindings.following(first)], block, new)
    change.touched(owner)
    return new


def jump(change: Change, source: ir.Block, target: ir.Block, values: list[ir.Value], location: ir.Location) -> None:
    """End a block with the plain branch of the dialect that holds it, or else with `cf.br`."""
    dialect = source.owner.operation.name.partition(".")[0]
    own_jumps = (name for name in list(specs) if name.startswith(f"{dialect}.") and _is_jump(roles.spec_of(name)))
    spec = registry.require(next(own_jumps, "cf.br"))
    made = bindings.create(spec.name, [], values, None, [target], 0, location, False, False)
    journal.record(change.context, made)
    source.append(made)
    change.placed(made)


def _is_jump(spec: Spec | None) -> bool:
    """Whether an op has one successor, and needs nothing but the values to pass there."""
    if spec is None or (role := roles.of(spec, roles.Branch)) is None or spec.results or spec.regions:
        return False
    needed = [field.arity for field in spec.fields if field.required or field in spec.operands]
    return needed == ["variadic", "single"] and len(spec.successors) == 1 and None not in role.passes.values()


def add_argument(block: ir.Block, type: TypeLike, incoming: Callable[[Any], Operand]) -> ir.Value:
    """Append an argument to a block, and return it.

    Every branch to the block, or every call if it is a function's entry, then passes `incoming(view)`. That is called
    with the view of the branch or the call, and builds just before it.
    """
    with blame("rewrite.add_argument: block"):
        if not isinstance(block, ir.Block):
            raise wrong("a block", block)
        owner = _owner(block := structure.owned(block))
    if not callable(incoming):
        raise BuildError(f"rewrite.add_argument: incoming {wrong('a function of a branch or a call', incoming)}")
    refuse_unfinished(owner, "rewrite.add_argument")
    with editing(owner, "rewrite.add_argument") as change:
        with blame("rewrite.add_argument: type"):
            concrete = own(as_type(type))
        with blame("rewrite.add_argument:"):
            position, function = len(block.arguments), _function_entered_by(block)
            if function is not None and position != len(function.inputs):
                raise Mismatch(f"{owner.name} has arguments after those of its type, so none can be added")
            sources = _sources(block, function)
        values = [_incoming(incoming, Branch if function is None else Call, each, concrete, block) for each in sources]
        with blame("rewrite.add_argument:"):
            argument = _edits.add_argument(block, concrete)
            # One call may pass another's result, which is replaced when that is made anew. Only a use follows it.
            holders = [_edits.create(CAST, [], [value], {}, each) for each, value in zip(sources, values, strict=True)]
            for source, holder in zip(sources, holders, strict=True):
                _repass(change, source, block, position, [holder.operands[0]], 0)
                _edits.erase(holder)
            if function is not None:
                _set_signature(change, owner, function, position, [concrete], 0)
    return hand_out(argument, block)


def _incoming(
    incoming: Callable[[Any], object], kind: type[Branch | Call], source: ir.Operation, type: ir.Type, keep: object
) -> ir.Value:
    site = SiteAtOp(ir.InsertionPoint(source), caches_of(source.context), keep)
    with source.location:
        returned = site.run(incoming, [kind.of(source)])
    with blame(f"rewrite.add_argument: what incoming returned for {source.name}"):
        scope.check_at(value := as_value(returned), source)
        if value.type != type:
            raise Mismatch(f"expects {type}, got {value.type}")
    return value


def remove_argument(argument: ir.Value) -> None:
    """Remove a block's argument, and what every branch to the block, or every call of its function, passes for it.

    It may have no use but to be passed round to itself.
    """
    with blame("rewrite.remove_argument: argument"):
        if not isinstance(argument, ir.Value) or not isinstance(block := argument.owner, ir.Block):
            raise wrong("a block's argument", argument)
        owner = _owner(block := structure.owned(block))
    position = ir.BlockArgument(argument).arg_number
    refuse_unfinished(owner, "rewrite.remove_argument")
    with editing(owner, "rewrite.remove_argument") as change, blame("rewrite.remove_argument:"):
        function = _function_entered_by(block)
        if function is not None and position >= len(function.inputs):
            raise Mismatch(f"the argument is not among the inputs of {owner.name}")
        for source in _sources(block, function):
            _repass(change, source, block, position, [], 1)
        if (user := next(structure.users_of([argument]), None)) is not None:
            raise Mismatch(f"the argument is still used by {user.name}")
        if function is not None:
            _set_signature(change, owner, function, position, [], 1)
        _edits.remove_argument(block, position)


def _owner(block: ir.Block) -> ir.Operation:
    # A handle remembers the op that held its block, which may since have been taken out of that.
    if block.region not in list((owner := operation_of(block.owner)).regions):
        raise Mismatch("got one that was removed")
    return owner


def _function_entered_by(block: ir.Block) -> flow.Function | None:
    """None for a block that branches lead to."""
    owner = block.owner.operation
    if block != block.region.blocks[0]:
        return None
    with blame(owner.name):
        function = flow.function_of(owner)
    if function is None or function.body != block.region:
        raise Mismatch(f"the block is the entry of a region of {owner.name}, which decides its arguments")
    return function


def _sources(block: ir.Block, function: flow.Function | None) -> list[ir.Operation]:
    """The branches to a block, or the calls of its function."""
    if function is None:
        for branch in (found := structure.branches_to(block)):
            if flow.edges(branch) is None:
                raise Mismatch(f"{branch.name} branches to the block, and opbuild can't tell what it passes")
        return found
    owner = block.owner.operation
    for user in (found := symbols.users(owner)):
        call = flow.call_of(user)
        if call is None or isinstance(call.callee, ir.Value) or flow.callee_of(user, call) != owner:
            raise Mismatch(f"{user.name} names the function without calling it, so not every call can be found")
    return found


def _repass(
    change: Change, source: ir.Operation, block: ir.Block, position: int, added: list[ir.Value], removed: int
) -> None:
    """Make a branch or a call anew, with a change to what it passes to a block."""
    call = flow.call_of(source) if block == block.region.blocks[0] else None
    if call is None:
        passed = zip(source.successors, flow.passed(source) or (), strict=True)
        groups = [group for successor, group in passed if successor == block]
    else:
        groups = [call.group]
    lists = {}
    for group in groups:
        if group is None:
            raise Mismatch(f"{source.name} branches to the block, and can't pass values")
        lists[group] = values = flow.values_in(source, group)
        values[position : position + removed] = added
    made = _edits.remake(source, lists, list(source.results.types))
    _edits.substitute(source, structure.listed(made.results))
    change.placed(made)
    if call is not None:
        _regroup(made, len(call.arguments), position, removed)
        function = cast("flow.Function", flow.function_of(block.owner.operation))
        # A call of a function of variable arity states the function's type.
        for key, attribute in bindings.attributes_of(made).items():
            if attribute == ir.TypeAttr.get(function.type):
                _edits.set_attribute(made, key, _signature(function, position, [each.type for each in added], removed))


def _set_signature(
    change: Change, owner: ir.Operation, function: flow.Function, position: int, added: list[ir.Type], removed: int
) -> None:
    change.placed(owner)
    _edits.set_attribute(owner, function.key, _signature(function, position, added, removed))
    _regroup(owner, len(function.inputs), position, removed)


def _signature(function: flow.Function, position: int, added: list[ir.Type], removed: int) -> ir.Attribute:
    inputs = [*function.inputs[:position], *added, *function.inputs[position + removed :]]
    return ir.TypeAttr.get(flow.join_signature(function.type, inputs, function.results))


def _regroup(operation: ir.Operation, count: int, position: int, removed: int) -> None:
    counts = [int(not removed or each != position) for each in range(count)]
    _edits.regroup_attributes(operation, "arg_attrs", counts, None if removed else position)
