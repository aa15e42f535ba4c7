"""Packages that `opbuild generate` made in format 3 keep working. If this fails, mend opbuild, not them.

They are of the same definitions as those of format 2, so the same program runs over them.
"""

import pkgutil
import shutil

import pytest

import opbuild
from opbuild import ir
from tests.compatibility.test_format2 import EXPECTED, HERE, USER
from tests.support import assert_ir, mypy, python


# The format has two ways for a function to build its op: through `_rt.build`, and through its spec.
@pytest.fixture(params=["format3", "format3_by_spec"])
def user(tmp_path, request):
    shutil.copytree(HERE / request.param, tmp_path / "format3")
    shutil.copytree(HERE / "format3_upstream", tmp_path / "format3_upstream")
    (tmp_path / "user.py").write_text(USER.read_text().replace("format2", "format3"))
    return tmp_path / "user.py"


def test_it_builds_the_same_ir_without_the_names_for_checkers(user):
    run = python("-W", "error", "-X", "importtime", user)
    assert run.returncode == 0, run.stderr
    assert "opbuild._format3.tensor" in run.stderr and "opbuild._format3.typing" not in run.stderr
    with opbuild.module() as module:
        module.context.allow_unregistered_dialects = True
        assert_ir(ir.Module.parse(run.stdout), EXPECTED)


def test_it_type_checks_the_same_way(user):
    marked = [number for number, line in enumerate(user.read_text().splitlines(), 1) if line.endswith("# rejected")]
    assert [(each.file, each.line) for each in mypy(user.name, cwd=user.parent)] == [("user.py", n) for n in marked]


def test_the_format_keeps_its_names():
    """Also those that the kept packages don't use."""
    for name in (HERE / "format3_names.txt").read_text().split():
        module, _, member = f"opbuild.{name}".rpartition(".")
        assert member in (found := pkgutil.resolve_name(f"{module}:")).__all__ and hasattr(found, member), name
