"""Prints the CPU time of long chains of dependent rewrites: `python -m tests.passes.chains`."""

import time

import opbuild
from opbuild import rewrite
from opbuild.dialects import arith
from tests.passes.support import function, parse


def fold(op: arith.AddIOperation):
    total = opbuild.constant_value(op.lhs)
    return None if total is None else arith.constant(total + 1, op.result.type)


def unroll(op: arith.MulIOperation):
    count = opbuild.constant_value(op.rhs)
    return op.lhs if count == 1 else arith.addi(arith.muli(op.lhs, arith.constant(count - 1, op.lhs.type)), op.lhs)


def seconds(body, pattern, length):
    module, start = parse(function(body)), time.process_time()
    assert rewrite.apply(module, [pattern], limit=length) == length
    return time.process_time() - start


if __name__ == "__main__":
    for length in (5_000, 10_000, 20_000, 40_000):
        steps = "".join(f"%v{n + 1} = arith.addi %v{n}, %x : i32\n" for n in range(length))
        sums = f"%v0 = arith.constant 0 : i32\n {steps} return %v{length} : i32"
        product = f"%n = arith.constant {length} : i32\n %p = arith.muli %x, %n : i32\n return %p : i32"
        print(f"{length}: fold {seconds(sums, fold, length):.1f} s, unroll {seconds(product, unroll, length):.1f} s")
