"""The workload, by upstream's `mlir.dialects` and by bare `Operation.create`. Only `verified` checks anything."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from mlir import ir
from mlir.dialects import arith, scf, tensor

from benchmarks.workload import DYNAMIC, Shape


def dialects(shapes: Sequence[Shape], y: ir.Value, i: ir.Value) -> ir.Value:
    x, f32, ranked = y, ir.F32Type.get(), ir.RankedTensorType.get
    for shape in shapes:
        whole = tensor.empty([shape.rows, shape.columns], f32)
        sizes = [shape.rows, shape.groups, 4]
        expanded = tensor.expand_shape(ranked(sizes, f32), whole, [[0], [1, 2]], [], sizes)
        tensor.collapse_shape(ranked([shape.rows * shape.groups, 4], f32), expanded, [[0, 1], [2]])
        sizes = [1, shape.columns]
        row = tensor.extract_slice(ranked(sizes, f32), whole, [i], [], [], [DYNAMIC, 0], sizes, [1, 1])
        tensor.insert_slice(row, whole, [i], [], [], [DYNAMIC, 0], [1, shape.columns], [1, 1])
        x = arith.mulf(arith.addf(x, y), y)
        loop = scf.ForOp(i, i, i, [x])
        with ir.InsertionPoint(loop.body):
            scf.yield_([arith.addf(loop.inner_iter_args[0], y)])
        x = loop.result
    return x


def verified(shapes: Sequence[Shape], y: ir.Value, i: ir.Value) -> ir.Value:
    """The floor for any checked builder: `bare`, with each op verified as opbuild does."""

    def finish(operation: ir.Operation) -> ir.Operation:
        operation.is_before_in_block(operation)
        operation.verify()
        return operation

    return bare(shapes, y, i, finish)


def bare(
    shapes: Sequence[Shape], y: ir.Value, i: ir.Value, finish: Callable[[ir.Operation], ir.Operation] = lambda op: op
) -> ir.Value:
    """The floor: the types are ready, and attributes that don't depend on the shape are made once."""
    x, f32, create, array = y, ir.F32Type.get(), ir.Operation.create, ir.DenseI64ArrayAttr.get
    split, merge = ir.Attribute.parse("[[0], [1, 2]]"), ir.Attribute.parse("[[0, 1], [2]]")
    fixed = {"static_offsets": array([DYNAMIC, 0]), "static_strides": array([1, 1])}
    extracting, inserting = (
        {**fixed, "operandSegmentSizes": ir.DenseI32ArrayAttr.get(sizes)} for sizes in ([1, 1, 0, 0], [1, 1, 1, 0, 0])
    )
    for shape in shapes:
        whole = finish(create("tensor.empty", [shape.whole])).result
        expanding = {"reassociation": split, "static_output_shape": array([shape.rows, shape.groups, 4])}
        expanded = finish(create("tensor.expand_shape", [shape.expanded], [whole], expanding)).result
        finish(create("tensor.collapse_shape", [shape.collapsed], [expanded], {"reassociation": merge}))
        sizes = {"static_sizes": array([1, shape.columns])}
        row = finish(create("tensor.extract_slice", [shape.row], [whole, i], extracting | sizes)).result
        finish(create("tensor.insert_slice", [shape.whole], [row, whole, i], inserting | sizes))
        x = finish(create("arith.addf", [f32], [x, y])).result
        x = finish(create("arith.mulf", [f32], [x, y])).result
        loop = create("scf.for", [f32], [i, i, i, x], regions=1)
        block = loop.regions[0].blocks.append(i.type, f32)
        with ir.InsertionPoint(block):
            create("scf.yield", [], [finish(create("arith.addf", [f32], [block.arguments[1], y])).result])
        x = finish(loop).result
    return x
