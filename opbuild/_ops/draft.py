"""An op that is about to be built, with its arguments checked and converted. Rules read and complete it."""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from copy import copy
from functools import lru_cache
from typing import Any, Final, TypeAlias, cast

from opbuild._cache import Table
from opbuild._codecs import codec
from opbuild._codecs.base import own
from opbuild._errors import BuildError, DuplicateFieldError, Mismatch, VersionError, blame
from opbuild._host.bindings import ir
from opbuild._ops.fields import (
    NUMBERS,
    AttributeField,
    DiscardableField,
    Field,
    MixedField,
    OperandField,
    Pairs,
    ResultField,
)
from opbuild._ops.results import PLAIN_VALUES
from opbuild._ops.spec import Spec
from opbuild._ops.values import as_value
from opbuild._shapes.sizes import DYNAMIC

Attributes: TypeAlias = Table[tuple[object, object], ir.Attribute]
"""Attributes that have been made in one Context, by their codec and snapshot."""


DISCARDABLE = "<discardable>"
"""The name of the discardable attributes among a draft's snapshots."""


class Infer:
    """The class of `INFER` alone."""


INFER: Final = Infer()
"""What `infer_result()` puts in a result's slot."""


class UnknownField(VersionError):
    """A rule asked for a field that the op doesn't have in the MLIR version that its builder was generated from."""


class Draft:
    """Fields go by their Python names. A result that is not yet stated or inferred has no types."""

    __slots__ = ("attributes", "has_numbers", "made", "name", "snapshots", "spec", "typed")

    def __init__(self, spec: Spec, arguments: Sequence[object], made: Attributes, checked: bool = False) -> None:
        """Needs the op's Context to be active. If `checked`, the arguments are their fields' snapshots."""
        self.spec, self.name, self.made = spec, spec.name, made
        self.snapshots: dict[str, Any] = {}
        self.typed: dict[str, list[ir.Type]] = {}
        self.attributes: dict[str, ir.Attribute] = {}
        """By their names in the IR."""
        self.has_numbers = False
        """Whether an operand is a Python number. Such a draft serves only to find the numbers' types."""
        try:
            for (field, take), argument in zip(_takers(spec), arguments):  # noqa: B905  # the keyword is slow
                if argument is not None and argument is not INFER:
                    take(self, field, argument if checked else field.check(argument))
        except Mismatch as mismatch:
            raise BuildError(f"{field.subject} {mismatch}") from None

    def _take_result(self, field: ResultField, snapshot: Any) -> None:
        self.snapshots[field.name] = snapshot
        self.typed[field.name] = [own(snapshot)] if field.arity == "single" else [*map(own, field.members(snapshot))]

    def _take_operand(self, field: OperandField, snapshot: Any) -> None:
        self.snapshots[field.name] = snapshot
        if type(snapshot) in PLAIN_VALUES:
            self.typed[field.name] = [snapshot.type]
            return
        operands = field.members(snapshot) if snapshot != () else ()
        self.typed[field.name] = types = []
        for operand in operands:
            if type(operand) in NUMBERS:
                self.has_numbers = True
            else:
                types.append(as_value(operand).type)
        if field.sizes_attribute:
            self.attributes[field.sizes_attribute] = ir.DenseI32ArrayAttr.get(list(map(len, snapshot)))

    def _take_mixed(self, field: MixedField, snapshot: tuple[Any, ...]) -> None:
        snapshots, dynamic, static = self.snapshots, field.dynamic, field.static
        if dynamic.name in snapshots:
            raise DuplicateFieldError(f"{dynamic.subject} is already set")
        if static.differs_on:
            self._check_version(static, snapshot)
        snapshots[field.name] = snapshot
        if _are_integers(map(type, snapshot)):
            snapshots[dynamic.name], self.typed[dynamic.name] = (), []
        else:
            take = self._take_versioned if dynamic.differs_on else self._take_operand
            take(dynamic, tuple([member for member in snapshot if type(member) is not int]))
            snapshot = tuple([member if type(member) is int else field.marker for member in snapshot])
        self._take_attribute(static, snapshot)

    def _take_attribute(self, field: AttributeField, snapshot: Any) -> None:
        if field.name in self.snapshots:
            raise DuplicateFieldError(f"{field.subject} is already set")
        self.snapshots[field.name] = snapshot
        if not (field.integral or isinstance(snapshot, enum.Enum)):
            attribute = field.codec.make(snapshot, self.spec.hint(field, self._stated) if field.is_tied else None)
        elif (attribute := self.made.get(key := (field.codec, snapshot))) is None:
            attribute = field.codec.make(snapshot)
            if attribute is not None and (type(snapshot) is not tuple or len(snapshot) <= 64):
                self.made.keep(key, attribute)
        if attribute is not None:
            self.attributes[field.key] = attribute

    def _take_discardable(self, field: DiscardableField, snapshot: Pairs) -> None:
        self.snapshots[DISCARDABLE] = snapshot
        for key, value in snapshot:
            with blame(f"{self.name}: the attribute {key!r}"):
                self.attributes[key] = cast("ir.Attribute", codec(("any",)).make(value))

    def _take_versioned(self, field: Field, snapshot: object) -> None:
        self._check_version(field, snapshot)
        _taker(field)(self, field, snapshot)

    def _check_version(self, field: Field, snapshot: object) -> None:
        # An empty list or a False flag leaves no trace in the IR, so it is right on any version.
        if snapshot != () and snapshot is not False:
            self.spec.check_version(field)

    def _stated(self, name: str) -> ir.Type | None:
        """Results, operands and type attributes come before the attributes that take their types."""
        if isinstance(field := self.spec.by_name[name], AttributeField):
            attribute = self.attributes.get(field.key)
            return None if attribute is None else ir.TypeAttr(attribute).value
        return next(iter(self.typed.get(name, ())), None)

    def without_operands(self) -> Draft:
        """Keep only their types, so that a draft that outlives its op doesn't keep their module alive."""
        for field in (*self.spec.operands, *self.spec.mixed):
            if field.name in self.snapshots:
                self.snapshots[field.name] = ()
        return self

    def with_results(self, types: list[ir.Type]) -> Draft:
        """A copy, with these as the types of the op's first result."""
        other = copy(self)
        other.snapshots, other.typed, other.attributes = dict(self.snapshots), dict(self.typed), dict(self.attributes)
        field = self.spec.results[0]
        other.set(field.name, types if field.arity == "variadic" else next(iter(types), ()))
        return other

    def field(self, name: str) -> Field:
        if name not in self.spec.by_name:
            raise UnknownField(f"{self.name}: opbuild's rule needs the field {name}, which these builders don't have")
        return self.spec.by_name[name]

    def has(self, name: str) -> bool:
        """Whether a field was given, or, for a result, has been inferred. False if the op has no such field."""
        return name in self.snapshots or name in self.typed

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
        if field.integral and type(snapshot) is tuple and field.form[0] == "dense_array":
            return list(snapshot)
        if field.integral and (thawed := _thawed(snapshot)) is not None:
            return thawed
        if isinstance(snapshot, enum.Enum):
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
        if name in self.snapshots:
            raise DuplicateFieldError(f"{field.subject} is already set")
        try:
            _takers(self.spec)[field.slot][1](self, field, field.check(argument))
        except Mismatch as mismatch:
            raise self.refuse(name, str(mismatch)) from None

    def refuse(self, name: str, complaint: str) -> BuildError:
        """The error to raise, as in `refuse("low", "expects 2 sizes, got 1")`."""
        return BuildError(f"{self.name}: {name} {complaint}")


