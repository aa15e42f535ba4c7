"""Arithmetic on single elements, for each kind of element type."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

from opbuild import attributes, types
from opbuild._codecs.base import plain
from opbuild._errors import BuildError, Mismatch, describe
from opbuild._host.bindings import ir
from opbuild._ops.values import wrong
from opbuild.arrays._arguments import as_mismatch, element_of, shape_of, value_of
from opbuild.dialects import arith, complex, tensor

Kind = Literal["bool", "signed", "unsigned", "index", "float", "complex"]


def kind_of(type: ir.Type) -> Kind:
    if isinstance(type, ir.IntegerType):
        return "bool" if type.width == 1 else "unsigned" if type.is_unsigned else "signed"
    if isinstance(type, ir.IndexType):
        return "index"
    if isinstance(type, ir.FloatType):
        return "float"
    if isinstance(type, ir.ComplexType) and isinstance(type.element_type, ir.FloatType):
        return "complex"
    raise Mismatch(f"expects elements that are numbers, got {describe(type)}")


def signless(type: ir.Type) -> ir.Type:
    """The type in which arith computes with it."""
    return types.integer(type.width) if isinstance(type, ir.IntegerType) else type


def reinterpreted(x: ir.Value, element: ir.Type) -> ir.Value:
    """A tensor of integers, with a sign added or taken away."""
    return x if element_of(x) == element else tensor.bitcast(x, types.tensor(shape_of(x), element))


def is_number(thing: object) -> bool:
    return type(plain(thing)).__name__ in ("bool", "int", "float", "complex")


def scalar(thing: object, element: ir.Type, parameter: str) -> ir.Value:
    """A value as it is, or a number as a constant of the element type, without its sign."""
    if not is_number(thing):
        value = value_of(thing, parameter, "a number or a scalar value")
        if isinstance(value.type, ir.ShapedType):
            raise Mismatch(f"{parameter} {wrong('a number or a scalar value', value)}")
        return value
    number: Any = plain(thing)
    try:
        if isinstance(element, ir.ComplexType):
            parts = [attributes.floating(part, element.element_type) for part in (number.real, number.imag)]
            return complex.constant(ir.ArrayAttr.get(list(parts)), element)
        if kind_of(element) != "bool" and isinstance(number, bool):
            number = int(number)
        if element != signless(element):
            attributes.integer(number, element)
        return arith.constant(number, signless(element))
    except BuildError as error:
        raise as_mismatch(parameter, error) from None


def converted(x: ir.Value, source: ir.Type, target: ir.Type) -> ir.Value:
    """A number of one type as one of another, as C and NumPy convert. Both values are signless."""
    old, new, type = kind_of(source), kind_of(target), signless(target)
    unsigned = old in ("bool", "unsigned")
    if isinstance(target, ir.ComplexType):
        part = target.element_type
        if not isinstance(source, ir.ComplexType):
            return complex.create(converted(x, source, part), arith.constant(0, part), target)
        real, imaginary = (converted(each(x), source.element_type, part) for each in (complex.re, complex.im))
        return complex.create(real, imaginary, target)
    if new == "bool" != old:
        zero = scalar(0, x.type, "zero")
        if old == "complex":
            return complex.neq(x, zero)
        return (
            arith.cmpf(x, zero, arith.CmpFPredicate.UNE)
            if old == "float"
            else arith.cmpi(x, zero, arith.CmpIPredicate.NE)
        )
    if x.type == type:
        return x
    if {old, new} == {"index", "float"}:
        return converted(converted(x, source, types.i64()), types.i64(), target)
    if "index" in (old, new):
        return (arith.index_castui if unsigned else arith.index_cast)(x, type)
    if new == "float" != old:
        return (arith.uitofp if unsigned else arith.sitofp)(x, type)
    if old == "float" != new:
        return (arith.fptoui if new == "unsigned" else arith.fptosi)(x, type)
    growth = _width(type) - _width(x.type)
    if new != "float":
        return (arith.trunci if growth < 0 else arith.extui if unsigned else arith.extsi)(x, type)
    # Two formats of one width, such as f16 and bf16, have no op between them.
    return arith.extf(x, type) if growth > 0 else arith.truncf(x if growth else arith.extf(x, types.f32()), type)


def _width(type: ir.Type) -> int:
    return type.width if isinstance(type, ir.IntegerType) else ir.FloatType(type).width


def multiply_add(*numbers: ir.Value) -> ir.Value:
    """The last number plus the product of the others."""
    product, *factors, total = numbers
    multiply, add = _RINGS.get(kind_of(total.type), (arith.muli, arith.addi))
    for factor in factors:
        product = multiply(product, factor)
    return add(total, product)


_Binary = Callable[[Any, Any], ir.Value]
_RINGS: dict[Kind, tuple[_Binary, _Binary]] = {
    "bool": (arith.andi, arith.ori),
    "float": (arith.mulf, arith.addf),
    "complex": (complex.mul, complex.add),
}
