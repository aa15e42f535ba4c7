"""Arguments on which MLIR's own code aborts, and which guards refuse."""
# ruff: noqa: C408  # `dict` takes the fields as a call would

import pytest

import opbuild
from opbuild import Region, VerificationError, attributes, ir, types
from opbuild._ops import registry
from opbuild.dialects import arith, llvm, nvvm, transform
from tests.support import ROOT, built, only_19, only_22, python

T, A = types.parse, attributes.parse
HANDLE, PAIR = "!transform.any_op", "vector<2xf16>"
HUGE = "tensor<4611686018427387904x4xf32>"
SIZES = [f"{kind}_size_{axis}" for kind in ("grid", "block") for axis in "xyz"]


def V(type):
    return ir.Operation.create("builtin.unrealized_conversion_cast", [T(type)]).result


def build(op, /, **fields):
    builder = registry.require(op).builder()
    for name, argument in fields.items():
        builder = getattr(builder, name)(*(argument if name == "discardable_attribute" else [argument]))
    return builder.build()


def launch(body, **more):
    return dict(async_dependencies=[], **dict.fromkeys(SIZES, V("index")), body=body, **more)


def ending(count):
    return Region([T("index")] * count, lambda *_: ir.Operation.create("gpu.terminator") and None)


def mma(**changes):
    fields = dict(
        res=T(f"!llvm.struct<({PAIR}, {PAIR})>"),
        operand_a=[V(PAIR)] * 2,
        operand_b=[V(PAIR)],
        operand_c=[V(PAIR)] * 2,
        shape=A("#nvvm.shape<m = 16, n = 8, k = 8>"),
        layout_a=nvvm.MMALayout.ROW,
        layout_b=nvvm.MMALayout.COL,
        multiplicand_a_ptx_type=nvvm.MMATypes.F16,
    )
    return {name: value for name, value in {**fields, **changes}.items() if value is not None}


def case(op, field, fields, marks=()):
    return pytest.param(op, field, fields, id=f"{op}-{field}", marks=marks)


