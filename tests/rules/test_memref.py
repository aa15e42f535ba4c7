"""The memref ops that have rules: the IR that they build, and what they refuse."""

import pytest

from opbuild import DYNAMIC, BuildError, attributes, types
from opbuild.dialects import arith, memref
from tests.rules.shaped import Form, T, assert_form, assert_mlir_opt_accepts, assert_refused, each_form
from tests.support import arguments, only_22

PART = "memref<4x6xf32, strided<[10, 1], offset: ?>, 3>"
PARAMETERS = {
    "i": "index",
    "n": "index",
    "s": "f32",
    "m": "memref<10x10xi32>",
    "y": "memref<?x4xf32>",
    "part": PART,
    "unranked": "memref<*xf32, 3>",
    "tiled": "memref<8xf32, affine_map<(i) -> (i floordiv 2, i mod 2)>>",
    "huge": f"memref<{2**62}x4xf32>",
}

# fmt: off
FORMS = [
    Form(
        "memref.alloc(%n) : memref<?x4xf32>",
        lambda v: memref.alloc([v.n, 4], types.f32()),
        lambda v: memref.AllocOperationBuilder().dynamic_sizes([v.n]).symbol_operands([]).memref(v.y.type),
    ),
    Form(
        f"memref.alloca()[%i] {{alignment = 64}} : {PART}",
        lambda v: memref.alloca([4, 6], types.f32(), layout=attributes.strided([10, 1], DYNAMIC), memory_space=3,
                                symbol_operands=[v.i], alignment=64),
        lambda v: memref.AllocaOperationBuilder().dynamic_sizes([]).symbol_operands([v.i]).memref(T(PART))
        .alignment(64),
    ),
    Form(
        "memref.alloca_scope -> (f32) { memref.alloca_scope.return %s : f32 }",
        lambda v: memref.alloca_scope(lambda: v.s),
        lambda v: memref.AllocaScopeOperationBuilder().body_region(lambda: v.s).results([types.f32()]),
    ),
    Form(
        "memref.collapse_shape %y [[0, 1]] : memref<?x4xf32> into memref<?xf32>",
        lambda v: memref.collapse_shape(v.y, [[0, 1]]),
        lambda v: memref.CollapseShapeOperationBuilder().src(v.y).reassociation([[0, 1]]).infer_result(),
    ),
    Form(
        "memref.dim %y, %i : memref<?x4xf32>",
        lambda v: memref.dim(v.y, v.i),
        lambda v: memref.DimOperationBuilder().source(v.y).index(v.i),
    ),
    Form(
        f"memref.expand_shape %part [[0, 1], [2]] output_shape [2, 2, 6] : {PART}"
        " into memref<2x2x6xf32, strided<[20, 10, 1], offset: ?>, 3>",
        lambda v: memref.expand_shape(v.part, [[0, 1], [2]], [2, 2, 6]),
        lambda v: memref.ExpandShapeOperationBuilder().src(v.part).reassociation([[0, 1], [2]])
        .mixed_output_shape([2, 2, 6]).infer_result(),
    ),
    Form(
        "memref.extract_strided_metadata %y : memref<?x4xf32> -> memref<f32>, index, index, index, index, index",
        lambda v: memref.extract_strided_metadata(v.y),
        lambda v: memref.ExtractStridedMetadataOperationBuilder().source(v.y),
    ),
    Form(
        "memref.generic_atomic_rmw %y[%i, %n] : memref<?x4xf32> { ^bb0(%old: f32):"
        " %new = arith.addf %old, %s : f32 \n memref.atomic_yield %new : f32 }",
        lambda v: memref.generic_atomic_rmw(v.y, [v.i, v.n], lambda old: arith.addf(old, v.s)),
        lambda v: memref.GenericAtomicRMWOperationBuilder().memref(v.y).indices([v.i, v.n])
        .atomic_body(lambda old: arith.addf(old, v.s)),
    ),
    Form(
        "memref.load %y[%i, %n] : memref<?x4xf32>",
        lambda v: memref.load(v.y, [v.i, v.n]),
        lambda v: memref.LoadOperationBuilder().memref(v.y).indices([v.i, v.n]),
    ),
    Form(
        "memref.reinterpret_cast %unranked to offset: [%i], sizes: [4, 6], strides: [10, 1]"
        f" : memref<*xf32, 3> to {PART}",
        lambda v: memref.reinterpret_cast(v.unranked, [v.i], [4, 6], [10, 1]),
        lambda v: memref.ReinterpretCastOperationBuilder().source(v.unranked).mixed_offsets([v.i])
        .mixed_sizes([4, 6]).mixed_strides([10, 1]).infer_result(),
    ),
    Form(
        "memref.store %s, %y[%i, %n] : memref<?x4xf32>",
        lambda v: memref.store(v.s, v.y, [v.i, v.n]),
        lambda v: memref.StoreOperationBuilder().value(v.s).memref(v.y).indices([v.i, v.n]),
    ),
    Form(
        "memref.subview %m[1, 1] [3, 3] [1, 1] : memref<10x10xi32> to memref<3x3xi32, strided<[10, 1], offset: 11>>",
        lambda v: memref.subview(v.m, [1, 1], [3, 3]),
        lambda v: memref.SubViewOperationBuilder().source(v.m).mixed_offsets([1, 1]).mixed_sizes([3, 3])
        .mixed_strides([1, 1]).infer_result(),
    ),
    Form(
        f"memref.subview %part[0, %i] [2, %n] [2, %i] : {PART} to memref<2x?xf32, strided<[20, ?], offset: ?>, 3>",
        lambda v: memref.subview(v.part, [0, v.i], [2, v.n], [2, v.i]),
        lambda v: memref.SubViewOperationBuilder().source(v.part).mixed_offsets([0, v.i]).mixed_sizes([2, v.n])
        .mixed_strides([2, v.i]).infer_result(),
    ),
    Form(
        "memref.subview %m[0, 2] [10, 1] [1, 1] : memref<10x10xi32> to memref<10xi32, strided<[10], offset: 2>>",
        lambda v: memref.subview(v.m, [0, 2], [10, 1], result=T("memref<10xi32, strided<[10], offset: 2>>")),
        lambda v: memref.SubViewOperationBuilder().source(v.m).mixed_offsets([0, 2]).mixed_sizes([10, 1])
        .mixed_strides([1, 1]).result(T("memref<10xi32, strided<[10], offset: 2>>")),
    ),
    Form(
        "memref.transpose %y (a, b) -> (b, a) : memref<?x4xf32> to memref<4x?xf32, strided<[1, 4]>>",
        lambda v: memref.transpose(v.y, lambda a, b: (b, a)),
        lambda v: memref.TransposeOperationBuilder().in_(v.y).permutation(lambda a, b: (b, a)).infer_result(),
    ),
]

