"""The guards of the omp dialect."""

from __future__ import annotations

from opbuild._host import structure
from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks, inspects
from opbuild.rules._guards import check_count, check_has_block, rejection

# Each list of values, with the lists that must have an item for each, and those that must if they are given.
_CLAUSES: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "allocate_vars": (("allocator_vars",), ()),
    "linear_vars": (("linear_var_types",), ()),
    "private_vars": ((), ("private_syms", "private_maps")),
    **{
        f"{kind}_vars": ((), (f"{kind}_syms", f"{kind}_byref"))
        for kind in ("reduction", "in_reduction", "task_reduction")
    },
}


@checks("omp.*")
def _clauses_are_complete(draft: Draft) -> None:
    """Only some ops verify this, but all of them print it."""
    for name, (needed, optional) in _CLAUSES.items():
        if count := len(draft.typed.get(name, ())):
            for other in (*needed, *filter(draft.has, optional)):
                if other in draft.spec.by_name:
                    check_count(draft, other, count, name)
    if "depend_kinds" in draft.spec.by_name:
        check_count(draft, "depend_kinds", len(draft.types("depend_vars")), "depend_vars")


@inspects("omp.canonical_loop", "omp.sections", "omp.target")
def _has_a_body(operation: ir.Operation) -> None:
    check_has_block(operation, "region")


@inspects("omp.declare_mapper")
def _has_mappings(operation: ir.Operation) -> None:
    check_has_block(operation, "body")


@inspects("omp.tile")
def _loops_are_tiled_once(tile: ir.Operation) -> None:
    """The verifier looks for a loop's generator among all the uses of its handle."""
    counts = ir.DenseI32ArrayAttr(tile.attributes["operandSegmentSizes"])
    for handle in structure.listed(tile.operands)[counts[0] : counts[0] + counts[1]]:
        if (producer := structure.producer_of(handle)) is None or producer.name != "omp.new_cli":
            raise rejection(tile, "applyees", "expects results of omp.new_cli")
        roles = [_role(use.owner.operation, use.operand_number) for use in handle.uses]
        if None in roles or len(set(roles)) < len(roles):
            raise rejection(tile, "applyees", "expects loops that one op generates, and that nothing else uses")


def _role(user: ir.Operation, position: int) -> str | None:
    if user.name == "omp.tile":
        return "generates" if position < ir.DenseI32ArrayAttr(user.attributes["operandSegmentSizes"])[0] else "applies"
    return {"omp.canonical_loop": "generates", "omp.unroll_heuristic": "applies"}.get(user.name)
