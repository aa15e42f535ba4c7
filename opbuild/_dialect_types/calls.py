"""The call of a generated function that makes a given type or attribute, for `opbuild lift`."""

from __future__ import annotations

from dataclasses import dataclass

from opbuild._dialect_types.classes import view_of
from opbuild._dialect_types.forms import Exact
from opbuild._errors import BuildError
from opbuild._host.bindings import ir


@dataclass(frozen=True)
class Call:
    """Values are numbers, bools, strs, enum members, types, attributes and affine maps, or lists or dicts of them."""

    module: str
    function: str
    arguments: tuple[object, ...]
    keywords: dict[str, object]


def call_of(thing: ir.Type | ir.Attribute) -> Call | None:
    """None for a thing that has no definition, or that no call makes again, such as one with a distinct id."""
    try:
        view = view_of(thing)
        if (definition := getattr(view, "_definition", None)) is None or hasattr(view, "_dialect"):
            return None
        with thing.context:
            if definition.make(**view._values) != thing:
                return None
    except BuildError:
        return None
    values = {
        name: _plain(value)
        for name, value in view._values.items()
        if (parameter := definition.syntax.parameters[name]).required
        or parameter.is_present(definition.syntax.check(name, value))
    }
    arguments = []
    for name in getattr(view, "__match_args__", ()):
        if name not in values:
            break
        arguments.append(values.pop(name))
    return Call(type(view).__module__, definition.function, tuple(arguments), values)


def _plain(value: object) -> object:
    return (
        value.attribute if isinstance(value, Exact) else list(map(_plain, value)) if isinstance(value, list) else value
    )
