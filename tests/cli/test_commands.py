"""The commands that look ops up, and the demo."""

import argparse
import json
import os
import re
import subprocess
import sys
import textwrap

import pytest

import opbuild
from opbuild import ir, types
from opbuild._cli import main, show
from opbuild.dialects import arith
from tests.support import MAJOR, ROOT, arguments, assert_ir, python

SPLIT_HEADS = """
func.func @split_heads(%x: tensor<?x8xf32>) -> tensor<?x2x4xf32> {
  %zero = arith.constant 0 : index
  %batch = tensor.dim %x, %zero : tensor<?x8xf32>
  %heads = tensor.expand_shape %x [[0], [1, 2]] output_shape [%batch, 2, 4] : tensor<?x8xf32> into tensor<?x2x4xf32>
  return %heads : tensor<?x2x4xf32>
}
"""


@pytest.fixture
def run(capsys):
    def run(*command, status=0):
        assert main(command) == status
        out, err = capsys.readouterr()
        assert not (out if status else err)
        return out or err

    return run


def ods_ops():
    schemas = (json.loads(path.read_text()) for path in (ROOT / "dialects/schemas/22").glob("*.json"))
    return sorted(op["name"] for schema in schemas for op in schema["ops"])


def test_ops_lists_all_of_mlir_22_without_bindings():
    listed = python("-m", "opbuild", "ops", env={"OPBUILD_HOST": "absent"}).stdout.splitlines()
    assert listed == ods_ops()
    assert len(listed) == 2633


def test_ops_of_one_dialect(run):
    assert run("ops", "cf") == "cf.assert\ncf.br\ncf.cond_br\ncf.switch\n"
    assert run("ops", "async") == run("ops", "async_")
    assert ("tensor.pack" in run("ops", "tensor").split()) == (MAJOR == 19)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (("ops", "tensr"), "there is no dialect 'tensr'; did you mean tensor?"),
        (("ops", "../types"), "there is no dialect '../types'"),
        (("show", "tensor.padd"), "there is no op 'tensor.padd'; did you mean tensor.pad, "),
        (("show", "pad"), "did you mean tensor.pad, tosa.pad?"),
        (("show", "Tensor.Pad"), "did you mean tensor.pad"),
        (("show", "scf.for_"), "did you mean scf.for"),
        (("show", ""), "there is no op ''; `opbuild ops` lists what there is"),
    ],
)
def test_unknown_names_get_the_nearest(run, command, message):
    assert message in run(*command, status=1)


def test_show_lists_fields_and_the_function(run):
    text = " ".join(run("show", "arith.addi").split())
    assert "result Inferred result" in text
    assert "lhs Required operand" in text
    assert "overflow_flags Defaulted attribute" in text
    assert "arith.IntegerOverflowFlags has NONE, NSW, NUW" in text
    assert "Function: arith.addi( lhs: TensorValue | VectorValue | IndexValue | IntegerValue | int, rhs: " in text
    assert "On MLIR 22 this op is absent or different." in run("show", "tensor.pack")


def test_shows_chain_builds_the_op(run):
    chain = textwrap.dedent(run("show", "tensor.pad").partition("Builder:\n")[2])
    with arguments("tensor<4xf32>") as (source,):
        zero = arith.constant(0.0, types.f32())
        names = {"source": source, "low": [], "high": [], "static_low": [1], "static_high": [2]}
        names |= {"result_type": types.tensor([7], types.f32()), "region": lambda i: zero}
        exec(chain, names)
        assert (names["op"].operation.name, names["op"].mixed_high) == ("tensor.pad", [2])


def test_show_works_for_generated_and_handwritten_functions(capsys):
    dialects = ("affine", "arith", "async", "builtin", "cf", "func", "linalg", "memref", "scf", "tensor", "vector")
    ops = [name for name in ods_ops() if name.partition(".")[0] in dialects]
    for name in ops:
        show.run(argparse.Namespace(op=name, builders=[]))
    shown = capsys.readouterr().out
    assert shown.count("\nFunction:\n") == shown.count("\nBuilder:\n") == len(ops) > 300
    annotations = re.findall(r"^ +Takes (.*)", shown, re.MULTILINE) + re.findall(r"(?s)Function:(.*?)\n\n", shown)
    names = set(re.findall(r"(?<![\w.])(?:_|[A-Z])\w*", " ".join(annotations)))
    modules = [module for name, module in sys.modules.items() if re.match(r"opbuild\.dialects\.[^_]", name)]
    public = {name for module in (opbuild, *modules) for name in module.__all__}
    assert names - public == {"Callable", "False", "Literal", "Mapping", "None", "Sequence"}


