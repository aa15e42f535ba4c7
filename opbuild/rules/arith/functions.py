"""The functions of the arith dialect that a declared signature can't describe."""

from __future__ import annotations

from typing import overload

from opbuild._build.calls import call
from opbuild._errors import BuildError
from opbuild._host.bindings import ir
from opbuild._ops.values import (
    Element,
    FloatKind,
    FloatValue,
    IndexKind,
    IndexValue,
    IntegerKind,
    IntegerValue,
    Shape,
    TensorKind,
    TensorValue,
    VectorKind,
    VectorValue,
)
from opbuild._static.annotations import TypeLike
from opbuild._static.attributes import TypedValue
from opbuild._static.parameters import Attributes, Kind, Stated
from opbuild.rules._shapes import Location, Point


# fmt: off
@overload
def constant(
    value: TypedValue, type: IndexKind,
    *, attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> IndexValue: ...
@overload
def constant(
    value: TypedValue, type: IntegerKind,
    *, attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> IntegerValue: ...
@overload
def constant(
    value: TypedValue, type: FloatKind,
    *, attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> FloatValue: ...
@overload
def constant(
    value: TypedValue, type: TensorKind,
    *, attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> TensorValue: ...
@overload
def constant(
    value: TypedValue, type: VectorKind,
    *, attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> VectorValue: ...
@overload
def constant(
    value: TypedValue, type: Stated[Kind, Element, Shape] | None = None,
    *, attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> ir.Value[Kind, Element, Shape]: ...
def constant(
    value: TypedValue, type: TypeLike | None = None,
    *, attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> ir.Value:
    """Build `arith.constant`.

    Args:
        value: a number, nested lists, a NumPy array or an attribute. A number given a shaped type fills it.
        type: the result type. Without one, the value's own is used: i1, i64, f64 or the array's.
        attributes: attributes that the op doesn't declare, by name.

    Returns:
        The constant.

    Example:
        @opbuild.function
        def weights() -> Tensor[F32, Literal[2]]:
            return arith.constant([0.25, 0.75], Tensor[F32, Literal[2]])
    """
    if isinstance(value, ir.Type):
        raise BuildError(f"arith.constant: takes the value first and then the type, got the type {value} first")
    return call("arith.constant", loc, ip, result=type, value=value, discardable=attributes)
# fmt: on
