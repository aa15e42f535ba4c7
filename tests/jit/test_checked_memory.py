"""Arrays that overlap, buffers that are freed, constants that are written to, and the stack."""

import threading

import numpy as np
import pytest

from opbuild import jit
from tests.jit.support import compiled


def overlapping(body):
    return compiled(f"""!m = memref<2x2xf32>
    func.func @f(%from: !m, %to: !m) {{
      %c0 = arith.constant 0 : index
      %k = arith.constant 100.0 : f32
      {body}
      return
    }}""")


def test_a_write_to_an_argument_that_overlaps_another_stays_or_is_refused():
    load, store = "%x{0} = memref.load %from[%c0, %c0] : !m ", "memref.store %y, %to[%c0, %c0] : !m "
    run = overlapping(load.format(0) + "%y = arith.addf %x0, %k : f32 " + store)
    a, wide = np.ones((2, 2), np.float32), np.ones((2, 4), np.float32)
    run(a.T, a)
    run(wide[:, :2], wide[:, :2])
    assert a[0, 0] == wide[0, 0] == 101

    twice = load.format(0) + "%y = arith.addf %x0, %k : f32 " + store + load.format(1)
    run = overlapping(twice + "%z = arith.addf %x1, %k : f32 " + store.replace("%y", "%z"))
    run(a, a)
    run(wide[:, :2], wide[:, :2])
    run(wide[:, ::2], wide[:, 1::2])
    assert (a[0, 0], *wide[0, :2]) == (301, 301, 401)
    with pytest.raises(jit.CallError, match="arguments 0 and 1 overlap, and argument 0 must be copied"):
        run(a.T, a)


def test_buffers_are_followed_into_later_blocks():
    text = "%n = memref.alloc() : !m memref.copy %from, %n : !m to !m {} cf.br ^b ^b: memref.copy %n, %to : !m to !m"
    ones, target = np.ones((2, 2), np.float32), np.zeros((2, 2), np.float32)
    overlapping(text.format(""))(ones, target)
    assert target.tolist() == ones.tolist()
    with pytest.raises(jit.CallError, match="the buffer has been freed"):
        overlapping(text.format("memref.dealloc %n : !m"))(ones, target)


def test_what_a_callee_needs_of_two_arguments_holds_for_its_caller():
    text = """!m = memref<2x2xf32>
    func.func @g(%from: !m, %to: !m) {{
      {}
      return
    }}
    func.func @f(%to: !m, %from: !m) {{
      call @g(%from, %to) : (!m, !m) -> ()
      return
    }}"""
    add = compiled(text.format("linalg.add ins(%from, %from : !m, !m) outs(%to : !m)"))
    transpose = compiled(text.format("linalg.transpose ins(%from : !m) outs(%to : !m) permutation = [1, 0]"))
    rows = np.ones((3, 2), np.float32)
    add(rows[:2], rows[:2])
    for run, to in ((add, rows[1:]), (transpose, rows[:2])):
        with pytest.raises(jit.CallError, match="overlap, and one op reads the one and writes the other"):
            run(to, rows[:2])
    assert rows.tolist() == [[2, 2], [2, 2], [1, 1]]


def test_a_whole_op_works_in_place_only_element_by_element():
    add = overlapping("linalg.add ins(%from, %from : !m, !m) outs(%to : !m)")
    product = overlapping("linalg.matmul ins(%from, %from : !m, !m) outs(%to : !m)")
    rows = np.ones((3, 2), np.float32)
    add(rows[:2], rows[:2])
    for run, to in ((add, rows[1:]), (add, rows[:2].T), (product, rows[:2])):
        with pytest.raises(jit.CallError, match="overlap, and one op reads the one and writes the other"):
            run(rows[:2], to)
    with pytest.raises(jit.CallError, match="would overwrite elements of a memref that it has yet to read"):
        overlapping("linalg.transpose ins(%to : !m) outs(%to : !m) permutation = [1, 0]")(rows[:2], rows[:2])
    assert rows.tolist() == [[2, 2], [2, 2], [1, 1]]


