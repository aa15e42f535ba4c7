"""What Python calls: a function that unboxes scalars and vectors, calls the user's function and boxes its results."""

from __future__ import annotations

from collections.abc import Sequence

from opbuild._api.untyped import UntypedBuilder
from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild.dialects import func, memref, vector
from opbuild.jit._ir import OWN, add_function, drop_attributes, text
from opbuild.jit._lowering.memrefs import read_vector
from opbuild.jit._lowering.outlining import mark_apart
from opbuild.jit._sizes import index

ENTRY = f"{OWN}entry"


def types_of(function: ir.Operation) -> tuple[list[ir.Type], list[ir.Type]]:
    """The types of the arguments and of the results of a `func.func` or an `llvm.func` that has a body."""
    inputs = [argument.type for argument in function.regions[0].blocks[0].arguments]
    type = ir.TypeAttr(function.attributes["function_type"]).value
    if isinstance(type, ir.FunctionType):
        return inputs, [each.maybe_downcast() for each in type.results]
    # The bindings can't take `!llvm.func` apart, but a return has the result's type.
    ends = (block.operations[len(block.operations) - 1].operation for block in function.regions[0])
    return inputs, next(([each.type for each in end.operands] for end in ends if end.name == "llvm.return"), [])


def add_entry(module: ir.Module, function: ir.Operation) -> None:
    """It takes the inputs and then a box for each scalar or vector result, and returns the other results."""
    inputs, results = types_of(function)
    parameters = [_box(type) or type for type in inputs] + [box for type in results if (box := _box(type))]

    def body(*arguments: ir.Value) -> list[ir.Value]:
        given = iter(arguments)
        returned = _call(
            function, [_load(next(given), type) if _box(type) else next(given) for type in inputs], results
        )
        for value in returned:
            if _box(value.type):
                _store(value, next(given))
        return [value for value in returned if not _box(value.type)]

    with function.location:
        entry = add_function(module, ENTRY, parameters, [each for each in results if not _box(each)], body)
    drop_attributes(entry, "sym_visibility")
    mark_apart(entry, range(len(inputs), len(parameters)))
    # Bufferization may write to a tensor argument, unless told that the memory isn't its own.
    borrowed = {"bufferization.writable": ir.BoolAttr.get(False)}
    marks = [ir.DictAttr.get(dict(borrowed) if isinstance(type, ir.RankedTensorType) else {}) for type in parameters]
    entry.attributes["arg_attrs"] = ir.ArrayAttr.get(marks)


def _call(function: ir.Operation, arguments: Sequence[ir.Value], results: Sequence[ir.Type]) -> Sequence[ir.Value]:
    if function.name == "func.func":
        return func.call(arguments, text(function, "sym_name"), results)
    # The generated builder is for one version's form of this op.
    call = (
        UntypedBuilder("llvm.call")
        .operands(arguments)
        .results(results)
        .attribute("CConv", function.attributes["CConv"])
    )
    if bindings.version()[0] >= 20:
        call = call.attribute("operandSegmentSizes", ir.DenseI32ArrayAttr.get([len(arguments), 0]))
        call = call.attribute("op_bundle_sizes", ir.DenseI32ArrayAttr.get([]))
    return call.attribute("callee", ir.FlatSymbolRefAttr.get(text(function, "sym_name"))).build().results


def _box(type: ir.Type) -> ir.Type | None:
    if isinstance(type, ir.VectorType):
        return ir.MemRefType.get(type.shape, type.element_type)
    is_scalar = isinstance(type, ir.IntegerType | ir.IndexType | ir.FloatType | ir.ComplexType)
    return ir.MemRefType.get([], type) if is_scalar else None


def _load(box: ir.Value, type: ir.Type) -> ir.Value:
    return read_vector(box, [index(0)] * type.rank, type) if isinstance(type, ir.VectorType) else memref.load(box, [])


def _store(value: ir.Value, box: ir.Value) -> None:
    if isinstance(value.type, ir.VectorType):
        vector.transfer_write(value, box, [index(0)] * value.type.rank, in_bounds=[True] * value.type.rank)
    else:
        memref.store(value, box, [])
