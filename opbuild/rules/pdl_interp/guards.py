"""The guards of the pdl_interp dialect."""

from __future__ import annotations

from opbuild._errors import shorten
from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks, inspects
from opbuild.rules._guards import check_has_block, mistyped, rejection


@checks("pdl_interp.create_operation")
def _attributes_have_names(draft: Draft) -> None:
    wanted, given = len(draft.types("input_attributes")), len(draft.value("input_attribute_names"))
    if wanted != given:
        raise rejection(draft, "input_attribute_names", f"expects {wanted} names, one for each attribute, got {given}")


@checks("pdl_interp.extract")
def _result_is_a_member(draft: Draft) -> None:
    if draft.has("result") and str(result := draft.type("result")).startswith("!pdl.range"):
        raise rejection(draft, "result", f"expects the type of a range's members, got {shorten(result)}")


@inspects("pdl_interp.foreach")
def _body_takes_a_member(loop: ir.Operation) -> None:
    for given in check_has_block(loop, "region").arguments.types:
        if str(given) not in ("!pdl.attribute", "!pdl.operation", "!pdl.type", "!pdl.value"):
            raise mistyped(loop, "region", "a block argument of the type of a range's members", given)
