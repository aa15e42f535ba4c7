"""The rules of the arith dialect."""

from __future__ import annotations

from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks
from opbuild.rules._shapes import check_scalable
from opbuild.rules.arith.functions import constant as constant

checks("arith.*")(check_scalable)


@checks("arith.bitcast", "arith.ext*", "arith.trunc*", "arith.fpto?i", "arith.?itofp")
@checks("arith.index_cast*", "arith.scaling_*")
def _casts_are_ranked(draft: Draft) -> None:
    """The verifier compares the two shapes without asking whether there are any."""
    for field in ("in_", "out"):
        if any(isinstance(type, ir.UnrankedTensorType) for type in draft.types(field)):
            raise draft.refuse(field, f"expects a tensor to be ranked, got {draft.type(field)}")


@checks("arith.select")
def _a_shaped_condition_matches(draft: Draft) -> None:
    condition = draft.type("condition")
    if not isinstance(condition, ir.ShapedType):
        return
    if not condition.has_rank:
        raise draft.refuse("condition", f"expects a tensor to be ranked, got {condition}")
    for field in ("true_value", "false_value", "result"):
        for type in draft.types(field):
            if not isinstance(type, ir.ShapedType) or not type.has_rank or type.shape != condition.shape:
                raise draft.refuse(field, f"expects the shape of the condition, {condition}, got {type}")
