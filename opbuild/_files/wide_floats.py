"""MLIR prints an f80 or an f128 in decimal where that is exact, but parses every decimal number as an f64."""

from __future__ import annotations

import re
from fractions import Fraction

from opbuild._codecs.formats import EXACT, FLOATS, Float
from opbuild._codecs.text import STRING

_NUMBER = r"-?\d+\.\d+(?:[eE][-+]?\d+)?"
_CONSTANT = re.compile(
    rf"{STRING}|(?<![\w.])(?:{_NUMBER}|dense<[^>\"]*>) : (?:\w+<[\dx\[\]]*(?:complex<)?)?(f80|f128)\b".encode()
)


def spelt_exactly(text: bytes) -> bytes:
    """The text, with its bits in the place of each whole number that would otherwise read back as another."""
    if b"f80" not in text and b"f128" not in text:
        return text
    return _CONSTANT.sub(lambda found: _respell(found[0], FLOATS[found[1].decode()]) if found[1] else found[0], text)


def _respell(constant: bytes, format: Float) -> bytes:
    def exact(found: re.Match[bytes]) -> bytes:
        number = Fraction(found[0].decode())
        if abs(number) < EXACT or number.denominator != 1:
            return found[0]
        return b"0x%X" % format.encode(int(number))

    return re.sub(_NUMBER.encode(), exact, constant)
