"""Follows a dynamic size back through the ops that made its tensor, to the values that it was computed from.

Each search takes a bounded number of steps, so its cost doesn't grow with the function.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from opbuild._host.bindings import ir
from opbuild._host.structure import listed, producer_of
from opbuild._shapes import algebra
from opbuild._shapes.algebra import DYNAMIC, Named, Symbolic

_STEPS = 16  # from a tensor to the one that it has its size from
_OPS = 48  # of the arithmetic that makes one size


class Axis(NamedTuple):
    """A dynamic dimension whose size no value holds yet."""

    tensor: ir.Value
    number: int


Origin: TypeAlias = "int | ir.Value | Axis"


def shape_of(x: ir.Value) -> list[int]:
    """Only a ranked tensor or a memref has any sizes."""
    type = x.type
    return type.shape if isinstance(type, ir.RankedTensorType | ir.MemRefType) else []


def origin(x: ir.Value, axis: int) -> Origin:
    """Where a size comes from. All that a value was computed from is in scope wherever the value is."""
    if (known := shape_of(x)[axis]) != DYNAMIC:
        return known
    found: ir.Value | Axis = Axis(x, axis)
    for _ in range(_STEPS):
        if not isinstance(found, Axis) or (earlier := _step_back(*found)) is None:
            break
        found = earlier
    return found


def _step_back(x: ir.Value, axis: int) -> ir.Value | Axis | None:
    if (operation := producer_of(x)) is None:
        return None
    name, operands, shape = operation.name, listed(operation.operands), shape_of(x)
    # These ops end with an operand for each dynamic size of the result.
    if name in ("tensor.empty", "tensor.splat", "tensor.generate") or (
        name == "tensor.expand_shape" and _integers(operation, "static_output_shape") == shape
    ):
        return operands[-shape[axis:].count(DYNAMIC)]
    if name in ("memref.alloc", "memref.alloca"):
        return operands[shape[:axis].count(DYNAMIC)]
    # A slice may leave out sizes of 1, but no dynamic one.
    if name in ("tensor.extract_slice", "memref.subview"):
        return operands[1 + _integers(operation, "static_offsets").count(DYNAMIC) + shape[:axis].count(DYNAMIC)]
    if name == "tensor.collapse_shape":
        counting = [each for each in _group(operation, axis) if shape_of(operands[0])[each] != 1]
        return _dynamic(operands[0], counting[0]) if len(counting) == 1 else None
    if name == "tensor.concat":
        return None if axis == _joined_axis(operation) else _dynamic(operands[0], axis)
    if name in ("tensor.cast", "tensor.bitcast") or (name.startswith(("arith.", "math.")) and operands):
        return _dynamic(operands[-1 if name == "arith.select" else 0], axis)
    # A structured op ends with the outputs that its results are the new states of.
    if name.startswith("linalg.") and (len(operation.regions) or name == "linalg.softmax"):
        return _dynamic(operands[ir.OpResult(x).result_number - len(operation.results)], axis)
    return None


def _dynamic(x: ir.Value, axis: int) -> Axis | None:
    return Axis(x, axis) if shape_of(x)[axis : axis + 1] == [DYNAMIC] else None


def _integers(operation: ir.Operation, name: str) -> list[int]:
    return list(ir.DenseI64ArrayAttr(operation.attributes[name]))


def _group(reshaping: ir.Operation, axis: int) -> list[int]:
    groups = ir.ArrayAttr(reshaping.attributes["reassociation"])
    return [ir.IntegerAttr(each).value for each in ir.ArrayAttr(groups[axis])]


def _joined_axis(concat: ir.Operation) -> int:
    return ir.IntegerAttr(concat.attributes["dim"]).value


def number_of(value: ir.Value) -> int | None:
    """The value of a constant of type index."""
    operation = producer_of(value)
    is_constant = operation is not None and operation.name in ("arith.constant", "index.constant")
    if operation is None or not is_constant or not isinstance(value.type, ir.IndexType):
        return None
    return ir.IntegerAttr(operation.attributes["value"]).value


def symbolic(size: Origin, declared: Callable[[Axis], int | None]) -> int:
    """A size as a sum of products. Its symbols have no names, unless they are `declared`."""
    budget = _OPS

    def follow(each: Origin) -> int:
        nonlocal budget
        if isinstance(each, int):
            return each
        if isinstance(each, Axis) and (named := declared(each)) is not None:
            return named
        budget -= 1
        if budget < 0 or (made := _arithmetic(each)) is None:
            return Named(None, each)
        return algebra.add(Symbolic({}), made[0](*map(follow, made[1])))

    return follow(size)


_ARITHMETIC: dict[str, Callable[..., int]] = {
    **dict.fromkeys(("arith.addi", "index.add"), algebra.add),
    **dict.fromkeys(("arith.subi", "index.sub"), algebra.subtract),
    **dict.fromkeys(("arith.muli", "index.mul"), algebra.multiply),
}


def _arithmetic(size: ir.Value | Axis) -> tuple[Callable[..., int], list[Origin]] | None:
    """How a dynamic size is known to be made of others."""
    operation = producer_of(size.tensor if isinstance(size, Axis) else size)
    if operation is None:
        return None
    name, operands = operation.name, listed(operation.operands)
    if isinstance(size, Axis):
        if name == "tensor.collapse_shape":
            return algebra.multiply, [origin(operands[0], each) for each in _group(operation, size.number)]
        is_joined = name == "tensor.concat" and size.number == _joined_axis(operation)
        return (algebra.add, [origin(each, size.number) for each in operands]) if is_joined else None
    if (number := number_of(size)) is not None:
        return (algebra.add, [number]) if number != DYNAMIC else None
    if name in ("tensor.dim", "memref.dim"):
        axis = number_of(operands[1])
        is_known = axis is not None and 0 <= axis < len(shape_of(operands[0]))
        return (algebra.add, [origin(operands[0], axis or 0)]) if is_known else None
    return (_ARITHMETIC[name], [*operands]) if name in _ARITHMETIC else None
