"""The guards of the llvm dialect."""

from __future__ import annotations

from opbuild._dialect_types.guards import Demand, Values, guard_parameters
from opbuild._errors import shorten
from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.references import guards_symbols
from opbuild._ops.rules import checks, inspects
from opbuild.rules._guards import check_defined, rejection

# The fields that MLIR takes for vectors before it has checked them.
_VECTORS = {
    "llvm.extractelement": ("vector",),
    "llvm.insertelement": ("vector",),
    "llvm.intr.vector.interleave2": ("res",),
}
# Each op's field of operands for its successors, with the attribute that counts them, and the successors it skips.
_BRANCHES = {
    "llvm.indirectbr": ("succ_operands", "indbr_operand_segments", 0),
    "llvm.switch": ("case_operands", "case_operand_segments", 1),
}
_NAMING = {"llvm.blockaddress": "block_addr", "llvm.mlir.ifunc": "resolver"}


def _is_vector(type: ir.Type) -> bool:
    # On MLIR 19, a vector of pointers is the dialect's own type.
    return isinstance(type, ir.VectorType) or str(type).startswith("!llvm.vec")


@checks(*_VECTORS)
def _check_vectors(draft: Draft) -> None:
    for name in _VECTORS[draft.name]:
        for type in draft.types(name):
            if not _is_vector(type):
                raise rejection(draft, name, f"expects a vector, got {shorten(type)}")


@checks("llvm.intr.vector.extract", "llvm.intr.vector.insert")
def _elements_have_a_width(draft: Draft) -> None:
    for name, (type,) in draft.typed.items():
        if not (isinstance(type, ir.VectorType) and isinstance(type.element_type, ir.IntegerType | ir.FloatType)):
            raise rejection(draft, name, f"expects a vector of integers or floats, got {shorten(type)}")


@checks("llvm.atomicrmw")
def _check_atomic_value(draft: Draft) -> None:
    for name in ("val", "res"):
        for type in draft.types(name):
            if not (isinstance(type, ir.IntegerType | ir.FloatType) or _is_vector(type) or str(type)[:7] == "!llvm.p"):
                raise rejection(draft, name, f"expects a number, a pointer or a vector, got {shorten(type)}")


@checks("llvm.shufflevector")
def _mask_fills_the_result(draft: Draft) -> None:
    if not draft.has("res"):
        return
    size, result = len(draft.value("mask")), draft.type("res")
    if not size or (isinstance(result, ir.VectorType) and result.shape != [size]):
        raise rejection(draft, "mask", f"expects an index for each element of {shorten(result)}, got {size}")
    source = draft.type("v1")
    if isinstance(source, ir.VectorType) and getattr(result, "element_type", None) != source.element_type:
        raise rejection(draft, "res", f"expects the elements of v1, {shorten(source)}, got {shorten(result)}")


@checks("llvm.call", "llvm.invoke")
def _has_a_callee(draft: Draft) -> None:
    if not draft.has("callee") and not draft.types("callee_operands"):
        raise rejection(draft, "callee_operands", "expects a function pointer first, since there is no callee")


@checks("llvm.call", "llvm.call_intrinsic", "llvm.invoke")
def _each_value_has_attributes(draft: Draft) -> None:
    """The printer pairs them up."""
    if not (draft.has("arg_attrs") or draft.has("res_attrs")):
        return
    if draft.name == "llvm.call_intrinsic":
        arguments = len(draft.types("args"))
    else:
        arguments = len(draft.types("callee_operands")) - (not draft.has("callee"))
    for name, wanted in (("arg_attrs", arguments), ("res_attrs", len(draft.result_types()))):
        if draft.has(name) and (given := len(ir.ArrayAttr(draft.attributes[name]))) != wanted:
            raise rejection(draft, name, f"expects {wanted} dicts, one for each value, got {given}")


@inspects(*_BRANCHES)
def _each_successor_has_operands(operation: ir.Operation) -> None:
    field, sizes, skipped = _BRANCHES[operation.name]
    given, wanted = len(ir.DenseI32ArrayAttr(operation.attributes[sizes])), len(operation.successors) - skipped
    if given != wanted:
        raise rejection(operation, field, f"expects {wanted} lists, one for each destination, got {given}")


@guards_symbols(*_NAMING)
def _function_exists(operation: ir.Operation) -> None:
    check_defined(operation, _NAMING[operation.name])


def _fits_range(number: int, values: Values) -> bool:
    width: int = values["type"].width
    return width > 0 and (number >> width == 0 or number >> (width - 1) == -1)


def _is_printable(name: str, _: Values) -> bool:
    """MLIR 19 prints a struct's name with no escapes, so that it could end the string inside another type."""
    return bindings.version()[0] > 19 or (name.isprintable() and not set(name) & {'"', "\\"})


guard_parameters(
    "#llvm.constant_range", *(Demand(name, "an integer that fits the type", _fits_range) for name in ("lower", "upper"))
)
guard_parameters("!llvm.struct", Demand("name", "printable text with no quote or backslash, on MLIR 19", _is_printable))
