"""The rules of the tosa dialect."""

from __future__ import annotations

from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks


@checks("tosa.concat", "tosa.reduce_*")
def _axis_is_a_dimension(draft: Draft) -> None:
    """Inference indexes the shape with the axis, before the verifier has seen it."""
    field, axis = "input1" if draft.name == "tosa.concat" else "input", draft.value("axis")
    if not draft.types(field):
        raise draft.refuse(field, "expects at least one tensor")
    for type in draft.types(field):
        # The verifier lets a tensor of no dimensions be reduced along axis 0.
        if isinstance(type, ir.RankedTensorType) and not 0 <= axis < max(type.rank, 1):
            raise draft.refuse("axis", f"expects a dimension of {type}, counted from 0, got {axis}")
