"""Every tensor op, by its function and by its chain, against the IR that MLIR's parser makes."""

import re

import numpy as np

from opbuild import DYNAMIC, ir, types
from opbuild.dialects import arith, scf, tensor
from tests.rules.shaped import Form, T, assert_form, assert_mlir_opt_accepts, each_form
from tests.support import arguments

PARAMETERS = {
    "i": "index",
    "n": "index",
    "s": "f32",
    "x": "tensor<8x16xf32>",
    "y": "tensor<?x?xf32>",
    "square": "tensor<4x4xf32>",
    "row": "tensor<16xf32>",
    "rows": "tensor<?x5xi32>",
    "ones": "tensor<1x1xf32>",
    "scalar": "tensor<f32>",
    "unranked": "tensor<*xf32>",
    "encoded": 'tensor<8xf32, "packed">',
    "shape": "tensor<2xi32>",
    "any_shape": "tensor<?xindex>",
    "picks": "tensor<3x1xindex>",
    "picked": "tensor<3x1x16xf32>",
    "reduced": "tensor<3x16xf32>",
    "tiled": "tensor<2x2x4x8xf32>",
    "ragged": "tensor<?x?x?xf32>",
}
YIELD_S = "{ ^bb0(%a: index, %b: index): tensor.yield %s : f32 }"


def forall(v, insert):
    """A chain for a loop over one index, whose terminator holds what `insert` builds."""
    return (
        scf.ForallOperationBuilder().results([v.x.type]).mixed_lower_bound([0]).mixed_upper_bound([8]).mixed_step([1])
        .outputs([v.x]).region(lambda i, out: scf.forall_in_parallel(lambda: insert(i, out)))
    )  # fmt: skip


