"""What a user's TableGen definitions tell of interfaces and effects, through `opbuild opt --builders`."""

import pytest

from opbuild.codegen.ods import tablegen
from tests.support import python

DEFINITIONS = """
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/LoopLikeInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def My_Dialect : Dialect { let name = "my"; }
def My_SwapOp : Op<My_Dialect, "swap"> {
  let arguments = (ins I32Attr:$count, Arg<AnyType, "", [MemRead]>, Arg<AnyType, "", [MemWrite]>:$newCell);
}
def My_HalfOp : Op<My_Dialect, "half", [Pure]> { let arguments = (ins I32:$in); let results = (outs I32:$out); }
def My_QuotientOp : Op<My_Dialect, "quotient", [NoMemoryEffect]> { let results = (outs I32:$out); }
def My_SecretOp : Op<My_Dialect, "secret", [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let results = (outs I32:$out);
}
def My_LoopOp : Op<My_Dialect, "loop", [DeclareOpInterfaceMethods<LoopLikeOpInterface>]> {
  let regions = (region AnyRegion:$body);
}
def My_GotoOp : Op<My_Dialect, "goto", [Terminator, DeclareOpInterfaceMethods<BranchOpInterface>]> {
  let arguments = (ins Variadic<AnyType>:$values);
  let successors = (successor AnySuccessor:$dest);
}
"""
INPUT = """func.func @f(%x: i32, %y: i32) {
  "my.swap"(%x, %y) {count = 1 : i32} : (i32, i32) -> ()
  %h = "my.half"(%x) : (i32) -> i32
  %q = "my.quotient"() : () -> i32
  %s = "my.secret"() : () -> i32
  "my.loop"() ({}) : () -> ()
  "my.goto"(%y)[^next] : (i32) -> ()
^next(%z: i32):
  return }"""
PASS = """
import opbuild
from opbuild import interfaces, rewrite

def describe(module):
    for op in opbuild.walk(module):
        if op.operation.name.startswith("my."):
            effects = (found := opbuild.effects(op)) and [f"{kind} {value.get_name()}" for kind, value in found]
            unknown = [each.__name__ for each in interfaces.unknown(op)]
            print(op.operation.name, effects, opbuild.is_pure(op), unknown)
    rewrite.remove_argument(next(opbuild.walk(module, interfaces.Branch)).edges[0].block.arguments[0])
    rewrite.simplify(module)
    print(*(f"{op.operation.name}/{len(opbuild.operands(op))}" for op in list(opbuild.walk(module))[2:-1]))
"""
EXPECTED = """\
my.swap ['read %arg0', 'write %arg1'] False []
my.half [] True []
my.quotient [] False []
my.secret None False []
my.loop None False ['Loop']
my.goto None False []
my.swap/2 my.secret/0 my.loop/0 my.goto/0
"""


@pytest.mark.skipif(not tablegen.default_includes(), reason="MLIR's .td files are not installed")
def test_definitions_are_read_as_far_as_they_go(tmp_path):
    (tmp_path / "My.td").write_text(DEFINITIONS)
    (tmp_path / "my_pass.py").write_text(PASS)
    assert python("-m", "opbuild", "generate", "My.td", "-o", "myops", cwd=tmp_path).returncode == 0
    flags = ("--builders", "myops", "--pass", "my_pass:describe", "-o", "out.mlir")
    run = python("-m", "opbuild", "opt", *flags, cwd=tmp_path, input=INPUT)
    assert (run.stderr, run.stdout) == ("", EXPECTED)
