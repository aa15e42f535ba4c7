"""Arithmetic on sizes and indices, each an int or an index value. It builds only what it can't work out."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeAlias

from opbuild import types
from opbuild._host.bindings import ir
from opbuild._host.structure import listed, producer_of
from opbuild._static.origins import number_of
from opbuild.arrays._arguments import Extent
from opbuild.dialects import arith

Condition: TypeAlias = "bool | ir.Value"

_DEPTH = 6  # of the ops that a bound is followed through
_COUNTS = ("tensor.dim", "memref.dim", "linalg.index")


def value(number: Extent) -> ir.Value:
    return arith.constant(number, types.index()) if isinstance(number, int) else number


def _is(number: Extent, wanted: int) -> bool:
    return isinstance(number, int) and number == wanted


def plus(a: Extent, b: Extent) -> Extent:
    if isinstance(a, int) and isinstance(b, int):
        return a + b
    return b if _is(a, 0) else a if _is(b, 0) else arith.addi(value(a), b)


def minus(a: Extent, b: Extent) -> Extent:
    if isinstance(a, int) and isinstance(b, int):
        return a - b
    return a if _is(b, 0) else arith.subi(value(a), b)


def times(a: Extent, b: Extent) -> Extent:
    if isinstance(a, int) and isinstance(b, int):
        return a * b
    return 0 if _is(a, 0) or _is(b, 0) else b if _is(a, 1) else a if _is(b, 1) else arith.muli(value(a), b)


def product(factors: Iterable[Extent]) -> Extent:
    result: Extent = 1
    for factor in factors:
        result = times(result, factor)
    return result


def over(a: Extent, b: Extent) -> Extent:
    """Rounded down. Neither is negative."""
    if isinstance(a, int) and isinstance(b, int):
        return a // b
    return a if _is(b, 1) else arith.divui(value(a), b)


def maximum(a: Extent, b: Extent) -> Extent:
    if isinstance(a, int) and isinstance(b, int):
        return max(a, b)
    return a if isinstance(b, int) and (bound := least(a)) is not None and bound >= b else arith.maxsi(value(a), b)


def minimum(a: Extent, b: Extent) -> Extent:
    return min(a, b) if isinstance(a, int) and isinstance(b, int) else arith.minsi(value(a), b)


def is_negative(number: Extent) -> Condition:
    if isinstance(number, int):
        return number < 0
    return False if (bound := least(number)) is not None and bound >= 0 else _below_zero(number)


def _below_zero(number: ir.Value) -> ir.Value:
    return arith.cmpi(number, 0, arith.CmpIPredicate.SLT)


def choose(condition: Condition, then: Callable[[], Extent], otherwise: Callable[[], Extent]) -> Extent:
    if isinstance(condition, bool):
        return then() if condition else otherwise()
    return arith.select(condition, value(then()), value(otherwise()))


def wrapped(index: Extent, length: Callable[[], Extent]) -> Extent:
    """An index that counts from the end if it is negative, as one from the start."""
    return choose(is_negative(index), lambda: plus(length(), index), lambda: index)


def least(number: Extent, depth: int = _DEPTH) -> int | None:
    """A lower bound, if one is plain to see."""
    if isinstance(number, int):
        return number
    if not depth:
        return None
    if (operation := producer_of(number)) is None:
        return _first_of_loop(ir.BlockArgument(number), depth - 1)
    if (known := number_of(number)) is not None or operation.name in _COUNTS:
        return known or 0
    if operation.name not in ("arith.addi", "arith.subi", "arith.muli", "arith.maxsi", "arith.minsi"):
        return None
    left, right = listed(operation.operands)
    a, b = least(left, depth - 1), number_of(right) if operation.name == "arith.subi" else least(right, depth - 1)
    if a is None or b is None:
        return (b if a is None else a) if operation.name == "arith.maxsi" else None
    if operation.name == "arith.muli":
        return a * b if min(a, b) >= 0 else None
    return {"arith.addi": a + b, "arith.subi": a - b, "arith.maxsi": max(a, b)}.get(operation.name, min(a, b))


def _first_of_loop(argument: ir.BlockArgument, depth: int) -> int | None:
    loop = argument.owner.owner.operation
    if argument.arg_number or loop.name not in ("scf.for", "affine.for"):
        return None
    if loop.name == "scf.for":
        return least(loop.operands[0], depth)
    first = str(ir.AffineMapAttr(loop.attributes["lowerBoundMap"]).value.results[0])
    return int(first) if first.isdigit() else None
