"""Moves each pure op out of the loops in which its operands don't change, whatever kind of loop they are.

opbuild opt in.mlir --pass examples/hoist_invariants.py:hoist_invariants
"""

import opbuild
from opbuild import ir, rewrite
from opbuild.interfaces import Loop


def is_invariant(op: opbuild.View, loop: Loop) -> bool:
    used = [*opbuild.operands(op), *opbuild.captured(op)]
    return opbuild.is_pure(op) and all(opbuild.dominates(value, loop) for value in used)


def hoist_invariants(module: ir.Module) -> None:
    # Inner loops first, so that an op can leave several.
    for loop in reversed(list(opbuild.walk(module, Loop))):
        for op in opbuild.walk(loop.body):
            if opbuild.parent(op) == loop and not opbuild.is_terminator(op) and is_invariant(op, loop):
                rewrite.move(op, before=loop)
