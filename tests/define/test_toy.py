"""The example language against CPython, and the commands on its dialect."""

import pytest

from tests.support import ROOT, mypy, python

TOY = ROOT / "examples/toy"

AGAINST_CPYTHON = """
import itertools, language, opbuild.jit
from front_end import parse
from lowering import lower

source = language.SOURCE + '''
def signs(a: int, b: int) -> int:
    while a < 20:
        if b == 0:
            return a * 1 + 0
        if a % b == 1:
            step = 2
        else:
            step = 7 // 2
        a = a + step
        if a // b < -3:
            return -a
    return gcd(a, b)
'''
expected = {}
exec(source, expected)
program = parse(source)
assert "toy.get" in str(program)
lower(program)
assert "toy." not in str(program)
for name, *ranges in (("root", (-3, 0, 2, 9, 15), (0, 3, 12)), ("signs", range(-9, 9, 2), range(-3, 4))):
    compiled = opbuild.jit.compile(program, name)
    for case in itertools.product(*ranges):
        assert compiled(*case) == expected[name](*case), (name, case)
print("agrees")
"""

MODULE = """
func.func @f(%a: i64) -> i64 {
  %s = "toy.make"(%a) : (i64) -> !toy.struct<"One", ["x"], [i64]>
  %x = "toy.get"(%s) {index = INDEX : i64} : (!toy.struct<"One", ["x"], [i64]>) -> i64
  %y = "toy.arithmetic"(%x, %a) {operator = #toy.operator<mod>} : (i64, i64) -> i64
  "toy.jump"(%y)[^next] : (i64) -> ()
^next(%z: i64):
  return %z : i64
}
"""


def command(*arguments, input=None):
    return python("-m", "opbuild", *arguments, "--builders", "toy", cwd=TOY, input=input)


def test_it_gives_what_cpython_gives():
    pytest.importorskip("numpy")
    run = python("-c", AGAINST_CPYTHON, cwd=TOY)
    assert run.stdout == "agrees\n", run.stderr


def test_it_passes_mypy_with_no_escapes():
    # Each is named, as mypy is silent about a file that is only imported from where opbuild is installed.
    assert mypy(*sorted(path.name for path in TOY.glob("*.py")), cwd=TOY) == []
    assert not [path for path in TOY.glob("*.py") if "type: ignore" in path.read_text() or "cast(" in path.read_text()]


def test_ops_and_show():
    assert command("ops", "toy").stdout.split()[:3] == ["toy.arithmetic", "toy.choose", "toy.compare"]
    assert command("show", "toy.get").stdout.splitlines() == [
        "toy.get",
        "One member of a struct.",
        "",
        "Fields:",
        "  struct  Required operand: a !toy.struct.",
        "  index   Required attribute: an i64.",
        "  result  Inferred result: any type.",
        "",
        "Traits: PURE",
        "",
        "Hooks: infer, fold",
        "",
        "Class:",
        "  from toy import Get",
        "",
        "  Get(struct, index)",
    ]
    assert "  members  Required parameter: list[mlir.ir.Type]." in command("show", "toy.struct").stdout


def test_opt_verifies_and_folds():
    refused = command("opt", "-", input=MODULE.replace("INDEX", "9"))
    assert (refused.returncode, refused.stdout) == (1, "") and ":4:" in refused.stderr
    assert "toy.get: One has no member 9" in refused.stderr
    simplified = command("opt", "-", "--pass", "opbuild.rewrite:simplify", input=MODULE.replace("INDEX", "0"))
    assert "toy.arithmetic" in simplified.stdout and "toy.struct" not in simplified.stdout, simplified.stderr


def test_lift_calls_the_classes(tmp_path):
    text = MODULE.replace("INDEX", "0")
    program = command("lift", "-", "--no-locations", input=text).stdout
    for call in ('toy.Struct("One", ["x"], [i64]).type', "toy.Get(make, 0).result", "toy.Operator.MOD"):
        assert call in program
    assert python("-c", program, cwd=TOY).stdout.strip() == command("opt", "-", input=text).stdout.strip()
    (tmp_path / "toy.py").write_text((TOY / "toy.py").read_text())
    (tmp_path / "lifted_toy.py").write_text(program)
    assert mypy("lifted_toy.py", cwd=tmp_path) == []
