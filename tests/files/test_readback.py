"""What `emit` writes reads back as the same IR: in the custom form where that will do, and else in the generic one."""

import numpy as np
import pytest

import opbuild
from opbuild import ir
from opbuild._files.sameness import is_same
from opbuild.dialects import arith, linalg
from tests.support import built, generic, only_19, only_22, python

MATMUL = """%r = "linalg.matmul"(%a, %a, %a) <{operandSegmentSizes = array<i32: 2, 1>}> ({
^bb0(%x: f32, %y: f32, %z: f32):
  %p = arith.mulf %x, %y : f32
  %s = arith.addf %z, %p fastmath<fast> : f32
  linalg.yield %s : f32
}) : (tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>"""


def emitted(module, tmp_path):
    opbuild.emit(module, tmp_path / "out.mlir")
    return (tmp_path / "out.mlir").read_text()


def parsed(arguments, body):
    return ir.Module.parse(f"func.func @f({arguments}) {{\n{body}\nreturn\n}}", ir.Context())


def binary(op, first, second):
    return f"%a: {first}, %b: {second}", f'%r = "{op}"(%a, %b) : ({first}, {second}) -> {first}'


@pytest.fixture
def parses(monkeypatch):
    """The texts that are parsed from now on."""
    texts, parse = [], ir.Module.parse
    monkeypatch.setattr(ir.Module, "parse", staticmethod(lambda text, *more: texts.append(text) or parse(text, *more)))
    return texts


def test_operands_of_compatible_types(tmp_path):
    module = built(arith.addf, "tensor<4xf32>", "tensor<?xf32>")
    assert generic(ir.Module.parse(emitted(module, tmp_path), module.context)) == generic(module)


def test_a_named_op_with_a_body_of_its_own(tmp_path):
    def body(x):
        chain = linalg.AddOperationBuilder().inputs([x, x]).outputs([x]).result_tensors([x.type])
        return chain.region(lambda a, b, _: arith.mulf(a, b)).build()

    module = built(body, "tensor<4xf32>")
    assert generic(ir.Module.parse(emitted(module, tmp_path), module.context)) == generic(module)


@pytest.mark.parametrize(
    ("arguments", "body"),
    [
        binary("arith.muli", "tensor<?xi8>", "tensor<2xi8>"),
        binary("math.powf", "tensor<2x?xf32>", "tensor<?x2xf32>"),
        binary("arith.subf", "tensor<4xf32>", 'tensor<4xf32, "encoding">'),
        binary("llvm.lshr", "vector<4xi8>", "vector<[4]xi8>"),
        ("%a: tensor<2x2xf32>", MATMUL),
        (
            "%a: vector<2xf32>",
            '%r = "vector.outerproduct"(%a, %a) <{kind = #vector.kind<mul>}>'
            " : (vector<2xf32>, vector<2xf32>) -> vector<2x2xf32>",
        ),
        (
            "%p: !llvm.ptr",
            '%r = "llvm.getelementptr"(%p) <{elem_type = i8, rawConstantIndices = array<i32>}>'
            " : (!llvm.ptr) -> !llvm.ptr",
        ),
        pytest.param(
            "%a: tensor<2xf32>",
            "%r = linalg.map ins(%a : tensor<2xf32>) outs(%a : tensor<2xf32>)"
            " (%x: f32) { %y = arith.negf %x : f32\n linalg.yield %x : f32 }",
            marks=only_19,
        ),
        ("%i: index", "scf.for %j = %i to %i step %i {\n scf.yield {my.note = 1} }"),
        ("%i: index", "scf.for %j = %i to %i step %i {\n scf.yield {note = false} }"),
        ("%c: i1", "scf.if %c {\n scf.yield {note = []} }"),
        ("", "affine.for %i = 0 to 4 {\n affine.yield {note = 0 : i32} }"),
        pytest.param("", '%r = "shape.from_extents"() : () -> !shape.shape', marks=only_22),
    ],
)
def test_what_the_custom_form_would_lose_is_generic(arguments, body, tmp_path):
    module = parsed(arguments, body)
    text = emitted(module, tmp_path)
    assert text.rstrip() == generic(module).rstrip()


@only_22
def test_what_a_parser_would_abort_on_is_not_parsed(tmp_path):
    text = '"acc.routine"() <{func_name = @f, sym_name = "r", gang = []}> : () -> ()'
    module = ir.Module.parse(text, ir.Context())
    assert emitted(module, tmp_path).rstrip() == generic(module).rstrip()


