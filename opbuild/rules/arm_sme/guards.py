"""The guards of the arm_sme dialect."""

from __future__ import annotations

from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks
from opbuild.rules._guards import mistyped


@checks("arm_sme.intr.read.*")
def _result_is_a_vector(draft: Draft) -> None:
    for result in draft.types("res"):
        if not isinstance(result, ir.VectorType):
            raise mistyped(draft, "res", "a vector", result)
