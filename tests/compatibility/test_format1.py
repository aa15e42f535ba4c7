"""Packages that `opbuild generate` made in format 1 keep working. If this fails, mend opbuild, not them."""

from pathlib import Path

import opbuild
from opbuild import ir
from tests.support import assert_ir, mypy, python

HERE = Path(__file__).parent
USER = HERE / "format1_user.py"

EXPECTED = """
func.func @main(%n: i32, %tensor: tensor<8x8xf32>, %memref: memref<8xf32>, %count: index) -> i32 {
  %twice = "kept.add"(%n, %n) : (i32, i32) -> i32
  %total = "kept.add"(%twice, %n) : (i32, i32) -> i32
  %sliced = "kept.slice"(%tensor, %count) {static_sizes = array<i64: -9223372036854775808, 2>}
    : (tensor<8x8xf32>, index) -> tensor<8x8xf32>
  %again = "kept.slice"(%tensor, %count) {static_sizes = array<i64: 2, -9223372036854775808>}
    : (tensor<8x8xf32>, index) -> tensor<8x8xf32>
  %moved:2 = "kept.move"(%memref, %n, %sliced)
    {lengths = array<i32: 2, 0>, operandSegmentSizes = array<i32: 1, 0, 0, 0, 2>, resultSegmentSizes = array<i32: 1, 1>}
    : (memref<8xf32>, i32, tensor<8x8xf32>) -> (!kept.token, f32)
  "kept.note"() {
    order = 4, access = #kept.access<r,w>, isFinal, anything = "a", typed = 1, elements = dense<1.5> : tensor<1xf64>,
    indices = dense<[1, 2]> : tensor<2xi64>, flag = false, real = 0.5 : f32, names = ["b"], label = "c", callee = @main,
    path = @d::@e, type = f32, options = {f = 2}, map = affine_map<(i) -> (i)>, place = loc("g")
  } : () -> ()
  "kept.note"() {order = 4, access = #kept.access<r,w>, names = ["b"]} : () -> ()
  "kept.scope"() ({
  ^entry(%x: f32):
    "kept.end"(%x) : (f32) -> ()
  }, {}, {
    "kept.end"() : () -> ()
  }) : () -> ()
  return %total : i32
}

func.func @loop(%i: index) -> index {
  %last = scf.for %step = %i to %i step %i iter_args(%carried = %i) -> index {
    scf.yield %step : index
  }
  %chosen = scf.execute_region -> index {
    scf.yield %last : index
  }
  scf.execute_region {
    scf.yield
  }
  return %chosen : index
}

func.func private @declared()

func.func @jump() {
  "kept.jump"()[^next, ^next] : () -> ()
^next:
  return
}
"""


def test_it_builds_the_same_ir():
    run = python("-W", "error", USER)
    assert run.returncode == 0, run.stderr
    with opbuild.module() as module:
        module.context.allow_unregistered_dialects = True
        assert_ir(ir.Module.parse(run.stdout), EXPECTED)


def test_it_sets_a_native_property():
    run = python("-c", "import format1_user; print(*format1_user.native_property())", cwd=HERE)
    assert run.stdout == '7 %0 = "kept.count"() <{start = 7 : i64}> : () -> index\n', run.stderr


def test_it_holds_an_op_to_its_definition():
    run = python("-c", "import format1_user; format1_user.two_blocks()", cwd=HERE)
    assert run.stderr.endswith("kept.scope: others expects one block, got 2\n")


def test_it_type_checks_the_same_way():
    marked = [number for number, line in enumerate(USER.read_text().splitlines(), 1) if line.endswith("# rejected")]
    assert [(each.file, each.line) for each in mypy(USER.name, cwd=HERE)] == [(USER.name, line) for line in marked]
