"""The arith dialect, with its kin: complex, index, math and ub."""

import pytest

import opbuild
from opbuild import BuildError, types
from opbuild.dialects import arith, complex, index, math, ub
from tests.support import arguments, assert_ir, built, mypy


def test_scalar_ops():
    def body(n, x):
        flags = arith.IntegerOverflowFlags.NSW | arith.IntegerOverflowFlags.NUW
        small = arith.cmpi(arith.addi(n, n, overflow_flags=flags), n, arith.CmpIPredicate.SLT)
        root = arith.select(small, math.sqrt(x), ub.poison(x.type))
        return arith.extf(root, types.f64()), index.casts(n, types.index())

    assert_ir(
        built(body, "i32", "f32"),
        """func.func @f(%n: i32, %x: f32) -> (f64, index) {
          %0 = arith.addi %n, %n overflow<nsw, nuw> : i32
          %1 = arith.cmpi slt, %0, %n : i32
          %2 = math.sqrt %x : f32
          %3 = ub.poison : f32
          %4 = arith.select %1, %2, %3 : f32
          %5 = arith.extf %4 : f32 to f64
          %6 = index.casts %n : i32 to index
          return %5, %6 : f64, index
        }""",
    )


def test_a_complex_constant_takes_its_element_type():
    assert_ir(
        built(lambda: complex.constant([1, 2.5], types.complex(types.f32()))),
        """func.func @f() -> complex<f32> {
          %0 = complex.constant [1.0 : f32, 2.5 : f32] : complex<f32>
          return %0 : complex<f32>
        }""",
    )


@pytest.mark.parametrize("parts", [[1.0], [1.0, 1e10], [1.0, "i"]])
def test_a_complex_constant_refuses_bad_parts(parts):
    with opbuild.module(), pytest.raises(BuildError, match=r"complex\.constant: value"):
        complex.constant(parts, types.complex(types.f16()))


@pytest.mark.parametrize(
    ("cast", "source", "target"),
    [
        *((cast, "i16", "i32") for cast in (arith.extsi, arith.extui)),
        *((cast, "f32", "i32") for cast in (arith.bitcast, arith.fptosi, arith.fptoui)),
        *((cast, "i32", "f32") for cast in (arith.sitofp, arith.uitofp)),
        *((cast, "i32", "index") for cast in (arith.index_cast, arith.index_castui)),
        (arith.extf, "f16", "f32"),
        (arith.truncf, "f32", "f16"),
        (arith.trunci, "i32", "i16"),
    ],
)
def test_casts_need_ranked_tensors(cast, source, target):
    with arguments(f"tensor<*x{source}>", f"tensor<2x{source}>") as (unranked, ranked):
        result = types.parse(f"tensor<2x{target}>")
        with pytest.raises(BuildError, match="in_ expects a tensor to be ranked"):
            cast(unranked, result)
        with pytest.raises(BuildError, match="out expects a tensor to be ranked"):
            cast(ranked, types.parse(f"tensor<*x{target}>"))
        assert cast(ranked, result).type == result


@pytest.mark.parametrize("type", ["f32", "vector<3xf32>", "tensor<*xf32>"])
def test_a_shaped_condition_needs_values_of_its_shape(type):
    with arguments("vector<2xi1>", type) as (mask, x), pytest.raises(BuildError, match="true_value expects the shape"):
        arith.select(mask, x, x)


def test_a_constant_has_the_kind_of_its_type(tmp_path):
    (tmp_path / "kinds.py").write_text(
        """from typing import assert_type
from opbuild import BF16, I1, Index, TensorValue, VectorValue, ir, types
from opbuild.dialects import arith
def check(unknown: ir.Type) -> None:
    assert_type(arith.constant(0, types.index()), Index)
    assert_type(arith.constant(True, types.i1()), I1)
    assert_type(arith.constant(1.5, types.bf16()), BF16)
    assert_type(arith.constant([[1], [2]], types.tensor([2, 1], types.i8())), TensorValue)
    assert_type(arith.constant(0.0, types.vector([4], types.f32())), VectorValue)
    assert_type(arith.constant(1, unknown), ir.Value)
    assert_type(arith.constant(1), ir.Value)
    arith.constant("1", types.i32())
"""
    )
    assert [(each.line, each.code) for each in mypy("kinds.py", cwd=tmp_path)] == [(12, "arg-type")]
