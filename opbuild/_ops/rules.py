"""How the modules of `opbuild.rules` attach to ops what ODS doesn't say.

Each decorator takes op names, which may hold shell-style wildcards, or a trait, as in "trait:symbol". All matching
checks run, in the order declared; of the other kinds, the last declared wins.

A rule that takes a `Draft` runs once per distinct signature and its outcome is remembered, so it may depend only on
types and attributes. Whatever depends on the values themselves, or on the surrounding IR, is an `inspects` rule.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeVar

from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.spec import Spec

_Check = TypeVar("_Check", bound=Callable[[Draft], None])
_Results = TypeVar("_Results", bound=Callable[[Draft], Sequence[ir.Type]])
_Arguments = TypeVar("_Arguments", bound=Callable[[Draft, str], Sequence[ir.Type]])
_Count = TypeVar("_Count", bound=Callable[[Draft], int])
_Terminator = TypeVar("_Terminator", bound=Callable[[int], str | None])
_Yields = TypeVar("_Yields", bound=Callable[[list[ir.Type]], Sequence[ir.Type]])
_Inspect = TypeVar("_Inspect", bound=Callable[[ir.Operation], None])

_RULES = "opbuild.rules"
_WILDCARDS = frozenset("*?[")


@dataclass
class Rules:
    completes: list[Callable[[Draft], None]] = field(default_factory=list)
    checks: list[Callable[[Draft], None]] = field(default_factory=list)
    inspects: list[Callable[[ir.Operation], None]] = field(default_factory=list)
    inspects_regions: list[Callable[[ir.Operation], None]] = field(default_factory=list)
    result_types: Callable[[Draft], Sequence[ir.Type]] | None = None
    results_from_body: Callable[[list[ir.Type]], Sequence[ir.Type]] | None = None
    block_arguments: Callable[[Draft, str], Sequence[ir.Type]] | None = None
    required_arguments: Callable[[Draft], int] | None = None
    ignorable_arguments: bool = False
    terminator: Callable[[int], str | None] | None = None
    implied_body: Callable[[ir.Operation], None] | None = None
    fold: Callable[[ir.Operation], Sequence[ir.Value] | None] | None = None


_NONE = Rules()
declared: list[tuple[str, str, object]] = []


def of(spec: Spec) -> Rules:
    return _NONE if "untyped" in spec.traits else _collect(spec)


@cache
def _collect(spec: Spec) -> Rules:
    _load(spec.name.partition(".")[0])
    rules, names = Rules(), {spec.name, *(f"trait:{trait}" for trait in spec.traits)}
    for pattern, kind, rule in declared:
        # fnmatch compiles a regular expression for each pattern, and most patterns are plain names.
        if pattern in names or (not _WILDCARDS.isdisjoint(pattern) and fnmatchcase(spec.name, pattern)):
            if isinstance(collected := getattr(rules, kind), list):
                collected.append(rule)
            else:
                setattr(rules, kind, rule)
    return rules


@cache
def _load(dialect: str) -> None:
    """Rules and guards go by the op's name, so they serve whichever package its builder is from."""
    import_module(f"{_RULES}._guards")
    if dialect.isidentifier() and dialect[0] != "_" and find_spec(name := f"{_RULES}.{dialect}"):
        package = import_module(name)
        if hasattr(package, "__path__") and find_spec(f"{name}.guards"):
            import_module(f"{name}.guards")


def _declare(kind: str, patterns: Sequence[str]) -> Callable[[Any], Any]:
    def decorate(rule: object) -> object:
        declared.extend((pattern, kind, rule) for pattern in patterns)
        _collect.cache_clear()
        return rule

    return decorate


def completes(*ops: str) -> Callable[[_Check], _Check]:
    """Fills in, with `Draft.set`, attributes that a caller may leave out. It runs before all other rules."""
    return _declare("completes", ops)


def checks(*ops: str) -> Callable[[_Check], _Check]:
    """Raises `Draft.refuse(...)` for what MLIR would crash on or wrongly accept. It runs before inference."""
    return _declare("checks", ops)


def result_types(*ops: str) -> Callable[[_Results], _Results]:
    """Gives the types of all results, when none is stated. It runs after the checks."""
    return _declare("result_types", ops)


def results_from_body(*ops: str) -> Callable[[_Yields], _Yields]:
    """Gives the result types, when none is stated, from the operand types of the first region's terminator."""
    return _declare("results_from_body", ops)


def block_arguments(*ops: str) -> Callable[[_Arguments], _Arguments]:
    """Gives the argument types of the entry block of the named region. Without this rule there are none.

    A member of a variadic region is named like "reductions[1]".
    """
    return _declare("block_arguments", ops)


def required_arguments(*ops: str) -> Callable[[_Count], _Count]:
    """Gives how many block arguments a body must take, where it may leave out the rest."""
    return _declare("required_arguments", ops)


def ignorable_arguments(*ops: str) -> None:
    """Declares that a body may have no parameters at all. Its block still gets the arguments."""
    _declare("ignorable_arguments", ops)(True)


def terminator(*ops: str) -> Callable[[_Terminator], _Terminator]:
    """Names the op that ends a body which returned this many values, where the region has no one terminator."""
    return _declare("terminator", ops)


def implied_body(*ops: str) -> Callable[[_Inspect], _Inspect]:
    """Fills the regions of an op that was given no body."""
    return _declare("implied_body", ops)


def inspects(*ops: str) -> Callable[[_Inspect], _Inspect]:
    """Raises a BuildError for an op that is in place and complete, but not yet verified. It runs for every op."""
    return _declare("inspects", ops)


def inspects_regions(*ops: str) -> Callable[[_Inspect], _Inspect]:
    """As `inspects`, for a rule that reads no more of the regions than their arguments' and terminators' types.

    Where opbuild made those blocks and terminators, it may be skipped for a signature and yields that have passed.
    """
    return _declare("inspects_regions", ops)
