"""Applies a body to each element of tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, overload

from typing_extensions import TypeVar

from opbuild._build import journal
from opbuild._codecs.base import plain
from opbuild._errors import BuildError, Mismatch, describe
from opbuild._host.bindings import ir
from opbuild._host.structure import holder_of, listed
from opbuild._ops.values import VALUES, OneResult, Operand, TensorKind, as_value, wrong
from opbuild._shapes import arrays as shapes
from opbuild._shapes.operators import HOSTS
from opbuild._static import hints
from opbuild.arrays._arguments import (
    E,
    Given,
    Made,
    S,
    ScalarKind,
    Single,
    building,
    element_of,
    element_type_of,
    shape_of,
    tensor_of,
    value_of,
)
from opbuild.arrays._arithmetic import converted, is_number, kind_of, reinterpreted, scalar, signless
from opbuild.arrays._creating import Element, Scalar
from opbuild.arrays._extents import Array, empty
from opbuild.arrays._loops import aligned, generic
from opbuild.dialects import linalg

_F = TypeVar("_F", default=Any)
_Result: TypeAlias = Scalar | OneResult
_Any: TypeAlias = complex | Operand
# One whose shape is open may be broadcast, and so doesn't take the shape of another.
_Known: TypeAlias = "ir._Known[ir.Value[TensorKind, E, S]]"


# No call matches two overloads whose bodies differ: mypy would then give up on any body that is itself generic.
@overload
def map(body: Callable[[E], _Result[Scalar]], x: Given[E, S], /) -> Made[Scalar, S]: ...
@overload
def map(body: Callable[[E, _F], _Result[Scalar]], x: _Known[E, S], y: _Known[_F, S], /) -> Made[Scalar, S]: ...
@overload
def map(body: Callable[[E, _F], _Result[Scalar]], x: Given[E], y: Given[_F], /) -> Made[Scalar, Any]: ...
@overload
def map(body: Callable[[E, Any], _Result[Scalar]], x: Given[E, S], y: Single, /) -> Made[Scalar, S]: ...
@overload
def map(body: Callable[[Any, E], _Result[Scalar]], x: Single, y: Given[E, S], /) -> Made[Scalar, S]: ...
@overload
def map(body: Callable[..., _Result[Scalar]], x: _Any, y: _Any, z: _Any, /, *rest: _Any) -> Made[Scalar, Any]: ...
def map(body: Callable[..., object], *operands: object) -> Made:
    """The tensor of what `body` gives for each element of the operands, which are broadcast to one shape.

    An operand may also be a scalar value, or a number, which takes the type of the first tensor that can hold it.
    """
    with building("arrays.map"):
        check_body(body, len(operands))
        values = [None if is_number(each) else _operand(each, f"operands[{n}]") for n, each in enumerate(operands)]
        tensors = [each for each in values if each is not None and is_tensor(each)]
        if not tensors:
            raise Mismatch("expects at least one tensor among the operands, got none")
        arguments = [
            _constant(operands[place], tensors, place) if each is None else each for place, each in enumerate(values)
        ]
        return mapped(lambda *elements: result_of("map", body(*elements)), arguments)


def check_body(body: object, count: int) -> None:
    if not callable(body):
        raise Mismatch(f"body {wrong('a function', body)}")
    try:
        signature = hints.signature(body, follow_wrapped=False)
    except (TypeError, ValueError):  # Some builtins have none.
        return
    try:
        signature.bind(*range(count))
    except TypeError as error:
        raise Mismatch(f"body must take {count} argument{'s' * (count != 1)}: {error}") from None


def is_tensor(value: ir.Value) -> bool:
    return isinstance(value.type, ir.RankedTensorType)


def _operand(thing: object, parameter: str, expected: str = "a tensor, a scalar value or a number") -> ir.Value:
    value = value_of(thing, parameter, expected)
    return tensor_of(value, parameter) if isinstance(value.type, ir.ShapedType) else value


def _constant(number: object, tensors: list[ir.Value], position: int) -> ir.Value:
    for each in tensors:
        # arith's ops, which a body is made of, take nothing unsigned.
        if kind_of(element_of(each)) in set(HOSTS[type(plain(number)).__name__]) - {"unsigned"}:
            return scalar(number, element_of(each), f"operands[{position}]")
    given = shapes.listed([each.type for each in tensors])
    raise Mismatch(f"operands[{position}] is {number}, which no element of {given} can be: use arith.constant")


def result_of(name: str, returned: object) -> ir.Value:
    if not isinstance(returned, VALUES) or isinstance(as_value(returned).type, ir.ShapedType):
        raise BuildError(f"arrays.{name}: body must return a scalar value, got {describe(returned)}")
    return as_value(returned)


def mapped(body: Callable[..., ir.Value], operands: Sequence[ir.Value], element: ir.Type | None = None) -> ir.Value:
    """Operands that aren't tensors go to the body as they are. Without an element type, it is the body's."""
    tensors = list(filter(is_tensor, operands))
    shape = shapes.broadcast([Array(each) for each in tensors])

    def on_elements(*elements: ir.Value) -> ir.Value:
        each_element = iter(elements)
        return body(*(next(each_element) if is_tensor(each) else each for each in operands))

    def build(body: Callable[..., ir.Value], element: ir.Type) -> ir.Value:
        output = empty(shape, element)
        if all(shape_of(each) == shape for each in tensors):
            return as_value(linalg.map(tensors, output, body))
        return generic(len(shape), [aligned(each, shape) for each in tensors], (output, range(len(shape))), body)

    if element is not None:
        return build(on_elements, element)
    # An op needs its output's type before its body can run. If the guess proves wrong, the body's ops move to a new op.
    results: list[ir.Value] = []

    def first(*elements: ir.Value) -> ir.Value:
        results.append(on_elements(*elements))
        return results[0] if results[0].type == elements[0].type else elements[0]

    guess = build(first, element_of(tensors[0]))
    if results[0].type == element_of(guess):
        return guess
    draft = holder_of(guess)
    blank = holder_of(listed(draft.operands)[-1])
    block = draft.regions[0].blocks[0]
    final = build(lambda *elements: _moved(block, elements[: len(tensors)], results[0]), results[0].type)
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
def astype(x: Given[Any, S], element_type: Element[Scalar]) -> Made[Scalar, S]: ...
@overload
def astype(x: Operand[ScalarKind], element_type: Element[Scalar]) -> Scalar: ...
def astype(x: object, element_type: object) -> ir.Value:
    """A tensor's elements, or a scalar, converted. A signless integer counts as signed, and only zero is false."""
    with building("arrays.astype"):
        source, new = Array(_operand(x, "x", "a tensor or a scalar value")), element_type_of(element_type)
        if kind_of(old := source.element_type) == "complex" and kind_of(new) not in ("complex", "bool"):
            raise Mismatch(f"would drop the imaginary parts of {source}: take complex.re or complex.abs instead")
        if is_tensor(source.value):
            return with_element(source.value, new)
        if old != signless(old) or new != signless(new):
            raise Mismatch(f"can't convert a scalar from {old} to {new}, since only a tensor's sign can be changed")
        return converted(source.value, old, new)


def with_element(x: ir.Value, new: ir.Type) -> ir.Value:
    if (old := element_of(x)) == new:
        return x
    x = reinterpreted(x, signless(old))
    if signless(old) != signless(new):
        x = mapped(lambda each: converted(each, old, new), [x], signless(new))
    return reinterpreted(x, new)
