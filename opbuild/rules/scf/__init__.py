"""The rules of the scf dialect."""

from __future__ import annotations

from opbuild._errors import BuildError
from opbuild._host.bindings import ir
from opbuild._ops import rules
from opbuild._ops.draft import Draft
from opbuild._shapes.sizes import DYNAMIC
from opbuild.rules import _bodies
from opbuild.rules._bodies import check_region, listed, operand_types, result_types
from opbuild.rules.scf.functions import check_rank, for_, forall, if_, parallel

__all__ = ["for_", "forall", "if_", "parallel"]


# The operands that a loop's results follow.
_CARRIED = {"scf.for": "init_args", "scf.forall": "outputs", "scf.parallel": "init_vals"}


@rules.result_types(*_CARRIED)
def _carried_types(draft: Draft) -> list[ir.Type]:
    return draft.types(_CARRIED[draft.name])


@rules.checks(*_CARRIED)
def _check_stated_results(draft: Draft) -> None:
    if draft.has("results"):
        _bodies.check_stated_results(draft, "results", _carried_types(draft), _CARRIED[draft.name])


rules.results_from_body("scf.if", "scf.execute_region", "scf.index_switch")(_bodies.as_yielded)


# scf.for


@rules.checks("scf.for")
def _check_bound_types(op: str, lower_bound: ir.Type, upper_bound: ir.Type, step: ir.Type) -> None:
    if not lower_bound == upper_bound == step:
        name, given = ("step", step) if lower_bound == upper_bound else ("upper_bound", upper_bound)
        raise BuildError(f"{op}: {name} expects {lower_bound}, the type of lower_bound, got {given}")


@rules.block_arguments("scf.for")
def _for_arguments(draft: Draft, region: str) -> list[ir.Type]:
    return draft.typed["lower_bound"] + draft.typed["init_args"]


@rules.inspects_regions("scf.for")
def _inspect_for(operation: ir.Operation) -> None:
    results = result_types(operation)
    check_region(operation, 0, "region", [operation.operands[0].type, *results], "scf.yield", results)


# Branches


@rules.inspects_regions("scf.if")
def _inspect_if(operation: ir.Operation) -> None:
    _bodies.check_branches(operation, "scf.yield")


@rules.checks("scf.index_switch")
def _check_cases(draft: Draft) -> None:
    # The verifier puts the cases in a hash set, which marks its free slots with these.
    if reserved := {2**63 - 1, 2**63 - 2, -(2**63)}.intersection(draft.value("cases")):
        raise draft.refuse("cases", f"can't hold {min(reserved)}, on which MLIR's verifier aborts")


@rules.inspects("scf.index_switch")
def _inspect_switch(operation: ir.Operation) -> None:
    results, regions = result_types(operation), len(operation.regions) - 1
    cases = len(ir.DenseI64ArrayAttr(operation.attributes["cases"]))
    if regions != cases:
        raise BuildError(f"scf.index_switch: case_regions expects {cases} bodies, one for each case, got {regions}")
    for index in range(regions + 1):
        name = f"case_regions[{index - 1}]" if index else "default_region"
        check_region(operation, index, name, [], "scf.yield", results)


@rules.inspects("scf.execute_region")
def _inspect_execute_region(operation: ir.Operation) -> None:
    results = result_types(operation)
    for block in operation.regions[0]:
        last = _bodies.last_of(block)
        if last is not None and last.name == "scf.yield" and (given := operand_types(last)) != results:
            raise BuildError(f"scf.execute_region: region must yield {listed(results)}, got {listed(given)}")


# scf.while


@rules.results_from_body("scf.while")
def _after_condition(yielded: list[ir.Type]) -> list[ir.Type]:
    _check_condition(yielded)
    return yielded[1:]


def _check_condition(yielded: list[ir.Type]) -> None:
    if not yielded or yielded[0] != ir.IntegerType.get_signless(1, yielded[0].context):
        raise BuildError(f"scf.while: before must yield an i1 condition and then the results, got {listed(yielded)}")


@rules.block_arguments("scf.while")
def _while_arguments(draft: Draft, region: str) -> list[ir.Type]:
    return draft.types("inits" if region == "before" else "results")


