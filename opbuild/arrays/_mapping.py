"""Applies a body to each element of tensors, or folds it along their axes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, overload

from typing_extensions import TypeVar

from opbuild._build import journal
from opbuild._codecs.base import plain
from opbuild._errors import BuildError, Mismatch, describe
from opbuild._host.bindings import ir
from opbuild._host.structure import holder_of, listed
from opbuild._ops.values import VALUES, Operand, TensorKind, as_value, wrong
from opbuild._static.annotations import DTypeLike
from opbuild.arrays._arguments import (
    E,
    Extent,
    Given,
    Made,
    S,
    axes_of,
    building,
    element_of,
    element_type_of,
    shape_of,
    shown,
    tensor_of,
    value_of,
)
from opbuild.arrays._arithmetic import converted, is_number, kind_of, reinterpreted, scalar, signless
from opbuild.arrays._creating import Scalar, filled
from opbuild.arrays._extents import Axis, common, empty, origin, realized, static
from opbuild.arrays._loops import broadcast, generic
from opbuild.arrays._reshaping import with_ones
from opbuild.dialects import linalg

_Kind = TypeVar("_Kind", bound=ir.Type, default=Any)
_Name = TypeVar("_Name", default=Any)
_F = TypeVar("_F", default=Any)
# What a body gives, and the tensor of that.
_Result: TypeAlias = Operand[_Kind, _Name, tuple[()]]
_Mapped: TypeAlias = "ir.Value[TensorKind, ir.Value[_Kind, _Name, tuple[()]], S]"
_Single: TypeAlias = complex | Operand[ir.IntegerType | ir.IndexType | ir.FloatType | ir.ComplexType]
_Any: TypeAlias = complex | Operand

# The kinds of element from which a Python number can take its type.
_HOSTS = {
    bool: ("bool",),
    int: ("signed", "index", "float", "complex"),
    float: ("float", "complex"),
    complex: ("complex",),
}


# No call matches two overloads whose bodies differ: mypy would then give up on any body that is itself generic.
@overload
def map(body: Callable[[E], _Result[_Kind, _Name]], x: Given[E, S], /) -> _Mapped[_Kind, _Name, S]: ...
@overload
def map(
    body: Callable[[E, _F], _Result[_Kind, _Name]], x: Given[E, S], y: Given[_F, S], /
) -> _Mapped[_Kind, _Name, S]: ...
@overload
def map(body: Callable[[E, _F], _Result[_Kind, _Name]], x: Given[E], y: Given[_F], /) -> _Mapped[_Kind, _Name, Any]: ...
@overload
def map(body: Callable[[E, Any], _Result[_Kind, _Name]], x: Given[E, S], y: _Single, /) -> _Mapped[_Kind, _Name, S]: ...
@overload
def map(body: Callable[[Any, E], _Result[_Kind, _Name]], x: _Single, y: Given[E, S], /) -> _Mapped[_Kind, _Name, S]: ...
@overload
def map(
    body: Callable[..., _Result[_Kind, _Name]], x: _Any, y: _Any, z: _Any, /, *rest: _Any
) -> _Mapped[_Kind, _Name, Any]: ...
def map(body: Callable[..., object], *operands: object) -> Made:
    """The tensor of what `body` gives for each element of the operands, which are broadcast to one shape.

    An operand may also be a scalar value, or a number, which takes the type of the first tensor that can hold it.
    """
    with building("map"):
        _check_body(body)
        values = [None if is_number(each) else _operand(each, position) for position, each in enumerate(operands)]
        places = [place for place, each in enumerate(values) if each is not None and _is_tensor(each)]
        tensors = [each for each in values if each is not None and _is_tensor(each)]
        if not tensors:
            raise Mismatch("expects at least one tensor among the operands, got none")
        arguments = [
            _constant(operands[place], tensors, place) if each is None else each for place, each in enumerate(values)
        ]

        def on_elements(*elements: ir.Value) -> ir.Value:
            for place, element in zip(places, elements, strict=True):
                arguments[place] = element
            return _result("map", body(*arguments))

        return _mapped(on_elements, tensors)


def _check_body(body: object) -> None:
    if not callable(body):
        raise Mismatch(f"body {wrong('a function', body)}")


def _is_tensor(value: ir.Value) -> bool:
    return isinstance(value.type, ir.ShapedType)


def _operand(thing: object, position: int) -> ir.Value:
    value = value_of(thing, f"operands[{position}]", "a tensor, a scalar value or a number")
    return tensor_of(value, f"operands[{position}]") if _is_tensor(value) else value


def _constant(number: object, tensors: list[ir.Value], position: int) -> ir.Value:
    for each in tensors:
        if kind_of(element_of(each)) in _HOSTS[type(plain(number))]:
            return scalar(number, element_of(each), f"operands[{position}]")
    raise Mismatch(
        f"operands[{position}] is {number}, which no element of {_listed(tensors)} can be: use arith.constant"
    )


def _result(name: str, returned: object) -> ir.Value:
    if not isinstance(returned, VALUES) or _is_tensor(as_value(returned)):
        raise BuildError(f"arrays.{name}: body must return a scalar value, got {describe(returned)}")
    return as_value(returned)


def _listed(tensors: Sequence[ir.Value]) -> str:
    return " and ".join(shown(each) for each in tensors)


def _mapped(body: Callable[..., ir.Value], tensors: list[ir.Value], element: ir.Type | None = None) -> ir.Value:
    """Without an element type, it is the body's."""
    rank = max(len(shape_of(each)) for each in tensors)
    complaint = f"can't broadcast {_listed(tensors)} together"
    ranked = [(x, len(shape_of(x))) for x in tensors]
    found = [common([(x, own - back) for x, own in ranked if own >= back], complaint) for back in range(rank, 0, -1)]
    extents, shape = [realized(each) for each in found], static(found)

    def build(body: Callable[..., ir.Value], element: ir.Type) -> ir.Value:
        output = empty(extents, element)
        if all(shape_of(each) == shape for each in tensors):
            return as_value(linalg.map(tensors, output, lambda *elements: body(*elements[: len(tensors)])))
        inputs = [(x, broadcast(x, range(rank - own, rank), shape)) for x, own in ranked]
        return generic(rank, inputs, (output, range(rank)), lambda *elements: body(*elements[:-1]))

    if element is not None:
        return build(body, element)
    # An op needs its output's type before its body can run. If the guess proves wrong, the body's ops move to a new op.
    results: list[ir.Value] = []

    def first(*elements: ir.Value) -> ir.Value:
        results.append(body(*elements))
        return results[0] if results[0].type == elements[0].type else elements[0]

    guess = build(first, element_of(tensors[0]))
    if results[0].type == element_of(guess):
        return guess
    draft = holder_of(guess)
    blank = holder_of(listed(draft.operands)[-1])
    final = build(lambda *elements: _moved(draft.regions[0].blocks[0], elements, results[0]), results[0].type)
    journal.discard(draft)
    journal.discard(blank)
    return final


