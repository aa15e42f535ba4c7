"""Rewrites the ops on tensors that upstream's passes lower badly or not at all."""

from __future__ import annotations

import math as pymath
from collections.abc import Callable, Mapping, Sequence

from opbuild._host.bindings import ir
from opbuild._host.structure import listed
from opbuild._queries import flow
from opbuild._shapes.sizes import DYNAMIC
from opbuild.dialects import arith, cf, linalg, math, scf, tensor
from opbuild.jit import _sizes
from opbuild.jit._ir import (
    Expansion,
    clone,
    constant,
    element_of,
    groups,
    integer,
    integers,
    is_sparse,
    refusal,
    retyped,
    shape_of,
    signless,
)
from opbuild.jit._nests import blank, generic, nests
from opbuild.jit._sizes import Size, Truth, index, mixed, size, sizes
from opbuild.jit._subscripts import plain


def _softmax(operation: ir.Operation) -> Sequence[ir.Value] | None:
    source, output = listed(operation.operands)
    rank, along, element = len(shape_of(source)), integer(operation, "dimension"), element_of(source.type)
    if not rank or not isinstance(element, ir.FloatType):
        return None
    axes = [axis for axis in range(rank) if axis != along]
    every, kept = plain(range(rank)), plain(axes)
    # A sum of many short floats would stop growing.
    exact = ir.F32Type.get() if element.width < 32 else element

    def converted(x: ir.Value, type: ir.Type) -> ir.Value:
        return x if x.type == type else arith.extf(x, type) if type == exact else arith.truncf(x, type)

    def reduced(x: ir.Value, start: float, type: ir.Type, step: Callable[[ir.Value, ir.Value], ir.Value]) -> ir.Value:
        totals = blank(x, [size(x, axis) for axis in axes], type, [shape_of(x)[axis] for axis in axes])
        (totals,) = generic(rank - 1, [], [(totals, plain(range(rank - 1)))], lambda _: constant(start, type))
        return generic(rank, [(x, every)], [(totals, kept)], step, frozenset([along]))[0]

    def accumulate(each: ir.Value, total: ir.Value) -> ir.Value:
        return arith.addf(total, converted(each, exact), fastmath=arith.FastMathFlags.REASSOC)

    peaks = reduced(source, -pymath.inf, element, lambda each, peak: arith.maximumf(peak, each))
    (powers,) = generic(
        rank,
        [(source, every), (peaks, kept)],
        [(output, every)],
        lambda each, peak, _: math.exp(arith.subf(each, peak)),
    )
    totals = reduced(powers, 0.0, exact, accumulate)
    shares = generic(
        rank,
        [(totals, kept)],
        [(powers, every)],
        lambda total, each: converted(arith.divf(converted(each, exact), total), element),
    )
    return shares[: len(operation.results)]


def elementwise(operation: ir.Operation) -> Sequence[ir.Value] | None:
    """Upstream's pass folds an op first, which aborts for `x - x` or `x == x` if a size is dynamic."""
    results, operands = listed(operation.results), listed(operation.operands)
    if not operands or not all(isinstance(each.type, ir.RankedTensorType) for each in results):
        return None
    inputs = list(dict.fromkeys(each for each in operands if isinstance(each.type, ir.RankedTensorType)))
    if not inputs or (operation.name == "arith.select" and operands[0] not in inputs):
        return None
    every, extents = plain(range(len(shape_of(inputs[0])))), sizes(inputs[0])
    outputs = [
        blank(each, extents, element_of(each.type), shape_of(each), ir.RankedTensorType(each.type).encoding)
        for each in results
    ]

    def body(*elements: ir.Value) -> list[ir.Value]:
        scalars = listed(clone(operation, dict(zip(inputs, elements, strict=False))).results)
        for each in scalars:
            each.set_type(element_of(each.type))
        return scalars

    return generic(len(every), [(each, every) for each in inputs], [(each, every) for each in outputs], body)


def _cast(value: ir.Value, type: ir.Type) -> ir.Value:
    return value if value.type == type else tensor.cast(value, type)


