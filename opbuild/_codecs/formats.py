"""MLIR's number types as plain data: what each can hold, and its bits. None of this needs a Context."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from typing import Literal

from opbuild._codecs.base import MAX_BITS
from opbuild._errors import Mismatch, describe, expects

Number = int | float | complex

EXACT = 2**53  # up to here, every integer is a Python float


@dataclass(frozen=True)
class Integer:
    name: str
    width: int
    low: int
    high: int

    def fit(self, value: object) -> int:
        """The value, if the type holds it. Only a one-bit type takes a bool."""
        if (type(value) is int and self.low <= value <= self.high) or (type(value) is bool and self.width == 1):
            return value
        raise expects(f"an {self.name}", value)

    def encode(self, value: object) -> int:
        return self.fit(value) & ((1 << self.width) - 1)

    def decode(self, bits: int) -> int:
        """A signless type reads as signed, as MLIR prints it, except that i1 is a bool."""
        bits &= (1 << self.width) - 1
        if self.name == "i1":
            return bool(bits)
        return bits - (1 << self.width) if self.low and bits >> (self.width - 1) else bits


@dataclass(frozen=True)
class Float:
    name: str
    exponent: int
    fraction: int
    bias: int
    # Where NaN is: with the infinities as in IEEE 754, at all ones, in the place of -0.0, or nowhere.
    special: Literal["ieee", "ones", "zero", "none"] = "ieee"
    signed: bool = True
    leading_bit: bool = False

    @cached_property
    def sign(self) -> int:
        return 1 << (self.exponent + self.fraction)

    @cached_property
    def largest(self) -> int:
        """The bits of the largest finite value. Infinity, where there is one, comes next."""
        return self.sign - 1 - {"ieee": 1 << self.fraction, "ones": 1}.get(self.special, 0)

    @cached_property
    def least_power(self) -> int:
        """The exponent of the smallest normal number. The one unsigned type has no subnormals, and no zero."""
        return int(self.signed) - self.bias

    @cached_property
    def nan(self) -> int:
        return self.largest + 1 + (1 << (self.fraction - 1) if self.special == "ieee" else 0)

    def fit(self, value: object) -> float:
        """The value as a float, if rounding is all that it takes for the type to hold it.

        An integer is rounded straight to the type's precision, and stays an int if that is more than a float's.
        """
        if type(value) is not float and type(value) is not int:
            raise expects(f"a number for {self.name}", value)
        if type(value) is int and abs(value) > EXACT:
            dropped = max(value.bit_length() - self.fraction - 1, 0)
            whole = round(Fraction(value, 1 << dropped)) << dropped
            if self._round(whole) > self.largest or (whole < 0 and not self.signed):
                raise self.refusal(value)
            return whole if self.fraction > F64.fraction else float(whole)
        number = float(value)
        if math.isnan(number):
            held = self.special != "none"
        elif math.isinf(number):
            held = self.special == "ieee"
        else:
            held = self._round(number) <= self.largest and (self.signed or number >= 2.0**-self.bias)
        if not held:
            raise self.refusal(value)
        return number

    def refusal(self, value: object) -> Mismatch:
        return Mismatch(f"got {describe(value)}, which {self.name} can't hold")

    def _round(self, number: float | Fraction) -> int:
        if not number:
            return 0
        if type(number) is float:
            power = max(math.frexp(number)[1] - 1, self.least_power)
            digits = round(math.ldexp(abs(number), self.fraction - power))
        else:
            size = abs(Fraction(number))
            power = size.numerator.bit_length() - size.denominator.bit_length()
            power = max(power - (size < Fraction(2) ** power), self.least_power)
            digits = round(size * Fraction(2) ** (self.fraction - power))
        return ((power + self.bias - 1) << self.fraction) + digits

    def encode(self, value: object) -> int:
        return self.bits_of(self.fit(value))

    def bits_of(self, number: float | Fraction) -> int:
        """`encode`, for a number that is known to fit."""
        finite = type(number) is not float or math.isfinite(number)
        bits = self._round(number) if finite else self.nan if math.isnan(number) else self.largest + 1
        negative = math.copysign(1, number) < 0 if type(number) is float else number < 0
        if negative and self.signed and (bits or self.special != "zero"):
            bits |= self.sign
        if self.leading_bit:
            high, low = divmod(bits, 1 << self.fraction)
            bits = (high * 2 + bool(high % (1 << self.exponent))) << self.fraction | low
        return bits

    def decode(self, bits: int) -> float:
        """The nearest Python float, or the int itself for a whole number that no float equals."""
        if self.leading_bit:
            bits = bits >> (self.fraction + 1) << self.fraction | bits % (1 << self.fraction)
        negative, bits = bits & self.sign, bits % self.sign
        power, fraction = divmod(bits, 1 << self.fraction)
        if bits > self.largest or (self.special == "zero" and negative and not bits):
            number = math.inf if self.special == "ieee" and not fraction else math.nan
        else:
            normal = power > 0 or not self.signed
            digits, scale = fraction | normal << self.fraction, power + (not normal) - self.bias - self.fraction
            try:
                number = math.ldexp(digits, scale)
            except OverflowError:
                raise Mismatch(f"holds an {self.name} that is too large for a Python float") from None
            if number >= EXACT and (exact := digits * Fraction(2) ** scale) != number and exact.denominator == 1:
                number = int(exact)
        return -number if negative else number


@dataclass(frozen=True)
class Complex:
    name: str
    part: Integer | Float

    def split(self, value: Number) -> tuple[object, object]:
        if type(value) is not complex:
            return value, 0
        if isinstance(self.part, Integer) and value.real.is_integer() and value.imag.is_integer():
            return int(value.real), int(value.imag)
        return value.real, value.imag


FLOATS = {
    entry.name: entry
    for entry in (
        Float("f16", 5, 10, 15),
        Float("bf16", 8, 7, 127),
        Float("tf32", 8, 10, 127),
        Float("f32", 8, 23, 127),
        Float("f64", 11, 52, 1023),
        Float("f80", 15, 63, 16383, leading_bit=True),
        Float("f128", 15, 112, 16383),
        Float("f8E5M2", 5, 2, 15),
        Float("f8E4M3", 4, 3, 7),
        Float("f8E3M4", 3, 4, 3),
        Float("f8E4M3FN", 4, 3, 7, "ones"),
        Float("f8E5M2FNUZ", 5, 2, 16, "zero"),
        Float("f8E4M3FNUZ", 4, 3, 8, "zero"),
        Float("f8E4M3B11FNUZ", 4, 3, 11, "zero"),
        Float("f8E8M0FNU", 8, 0, 127, "ones", signed=False),
        Float("f6E2M3FN", 2, 3, 1, "none"),
        Float("f6E3M2FN", 3, 2, 3, "none"),
        Float("f4E2M1FN", 2, 1, 1, "none"),
    )
}

STRUCT_CODES = {"f16": "e", "f32": "f", "f64": "d", "i8": "b", "i16": "h", "i32": "i", "i64": "q", "index": "q"}

Format = Integer | Float | Complex


@cache
def format_of(name: str) -> Format | None:
    """The format of a type as MLIR spells it; None unless it is a type of numbers."""
    if name == "index":
        return Integer(name, 64, -(2**63), 2**63 - 1)
    if match := re.fullmatch(r"([su]?)i(\d+)", name):
        width = int(match[2])
        if width > MAX_BITS:
            raise Mismatch(f"is of type {name}, and the limit for a constant is {MAX_BITS} bits")
        half = 1 << width >> 1
        return Integer(
            name, width, 0 if match[1] == "u" else -half, max((half if match[1] == "s" else 2 * half) - 1, 0)
        )
    if (match := re.fullmatch(r"complex<(\w+)>", name)) and isinstance(part := format_of(match[1]), Integer | Float):
        return Complex(name, part)
    return FLOATS.get(name)


def signed(width: int) -> Integer:
    """A signless type where nobody asked for unsigned values, so that one would silently read back as negative."""
    return Integer(f"i{width}", width, -(2 ** (width - 1)), 2 ** (width - 1) - 1)


I64 = signed(64)
F64 = FLOATS["f64"]
