"""Notices that a program has edited IR through the bindings themselves, which keep no record of it.

While a token stands, the methods that edit are wrapped. The first edit from outside opbuild unwraps them all.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from opbuild._host.bindings import ir, submodule

PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep

# All that can add, move or remove an op, or change an attribute or a type.
_EDITS = {
    "_OperationBase": "clone erase detach_from_parent move_after move_before",
    "Operation": "create",
    "OpView": "__init__ build_generic",
    "OpAttributeMap": "__setitem__ __delitem__",
    "InsertionPoint": "insert",
    "Block": "append append_to create_at_start create_after create_before add_argument erase_argument",
    "BlockList": "append",
    "Value": "set_type",
    "BlockArgument": "set_type",
    "SymbolTable": "insert erase __delitem__ set_symbol_name replace_all_symbol_uses",
}

_lock = threading.RLock()
_token: object = None


class _Watched:
    """Stands in for a method of any kind."""

    def __init__(self, name: str, method: Any) -> None:
        self.name, self.method = name, method

    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., object]:
        bound = self.method.__get__(instance, owner) if hasattr(self.method, "__get__") else self.method
        return bound if sys._getframe(1).f_code.co_filename.startswith(PACKAGE) else partial(self._call, bound)

    def _call(self, bound: Callable[..., object], /, *args: object, **kwargs: object) -> object:
        try:
            return bound(*args, **kwargs)
        finally:
            # An OpView that is given just an op is a view of it.
            if self.name != "__init__" or len(args) + len(kwargs) > 2:
                _end()


@cache
def _methods() -> list[tuple[type, str, object]]:
    edits = {getattr(ir, kind): names for kind, names in _EDITS.items()} | {submodule("passmanager").PassManager: "run"}
    return [(kind, name, vars(kind)[name]) for kind in edits for name in edits[kind].split() if name in vars(kind)]


def token() -> object:
    """The same object each time, until a program edits any IR through the bindings."""
    global _token
    with _lock:
        if _token is None:
            for kind, name, method in _methods():
                setattr(kind, name, _Watched(name, method))
            _token = object()
        return _token


def _end() -> None:
    global _token
    with _lock:
        _token = None
        for kind, name, method in _methods():
            setattr(kind, name, method)
