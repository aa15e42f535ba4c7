"""A write changes just the elements that it names, in just the tensor or memref that it is given."""

import itertools
from contextlib import nullcontext

import numpy as np
import pytest

from opbuild import BuildError, jit
from tests.jit.support import compiled
from tests.support import MAJOR

X = np.arange(1, 17, dtype=np.int32).reshape(4, 4)
TO_BUFFER = "to_buffer {} read_only : !t to !m" if MAJOR > 20 else "to_memref {} read_only : !m"


def result(body, type="!t"):
    """What a function of a tensor and a memref gives. It must leave both as they are."""
    run = compiled(f"""!t = tensor<4x4xi32> !m = memref<4x4xi32>
    func.func @f(%x: !t, %m: !m, %none: index) -> {type} {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      %k = arith.constant 99 : i32
      {body}
      return %r : {type}
    }}""")
    x, m = X.copy(), X.copy()
    returned = run(x, m, 0)
    assert x.tolist() == m.tolist() == X.tolist()
    return np.array(returned).tolist()


def written(type, options=""):
    return f"""%v = vector.broadcast %k : i32 to {type}
    %r = vector.transfer_write %v, %x[%c0, %c0]{options} : {type}, !t"""


def nest(loops, read, write, kinds):
    maps = f"affine_map<({loops}) -> ({read})>, affine_map<({loops}) -> ({write})>"
    sizes, type = ("%none", "tensor<?xi32>") if "reduction" in kinds else ("", "tensor<4xi32>")
    return f"""%s = tensor.empty({sizes}) : {type}
    %r = linalg.generic {{indexing_maps = [{maps}], iterator_types = {kinds}}}
      ins(%s : {type}) outs(%x : !t) {{ ^b(%a: i32, %b: i32): linalg.yield %k : i32 }} -> !t"""


MASK = "%mask = vector.create_mask %c1, %c4 : vector<4x4xi1> "
PARTIAL = {
    "a row": (written("vector<4xi32>"), X < 5),
    "a column": (written("vector<4xi32>", " {permutation_map = affine_map<(i, j) -> (i)>}"), X % 4 == 1),
    "under a mask": (MASK + written("vector<4x4xi32>", ", %mask"), X < 5),
    "beside a concatenation": (
        written("vector<4xi32>").replace("%r", "%w")
        + """ %top = tensor.extract_slice %w[0, 0] [3, 4] [1, 1] : !t to tensor<3x4xi32>
        %last = tensor.extract_slice %x[3, 0] [1, 4] [1, 1] : !t to tensor<1x4xi32>
        %r = tensor.concat dim(0) %top, %last : (tensor<3x4xi32>, tensor<1x4xi32>) -> !t""",
        X < 5,
    ),
    "a diagonal": (nest("i", "i", "i, i", '["parallel"]'), np.eye(4)),
    "an empty reduction": (nest("i, j, z", "z", "i, j", '["parallel", "parallel", "reduction"]'), False),
}


@pytest.mark.parametrize("name", PARTIAL)
def test_the_rest_of_a_tensor_stays(name):
    body, changed = PARTIAL[name]
    assert result(body) == np.where(changed, 99, X).tolist()


STEP = """%u = tensor.insert %k into %y[%c0, %i] : !t
%e = tensor.extract %u[%c0, %c0] : !t"""
STORE = f"{STEP} memref.store %e, %r[%i] : memref<4xi32>"
REPEATING = {
    "affine.for": f"%r = memref.alloc() : memref<4xi32> affine.for %i = 0 to 4 {{ {STORE} }}",
    "affine.parallel": f"%r = memref.alloc() : memref<4xi32> affine.parallel (%i) = (0) to (4) {{ {STORE} }}",
    "scf.parallel": f"%r = memref.alloc() : memref<4xi32> scf.parallel (%i) = (%c0) to (%c4) step (%c1) {{ {STORE} }}",
    "tensor.generate": f"%r = tensor.generate {{ ^b(%i: index): {STEP} tensor.yield %e : i32 }} : tensor<4xi32>",
    "linalg.generic": f"""%empty = tensor.empty() : tensor<4xi32>
    %r = linalg.generic {{indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}}
      outs(%empty : tensor<4xi32>) {{ ^b(%o: i32): %i = linalg.index 0 : index {STEP} linalg.yield %e : i32 }}
      -> tensor<4xi32>""",
}


@pytest.mark.parametrize("name", REPEATING)
def test_each_turn_of_a_body_starts_from_the_same_tensor(name):
    type = "memref<4xi32>" if "memref.alloc" in REPEATING[name] else "tensor<4xi32>"
    assert result(f"%y = arith.addi %x, %x : !t {REPEATING[name]}", type) == [99, 2, 2, 2]


