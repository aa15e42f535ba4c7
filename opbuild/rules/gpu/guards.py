"""The guards of the gpu dialect."""

from __future__ import annotations

from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks, completes, inspects
from opbuild.rules._guards import check_present, rejection
from opbuild.rules._layouts import check_computable

checks("gpu.subgroup_mma_load_matrix", "gpu.subgroup_mma_store_matrix")(check_computable)


@completes("gpu.binary")
def _default_handler(draft: Draft) -> None:
    """The printer needs one, and the parser gives this."""
    if not draft.has("offloading_handler"):
        draft.set("offloading_handler", ir.Attribute.parse("#gpu.select_object"))


@inspects("gpu.binary")
def _has_a_handler(binary: ir.Operation) -> None:
    check_present(binary, "offloadingHandler")


@inspects("gpu.launch")
def _body_takes_the_ids(operation: ir.Operation) -> None:
    blocks = operation.regions[0].blocks
    given = len(blocks[0].arguments) if len(blocks) else 0
    # The segments of the dependencies, the grid and the block come before the cluster's.
    clustered = all(list(ir.DenseI32ArrayAttr(operation.attributes["operandSegmentSizes"]))[7:10])
    if given < (ids := 18 if clustered else 12):
        raise rejection(operation, "body", f"expects {ids} block arguments, for the ids and the sizes, got {given}")
    _check_attributions(operation, given - ids)


@inspects("gpu.func")
def _body_takes_the_inputs(operation: ir.Operation) -> None:
    blocks, type = operation.regions[0].blocks, ir.TypeAttr(operation.attributes["function_type"]).value
    if len(blocks) and isinstance(type, ir.FunctionType):
        _check_attributions(operation, max(len(blocks[0].arguments) - len(type.inputs), 0))


def _check_attributions(operation: ir.Operation, spare: int) -> None:
    name = "workgroup_attributions"
    count = operation.attributes[name] if name in operation.attributes else None  # noqa: SIM401  # 19 has no `get`
    if isinstance(count, ir.IntegerAttr) and (str(count.type) != "i64" or not 0 <= count.value <= spare):
        raise rejection(operation, name, f"expects an i64 from 0 to {spare}, the body's spare arguments, got {count}")
