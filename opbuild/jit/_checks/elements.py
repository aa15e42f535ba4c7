"""The rules for ops that read or write elements by index, one at a time or a vector's worth.

An index that steps evenly through a loop is checked at its ends, before the loop, which leaves that free to vectorise.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from opbuild._host.bindings import ir
from opbuild._host.structure import holder_of, listed, producer_of
from opbuild._shapes.sizes import DYNAMIC
from opbuild.dialects import arith, vector
from opbuild.jit import _sizes, _subscripts
from opbuild.jit._buffers import is_contiguous
from opbuild.jit._checks import scalars
from opbuild.jit._checks.checker import Checker, Rule
from opbuild.jit._ir import constant, element_of, integer, integers, parent_of, shape_of
from opbuild.jit._nests import is_structured, nest_of
from opbuild.jit._sizes import Size, Truth, size
from opbuild.jit._subscripts import Subscript

_ITSELF = _subscripts.subscript("d0")
_ARITHMETIC: Mapping[str, Callable[[Size, Size], Size]] = {
    "arith.addi": _sizes.add,
    "arith.subi": _sizes.subtract,
    "arith.muli": _sizes.multiply,
    "index.add": _sizes.add,
    "index.sub": _sizes.subtract,
    "index.mul": _sizes.multiply,
}
_MAX_TERMS = 32


class _Position(NamedTuple):
    """An index, as a function of the induction variables of the loop around it."""

    variables: frozenset[int]
    at: Callable[[Mapping[int, Size]], Size]


def _linear(subscript: Subscript, operands: Sequence[ir.Value], body: ir.Block, budget: list[int]) -> _Position | None:
    """None unless it is linear in them. `budget` counts down the ops that may still be looked at."""
    if subscript.terms is None:
        return None
    parts = {each: found for each in subscript.variables if (found := _position(operands[each], body, budget))}
    if len(parts) < len(subscript.variables):
        return None
    return _Position(
        frozenset().union(*(each.variables for each in parts.values())),
        lambda point: subscript.at([parts[each].at(point) if each in parts else 0 for each in range(len(operands))]),
    )


def _position(value: ir.Value, body: ir.Block, budget: list[int]) -> _Position | None:
    loop, producer, number = body.owner.operation, producer_of(value), _sizes.known(value)
    budget[0] -= 1
    if not _is_made_in(number.shaped if isinstance(number, _sizes.Axis) else number, loop):
        return _Position(frozenset(), lambda _: number)
    if producer is None or producer.name == "linalg.index":
        if producer is None and (is_structured(loop) or value != body.arguments[0]):
            return None
        variable = 0 if producer is None else integer(producer, "dim")
        return _Position(frozenset([variable]), lambda point: point[variable])
    operands = listed(producer.operands)
    if budget[0] < 0 or (producer.name not in _ARITHMETIC and producer.name != "affine.apply"):
        return None
    if producer.name == "affine.apply":
        return _linear(_subscripts.read(producer.attributes["map"])[1][0], operands, body, budget)
    left, right = (_position(each, body, budget) for each in operands)
    combine = _ARITHMETIC[producer.name]
    if left is None or right is None or (combine is _sizes.multiply and left.variables and right.variables):
        return None
    return _Position(left.variables | right.variables, lambda point: combine(left.at(point), right.at(point)))


def _is_made_in(value: int | ir.Value, loop: ir.Operation) -> bool:
    """For a value that an op of the loop's own block uses."""
    if isinstance(value, int):
        return False
    return holder_of(value) == loop if producer_of(value) is None else parent_of(holder_of(value)) == loop


def _ranges(loop: ir.Operation) -> tuple[list[tuple[Size, Size]], Truth]:
    """The first and the last value of each induction variable, and whether the loop doesn't run."""
    if is_structured(loop):
        extents = nest_of(loop).extents
        return [(0, _sizes.subtract(each, 1)) for each in extents], _sizes.any_zero(extents)
    low, high, step = scalars.bounds_of(loop)
    return [(low, scalars.last_value(low, high, step))], _sizes.at_most(high, low)


