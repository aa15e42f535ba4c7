"""Finds the definitions of a type or an attribute by the name that MLIR prints for it."""

from __future__ import annotations

import importlib
import keyword
from functools import cache
from importlib.util import find_spec
from typing import Any, Protocol

from opbuild._codecs.scanning import split as _split_text
from opbuild._host.bindings import ir


class Registered(Protocol):
    """A `Definition` of `opbuild._dialect_types`, which is a layer above."""

    name: str
    builder: type[Any]
    view: type[Any]

    @property
    def exists(self) -> bool: ...
    @property
    def is_glued(self) -> bool: ...
    @property
    def syntax(self) -> Any: ...


definitions: dict[str, list[Registered]] = {}


def find(name: str) -> list[Registered]:
    """The definitions that the running MLIR has for a name such as "!llvm.array": opbuild's own, then the latest."""
    _load(name[1:].partition(".")[0])
    known = [each for each in reversed(definitions.get(name, ())) if each.exists]
    return sorted(known, key=lambda each: not each.view.__module__.startswith("opbuild."))


@cache
def _load(dialect: str) -> None:
    module = f"opbuild.dialects.{dialect}{'_' * keyword.iskeyword(dialect)}"
    if dialect.isidentifier() and not dialect.startswith("_") and find_spec(module):
        importlib.import_module(module)


def split(thing: ir.Type | ir.Attribute) -> tuple[str, str, str]:
    """As `scanning.split`. The name of a builtin type or attribute is empty."""
    parts = None if isinstance(thing, ir.TypeAttr) else _split_text(str(thing))
    if parts is None or find(parts[0]):
        return parts or ("", "", "")
    word, body, typed = parts
    name = next((name for name, known in definitions.items() if word.startswith(name) and known[-1].is_glued), word)
    return name, word.removeprefix(name) + body, typed


def may_be(name: str, thing: ir.Type | ir.Attribute) -> bool:
    """Whether a thing may be of a definition. A registered dialect's printer can give it a name that none has."""
    if (found := split(thing)[0]) == name:
        return True
    is_registered = not isinstance(thing.maybe_downcast(), ir.OpaqueType | ir.OpaqueAttr)
    return is_registered and found.partition(".")[0] == name.partition(".")[0] and not find(found)
