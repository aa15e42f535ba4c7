import io
import shutil
import subprocess
import sys
import sysconfig

import pytest

from opbuild._cli import _loading, main
from tests.rewrite.support import function, parse
from tests.support import MAJOR, ROOT, only_22, python

SOURCE = function("%a = arith.addi %x, %x : i32\n return %a : i32")
PASSES = """
import opbuild
from opbuild import ir, rewrite
from opbuild.dialects import arith, func

def subtract(module):
    return rewrite.apply(module, rewrite.pattern(arith.AddIOperation)(lambda op: arith.subi(op.lhs, op.rhs)))

def doubled(op: arith.AddIOperation):
    return arith.shli(op.lhs, 1)

def afresh(module):
    return ir.Module.parse("module @fresh {}")

def fails(module):
    raise KeyError("oops")

def breaks(module):
    next(opbuild.walk(module, func.ReturnOperation)).operation.erase()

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


def test_a_pattern_is_a_pass(opt):
    shifted = printed("%c = arith.constant 1 : i32\n %a = arith.shli %x, %c : i32\n return %a : i32")
    assert opt("in.mlir", "--pass", "my_passes:doubled") == (0, shifted, "")


def test_the_habits_of_mlir_opt_are_answered_with_the_option_to_use(opt, tmp_path, capfd):
    with pytest.raises(SystemExit, match="2"):
        opt("in.mlir", "--canonicalize")
    assert "--canonicalize; upstream's passes go in --pipeline" in capfd.readouterr().err
    (tmp_path / "in.mlir").write_text('"my.op"() : () -> ()')
    assert opt("in.mlir")[2].endswith("for a dialect of your own, give --builders MODULE\n")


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
        ("--pass", "my_passes:fails", 'my_passes.py", line 16, in fails'),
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


REPORTING = """
import opbuild
from opbuild import rewrite
from opbuild.dialects import arith

def notes(module):
    for op in opbuild.walk(module, arith.AddIOperation):
        opbuild.remark(op, "adds 2 numbers")
        opbuild.warning(op, "may overflow")

def complains(module):
    next(opbuild.walk(module, arith.AddIOperation)).operation.location.emit_error("no good")

def refuses(module):
    rewrite.apply(module, rewrite.pattern(arith.AddIOperation)(lambda op: []))
