"""The guards of the arm_neon dialect."""

from __future__ import annotations

from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks
from opbuild.rules._guards import mistyped


@checks("arm_neon.intr.sdot")
def _groups_of_four(draft: Draft) -> None:
    """The verifier makes a type with a quarter of the first size."""
    if (given := ir.VectorType(draft.type("b"))).shape[0] < 4:
        raise mistyped(draft, "b", "a vector of 8 or 16 elements in one dimension", given)
