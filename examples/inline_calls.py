"""Inlines every call of a private function, and removes the functions that are then unused.

opbuild opt in.mlir --pass examples/inline_calls.py:inline_calls
"""

import opbuild
from opbuild import ir, rewrite
from opbuild.dialects import func


def is_recursive(function: func.FuncOperation, callers: tuple[func.FuncOperation, ...] = ()) -> bool:
    callees = (opbuild.lookup(call, call.callee) for call in opbuild.walk(function, func.CallOperation))
    chain = (*callers, function)
    return any(each in chain or is_recursive(each, chain) for each in callees if isinstance(each, func.FuncOperation))


def inline_call(call: func.CallOperation) -> tuple[ir.Value, ...] | None:
    callee = opbuild.lookup(call, call.callee)
    if not isinstance(callee, func.FuncOperation) or callee.sym_visibility != "private":
        return None
    return rewrite.inline_call(call) if opbuild.blocks(callee.body) and not is_recursive(callee) else None


def inline_calls(module: ir.Module) -> None:
    rewrite.apply(module, [inline_call])
    for function in opbuild.walk(module, func.FuncOperation):
        if function.sym_visibility == "private" and not opbuild.symbol_users(function):
            rewrite.erase(function)
