"""Rewrites the ops that upstream's passes lower badly or not at all."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping

from opbuild._host.bindings import ir
from opbuild._shapes.sizes import DYNAMIC
from opbuild.jit._ir import (
    apply,
    before,
    blank,
    constant,
    groups,
    loops,
    make,
    mixed,
    operations,
    product,
    replace,
    segments,
    size,
)

Expansion = Callable[[ir.Operation], list[ir.Value] | None]

_CAST = "builtin.unrealized_conversion_cast"


def expand(module: ir.Module, expansions: Mapping[str, Expansion]) -> None:
    """Replace each op by the values that its expansion gives. One that gives None stays."""
    for operation in operations(module, *expansions):
        with before(operation):
            values = expansions[operation.name](operation)
        if values is not None:
            replace(operation, values)


def _softmax(operation: ir.Operation) -> list[ir.Value] | None:
    source, output = operation.operands
    type = ir.ShapedType(source.type)
    if not type.has_rank or not isinstance(element := type.element_type, ir.FloatType):
        return None
    axes = range(type.rank)
    kept = [axis for axis in axes if axis != ir.IntegerAttr(operation.attributes["dimension"]).value]

    def reduced(x: ir.Value, start: float, name: str) -> ir.Value:
        filled = loops(len(kept), [(blank(x, kept, element), range(len(kept)))], lambda _: constant(start, element))
        return loops(len(axes), [(x, axes), (filled, kept)], lambda each, total: apply(name, total, each))

    operands = [(source, axes), (reduced(source, -math.inf, "arith.maximumf"), kept), (output, axes)]
    powers = loops(len(axes), operands, lambda each, peak, _: apply("math.exp", apply("arith.subf", each, peak)))
    operands = [(reduced(powers, 0.0, "arith.addf"), kept), (powers, axes)]
    result = loops(len(axes), operands, lambda total, each: apply("arith.divf", each, total))
    return [result] if len(operation.results) else []


def _bitcast(operation: ir.Operation) -> list[ir.Value] | None:
    (source,), result = operation.operands, ir.ShapedType(operation.result.type)
    if not result.has_rank or not ir.ShapedType(source.type).has_rank:
        return None

    def cast(each: ir.Value, output: ir.Value) -> ir.Value:
        # Only signless integers have arith ops, and lowering to LLVM makes every integer signless.
        each = _retyped(each, _signless(each.type), _CAST)
        each = _retyped(each, _signless(output.type), "arith.bitcast")
        return _retyped(each, output.type, _CAST)

    axes = range(result.rank)
    made = loops(result.rank, [(source, axes), (blank(source, axes, result.element_type), axes)], cast)
    return [_retyped(made, operation.result.type, "tensor.cast")]


def _signless(type: ir.Type) -> ir.Type:
    return ir.IntegerType.get_signless(type.width) if isinstance(type, ir.IntegerType) else type


def _retyped(value: ir.Value, type: ir.Type, name: str) -> ir.Value:
    return value if value.type == type else make(name, [value], [type]).result


def _copy(operation: ir.Operation) -> list[ir.Value] | None:
    """A strided copy would call MLIR's runtime library, which not all bindings come with."""
    source, target = operation.operands
    if not isinstance(type := source.type, ir.MemRefType) or not isinstance(target.type, ir.MemRefType):
        return None
    loops(type.rank, [(source, range(type.rank)), (target, range(type.rank))], lambda each, _: each)
    return []


def _stated_sizes(expansion: ir.Operation) -> list[ir.Value] | None:
    """An `expand_shape`'s sizes, if upstream would abort: it ignores them, and finds each group's one by dividing."""
    shape = ir.ShapedType(expansion.result.type).shape
    parts = [[shape[axis] for axis in group] for group in groups(expansion)]
    if not any(DYNAMIC in part and part.count(DYNAMIC) + part.count(0) > 1 for part in parts):
        return None
    return mixed(expansion, "static_output_shape", iter(list(expansion.operands)[1:]))


