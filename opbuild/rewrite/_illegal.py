"""What a conversion must leave none of."""

from __future__ import annotations

import pkgutil
from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType
from typing import Protocol, TypeAlias, runtime_checkable

from opbuild._api.reading import Matcher, matcher
from opbuild._api.view import View
from opbuild._errors import Mismatch
from opbuild._host import structure
from opbuild._host.bindings import ir
from opbuild._ops import registry
from opbuild._ops.spec import specs
from opbuild._ops.values import wrong


@runtime_checkable
class _Dialect(Protocol):
    """A `define.Dialect`."""

    @property
    def name(self) -> str: ...

    @property
    def _members(self) -> object: ...


Stated: TypeAlias = str | type[View] | ModuleType | _Dialect


class Illegal:
    """It is true if anything is illegal, and holds each op that is."""

    def __init__(self, stated: object, tops: list[ir.Operation]) -> None:
        self._names: set[str] = set()
        """Of dialects and of ops."""
        self._kinds: list[Matcher] = []
        for each in stated if isinstance(stated, Iterable) and not isinstance(stated, str) else [stated]:
            if isinstance(each, str):
                _check_spelling(each, tops)
                self._names.add(each)
            elif _is_view_class(each):
                self._kinds.append(matcher(each))
            elif isinstance(each, _Dialect) and not isinstance(each, type | View):
                self._names.add(each.name)
            elif isinstance(each, ModuleType) and (names := _ops_of(each)):
                self._names |= names
            else:
                raise wrong("names of dialects or ops, view classes, dialects or their modules", each)

    def __bool__(self) -> bool:
        return bool(self._names or self._kinds)

    def __contains__(self, operation: ir.Operation) -> bool:
        name = operation.name
        return not self._names.isdisjoint(_names_of(name)) or any(kind(name) for kind in self._kinds)


def _names_of(op: str) -> tuple[str, str]:
    return op, op.partition(".")[0]


def _is_view_class(thing: object) -> bool:
    return isinstance(thing, type) and issubclass(thing, View)


def _ops_of(module: ModuleType) -> set[str]:
    return {each._spec.name for each in vars(module).values() if _is_view_class(each) and hasattr(each, "_spec")}


def _check_spelling(name: str, tops: list[ir.Operation]) -> None:
    """A slip would forbid nothing. An unknown name may also be another project's, so only a near miss is refused."""
    if registry.find(name) is not None or not tops or tops[0].context.is_registered_operation(name):
        return
    if "." in name:
        known = {each for each in specs if _names_of(each)[1] == _names_of(name)[1]}
    else:
        upstream = pkgutil.iter_modules(import_module("opbuild.dialects").__path__)
        known = {each.name.rstrip("_") for each in upstream} | {_names_of(each)[1] for each in specs}
    close = [] if name in known else get_close_matches(name, known, 1, 0.85)
    if close and not any(name in _names_of(each.name) for each in structure.walk(*tops)):
        raise Mismatch(f"names {name}, which is unknown: did you mean {close[0]}?")