def test_show_spells_out_aliases_and_type_variables(run):
    assert "upper_bound: int | IndexValue | IntegerValue," in run("show", "scf.for")
    matmul = " ".join(run("show", "linalg.matmul").split())
    assert re.search(r"outputs: Sequence\[TensorValue\][^)]*\) -> TensorValue", matmul)
    assert re.search(r"outputs: Sequence\[MemRefValue\][^)]*\) -> MatmulOperation", matmul)


def test_types_and_attributes_are_listed_and_shown(run):
    assert "!gpu.async.token" in run("ops", "gpu", "--types").split()
    assert {name[0] for name in run("ops", "gpu", "--attributes").split()} == {"#"}
    shown = run("show", "!llvm.array")
    assert shown == run("show", "llvm.array") == run("show", "llvm.array_type")
    assert "num_elements  Required: an integer." in shown
    assert "llvm.LLVMArrayTypeBuilder().element_type(element_type).num_elements(num_elements).build()" in shown
    for name in run("ops", "llvm", "--types", "--attributes").split():
        assert "\nFunction:\n" in run("show", name)


def test_show_does_not_call_a_pointer_a_vector(run):
    assert set(re.findall(r"base: (.*?),", run("show", "llvm.getelementptr"))) == {"Operand"}


def test_a_package_without_an_index_is_listed_and_shown():
    kept = {"PYTHONPATH": os.pathsep.join(map(str, (ROOT, ROOT / "tests" / "compatibility")))}
    listed = python("-m", "opbuild", "ops", "--builders", "format1", env=kept).stdout.split()
    assert {"kept.add", "kept.note", "tensor.pad"} < set(listed)
    shown = python("-m", "opbuild", "show", "kept.add", "--builders", "format1.kept", env=kept).stdout
    assert "Function:\n  kept.add(" in shown
    assert "from format1 import kept\n" in shown


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("command", ["opt", "lift -", "ops cf", "doctor"])
def test_a_full_disk_gets_one_line(command):
    with open("/dev/full", "wb") as full:
        line = [sys.executable, "-m", "opbuild", *command.split()]
        failed = subprocess.run(line, cwd=ROOT, input="", stdout=full, stderr=subprocess.PIPE, text=True)
    assert (failed.returncode, failed.stderr) == (
        1,
        "error: can't write the standard output: No space left on device\n",
    )


def test_demo(tmp_path):
    # A configuration that would hide the rejection.
    (tmp_path / "mypy.ini").write_text("[mypy]\nignore_errors = True\n")
    demo = python("-m", "opbuild", "demo", cwd=tmp_path)
    assert demo.returncode == 0, demo.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mypy.ini", "split_heads.mlir"]
    written = (tmp_path / "split_heads.mlir").read_text()
    with opbuild.module():
        assert_ir(ir.Module.parse(written), SPLIT_HEADS)
    assert textwrap.indent(written.strip(), "    ") in demo.stdout
    (error,) = (line.strip() for line in demo.stdout.splitlines() if ": error: " in line)
    assert error.endswith(""": error: "MissingField[Literal['reassociation']]" not callable  [operator]""")
    assert len(error) <= 120
    assert "Found 1 error" in demo.stdout


def test_demo_without_mypy(tmp_path):
    program = "import sys; sys.modules['mypy'] = None; from opbuild._cli import main; sys.exit(main(['demo']))"
    demo = python("-c", program, cwd=tmp_path)
    assert (demo.returncode, "`pip install mypy`" in demo.stdout) == (0, True)
    assert (tmp_path / "split_heads.mlir").exists()


def test_demo_that_cannot_write(run, tmp_path, monkeypatch):
    (tmp_path / "split_heads.mlir").mkdir()
    monkeypatch.chdir(tmp_path)
    assert "can't write split_heads.mlir" in run("demo", status=1)


@pytest.mark.parametrize("command", [("demo",), ("show", "tensor.pad")])
def test_commands_that_need_bindings_say_so(command, tmp_path):
    failed = python("-m", "opbuild", *command, cwd=tmp_path, env={"OPBUILD_HOST": "absent"})
    assert (failed.returncode, failed.stderr.startswith("error: opbuild can't use absent")) == (1, True)
