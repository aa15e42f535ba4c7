"""`opbuild.jit`: arguments and results, memory, schedules and errors."""

import ctypes
import math as pymath
import re
import threading

import ml_dtypes
import numpy as np
import pytest

import opbuild
from opbuild import F32, BuildError, jit, types
from opbuild.dialects import arith, linalg, math, tensor, tosa
from tests.jit.support import compiled, here, parsed
from tests.support import built


def test_scalars_of_every_type_cross_both_ways():
    values = {"i1": True, "i8": -128, "ui16": 65535, "i64": -(2**63), "index": 7, "f16": 0.5, "bf16": -3.0}
    values |= {"f32": 1.25, "f64": 0.1, "complex<f32>": 1 - 2j}
    names, listed = [f"%a{n}" for n in range(len(values))], ", ".join(values)
    parameters = ", ".join(f"{name}: {type}" for name, type in zip(names, values, strict=True))
    run = compiled(f"func.func @f({parameters}) -> ({listed}) {{ return {', '.join(names)} : {listed} }}")
    results = run(*values.values())
    assert results == tuple(values.values())
    assert list(map(type, results)) == list(map(type, values.values()))


def test_tensors_are_values_and_the_module_is_left_as_it_is():
    module = parsed("""func.func @f(%x: tensor<?x2xf32>, %y: f32)
        -> (tensor<?x2xf32>, f32, tensor<?x2xf32>, tensor<i8>) {
      %c0 = arith.constant 0 : index
      %k = arith.constant dense<3> : tensor<i8>
      %new = tensor.insert %y into %x[%c0, %c0] : tensor<?x2xf32>
      return %new, %y, %x, %k : tensor<?x2xf32>, f32, tensor<?x2xf32>, tensor<i8>
    }""")
    before, run = str(module), jit.compile(module, "f")
    assert str(module) == before
    base = np.arange(12, dtype=np.float32).reshape(2, 6)
    for x in (base.reshape(6, 2), base.T, base.T[::-2], base.T.astype(">f4"), base.T.tolist()):
        original = np.array(x)
        new, y, same, k = run(x, 9)
        assert (new.tolist(), y, k.shape, k.dtype, k) == ([[9, original[0, 1]], *original[1:].tolist()], 9, (), "i1", 3)
        assert np.array_equal(x, original) and np.array_equal(same, original) and not np.shares_memory(same, base)


DOUBLE = """func.func @f(%m: {0}) {{
  linalg.add ins(%m, %m : {0}, {0}) outs(%m : {0})
  return
}}"""


@pytest.mark.parametrize("type", ["memref<?x?xi32>", "memref<?x?xi32, strided<[?, ?], offset: ?>>"])
def test_memrefs_are_written_in_place(type):
    run = compiled(DOUBLE.format(type))
    for part in (np.s_[:], np.s_[1:, ::2], np.s_[::-1, ::-1], np.s_[:0]):
        whole = np.arange(12, dtype=np.int32).reshape(3, 4)
        expected = whole.copy()
        expected[part] *= 2
        assert run(whole[part]) is None
        assert np.array_equal(whole, expected)
    whole.flags.writeable = False
    with pytest.raises(jit.CallError, match="argument 0 is a read-only array, but the function writes to it"):
        run(whole)


def test_a_static_layout_is_held_to():
    run = compiled(DOUBLE.format("memref<2xi32, strided<[3], offset: 5>>"))
    whole = np.ones(4, np.int32)
    run(whole[::3])
    assert whole.tolist() == [2, 1, 1, 2]
    with pytest.raises(jit.CallError, match=r"got an array whose strides are \(1,\) elements"):
        run(whole[:2])


def test_a_write_to_a_memref_does_not_change_a_tensor_of_the_same_array():
    run = compiled("""func.func @f(%t: tensor<2xf32>, %m: memref<2xf32>) -> tensor<2xf32> {
      %one = arith.constant 1.0 : f32
      linalg.fill ins(%one : f32) outs(%m : memref<2xf32>)
      return %t : tensor<2xf32>
    }""")
    x = np.zeros(2, np.float32)
    assert (run(x, x).tolist(), x.tolist()) == ([0, 0], [1, 1])


