"""The rules of the func dialect."""

from __future__ import annotations

from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.rules import block_arguments, checks, result_types


def _signature(draft: Draft, field: str, type: ir.Type) -> ir.FunctionType:
    if not isinstance(type, ir.FunctionType):
        raise draft.refuse(field, f"expects a function type, got {type}")
    return type


@checks("func.func")
def _has_a_function_type(draft: Draft) -> None:
    _signature(draft, "function_type", draft.value("function_type"))


@block_arguments("func.func")
def _inputs(draft: Draft, region: str) -> list[ir.Type]:
    return list(_signature(draft, "function_type", draft.value("function_type")).inputs)


@result_types("func.call_indirect")
def _results_of_the_callee(draft: Draft) -> list[ir.Type]:
    return list(_signature(draft, "callee", draft.type("callee")).results)
