"""Sizes that aren't plain numbers, and arithmetic on them.

Every size is an `int`. One that isn't static equals DYNAMIC, so only code that asks sees any more of it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from math import gcd
from operator import and_
from typing import Final, NamedTuple, Self, TypeAlias

DYNAMIC: Final = -(2**63)
"""A size that is known only at run time, and of which nothing more is known."""


class _Open(int):
    def __eq__(self, other: object) -> bool:
        return True

    def __ne__(self, other: object) -> bool:
        return False

    __hash__ = int.__hash__


OPEN: Final[int] = _Open(DYNAMIC)
"""What a type checker can't see: it may be any size, static or dynamic. It equals them all, and so contradicts none."""


@dataclass(frozen=True)
class Symbol:
    """One unknown size. The key tells it from others: a NewType, a type variable, or the value that holds it."""

    key: Hashable
    name: str | None = field(default=None, compare=False)
    rigid: bool = field(default=False, compare=False)
    """Whether code must be right for every size that it may stand for, as it must be for a type checker."""


Factors: TypeAlias = frozenset[tuple[Symbol, int]]
"""Symbols and their powers."""
Terms: TypeAlias = Mapping[Factors, int]
"""A polynomial: the coefficients of its terms, none of which is 0."""

_NONE: Final[Factors] = frozenset()


class Symbolic(int):
    """A dynamic size that is a sum of products of symbols. It may have none, and so be dynamic and yet known."""

    terms: Terms

    def __new__(cls, terms: Terms) -> Self:
        size = super().__new__(cls, DYNAMIC)
        size.terms = {factors: number for factors, number in terms.items() if number}
        return size

    @property
    def name(self) -> str:
        """As an annotation spells it."""
        products = [_nested("Product", [_name(each) for each in term]) for term in written(self)]
        return _nested("Sum", products or ["0"])


class Named(Symbolic):
    """A size that is one symbol."""

    def __new__(cls, name: str | None, key: Hashable = None, *, rigid: bool = False) -> Self:
        return super().__new__(cls, {frozenset({(Symbol(name if key is None else key, name, rigid), 1)}): 1})


def written(size: Symbolic) -> list[list[Symbol | int]]:
    """The factors of each term, in the one order that equal sizes share."""
    terms: list[list[Symbol | int]] = []
    for factors, number in size.terms.items():
        named = sorted(Counter(dict(factors)).elements(), key=_name)
        terms.append([*([number] if number != 1 or not named else []), *named])

    def order(term: list[Symbol | int]) -> tuple[bool, bool, list[str]]:
        names = [_name(each) for each in term if isinstance(each, Symbol)]
        return isinstance(term[0], int) and term[0] < 0, not names, names

    return sorted(terms, key=order)


def _name(factor: Symbol | int) -> str:
    return str(factor) if isinstance(factor, int) else factor.name or "?"


def _nested(operation: str, parts: list[str]) -> str:
    return reduce(lambda left, right: f"{operation}[{left}, {right}]", parts)


# What is known of one size


def is_static(size: int) -> bool:
    return type(size) is int and size != DYNAMIC


def is_vague(size: int) -> bool:
    """Whether a size is DYNAMIC or OPEN, which can't even be known to equal themselves."""
    return not is_static(size) and not isinstance(size, Symbolic)


def symbols(size: int) -> set[Symbol]:
    return {symbol for factors in size.terms for symbol, _ in factors} if isinstance(size, Symbolic) else set()


def is_named(size: int) -> bool:
    """Whether an annotation could spell a dynamic size."""
    return bool(found := symbols(size)) and all(each.name is not None for each in found)


def is_rigid(size: int) -> bool:
    return bool(found := symbols(size)) and all(each.rigid for each in found)


def lone(size: int) -> Symbol | None:
    """The symbol that is all of a size."""
    found = symbols(size)
    return next((each for each in found if _terms(size) == {frozenset({(each, 1)}): 1}), None)


def settled(size: int) -> int:
    """The number that a dynamic size is known to be, or else the size itself."""
    return size.terms.get(_NONE, 0) if isinstance(size, Symbolic) and not symbols(size) else size


