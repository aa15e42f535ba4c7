"""Sizes and indices, and arithmetic on them that can't wrap.

What is known now is worked out now, so static shapes leave no code. The rest is computed in 128 bits.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import NamedTuple, TypeAlias

from opbuild._host.bindings import ir
from opbuild._host.structure import listed, producer_of
from opbuild._shapes.sizes import DYNAMIC
from opbuild.dialects import arith, memref, tensor
from opbuild.jit._ir import MEMREFS, integers, shape_of


class Axis(NamedTuple):
    """A dynamic dimension whose size no value holds yet."""

    shaped: ir.Value
    number: int


Size: TypeAlias = "int | Axis | ir.Value"
Truth: TypeAlias = "bool | ir.Value"

_WIDTH = 128
_Predicate = arith.CmpIPredicate


def known(value: ir.Value) -> Size:
    """An integer as a Python int if it is a constant, and as the size that it was read from if it is one."""
    if (producer := producer_of(value)) is None:
        return value
    if producer.name in ("arith.constant", "index.constant"):
        attribute = producer.attributes["value"]
        is_short = isinstance(attribute, ir.IntegerAttr) and width_of(value.type) <= 64
        return ir.IntegerAttr(attribute).value if is_short else value
    if producer.name in ("tensor.dim", "memref.dim"):
        shaped, axis = listed(producer.operands)
        if isinstance(number := known(axis), int) and 0 <= number < len(shape_of(shaped)):
            return size(shaped, number)
    return value


def size(shaped: ir.Value, axis: int) -> Size:
    """Traced back to where it comes from, so that equal sizes are seen to be, and no result is needed for its size."""
    while shape_of(shaped):
        if (stated := (shape := shape_of(shaped))[axis]) != DYNAMIC:
            return stated
        if (producer := producer_of(shaped)) is None:
            break
        name, operands = producer.name, listed(producer.operands)
        if name in ("tensor.empty", "memref.alloc"):
            return known(operands[shape[:axis].count(DYNAMIC)])
        if name == "tensor.expand_shape":
            return mixed(producer, "static_output_shape", iter(operands[1:]))[axis]
        if name.startswith("linalg.") and len(producer.regions):
            shaped = operands[ir.OpResult(shaped).result_number - len(producer.results)]
        elif name in ("tensor.cast", "tensor.bitcast") or name.startswith(("arith.", "math.")):
            if not operands or not shape_of(operands[-1]):
                break
            shaped = operands[-1]
        else:
            break
    return Axis(shaped, axis)


def sizes(shaped: ir.Value) -> list[Size]:
    return [size(shaped, axis) for axis in range(len(shape_of(shaped)))]


def mixed(operation: ir.Operation, name: str, dynamic: Iterator[ir.Value]) -> list[Size]:
    """The members of a list of static and dynamic sizes."""
    return [known(next(dynamic)) if each == DYNAMIC else each for each in integers(operation, name)]


def width_of(type: ir.Type) -> int:
    return type.width if isinstance(type, ir.IntegerType) else 64


def index(number: Size) -> ir.Value:
    """As an index value, cut to 64 bits."""
    if isinstance(number, int):
        return arith.constant((number + 2**63) % 2**64 - 2**63, ir.IndexType.get())
    if isinstance(number, Axis):
        if isinstance(number.shaped.type, MEMREFS):
            return memref.dim(number.shaped, index(number.number))
        return tensor.dim(number.shaped, index(number.number))
    return number if isinstance(number.type, ir.IndexType) else arith.index_cast(number, ir.IndexType.get())


def wide(number: Size) -> ir.Value:
    type = ir.IntegerType.get_signless(_WIDTH)
    if isinstance(number, int):
        return arith.constant(number, type)
    value = index(number) if isinstance(number, Axis) else number
    if isinstance(value.type, ir.IndexType):
        return arith.index_cast(value, type)
    return value if value.type == type else arith.extsi(value, type)


def is_number(number: Size, wanted: int) -> bool:
    return isinstance(number, int) and number == wanted


def are_same(left: Size, right: Size) -> bool:
    """Whether two sizes are known now to be equal."""
    if isinstance(left, ir.Value) != isinstance(right, ir.Value):
        return False
    return left == right


def _computed(now: Callable[[int, int], int], later: Callable[..., ir.Value], left: Size, right: Size) -> Size:
    return now(left, right) if isinstance(left, int) and isinstance(right, int) else later(wide(left), wide(right))


def add(left: Size, right: Size) -> Size:
    if is_number(left, 0) or is_number(right, 0):
        return right if is_number(left, 0) else left
    return _computed(operator.add, arith.addi, left, right)


def subtract(left: Size, right: Size) -> Size:
    return left if is_number(right, 0) else _computed(operator.sub, arith.subi, left, right)


def multiply(left: Size, right: Size) -> Size:
    if is_number(left, 0) or is_number(right, 0):
        return 0
    if is_number(left, 1) or is_number(right, 1):
        return right if is_number(left, 1) else left
    return _computed(operator.mul, arith.muli, left, right)


def least(left: Size, right: Size) -> Size:
    return _computed(min, arith.minsi, left, right)


def most(left: Size, right: Size) -> Size:
    return _computed(max, arith.maxsi, left, right)


def total(terms: Iterable[Size]) -> Size:
    start: Size = 0
    return reduce(add, terms, start)


def product(factors: Iterable[Size]) -> Size:
    """Of numbers that aren't negative. One beyond every index may come out smaller, but still beyond."""
    result: Size = 1
    for count, factor in enumerate(each for each in factors if not is_number(each, 1)):
        result = multiply(least(result, 2**63) if count > 1 else result, factor)
    return result


def _compared(predicate: arith.CmpIPredicate, left: Size, right: Size) -> ir.Value:
    def fits(number: Size) -> bool:
        if isinstance(number, int):
            return -(2**63) <= number < 2**63
        return isinstance(number, Axis) or width_of(number.type) <= 64

    convert = index if fits(left) and fits(right) else wide
    return arith.cmpi(convert(left), convert(right), predicate)


def equal(left: Size, right: Size) -> Truth:
    if (isinstance(left, int) and isinstance(right, int)) or are_same(left, right):
        return left == right
    return _compared(_Predicate.EQ, left, right)


def at_most(left: Size, right: Size) -> Truth:
    if isinstance(left, int) and isinstance(right, int):
        return left <= right
    if are_same(left, right) or (isinstance(left, int) and left <= 0 and isinstance(right, Axis)):
        return True
    return _compared(_Predicate.SLE, left, right)


def is_within(position: Size, extent: Size) -> Truth:
    """Whether it is from 0 to just below an extent, which isn't negative."""
    if isinstance(position, int) and (isinstance(extent, int) or position < 0):
        return isinstance(extent, int) and 0 <= position < extent
    return _compared(_Predicate.ULT, position, extent)


def either(*truths: Truth) -> Truth:
    if any(each is True for each in truths):
        return True
    values = [each for each in truths if not isinstance(each, bool)]
    return reduce(lambda left, right: arith.ori(left, right), values) if values else False


def any_zero(numbers: Iterable[Size]) -> Truth:
    return either(*(equal(each, 0) for each in numbers))
