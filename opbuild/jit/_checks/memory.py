"""The rules for views of memory, and for allocating and freeing it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._host.structure import holder_of, listed, producer_of
from opbuild._shapes.sizes import DYNAMIC
from opbuild.dialects import arith, func, memref
from opbuild.jit import _buffers, _runtime, _sizes
from opbuild.jit._buffers import Layout, accesses, bytes_of, layout_of, root_of
from opbuild.jit._checks import shapes
from opbuild.jit._checks.checker import Checker, Rule
from opbuild.jit._ir import (
    MEMREFS,
    before,
    drop_attributes,
    element_of,
    groups,
    integer,
    is_made_by,
    operations,
    parent_of,
    refusal,
    retyped,
    shape_of,
    symbols,
    text,
)
from opbuild.jit._sizes import Size, size


def _cast(check: Checker, operation: ir.Operation) -> None:
    shapes.same_shapes(check, operation)
    source, type = operation.operands[0], operation.result.type
    if not isinstance(type, ir.MemRefType):
        return
    if shapes.is_unranked(source):
        unknown = [DYNAMIC] * type.rank
        layout = ir.StridedLayoutAttr.get(DYNAMIC, unknown)
        source = memref.cast(source, ir.MemRefType.get(unknown, type.element_type, layout, type.memory_space))
    given, (offset, stated) = layout_of(source), _buffers.stated_layout(type)
    if offset != DYNAMIC:
        check.equal(given.offset, offset, "the offset is {0}, not {1}")
    for axis, stride in enumerate(stated):
        if stride != DYNAMIC or _buffers.is_contiguous(type):
            _stride(check, given, axis, _sizes.product(given.sizes[axis + 1 :]) if stride == DYNAMIC else stride)


def _stride(check: Checker, layout: Layout, axis: int, wanted: Size) -> None:
    stride = layout.strides[axis]
    if (holds := _sizes.equal(stride, wanted)) is not True:
        holds = _sizes.either(holds, _sizes.equal(layout.sizes[axis], 1), _sizes.any_zero(layout.sizes))
        check.require(holds, f"dimension {axis} has a stride of {{0}}, not {{1}}", stride, wanted)


def _collapse(check: Checker, operation: ir.Operation) -> None:
    source = operation.operands[0]
    if _buffers.is_contiguous(ir.MemRefType(source.type)):
        return
    layout = layout_of(source)
    for group in groups(operation):
        axes = [axis for axis in group if shape_of(source)[axis] != 1]
        for axis in axes[:-1]:
            rest = _sizes.product(layout.sizes[each] for each in axes if each > axis)
            _stride(check, layout, axis, _sizes.multiply(layout.strides[axes[-1]], rest))


def _reinterpretation(check: Checker, operation: ir.Operation) -> None:
    root = root_of(operation.operands[0], _buffers.SAME_BASE)
    if shapes.is_unranked(root):
        raise refusal(operation, "can't check a view of a memref of unknown rank: cast it first, or pass checks=False")
    (offset,), counts, strides = _buffers.slice_of(operation, 0)
    check.not_negative("a size", counts)
    check.as_stated(counts, shape_of(operation.result))
    whole, empty = layout_of(root), _sizes.any_zero(counts)
    low, high = whole.ends()
    room = _sizes.add(_sizes.subtract(high, low), 1)
    for extent in whole.sizes:
        room = _sizes.multiply(room, _sizes.least(extent, 1))
    for end in Layout(offset, counts, strides).ends():
        position = _sizes.subtract(end, low)
        holds = _sizes.either(_sizes.is_within(position, room), empty)
        check.require(holds, "the view reaches element {0} of a buffer of {1}", position, room)


def _view(check: Checker, operation: ir.Operation) -> None:
    source, *given = listed(operation.operands)
    shift, *dynamic = map(_sizes.known, given)
    check.not_negative("the byte shift", [shift])
    check.not_negative("a size", dynamic)
    element, static = element_of(operation.result.type), [n for n in shape_of(operation.result) if n != DYNAMIC]
    end = _sizes.add(shift, _sizes.product([*dynamic, *static, bytes_of(element)]))
    check.require(_sizes.at_most(end, size(source, 0)), "the view needs {0} bytes, of {1}", end, size(source, 0))
    if isinstance(element, ir.VectorType):
        _aligned(check, source, _alignment_of(element), shift)


def _alignment_of(element: ir.VectorType) -> int:
    return bytes_of(ir.VectorType.get(element.shape[-1:], element.element_type))


def _aligned(check: Checker, buffer: ir.Value, alignment: int, shift: Size = 0) -> None:
    offset = _sizes.multiply(layout_of(buffer).offset, bytes_of(element_of(buffer.type)))
    address = _sizes.total([memref.extract_aligned_pointer_as_index(buffer), offset, shift])
    rest = arith.remui(_sizes.index(address), _sizes.index(alignment))
    check.require(_sizes.equal(rest, 0), f"the address is not a multiple of {alignment}")


def _assumed_alignment(check: Checker, operation: ir.Operation) -> None:
    if not shapes.is_unranked(operation.operands[0]):
        _aligned(check, operation.operands[0], integer(operation, "alignment"))


def _type_cast(check: Checker, operation: ir.Operation) -> None:
    source, element = operation.operands[0], ir.VectorType(element_of(operation.result.type))
    row = (element.shape or [1])[-1] * bytes_of(element.element_type)
    if not isinstance(element_of(source.type), ir.VectorType) and _alignment_of(element) != row:
        raise refusal(operation, f"can't lower vector.type_cast to {element}, whose rows LLVM pads or packs")
    _aligned(check, source, _alignment_of(element))


def refuse_nested(types: Mapping[ir.Type, ir.Operation]) -> None:
    """A memref that is loaded from memory may be anything, as a raw pointer may."""
    for type, operation in types.items():
        if isinstance(type, ir.ShapedType) and isinstance(type.element_type, MEMREFS):
            raise refusal(operation, f"can't check the memrefs in a {type}: pass checks=False")


RULES: Mapping[str, Rule] = {
    "memref.assume_alignment": _assumed_alignment,
    "memref.cast": _cast,
    "memref.collapse_shape": _collapse,
    "memref.reinterpret_cast": _reinterpretation,
    "memref.view": _view,
    "vector.type_cast": _type_cast,
}


def check_allocations(check: Checker, module: ir.Module) -> None:
    """No buffer's size in bytes wraps. This is for bufferized IR, in which every tensor's buffer is to be seen."""
    seen = set()
    for operation in operations(module, "memref.alloc", "memref.alloca"):
        type = ir.MemRefType(operation.result.type)
        dynamic = listed(operation.operands)[: type.shape.count(DYNAMIC)]
        factors = [max(each, 1) for each in type.shape if each != DYNAMIC]
        if (key := (bindings.block_of(operation), type, *dynamic)) not in seen:
            seen.add(key)
            with before(operation):
                static = _sizes.product([*factors, bytes_of(type.element_type)])
                # A size of 0 counts as 1, since the strides must not wrap either.
                count = _sizes.product([*(arith.maxui(each, _sizes.index(1)) for each in dynamic), static])
                check.require(_sizes.is_within(count, 2**63 - 2**32), "there is no memory for a buffer this large")


def check_constants(check: Checker, module: ir.Module) -> None:
    """A constant global lies in memory that can't be written."""
    found = symbols(module)
    for operation in operations(module, "memref.get_global"):
        name = text(operation, "name")
        if name not in found or "constant" not in found[name].attributes:
            continue
        writers = [each for each in accesses(operation.result) if each.writes]
        for each in writers:
            if not each.escapes and each.operation.name != "func.call":
                with before(each.operation):
                    check.require(False, "a constant global is written to")
        if any(each.escapes or each.operation.name == "func.call" for each in writers):
            drop_attributes(found[name], "constant")


