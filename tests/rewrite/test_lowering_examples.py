"""The example passes that copy and convert: what they leave, and the numbers before and after."""

import re

import numpy as np

from examples.fuse_elementwise import fuse_elementwise
from examples.inline_calls import inline_calls
from examples.to_half import to_half
from examples.unroll_loops import unroll_loops
from opbuild import jit
from tests.rewrite.support import names, parse
from tests.support import ROOT, mypy

PASSES = [ROOT / "examples" / f"{name}.py" for name in ("inline_calls", "unroll_loops", "fuse_elementwise", "to_half")]
ESCAPES = re.compile(r"\bcast\(|ignore|\.operation\b|\bir\.\w+\.\w+\(")
X = np.linspace(-2, 2, 6, dtype=np.float32)
GENERIC = """linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel"]}}
    ins({inputs} : {types}) outs(%x : tensor<6xf32>) {{ ^bb0({elements}, %out: f32):
      {body}
      linalg.yield %r : f32 }} -> tensor<6xf32>"""


def elementwise(body, *inputs):
    return GENERIC.format(
        maps=", ".join(["affine_map<(i) -> (i)>"] * (len(inputs) + 1)),
        inputs=", ".join(inputs),
        types=", ".join(["tensor<6xf32>"] * len(inputs)),
        elements=", ".join(f"%e{index}: f32" for index in range(len(inputs))),
        body=body,
    )


def transformed(text, run_pass, *arguments):
    """The names of the ops after a pass, which must not have changed the result of @f."""
    module = parse(text)
    before = jit.compile(module, "f")(*arguments)
    run_pass(module)
    np.testing.assert_array_equal(jit.compile(module, "f")(*arguments), before)
    return names(module)


def test_inlining():
    left = transformed(
        """func.func private @twice(%x: i32) -> i32 { %r = arith.addi %x, %x : i32\n return %r : i32 }
        func.func private @four(%x: i32) -> i32 {
          %0 = call @twice(%x) : (i32) -> i32\n %1 = call @twice(%0) : (i32) -> i32\n return %1 : i32 }
        func.func private @halve(%x: i32) -> i32 {
          %one = arith.constant 1 : i32\n %more = arith.cmpi sgt, %x, %one : i32
          %r = scf.if %more -> i32 {
            %h = arith.shrsi %x, %one : i32\n %c = func.call @halve(%h) : (i32) -> i32
            %s = arith.addi %c, %one : i32\n scf.yield %s : i32
          } else { scf.yield %x : i32 }
          return %r : i32 }
        func.func @f(%x: i32) -> i32 {
          %0 = call @four(%x) : (i32) -> i32\n %1 = call @halve(%0) : (i32) -> i32\n return %1 : i32 }""",
        inline_calls,
        9,
    )
    assert (left.count("func.func"), left.count("func.call")) == (2, 2)


def test_unrolling():
    left = transformed(
        """func.func @f(%x: tensor<6xf32>, %n: index) -> f32 {
          %0 = arith.constant 0 : index\n %2 = arith.constant 2 : index\n %5 = arith.constant 5 : index
          %z = arith.constant 1.0 : f32
          %r = scf.for %k = %0 to %n step %2 iter_args(%a = %z) -> f32 {
            %s = scf.for %i = %0 to %5 step %2 iter_args(%b = %a) -> f32 {
              %e = tensor.extract %x[%i] : tensor<6xf32>
              %t = arith.subf %e, %b : f32\n scf.yield %t : f32 }
            scf.yield %s : f32 }
          return %r : f32 }""",
        unroll_loops,
        X,
        5,
    )
    assert (left.count("scf.for"), left.count("tensor.extract")) == (1, 3)


def test_fusion():
    left = transformed(
        f"""func.func @f(%x: tensor<6xf32>, %y: tensor<6xf32>) -> tensor<6xf32> {{
          %a = {elementwise("%r = arith.mulf %e0, %e1 : f32", "%x", "%y")}
          %b = {elementwise("%r = arith.addf %e0, %out : f32", "%a")}
          %c = {elementwise("%r = arith.subf %e0, %e1 : f32", "%y", "%b")}
          return %c : tensor<6xf32> }}""",
        fuse_elementwise,
        X,
        X[::-1] + 1,
    )
    assert left.count("linalg.generic") == 1


def test_half_precision():
    module = parse(
        f"""func.func @f(%x: tensor<6xf32>, %h: f16) -> tensor<6xf32> {{
          %w = arith.constant dense<[0.1, 0.2, 0.3, 0.4, 0.5, 0.6]> : tensor<6xf32>
          %k = arith.constant 0.7 : f32\n %wide = arith.extf %h : f16 to f32\n %bias = arith.addf %k, %wide : f32
          %a = {elementwise("%p = arith.mulf %e0, %e1 : f32 %r = arith.addf %p, %bias : f32", "%x", "%w")}
          return %a : tensor<6xf32> }}"""
    )
    before = jit.compile(module, "f")(X, 0.5)
    to_half(module)
    assert "f32" not in str(module)
    after = jit.compile(module, "f")(X.astype(np.float16), 0.5)
    assert after.dtype == np.float16
    np.testing.assert_allclose(after, before, atol=3e-3)


def test_the_passes_are_short_and_type_check_without_escapes(tmp_path):
    assert mypy(*PASSES, cwd=tmp_path) == []
    for path in PASSES:
        source = path.read_text(encoding="utf-8")
        assert len(source.splitlines()) < 40
        assert not ESCAPES.search(source)