# fmt: off
FORMS = [
    Form(
        "tensor.bitcast %x : tensor<8x16xf32> to tensor<8x16xui32>",
        lambda v: tensor.bitcast(v.x, T("tensor<8x16xui32>")),
        lambda v: tensor.BitcastOperationBuilder().source(v.x).dest(T("tensor<8x16xui32>")),
    ),
    Form(
        "tensor.cast %unranked : tensor<*xf32> to tensor<4x?xf32>",
        lambda v: tensor.cast(v.unranked, T("tensor<4x?xf32>")),
        lambda v: tensor.CastOperationBuilder().source(v.unranked).dest(T("tensor<4x?xf32>")),
    ),
    Form(
        "tensor.cast %x : tensor<8x16xf32> to tensor<*xf32>",
        lambda v: tensor.cast(v.x, T("tensor<*xf32>")),
        lambda v: tensor.CastOperationBuilder().source(v.x).dest(T("tensor<*xf32>")),
    ),
    Form(
        "tensor.collapse_shape %tiled [[0], [1, 2, 3]] : tensor<2x2x4x8xf32> into tensor<2x64xf32>",
        lambda v: tensor.collapse_shape(v.tiled, [[0], [1, 2, 3]]),
        lambda v: tensor.CollapseShapeOperationBuilder().src(v.tiled).reassociation([[0], [1, 2, 3]]).infer_result(),
    ),
    Form(
        "tensor.collapse_shape %ragged [[0, 1], [2]] : tensor<?x?x?xf32> into tensor<?x?xf32>",
        lambda v: tensor.collapse_shape(v.ragged, [[0, 1], [2]]),
        lambda v: tensor.CollapseShapeOperationBuilder().src(v.ragged).reassociation([[0, 1], [2]]).result(v.y.type),
    ),
    Form(
        "tensor.collapse_shape %ones [] : tensor<1x1xf32> into tensor<f32>",
        lambda v: tensor.collapse_shape(v.ones, []),
        lambda v: tensor.CollapseShapeOperationBuilder().src(v.ones).reassociation([]).infer_result(),
    ),
    Form(
        "tensor.concat dim(0) %x : (tensor<8x16xf32>) -> tensor<8x16xf32>",
        lambda v: tensor.concat([v.x], 0),
        lambda v: tensor.ConcatOperationBuilder().inputs([v.x]).dim(0).infer_result(),
    ),
    Form(
        "tensor.concat dim(0) %x, %reduced : (tensor<8x16xf32>, tensor<3x16xf32>) -> tensor<11x16xf32>",
        lambda v: tensor.concat([v.x, v.reduced], 0),
        lambda v: tensor.ConcatOperationBuilder().inputs([v.x, v.reduced]).dim(0).infer_result(),
    ),
    Form(
        "tensor.concat dim(1) %y, %x, %x : (tensor<?x?xf32>, tensor<8x16xf32>, tensor<8x16xf32>) -> tensor<8x?xf32>",
        lambda v: tensor.concat([v.y, v.x, v.x], 1),
        lambda v: tensor.ConcatOperationBuilder().inputs([v.y, v.x, v.x]).dim(1).infer_result(),
    ),
    Form(
        "tensor.concat dim(1) %y, %x : (tensor<?x?xf32>, tensor<8x16xf32>) -> tensor<?x20xf32>",
        lambda v: tensor.concat([v.y, v.x], 1, T("tensor<?x20xf32>")),
        lambda v: tensor.ConcatOperationBuilder().inputs([v.y, v.x]).dim(1).result(T("tensor<?x20xf32>")),
    ),
    Form(
        "tensor.dim %unranked, %i : tensor<*xf32>",
        lambda v: tensor.dim(v.unranked, v.i),
        lambda v: tensor.DimOperationBuilder().source(v.unranked).index(v.i),
    ),
    Form(
        "%c = arith.constant 1 : index \n tensor.dim %y, %c : tensor<?x?xf32>",
        lambda v: tensor.dim(v.y, arith.constant(1, types.index())),
        lambda v: tensor.DimOperationBuilder().source(v.y).index(arith.constant(1, types.index())),
    ),
    Form(
        "tensor.empty(%n) : tensor<?x4xf32>",
        lambda v: tensor.empty([v.n, np.int64(4)], types.f32()),
        lambda v: tensor.EmptyOperationBuilder().dynamic_sizes([v.n]).result(T("tensor<?x4xf32>")),
    ),
    Form(
        'tensor.empty() : tensor<8xf32, "packed">',
        lambda v: tensor.empty((8,), types.f32(), encoding=ir.StringAttr.get("packed")),
        lambda v: tensor.EmptyOperationBuilder().dynamic_sizes([]).result(v.encoded.type),
    ),
    Form(
        "tensor.expand_shape %rows [[0], [1, 2, 3]] output_shape [%n, 1, 1, 5]"
        " : tensor<?x5xi32> into tensor<?x1x1x5xi32>",
        lambda v: tensor.expand_shape(v.rows, [[0], [1, 2, 3]], [v.n, 1, 1, 5]),
        lambda v: tensor.ExpandShapeOperationBuilder().result(T("tensor<?x1x1x5xi32>")).src(v.rows)
        .output_shape([v.n]).reassociation([[0], [1, 2, 3]]).static_output_shape([DYNAMIC, 1, 1, 5]),
    ),
    Form(
        "tensor.expand_shape %y [[0, 1], [2, 3]] output_shape [3, %n, %i, %n]"
        " : tensor<?x?xf32> into tensor<3x?x?x?xf32>",
        lambda v: tensor.expand_shape(v.y, [[0, 1], [2, 3]], [3, v.n, v.i, v.n]),
        lambda v: tensor.ExpandShapeOperationBuilder().src(v.y).reassociation([[0, 1], [2, 3]])
        .mixed_output_shape([3, v.n, v.i, v.n]).infer_result(),
    ),
    Form(
        "tensor.expand_shape %scalar [] output_shape [1, 1] : tensor<f32> into tensor<1x1xf32>",
        lambda v: tensor.expand_shape(v.scalar, [], [1, 1]),
        lambda v: tensor.ExpandShapeOperationBuilder().src(v.scalar).reassociation([]).mixed_output_shape([1, 1])
        .infer_result(),
    ),
    Form(
        "tensor.extract %y[%i, %n] : tensor<?x?xf32>",
        lambda v: tensor.extract(v.y, [v.i, v.n]),
        lambda v: tensor.ExtractOperationBuilder().tensor(v.y).indices([v.i, v.n]),
    ),
    Form(
        "tensor.extract_slice %x[%i, 0] [%n, 4] [1, 1] : tensor<8x16xf32> to tensor<?x4xf32>",
        lambda v: tensor.extract_slice(v.x, [v.i, 0], [v.n, 4]),
        lambda v: tensor.ExtractSliceOperationBuilder().source(v.x).offsets([v.i]).sizes([v.n]).strides([])
        .static_offsets([DYNAMIC, 0]).static_sizes([DYNAMIC, 4]).static_strides([1, 1]).infer_result(),
    ),
    Form(
        "tensor.extract_slice %x[%i, %i] [%n, %n] [%i, %n] : tensor<8x16xf32> to tensor<?x?xf32>",
        lambda v: tensor.extract_slice(v.x, [v.i, v.i], [v.n, v.n], [v.i, v.n]),
        lambda v: tensor.ExtractSliceOperationBuilder().source(v.x).mixed_offsets([v.i, v.i])
        .mixed_sizes([v.n, v.n]).mixed_strides([v.i, v.n]).infer_result(),
    ),
    Form(
        "tensor.extract_slice %x[7, 0] [1, 16] [1, 1] : tensor<8x16xf32> to tensor<16xf32>",
        lambda v: tensor.extract_slice(v.x, [7, 0], [1, 16], [1, 1], v.row.type),
        lambda v: tensor.ExtractSliceOperationBuilder().source(v.x).mixed_offsets([7, 0]).mixed_sizes([1, 16])
        .mixed_strides([1, 1]).result(v.row.type),
    ),
    Form(
        'tensor.extract_slice %encoded[7] [4] [-2] : tensor<8xf32, "packed"> to tensor<4xf32, "packed">',
        lambda v: tensor.extract_slice(v.encoded, [7], [4], [-2]),
        lambda v: tensor.ExtractSliceOperationBuilder().source(v.encoded).mixed_offsets([7]).mixed_sizes([4])
        .mixed_strides([-2]).infer_result(),
    ),
    Form(
        "tensor.from_elements %i, %n : tensor<2xindex>",
        lambda v: tensor.from_elements([v.i, v.n]),
        lambda v: tensor.FromElementsOperationBuilder().elements([v.i, v.n]).infer_result(),
    ),
    Form(
        "tensor.from_elements %i, %n, %n, %i : tensor<2x2xindex>",
        lambda v: tensor.from_elements([v.i, v.n, v.n, v.i], T("tensor<2x2xindex>")),
        lambda v: tensor.FromElementsOperationBuilder().elements([v.i, v.n, v.n, v.i]).result(T("tensor<2x2xindex>")),
    ),
    Form(
        "tensor.from_elements %s : tensor<f32>",
        lambda v: tensor.from_elements([v.s], v.scalar.type),
        lambda v: tensor.FromElementsOperationBuilder().elements([v.s]).result(v.scalar.type),
    ),
    Form(
        "tensor.from_elements : tensor<0xf32>",
        lambda v: tensor.from_elements([], T("tensor<0xf32>")),
        lambda v: tensor.FromElementsOperationBuilder().elements([]).result(T("tensor<0xf32>")),
    ),
    Form(
        "tensor.gather %x[%picks] gather_dims([0]) : (tensor<8x16xf32>, tensor<3x1xindex>) -> tensor<3x1x16xf32>",
        lambda v: tensor.gather(v.x, v.picks, [0]),
        lambda v: tensor.GatherOperationBuilder().source(v.x).indices(v.picks).gather_dims([0]).infer_result(),
    ),
    Form(
        "tensor.gather %x[%picks] gather_dims([0]) unique : (tensor<8x16xf32>, tensor<3x1xindex>) -> tensor<3x16xf32>",
        lambda v: tensor.gather(v.x, v.picks, [0], v.reduced.type, unique=True),
        lambda v: tensor.GatherOperationBuilder().source(v.x).indices(v.picks).gather_dims([0]).unique(True)
        .result(v.reduced.type),
    ),
    Form(
        "tensor.generate %n { ^bb0(%a: index, %b: index): tensor.yield %b : index } : tensor<3x?xindex>",
        lambda v: tensor.generate([3, v.n], types.index(), lambda a, b: b),
        lambda v: tensor.GenerateOperationBuilder().dynamic_extents([v.n]).result(T("tensor<3x?xindex>"))
        .body(lambda a, b: tensor.YieldOperationBuilder().value(b).build()),
    ),
    Form(
        "tensor.insert %s into %y[%i, %n] : tensor<?x?xf32>",
        lambda v: tensor.insert(v.s, v.y, [v.i, v.n]),
        lambda v: tensor.InsertOperationBuilder().scalar(v.s).dest(v.y).indices([v.i, v.n]),
    ),
    Form(
        "tensor.insert_slice %y into %x[%i, 0] [%n, %i] [%n, 2] : tensor<?x?xf32> into tensor<8x16xf32>",
        lambda v: tensor.insert_slice(v.y, v.x, [v.i, 0], [v.n, v.i], [v.n, 2]),
        lambda v: tensor.InsertSliceOperationBuilder().source(v.y).dest(v.x).mixed_offsets([v.i, 0])
        .mixed_sizes([v.n, v.i]).mixed_strides([v.n, 2]),
    ),
    Form(
        "tensor.insert_slice %row into %x[2, 0] [1, 16] [1, 1] : tensor<16xf32> into tensor<8x16xf32>",
        lambda v: tensor.insert_slice(v.row, v.x, [2, 0], [1, 16]),
        lambda v: tensor.InsertSliceOperationBuilder().source(v.row).dest(v.x).mixed_offsets([2, 0])
        .mixed_sizes([1, 16]).mixed_strides([1, 1]),
    ),
    Form(
        "tensor.pack %x inner_dims_pos = [0, 1] inner_tiles = [4, 8] into %tiled"
        " : tensor<8x16xf32> -> tensor<2x2x4x8xf32>",
        lambda v: tensor.pack(v.x, v.tiled, [4, 8], [0, 1]),
        lambda v: tensor.PackOperationBuilder().source(v.x).dest(v.tiled).mixed_inner_tiles([4, 8])
        .inner_dims_pos([0, 1]),
        major=19,
    ),
    Form(
        "tensor.pack %y padding_value(%s : f32) outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [%n]"
        " into %ragged : tensor<?x?xf32> -> tensor<?x?x?xf32>",
        lambda v: tensor.pack(v.y, v.ragged, [v.n], [1], padding_value=v.s, outer_dims_perm=[1, 0]),
        lambda v: tensor.PackOperationBuilder().source(v.y).dest(v.ragged).padding_value(v.s).inner_tiles([v.n])
        .static_inner_tiles([DYNAMIC]).inner_dims_pos([1]).outer_dims_perm([1, 0]),
        major=19,
    ),
    Form(
        f"tensor.pad %square low[1, %n] high[2, 0] {YIELD_S} : tensor<4x4xf32> to tensor<7x?xf32>",
        lambda v: tensor.pad(v.square, [1, v.n], [2, 0], v.s),
        lambda v: tensor.PadOperationBuilder().source(v.square).low([v.n]).high([]).static_low([1, DYNAMIC])
        .static_high([2, 0]).region(lambda a, b: v.s).infer_result(),
    ),
    Form(
        f"tensor.pad %y nofold low[0, 0] high[%i, %n] {YIELD_S} : tensor<?x?xf32> to tensor<8x16xf32>",
        lambda v: tensor.pad(v.y, [0, 0], [v.i, v.n], lambda a, b: tensor.yield_(v.s), v.x.type, nofold=True),
        lambda v: tensor.PadOperationBuilder().source(v.y).mixed_low([0, 0]).mixed_high([v.i, v.n]).nofold(True)
        .region(lambda a, b: v.s).result(v.x.type),
    ),
    Form(
        "tensor.pad %row low[1] high[2] { ^bb0(%a: index): %c = arith.constant 3.0 : f32 \n tensor.yield %c : f32 }"
        " : tensor<16xf32> to tensor<19xf32>",
        lambda v: tensor.pad(v.row, [1], [2], 3),
        lambda v: tensor.PadOperationBuilder().source(v.row).mixed_low([1]).mixed_high([2]).infer_result()
        .region(lambda a: arith.constant(3.0, types.f32())),
    ),
    Form(
        "scf.forall (%a) in (8) shared_outs(%out = %x) -> tensor<8x16xf32> { scf.forall.in_parallel {"
        " tensor.parallel_insert_slice %row into %out[%a, 0] [1, 16] [1, 1] : tensor<16xf32> into tensor<8x16xf32> } }",
        lambda v: forall(v, lambda a, out: tensor.parallel_insert_slice(v.row, out, [a, 0], [1, 16])).build(),
        lambda v: forall(v, lambda a, out: tensor.ParallelInsertSliceOperationBuilder().source(v.row).dest(out)
        .mixed_offsets([a, 0]).mixed_sizes([1, 16]).mixed_strides([1, 1]).build()),
    ),
    Form(
        "tensor.rank %unranked : tensor<*xf32>",
        lambda v: tensor.rank(v.unranked),
        lambda v: tensor.RankOperationBuilder().tensor(v.unranked),
    ),
    Form(
        "tensor.reshape %unranked(%shape) : (tensor<*xf32>, tensor<2xi32>) -> tensor<?x?xf32>",
        lambda v: tensor.reshape(v.unranked, v.shape, v.y.type),
        lambda v: tensor.ReshapeOperationBuilder().source(v.unranked).shape(v.shape).result(v.y.type),
    ),
    Form(
        "tensor.reshape %x(%any_shape) : (tensor<8x16xf32>, tensor<?xindex>) -> tensor<*xf32>",
        lambda v: tensor.reshape(v.x, v.any_shape, v.unranked.type),
        lambda v: tensor.ReshapeOperationBuilder().source(v.x).shape(v.any_shape).result(v.unranked.type),
    ),
    Form(
        "tensor.scatter %picked into %x[%picks] scatter_dims([0]) unique"
        " : (tensor<3x1x16xf32>, tensor<8x16xf32>, tensor<3x1xindex>) -> tensor<8x16xf32>",
        lambda v: tensor.scatter(v.picked, v.x, v.picks, [0], unique=True),
        lambda v: tensor.ScatterOperationBuilder().source(v.picked).dest(v.x).indices(v.picks).scatter_dims([0])
        .unique(True).infer_result(),
    ),
    Form(
        "tensor.scatter %reduced into %x[%picks] scatter_dims([0]) unique"
        " : (tensor<3x16xf32>, tensor<8x16xf32>, tensor<3x1xindex>) -> tensor<8x16xf32>",
        lambda v: tensor.scatter(v.reduced, v.x, v.picks, [0], unique=True),
        lambda v: tensor.ScatterOperationBuilder().source(v.reduced).dest(v.x).indices(v.picks).scatter_dims([0])
        .unique(True).result(v.x.type),
    ),
    Form(
        "tensor.splat %s : tensor<16xf32>",
        lambda v: tensor.splat(v.s, [16]),
        lambda v: tensor.SplatOperationBuilder().input(v.s).dynamic_sizes([]).aggregate(v.row.type),
    ),
    Form(
        "tensor.splat %s[%i, %n] : tensor<?x2x?xf32>",
        lambda v: tensor.splat(v.s, [v.i, 2, v.n]),
        lambda v: tensor.SplatOperationBuilder().input(v.s).dynamic_sizes([v.i, v.n]).aggregate(T("tensor<?x2x?xf32>")),
    ),
    Form(
        "tensor.unpack %tiled inner_dims_pos = [0, 1] inner_tiles = [4, 8] into %x"
        " : tensor<2x2x4x8xf32> -> tensor<8x16xf32>",
        lambda v: tensor.unpack(v.tiled, v.x, [4, 8], [0, 1]),
        lambda v: tensor.UnPackOperationBuilder().source(v.tiled).dest(v.x)
        .mixed_inner_tiles([4, 8]).inner_dims_pos([0, 1]),
        major=19,
    ),
]
# fmt: on


