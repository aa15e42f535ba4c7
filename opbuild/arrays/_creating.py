"""Tensors from nothing but sizes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from typing_extensions import TypeVar

from opbuild import types
from opbuild._errors import Mismatch
from opbuild._host.bindings import ir
from opbuild._ops.values import Operand, Size
from opbuild._shapes.sizes import Shape
from opbuild._static.annotations import DTypeLike
from opbuild._static.parameters import ElementType, NumPyNumber
from opbuild.arrays._arguments import Made, building, element_type_of, extent_of, extents_of
from opbuild.arrays._arithmetic import converted, kind_of, reinterpreted, scalar, signless
from opbuild.arrays._counting import maximum
from opbuild.arrays._extents import empty, traced
from opbuild.arrays._loops import generic
from opbuild.dialects import linalg

Scalar = TypeVar("Scalar", bound=ir.Value, default=Any)
Element: TypeAlias = "ElementType[Scalar] | DTypeLike"


def full(
    sizes: Sequence[Size] | Size, number: complex | NumPyNumber | Operand, element_type: Element[Scalar]
) -> Made[Scalar]:
    """A tensor whose every element is a Python number, or a scalar value of the element type."""
    with building("arrays.full"):
        extents, element = extents_of(sizes), element_type_of(element_type)
        value = scalar(number, element, "number")
        if value.type not in (element, signless(element)):
            raise Mismatch(f"number expects a value of type {element}, got one of type {value.type}")
        return reinterpreted(filled(list(map(traced, extents)), value), element)


def filled(shape: Shape, value: ir.Value) -> ir.Value:
    return linalg.fill([value], [empty(shape, value.type)])


def arange(stop: Size, element_type: Element[Scalar]) -> Made[Scalar, tuple[Any]]:
    """The numbers from 0 up to `stop`, which is left out."""
    with building("arrays.arange"):
        extent, element = extent_of(stop, "stop", least=1 - 2**63), element_type_of(element_type)
        if kind_of(element) == "bool" and not (isinstance(extent, int) and extent <= 2):
            raise Mismatch(f"element_type expects a type that can count, got {element}")
        output = empty([traced(maximum(extent, 0))], signless(element))
        counted = generic(1, [], (output, [0]), lambda _: converted(linalg.index(0), types.index(), element))
        return reinterpreted(counted, element)
