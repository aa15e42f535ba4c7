"""opbuild as users get it: built, installed outside the checkout, and used with no configuration."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import venv
import zipfile
from importlib.metadata import version
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ENVIRONMENT = {key: value for key, value in os.environ.items() if key not in ("PYTHONPATH", "MYPYPATH", "OPBUILD_HOST")}

USER = """\
import io

import opbuild
from mlir import ir
from mlir.dialects import arith
from opbuild import types
from opbuild.dialects import tensor


def use(module: ir.Module, x: opbuild.TensorValue, i: opbuild.IndexValue) -> None:
    tensor.DimOperationBuilder().source(x).index(i).build()
    tensor.DimOperationBuilder().source(x).build()  # rejected: Literal['index']
    tensor.dim(x, i)
    tensor.dim("x", i)  # rejected: "str"
    module.operation.write_bytecode(io.BytesIO())
    module.operation.write_bytcode(io.BytesIO())  # rejected: has no attribute
    arith.ConstantOp(types.index(), 0)
"""


def run(*command, cwd, status=0):
    done = subprocess.run([*map(str, command)], cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True, timeout=900)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def files(folder, pattern):
    return {path.relative_to(ROOT / folder).as_posix() for path in (ROOT / folder).rglob(pattern)}


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """The sdist, and the wheel that is built from it."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT, cwd=folder)
    return next(folder.glob("*.tar.gz")), next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def environment(tmp_path_factory, dist):
    """The programs of an environment with mypy and opbuild's extras, which are large, so all routes share them."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, with_pip=True)
    run(folder / "bin/pip", "install", f"{dist[1]}[mlir,generate,numpy]", f"mypy=={version('mypy')}", cwd=folder)
    return folder / "bin"


@pytest.fixture(scope="module", params=["wheel", "git", "editable"])
def scripts(request, environment, dist):
    """Those programs, with opbuild installed by one route. The Git route gets what is committed."""
    if request.param == "git" and not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("needs Git, and a clone")
    source = {"wheel": [dist[1]], "git": [f"git+{ROOT.as_uri()}"], "editable": ["--editable", ROOT]}[request.param]
    run(environment / "pip", "uninstall", "--yes", "opbuild", cwd=environment)
    run(environment / "pip", "install", *source, cwd=environment)
    return environment


def test_the_wheel_holds_the_package_its_data_and_the_stubs(dist):
    with zipfile.ZipFile(dist[1]) as wheel:
        names = set(wheel.namelist())
    metadata = {name for name in names if ".dist-info/" in name}
    assert names - metadata == {
        *(f"opbuild/{name}" for name in files("opbuild", "*.py") | files("opbuild", "*.pyi") | {"py.typed"}),
        *(f"opbuild/codegen/upstream_overrides/{name}" for name in files("dialects/overrides", "*.toml")),
        "opbuild/codegen/ods/manifest.toml",
        *(f"mlir-stubs/{name}" for name in files("stubs/mlir", "*.pyi") | {"py.typed"}),
    }
    assert {"LICENSE", "entry_points.txt"} < {Path(name).name for name in metadata}


def test_the_sdist_holds_the_sources_and_no_litter(dist):
    with tarfile.open(dist[0]) as sdist:
        paths = [Path(*Path(name).parts[1:]) for name in sdist.getnames()]
    needed = {"opbuild", "dialects", "stubs", "tests", "docs", "pyproject.toml", "Makefile", "README.md", "LICENSE"}
    allowed = {"PKG-INFO", ".gitignore", "CONTRIBUTING.md", "benchmarks", "environment.yml", "examples", "mypy.ini"}
    needed.add("CHANGELOG.md")
    assert needed <= {path.parts[0] for path in paths} <= needed | allowed
    assert [path for path in paths if re.search(r"__pycache__|_cache/|\.pyc$", path.as_posix())] == []


def test_demo(scripts, tmp_path):
    assert "MissingField[Literal['reassociation']]" in run(scripts / "opbuild", "demo", cwd=tmp_path)
    assert "tensor.expand_shape" in (tmp_path / "split_heads.mlir").read_text()


@pytest.mark.parametrize("scripts", ["wheel"], indirect=True)
def test_the_tutorial_runs_outside_the_checkout(scripts, tmp_path):
    page = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    blocks = re.findall(r"^```(python|\w+ output)\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)
    (tmp_path / "tutorial.py").write_text("\n".join(text for role, text in blocks if role == "python"), "utf-8")
    shown = "".join(text for role, text in blocks if role != "python")
    assert "[[3. 0.]" in shown
    assert run(scripts / "python", "tutorial.py", cwd=tmp_path).split() == shown.split()


def test_looking_ops_up(scripts, tmp_path):
    assert len(run(scripts / "opbuild", "ops", cwd=tmp_path).split()) == 2633
    assert "PadOperationBuilder()" in run(scripts / "opbuild", "show", "tensor.pad", cwd=tmp_path)


def test_generate_finds_the_manifest_and_the_overrides(scripts, tmp_path):
    run(scripts / "opbuild", "generate", "--upstream", "tensor", "-o", "mine", cwd=tmp_path)
    program = "import mine; print(hasattr(mine.ExpandShapeOperationBuilder, 'infer_result'))"
    assert run(scripts / "python", "-c", program, cwd=tmp_path) == "True\n"


def test_mypy_needs_no_configuration(scripts, tmp_path):
    (tmp_path / "user.py").write_text(USER)
    said = run(scripts / "mypy", "--strict", "--config-file=", "user.py", cwd=tmp_path, status=1)
    errors = dict(re.findall(r"^(\S+): error: (.*)", said, re.MULTILINE))
    lines = enumerate(USER.splitlines(), 1)
    expected = {f"user.py:{number}": line.partition("# rejected: ")[2] for number, line in lines if "#" in line}
    assert errors.keys() == expected.keys(), said
    assert all(expected[place] in message for place, message in errors.items()), said
