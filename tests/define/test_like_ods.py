"""One dialect, in Python and in a .td with hooks, gives the same IR and the same refusals."""

import shutil

import pytest

from tests.support import ROOT, mypy, python

IN_PYTHON = """
from opbuild import VerificationError, define, ir, producer

dialect = define.Dialect("ring")

class Residue(define.Type, dialect=dialect, name="residue"):
    modulus: int

SAME = define.Trait.SAME_OPERANDS_AND_RESULT_TYPE

class Negate(define.Op, dialect=dialect, name="negate", traits=[define.Trait.PURE, SAME]):
    input: ir.Value = define.operand(Residue)
    result: define.Result = define.inferred(Residue)

    def fold(self):
        inner = producer(self.input, Negate)
        return None if inner is None else inner.input

class Reduce(define.Op, dialect=dialect, name="reduce", traits=[define.Trait.PURE]):
    input: ir.Value = define.operand(Residue)
    modulus: int
    result: define.Result = define.inferred(Residue)

    def infer(self):
        return Residue(self.modulus).type

    def verify(self):
        whole = Residue.read(self.input.type).modulus
        if self.modulus <= 0 or whole % self.modulus:
            raise VerificationError(f"modulus expects a divisor of {whole}, got {self.modulus}")

residue, negate, reduce = lambda modulus: Residue(modulus).type, Negate, Reduce
"""
IN_ODS = """
import hooks
from ring_ops import ring as dialect
residue, negate, reduce = dialect.residue_type, dialect.negate, dialect.reduce
"""
USE = """
import re
import opbuild
from opbuild import I32, ir, rewrite

def attempt(action):
    try:
        action()
    except opbuild.BuildError as error:
        # Each spells a constraint in its own words.
        print(type(error).__name__, re.sub("expects a !ring", "expects !ring", str(error)))

with opbuild.module(dialects=[dialect]) as module:
    @opbuild.function(residue(12), I32)
    def f(x, n):
        for action in (
            lambda: negate(n), lambda: negate(x, result=residue(5)), lambda: reduce(x, 5), lambda: reduce(x, "4"),
            lambda: reduce(x, 4, result=residue(3)), lambda: reduce(x, 4, result=I32), lambda: reduce(x, None),
        ):
            attempt(action)
        reduce(x, 6)
        return reduce(negate(negate(x)), 4), reduce(x, 4)

print(module)
spoilt = ir.Module.parse(str(module).replace("modulus = 6", "modulus = 5").replace("<6>", "<5>"), module.context)
attempt(lambda: opbuild.emit(spoilt, "out.mlir"))
rewrite.simplify(module)
print(module)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ring")
    shutil.copytree(ROOT / "examples/ring", folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("ring_ops"))
    generated = python("-m", "opbuild", "generate", "Ring.td", "-o", "ring_ops", cwd=folder)
    assert generated.returncode == 0, generated.stderr
    return folder


def test_both_give_the_same(folder):
    ours, theirs = (python("-c", definition + USE, cwd=folder) for definition in (IN_PYTHON, IN_ODS))
    assert (ours.stderr, theirs.stderr) == ("", "")
    assert ours.stdout == theirs.stdout
    assert ours.stdout.count("Error ") == 8 and ours.stdout.count("expects a divisor of 12, got 5") == 2
    assert ours.stdout.rpartition("module {")[2].count('"ring.') == 1


def test_the_example_runs_and_type_checks(folder):
    run = python("hooks.py", cwd=folder)
    assert '"ring.reduce"(%arg0) {modulus = 4 : i64} : (!ring.residue<12>) -> !ring.residue<4>' in run.stdout, (
        run.stderr
    )
    assert mypy("hooks.py", cwd=folder) == []
