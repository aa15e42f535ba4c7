"""The rules of the cf dialect."""

from __future__ import annotations

from opbuild._errors import BuildError
from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks, completes, inspects

_GROUP_SIZES = "case_operand_segments"


def _case_count(values: ir.Attribute | None) -> int:
    return 0 if values is None else len(ir.DenseElementsAttr(values))


@completes("cf.switch")
def _cases_pass_nothing_by_default(draft: Draft) -> None:
    if _GROUP_SIZES in draft.attributes and not len(ir.DenseI32ArrayAttr(draft.attributes[_GROUP_SIZES])):
        draft.attributes[_GROUP_SIZES] = ir.DenseI32ArrayAttr.get([0] * _case_count(draft.attribute("case_values")))


@checks("cf.switch")
def _a_group_for_each_case(draft: Draft) -> None:
    cases = _case_count(draft.attribute("case_values"))
    groups = len(ir.DenseI32ArrayAttr(draft.attributes[_GROUP_SIZES]))
    if groups != cases:
        raise draft.refuse("case_operands", f"expects {cases} lists, one for each of case_values, got {groups}")


@inspects("cf.switch")
def _a_block_for_each_case(operation: ir.Operation) -> None:
    cases, blocks = len(ir.DenseI32ArrayAttr(operation.attributes[_GROUP_SIZES])), len(operation.successors) - 1
    if blocks != cases:
        raise BuildError(
            f"cf.switch: case_destinations expects {cases} blocks, one for each of case_values, got {blocks}"
        )
