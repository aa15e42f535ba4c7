"""Print the fields of an op, a type or an attribute, its function's signature and a builder chain to copy."""

from __future__ import annotations

import argparse
import enum
import importlib
import inspect
import textwrap
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import TYPE_CHECKING

from opbuild._cli import _catalogue, _classes, _output
from opbuild._cli._annotations import spell
from opbuild._errors import BuildError, describe
from opbuild._index import Entry

if TYPE_CHECKING:
    from opbuild._ops.spec import Spec


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("op", metavar="NAME", help="such as tensor.pad, llvm.array_type or '!llvm.array'")
    _catalogue.add_argument(parser)


def run(options: argparse.Namespace) -> int:
    entries = _catalogue.entries(options.builders)
    if (entry := _find(options.op, entries)) is None:
        raise BuildError(f"there is no op {describe(options.op)}; {_catalogue.suggest(options.op, entries)}")
    if (kind := _catalogue.defined().get(entry.name)) is not None:
        sections = _classes.sections(entry.name, kind)
    else:
        function = getattr(importlib.import_module(entry.module), entry.function)
        sections = _definition(entry, function) if entry.sigil else _op(entry, function)
    _output.write("\n\n".join("\n".join(lines) for lines in sections).encode() + b"\n")
    return 0


def _find(name: str, entries: Mapping[str, Entry]) -> Entry | None:
    """A shell gives `!` and `#` meanings of its own, so a name is also found without them, or as its function."""
    by_sigil = (entries.get(f"{sigil}{name}") for sigil in ("", "!", "#"))
    by_function = (each for each in entries.values() if each.sigil and _function_name(each) == name)
    return next(filter(None, chain(by_sigil, by_function)), None)


def _function_name(entry: Entry) -> str:
    return f"{entry.module.rpartition('.')[2]}.{entry.function}"


def _op(entry: Entry, function: Callable[..., object]) -> Iterator[Iterable[str]]:
    from opbuild._ops.spec import specs

    spec = next(each for each in specs[entry.name] if each.view.__module__ == entry.module)
    yield from (_heading(spec), _fields(spec), _function(entry, function), _chain(spec))


def _definition(entry: Entry, function: Callable[..., object]) -> Iterator[Iterable[str]]:
    """The sections for a type or an attribute."""
    from opbuild._codecs.registry import definitions

    definition = next(each for each in definitions[entry.name] if each.view.__module__ == entry.module)
    module, parameters = entry.module.rpartition(".")[2], inspect.signature(function).parameters
    yield entry.name, *(f"On MLIR {version} this is absent or different." for version in entry.differs_on)
    if parameters:
        width, builder = max(map(len, parameters)), definition.builder
        yield "Parameters:", *(f"  {name:<{width}}  {inspect.getdoc(getattr(builder, name))}" for name in parameters)
    yield _function(entry, function)
    if parameters:
        setters = "".join(f".{name}({name})" for name, each in parameters.items() if each.default is each.empty)
        yield "Builder:", f"  {_import_of(entry.module)}\n", f"  {module}.{builder.__name__}(){setters}.build()"
    yield "View:", f"  {module}.{definition.view.__name__}, from opbuild.view(...)"


def _heading(spec: Spec) -> Iterator[str]:
    yield spec.name
    yield from (inspect.getdoc(spec.view) or "").split("\n\n")[1:]
    for version in spec.differs_on:
        yield f"On MLIR {version} this op is absent or different."


def _fields(spec: Spec) -> Iterator[str]:
    yield "Fields:" if spec.fields else "Fields: none"
    fields = (*spec.fields, *spec.mixed)
    width = max((len(field.name) for field in fields), default=0)
    margin = " " * (width + 4)
    for field in fields:
        setter = getattr(spec.builder, field.name)
        absent = "".join(f" Not on MLIR {version}." for version in field.differs_on)
        yield f"  {field.name:<{width}}  {inspect.getdoc(setter) or ''}{absent}"
        yield f"{margin}Takes {spell(setter.__annotations__[field.name], setter)}"
        for kind in _enums(getattr(field, "form", ())):
            members = f"{_module(spec)}.{kind.__name__} has {', '.join(kind.__members__)}"
            yield from textwrap.wrap(members, 120, initial_indent=margin, subsequent_indent=margin)
    if hasattr(spec.builder, "infer_result"):
        yield "  .infer_result() may stand in for the result types."


def _enums(form: tuple[object, ...]) -> Iterator[enum.EnumType]:
    for part in form:
        if isinstance(part, tuple):
            yield from _enums(part)
        elif isinstance(part, enum.EnumType):
            yield part


def _function(entry: Entry, function: Callable[..., object]) -> Iterator[str]:
    name = _function_name(entry)
    yield "Function:"
    overloads = typing.get_overloads(function)
    lines = []
    for each in overloads or [function]:
        signature = inspect.signature(each)
        parameters = _parameters(signature, function)
        listed = _filled(parameters) if overloads else "".join(f"\n      {each}," for each in parameters)
        lines.append(f"  {name}({listed}\n  ) -> {spell(signature.return_annotation, function)}")
    # Some overloads differ only for mypy's sake.
    yield from dict.fromkeys(lines)


def _filled(parameters: Iterator[str]) -> str:
    """As many to a line as fit. No-break spaces keep each one whole."""
    text = " ".join(f"{each},".replace(" ", "\xa0") for each in parameters)
    lines = textwrap.wrap(text, 114, break_long_words=False)
    return "".join(f"\n      {line}" for line in lines).replace("\xa0", " ")


def _parameters(signature: inspect.Signature, function: object) -> Iterator[str]:
    starred = False
    for parameter in signature.parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and not starred:
            yield "*"
        starred |= parameter.kind in (parameter.KEYWORD_ONLY, parameter.VAR_POSITIONAL)
        # Every function has these two.
        yield f"{parameter.name}=None" if parameter.name in ("loc", "ip") else _declaration(parameter, function)


def _declaration(parameter: inspect.Parameter, function: object) -> str:
    from opbuild import Region

    bare = parameter.replace(annotation=parameter.empty, default=parameter.empty)
    default = (
        "Region()" if isinstance(parameter.default, Region) else repr(parameter.default).replace("Ellipsis", "...")
    )
    declared = f"{bare}: {spell(parameter.annotation, function)}"
    return declared if parameter.default is parameter.empty else f"{declared} = {default}"


def _chain(spec: Spec) -> Iterator[str]:
    yield "Builder:"
    yield f"  {_import_of(spec.builder.__module__)}\n"
    yield f"  op = (\n      {_module(spec)}.{spec.builder.__name__}()"
    for field in spec.fields:
        if field.required:
            suffix = ("_types" if field.arity == "variadic" else "_type") if field in spec.results else ""
            argument = f"{field.name.rstrip('_').replace('results', 'result')}{suffix}" if suffix else field.name
            yield f"      .{field.name}({argument})"
    yield "      .build()\n  )"


def _import_of(module: str) -> str:
    package, _, name = module.rpartition(".")
    return f"from {package} import {name}" if package else f"import {name}"


def _module(spec: Spec) -> str:
    return spec.builder.__module__.rpartition(".")[2]
