import io
import shutil
import subprocess
import sys
import sysconfig

import pytest

from opbuild._cli import _loading, main
from tests.rewrite.support import function, parse
from tests.support import ROOT, python

SOURCE = function("%a = arith.addi %x, %x : i32\n return %a : i32")
PASSES = """
import opbuild
from opbuild import ir, rewrite
from opbuild.dialects import arith, func

def subtract(module):
    return rewrite.apply(module, rewrite.pattern(arith.AddIOperation)(lambda op: arith.subi(op.lhs, op.rhs)))

def afresh(module):
    return ir.Module.parse("module @fresh {}")

def fails(module):
    raise KeyError("oops")

def breaks(module):
    rewrite.erase(next(opbuild.walk(module, func.ReturnOperation)))

def needs_two(module, other): ...

def permissive():
    context = ir.Context()
    context.allow_unregistered_dialects = True
    return context

def no_context(): ...
"""
FILECHECK = shutil.which("FileCheck") or shutil.which("FileCheck", path=f"{sysconfig.get_path('purelib')}/llvm/bin")


@pytest.fixture
def opt(tmp_path, monkeypatch, capfd):
    """Runs the command in a folder that has in.mlir and my_passes.py, and gives its status, output and errors."""
    (tmp_path / "in.mlir").write_text(SOURCE)
    (tmp_path / "my_passes.py").write_text(PASSES)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield lambda *arguments: (main(["opt", *arguments]), *capfd.readouterr())
    _loading._import.cache_clear()
    sys.modules.pop("my_passes", None)


def printed(body):
    return str(parse(function(body))).rstrip() + "\n"


def test_passes_run_in_the_order_given(opt):
    mine, theirs = ("--pass", "my_passes:subtract"), ("--pipeline", "canonicalize,cse")
    assert opt("in.mlir", *mine, *theirs) == (0, printed("%z = arith.constant 0 : i32\n return %z : i32"), "")
    assert opt("in.mlir", *theirs, *mine) == (0, printed("%a = arith.subi %x, %x : i32\n return %a : i32"), "")


@pytest.mark.parametrize("pipeline", ["func.func(canonicalize)", "builtin.module(canonicalize{max-iterations=2})"])
def test_a_path_a_nested_pipeline_and_an_output_file(opt, tmp_path, pipeline):
    arguments = ("--pass", f"{tmp_path}/my_passes.py:subtract", "--pipeline", pipeline)
    assert opt("in.mlir", *arguments, "-o", "out.mlir") == (0, "", "")
    assert (tmp_path / "out.mlir").read_text() == printed("%z = arith.constant 0 : i32\n return %z : i32")


def test_a_pass_may_return_a_new_module(opt):
    assert opt("in.mlir", "--pass", "my_passes:afresh") == (0, "module @fresh {\n}\n", "")


def test_bytecode_is_read(opt, tmp_path):
    data = io.BytesIO()
    parse(SOURCE).operation.write_bytecode(data)
    (tmp_path / "in.mlirbc").write_bytes(data.getvalue())
    assert opt("in.mlirbc", "--split-input-file") == opt("in.mlir")


def test_bytecode_is_written(opt, tmp_path):
    assert opt("in.mlir", "--pass", "my_passes:subtract", "--emit-bytecode", "-o", "out.mlirbc") == (0, "", "")
    assert (tmp_path / "out.mlirbc").read_bytes().startswith(b"ML\xefR")
    assert opt("out.mlirbc") == opt("in.mlir", "--pass", "my_passes:subtract")
    (tmp_path / "in.mlir").write_text(f"{SOURCE}\n// -----\n{SOURCE}")
    complaint = "error: --emit-bytecode writes one module, but --split-input-file finds 2 parts\n"
    assert opt("in.mlir", "--split-input-file", "--emit-bytecode") == (1, "", complaint)


@pytest.mark.parametrize("home", ["my_passes", "my_passes.py"])
def test_the_input_is_read_in_the_users_context(opt, tmp_path, home):
    (tmp_path / "in.mlir").write_text('"my.op"() : () -> ()')
    assert opt("in.mlir", "--context", f"{home}:permissive") == (0, 'module {\n  "my.op"() : () -> ()\n}\n', "")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("my_passes", "expects my_module:my_function or path/to/file.py:my_function"),
        ("my_passes:subtract", "subtract must take no arguments"),
        ("my_passes:no_context", "expects the function to return an ir.Context, got None"),
    ],
)
def test_a_bad_context_is_refused(opt, text, message):
    assert opt("in.mlir", "--context", text) == (1, "", f"error: --context {text}: {message}\n")


