"""A tensor's sizes: finds the values that already hold them, and makes new tensors of given sizes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from opbuild import types
from opbuild._errors import Mismatch
from opbuild._host.bindings import ir
from opbuild._host.structure import listed, producer_of
from opbuild._ops.values import IndexValue
from opbuild._shapes.sizes import DYNAMIC, show
from opbuild.arrays._arguments import Extent, Given, building, element_of, shape_of, tensor_of
from opbuild.dialects import tensor


class Axis(NamedTuple):
    """A dynamic dimension whose size no value holds yet."""

    tensor: ir.Value
    number: int


def sizes(x: Given) -> list[int | IndexValue]:
    """An int for each static dimension, and an index value for each dynamic one.

    That is the value that the tensor was made with, if there is one, and else a new `tensor.dim`.
    """
    with building("sizes"):
        return sizes_of(tensor_of(x, "x"))


def sizes_of(x: ir.Value) -> list[Extent]:
    return [size(x, axis) for axis in range(len(shape_of(x)))]


def size(x: ir.Value, axis: int) -> Extent:
    return realized(origin(x, axis))


def realized(found: Extent | Axis) -> Extent:
    return tensor.dim(found.tensor, found.number) if isinstance(found, Axis) else found


def origin(x: ir.Value, axis: int) -> Extent | Axis:
    """Where a size comes from. All that a value was computed from is in scope wherever the value is."""
    if (known := shape_of(x)[axis]) != DYNAMIC:
        return known
    found: ir.Value | Axis = Axis(x, axis)
    while isinstance(found, Axis) and (earlier := _step_back(*found)) is not None:
        found = earlier
    return found


def _step_back(x: ir.Value, axis: int) -> ir.Value | Axis | None:
    if (operation := producer_of(x)) is None:
        return None
    name, operands, shape = operation.name, listed(operation.operands), shape_of(x)
    # These ops end with an operand for each dynamic size of the result.
    if name in ("tensor.empty", "tensor.splat", "tensor.generate", "tensor.expand_shape"):
        listing = operation.attributes["static_output_shape"] if name == "tensor.expand_shape" else None
        if listing is None or list(ir.DenseI64ArrayAttr(listing)) == shape:
            return operands[-shape[axis:].count(DYNAMIC)]
    if name == "tensor.extract_slice" and list(ir.DenseI64ArrayAttr(operation.attributes["static_sizes"])) == shape:
        offsets = list(ir.DenseI64ArrayAttr(operation.attributes["static_offsets"])).count(DYNAMIC)
        return operands[1 + offsets + shape[:axis].count(DYNAMIC)]
    if name == "tensor.collapse_shape":
        counting = [each for each in group_of(operation, axis) if shape_of(operands[0])[each] != 1]
        return _dynamic(operands[0], counting[0]) if len(counting) == 1 else None
    if name in ("tensor.cast", "tensor.bitcast"):
        return _dynamic(operands[0], axis)
    # A structured op ends with the outputs that its results are the new states of.
    if name.startswith("linalg.") and len(operation.regions):
        return _dynamic(operands[ir.OpResult(x).result_number - len(operation.results)], axis)
    return None


def _dynamic(x: ir.Value, axis: int) -> Axis | None:
    return Axis(x, axis) if isinstance(x.type, ir.RankedTensorType) and shape_of(x)[axis] == DYNAMIC else None


def group_of(reshaping: ir.Operation, axis: int) -> list[int]:
    groups = ir.ArrayAttr(reshaping.attributes["reassociation"])
    return [ir.IntegerAttr(each).value for each in ir.ArrayAttr(groups[axis])]


def static(extents: Sequence[Extent | Axis]) -> list[int]:
    return [each if isinstance(each, int) else DYNAMIC for each in extents]


def shown_sizes(extents: Sequence[Extent | Axis]) -> str:
    return show(static(extents))


def empty(extents: Sequence[Extent | Axis], element: ir.Type) -> ir.Value:
    return tensor.empty([realized(each) for each in extents], element)


def with_shape(x: ir.Value, shape: list[int]) -> ir.Value:
    """The tensor, cast if need be, with sizes that are static or dynamic as in `shape`."""
    return x if shape_of(x) == shape else tensor.cast(x, types.tensor(shape, element_of(x)))


def common(axes: Sequence[tuple[ir.Value, int]], complaint: str) -> Extent | Axis:
    """The size that dimensions broadcast to: a static one other than 1, else a dynamic one, else 1."""
    known = {shape_of(x)[axis] for x, axis in axes} - {1, DYNAMIC}
    if len(known) > 1:
        raise Mismatch(f"{complaint}: {' and '.join(map(str, sorted(known)))} differ")
    return known.pop() if known else next((origin(x, axis) for x, axis in axes if shape_of(x)[axis] == DYNAMIC), 1)
