"""Holds the sizes of one call to the names that its annotations give them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from opbuild._errors import Mismatch
from opbuild._shapes import algebra
from opbuild._shapes.algebra import Symbol, Symbolic, is_static, is_vague, lone, same, settled, symbols
from opbuild._shapes.sizes import clash, conflict, show_name


class Dimension(NamedTuple):
    owner: str
    """Such as "parameter x"."""
    number: int
    annotated: int
    size: int

    def __str__(self) -> str:
        return f"{self.owner} has size {show_name(self.size)} in dimension {self.number}"


class Binding:
    """What each name stands for. A refusal is a `Mismatch` that starts with a dimension's owner."""

    def __init__(self, given: Iterable[Dimension]) -> None:
        given = list(given)
        self._meanings: dict[Symbol, int] = {}
        self._sources: dict[Symbol, Dimension] = {}
        # The given sizes' own symbols, where two arguments share a name and so must have one size.
        self._aliases: dict[Symbol, int] = {}
        self._numbers = {1, *(each.size for each in given if is_static(each.size))}
        self._symbols = {symbol for each in given for symbol in symbols(each.size)}
        # A static size says more than a dynamic one, and a lone name more than a sum.
        for each in sorted(given, key=lambda each: (lone(each.annotated) is None, not is_static(each.size))):
            self._bind(each)

    def _bind(self, given: Dimension) -> None:
        if (expected := self._expected(given)) is None:
            return
        if conflict(expected, given.size) or clash(expected, given.size):
            raise self._refusal(given, expected)
        if not same(expected := self._plain(expected), size := self._plain(given.size)):
            if (alias := lone(size)) is not None and not is_vague(expected) and alias not in symbols(expected):
                self._aliases[alias] = expected
            else:
                self._symbols -= symbols(size) | symbols(expected)

    def check(self, result: Dimension) -> None:
        """Refuse a size that is made of the given ones, and isn't what its annotation makes of them."""
        if (expected := self._expected(result)) is None:
            return
        wanted, size = self._plain(expected), self._plain(result.size)
        if is_vague(wanted) or is_vague(size) or same(wanted, size):
            return
        is_explained = size in self._numbers if is_static(size) else symbols(size) <= self._symbols
        if conflict(wanted, size) or clash(wanted, size) or (is_explained and symbols(wanted) <= self._symbols):
            raise self._refusal(result, expected)

    def _plain(self, size: int) -> int:
        while symbols(size) & self._aliases.keys():
            size = algebra.substitute(size, self._aliases.get)
        return settled(size)

    def _expected(self, dimension: Dimension) -> int | None:
        """The size that the names give a dimension. If one of them is new, the dimension gives it a size instead."""
        new = symbols(dimension.annotated) - self._meanings.keys()
        if not new:
            is_made_of_names = isinstance(dimension.annotated, Symbolic)
            return algebra.substitute(dimension.annotated, self._meanings.get) if is_made_of_names else None
        name, *others = new
        if others or (line := algebra.line(dimension.annotated, name, self._meanings)) is None:
            return None
        step, left = line.step, algebra.subtract(dimension.size, line.start)
        found = dimension.size if lone(dimension.annotated) else algebra.divide(left, step)
        if is_static(left) and is_static(step) and (found is None or found < 0):
            raise Mismatch(f"{dimension}, which can't be {show_name(dimension.annotated)}{self._reasons(dimension)}")
        if found is not None:
            self._meanings[name], self._sources[name] = found, dimension
        return None

    def _refusal(self, dimension: Dimension, expected: int) -> Mismatch:
        name = show_name(dimension.annotated)
        if (symbol := lone(dimension.annotated)) is not None and lone((source := self._sources[symbol]).annotated):
            other = "another size, " if show_name(expected) == show_name(dimension.size) else ""
            return Mismatch(f"{dimension}, for {name}, but that is {other}{self._origin(source)}")
        amount = f", which is {show_name(expected)}" if show_name(expected) not in (name, "?") else ""
        return Mismatch(f"{dimension}, which isn't {name}{amount}{self._reasons(dimension)}")

    def _origin(self, source: Dimension) -> str:
        return f"{show_name(source.size)}, from dimension {source.number} of {source.owner}"

    def _reasons(self, dimension: Dimension) -> str:
        known = [each for each in symbols(dimension.annotated) if is_static(self._meanings.get(each, algebra.OPEN))]
        listed = " and ".join(sorted(f"{each.name} is {self._meanings[each]}" for each in known))
        return f", as {listed}" if listed else ""
