"""Which of an op's fields play which part in an interface. ODS names an op's interfaces, and leaves the rest to C++.

A role names fields. Where one field can't say it, it has a function of the op's view instead. Upstream's are in
`rules/<dialect>/interfaces.py`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar, cast

from opbuild._errors import Mismatch
from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._ops import registry
from opbuild._ops.fields import (
    AttributeField,
    Field,
    MixedField,
    OperandField,
    RegionField,
    ResultField,
    SuccessorField,
)
from opbuild._ops.spec import Spec

Source: TypeAlias = str | Callable[[Any], Sequence[Any]] | None
"""A field's name, a function of the view, or None for an empty list."""
EffectKind: TypeAlias = Literal["read", "write", "allocate", "free"]
_Needs: TypeAlias = list[tuple[object, tuple[type[Field], ...]]]

_VALUES = (OperandField, MixedField, AttributeField)
_NOUNS = {
    OperandField: "an operand",
    MixedField: "a list of sizes",
    AttributeField: "an attribute",
    RegionField: "a region",
    ResultField: "a result",
    SuccessorField: "a successor",
}


class Effect(NamedTuple):
    """One thing that an op does to memory."""

    kind: EffectKind
    value: ir.Value | None = None
    """The operand or result that it is on. None if it may be on anything."""


@dataclass(frozen=True)
class Computed:
    """A loop's bound that is neither a value nor a number: the greatest of a map's results if lower, else the least."""

    map: ir.AffineMap
    operands: list[ir.Value]


class Role:
    def needs(self) -> _Needs:
        """What it names, each with the kinds of field that will do."""
        return []


_Role = TypeVar("_Role", bound=Role)


@dataclass(frozen=True)
class Loop(Role):
    """The body's first arguments are the induction variables, one for each upper bound.

    Lower bounds that aren't stated are 0, and such steps 1.
    """

    body: str
    lower_bounds: Source = None
    upper_bounds: Source = None
    steps: Source = None
    inits: Source = None

    def needs(self) -> _Needs:
        sources = (self.lower_bounds, self.upper_bounds, self.steps, self.inits)
        return [(self.body, (RegionField,)), *((each, _VALUES) for each in sources)]


@dataclass(frozen=True)
class Flow(Role):
    """How values go into an op's regions and come out.

    A key is a list of operands, or a region, which stands for its terminator's operands. It has the names, with spaces
    between, of the regions whose arguments these may become, and of the results. Lists are aligned at their ends, so a
    condition or an induction variable that comes first takes no part.
    """

    targets: Mapping[str, str]

    def needs(self) -> _Needs:
        ends = [name for names in self.targets.values() for name in names.split()]
        return [
            *((name, (OperandField, RegionField)) for name in self.targets),
            *((name, (RegionField, ResultField)) for name in ends),
        ]


@dataclass(frozen=True)
class Branch(Role):
    """For each successor, the operands that it is given. A list of successors has a list of lists."""

    passes: Mapping[str, str | None]

    def needs(self) -> _Needs:
        return [
            *((name, (SuccessorField,)) for name in self.passes),
            *((name, (OperandField,)) for name in self.passes.values()),
        ]


@dataclass(frozen=True)
class Call(Role):
    """`callee` is a symbol or an operand. If it is a symbol that is absent, the first of `arguments` is called."""

    callee: str
    arguments: str

    def needs(self) -> _Needs:
        return [(self.callee, (AttributeField, OperandField)), (self.arguments, (OperandField,))]


@dataclass(frozen=True)
class Callee(Role):
    name: str = "sym_name"
    type: str = "function_type"
    body: str = "body"

    def needs(self) -> _Needs:
        return [(self.name, (AttributeField,)), (self.type, (AttributeField,)), (self.body, (RegionField,))]


@dataclass(frozen=True)
class Structured(Role):
    inputs: Source
    outputs: Source
    indexing_maps: Source
    iterator_types: Source
    body: str | None = None
    """None for the op's one region."""

    def needs(self) -> _Needs:
        sources = (self.inputs, self.outputs, self.indexing_maps, self.iterator_types)
        return [(self.body, (RegionField,)), *((each, _VALUES) for each in sources)]


@dataclass(frozen=True)
class Effects(Role):
    """The op's own effects, from its view, in place of what its traits say. Its regions' are added."""

    of: Callable[[Any], Sequence[Effect] | None]


@dataclass(frozen=True)
class Speculation(Role):
    """Whether the op is speculatable if all that it holds is, from its view, in place of what its traits say."""

    allowed: Callable[[Any], bool]


