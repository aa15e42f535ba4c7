"""The guards of the async dialect."""

from __future__ import annotations

from opbuild._errors import shorten
from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks
from opbuild.rules._guards import rejection


@checks("async.await")
def _a_value_has_a_result(draft: Draft) -> None:
    if not draft.types("result") and str(operand := draft.type("operand")) != "!async.token":
        raise rejection(draft, "result", f"must be given: it is the type that {shorten(operand)} holds")