@pytest.mark.parametrize(
    ("type", "cases", "is_custom"),
    [
        ("i8", [0, 127], True),
        ("ui8", [127], True),
        ("i8", [0, -1], False),
        ("i32", [-(2**31)], False),
        ("ui8", [1, 128], False),
        ("i32", range(-1, 150), False),
        ("i32", range(-1, 1100), False),
    ],
)
@pytest.mark.parametrize(
    ("op", "key"), [("cf.switch", "case_values"), pytest.param("spirv.Switch", "literals", marks=only_22)]
)
def test_a_switch_keeps_its_negative_cases(op, key, type, cases, is_custom, tmp_path):
    count = len(cases)
    properties = f"""{key} = dense<{list(cases)}> : vector<{count}x{type}>, operandSegmentSizes = array<i32: 1, 0, 0>,
        case_operand_segments = array<i32: {", ".join("0" * count)}>"""
    module = parsed(f"%x: {type}", f'"{op}"(%x)[^end{", ^end" * count}] <{{{properties}}}> : ({type}) -> ()\n^end:')
    text = emitted(module, tmp_path)
    assert (f'"{op}"' not in text) == is_custom and generic(ir.Module.parse(text, module.context)) == generic(module)


def test_a_masks_passthru_is_parsed_only_beside_a_result(tmp_path):
    arguments = "%m: vector<8xi1>, %v: vector<8xf32>"
    lone = parsed(arguments, '"vector.mask"(%m, %v) ({ vector.yield }) : (vector<8xi1>, vector<8xf32>) -> ()')
    assert emitted(lone, tmp_path).rstrip() == generic(lone).rstrip()
    usual = "%r = vector.mask %m, %v { vector.yield %v : vector<8xf32> } : vector<8xi1> -> vector<8xf32>"
    assert "= vector.mask %" in emitted(parsed(arguments, usual), tmp_path)


def test_an_empty_symbol_name_is_generic(tmp_path):
    module = ir.Module.parse('"builtin.module"() <{sym_name = ""}> ({ ^bb0: }) : () -> ()', ir.Context())
    assert generic(ir.Module.parse(emitted(module, tmp_path), module.context)) == generic(module)


def test_an_ordinary_module_is_custom(tmp_path):
    module = parsed(
        "%a: tensor<?x?xf32>, %b: tensor<2x2xf32>, %m: memref<2x2xf32>, %i: index",
        """%0 = arith.addf %a, %a : tensor<?x?xf32>
        %1 = math.exp %b : tensor<2x2xf32>
        %2 = linalg.matmul ins(%a, %a : tensor<?x?xf32>, tensor<?x?xf32>) outs(%1 : tensor<2x2xf32>) -> tensor<2x2xf32>
        %3 = "memref.load"(%m, %i, %i) <{nontemporal = false}> : (memref<2x2xf32>, index, index) -> f32""",
    )
    assert emitted(module, tmp_path) == str(module)


@pytest.mark.parametrize(
    "text",
    [
        '"llvm.func"() <{function_type = !llvm.func<void ()>, sym_name = "f"}> ({}) : () -> ()',
        """func.func @f(%m: memref<4x4xf32>, %i: index, %j: index) {
          %0 = "affine.load"(%m, %i, %j) <{map = affine_map<(i, j) -> (j, i + 1)>}>
            : (memref<4x4xf32>, index, index) -> f32
          "affine.store"(%0, %m, %i, %i) <{map = affine_map<(i, j) -> (i, j)>}>
            : (f32, memref<4x4xf32>, index, index) -> ()
          return
        }""",
    ],
)
def test_a_stated_default_or_a_renumbered_access_stays_custom(text, tmp_path):
    module = ir.Module.parse(text, ir.Context())
    assert generic(ir.Module.parse(str(module), module.context)) != generic(module)
    assert emitted(module, tmp_path) == str(module)


def test_a_zero_that_is_no_default_may_not_be_lost():
    line = b'%%0 = "memref.alloc"() <{%boperandSegmentSizes = array<i32: 0, 0>}> : () -> memref<f32>'
    assert not is_same(line % b"alignment = 0 : i64, ", line % b"")


def test_an_access_to_another_address_is_not_the_same():
    line = (
        b'%%0 = "affine.load"(%%m, %b) <{map = affine_map<(d0, d1) -> (%b)>}> : (memref<4x4xf32>, index, index) -> f32'
    )
    assert is_same(line % (b"%i, %j", b"d1, d0"), line % (b"%j, %i", b"d0, d1"))
    assert not is_same(line % (b"%i, %j", b"d1, d0"), line % (b"%i, %j", b"d0, d1"))


