"""The program that `opbuild demo` runs, and then has mypy check with one setter left out."""

import opbuild
from opbuild import DYNAMIC, TensorValue, ir, types
from opbuild.dialects import arith, tensor


def build() -> ir.Module:
    with opbuild.module() as module:
        f32 = types.f32()

        @opbuild.function(types.tensor([DYNAMIC, 8], f32))
        def split_heads(x: TensorValue) -> TensorValue:
            batch = tensor.dim(x, arith.constant(0, types.index()))
            op = (
                tensor.ExpandShapeOperationBuilder()
                .result(types.tensor([DYNAMIC, 2, 4], f32))
                .src(x)
                .output_shape([batch])
                .reassociation([[0], [1, 2]])
                .static_output_shape([DYNAMIC, 2, 4])
                .build()
            )
            return op.result

    return module
