"""`opbuild lift`, and the reading of users' files that it shares with `opbuild opt`."""

import io
import os
import sys

import pytest

from opbuild import BuildError
from opbuild._cli import main
from opbuild._files import parsing
from opbuild._host import bindings
from tests.lift.samples import ANY_VERSION, lifted, nested, parsed
from tests.support import ROOT, generic, python

TEXT = ANY_VERSION["blobs"]


@pytest.fixture
def lift(tmp_path, capsysbinary, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def command(data, *options):
        (tmp_path / "in.mlir").write_bytes(data)
        status = main(["lift", "in.mlir", *options])
        output, errors = capsysbinary.readouterr()
        return status, output.decode(), errors.decode()

    return command


def bytecode(text):
    data = io.BytesIO()
    parsed(text).operation.write_bytecode(data)
    return data.getvalue()


@pytest.mark.parametrize(
    "data",
    [TEXT.encode(), TEXT.encode("utf-8-sig"), TEXT.replace("\n", "\r\n").encode(), bytecode(TEXT)],
    ids=["clean", "BOM", "CRLF", "bytecode"],
)
def test_each_form_of_a_file_gives_the_same_program(lift, data):
    assert lift(data) == (0, lifted(TEXT), "")


def test_a_pipeline_from_text_to_the_same_text(tmp_path):
    text = ANY_VERSION["odd text"]
    plain_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    program = python("-m", "opbuild", "lift", "-", input=text.encode(), text=False, env=plain_locale)
    (tmp_path / "out.py").write_bytes(program.stdout)
    assert python(tmp_path / "out.py").stdout == str(parsed(text))


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (b"\n\nfunc.func @f( {", "in.mlir:3:14: expected"),
        (b"func.func @f() -> i32 {\r\n return\r\n}", "in.mlir:2:2: func.return: has 0 operands"),
        (b"\n\xff\xfe", "in.mlir:2:1: unexpected character"),
        (b"\n#a = " + b"[" * 100_000, "in.mlir:2:518: brackets are nested more than 512 deep"),
        (nested(101).encode(), "in.mlir: regions are nested more than 100 deep"),
        (bytecode(TEXT)[:40], "in.mlir: "),
        (b"#a = affine_map<(d0) -> (" + b"-" * 500_000 + b"d0)>", "in.mlir: reading it would crash MLIR"),
    ],
    ids=["syntax", "verifier", "not text", "brackets", "regions", "cut bytecode", "parser overflow"],
)
def test_bad_input_gets_its_line_and_leaves_the_output(lift, tmp_path, data, complaint):
    (tmp_path / "out.py").write_text("kept")
    status, output, errors = lift(data, "-o", "out.py")
    assert (status, output) == (1, "")
    assert errors.startswith(f"error: {complaint}")
    assert (tmp_path / "out.py").read_text() == "kept"


def test_the_input_is_never_overwritten(lift, tmp_path):
    assert lift(TEXT.encode(), "-o", "./in.mlir")[0] == 1
    assert (tmp_path / "in.mlir").read_text() == TEXT


def test_files_that_cant_be_read(tmp_path, monkeypatch):
    for path in (tmp_path, tmp_path / "absent.mlir"):
        with pytest.raises(BuildError, match="can't read"):
            parsing.read_input(str(path))
    monkeypatch.setattr(parsing, "MAX_INPUT_BYTES", 1000)
    with pytest.raises(BuildError, match="/dev/zero has more than 1000 bytes"):
        parsing.read_input("/dev/zero")


def test_brackets_in_strings_and_comments_are_not_nesting():
    text = f'// {"(" * 600}\nmodule attributes {{a.b = "{"[" * 600}"}} {{}}'
    assert generic(parsing.parse_module(text.encode(), "a", bindings.new_context())) == generic(parsed(text))


def test_no_locations(lift):
    text = b'func.func private @f() loc("a.py":1:2)'
    assert 'loc=ir.Location.file("a.py", 1, 2)' in lift(text)[1]
    assert "loc=" not in lift(text, "--no-locations")[1]


def test_the_style_is_chosen(lift):
    assert lift(TEXT.encode(), "--style", "functions") == (0, lifted(TEXT, style="functions"), "")


@pytest.mark.parametrize("home", ["mine", "mine.py"])
def test_the_program_runs_in_the_context_that_the_input_was_read_in(tmp_path, home):
    function = "def context():\n    print('made', file=sys.stderr)\n    return ir.Context()"
    (tmp_path / "mine.py").write_text(f"import sys\nfrom opbuild import ir\n{function}")
    text = ANY_VERSION["slices"]
    program = python("-m", "opbuild", "lift", "-", "--context", f"{home}:context", input=text, cwd=tmp_path)
    (tmp_path / "out.py").write_text(program.stdout)
    rebuilt = python("out.py", cwd=tmp_path)
    assert (program.stderr, rebuilt.stderr, rebuilt.stdout) == ("made\n", "made\n", str(parsed(text)))


@pytest.mark.parametrize("name", ["absent.package", "", ".relative", "mypkg/ops"])
def test_builders_must_be_a_generated_package(lift, name):
    status, _, errors = lift(b"", "--builders", name)
    assert (status, errors[:17]) == (1, "error: --builders")


def test_builders_that_raise_are_reported_with_their_own_line(lift, tmp_path, monkeypatch):
    (tmp_path / "faulty_builders.py").write_text("\nundefined")
    monkeypatch.syspath_prepend(tmp_path)
    status, _, errors = lift(b"", "--builders", "faulty_builders")
    assert status == 1 and 'faulty_builders.py", line 2' in errors
    assert "error: --builders faulty_builders: NameError: name 'undefined' is not defined" in errors


def test_builders_must_define_something():
    run = python("-m", "opbuild", "lift", "-", "--builders", "json", input="")
    assert (run.returncode, run.stderr.partition(",")[0]) == (1, "error: --builders: json defines no dialect")


def test_generated_builders_are_used_for_an_unknown_dialect(tmp_path):
    (tmp_path / "in.mlir").write_text(
        """func.func @f(%a: i32) {
          %0 = "kept.add"(%a, %a) : (i32, i32) -> i32
          "kept.note"() <{order = 4 : i64, names = ["a"]}> : () -> ()
          return
        }"""
    )
    path = {"PYTHONPATH": f"{ROOT}{os.pathsep}{ROOT / 'tests' / 'compatibility'}"}
    program = python("-m", "opbuild", "lift", "in.mlir", "--builders", "format1", cwd=tmp_path, env=path)
    assert "from format1 import kept" in program.stdout, program.stderr
    assert "kept.NoteOperationBuilder().order(kept.Order.DOWN)" in program.stdout
    rebuilt = python("-c", program.stdout, env=path)
    assert '"kept.note"() {names = ["a"], order = 4 : i64}' in rebuilt.stdout, rebuilt.stderr
