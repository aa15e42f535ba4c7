"""Tensors as the shape functions read them, and the values that hold the sizes which those give back."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from opbuild import types
from opbuild._build.site import site_at
from opbuild._errors import shorten
from opbuild._host.bindings import ir
from opbuild._ops.results import hand_out
from opbuild._ops.values import IndexValue
from opbuild._shapes.algebra import DYNAMIC, Symbolic, is_static, same
from opbuild._shapes.sizes import Shape
from opbuild._static import named_sizes
from opbuild._static.origins import Axis, Origin, origin
from opbuild.arrays._arguments import Extent, Given, building, element_of, shape_of, tensor_of
from opbuild.dialects import arith, cf, memref, tensor


class _Traced(Symbolic):
    """A dynamic size that remembers where its value is."""

    origin: ir.Value | Axis


def traced(found: Origin) -> int:
    if isinstance(found, int):
        return found
    known = named_sizes.size_of(found)
    size = _Traced(known.terms if isinstance(known, Symbolic) else {frozenset(): known})
    size.origin = found
    return size


class Array:
    """A value, as a `Shaped`. A scalar has no sizes."""

    def __init__(self, value: ir.Value) -> None:
        self.value = value

    @cached_property
    def shape(self) -> Shape:
        known = shape_of(self.value) if isinstance(self.value.type, ir.ShapedType) else []
        return [traced(origin(self.value, axis)) if size == DYNAMIC else size for axis, size in enumerate(known)]

    @property
    def element_type(self) -> ir.Type:
        return element_of(self.value) if isinstance(self.value.type, ir.ShapedType) else self.value.type

    def __str__(self) -> str:
        return shorten(self.value.type)


def array_of(thing: object, parameter: str) -> Array:
    return Array(tensor_of(thing, parameter))


def sizes(x: Given) -> list[int | IndexValue]:
    """An int for each static dimension, and an index value for each dynamic one.

    That is the value that the tensor was made with, if there is one, and else a new `tensor.dim`.
    """
    with building("arrays.sizes"):
        return extents(array_of(x, "x").shape)


def extent(size: int) -> Extent:
    """A static size, or the value of one that is traced. That is built once."""
    if not isinstance(size, _Traced):
        return size
    if isinstance(found := size.origin, Axis):
        found = size.origin = memref.dim(*found) if isinstance(found.tensor.type, ir.MemRefType) else tensor.dim(*found)
    return hand_out(found, site_at(None, "arrays").keep)


def extents(shape: Shape) -> list[Extent]:
    return list(map(extent, shape))


def static(shape: Sequence[int | ir.Value]) -> Shape:
    """As a type has them."""
    return [size if isinstance(size, int) and is_static(size) else DYNAMIC for size in shape]


def empty(shape: Shape, element: ir.Type) -> ir.Value:
    return tensor.empty(extents(shape), element)


def with_shape(x: ir.Value, shape: Shape) -> ir.Value:
    """The tensor, cast if need be, with sizes that are static or dynamic as in `shape`."""
    return x if shape_of(x) == shape else tensor.cast(x, types.tensor(static(shape), element_of(x)))


def require_equal(have: int, want: int, complaint: str) -> None:
    """Compare two sizes when the IR runs, where no op would. A cast compares a dynamic size with a static one."""
    if not is_static(want) and not same(have, want):
        cf.assert_(arith.cmpi(extent(want), extent(have), arith.CmpIPredicate.EQ), complaint)
