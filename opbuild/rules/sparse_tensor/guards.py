"""The guards of the sparse_tensor dialect."""

from __future__ import annotations

from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks, inspects
from opbuild.rules._guards import check_count, check_has_block, check_terminated, mistyped, rejection

_INFERRING = ("coordinates", "coordinates_buffer", "extract_iteration_space", "positions", "values")
_REGIONS = {
    "sparse_tensor.binary": ("overlap_region", "left_region", "right_region"),
    "sparse_tensor.foreach": ("region",),
    "sparse_tensor.reduce": ("region",),
    "sparse_tensor.select": ("region",),
    "sparse_tensor.unary": ("present_region", "absent_region"),
}
_LEVELS = {"sparse_tensor.assemble": ("levels", "result"), "sparse_tensor.disassemble": ("out_levels", "tensor")}


def _encoding(given: ir.Type) -> str:
    return str(given.encoding) if isinstance(given, ir.RankedTensorType) else ""


@checks(*(f"sparse_tensor.{name}" for name in _INFERRING))
def _tensor_is_sparse(draft: Draft) -> None:
    """Inference comes before ODS's constraints."""
    if not _encoding(given := draft.type("tensor")).startswith("#sparse_tensor.encoding"):
        raise mistyped(draft, "tensor", "a tensor with a sparse encoding", given)


@checks("sparse_tensor.extract_iteration_space")
def _levels_exist(draft: Draft) -> None:
    rank = _encoding(draft.type("tensor")).partition("->")[2].count(" : ")
    for name in ("lo_lvl", "hi_lvl"):
        if not 0 <= (level := draft.value(name)) <= rank:
            raise mistyped(draft, name, f"a level from 0 to {rank}", level)


@checks(*_LEVELS)
def _check_levels(draft: Draft) -> None:
    """The verifier reads the last size of the last buffer before it counts them, if that would hold coordinates."""
    name, tensor = _LEVELS[draft.name]
    levels = draft.types(name)
    is_needed = any("singleton" in _encoding(each) for each in draft.types(tensor))
    if is_needed and not (levels and ir.ShapedType(levels[-1]).rank):
        raise rejection(draft, name, "expects a buffer of coordinates last")
    if draft.has("ret_levels"):
        check_count(draft, "ret_levels", len(levels), name)


@inspects(*_REGIONS)
def _regions_yield(operation: ir.Operation) -> None:
    for index, name in enumerate(_REGIONS[operation.name]):
        check_terminated(operation, name, "sparse_tensor.yield", index)


def _bits(mask: ir.Attribute) -> int:
    return ir.IntegerAttr(mask).value % 2**64


def _check_body(loop: ir.Operation, name: str, index: int, iterators: int) -> None:
    wanted = len(loop.results) + _bits(loop.attributes["crdUsedLvls"]).bit_count() + iterators
    if (given := len(check_has_block(loop, name, index).arguments)) != wanted:
        raise mistyped(loop, name, f"{wanted} block arguments: those carried, the coordinates and the iterators", given)
    check_terminated(loop, name, "sparse_tensor.yield", index)


@inspects("sparse_tensor.iterate")
def _check_iteration(loop: ir.Operation) -> None:
    _check_body(loop, "region", 0, 1)


@inspects("sparse_tensor.coiterate")
def _check_coiteration(loop: ir.Operation) -> None:
    spaces, carried = ir.DenseI32ArrayAttr(loop.attributes["operandSegmentSizes"])
    cases = list(map(_bits, ir.ArrayAttr(loop.attributes["cases"])))
    if not spaces:
        raise rejection(loop, "iter_spaces", "expects at least one iteration space, got none")
    if carried != len(loop.results):
        raise mistyped(loop, "results", f"{carried} types, one for each of init_args", len(loop.results))
    if not cases or len(cases) != len(loop.regions) or max(cases) >> spaces:
        raise mistyped(loop, "cases", f"a mask of {spaces} bits for each of case_regions, and at least one", cases)
    for index, case in enumerate(cases):
        _check_body(loop, f"case_regions[{index}]", index, case.bit_count())
