"""Tiles each `linalg.matmul` on tensors into three `scf.for` loops around a small one.

opbuild opt in.mlir --pass examples/tile_matmul.py:tile_matmul

This pass walks the IR itself, since a pattern would match its own tiles again.
"""

import opbuild
from opbuild import DYNAMIC, IndexValue, Size, TensorValue, ir, rewrite, types
from opbuild.dialects import arith, linalg, scf, tensor

PLAIN_MAPS = [f"(d0, d1, d2) -> ({dims})" for dims in ("d0, d2", "d2, d1", "d0, d1")]


def tile_matmul(module: ir.Module, tile: tuple[int, int, int] = (4, 4, 4)) -> None:
    """`tile` has the sizes along the result's rows, its columns, and the dimension that is summed."""
    if min(tile) < 1:
        raise ValueError(f"a tile's sizes must be positive, got {tile}")
    for matmul in opbuild.walk(module, linalg.MatmulOperation):
        on_tensors = all(isinstance(each.type, ir.RankedTensorType) for each in (*matmul.inputs, *matmul.outputs))
        if on_tensors and list(map(str, matmul.indexing_maps or PLAIN_MAPS)) == PLAIN_MAPS:
            with module.context, ir.InsertionPoint(matmul.operation), matmul.operation.location:
                rewrite.replace(matmul, tiled(matmul, tile))


def tiled(matmul: linalg.MatmulOperation, tile: tuple[int, int, int]) -> TensorValue:
    (lhs, rhs), (init,) = matmul.inputs, matmul.outputs
    axes = [(init, 0), (init, 1), (lhs, 1)]

    def nest(total: TensorValue, offsets: list[Size], sizes: list[Size]) -> TensorValue:
        if len(offsets) == len(axes):
            return multiply(total, offsets, sizes)
        (value, dim), step = axes[len(offsets)], tile[len(offsets)]
        extent = types.shape(value)[dim]
        end = tensor.dim(value, index(dim)) if extent == DYNAMIC else index(extent)
        stride = index(step)

        def body(offset: IndexValue, carried: TensorValue) -> tuple[TensorValue]:
            even = extent != DYNAMIC and extent > 0 and extent % step == 0
            size: Size = step if even else arith.minsi(stride, arith.subi(end, offset))
            return (nest(carried, [*offsets, offset], [*sizes, size]),)

        (result,) = scf.for_(index(0), end, stride, (total,), body)
        return result

    def multiply(total: TensorValue, offsets: list[Size], sizes: list[Size]) -> TensorValue:
        (i, j, k), (rows, columns, depth) = offsets, sizes
        left = tensor.extract_slice(lhs, [i, k], [rows, depth])
        right = tensor.extract_slice(rhs, [k, j], [depth, columns])
        part = tensor.extract_slice(total, [i, j], [rows, columns])
        # A changed copy keeps the op's other fields, such as how it casts its inputs.
        small = matmul.to_builder().inputs([left, right]).outputs([part]).result_tensors([part.type]).build()
        return tensor.insert_slice(small, total, [i, j], [rows, columns])

    return nest(init, [], [])


def index(number: int) -> IndexValue:
    return arith.constant(number, types.index())
