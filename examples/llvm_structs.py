"""An `llvm.func` that finds the centre of mass of an array of structs, and runs on a NumPy array."""

import numpy as np

import opbuild
from opbuild import F64, I64, ir, jit
from opbuild.dialects import llvm

PARTICLE = np.dtype([("mass", np.float64), ("position", np.float64, 2)])


def particle() -> ir.Type:
    """struct { double mass; double position[2]; }"""
    return llvm.struct_type([F64, llvm.array_type(F64, 2)])


def accumulate(total: ir.Value, one: ir.Value) -> ir.Value:
    """Add a particle's mass, and its position weighted by that, to a particle that holds the sums."""
    mass = llvm.extractvalue(one, [0])
    terms = {(0,): mass} | {(1, axis): llvm.fmul(mass, llvm.extractvalue(one, [1, axis])) for axis in range(2)}
    for member, term in terms.items():
        total = llvm.insertvalue(total, llvm.fadd(llvm.extractvalue(total, member), term), member)
    return total


def centre(particles: ir.Value, count: I64, out: ir.Value) -> ir.Value:
    """Store the centre in `out`, which points to two doubles, and return the whole mass."""
    test, step, done = opbuild.add_block([I64, particle()]), opbuild.add_block(), opbuild.add_block()
    llvm.br([llvm.mlir_constant(0, I64), llvm.mlir_zero(particle())], dest=test)
    i, total = test.arguments
    with ir.InsertionPoint(test):
        llvm.cond_br(llvm.icmp(i, count, llvm.ICmpPredicate.SLT), true_dest=step, false_dest=done)
    with ir.InsertionPoint(step):
        one = llvm.load(llvm.getelementptr(particles, [i], particle()), particle())
        llvm.br([llvm.add(i, 1), accumulate(total, one)], dest=test)
    with ir.InsertionPoint(done):
        mass = llvm.extractvalue(total, [0])
        for axis in range(2):
            coordinate = llvm.fdiv(llvm.extractvalue(total, [1, axis]), mass)
            llvm.store(coordinate, llvm.getelementptr(out, [axis], F64))
    return mass


def build() -> ir.Module:
    with opbuild.module() as module:
        llvm.func("centre", llvm.func_type(F64, [llvm.ptr_type(), I64, llvm.ptr_type()]), body=centre)
    return module


if __name__ == "__main__":
    given, found = np.array([(1, (0, 0)), (3, (4, 8))], PARTICLE), np.empty(2)
    print(jit.compile(build(), "centre")(given, len(given), found), found)
