"""Where `emit` writes, and who may read it."""

import os
import stat
import subprocess
import sys

import pytest

import opbuild
from opbuild import BuildError
from opbuild._files import writing
from tests.support import ROOT

EMPTY = "module {\n}\n"


@pytest.fixture
def module():
    with opbuild.module() as module:
        return module


@pytest.mark.parametrize(
    ("path", "stream"),
    [
        ("/dev/stdout", "stdout"),
        ("/dev/stderr", "stderr"),
        ("/dev/fd/1", "stdout"),
        ("link", "stdout"),
        pytest.param("/proc/self/fd/1", "stdout", marks=pytest.mark.skipif(sys.platform != "linux", reason="/proc")),
    ],
)
def test_a_standard_stream_gets_the_text_in_its_turn(tmp_path, path, stream):
    program = f"""
import sys, opbuild
with opbuild.module() as module:
    print("// header", end=";", file=sys.{stream})
    opbuild.emit(module, {path!r})
    print("// footer", file=sys.{stream})
"""
    (tmp_path / "link").symlink_to("/dev/stdout")
    with open(tmp_path / "out", "w") as out:
        environment = {**os.environ, "PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": ""}
        subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True, **{stream: out})
    assert (tmp_path / "out").read_text() == f"// header;{EMPTY}// footer\n"


def test_a_descriptor_keeps_its_position_and_stays_open(module, tmp_path):
    with open(tmp_path / "out", "wb", buffering=0) as out:
        out.write(b"// before\n")
        opbuild.emit(module, f"/dev/fd/{out.fileno()}")
        out.write(b"// after\n")
    assert (tmp_path / "out").read_text() == f"// before\n{EMPTY}// after\n"


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666, 0o755])
def test_the_text_is_never_more_open_than_its_target(tmp_path, mode):
    (target := tmp_path / "out").touch()
    target.chmod(mode)
    seen = []
    writing.write(target, lambda stream: seen.append(stat.S_IMODE(os.fstat(stream.fileno()).st_mode)))
    assert seen[0] & ~mode == 0
    assert stat.S_IMODE(target.stat().st_mode) == mode


def test_a_new_file_is_as_open_as_any_other(module, tmp_path):
    (tmp_path / "other").touch()
    opbuild.emit(module, tmp_path / "out")
    assert (tmp_path / "out").stat().st_mode == (tmp_path / "other").stat().st_mode


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_file_keeps_its_owners(module, tmp_path):
    (target := tmp_path / "out").touch(0o640)
    os.chown(target, 1234, 5678)
    opbuild.emit(module, target)
    assert (target.stat().st_uid, target.stat().st_gid, target.read_text()) == (1234, 5678, EMPTY)


@pytest.mark.parametrize("path", ["folder/", "folder/.", "folder/..", "file/", "folder/../out", "to-folder", "loop"])
def test_a_path_that_names_no_file_is_refused(module, tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").write_text("before")
    os.symlink("folder/", "to-folder")
    os.symlink("loop", "loop")
    with pytest.raises(BuildError, match=f"can't write {path}: "):
        opbuild.emit(module, path)
    assert sorted(os.listdir()) == ["file", "loop", "to-folder"]
    assert (tmp_path / "file").read_text() == "before"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("bytecode", [False, True])
def test_a_full_disk_is_an_error(module, bytecode):
    module.operation.attributes["test.long"] = opbuild.ir.StringAttr.get("x" * 100_000, module.context)
    with pytest.raises(BuildError, match="can't write /dev/full: No space left"):
        opbuild.emit(module, "/dev/full", bytecode=bytecode)
