"""The JIT lowers the core dialects' ops, among them those for which upstream's plain pipelines aren't enough."""

import math as pymath

import numpy as np
import pytest

import opbuild
from opbuild import jit
from opbuild.dialects import arith, math
from tests.jit.support import compiled
from tests.support import MAJOR, built

FLOATS = {
    **{name: getattr(np, name) for name in ("cbrt", "ceil", "cos", "cosh", "exp", "exp2", "expm1", "floor", "log")},
    **{name: getattr(np, name) for name in ("log10", "log1p", "log2", "sin", "sinh", "sqrt", "tan", "tanh", "trunc")},
    **{name: getattr(np, f"arc{name[1:]}") for name in ("acos", "asin", "asinh", "atan", "atanh")},
    "absf": np.abs,
    "erf": np.vectorize(pymath.erf),
    "roundeven": np.rint,
    "rsqrt": lambda x: x**-0.5,
}


@pytest.mark.parametrize("type", ["tensor<?xf32>", "tensor<3xf16>", "vector<3xf64>"])
def test_math_on_floats(type):
    x = np.array([1e-3 if "16" in type else 1e-12, 0.3, 0.9], f"float{type[-3:-1]}")
    results = jit.compile(built(lambda x: [getattr(math, name)(x) for name in FLOATS], type), "f")(x)
    for (name, function), result in zip(FLOATS.items(), results, strict=True):
        np.testing.assert_allclose(result, function(x.astype(float)), rtol=4 * np.finfo(x.dtype).eps, err_msg=name)


def test_ops_that_llvm_makes_calls_of():
    def body(x, n):
        return arith.truncf(x, opbuild.F16), math.fpowi(x, n)

    run = jit.compile(built(body, "f64", "i32"), "f")
    # The first would round to 1 if it went through f32.
    for x in (1 + 2**-11 + 2**-40, -(1 + 2**-11), 3e-8, 0.1, pymath.inf):
        assert run(x, 2) == (np.float16(x), x * x)


def test_integer_ops_that_llvm_lacks():
    def body(a, b):
        return arith.ceildivsi(a, b), arith.floordivsi(a, b), math.ipowi(a, b), math.ctpop(b), math.absi(a)

    assert jit.compile(built(body, "i32", "i32"), "f")(-7, 3) == (-2, -3, -343, 2, 7)


