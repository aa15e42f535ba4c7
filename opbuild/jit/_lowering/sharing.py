"""Copies the tensors that would share memory with something that upstream's bufferization doesn't know of.

It writes to a tensor in place unless it sees a later read of that memory. But it takes each result of a call or a
switch, and each value that a loop carries, to be writable and apart from the others. It misses reads that follow a
branch, that some regions run more than once, and that some writes are partial. And it can't see a use of a memref.
"""

from __future__ import annotations

from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._host.structure import ancestors, blocks_of, holder_of, listed, operations_in, producer_of, users_of
from opbuild._queries import flow, symbols
from opbuild.dialects import arith, bufferization, builtin, tensor
from opbuild.jit._buffers import accesses
from opbuild.jit._ir import (
    MEMREFS,
    TENSORS,
    before,
    drop_attributes,
    expand,
    is_defined,
    is_made_by,
    is_sparse,
    is_used,
    operations,
    qualified,
    refusal,
    replace,
    shape_of,
)
from opbuild.jit._nests import is_structured, nests

# Their results have memory of their own. A call's do once `separate` has run.
_NEW = qualified(bufferization="alloc_tensor", func="call", tensor="empty from_elements generate pad splat")
_READING = qualified(bufferization="alloc_tensor", tensor="dim extract pad rank", vector="gather transfer_read")
_VIEWS = qualified(tensor="cast collapse_shape expand_shape extract_slice reshape")
# Upstream knows how often their regions run.
_UNDERSTOOD = qualified(
    builtin="module",
    func="func",
    memref="alloca_scope",
    scf="execute_region for forall forall.in_parallel if index_switch while",
    vector="mask",
)
# These write their first operand into their second.
_INSERTIONS = qualified(
    bufferization="materialize_in_destination", tensor="insert insert_slice", vector="transfer_write"
)


def detach(module: ir.Module) -> None:
    """Keep a tensor and a memref apart where one is made from the other."""
    # With this flag, a later write to the tensor would show in the memref.
    for each in operations(module, "bufferization.to_buffer", "bufferization.to_memref"):
        drop_attributes(each, "read_only")
    for function in operations(module, "func.func"):
        if (conversions := operations(function, "bufferization.to_tensor")) and _may_write(function):
            for each in conversions:
                with before(each):
                    replace(each, [_copy(each.clone().operation.result, each)])


def _may_write(function: ir.Operation) -> bool:
    given = {value for each in operations(function) for value in listed(each.operands)}
    uses = (use for value in given if isinstance(value.type, MEMREFS) for use in accesses(value))
    is_written = any(use.writes and use.operation.name != "bufferization.to_tensor" for use in uses)
    # A callee may write to a global.
    return is_written or bool(operations(function, "func.call", "func.call_indirect", "llvm.call"))


def separate(module: ir.Module) -> None:
    """Make what branches, functions, switches and loops hand on writable and apart, as far as upstream doesn't."""
    branches = operations(module, "cf.br", "cf.cond_br", "cf.switch")
    for branch in branches:
        for position in _dense_operands(branch):
            _copy_operand(branch, position)
    for block in dict.fromkeys(block for each in branches for block, _ in flow.edges(each) or ()):
        _confine_writes(block)
    for owner in operations(module):
        if len(owner.regions) and owner.name not in _UNDERSTOOD:
            for block in blocks_of(owner):
                _confine_writes(block)
    if bindings.version()[0] < 20:
        expand(module, {"func.call": _copied_call})
    # Inner ops first, so that their copies count for those around them.
    for owner in reversed(operations(module, "func.func", "scf.index_switch", "scf.for")):
        for exit in (each for region in owner.regions for each in flow.exits_of(region)):
            taken: set[ir.Value] = set()
            for position in _dense_operands(exit):
                shared, is_own = _shared_by(exit.operands[position], owner)
                if is_own and taken.isdisjoint(shared):
                    taken |= shared
                else:
                    _copy_operand(exit, position)


def keep_what_is_not_written(module: ir.Module) -> None:
    """Have each write that may be partial count as a read of its destination too, by ops that are folded away later."""
    for nest in nests(module):
        arguments = listed(nest.body.arguments)[len(nest.inputs) :]
        for number, argument in enumerate(arguments[: len(nest.operation.results)]):
            if not nest.covers(number) and not is_used(argument):
                with before(nest.body.operations[0].operation):
                    builtin.unrealized_conversion_cast([argument], [argument.type])
    for write in operations(module, "vector.transfer_write"):
        data, destination, *rest = listed(write.operands)
        shape, map = shape_of(destination), ir.AffineMapAttr(write.attributes["permutation_map"]).value
        is_whole = shape == shape_of(data) and len(rest) == len(shape) and map == ir.AffineMap.get_identity(len(shape))
        if len(write.results) and shape and not is_whole:
            # Upstream looks no further if an index isn't a constant.
            with before(write):
                write.operands[2] = arith.addi(rest[0], 0)


