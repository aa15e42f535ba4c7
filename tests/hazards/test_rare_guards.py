"""The guards of the dialects that programs use less, and of ops that are built with no schema."""
# ruff: noqa: C408  # `dict` takes the fields as a call would

import pytest

import opbuild
from opbuild import BuildError, Region, UntypedBuilder, VerificationError, ir
from opbuild._ops import registry
from opbuild.dialects import acc, amdgpu, linalg, omp, spirv
from tests.hazards.test_guards import A, T, V, build
from tests.support import MAJOR, built, generic, only_19, only_22

ENCODING = "#sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>"
SPARSE, SPACE = f"tensor<4x4xf32, {ENCODING}>", f"!sparse_tensor.iter_space<{ENCODING}, lvls = 0>"
HUGE, TILE = "memref<4611686018427387904x4x4xf32>", "!amx.tile<16x16xf32>"
POINTER = "!ptr.ptr<#ptr.generic_space>"
IMAGE = "!spirv.image<f32, Dim2D, NoDepth, NonArrayed, SingleSampled, NoSampler, Unknown>"


def nothing():
    return None


def two_blocks():
    opbuild.add_block([])


def slice_of_a_tile():
    return dict(
        res=T("f16"), vector=V("vector<[8]xf16>"), predicate=V("vector<[8]xi1>"), tile_slice_index=V("i32"), tile_id=0
    )


def swap():
    return dict(res=T("!llvm.struct<()>"), old=V("i32"), src=V("i32"), fi=True, bound_control=True)


def image(**more):
    return dict(image=V(IMAGE), coordinate=V("vector<2xf32>"), image_operands=spirv.ImageOperands.OFFSET, **more)


def mma(shape, matrix):
    return dict(res=T(matrix), mma_shape=shape, **{f"matrix_{each}": V(matrix) for each in "abc"})


