"""How the running MLIR spells a type or an attribute, which is how one is made and read."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from opbuild._cache import Table
from opbuild._codecs import registry, scanning, text
from opbuild._codecs.base import context
from opbuild._dialect_types import forms, guards, spellings, syntax
from opbuild._dialect_types.directives import DIRECTIVES
from opbuild._errors import BuildError, Mismatch, MissingFieldError, VersionError, shorten
from opbuild._host import bindings
from opbuild._host.bindings import ir

_Terms: TypeAlias = tuple[Any, ...]

_PLAIN = frozenset((type(None), int))


@dataclass(frozen=True)
class Parameter:
    form: forms.Form
    required: bool
    default: object = None

    def is_present(self, snapshot: object) -> bool:
        """Whether a value says more than leaving the parameter out would."""
        absent = () if self.required else self.default
        return snapshot is not None and not (type(snapshot) is type(absent) and snapshot == absent)


class Syntax:
    """A definition as the running MLIR has it."""

    def __init__(self, name: str, format: _Terms, parameters: _Terms, typed: str | None) -> None:
        self.name, self.typed = name, typed
        self.parameters = {
            label: Parameter(forms.form(term), not default, *default) for label, term, *default in parameters
        }
        self.required = frozenset(label for label, each in self.parameters.items() if each.required)
        self.format = self._compile(format, {label: term for label, term, *_ in parameters})
        self._texts: Table[object, str] = Table()
        """By the snapshots, where those belong to no Context."""

    def check(self, name: str, value: object) -> object:
        """A snapshot of one argument."""
        parameter = self.parameters.get(name)
        if value is None and name in self.required:
            raise MissingFieldError(f"{self.name}: {name} is required, got None")
        if value is None:
            return None
        if parameter is None:
            raise VersionError(f"{self.name}: {name} is not in MLIR {bindings.version()[0]}, which is running")
        try:
            return parameter.form.check(value)
        except Mismatch as mismatch:
            raise BuildError(f"{self.name}: {name} {mismatch}") from None

    def make(self, snapshots: Mapping[str, object]) -> Any:
        if missing := [name for name in self.parameters if name in self.required and snapshots.get(name) is None]:
            raise MissingFieldError(f"{self.name}: build() is missing {', '.join(missing)}")
        parse = ir.Type.parse if self.name[0] == "!" else ir.Attribute.parse
        try:
            context()
            if not _PLAIN.issuperset(map(type, snapshots.values())):
                source = self._write(snapshots)
            else:
                source = self._texts.get(key := (*snapshots.items(),)) or self._texts.keep(key, self._write(snapshots))
            return parse(source).maybe_downcast()
        except Mismatch as mismatch:
            raise BuildError(f"{self.name}: {mismatch}") from None
        except ir.MLIRError as error:
            reasons = "; ".join(entry.message for entry in error.error_diagnostics)
            if "allowUnregisteredDialects()" in reasons:
                raise BuildError(
                    f"{self.name}: the Context doesn't have its dialect. "
                    "Register it, or set `context.allow_unregistered_dialects = True`"
                ) from None
            raise BuildError(f"{self.name}: {shorten(reasons, 400)}, in {shorten(source)}") from None
        except UnicodeDecodeError:
            # The bindings fail to decode a diagnostic that quotes bytes which aren't UTF-8.
            raise BuildError(f"{self.name}: MLIR rejects {shorten(source)}") from None

    def _write(self, snapshots: Mapping[str, object]) -> str:
        values: dict[str, Any] = {
            name: each.default if (given := snapshots.get(name)) is None else given
            for name, each in self.parameters.items()
        }
        guards.check(self.name, values)
        writer = syntax.Writer(
            values, {name for name, each in self.parameters.items() if each.is_present(values[name])}
        )
        self.format.write(writer)
        if lost := sorted(writer.present - writer.written - {self.typed}):
            raise Mismatch(f"{lost[0]} has no place in the syntax beside these other parameters")
        source = spellings.rolled_up(scanning.join(self.name, writer.text))
        if self.typed in writer.present:
            source += f" : {forms.spell(values[self.typed])}"
        if len(source) > text.MAX_NESTING and any(depth > text.MAX_NESTING for _, depth in scanning.depths(source)):
            raise Mismatch(f"is nested more than {text.MAX_NESTING} deep, which is the limit")
        return source

    def read(self, thing: ir.Type | ir.Attribute) -> dict[str, object] | None:
        """Each parameter's value. None if the thing is not of this name, or its text is not in this format."""
        name, body, typed = registry.split(thing)
        if name != self.name:
            return None
        with thing.context:
            values = self._read(spellings.unrolled(name, body), typed)
            if values is None or (fuller := spellings.fuller(name, body)) is None or self._makes(values, thing):
                return values
            other = self._read(spellings.unrolled(name, fuller), typed)
            return other if other is not None and self._makes(other, thing) else values

    def _read(self, body: str, typed: str) -> dict[str, object] | None:
        for end, found in self.format.read(body, 0):
            if scanning.skip(body, end) == len(body):
                values = {name: found[name]() if name in found else self._absent(name) for name in self.parameters}
                if self.typed and typed:
                    values[self.typed] = forms.parse_type(typed.lstrip(" :"))
                if all(values[name] is not None for name in self.required):
                    return values
        return None

    def _makes(self, values: Mapping[str, object], thing: ir.Type | ir.Attribute) -> bool:
        try:
            return bool(self.make({name: self.check(name, value) for name, value in values.items()}) == thing)
        except BuildError:
            return False

    def _absent(self, name: str) -> object:
        parameter = self.parameters[name]
        value = parameter.form.zero if parameter.required and parameter.form.zero == () else parameter.default
        return list(value) if isinstance(value, tuple) else value

    def _compile(self, format: _Terms, scope: Mapping[str, _Terms]) -> syntax.Element:
        return syntax.Series([self._element(term, scope) for term in format])

    def _element(self, term: str | _Terms, scope: Mapping[str, _Terms]) -> syntax.Element:
        """`scope` has the forms: within `each`, those of the lists' items."""
        if isinstance(term, str):
            return syntax.Literal(term)
        head, *rest = term
        match head:
            case "flag":
                return syntax.Flag(*rest)
            case "distinct":
                return syntax.Distinct(*rest)
            case "params":
                return syntax.Entries([self._compile(each, scope) for each in rest], False, self.required)
            case "struct":
                entries = [self._compile((key, "=", *each), scope) for key, each in rest]
                return syntax.Entries(entries, True, self.required)
            case "optional":
                return syntax.Choice(rest[0], self._compile(rest[1], scope), self._compile(rest[2], scope))
            case "each":
                items = {name: each[1] for name, each in scope.items() if each[0] == "list"}
                zeros = {name: forms.form(each).zero for name, each in items.items()}
                return syntax.Each(self._compile(rest[0], items), zeros, self.required)
            case "custom":
                return DIRECTIVES[rest[0]](*rest[1:])
        form = forms.form(scope[rest[0]], head, self.name[1:].partition(".")[0])
        return syntax.Variable(rest[0], form, rest[0] not in self.required)
