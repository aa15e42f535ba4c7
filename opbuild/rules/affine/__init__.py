"""The rules of the affine dialect, and its hand-written functions."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, TypeAlias, overload

from opbuild._build.calls import call
from opbuild._build.site import site_at
from opbuild._codecs.base import plain
from opbuild._errors import BuildError, blame, shorten
from opbuild._host.bindings import ir
from opbuild._ops import rules
from opbuild._ops.draft import Draft
from opbuild._ops.values import HOLDERS, Body, Element, IndexKind, Operand, Region, Shape, Size, as_value, wrong
from opbuild._static.annotations import TypeLike
from opbuild._static.attributes import AffineMapLike, IntegerSetLike
from opbuild._static.parameters import Attributes, Body1, IndexLike, LoopBody, Rest
from opbuild.rules import _bodies
from opbuild.rules._bodies import (
    AnyCarried,
    AnyListed,
    Carried,
    Listed,
    OneCarried,
    Own,
    carried_and_body,
    check_region,
    result_types,
)
from opbuild.rules._shapes import Location, Point

_Bound: TypeAlias = Size | tuple[AffineMapLike, Sequence[Operand[IndexKind]]]
_Types: TypeAlias = Sequence[TypeLike] | None


_ACCESSES = ("affine.load", "affine.store", "affine.vector_load", "affine.vector_store", "affine.prefetch")


def _check_operand_count(draft: Draft, operands: str, expected: int, source: str) -> None:
    if (given := len(draft.types(operands))) != expected:
        raise draft.refuse(
            operands, f"expects {expected} values, for the dimensions and symbols of {source}, got {given}"
        )


def _check_map(draft: Draft, name: str, operands: str) -> ir.AffineMap:
    map: ir.AffineMap = draft.value(name)
    _check_operand_count(draft, operands, map.n_inputs, name)
    return map


@rules.checks("affine.apply", "affine.min", "affine.max")
def _check_expression(draft: Draft) -> None:
    map = _check_map(draft, "map", draft.spec.operands[0].name)
    if not len(map.results):
        raise draft.refuse("map", f"expects a result, got {shorten(map)}")


@rules.result_types("affine.delinearize_index")
def _one_index_per_size(draft: Draft) -> list[ir.Type]:
    return [ir.IndexType.get() for _ in draft.value("static_basis")]


# Memory


@rules.completes(*_ACCESSES)
def _identity_by_default(draft: Draft) -> None:
    if draft.has("memref") and not draft.has("map"):
        draft.set("map", ir.AffineMap.get_identity(ir.ShapedType(draft.type("memref")).rank))


@rules.checks(*_ACCESSES)
def _check_access(draft: Draft) -> None:
    map, memref = _check_map(draft, "map", "indices"), ir.ShapedType(draft.type("memref"))
    if len(map.results) != memref.rank:
        raise draft.refuse("map", f"expects {memref.rank} results, to index {shorten(memref)}, got {shorten(map)}")


@rules.result_types("affine.load")
def _element(draft: Draft) -> list[ir.Type]:
    return [ir.ShapedType(draft.type("memref")).element_type]


# affine.for


@rules.result_types("affine.for")
def _init_types(draft: Draft) -> list[ir.Type]:
    return draft.types("inits")


@rules.checks("affine.for")
def _check_for(draft: Draft) -> None:
    for bound in ("lower_bound", "upper_bound"):
        if not len((map := _check_map(draft, f"{bound}_map", f"{bound}_operands")).results):
            raise draft.refuse(f"{bound}_map", f"expects a result, got {shorten(map)}")
    if (step := draft.value("step")) <= 0:
        raise draft.refuse("step", f"expects a positive number, got {step}")
    _bodies.check_stated_results(draft, "results", draft.types("inits"), "inits")


@rules.block_arguments("affine.for")
def _for_arguments(draft: Draft, region: str) -> list[ir.Type]:
    return [ir.IndexType.get(), *draft.types("inits")]


@rules.inspects_regions("affine.for")
def _inspect_for(operation: ir.Operation) -> None:
    results = result_types(operation)
    check_region(operation, 0, "region", [ir.IndexType.get(operation.context), *results], "affine.yield", results)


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
@overload
def for_(
    lower_bound: _Bound, upper_bound: _Bound, step: int,
    inits: AnyCarried,
    *, region: Body, results: _Types = None,
    attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> AnyCarried: ...
@overload
def for_(
    lower_bound: _Bound, upper_bound: _Bound, step: int,
    inits: list[Operand] = ...,
    *, region: Body, results: _Types = None,
    attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> tuple[ir.Value, ...]: ...
@overload
def for_(
    lower_bound: _Bound, upper_bound: _Bound, step: int,
    inits: AnyListed,
    *, region: Body, results: _Types = None,
    attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> tuple[ir.Value, ...]: ...
def for_(  # type: ignore[misc]  # the body may stand in the place of inits
    lower_bound: object, upper_bound: object, step: object, inits: object = (), body: object = None,
    *, region: object = None, results: object = None,
    attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> tuple[object, ...]:
    """Build `affine.for`.

    Args:
        lower_bound: an integer, an index value, or a tuple of a map and its operands.
        upper_bound: likewise. It is not reached.
        step: a positive integer.
        inits: the first values of what the loop carries from one iteration to the next.
        body: a function of the induction variable and the carried values, which returns the next ones. It may stand in
            the place of inits, or be given as `region`.
        results: the result types, inferred if left out.
        attributes: attributes that the op doesn't declare, by name.

    Returns:
        A tuple of the last carried values.

    Example:
        @opbuild.function
        def clear(buffer: MemRef[F32, Literal[8]]) -> None:
            affine.for_(0, 8, 1, lambda i: affine.store(0.0, buffer, [i]))
    """
    inits, region = carried_and_body("affine.for", inits, body, region)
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


# affine.if and affine.parallel


rules.results_from_body("affine.if", "affine.parallel")(_bodies.as_yielded)


@rules.checks("affine.if")
def _check_if(draft: Draft) -> None:
    # MLIR 19's bindings can't take a set out of its attribute.
    declared = re.findall(r"\b[ds]\d+", str(draft.attribute("condition")).partition(":")[0])
    _check_operand_count(draft, "operand_0", len(declared), "condition")


@rules.inspects_regions("affine.if")
def _inspect_if(operation: ir.Operation) -> None:
    _bodies.check_branches(operation, "affine.yield")


@rules.completes("affine.parallel")
def _plain_loops_by_default(draft: Draft) -> None:
    if not draft.has("reductions"):
        draft.set("reductions", [])
    for groups in ("lower_bounds_groups", "upper_bounds_groups"):
        if draft.has("steps") and not draft.has(groups):
            draft.set(groups, [1] * len(draft.value("steps")))


@rules.checks("affine.parallel")
def _check_parallel(draft: Draft) -> None:
    steps, inputs = draft.value("steps"), 0
    if any(step <= 0 for step in steps):
        raise draft.refuse("steps", f"expects positive numbers, got {shorten(steps)}")
    for bounds in ("lower_bounds", "upper_bounds"):
        map, groups = draft.value(f"{bounds}_map"), draft.value(f"{bounds}_groups")
        if len(groups) != len(steps) or any(groups[index] <= 0 for index in range(len(groups))):
            raise draft.refuse(f"{bounds}_groups", f"expects {len(steps)} positive counts, one for each step")
        if len(map.results) != (count := sum(groups[index] for index in range(len(groups)))):
            raise draft.refuse(f"{bounds}_map", f"expects {count} results, got {shorten(map)}")
        inputs += map.n_inputs
    _check_operand_count(draft, "map_operands", inputs, "lower_bounds_map and then upper_bounds_map")


@rules.block_arguments("affine.parallel")
def _parallel_arguments(draft: Draft, region: str) -> list[ir.Type]:
    return [ir.IndexType.get() for _ in draft.value("steps")]


@rules.inspects_regions("affine.parallel")
def _inspect_parallel(operation: ir.Operation) -> None:
    results = result_types(operation)
    steps, reductions = (len(ir.ArrayAttr(operation.attributes[key])) for key in ("steps", "reductions"))
    check_region(operation, 0, "region", [ir.IndexType.get(operation.context)] * steps, "affine.yield", results)
    if reductions != len(results):
        raise BuildError(
            f"affine.parallel: reductions expects {len(results)} kinds, one for each result, got {reductions}"
        )


@rules.inspects("affine.yield")
def _inspect_yield(operation: ir.Operation) -> None:
    _bodies.check_terminator(
        operation, "operands", lambda parent: result_types(parent) if parent.name.startswith("affine.") else None
    )