"""


@pytest.fixture
def reporting(opt, tmp_path):
    (tmp_path / "my_passes.py").write_text(PASSES + REPORTING)
    return opt


def test_diagnostics_name_the_input_and_an_error_fails_the_command(reporting, tmp_path):
    expected = "in.mlir:2:6: remark: adds 2 numbers\nin.mlir:2:6: warning: may overflow\n"
    assert reporting("in.mlir", "--pass", "my_passes:notes")[::2] == (0, expected)
    expected = "in.mlir:2:6: error: no good\nerror: --pass my_passes:complains failed\n"
    assert reporting("in.mlir", "--pass", "my_passes:complains", "-o", "out.mlir") == (1, "", expected)
    assert not (tmp_path / "out.mlir").exists()


@only_22
def test_upstreams_remarks_are_printed(opt, tmp_path):
    (tmp_path / "in.mlir").write_text("""module attributes {transform.with_named_sequence} {
      transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
        transform.debug.emit_remark_at %root, "seen" : !transform.any_op
        transform.yield } }""")
    assert opt("in.mlir", "--pipeline", "transform-interpreter")[::2] == (0, "in.mlir:1:1: remark: seen\n")


ADD = "%a = arith.addi %x, %x : i32"
NOTED = "// expected-remark@below {{adds}}\n// expected-warning @+1 {{overflow}}\n" + ADD


@pytest.mark.parametrize(
    ("body", "step", "complaint"),
    [
        (NOTED, "notes", ""),
        (ADD + "\n// expected-remark-re@-1 {{adds {{[[:digit:]]+}}}}\n// expected-warning@above {{may}}", "notes", ""),
        (ADD + " // expected-error {{no good}}", "complains", ""),
        (ADD + " // expected-error {{expects 1 value, got 0}}", "refuses", ""),
        (ADD + "\n// expected-error@+1 {{'arith.extsi' op}}\n arith.extsi %x : i32 to i8", "notes", ""),
        (ADD + "// expected-note {{previously defined}}\n" + ADD + "// expected-error {{redefinition}}", "notes", ""),
        (ADD + " // expected-remark {{adds}}", "notes", "in.mlir:2:6: error: unexpected warning: may overflow\n"),
        (NOTED + "// expected-error {{x}}", "notes", 'in.mlir:4:32: error: expected error "x" was not produced\n'),
        (ADD + " // expected-remark {{no good}}", "complains", "'error' diagnostic emitted when expecting a 'remark'"),
        (ADD + " // expected-error@unknown {{oops}}", "fails", "KeyError: 'oops'"),
    ],
)
def test_diagnostics_are_verified(reporting, tmp_path, body, step, complaint):
    (tmp_path / "in.mlir").write_text(function(f"{body}\n return %x : i32"))
    status, _, errors = reporting("in.mlir", "--verify-diagnostics", "--pass", f"my_passes:{step}")
    assert (status, bool(errors)) == (bool(complaint), bool(complaint)), errors
    assert complaint in errors


def test_each_part_has_its_own_expectations_and_others_may_be_let_pass(reporting, tmp_path):
    text = f"{function(NOTED + chr(10) + 'return %a : i32')}\n// -----\nnonsense // expected-error {{{{unknown}}}}"
    (tmp_path / "parts.mlir").write_text("\ufeff" + text, encoding="utf-8", newline="\r\n")
    assert reporting("parts.mlir", "-split-input-file", "-verify-diagnostics", "--pass", "my_passes:notes")[::2] == (
        0,
        "",
    )
    assert reporting("in.mlir", "--verify-diagnostics=only-expected", "--pass", "my_passes:notes")[::2] == (0, "")


def test_the_flags_that_print(opt):
    steps = ("--pass", "my_passes:subtract", "--pipeline", "cse")
    _, output, errors = opt(
        "in.mlir", *steps, "--mlir-print-ir-after-all", "--mlir-print-op-generic", "--trace-patterns"
    )
    assert output.startswith('"builtin.module"() (')
    assert (
        f"offered 1, declined 0, applied 1\n// -----// IR Dump After my_passes:subtract //----- //\n{output}" in errors
    )
    assert f"// -----// IR Dump {'After' if MAJOR > 19 else 'Before'} CSE (cse) " in errors
    assert f'loc("{"in.mlir" if MAJOR > 19 else "-"}":2:6)' in opt("in.mlir", "--mlir-print-debuginfo")[1]


def test_builders_make_a_dialect_known_and_checked(opt, tmp_path):
    flags = ("in.mlir", "--builders", "tests.interfaces.own_dialect")
    for text, complaint in [
        ('"own.roll"() : () -> i32', ""),
        ('"own.roll"() : () -> ()', "error: in.mlir:1: own.roll"),
        ('"own.typo"() : () -> ()', "error: in.mlir:1: own.typo is not an op of the bindings or of --builders"),
    ]:
        (tmp_path / "in.mlir").write_text(text)
        status, _, errors = opt(*flags)
        assert (status, errors[: len(complaint)]) == (bool(complaint), complaint)


@only_22
def test_a_pass_that_aborts_is_reported_in_one_line(tmp_path):
    text = """func.func @f() -> tensor<1xf32> { %p = ub.poison : f32
      %t = tensor.from_elements %p : tensor<1xf32>\n return %t : tensor<1xf32> }"""
    run = python("-m", "opbuild", "opt", "--pipeline", "canonicalize", "-o", tmp_path / "out.mlir", input=text)
    assert (run.returncode, run.stderr.count("\n"), list(tmp_path.iterdir())) == (1, 1, [])
    assert run.stderr.startswith("error: --pipeline canonicalize crashed MLIR (SIGABRT): Assertion ")