def _expand_tensor(operation: ir.Operation) -> list[ir.Value] | None:
    if (sizes := _stated_sizes(operation)) is None:
        return None
    shape = make("tensor.from_elements", sizes, [ir.RankedTensorType.get([len(sizes)], ir.IndexType.get())]).result
    return [make("tensor.reshape", [operation.operands[0], shape], [operation.result.type]).result]


def _collapse_tensor(operation: ir.Operation) -> list[ir.Value] | None:
    """A tensor with no elements as a new one. Upstream's bufferization and its verifier disagree on `? * 0`."""
    (source,), type = operation.operands, ir.ShapedType(operation.result.type)
    if 0 not in ir.ShapedType(source.type).shape:
        return None
    dynamic = [group for group, known in zip(groups(operation), type.shape, strict=True) if known == DYNAMIC]
    return [make("tensor.empty", [product([size(source, axis) for axis in each]) for each in dynamic], [type]).result]


def _expand_memref(operation: ir.Operation) -> list[ir.Value] | None:
    if (sizes := _stated_sizes(operation)) is None:
        return None
    source, type = operation.operands[0], ir.MemRefType(operation.result.type)
    rank, flat = len(groups(operation)), ir.MemRefType.get([], type.element_type, None, type.memory_space)
    results = [flat, *[ir.IndexType.get()] * (1 + 2 * rank)]
    base, offset, *rest = make("memref.extract_strided_metadata", [source], results).results
    strides: list[ir.Value] = []
    for group, stride in reversed(list(zip(groups(operation), rest[rank:], strict=True))):
        strides.insert(0, stride)
        for axis in reversed(group[1:]):
            strides.insert(0, apply("arith.muli", strides[0], sizes[axis]))
    open_sizes = [DYNAMIC] * type.rank
    loose = ir.MemRefType.get(
        open_sizes, type.element_type, ir.StridedLayoutAttr.get(DYNAMIC, open_sizes), type.memory_space
    )
    lists = {"static_offsets": [DYNAMIC], "static_sizes": open_sizes, "static_strides": open_sizes}
    attributes = {name: ir.DenseI64ArrayAttr.get(each) for name, each in lists.items()} | segments(
        1, 1, type.rank, type.rank
    )
    view = make("memref.reinterpret_cast", [base, offset, *sizes, *strides], [loose], **attributes).result
    return [_retyped(view, type, "memref.cast")]


def _transfer(vector: ir.Type, memref: ir.Value) -> dict[str, ir.Attribute] | None:
    """The attributes of the transfer that does a load or a store of several rows, which upstream doesn't lower."""
    shape, whole = ir.VectorType(vector), ir.MemRefType(memref.type)
    if not 1 < shape.rank <= whole.rank or shape.element_type != whole.element_type:
        return None
    rows = ir.AffineMapAttr.get(ir.AffineMap.get_minor_identity(whole.rank, shape.rank))
    return {"permutation_map": rows, "in_bounds": ir.ArrayAttr.get([ir.BoolAttr.get(True)] * shape.rank)}


def _load_rows(operation: ir.Operation) -> list[ir.Value] | None:
    (memref, *indices), type = operation.operands, ir.VectorType(operation.result.type)
    if (attributes := _transfer(type, memref)) is None:
        return None
    operands = [memref, *indices, constant(0, type.element_type)]
    return [make("vector.transfer_read", operands, [type], **attributes, **segments(1, len(indices), 1, 0)).result]


def _store_rows(operation: ir.Operation) -> list[ir.Value] | None:
    vector, memref, *indices = operation.operands
    if (attributes := _transfer(vector.type, memref)) is None:
        return None
    make("vector.transfer_write", [vector, memref, *indices], **attributes, **segments(1, 1, len(indices), 0))
    return []


