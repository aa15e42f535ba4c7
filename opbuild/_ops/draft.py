"""An op that is about to be built, with its arguments checked and converted. Rules read and complete it."""

from __future__ import annotations

import enum
from collections.abc import Callable
from typing import Any, Final, TypeVar, cast

from opbuild._errors import BuildError, DuplicateFieldError, Mismatch, VersionError
from opbuild._host.bindings import ir
from opbuild._ops import arguments
from opbuild._ops.arguments import Attributes, Place
from opbuild._ops.fields import AttributeField, Field, MixedField, OperandField, ResultField, TypedField
from opbuild._ops.spec import Spec

_Answer = TypeVar("_Answer")


class Infer:
    """The class of `INFER` alone."""


INFER: Final = Infer()
"""What `infer_result()` puts in a result's slot."""


class UnknownField(VersionError):
    """A rule asked for a field that the op doesn't have in the MLIR version that its builder was generated from."""


def unknown_field(op: str, name: str) -> UnknownField:
    return UnknownField(f"{op}: opbuild's rule needs the field {name}, which these builders don't have")


def parameters_of(rule: Callable[..., object]) -> tuple[str, ...] | None:
    """The fields that a rule takes after its first parameter, `op`. None if it takes a Draft instead."""
    code = getattr(rule, "__code__", None)
    return code.co_varnames[1 : code.co_argcount] if code and code.co_varnames[:1] == ("op",) else None


class Draft:
    """Fields go by their Python names. A result that is not yet stated or inferred has no types."""

    __slots__ = ("attributes", "name", "operands", "place", "results", "snapshots", "spec", "typed")

    results: list[ir.Type] | None
    """Once the draft is complete, the result types. None if the first region's body will tell."""

    def __init__(
        self,
        spec: Spec,
        place: Place,
        operands: list[ir.Value],
        attributes: Attributes,
        typed: dict[str, list[ir.Type]],
        snapshots: dict[str, Any],
    ) -> None:
        """`attributes` go by their keys, and `snapshots` has them as Python values. Only those may be None."""
        self.spec, self.name, self.place = spec, spec.name, place
        self.operands, self.attributes = operands, attributes
        self.typed, self.snapshots = typed, snapshots

    def field(self, name: str) -> Field:
        if name not in self.spec.by_name:
            raise unknown_field(self.name, name)
        return self.spec.by_name[name]

    def apply(self, rule: Callable[..., _Answer]) -> _Answer:
        """Call a rule, whether it takes the draft or some of its fields."""
        if (names := parameters_of(rule)) is None:
            return rule(self)
        return rule(self.name, *map(self._plain, map(self.field, names)))

    def _plain(self, field: Field) -> object:
        if not isinstance(field, TypedField):
            return self.snapshots.get(field.name)
        types = self.typed.get(field.name)
        if field.arity in ("single", "optional"):
            return types[0] if types else None
        return types or [] if isinstance(field, OperandField) else types

    def has(self, name: str) -> bool:
        """Whether a field was given, or, for a result, has been inferred. False if the op has no such field."""
        return name in self.typed or self.snapshots.get(name) is not None

    def types(self, name: str) -> list[ir.Type]:
        """The types of an operand's or a result's values."""
        return self.typed[name] if name in self.typed else self.typed.get(self.field(name).name, [])

    def type(self, name: str) -> ir.Type:
        return (self.typed.get(name) or self.types(name))[0]

    def result_types(self) -> list[ir.Type]:
        return [type for field in self.spec.results for type in self.typed.get(field.name, ())]

    def attribute(self, name: str) -> ir.Attribute | None:
        return self.attributes.get(cast("AttributeField", self.field(name)).key)

    def value(self, name: str) -> Any:
        """An attribute as its view would read it, or None if it is absent. Its form decides its type."""
        field: Any = self.spec.by_name.get(name) or self.field(name)
        snapshot = self.snapshots.get(name)
        if snapshot is not None and (field.integral or isinstance(snapshot, enum.Enum)):
            return snapshot
        attribute = self.attributes.get(field.key)
        try:
            # The field has checked the attribute, or made it.
            return None if attribute is None else field.codec.value(attribute.maybe_downcast())
        except Mismatch as mismatch:
            raise self.refuse(name, str(mismatch)) from None

    def set(self, name: str, argument: object) -> None:
        """Give an attribute, a result or a shorthand of integers, as the caller might have."""
        field = self.field(name)
        if self.has(name):
            raise DuplicateFieldError(f"{field.subject} is already set")
        if isinstance(field, ResultField):
            types = arguments.result(self.spec, field, argument, False)
            self.typed[name] = types if isinstance(types, list) else [types]
        elif isinstance(field, MixedField):
            _, _, numbers = arguments.mixed(self.spec, field, argument, None, None, self.place, self.attributes)
            self.typed[field.dynamic.name] = []
            self.snapshots[name] = self.snapshots[field.static.name] = numbers
        else:
            field = cast("AttributeField", field)
            stated = {each: types[0] for each, types in self.typed.items() if types} if field.is_tied else None
            made = arguments.attribute(self.spec, field, argument, self.place, self.attributes, False, stated)
            self.snapshots[name] = made

    def refuse(self, name: str, complaint: str) -> BuildError:
        """The error to raise, as in `refuse("low", "expects 2 sizes, got 1")`."""
        return BuildError(f"{self.name}: {name} {complaint}")
