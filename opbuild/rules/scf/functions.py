"""The functions of the scf dialect that a declared signature can't describe."""

from __future__ import annotations

from collections.abc import Sequence, Sized
from typing import Any, TypeAlias, overload

from typing_extensions import TypeVar

from opbuild._build.calls import call
from opbuild._codecs.base import plain
from opbuild._errors import BuildError
from opbuild._host.bindings import ir
from opbuild._ops.values import (
    Body,
    Element,
    IndexKind,
    IntegerKind,
    Operand,
    Region,
    Shape,
    TensorKind,
    TensorValue,
)
from opbuild._static.annotations import TypeLike
from opbuild._static.attributes import AnyAttribute
from opbuild._static.parameters import (
    Attributes,
    Body1,
    Container,
    I1Element,
    IndexLike,
    Integer,
    LoopBody,
    NoParameters,
    Rest,
    Source,
)
from opbuild.rules._loops import Carried, Listed, OneCarried, Own, carried_and_body
from opbuild.rules._shapes import Location, Point

_Bound: TypeAlias = Integer | Operand[IndexKind | IntegerKind]
_Bounds: TypeAlias = Sequence[IndexLike]
Condition = TypeVar("Condition", bound=Container[IntegerKind, I1Element], default=Any)
_Types: TypeAlias = Sequence[TypeLike] | None
_Mapping: TypeAlias = Sequence[AnyAttribute] | ir.Attribute | None


def _check_steps(name: str, steps: object) -> None:
    """MLIR accepts a constant step that isn't positive, and the loop then never ends."""
    for step in steps if isinstance(steps, list | tuple) else ():
        if not isinstance(step, ir.Value) and type(number := plain(step)) is int and number <= 0:
            raise BuildError(f"{name}: step expects a positive number, got {number}")


def check_rank(name: str, lower_bound: object, upper_bound: object, step: object) -> None:
    """Refuse lists of bounds whose lengths differ. What is no list is left for the op to refuse."""
    for field, bounds in (("upper_bound", upper_bound), ("step", step)):
        if isinstance(lower_bound, Sized) and isinstance(bounds, Sized) and len(bounds) != len(lower_bound):
            raise BuildError(f"{name}: {field} expects {len(lower_bound)} entries, one per loop, got {len(bounds)}")


