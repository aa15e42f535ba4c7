"""Folds tensors along their axes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import inf
from typing import Any, TypeAlias, overload

from typing_extensions import TypeVar

from opbuild import types
from opbuild._api.reading import producer
from opbuild._host.bindings import ir
from opbuild._ops.values import Operand, TensorKind
from opbuild._shapes import arrays as shapes
from opbuild._shapes.algebra import is_static
from opbuild._shapes.operators import op_of
from opbuild._static.annotations import I64
from opbuild.arrays import _counting
from opbuild.arrays._arguments import E, Given, Made, S, building, flag_of, integer_of, integers_of
from opbuild.arrays._arithmetic import (
    accumulator,
    added,
    converted,
    kind_of,
    limits,
    op_for,
    reinterpreted,
    scalar,
    signless,
)
from opbuild.arrays._creating import filled
from opbuild.arrays._elementwise import compared
from opbuild.arrays._extents import Array, array_of, empty, extent
from opbuild.arrays._loops import generic, generics
from opbuild.arrays._mapping import check_body, mapped, result_of, with_element
from opbuild.arrays._reshaping import reshaped, with_ones
from opbuild.dialects import arith, cf, linalg, math

_Kind = TypeVar("_Kind", bound=ir.Type, default=Any)
_Name = TypeVar("_Name", default=Any)
_Axes: TypeAlias = int | Sequence[int] | None


@overload
def reduce(
    body: Callable[[E, E], Operand], x: Given[E], start: complex, axis: _Axes = None, keepdims: bool = False
) -> Made[E]: ...
@overload
def reduce(
    body: Callable[[Any, E], Operand],
    x: Given[E],
    start: Operand[_Kind, _Name, tuple[()]],
    axis: _Axes = None,
    keepdims: bool = False,
) -> ir.Value[TensorKind, ir.Value[_Kind, _Name, tuple[()]], Any]: ...
def reduce(body: Callable[..., object], x: object, start: object, axis: object = None, keepdims: bool = False) -> Made:
    """Folds `body(total, element)` along some axes, or all of them. If that is a sum, it may be taken in any order.

    `start` is the first total: a number, which takes the elements' type, or a scalar value of any type.
    """

    def step(total: ir.Value, element: ir.Value) -> ir.Value:
        result = result_of("reduce", body(total, element))
        addition = producer(result, arith.AddFOperation)
        if addition is not None and [use.owner.operation for use in total.uses] == [addition.operation]:
            _allow_reordering(addition)
        return result

    with building("arrays.reduce"):
        check_body(body, 2)
        source = array_of(x, "x")
        axes = _axes(source, axis)
        return _kept(_folded(step, source, scalar(start, source.element_type, "start"), axes), axes, keepdims)


def _allow_reordering(addition: arith.AddFOperation) -> None:
    allowed = arith.FastMathFlags.REASSOC | (addition.fastmath or arith.FastMathFlags.NONE)
    names = ",".join(str(each.name).lower() for each in allowed)
    addition.operation.attributes["fastmath"] = ir.Attribute.parse(f"#arith.fastmath<{names}>")


def _axes(x: Array, axis: object, *, needs_elements: bool = False) -> list[int]:
    return shapes.reduced_axes(x, None if axis is None else integers_of(axis, "axis"), needs_elements=needs_elements)


def _folded(step: Callable[[ir.Value, ir.Value], ir.Value], x: Array, start: ir.Value, axes: list[int]) -> ir.Value:
    output = filled(shapes.reduced(x, axes, keepdims=False), start)
    return linalg.reduce([x.value], [output], axes, lambda element, total: step(total, element))[0]


def _kept(result: ir.Value, axes: Sequence[int], keepdims: object) -> ir.Value:
    return with_ones(result, axes) if flag_of(keepdims, "keepdims") else result


def _accumulated(operation: str, x: Array, axes: list[int]) -> ir.Value:
    """The sum, the greatest or the least, in the accumulator's type."""
    element = x.element_type
    op_of(operation, kind := kind_of(element), x)
    wide, combine = accumulator(element), added if operation in ("sum", "mean") else op_for(operation, kind)
    plain = Array(reinterpreted(x.value, signless(element)))
    start = _identity(operation, wide if kind == "float" else element)
    return _folded(lambda total, each: combine(total, converted(each, signless(element), wide)), plain, start, axes)


def _identity(operation: str, element: ir.Type) -> ir.Value:
    if operation in ("sum", "mean"):
        return scalar(0, element, "start")
    least, most = (-inf, inf) if kind_of(element) == "float" else limits(element)
    return scalar(least if operation == "max" else most, element, "start")


def sum(x: Given[E], axis: _Axes = None, keepdims: bool = False) -> Made[E]:
    """The sum along some axes, or all of them. Floats narrower than f32 are summed in f32."""
    with building("arrays.sum"):
        source = array_of(x, "x")
        axes = _axes(source, axis)
        return _kept(with_element(_accumulated("sum", source, axes), source.element_type), axes, keepdims)


