"""Attributes that hold one thing: a flag, a number or a type."""

from __future__ import annotations

import math
from decimal import Decimal
from fractions import Fraction

from opbuild._codecs.base import Codec, own, plain
from opbuild._codecs.formats import EXACT, F64, I64, Float, Integer, format_of, signed
from opbuild._codecs.registry import may_be
from opbuild._codecs.text import named_type
from opbuild._errors import expects
from opbuild._host.bindings import ir
from opbuild._static.annotations import as_concrete


def number_attribute(value: object, format: Integer | Float, type: ir.Type | None = None) -> ir.Attribute:
    """An integer or float attribute that holds the value. The type, where the caller has it, is the format's."""
    type = named_type(format.name) if type is None else type
    if isinstance(format, Float):
        if isinstance(number := format.fit(value), int):
            # The bindings and MLIR's parser both take a decimal number as a double.
            return ir.Attribute.parse(f"{format.encode(number):#x} : {format.name}")
        return ir.FloatAttr.get(type, number, loc=ir.Location.unknown())
    if format.width > 64:
        # The bindings pass an int64 and extend it with zeros.
        return ir.Attribute.parse(f"{format.fit(value):#x} : {format.name}")
    return ir.IntegerAttr.get(type, I64.decode(format.encode(value)))


def integer_value(attribute: ir.Attribute) -> int:
    """The exact value of an integer attribute. The bindings' own is cut to an int64."""
    if isinstance(attribute, ir.BoolAttr):
        return int(attribute.value)
    format = format_of(str(attribute.type))
    if isinstance(format, Integer) and format.width <= 64:
        return int(format.decode(ir.IntegerAttr(attribute).value))
    # Decimal has no limit on digits, as int has.
    return int(Decimal(str(attribute).partition(" ")[0]))


def float_value(attribute: ir.FloatAttr) -> float:
    """As `Float.decode` gives it. The bindings' own is infinite for a huge f128, and for the NaN of f8E8M0FNU."""
    if not abs(number := attribute.value) >= EXACT:
        return number
    text, format = str(attribute).partition(" ")[0], format_of(str(attribute.type))
    if not isinstance(format, Float) or (math.isinf(number) and not text.startswith("0x")):
        raise expects("a number that a Python float can hold", attribute)
    return printed_float(text, format)


def printed_float(text: str, format: Float) -> float:
    """A float is printed as its bits, or with just enough digits to round to itself in its own type."""
    if text.startswith("0x"):
        return format.decode(int(text, 16))
    number = float(text)
    if abs(number) >= EXACT and (exact := Fraction(text)).denominator == 1:
        number = int(exact)
    return format.decode(format.encode(number))


class UnitCodec(Codec):
    expected = "a bool"

    def accepts(self, attribute: ir.Attribute) -> bool:
        return isinstance(attribute, ir.UnitAttr)

    def snapshot(self, value: object) -> object:
        if type(flag := plain(value)) is not bool:
            raise expects(self.expected, value)
        return flag

    def build(self, snapshot: bool, hint: ir.Type | None) -> ir.Attribute | None:
        return ir.UnitAttr.get() if snapshot else None

    def value(self, attribute: ir.Attribute) -> object:
        return True


def spellings(name: str | None, options: tuple[object, ...]) -> tuple[str | None, ...]:
    """The types that a form's T stands for."""
    return (name, f"s{name}", f"u{name}") if "any_sign" in options else (name,)


class BoolCodec(UnitCodec):
    def __init__(self, *options: str) -> None:
        self.names = spellings("i1", options)

    def accepts(self, attribute: ir.Attribute) -> bool:
        return isinstance(attribute, ir.BoolAttr | ir.IntegerAttr) and str(attribute.type) in self.names

    def build(self, snapshot: bool, hint: ir.Type | None) -> ir.Attribute:
        return ir.BoolAttr.get(snapshot)

    def value(self, attribute: ir.Attribute) -> object:
        return bool(integer_value(attribute))


class ChoiceCodec(UnitCodec):
    """A flag that the running MLIR has made one of several choices, of which all but one mean True."""

    def __init__(self, false: str, true: str) -> None:
        self.false, self.true = false, true

    def accepts(self, attribute: ir.Attribute) -> bool:
        return super().accepts(attribute) or attribute.type == ir.Attribute.parse(self.true, attribute.context).type

    def make(self, snapshot: object, hint: ir.Type | None = None) -> ir.Attribute | None:
        made = super().make(snapshot, hint)
        return ir.Attribute.parse(self.true) if made is not None and made == ir.UnitAttr.get() else made

    def value(self, attribute: ir.Attribute) -> object:
        return attribute != ir.Attribute.parse(self.false, attribute.context)


