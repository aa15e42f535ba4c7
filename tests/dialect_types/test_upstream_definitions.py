"""Upstream's types and attributes, on the real dialects."""

import os
import sys
from contextlib import nullcontext

import pytest

import opbuild
from opbuild import DYNAMIC, F16, F32, I8, I32, BuildError, VersionError, attributes, ir, types
from opbuild._dialect_types.calls import Call, call_of
from opbuild.dialects import dlti, emitc, gpu, llvm, nvvm, pdl, quant, rocdl, sparse_tensor, spirv, transform, xegpu
from tests.dialect_types import trials
from tests.support import MAJOR, only_19, only_22

pytestmark = pytest.mark.usefixtures("context")

WRITTEN = {
    "!llvm.array<4 x f32>": lambda: llvm.array_type(F32, 4),
    '!llvm.struct<"a b", packed (ptr<1>, array<2 x i8>)>': lambda: llvm.struct_type(
        [llvm.ptr_type(1), llvm.array_type(I8, 2)], name="a b", packed=True
    ),
    "!llvm.struct<()>": llvm.struct_type,
    '!llvm.struct<"", opaque>': lambda: llvm.struct_type(name="", opaque=True),
    "!llvm.func<void (i32, ...)>": lambda: llvm.func_type(llvm.void_type(), [I32], True),
    "!llvm.func<i32 (...)>": lambda: llvm.func_type(I32, [], var_arg=True),
    '!llvm.target<"x", i32, 1, 2>': lambda: llvm.target_type("x", type_params=[I32], int_params=[1, 2]),
    "#llvm.di_expression<[DW_OP_deref, DW_OP_plus_uconst(4)]>": lambda: llvm.di_expression_attr(
        operations=[
            llvm.di_expression_elem_attr("DW_OP_deref"),
            llvm.di_expression_elem_attr("DW_OP_plus_uconst", arguments=["4"]),
        ]
    ),
    '#llvm.di_composite_type<tag = DW_TAG_class_type, flags = "Private|FwdDecl">': lambda: llvm.di_composite_type_attr(
        tag="DW_TAG_class_type", flags=llvm.DIFlags.PRIVATE | llvm.DIFlags.FWD_DECL
    ),
    "#llvm.loop_unroll<disable = false, count = 4 : i32>": lambda: llvm.loop_unroll_attr(
        disable=False, count=ir.IntegerAttr.get(types.i32(), 4)
    ),
    "!gpu.async.token": gpu.async_token_type,
    '!gpu.mma_matrix<16x8xf16, "AOp">': lambda: gpu.mma_matrix_type([16, 8], F16, "AOp"),
    "#gpu.address_space<workgroup>": lambda: gpu.address_space_attr(gpu.AddressSpace.WORKGROUP),
    r'#gpu.object<#nvvm.target<chip = "sm_80">, bin = "\00\FF">': lambda: gpu.object_attr(
        nvvm.target_attr(chip="sm_80"), b"\0\xff", format=gpu.CompilationTarget.BINARY
    ),
    r'!transform.op<"a\22>b">': lambda: transform.op_type('a">b'),
    "!pdl.range<value>": lambda: pdl.range_type(pdl.value_type()),
    '!emitc.array<2x3x!emitc.opaque<"T">>': lambda: emitc.array_type([2, 3], emitc.opaque_type("T")),
    "!quant.uniform<u8:f32, 2.500000e-01:3>": lambda: quant.uniform_type(types.integer(8, False), F32, 0.25, 3),
    "!quant.uniform<i8<-8:7>:f32:1, {2.000000e+00:3,5.000000e-01}>": lambda: quant.uniform_per_axis_type(
        I8, F32, 1, [2, 0.5], [3, 0], storage_min=-8, storage_max=7
    ),
    "!spirv.struct<(f32 [0, NonWritable], !spirv.rtarray<i32, stride=4> [4])>": lambda: spirv.struct_type(
        [F32, spirv.rtarray_type(I32, stride=4)], offsets=[0, 4], member_decorations=[["NonWritable"], []]
    ),
    "#spirv.target_env<#spirv.vce<v1.0, [Shader], []>, AMD, #spirv.resource_limits<>>": lambda: spirv.target_env_attr(
        spirv.vce_attr(spirv.Version.V_1_0, [spirv.Capability.SHADER], []),
        spirv.resource_limits_attr(),
        vendor=spirv.Vendor.AMD,
    ),
    "#sparse_tensor.encoding<{ map = (d0, d1) -> (d1 : dense, d0 : compressed(nonunique)), crdWidth = 8 }>": lambda: (
        sparse_tensor.encoding_attr(["dense", "compressed(nonunique)"], lambda i, j: (j, i), crd_width=8)
    ),
    "#sparse_tensor.encoding<{ map = (d0 : #sparse_tensor<slice(1, ?, 2)>) -> (d0 : compressed) }>": lambda: (
        sparse_tensor.encoding_attr(["compressed"], dim_slices=[sparse_tensor.slice_attr(1, DYNAMIC, 2)])
    ),
    '#dlti.dl_spec<#dlti.dl_entry<"a", 1>, #dlti.dl_entry<i8, "b">>': lambda: dlti.dl_spec_attr(
        [dlti.dl_entry_attr("a", 1), dlti.dl_entry_attr(types.i8(), "b")]
    ),
    "!xegpu.tensor_desc<8x16xf16>": lambda: xegpu.tensor_desc_type([8, 16], F16),
}