# fmt: off
@overload
def for_(
    lower_bound: _Bound, upper_bound: _Bound, step: _Bound,
    init_args: tuple[OneCarried[Own, Element, Shape]], body: LoopBody[Element, Shape, Rest],
    *, unsigned_cmp: bool | None = None, results: _Types = None,
    attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> tuple[Own]: ...
@overload
def for_(
    lower_bound: _Bound, upper_bound: _Bound, step: _Bound,
    init_args: Carried, body: LoopBody[Any, Any, Rest],
    *, unsigned_cmp: bool | None = None, results: _Types = None,
    attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> Carried: ...
@overload
def for_(
    lower_bound: _Bound, upper_bound: _Bound, step: _Bound,
    init_args: list[Operand] | tuple[()], body: Body1[Any, Rest],
    *, unsigned_cmp: bool | None = None, results: _Types = None,
    attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> tuple[ir.Value, ...]: ...
@overload
def for_(
    lower_bound: _Bound, upper_bound: _Bound, step: _Bound,
    init_args: Listed, body: LoopBody[Any, Any, Rest],
    *, unsigned_cmp: bool | None = None, results: _Types = None,
    attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> tuple[ir.Value, ...]: ...
@overload
def for_(
    lower_bound: _Bound, upper_bound: _Bound, step: _Bound,
    body: Body1[Any, Rest],
    *, unsigned_cmp: bool | None = None, results: _Types = None,
    attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> tuple[()]: ...
def for_(  # type: ignore[misc]  # the body may stand in the place of init_args
    lower_bound: object, upper_bound: object, step: object, init_args: object = (), body: object = None,
    *, unsigned_cmp: object = None, results: object = None,
    attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> tuple[object, ...]:
    """Build `scf.for`.

    Args:
        lower_bound: an index or integer value, or a number, which takes the other bounds' type or else index.
        upper_bound: likewise. It is not reached.
        step: likewise, and positive.
        init_args: the first values of what the loop carries from one iteration to the next.
        body: a function of the induction variable and the carried values, which returns the next ones. It may stand in
            the place of init_args.
        unsigned_cmp: whether the bounds are unsigned.
        results: the result types, inferred if left out.
        attributes: attributes that the op doesn't declare, by name.

    Returns:
        A tuple of the last carried values.

    Example:
        @opbuild.function
        def total(x: Tensor[F32, Literal[8]], start: F32) -> F32:
            (last,) = scf.for_(0, 8, 1, (start,), lambda i, sum: arith.addf(sum, tensor.extract(x, [i])))
            return last
    """
    init_args, region = carried_and_body(init_args, body)
    if not isinstance(step, ir.Value):
        _check_steps("scf.for", (step,))
    return call(
        "scf.for", loc, ip, lower_bound=lower_bound, upper_bound=upper_bound, step=step,
        init_args=init_args, region=region, unsigned_cmp=unsigned_cmp, results=results, discardable=attributes,
    )


def if_(
    condition: Source[Condition] | Integer, then_region: Body, else_region: Body | None = None,
    *, results: _Types = None, attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> tuple[ir.Value, ...]:
    """Build `scf.if`.

    Args:
        condition: an i1.
        then_region: a function of no parameters, which returns the results.
        else_region: likewise, with the same types. It may be left out if there are no results.
        results: the result types, inferred if left out.
        attributes: attributes that the op doesn't declare, by name.

    Returns:
        A tuple of the results.

    Example:
        @opbuild.function
        def either(negate: I1, x: F32) -> F32:
            return scf.if_(negate, lambda: arith.negf(x), lambda: x)[0]
    """
    otherwise = Region() if else_region is None else else_region
    return call(
        "scf.if", loc, ip, condition=condition, then_region=then_region, else_region=otherwise, results=results,
        discardable=attributes,
    )


@overload
def parallel(
    lower_bound: _Bounds, upper_bound: _Bounds, step: _Bounds,
    init_vals: Sequence[Operand], body: Body1[IndexKind, Rest],
    *, results: _Types = None, attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> tuple[ir.Value, ...]: ...
@overload
def parallel(
    lower_bound: _Bounds, upper_bound: _Bounds, step: _Bounds, body: Body1[IndexKind, Rest],
    *, results: _Types = None, attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> tuple[()]: ...
def parallel(  # type: ignore[misc]  # the body may stand in the place of init_vals
    lower_bound: object, upper_bound: object, step: object, init_vals: object = (), body: object = None,
    *, results: object = None,
    attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> tuple[object, ...]:
    """Build `scf.parallel`.

    Args:
        lower_bound: for each loop, an integer or an index value.
        upper_bound: likewise. It is not reached.
        step: likewise, and positive.
        init_vals: the first value of each reduction.
        body: a function of the induction variables. With init_vals, it ends by calling `scf.reduce(values,
            reductions)`.
        results: the result types, inferred if left out.
        attributes: attributes that the op doesn't declare, by name.

    Returns:
        A tuple of the reductions' results.
    """
    init_vals, region = carried_and_body(init_vals, body)
    # MLIR accepts such loops, so the builder must be able to rebuild them.
    check_rank("scf.parallel", lower_bound, upper_bound, step)
    _check_steps("scf.parallel", step)
    return call(
        "scf.parallel", loc, ip, lower_bound=lower_bound, upper_bound=upper_bound, step=step,
        init_vals=init_vals, region=region, results=results, discardable=attributes,
    )


@overload
def forall(
    lower_bound: _Bounds, upper_bound: _Bounds, step: _Bounds,
    outputs: Sequence[Operand[TensorKind]], body: Body1[Any, Rest],
    *, mapping: _Mapping = None, results: _Types = None,
    attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> tuple[TensorValue, ...]: ...
@overload
def forall(
    lower_bound: _Bounds, upper_bound: _Bounds, step: _Bounds, body: Body1[Any, Rest],
    *, mapping: _Mapping = None, results: _Types = None,
    attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> tuple[()]: ...
@overload
def forall(
    lower_bound: _Bounds, upper_bound: _Bounds, step: _Bounds,
    outputs: Sequence[Operand[TensorKind]], body: NoParameters,
    *, mapping: _Mapping = None, results: _Types = None,
    attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> tuple[TensorValue, ...]: ...
@overload
def forall(
    lower_bound: _Bounds, upper_bound: _Bounds, step: _Bounds, body: NoParameters,
    *, mapping: _Mapping = None, results: _Types = None,
    attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> tuple[()]: ...
def forall(  # type: ignore[misc]  # the body may stand in the place of outputs
    lower_bound: object, upper_bound: object, step: object, outputs: object = (), body: object = None,
    *, mapping: object = None, results: object = None,
    attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> tuple[object, ...]:
    """Build `scf.forall`.

    Args:
        lower_bound: for each loop, an integer or an index value.
        upper_bound: likewise. It is not reached.
        step: likewise, and positive.
        outputs: the tensors that the iterations share.
        body: a function of the induction variables and the outputs, which it writes to inside `scf.forall_in_parallel`.
        mapping: for each loop, the processors that it runs on.
        results: the result types, inferred if left out.
        attributes: attributes that the op doesn't declare, by name.

    Returns:
        A tuple of the outputs' new values.
    """
    outputs, region = carried_and_body(outputs, body)
    return call(
        "scf.forall", loc, ip, mixed_lower_bound=lower_bound, mixed_upper_bound=upper_bound, mixed_step=step,
        outputs=outputs, region=region, mapping=mapping, results=results, discardable=attributes,
    )
# fmt: on