def test_a_returned_view_stays_a_view():
    run = compiled("""!row = memref<2xf32, strided<[-1], offset: 1>>
    func.func @row(%m: memref<2xf32>) -> !row {
      %r = memref.reinterpret_cast %m to offset: [1], sizes: [2], strides: [-1] : memref<2xf32> to !row
      return %r : !row
    }
    func.func @f(%t: tensor<f32>, %m: memref<2xf32>) -> !row {
      %r = call @row(%m) : (memref<2xf32>) -> !row
      %c0 = arith.constant 0 : index
      %x = tensor.extract %t[] : tensor<f32>
      memref.store %x, %r[%c0] : !row
      return %r : !row
    }""")
    m = np.zeros(2, np.float32)
    assert (run(5, m).tolist(), m.tolist()) == ([5, 0], [0, 5])


def test_vectors_cross_as_arrays():
    run = compiled("""func.func @f(%v: vector<2x3xf32>, %m: vector<2x3xi1>) -> (vector<2xf32>, vector<2x3xi1>) {
      %zero = arith.constant dense<0.0> : vector<2xf32>
      %e = math.erf %v : vector<2x3xf32>
      %s = arith.select %m, %e, %v : vector<2x3xi1>, vector<2x3xf32>
      %r = vector.multi_reduction <add>, %s, %zero [1] : vector<2x3xf32> to vector<2xf32>
      return %r, %m : vector<2xf32>, vector<2x3xi1>
    }""")
    v = np.arange(6, dtype=np.float32).reshape(2, 3) / 4
    sums, mask = run(v, v > 0.3)
    np.testing.assert_allclose(sums, np.where(v > 0.3, np.vectorize(pymath.erf)(v), v).sum(1), rtol=1e-6)
    assert np.array_equal(mask, v > 0.3)


def test_an_llvm_func_takes_numbers_and_pointers():
    run = compiled("""llvm.func @f(%p: !llvm.ptr, %x: i32) -> i32 {
      %old = llvm.load %p : !llvm.ptr -> i32
      llvm.store %x, %p : i32, !llvm.ptr
      llvm.return %old : i32
    }""")
    cell = np.array([4], np.int32)
    assert (run(cell, 5), cell[0]) == (4, 5)


def test_wrong_arguments_are_refused_before_the_call():
    run = compiled("func.func @f(%x: tensor<?x2xf32>, %n: i8, %m: memref<f32>) { return }")
    x, m = np.ones((1, 2), np.float32), np.ones((), np.float32)
    for arguments, message in [
        ((x,), "@f takes (tensor<?x2xf32>, i8, memref<f32>): 3 expected, 1 given"),
        ((x.T, 1, m), "argument 0 expects tensor<?x2xf32>, got an array of shape (2, 1)"),
        ((x[0], 1, m), "got an array of shape (2,)"),
        ((x.astype(float), 1, m), "argument 0 expects float32 for tensor<?x2xf32>, got an array of float64"),
        ((None, 1, m), "expects float32 for tensor<?x2xf32>, got None"),
        (([[1], [2, 3]], 1, m), "argument 0 expects tensor<?x2xf32>, got"),
        (([[1e300, 0]], 1, m), "argument 0 expects tensor<?x2xf32>, got"),
        ((np.ma.masked_equal(x, 1), 1, m), "masked elements"),
        ((x, 128, m), "argument 1 expects i8, got 128"),
        ((x, np.int64(300), m), "argument 1 expects i8, got"),
        ((x, 1.5, m), "argument 1 expects i8, got 1.5"),
        ((x, 1, 1.0), "argument 2 expects a NumPy array for memref<f32>, got 1.0"),
    ]:
        with pytest.raises(jit.CallError, match=re.escape(message)):
            run(*arguments)


def test_a_failed_check_raises_with_the_line_and_the_function_still_works():
    lines = []

    def body(x, y, i):
        total, line = linalg.add([x, y], [x]), here()
        picked, other = tensor.extract(total, [i]), here()
        lines.extend([line, other])
        return picked

    run = jit.compile(built(body, "tensor<?xf32>", "tensor<?xf32>", "index"), "f")
    with pytest.raises(jit.CallError, match=lines[0] + "dimension 0 of operand 0 has size 2, but .* 1 has size 1"):
        run([1, 2], [1], 0)
    for index in (2, -1):
        with pytest.raises(jit.CallError, match=f"{lines[1]}index {index} is out of bounds .* whose size is 2"):
            run([1, 2], [3, 4], index)
    assert run([1, 2], [3, 4], 1) == 6