def is_negative(size: int) -> bool:
    """Whether it is below zero whenever its symbols are above."""
    return not is_vague(size) and bool(terms := _terms(size)) and max(terms.values()) < 0


def same(one: int, other: int) -> bool:
    """Whether two sizes are known to be equal."""
    return not is_vague(one) and not is_vague(other) and _terms(one) == _terms(other)


# Arithmetic. The result is static only if all the operands are.


def add(*sizes: int) -> int:
    if len(counting := [size for size in sizes if size is OPEN or size != 0]) == 1:
        return counting[0]
    terms = Counter[Factors]()
    for size in sizes:
        terms.update(_terms(size))
    return _result(terms, sizes)


def subtract(one: int, other: int) -> int:
    return add(one, multiply(-1, other))


def multiply(*sizes: int) -> int:
    if len(counting := [size for size in sizes if size is OPEN or size != 1]) == 1:
        return counting[0]
    terms: Terms = {_NONE: 1}
    for size in sizes:
        products = Counter[Factors]()
        for left, a in terms.items():
            for right, b in _terms(size).items():
                products[frozenset((_powers(left) + _powers(right)).items())] += a * b
        terms = products
    return _result(terms, sizes)


def divide(whole: int, part: int) -> int | None:
    """The exact quotient, if there is one whatever the symbols stand for."""
    if is_vague(whole) or is_vague(part) or not _terms(part):
        return None
    order = list(symbols(whole) | symbols(part))

    def leading(size: int) -> tuple[Factors, int]:
        return max(_terms(size).items(), key=lambda term: [_powers(term[0])[each] for each in order])

    quotient, (below, divisor) = 0, leading(part)
    while _terms(whole):
        above, number = leading(whole)
        if number % divisor or not _powers(below) <= _powers(above):
            return None
        step = _result({frozenset((_powers(above) - _powers(below)).items()): number // divisor}, (whole, part))
        quotient, whole = add(quotient, step), subtract(whole, multiply(step, part))
    return quotient


def cancel(one: int, other: int) -> tuple[int, int]:
    """Two sizes, neither of them vague, without the number and the symbols that all their terms share."""
    terms = [*_terms(one).items(), *_terms(other).items()]
    if not _terms(one) or not _terms(other):
        return one, other
    shared = frozenset(reduce(and_, (_powers(factors) for factors, _ in terms)).items())
    common = Symbolic({shared: gcd(*(number for _, number in terms))})
    left, right = (settled(divide(each, common) or 0) for each in (one, other))
    return left, right


def content(size: int) -> int:
    """The largest number that is known to divide a size."""
    return gcd(*_terms(size).values())


def substitute(size: int, meaning: Callable[[Symbol], int | None]) -> int:
    """A size with others in the place of those of its symbols that have a meaning."""
    if not isinstance(size, Symbolic):
        return size

    def factor(each: Symbol | int) -> int:
        if isinstance(each, int):
            return each
        return Symbolic({frozenset({(each, 1)}): 1}) if (given := meaning(each)) is None else given

    return add(*(multiply(*map(factor, term)) for term in written(size)))


class Line(NamedTuple):
    """`start + step * unknown`."""

    start: int
    step: int


def line(size: int, unknown: Symbol, known: Mapping[Symbol, int]) -> Line | None:
    """How a size grows with one of its symbols, if it does so evenly."""
    first, second, third = (substitute(size, {**known, unknown: number}.get) for number in range(3))
    step = settled(subtract(second, first))
    return Line(settled(first), step) if same(subtract(third, second), step) and not same(step, 0) else None


def _terms(size: int) -> Terms:
    return size.terms if isinstance(size, Symbolic) else {_NONE: size} if is_static(size) and size else {}


def _powers(factors: Factors) -> Counter[Symbol]:
    return Counter(dict(factors))


def _result(terms: Terms, operands: Iterable[int]) -> int:
    operands = list(operands)
    if vague := [size for size in operands if is_vague(size)]:
        return OPEN if any(size is OPEN for size in vague) else DYNAMIC
    return terms.get(_NONE, 0) if all(map(is_static, operands)) else Symbolic(terms)