def test_unknown_dialects_need_the_flag(opt, tmp_path):
    (tmp_path / "in.mlir").write_text('"my.op"() : () -> ()')
    assert opt("in.mlir")[0] == 1
    assert opt("in.mlir", "--allow-unregistered-dialect") == (0, 'module {\n  "my.op"() : () -> ()\n}\n', "")
    assert opt("in.mlir", "-allow-unregistered-dialect", "-split-input-file")[0] == 0


@pytest.mark.parametrize(
    ("flag", "text", "message"),
    [
        ("--pass", "cse", "expects my_module:my_pass or path/to/file.py:my_pass; upstream's passes go in --pipeline"),
        ("--pass", "nowhere:f", "No module named 'nowhere'"),
        ("--pass", "nowhere.py:f", "can't read nowhere.py"),
        ("--pass", "my_passes:absent", "my_passes has no absent"),
        ("--pass", "my_passes:needs_two", "needs_two must take one argument, the module"),
        ("--pass", "my_passes:fails", 'my_passes.py", line 13, in fails'),
        ("--pass", "my_passes:fails", "error: --pass my_passes:fails failed: KeyError: 'oops'"),
        ("--pass", "my_passes:breaks", "left the module invalid: in.mlir:2:6: block with no terminator"),
        ("--pipeline", "nope", "'nope' does not refer to a registered pass"),
        ("--pipeline", "transform-interpreter", "error: --pipeline transform-interpreter failed: "),
    ],
)
def test_a_failure_names_its_cause_and_writes_nothing(opt, tmp_path, flag, text, message):
    (tmp_path / "out.mlir").write_text("old")
    status, output, errors = opt("in.mlir", flag, text, "-o", "out.mlir")
    assert (status, output, (tmp_path / "out.mlir").read_text()) == (1, "", "old")
    assert message in errors


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_split_input_goes_on_after_a_bad_part(opt, tmp_path, start, newline):
    text = start + f"{SOURCE}\n// -----\n\nnonsense\n// -----\n{SOURCE}"
    (tmp_path / "parts.mlir").write_text(text, encoding="utf-8", newline=newline)
    status, output, errors = opt("parts.mlir", "--split-input-file")
    one = opt("in.mlir")[1]
    assert (status, output) == (1, f"{one}// -----\n// -----\n{one}")
    assert errors.startswith("error: parts.mlir:7:1: ")
    assert opt("parts.mlir", "--split-input-file", "-o", "out.mlir")[0] == 1
    assert not (tmp_path / "out.mlir").exists()


LIT = """// CHECK-LABEL: func @f
// CHECK-NEXT: %[[EMPTY:.*]] = tensor.empty() : tensor<4xf32>
// CHECK-NEXT: %[[HALF:.*]] = tensor.insert_slice %arg0 into %[[EMPTY]][0] [2] [1]
// CHECK-NEXT: tensor.insert_slice %arg0 into %[[HALF]][2] [2] [1]
func.func @f(%a: tensor<2xf32>) -> tensor<4xf32> {
  %0 = tensor.concat dim(0) %a, %a : (tensor<2xf32>, tensor<2xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

// CHECK: // -----
// CHECK: func private @f
func.func private @f()
"""


@pytest.mark.skipif(FILECHECK is None, reason="needs FileCheck")
def test_the_standard_streams_under_filecheck(tmp_path):
    (tmp_path / "test.mlir").write_text(LIT)
    lower = f"{ROOT}/examples/lower_concat.py:lower_concat"
    run = python("-m", "opbuild", "opt", "-", "--split-input-file", "--pass", lower, "-o", "-", input=LIT)
    assert (run.returncode, run.stderr) == (0, "")
    for text, status in ((run.stdout, 0), (run.stdout.replace("[2] [2]", "[1] [2]"), 1)):
        check = subprocess.run([FILECHECK, tmp_path / "test.mlir"], input=text, text=True, capture_output=True)
        assert check.returncode == status, check.stderr