def test_assertions_slices_and_huge_buffers_raise():
    run = compiled("""func.func @f(%ok: i1, %x: tensor<4xi8>, %n: index, %m: index) -> (tensor<?xi8>, tensor<?xi8>) {
      cf.assert %ok, "needs {ok}"
      %s = tensor.extract_slice %x[1] [%n] [2] : tensor<4xi8> to tensor<?xi8>
      %e = tensor.empty(%m) : tensor<?xi8>
      return %s, %e : tensor<?xi8>, tensor<?xi8>
    }""")
    x = [1, 2, 3, 4]
    assert run(True, x, 2, 0)[0].tolist() == [2, 4]
    for arguments, message in [
        ((False, x, 2, 0), "needs {ok}"),
        ((True, x, 3, 0), "index 5 is out of bounds for dimension 0, whose size is 4"),
        ((True, x, 2, -1), "a size is -1"),
        ((True, x, 2, 2**62), "there is no memory for a buffer of"),
    ]:
        with pytest.raises(jit.CallError, match=re.escape(message)):
            run(*arguments)


def test_the_dynamic_sizes_of_a_concatenation_must_agree():
    run = compiled("""func.func @f(%x: tensor<?x?xi8>, %y: tensor<?x?xi8>) -> tensor<2x?xi8> {
      %r = tensor.concat dim(0) %x, %y : (tensor<?x?xi8>, tensor<?x?xi8>) -> tensor<2x?xi8>
      return %r : tensor<2x?xi8>
    }""")
    assert run([[1, 2]], [[3, 4]]).tolist() == [[1, 2], [3, 4]]
    with pytest.raises(jit.CallError, match="dimension 1 has size 2 in the first input, but 3 in another"):
        run([[1, 2]], [[3, 4, 5]])
    with pytest.raises(jit.CallError, match="dimension 0 has size 3, not 2"):
        run([[1, 2]], [[3, 4], [5, 6]])


def test_a_padding_must_fit_and_no_size_may_be_negative():
    run = compiled("""func.func @f(%x: tensor<?xi8>, %low: index, %n: index, %m: index)
        -> (tensor<4xi8>, tensor<?xi8>, tensor<?xi8>) {
      %zero = arith.constant 0 : i8
      %p = tensor.pad %x low[%low] high[1] { ^b(%i: index): tensor.yield %zero : i8 } : tensor<?xi8> to tensor<4xi8>
      %s = tensor.splat %zero[%n] : tensor<?xi8>
      %g = tensor.generate %m { ^b(%i: index): tensor.yield %zero : i8 } : tensor<?xi8>
      return %p, %s, %g : tensor<4xi8>, tensor<?xi8>, tensor<?xi8>
    }""")
    assert [each.tolist() for each in run([1, 2], 1, 1, 2)] == [[0, 1, 2, 0], [0], [0, 0]]
    for arguments, message in [
        (([1, 2, 3, 4], -1, 1, 1), "a padding is -1"),
        (([1, 2, 3], 1, 1, 1), "dimension 0 has size 5, not 4"),
        (([1, 2], 1, -2, 1), "a size is -2"),
        (([1, 2], 1, 1, -3), "a size is -3"),
    ]:
        with pytest.raises(jit.CallError, match=message):
            run(*arguments)


@pytest.mark.skipif(not hasattr(ctypes.CDLL(None), "mallinfo2"), reason="needs glibc's count of allocated bytes")
def test_every_buffer_is_freed_however_a_call_ends():
    class Counts(ctypes.Structure):
        _fields_ = [(name, ctypes.c_size_t) for name in (*"abcd", "mapped", *"ef", "used", *"gh")]

    def allocated():
        counts = ctypes.CFUNCTYPE(Counts)(("mallinfo2", ctypes.CDLL(None)))()
        return counts.mapped + counts.used

    run = compiled("""func.func @f(%x: tensor<?xf64>, %ok: i1) -> tensor<?xf64> {
      %leaked = memref.alloc() : memref<100000xf64>
      %freed = memref.alloc() : memref<100000xf64>
      memref.copy %leaked, %freed : memref<100000xf64> to memref<100000xf64>
      memref.dealloc %freed : memref<100000xf64>
      %y = arith.addf %x, %x : tensor<?xf64>
      cf.assert %ok, "no"
      return %y : tensor<?xf64>
    }""")
    x, before = np.ones(100_000), allocated()
    for _ in range(50):
        assert run(x, True)[-1] == 2
        with pytest.raises(jit.CallError):
            run(x, False)
    assert allocated() - before < 4 * x.nbytes


