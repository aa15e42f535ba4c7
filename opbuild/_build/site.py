"""Where ops are being built: an insertion point, with the values that are known to be in scope at it.

Insertion points and values are looked up by `id`, here and nowhere else in building. That is quicker than their own
hashes, which a new value at a freed one's address would share. Each table holds what it has the id of.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from opbuild._build.caches import Caches, caches_of
from opbuild._errors import BuildError
from opbuild._host import bindings, lifetime, structure
from opbuild._host.bindings import ir
from opbuild._host.retention import Retained
from opbuild._ops.results import HANDED, hand_out
from opbuild._ops.values import wrong
from opbuild._queries import scope

IS_KNOWN = "(id({0}) in known or place.knows({0}))"
"""`Site.knows` as source text, with no call where the site itself knows the value."""

_MAX_USERS_SITES = 64
# Few, so that the values' memory is reused while it is still in the processor's cache.
_MAX_KNOWN = 256
_Returned = TypeVar("_Returned")
_InsertionPoint = ir.InsertionPoint


class Site:
    __slots__ = (
        "block",
        "caches",
        "context",
        "depth",
        "ip",
        "is_ended",
        "keep",
        "known",
        "made",
        "numbers",
        "parent",
        "registered",
        "transaction",
    )

    def __init__(self, ip: ir.InsertionPoint, caches: Caches, keep: object, parent: Site | None = None) -> None:
        """`keep` keeps the module alive. Whatever is in scope at `parent` is in scope here."""
        self.ip, self.block, self.caches, self.keep, self.parent = ip, ip.block, caches, keep, parent
        self.context, self.made, self.registered = caches.context, caches.made, caches.registered
        self.known: dict[int, ir.Value] = {}
        """A cache of the values that are in scope, by their ids."""
        self.depth = 0
        """How many ops hold the block, besides the outermost."""
        self.transaction: object = None
        """The transaction that removes this block if it fails, and so needn't be told of the ops in it."""
        self.is_ended = False
        """Whether a terminator has been built here. MLIR can't tell if it is an unregistered one."""
        # Whether to number each new op: see `bindings.CAN_ORDER`. In the middle of a block, that would renumber it all.
        self.numbers = bindings.CAN_ORDER and ip.ref_operation is None

    def knows(self, thing: object) -> bool:
        """Whether the thing is a value that is already known to be in scope."""
        return id(thing) in self.known or (self.parent is not None and self.parent.knows(thing))

    def hand_out(self, value: Any) -> Any:
        """A new value of this block, as users get it."""
        if type(value) in HANDED:
            value = HANDED[type(value)](value)
            value._keep = self.keep
        else:
            value = hand_out(value, self.keep)
        if len(self.known) > _MAX_KNOWN:
            self.known.clear()
        self.known[id(value)] = value
        return value

    def run(self, body: Callable[..., _Returned], arguments: Sequence[object]) -> _Returned:
        """Call a function with this as the active site."""
        # No context manager of opbuild's own would do: an interrupt could come between it and the `with`.
        try:
            entered[id(self.ip)] = self
            with self.ip:
                return body(*arguments)
        finally:
            entered.pop(id(self.ip), None)

    def admit(self, value: ir.Value) -> None:
        """Raise unless an op built here may use a value."""
        if not self.knows(value):
            self.check_scope(value)
            self.known[id(value)] = value

    def check_scope(self, value: ir.Value) -> None:
        following = self.ip.ref_operation
        scope.check(value, self.block, None if following is None else following.operation)


# Both are by the id of the insertion point. The first has those that opbuild has entered, and the second is a cache.
entered: dict[int, Site] = {}
users_own = Retained[Site](lambda site: site.ip, lambda site: 1)


@contextmanager
def entering(site: Site) -> Iterator[None]:
    try:
        entered[id(site.ip)] = site
        with site.ip:
            yield
    finally:
        del entered[id(site.ip)]
        site.known.clear()


def site_at(ip: object, subject: str) -> Site:
    """The site of the given insertion point, or else of the active one."""
    if ip is None:
        try:  # noqa: SIM105  # `suppress` is slow
            ip = _InsertionPoint.current
        except ValueError:
            pass
    return entered.get(id(ip)) or users_own.get(id(ip)) or _new_site(ip, subject)


def _new_site(ip: object, subject: str) -> Site:
    if ip is None:
        lacking = "an insertion point" if bindings.active_context() else "a Context and an insertion point"
        raise BuildError(f"{subject}: needs {lacking}: build inside `with opbuild.module():`, or pass ip=")
    if not isinstance(ip, ir.InsertionPoint):
        raise BuildError(f"{subject}: ip {wrong('an ir.InsertionPoint', ip)}")
    anchor = (ip.ref_operation or ip.block.owner).operation
    if lifetime.is_erased(anchor):
        raise BuildError(f"{subject}: the insertion point is at an op that was erased")
    if ip.ref_operation is not None and bindings.block_of(anchor) != ip.block:
        raise BuildError(f"{subject}: the insertion point is at an op that has moved to another block")
    if len(users_own) >= _MAX_USERS_SITES:
        users_own.clear()
    caches = caches_of(anchor.context)
    site = users_own.keep(id(ip), Site(ip, caches, [each.keep for each in _sites(entered, caches.context)]))
    site.depth = structure.depth_of(site.block)
    return site


def forget(context: ir.Context) -> None:
    """Drop what is known of scopes, since an op has been moved or erased. An insertion point may be at or in it."""
    for site in _sites(entered, context):
        site.known.clear()
    for site in _sites(users_own, context):
        site.known.clear()
        users_own.pop(id(site.ip), None)


def _sites(table: dict[int, Site], context: ir.Context) -> list[Site]:
    return [site for site in list(table.values()) if site.caches.context is context]
