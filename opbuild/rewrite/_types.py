"""Applies a user's mapping of types to a type, and to the types that an attribute holds."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from opbuild._codecs.base import own
from opbuild._codecs.containers import items_of
from opbuild._errors import BuildError, Mismatch, blame
from opbuild._host.bindings import ir
from opbuild._ops.values import as_type, wrong
from opbuild._queries import flow
from opbuild._static.annotations import TypeLike, is_annotation

_New: TypeAlias = TypeLike | Sequence[TypeLike]
# A Mapping's keys are invariant, so each kind of type or annotation would need a member of its own.
TypeMap: TypeAlias = Callable[[ir.Type], _New | None] | Mapping[Any, _New]


class TypeConverter:
    """The Context must be active throughout."""

    def __init__(self, types: TypeMap | None) -> None:
        if is_annotation(types) or not (types is None or callable(types) or isinstance(types, Mapping)):
            raise BuildError(f"rewrite.convert: types {wrong('a function of a type, or a dict', types)}")
        with blame("rewrite.convert: each key of types"):
            self._function: Callable[[ir.Type], object] = (
                types if callable(types) else {as_type(old): new for old, new in (types or {}).items()}.get
            )
        self._types: dict[ir.Type, list[ir.Type] | None] = {}
        self._attributes: dict[ir.Attribute, ir.Attribute | None] = {}
        self.is_idle = types is None
        self.has_split = False
        """Whether any type so far has become several, or none."""

    def changed(self, old: ir.Type) -> list[ir.Type] | None:
        """What a type becomes. None if it stays as it is."""
        try:
            return self._types[old]
        except KeyError:
            pass
        returned = self._function(old)
        with blame(f"rewrite.convert: types, given {old},"):
            members = returned if isinstance(returned, list | tuple) else [old if returned is None else returned]
            new = [own(as_type(each)) for each in members]
        if new == [old] and (sides := flow.split_signature(old)) is not None:
            inputs, results = ([part for each in side for part in self.parts(each)] for side in sides)
            with blame(f"rewrite.convert: {old}"):
                new = new if (inputs, results) == sides else [flow.join_signature(old, inputs, results)]
        self.has_split |= len(new) != 1
        return self._types.setdefault(old, None if new == [old] else new)

    def parts(self, old: ir.Type) -> list[ir.Type]:
        return [old] if (new := self.changed(old)) is None else new

    def attribute(self, old: ir.Attribute) -> ir.Attribute | None:
        """None if it stays as it is."""
        if not isinstance(old, ir.TypeAttr | ir.ArrayAttr | ir.DictAttr):
            return None
        if old not in self._attributes:
            new = self._converted(old)
            self._attributes[old] = None if new == old else new
        return self._attributes[old]

    def _converted(self, old: ir.Attribute) -> ir.Attribute:
        if isinstance(old, ir.TypeAttr):
            if len(new := self.parts(held := old.value.maybe_downcast())) != 1:
                raise Mismatch(f"holds the type {held}, which becomes {len(new)} types")
            return ir.TypeAttr.get(new[0])
        if isinstance(old, ir.ArrayAttr):
            return ir.ArrayAttr.get(list(map(self._converted, items_of(old))))
        if isinstance(old, ir.DictAttr):
            entries = [old[index] for index in range(len(old))]
            return ir.DictAttr.get({each.name: self._converted(each.attr.maybe_downcast()) for each in entries})
        return old