@rules.inspects("scf.while")
def _inspect_while(operation: ir.Operation) -> None:
    inits, results = operand_types(operation), result_types(operation)
    yielded = operand_types(check_region(operation, 0, "before", inits, "scf.condition", None))
    _check_condition(yielded)
    if yielded[1:] != results:
        raise BuildError(f"scf.while: before must yield {listed([yielded[0], *results])}, got {listed(yielded)}")
    check_region(operation, 1, "after", results, "scf.yield", inits)


# Parallel loops


@rules.checks("scf.forall")
def _check_forall(draft: Draft) -> None:
    check_rank(draft.name, *(draft.value(f"static_{name}") for name in ("lower_bound", "upper_bound", "step")))
    for step in draft.value("static_step"):
        if DYNAMIC < step <= 0:
            raise draft.refuse("step", f"expects positive steps, got {step}")


@rules.block_arguments("scf.forall")
def _forall_arguments(draft: Draft, region: str) -> list[ir.Type]:
    return [*(ir.IndexType.get() for _ in draft.value("static_step")), *draft.types("outputs")]


@rules.inspects("scf.forall")
def _inspect_forall(operation: ir.Operation) -> None:
    rank = len(ir.DenseI64ArrayAttr(operation.attributes["staticStep"]))
    arguments = [*[ir.IndexType.get(operation.context)] * rank, *result_types(operation)]
    last = check_region(operation, 0, "region", arguments, "scf.forall.in_parallel", None)
    if len(last.operands):
        raise BuildError(
            f"scf.forall: region must yield nothing, got {listed(operand_types(last))}: "
            "write to the outputs with tensor.parallel_insert_slice, inside scf.forall_in_parallel"
        )


@rules.block_arguments("scf.parallel")
def _parallel_arguments(draft: Draft, region: str) -> list[ir.Type]:
    return draft.types("step")


@rules.inspects("scf.parallel")
def _inspect_parallel(operation: ir.Operation) -> None:
    results = result_types(operation)
    rank = ir.DenseI32ArrayAttr(operation.attributes["operandSegmentSizes"])[2]
    steps: list[ir.Type] = [ir.IndexType.get(operation.context)] * rank
    _inspect_reduce(check_region(operation, 0, "region", steps, "scf.reduce", results))


@rules.block_arguments("scf.reduce")
def _reduction_arguments(draft: Draft, region: str) -> list[ir.Type]:
    position, operands = int(region.removeprefix("reductions[").removesuffix("]")), draft.types("operands")
    if position >= len(operands):
        raise draft.refuse("reductions", f"expects {len(operands)} bodies, one for each operand, got more")
    return [operands[position]] * 2


@rules.inspects("scf.reduce")
def _inspect_reduce(operation: ir.Operation) -> None:
    operands = operand_types(operation)
    if len(operation.regions) != len(operands):
        raise BuildError(
            f"scf.reduce: reductions expects {len(operands)} bodies, one for each operand, got "
            f"{len(operation.regions)}: end the loop's body with `scf.reduce(values, reductions)`"
        )
    for index, type in enumerate(operands):
        check_region(operation, index, f"reductions[{index}]", [type, type], "scf.reduce.return", [type])
    _bodies.check_terminator(
        operation, "operands", lambda parent: result_types(parent) if parent.name == "scf.parallel" else None
    )


# Terminators, in a parent that opbuild is not building


@rules.inspects("scf.yield")
def _inspect_yield(operation: ir.Operation) -> None:
    _bodies.check_terminator(operation, "results", _expected_of_yield)


def _expected_of_yield(parent: ir.Operation) -> list[ir.Type] | None:
    if parent.name in ("scf.for", "scf.if", "scf.execute_region", "scf.index_switch"):
        return result_types(parent)
    return operand_types(parent) if parent.name == "scf.while" else None


@rules.inspects("scf.condition")
def _inspect_condition(operation: ir.Operation) -> None:
    flag = operation.operands[0].type
    _bodies.check_terminator(
        operation,
        "condition and args",
        lambda parent: [flag, *result_types(parent)] if parent.name == "scf.while" else None,
    )
