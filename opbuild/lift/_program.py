"""The whole program: its imports, and the `build()` that holds everything else."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import get_args

from opbuild._codecs.text import STRING, unquote
from opbuild._errors import BuildError, blame
from opbuild._files import emitting, parsing
from opbuild._host import bindings, structure
from opbuild._host.bindings import ir
from opbuild._ops import registry
from opbuild._ops.values import wrong
from opbuild._queries.properties import HEADER, span
from opbuild.lift import _unregistered
from opbuild.lift._bodies import Bodies, Style
from opbuild.lift._code import Code, Layout, Statement, call, dictionary, string
from opbuild.lift._constants import Constants
from opbuild.lift._imports import Imports
from opbuild.lift._inlining import inline
from opbuild.lift._names import Names

_MAIN = 'if __name__ == "__main__":\n    print(build(), end="")\n'
_ODD_BYTE = re.compile(rb"\\(00|[89A-F][0-9A-F])")


def to_python(module: ir.Module, *, locations: bool = True, style: Style = "chains") -> str:
    """The source of a Python module whose `build()` returns a module that is the same as this one.

    Each op is a chain of builder calls or, if `style` is "functions", a call of the op's function.
    Locations are kept unless `locations` is False. Unknown ones, and those that `Module.parse` makes up, never are.
    """
    if not isinstance(module, ir.Module):
        raise BuildError(f"to_python: module {wrong('an ir.Module', module)}")
    if style not in get_args(Style):
        raise BuildError(f"to_python: style {wrong(' or '.join(map(repr, get_args(Style))), style)}")
    parsing.check_nesting(module.operation, "to_python")
    _check_names(
        module.operation.get_asm(binary=True, print_generic_op_form=True, large_elements_limit=1, assume_verified=True)
    )
    text = emitting.serialize(module, generic=True, locations=locations)
    try:
        with module.context, ir.Location.unknown(), blame("to_python: the module"):
            return _write(module, locations, style, _unregistered.is_needed(module, text))
    except UnicodeDecodeError:
        raise BuildError("to_python: an unknown dialect's own syntax is not UTF-8") from None


def _write(module: ir.Module, locations: bool, style: Style, unregistered: bool) -> str:
    names = Names()
    imports = Imports(names)
    constants = Constants(imports, locations)
    # Imports get their names first, so that they needn't be renamed.
    for name in dict.fromkeys(each.name for each in structure.walk(*(top.operation for top in module.body))):
        if (spec := registry.find(name)) is not None:
            imports.module(spec.view.__module__)
    arguments, settings = _module_attributes(module, constants)
    body = [*settings, *Bodies(module, style, names, imports, constants).top_level()]
    if location := constants.location(module.operation.location):
        arguments.append(("loc=", location))
    block = Statement(("with ", call("opbuild.module", *arguments), " as module:"), body)
    preamble = constants.definitions([block], names, packed=style == "functions")
    if unregistered:
        context = "ir.Context.current" if location else "module.context"
        preamble.insert(0, Statement(f"{context}.allow_unregistered_dialects = True"))
    if location:
        # A location can only be made in a Context, which the outer module provides if none is active.
        block.body = body or [Statement("pass")]
        block = Statement("with opbuild.module():  # for the Context, which the location needs", [*preamble, block])
    else:
        block.body = [*preamble, *body] or [Statement("pass")]
    build = Statement("def build() -> ir.Module:", [block, Statement("return module")])
    layout = Layout(packed=style == "functions")
    function = "\n".join(layout.lines(inline([build], layout) if style == "functions" else [build]))
    return "\n\n\n".join(["\n".join(imports.lines(function)), function, _MAIN])


def _module_attributes(module: ir.Module, constants: Constants) -> tuple[list[Code], list[Statement]]:
    """The arguments of `opbuild.module`, and statements for the attributes that can only be made inside it."""
    arguments: list[Code] = []
    entries: dict[str, Code] = {}
    settings: list[Statement] = []
    for name, attribute in bindings.attributes_of(module.operation).items():
        literal = constants.untyped(attribute)
        if name == "sym_name" and isinstance(literal.value, str) and literal.value:
            arguments.append(literal.code)
        elif _needs_no_context(literal.value):
            entries[name] = literal.code
        else:
            target = f"module.operation.attributes[{string(name)}] = "
            settings.append(Statement((target, constants.attribute(attribute))))
    return [*arguments, *([("attributes=", dictionary(entries))] if entries else [])], settings


def _needs_no_context(value: object) -> bool:
    if isinstance(value, list | dict):
        return all(map(_needs_no_context, value.values() if isinstance(value, dict) else value))
    return isinstance(value, int | float | str)


def _check_names(text: bytes) -> None:
    """The bindings abort on an op's or an attribute's name that isn't UTF-8, and cut one that holds a NUL."""
    suspects = (line.decode(errors="replace") for line in text.split(b"\n") if _ODD_BYTE.search(line))
    try:
        if all("\0" not in name for line in suspects for name in _names_in(line)):
            return
    except UnicodeDecodeError:
        pass
    raise BuildError(
        "to_python: an op's or an attribute's name holds a NUL or is not UTF-8, so the bindings can't set it"
    )


def _names_in(line: str) -> Iterator[str]:
    """The names of the op and of its own attributes, in the line of generic form that starts or ends an op."""
    header = HEADER.match(line) or re.match(r" *\}\)()", line)
    if header is None:
        return
    start = header.end()
    yield from (unquote(name).decode() for name in re.findall(STRING, header[0]))
    if header[1]:
        properties, names = span(line, start)
        start += len(properties) + 1
        yield from names
    yield from span(f"{line})", start)[1]
