"""What `emit` writes reads back as the same IR: in the custom form where that will do, and else in the generic one."""

import pytest

import opbuild
from opbuild import ir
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
        # An op that is in the list, and so is parsed to see.
        pytest.param("", '%r = "shape.from_extents"() : () -> !shape.shape', marks=only_22),
    ],
)
def test_what_the_custom_form_would_lose_is_generic(arguments, body, tmp_path):
    module = parsed(arguments, body)
    text = emitted(module, tmp_path)
    assert text.rstrip() == generic(module).rstrip()


def test_an_empty_symbol_name_is_generic(tmp_path):
    module = ir.Module.parse('"builtin.module"() <{sym_name = ""}> ({ ^bb0: }) : () -> ()', ir.Context())
    assert generic(ir.Module.parse(emitted(module, tmp_path), module.context)) == generic(module)


def test_an_ordinary_module_is_custom_and_is_not_parsed(tmp_path, parses):
    module = parsed(
        "%a: tensor<?x?xf32>, %b: tensor<2x2xf32>, %m: memref<2x2xf32>, %i: index",
        """%0 = arith.addf %a, %a : tensor<?x?xf32>
        %1 = math.exp %b : tensor<2x2xf32>
        %2 = linalg.matmul ins(%a, %a : tensor<?x?xf32>, tensor<?x?xf32>) outs(%1 : tensor<2x2xf32>) -> tensor<2x2xf32>
        %3 = "memref.load"(%m, %i, %i) <{nontemporal = false}> : (memref<2x2xf32>, index, index) -> f32""",
    )
    assert emitted(module, tmp_path) == str(module)
    assert len(parses) == 1


@only_22
def test_a_listed_op_that_reads_back_stays_custom_and_adds_no_resource(tmp_path, parses):
    text = """func.func @f(%i: index) {
      %0 = shape.from_extents %i : index
      %1 = arith.constant dense_resource<weights> : tensor<1xi32>
      return
    }
    {-# dialect_resources: { builtin: { weights: "0x0400000001000000" } } #-}"""
    module = ir.Module.parse(text, ir.Context())
    assert emitted(module, tmp_path).rstrip() == str(module).rstrip()
    assert len(parses) == 2
    assert "dense_resource<weights_1>" in str(ir.Module.parse(text, module.context))


def test_a_name_that_is_not_unicode_is_emitted(tmp_path):
    context = ir.Context()
    context.allow_unregistered_dialects = True
    assert '"a.\\FF"()' in emitted(ir.Module.parse('"a.\\FF"() : () -> ()', context), tmp_path)


def test_an_interrupt_comes_out_of_emit():
    program = """
import os, signal, opbuild
text = "%0 = arith.constant 1 : i8" + "\\narith.addi %0, %0 : i8" * 3000
module = opbuild.ir.Module.parse(text, opbuild.ir.Context())
opbuild.emit(module, os.devnull)
signal.signal(signal.SIGALRM, signal.default_int_handler)
for step in range(1, 21):
    try:
        signal.setitimer(signal.ITIMER_REAL, step / 10_000)
        while True:
            opbuild.emit(module, os.devnull)
    except KeyboardInterrupt:
        print(end=".")
"""
    run = python("-c", program)
    assert run.stdout == "." * 20, run.stderr