def _expm1(operation: ir.Operation) -> list[ir.Value]:
    """As tanh(x / 2) * (exp(x) + 1). Upstream's exp(x) - 1 loses every digit near 0."""
    (x,) = operation.operands

    def number(value: float) -> ir.Value:
        if isinstance(x.type, ir.VectorType):
            return make("vector.broadcast", [constant(value, x.type.element_type)], [x.type]).result
        return constant(value, x.type)

    tanh = apply("math.tanh", apply("arith.mulf", x, number(0.5)))
    return [apply("arith.mulf", tanh, apply("arith.addf", apply("math.exp", x), number(1.0)))]


def _as_bytes(memref: ir.Value) -> ir.Value | None:
    """A memref of booleans or other narrow integers as one of bytes, which is how it lies in memory.

    Some builds of MLIR abort on lowering a narrower load, and LLVM leaves the rest of a stored byte undefined.
    """
    type = ir.MemRefType(memref.type)
    if not isinstance(type.element_type, ir.IntegerType) or type.element_type.width >= 8:
        return None
    wide = ir.MemRefType.get(type.shape, ir.IntegerType.get_signless(8), type.layout, type.memory_space)
    return _retyped(memref, wide, _CAST)


def _load(operation: ir.Operation) -> list[ir.Value] | None:
    memref, *indices = operation.operands
    if (wide := _as_bytes(memref)) is None:
        return None
    byte, type = make("memref.load", [wide, *indices], [ir.IntegerType.get_signless(8)]).result, operation.result.type
    return [_retyped(_retyped(byte, _signless(type), "arith.trunci"), type, _CAST)]


def _store(operation: ir.Operation) -> list[ir.Value] | None:
    value, memref, *indices = operation.operands
    if (wide := _as_bytes(memref)) is None:
        return None
    byte = _retyped(_retyped(value, _signless(value.type), _CAST), ir.IntegerType.get_signless(8), "arith.extui")
    make("memref.store", [byte, wide, *indices])
    return []


ON_TENSORS: Mapping[str, Expansion] = {"linalg.softmax": _softmax, "tensor.bitcast": _bitcast}
ON_CHECKED: Mapping[str, Expansion] = {"tensor.expand_shape": _expand_tensor, "tensor.collapse_shape": _collapse_tensor}
ON_BUFFERS: Mapping[str, Expansion] = {
    "memref.expand_shape": _expand_memref,
    "memref.copy": _copy,
    "math.expm1": _expm1,
    "vector.load": _load_rows,
    "vector.store": _store_rows,
}
ON_LOOPS: Mapping[str, Expansion] = {"memref.load": _load, "memref.store": _store}


def order_loops(module: ir.Module) -> None:
    """Make innermost the loop that walks along the output's rows, where an input's rows follow it too.

    LLVM can then vectorise a matmul or a convolution. Each sum keeps its order, so no result changes.
    """
    counting = {each.parent for each in operations(module, "linalg.index")}
    for generic in operations(module, "linalg.generic"):
        maps = [ir.AffineMapAttr(each).value for each in ir.ArrayAttr(generic.attributes["indexing_maps"])]
        kinds = list(ir.ArrayAttr(generic.attributes["iterator_types"]))
        dimensions: list[ir.AffineExpr] = [ir.AffineDimExpr.get(loop) for loop in range(len(kinds))]
        if len(generic.results) != 1 or not len(maps[-1].results):
            continue
        *read, written = [map.results[len(map.results) - 1] for map in maps if len(map.results)]
        if written not in dimensions or written not in read:
            continue
        nested = any(len(each.operation.regions) for each in generic.regions[0].blocks[0])
        if nested or generic in counting or "reduction" not in str(kinds[-1]):
            continue
        inner = dimensions.index(written)
        order = [*range(inner), *range(inner + 1, len(kinds)), inner]
        renamed = ir.AffineMap.get(len(kinds), 0, [dimensions[order.index(loop)] for loop in range(len(kinds))])
        maps = [ir.AffineMap.get(len(kinds), 0, [each.compose(renamed) for each in map.results]) for map in maps]
        generic.attributes["indexing_maps"] = ir.ArrayAttr.get([ir.AffineMapAttr.get(map) for map in maps])
        generic.attributes["iterator_types"] = ir.ArrayAttr.get([kinds[loop] for loop in order])
