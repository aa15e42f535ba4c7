"""What opbuild has worked out in one Context. Sites own it, so it never keeps a Context alive by itself."""

from __future__ import annotations

from typing import Any
from weakref import WeakValueDictionary

from opbuild._cache import Table
from opbuild._host import bindings
from opbuild._host.bindings import ir


class Caches:
    __slots__ = ("__weakref__", "active", "context", "made", "passed_over", "registered", "unknown")

    def __init__(self, context: ir.Context) -> None:
        bindings.replace_casters()
        self.context, self.unknown = context, ir.Location.unknown(context)
        self.active: object = NotImplemented
        """The last active Location that `locate` accepted, if there was one."""
        self.passed_over: ir.Location | None = None
        """The last that it didn't."""
        self.made: Table[object, Any] = Table()
        """Short lists' and enums' attributes, and fixed types, by what they were made from."""
        self.registered: Table[object, bool] = Table()
        """The specs of ops that the Context is known to have, and the names of those whose dialect it can't load."""


_by_context: WeakValueDictionary[ir.Context, Caches] = WeakValueDictionary()


def caches_of(context: ir.Context) -> Caches:
    return _by_context.get(context) or _by_context.setdefault(context, Caches(context))
