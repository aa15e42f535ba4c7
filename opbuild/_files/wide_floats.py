"""MLIR prints an f80 or an f128 in decimal where that is exact, but parses every decimal number as an f64."""

from __future__ import annotations

import re
from fractions import Fraction

from opbuild._codecs.formats import FLOATS
from opbuild._codecs.text import STRING

_NUMBER = r"-?\d+\.\d+(?:[eE][-+]?\d+)?"
_CONSTANT = re.compile(
    rf"{STRING}|(?<![\w.])(?:array<(f80|f128):[^>]*>"
    rf"|(?:{_NUMBER}|(?:dense|sparse)<[^>\"]*>) : (?:\w+<[\dx\[\]]*(?:complex<)?)?(f80|f128)\b)".encode()
)


def spelt_exactly(text: bytes) -> bytes:
    """The text, with its bits in the place of each number that would otherwise read back as another."""
    if b"f80" not in text and b"f128" not in text:
        return text
    return _CONSTANT.sub(_respelled, text)


def _respelled(constant: re.Match[bytes]) -> bytes:
    if constant.lastindex is None:
        return constant[0]
    format = FLOATS[constant[constant.lastindex].decode()]

    def exact(found: re.Match[bytes]) -> bytes:
        number = Fraction(found[0].decode())
        bits = format.bits_of(number)
        return found[0] if not number or bits == format.bits_of(float(found[0])) else b"0x%X" % bits

    return re.sub(_NUMBER.encode(), exact, constant[0])