def test_only_a_live_buffer_of_the_functions_own_is_freed_or_used():
    run = compiled("""!m = memref<2000xi64>
    memref.global "private" @g : !m = dense<0>
    func.func @f(%m: !m, %first: index, %second: index) -> i64 {
      %c0 = arith.constant 0 : index
      %one = arith.constant 1 : i64
      %own = memref.alloc() : !m
      %other = memref.alloc() : !m
      %global = memref.get_global @g : !m
      memref.store %one, %other[%c0] : !m
      %x = scf.index_switch %first -> !m
        case 0 { scf.yield %own : !m } case 1 { scf.yield %other : !m } case 2 { scf.yield %m : !m }
        default { scf.yield %global : !m }
      memref.dealloc %x : !m
      scf.index_switch %second case 1 { memref.dealloc %own : !m scf.yield } default { scf.yield }
      %r = memref.load %other[%c0] : !m
      return %r : i64
    }""")
    m = np.zeros(2000, np.int64)
    for choices, message in {
        (1, 0): "been freed",
        (0, 1): "been freed",
        (2, 0): "an argument",
        (3, 0): "a global",
    }.items():
        with pytest.raises(jit.CallError, match=message):
            run(m, *choices)
    assert run(m, 0, 0) == 1


@pytest.mark.parametrize("checks", [True, False])
def test_a_buffer_that_c_returned_is_freed(checks):
    run = compiled(
        """func.func private @calloc(i64, i64) -> !llvm.ptr
        !s = !llvm.struct<(ptr, ptr, i64)>
        func.func @f(%n: i64) -> f32 {
          %p = call @calloc(%n, %n) : (i64, i64) -> !llvm.ptr
          %0 = llvm.mlir.zero : !s
          %1 = llvm.insertvalue %p, %0[0] : !s
          %2 = llvm.insertvalue %p, %1[1] : !s
          %m = builtin.unrealized_conversion_cast %2 : !s to memref<f32>
          %r = memref.load %m[] : memref<f32>
          memref.dealloc %m : memref<f32>
          return %r : f32
        }""",
        checks=checks,
    )
    assert run(4) == 0


def test_a_constant_global_is_not_written_to():
    run = compiled("""memref.global "private" constant @g : memref<i8> = dense<0>
    func.func @f(%x: i8) { %g = memref.get_global @g : memref<i8> memref.store %x, %g[] : memref<i8> return }""")
    with pytest.raises(jit.CallError, match="a constant global is written to"):
        run(1)


def test_the_stack_does_not_overflow():
    run = compiled("""func.func @f(%depth: i64, %n: index) -> i64 {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %one = arith.constant 1 : i64
      %large = memref.alloca(%n) : memref<?xi64>
      scf.for %i = %c0 to %n step %c1 {
        %small = memref.alloca() : memref<64xi64>
        memref.store %depth, %small[%c1] : memref<64xi64>
        %x = memref.load %small[%c1] : memref<64xi64>
        memref.store %x, %large[%i] : memref<?xi64>
      }
      %more = arith.cmpi sgt, %depth, %one : i64
      %r = scf.if %more -> i64 {
        %less = arith.subi %depth, %one : i64
        %below = func.call @f(%less, %c1) : (i64, index) -> i64
        %own = memref.load %large[%c0] : memref<?xi64>
        %sum = arith.addi %below, %own : i64
        scf.yield %sum : i64
      } else { scf.yield %one : i64 }
      return %r : i64
    }""")
    outcomes = []

    def work():
        outcomes.append(run(100, 2_000_000))
        with pytest.raises(jit.CallError, match="nested too deeply") as caught:
            run(2**40, 1)
        outcomes.append(caught.type)

    work()
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    assert outcomes == [5050, jit.CallError] * 2
