"""Splits each complex number into two floats. Functions, calls, branches and loops need no patterns.

opbuild opt in.mlir --pass examples/split_complex.py:split_complex
"""

from opbuild import ir, rewrite
from opbuild.dialects import arith, complex


def split(type: ir.Type) -> list[ir.Type] | None:
    return [type.element_type] * 2 if isinstance(type, ir.ComplexType) else None


def create(op: complex.CreateOperation) -> list[ir.Value]:
    return [op.real, op.imaginary]


def pick(op: complex.ReOperation | complex.ImOperation) -> ir.Value:
    real, imaginary = rewrite.parts(op.complex)
    return real if isinstance(op, complex.ReOperation) else imaginary


def multiply(op: complex.MulOperation) -> list[ir.Value]:
    (a, b), (c, d) = rewrite.parts(op.lhs), rewrite.parts(op.rhs)
    return [arith.subf(arith.mulf(a, c), arith.mulf(b, d)), arith.addf(arith.mulf(a, d), arith.mulf(b, c))]


def split_complex(module: ir.Module) -> None:
    rewrite.convert(module, [create, pick, multiply], types=split, illegal=[complex])
