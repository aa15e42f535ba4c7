"""Hand-written corrections and additions to upstream's schemas, read from one TOML file for each dialect."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass, field, fields, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from opbuild._errors import BuildError
from opbuild.codegen.schema import Dialect, Op, Relation, Term


@dataclass(frozen=True)
class OpOverride:
    """The keys of an `[[ops]]` table, besides `match` and `except`. Fields go by their Python names."""

    traits: tuple[str, ...] = ()
    """Added to the schema's:

    deferred         the verifier reads IR that comes later, so the op is verified with its parent, or by `emit`
    defers_parents   ... and so are all ops that hold it
    one_output       the variadic result is one tensor or nothing, so the function gives a value or the view
    """
    infer_result: bool = False
    """A rule gives the result types, so the builder has `infer_result()` and the function needs none."""
    optional: tuple[str, ...] = ()
    """Fields that ODS requires but a rule supplies, which therefore are no typestates."""
    terminator: str | dict[str, str] | None = None
    """The op that ends the blocks of all regions, or of each by name."""
    mixed: tuple[tuple[str, str, str], ...] = ()
    """Shorthands whose names don't follow the pattern: the shorthand, its operand and its attribute."""
    same_types: tuple[tuple[str, ...], ...] = ()
    relations: tuple[Relation, ...] = ()
    """What the op's C++ or its rules demand of element types and shapes, where ODS doesn't say. They add up."""
    least_arguments: dict[str, int] = field(default_factory=dict)
    """For a region whose arguments a rule gives, how many it has at least. So many are typed in a lambda."""
    notes: dict[str, str] = field(default_factory=dict)
    """For an editor, a sentence on a field that its constraint doesn't explain. They add up."""
    example: str = ""
    """For an editor, a use of the function, which the tests run."""
    forms: dict[str, Term] = field(default_factory=dict)
    """Attribute forms that say more than ODS does."""
    discardable: dict[str, tuple[str, Term, str]] = field(default_factory=dict)
    """Optional attributes that the op's C++ reads although ODS doesn't list them: each one's key, form and summary."""
    function: tuple[str, ...] = ()
    """The function's positional parameters: "field" or "name=field", with "?" after one that may be left out.

    A variadic operand that is left out is empty; anything else is for a rule to supply. Other fields go by keyword.
    """
    empty_by_default: tuple[str, ...] = ()
    """Variadic operands and regions that the function takes by keyword, and leaves empty by default."""
    handwritten: bool = False
    """The function is in the dialect's rules, and in its module of `opbuild._format3`."""


@dataclass(frozen=True)
class Overrides:
    page: str | None = None
    """The dialect's page in MLIR's documentation."""
    keep_removed: bool = False
    """Whether to keep ops that only an older MLIR has."""
    keyword_enums: tuple[str, ...] = ()
    """Enums whose cases may also be given as strings."""
    ops: tuple[tuple[tuple[str, ...], tuple[str, ...], dict[str, Any]], ...] = ()
    """Each table's `match` patterns, its `except` patterns and its other keys."""

    def of(self, op: Op) -> OpOverride:
        """All that the tables say of an op. Traits, relations and notes add up; otherwise the last value wins."""
        result = OpOverride()
        for match, excepted, keys in self.ops:
            if _matches(op.name, match) and not _matches(op.name, excepted):
                sums = {key: (*getattr(result, key), *keys.get(key, ())) for key in ("traits", "relations")}
                result = replace(result, **{**keys, **sums, "notes": result.notes | keys.get("notes", {})})
        return result

    def unmatched(self, dialect: Dialect) -> list[str]:
        """A sentence on each op and enum that is named here, and that the dialect lacks."""
        patterns = dict.fromkeys(pattern for match, excepted, _ in self.ops for pattern in (*match, *excepted))
        lacking = [
            f"{pattern}, which matches no op"
            for pattern in patterns
            if not any(fnmatchcase(op.name, pattern) for op in dialect.ops)
        ]
        used = {enum.name for enum in dialect.enums}
        lacking += [f"the enum {name}, which it doesn't use" for name in self.keyword_enums if name not in used]
        return [f"the overrides of {dialect.name} name {each}" for each in lacking]


def folder() -> Path:
    """Where upstream's overrides are: beside this file in a wheel, and under dialects/ in a checkout."""
    packaged = Path(__file__).with_name("upstream_overrides")
    return packaged if packaged.is_dir() else Path(__file__).parents[2] / "dialects" / "overrides"


def load(dialect: str, within: Path | None = None) -> Overrides:
    """A dialect's overrides; none, if it has no file."""
    path = next((each for each in (within or folder()).glob("*.toml") if each.stem == dialect), None)
    if path is None:
        return Overrides()
    table = _frozen(tomllib.loads(path.read_text(encoding="utf-8")))
    ops = tuple((each.pop("match"), each.pop("except", ()), each) for each in table.pop("ops", ()))
    for keys, known in ((table, Overrides), *((keys, OpOverride) for _, _, keys in ops)):
        if unknown := keys.keys() - {each.name for each in fields(known)}:
            raise BuildError(f"{path.name} has unknown keys: {', '.join(sorted(unknown))}")
    return Overrides(**table, ops=ops)


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _frozen(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _frozen(value) for key, value in data.items()}
    return tuple(map(_frozen, data)) if isinstance(data, list) else data