def mean(x: Given[E], axis: _Axes = None, keepdims: bool = False) -> Made[E]:
    """The mean of floats or complex numbers along some axes, or all of them."""
    with building("arrays.mean"):
        source = array_of(x, "x")
        axes, element = _axes(source, axis), source.element_type
        total, wide = _accumulated("mean", source, axes), accumulator(element)
        count = _counting.product(extent(source.shape[each]) for each in axes)
        divisor = scalar(count, wide, "count") if isinstance(count, int) else converted(count, types.index(), wide)
        divide = op_for("/", kind_of(element))
        means = mapped(lambda each: converted(divide(each, divisor), wide, element), [total], element)
        return _kept(means, axes, keepdims)


def max(x: Given[E], axis: _Axes = None, keepdims: bool = False) -> Made[E]:
    """The greatest element along some axes, or all of them. A NaN among them gives NaN."""
    return _extreme("max", x, axis, keepdims)


def min(x: Given[E], axis: _Axes = None, keepdims: bool = False) -> Made[E]:
    """The least element along some axes, or all of them. A NaN among them gives NaN."""
    return _extreme("min", x, axis, keepdims)


def _extreme(name: str, x: object, axis: object, keepdims: object) -> ir.Value:
    with building(f"arrays.{name}"):
        source = array_of(x, "x")
        axes = _inhabited(name, source, axis)
        return _kept(with_element(_accumulated(name, source, axes), source.element_type), axes, keepdims)


def _inhabited(name: str, x: Array, axis: object) -> list[int]:
    """The axes of a reduction that has no result for an empty one."""
    axes = _axes(x, axis, needs_elements=True)
    for each in axes:
        if not is_static(x.shape[each]):
            has_elements = arith.cmpi(_counting.value(extent(x.shape[each])), 0, arith.CmpIPredicate.NE)
            cf.assert_(has_elements, f"arrays.{name}: has no result for axis {each} of {x}, which is empty")
    return axes


def argmax(x: Given, axis: int | None = None, keepdims: bool = False) -> Made[I64]:
    """The index of the first greatest element, or of the first NaN, along an axis. No axis flattens `x` first."""
    return _place_of("max", x, axis, keepdims)


def argmin(x: Given, axis: int | None = None, keepdims: bool = False) -> Made[I64]:
    """The index of the first least element, or of the first NaN, along an axis. No axis flattens `x` first."""
    return _place_of("min", x, axis, keepdims)


def _place_of(extreme: str, x: object, axis: object, keepdims: object) -> ir.Value:
    with building(f"arrays.arg{extreme}"):
        source = array_of(x, "x")
        element = source.element_type
        op_of(extreme, kind := kind_of(element), source)
        axes = _inhabited(f"arg{extreme}", source, None if axis is None else integer_of(axis, "axis"))
        source, along = (Array(reshaped(source, [-1])), 0) if axis is None else (source, axes[0])
        plain, wide = signless(element), accumulator(element)

        # Ties go by the index, so the result is the same in whichever order the loop runs.
        def step(each: ir.Value, best: ir.Value, place: ir.Value) -> tuple[ir.Value, ir.Value]:
            each, here = converted(each, plain, wide), arith.index_cast(linalg.index(along), types.i64())
            wins = compared("greater" if extreme == "max" else "less", kind, each, best)
            ties = compared("equal", kind, each, best)
            if kind == "float":
                is_nan, was_nan = (compared("not_equal", kind, number, number) for number in (each, best))
                wins = arith.ori(wins, compared("greater", "bool", is_nan, was_nan))
                ties = arith.ori(ties, arith.andi(is_nan, was_nan))
            wins = arith.ori(wins, arith.andi(ties, compared("less", "signed", here, place)))
            return arith.select(wins, each, best), arith.select(wins, here, place)

        rank, shape = len(source.shape), shapes.reduced(source, [along], keepdims=False)
        starts = _identity(extreme, wide if kind == "float" else element), _identity("min", types.i64())
        outputs = [(filled(shape, start), [loop for loop in range(rank) if loop != along]) for start in starts]
        _, places = generics(rank, [(reinterpreted(source.value, plain), range(rank))], outputs, step)
        return _kept(places, axes, keepdims)


def softmax(x: Given[E, S], axis: _Axes = -1) -> Made[E, S]:
    """`exp(x)` over its sum along some axes, computed so that it doesn't overflow."""
    with building("arrays.softmax"):
        source = array_of(x, "x")
        element = source.element_type
        op_of("softmax", kind_of(element), source)
        axes, loops, wide = _axes(source, axis), range(len(source.shape)), accumulator(element)
        kept = [loop for loop in loops if loop not in axes]

        def against(whole: ir.Value, part: ir.Value, result: ir.Type, body: Callable[..., ir.Value]) -> ir.Value:
            return generic(len(loops), [(whole, loops), (part, kept)], (empty(source.shape, result), loops), body)

        greatest = _accumulated("max", source, axes)
        powers = against(
            source.value, greatest, wide, lambda a, b, _: math.exp(arith.subf(converted(a, element, wide), b))
        )
        total = _accumulated("sum", Array(powers), axes)
        return against(powers, total, element, lambda a, b, _: converted(arith.divf(a, b), wide, element))
