"""The operands of operators, comparisons and `where`: values of one element type, and numbers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from mypy.types import Instance, LiteralType, Type, get_proper_type

from opbuild._plugin.calls import Call
from opbuild._plugin.measures import Argument
from opbuild._plugin.values import Seen, Unseen, seen
from opbuild._shapes import arrays, operators
from opbuild._shapes.operators import HOSTS, Kind
from opbuild._shapes.sizes import Shape

Operand: TypeAlias = Seen | str
"""A value, or the name of a number's class."""

_NUMBERS = {f"builtins.{name}": name for name in HOSTS} | {"numpy.integer": "int", "numpy.floating": "float"}
_KINDS: dict[str, Kind] = {"i1": "bool", "index": "index"}
_FAMILIES: dict[str, Kind] = {"Float": "float", "Integer": "signed"}


def operand(call: Call, argument: Argument) -> Operand:
    type = get_proper_type(call.type_of(argument))
    type = type.fallback if isinstance(type, LiteralType) else type
    if isinstance(type, Instance):
        for base in type.type.mro:
            if base.fullname in _NUMBERS:
                return _NUMBERS[base.fullname]
    return call.value(type)


def scalar_of(value: Seen) -> Seen:
    return value if value.container == "" else Seen() if value.element is None else seen(value.element)


def kind_of(value: Seen) -> Kind | None:
    scalar = scalar_of(value)
    if scalar.container != "" or not isinstance(element := get_proper_type(scalar.element), Instance):
        return None
    families = (_FAMILIES[base.name] for base in element.type.mro if base.name in _FAMILIES)
    return _KINDS.get(element.type.name) or next(families, None)


def check_kind(operation: str, value: Seen) -> None:
    if (kind := kind_of(value)) is not None:
        operators.op_of(operation, kind, value)


def checked(operation: str | None, operands: Sequence[Operand]) -> list[Seen]:
    """The values among the operands, checked in the runtime's order."""
    values = [each for each in operands if isinstance(each, Seen)]
    if not values or any(each.container == "memref" for each in values):
        raise Unseen
    if operation is not None:
        check_kind(operation, values[0])
    if any(each.container == "tensor" for each in values):
        arrays.check_elements(values, f"can't combine {arrays.listed(values)}")
    for number in operands:
        if isinstance(number, str) and (kind := kind_of(values[0])) is not None:
            operators.check_number(number, kind, values[0])
    return values


def broadcast(values: Sequence[Seen]) -> Shape:
    """The shape of the result, if that is a tensor."""
    tensors = [each for each in values if each.container != ""]
    if not tensors or any(each.container != "tensor" for each in tensors):
        raise Unseen
    return arrays.broadcast(tensors)


def element_of(values: Sequence[Seen]) -> Type | None:
    return next((each.element for each in values if each.container == "tensor" and each.element is not None), None)