# An op, the field at fault, and the arguments. A list that isn't given is empty.
CASES = [
    (
        "acc.kernel_environment",
        "async_operands_device_type",
        lambda: dict(async_operands=[V("i1")] * 2, async_operands_device_type=[acc.DeviceType.NONE], region=nothing),
    ),
    ("amdgpu.dpp", "src", lambda: dict(old=(x := V("memref<f32>")), src=x, kind=amdgpu.DPPPerm.ROW_MIRROR)),
    (
        "amdgpu.dpp",
        "perm_argument",
        lambda: dict(old=(x := V("f32")), src=x, kind=amdgpu.DPPPerm.QUAD_PERM, perm_argument=["a"] * 4),
    ),
    (
        "amdgpu.gather_to_lds",
        "transfer_type",
        lambda: dict(src=(x := V("memref<f32>")), dst=x, transfer_type=T("index")),
    ),
    ("amdgpu.transpose_load", "result", lambda: dict(src=V("memref<f16, 3>"), result=T("vector<4xindex>"))),
    ("amx.tile_load", "", lambda: dict(base=V(HUGE), indices=[V("index")] * 3, res=T(TILE))),
    ("amx.tile_store", "", lambda: dict(base=V(HUGE), indices=[V("index")] * 3, val=V(TILE))),
    (
        "arm_neon.intr.sdot",
        "b",
        lambda: dict(a=V("vector<4xi32>"), b=(x := V("vector<2x4xi8>")), c=x, res=T("vector<4xi32>")),
    ),
    ("arm_sme.intr.read.horiz", "res", slice_of_a_tile),
    ("arm_sme.intr.read.vert", "res", slice_of_a_tile),
    ("async.await", "result", lambda: dict(operand=V("!async.value<f32>"))),
    ("nvgpu.device_async_copy", "dst", lambda: dict(src=(x := V("memref<index, 3>")), dst=x, dst_elements=4)),
    (
        "nvgpu.ldmatrix",
        "res",
        lambda: dict(src_memref=V("memref<f32>"), transpose=True, num_tiles=1, res=T("vector<1xindex>")),
    ),
    ("nvgpu.mma.sync", "mma_shape", lambda: mma([], "vector<2x2xf16>")),
    ("nvgpu.mma.sync", "matrix_a", lambda: mma([16, 8, 16], "vector<2xf16>")),
    (
        "nvgpu.warpgroup.mma.store",
        "dst_memref",
        lambda: dict(
            matrix_d=V("!nvgpu.warpgroup.accumulator<fragmented = vector<64x8xf32>>"), dst_memref=V("memref<f32>")
        ),
    ),
    ("omp.canonical_loop", "region", lambda: dict(trip_count=V("i32"), region=Region())),
    ("omp.declare_mapper", "body", lambda: dict(sym_name="mapper", type=T("f32"), body=Region())),
    ("omp.sections", "region", lambda: dict(region=Region())),
    ("omp.simd", "linear_var_types", lambda: dict(linear_vars=[V("memref<i32>")], region=nothing)),
    ("omp.wsloop", "linear_var_types", lambda: dict(linear_vars=[V("memref<i32>")], region=nothing)),
    ("omp.target", "private_syms", lambda: dict(private_vars=[V("i32")], private_syms=["a", "b"], region=nothing)),
    ("omp.task", "allocator_vars", lambda: dict(allocate_vars=[V("i32")], region=nothing)),
    ("omp.taskgroup", "allocator_vars", lambda: dict(allocate_vars=[V("i32")], region=nothing)),
    ("omp.taskwait", "depend_kinds", lambda: dict(depend_kinds=[omp.ClauseTaskDepend.TASKDEPENDIN])),
    ("omp.tile", "applyees", lambda: dict(applyees=[V("!omp.cli")], sizes=[V("i32")])),
    ("omp.tile", "applyees", lambda: dict(applyees=[omp.new_cli(T("!omp.cli"))] * 2, sizes=[V("i32")] * 2)),
    (
        "pdl_interp.foreach",
        "region",
        lambda: dict(
            values=V("!pdl.range<type>"), region=Region([T("i32")], lambda _: None), successor=opbuild.add_block([])
        ),
    ),
    (
        "ptr.from_ptr",
        "result",
        lambda: dict(result=T(POINTER), ptr=V(POINTER), metadata=V("!ptr.ptr_metadata<memref<4xf32>>")),
    ),
    ("ptr.get_metadata", "ptr", lambda: dict(ptr=V(POINTER))),
    ("ptr.ptr_add", "base", lambda: dict(base=V("!llvm.void"), offset=V("vector<2xi32>"))),
    ("rocdl.permlane16.swap", "res", swap),
    ("rocdl.permlane32.swap", "res", swap),
    ("shape.meet", "arg1", lambda: dict(arg0=V("index"), arg1=V("tensor<1xindex>"))),
    (
        "shard.shard_shape",
        "dims_dynamic",
        lambda: dict(sharding=V("!shard.sharding"), dims=[opbuild.DYNAMIC], device=[], result=[T("index")]),
    ),
    ("shard.shard_shape", "result", lambda: dict(sharding=V("!shard.sharding"), dims=[1], device=[])),
    ("sparse_tensor.coiterate", "iter_spaces", lambda: dict(crd_used_lvls=0, cases=[], case_regions=[])),
    (
        "sparse_tensor.coiterate",
        "cases",
        lambda: dict(iter_spaces=[V(SPACE)], crd_used_lvls=0, cases=[1], case_regions=[]),
    ),
    ("sparse_tensor.coordinates", "tensor", lambda: dict(tensor=V("tensor<4xf32>"), level=0)),
    ("sparse_tensor.coordinates_buffer", "tensor", lambda: dict(tensor=V("tensor<4xf32>"))),
    ("sparse_tensor.positions", "tensor", lambda: dict(tensor=V("tensor<4xf32>"), level=0)),
    ("sparse_tensor.values", "tensor", lambda: dict(tensor=V('tensor<4xf32, "dense">'))),
    (
        "sparse_tensor.disassemble",
        "ret_levels",
        lambda: dict(
            tensor=V(SPARSE), out_levels=[x := V("tensor<1xi8>")], out_values=x, ret_values=x.type, val_len=T("i64")
        ),
    ),
    ("sparse_tensor.extract_iteration_space", "hi_lvl", lambda: dict(tensor=V(SPARSE), lo_lvl=0, hi_lvl=3)),
    ("sparse_tensor.iterate", "region", lambda: dict(iter_space=V(SPACE), crd_used_lvls=0, region=Region([], nothing))),
    (
        "sparse_tensor.reduce",
        "region",
        lambda: dict(x=(x := V("f32")), y=x, identity=x, region=lambda a, b: two_blocks()),
    ),
    (
        "sparse_tensor.unary",
        "absent_region",
        lambda: dict(x=V("f32"), output=T("f32"), present_region=Region(), absent_region=two_blocks),
    ),
    ("spirv.CompositeConstruct", "result", lambda: dict(result=T("!spirv.rtarray<f32>"))),
    (
        "spirv.EXT.ConstantCompositeReplicate",
        "value",
        lambda: dict(value=A("[]"), replicated_constant=T("vector<2xf32>")),
    ),
    ("spirv.INTEL.ConvertFToBF16", "result", lambda: dict(operand=V("vector<4xf32>"), result=T("i16"))),
    ("spirv.INTEL.ConvertBF16ToF", "result", lambda: dict(operand=V("vector<4xi16>"), result=T("f32"))),
    ("spirv.ImageRead", "image_operands", lambda: image(result=T("vector<2xf32>"))),
    ("spirv.ImageWrite", "image_operands", lambda: image(texel=V("vector<2xf32>"))),
    (
        "spirv.SpecConstantComposite",
        "constituents",
        lambda: dict(sym_name="c", type=T("!spirv.array<1xi8>"), constituents=["absent"]),
    ),
    (
        "spirv.Switch",
        "literals",
        lambda: dict(
            selector=V("i32"), target_operands=[[]], default_target=(block := opbuild.add_block([])), targets=[block]
        ),
    ),
    ("wasmssa.local", "type", lambda: dict(type=T("f16"))),
    ("wasmssa.loop", "body", lambda: dict(body=Region(), target=opbuild.add_block([]))),
]