def _bitcast(operation: ir.Operation) -> list[ir.Value] | None:
    source, result = operation.operands[0], operation.result.type
    if not isinstance(source.type, ir.RankedTensorType):
        return None

    def cast(each: ir.Value, output: ir.Value) -> ir.Value:
        # Only signless integers have arith ops, and lowering to LLVM makes every integer signless.
        each, type = retyped(each, signless(each.type)), signless(output.type)
        return retyped(each if each.type == type else arith.bitcast(each, type), output.type)

    every, output = plain(range(source.type.rank)), blank(source, sizes(source), element_of(result), shape_of(source))
    return [_cast(generic(len(every), [(source, every)], [(output, every)], cast)[0], result)]


def _coordinates(
    operation: ir.Operation, whole: ir.Value, part: ir.Value, indices: ir.Value, point: Sequence[ir.Value], name: str
) -> list[ir.Value]:
    """Where in `whole` the element of a gather's result, or of a scatter's source, at `point` belongs."""
    dimensions, outer = integers(operation, name), len(shape_of(indices)) - 1
    keeps_ones = len(shape_of(part)) == outer + len(shape_of(whole))
    others, coordinates = iter(point[outer:]), []
    for axis in range(len(shape_of(whole))):
        position = next(others) if keeps_ones or axis not in dimensions else None
        if axis in dimensions or position is None:
            position = tensor.extract(indices, [*point[:outer], index(dimensions.index(axis))])
        coordinates.append(index(position))
    return coordinates


def _part_sizes(operation: ir.Operation, whole: ir.Value, part: ir.Value, indices: ir.Value, name: str) -> list[Size]:
    dimensions, outer = integers(operation, name), sizes(indices)[:-1]
    keeps_ones = len(shape_of(part)) == len(outer) + len(shape_of(whole))
    return outer + [
        1 if axis in dimensions else each
        for axis, each in enumerate(sizes(whole))
        if keeps_ones or axis not in dimensions
    ]


def _gather(operation: ir.Operation) -> Sequence[ir.Value]:
    (source, indices), result = listed(operation.operands), operation.result
    extents = _part_sizes(operation, source, result, indices, "gather_dims")
    output = blank(source, extents, element_of(source.type), shape_of(result))

    def body(_: ir.Value) -> ir.Value:
        point = [linalg.index(loop) for loop in range(len(extents))]
        return tensor.extract(source, _coordinates(operation, source, result, indices, point, "gather_dims"))

    return generic(len(extents), [], [(output, plain(range(len(extents))))], body)


def _scatter(operation: ir.Operation) -> Sequence[ir.Value]:
    source, destination, indices = listed(operation.operands)
    extents = _part_sizes(operation, destination, source, indices, "scatter_dims")
    for axis, (given, needed) in enumerate(zip(sizes(source), extents, strict=True)):
        if not isinstance(holds := _sizes.equal(given, needed), bool):
            cf.assert_(
                holds,
                f"dimension {axis} of the source doesn't have the size that the indices and the destination give it",
            )

    def visit(point: list[ir.Value], whole: ir.Value) -> ir.Value:
        if len(point) < len(extents):
            return scf.for_(
                0, index(extents[len(point)]), 1, [whole], lambda position, each: visit([*point, position], each)
            )[0]
        coordinates = _coordinates(operation, destination, source, indices, point, "scatter_dims")
        return tensor.insert(tensor.extract(source, point), whole, coordinates)

    return [visit([], destination)]


def tiling_of(operation: ir.Operation) -> tuple[dict[int, Size], list[int], ir.Value | None]:
    """Of a pack or an unpack: the tiles' sizes by axis, the axes in their packed order, and any padding value."""
    rest = listed(operation.operands)[2:]
    padding = rest.pop(0) if len(rest) > integers(operation, "static_inner_tiles").count(DYNAMIC) else None
    tiles = mixed(operation, "static_inner_tiles", iter(rest))
    rank = min(len(shape_of(each)) for each in listed(operation.operands)[:2])
    order = integers(operation, "outer_dims_perm") or list(range(rank))
    return dict(zip(integers(operation, "inner_dims_pos"), tiles, strict=True)), order, padding


def _pack(operation: ir.Operation) -> Sequence[ir.Value]:
    (source, packed, *_), (tiles, order, padding) = listed(operation.operands), tiling_of(operation)
    extents = sizes(source)

    def body(_: ir.Value) -> ir.Value:
        point: list[ir.Value] = [linalg.index(order.index(axis)) for axis in range(len(order))]
        is_past: list[Truth] = []
        for loop, (axis, tile) in enumerate(tiles.items(), len(order)):
            point[axis] = arith.addi(arith.muli(point[axis], index(tile)), linalg.index(loop))
            if padding is not None:
                last = arith.subi(index(extents[axis]), 1)
                is_past.append(arith.cmpi(point[axis], last, arith.CmpIPredicate.SGT))
                point[axis] = arith.minsi(point[axis], last)
        element, pads = tensor.extract(source, point), _sizes.either(*is_past)
        return element if padding is None or isinstance(pads, bool) else arith.select(pads, padding, element)

    every = plain(range(len(shape_of(packed))))
    return generic(len(every), [], [(packed, every)], body)


