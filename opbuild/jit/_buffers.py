"""Where a memref's elements lie, which buffer it is a view of, and what is done with that buffer."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._host.structure import ancestors, listed, producer_of
from opbuild._shapes.sizes import DYNAMIC
from opbuild.dialects import memref
from opbuild.jit import _sizes
from opbuild.jit._ir import MEMREFS, is_made_by, qualified
from opbuild.jit._nests import is_structured, nest_of
from opbuild.jit._sizes import Size

# Their first result is a view of their first operand.
VIEWS = qualified(
    memref="""assume_alignment cast collapse_shape expand_shape extract_strided_metadata memory_space_cast
    reinterpret_cast reshape subview transpose view""",
    vector="type_cast",
)
# These keep the address that offsets count from, and the size of an element.
SAME_BASE = VIEWS - {"memref.view", "vector.type_cast"}
# These do no more with a memref than ask for its sizes, read it, or write it.
MEASURING = qualified(affine="prefetch", memref="dim prefetch rank")
_READING = qualified(
    affine="load vector_load",
    bufferization="clone",
    memref="load",
    vector="expandload gather load maskedload transfer_read",
)
_WRITING = qualified(
    affine="store vector_store",
    memref="atomic_rmw generic_atomic_rmw store",
    vector="compressstore maskedstore scatter store transfer_write",
)


class Layout(NamedTuple):
    offset: Size
    sizes: list[Size]
    strides: list[Size]

    def ends(self) -> tuple[Size, Size]:
        """The offsets of the lowest and the highest element, if there are any."""
        reaches = [
            _sizes.multiply(_sizes.subtract(n, 1), step) for n, step in zip(self.sizes, self.strides, strict=True)
        ]
        below = [
            0 if isinstance(step, int) and step >= 0 else _sizes.least(each, 0)
            for each, step in zip(reaches, self.strides, strict=True)
        ]
        above = map(_sizes.subtract, reaches, below)
        return _sizes.total([self.offset, *below]), _sizes.total([self.offset, *above])


def is_contiguous(type: ir.MemRefType) -> bool:
    """Whether the type has the default layout."""
    return isinstance(type.layout, ir.AffineMapAttr) and type.affine_map == ir.AffineMap.get_identity(type.rank)


def stated_layout(type: ir.MemRefType) -> tuple[int, list[int]]:
    """The offset and the strides, each DYNAMIC unless the type says it."""
    if isinstance(layout := type.layout, ir.StridedLayoutAttr):
        return layout.offset, list(layout.strides)
    if not is_contiguous(type):
        return DYNAMIC, [DYNAMIC] * type.rank
    rests = [type.shape[axis + 1 :] for axis in range(type.rank)]
    return 0, [DYNAMIC if DYNAMIC in rest else math.prod(rest) for rest in rests]


def layout_of(buffer: ir.Value) -> Layout:
    offset, strides = stated_layout(ir.MemRefType(buffer.type))
    numbers: list[Size] = [offset, *strides]
    if DYNAMIC in (offset, *strides):
        read = memref.extract_strided_metadata(buffer)
        found = listed(ir.OpResult(read[0]).owner.operation.results)
        for position, value in enumerate([found[1], *found[2 + len(strides) :]]):
            numbers[position] = value if _sizes.is_number(numbers[position], DYNAMIC) else numbers[position]
    return Layout(numbers[0], _sizes.sizes(buffer), numbers[1:])


def reinterpreted(buffer: ir.Value, layout: Layout) -> ir.Value:
    """A view of the same memory, whose type says nothing of the layout."""
    type, unknown = ir.MemRefType(buffer.type), [DYNAMIC] * len(layout.sizes)
    result = ir.MemRefType.get(
        unknown, type.element_type, ir.StridedLayoutAttr.get(DYNAMIC, unknown), type.memory_space
    )
    lists = [[_sizes.index(each) for each in numbers] for numbers in ([layout.offset], layout.sizes, layout.strides)]
    return memref.reinterpret_cast(buffer, lists[0], lists[1], lists[2], result)


def bytes_of(element: ir.Type) -> int:
    """How far apart a buffer's elements lie. LLVM pads a number, or a vector's row, to a power of two."""
    if isinstance(element, ir.ComplexType):
        return 2 * bytes_of(element.element_type)
    *rows, lanes = (element.shape or [1]) if isinstance(element, ir.VectorType) else [1]
    scalar = element.element_type if isinstance(element, ir.VectorType) else element
    bits = lanes * (scalar.width if isinstance(scalar, ir.IntegerType | ir.FloatType) else 64)
    return math.prod(rows) * max(1 << (bits - 1).bit_length() >> 3, 1)


def root_of(buffer: ir.Value, views: frozenset[str] = VIEWS) -> ir.Value:
    """The memref that one is a view of."""
    while (producer := producer_of(buffer)) is not None and producer.name in views:
        buffer = producer.operands[0]
    return buffer


def may_overlap(one: ir.Value, other: ir.Value) -> bool:
    """False if they are views of different buffers, one of which their function has made."""
    roots = {root_of(one), root_of(other)}
    made = {each for each in roots if is_made_by(each, "memref.alloc", "memref.alloca")}
    given = {each for each in roots if is_made_by(each, "memref.get_global") or _is_parameter(each)}
    return not made or len(made | given) < 2


def _is_parameter(value: ir.Value) -> bool:
    block = value.owner
    return isinstance(block, ir.Block) and block.owner.operation.name == "func.func" and block == block.region.blocks[0]


class Access(NamedTuple):
    operation: ir.Operation
    operand: int
    writes: bool
    escapes: bool
    """Whether the op may keep the buffer or hand it on, so that others can't be seen to use it."""


def accesses(buffer: ir.Value) -> Iterator[Access]:
    """All that uses a buffer or a view of it."""
    pending = [buffer]
    while pending:
        for use in pending.pop().uses:
            user, position = use.owner.operation, use.operand_number
            name = user.name
            if name in VIEWS:
                pending += [user.results[0]] if position == 0 else []
                yield Access(user, position, False, False)
            elif name in MEASURING or name in _READING:
                yield Access(user, position, False, False)
            elif name in ("memref.copy", "linalg.softmax") or is_structured(user):
                inputs = len(nest_of(user).inputs) if len(user.regions) else 1
                yield Access(user, position, position >= inputs, False)
            else:
                is_call = name == "func.call" and not any(isinstance(each.type, MEMREFS) for each in user.results)
                yield Access(user, position, True, not is_call and name not in _WRITING)


def lifted(operation: ir.Operation, block: ir.Block) -> ir.Operation | None:
    """The op of a block that is an op, or holds it."""
    blocks = ((each, bindings.block_of(each)) for each in ancestors(operation))
    return next((each for each, own in blocks if own is not None and own == block), None)


def slice_of(operation: ir.Operation, position: int) -> tuple[list[Size], list[Size], list[Size]]:
    """The offsets, sizes and strides of an op that has them after its operand at `position`."""
    dynamic = iter(listed(operation.operands)[position + 1 :])
    offsets, sizes, strides = (
        _sizes.mixed(operation, f"static_{each}", dynamic) for each in ("offsets", "sizes", "strides")
    )
    return offsets, sizes, strides
