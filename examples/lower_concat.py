"""Lowers `tensor.concat` to a `tensor.empty` and one `tensor.insert_slice` for each input.

opbuild opt in.mlir --pass examples/lower_concat.py:lower_concat
"""

from opbuild import DYNAMIC, IndexValue, TensorValue, ir, rewrite, types
from opbuild.dialects import arith, tensor


def concat_to_slices(concat: tensor.ConcatOperation) -> TensorValue | None:
    if any(ir.RankedTensorType(each.type).encoding is not None for each in (*concat.inputs, concat.result)):
        return None
    axis, shape = concat.dim, types.shape(concat.result)
    sizes = [sizes_of(each) for each in concat.inputs]
    starts: list[int | IndexValue] = [0]
    for extent in sizes:
        starts.append(add(starts[-1], extent[axis]))
    total = starts.pop()
    whole = [total if dim == axis else size for dim, size in enumerate(sizes[0])]
    # The op's own type says which sizes are static, and it may know more or less than its inputs do.
    stated = [as_value(size) if static == DYNAMIC else static for static, size in zip(shape, whole, strict=True)]
    result = tensor.empty(stated, types.element_type(concat.result))
    for source, start, extent in zip(concat.inputs, starts, sizes, strict=True):
        offsets = [start if dim == axis else 0 for dim in range(len(shape))]
        result = tensor.insert_slice(source, result, offsets, extent)
    return result


def sizes_of(value: TensorValue) -> list[int | IndexValue]:
    shape = types.shape(value)
    return [tensor.dim(value, as_value(dim)) if size == DYNAMIC else size for dim, size in enumerate(shape)]


def add(left: int | IndexValue, right: int | IndexValue) -> int | IndexValue:
    if isinstance(left, int) and isinstance(right, int):
        return left + right
    return right if isinstance(left, int) and left == 0 else arith.addi(as_value(left), as_value(right))


def as_value(size: int | IndexValue) -> IndexValue:
    return arith.constant(size, types.index()) if isinstance(size, int) else size


def lower_concat(module: ir.Module) -> None:
    rewrite.apply(module, [concat_to_slices])
