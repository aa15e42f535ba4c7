"""A transform schedule that tiles a matmul and vectorises each tile, and a run of the result."""

import numpy as np

import opbuild
from opbuild import F32, TensorValue, attributes, ir, jit, types
from opbuild.dialects import linalg, transform


def build(rows: int, columns: int, depth: int) -> ir.Module:
    """The payload, which is what a schedule transforms."""
    with opbuild.module() as module:
        shapes = [rows, depth], [depth, columns], [rows, columns]

        @opbuild.function(*(types.tensor(shape, F32) for shape in shapes))
        def matmul(a: TensorValue, b: TensorValue, c: TensorValue) -> TensorValue:
            return linalg.matmul([a, b], [c])

    return module


def schedule(context: ir.Context, tile: tuple[int, int, int] = (4, 8, 2)) -> ir.Module:
    """`tile` has the sizes along the result's rows, its columns, and the dimension that is summed."""

    def steps(root: ir.Value) -> None:
        matmul = transform.structured_match(root, ops=["linalg.matmul"])
        tiled, *loops = transform.structured_tile_using_for(matmul, tile)
        transform.structured_vectorize(tiled, tile)
        function = transform.get_parent_op(loops[0], op_name="func.func")
        transform.apply_patterns(function, patterns=transform.apply_patterns_canonicalization, apply_cse=True)

    with context, opbuild.module(attributes={"transform.with_named_sequence": attributes.unit()}) as module:
        transform.named_sequence("__transform_main", types.function([transform.any_op_type()], []), body=steps)
    return module


if __name__ == "__main__":
    payload = build(8, 16, 4)
    run = jit.compile(payload, "matmul", schedule=schedule(payload.context))
    print(run(np.ones((8, 4), np.float32), np.ones((4, 16), np.float32), np.zeros((8, 16), np.float32)))