def rebuilt(thing):
    call = call_of(thing)
    return call and getattr(sys.modules[call.module], call.function)(*call.arguments, **call.keywords)


@pytest.mark.parametrize("text", WRITTEN)
def test_a_function_gives_what_the_parser_does(text):
    parsed = (ir.Type if text[0] == "!" else ir.Attribute).parse(text)
    assert WRITTEN[text]() == parsed
    assert rebuilt(parsed) == parsed


def test_awkward_parameters_give_an_error_or_something_that_reads_back(monkeypatch):
    monkeypatch.setattr(os, "fork", None)
    made = list(trials.run(6))
    # NaN is not equal to itself, a distinct id is made once, and quant prints two storage types alike.
    inexact = ("0x7F", "distinct[", "!quant.", "#complex.")
    lost = [str(each) for _, each in made if not any(word in str(each) for word in inexact) and rebuilt(each) != each]
    assert lost == []
    assert len({definition for definition, _ in made}) > 0.8 * len(trials.definitions())


LAYOUT = "#xegpu.layout<lane_layout = [1, 16], lane_data = [1, 1]>"
BLOCK = "#xegpu.block_tdesc_attr<array_length = 2 : i64>"
MUTUAL = "!spirv.struct<a, (!spirv.ptr<!spirv.struct<b, (!spirv.ptr<!spirv.struct<a>, Uniform>)>, Uniform>)>"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("!quant.uniform<i8:f32:1, {0.5, 2.0}>", {"scales": "[0.5, 2.0]", "zero_points": "[0, 0]"}),
        ("!quant.uniform<u8:f32, 1.5>", {"storage_type": "ui8"}),
        ("!quant.uniform<ui8:f32, 1.5>", {"storage_type": "ui8"}),
        ("!quant.uniform<si8:f32:0, {1.5:-2}>", {"storage_type": "si8", "zero_points": "[-2]"}),
        ("!quant.any<ui4<0:7>:f32>", {"storage_type": "ui4", "storage_max": "7"}),
        ('!llvm.struct<"r", (struct<"r">, array<2 x struct<"r">>)>', {"name": "r"}),
        ('!llvm.struct<"s", (struct<"t", (struct<"s">, struct<"t">)>, struct<"struct<s>", ()>)>', {"name": "s"}),
        ("!spirv.struct<a, (!spirv.ptr<!spirv.struct<a>, Uniform>)>", {"name": "a"}),
        (MUTUAL, {"name": "a"}),
        *(
            pytest.param(*each, marks=only_22)
            for each in {
                "!quant.uniform<i8:f32:{0:1, 1:2}, {{0.5, 0.25:7}, {2.0, 4.0}}>": {"zero_points": "[[0, 7], [0, 0]]"},
                "!quant.uniform<i8:f32:{0:2}, {0.5, 0.25}>": {"scales": "[0.5, 0.25]", "zero_points": "[0, 0]"},
                "!quant.uniform<i8:f32:{0:1, 2:2}, {{{0.5:1}}, {{2.0}}}>": {"zero_points": "[[[1]], [[0]]]"},
                f"!xegpu.tensor_desc<8x16xf16, {LAYOUT}>": {"layout": LAYOUT, "encoding": "None"},
                f"!xegpu.tensor_desc<8x16xf16, {BLOCK}>": {"layout": "None", "encoding": BLOCK},
                f"!xegpu.tensor_desc<8x16xf16, {BLOCK}, {LAYOUT}>": {"layout": LAYOUT, "encoding": BLOCK},
                '!spirv.struct<(f32 [0, BuiltIn="Position"])>': {"member_decorations": "[['BuiltIn=\"Position\"']]"},
                "!spirv.struct<(f32 [0, Location=1 : i32], i32 [4])>": {"offsets": "[0, 4]"},
            }.items()
        ),
    ],
)
def test_a_view_has_the_parameters_and_gives_the_type_back(text, expected):
    view = opbuild.view(parsed := ir.Type.parse(text))
    assert {name: str(getattr(view, name)) for name in expected} == expected
    name = next(iter(expected))
    assert getattr(view.to_builder(), name)(getattr(view, name)).build() == view.to_builder().build() == parsed