_Taker: TypeAlias = Callable[[Draft, Any, Any], None]
_TAKERS: dict[type[Field], _Taker] = {
    ResultField: Draft._take_result,
    OperandField: Draft._take_operand,
    MixedField: Draft._take_mixed,
    AttributeField: Draft._take_attribute,
    DiscardableField: Draft._take_discardable,
}
_are_integers = {int}.issuperset


def _taker(field: Field) -> _Taker:
    return next(take for kind, take in _TAKERS.items() if isinstance(field, kind))


@lru_cache(maxsize=4096)
def _takers(spec: Spec) -> list[tuple[Field, _Taker]]:
    """For each flat slot, its field and the method that puts its snapshot in a draft."""
    spec.check_version()
    return [(field, Draft._take_versioned if field.differs_on else _taker(field)) for field in spec.flat]


def _thawed(snapshot: object) -> object:
    """Nested integers as lists, without the cost of reading their attribute. None if they aren't all plain."""
    if type(snapshot) is not tuple:
        return snapshot if type(snapshot) is int and snapshot < -DYNAMIC else None
    members = list(snapshot)
    if _are_integers(map(type, members)):
        return members if not members or max(members) < -DYNAMIC else None
    for index, member in enumerate(snapshot):
        if type(member) is not int or member >= -DYNAMIC:
            members[index] = thawed = _thawed(member)
            if thawed is None:
                return None
    return members
