"""What every array function starts with: a transaction, and the checks of its arguments."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeAlias, cast

from typing_extensions import TypeVar

from opbuild import types
from opbuild._build import journal
from opbuild._build.site import site_at
from opbuild._codecs.base import as_list, plain
from opbuild._errors import BuildError, Mismatch, blame, describe
from opbuild._host.bindings import ir
from opbuild._host.managers import contextmanager
from opbuild._ops.results import hand_out
from opbuild._ops.values import VALUES, Operand, TensorKind, as_type, as_value, wrong
from opbuild._shapes.sizes import DYNAMIC
from opbuild._static.annotations import DTypeLike, is_dtype
from opbuild._static.parameters import NumPyNumber

E = TypeVar("E", default=Any)
"""A tensor's element, such as F32."""
S = TypeVar("S", default=Any)
"""A tensor's shape."""

Given: TypeAlias = Operand[TensorKind, E, S]
Made: TypeAlias = "ir.Value[TensorKind, E, S]"
ScalarKind: TypeAlias = ir.IntegerType | ir.IndexType | ir.FloatType | ir.ComplexType
Single: TypeAlias = complex | NumPyNumber | Operand[ScalarKind]
"""A number or a scalar value."""
Extent: TypeAlias = "int | ir.Value"

# By the least integer that is allowed.
_EXTENTS = {
    0: "an index value or an integer that is not negative",
    -1: "an index value, an integer that is not negative, or -1",
}


@contextmanager
def building(subject: str) -> Iterator[None]:
    """Name a function or an operator in its refusals, and take back all that it built if it fails."""
    context = site_at(None, subject).block.owner.context
    with context, journal.atomically(journal.Transaction(context)), blame(f"{subject}:"):
        yield


@contextmanager
def about(parameter: str) -> Iterator[None]:
    try:
        yield
    except Mismatch as mismatch:
        raise Mismatch(f"{parameter} {mismatch}") from None


def value_of(thing: object, parameter: str, expected: str) -> ir.Value:
    """A value that may be used here. Some functions build nothing, and so no builder would check it."""
    with about(parameter):
        if not isinstance(thing, VALUES):
            advice = ": make a tensor of it with `arith.constant`" if getattr(thing, "ndim", 0) else ""
            raise Mismatch(f"{wrong(expected, thing)}{advice}")
        value = as_value(thing)
        site = site_at(None, parameter)
        site.admit(value)
        return hand_out(value, site.keep)


def tensor_of(thing: object, parameter: str) -> ir.Value:
    value = value_of(thing, parameter, "a tensor")
    if not isinstance(value.type, ir.RankedTensorType):
        raise Mismatch(f"{parameter} expects a tensor of known rank, got {describe(value)}")
    return value


def element_type_of(thing: object) -> ir.Type:
    with about("element_type"):
        type = (types.of(cast("DTypeLike", thing)) if is_dtype(thing) else as_type(thing)).maybe_downcast()
        if not isinstance(type, ScalarKind):
            raise wrong("an integer, index, float or complex type", type)
        if type.context is not ir.Context.current:
            raise Mismatch(f"got {describe(type)}, which belongs to another Context")
        return type


def extent_of(thing: object, parameter: str, least: int = 0) -> Extent:
    expected = _EXTENTS.get(least, "an index value or an integer")
    if type(number := plain(thing)) is int:
        if number == DYNAMIC:
            raise Mismatch(
                f"{parameter} got DYNAMIC: give the size as an index value, such as one of `arrays.sizes(x)`"
            )
        if least <= number < 2**63:
            return number
    elif isinstance((value := value_of(thing, parameter, expected)).type, ir.IndexType):
        return value
    raise Mismatch(f"{parameter} {wrong(expected, thing)}")


def extents_of(things: object, least: int = 0) -> list[Extent]:
    """A list of sizes, or one size alone."""
    items = as_list(things)
    if items is None:
        return [extent_of(things, "sizes", least)]
    return [extent_of(item, f"sizes[{position}]", least) for position, item in enumerate(items)]


def integers_of(things: object, parameter: str) -> int | list[int]:
    """One integer, or a list of them."""
    items = as_list(things)
    numbers = [plain(item) for item in ([things] if items is None else items)]
    if any(type(number) is not int for number in numbers):
        raise Mismatch(f"{parameter} {wrong('an integer or a list of integers', things)}")
    return cast("int | list[int]", numbers[0] if items is None else numbers)


def integer_of(thing: object, parameter: str) -> int:
    if type(number := plain(thing)) is not int:
        raise Mismatch(f"{parameter} {wrong('an integer', thing)}")
    return number


def flag_of(thing: object, parameter: str) -> bool:
    if type(flag := plain(thing)) is not bool:
        raise Mismatch(f"{parameter} {wrong('True or False', thing)}")
    return flag


def shape_of(x: ir.Value) -> list[int]:
    return ir.ShapedType(x.type).shape


def element_of(x: ir.Value) -> ir.Type:
    return ir.ShapedType(x.type).element_type


def as_mismatch(parameter: str, error: BuildError) -> Mismatch:
    """A builder's refusal of an argument, under the name that the caller knows it by."""
    return Mismatch(f"{parameter} {str(error).partition(': ')[2].removeprefix('value ')}")