def test_a_recursive_struct_leads_back_to_itself():
    def pointee(struct):
        return opbuild.view(opbuild.view(struct).members[0]).pointee_type

    outer = ir.Type.parse(MUTUAL)
    assert opbuild.view(pointee(outer)).name == "b"
    assert pointee(pointee(outer)) == outer


@only_22
def test_a_descriptor_keeps_its_layout_or_refuses_what_it_would_drop():
    view = opbuild.view(ir.Type.parse(f"!xegpu.tensor_desc<8x16xf16, {LAYOUT}>"))
    assert str(view.to_builder().encoding(attributes.parse(BLOCK)).build()).endswith(f"{BLOCK}, {LAYOUT}>")
    with pytest.raises(BuildError, match="encoding expects a #xegpu"):
        view.to_builder().encoding("note").build()


@only_22
@pytest.mark.parametrize(("lower", "fits"), [(-129, False), (-128, True), (255, True), (256, False)])
def test_a_bound_of_a_range_fits_its_type(lower, fits):
    with nullcontext() if fits else pytest.raises(BuildError, match="lower expects an integer that fits the type"):
        assert opbuild.view(llvm.constant_range_attr(lower, 0, I8)).lower % 256 == lower % 256


def test_views_work_in_match():
    def size(type):
        match opbuild.view(type):
            case llvm.LLVMArrayType(element, count):
                return count * size(element)
            case llvm.LLVMStructType(body=members):
                return sum(map(size, members))
            case llvm.LLVMPointerType():
                return 64
        return type.width

    assert size(types.parse("!llvm.array<3 x struct<(i8, ptr)>>")) == 216


def test_a_view_needs_no_active_context():
    array = ir.Type.parse("!llvm.array<2 x ptr>", ir.Context())
    assert llvm.LLVMArrayType(array).element_type.context is array.context
    with pytest.raises(BuildError, match=r"!llvm\.array: element_type got .* which belongs to another Context"):
        llvm.array_type(array, 1)


