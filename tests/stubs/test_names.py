"""mypy.stubtest holds the stubs' names to the bindings, and mypy holds their types to the design."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

from opbuild._host import bindings
from opbuild._ops.operators import Operators
from tests.stubs.declarations import CLASSES, FOR_CHECKERS, FUNCTIONS, MEMBERS, MODULES, STUBS, VERSION, upstream_only

pytestmark = upstream_only
HERE = Path(__file__).parent


def run(*command, cwd, **variables):
    environment = {**os.environ, "MYPYPATH": str(STUBS), **variables}
    return subprocess.run([sys.executable, "-m", *command], cwd=cwd, env=environment, capture_output=True, text=True)


def errors(result):
    return re.findall(r"^\S+:(\d+): error: .*\[(\S+)\]$", result.stdout, re.MULTILINE)


def marked_22_only():
    public = [declaration for declaration in CLASSES.values() if "type_check_only" not in declaration.decorators]
    names = {f"mlir.{top.module}.{top.name}" for top in [*public, *FUNCTIONS] if top.only_22}
    for owner in public:
        on_both = {member.name for member in MEMBERS[owner.name] if not member.only_22}
        # stubtest lets a variable that has no value be absent.
        marked = {member.name for member in MEMBERS[owner.name] if not isinstance(member.node, ast.AnnAssign)} - on_both
        names |= {f"mlir.{owner.module}.{owner.name}.{name}" for name in marked}
    return names


def test_the_stubs_and_the_bindings_have_the_same_names(tmp_path):
    allowlists = [f"--allowlist={HERE / name}" for name in ("allowlist.txt", f"allowlist-{VERSION}.txt")]
    result = run("mypy.stubtest", "--concise", *allowlists, *(f"mlir.{name}" for name in MODULES), cwd=tmp_path)
    # Its other findings are about metaclasses and signatures, which it misreads on compiled classes.
    findings = re.findall(r"^(\S+) is (not present in stub|not present at runtime)$", result.stdout, re.MULTILINE)
    expected = marked_22_only() if VERSION == 19 else set()
    assert "metaclass differs" in result.stdout, result.stdout + result.stderr
    assert "unused allowlist entry" not in result.stdout
    # The values that opbuild hands out have these.
    operators = {(f"mlir.ir.Value.{name}", "not present at runtime") for name in [*vars(Operators), "__iter__"]}
    real = {each for each in findings if each[0].rpartition(".")[2] not in (*FOR_CHECKERS, "MYPY")}
    assert real - operators == {(name, "not present at runtime") for name in expected}


PROGRAM = """\
from collections.abc import Sequence
from typing import Any, assert_type

import mlir.dialects.arith
import mlir.extras.types
from mlir import ir
from mlir.dialects import arith
from mlir.dialects.linalg.opdsl import lang
from mlir.runtime import get_ranked_memref_descriptor

def use(op: ir.Operation, view: ir.OpView, f32: ir.OpResult[ir.F32Type], index: ir.Value[ir.IndexType]) -> None:
    wider: ir.Value[ir.FloatType] = f32
    plain: ir.Value = index
    unknown: ir.Value[ir.IndexType] = op.result
    wrong: ir.Value[ir.IndexType] = f32  # error: assignment
    text: ir.Value = "%0"  # error: assignment
    not_a_kind: ir.Value[int]  # error: type-var
    values: list[Sequence[ir.Value]] = [op.operands, view.results[1:], op.regions[0].blocks[0].arguments]
    assert_type(f32.type, ir.F32Type)
    index.type.shape  # error: attr-defined
    assert_type(op.operands[0], ir.Value[Any])
    assert_type(view.operation, ir.Operation)
    assert_type(ir.Context.current, ir.Context)
    assert_type(op.get_asm(), str)
    assert_type(op.get_asm(binary=True), bytes)
    assert_type(ir.F32Type.get(), ir.F32Type)
    strings = [ir.StringAttr.get("a")]
    ir.ArrayAttr.get(strings)
    ir.ArrayAttr.get(["a"])  # error: type-var
    ir.RankedTensorType.get([2], "f32")  # error: arg-type

def make() -> ir.Operation:
    return ir.Operation.create("a.b")

def rank(v: ir.Value) -> int:
    return v.type.rank

def downcast_by_the_bindings(v: ir.Value, op: ir.Operation, map: ir.AffineMap) -> list[int]:
    type = v.type
    type = ir.IntegerType.get(8)
    op.location = ir.Location.unknown()
    name: str = v.owner.name
    v.type.rnak  # error: union-attr
    v.type.shape + 1  # error: operator
    op.regoins  # error: attr-defined
    return [
        *v.type.shape,
        v.type.element_type.width,
        op.attributes["count"].value,
        int(op.attributes["count"]),
        *op.attributes["sizes"],
        len(op.opview.body.arguments),
        op.operands[0].arg_number,
        map.results[0].position,
    ]
"""


def test_mypy_accepts_right_uses_and_rejects_wrong_ones(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    result = run("mypy", "--strict", "program.py", cwd=tmp_path)
    lines = enumerate(PROGRAM.splitlines(), 1)
    expected = [(str(number), line.partition("# error: ")[2]) for number, line in lines if "# error" in line]
    assert errors(result) == expected, result.stdout


UPSTREAM_PROGRAM = """\
import mlir.dialects.arith
from mlir import ir
from mlir.dialects import arith, func
from mlir.dialects.linalg.opdsl import lang
from mlir.dialects.transform import structured

function = func.FuncOp("f", ([], []))
with ir.InsertionPoint(function.add_entry_block()):
    one: ir.Value = arith.ConstantOp(ir.IndexType.get(), 1).result
    text: ir.Value = "%0"
"""


def test_installing_the_stubs_adds_no_error_to_right_uses_of_upstreams_dialects(tmp_path):
    (site := tmp_path / "site").mkdir()
    (site / "mlir-stubs").symlink_to(STUBS / "mlir")
    (site / "mlir").symlink_to(Path(bindings.submodule("ir").__file__).parent)
    (tmp_path / "program.py").write_text(UPSTREAM_PROGRAM)
    result = run("mypy", "--strict", "program.py", cwd=tmp_path, MYPYPATH="", PYTHONPATH=str(site))
    assert errors(result) == [("10", "assignment")], result.stdout
