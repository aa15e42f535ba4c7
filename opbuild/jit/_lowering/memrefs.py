"""Rewrites the ops on memrefs that upstream's passes lower badly or not at all."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence

from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._host.structure import holder_of, last_of, listed
from opbuild._shapes.sizes import DYNAMIC
from opbuild.dialects import arith, memref, vector
from opbuild.jit import _buffers, _sizes
from opbuild.jit._buffers import Layout, accesses, bytes_of, layout_of
from opbuild.jit._ir import (
    Expansion,
    before,
    constant,
    element_of,
    groups,
    integer,
    is_made_by,
    operations,
    replace,
    retyped,
    shape_of,
    signless,
    with_element,
)
from opbuild.jit._lowering.numbers import widen
from opbuild.jit._lowering.tensors import stated_sizes
from opbuild.jit._nests import blank, generic
from opbuild.jit._sizes import Size
from opbuild.jit._subscripts import plain

# What one call of a function may take of the stack for its `memref.alloca`s.
_STACK_BYTES = 2**15


def _copy(operation: ir.Operation) -> list[ir.Value] | None:
    """A strided copy would call MLIR's runtime library, which not all bindings come with."""
    source, target = listed(operation.operands)
    if not isinstance(source.type, ir.MemRefType) or not isinstance(target.type, ir.MemRefType):
        return None
    every = plain(range(source.type.rank))
    pairs = zip(shape_of(source), shape_of(target), strict=True)
    # If they differ, a check has failed before this, and the nest wouldn't verify.
    if source == target or not all(DYNAMIC in pair or pair[0] == pair[1] for pair in pairs):
        return []
    stops = [source, target]
    # Bufferization may copy between two views of one buffer.
    if _buffers.root_of(source) == _buffers.root_of(target):
        stops.insert(1, blank(source, _sizes.sizes(source), source.type.element_type, shape_of(source)))
    for origin, destination in itertools.pairwise(stops):
        generic(len(every), [(origin, every)], [(destination, every)], lambda each, _: each)
    for each in stops[1:-1]:
        memref.dealloc(each)
    return []


def _staged(copy: ir.Operation) -> list[ir.Value] | None:
    """A user's copy goes by way of a third buffer, unless its two are plainly apart."""
    source, target = listed(copy.operands)
    if not isinstance(source.type, ir.MemRefType) or not _buffers.may_overlap(source, target):
        return None
    between = blank(source, _sizes.sizes(source), source.type.element_type, shape_of(source))
    memref.copy(source, between)
    memref.copy(between, target)
    memref.dealloc(between)
    return []


def _clone(operation: ir.Operation) -> list[ir.Value] | None:
    """Upstream's deallocation would put the source in its place."""
    source, type = operation.operands[0], operation.result.type
    if not isinstance(source.type, ir.MemRefType):
        return None
    extents = [memref.dim(source, axis) if size == DYNAMIC else size for axis, size in enumerate(source.type.shape)]
    made = memref.alloc(extents, source.type.element_type, memory_space=source.type.memory_space)
    memref.copy(source, made)
    return [made if made.type == type else memref.cast(made, type)]


def _expand(operation: ir.Operation) -> list[ir.Value] | None:
    if (sizes := stated_sizes(operation)) is None:
        return None
    source = operation.operands[0]
    layout = layout_of(source)
    strides: list[Size] = []
    for group, stride in zip(groups(operation), layout.strides, strict=True):
        strides += [_sizes.multiply(stride, _sizes.product(sizes[axis + 1 : group[-1] + 1])) for axis in group]
    view = _buffers.reinterpreted(memref.extract_strided_metadata(source)[0], Layout(layout.offset, sizes, strides))
    return [view if view.type == operation.result.type else memref.cast(view, operation.result.type)]


def _has_rows(type: ir.Type, buffer: ir.Value) -> bool:
    """Whether a vector is loaded or stored as several rows, which upstream lowers only as a transfer."""
    return (
        isinstance(type, ir.VectorType)
        and 1 < type.rank <= len(shape_of(buffer))
        and type.element_type == element_of(buffer.type)
    )


def _load_rows(operation: ir.Operation) -> list[ir.Value] | None:
    (buffer, *indices), type = listed(operation.operands), ir.VectorType(operation.result.type)
    return [read_vector(buffer, indices, type)] if _has_rows(type, buffer) else None


def read_vector(buffer: ir.Value, indices: Sequence[ir.Value], type: ir.VectorType) -> ir.Value:
    element = type.element_type
    padding = retyped(constant(0, signless(element)), element)
    return vector.transfer_read(buffer, indices, padding, type, in_bounds=[True] * type.rank)


def _store_rows(operation: ir.Operation) -> list[ir.Value] | None:
    value, buffer, *indices = listed(operation.operands)
    if not _has_rows(value.type, buffer):
        return None
    vector.transfer_write(value, buffer, indices, in_bounds=[True] * len(shape_of(value)))
    return []


