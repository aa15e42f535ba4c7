"""Every type of number crosses and computes as its definition says, at the ends of its range too."""

import math as pymath

import ml_dtypes
import numpy as np
import pytest

import opbuild
from opbuild import F32, BuildError, arrays, jit, types
from opbuild.dialects import arith, complex, math
from opbuild.jit._optimise import target
from tests.jit.support import compiled, schedule
from tests.support import MAJOR, built, only_22


def assert_same(actual, expected):
    """Bit for bit, but for which NaN it is."""
    actual, expected = np.asarray(actual).astype(float), np.asarray(expected).astype(float)
    np.testing.assert_array_equal(actual, expected)
    assert (np.signbit(actual) == np.signbit(expected))[~np.isnan(expected)].all()


MATHS = {"exp": np.exp, "expm1": np.expm1, "log": np.log, "tanh": np.tanh, "erf": np.vectorize(pymath.erf)}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_vectorised_functions_are_within_4_ulp(dtype):
    random, limits = np.random.default_rng(0), np.finfo(dtype)
    edges = np.log([limits.max, limits.tiny, limits.smallest_subnormal])
    x = np.concatenate(
        [
            np.frombuffer(random.bytes(20_000 * limits.bits // 8), dtype),
            *(random.uniform(-end, end, 10_000).astype(dtype) for end in (1.5, 5, 25, -edges[2] + 2)),
            *(edge + np.arange(-50, 50, dtype=dtype) * np.spacing(edge) for edge in edges),
            np.array(
                [0, -0.0, 1, -1, np.inf, -np.inf, np.nan, limits.max, limits.min, limits.smallest_subnormal], dtype
            ),
        ]
    )
    run = jit.compile(built(lambda x: [getattr(math, name)(x) for name in MATHS], f"tensor<?xf{limits.bits}>"), "f")
    assert "math.exp" not in run.optimised_ir
    with np.errstate(all="ignore"):
        for (name, function), actual in zip(MATHS.items(), run(x), strict=True):
            exact = function(x.astype(float if name == "erf" else np.longdouble))
            rounded = exact.astype(dtype)
            is_special = ~np.isfinite(rounded) | ~np.isfinite(x) | (x == 0)
            assert_same(actual[is_special], rounded[is_special])
            errors = (abs(actual - exact) / np.spacing(np.minimum(abs(rounded), limits.max / 2)))[~is_special]
            assert errors.max() <= 4, name


def test_a_maximum_and_a_minimum_tell_the_zeros_apart():
    def body(x, y):
        folded = [
            arrays.reduce(arith.maximumf, x, -np.inf, keepdims=True),
            arrays.reduce(arith.minimumf, y, np.inf, keepdims=True),
        ]
        return arith.maximumf(x, y), arith.minimumf(x, y), *folded

    x, y = np.array([0, -0.0] * 40, np.float32), np.array([-0.0, 0] * 40, np.float32)
    run = jit.compile(built(body, "tensor<?xf32>", "tensor<?xf32>"), "f")
    assert_same(np.concatenate(run(x, y)), [0] * 80 + [-0.0] * 80 + [0, -0.0])
    x[33] = y[33] = np.nan
    assert [np.isnan(each).sum() for each in run(x, y)] == [1] * 4


def test_complex_functions_keep_their_digits():
    functions = {
        name: getattr(np, name) for name in ("cos", "exp", "expm1", "log", "log1p", "sin", "sqrt", "tan", "tanh")
    }
    functions |= {"rsqrt": lambda z: 1 / np.sqrt(z), "abs": np.abs, "sign": lambda z: z / abs(z)}
    run = jit.compile(
        built(lambda z: [*(getattr(complex, name)(z) for name in functions), complex.pow(z, z)], "complex<f32>"), "f"
    )
    for z in (1e-8, 1e-5j - 1e-6, 0.3 - 2j, -4 + 0j, 50 + 1e-9j):
        z = np.complex128(np.complex64(z))
        with np.errstate(over="ignore"):
            expected = np.array([*(each(z) for each in functions.values()), z**z]).astype(np.complex64)
        np.testing.assert_allclose(run(z), expected, rtol=1e-6)
    assert (run(-1)[4].real, run(0)[-1]) == (-np.inf, 1)


def test_a_rounding_mode_is_kept_or_refused():
    text = "func.func @f(%x: f64) -> f32 {{ %r = arith.truncf %x {} : f64 to f32 return %r : f32 }}"
    assert compiled(text.format("to_nearest_even"))(0.1) == np.float32(0.1)
    with pytest.raises(BuildError, match=r"can't lower arith\.truncf with a rounding mode"):
        compiled(text.format("downward"))


@only_22
def test_the_newer_maths_ops():
    def body(x):
        tests = [arrays.map(each, x) for each in (math.isnan, math.isinf, math.isfinite, math.isnormal)]
        return *tests, arrays.map(math.clampf, x, -1.0, 2.0), *math.sincos(x), math.erfc(x)

    x = np.array([0, 1e-40, -3, np.inf, np.nan], np.float32)
    with np.errstate(invalid="ignore"):
        expected = np.isnan(x), np.isinf(x), np.isfinite(x), x == -3, x.clip(-1, 2), np.sin(x), np.cos(x)
    results = jit.compile(built(body, "tensor<?xf32>"), "f")(x)
    np.testing.assert_allclose(results, [*expected, [pymath.erfc(each) for each in x]], rtol=1e-6)


@pytest.mark.parametrize("name", ["e5m2", "e4m3fn", "e4m3fnuz", *["e3m4", "e8m0fnu"] * (MAJOR >= 22)])
def test_float8_agrees_with_ml_dtypes(name):
    dtype = getattr(ml_dtypes, f"float8_{name}")
    small = np.arange(256, dtype=np.uint8).view(dtype)
    with np.errstate(all="ignore"):
        numbers = np.sort(small.astype(np.float32))
        halves = numbers[1:] / 2 + numbers[:-1] / 2
        wide = np.concatenate([numbers, halves, np.nextafter(halves, 0), numbers * 1.13, [np.inf]], dtype=np.float32)
        # ml_dtypes rounds the least exponents from f32's subnormals in a way of its own.
        wide = wide[(abs(wide) > 1e-37) | (wide == 0) | np.isnan(wide)]
        expected = small, wide.astype(dtype), (small.astype(float) * small[::-1].astype(float)).astype(dtype)

    def body(x, y, z):
        return arrays.astype(x, F32), arrays.astype(y, dtype), arith.mulf(x, z)

    with opbuild.module():
        row = types.tensor([opbuild.DYNAMIC], types.of(dtype))
        run = jit.compile(opbuild.function(row, types.tensor([opbuild.DYNAMIC], F32), row)(body))
    for actual, wanted in zip(run(small, wide, small[::-1]), expected, strict=True):
        assert_same(actual, wanted)


def test_a_number_must_be_in_its_types_range():
    names = ["tensor<1xf8E4M3FN>", "bf16", "f64", "i128", "ui3", "tensor<2xi4>", "tensor<2xui64>", "complex<f32>"]
    run = jit.compile(built(lambda *each: each, *names), "f")
    right = [[448], 2.0**100, 10**20, -(2**127), 7, [-8, 7], [1, 2**64 - 1], 10**20]
    results = run(*right)
    assert [np.asarray(each).tolist() for each in results[:-1]] == right[:-1]
    assert results[-1] == np.float32(1e20)
    for position, wrong in enumerate([[1000.0], 1e300, 10**400, 2**127, 8, [0, 8], [-1, 2**63], 10**40]):
        with pytest.raises(jit.CallError, match=f"argument {position} expects"):
            run(*right[:position], wrong, *right[position + 1 :])


def test_integers_of_any_width_compute():
    run = jit.compile(built(lambda x, y: (arith.divsi(arith.addi(x, x), 3), arith.addi(y, y)), "i128", "i24"), "f")
    assert run(2**100, 2**22) == (2**101 // 3, -(2**23))


def test_halves_are_printed(capsys):
    compiled("func.func @f(%x: f16, %y: bf16) { vector.print %x : f16 vector.print %y : bf16 return }")(1.5, -2)
    assert capsys.readouterr().out == "1.5\n-2\n"


@pytest.mark.parametrize("sizes", ["[2, 8]", "[4, 16]"])
def test_booleans_are_bytes_with_vectors_too(sizes):
    def body(x, keep):
        return arrays.map(lambda a, b: arith.andi(arith.cmpf(a, 0.0, arith.CmpFPredicate.OGT), b), x, keep)

    steps = f"""%op = transform.structured.match ops{{["linalg.map"]}} in %root : (!op) -> !op
    transform.structured.vectorize %op vector_sizes {sizes} : !op"""
    run = jit.compile(built(body, "tensor<2x8xf32>", "tensor<2x8xi1>"), "f", schedule=schedule(steps))
    x, y = np.random.default_rng(0).standard_normal((2, 2, 8), np.float32)
    assert np.array_equal(run(x, y > 0).view(np.uint8), (x > 0) & (y > 0))


def test_a_vector_crosses_by_rows():
    run = jit.compile(built(lambda x: x, "vector<16x16xf32>"), "f")
    x = np.arange(256, dtype=np.float32).reshape(16, 16)
    assert np.array_equal(run(x), x)
    assert len(run.optimised_ir.splitlines()) < 30


def test_a_resource_keeps_its_alignment():
    run = compiled("""memref.global "private" constant @w : memref<1xi32> = dense_resource<w> {alignment = 4096}
    func.func @f() -> (index, memref<1xi32>) {
      %m = memref.get_global @w : memref<1xi32>
      %p = memref.extract_aligned_pointer_as_index %m : memref<1xi32> -> index
      return %p, %m : index, memref<1xi32>
    }
    {-# dialect_resources: { builtin: { w: "0x0400000007000000" } } #-}""")
    address, held = run()
    assert (address % 4096, held.tolist()) == (0, [7])


def test_bfloats_are_rounded_once_and_keep_their_subnormals():
    run = compiled("""func.func @f(%x: f64, %y: f32, %z: bf16, %n: i32) -> (bf16, bf16, bf16, bf16) {
      %0 = arith.truncf %x : f64 to bf16
      %1 = arith.truncf %y : f32 to bf16
      %2 = arith.addf %z, %z : bf16
      %3 = arith.sitofp %n : i32 to bf16
      return %0, %1, %2, %3 : bf16, bf16, bf16, bf16
    }""")
    tiny, tie = 2.0**-130, 1 + 2.0**-8
    assert run(tiny, tiny, tiny, 2**30 + 2**22 + 1) == (tiny, tiny, 2 * tiny, 2**30 + 2**23)
    assert run(tie + 2.0**-40, tie, 3e38, -257) == (1 + 2.0**-7, 1, np.inf, -256)
    assert run(2.0**-40 - tie - 2.0**-7, tie + 2.0**-7, -0.5, 259) == (-1 - 2.0**-7, 1 + 2.0**-6, -1, 260)
    assert np.isnan(run(np.nan, np.nan, np.nan, 0)[:3]).all() and run(-1e300, 0, 0, 0)[0] == -np.inf


def test_a_vector_on_which_llvm_would_abort_is_refused(monkeypatch):
    monkeypatch.setattr(target, "features", lambda: ["avx512_bf16"])
    with pytest.raises(opbuild.BuildError, match="can't lower vector<2x9xbf16> for this processor"):
        compiled("func.func @f(%x: vector<2x9xbf16>) -> vector<2x9xbf16> { return %x : vector<2x9xbf16> }")


def test_a_dense_output_is_only_added_to_from_a_sparse_tensor():
    text = """!t = tensor<3xf32> !s = tensor<3xf32, #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>>
    #same = affine_map<(i) -> (i)>
    func.func @f(%a: !t, %b: !t) -> !t {
      %s = sparse_tensor.convert %a : !t to !s
      %r = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel"]} ins(%s : !s) outs(%b : !t) {
        ^b(%x: f32, %y: f32): %z = arith.addf %x, %y : f32 linalg.yield %z : f32
      } -> !t
      return %r : !t
    }"""
    assert compiled(text)([1, 0, 2], [7, 7, 7]).tolist() == [8, 7, 9]
    with pytest.raises(opbuild.BuildError, match="does more than add to its output"):
        compiled(text.replace("addf", "mulf"))


def test_sparse_tensors_inside_a_function():
    run = compiled("""#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
    !t = tensor<?x?xf64>
    !s = tensor<?x?xf64, #csr>
    func.func @f(%a: !t, %b: !t, %c: !t) -> (!t, index) {
      %s = sparse_tensor.convert %a : !t to !s
      %r = linalg.matmul ins(%s, %b : !s, !t) outs(%c : !t) -> !t
      %n = sparse_tensor.number_of_entries %s : !s
      return %r, %n : !t, index
    }""")
    a, b, c = np.eye(20, 30, 2) * 3, np.arange(60.0).reshape(30, 2), np.ones((20, 2))
    product, count = run(a, b, c)
    assert (product.tolist(), count, c.sum()) == ((a @ b + 1).tolist(), 20, 40)
    with pytest.raises(jit.CallError, match=r"has size 30, but .* has size 29"):
        run(a, b[1:], c)
