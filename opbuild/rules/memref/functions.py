"""The functions of the memref dialect that a declared signature can't describe."""

from __future__ import annotations

from collections.abc import Sequence

from opbuild import types
from opbuild._build.calls import call
from opbuild._host.bindings import ir
from opbuild._ops.values import IndexValue, MemRefKind, Operand
from opbuild._static.attributes import AffineMapLike
from opbuild._static.parameters import Attributes, ElementType, IndexLike, ScalarValue
from opbuild.rules import _shapes
from opbuild.rules._shapes import Location, Point


def dim(
    source: Operand[MemRefKind],
    index: IndexLike,
    *,
    attributes: Attributes | None = None,
    loc: Location = None,
    ip: Point = None,
) -> IndexValue:
    """Build `memref.dim`.

    Args:
        source: a memref.
        index: which dimension: an index value, or an integer. A constant must be below the rank.
        attributes: attributes that the op doesn't declare, by name.

    Returns:
        The size of that dimension.
    """
    _shapes.check_constant_dimension("memref.dim", source, index)
    return call("memref.dim", loc, ip, source=source, index=index, discardable=attributes)


def alloc(
    sizes: Sequence[IndexLike],
    element_type: ElementType[ScalarValue],
    *,
    layout: AffineMapLike | None = None,
    memory_space: ir.Attribute | int | None = None,
    symbol_operands: Sequence[IndexLike] = (),
    alignment: int | None = None,
    attributes: Attributes | None = None,
    loc: Location = None,
    ip: Point = None,
) -> ir.Value[MemRefKind, ScalarValue]:
    """Build `memref.alloc`.

    Args:
        sizes: for each dimension, an integer or, if it is dynamic, an index value.
        element_type: the type of one element.
        layout: as for `types.memref`.
        memory_space: as for `types.memref`.
        symbol_operands: a value for each of the layout's symbols.
        alignment: in bytes.
        attributes: attributes that the op doesn't declare, by name.

    Returns:
        A memref on the heap.

    Example:
        @opbuild.function
        def buffer(rows: Index) -> MemRef[F32, Batch, Literal[8]]:
            return memref.alloc([rows, 8], F32)
    """
    fields = _allocation("memref.alloc", sizes, element_type, layout, memory_space, ip)
    return call(
        "memref.alloc", loc, ip, **fields, symbol_operands=symbol_operands, alignment=alignment, discardable=attributes
    )


def alloca(
    sizes: Sequence[IndexLike],
    element_type: ElementType[ScalarValue],
    *,
    layout: AffineMapLike | None = None,
    memory_space: ir.Attribute | int | None = None,
    symbol_operands: Sequence[IndexLike] = (),
    alignment: int | None = None,
    attributes: Attributes | None = None,
    loc: Location = None,
    ip: Point = None,
) -> ir.Value[MemRefKind, ScalarValue]:
    """Build `memref.alloca`.

    Args:
        sizes: for each dimension, an integer or, if it is dynamic, an index value.
        element_type: the type of one element.
        layout: as for `types.memref`.
        memory_space: as for `types.memref`.
        symbol_operands: a value for each of the layout's symbols.
        alignment: in bytes.
        attributes: attributes that the op doesn't declare, by name.

    Returns:
        A memref on the stack.
    """
    fields = _allocation("memref.alloca", sizes, element_type, layout, memory_space, ip)
    return call(
        "memref.alloca", loc, ip, **fields, symbol_operands=symbol_operands, alignment=alignment, discardable=attributes
    )


def _allocation(
    op: str,
    sizes: object,
    element_type: object,
    layout: AffineMapLike | None,
    space: ir.Attribute | int | None,
    ip: Point,
) -> dict[str, object]:
    shape, dynamic, element = _shapes.split_sizes(op, sizes, element_type, ip)
    # Taken at its word, a whole type here would silently give a memref of memrefs.
    _shapes.refuse_whole_type(op, element)
    with element.context:
        type = _shapes.made(op, lambda: types.memref(shape, element, layout, space))
    return {"memref": type, "dynamic_sizes": dynamic}