def _is_last_use(freeing: ir.Operation, order: Mapping[int, int]) -> bool:
    """Whether a `memref.dealloc` frees a buffer of its own block, which nothing can use afterwards."""
    buffer, block = freeing.operands[0], bindings.block_of(freeing)
    if block is None or not is_made_by(buffer, "memref.alloc") or bindings.block_of(holder_of(buffer)) != block:
        return False
    for each in accesses(buffer):
        if each.operation != freeing:
            user = _buffers.lifted(each.operation, block)
            if each.escapes or user is None or order[bindings.address(user)] > order[bindings.address(freeing)]:
                return False
    return True


def check_lifetimes(check: Checker, module: ir.Module, entry: ir.Operation) -> bool:
    """Make each `memref.dealloc` that isn't plainly right retire its buffer, and what may use such a buffer ask first.

    Returns whether there is any.
    """
    freeing = operations(module, "memref.dealloc")
    order = {bindings.address(each): position for position, each in enumerate(operations(module) if freeing else ())}
    doubtful = [each for each in freeing if not _is_last_use(each, order)]
    if not doubtful:
        return False
    handle, number = ir.MemRefType.get([], ir.IntegerType.get_signless(8)), ir.IndexType.get()
    _runtime.declare(module, _runtime.STATE_OF, _runtime.RETIRE)

    def state(buffer: ir.Value) -> tuple[ir.Value, ir.Value]:
        type = ir.ShapedType(buffer.type)
        space = buffer.type.memory_space if isinstance(buffer.type, MEMREFS) else None
        base = memref.reinterpret_cast(buffer, [0], [], [], ir.MemRefType.get([], type.element_type, None, space))
        if space is not None:
            base = memref.memory_space_cast(base, ir.MemRefType.get([], type.element_type))
        base = retyped(base, handle)
        return base, func.call([base], _runtime.STATE_OF, [number])[0]

    for operation, buffers in list(_uses_that_may_be_late(module, entry)):
        with before(operation):
            for buffer in buffers:
                found = state(buffer)[1]
                check.require(arith.cmpi(found, _runtime.RETIRED, arith.CmpIPredicate.NE), "the buffer has been freed")
    for operation in doubtful:
        with before(operation):
            base, found = state(operation.operands[0])
            holds = arith.cmpi(found, _runtime.BORROWED, arith.CmpIPredicate.NE)
            check.require(holds, "the buffer can't be freed, since it is an argument or a global")
            func.call([base], _runtime.RETIRE, [])
        operation.erase()
    return True


def _uses_that_may_be_late(module: ir.Module, entry: ir.Operation) -> Iterable[tuple[ir.Operation, list[ir.Value]]]:
    def may_be_retired(value: ir.Value) -> bool:
        if not isinstance(value.type, MEMREFS) or is_made_by(root := root_of(value), "memref.get_global"):
            return False
        return producer_of(root) is None or any(each.escapes for each in accesses(root))

    for operation in operations(module):
        name = operation.name
        hands_on = name.startswith(("scf.", "cf.", "arith.", "builtin.")) or name in ("affine.yield", "affine.for")
        if name == "func.return":
            hands_on = parent_of(operation) != entry
        is_use = not hands_on and name not in _buffers.VIEWS and name not in _buffers.MEASURING
        if is_use and (buffers := [each for each in listed(operation.operands) if may_be_retired(each)]):
            yield operation, buffers
