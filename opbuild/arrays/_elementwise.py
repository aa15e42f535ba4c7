"""Arithmetic and comparisons with NumPy's meanings, on scalars, vectors and tensors alike."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from opbuild import types
from opbuild._api.reading import constant_value
from opbuild._codecs.base import plain
from opbuild._errors import Mismatch, describe
from opbuild._host.bindings import ir
from opbuild._ops.results import HOW_TO_COMPARE
from opbuild._ops.values import wrong
from opbuild._shapes import arrays as shapes
from opbuild._shapes.operators import Kind, check_number, op_of
from opbuild.arrays._arguments import value_of
from opbuild.arrays._arithmetic import is_number, kind_of, op_for, reinterpreted, scalar, signless, width_of
from opbuild.arrays._extents import Array
from opbuild.arrays._mapping import is_tensor, mapped
from opbuild.dialects import arith, math, vector

_F, _I = arith.CmpFPredicate, arith.CmpIPredicate
# For floats, for signed integers, and for unsigned ones.
PREDICATES = {
    "equal": (_F.OEQ, _I.EQ, _I.EQ),
    "not_equal": (_F.UNE, _I.NE, _I.NE),
    "less": (_F.OLT, _I.SLT, _I.ULT),
    "less_equal": (_F.OLE, _I.SLE, _I.ULE),
    "greater": (_F.OGT, _I.SGT, _I.UGT),
    "greater_equal": (_F.OGE, _I.SGE, _I.UGE),
}
_EXPECTED = "a scalar, a vector, a tensor of known rank or a number"


class Operands:
    """Values of one element type, and numbers, which take it. A condition may stand before them."""

    def __init__(self, operands: Mapping[str, object], condition: ir.Value | None = None) -> None:
        self._given, self._condition = operands, condition
        self._values = {name: operand_of(each, name) for name, each in operands.items() if not is_number(each)}
        if not self._values:
            numbers = " and ".join(map(describe, operands.values()))
            raise Mismatch(f"can't tell which type {numbers} have: make one a value with arith.constant")
        self.first = Array(next(iter(self._values.values())))
        self.element = self.first.element_type
        self.kind = kind_of(self.element)

    def apply(self, body: Callable[..., ir.Value], result: ir.Type | None = None) -> ir.Value:
        """`body` works on signless scalars or vectors. It gives their element type, or else `result`."""
        leading = [] if self._condition is None else [self._condition]
        values = [*leading, *self._values.values()]
        tensors, vectors = list(filter(is_tensor, values)), [each for each in values if _is_vector(each)]
        complaint = f"can't combine {shapes.listed([each.type for each in self._values.values()])}"
        if tensors and vectors:
            raise Mismatch(f"can't combine {shapes.listed([tensors[0].type, vectors[0].type])}")
        if tensors:
            shapes.check_elements([Array(each) for each in self._values.values()], complaint)
        operands = [*leading, *map(self._operand, self._given)]
        if not tensors:
            return body(*(_spread(each, vectors[0]) if vectors else each for each in operands))
        result = result or self.element
        return reinterpreted(mapped(body, operands, signless(result)), result)

    def _operand(self, name: str) -> ir.Value:
        if (value := self._values.get(name)) is None:
            check_number(type(plain(self._given[name])).__name__, self.kind, self.first)
            return scalar(self._given[name], self.element, name)
        return reinterpreted(value, signless(self.element)) if is_tensor(value) else value


def operand_of(thing: object, parameter: str) -> ir.Value:
    value = value_of(thing, parameter, _EXPECTED)
    if isinstance(value.type, ir.ShapedType) and not is_tensor(value) and not _is_vector(value):
        raise Mismatch(f"{parameter} {wrong(_EXPECTED, value)}")
    return value


def refuse_bool(thing: object, parameter: str) -> None:
    if type(plain(thing)) is bool:
        raise Mismatch(f"{parameter} is the Python bool {thing}, which is what `==` on values gives: {HOW_TO_COMPARE}")


def _is_vector(value: ir.Value) -> bool:
    return isinstance(value.type, ir.VectorType)


def _like(value: ir.Value, element: ir.Type) -> ir.Type:
    """A scalar's or a vector's type, with another element."""
    lanes = value.type
    return types.vector(lanes.shape, element, lanes.scalable_dims) if isinstance(lanes, ir.VectorType) else element


def _spread(value: ir.Value, like: ir.Value) -> ir.Value:
    return value if _is_vector(value) else vector.broadcast(value, _like(like, value.type))


def compared(name: str, kind: Kind, a: ir.Value, b: Any) -> ir.Value:
    floats, signed, unsigned = PREDICATES[name]
    if kind == "complex":
        return op_for("==" if name == "equal" else "!=", kind)(a, b)
    if kind == "float":
        return arith.cmpf(a, b, floats)
    return arith.cmpi(a, b, unsigned if kind in ("bool", "unsigned") else signed)


def binary(symbol: str, left: object, right: object) -> ir.Value:
    given = {"the left operand": left, "the right operand": right}
    for name, each in given.items():
        refuse_bool(each, name)
    operands = Operands(given)
    op_of(symbol, kind := operands.kind, operands.first)
    if symbol == "**" and is_number(right):
        exponent: Any = plain(right)
        check_number(type(exponent).__name__, kind, operands.first)
        if kind in ("signed", "index") and exponent < 0:
            raise Mismatch(f"can't raise the integers of {operands.first} to the negative power {exponent}")
        if (power := _simple_power(exponent, kind)) is not None:
            return Operands({"the left operand": left}).apply(power)
    compound = _COMPOUND.get((symbol, kind)) or (_COMPOUND.get((symbol, "signed")) if kind == "index" else None)
    return operands.apply(op_for(symbol, kind) if compound is None else compound)


def unary(name: str, operand: object) -> ir.Value:
    operands = Operands({"the operand": operand})
    if op_of(name, kind := operands.kind, operands.first) == "none":
        return operands.first.value
    if name == "~":
        return operands.apply(lambda x: arith.xori(x, True if kind == "bool" else -1))
    if name == "neg" and kind not in ("float", "complex"):
        return operands.apply(lambda x: arith.subi(0, x))
    if (name, kind) == ("abs", "index"):  # MLIR 19 can't lower a `math.absi` of indices.
        return operands.apply(lambda x: arith.maxsi(x, arith.subi(0, x)))
    part = ir.ComplexType(operands.element).element_type if (name, kind) == ("abs", "complex") else None
    return operands.apply(op_for(name, kind), part)


# The operators that no one op gives NumPy's meaning


def _simple_power(exponent: complex, kind: Kind) -> Callable[[ir.Value], ir.Value] | None:
    times = op_for("*", kind)
    if exponent in (2, 3):
        return (lambda x: times(x, x)) if exponent == 2 else (lambda x: times(times(x, x), x))
    return math.sqrt if (exponent, kind) == (0.5, "float") else None


def _unsigned_power(a: ir.Value, b: ir.Value) -> ir.Value:
    """`math.ipowi` would take a large exponent for a negative one."""
    root = math.ipowi(a, arith.shrui(b, 1))
    return arith.muli(arith.muli(root, root), arith.select(compared("equal", "signed", arith.andi(b, 1), 1), a, 1))


def _index_power(a: ir.Value, b: ir.Value) -> ir.Value:
    """MLIR can't lower a `math.ipowi` of indices."""
    base, exponent = (arith.index_cast(each, _like(each, types.i64())) for each in (a, b))
    return arith.index_cast(math.ipowi(base, exponent), a.type)


