"""The common maths functions as straight-line arithmetic, which LLVM can vectorise where it can't a call of C's.

Each is within 4 units in the last place, with or without fused multiply-adds, and right at the ends of its range.
"""

from __future__ import annotations

import math as pymath
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce

from opbuild._api.reading import constant_value
from opbuild._codecs.formats import FLOATS
from opbuild._host.bindings import ir
from opbuild.dialects import arith, math
from opbuild.jit._ir import Expansion, constant, element_of, expand, with_element
from opbuild.jit._nests import is_in_body

_CONTRACT = arith.FastMathFlags.CONTRACT
_Is = arith.CmpFPredicate
# ln 2 in two parts, the first so short that its product with any exponent is exact.
_LN2 = {"f32": (0.693359375, -2.1219444005469057e-4), "f64": (0.6931471803691238, 1.9082149292705877e-10)}
# Fitted by weighted least squares: erf(x) / x - 1 in x * x below 1, and log(erfc(x)) in x - 1 from there to 4.
_ERF_NEAR = (0.128379166, -0.376126269, 0.112835973, -0.0268543242, 0.00518930358, -0.00080187822, 7.88225508e-05)
_ERF_FAR = (-1.84960552, -2.63896683, -0.843118235, -0.041501021, 0.00989132589, -0.00182638249, 0.000185603923)


class _Numbers:
    """Arithmetic in one type, of scalars or of vectors."""

    def __init__(self, type: ir.Type) -> None:
        self.type, self.format = type, FLOATS[str(element_of(type))]
        self.is_single = self.format.name == "f32"
        self.bits = with_element(type, ir.IntegerType.get_signless(32 if self.is_single else 64))
        self.ln2 = _LN2[self.format.name]

    def of(self, number: float | ir.Value) -> ir.Value:
        return number if isinstance(number, ir.Value) else constant(float(number), self.type)

    def whole(self, number: int) -> ir.Value:
        return constant(number, self.bits)

    def add(self, left: ir.Value, right: float | ir.Value) -> ir.Value:
        return arith.addf(left, self.of(right))

    def times(self, left: ir.Value, right: float | ir.Value) -> ir.Value:
        return arith.mulf(left, self.of(right))

    def times_plus(self, left: ir.Value, right: float | ir.Value, term: float | ir.Value) -> ir.Value:
        return arith.addf(arith.mulf(left, self.of(right), fastmath=_CONTRACT), self.of(term), fastmath=_CONTRACT)

    def polynomial(self, x: ir.Value, coefficients: Sequence[float]) -> ir.Value:
        """From the constant term up."""
        total = self.of(coefficients[-1])
        for each in reversed(coefficients[:-1]):
            total = self.times_plus(total, x, each)
        return total

    def test(self, x: ir.Value, predicate: arith.CmpFPredicate, bound: float) -> ir.Value:
        return arith.cmpf(x, self.of(bound), predicate)

    def choose(self, condition: ir.Value, then: float | ir.Value, otherwise: float | ir.Value) -> ir.Value:
        return arith.select(condition, self.of(then), self.of(otherwise))

    def at_most(self, x: ir.Value, bound: float) -> ir.Value:
        """NaN stays."""
        return self.choose(self.test(x, _Is.OGT, bound), bound, x)

    def power_of_two(self, n: ir.Value) -> ir.Value:
        biased = arith.addi(n, self.whole(self.format.bias))
        return arith.bitcast(arith.shli(biased, self.whole(self.format.fraction)), self.type)

    def split(self, x: ir.Value) -> tuple[ir.Value, ir.Value]:
        """The integer n and the small q for which exp(x) is 2**n * (1 + q)."""
        # Adding this leaves a rounded integer in the lowest bits.
        shift = self.of(1.5 * 2**self.format.fraction)
        shifted = self.times_plus(x, 1 / pymath.log(2), shift)
        n = arith.subf(shifted, shift)
        r = self.times_plus(n, -self.ln2[1], self.times_plus(n, -self.ln2[0], x))
        series = self.polynomial(r, [1 / pymath.factorial(k) for k in range(2, 8 if self.is_single else 14)])
        exponent = arith.subi(arith.bitcast(shifted, self.bits), arith.bitcast(shift, self.bits))
        return exponent, self.times_plus(self.times(r, r), series, r)

    @property
    def overflow(self) -> float:
        """Just past the greatest x whose exp is finite."""
        return (self.format.bias + 1.25) * pymath.log(2)


def _exp(f: _Numbers, x: ir.Value) -> ir.Value:
    # Multiplying down to 0 is slow on many processors, and masks are full of -inf.
    vanishes = f.test(x, _Is.OLT, -(f.format.bias + f.format.fraction + 0.25) * pymath.log(2))
    n, q = f.split(f.choose(vanishes, 0, f.at_most(x, f.overflow)))
    # In two steps, since 2**n itself may be out of range.
    half = arith.shrsi(n, f.whole(1))
    return f.choose(
        vanishes, 0, f.times(f.times(f.add(q, 1), f.power_of_two(half)), f.power_of_two(arith.subi(n, half)))
    )


