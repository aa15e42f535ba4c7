"""The guards of the spirv dialect."""

from __future__ import annotations

import re

from opbuild._dialect_types.guards import Demand, guard_parameters
from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.references import guards_symbols
from opbuild._ops.rules import checks, inspects
from opbuild.rules._guards import mistyped, named_by, rejection

# The verifier asserts that it has no rules for these yet.
_UNVERIFIED = re.compile(r"\b(ConstOffsets?|Offset|Sample|MinLod|MakeTexel\w+|\w+Extend)\b")
_UNCOUNTED = ("!spirv.rtarray", "!spirv.arm.tensor<*")


def _check_counted(op: Draft | ir.Operation, name: str, composite: ir.Type) -> None:
    if str(composite).startswith(_UNCOUNTED) or (isinstance(composite, ir.VectorType) and composite.rank != 1):
        raise mistyped(op, name, "a composite of SPIR-V whose length is known", composite)


@checks("spirv.CompositeConstruct")
def _result_has_a_length(draft: Draft) -> None:
    for result in draft.types("result"):
        _check_counted(draft, "result", result)


@checks("spirv.EXT.ConstantCompositeReplicate")
def _check_replication(draft: Draft) -> None:
    """The verifier follows the first members of both, down to a scalar."""
    first = value = draft.attributes["value"].maybe_downcast()
    while isinstance(first, ir.ArrayAttr) and len(first):
        first = first[0].maybe_downcast()
    if isinstance(first.type, ir.NoneType):
        raise mistyped(draft, "value", "a constant, or a list of them", value)
    for result in draft.types("replicated_constant"):
        if re.match(r"[^,]*struct<(\w+, )?\(\)", str(result)):
            raise mistyped(draft, "replicated_constant", "a composite that has members", result)


@checks("spirv.INTEL.ConvertBF16ToF", "spirv.INTEL.ConvertFToBF16")
def _a_vector_gives_a_vector(draft: Draft) -> None:
    """MLIR 19 assumes so."""
    for result in draft.types("result"):
        if isinstance(draft.type("operand"), ir.VectorType) and not isinstance(result, ir.VectorType):
            raise mistyped(draft, "result", "a vector, as operand is", result)


@checks("spirv.Image*")
def _image_operands_are_supported(draft: Draft) -> None:
    found = draft.has("image_operands") and _UNVERIFIED.search(str(draft.attribute("image_operands")))
    if found and bindings.version()[0] > 19:
        raise rejection(draft, "image_operands", f"has {found[0]}, which MLIR doesn't support")


@inspects("spirv.SpecConstantComposite")
@guards_symbols("spirv.SpecConstantComposite")
def _constituents_are_constants(composite: ir.Operation) -> None:
    attributes = bindings.attributes_of(composite)
    if isinstance(stated := attributes.get("type"), ir.TypeAttr):
        _check_counted(composite, "type", stated.value)
    for name, found in named_by(composite, "constituents").items():
        if found is None or found.name != "spirv.SpecConstant" or f"{name}::" in str(attributes["constituents"]):
            raise rejection(composite, "constituents", f"names {name}, which is no spirv.SpecConstant of the module")


@inspects("spirv.Switch")
def _each_target_has_a_case(switch: ir.Operation) -> None:
    targets, given = len(switch.successors) - 1, len(ir.DenseI32ArrayAttr(switch.attributes["case_operand_segments"]))
    if targets and "literals" not in switch.attributes:
        raise rejection(switch, "literals", "must be given with targets")
    if given != targets:
        raise mistyped(switch, "target_operands", f"{targets} lists, one for each target", given)


guard_parameters("!spirv.array", Demand("num_elements", "a size that fits 32 bits", lambda size, _: size < 2**32))
guard_parameters(
    "!spirv.coopmatrix", Demand("shape", "sizes that fit 32 bits", lambda shape, _: max(shape, default=0) < 2**32)
)
