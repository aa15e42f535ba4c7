"""Dialects stand alone, and don't clash."""

import os
import re

import pytest

from tests.support import ROOT, python

DIALECTS = sorted(path.stem for path in (ROOT / "opbuild/dialects").glob("[!_]*.py"))

# The child of a fork has the runtime already loaded, and no dialect.
EACH_ALONE = """
import importlib, os, sys
import opbuild._format3

for name in sys.argv[1:]:
    if not os.fork():
        importlib.import_module(f"opbuild.dialects.{name}")
        loaded = [each[17:] for each in sys.modules if each.startswith("opbuild.dialects.") and each[17] != "_"]
        print(*loaded, flush=True)
        os._exit(0)
    os.wait()
"""


@pytest.fixture(scope="module")
def compiled_once(tmp_path_factory):
    """Variables under which the first import compiles afresh, so that its warnings show, and later ones are quick."""
    return {"PYTHONPYCACHEPREFIX": str(tmp_path_factory.mktemp("bytecode")), "PYTHONDONTWRITEBYTECODE": ""}


@pytest.mark.parametrize("order", [DIALECTS, DIALECTS[::-1]], ids=["forwards", "backwards"])
def test_all_import_without_warnings(order, compiled_once):
    run = python("-W", "error", "-c", f"from opbuild.dialects import {', '.join(order)}", env=compiled_once)
    assert (run.returncode, run.stderr, len(order)) == (0, "", 49)


def test_importing_one_loads_no_other(compiled_once):
    run = python("-c", EACH_ALONE, *DIALECTS, env=compiled_once)
    assert run.stdout.splitlines() == DIALECTS, run.stderr


def test_type_checking_one_reads_no_other(tmp_path):
    """mypy also follows the imports that don't run: those within functions, or under TYPE_CHECKING."""
    (tmp_path / "user.py").write_text("import opbuild\nfrom opbuild.dialects import arith\n")
    search = {"MYPYPATH": f"{ROOT}{os.pathsep}{ROOT / 'stubs'}", "PYTHONPATH": ""}
    run = python("-m", "mypy", "--config-file=", "--verbose", "user.py", cwd=tmp_path, env=search)
    assert set(re.findall(r"opbuild\.dialects\.([a-z]\w*)", run.stderr)) == {"arith"}


def dialect_of(path):
    return path.stem if path.parent.name in ("dialects", "rules") else path.parent.name


def test_no_dialect_or_rule_names_another_dialect_in_an_import():
    """With the test above, which covers the runtime, this extends to every dialect what mypy shows for one."""
    sources = [*(ROOT / "opbuild/dialects").glob("*.py"), *(ROOT / "opbuild/rules").rglob("*.py")]
    imports = re.compile(
        r"^ *(?:from|import) opbuild\.(?:dialects|rules|_format3)(?:\.| import )([a-z]\w*)", re.MULTILINE
    )
    named = {(dialect_of(path), name) for path in sources for name in imports.findall(path.read_text(encoding="utf-8"))}
    assert ("arith", "arith") in named
    assert [(source, name) for source, name in named if name in DIALECTS and name != source] == []