def _checks_ahead(
    check: Checker,
    loop: ir.Operation,
    shaped: ir.Value,
    axis: int,
    subscript: Subscript,
    operands: list[ir.Value],
    lanes: int,
) -> bool:
    """Check an index before the loop whose every iteration uses it, if that can be done."""
    is_counted = loop.name in ("scf.for", "affine.for") and "unsignedCmp" not in loop.attributes
    if not (is_counted or is_structured(loop)):
        return False
    position = _linear(subscript, operands, loop.regions[0].blocks[0], [_MAX_TERMS])
    extent = size(shaped, axis)
    if position is None or _is_made_in(extent.shaped if isinstance(extent, _sizes.Axis) else extent, loop):
        return False
    with ir.InsertionPoint(loop):
        ranges, idle = _ranges(loop)
        variables = sorted(position.variables)
        for corner in itertools.product(*(ranges[each] for each in variables)):
            _lanes_within(
                check, position.at(dict(zip(variables, corner, strict=True))), 0, lanes - 1, extent, axis, idle
            )
    return True


def _lanes_within(check: Checker, start: Size, first: Size, last: Size, extent: Size, axis: int, unless: Truth) -> None:
    check.within(_sizes.add(start, first), extent, axis, unless)
    if not _sizes.are_same(first, last):
        check.within(_sizes.add(start, last), extent, axis, unless)


def _index(
    check: Checker,
    operation: ir.Operation,
    shaped: ir.Value,
    axis: int,
    subscript: Subscript,
    operands: list[ir.Value],
    lanes: int,
) -> None:
    if not _checks_ahead(check, parent_of(operation), shaped, axis, subscript, operands, lanes):
        start = subscript.at([_sizes.known(each) for each in operands], partial(scalars.divisor, check))
        _lanes_within(check, start, 0, lanes - 1, size(shaped, axis), axis, False)


def _lanes(shaped: ir.Value, data: ir.Value) -> list[int]:
    """How far an access of a scalar or a vector reaches along each axis."""
    counts = [] if data.type == element_of(shaped.type) else shape_of(data)
    return ([1] * len(shape_of(shaped)) + counts)[len(counts) :]


def _access(position: int, check: Checker, operation: ir.Operation) -> None:
    """For an op whose indices follow its tensor or memref, and which stores the operand before that, if any."""
    operands = listed(operation.operands)
    shaped, indices = operands[position], operands[position + 1 :]
    for axis, lanes in enumerate(_lanes(shaped, operands[0] if position else operation.result)):
        if "map" in operation.attributes:
            _index(
                check, operation, shaped, axis, _subscripts.read(operation.attributes["map"])[1][axis], indices, lanes
            )
        else:
            _index(check, operation, shaped, axis, _ITSELF, [indices[axis]], lanes)


def _extremes(numbers: ir.Value, mask: ir.Value) -> tuple[ir.Value, ir.Value, ir.Value]:
    """The least and the greatest of the lanes that a mask leaves on, and whether it leaves none."""
    limit = 1 << _sizes.width_of(element_of(numbers.type)) - 1
    low, high = (
        scalars.reduced(arith.select(mask, numbers, constant(neutral, numbers.type)), kind)
        for kind, neutral in ((vector.CombiningKind.MINSI, limit - 1), (vector.CombiningKind.MAXSI, -limit))
    )
    return low, high, arith.cmpi(low, high, arith.CmpIPredicate.SGT)


def _active(mask: ir.Value, axis: int) -> tuple[ir.Value, ir.Value, ir.Value]:
    """The first and the last lane along an axis of a mask that is on, and whether none is."""
    places = np.indices(shape_of(mask), np.int32)[axis]
    return _extremes(arith.constant(places, ir.VectorType.get(shape_of(mask), ir.IntegerType.get_signless(32))), mask)


def _masked(check: Checker, operation: ir.Operation) -> None:
    shaped, *indices, mask, _ = listed(operation.operands)
    start, idle = len(indices) - len(shape_of(mask)), _active(mask, 0)[2]
    for axis, each in enumerate(indices):
        first, last = _active(mask, axis - start)[:2] if axis >= max(start, 0) else (0, 0)
        _lanes_within(check, each, first, last, size(shaped, axis), axis, idle)


def _compressed(check: Checker, operation: ir.Operation) -> None:
    shaped, *indices, mask, _ = listed(operation.operands)
    ones = arith.extui(mask, ir.VectorType.get(shape_of(mask), ir.IntegerType.get_signless(32)))
    count = scalars.reduced(ones, vector.CombiningKind.ADD)
    for axis, each in enumerate(indices):
        last = _sizes.subtract(count, 1) if axis == len(indices) - 1 else 0
        _lanes_within(check, each, 0, last, size(shaped, axis), axis, _sizes.equal(count, 0))


