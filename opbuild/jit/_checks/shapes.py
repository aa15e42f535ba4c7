"""The rules for ops on whole tensors and memrefs: their sizes agree, and what they cut out is there."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from opbuild._host.bindings import ir
from opbuild._host.structure import listed
from opbuild._shapes.sizes import DYNAMIC
from opbuild.dialects import memref, scf, tensor
from opbuild.jit import _sizes
from opbuild.jit._buffers import slice_of
from opbuild.jit._checks.checker import Checker, Rule
from opbuild.jit._ir import MEMREFS, TENSORS, groups, integer, integers, shape_of
from opbuild.jit._lowering.tensors import tiling_of
from opbuild.jit._nests import nest_of
from opbuild.jit._sizes import Size, Truth, index, mixed, size, sizes
from opbuild.jit._subscripts import Subscript


def is_unranked(value: ir.Value) -> bool:
    return isinstance(value.type, ir.UnrankedTensorType | ir.UnrankedMemRefType)


def _rank_of(shaped: ir.Value) -> Size:
    if not is_unranked(shaped):
        return len(shape_of(shaped))
    return memref.rank(shaped) if isinstance(shaped.type, MEMREFS) else tensor.rank(shaped)


def _sizes_differ(axis: int, number: int, other_axis: int, other: int) -> str:
    first, second = f"dimension {axis} of operand {number}", f"dimension {other_axis} of operand {other}"
    return f"{first} has size {{0}}, but {second} has size {{1}}"


def same_shapes(check: Checker, operation: ir.Operation) -> None:
    """Its tensors and memrefs have one shape."""
    shaped = [
        (n, each) for n, each in enumerate(listed(operation.operands)) if isinstance(each.type, TENSORS + MEMREFS)
    ]
    if not shaped:
        return
    (first, model), *others = sorted(shaped, key=lambda pair: is_unranked(pair[1]))
    for number, each in others:
        check.equal(
            _rank_of(model), _rank_of(each), f"operand {first} has rank {{0}}, but operand {number} has rank {{1}}"
        )
        for axis, extent in enumerate(sizes(model)):
            check.equal(extent, size(each, axis), _sizes_differ(axis, first, axis, number))
    for result in listed(operation.results):
        if not is_unranked(result):
            check.equal(_rank_of(model), _rank_of(result), "the rank is {0}, not {1}")
            check.as_stated([size(model, axis) for axis in range(len(shape_of(result)))], shape_of(result))


def structured(check: Checker, operation: ir.Operation) -> None:
    nest = nest_of(operation)
    extents = nest.extents
    computed = []
    for number, (operand, map) in enumerate(zip(nest.operands, nest.maps, strict=True)):
        for axis, each in enumerate(map if shape_of(operand) else ()):
            if each.variable is not None:
                first, first_axis = nest.sources[each.variable]
                check.equal(extents[each.variable], size(operand, axis), _sizes_differ(first_axis, first, axis, number))
            elif each.variables or not _sizes.is_within(each.constant, max(shape_of(operand)[axis], 0)):
                computed.append((each, size(operand, axis), axis))
    for output, written in zip(nest.outputs, nest.maps[len(nest.inputs) :], strict=True):
        maps = [map for each, map in zip(nest.inputs, nest.maps, strict=False) if each == output and map != written]
        if isinstance(output.type, MEMREFS) and any(all(each.variable is not None for each in map) for map in maps):
            check.require(False, "the op would overwrite elements of a memref that it has yet to read")
    idle = _sizes.any_zero(extents) if computed else True
    for each, extent, axis in computed:
        _reach(check, each, extents, extent, axis, idle)


def _reach(check: Checker, subscript: Subscript, extents: Sequence[Size], extent: Size, axis: int, idle: Truth) -> None:
    """A subscript is within an extent on every iteration."""
    point: list[Size] = [0] * len(extents)
    if subscript.terms is not None:
        for sign in (-1, 1):
            for loop, coefficient in subscript.terms:
                point[loop] = _sizes.subtract(extents[loop], 1) if coefficient * sign > 0 else 0
            check.within(subscript.at(point), extent, axis, idle)
        return

    # With a division in it, its extremes needn't be at the corners.
    def visit(loops: Sequence[int]) -> None:
        def turn(position: ir.Value) -> None:
            point[loops[0]] = position
            visit(loops[1:])

        if loops:
            scf.for_(0, index(extents[loops[0]]), 1, turn)
        else:
            check.within(subscript.at(point), extent, axis, idle)

    visit(sorted(subscript.variables))


def _slice(position: int, check: Checker, operation: ir.Operation) -> None:
    whole = operation.operands[position]
    for axis, (offset, count, stride) in enumerate(zip(*slice_of(operation, position), strict=True)):
        extent, empty = size(whole, axis), _sizes.equal(count, 0)
        check.not_negative(f"the size of dimension {axis}", [count])
        if not (_sizes.is_number(offset, 0) and _sizes.is_number(stride, 1) and _sizes.are_same(count, extent)):
            check.within(offset, extent, axis, empty)
            check.within(_sizes.add(offset, _sizes.multiply(_sizes.subtract(count, 1), stride)), extent, axis, empty)


def _insertion(check: Checker, operation: ir.Operation) -> None:
    _slice(1, check, operation)
    part, counts = operation.operands[0], slice_of(operation, 1)[1]
    # The source may lack the slice's static sizes of 1, so its dynamic sizes pair with the slice's in order.
    stated = [count for count, each in zip(counts, integers(operation, "static_sizes"), strict=True) if each == DYNAMIC]
    dynamic = [axis for axis, each in enumerate(shape_of(part)) if each == DYNAMIC]
    for axis, count in zip(dynamic, stated, strict=True):
        check.equal(size(part, axis), count, f"dimension {axis} of the source has size {{0}}, but the slice has {{1}}")


def _expansion(check: Checker, operation: ir.Operation) -> None:
    source, *dynamic = listed(operation.operands)
    parts = mixed(operation, "static_output_shape", iter(dynamic))
    check.not_negative("a size", parts)
    check.as_stated(parts, shape_of(operation.result))
    for axis, group in enumerate(groups(operation)):
        made = _sizes.product(parts[each] for each in group)
        check.equal(size(source, axis), made, f"dimension {axis} has size {{0}}, but its parts make {{1}}")


def _collapse(check: Checker, operation: ir.Operation) -> None:
    source = operation.operands[0]
    for axis, (group, stated) in enumerate(zip(groups(operation), shape_of(operation.result), strict=True)):
        if stated != DYNAMIC:
            made = _sizes.product(size(source, each) for each in group)
            check.equal(made, stated, f"dimension {axis} has size {{0}}, not {{1}}")


def _reshape(check: Checker, operation: ir.Operation) -> None:
    source, shape = listed(operation.operands)
    is_buffer = isinstance(source.type, MEMREFS)

    def present(axis: Size) -> Size:
        if isinstance(axis, int):
            return size(source, axis)
        return memref.dim(source, index(axis)) if is_buffer else tensor.dim(source, index(axis))

    def wanted(axis: Size) -> Size:
        extent = memref.load(shape, [index(axis)]) if is_buffer else tensor.extract(shape, [index(axis)])
        check.not_negative("a size", [extent])
        if isinstance(axis, int) and (stated := shape_of(operation.result)) and stated[axis] != DYNAMIC:
            check.equal(extent, stated[axis], f"dimension {axis} has size {{0}}, not {{1}}")
        return extent

    counts = _product(_rank_of(source), present), _product(size(shape, 0), wanted)
    check.equal(*counts, "the source has {0} elements, but the shape makes {1}")


def _product(length: Size, factor: Callable[[Size], Size]) -> Size:
    if isinstance(length, int):
        return _sizes.product([factor(each) for each in range(length)])

    def step(position: ir.Value, count: ir.Value) -> ir.Value:
        return _sizes.wide(_sizes.multiply(_sizes.least(count, 2**63), factor(position)))

    return scf.for_(0, index(length), 1, [_sizes.wide(1)], step)[0]


def _concatenation(name: str, check: Checker, operation: ir.Operation) -> None:
    inputs, extents = listed(operation.operands), []
    for axis, stated in enumerate(shape_of(operation.result)):
        first, *others = (size(each, axis) for each in inputs)
        if axis != integer(operation, name):
            for other in others:
                check.equal(first, other, f"dimension {axis} has size {{0}} in the first input, but {{1}} in another")
        elif stated != DYNAMIC:
            first = _sizes.total([first, *others])
        extents.append(first)
    check.as_stated(extents, shape_of(operation.result))


def _creation(start: int, check: Checker, operation: ir.Operation) -> None:
    count = shape_of(operation.result).count(DYNAMIC)
    given = [each for each in listed(operation.operands)[start:][:count] if isinstance(each.type, ir.IndexType)]
    check.not_negative("a size", [_sizes.known(each) for each in given])


def _padding(check: Checker, operation: ir.Operation) -> None:
    source, *rest = listed(operation.operands)
    dynamic = iter(rest)
    low, high = (mixed(operation, f"static_{name}", dynamic) for name in ("low", "high"))
    check.not_negative("a padding", low + high)
    extents = [_sizes.total(parts) for parts in zip(sizes(source), low, high, strict=True)]
    for extent in extents:
        check.require(_sizes.at_most(extent, 2**63 - 1), "the padded size is too large for an index")
    check.as_stated(extents, shape_of(operation.result))


def _packing(packs: bool, check: Checker, operation: ir.Operation) -> None:
    plain, packed = listed(operation.operands)[:2][:: 1 if packs else -1]
    tiles, order, padding = tiling_of(operation)
    check.positive("a tile's size", list(tiles.values()))
    for axis, tile in enumerate(tiles.values(), len(order)):
        check.equal(size(packed, axis), tile, f"dimension {axis} has size {{0}}, but its tiles have {{1}}")
    for outer, axis in enumerate(order):
        extent, tile = size(plain, axis), tiles.get(axis, 1)
        room = _sizes.multiply(size(packed, outer), tile)
        slack = 1 if packs and padding is None else tile
        complaint = f"dimension {axis} has size {{0}}, but its tiles hold {{1}}"
        check.require(_sizes.is_within(_sizes.subtract(room, extent), slack), complaint, extent, room)


def _dimension(check: Checker, operation: ir.Operation) -> None:
    shaped, axis = listed(operation.operands)
    number, rank = _sizes.known(axis), _rank_of(shaped)
    check.require(_sizes.is_within(number, rank), "there is no dimension {0} in a rank of {1}", number, rank)


RULES: Mapping[str, Rule] = {
    "bufferization.alloc_tensor": partial(_creation, 0),
    "bufferization.materialize_in_destination": same_shapes,
    "linalg.pack": partial(_packing, True),
    "linalg.softmax": same_shapes,
    "linalg.unpack": partial(_packing, False),
    "memref.alloc": partial(_creation, 0),
    "memref.alloca": partial(_creation, 0),
    "memref.copy": same_shapes,
    "memref.dim": _dimension,
    "memref.expand_shape": _expansion,
    "memref.reshape": _reshape,
    "memref.subview": partial(_slice, 0),
    "sparse_tensor.concatenate": partial(_concatenation, "dimension"),
    "sparse_tensor.convert": same_shapes,
    "sparse_tensor.lvl": _dimension,
    "tensor.bitcast": same_shapes,
    "tensor.cast": same_shapes,
    "tensor.collapse_shape": _collapse,
    "tensor.concat": partial(_concatenation, "dim"),
    "tensor.dim": _dimension,
    "tensor.empty": partial(_creation, 0),
    "tensor.expand_shape": _expansion,
    "tensor.extract_slice": partial(_slice, 0),
    "tensor.generate": partial(_creation, 0),
    "tensor.insert_slice": _insertion,
    "tensor.pack": partial(_packing, True),
    "tensor.pad": _padding,
    "tensor.parallel_insert_slice": _insertion,
    "tensor.reshape": _reshape,
    "tensor.splat": partial(_creation, 1),
    "tensor.unpack": partial(_packing, False),
}