def test_a_part_of_a_module_is_read_back_by_itself(tmp_path):
    plain, noted = (parsed("%c: i1", f"scf.if %c {{ scf.yield {note} }}") for note in ("", "{my.note}"))
    assert emitted(plain.body.operations[0], tmp_path).startswith("func.func @f")
    assert "my.note" in emitted(noted.body.operations[0], tmp_path)


@only_22
def test_a_part_whose_verifier_needs_its_symbols_is_not_parsed(tmp_path):
    text = """llvm.func internal @pick() -> !llvm.ptr { %0 = llvm.mlir.zero : !llvm.ptr\n llvm.return %0 : !llvm.ptr }
    llvm.mlir.ifunc external @f : !llvm.func<void ()>, !llvm.ptr @pick"""
    module = ir.Module.parse(text, ir.Context())
    assert emitted(module.body.operations[1], tmp_path).startswith('"llvm.mlir.ifunc"')


def test_a_large_constant_is_written_and_is_not_parsed(tmp_path, parses):
    module = built(lambda: arith.constant(np.arange(10_000, dtype=np.float32)))
    assert emitted(module, tmp_path) == str(module)
    assert [len(text) < 300 for text in parses] == [True]


def test_an_op_that_needs_its_large_constant_stays_custom(tmp_path):
    module = parsed("", f"%0 = spirv.Constant dense<{list(range(2000))}> : tensor<2000xi32> : !spirv.array<2000 x i32>")
    assert emitted(module, tmp_path) == str(module)


def test_a_verifier_warns_once(tmp_path):
    text = """module attributes {transform.with_named_sequence} {
      transform.named_sequence @f(%a: !transform.any_op {transform.consumed}) { transform.yield }
    }"""
    context, warnings = ir.Context(), []
    context.attach_diagnostic_handler(lambda warning: warnings.append(str(warning)) or True)
    module = ir.Module.parse(text, context)
    warnings.clear()
    module.operation.verify()
    once = len(warnings)
    emitted(module, tmp_path)
    assert len(warnings) == 2 * once > 0


def test_reading_back_adds_no_resource(tmp_path):
    text = """func.func @f(%i: index) {
      %1 = arith.constant dense_resource<weights> : tensor<1xi32>
      return
    }
    {-# dialect_resources: { builtin: { weights: "0x0400000001000000" } } #-}"""
    module = ir.Module.parse(text, ir.Context())
    assert emitted(module, tmp_path).rstrip() == str(module).rstrip()
    assert "dense_resource<weights_1>" in str(ir.Module.parse(text, module.context))


def test_a_name_that_is_not_unicode_is_emitted(tmp_path):
    context = ir.Context()
    context.allow_unregistered_dialects = True
    assert '"a.\\FF"()' in emitted(ir.Module.parse('"a.\\FF"() : () -> ()', context), tmp_path)


@pytest.mark.parametrize("form", ["text", "bytecode"])
def test_an_interrupt_comes_out_of_emit(form):
    program = """
import gc, os, signal, sys, opbuild
gc.disable()  # Python drops an exception that strikes one of the collector's callbacks.
text = "%0 = arith.constant 1 : i8" + "\\narith.addi %0, %0 : i8" * 3000
module = opbuild.ir.Module.parse(text, opbuild.ir.Context())
opbuild.emit(module, os.devnull)
signal.signal(signal.SIGALRM, signal.default_int_handler)
for step in range(1, 41, 2):
    try:
        signal.setitimer(signal.ITIMER_REAL, step / 10_000)
        while True:
            opbuild.emit(module, os.devnull, bytecode=sys.argv[1] == "bytecode")
    except KeyboardInterrupt:
        print(end=".")
"""
    run = python("-c", program, form)
    assert (run.stdout, run.stderr) == ("." * 20, "")


@pytest.mark.parametrize(
    "attribute",
    [
        "0x3FFBCCCCCCCCCCCCCCCD : f80",
        "0xBFFB999999999999999999999999999A : f128",
        "0x1 : f128",
        "0.1 : f80",
        "-0.0 : f80",
        "dense<[0x3FFBCCCCCCCCCCCCCCCD, 1.0]> : tensor<2xf80>",
        "sparse<[[0]], [0x3FFBCCCCCCCCCCCCCCCD]> : tensor<2xf80>",
        "array<f80: 0x3FFBCCCCCCCCCCCCCCCD>",
    ],
)
def test_a_float_that_no_f64_equals_keeps_its_bits(attribute, tmp_path):
    with ir.Context():
        module = ir.Module.parse(f"module attributes {{my.number = {attribute}}} {{}}")
        opbuild.emit(module, path := tmp_path / "wide.mlir")
        assert ir.Module.parse(path.read_text()).operation.attributes["my.number"] == ir.Attribute.parse(attribute)