def _expm1(f: _Numbers, x: ir.Value) -> ir.Value:
    n, q = f.split(f.choose(f.test(x, _Is.OLT, -40), -40, f.at_most(x, f.overflow)))
    half = f.power_of_two(arith.subi(n, f.whole(1)))
    return f.choose(f.test(math.absf(x), _Is.OLT, 2.0**-60), x, f.times(f.times_plus(half, q, f.add(half, -0.5)), 2))


def _tanh(f: _Numbers, x: ir.Value) -> ir.Value:
    n, q = f.split(f.times(f.at_most(math.absf(x), 20), 2))
    scale = f.power_of_two(n)
    grown = f.times_plus(scale, q, f.add(scale, -1))
    return math.copysign(arith.divf(grown, f.add(grown, 2)), x)


def _log(f: _Numbers, x: ir.Value) -> ir.Value:
    fraction = f.format.fraction
    is_subnormal = f.test(x, _Is.OLT, 2.0**f.format.least_power)
    bits = arith.bitcast(f.choose(is_subnormal, f.times(x, 2.0**fraction), x), f.bits)
    # x is 2**n * (1 + m), with 1 + m between the square roots of a half and of 2.
    n = arith.shrsi(arith.subi(bits, arith.bitcast(f.of(0.5**0.5), f.bits)), f.whole(fraction))
    m = f.add(arith.bitcast(arith.subi(bits, arith.shli(n, f.whole(fraction))), f.type), -1)
    short = n if f.is_single else arith.trunci(n, with_element(f.type, ir.IntegerType.get_signless(32)))
    exponent = f.add(arith.sitofp(short, f.type), f.choose(is_subnormal, -fraction, 0))
    # log(1 + m) is 2 * atanh(s), whose first term is m - s * m.
    s = arith.divf(m, f.add(m, 2))
    square = f.times(s, s)
    series = f.polynomial(square, [2 / k for k in range(3, 11 if f.is_single else 23, 2)])
    small = f.times_plus(s, f.times_plus(square, series, arith.negf(m)), f.times(exponent, f.ln2[1]))
    result = f.times_plus(exponent, f.ln2[0], f.add(m, small))
    result = f.choose(f.test(x, _Is.OEQ, 0), -pymath.inf, f.choose(f.test(x, _Is.OEQ, pymath.inf), x, result))
    return f.choose(f.test(x, _Is.ULT, 0), pymath.nan, result)


def _erf(f: _Numbers, x: ir.Value) -> ir.Value:
    size = f.at_most(math.absf(x), 4)
    near = f.times_plus(size, f.polynomial(f.times(size, size), _ERF_NEAR), size)
    n, q = f.split(f.polynomial(f.add(size, -1), _ERF_FAR))
    scale = f.power_of_two(n)
    far = arith.subf(f.of(1), f.times_plus(scale, q, scale))
    return math.copysign(f.choose(f.test(size, _Is.OLT, 1), near, far), x)


def _expansion(
    function: Callable[[_Numbers, ir.Value], ir.Value], names: Sequence[str], operation: ir.Operation
) -> list[ir.Value] | None:
    x = operation.operands[0]
    name = str(element_of(x.type))
    # A single number is left to C's function, which gives the bits that other programs on this machine do.
    if name not in names or not (isinstance(x.type, ir.VectorType) or is_in_body(operation)):
        return None
    if name in ("f32", "f64"):
        return [function(_Numbers(x.type), x)]
    single = with_element(x.type, ir.F32Type.get())
    return [arith.truncf(function(_Numbers(single), arith.extf(x, single)), x.type)]


def _power(operation: ir.Operation) -> list[ir.Value] | None:
    x, exponent = operation.operands[0], constant_value(operation.operands[1]) if is_in_body(operation) else None
    if exponent not in (2, 3, 4) or not isinstance(exponent, int | float):
        return None
    return [reduce(lambda product, _: arith.mulf(product, x), range(int(exponent) - 1), x)]


_SHORT = ("f16", "bf16", "f32")
_EXPANSIONS: Mapping[str, Expansion] = {
    "math.erf": partial(_expansion, _erf, _SHORT),
    "math.exp": partial(_expansion, _exp, (*_SHORT, "f64")),
    "math.expm1": partial(_expansion, _expm1, (*_SHORT, "f64")),
    "math.log": partial(_expansion, _log, (*_SHORT, "f64")),
    "math.powf": _power,
    "math.tanh": partial(_expansion, _tanh, (*_SHORT, "f64")),
}


def inline_maths(module: ir.Module) -> None:
    expand(module, _EXPANSIONS)
