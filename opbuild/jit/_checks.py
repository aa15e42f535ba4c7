"""Adds the checks that only a call can make: that dynamic sizes agree, and that tensors are indexed within bounds.

Each becomes a call of the runtime, as does each `cf.assert`, which would otherwise end the process.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial, reduce

from opbuild._host.bindings import ir
from opbuild._host.diagnostics import place_of
from opbuild._shapes.sizes import DYNAMIC
from opbuild.jit._ir import apply, before, groups, index, make, mixed, operations, product, size
from opbuild.jit._runtime import REQUIRE

# What must hold, the complaint if it doesn't, and the two numbers that the complaint may quote as {0} and {1}.
Check = tuple[ir.Value, str, ir.Value, ir.Value]

_PREDICATES = {"eq": 0, "sle": 3, "ult": 6}


def add_checks(module: ir.Module) -> list[tuple[str, str]]:
    """Returns each check's place and complaint, in the order of the codes with which the checks fail."""
    complaints = []
    for operation in operations(module, *_CHECKS):
        with before(operation):
            for holds, complaint, *numbers in _CHECKS[operation.name](operation):
                complaints.append((place_of(operation.location), complaint))
                make("func.call", [holds, index(len(complaints)), *numbers], callee=ir.FlatSymbolRefAttr.get(REQUIRE))
        if operation.name == "cf.assert":
            operation.erase()
    declaration = ir.Module.parse(f"func.func private @{REQUIRE}(i1, index, index, index)")
    declaration.body.operations[0].clone(ir.InsertionPoint(module.body))
    return complaints


def _compare(predicate: str, left: ir.Value, right: ir.Value) -> ir.Value:
    code = ir.IntegerAttr.get(ir.IntegerType.get_signless(64), _PREDICATES[predicate])
    return make("arith.cmpi", [left, right], [ir.IntegerType.get_signless(1)], predicate=code).result


def _equal(left: ir.Value, right: ir.Value, complaint: str) -> Check:
    return _compare("eq", left, right), complaint, left, right


def _as_stated(extent: ir.Value, stated: int, axis: int) -> Check:
    return _equal(extent, index(stated), f"dimension {axis} has size {{0}}, not {{1}}")


def _within(position: ir.Value, extent: ir.Value, axis: int, unless: ir.Value | None = None) -> Check:
    holds = _compare("ult", position, extent)
    complaint = f"index {{0}} is out of bounds for dimension {axis}, whose size is {{1}}"
    return holds if unless is None else apply("arith.ori", holds, unless), complaint, position, extent


def _shape(value: ir.Value) -> list[int]:
    return value.type.shape if isinstance(value.type, ir.RankedTensorType | ir.MemRefType) else []


def _assertion(operation: ir.Operation) -> Iterator[Check]:
    message = ir.StringAttr(operation.attributes["msg"]).value_bytes.decode(errors="replace")
    yield operation.operands[0], message.replace("{", "{{").replace("}", "}}"), index(0), index(0)


def _loops(operation: ir.Operation) -> Iterator[Check]:
    operands = list(operation.operands)
    if not any(DYNAMIC in _shape(operand) for operand in operands):
        return
    if "indexing_maps" in operation.attributes:
        maps = [ir.AffineMapAttr(each).value for each in ir.ArrayAttr(operation.attributes["indexing_maps"])]
    else:
        maps = [ir.AffineMap.get_identity(len(_shape(operand))) for operand in operands]
    dimensions: list[ir.AffineExpr] = [ir.AffineDimExpr.get(loop) for loop in range(maps[-1].n_dims)]
    extents: dict[int, tuple[ir.Value, str, int]] = {}
    computed = []
    for number, (operand, map) in enumerate(zip(operands, maps, strict=True)):
        for axis, (known, expression) in enumerate(zip(_shape(operand), map.results, strict=False)):
            here, extent = f"dimension {axis} of operand {number}", size(operand, axis)
            if expression not in dimensions:
                computed.append((expression, extent, axis))
                continue
            first, there, first_known = extents.setdefault(dimensions.index(expression), (extent, here, known))
            if first is not extent and DYNAMIC in (known, first_known):
                yield _equal(first, extent, f"{there} has size {{0}}, but {here} has size {{1}}")
    if computed and len(extents) == len(dimensions) > 0:
        ends = [extents[loop][0] for loop in range(len(dimensions))]
        idle = reduce(partial(apply, "arith.ori"), [_compare("eq", end, index(0)) for end in ends])
        last = [apply("arith.subi", end, index(1)) for end in ends]
        for expression, extent, axis in computed:
            subscript = ir.AffineMapAttr.get(ir.AffineMap.get(len(last), 0, [expression]))
            yield _within(make("affine.apply", last, [extent.type], map=subscript).result, extent, axis, idle)