@each_form(FORMS)
def test_form(form):
    assert_form(PARAMETERS, form)


def test_mlir_opt_accepts_every_form(tmp_path):
    assert_mlir_opt_accepts(PARAMETERS, FORMS, tmp_path)


def test_every_op_has_a_form():
    ops = {each._spec.name for name, each in vars(tensor).items() if name.endswith("Operation")}
    assert len(ops) == 23
    assert ops == {op for form in FORMS for op in re.findall(r"tensor\.\w+", form.text)}


def test_views_read_mixed_lists_back():
    with arguments("tensor<?x16xf32>", "index", "index") as (x, i, n):
        part = tensor.ExtractSliceOperation(tensor.extract_slice(x, [i, 0], [n, 4], [2, i]).owner)
        assert (part.mixed_offsets, part.mixed_sizes, part.mixed_strides) == ([i, 0], [n, 4], [2, i])
        assert (part.sizes, part.static_sizes) == ([n], [DYNAMIC, 4])
        padded = tensor.PadOperation(tensor.pad(x, [1, n], [i, 0], 0.0).owner)
        assert (padded.mixed_low, padded.mixed_high, padded.nofold) == ([1, n], [i, 0], False)
        split = tensor.ExpandShapeOperation(tensor.expand_shape(x, [[0], [1, 2]], [n, 2, 8]).owner)
        assert (split.mixed_output_shape, split.reassociation) == ([n, 2, 8], [[0], [1, 2]])


def test_functions_need_no_active_context_when_given_an_insertion_point():
    with arguments("tensor<4xf32>") as (x,):
        f32, point = types.f32(), ir.InsertionPoint(x.owner)
    assert str(tensor.empty([2], f32, ip=point).type) == "tensor<2xf32>"
    assert str(tensor.pad(x, [1], [1], 0.5, ip=point).type) == "tensor<6xf32>"
