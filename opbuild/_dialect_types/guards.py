"""Runs the guards on the parameters of types and attributes, which each dialect's rules/<dialect>/guards.py declares.

They refuse what MLIR's parser would abort on, or would silently change.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

from opbuild._errors import Mismatch, expects
from opbuild._ops import rules

Values: TypeAlias = Mapping[str, Any]


class Demand(NamedTuple):
    parameter: str
    expected: str
    test: Callable[[Any, Values], object]
    """Given that parameter's value, unless it has none, and all the values."""


_demands: dict[str, tuple[Demand, ...]] = {}


def guard_parameters(name: str, *demands: Demand) -> None:
    """`name` is as MLIR prints it: "!llvm.struct"."""
    _demands[name] = demands


def check(name: str, values: Values) -> None:
    rules.load(name[1:].partition(".")[0])
    for demand in _demands.get(name, ()):
        if (value := values.get(demand.parameter)) is not None and not demand.test(value, values):
            raise Mismatch(f"{demand.parameter} {expects(demand.expected, value)}")