def _element(position: int, operation: ir.Operation) -> Iterator[Check]:
    tensor, *indices = list(operation.operands)[position:]
    for axis, each in enumerate(indices):
        yield _within(each, size(tensor, axis), axis)


def _slice(position: int, operation: ir.Operation) -> Iterator[Check]:
    tensor, *rest = list(operation.operands)[position:]
    dynamic = iter(rest)
    lists = [mixed(operation, f"static_{name}", dynamic) for name in ("offsets", "sizes", "strides")]
    for axis, (offset, count, stride) in enumerate(zip(*lists, strict=True)):
        extent, empty = size(tensor, axis), _compare("eq", count, index(0))
        yield _compare("sle", index(0), count), f"the size of dimension {axis} is {{0}}", count, count
        yield _within(offset, extent, axis, empty)
        steps = apply("arith.muli", apply("arith.subi", count, index(1)), stride)
        yield _within(apply("arith.addi", offset, steps), extent, axis, empty)


def _expansion(operation: ir.Operation) -> Iterator[Check]:
    source, *dynamic = operation.operands
    sizes = mixed(operation, "static_output_shape", iter(dynamic))
    for axis, group in enumerate(groups(operation)):
        if _shape(source)[axis] == DYNAMIC:
            total = product([sizes[each] for each in group])
            yield _equal(size(source, axis), total, f"dimension {axis} has size {{0}}, but its parts make {{1}}")


def _reshape(operation: ir.Operation) -> Iterator[Check]:
    source, shape = operation.operands
    if isinstance(source.type, ir.RankedTensorType) and _shape(shape) != [DYNAMIC]:
        element, sizes = ir.ShapedType(shape.type).element_type, []
        for axis in range(_shape(shape)[0]):
            each = make("tensor.extract", [shape, index(axis)], [element]).result
            is_index = isinstance(element, ir.IndexType)
            sizes.append(each if is_index else make("arith.index_cast", [each], [ir.IndexType.get()]).result)
        count = product([size(source, axis) for axis in range(source.type.rank)])
        yield _equal(count, product(sizes), "the source has {0} elements, but the shape makes {1}")


def _cast(operation: ir.Operation) -> Iterator[Check]:
    (source,) = operation.operands
    for axis, (known, stated) in enumerate(zip(_shape(source), _shape(operation.result), strict=False)):
        if known == DYNAMIC != stated:
            yield _as_stated(size(source, axis), stated, axis)


def _concatenation(operation: ir.Operation) -> Iterator[Check]:
    inputs, result = list(operation.operands), _shape(operation.result)
    for axis, stated in enumerate(result):
        if all(_shape(each)[axis] != DYNAMIC for each in inputs):
            continue
        total, *others = (size(each, axis) for each in inputs)
        if axis == ir.IntegerAttr(operation.attributes["dim"]).value:
            total = reduce(partial(apply, "arith.addi"), others, total)
        else:
            complaint = f"dimension {axis} has size {{0}} in the first input, but {{1}} in another"
            yield from (_equal(total, other, complaint) for other in others)
        if stated != DYNAMIC:
            yield _as_stated(total, stated, axis)


def _not_negative(noun: str, start: int, operation: ir.Operation) -> Iterator[Check]:
    for each in list(operation.operands)[start:]:
        yield _compare("sle", index(0), each), f"{noun} is {{0}}", each, each


def _padding(operation: ir.Operation) -> Iterator[Check]:
    yield from _not_negative("a padding", 1, operation)
    source, *rest = operation.operands
    dynamic = iter(rest)
    lists = [mixed(operation, f"static_{name}", dynamic) for name in ("low", "high")]
    for axis, (stated, *edges) in enumerate(zip(_shape(operation.result), *lists, strict=True)):
        if stated != DYNAMIC and (rest or _shape(source)[axis] == DYNAMIC):
            total = reduce(partial(apply, "arith.addi"), edges, size(source, axis))
            yield _as_stated(total, stated, axis)


_CHECKS: Mapping[str, Callable[[ir.Operation], Iterator[Check]]] = {
    "cf.assert": _assertion,
    "linalg.generic": _loops,
    "linalg.map": _loops,
    "tensor.cast": _cast,
    "tensor.concat": _concatenation,
    "tensor.empty": partial(_not_negative, "a size", 0),
    "tensor.expand_shape": _expansion,
    "tensor.extract": partial(_element, 0),
    "tensor.extract_slice": partial(_slice, 0),
    "tensor.generate": partial(_not_negative, "a size", 0),
    "tensor.insert": partial(_element, 1),
    "tensor.insert_slice": partial(_slice, 1),
    "tensor.pad": _padding,
    "tensor.reshape": _reshape,
    "tensor.splat": partial(_not_negative, "a size", 1),
}