class IntCodec(Codec):
    def __init__(self, name: str | None, *options: str) -> None:
        self.names = spellings(name, options)
        format = format_of(name) if name else None
        self.format = format if isinstance(format, Integer) else None
        self.low, self.high = (self.format or I64).low, (self.format or I64).high
        self.expected = f"an {name or 'integer'}"

    def check(self, value: object) -> object:
        if type(value) is int and self.low <= value <= self.high:
            return value
        return super().check(value)

    def accepts(self, attribute: ir.Attribute) -> bool:
        if not isinstance(attribute, ir.IntegerAttr | ir.BoolAttr):
            return False
        name = str(attribute.type)
        return name in self.names if self.format else isinstance(format_of(name), Integer)

    def snapshot(self, value: object) -> object:
        number = plain(value)
        if self.format:
            return self.format.fit(number)
        if type(number) is not int:
            raise expects(self.expected, value)
        return number

    def build(self, snapshot: int, hint: ir.Type | None) -> ir.Attribute:
        if not self.format and hint is not None and isinstance(hinted := format_of(str(own(hint))), Integer):
            return number_attribute(snapshot, hinted, hint)
        # An attribute of any width takes the width that the number needs.
        return number_attribute(snapshot, self.format or signed(max(snapshot.bit_length() + (snapshot != I64.low), 64)))

    def value(self, attribute: ir.Attribute) -> object:
        return integer_value(attribute)


class FloatCodec(Codec):
    def __init__(self, name: str | None) -> None:
        format = format_of(name) if name else None
        self.format = format if isinstance(format, Float) else None
        self.expected = f"an {name}" if name else "a float"

    def accepts(self, attribute: ir.Attribute) -> bool:
        return isinstance(attribute, ir.FloatAttr) and (not self.format or str(attribute.type) == self.format.name)

    def snapshot(self, value: object) -> object:
        number = plain(value)
        if type(number) not in (int, float):
            raise expects(self.expected, value)
        # Where the type is yet to come, so is the rounding.
        return self.format.fit(number) if self.format else number

    def build(self, snapshot: float, hint: ir.Type | None) -> ir.Attribute:
        if not self.format and hint is not None and isinstance(hinted := format_of(str(own(hint))), Float):
            return number_attribute(snapshot, hinted, hint)
        return number_attribute(snapshot, self.format or F64)

    def value(self, attribute: ir.FloatAttr) -> object:
        return float_value(attribute)


class TypeCodec(Codec):
    def __init__(self, kind: str | None = None) -> None:
        self.kind = ir.FunctionType if kind == "function" else ir.Type
        self.name = kind if kind and kind[0] == "!" else None
        self.expected = f"a {kind} type" if kind else "a type"

    def accepts(self, attribute: ir.Attribute) -> bool:
        return isinstance(attribute, ir.TypeAttr) and self.suits(attribute.value)

    def suits(self, type: ir.Type) -> bool:
        return may_be(self.name, type) if self.name else isinstance(type.maybe_downcast(), self.kind)

    def snapshot(self, value: object) -> object:
        value = as_concrete(value)
        if not isinstance(value, ir.Type) or not self.suits(value):
            raise expects(self.expected, value)
        return value

    def build(self, snapshot: ir.Type, hint: ir.Type | None) -> ir.Attribute:
        return ir.TypeAttr.get(own(snapshot))

    def value(self, attribute: ir.TypeAttr) -> object:
        return attribute.value.maybe_downcast()


class OpaqueCodec(Codec):
    """A dialect's own attribute. Without its name, only the op can tell whether it is the right one."""

    def __init__(self, summary: str, name: str | None = None) -> None:
        self.name = name
        self.expected = f"a {name} attribute" if name else "an ir.Attribute" + f" ({summary})" * bool(summary)

    def accepts(self, attribute: ir.Attribute) -> bool:
        return self.name is None or may_be(self.name, attribute)

    def snapshot(self, value: object) -> object:
        raise expects(self.expected, value)

    def build(self, snapshot: object, hint: ir.Type | None) -> ir.Attribute:
        raise expects(self.expected, snapshot)
