"""A 2-D convolution as one matrix product: each window of the images becomes a row (im2col)."""

import opbuild
from opbuild import TensorValue, ir, types
from opbuild.dialects import arith, linalg, tensor


def convolution(images: TensorValue, filters: TensorValue, stride: int, padding: int) -> TensorValue:
    """Images are batch x height x width x channels, and filters are rows x columns x channels x features."""
    f32 = types.f32()
    zero = arith.constant(0.0, f32)
    padded = tensor.pad(images, [0, padding, padding, 0], [0, padding, padding, 0], zero)
    batch, height, width, channels = types.shape(padded)
    rows, columns, _, features = types.shape(filters)
    down, across = (height - rows) // stride + 1, (width - columns) // stride + 1

    (windows,) = linalg.generic(
        [padded],
        [tensor.empty([batch, down, across, rows, columns, channels], f32)],
        [
            lambda n, y, x, i, j, c: (n, y * stride + i, x * stride + j, c),
            lambda n, y, x, i, j, c: (n, y, x, i, j, c),
        ],
        [linalg.IteratorType.PARALLEL] * 6,
        lambda pixel, _: pixel,
    )
    product = linalg.matmul(
        [tensor.collapse_shape(windows, [[0, 1, 2], [3, 4, 5]]), tensor.collapse_shape(filters, [[0, 1, 2], [3]])],
        [linalg.fill([zero], [tensor.empty([batch * down * across, features], f32)])],
    )
    return tensor.expand_shape(product, [[0, 1, 2], [3]], [batch, down, across, features])


def build(images: list[int], filters: list[int], stride: int = 1, padding: int = 0) -> ir.Module:
    """A module with the function `@convolution(images, filters)`, for arguments of these shapes."""
    with opbuild.module() as module:

        @opbuild.function(types.tensor(images, types.f32()), types.tensor(filters, types.f32()), name="convolution")
        def _(images: TensorValue, filters: TensorValue) -> TensorValue:
            return convolution(images, filters, stride, padding)

    return module


if __name__ == "__main__":
    print(build([1, 28, 28, 3], [3, 3, 3, 8], stride=2, padding=1))