def _is_overshot(kind: Kind, remainder: ir.Value, divisor: ir.Value) -> ir.Value:
    """Whether a truncating division has rounded up, where Python's rounds down."""
    signs = arith.xori(compared("less", kind, remainder, 0), compared("less", kind, divisor, 0))
    return arith.andi(signs, compared("not_equal", kind, remainder, 0))


def _signed_modulo(a: ir.Value, b: ir.Value) -> ir.Value:
    remainder = arith.remsi(a, b)
    return arith.select(_is_overshot("signed", remainder, b), arith.addi(remainder, b), remainder)


def _float_modulo(a: ir.Value, b: ir.Value) -> ir.Value:
    remainder = arith.remf(a, b)
    return math.copysign(arith.select(_is_overshot("float", remainder, b), arith.addf(remainder, b), remainder), b)


def _float_floor_division(a: ir.Value, b: ir.Value) -> ir.Value:
    """From the remainder, since `a / b` may round up to a whole number."""
    exact, remainder = arith.divf(a, b), arith.remf(a, b)
    whole = arith.divf(arith.subf(a, remainder), b)
    whole = arith.select(_is_overshot("float", remainder, b), arith.subf(whole, 1.0), whole)
    floor = math.floor(whole)
    nearest = arith.select(compared("greater", "float", arith.subf(whole, floor), 0.5), arith.addf(floor, 1.0), floor)
    return arith.select(compared("equal", "float", b, 0), exact, math.copysign(nearest, exact))


def _shift(symbol: str, kind: Kind, a: ir.Value, b: ir.Value) -> ir.Value:
    """A shift by the width or more is poison to arith, and shifts all the bits out in NumPy."""
    shift, width = op_for(symbol, kind), width_of(Array(a).element_type)
    if a.type != b.type or (isinstance(known := constant_value(b), int) and 0 <= known < width):
        return shift(a, b)
    if (symbol, kind) == (">>", "signed"):
        return shift(a, arith.minui(b, width - 1))
    return arith.select(compared("less", "unsigned", b, width), shift(a, b), 0)


_COMPOUND: dict[tuple[str, Kind], Callable[[ir.Value, ir.Value], ir.Value]] = {
    ("//", "float"): _float_floor_division,
    ("%", "float"): _float_modulo,
    ("%", "signed"): _signed_modulo,
    ("**", "index"): _index_power,
    ("**", "unsigned"): _unsigned_power,
    ("<<", "signed"): partial(_shift, "<<", "signed"),
    ("<<", "unsigned"): partial(_shift, "<<", "unsigned"),
    (">>", "signed"): partial(_shift, ">>", "signed"),
    (">>", "unsigned"): partial(_shift, ">>", "unsigned"),
}