class Signature(NamedTuple):
    """How a dialect's own type of function is taken apart and put together."""

    split: Callable[[ir.Type], tuple[list[ir.Type], list[ir.Type]] | None]
    """Gives the inputs and the results, or None for another type of the dialect."""
    join: Callable[[ir.Type, Sequence[ir.Type], Sequence[ir.Type]], ir.Type]
    """Gives a type like the first, with these inputs and results."""


signatures: dict[str, Signature] = {}
"""By dialect."""
_by_name: list[tuple[str, Role]] = []
_by_spec: dict[Spec, list[Role]] = {}


def declare(ops: str, *roles: Role) -> None:
    """Give roles to the ops of some names, which may have wildcards. An op that lacks a role's fields goes without."""
    _by_name.extend((pattern, role) for pattern in ops.split() for role in roles)
    _of_spec.cache_clear()


def state(spec: Spec, *roles: Role) -> None:
    """Give roles to one spec, whose fields they must fit."""
    for role in roles:
        if (misfit := _misfit(spec, role)) is not None:
            raise Mismatch(misfit)
    _by_spec.setdefault(spec, []).extend(roles)
    _of_spec.cache_clear()


def spec_of(name: str) -> Spec | None:
    """An op's spec, unless that is for another version of the op than the running MLIR has."""
    spec = registry.find(name)
    return spec if spec is not None and _fits(spec) else None


def of(spec: Spec | None, kind: type[_Role]) -> _Role | None:
    return None if spec is None else cast("_Role | None", _of_spec(spec).get(kind))


@cache
def _fits(spec: Spec) -> bool:
    return bindings.version()[0] not in spec.differs_on and not spec.layout.obstacle


@cache
def _of_spec(spec: Spec) -> dict[type[Role], Role]:
    load(spec.name.partition(".")[0])
    declared = [role for pattern, role in _by_name if fnmatchcase(spec.name, pattern)]
    candidates = (*_implied(spec), *declared, *_by_spec.get(spec, ()))
    return {type(role): role for role in candidates if _misfit(spec, role) is None}


@cache
def load(dialect: str) -> None:
    """Roles go by the op's name, so they also serve a package that a user generated for one of upstream's dialects."""
    package = find_spec(f"opbuild.rules.{dialect}") if dialect.isidentifier() and dialect[0] != "_" else None
    if package and package.submodule_search_locations and find_spec(f"{package.name}.interfaces"):
        import_module(f"{package.name}.interfaces")


def _misfit(spec: Spec, role: Role) -> str | None:
    interface = type(role).__name__
    for name, kinds in role.needs():
        if isinstance(name, str) and not isinstance(spec.by_name.get(name), kinds):
            return f"{interface} names {name}, which is not {' or '.join(_NOUNS[kind] for kind in kinds)}"
    if isinstance(role, Branch) and (
        lacking := [each.name for each in spec.successors if each.name not in role.passes]
    ):
        return f"{interface} doesn't say what is passed to {lacking[0]}"
    if isinstance(role, Structured) and role.body is None and len(spec.regions) != 1:
        return f"{interface} needs one region"
    return None


def _implied(spec: Spec) -> list[Role]:
    """The roles that a definition leaves no choice about."""
    found: list[Role] = []
    lists = [field.name for field in spec.operands if field.arity in ("variadic", "segments")]
    if "function" in spec.traits and len(spec.regions) == 1:
        found.append(Callee(body=spec.regions[0].name))
    symbols = [field.name for field in spec.attributes if field.form[0] in ("symbol", "flat_symbol")]
    if "call" in spec.traits and len(symbols) == len(lists) == len(spec.operands) == 1:
        found.append(Call(symbols[0], lists[0]))
    if "branch" in spec.traits and (passes := _paired([field.name for field in spec.successors], lists)):
        found.append(Branch(passes))
    return found


def _paired(successors: list[str], lists: list[str]) -> dict[str, str | None] | None:
    """Each successor with the list that is named after it, as `true_dest` is with `true_dest_operands`."""
    if len(successors) == len(lists) == 1:
        return {successors[0]: lists[0]}
    stems = {_stem(name): name for name in lists}
    passes = {name: stems.get(_stem(name)) for name in successors}
    return passes if sorted(filter(None, passes.values())) == sorted(lists) else None


def _stem(name: str) -> str:
    return re.sub(r"(_(dest|destination|target|block|successor|operand|argument|arg|op|value)s?)+$|s$", "", name)
