"""Arithmetic on single elements, for each kind of element type."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from opbuild import attributes, types
from opbuild._codecs.base import plain
from opbuild._errors import BuildError, Mismatch, describe
from opbuild._host.bindings import ir
from opbuild._ops.values import wrong
from opbuild._shapes.operators import Kind, op_of
from opbuild.arrays._arguments import as_mismatch, element_of, shape_of, value_of
from opbuild.dialects import arith, complex, math, tensor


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


def accumulator(type: ir.Type) -> ir.Type:
    """The type in which such numbers are summed. A narrow float would soon stop growing."""
    return types.f32() if isinstance(type, ir.FloatType) and type.width < 32 else signless(type)


def limits(type: ir.Type) -> tuple[int, int]:
    """The least and the greatest number of an integer or index type."""
    width = width_of(type)
    return (0, 2**width - 1) if kind_of(type) in ("bool", "unsigned") else (-(2 ** (width - 1)), 2 ** (width - 1) - 1)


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
        # arith would take 200 for the bits of an i8.
        if isinstance(number, int) and kind_of(element) in ("signed", "unsigned", "index"):
            least, most = limits(element)
            if not least <= number <= most:
                named = f"{'a' if kind_of(element) == 'unsigned' else 'an'} {element}"
                raise Mismatch(f"expects {named}, got {describe(number)}: the range is {least} to {most}")
        return arith.constant(number, signless(element))
    except Mismatch as error:
        raise Mismatch(f"{parameter} {error}") from None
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
    growth = width_of(type) - width_of(x.type)
    if new != "float":
        return (arith.trunci if growth < 0 else arith.extui if unsigned else arith.extsi)(x, type)
    # Two formats of one width, such as f16 and bf16, have no op between them.
    return arith.extf(x, type) if growth > 0 else arith.truncf(x if growth else arith.extf(x, types.f32()), type)


def width_of(type: ir.Type) -> int:
    return type.width if isinstance(type, ir.IntegerType | ir.FloatType) else 64


def added(total: ir.Value, term: ir.Value) -> ir.Value:
    """One step of a sum, whose terms may be taken in any order."""
    if (kind := kind_of(total.type)) == "float":
        return arith.addf(total, term, fastmath=arith.FastMathFlags.REASSOC)
    return op_for("+", kind)(total, term)


def op_for(operation: str, kind: Kind) -> Callable[..., ir.Value]:
    dialect, _, name = op_of(operation, kind, kind).partition(".")
    function: Callable[..., ir.Value] = getattr({"arith": arith, "complex": complex, "math": math}[dialect], name)
    return function
