"""A matrix product of any size, one tile at a time, on `scf.for` and slices."""

import opbuild
from opbuild import DYNAMIC, IndexValue, TensorValue, ir, types
from opbuild.dialects import affine, arith, linalg, scf, tensor


def tiled_matmul(a: TensorValue, b: TensorValue, tile: int) -> TensorValue:
    """The product of an m x k and a k x n matrix. The last tile along each dimension may be a short one."""
    m, k, n = (tensor.dim(x, arith.constant(axis, types.index())) for x, axis in ((a, 0), (a, 1), (b, 1)))
    zeros = linalg.fill([arith.constant(0.0, types.f32())], [tensor.empty([m, n], types.f32())])

    def extent(start: IndexValue, end: IndexValue) -> IndexValue:
        return affine.min([start, end], lambda start, end: (tile, end - start))

    def add_rows(i: IndexValue, c: TensorValue) -> tuple[TensorValue]:
        height = extent(i, m)

        def add_tile(j: IndexValue, c: TensorValue) -> TensorValue:
            width = extent(j, n)

            def add_product(p: IndexValue, total: TensorValue) -> TensorValue:
                depth = extent(p, k)
                left = tensor.extract_slice(a, [i, p], [height, depth])
                right = tensor.extract_slice(b, [p, j], [depth, width])
                return linalg.matmul([left, right], [total])

            (total,) = scf.for_(0, k, tile, (tensor.extract_slice(c, [i, j], [height, width]),), add_product)
            return tensor.insert_slice(total, c, [i, j], [height, width])

        return scf.for_(0, n, tile, (c,), add_tile)

    (product,) = scf.for_(0, m, tile, (zeros,), add_rows)
    return product


def build(tile: int = 32) -> ir.Module:
    """A module with the function `@tiled_matmul(a, b)`."""
    with opbuild.module() as module:
        matrix = types.tensor([DYNAMIC, DYNAMIC], types.f32())
        opbuild.function(matrix, matrix, name="tiled_matmul")(lambda a, b: tiled_matmul(a, b, tile))
    return module


if __name__ == "__main__":
    print(build())
