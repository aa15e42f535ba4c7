"""The ops, types and attributes of a dialect that is defined in Python, as calls of their classes."""

from __future__ import annotations

import enum
import sys
from collections.abc import Callable
from typing import Any

from opbuild._errors import Mismatch
from opbuild._ops.spec import Spec
from opbuild.define import Attribute, Op, Type
from opbuild.lift._code import Code, call, listed
from opbuild.lift._imports import Imports


def is_defined(spec: Spec) -> bool:
    return issubclass(spec.view, Op)


def can_import(kind: type) -> bool:
    return kind.__module__ != "__main__" and getattr(sys.modules.get(kind.__module__), kind.__name__, None) is kind


def name_of(kind: type, imports: Imports) -> str:
    if not can_import(kind):
        raise Mismatch(f"is of the class {kind.__name__}, which can't be imported")
    return f"{imports.module(kind.__module__)}.{kind.__name__}"


def construction(kind: Any, given: dict[str, Code], imports: Imports) -> Code:
    """By position for as long as nothing is left out."""
    arguments: list[Code] = []
    for name in kind.__match_args__:
        if name not in given:
            break
        arguments.append(given.pop(name))
    return call(name_of(kind, imports), *arguments, *((f"{name}=", code) for name, code in given.items()))


def spelled(value: object, imports: Imports, other: Callable[[object], Code]) -> Code:
    """A field's value. `other` spells what is not of the dialect's own classes."""
    if isinstance(value, Type | Attribute):
        given = {name: getattr(value, name) for name, field in value._declared.items()}
        stated = {name: each for name, each in given.items() if each != value._declared[name].default}
        return construction(
            type(value), {name: spelled(each, imports, other) for name, each in stated.items()}, imports
        )
    if isinstance(value, enum.Enum):
        kind, parts = name_of(type(value), imports), [*value] if isinstance(value, enum.Flag) else [value]
        return " | ".join(f"{kind}.{each.name}" for each in parts) or f"{kind}(0)"
    return listed([spelled(each, imports, other) for each in value]) if isinstance(value, list) else other(value)
