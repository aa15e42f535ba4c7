"""What the rules of several dialects share: a draft's shaped fields, and result types made from shapes."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from math import prod
from typing import TypeAlias, TypeVar

from opbuild import types
from opbuild._build.site import site_at
from opbuild._codecs.base import plain
from opbuild._errors import BuildError, Mismatch, MissingFieldError, shorten
from opbuild._host.bindings import active_location, ir
from opbuild._host.structure import producer_of
from opbuild._ops.draft import Draft
from opbuild._ops.fields import AttributeField, Constraint, MixedField, OperandField
from opbuild._ops.rules import only_for
from opbuild._ops.values import VALUES, MemRefKind, TensorKind, as_type, as_value
from opbuild._shapes import sizes as _sizes
from opbuild._shapes.sizes import DYNAMIC, LIMIT, Shape

Location: TypeAlias = ir.Location | None
Point: TypeAlias = ir.InsertionPoint | None

_Made = TypeVar("_Made", bound=ir.Type)
_tensor, _unknown = ir.RankedTensorType.get, ir.Location.unknown
_RANKED = (ir.RankedTensorType, ir.MemRefType)


def ranked(draft: Draft, name: str) -> ir.ShapedType:
    """A field's type, which must have a rank."""
    if not (group := draft.typed.get(name) or draft.types(name)):
        raise MissingFieldError(f"{draft.name}: missing {name}")
    return as_ranked(draft.name, name, group[0])


def as_ranked(op: str, name: str, type: ir.Type) -> ir.ShapedType:
    if not isinstance(type, _RANKED):
        raise BuildError(f"{op}: {name} expects a ranked type, got {shorten(type)}")
    return type


def check_indices(draft: Draft, indexed: str) -> None:
    _sizes.check_indices(draft.name, len(draft.types("indices")), ranked(draft, indexed))


def check_dynamic_sizes(draft: Draft, sizes: str, result: str) -> None:
    _sizes.check_dynamic_sizes(draft.name, sizes, len(draft.types(sizes)), ranked(draft, result))


def check_element(draft: Draft, name: str, got: ir.Type, source: str) -> None:
    _sizes.check_element(draft.name, name, got, source, ranked(draft, source).element_type)


def check_shape(draft: Draft, name: str, expected: Shape, why: str, *, exact: bool = False) -> None:
    _sizes.check_shape(draft.name, name, ranked(draft, name), expected, why, exact=exact)


def check_result(draft: Draft, source: str, shape: Shape, why: str, *, exact: bool = False) -> None:
    """Hold a stated result to a shape, and to the element type of another field."""
    if draft.has("result"):
        check_shape(draft, "result", shape, why, exact=exact)
        check_element(draft, "result", ranked(draft, "result").element_type, source)


@only_for(ir.VectorType)
def check_scalable(draft: Draft) -> None:
    """For an op that pairs its vectors' elements. MLIR compares their sizes, but not which of those are scalable."""
    first = None
    for name, group in draft.typed.items():
        for type in group:
            if isinstance(type, ir.VectorType):
                first = first or (name, type, type.scalable_dims)
                if type.scalable_dims != first[2] and type.rank == len(first[2]):
                    raise draft.refuse(name, f"expects the scalable dimensions of {first[0]}, {first[1]}, got {type}")


def check_same_type(draft: Draft, name: str, source: str) -> None:
    for stated in draft.types(name):
        if stated != (expected := draft.type(source)):
            raise draft.refuse(name, f"expects {shorten(expected)}, the type of {source}, got {shorten(stated)}")


def check_constant_dimension(op: str, source: object, index: object) -> None:
    """Refuse a `dim` whose index is a constant that its source has no dimension for.

    MLIR holds such an op valid, with undefined behaviour, so only the functions ask this and a builder can make it.
    """
    try:
        type = as_value(source).type
        constant = plain(index) if not isinstance(index, VALUES) else _index_constant(as_value(index))
    except Mismatch:
        return  # Building reports it.
    if isinstance(constant, int) and isinstance(type, _RANKED) and not 0 <= constant < type.rank:
        complaint = f"expects a dimension of {shorten(type)}, which has rank {type.rank}"
        raise BuildError(f"{op}: index {complaint}, got the constant {constant}")


def _index_constant(value: ir.Value) -> int | None:
    producer = producer_of(value)
    if producer is None or producer.name not in ("arith.constant", "index.constant"):
        return None
    constant = producer.attributes["value"]
    return constant.value if isinstance(constant, ir.IntegerAttr) and isinstance(constant.type, ir.IndexType) else None


def made(op: str, make: Callable[[], _Made]) -> _Made:
    """What a constructor of `opbuild.types` gives, with any refusal put in the op's name."""
    try:
        return make()
    except BuildError as error:
        raise BuildError(f"{op}: can't make the result type: {str(error).partition(': ')[2]}") from None


def tensor_type(op: str, shape: Shape, element: ir.Type, encoding: ir.Attribute | None = None) -> ir.Type:
    """Each size must be DYNAMIC or not negative."""
    # Few shapes need `types.tensor`, which takes twice as long, and is there to explain a refusal.
    if encoding is None and 0 < prod(filter(DYNAMIC.__ne__, shape) if DYNAMIC in shape else shape) < LIMIT:
        try:
            return _tensor(shape, element, None, active_location() or _unknown(element.context))
        except ir.MLIRError:
            pass
    with element.context:
        return made(op, lambda: types.tensor(shape, element, encoding))


def operand_type(op: str, name: str, operand: object) -> ir.Type:
    try:
        return as_value(operand).type
    except Mismatch as mismatch:
        raise BuildError(f"{op}: {name} {mismatch}") from None


_INDEX = Constraint("integers and index values", ("type", "index"))
# It stands for no attribute, and serves only to check a list as `mixed_sizes` would.
_SIZES = MixedField("sizes", OperandField("sizes", _INDEX), AttributeField("static_sizes"), True)


def split_sizes(op: str, sizes: object, element_type: object, ip: Point) -> tuple[Shape, list[object], ir.Type]:
    """A function's sizes as a shape and the values of its dynamic dimensions, and its element type."""
    name = "sizes"
    try:
        members = _SIZES.members(_SIZES.check(sizes))
        name = "element_type"
        with nullcontext() if ip is None else site_at(ip, op).context:
            element = as_type(element_type)
    except Mismatch as mismatch:
        raise BuildError(f"{op}: {name} {mismatch}") from None
    shape = [member if type(member) is int else DYNAMIC for member in members]
    return shape, [member for member in members if type(member) is not int], element


def sized_tensor(
    op: str, sizes: object, element_type: object, encoding: ir.Attribute | None, ip: Point
) -> tuple[ir.Type, list[object]]:
    """The tensor type that a function's arguments describe, and the values of its dynamic dimensions."""
    try:
        if type(sizes) is list and isinstance(element_type, ir.Type):
            for size in sizes:
                if type(size) is not int or not 0 <= size < LIMIT:
                    break
            else:
                return tensor_type(op, sizes, element_type, encoding), []
        shape, dynamic, element = split_sizes(op, sizes, element_type, ip)
        return tensor_type(op, shape, element, encoding), dynamic
    except BuildError:
        refuse_whole_type(op, element_type)
        raise


def refuse_whole_type(op: str, element_type: object) -> None:
    if isinstance(element_type, TensorKind | MemRefKind):
        complaint = f"expects the type of one element, got {shorten(element_type)}; the op's builder takes a whole type"
        raise BuildError(f"{op}: element_type {complaint}") from None
