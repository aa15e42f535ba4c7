"""Python numbers as operands."""

import numpy as np
import pytest

from opbuild import BuildError, ir, types
from opbuild.dialects import arith, linalg, llvm, memref, scf, tensor, vector
from tests.support import arguments, assert_ir, built

CASES = {
    "a fixed type": (lambda x: tensor.dim(x, 0), "tensor<?xf32>", "arith.constant 0 : index"),
    "another operand's type": (lambda x: arith.mulf(x, 2.0), "f16", "arith.constant 2.0 : f16"),
    "the first operand": (lambda x: arith.subf(1, x), "f32", "arith.constant 1.0 : f32"),
    "a splat": (lambda x: arith.addi(x, 3), "vector<4xi8>", "arith.constant dense<3> : vector<4xi8>"),
    "a NumPy scalar": (lambda x: arith.addi(x, np.int64(3)), "i8", "arith.constant 3 : i8"),
    "a condition": (lambda x: arith.xori(x, True), "i1", "arith.constant true"),
    "a setter": (lambda x: arith.AddIOperationBuilder().rhs(5).lhs(x).build(), "i32", "arith.constant 5 : i32"),
    "an element": (lambda x: linalg.fill([0.0], [x]), "tensor<4xbf16>", "arith.constant 0.0 : bf16"),
    "a stored element": (lambda x: memref.store(7, x, []), "memref<i16>", "arith.constant 7 : i16"),
    "a stated result": (
        lambda x: vector.broadcast(0.5, types.vector([4], x.type)),
        "f64",
        "arith.constant 0.5 : f64",
    ),
    "the dialect's own constant": (lambda x: llvm.add(x, 1), "i32", "llvm.mlir.constant(1 : i32) : i32"),
}


@pytest.mark.parametrize("name", CASES)
def test_a_number_takes_the_type_that_the_op_settles(name):
    body, type, constant = CASES[name]
    module = built(body, type)
    made = module.body.operations[0].regions[0].blocks[0].operations[0]
    parsed = ir.Module.parse(f"%0 = {constant}", module.context)
    expected = parsed.body.operations[0]
    assert (made.operation.name, made.attributes["value"]) == (expected.operation.name, expected.attributes["value"])


def test_equal_numbers_of_one_op_share_a_constant():
    assert_ir(
        built(lambda x, i: tensor.insert(0, x, [0, i, 0]), "tensor<2x2x2xi8>", "index"),
        """func.func @f(%x: tensor<2x2x2xi8>, %i: index) -> tensor<2x2x2xi8> {
          %e = arith.constant 0 : i8
          %0 = arith.constant 0 : index
          %r = tensor.insert %e into %x[%0, %i, %0] : tensor<2x2x2xi8>
          return %r : tensor<2x2x2xi8> }""",
    )


def test_a_number_fills_a_tensor_of_the_other_operands_dynamic_sizes():
    assert_ir(
        built(lambda x: arith.mulf(x, 0.5), "tensor<8x?xf32>"),
        """func.func @f(%x: tensor<8x?xf32>) -> tensor<8x?xf32> {
          %1 = arith.constant 1 : index
          %n = tensor.dim %x, %1 : tensor<8x?xf32>
          %half = arith.constant 0.5 : f32
          %all = tensor.splat %half[%n] : tensor<8x?xf32>
          %r = arith.mulf %x, %all : tensor<8x?xf32>
          return %r : tensor<8x?xf32> }""",
    )


@pytest.mark.parametrize(
    ("body", "type", "complaint"),
    [
        (lambda x: arith.addi(x, 300), "i8", r"arith\.addi: rhs .*expects an i8, got 300"),
        (lambda x: arith.addi(x, 1.5), "i8", r"arith\.addi: rhs .*got 1\.5"),
        (lambda x: arith.addf(x, 1e10), "f16", r"arith\.addf: rhs .*f16"),
        (lambda x: arith.addf(x, 1.0), "tensor<*xf32>", r"arith\.addf: rhs "),
        (lambda x: arith.addi(1, 2), "i8", r"arith\.addi: lhs expects a value, got 1: a number takes its type from"),
        (lambda x: tensor.rank(3), "i8", r"tensor\.rank: tensor expects a value, got 3"),
        (lambda x: tensor.extract(x, [0, 1]), "tensor<4xf32>", r"tensor\.extract: indices"),
        (lambda x: scf.for_(0, 4, 1, [x], lambda i, total: i), "f32", r"scf\.for: region must yield"),
    ],
)
def test_a_failed_build_leaves_no_constant(body, type, complaint):
    with arguments(type) as (x,):
        with pytest.raises(BuildError, match=complaint):
            body(x)
        assert not len(ir.InsertionPoint.current.block.operations)
