"""Behaviour for a dialect that is defined in ODS, with no C++.

cd examples/ring
opbuild generate Ring.td -o ring_ops
python hooks.py
"""

from ring_ops import ring

import opbuild
from opbuild import VerificationError, define, ir, rewrite


@define.infer
def smaller_ring(op: ring.ReduceOperation) -> ir.Type:
    return ring.residue_type(op.modulus)


@define.verify
def modulus_divides(op: ring.ReduceOperation) -> None:
    whole = ring.ResidueType(op.input.type).modulus
    if op.modulus <= 0 or whole % op.modulus:
        raise VerificationError(f"modulus expects a divisor of {whole}, got {op.modulus}")


@define.fold
def negated_twice(op: ring.NegateOperation) -> ir.Value | None:
    inner = opbuild.producer(op.input, ring.NegateOperation)
    return None if inner is None else inner.input


if __name__ == "__main__":
    with opbuild.module(dialects=[ring]) as module:

        @opbuild.function(ring.residue_type(12))
        def hour_of_shift(hour: ir.Value) -> ir.Value:
            return ring.reduce(ring.negate(ring.negate(hour)), 4)

    rewrite.simplify(module)
    print(module)