def _copied_call(call: ir.Operation) -> list[ir.Value] | None:
    """MLIR 19 crashes where it has to allocate the like of a call's result."""
    if all(user.name == "func.return" for user in users_of(listed(call.results))):
        return None
    results = listed(call.clone().operation.results)
    return [_copy(each, call) if _is_dense(each.type) and each.type.has_rank else each for each in results]


def _confine_writes(block: ir.Block) -> None:
    """Have a block write only to tensors that its own ops make."""
    outer, copies = operations_in(block), dict[ir.Value, ir.Value]()
    inside = [each for operation in outer for each in operations(operation)]
    own = {bindings.address(each) for each in inside}
    for user in inside:
        for position in _dense_operands(user):
            value = user.operands[position]
            if bindings.address(holder_of(value)) not in own and not _only_reads(user, position):
                if value not in copies:
                    with before(outer[0]):
                        copies[value] = _copy(value, user)
                user.operands[position] = copies[value]


def _only_reads(user: ir.Operation, position: int) -> bool:
    """Whether nothing is written through an operand: not by the op, by what uses its view, or by its callee."""
    pending, seen = [(user, position)], set()
    while pending:
        user, position = pending.pop()
        if (alias := _alias(user, position)) is not None:
            pending += [] if alias in seen else [(use.owner.operation, use.operand_number) for use in alias.uses]
            seen.add(alias)
        elif is_structured(user):
            if position >= len(user.operands) - len(user.results):
                return False
        elif user.name not in _READING and not (user.name in _INSERTIONS and position == 0):
            return False
    return True


def _alias(user: ir.Operation, position: int) -> ir.Value | None:
    if user.name != "func.call":
        return user.result if user.name in _VIEWS else None
    callee = symbols.resolve(user, symbols.references_in(user.attributes["callee"])[0])
    return callee.regions[0].blocks[0].arguments[position] if callee is not None and is_defined(callee) else None


def _dense_operands(operation: ir.Operation) -> list[int]:
    return [position for position, each in enumerate(listed(operation.operands)) if _is_dense(each.type)]


def _is_dense(type: ir.Type) -> bool:
    return isinstance(type, TENSORS) and not is_sparse(type)


def _shared_by(value: ir.Value, owner: ir.Operation) -> tuple[set[ir.Value], bool]:
    """The tensors whose memory one inside an op may have, and whether the op is free to hand all of that on."""
    found, pending, is_own = {value}, [value], True
    while pending:
        each = pending.pop()
        holder = holder_of(each)
        if holder == owner or owner not in ancestors(holder):
            # Upstream copies what a loop yields of another argument, or from outside.
            is_own &= owner.name == "scf.for"
        elif (sources := _sources(each)) is None:
            is_own = False
        else:
            pending += (source for source in sources if source not in found)
            found.update(sources)
    return found, is_own


def _sources(value: ir.Value) -> list[ir.Value] | None:
    """The tensors whose memory one may take over. None if it may have other memory, as a constant does."""
    holder = holder_of(value)
    if holder.name in _NEW:
        return []
    if is_structured(holder) or holder.name == "scf.forall" or holder.name in _INSERTIONS:
        position = 1 if holder.name in _INSERTIONS else ir.OpResult(value).result_number - len(holder.results)
        destination = listed(holder.operands)[position]
        return [] if is_made_by(destination, "arith.constant") else [destination]
    carried = flow.carried(holder) if len(holder.regions) else None
    given = listed(holder.operands) if carried is None else [source for source, target in carried if target == value]
    return [each for each in given if isinstance(each.type, TENSORS)] or None


def _copy_operand(user: ir.Operation, position: int) -> None:
    with before(user):
        user.operands[position] = _copy(user.operands[position], user)


def _copy(value: ir.Value, user: ir.Operation) -> ir.Value:
    if isinstance(value.type, ir.RankedTensorType):
        # Left to infer the memory space, upstream goes round a loop of branches and gives up.
        return bufferization.alloc_tensor(copy=value, memory_space=0)
    if (producer := producer_of(value)) is None or producer.name != "tensor.cast":
        raise refusal(user, f"can't lower {user.name} of {value.type}, which must be copied: cast it to a rank")
    return tensor.cast(_copy(producer.operands[0], user), value.type)