CASES = [
    case("arith.mulf", "rhs", lambda: dict(lhs=V('tensor<4xf32, "e">'), rhs=V("tensor<*xf32>"))),
    case("math.sin", "operand", lambda: dict(result=T('tensor<4xf32, "e">'), operand=V("vector<4xf32>"))),
    case("math.isnan", "operand", lambda: dict(operand=V("!xegpu.tensor_desc<4xf32>")), only_22),
    case(
        "arith.cmpf",
        "lhs",
        lambda: dict(predicate=arith.CmpFPredicate.OEQ, lhs=(x := V("!amx.tile<16x16xf32>")), rhs=x),
        only_22,
    ),
    case("gpu.launch", "body", lambda: launch(Region())),
    case("gpu.launch", "body", lambda: launch(ending(12), **{f"cluster_size_{axis}": V("index") for axis in "xyz"})),
    case(
        "gpu.launch",
        "workgroup_attributions",
        lambda: launch(ending(12), discardable_attribute=("workgroup_attributions", -1)),
    ),
    case("llvm.extractelement", "vector", lambda: dict(vector=V("!llvm.ptr"), position=V("i32"))),
    case("llvm.intr.vector.interleave2", "res", lambda: dict(res=T("f16"), vec1=V(PAIR), vec2=V(PAIR))),
    case(
        "llvm.intr.vector.extract",
        "srcvec",
        lambda: dict(res=T(PAIR), srcvec=V("vector<2x!llvm.ptr>"), pos=0),
        only_22,
    ),
    case(
        "llvm.atomicrmw",
        "val",
        lambda: dict(
            ptr=V("!llvm.ptr"), val=V("complex<f32>"), bin_op=llvm.AtomicBinOp.SUB, ordering=llvm.AtomicOrdering.ACQUIRE
        ),
        only_22,
    ),
    case(
        "llvm.call_intrinsic",
        "arg_attrs",
        lambda: dict(intrin="llvm.assume", args=[V("i1")], op_bundle_operands=[], arg_attrs=[]),
        only_22,
    ),
    case("llvm.shufflevector", "mask", lambda: dict(res=T(PAIR), v1=V(PAIR), v2=V(PAIR), mask=[])),
    case(
        "llvm.switch",
        "case_operands",
        lambda: dict(
            value=V("i32"),
            default_operands=[],
            case_operands=[],
            case_values=A("dense<1> : vector<1xi32>"),
            default_destination=opbuild.add_block([]),
            case_destinations=[opbuild.add_block([])],
        ),
    ),
    case("nvvm.mma.sync", "multiplicand_a_ptx_type", lambda: mma(multiplicand_a_ptx_type=None), only_22),
    case("nvvm.mma.sync", "operand_c", lambda: mma(operand_c=[]), only_22),
    case("nvvm.mma.sync", "res", lambda: mma(res=T("!llvm.struct<()>")), only_22),
    case("nvvm.mma.sync", "layout_b", lambda: mma(layout_b=nvvm.MMALayout.ROW), only_22),
    case("nvvm.mma.sync", "shape", lambda: mma(shape=A("#nvvm.shape<m = 16, n = -8, k = 8>")), only_22),
    case("tosa.concat", "input1", lambda: dict(input1=[V("tensor<1xf32>"), V("tensor<1x1xf32>")], axis=0)),
    case(
        "vector.transfer_read",
        "mask",
        lambda: dict(
            vector=T("vector<1x2xf16>"),
            base=V(f"memref<8x{PAIR}>"),
            indices=[V("index")],
            padding=V(PAIR),
            permutation_map=lambda i: i,
            in_bounds=[True],
            mask=V("vector<1xi1>"),
        ),
    ),
    case("tosa.variable", "var_shape", lambda: dict(sym_name="v", var_shape=[1, -2], type=T("f32")), only_22),
    case(
        "acc.update",
        "async_operands_device_type",
        lambda: dict(async_operands=[V("i32")], wait_operands=[], data_clause_operands=[V("memref<f32>")]),
    ),
    case("acc.routine", "gang_dim_device_type", lambda: dict(sym_name="r", func_name="f", gang_dim=[1]), only_22),
    case(
        "xegpu.prefetch_nd",
        "offsets",
        lambda: dict(tensor_desc=V("!xegpu.tensor_desc<4xf32>"), offsets=[V("index")]),
        only_22,
    ),
    case("pdl_interp.extract", "result", lambda: dict(range=(x := V("!pdl.range<value>")), index=0, result=x.type)),
    case("tosa.concat", "input1", lambda: dict(input1=[V(HUGE)] * 3, axis=0)),
    case("tosa.variable", "type", lambda: dict(sym_name="v", var_shape=[1], type=T("() -> ()")), only_22),
    case(
        "transform.structured.vectorize",
        "static_vector_sizes",
        lambda: dict(target=V(HANDLE), vector_sizes=[V(HANDLE)]),
    ),
    case(
        "transform.foreach",
        "body",
        lambda: dict(results=[], targets=[V(HANDLE)], body=Region([T(HANDLE)], lambda _: V("i1") and None)),
    ),
    case(
        "transform.foreach_match",
        "matchers",
        lambda: dict(
            updated=T(HANDLE),
            forwarded_outputs=[],
            root=V(HANDLE),
            forwarded_inputs=[],
            matchers=["f", "f"],
            actions=["a", "b"],
        ),
    ),
    case(
        "transform.apply_conversion_patterns",
        "default_type_converter_region",
        lambda: dict(target=V(HANDLE), patterns=lambda: None, default_type_converter_region=[Region()]),
    ),
    case(
        "linalg.unpack",
        "outer_dims_perm",
        lambda: dict(
            source=V("tensor<1x8xf32>"),
            dest=V("tensor<8xf32>"),
            inner_dims_pos=[0],
            mixed_inner_tiles=[8],
            outer_dims_perm=[2**63 - 1],
        ),
        only_22,
    ),
    case(
        "memref.extract_strided_metadata",
        "source",
        lambda: dict(source=V("memref<2xf32, affine_map<(i)[s] -> (i floordiv s + i mod s + s + 8)>>")),
    ),
]


@pytest.mark.parametrize(("op", "field", "fields"), CASES)
def test_a_guard_names_the_field(op, field, fields):
    with pytest.raises(VerificationError, match=f"^{op}: {field} "):
        built(lambda: build(op, **fields()))


@pytest.mark.parametrize(
    ("op", "fields", "text"),
    [
        ("gpu.launch", lambda: launch(ending(12)), "gpu.launch blocks("),
        pytest.param("nvvm.mma.sync", mma, "nvvm.mma.sync A[", marks=only_22),
        ("arith.mulf", lambda: dict(lhs=V('tensor<4xf32, "e">'), rhs=V('tensor<?xf32, "e">')), "arith.mulf"),
        (
            "memref.cast",
            lambda: dict(
                source=V("memref<2xf32, affine_map<(i)[s] -> (i floordiv s + i mod s)>>"),
                dest=T("memref<?xf32, affine_map<(i)[s] -> (i floordiv s + i mod s)>>"),
            ),
            "memref.cast",
        ),
        # These verify without an attribute that their printers read.
        (
            "gpu.binary",
            lambda: dict(sym_name="b", objects=[A('#gpu.object<#nvvm.target, "x">')]),
            "gpu.binary @b  [#gpu.object",
        ),
        (
            "transform.structured.tile_using_for",
            lambda: dict(tiled_linalg_op=T(HANDLE), loops=[], target=V(HANDLE), dynamic_sizes=[]),
            "tile_sizes []",
        ),
    ],
)
def test_valid_ops_pass_the_guards_and_print(op, fields, text):
    with opbuild.module() as module:
        build(op, **fields())
    assert text in str(module)