def _unpack(operation: ir.Operation) -> Sequence[ir.Value]:
    (packed, result, *_), (tiles, order, _) = listed(operation.operands), tiling_of(operation)

    def body(_: ir.Value) -> ir.Value:
        point = [linalg.index(axis) for axis in range(len(order))]
        outer = [arith.divui(point[axis], index(tiles[axis])) if axis in tiles else point[axis] for axis in order]
        return tensor.extract(packed, outer + [arith.remui(point[axis], index(tile)) for axis, tile in tiles.items()])

    return generic(len(order), [], [(result, plain(range(len(order))))], body)


def stated_sizes(expansion: ir.Operation) -> list[Size] | None:
    """An `expand_shape`'s sizes, if upstream would abort: it ignores them, and finds each group's one by dividing."""
    shape = shape_of(expansion.result)
    parts = [[shape[axis] for axis in group] for group in groups(expansion)]
    if not any(DYNAMIC in part and part.count(DYNAMIC) + part.count(0) > 1 for part in parts):
        return None
    return mixed(expansion, "static_output_shape", iter(listed(expansion.operands)[1:]))


def _expand(operation: ir.Operation) -> list[ir.Value] | None:
    if (extents := stated_sizes(operation)) is None:
        return None
    return [
        tensor.reshape(
            operation.operands[0], tensor.from_elements([index(each) for each in extents]), operation.result.type
        )
    ]


def _collapse(operation: ir.Operation) -> list[ir.Value] | None:
    """A tensor with no elements as a new one. Upstream's bufferization and its verifier disagree on `? * 0`."""
    source, result = operation.operands[0], operation.result
    if 0 not in shape_of(source):
        return None
    extents = [_sizes.product(size(source, axis) for axis in group) for group in groups(operation)]
    return [blank(source, extents, element_of(source.type), shape_of(result))]


def _branch(operation: ir.Operation) -> list[ir.Value] | None:
    """One that goes to the same block either way, for which upstream's bufferization sees only the first."""
    (block, firsts), (other, seconds) = flow.edges(operation) or []
    if block != other:
        return None
    cf.br([arith.select(operation.operands[0], *pair) for pair in zip(firsts, seconds, strict=True)], dest=block)
    return []


def refuse_sparse_updates(module: ir.Module) -> None:
    """Upstream visits only the stored entries, so it must be right to leave an output as it is at the others."""
    for nest in nests(module):
        if nest.reductions or not any(is_sparse(each.type) for each in nest.inputs):
            continue
        for old, output in zip(listed(nest.body.arguments)[len(nest.inputs) :], nest.outputs, strict=False):
            users = [use.owner.operation for use in old.uses]
            adds = all(each.name.partition(".")[2].startswith("add") and each.result in nest.yielded for each in users)
            if not adds and not is_sparse(output.type):
                raise refusal(
                    nest.operation, "can't lower an op on a sparse tensor that does more than add to its output"
                )


# These become ops that have checks. A tensor's buffer is freed after its last use in any case.
BEFORE_CHECKS: Mapping[str, Expansion] = {
    "bufferization.dealloc_tensor": lambda _: [],
    "memref.distinct_objects": lambda operation: listed(operation.operands),
    "tensor.gather": _gather,
    "tensor.scatter": _scatter,
}
TO_NESTS: Mapping[str, Expansion] = {
    "linalg.softmax": _softmax,
    "tensor.bitcast": _bitcast,
    # Before MLIR 21 these were the tensor dialect's.
    **dict.fromkeys(("linalg.pack", "tensor.pack"), _pack),
    **dict.fromkeys(("linalg.unpack", "tensor.unpack"), _unpack),
}
BEFORE_BUFFERS: Mapping[str, Expansion] = {
    "cf.cond_br": _branch,
    "tensor.collapse_shape": _collapse,
    "tensor.expand_shape": _expand,
}
