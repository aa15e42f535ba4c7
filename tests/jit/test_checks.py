"""The checks of a whole program: under a schedule, when dropped, and of named sizes."""

from typing import NewType

import numpy as np
import pytest

import opbuild
from opbuild import F32, BuildError, Sum, Tensor, jit
from tests.jit.support import compiled, schedule

MATMUL = """!t = tensor<?x?xf32>
func.func @f(%a: !t, %b: !t, %c: !t) -> !t {
  %r = linalg.matmul ins(%a, %b : !t, !t) outs(%c : !t) -> !t
  return %r : !t
}"""


def test_checks_survive_a_schedule_and_hide_from_it():
    steps = """%all = transform.structured.match ops{["func.func", "func.call"]} in %root : (!op) -> !op
    %function = transform.split_handle %all : (!op) -> !op
    %op = transform.structured.match ops{["linalg.matmul"]} in %function : (!op) -> !op
    %tile, %loops:3 = transform.structured.tile_using_for %op tile_sizes [4, 4, 4] : (!op) -> (!op, !op, !op, !op)"""
    run, ones = compiled(MATMUL, schedule=schedule(steps)), lambda *shape: np.ones(shape, np.float32)
    assert run(ones(2, 3), ones(3, 2), ones(2, 2)).tolist() == [[4, 4]] * 2
    with pytest.raises(jit.CallError, match=r"has size 3, but .* has size 5"):
        run(ones(2, 3), ones(5, 2), ones(2, 2))


def test_checks_survive_sizes_that_a_schedule_makes_static():
    text = """func.func @f(%x: tensor<?xf32>) -> tensor<4xf32> {
      %y = linalg.exp ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) -> tensor<?xf32>
      %z = tensor.cast %y : tensor<?xf32> to tensor<4xf32>
      return %z : tensor<4xf32>
    }"""
    steps = "transform.apply_patterns to %root { transform.apply_patterns.canonicalization } : !op"
    steps = '%f = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op\n' + steps.replace(
        "%root", "%f"
    )
    run = compiled(text, schedule=schedule(steps))
    assert run([0] * 4).tolist() == [1] * 4
    assert run.optimised_ir.index("call @opbuild.require") < run.optimised_ir.index("call @opbuild.nest")
    with pytest.raises(jit.CallError, match="dimension 0 has size 1, not 4"):
        run([0])


def test_a_division_that_a_schedule_vectorises_is_checked():
    text = """!t = tensor<?xi32>
    func.func @f(%x: !t, %y: !t) -> !t { %r = linalg.div ins(%x, %y : !t, !t) outs(%x : !t) -> !t return %r : !t }"""
    steps = """%op = transform.structured.match ops{["linalg.div"]} in %root : (!op) -> !op
    transform.structured.vectorize %op vector_sizes [8] : !op"""
    run = compiled(text, schedule=schedule(steps))
    assert run([8] * 4, [1, 2, 4, 8]).tolist() == [8, 4, 2, 1]
    with pytest.raises(jit.CallError, match="divided by zero"):
        run([8] * 4, [1, 2, 0, 8])


def test_checks_can_be_dropped():
    text = MATMUL.replace("%r =", '%no = arith.constant false cf.assert %no, "no" %r =')
    run = compiled(text, checks=False)
    assert run([[1, 2]], [[3], [4]], [[1]]).tolist() == [[12]]
    assert "opbuild.require" not in run.optimised_ir
    with pytest.raises(BuildError, match="checks expects True or False, got 0"):
        compiled(text, checks=0)


Past, Seq = NewType("Past", int), NewType("Seq", int)


def test_named_sizes_agree_in_every_function():
    with opbuild.module() as module:

        @opbuild.function
        def inner(x: Tensor[F32, Seq], y: Tensor[F32, Seq]) -> None: ...

        @opbuild.function
        def outer(
            a: Tensor[F32, Past], b: Tensor[F32, Seq], c: Tensor[F32, Sum[Past, Seq]], d: Tensor[F32, int]
        ) -> None:
            inner(b, d)

    run = jit.compile(outer)
    assert run([1], [1] * 2, [1] * 3, [1] * 2) is None
    with pytest.raises(jit.CallError, match=r"dimension 0 of argument 2 has size 4, but .*Past.* is 3"):
        run([1], [1] * 2, [1] * 4, [1] * 2)
    with pytest.raises(jit.CallError, match="dimension 0 of argument 1 has size 5, but Seq is 2"):
        run([1], [1] * 2, [1] * 3, [1] * 5)
    assert "Seq" not in str(module)