APART = {
    "a clone": """%c = bufferization.clone %m : !m to !m
    memref.store %k, %c[%c0, %c0] : !m
    %r = memref.load %m[%c0, %c0] : !m
    memref.dealloc %c : !m""",
    "an argument's buffer": f"""%b = bufferization.{TO_BUFFER.format("%x")}
    memref.store %k, %b[%c0, %c0] : !m
    %r = tensor.extract %x[%c0, %c0] : !t""",
    "a buffer's tensor": f"""%y = arith.muli %x, %x : !t
    %b = bufferization.{TO_BUFFER.format("%y")}
    %u = tensor.insert %k into %y[%c0, %c0] : !t
    %old = memref.load %b[%c0, %c0] : !m
    %new = tensor.extract %u[%c0, %none] : !t
    %r = arith.minsi %old, %new : i32""",
}


@pytest.mark.parametrize("name", APART)
def test_a_write_does_not_show_in_a_copy(name):
    assert result(APART[name], "i32") == 1


def test_a_copy_between_views_of_one_buffer_however_they_were_got():
    run = compiled("""!m = memref<4xi32> !from = memref<3xi32, strided<[1]>>
    !to = memref<3xi32, strided<[1], offset: 1>>
    func.func @f(%a: !m, %b: !m, %c: i1) {
      %chosen = arith.select %c, %a, %b : !m
      %from = memref.subview %a[0] [3] [1] : !m to !from
      %to = memref.subview %chosen[1] [3] [1] : !m to !to
      memref.copy %from, %to : !from to !to
      return
    }""")
    first, second = X[:2].copy()
    run(first, X[2].copy(), True)
    run(second, second, False)
    assert (first.tolist(), second.tolist()) == ([1, 1, 2, 3], [5, 5, 6, 7])


def test_an_op_on_views_of_two_arguments_refuses_one_array_for_both():
    run = compiled("""!m = memref<4x4xi32> !any = memref<?x?xi32>
    func.func @f(%a: !m, %b: !m) {
      %from = memref.cast %a : !m to !any
      %to = memref.cast %b : !m to !any
      linalg.transpose ins(%from : !any) outs(%to : !any) permutation = [1, 0]
      return
    }""")
    with pytest.raises(jit.CallError, match="arguments 0 and 1 overlap"):
        run(*[X.copy()] * 2)


@pytest.mark.parametrize(("start", "expected"), [(0, [2, 4, 3, 4]), (1, None), (2, [1, 2, 2, 4])])
def test_views_of_one_array_must_be_the_same_or_apart(start, expected):
    run = compiled(f"""!m = memref<4xi32> !from = memref<2xi32, strided<[1]>>
    !to = memref<2xi32, strided<[1], offset: {start}>>
    func.func @f(%a: !m, %b: !m) {{
      %from = memref.subview %a[0] [2] [1] : !m to !from
      %to = memref.subview %b[{start}] [2] [1] : !m to !to
      linalg.add ins(%from, %from : !from, !from) outs(%to : !to)
      return
    }}""")
    x = X[0].copy()
    with pytest.raises(jit.CallError, match="overlap") if expected is None else nullcontext():
        run(x, x)
    assert x.tolist() == (expected or X[0].tolist())


@pytest.mark.parametrize("moved", [(1, 0), (0, 1), (2, 0), (0, 2), (1, None, 0), (2, 1)])
def test_a_masked_transfer_along_any_axes(moved):
    whole, lanes, start = np.arange(120, dtype=np.int32).reshape(4, 5, 6), [3, 4, 2], [2, 1, 3]
    shape, axes = [2 if axis is None else lanes[axis] for axis in moved], sorted(set(moved) - {None})
    mask = np.random.default_rng(0).random([lanes[axis] for axis in axes]) < 0.6
    map = f"affine_map<(d0, d1, d2) -> ({', '.join('0' if axis is None else f'd{axis}' for axis in moved)})>"
    flags = ", ".join("false" if axis == 0 else "true" for axis in moved)
    options = f"{{in_bounds = [{flags}], permutation_map = {map}}}"
    run = compiled(f"""!m = memref<4x5x6xi32> !v = vector<{"x".join(str(each) for each in shape)}xi32>
    func.func @f(%m: !m, %mask: vector<{mask.shape[0]}x{mask.shape[1]}xi1>, %i: index, %j: index, %k: index) -> !v {{
      %pad = arith.constant -1 : i32
      %r = vector.transfer_read %m[%i, %j, %k], %pad, %mask {options} : !m, !v
      %twice = arith.addi %r, %r : !v
      {"" if None in moved else f"vector.transfer_write %twice, %m[%i, %j, %k], %mask {options} : !v, !m"}
      return %r : !v
    }}""")
    read, after = np.full(shape, -1), whole.copy()
    for lane in itertools.product(*(range(each) for each in shape)):
        steps = dict(zip(moved, lane, strict=True))
        place = tuple(each + steps.get(axis, 0) for axis, each in enumerate(start))
        if mask[tuple(steps[axis] for axis in axes)] and place[0] < 4:
            read[lane] = whole[place]
            after[place] *= 1 if None in moved else 2
    assert (run(whole, mask, *start).tolist(), whole.tolist()) == (read.tolist(), after.tolist())


def test_a_reduction_that_assigns_is_refused():
    with pytest.raises(BuildError, match=r"can't lower affine\.parallel with an assign reduction"):
        result('%r = affine.parallel (%i) = (0) to (4) reduce ("assign") -> i32 { affine.yield %k : i32 }', "i32")
