"""The guards of the tosa dialect."""

from __future__ import annotations

import re

from opbuild._errors import shorten
from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks
from opbuild._shapes.sizes import DYNAMIC
from opbuild.rules._guards import rejection


@checks("tosa.concat")
def _check_inputs(draft: Draft) -> None:
    ranks = [type.rank for type in draft.types("input1") if isinstance(type, ir.RankedTensorType)]
    if len(set(ranks)) > 1:
        raise rejection(draft, "input1", f"expects tensors of one rank, got the ranks {ranks}")
    axis = draft.value("axis")
    ranked = [type.shape for type in draft.types("input1") if isinstance(type, ir.RankedTensorType)]
    if sum(max(shape[axis], 0) for shape in ranked if 0 <= axis < len(shape)) >= 2**63:
        raise rejection(draft, "input1", "has sizes along the axis whose sum doesn't fit in 64 bits")


@checks("tosa.variable")
def _variable_is_a_tensor(draft: Draft) -> None:
    """The printer joins the two fields into a tensor type."""
    if not draft.has("var_shape"):
        return
    element = draft.value("type")
    builtin = ir.IntegerType | ir.FloatType | ir.IndexType | ir.ComplexType | ir.VectorType
    if not isinstance(element, builtin) and not str(element).startswith("!"):
        raise rejection(draft, "type", f"expects a tensor's element type, got {shorten(element)}")
    sizes = str(draft.attribute("var_shape"))
    if any(DYNAMIC < int(size) < -1 for size in re.findall(r"-\d+", sizes)):
        raise rejection(draft, "var_shape", f"expects sizes, or -1 for a dynamic one, got {sizes}")