BEFORE_CHECKS: Mapping[str, Expansion] = {"bufferization.clone": _clone, "memref.copy": _staged}
EXPANSIONS: Mapping[str, Expansion] = {
    "memref.copy": _copy,
    "memref.expand_shape": _expand,
    "vector.load": _load_rows,
    "vector.store": _store_rows,
}
# Where each access has its buffer, and the data that it takes, if any.
_ACCESSES = {
    "memref.load": (0, None),
    "memref.store": (1, 0),
    "vector.load": (0, None),
    "vector.store": (1, 0),
    "vector.transfer_read": (0, -1),
    "vector.transfer_write": (1, 0),
    **{
        f"vector.{name}": (0, -1)
        for name in ("maskedload", "maskedstore", "expandload", "compressstore", "gather", "scatter")
    },
}


def pad_elements(module: ir.Module) -> None:
    """Access a buffer of booleans, or of other integers that don't fill their bytes, as one of those that do.

    LLVM packs such a vector's lanes as bits, and leaves the rest of a stored byte undefined.
    """
    for operation in operations(module, *_ACCESSES):
        position, data = _ACCESSES[operation.name]
        buffer = operation.operands[position]
        narrow = element_of(buffer.type)
        if not isinstance(narrow, ir.IntegerType) or narrow.width == 8 * bytes_of(narrow):
            continue
        if operation.name == "vector.transfer_read":
            data = 1 + len(shape_of(buffer))
        wide = ir.IntegerType.get_signless(8 * bytes_of(narrow))
        with before(operation):
            operation.operands[position] = retyped(buffer, with_element(buffer.type, wide))
        widen(
            operation,
            [] if data is None else [data % len(operation.operands)],
            narrow,
            wide,
            lambda value, type: arith.extui(retyped(value, signless(value.type)), type),
            lambda value, type: retyped(arith.trunci(value, signless(type)), type),
        )


def free_early(module: ir.Module) -> None:
    """Free a tensor's buffer after its last use in its block. Upstream's pass may put that after a terminator."""
    # A block's ops are numbered before any has moved, and only those that free do.
    order = {bindings.address(each): position for position, each in enumerate(operations(module))}
    for freeing in operations(module, "memref.dealloc"):
        buffer, block = _buffers.root_of(freeing.operands[0]), bindings.block_of(freeing)
        if block is None or not is_made_by(buffer, "memref.alloc") or bindings.block_of(holder_of(buffer)) != block:
            continue
        # The user's own may have been given to an external function, which keeps it.
        if "bufferization.manual_deallocation" in freeing.attributes:
            continue
        used = [each for each in accesses(buffer) if each.operation != freeing]
        users = [user for each in used if (user := _buffers.lifted(each.operation, block)) is not None]
        # A call returns only buffers of its own.
        if len(users) == len(used) and not any(each.escapes and each.operation.name != "func.call" for each in used):
            last = max([holder_of(buffer), *users], key=lambda each: order[bindings.address(each)])
            if order[bindings.address(last)] < order[bindings.address(freeing)]:
                freeing.move_after(last)


def spare_stack(module: ir.Module) -> None:
    """Keep every `memref.alloca` from overflowing the stack, however large it is and however often it runs.

    A small one is made once, at its function's start. Any other goes on the heap.
    """
    for function in operations(module, "func.func"):
        room = _STACK_BYTES
        for operation in operations(function, "memref.alloca"):
            buffer, block = operation.result, bindings.block_of(operation)
            type, used = ir.MemRefType(buffer.type), list(accesses(buffer))
            is_local = not any(each.escapes for each in used)
            needed = math.prod(type.shape) * bytes_of(type.element_type)
            if is_local and _buffers.is_contiguous(type) and DYNAMIC not in type.shape and needed <= room:
                room -= needed
                if (first := function.regions[0].blocks[0].operations[0].operation) != operation:
                    operation.move_before(first)
                continue
            end = last_of(block) if block else None
            is_brief = is_local and block is not None and all(_buffers.lifted(each.operation, block) for each in used)
            with before(operation):
                made = _on_heap(operation)
            if is_brief and end is not None:
                with before(end):
                    memref.dealloc(made)
            replace(operation, [made])


def _on_heap(alloca: ir.Operation) -> ir.Value:
    type, operands = ir.MemRefType(alloca.result.type), listed(alloca.operands)
    count = type.shape.count(DYNAMIC)
    alignment = integer(alloca, "alignment") if "alignment" in alloca.attributes else None
    builder = (
        memref.AllocOperationBuilder().memref(type).dynamic_sizes(operands[:count]).symbol_operands(operands[count:])
    )
    return builder.alignment(alignment).build().memref
