"""The example passes over any op: the numbers before and after, their types, and their lit suite."""

import importlib.util
import re
import shutil
import sysconfig

import numpy as np
import pytest

import opbuild
from examples.dead_arguments import remove_dead_arguments
from examples.hoist_invariants import hoist_invariants
from examples.integer_ranges import decide_comparisons
from examples.split_complex import split_complex
from opbuild import jit
from opbuild.dialects import arith
from opbuild.interfaces import Callee
from tests.rewrite.support import first, names, parse
from tests.support import ROOT, mypy, python

EXAMPLES = ROOT / "examples"
PASSES = [EXAMPLES / f"{name}.py" for name in ("hoist_invariants", "integer_ranges", "dead_arguments", "split_complex")]
FILECHECK = shutil.which("FileCheck") or shutil.which("FileCheck", path=f"{sysconfig.get_path('purelib')}/llvm/bin")


def transformed(text, run_pass, name, *calls):
    """The module after a pass, which must not have changed what a function returns."""
    module = parse(text)
    before = jit.compile(module, name)
    run_pass(module)
    after = jit.compile(module, name)
    np.testing.assert_equal([after(*each) for each in calls], [before(*each) for each in calls])
    return module


def test_hoisting():
    text = """func.func @f(%a: i32, %b: i32, %n: index) -> i32 {
      %one = arith.constant 1 : i32
      %r = affine.for %i = 0 to %n iter_args(%t = %a) -> i32 {
        %w = scf.while (%u = %t) : (i32) -> i32 {
          %more = arith.cmpi slt, %u, %b : i32
          scf.condition(%more) %u : i32
        } do { ^b(%u: i32):
          %square = arith.muli %a, %a : i32
          %step = arith.addi %square, %one : i32
          %next = arith.addi %u, %step : i32
          scf.yield %next : i32 }
        %q = arith.divsi %a, %b : i32
        %s = arith.subi %w, %q : i32
        affine.yield %s : i32 }
      return %r : i32 }"""
    module = transformed(text, hoist_invariants, "f", (3, 50, 4), (3, 0, 0))
    assert names(module)[3:6] == ["arith.muli", "arith.addi", "affine.for"]
    assert opbuild.parent(first(module, arith.DivSIOperation)).operation.name == "affine.for"


def test_ranges():
    text = (EXAMPLES / "lit" / "integer_ranges.mlir").read_text()
    module = transformed(text, decide_comparisons, "digits", (7, 5), (-3, 20), (2**31 - 1, 3))
    assert names(module).count("arith.cmpi") == 1


def test_dead_arguments():
    text = (EXAMPLES / "lit" / "dead_arguments.mlir").read_text()
    module = transformed(text, remove_dead_arguments, "outer", (4.0, 7))
    assert [len(each.inputs) for each in opbuild.walk(module, Callee)] == [1, 2]


def test_splitting():
    text = """func.func private @square(%z: complex<f64>) -> complex<f64> {
      %s = complex.mul %z, %z : complex<f64>\n return %s : complex<f64> }
    func.func @f(%x: f64, %y: f64, %n: index) -> (f64, f64) {
      %z = complex.create %x, %y : complex<f64>
      %r = affine.for %i = 0 to %n iter_args(%w = %z) -> complex<f64> {
        %s = func.call @square(%w) : (complex<f64>) -> complex<f64>\n affine.yield %s : complex<f64> }
      %re = complex.re %r : complex<f64>\n %im = complex.im %r : complex<f64>
      return %re, %im : f64, f64 }"""
    assert "complex" not in str(transformed(text, split_complex, "f", (1.0, 2.0, 3)))


def test_they_are_short_and_type_check_without_the_raw_bindings(tmp_path):
    assert mypy(*PASSES, cwd=tmp_path) == []
    for source in (each.read_text() for each in PASSES):
        assert source.count("\n") < 40
        assert not re.search(r"\bcast\(|ignore|\.operation\b|\bir\.\w+(\.\w+)?\(", source)


@pytest.mark.skipif(FILECHECK is None or not importlib.util.find_spec("lit"), reason="needs lit and FileCheck")
def test_the_lit_suite(tmp_path):
    run = python("-c", "from lit.main import main; main()", "-v", EXAMPLES / "lit", env={"LIT_OUTPUT": str(tmp_path)})
    assert run.returncode == 0, run.stdout + run.stderr
    assert "Passed: 3" in run.stdout
