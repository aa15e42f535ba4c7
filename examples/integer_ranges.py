"""Finds the range of each i32, and decides the signed `<` comparisons that the ranges settle.

opbuild opt in.mlir --pass examples/integer_ranges.py:decide_comparisons
"""

import opbuild
from opbuild import analysis, ir, rewrite, types
from opbuild.dialects import arith

ANY = (-(2**31), 2**31 - 1)


def transfer(op: opbuild.View, ranges: list[tuple[int, int]]) -> list[tuple[int, int]] | None:
    match op, ranges:
        case arith.ConstantOperation(value=int(number)), []:
            low, high = number, number
        case arith.AddIOperation(), [(a, b), (c, d)]:
            low, high = a + c, b + d
        case arith.RemUIOperation(), [_, (c, d)] if c > 0:
            low, high = 0, d - 1
        case _:
            return None
    wraps = low < ANY[0] or high > ANY[1]
    return None if wraps or op.result.type != types.i32() else [(low, high)]


def decide_comparisons(module: ir.Module) -> None:
    ranges = analysis.propagate(module, transfer, lambda x, y: (min(x[0], y[0]), max(x[1], y[1])), ANY)

    def decide(op: arith.CmpIOperation) -> ir.Value | None:
        (a, b), (c, d) = ranges.get(op.lhs, ANY), ranges.get(op.rhs, ANY)
        if op.predicate != arith.CmpIPredicate.SLT or op.lhs.type != types.i32() or (b >= c and a < d):
            return None
        opbuild.remark(op, f"[{a}, {b}] < [{c}, {d}] is always {b < c}")
        return arith.constant(b < c, opbuild.I1)

    rewrite.apply(module, [decide])
