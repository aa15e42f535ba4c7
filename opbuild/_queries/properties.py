"""Reads an op's properties, which the bindings show only in its generic text."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable

from opbuild._codecs.text import STRING, unquote
from opbuild._host.bindings import attributes_of, ir
from opbuild._ops import registry

HEADER = re.compile(rf"(?m)^ *(?:%\S+ = )?{STRING}\([^)]*\)(?:\[[^]]*\])?( <)?")
"""An op in generic form, up to its properties. The group matches if it has any."""
_TOKEN = re.compile(rf"(?:\{{|, )({STRING}|[\w$.]+)|{STRING}|->|[<>]=|[][<>(){{}}]")


def span(text: str, start: int) -> tuple[str, list[str]]:
    """The text of the properties that begin where a `HEADER` ends, and their names if they are a dictionary."""
    depth, names = 0, []
    for token in _TOKEN.finditer(text, start):
        depth += (token[0][0] in "{[(" or token[0] == "<") - (token[0] in ("}", "]", ")", ">"))
        if token[1] and depth == 1:
            names.append(unquote(token[1]).decode())
        if depth < 0:
            return text[start : token.start()], names
    return "", []


def printed(operation: ir.Operation) -> tuple[str, list[str]]:
    """The `span` of one op."""
    # Printing an op in place numbers its whole function; a detached clone has only itself.
    # But MLIR 19 doesn't clone an unregistered op's properties.
    registered = operation.context.is_registered_operation(operation.name)
    alone = operation.clone(ip=False).operation if registered else operation
    text = alone.get_asm(print_generic_op_form=True, use_local_scope=True)
    if registered:
        alone.erase()
    return _first_span(text)


def _first_span(text: str) -> tuple[str, list[str]]:
    header = HEADER.match(text)
    return span(text, header.end()) if header and header[1] else ("", [])


def attribute_reader(root: ir.Operation) -> Callable[[ir.Operation], dict[str, ir.Attribute]]:
    """`attributes_of` for the ops in a root, with the properties of unregistered ones.

    The bindings find those by name, but don't list them. Printing the root once is quicker than printing each op.
    """
    context = root.context
    if not context.allow_unregistered_dialects:
        return attributes_of
    text = root.get_asm(print_generic_op_form=True, use_local_scope=True, large_elements_limit=1)
    keys: defaultdict[str, set[str]] = defaultdict(set)
    for header in HEADER.finditer(text):
        name = unquote(header[0][header[0].index('"') : header[0].rindex('"') + 1]).decode(errors="replace")
        if header[1] and not context.is_registered_operation(name):
            keys[name].update(span(text, header.end())[1])

    def with_properties(operation: ir.Operation) -> dict[str, ir.Attribute]:
        held = operation.attributes
        return attributes_of(operation) | {key: held[key] for key in keys.get(operation.name, ()) if key in held}

    return with_properties if keys else attributes_of


def with_declared(operation: ir.Operation) -> dict[str, ir.Attribute]:
    """`attributes_of`, with those of an unregistered op's properties that its spec names."""
    found = attributes_of(operation)
    if not operation.context.is_registered_operation(operation.name) and (spec := registry.find(operation.name)):
        held = operation.attributes
        found |= {key: held[key] for key in spec.discardable.declared if key not in found and key in held}
    return found


def read(operation: ir.Operation, key: str) -> ir.Attribute | None:
    """A property, as the attribute that it converts to."""
    text, names = printed(operation)
    return ir.DictAttr(ir.Attribute.parse(text, operation.context))[key] if key in names else None


def names(detached: ir.Operation) -> list[str]:
    """The names of the properties of an op that is in no block. Large constants among them aren't printed."""
    return _first_span(detached.get_asm(print_generic_op_form=True, use_local_scope=True, large_elements_limit=1))[1]
