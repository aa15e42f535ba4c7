"""The rules of the affine dialect."""

from __future__ import annotations

import re

from opbuild._errors import BuildError, shorten
from opbuild._host.bindings import ir
from opbuild._ops import rules
from opbuild._ops.draft import Draft
from opbuild.rules import _bodies
from opbuild.rules._bodies import check_region, result_types
from opbuild.rules.affine.functions import for_ as for_
from opbuild.rules.affine.functions import if_ as if_

_ACCESSES = ("affine.load", "affine.store", "affine.vector_load", "affine.vector_store", "affine.prefetch")


def _check_operand_count(draft: Draft, operands: str, expected: int, source: str) -> None:
    if (given := len(draft.types(operands))) != expected:
        raise draft.refuse(
            operands, f"expects {expected} values, for the dimensions and symbols of {source}, got {given}"
        )


def _check_map(draft: Draft, name: str, operands: str) -> ir.AffineMap:
    map: ir.AffineMap = draft.value(name)
    _check_operand_count(draft, operands, map.n_inputs, name)
    return map


@rules.checks("affine.apply", "affine.min", "affine.max")
def _check_expression(draft: Draft) -> None:
    map = _check_map(draft, "map", draft.spec.operands[0].name)
    if not len(map.results):
        raise draft.refuse("map", f"expects a result, got {shorten(map)}")


@rules.result_types("affine.delinearize_index")
def _one_index_per_size(draft: Draft) -> list[ir.Type]:
    return [ir.IndexType.get() for _ in draft.value("static_basis")]


# Memory


@rules.completes(*_ACCESSES)
def _identity_by_default(draft: Draft) -> None:
    if draft.has("memref") and not draft.has("map"):
        draft.set("map", ir.AffineMap.get_identity(ir.ShapedType(draft.type("memref")).rank))


@rules.checks(*_ACCESSES)
def _check_access(draft: Draft) -> None:
    map, memref = _check_map(draft, "map", "indices"), ir.ShapedType(draft.type("memref"))
    if len(map.results) != memref.rank:
        raise draft.refuse("map", f"expects {memref.rank} results, to index {shorten(memref)}, got {shorten(map)}")


@rules.result_types("affine.load")
def _element(draft: Draft) -> list[ir.Type]:
    return [ir.ShapedType(draft.type("memref")).element_type]


# affine.for


@rules.result_types("affine.for")
def _init_types(draft: Draft) -> list[ir.Type]:
    return draft.types("inits")


@rules.checks("affine.for")
def _check_for(draft: Draft) -> None:
    for bound in ("lower_bound", "upper_bound"):
        if not len((map := _check_map(draft, f"{bound}_map", f"{bound}_operands")).results):
            raise draft.refuse(f"{bound}_map", f"expects a result, got {shorten(map)}")
    if (step := draft.value("step")) <= 0:
        raise draft.refuse("step", f"expects a positive number, got {step}")
    _bodies.check_stated_results(draft, "results", draft.types("inits"), "inits")


@rules.block_arguments("affine.for")
def _for_arguments(draft: Draft, region: str) -> list[ir.Type]:
    return [ir.IndexType.get(), *draft.types("inits")]


@rules.inspects_regions("affine.for")
def _inspect_for(operation: ir.Operation) -> None:
    results = result_types(operation)
    check_region(operation, 0, "region", [ir.IndexType.get(operation.context), *results], "affine.yield", results)


# affine.if and affine.parallel


rules.results_from_body("affine.if", "affine.parallel")(_bodies.as_yielded)


@rules.checks("affine.if")
def _check_if(draft: Draft) -> None:
    # MLIR 19's bindings can't take a set out of its attribute.
    declared = re.findall(r"\b[ds]\d+", str(draft.attribute("condition")).partition(":")[0])
    _check_operand_count(draft, "operand_0", len(declared), "condition")


@rules.inspects_regions("affine.if")
def _inspect_if(operation: ir.Operation) -> None:
    _bodies.check_branches(operation, "affine.yield")


@rules.completes("affine.parallel")
def _plain_loops_by_default(draft: Draft) -> None:
    if not draft.has("reductions"):
        draft.set("reductions", [])
    for groups in ("lower_bounds_groups", "upper_bounds_groups"):
        if draft.has("steps") and not draft.has(groups):
            draft.set(groups, [1] * len(draft.value("steps")))


@rules.checks("affine.parallel")
def _check_parallel(draft: Draft) -> None:
    steps, inputs = draft.value("steps"), 0
    if any(step <= 0 for step in steps):
        raise draft.refuse("steps", f"expects positive numbers, got {shorten(steps)}")
    for bounds in ("lower_bounds", "upper_bounds"):
        map, groups = draft.value(f"{bounds}_map"), draft.value(f"{bounds}_groups")
        if len(groups) != len(steps) or any(groups[index] <= 0 for index in range(len(groups))):
            raise draft.refuse(f"{bounds}_groups", f"expects {len(steps)} positive counts, one for each step")
        if len(map.results) != (count := sum(groups[index] for index in range(len(groups)))):
            raise draft.refuse(f"{bounds}_map", f"expects {count} results, got {shorten(map)}")
        inputs += map.n_inputs
    _check_operand_count(draft, "map_operands", inputs, "lower_bounds_map and then upper_bounds_map")


@rules.block_arguments("affine.parallel")
def _parallel_arguments(draft: Draft, region: str) -> list[ir.Type]:
    return [ir.IndexType.get() for _ in draft.value("steps")]


@rules.inspects("affine.parallel")
def _inspect_parallel(operation: ir.Operation) -> None:
    results = result_types(operation)
    steps, reductions = (len(ir.ArrayAttr(operation.attributes[key])) for key in ("steps", "reductions"))
    check_region(operation, 0, "region", [ir.IndexType.get(operation.context)] * steps, "affine.yield", results)
    if reductions != len(results):
        raise BuildError(
            f"affine.parallel: reductions expects {len(results)} kinds, one for each result, got {reductions}"
        )


@rules.inspects("affine.yield")
def _inspect_yield(operation: ir.Operation) -> None:
    _bodies.check_terminator(
        operation, "operands", lambda parent: result_types(parent) if parent.name.startswith("affine.") else None
    )