def test_a_view_is_of_one_kind_and_compares_by_what_it_shows():
    pointer = llvm.ptr_type()
    assert {opbuild.view(pointer), llvm.LLVMPointerType(pointer)} == {opbuild.view(pointer)}
    assert opbuild.view(types.f32()).ir == types.f32()
    assert not isinstance(opbuild.view(ir.TypeAttr.get(pointer)), llvm.LLVMPointerType)
    with pytest.raises(BuildError, match=r"LLVMArrayType expects a !llvm\.array, got the type !llvm\.ptr"):
        llvm.LLVMArrayType(pointer)


def test_a_call_leaves_out_the_defaults():
    assert call_of(nvvm.target_attr(o=3)) == Call("opbuild.dialects.nvvm", "target_attr", (), {"o": 3})
    assert call_of(types.f32()) is None


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: llvm.array_type(llvm.void_type(), 1), "!llvm.array: invalid array element type"),
        (lambda: llvm.struct_type([I8], name="s", opaque=True), "body has no place in the syntax"),
        pytest.param(lambda: llvm.constant_range_attr(0, 256, I8), "upper expects an integer that fits", marks=only_22),
        (lambda: rocdl.target_attr(o=4), "o expects a level from 0 to 3"),
        (lambda: spirv.array_type(I8, 2**32), "num_elements expects a size that fits 32 bits"),
        (lambda: xegpu.tensor_desc_type([4], llvm.ptr_type()), "element_type expects an integer or float type"),
        (lambda: sparse_tensor.encoding_attr(["dense"], lambda i, j: (i, j)), "a level for each result of the map"),
        (lambda: llvm.LLVMFuncOperationBuilder().function_type(llvm.ptr_type()), "expects a !llvm.func type"),
    ],
)
def test_a_bad_parameter_is_refused(make, message):
    with pytest.raises(BuildError, match=message):
        make()


def test_nesting_has_a_limit():
    nested = types.i8()
    with pytest.raises(BuildError, match="nested more than 256 deep"):
        for _ in range(300):
            nested = llvm.array_type(nested, 1)


def test_a_distinct_id_is_new_each_time_and_is_never_copied():
    group = llvm.access_group_attr()
    assert group != llvm.access_group_attr()
    assert call_of(group) is None
    unit = attributes.parse('#llvm.alias_scope_domain<id = distinct[0]<>, description = "d">')
    assert opbuild.view(unit).to_builder().build() == unit
    with pytest.raises(BuildError, match="parallel_accesses holds a distinct id"):
        llvm.loop_annotation_attr(parallel_accesses=[group])


def test_parameters_follow_the_running_version():
    read = llvm.ModRefInfo.REF
    later = dict.fromkeys(("errno_mem", "target_mem0", "target_mem1"), read)
    right, wrong = (later, {}) if MAJOR >= 22 else ({}, later)
    assert opbuild.view(llvm.memory_effects_attr(read, read, read, **right)).errno_mem == right.get("errno_mem")
    with pytest.raises(opbuild.MissingFieldError if right else VersionError, match="errno_mem"):
        llvm.memory_effects_attr(read, read, read, **wrong)


@only_19
def test_a_definition_that_the_version_lacks():
    with pytest.raises(VersionError, match=r"#llvm\.address_space is not in MLIR 19"):
        llvm.address_space_attr(1)


@only_19
def test_a_name_that_would_not_print_as_text():
    with pytest.raises(BuildError, match="name expects printable text with no quote"):
        llvm.struct_type(name='a", (i8)>')


@only_22
def test_an_attribute_with_a_type_of_its_own():
    from opbuild.dialects import smt

    made = smt.bv_attr(5, smt.bv_type(4))
    assert made == attributes.parse("#smt.bv<5> : !smt.bv<4>")
    assert (opbuild.view(made).value, opbuild.view(made).type) == (5, smt.bv_type(4))