REFUSALS = [
    (lambda v: memref.AllocOperationBuilder().dynamic_sizes([]).symbol_operands([]).memref(v.y.type).build(),
     "alloc: dynamic_sizes needs one entry for each dynamic dimension of memref<?x4xf32>: 1 expected, 0 given"),
    (lambda v: memref.alloc([v.n], v.y.type),
     "alloc: element_type expects the type of one element, got memref<?x4xf32>; the op's builder takes a whole type"),
    (lambda v: memref.load(v.y, [v.i]),
     "load: indices needs one entry for each dimension of memref<?x4xf32>: 2 expected, 1 given"),
    (lambda v: memref.store(v.s, v.m, [v.i, v.i]), "store: value expects the element type of memref, i32, got f32"),
    (lambda v: memref.subview(v.m, [8, 0], [3, 3]),
     "subview: sizes reach index 10 in dimension 0, which is out of bounds for memref<10x10xi32>"),
    (lambda v: memref.subview(v.tiled, [0], [2]),
     "subview: source expects a memref with a strided layout,"
     " got memref<8xf32, affine_map<(d0) -> (d0 floordiv 2, d0 mod 2)>>"),
    (lambda v: memref.subview(v.huge, [0, 0], [1, 1]), "subview: a size, a stride or an offset would overflow 64 bits"),
    (lambda v: memref.collapse_shape(v.part, [[0, 1]]),
     "collapse_shape: reassociation joins the dimensions [0, 1], which aren't contiguous:"
     " the strides of src are [10, 1]"),
    (lambda v: memref.reinterpret_cast(v.y, [], [4], [1]),
     "reinterpret_cast: offsets expects a list of one offset, got 0"),
    (lambda v: memref.reinterpret_cast(v.y, [0], [4], [1], v.y.type),
     "reinterpret_cast: result expects rank 1, as the sizes are [4], got memref<?x4xf32>"),
    (lambda v: memref.transpose(v.y, lambda a, b: (a, a)),
     "transpose: permutation expects a permutation of the 2 dimensions of memref<?x4xf32>, got (d0, d1) -> (d0, d0)"),
    (lambda v: memref.global_("g", T("memref<2xf32>"), initial_value=attributes.parse("dense<1.0> : vector<2xf32>")),
     "global: initial_value expects the elements of a tensor, got those of vector<2xf32>"),
]
# fmt: on


@each_form(FORMS)
def test_form(form):
    assert_form(PARAMETERS, form)


def test_mlir_opt_accepts_every_form(tmp_path):
    assert_mlir_opt_accepts(PARAMETERS, FORMS, tmp_path)


@pytest.mark.parametrize(("build", "message"), REFUSALS)
def test_refusal(build, message):
    assert_refused(PARAMETERS, build, f"memref.{message}")


def test_alloc_counts_its_sizes_and_symbols():
    with arguments("index") as (n,):
        sizes = memref.alloc([n, 4], types.f32()).owner.attributes["operandSegmentSizes"]
        assert str(sizes) == "array<i32: 1, 0>"


def test_dim_refuses_a_constant_beyond_the_rank():
    with arguments("memref<4xf32>") as (m,), pytest.raises(BuildError, match=r"rank 1, got the constant 1$"):
        memref.dim(m, arith.constant(1, types.index()))


@only_22
def test_a_layout_that_aborts_the_simplifier_is_refused():
    odd = "memref<2xi1, affine_map<(i)[s] -> (i ceildiv s + (i * s + 8))>>"
    with arguments("memref<?xi1>") as (m,), pytest.raises(BuildError, match=r"^memref\.cast: "):
        memref.cast(m, T(odd))
