"""Where ops are being built: an insertion point, with the values that are known to be in scope at it.

A value that a site hands out carries the site's `scope`, a token that is replaced when ops move. Others are known by
`id`, here and nowhere else in building: a new value at a freed one's address would share its hash.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from opbuild._build.caches import Caches, caches_of
from opbuild._errors import BuildError
from opbuild._host import bindings, lifetime, structure
from opbuild._host.bindings import ir
from opbuild._host.managers import contextmanager
from opbuild._host.retention import Retained
from opbuild._ops.results import HANDED, hand_out
from opbuild._ops.values import wrong
from opbuild._queries import scope

# What every op does, as source text, with no call in the usual case. `NAMES` has what it uses.
FIND = """\
try:
    key = id(InsertionPoint.current if ip is None else ip)
except ValueError:
    key = 0
place = entered.get(key) or users_own.get(key) or site_at(ip, name)
"""
IS_KNOWN = "(getattr({0}, '_scope', None) is scope or id({0}) in place.known or place.knows({0}))"
HAND_OUT = """\
if type(returned := operation.result) is OpResult:
    returned = HandedResult(returned)
    returned._keep, returned._scope = place.keep, place.scope
else:
    (returned,) = place.hand_out([returned])
"""

_MAX_USERS_SITES = 64
_MAX_KNOWN = 512
_Returned = TypeVar("_Returned")


class Site:
    __slots__ = (
        "block", "caches", "context", "depth", "ip", "is_ended", "keep", "known", "made", "numbers", "parent",
        "registered", "scope", "transaction",
    )  # fmt: skip

    def __init__(self, ip: ir.InsertionPoint, caches: Caches, keep: object, parent: Site | None = None) -> None:
        """`keep` keeps the module alive. Whatever is in scope at `parent` is in scope here."""
        self.ip, self.block = ip, ip.block
        self.caches, self.context = caches, caches.context
        self.made, self.registered = caches.made, caches.registered
        self.keep, self.parent = keep, parent
        self.scope = object()
        self.known: dict[int, ir.Value] = {}
        """A cache of the other values that are in scope, by their ids."""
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
        if id(thing) in self.known or getattr(thing, "_scope", None) is self.scope:
            return True
        return self.parent is not None and self.parent.knows(thing)

    def hand_out(self, values: Sequence[ir.Value]) -> list[ir.Value]:
        """New values of this block, as users get them."""
        handed = []
        # Iterating over the bindings' lists ends with a C++ exception, which is slow.
        for index in range(len(values)):
            value: Any = values[index]
            if (kind := HANDED.get(type(value))) is None:
                value = self._remember(hand_out(value, self.keep))
            else:
                value = kind(value)
                value._keep, value._scope = self.keep, self.scope
            handed.append(value)
        return handed

    def _remember(self, value: ir.Value) -> ir.Value:
        if len(self.known) >= _MAX_KNOWN:
            self.known.clear()
        self.known[id(value)] = value
        return value

    def run(self, body: Callable[..., _Returned], arguments: Sequence[object]) -> _Returned:
        """Call a function with this as the active site."""
        # No context manager of opbuild's own would do: an interrupt could come between it and the `with`.
        key = id(self.ip)
        try:
            entered[key] = self
            with self.ip:
                return body(*arguments)
        finally:
            entered.pop(key, None)

    def admit(self, value: ir.Value) -> None:
        """Raise unless an op built here may use a value."""
        if not self.knows(value):
            self.check_scope(value)
            self._remember(value)

    def check_scope(self, value: ir.Value) -> None:
        following = self.ip.ref_operation
        scope.check(value, self.block, None if following is None else following.operation)


# Both are by the id of the insertion point. The first has those that opbuild has entered, and the second is a cache.
entered: dict[int, Site] = {}
users_own = Retained[Site](lambda site: site.ip, lambda site: 1)


@contextmanager
def entering(site: Site) -> Iterator[None]:
    key = id(site.ip)
    try:
        entered[key] = site
        with site.ip:
            yield
    finally:
        entered.pop(key, None)
        site.known.clear()


def site_at(ip: object, subject: str) -> Site:
    """The site of the given insertion point, or else of the active one."""
    ip = bindings.active_insertion_point() if ip is None else ip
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
    for site in (*_sites(entered, context), *_sites(users_own, context)):
        users_own.pop(id(site.ip), None)
        each: Site | None = site
        while each is not None:
            each.scope, each.known = object(), {}
            each = each.parent


def _sites(table: dict[int, Site], context: ir.Context) -> list[Site]:
    return [site for site in list(table.values()) if site.caches.context is context]


NAMES = {
    "entered": entered, "users_own": users_own, "site_at": site_at,
    "InsertionPoint": ir.InsertionPoint, "OpResult": ir.OpResult, "HandedResult": HANDED[ir.OpResult],
}  # fmt: skip
