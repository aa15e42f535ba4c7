"""The attribute that an op's field of some Python type is stored as."""

from __future__ import annotations

import enum
import re
import typing
from collections.abc import Mapping
from typing import Any

from opbuild._codecs import Codec, codec
from opbuild._codecs.base import own
from opbuild._codecs.containers import ArrayCodec
from opbuild._codecs.formats import signed
from opbuild._codecs.scalars import IntCodec
from opbuild._errors import Mismatch, expects
from opbuild._host.bindings import ir
from opbuild._static.annotations import is_annotation, pattern_of
from opbuild.define._dialect import Dialect
from opbuild.define._fields import Symbol, item_of, spelled
from opbuild.define._types import Attribute, Type, parameter_of

Form = tuple[object, ...]

_FORMS: dict[object, Form] = {
    bool: ("bool",),
    str: ("string",),
    Symbol: ("flat_symbol",),
    ir.Type: ("type",),
    ir.FunctionType: ("type", "function"),
    ir.AffineMap: ("affine_map",),
    ir.IntegerSet: ("integer_set",),
    ir.Attribute: ("any",),
    ir.DenseElementsAttr: ("elements", None),
}
_NUMBERS: dict[object, tuple[str, str, str]] = {int: ("int", "i64", r"i\d+|index"), float: ("float", "f64", r"b?f\d+")}
_DENSE = ("i8", "i16", "i32", "i64", "f32", "f64")


def stored_as(annotation: Any, numbers: object, dialect: Dialect) -> tuple[Form, Codec]:
    """`numbers` is the annotation of the type that ints or floats have, if one was given."""
    if (item := item_of(annotation)) is not None:
        form, inner = stored_as(item, numbers, dialect)
        if item is bool or (item in _NUMBERS and form[1] in _DENSE):
            return _plain(("dense_array", "i1" if item is bool else form[1]))
        return ("array", form), ArrayCodec(inner)
    if annotation in _NUMBERS:
        kind, name, allowed = _NUMBERS[annotation]
        name = name if numbers is None else str(pattern_of(numbers)) if is_annotation(numbers) else ""
        if not re.fullmatch(allowed, name):
            raise expects(f"a type such as {'I32' if annotation is int else 'F32'} for its numbers", numbers)
        return ((kind, name), _Signed(name)) if annotation is int else _plain((kind, name))
    if numbers is not None:
        raise Mismatch("is given a type for its numbers, but is no int or float")
    if annotation in _FORMS:
        return _plain(_FORMS[annotation])
    if (typing.get_origin(annotation) or annotation) in (dict, Mapping):
        if typing.get_args(annotation)[1:] not in ((), (ir.Attribute,), (Any,), (object,)):
            raise Mismatch("is a dictionary, whose values are read as attributes: annotate it dict[str, ir.Attribute]")
        return _plain(("dictionary",))
    if typing.get_origin(annotation) is typing.Literal:
        return ("string",), _Words(annotation, '"', '"')
    if isinstance(annotation, enum.EnumType):
        name = f"#{dialect.name}.{re.sub(r'(?<=[a-z0-9])(?=[A-Z])', '_', annotation.__name__).lower()}"
        return ("opaque", annotation.__name__), _Words(annotation, f"{name}<", ">")
    if isinstance(annotation, type) and issubclass(annotation, Type | Attribute) and hasattr(annotation, "_definition"):
        return ("opaque", annotation.__name__), _Instance(annotation)
    raise Mismatch(
        f"has the annotation {spelled(annotation)}, which is no value, result, region or block, and of which no "
        "attribute can be made"
    )


def _plain(form: Form) -> tuple[Form, Codec]:
    return form, codec(form)


class _Signed(IntCodec):
    """MLIR would also take the unsigned range, but the field would then read as another number."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        limits = signed(64 if name == "index" else int(name[1:]))
        self.low, self.high = (0, 1) if name == "i1" else (limits.low, limits.high)

    def snapshot(self, value: object) -> object:
        number: Any = super().snapshot(value)
        if not self.low <= number <= self.high:
            raise expects(f"{self.expected} from {self.low} to {self.high}", value)
        return number


class _Words(Codec):
    """A member of an enum, or one of a Literal's strings, as its word between two pieces of text."""

    def __init__(self, annotation: Any, before: str, after: str) -> None:
        self.parameter, self.before, self.after = parameter_of(annotation), before, after
        self.pattern = re.compile(f"{re.escape(before)}({self.parameter.term[1]}){re.escape(after)}")
        choices = ", ".join(map(repr, typing.get_args(annotation)))
        self.expected = f"one of {choices}" if choices else f"a member of {annotation.__name__}"

    def accepts(self, attribute: ir.Attribute) -> bool:
        return self.pattern.fullmatch(str(attribute)) is not None

    def snapshot(self, value: object) -> object:
        return self.parameter.check(value)

    def build(self, snapshot: object, hint: ir.Type | None) -> ir.Attribute:
        return ir.Attribute.parse(f"{self.before}{self.parameter.raw(snapshot)}{self.after}")

    def value(self, attribute: ir.Attribute) -> object:
        return self.parameter.read(str(attribute)[len(self.before) : -len(self.after)])


class _Instance(Codec):
    """An instance of a dialect's class of attribute, or of type."""

    def __init__(self, kind: type[Type] | type[Attribute]) -> None:
        self.kind, self.is_type, self.expected = kind, issubclass(kind, Type), f"a {kind.__name__}"
        self.parameter = parameter_of(kind)

    def snapshot(self, value: object) -> object:
        if self.is_type and isinstance(value, ir.Value):
            operand = f"ir.Value = define.operand({self.kind.__name__})"
            raise Mismatch(f"{expects(self.expected, value)}: an operand of that type is declared `{operand}`")
        return self.parameter.check(value)

    def accepts(self, attribute: ir.Attribute) -> bool:
        try:
            return self.value(attribute) is not None
        except Mismatch:
            return False

    def build(self, snapshot: Any, hint: ir.Type | None) -> ir.Attribute:
        made = own(snapshot.ir)
        return ir.TypeAttr.get(made) if self.is_type else typing.cast("ir.Attribute", made)

    def value(self, attribute: Any) -> object:
        return self.kind._read(attribute.value if self.is_type and isinstance(attribute, ir.TypeAttr) else attribute)