def case(op, field, arguments):
    differs = MAJOR in registry.require(op).differs_on or op.startswith(("amx.", "omp.", "spirv.Image"))
    return pytest.param(op, field, arguments, id=f"{op}-{field}", marks=only_22 if differs else ())


@pytest.mark.parametrize(("op", "field", "arguments"), [case(*each) for each in CASES])
def test_what_would_crash_is_refused(op, field, arguments):
    spec = registry.require(op)
    empty = {each.name: [] for each in (*spec.operands, *spec.results) if each.arity == "variadic"}
    with pytest.raises(VerificationError if field else BuildError, match=f"^{op}: {field}"):
        built(lambda: build(op, **empty | arguments()))


@pytest.mark.parametrize(
    ("op", "operands", "attributes", "complaint"),
    [
        ("affine.dma_start", [], {}, "src_map expects an affine map, got None"),
        (
            "affine.dma_start",
            ["index"],
            dict.fromkeys(("src_map", "dst_map", "tag_map"), "affine_map<() -> ()>"),
            "4 or 6",
        ),
        ("affine.dma_wait", [], {"tag_map": "1"}, "tag_map expects an affine map"),
        ("affine.dma_wait", ["memref<1xi32>"], {"tag_map": "affine_map<(i) -> (i)>"}, "operands expects 3 values"),
        ("tensor.concat", ["tensor<2xf32>"], {"dim": "-1"}, "dim"),
        ("sparse_tensor.values", [], {}, "operand"),
        (
            "linalg.copy",
            ["tensor<2xf32>"] * 2,
            {"operandSegmentSizes": "array<i32: 1, 1>", "linalg.memoized_indexing_maps": "[unit]"},
            "memoized_indexing_maps expects a list of affine maps",
        ),
        (
            "gpu.binary",
            [],
            {"sym_name": '"b"', "objects": '[#gpu.object<#nvvm.target, "">]'},
            "offloadingHandler must be given",
        ),
    ],
)
def test_an_untyped_op_gets_its_guards(op, operands, attributes, complaint):
    with opbuild.module() as module:
        builder = UntypedBuilder(op).operands(list(map(V, operands)))
        builder = builder if op.startswith(("affine", "gpu")) else builder.results([T("tensor<2xf32>")])
        builder = builder.regions([Region([T("f32")] * 2, lambda x, _: linalg.yield_([x]))] * op.startswith("linalg"))
        for name, text in attributes.items():
            builder = builder.attribute(name, A(text))
        before = generic(module)
        with pytest.raises(BuildError, match=f"^{op}.*{complaint}"):
            builder.build()
        assert generic(module) == before


@only_19
def test_a_scattered_access_moves_a_vector():
    with opbuild.module(), pytest.raises(VerificationError, match=r"xegpu\.load: value expects a vector, got f32"):
        build("xegpu.load", source=V("!xegpu.tensor_desc<4xf32>"), mask=V("i1"), value=T("f32"))


def test_a_transfer_with_all_its_operands_is_built():
    def body(buffer, count):
        builder = UntypedBuilder("affine.dma_start").operands([buffer, buffer, buffer, count])
        for name in ("src_map", "dst_map", "tag_map"):
            builder = builder.attribute(name, ir.AffineMap.get_empty())
        builder.build()

    assert "affine.dma_start %arg0[], %arg0[], %arg0[], %arg1" in str(built(body, "memref<f32>", "index"))
