"""The example passes: what they leave, and that the JIT gives the same numbers before and after."""

import numpy as np
import pytest

import opbuild
from examples.fold_reshapes import fold_reshapes
from examples.jit import compile_function
from examples.lower_concat import lower_concat
from examples.tile_matmul import tile_matmul
from opbuild import types
from opbuild.dialects import linalg
from tests.rewrite.support import first, names, parse
from tests.support import MAJOR, ROOT, generic, mypy, only_22


def program(arguments, result, body):
    listed = ", ".join(f"%{name}: tensor<{shape}xf32>" for name, shape in zip("abc", arguments, strict=False))
    return parse(f"func.func @f({listed}) -> tensor<{result}xf32> {{ {body}\n return %r : tensor<{result}xf32> }}")


def check(module, run_pass, shapes, reference, runs_before=True):
    random = np.random.default_rng(0)
    arrays = [random.integers(-9, 9, shape).astype(np.float32) for shape in shapes]
    before = (compile_function(module, "f") if runs_before else reference)(*arrays)
    run_pass(module)
    module.operation.verify()
    np.testing.assert_array_equal(before, reference(*arrays), strict=True)
    np.testing.assert_array_equal(compile_function(module, "f")(*arrays), before, strict=True)


BOTH = ["expand_shape", "collapse_shape"]


@pytest.mark.parametrize(
    ("source", "split", "sizes", "middle", "merged", "result", "shape", "left"),
    [
        ("3x8", "[[0], [1, 2]]", "3, 2, 4", "3x2x4", "[[0], [1, 2]]", "3x8", (3, 8), []),
        ("?x8", "[[0], [1, 2]]", "%n, 2, 4", "?x2x4", "[[0], [1, 2]]", "?x8", (3, 8), []),
        ("?x8", "[[0], [1, 2]]", "%n, 2, 4", "?x2x4", "[[0, 1, 2]]", "?", (24,), ["collapse_shape"]),
        ("3x8", "[[0, 1], [2]]", "3, 1, 8", "3x1x8", "[[0], [1, 2]]", "3x8", (3, 8), []),
        ("3x8", "[[0], [1, 2]]", "3, 2, 4", "3x2x4", "[[0, 1], [2]]", "6x4", (6, 4), BOTH),
    ],
)
def test_fold_reshapes(source, split, sizes, middle, merged, result, shape, left):
    dim = f"%z = arith.constant 0 : index\n %n = tensor.dim %a, %z : tensor<{source}xf32>" if "%n" in sizes else ""
    body = f"""{dim}
      %e = tensor.expand_shape %a {split} output_shape [{sizes}] : tensor<{source}xf32> into tensor<{middle}xf32>
      %r = tensor.collapse_shape %e {merged} : tensor<{middle}xf32> into tensor<{result}xf32>"""
    module = program([source], result, body)
    check(module, fold_reshapes, [(3, 8)], lambda a: a.reshape(shape))
    assert names(module)[2:-1] == [f"tensor.{name}" for name in left]


def test_equal_dynamic_types_are_not_taken_for_equal_shapes():
    body = """%two = arith.constant 2 : index
      %e = tensor.expand_shape %a [[0], [1, 2]] output_shape [%two, 3, %two] : tensor<?x?xf32> into tensor<?x3x?xf32>
      %r = tensor.collapse_shape %e [[0, 1], [2]] : tensor<?x3x?xf32> into tensor<?x?xf32>"""
    check(program(["?x?"], "?x?", body), fold_reshapes, [(2, 6)], lambda a: a.reshape(6, 2))


@pytest.mark.parametrize(
    ("inputs", "axis", "result", "shapes"),
    [
        (["2x3", "4x3"], 0, "6x3", [(2, 3), (4, 3)]),
        (["?x3", "2x3", "?x3"], 0, "?x3", [(1, 3), (2, 3), (4, 3)]),
        (["?x?", "2x?"], 1, "2x?", [(2, 5), (2, 0)]),
        (["?x2", "?x?"], 1, "?x5", [(3, 2), (3, 3)]),
        (["2x3", "2x1"], 1, "?x?", [(2, 3), (2, 1)]),
        (["?"], 0, "?", [(4,)]),
    ],
)
def test_lower_concat(inputs, axis, result, shapes):
    operands = ", ".join(f"%{name}" for name in "abc"[: len(inputs)])
    listed = ", ".join(f"tensor<{shape}xf32>" for shape in inputs)
    module = program(inputs, result, f"%r = tensor.concat dim({axis}) {operands} : ({listed}) -> tensor<{result}xf32>")
    # MLIR 19 can't bufferize tensor.concat, so there only NumPy has the numbers from before.
    check(module, lower_concat, shapes, lambda *arrays: np.concatenate(arrays, axis), runs_before=MAJOR > 19)
    assert "tensor.concat" not in names(module)
    assert names(module).count("tensor.insert_slice") == len(inputs)


def matmul(lhs, rhs, out, maps=""):
    body = f"""%r = linalg.matmul {maps} ins(%a, %b : tensor<{lhs}xf32>, tensor<{rhs}xf32>)
      outs(%c : tensor<{out}xf32>) -> tensor<{out}xf32>"""
    return program([lhs, rhs, out], out, body)


@pytest.mark.parametrize(
    ("stated", "sizes", "tile"),
    [
        (("8x12", "12x4", "8x4"), (8, 4, 12), [4, 4]),
        (("7x10", "10x3", "7x3"), (7, 3, 10), [opbuild.DYNAMIC] * 2),
        (("?x?", "?x8", "?x8"), (5, 8, 9), [opbuild.DYNAMIC, 4]),
    ],
)
def test_tile_matmul(stated, sizes, tile):
    module, (m, n, k) = matmul(*stated), sizes
    check(module, tile_matmul, [(m, k), (k, n), (m, n)], lambda a, b, c: a @ b + c)
    assert names(module).count("scf.for") == 3
    assert types.shape(first(module, linalg.MatmulOperation).result) == tile


@only_22
def test_a_transposed_matmul_is_left_alone():
    maps = ", ".join(f"affine_map<(m, n, k) -> ({dims})>" for dims in ("k, m", "k, n", "m, n"))
    module = matmul("8x8", "8x8", "8x8", f"indexing_maps = [{maps}]")
    before = generic(module)
    tile_matmul(module)
    assert generic(module) == before


def test_the_examples_are_clean_under_mypy(tmp_path):
    paths = [ROOT / "examples" / f"{name}.py" for name in ("fold_reshapes", "lower_concat", "tile_matmul")]
    assert mypy(*paths, cwd=tmp_path) == []