def _scattered(check: Checker, operation: ir.Operation) -> None:
    """Its lanes' offsets count elements from a start, and may run on into later rows if those follow without gaps."""
    shaped, *indices, offsets, mask, _ = listed(operation.operands)
    if parent_of(operation).name == "vector.mask":
        mask = arith.andi(mask, parent_of(operation).operands[0])
    first, last, idle = _extremes(offsets, mask)
    extents = _sizes.sizes(shaped)
    flat = len(indices) - 1 if isinstance(shaped.type, ir.MemRefType) and not is_contiguous(shaped.type) else 0
    start: Size = 0
    for axis, (each, extent) in enumerate(zip(indices, extents, strict=True)):
        if axis < flat:
            check.within(each, extent, axis, idle)
        else:
            start = _sizes.add(_sizes.multiply(start, extent), each)
    _lanes_within(check, start, first, last, _sizes.product(extents[flat:]), len(indices) - 1, idle)


def _transfer(position: int, check: Checker, operation: ir.Operation) -> None:
    operands = listed(operation.operands)
    shaped, data = operands[position], operands[0] if position else operation.result
    indices = operands[position + 1 :][: len(shape_of(shaped))]
    masks = operands[len(indices) + 2 :] + (
        [parent.operands[0]] if (parent := parent_of(operation)).name == "vector.mask" else []
    )
    mask = next((each for each in masks if shape_of(each)), None)
    moved = [each.variable for each in _subscripts.read(operation.attributes["permutation_map"])[1]]
    promised = (
        [bool(each) for each in ir.ArrayAttr(operation.attributes["in_bounds"])]
        if "in_bounds" in operation.attributes
        else []
    )
    idle: Truth = False if mask is None else _active(mask, 0)[2]
    for axis, each in enumerate(indices):
        lanes = shape_of(data)[moved.index(axis)] if axis in moved else 1
        first: Size = 0
        last: Size = lanes - 1
        if mask is not None and axis in moved:
            # A mask's axes are in the order of the memory's.
            first, last, _ = _active(mask, sum(other is not None and other < axis for other in moved))
        if axis in moved and not (promised and promised[moved.index(axis)]):
            # Lanes past the end are left out, but not those before the start.
            start = _sizes.add(_sizes.known(each), first)
            check.require(
                _sizes.either(_sizes.at_most(0, start), idle), f"index {{0}} of dimension {axis} is negative", start
            )
        elif mask is None:
            _index(check, operation, shaped, axis, _ITSELF, [each], lanes)
        else:
            _lanes_within(check, each, first, last, size(shaped, axis), axis, idle)


def _lane(position: int, check: Checker, operation: ir.Operation) -> None:
    whole, *dynamic = listed(operation.operands)[position:]
    stated = integers(operation, "static_position") or [DYNAMIC] * len(dynamic)
    for axis, each in zip((axis for axis, each in enumerate(stated) if each == DYNAMIC), dynamic, strict=True):
        check.within(_sizes.known(each), shape_of(whole)[axis], axis)


RULES: Mapping[str, Rule] = {
    **dict.fromkeys(
        (
            "affine.load",
            "affine.vector_load",
            "memref.generic_atomic_rmw",
            "memref.load",
            "tensor.extract",
            "vector.load",
        ),
        partial(_access, 0),
    ),
    **dict.fromkeys(
        ("affine.store", "affine.vector_store", "memref.atomic_rmw", "memref.store", "tensor.insert", "vector.store"),
        partial(_access, 1),
    ),
    **dict.fromkeys(("vector.maskedload", "vector.maskedstore"), _masked),
    **dict.fromkeys(("vector.expandload", "vector.compressstore"), _compressed),
    **dict.fromkeys(("vector.gather", "vector.scatter"), _scattered),
    **dict.fromkeys(("vector.extract", "vector.extractelement"), partial(_lane, 0)),
    **dict.fromkeys(("vector.insert", "vector.insertelement"), partial(_lane, 1)),
    "vector.transfer_read": partial(_transfer, 0),
    "vector.transfer_write": partial(_transfer, 1),
}
