"""Comparisons, and choices by them, on scalars, vectors and tensors alike."""

from __future__ import annotations

from functools import partial
from typing import Protocol, TypeAlias, TypeVar, cast, overload

from opbuild import types
from opbuild._errors import Mismatch
from opbuild._host.bindings import ir
from opbuild._ops.values import Operand, VectorKind, wrong
from opbuild._shapes.operators import COMPARISONS, op_of
from opbuild._static.annotations import I1
from opbuild.arrays._arguments import E, Given, Made, S, ScalarKind, Single, building
from opbuild.arrays._arithmetic import op_for
from opbuild.arrays._elementwise import Operands, compared, operand_of, refuse_bool
from opbuild.arrays._extents import Array
from opbuild.dialects import arith

_Scalar = TypeVar("_Scalar", bound="ir.Value[ScalarKind]")
_Whole = TypeVar("_Whole", bound="ir.Value[ScalarKind | VectorKind]")
_Lanes: TypeAlias = Operand[VectorKind, E, S]


class _Comparison(Protocol):
    @overload
    def __call__(self, x: Given[E, S], y: Single, /) -> Made[I1, S]: ...
    @overload
    def __call__(self, x: Single, y: Given[E, S], /) -> Made[I1, S]: ...
    @overload
    def __call__(self, x: Given[E], y: Given[E], /) -> Made[I1]: ...
    @overload
    def __call__(self, x: Single, y: Single, /) -> I1: ...  # type: ignore[overload-overlap]  # the first that fits
    @overload
    def __call__(self, x: _Lanes[E, S] | Single, y: _Lanes[E, S] | Single, /) -> ir.Value[VectorKind, I1, S]: ...


def _comparison(name: str, meaning: str) -> _Comparison:
    def compare(x: object, y: object, /) -> ir.Value:
        with building(f"arrays.{name}"):
            operands = Operands({"x": x, "y": y})
            op_of(COMPARISONS[name], operands.kind, operands.first)
            return operands.apply(partial(compared, name, operands.kind), types.i1())

    compare.__name__ = compare.__qualname__ = name
    compare.__doc__ = f"Whether {meaning}, for each element. The operands are scalars, vectors, tensors or numbers."
    return cast("_Comparison", compare)


equal = _comparison("equal", "`x` equals `y`")
not_equal = _comparison("not_equal", "`x` differs from `y`")
less = _comparison("less", "`x` is less than `y`")
less_equal = _comparison("less_equal", "`x` is at most `y`")
greater = _comparison("greater", "`x` is greater than `y`")
greater_equal = _comparison("greater_equal", "`x` is at least `y`")


@overload
def where(condition: Given[I1] | I1, x: Given[E], y: Given[E] | Single) -> Made[E]: ...
@overload
def where(condition: Given[I1] | I1, x: Single, y: Given[E]) -> Made[E]: ...
@overload
def where(condition: Given[I1], x: _Scalar | complex, y: _Scalar | complex) -> Made[_Scalar]: ...
@overload
def where(condition: I1, x: _Scalar | complex, y: _Scalar | complex) -> _Scalar: ...  # type: ignore[overload-overlap]  # the first that fits
@overload
def where(
    condition: _Lanes[I1] | I1, x: _Lanes[E, S] | Single, y: _Lanes[E, S] | Single
) -> ir.Value[VectorKind, E, S]: ...
def where(condition: object, x: object, y: object) -> ir.Value:
    """`x` where the condition holds, and `y` elsewhere. One of the two may be a number."""
    with building("arrays.where"):
        refuse_bool(condition, "condition")
        test = operand_of(condition, "condition")
        if Array(test).element_type != types.i1():
            raise Mismatch(f"condition {wrong('elements of type i1', test)}")
        return Operands({"x": x, "y": y}, test).apply(arith.select)


@overload
def maximum(x: Given[E, S], y: Single, /) -> Made[E, S]: ...
@overload
def maximum(x: Single, y: Given[E, S], /) -> Made[E, S]: ...
@overload
def maximum(x: Given[E], y: Given[E], /) -> Made[E]: ...
@overload
def maximum(x: _Whole | complex, y: _Whole | complex, /) -> _Whole: ...
def maximum(x: object, y: object, /) -> ir.Value:
    """The greater of each two elements, or NaN if either is."""
    return _extreme("maximum", x, y)


@overload
def minimum(x: Given[E, S], y: Single, /) -> Made[E, S]: ...
@overload
def minimum(x: Single, y: Given[E, S], /) -> Made[E, S]: ...
@overload
def minimum(x: Given[E], y: Given[E], /) -> Made[E]: ...
@overload
def minimum(x: _Whole | complex, y: _Whole | complex, /) -> _Whole: ...
def minimum(x: object, y: object, /) -> ir.Value:
    """The lesser of each two elements, or NaN if either is."""
    return _extreme("minimum", x, y)


def _extreme(name: str, x: object, y: object) -> ir.Value:
    with building(f"arrays.{name}"):
        operands = Operands({"x": x, "y": y})
        op_of(name[:3], operands.kind, operands.first)
        return operands.apply(op_for(name[:3], operands.kind))
