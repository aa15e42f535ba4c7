"""Multi-head attention, over a batch whose size is known only at run time."""

from collections.abc import Callable

import opbuild
from opbuild import DYNAMIC, FloatValue, TensorValue, ir, types
from opbuild.dialects import arith, linalg, math, tensor


def attention(q: TensorValue, k: TensorValue, v: TensorValue, heads: int) -> TensorValue:
    """softmax(q k^T / sqrt(depth)) v for each head. All tensors are batch x length x (heads * depth)."""
    _, length, width = types.shape(q)
    depth, f32 = width // heads, types.f32()
    batch = tensor.dim(q, arith.constant(0, types.index()))
    q, k, v = (tensor.expand_shape(x, [[0], [1], [2, 3]], [batch, length, heads, depth]) for x in (q, k, v))

    def filled(number: float, *sizes: int) -> TensorValue:
        return linalg.fill([arith.constant(number, f32)], [tensor.empty([batch, *sizes], f32)])

    def add_product(x: FloatValue, y: FloatValue, total: FloatValue) -> FloatValue:
        return arith.addf(total, arith.mulf(x, y))

    def by_row(x: TensorValue, start: float, combine: Callable[[FloatValue, FloatValue], FloatValue]) -> TensorValue:
        (rows,) = linalg.reduce([x], [filled(start, heads, length)], [3], combine)
        return linalg.broadcast(rows, tensor.empty([batch, heads, length, length], f32), [3])

    (scores,) = linalg.generic(
        [q, k],
        [filled(0.0, heads, length, length)],
        [lambda b, h, i, j, d: (b, i, h, d), lambda b, h, i, j, d: (b, j, h, d), lambda b, h, i, j, d: (b, h, i, j)],
        ["parallel", "parallel", "parallel", "parallel", "reduction"],
        add_product,
    )
    scale = arith.constant(depth**-0.5, f32)
    peaks = by_row(scores, float("-inf"), arith.maximumf)
    powers = linalg.map([scores, peaks], scores, lambda x, peak: math.exp(arith.mulf(arith.subf(x, peak), scale)))
    weights = linalg.div([powers, by_row(powers, 0.0, arith.addf)], [powers])
    (mixed,) = linalg.generic(
        [weights, v],
        [filled(0.0, length, heads, depth)],
        [lambda b, i, h, d, j: (b, h, i, j), lambda b, i, h, d, j: (b, j, h, d), lambda b, i, h, d, j: (b, i, h, d)],
        ["parallel", "parallel", "parallel", "parallel", "reduction"],
        add_product,
    )
    return tensor.collapse_shape(mixed, [[0], [1], [2, 3]])


def build(length: int = 16, heads: int = 4, depth: int = 8) -> ir.Module:
    """A module with the function `@attention(q, k, v)`."""
    with opbuild.module() as module:
        sequences = types.tensor([DYNAMIC, length, heads * depth], types.f32())
        opbuild.function(sequences, sequences, sequences, name="attention")(lambda q, k, v: attention(q, k, v, heads))
    return module


if __name__ == "__main__":
    print(build())