def test_threads_may_share_a_function():
    run, sums = jit.compile(built(lambda x: arith.addi(x, x), "tensor<?xi64>"), "f"), {}

    def work(n):
        sums[n] = {run(np.full(5000, n)).sum() for _ in range(100)}

    threads = [threading.Thread(target=work, args=(n,)) for n in range(4)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert sums == {n: {10_000 * n} for n in range(4)}


def test_an_op_that_cannot_be_lowered_is_named_with_its_line_unless_it_is_unreachable():
    with opbuild.module() as module:
        row, lines = types.tensor([4], types.f32()), []

        @opbuild.function(row)
        def bad(x):
            result, line = tosa.abs(x, x.type), here()
            lines.append(line)
            return result

        opbuild.function(row, name="good")(lambda x: x)
    with pytest.raises(BuildError, match=lines[0] + "can't lower tosa.abs"):
        jit.compile(module, "bad")
    assert jit.compile(module, "good")([1, 2, 3, 4]).tolist() == [1, 2, 3, 4]
    with pytest.raises(BuildError, match=r":1: can't lower gpu\.barrier"):
        compiled("func.func @f() { gpu.barrier return }")


def test_what_cannot_be_compiled_is_refused():
    module = parsed("""func.func private @declared()
    func.func @unranked(%x: tensor<*xf32>) { return }
    func.func @wide(%x: tensor<i128>) { return }""")
    for arguments, options, message in [
        ((module, "declared"), {}, "the module defines no function @declared; it defines @unranked, @wide"),
        ((module, "unranked"), {}, ":2: argument 0 of @unranked is of type tensor<*xf32>"),
        ((module, "wide"), {}, "argument 0 of @wide has elements of type i128, for which NumPy has no dtype"),
        (("text", "f"), {}, "jit.compile: module expects an ir.Module or a function, got 'text'"),
        ((module, 3), {}, "jit.compile: name expects that of one of the module's functions, got 3"),
        ((module, "wide"), {"libraries": "a.so"}, "libraries expects a list of paths"),
        ((module, "wide"), {"schedule": module}, "schedule expects one transform.named_sequence"),
    ]:
        with pytest.raises(BuildError, match=re.escape(message)):
            jit.compile(*arguments, **options)


SCHEDULE = """module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %op = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %tile, %loops:3 = transform.structured.tile_using_for %op tile_sizes [2, 4, 4]
      : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op, !transform.any_op)
    transform.structured.vectorize %tile vector_sizes [2, 4, 4] : !transform.any_op
    transform.yield
  }
}"""
MATMUL = """!t = tensor<?x?xf32>
func.func @f(%a: !t, %b: !t, %c: !t) -> !t {
  %r = linalg.matmul ins(%a, %b : !t, !t) outs(%c : !t) -> !t
  return %r : !t
}
"""


def test_a_schedule_is_applied_from_another_context_or_from_the_module_itself():
    a, b, c = (np.arange(m * n, dtype=np.float32).reshape(m, n) for m, n in ((5, 6), (6, 7), (5, 7)))
    both = parsed(MATMUL + SCHEDULE)
    before = str(both)
    for run in (compiled(MATMUL, schedule=parsed(SCHEDULE)), jit.compile(both, "f", schedule=both)):
        assert np.array_equal(run(a, b, c), a @ b + c)
    assert str(both) == before
    with pytest.raises(BuildError, match=r"(?s)the schedule failed: .*vectoriz"):
        compiled(MATMUL, schedule=parsed(SCHEDULE.replace("vector_sizes [2, 4, 4]", "vector_sizes [2]")))


def test_bfloat16_arrays():
    x = np.array([1, 2.5, -3], ml_dtypes.bfloat16)
    result = jit.compile(built(lambda x: arith.mulf(x, math.absf(x)), "tensor<?xbf16>"), "f")(x)
    assert (result.dtype, result.tolist()) == (x.dtype, [1, 6.25, -9])


def test_compiling_inside_a_build_that_fails_leaves_nothing_to_take_back():
    runs = []
    with opbuild.module() as module:
        half = opbuild.function(F32, name="half")(lambda x: x * 0.5)

        def body():
            runs.append(jit.compile(other, "f"))
            raise KeyError

        other = opbuild.ir.Module.parse(MATMUL)
        with pytest.raises(KeyError):
            opbuild.function(name="failing")(body)
    assert (jit.compile(half)(3), runs[0]([[2]], [[3]], [[0]]).item(), len(module.body.operations)) == (1.5, 6, 1)


@pytest.mark.parametrize(
    "type",
    ["memref<8xf32, #gpu.address_space<global>>", 'memref<f32, "shared">', "memref<f32, 256>", "vector<[4]xf32>"],
)
def test_a_type_on_which_lowering_would_abort_is_refused(type):
    with pytest.raises(BuildError, match=re.escape(f"can't lower {type}")):
        compiled(f"func.func @f() {{ %x = ub.poison : {type} return }}")
