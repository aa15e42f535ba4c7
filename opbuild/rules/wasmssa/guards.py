"""The guards of the wasmssa dialect."""

from __future__ import annotations

from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks, inspects
from opbuild.rules._guards import check_has_block, mistyped

_VALUES = ("i32", "i64", "i128", "f32", "f64", "!wasmssa.funcref", "!wasmssa.externref")


@checks("wasmssa.local")
def _holds_a_value(draft: Draft) -> None:
    if str(given := draft.value("type")) not in _VALUES:
        raise mistyped(draft, "type", f"one of {', '.join(_VALUES)}", given)


@inspects("wasmssa.loop")
def _has_a_body(loop: ir.Operation) -> None:
    check_has_block(loop, "body")
