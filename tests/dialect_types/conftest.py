import importlib
import sys
from pathlib import Path

import pytest

import opbuild
from opbuild._cli import main
from opbuild.codegen.ods import tablegen

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def kit_folder(tmp_path_factory):
    """A folder on the path, with the package that Kit.td gives."""
    if not tablegen.default_includes():
        pytest.skip("MLIR's .td files are not installed")
    folder = tmp_path_factory.mktemp("definitions")
    assert main(["generate", f"{HERE}/Kit.td", "--formats", f"{HERE}/kit.toml", "-o", f"{folder}/kit_ops"]) == 0
    sys.path.insert(0, str(folder))
    yield folder
    sys.path.remove(str(folder))


@pytest.fixture
def context():
    with opbuild.module() as module:
        yield module.context


@pytest.fixture
def kit(kit_folder, context):
    context.allow_unregistered_dialects = True
    return importlib.import_module("kit_ops.kit")
