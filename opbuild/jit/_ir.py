"""Edits the JIT's own copy of a module.

Upstream's passes free that IR, and no user sees it, so it is made with the bindings directly and enters no cache.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce

from opbuild._errors import BuildError
from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._host.diagnostics import place_of
from opbuild._shapes.sizes import DYNAMIC


def operations(module: ir.Module, *names: str) -> list[ir.Operation]:
    """The ops with these names, or all of them, parents first."""
    found: list[ir.Operation] = []

    def visit(operation: ir.Operation) -> ir.WalkResult:
        if not names or operation.name in names:
            found.append(operation.operation)
        return ir.WalkResult.ADVANCE

    module.operation.walk(visit, ir.WalkOrder.PRE_ORDER)
    return found


def refusal(operation: ir.Operation, complaint: str) -> BuildError:
    return BuildError(f"jit.compile: {place_of(operation.location)}{complaint}")


def symbols(module: ir.Module) -> dict[str, ir.Operation]:
    """The module's own ops that have names."""
    named = (each.operation for each in module.body if "sym_name" in each.operation.attributes)
    return {ir.StringAttr(each.attributes["sym_name"]).value: each for each in named}


def is_defined(function: ir.Operation) -> bool:
    return function.name in ("func.func", "llvm.func") and len(function.regions[0].blocks) > 0


@contextmanager
def before(operation: ir.Operation) -> Iterator[None]:
    """Build in front of an op, at its location."""
    with ir.InsertionPoint(operation), operation.location:
        yield


def make(
    name: str, operands: Sequence[ir.Value] = (), results: Sequence[ir.Type] = (), /, **attributes: ir.Attribute
) -> ir.Operation:
    return bindings.create(name, list(results), list(operands), attributes, None, 0, None, None, False)


def apply(name: str, *operands: ir.Value) -> ir.Value:
    """The result of an op whose type is its first operand's."""
    return make(name, operands, [operands[0].type]).result


def replace(operation: ir.Operation, values: Sequence[ir.Value]) -> None:
    for result, value in zip(operation.results, values, strict=True):
        result.replace_all_uses_with(value)
    operation.erase()


def constant(number: float, type: ir.Type) -> ir.Value:
    floating = isinstance(type, ir.FloatType)
    value = ir.FloatAttr.get(type, number) if floating else ir.IntegerAttr.get(type, int(number))
    return make("arith.constant", [], [type], value=value).result


def index(number: int) -> ir.Value:
    return constant(number, ir.IndexType.get())


def size(shaped: ir.Value, axis: int) -> ir.Value:
    type = shaped.type
    if ir.ShapedType(type).has_rank and (known := ir.ShapedType(type).shape[axis]) != DYNAMIC:
        return index(known)
    dialect = "memref" if isinstance(type, ir.MemRefType | ir.UnrankedMemRefType) else "tensor"
    return make(f"{dialect}.dim", [shaped, index(axis)], [ir.IndexType.get()]).result


def product(factors: Sequence[ir.Value]) -> ir.Value:
    return reduce(partial(apply, "arith.muli"), factors, index(1))


def mixed(operation: ir.Operation, name: str, dynamic: Iterator[ir.Value]) -> list[ir.Value]:
    """The members of a list of static and dynamic sizes, all as values."""
    members = ir.DenseI64ArrayAttr(operation.attributes[name])
    return [next(dynamic) if each == DYNAMIC else index(each) for each in members]


def groups(reshaping: ir.Operation) -> list[list[int]]:
    listed = ir.ArrayAttr(reshaping.attributes["reassociation"])
    return [[ir.IntegerAttr(each).value for each in ir.ArrayAttr(group)] for group in listed]


def blank(like: ir.Value, axes: Sequence[int], element: ir.Type) -> ir.Value:
    """A new tensor or memref, as `like` is, with the sizes of some of its axes."""
    shape = [ir.ShapedType(like.type).shape[axis] for axis in axes]
    sizes = [size(like, axis) for axis, known in zip(axes, shape, strict=True) if known == DYNAMIC]
    if isinstance(like.type, ir.RankedTensorType):
        return make("tensor.empty", sizes, [ir.RankedTensorType.get(shape, element)]).result
    return make("memref.alloc", sizes, [ir.MemRefType.get(shape, element)], **segments(len(sizes), 0)).result


def segments(*counts: int) -> dict[str, ir.Attribute]:
    return {"operandSegmentSizes": ir.DenseI32ArrayAttr.get(list(counts))}


def loops(rank: int, operands: Sequence[tuple[ir.Value, Sequence[int]]], body: Callable[..., ir.Value]) -> ir.Value:
    """A `linalg.generic` on operands, each with the loops that index it. Gives the last, its output, once written."""
    values = [value for value, _ in operands]
    output, kept = operands[-1]
    maps = [ir.AffineMap.get(rank, 0, [ir.AffineDimExpr.get(axis) for axis in axes]) for _, axes in operands]
    kinds = [f"#linalg.iterator_type<{'parallel' if axis in kept else 'reduction'}>" for axis in range(rank)]
    attributes = {
        "indexing_maps": ir.ArrayAttr.get([ir.AffineMapAttr.get(map) for map in maps]),
        "iterator_types": ir.Attribute.parse(f"[{', '.join(kinds)}]"),
        **segments(len(values) - 1, 1),
    }
    results = [output.type] if isinstance(output.type, ir.RankedTensorType) else []
    generic = bindings.create("linalg.generic", results, values, attributes, None, 1, None, None, False)
    block = generic.regions[0].blocks.append(*(ir.ShapedType(value.type).element_type for value in values))
    with ir.InsertionPoint(block):
        make("linalg.yield", [body(*block.arguments)])
    return generic.result if results else output
