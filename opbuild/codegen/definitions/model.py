"""A dialect's definitions with their overrides applied, their formats parsed and their names chosen."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from opbuild._errors import BuildError, Mismatch
from opbuild.codegen import names, schema
from opbuild.codegen.definitions import formats
from opbuild.codegen.definitions.overrides import NAME, Override, Overrides
from opbuild.codegen.definitions.parameters import Resolver
from opbuild.codegen.schema import Term

# The builders' and views' own members and parameters.
_RESERVED = ("build", "builder", "to_builder", "ir", "self", "cls")
_SPELLING = re.compile(r"(.*?)(?:(\?)|\s=\s(.+))?", re.DOTALL)


@dataclass(frozen=True)
class Parameter:
    name: str
    form: Term
    required: bool
    default: object = None
    summary: str = ""


@dataclass(frozen=True)
class Syntax:
    """A definition on one version of MLIR."""

    format: formats.Format
    parameters: tuple[Parameter, ...]
    typed: str | None


@dataclass(frozen=True)
class Definition:
    name: str
    """As MLIR prints it: "!llvm.array"."""
    function: str
    view: str
    summary: str
    syntax: Syntax
    on: tuple[tuple[int, Syntax | None], ...]
    """The older versions on which it differs. None where it is absent."""
    parameters: tuple[Parameter, ...]
    """Those of all versions. One is required only if each version requires it."""
    positional: tuple[str, ...]

    @property
    def builder(self) -> str:
        return f"{self.view}Builder"

    @property
    def exports(self) -> list[str]:
        return [self.function, self.view, *[self.builder] * bool(self.parameters)]


@dataclass(frozen=True)
class Definitions:
    made: tuple[Definition, ...] = ()
    enums: tuple[schema.Enum, ...] = ()
    lacking: tuple[str, ...] = ()
    """For each definition that has no function, its name and the reason."""


def resolve(
    dialect: schema.Dialect,
    overrides: Overrides,
    taken: Iterable[str],
    *,
    others: Sequence[schema.Dialect] = (),
    older: Mapping[int, schema.Dialect | None] | None = None,
    strict: Overrides | None = None,
) -> Definitions:
    """`taken` has the names that the module's ops use. `others` are the dialects whose classes a parameter may name.

    A table that doesn't fit is an error if it is one of `strict`'s. Any other was written for another version of MLIR.
    """
    reader = _Reader(dialect, overrides, others)
    earlier = {version: _Reader(each, overrides, others) if each else None for version, each in (older or {}).items()}
    scope = names.Scope([*taken, *(enum.name for enum in reader.enums.values())])
    made, lacking = [], list(reader.unnamed)
    for key, (source, override) in reader.sources.items():
        try:
            syntax = reader.syntax(key)
            positional = [each.name for each in syntax.parameters if each.required]
            optional = [_python(name) for name in (override.positional if override else ())]
            if unknown := set(optional) - {each.name for each in syntax.parameters if not each.required}:
                raise Mismatch(f"has no optional parameter {min(unknown)} to take by position")
        except Mismatch as mismatch:
            if override and strict and key in strict.definitions:
                raise BuildError(f"{override.origin}: {key} {mismatch}") from None
            lacking.append(f"{key} {mismatch}")
            continue
        on = {version: each.older(key, reader.enums) if each else None for version, each in earlier.items()}
        on |= dict.fromkeys(override.absent_on if override else ())
        parameters = _union([syntax, *filter(None, on.values())])
        positional = [each.name for each in parameters if each.name in positional and each.required]
        stem = names.identifier(names.snake(key.partition(".")[2]), "def_")
        view = scope.claim(names.identifier(source.cpp_class.rpartition("::")[2], "Class"))
        scope.claim(f"{view}Builder")
        made.append(
            Definition(
                f"{source.sigil}{dialect.name}.{source.mnemonic}",
                scope.claim(f"{stem}_{'type' if source.sigil == '!' else 'attr'}"),
                view,
                source.summary,
                syntax,
                tuple((version, each) for version, each in sorted(on.items()) if each != syntax),
                parameters,
                (*positional, *optional),
            )
        )
    used = {key for each in made for parameter in _all_parameters(each) for key in _enums_in(parameter.form)}
    return Definitions(tuple(made), tuple(reader.enums[key] for key in sorted(used)), tuple(lacking))


def _all_parameters(definition: Definition) -> Iterator[Parameter]:
    for syntax in (definition.syntax, *(each for _, each in definition.on)):
        yield from syntax.parameters if syntax else ()


def _enums_in(form: Term) -> list[str]:
    if form[0] in ("list", "shape") and isinstance(form[1], tuple):
        return _enums_in(form[1])
    return [str(key) for key in {"enum": form[1:2], "defined": form[2:]}.get(str(form[0]), ())]


def _union(versions: Sequence[Syntax]) -> tuple[Parameter, ...]:
    merged: dict[str, Parameter] = {}
    for name, parameter in ((each.name, each) for syntax in versions for each in syntax.parameters):
        peers = [next((each for each in syntax.parameters if each.name == name), None) for syntax in versions]
        required = all(peer is not None and peer.required for peer in peers)
        known = all(peer is not None and peer.default is not None for peer in peers)
        merged.setdefault(name, replace(parameter, required=required, default=parameter.default if known else None))
    return tuple(merged.values())


def _python(name: str) -> str:
    return names.Scope(_RESERVED).claim(names.identifier(names.snake(name), "parameter_"))


class _Reader:
    """Resolves the definitions of one version of a dialect."""

    def __init__(self, dialect: schema.Dialect, overrides: Overrides, others: Sequence[schema.Dialect]) -> None:
        self._overrides = overrides
        self.enums = {enum.key: enum for enum in (*dialect.other_enums, *dialect.enums)}
        self.sources = sources(dialect, overrides)
        classes = {source.cpp_class for source, _ in self.sources.values()}
        self.unnamed = [
            f"the {'type' if each.sigil == '!' else 'attribute'} {each.cpp_class} has no mnemonic in ODS"
            for each in dialect.definitions
            if each.cpp_class not in classes
        ]
        own = {
            each.cpp_class: ("defined", f"{each.sigil}{dialect.name}.{each.mnemonic}")
            for each, _ in self.sources.values()
        }
        foreign: dict[str, Term] = {
            each.cpp_class: ("defined", f"{each.sigil}{other.name}.{each.mnemonic}")
            for other in others
            for each in other.definitions
            if each.mnemonic
        }
        self._resolver = plain = Resolver(dialect.namespace, self.enums, own, foreign, overrides.parameters)
        wrappers: dict[str, Term] = {}
        for key, (source, _) in self.sources.items():
            syntax = self._try(key) if source.sigil == "#" and len(source.parameters) == 1 else None
            if syntax and [each.form[0] for each in syntax.parameters] == ["enum"]:
                wrappers[source.cpp_class] = (*own[source.cpp_class], syntax.parameters[0].form[1])
        self._resolver = replace(plain, own={**own, **wrappers})

    def _try(self, key: str) -> Syntax | None:
        try:
            return self.syntax(key) if key in self.sources else None
        except Mismatch:
            return None

    def older(self, key: str, enums: Mapping[str, schema.Enum]) -> Syntax | None:
        """This version's syntax, if the newest version's enums can say it."""
        syntax = self._try(key)
        fits = syntax and all(enum in enums for each in syntax.parameters for enum in _enums_in(each.form))
        return syntax if fits else None

    def syntax(self, key: str) -> Syntax:
        source, override = self.sources[key]
        if source.format is None:
            raise Mismatch("has its syntax in C++")
        by_name = {names.snake(each.name): each for each in source.parameters}
        if len({*map(_python, by_name)}) < len(source.parameters):
            raise Mismatch("has two parameters whose names are the same in Python")
        if override and override.typed and names.snake(override.typed) not in by_name:
            raise Mismatch(f"has no parameter {override.typed}")
        stated = {
            names.snake(name) for name, text in (override.parameters if override else {}).items() if " = " in str(text)
        }
        forms = {name: self._resolver.form(each) for name, each in by_name.items()}
        spelled = [each.name for each in source.parameters if not each.self_type]
        format = formats.Parser(forms, spelled, self._overrides.directives).parse(source.format)
        written = set(formats.names_in(format))
        typed = next((name for name, each in by_name.items() if each.self_type and name not in written), None)
        if lost := [each.name for name, each in by_name.items() if name not in written and name != typed]:
            raise Mismatch(f"has no place for {lost[0]} in its format")
        parameters = {}
        for name, each in by_name.items():
            if forms[name] != ("distinct",):
                default = self._resolver.default(each, forms[name]) if each.default else None
                if default is None and name in stated:
                    raise Mismatch(f"can't read the default {each.default} of {each.name}")
                parameters[name] = Parameter(_python(name), forms[name], not each.default, default, each.summary)
            elif each.default:
                parameters[name] = Parameter(
                    _python(name), ("bool",), False, False, "Whether it gets a new distinct id"
                )
        python = {name: each.name for name, each in parameters.items()}
        return Syntax(formats.renamed(format, python), tuple(parameters.values()), typed and python[typed])


def sources(dialect: schema.Dialect, overrides: Overrides) -> dict[str, tuple[schema.Definition, Override | None]]:
    """Each definition that has a mnemonic, as its override leaves it, by the name that an override goes by."""
    found: dict[str, tuple[schema.Definition, Override | None]] = {
        key: (each, None)
        for each in dialect.definitions
        if NAME.fullmatch(key := f"{each.sigil}{dialect.name}.{each.mnemonic}")
    }
    for key, override in overrides.definitions.items():
        owner, _, mnemonic = key[1:].partition(".")
        if owner != dialect.name or (key not in found and not override.cpp_class):
            continue
        unnamed = (
            each for each in dialect.definitions if not each.mnemonic and each.sigil == key[0]
            if f"::{each.cpp_class}".endswith(f"::{override.cpp_class.removeprefix('::')}")
        )  # fmt: skip
        new = schema.Definition(key[0], "", f"{dialect.namespace}::{override.cpp_class}".removeprefix("::"))
        source = found[key][0] if key in found else next(unnamed, new)
        found[key] = _overridden(replace(source, mnemonic=override.mnemonic or mnemonic), override), override
    return dict(sorted(found.items()))


def _overridden(source: schema.Definition, override: Override) -> schema.Definition:
    parameters = {names.snake(each.name): each for each in source.parameters}
    for name, spelling in override.parameters.items():
        old = parameters.get(key := names.snake(name), schema.Parameter(name, ""))
        if isinstance(spelling, str) and (parts := _SPELLING.fullmatch(spelling.strip())):
            default = parts[2] or parts[3] or old.default
            parameters[key] = replace(old, type=parts[1], default=default, parsers=())
        else:
            parameters.pop(key, None)
    if (typed := names.snake(override.typed)) in parameters:
        parameters[typed] = replace(parameters[typed], self_type=True)
    format = override.format
    if format is None:
        # A class that ODS only names, and that has no parameters, is just its name.
        format = "" if override.cpp_class and not parameters else source.format
    return replace(source, parameters=tuple(parameters.values()), format=format)
