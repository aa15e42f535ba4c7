"""The program that `opbuild demo` runs, and then has mypy check with one setter left out."""

from typing import Literal, NewType

import opbuild
from opbuild import DYNAMIC, F32, Tensor, ir
from opbuild.dialects import tensor

Batch = NewType("Batch", int)
Heads = Tensor[F32, Batch, Literal[2], Literal[4]]


def build() -> ir.Module:
    with opbuild.module() as module:

        @opbuild.function
        def split_heads(x: Tensor[F32, Batch, Literal[8]]) -> Heads:
            op = (
                tensor.ExpandShapeOperationBuilder()
                .result(Heads)
                .src(x)
                .output_shape([tensor.dim(x, 0)])
                .reassociation([[0], [1, 2]])
                .static_output_shape([DYNAMIC, 2, 4])
                .build()
            )
            return op.result

    return module