X = np.arange(12, dtype=np.float32).reshape(3, 4) / 4
SOFTMAX = np.exp(X) / np.exp(X).sum(0)
PACK = "linalg" if MAJOR >= 21 else "tensor"
# Each body makes %r from %x, which is X, and has the type of %r and its value.
PROGRAMS = {
    "softmax": ("%r = linalg.softmax dimension(0) ins(%x : !t) outs(%x : !t) -> !t", "!t", SOFTMAX),
    "softmax on memrefs": (
        "%r = memref.alloc() : !m linalg.softmax dimension(0) ins(%m : !m) outs(%r : !m)",
        "!m",
        SOFTMAX,
    ),
    "strided copy": (
        """%s = memref.subview %m[0, 1] [3, 2] [1, 2] : !m to memref<3x2xf32, strided<[4, 2], offset: 1>>
        %r = memref.alloc() : memref<3x2xf32>
        memref.copy %s, %r : memref<3x2xf32, strided<[4, 2], offset: 1>> to memref<3x2xf32>""",
        "memref<3x2xf32>",
        X[:, 1::2],
    ),
    "two dynamic sizes in a group": (
        """%s = memref.subview %m[1, 0] [2, %four] [1, 1] : !m to memref<2x?xf32, strided<[4, 1], offset: 4>>
        %r = memref.expand_shape %s [[0], [1, 2]] output_shape [2, %two, %two]
          : memref<2x?xf32, strided<[4, 1], offset: 4>> into memref<2x?x?xf32, strided<[4, ?, 1], offset: 4>>""",
        "memref<2x?x?xf32, strided<[4, ?, 1], offset: 4>>",
        X[1:].reshape(2, 2, 2),
    ),
    "collapsing no elements": (
        """%e = tensor.empty(%two, %four) : tensor<?x0x?xf32>
        %r = tensor.collapse_shape %e [[0, 1], [2]] : tensor<?x0x?xf32> into tensor<?x?xf32>""",
        "tensor<?x?xf32>",
        np.ones((0, 4)),
    ),
    "loading and storing rows": (
        """%v = vector.load %m[%c0, %two] : !m, vector<2x2xf32>
        vector.store %v, %m[%c0, %c0] : !m, vector<2x2xf32>
        %r = vector.load %m[%c0, %c0] : !m, vector<2x4xf32>""",
        "vector<2x4xf32>",
        X[:2, [2, 3, 2, 3]],
    ),
    "concat and pad": (
        """%c = tensor.concat dim(0) %x, %x : (!t, !t) -> tensor<6x4xf32>
        %r = tensor.pad %c low[0, 1] high[0, %two] { ^b(%i: index, %j: index): tensor.yield %zero : f32 }
          : tensor<6x4xf32> to tensor<6x?xf32>""",
        "tensor<6x?xf32>",
        np.pad(np.vstack([X, X]), [(0, 0), (1, 2)]),
    ),
    "pack and unpack": (
        f"""%e = tensor.empty() : tensor<2x4x2xf32>
        %p = {PACK}.pack %x padding_value(%zero : f32) inner_dims_pos = [0] inner_tiles = [2] into %e
          : !t -> tensor<2x4x2xf32>
        %r = {PACK}.unpack %p inner_dims_pos = [0] inner_tiles = [2] into %x : tensor<2x4x2xf32> -> !t""",
        "!t",
        X,
    ),
    "pack with dynamic tiles, in another order": (
        f"""%e = tensor.empty(%two, %two, %two, %two) : tensor<?x?x?x?xf32>
        %d = tensor.cast %x : !t to tensor<?x?xf32>
        %r = {PACK}.pack %d padding_value(%zero : f32) outer_dims_perm = [1, 0] inner_dims_pos = [1, 0]
          inner_tiles = [%two, %two] into %e : tensor<?x?xf32> -> tensor<?x?x?x?xf32>""",
        "tensor<?x?x?x?xf32>",
        np.pad(X, [(0, 1), (0, 0)]).reshape(2, 2, 2, 2).transpose(2, 0, 3, 1),
    ),
    "an op that upstream would fold to a constant of dynamic size": (
        """%d = tensor.cast %x : !t to tensor<?x?xf32>
        %i = arith.fptosi %d : tensor<?x?xf32> to tensor<?x?xi32>
        %r = arith.cmpi eq, %i, %i : tensor<?x?xi32>""",
        "tensor<?x?xi1>",
        np.ones((3, 4), bool),
    ),
    "a loop that makes a tensor each turn": (
        """%r = scf.for %i = %c0 to %four step %two iter_args(%a = %x) -> !t {
          %b = linalg.transpose ins(%a : !t) outs(%wide : tensor<4x3xf32>) permutation = [1, 0]
          %e = tensor.empty() : !t
          %c = linalg.transpose ins(%b : tensor<4x3xf32>) outs(%e : !t) permutation = [1, 0]
          %d = arith.addf %c, %c : !t
          scf.yield %d : !t
        }""",
        "!t",
        4 * X,
    ),
    "branches beside tensors": (
        """cf.br ^loop(%c0 : index)
        ^loop(%i: index):
          %next = index.add %i, %two
          %more = index.cmp ult(%next, %four)
          cf.cond_br %more, ^loop(%next : index), ^end
        ^end:
          %r = tensor.insert %zero into %x[%i, %i] : !t""",
        "!t",
        np.where(X[2, 2] == X, 0, X),
    ),
    "forall": (
        """%r = scf.forall (%i) in (3) shared_outs(%o = %x) -> !t {
          %j = affine.apply affine_map<(i) -> (2 - i)>(%i)
          %row = tensor.extract_slice %x[%j, 0] [1, 4] [1, 1] : !t to tensor<4xf32>
          scf.forall.in_parallel {
            tensor.parallel_insert_slice %row into %o[%i, 0] [1, 4] [1, 1] : tensor<4xf32> into !t
          }
        }""",
        "!t",
        X[::-1],
    ),
    "affine": (
        """%r = affine.parallel (%i, %j) = (0, 0) to (3, 4) reduce ("addf") -> f32 {
          %e = affine.load %m[%i, %j] : !m
          affine.yield %e : f32
        }""",
        "f32",
        X.sum(),
    ),
    "complex": (
        """%e = tensor.extract %x[%two, %two] : !t
        %z = complex.create %zero, %e : complex<f32>
        %r = complex.exp %z : complex<f32>""",
        "complex<f32>",
        np.exp(1j * X[2, 2]),
    ),
    "contraction and scan": (
        """%v = vector.transfer_read %x[%c0, %c0], %zero : !t, vector<4x4xf32>
        %w = vector.transpose %v, [1, 0] : vector<4x4xf32> to vector<4x4xf32>
        %p = vector.contract {
          indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>,
                           affine_map<(i, j, k) -> (i, j)>],
          iterator_types = ["parallel", "parallel", "reduction"]
        } %w, %v, %v : vector<4x4xf32>, vector<4x4xf32> into vector<4x4xf32>
        %start = vector.broadcast %zero : f32 to vector<4xf32>
        %r, %last = vector.scan <add>, %p, %start {inclusive = true, reduction_dim = 1}
          : vector<4x4xf32>, vector<4xf32>""",
        "vector<4x4xf32>",
        (X.T @ X + np.pad(X, [(0, 1), (0, 0)])).cumsum(1),
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(name):
    body, type, expected = PROGRAMS[name]
    run = compiled(f"""!t = tensor<3x4xf32> !m = memref<3x4xf32>
    func.func @f(%x: !t, %m: !m, %two: index, %four: index) -> {type} {{
      %c0 = arith.constant 0 : index
      %zero = arith.constant 0.0 : f32
      %wide = tensor.empty() : tensor<4x3xf32>
      {body}
      return %r : {type}
    }}""")
    np.testing.assert_allclose(run(X, X.copy(), 2, 4), expected, rtol=1e-6)


def test_recursion_and_a_global_that_lasts_between_calls():
    run = compiled("""memref.global "private" @calls : memref<i64> = dense<0>
    func.func @f(%n: i64) -> i64 {
      %one = arith.constant 1 : i64
      %g = memref.get_global @calls : memref<i64>
      %old = memref.atomic_rmw addi %one, %g[] : (i64, memref<i64>) -> i64
      %more = arith.cmpi sgt, %n, %one : i64
      scf.if %more {
        %less = arith.subi %n, %one : i64
        %ignored = func.call @f(%less) : (i64) -> i64
      }
      %r = memref.load %g[] : memref<i64>
      return %r : i64
    }""")
    assert (run(3), run(2)) == (3, 5)


def test_a_window_that_leaves_a_dynamic_image_raises():
    run = compiled("""func.func @f(%x: tensor<?xf32>, %k: tensor<2xf32>, %o: tensor<?xf32>) -> tensor<?xf32> {
      %r = linalg.conv_1d ins(%x, %k : tensor<?xf32>, tensor<2xf32>) outs(%o : tensor<?xf32>) -> tensor<?xf32>
      return %r : tensor<?xf32>
    }""")
    assert (run([1, 2, 3], [1, 10], [0, 0]).tolist(), run([], [1, 10], []).tolist()) == ([21, 32], [])
    with pytest.raises(jit.CallError, match="index 3 is out of bounds for dimension 0, whose size is 3"):
        run([1, 2, 3], [1, 10], [0, 0, 0])
