"""A small language, from its source to numbers, through a dialect of its own. Run it with `python language.py`."""

from front_end import parse
from lowering import lower

from opbuild import jit

SOURCE = """
from typing import NamedTuple

class Fraction(NamedTuple):
    top: int
    bottom: int

class Range(NamedTuple):
    low: Fraction
    high: Fraction

def gcd(a: int, b: int) -> int:
    while b != 0:
        rest = a % b
        a = b
        b = rest
    return a

def middle(r: Range) -> Fraction:
    top = r.low.top * r.high.bottom + r.high.top * r.low.bottom
    bottom = (1 + 1) * r.low.bottom * r.high.bottom
    common = gcd(top, bottom)
    return Fraction(top // common, bottom // common)

def root(n: int, steps: int) -> Fraction:
    if n < 0:
        return Fraction(-1, 1)
    r = Range(Fraction(0, 1), Fraction(n + 1, 1))
    while steps > 0:
        m = middle(r)
        error = m.top * m.top - n * m.bottom * m.bottom
        if error == 0:
            return m
        if error < 0:
            r = Range(m, r.high)
        else:
            r = Range(r.low, m)
        steps = steps - 1
    return middle(r)
"""

if __name__ == "__main__":
    program = parse(SOURCE)
    print(program)
    lower(program)
    print(*jit.compile(program, "root")(2, 20), sep=" / ")