def _moved(block: ir.Block, arguments: Sequence[ir.Value], result: ir.Value) -> ir.Value:
    """Move a body's ops to the insertion point, to work on other arguments. Gives its result there."""
    for old, new in zip(listed(block.arguments), arguments, strict=False):
        old.replace_all_uses_with(new)
        result = new if result == old else result
    for operation in list(block)[:-1]:
        ir.InsertionPoint.current.block.append(operation)
    return result


@overload
def astype(x: Given[Any, S], element_type: ir.Type | DTypeLike) -> Made[Any, S]: ...
@overload
def astype(x: Given[Any, S], element_type: type[Scalar]) -> Made[Scalar, S]: ...
def astype(x: object, element_type: object) -> Made:
    """Each element converted. A signless integer counts as signed, and a number is true unless it is zero."""
    with building("astype"):
        source, new = tensor_of(x, "x"), element_type_of(element_type)
        old = element_of(source)
        if old == new:
            return source
        if kind_of(old) == "complex" and kind_of(new) not in ("complex", "bool"):
            raise Mismatch(f"would drop the imaginary parts of {shown(source)}: map complex.re or complex.abs instead")
        source = reinterpreted(source, signless(old))
        if signless(old) != signless(new):
            source = _mapped(lambda each: converted(each, old, new), [source], signless(new))
        return reinterpreted(source, new)


@overload
def reduce(
    body: Callable[[E, E], Operand],
    x: Given[E],
    start: complex,
    axis: int | Sequence[int] | None = None,
    keepdims: bool = False,
) -> Made[E]: ...
@overload
def reduce(
    body: Callable[[Any, E], Operand],
    x: Given[E],
    start: _Result[_Kind, _Name],
    axis: int | Sequence[int] | None = None,
    keepdims: bool = False,
) -> _Mapped[_Kind, _Name, Any]: ...
def reduce(body: Callable[..., object], x: object, start: object, axis: object = None, keepdims: bool = False) -> Made:
    """Folds `body(total, element)` along some axes, or all of them.

    `start` is the first total: a number, which takes the elements' type, or a scalar value of any type.
    """
    with building("reduce"):
        _check_body(body)
        source = tensor_of(x, "x")
        rank = len(shape_of(source))
        axes = sorted(range(rank) if axis is None else axes_of(axis, "axis", rank, source))
        if not isinstance(keepdims, bool):
            raise Mismatch(f"keepdims {wrong('True or False', keepdims)}")
        kept: list[Extent | Axis] = [origin(source, each) for each in range(rank) if each not in axes]
        output = filled(kept, scalar(start, element_of(source), "start"))
        (result,) = linalg.reduce([source], [output], axes, lambda each, total: _result("reduce", body(total, each)))
        return with_ones(result, axes) if keepdims else result
