"""`opbuild.module`: a Context, a Module and an insertion point, in one `with`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from types import FrameType, ModuleType
from typing import Protocol, cast

from opbuild._build.caches import caches_of
from opbuild._build.locations import locate
from opbuild._build.site import Site, entering
from opbuild._codecs import codec
from opbuild._codecs.containers import Entries
from opbuild._errors import BuildError, VerificationError, blame, describe, expects
from opbuild._host import bindings, lifetime
from opbuild._host.bindings import ir
from opbuild._host.managers import contextmanager
from opbuild._ops.values import as_sequence
from opbuild._static.attributes import AnyAttribute


class _Dialect(Protocol):
    """A `define.Dialect`, which is in a layer above."""

    _members: dict[str, type]


def module(
    name: str | None = None,
    *,
    attributes: Mapping[str, AnyAttribute] | Callable[[], Mapping[str, AnyAttribute]] | None = None,
    dialects: Sequence[_Dialect | ModuleType] = (),
    loc: ir.Location | None = None,
) -> AbstractContextManager[ir.Module]:
    """Make a Module, in the active Context or else a new one, and build into it for the length of the `with`.

    `attributes` may be a function, which is called once the Context is active: `lambda: {"a.b": attributes.unit()}`.
    `dialects` has those of your own that the Context lacks: each a `define.Dialect`, or a generated package.
    """
    with blame("module: dialects"):
        for each in as_sequence(dialects, "a list of dialects"):
            if not hasattr(each, "_OPBUILD_FORMAT") and getattr(each, "_members", None) is None:
                raise expects("a define.Dialect, or a package that `opbuild generate` made", each)
    return _module(name, attributes, bool(dialects), loc, sys._getframe(1))


@contextmanager
def _module(
    name: object, attributes: object, is_open: bool, loc: object, caller: FrameType | None
) -> Iterator[ir.Module]:
    active = bindings.active_context()
    # The bindings' own constructors need a location. opbuild looks past an unknown one, to the caller's line.
    with active or bindings.new_context() as context, bindings.active_location() or ir.Location.unknown():
        if is_open:
            context.allow_unregistered_dialects = True
        caches = caches_of(context)
        made = ir.Module.create(locate(loc, caches, "module", caller))
        del caller
        with blame("module: attributes"):
            named = to_attributes(attributes() if callable(attributes) else attributes)
        if name is not None:
            with blame("module: name"):
                symbol = codec(("symbol_name",))
                named["sym_name"] = cast("ir.Attribute", symbol.make(symbol.check(name)))
        _set_attributes(made.operation, named)
        if active is None:
            # Values don't keep their module alive, but they do keep this Context, which has no other use.
            lifetime.keep(made)
        with entering(Site(ir.InsertionPoint(made.body), caches, made)):
            yield made


def to_attributes(attributes: object) -> dict[str, ir.Attribute]:
    """A mapping of names to Python values, converted in the active Context."""
    if attributes is None:
        return {}
    anything, entries = codec(("any",)), cast("Entries", codec(("dictionary",)).check(_as_mapping(attributes)))
    return {name: cast("ir.Attribute", anything.make(snapshot)) for name, snapshot in entries.pairs}


def _as_mapping(attributes: object) -> object:
    return codec(("dictionary",)).read(attributes) if isinstance(attributes, ir.Attribute) else attributes


def _set_attributes(operation: ir.Operation, attributes: Mapping[str, ir.Attribute]) -> None:
    for key, attribute in attributes.items():
        if "." not in key and key not in ("sym_name", "sym_visibility"):
            raise VerificationError(
                f"module: attributes expects names that start with a dialect's, such as my.{key}, got {key!r}"
            )
        operation.attributes[key] = attribute
        # MLIR drops one of an op's own attributes if it is of the wrong class.
        if key not in operation.attributes:
            raise BuildError(f"builtin.module: {key} expects another kind of attribute, got {describe(attribute)}")
