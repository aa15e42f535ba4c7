"""Bad .td files and dumps get a clear message; files as editors save them work."""

import json
import re
import sys
from pathlib import Path

import pytest

from opbuild._errors import BuildError
from opbuild.codegen import ods
from opbuild.codegen.ods import tablegen

FIXTURES = Path(__file__).parent / "fixtures"
INCLUDES = tablegen.default_includes()

needs_tablegen = pytest.mark.skipif(not INCLUDES, reason="MLIR's .td files are not installed")


def read(folder, text, **options):
    (folder / "Ops.td").write_text(text)
    return ods.read(tablegen.dump(folder / "Ops.td", [FIXTURES, *INCLUDES], **options))


def save_as_windows(path, text):
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")


@needs_tablegen
def test_bom_and_crlf_in_a_root_an_include_or_a_dump(tmp_path):
    for name in ("base.td", "enums.td"):
        save_as_windows(tmp_path / name, (FIXTURES / name).read_text())
    clean = tablegen.dump(FIXTURES / "enums.td", INCLUDES)
    save_as_windows(tmp_path / "dump.json", json.dumps(clean, indent=1))
    assert ods.read(tablegen.dump(tmp_path / "enums.td", INCLUDES)) == ods.read(clean)
    assert tablegen.load(tmp_path / "dump.json") == clean


@needs_tablegen
def test_an_include_guard_needs_no_final_newline(tmp_path):
    (tmp_path / "Ops.td").write_text("#ifndef OPS\n#define OPS\ndef Found;\n#endif")
    assert "Found" in tablegen.dump(tmp_path / "Ops.td")


@needs_tablegen
def test_tablegen_errors_name_the_users_file_and_line(tmp_path):
    (tmp_path / "Inner.td").write_text("\ndef Broken : Nowhere;\n")
    with pytest.raises(BuildError, match=rf"{re.escape(str(tmp_path))}.Inner.td:2:\d+: error: .*Nowhere"):
        read(tmp_path, 'include "Inner.td"\n')


@needs_tablegen
def test_a_missing_include(tmp_path):
    with pytest.raises(BuildError, match=r"(?s)find include file 'Gone.td'.*The include folders are: .*fixtures"):
        read(tmp_path, 'include "Gone.td"\n')


@needs_tablegen
def test_a_file_without_ops_has_no_dialects(tmp_path):
    assert read(tmp_path, "def Lonely;\n") == []


@needs_tablegen
@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("let arguments = (ins AnyRegion:$x);", "toy.bad: x is AnyRegion, which is not a type constraint"),
        ('let arguments = (ins "int":$x);', "toy.bad: x is not a record"),
        ("let arguments = (ins I32, I32Attr);", "toy.bad: arguments[1] is an attribute, so it needs a name"),
        ("let results = (outs I32Attr:$x);", "toy.bad: x is I32Attr, but results must be of the class TypeConstraint"),
        ("let regions = (region I32:$x);", "toy.bad: x is I32, but regions must be of the class RegionConstraint"),
        ("let arguments = (ins I32:$x); let results = (outs I32:$x);", "toy.bad has two fields named x"),
        ("let arguments = (ins Optional<I32>:$x, Variadic<I32>:$y);", "(x, y), so it needs AttrSizedOperandSegments"),
        ('} def Toy_OtherOp : Toy_Op<"bad"> {', "toy.bad is defined twice, by Toy_BadOp and by Toy_OtherOp"),
    ],
)
def test_unknown_constructs_name_the_op_and_the_field(tmp_path, body, message):
    with pytest.raises(BuildError, match=re.escape(message)):
        read(tmp_path, f'include "base.td"\ndef Toy_BadOp : Toy_Op<"bad"> {{ {body} }}\n')


RUNAWAY = "foreach i = 0...9999 in foreach j = 0...9999 in foreach k = 0...9999 in def X#i#_#j#_#k;\n"


@needs_tablegen
def test_a_runaway_file_meets_the_time_limit(tmp_path):
    with pytest.raises(BuildError, match=r"more than the limit of 0.05 s"):
        read(tmp_path, RUNAWAY, seconds=0.05)


@needs_tablegen
@pytest.mark.skipif(sys.platform != "linux", reason="memory is limited only on Linux")
def test_a_runaway_file_meets_the_memory_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(tablegen, "MAX_MEMORY_BYTES", 64 << 20)
    with pytest.raises(BuildError, match="more than the limit of 64 MB of memory"):
        read(tmp_path, RUNAWAY)


def test_an_oversized_file(tmp_path):
    with pytest.raises(BuildError, match="larger than the limit of 16 MB"):
        read(tmp_path, " " * (tablegen.MAX_SOURCE_BYTES + 1))


def test_missing_paths(tmp_path):
    with pytest.raises(BuildError, match=r"cannot read .*Gone.td: No such file"):
        tablegen.dump(tmp_path / "Gone.td")
    with pytest.raises(BuildError, match=r"the include folder .*gone does not exist"):
        tablegen.dump(FIXTURES / "base.td", [tmp_path / "gone"])
    with pytest.raises(BuildError, match="gone is not a program; expected the path of llvm-tblgen"):
        tablegen.dump(FIXTURES / "base.td", tool=tmp_path / "gone")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is not a JSON dump"),
        (b"[" * 100_000, "is not a JSON dump"),
        (b"[]", "it has no `!instanceof` table"),
        (b"\xff\xfe{\0", "it is not UTF-8 text"),
        (b'{"!instanceof": {"Op": ["A"]}}', "refers to the record A, which the dump lacks"),
        (b'{"!instanceof": {"Op": ["A"]}, "A": {"opDialect": 3}}', "whose `opDialect` is not what ODS defines"),
    ],
    ids=["empty", "deep", "list", "utf-16", "dangling", "mistyped"],
)
def test_bad_dumps(tmp_path, data, message):
    (tmp_path / "dump.json").write_bytes(data)
    with pytest.raises(BuildError, match=re.escape(message)):
        ods.read(tablegen.load(tmp_path / "dump.json"))
