"""`opbuild generate`: what it takes, what it refuses, and how it treats the output folder."""

import json
import shutil
from pathlib import Path

import pytest

from opbuild._errors import BuildError
from opbuild.codegen import output
from opbuild.codegen.ods import tablegen
from opbuild.codegen.package import HEADER
from tests.support import MAJOR, python

FIXTURES = Path(__file__).parent / "fixtures"
ARITY, ENUMS, NAMES = (FIXTURES / f"{name}.td" for name in ("arity", "enums", "names"))


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_the_output_depends_only_on_the_definitions(generate, tmp_path):
    status, printed = generate(ENUMS, ARITY, "-o", tmp_path / "a")
    assert (status, printed.splitlines()[0]) == (0, f"wrote {tmp_path / 'a'}: toy (4 ops, 2 attributes)")
    for name in ("base.td", "arity.td"):
        (tmp_path / name).write_text((FIXTURES / name).read_text(), encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "enums.json").write_text(json.dumps(tablegen.dump(ENUMS, tablegen.default_includes())))
    # In another process, so with other hashes, and with no bindings to be had.
    command = ("-m", "opbuild", "generate", "arity.td", "enums.json", "-o", "deep/er/b")
    assert python(*command, cwd=tmp_path, env={"OPBUILD_HOST": "absent"}).returncode == 0
    assert contents(tmp_path / "a") == contents(tmp_path / "deep/er/b")
    assert all(b"\n_OPBUILD_FORMAT = 3\n" in text for text in contents(tmp_path / "a").values())


def test_a_sole_dialect_is_also_at_the_top_of_its_package(generate, tmp_path):
    generate(ENUMS, "-o", tmp_path / "mypkg/ops")
    program = "from mypkg.ops import EnumsOperationBuilder, Order, enums, toy; print(toy.enums is enums, Order.UP)"
    assert python("-c", program, cwd=tmp_path).stdout == "True Order.UP\n"


def test_choosing_dialects(generate, tmp_path):
    generate(ARITY, NAMES, "--dialect", "odd", "-o", tmp_path)
    assert sorted(contents(tmp_path)) == ["__init__.py", "_index.py", "odd.py"]
    # The function of odd.odd doesn't hide the module.
    program = f"from {tmp_path.name} import odd; print(odd.odd.__name__)"
    assert python("-B", "-c", program, cwd=tmp_path.parent).stdout == "odd\n"
    status, said = generate(ARITY, NAMES, "--dialect", "even", "-o", tmp_path)
    assert (status, said) == (1, "error: there are no ops of the dialect even, only of odd, toy\n")


UPSTREAM_PROGRAM = """
import opbuild
from opbuild import types
from mine import scf, tensor

with opbuild.module() as module:
    @opbuild.function(types.tensor([8], types.f32()))
    def f(x):
        return tensor.expand_shape(x, [[0, 1]], [2, 4])

print(hasattr(tensor, "pack"), "into tensor<2x4xf32>" in str(module))
"""


def test_upstream_at_the_installed_version_with_its_overrides(generate, tmp_path):
    assert generate("--upstream", "tensor", "scf", "-o", tmp_path / "mine")[0] == 0
    run = python("-W", "error", "-c", UPSTREAM_PROGRAM, cwd=tmp_path)
    assert run.stdout == f"{MAJOR == 19} True\n", run.stderr
    root = tablegen.default_includes()[0] / "mlir/Dialect/Tensor/IR/TensorOps.td"
    generate(root, "-o", tmp_path / "by_root")
    assert (tmp_path / "by_root/tensor.py").read_text() == (tmp_path / "mine/tensor.py").read_text()


def test_check_reports_drift_and_changes_nothing(generate, tmp_path):
    folder = tmp_path / "ops"
    assert generate(ARITY, "-o", folder, "--check")[0] == 1
    assert not folder.exists()
    generate(ARITY, "-o", folder)
    # As Git may check it out on Windows.
    (folder / "toy.py").write_text((folder / "toy.py").read_text(), newline="\r\n")
    assert generate(ARITY, "-o", folder, "--check") == (0, f"{folder} is up to date\n")
    before = contents(folder)
    states = {"__init__": "out of date", "_index": "out of date", "odd": "missing", "toy": "stale"}
    report = "".join(f"{state}: {folder / name}.py\n" for name, state in states.items())
    assert generate(NAMES, "-o", folder, "--check") == (1, report)
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("def Broken : Nowhere;", (), "Ops.td:1:14: error: Couldn't find class 'Nowhere'"),
        ('include "Gone.td"', (), "find include file 'Gone.td'"),
        ('include "base.td"', (), "there are no ops in "),
        ("", (), "there are no ops in "),
        ('include "base.td"\ndef Bad : Toy_Op<"bad"> { let arguments = (ins AnyRegion:$x); }', (), "toy.bad: x is"),
        ('include "arity.td"', ("-I", "gone"), "the include folder gone does not exist"),
        ('include "arity.td"', ("--tblgen", "gone"), "gone is not a program"),
        ('include "arity.td"', ("--upstream", "tensr"), "has no dialect tensr; it has acc, "),
        ('include "arity.td"', ("--tensorflow",), "--tensorflow can't be combined"),
    ],
)
def test_bad_input_leaves_the_old_package(generate, tmp_path, source, options, message):
    output.write(tmp_path / "ops", {"__init__.py": f"{HEADER}\n", "old.py": f"{HEADER}\n"})
    before = contents(tmp_path / "ops")
    (tmp_path / "Ops.td").write_text(source)
    status, said = generate(tmp_path / "Ops.td", "-o", tmp_path / "ops", *options)
    assert (status, said[:7]) == (1, "error: ")
    assert message in said
    assert contents(tmp_path / "ops") == before


