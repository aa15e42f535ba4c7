"""The guards of the arith dialect."""

from __future__ import annotations

from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks
from opbuild.rules._elementwise import check_has_boolean_twin

checks("arith.cmpf", "arith.cmpi", "arith.addui_extended")(check_has_boolean_twin)


@checks("arith.select")
def _check_select(draft: Draft) -> None:
    if not isinstance(draft.type("condition"), ir.IntegerType):
        check_has_boolean_twin(draft)
