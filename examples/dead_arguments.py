"""Removes the unused arguments of blocks and of private functions, and whatever was computed only for them.

opbuild opt in.mlir --pass examples/dead_arguments.py:remove_dead_arguments
"""

import opbuild
from opbuild import ir, rewrite
from opbuild.dialects import func
from opbuild.interfaces import Call, Callee


def has_known_callers(function: Callee) -> bool:
    is_private = isinstance(function, func.FuncOperation) and function.sym_visibility == "private"
    return is_private and all(isinstance(user, Call) for user in opbuild.symbol_users(function))


def remove_unused(function: Callee) -> int:
    blocks = opbuild.blocks(function.body)[0 if has_known_callers(function) else 1 :]
    unused = [argument for block in blocks for argument in block.arguments if not opbuild.users(argument)]
    for argument in unused:
        rewrite.remove_argument(argument)
    return len(unused)


def remove_dead_arguments(module: ir.Module) -> None:
    # What a caller no longer passes may be an argument of its own, or be made from one.
    while sum(remove_unused(function) for function in opbuild.walk(module, Callee)):
        rewrite.simplify(module)