def test_missing_td_files_name_the_extra(generate, tmp_path, monkeypatch):
    monkeypatch.setattr(tablegen, "default_includes", list)
    assert "install opbuild's `generate` extra" in generate(ARITY, "-o", tmp_path / "ops")[1]


OWN_TYPE = """
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
def Own_Dialect : Dialect { let name = "own"; }
def Own_Bit : TypeDef<Own_Dialect, "Bit"> { let mnemonic = "bit"; }
def Own_NewOp : Op<Own_Dialect, "new"> { let results = (outs Own_Bit:$bit); }
def Own_ReadOp : Op<Own_Dialect, "read"> {
  let arguments = (ins Own_Bit:$bit);
  let results = (outs I1:$value, Optional<F32>:$odds);
}
"""
USES_OWN_TYPE = """
import opbuild
from opbuild import types
from own_ops import own
with opbuild.module() as module:
    module.context.allow_unregistered_dialects = True
    print(own.new().type, own.read.__annotations__["return"].endswith("| None]"))
    try:
        own.read(own.read(own.new(), types.i1())[0], types.i1())
    except opbuild.BuildError as error:
        print(error)
"""


def test_a_type_without_parameters_is_known_by_its_mnemonic(generate, tmp_path):
    (tmp_path / "Own.td").write_text(OWN_TYPE)
    assert generate(tmp_path / "Own.td", "-o", tmp_path / "own_ops")[0] == 0
    run = python("-c", USES_OWN_TYPE, cwd=tmp_path)
    assert run.stdout == "!own.bit True\nown.read: bit expects !own.bit, got i1\n", run.stderr


def test_bad_outputs_and_no_input(generate, tmp_path):
    (tmp_path / "file").write_text("mine")
    assert "Not a directory" in generate(ARITY, "-o", tmp_path / "file")[1]
    assert "Not a directory" in generate(ARITY, "-o", tmp_path / "file/ops")[1]
    assert "-o expects the folder of a package" in generate(ARITY, "-o", tmp_path / "ops.py")[1]
    for name in ("my-ops", "2ops", "async"):
        assert "-o expects a folder that Python can import" in generate(ARITY, "-o", tmp_path / name)[1]
    assert "generate expects a .td file" in generate("-o", tmp_path / "ops")[1]
    assert contents(tmp_path) == {"file": b"mine"}


def package(**texts):
    return {f"{name}.py": f"{HEADER}\n{text}" for name, text in texts.items()}


def test_only_generated_files_are_replaced_or_removed(tmp_path):
    output.write(tmp_path, package(a="old", b="old"))
    (tmp_path / "mine.py").write_bytes(b"# caf\xe9\n")
    shutil.copy(tmp_path / "b.py", tmp_path / "b.py.orig")
    (tmp_path / "link.py").symlink_to("b.py.orig")
    (tmp_path / "folder.py").mkdir()
    output.write(tmp_path, package(a="new", c="new"))
    before = contents(tmp_path)
    assert sorted(before) == ["a.py", "b.py.orig", "c.py", "folder.py", "link.py", "mine.py"]
    assert before["a.py"].endswith(b"new")
    for name in ("mine", "link", "folder"):
        with pytest.raises(BuildError, match=f"{name}.py was not generated by opbuild"):
            output.write(tmp_path, package(a="newer", **{name: "newer"}))
        assert contents(tmp_path) == before


@pytest.mark.parametrize("moves", [1, 2, 3, 4])
def test_an_interrupted_write_is_undone(tmp_path, monkeypatch, moves):
    output.write(tmp_path, package(a="old", b="old"))
    before, rename, done = contents(tmp_path), Path.rename, []

    def interrupting(source, target):
        done.append(rename(source, target))
        if len(done) == moves:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupting)
    with pytest.raises(KeyboardInterrupt):
        output.write(tmp_path, package(a="new", c="new"))
    assert contents(tmp_path) == before


def test_a_failed_first_write_leaves_no_folder(tmp_path):
    with pytest.raises(BuildError, match=r"can't write to .*: File name too long"):
        output.write(tmp_path / "mypkg/ops", package(a="", **{"b" * 300: ""}))
    assert contents(tmp_path) == {}
