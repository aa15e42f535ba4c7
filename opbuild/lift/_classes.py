"""The ops, types and attributes of a dialect that is defined in Python, as calls of their classes."""

from __future__ import annotations

import enum
import sys
from collections.abc import Callable
from typing import Any

from opbuild._errors import Mismatch
from opbuild._host.bindings import ir
from opbuild._ops.spec import Spec
from opbuild.define import Attribute, Op, Type
from opbuild.lift._code import Code, call, listed
from opbuild.lift._imports import Imports


def is_defined(spec: Spec) -> bool:
    return issubclass(spec.view, Op)


def can_build(spec: Spec, operation: ir.Operation) -> bool:
    """A class always stores an attribute that has a default, so it can't build an op which lacks one."""
    stored = all(field.key in operation.attributes for field in spec.attributes if field.defaulted)
    return stored and _can_import(spec.view)


def _can_import(kind: type) -> bool:
    return kind.__module__ != "__main__" and getattr(sys.modules.get(kind.__module__), kind.__name__, None) is kind


def name_of(kind: type, imports: Imports) -> str:
    if not _can_import(kind):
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
        stated = (name for name in value._declared if not value._is_default(name))
        code = {name: spelled(getattr(value, name), imports, other) for name in stated}
        return construction(type(value), code, imports)
    if isinstance(value, enum.Enum):
        kind, parts = name_of(type(value), imports), [*value] if isinstance(value, enum.Flag) else [value]
        return " | ".join(f"{kind}.{each.name}" for each in parts) or f"{kind}(0)"
    if not isinstance(value, list | tuple):
        return other(value)
    items = listed([spelled(each, imports, other) for each in value])
    return items if isinstance(value, list) else call("tuple", items)
