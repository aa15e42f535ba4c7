"""The functions of the affine dialect that a declared signature can't describe."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias, overload

from opbuild._build.calls import call
from opbuild._build.site import site_at
from opbuild._codecs.base import plain
from opbuild._errors import blame
from opbuild._host.bindings import ir
from opbuild._ops.values import HOLDERS, Body, Element, IndexKind, Operand, Region, Shape, Size, as_value, wrong
from opbuild._static.annotations import TypeLike
from opbuild._static.attributes import AffineMapLike, IntegerSetLike
from opbuild._static.parameters import Attributes, Body1, IndexLike, LoopBody, Rest
from opbuild.rules._loops import Carried, Listed, OneCarried, Own, carried_and_body
from opbuild.rules._shapes import Location, Point

_Bound: TypeAlias = Size | tuple[AffineMapLike, Sequence[Operand[IndexKind]]]
_Types: TypeAlias = Sequence[TypeLike] | None


def _bound(name: str, bound: object, ip: Point) -> tuple[object, object]:
    """A bound's map and its operands."""
    if isinstance(bound, tuple) and len(bound) == 2:
        return bound[0], bound[1]
    context = site_at(ip, "affine.for").caches.context
    with blame(f"affine.for: {name}"):
        if isinstance(bound, (ir.Value, *HOLDERS)):
            if varies(as_value(bound)):
                return ir.AffineMap.get_identity(1, context), [bound]
            return ir.AffineMap.get(0, 1, [ir.AffineSymbolExpr.get(0, context)], context), [bound]
        if type(number := plain(bound)) is not int or abs(number) >= 2**63:
            raise wrong("a 64-bit integer, an index value, or a tuple of a map and its operands", bound)
    return ir.AffineMap.get_constant(number, context), []


def varies(value: ir.Value) -> bool:
    """Whether a value comes from an affine loop or an affine op, and so may be a dimension but no symbol."""
    owner = value.owner
    name = (owner.owner if isinstance(owner, ir.Block) else owner).operation.name
    return name.startswith("affine.") and (isinstance(owner, ir.Block) or name.endswith(("apply", "_index")))


# fmt: off
@overload
def for_(
    lower_bound: _Bound, upper_bound: _Bound, step: int,
    inits: tuple[OneCarried[Own, Element, Shape]], body: LoopBody[Element, Shape, Rest],
    *, results: _Types = None, attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> tuple[Own]: ...
@overload
def for_(
    lower_bound: _Bound, upper_bound: _Bound, step: int,
    inits: Carried, body: LoopBody[Any, Any, Rest],
    *, results: _Types = None, attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> Carried: ...
@overload
def for_(
    lower_bound: _Bound, upper_bound: _Bound, step: int,
    inits: list[Operand] | tuple[()], body: Body1[Any, Rest],
    *, results: _Types = None, attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> tuple[ir.Value, ...]: ...
@overload
def for_(
    lower_bound: _Bound, upper_bound: _Bound, step: int,
    inits: Listed, body: LoopBody[Any, Any, Rest],
    *, results: _Types = None, attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> tuple[ir.Value, ...]: ...
@overload
def for_(
    lower_bound: _Bound, upper_bound: _Bound, step: int,
    body: Body1[Any, Rest],
    *, results: _Types = None, attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> tuple[()]: ...
def for_(  # type: ignore[misc]  # the body may stand in the place of inits
    lower_bound: object, upper_bound: object, step: object, inits: object = (), body: object = None,
    *, results: object = None,
    attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> tuple[object, ...]:
    """Build `affine.for`.

    Args:
        lower_bound: an integer, an index value, or a tuple of a map and its operands.
        upper_bound: likewise. It is not reached.
        step: a positive integer.
        inits: the first values of what the loop carries from one iteration to the next.
        body: a function of the induction variable and the carried values, which returns the next ones. It may stand in
            the place of inits.
        results: the result types, inferred if left out.
        attributes: attributes that the op doesn't declare, by name.

    Returns:
        A tuple of the last carried values.

    Example:
        @opbuild.function
        def clear(buffer: MemRef[F32, Literal[8]]) -> None:
            affine.for_(0, 8, 1, lambda i: affine.store(0.0, buffer, [i]))
    """
    inits, region = carried_and_body(inits, body)
    lower_map, lower_operands = _bound("lower_bound", lower_bound, ip)
    upper_map, upper_operands = _bound("upper_bound", upper_bound, ip)
    return call(
        "affine.for", loc, ip, lower_bound_map=lower_map, lower_bound_operands=lower_operands,
        upper_bound_map=upper_map, upper_bound_operands=upper_operands, step=step, inits=inits, region=region,
        results=results, discardable=attributes,
    )


def if_(
    operands: Sequence[IndexLike], condition: IntegerSetLike,
    then_region: Body, else_region: Body | None = None,
    *, results: _Types = None, attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> tuple[ir.Value, ...]:
    """Build `affine.if`.

    Args:
        operands: the set's dimensions, and then its symbols.
        condition: an integer set.
        then_region: a function of no parameters, which returns the results.
        else_region: likewise, with the same types. It may be left out if there are no results.
        results: the result types, inferred if left out.
        attributes: attributes that the op doesn't declare, by name.

    Returns:
        A tuple of the results.
    """
    return call(
        "affine.if", loc, ip, operand_0=operands, condition=condition, then_region=then_region,
        else_region=Region() if else_region is None else else_region, results=results, discardable=attributes,
    )
# fmt: on
