"""The functions of the arith dialect that a declared signature can't describe."""

from __future__ import annotations

from opbuild._build.calls import call
from opbuild._errors import BuildError
from opbuild._host.bindings import ir
from opbuild._ops.values import (
    Element,
    Shape,
)
from opbuild._static.attributes import TypedValue
from opbuild._static.parameters import Attributes, Kind, Stated
from opbuild.rules._shapes import Location, Point


def constant(
    value: TypedValue,
    type: Stated[Kind, Element, Shape] | None = None,
    *,
    attributes: Attributes | None = None,
    loc: Location = None,
    ip: Point = None,
) -> ir.Value[Kind, Element, Shape]:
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