@only_22
@pytest.mark.parametrize(
    ("op", "fields", "complaint"),
    [
        (
            "llvm.mlir.ifunc",
            lambda: dict(
                sym_name="f",
                i_func_type=T("!llvm.func<void ()>"),
                resolver="absent",
                resolver_type=T("!llvm.ptr"),
                linkage=llvm.Linkage.EXTERNAL,
            ),
            "llvm.mlir.ifunc: resolver names @absent",
        ),
        (
            "llvm.blockaddress",
            lambda: dict(res=T("!llvm.ptr"), block_addr=A("#llvm.blockaddress<function = @absent, tag = <id = 0>>")),
            "llvm.blockaddress: block_addr names @absent",
        ),
        (
            "builtin.module",
            lambda: dict(body_region=lambda: None, discardable_attribute=("shape.lib", A("[@absent]"))),
            "builtin.module: shape.lib names @absent",
        ),
    ],
)
def test_a_missing_symbol_is_reported(op, fields, complaint, tmp_path):
    with pytest.raises(VerificationError, match=complaint), opbuild.module() as module:
        assert op in str(build(op, **fields()))
        opbuild.emit(module, tmp_path / "out.mlir")


@pytest.mark.parametrize(
    ("op", "field"),
    [
        *((op, "data_clause_operands") for op in ("enter_data", "host_data", "parallel", "serial", "update")),
        pytest.param("kernels", "data_clause_operands", marks=only_22),
        *(
            pytest.param(op, f"{clause}_operands", marks=only_22)
            for op in ("loop", "parallel", "serial")
            for clause in ("private", "firstprivate", "reduction")
        ),
    ],
)
def test_an_acc_clause_takes_no_block_argument(op, field):
    def body(buffer):
        spec = registry.require(f"acc.{op}")
        empty = {each.name: [] for each in (*spec.operands, *spec.results) if each.arity == "variadic"}
        regions = {each.name: lambda: None for each in spec.regions}
        build(spec.name, **{**empty, **regions, field: [buffer]})

    with pytest.raises(VerificationError, match=f"^acc.{op}: {field} .* got a block argument"):
        built(body, "memref<f32>")


@pytest.mark.parametrize("target_is_first", [True, False])
@pytest.mark.parametrize("name", ["target", "a target"])
def test_an_include_has_no_more_operands_than_its_target(target_is_first, name, tmp_path):
    def emit(count):
        def include(handle):
            build(
                "transform.include", results=[], target=name, operands=[handle] * count, failure_propagation_mode=mode
            )

        mode, sequences = transform.FailurePropagationMode.SUPPRESS, [(name, lambda handle: None), ("main", include)]
        with opbuild.module(attributes=lambda: {"transform.with_named_sequence": attributes.unit()}) as module:
            fields = dict(function_type=T(f"({HANDLE}) -> ()"), arg_attrs=[{"transform.readonly": attributes.unit()}])
            for symbol, body in sequences if target_is_first else reversed(sequences):
                build("transform.named_sequence", sym_name=symbol, body=body, **fields)
            opbuild.emit(module, tmp_path / "out.mlir")

    emit(1)
    with pytest.raises(VerificationError, match=r'transform.include: operands has 2 values, but @.*target"? takes 1'):
        emit(2)


@only_19
def test_a_function_constant_needs_a_module(tmp_path):
    with opbuild.module():
        module = ir.Module.parse("func.func @f() { %0 = func.constant @f : () -> ()\n return }")
        function = module.body.operations[0].operation.detach_from_parent()
        with pytest.raises(VerificationError, match=r"func\.constant: value"):
            opbuild.emit(function, tmp_path / "out.mlir")


def test_guards_serve_a_package_that_imports_no_rules():
    program = """
import sys
from opbuild._ops.fields import OperandField, ResultField
from opbuild._ops.spec import Spec
from opbuild._ops import rules
spec = Spec("llvm.extractelement", ResultField("res"), OperandField("vector"), OperandField("position"))
spec.view = type("ExtractElementOperation", (), {})
print([check.__name__ for check in rules.of(spec).checks], "opbuild.dialects.llvm" in sys.modules)
"""
    run = python("-c", program, cwd=ROOT)
    assert "'_check_vectors'] False" in run.stdout, run.stderr


@pytest.mark.parametrize("text", ["<:i32 1.0, 2.0>", "< : index 1.0, 2.0>", "<:tensor<2xf32> 1.0, 2.0>"])
def test_a_complex_number_has_float_parts(text):
    with opbuild.module():
        with pytest.raises(opbuild.BuildError, match="the parts of a complex number are floats"):
            A(f"#complex.number{text}")
        assert str(A("#complex.number<:f32 1.0, 2.0>").type) == "complex<f32>"


def test_a_guard_leaves_a_missing_result_to_be_reported():
    with opbuild.module(), pytest.raises(opbuild.MissingFieldError, match="res"):
        llvm.shufflevector(res=None, v1=V(PAIR), v2=V(PAIR), mask=[0])
