"""Adds a dialect's types and attributes to the module of its ops."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from pathlib import Path

from opbuild._errors import BuildError
from opbuild.codegen import schema
from opbuild.codegen.definitions import model, overrides
from opbuild.codegen.model import Field, Module, Op


def link(
    module: Module,
    dialect: schema.Dialect,
    others: Sequence[schema.Dialect],
    *,
    own: overrides.Overrides | None = None,
    older: Mapping[int, schema.Dialect | None] | None = None,
) -> Module:
    """`own` is the user's overrides, which go before opbuild's. `older` has the dialect on other versions of MLIR."""
    changes = overrides.shipped(dialect.name) | (own or overrides.Overrides())
    taken = [name for op in module.ops for name in op.exports]
    taken += [enum.name for enum in module.enums]
    found = model.resolve(dialect, changes, taken, others=others, older=older, strict=own)
    known = {enum.key for enum in module.enums}
    enums = (*module.enums, *(enum for enum in found.enums if enum.key not in known))
    ties = _Ties(dialect, others, own or overrides.Overrides())
    ops = tuple(map(ties.op, module.ops))
    return replace(module, ops=ops, enums=enums, definitions=found.made, lacking=found.lacking)


class _Ties:
    """Gives the fields that ODS ties to a C++ class the name of that type or attribute."""

    def __init__(self, dialect: schema.Dialect, others: Sequence[schema.Dialect], own: overrides.Overrides) -> None:
        self._dialect = dialect.name
        self._names: dict[str, str] = {}
        self._printed: dict[str, str] = {}
        """By the name that ODS gives, which an override may correct."""
        for each in (*others, dialect):
            for key, (source, _) in model.sources(each, overrides.shipped(each.name) | own).items():
                name = f"{source.sigil}{each.name}.{source.mnemonic}"
                self._names[f"::{source.cpp_class}"] = self._printed[key] = name

    def op(self, op: Op) -> Op:
        fields = {field: self._field(field) for field in op.fields}
        mixed = {each: replace(each, fills=tuple(fields[part] for part in each.fills)) for each in op.mixed}
        parameters = op.parameters and tuple(
            replace(each, field=(fields | mixed).get(each.field, each.field)) for each in op.parameters
        )
        return replace(op, fields=tuple(fields.values()), mixed=tuple(mixed.values()), parameters=parameters)

    def _name(self, cpp_class: str) -> str | None:
        fitting = [name for each, name in self._names.items() if cpp_class and each.endswith(f"::{cpp_class}")]
        if "::" not in cpp_class:
            fitting = [name for name in fitting if name[1:].startswith(f"{self._dialect}.")]
        return fitting[0] if len(fitting) == 1 else None

    def _field(self, field: Field) -> Field:
        if (attribute := field.attribute) is None:
            constraint = replace(field.constraint, predicate=self._predicate(field.constraint.predicate))
            return replace(field, constraint=constraint)
        name = self._name(attribute.cpp_class)
        return replace(field, attribute=replace(attribute, form=_named(attribute.form, name))) if name else field

    def _predicate(self, term: schema.Term) -> schema.Term:
        if term[0] == "class":
            return ("dialect", name[1:]) if (name := self._name(str(term[1]))) else ("unknown",)
        if term[0] == "named":
            return "named", self._printed.get(name := f"!{term[1]}", name)[1:]
        return tuple(self._predicate(part) if isinstance(part, tuple) else part for part in term)


def _named(form: schema.Term, name: str) -> schema.Term:
    if form[0] == "array" and isinstance(form[1], tuple):
        return "array", _named(form[1], name), *form[2:]
    return (*form, name) if (form[0], name[0]) == ("opaque", "#") or (form, name[0]) == (("type",), "!") else form


def load_all(paths: Sequence[Path]) -> overrides.Overrides:
    """The user's files, of which a later one goes before an earlier."""
    return reduce(or_, map(overrides.load, paths), overrides.Overrides())


def check_all_match(own: overrides.Overrides, dialects: Sequence[schema.Dialect]) -> None:
    known = {key for dialect in dialects for key in model.sources(dialect, own)}
    for key, override in own.definitions.items():
        if key not in known:
            has_dialect = any(key[1:].startswith(f"{dialect.name}.") for dialect in dialects)
            reason = (
                "ODS lacks it: if only C++ defines it, give its `class`" if has_dialect else "there is no such dialect"
            )
            raise BuildError(f"{override.origin} has a table for {key}, but {reason}")
