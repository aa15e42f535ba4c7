"""Applies a user's mapping of types to a type, and to the types that an attribute holds."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from opbuild._codecs.base import own
from opbuild._codecs.containers import items_of
from opbuild._errors import BuildError, Mismatch, blame
from opbuild._host.bindings import ir
from opbuild._ops.values import as_type, wrong
from opbuild._static.annotations import TypeLike, is_annotation

# A Mapping's keys are invariant, so each kind of type or annotation would need a member of its own.
TypeMap: TypeAlias = Callable[[ir.Type], TypeLike | None] | Mapping[Any, TypeLike]


class TypeConverter:
    """Both methods give None for what stays as it is. The Context must be active throughout."""

    def __init__(self, types: TypeMap | None) -> None:
        if is_annotation(types) or not (types is None or callable(types) or isinstance(types, Mapping)):
            raise BuildError(f"rewrite.convert: types {wrong('a function of a type, or a dict', types)}")
        with blame("rewrite.convert: each key of types"):
            self._function: Callable[[ir.Type], object] = (
                types if callable(types) else {as_type(old): new for old, new in (types or {}).items()}.get
            )
        self._types: dict[ir.Type, ir.Type | None] = {}
        self._attributes: dict[ir.Attribute, ir.Attribute | None] = {}

    def type(self, old: ir.Type) -> ir.Type | None:
        try:
            return self._types[old]
        except KeyError:
            pass
        returned = self._function(old)
        with blame(f"rewrite.convert: types, given {old},"):
            if isinstance(returned, list | tuple):
                raise Mismatch(f"returned {len(returned)} types, but a conversion is of one type to one type")
            new = None if returned is None else own(as_type(returned))
        if isinstance(old, ir.FunctionType) and (new is None or new == old):
            inputs, results = ([self.type(each) or each for each in types] for types in (old.inputs, old.results))
            new = ir.FunctionType.get(inputs, results)
        return self._types.setdefault(old, None if new is None or new == old else new)

    def attribute(self, old: ir.Attribute) -> ir.Attribute | None:
        if not isinstance(old, ir.TypeAttr | ir.ArrayAttr | ir.DictAttr):
            return None
        if old not in self._attributes:
            new = self._converted(old)
            self._attributes[old] = None if new == old else new
        return self._attributes[old]

    def _converted(self, old: ir.Attribute) -> ir.Attribute:
        if isinstance(old, ir.TypeAttr):
            return ir.TypeAttr.get(self.type(held := old.value.maybe_downcast()) or held)
        if isinstance(old, ir.ArrayAttr):
            return ir.ArrayAttr.get(list(map(self._converted, items_of(old))))
        if isinstance(old, ir.DictAttr):
            entries = [old[index] for index in range(len(old))]
            return ir.DictAttr.get({each.name: self._converted(each.attr.maybe_downcast()) for each in entries})
        return old
