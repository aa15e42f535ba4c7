"""An op that is about to be built, with its arguments checked and converted. Rules read and complete it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Final, cast

from opbuild._codecs import codec
from opbuild._codecs.base import own
from opbuild._errors import BuildError, DuplicateFieldError, Mismatch, VersionError
from opbuild._fields import AttributeField, Field, MixedField, ResultField, TypedField
from opbuild._host import ir
from opbuild._sizes import DYNAMIC
from opbuild._spec import Spec
from opbuild._values import as_value

INFER: Final = object()
"""What `infer_result()` puts in a result's slot."""


class UnknownField(VersionError):
    """A rule asked for a field that the op doesn't have in the MLIR version that its builder was generated from."""


class Draft:
    """Fields go by their Python names. A result that is not yet stated or inferred has no types."""

    __slots__ = ("attributes", "name", "snapshots", "spec", "typed")

    def __init__(self, spec: Spec, arguments: Sequence[object]) -> None:
        """Needs the op's Context to be active."""
        self.spec, self.name = spec, spec.name
        self.snapshots: dict[str, object] = {}
        self.typed: dict[str, list[ir.Type]] = {}
        self.attributes: dict[str, ir.Attribute] = {}
        """By their names in the IR."""
        subject = ""
        try:
            for field, argument in zip(spec.flat, arguments, strict=False):
                if argument is not None and argument is not INFER:
                    subject = field.subject
                    self._take(field, field.check(argument))
            for attribute in spec.attributes:
                if attribute.name in self.snapshots:
                    subject = attribute.subject
                    self._make(attribute)
            for key, snapshot in cast("Any", arguments[spec.discardable_slot :] or [None])[0] or ():
                subject = f"{spec.name}: the discardable attribute {key!r}"
                self.attributes[key] = cast("ir.Attribute", codec(("any",)).make(snapshot))
        except Mismatch as mismatch:
            raise BuildError(f"{subject} {mismatch}") from None

    def _take(self, field: Field, snapshot: object) -> None:
        if field.name in self.snapshots:
            raise DuplicateFieldError(f"{field.subject} is already set")
        # An empty list or a False flag leaves no trace in the IR, so it is right on any version.
        if field.differs_on and snapshot != () and snapshot is not False:
            self.spec.check_version(field)
        self.snapshots[field.name] = snapshot
        if isinstance(field, MixedField):
            members = field.members(snapshot)
            self._take(field.dynamic, tuple(member for member in members if type(member) is not int))
            self._take(field.static, tuple(member if type(member) is int else DYNAMIC for member in members))
        elif isinstance(field, ResultField):
            self.typed[field.name] = [own(cast("ir.Type", member)) for member in field.members(snapshot)]
        elif isinstance(field, TypedField):
            self.typed[field.name] = [as_value(member).type for member in field.members(snapshot)]
            if field.sizes_attribute:
                sizes = [len(group) for group in cast("Sequence[Sequence[object]]", snapshot)]
                self.attributes[field.sizes_attribute] = ir.DenseI32ArrayAttr.get(sizes)

    def _make(self, field: AttributeField) -> None:
        peers = [name for group in self.spec.same_types if field.name in group for name in group]
        hint = next((self.typed[name][0] for name in peers if self.typed.get(name)), None)
        if (attribute := field.codec.make(self.snapshots[field.name], hint)) is not None:
            self.attributes[field.key] = attribute

    def field(self, name: str) -> Field:
        if name not in self.spec.by_name:
            raise UnknownField(f"{self.name}: opbuild's rule needs the field {name}, which these builders don't have")
        return self.spec.by_name[name]

    def has(self, name: str) -> bool:
        """Whether a field was given, or, for a result, has been inferred. False if the op has no such field."""
        return name in self.snapshots or name in self.typed

    def types(self, name: str) -> list[ir.Type]:
        """The types of an operand's or a result's values."""
        return self.typed.get(self.field(name).name, [])

    def type(self, name: str) -> ir.Type:
        return self.types(name)[0]

    def result_types(self) -> list[ir.Type]:
        return [type for field in self.spec.results for type in self.typed.get(field.name, ())]

    def attribute(self, name: str) -> ir.Attribute | None:
        return self.attributes.get(cast("AttributeField", self.field(name)).key)

    def value(self, name: str) -> Any:
        """An attribute as its view would read it, or None if it is absent. Its form decides its type."""
        field, attribute = cast("AttributeField", self.field(name)), self.attribute(name)
        try:
            return None if attribute is None else field.codec.read(attribute)
        except Mismatch as mismatch:
            raise self.refuse(name, str(mismatch)) from None

    def set(self, name: str, argument: object) -> None:
        """Give an attribute, a result or a shorthand of integers, as the caller might have."""
        field = self.field(name)
        try:
            self._take(field, field.check(argument))
            if isinstance(field, MixedField):
                self._make(field.static)
            elif isinstance(field, AttributeField):
                self._make(field)
        except Mismatch as mismatch:
            raise self.refuse(name, str(mismatch)) from None

    def refuse(self, name: str, complaint: str) -> BuildError:
        """The error to raise, as in `refuse("low", "expects 2 sizes, got 1")`."""
        return BuildError(f"{self.name}: {name} {complaint}")
