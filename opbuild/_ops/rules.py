"""How the modules of `opbuild.rules` attach to ops what ODS doesn't say.

Each decorator takes op names, which may hold shell-style wildcards, or a trait, as in "trait:symbol". All matching
checks run, in the order declared; of the other kinds, the last declared wins.

A rule that takes a `Draft` reads types and attributes, before the op exists. Whatever depends on the op's regions, or
on the surrounding IR, is an `inspects` rule. Both run for every op that is built.

In place of a Draft, a check or a rule for results may take `op`, the op's name, and then fields by their names. That is
quicker. An operand or a result comes as its type, or its list of types, an attribute of integers as an int or as lists,
and what is absent as None.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from keyword import iskeyword
from typing import Any, TypeVar

from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.spec import Spec

_Check = TypeVar("_Check", bound=Callable[..., None])
_Results = TypeVar("_Results", bound=Callable[..., list[ir.Type]])
_Default = TypeVar("_Default", bound=Callable[..., object])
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
    checks: list[Callable[..., None]] = field(default_factory=list)
    inspects: list[Callable[[ir.Operation], None]] = field(default_factory=list)
    inspects_regions: list[Callable[[ir.Operation], None]] = field(default_factory=list)
    verifies: list[Callable[[ir.Operation], None]] = field(default_factory=list)
    """The hooks of a user's dialect."""
    result_types: Callable[..., list[ir.Type]] | None = None
    checked_result: Callable[..., list[ir.Type]] | None = None
    defaults: dict[str, Callable[..., object]] = field(default_factory=dict)
    results_from_body: Callable[[list[ir.Type]], Sequence[ir.Type]] | None = None
    block_arguments: Callable[[Draft, str], Sequence[ir.Type]] | None = None
    required_arguments: Callable[[Draft], int] | None = None
    terminator: Callable[[int], str | None] | None = None
    implied_body: Callable[[ir.Operation], None] | None = None
    fold: Callable[[ir.Operation], Sequence[ir.Value] | None] | None = None


declared: list[tuple[str, str, object]] = []
_makers: list[tuple[str, Callable[[Spec], object]]] = []
_attached: dict[Spec, list[tuple[str, object]]] = {}
_collected: dict[Spec, Rules] = {}


def of(spec: Spec) -> Rules:
    """An untyped op has no fields for rules to read, so it is checked once it exists."""
    if "untyped" in spec.traits:
        return Rules()
    if spec not in _collected:
        if not spec.is_built_in:
            import_module(f"{_RULES}._unregistered")
        rules = _collect(spec.name, spec.traits)
        for kind, make in _makers:
            if (made := make(spec)) is not None:
                _add(rules, kind, made)
        for kind, rule in _attached.get(spec, ()):
            _add(rules, kind, rule)
        _collected[spec] = rules
    return _collected[spec]


def inspections(op: Spec | str) -> list[Callable[[ir.Operation], None]]:
    """All the rules that take an op that exists. One that has no spec goes by its name."""
    rules = _collect(op, frozenset()) if isinstance(op, str) else of(op)
    return [*rules.inspects_regions, *rules.inspects, *rules.verifies]


def _collect(name: str, traits: frozenset[str]) -> Rules:
    load(name.partition(".")[0])
    rules = Rules()
    for pattern, kind, rule in declared:
        if _matches(pattern, name, traits):
            _add(rules, kind, rule)
    return rules


def _add(rules: Rules, kind: str, rule: Any) -> None:
    if kind.startswith("defaults "):
        rules.defaults[kind.partition(" ")[2]] = rule
    elif isinstance(collected := getattr(rules, kind), list):
        collected.append(rule)
    else:
        setattr(rules, kind, rule)


def attach(spec: Spec, kind: str, rule: Callable[..., object]) -> None:
    """Give one spec a rule of a kind that `Rules` has."""
    _attached.setdefault(spec, []).append((kind, rule))
    _collected.pop(spec, None)
    spec.forget_steps()


def made_by(kind: str, make: Callable[[Spec], Callable[..., object] | None]) -> None:
    """Declares a rule for ops of any dialect. `make` gives an op's, or None where it needs none."""
    _makers.append((kind, make))


def _matches(pattern: str, name: str, traits: frozenset[str]) -> bool:
    if pattern.startswith("trait:"):
        return pattern[6:] in traits
    # fnmatch compiles a regular expression for each pattern, and most patterns are plain names.
    return pattern == name or (not _WILDCARDS.isdisjoint(pattern) and fnmatchcase(name, pattern))


@cache
def load(dialect: str) -> None:
    """Rules and guards go by the op's name, so they serve whichever package its builder is from."""
    import_module(f"{_RULES}._guards")
    name = f"{_RULES}.{dialect}{'_' * iskeyword(dialect)}"
    if dialect.isidentifier() and dialect[0] != "_" and find_spec(name):
        package = import_module(name)
        if hasattr(package, "__path__") and find_spec(f"{name}.guards"):
            import_module(f"{name}.guards")


def _declare(kind: str, patterns: Sequence[str]) -> Callable[[Any], Any]:
    def decorate(rule: object) -> object:
        declared.extend((pattern, kind, rule) for pattern in patterns)
        for spec in list(_collected):
            if any(_matches(pattern, spec.name, spec.traits) for pattern in patterns):
                del _collected[spec]
                spec.forget_steps()
        return rule

    return decorate


def completes(*ops: str) -> Callable[[_Check], _Check]:
    """Fills in, with `Draft.set`, attributes that a caller may leave out. It runs before all other rules."""
    return _declare("completes", ops)


def checks(*ops: str) -> Callable[[_Check], _Check]:
    """Raises `Draft.refuse(...)` for what MLIR would crash on or wrongly accept. It runs before inference."""
    return _declare("checks", ops)


def only_for(kind: type[ir.Type], tied: bool = False) -> Callable[[_Check], _Check]:
    """For a check that compares the types of all fields, or of those `tied` to the result.

    It needn't run if they are all equal, or if none is of this very class.
    """

    def mark(check: _Check) -> _Check:
        vars(check)["only_for"] = kind, tied
        return check

    return mark


def result_types(*ops: str) -> Callable[[_Results], _Results]:
    """Gives the types of all results, when none is stated. It runs after the checks."""
    return _declare("result_types", ops)


def checked_result(*ops: str) -> Callable[[_Results], _Results]:
    """Checks an op and gives the type of its one result. It runs after the checks, whether or not that is stated."""
    return _declare("checked_result", ops)


def default(shorthand: str, *ops: str) -> Callable[[_Default], _Default]:
    """Gives the argument of a shorthand, where neither it nor its parts were given, from the operands before it."""
    return _declare(f"defaults {shorthand}", ops)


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

    It is skipped where opbuild made those blocks and terminators, and each yields just the op's result types.
    """
    return _declare("inspects_regions", ops)
