"""Stored schemas, and the differences between MLIR versions that they show."""

import tomllib
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from opbuild._errors import BuildError
from opbuild.codegen import drift, store
from opbuild.codegen.schema import Attribute, Case, Constraint, Dialect, Enum, Op, Region, Successor, Value

DIALECTS = Path(__file__).parents[2] / "dialects"

X, Y = Value("x"), Value("y")
MAYBE = Value("maybe", arity="optional")
SIZE = Attribute("size", ("int", "i64"))
HINT = Attribute("hint", ("int", "i64"), presence="optional")


@cache
def stored(version, name):
    return store.loads((DIALECTS / f"schemas/{version}/{name}.json").read_text())


def marks(op):
    """The fields that differ, or "op"."""
    fields = (*op.results, *op.operands, *op.regions, *op.attributes)
    return "op" if op.differs_on else " ".join(field.name for field in fields if field.differs_on == (19,))


def compare(new, old, new_enums=(), old_enums=()):
    older = {19: Dialect("t", (Op("t.a", "A", **old),), old_enums)}
    return marks(drift.merge(Dialect("t", (Op("t.a", "A", **new),), new_enums), older, False, 22).ops[0])


@pytest.mark.parametrize(("version", "count"), [(22, 2633), (19, 1934)])
def test_every_dialect_of_the_manifest_is_stored(version, count):
    names = tomllib.loads((DIALECTS / "manifest.toml").read_text())[str(version)]
    assert sorted(path.stem for path in (DIALECTS / f"schemas/{version}").iterdir()) == sorted(names)
    assert sum(len(stored(version, name).ops) for name in names) == count


def test_the_store_writes_one_op_a_line_without_defaults():
    dialect = Dialect("t", (Op("t.a", "A", operands=(X,)), Op("t.b", "B")))
    text = store.dumps(dialect)
    assert '\n{"name":"t.a","definition":"A","operands":[{"name":"x"}]},\n{"name":"t.b","definition":"B"}\n' in text
    assert "Do not edit" in text
    assert store.loads(text) == store.loads("\ufeff" + text.replace("\n", "\r\n")) == dialect


@pytest.mark.parametrize("text", ["", "3", "{}", '{"name": "t", "ops": [3]}', '{"name": "t", "ops": [], "x": 1}'])
def test_the_store_refuses_other_text(text):
    with pytest.raises(BuildError, match="not a dialect schema"):
        store.loads(text)


@pytest.mark.parametrize(
    ("field", "new", "old", "expected"),
    [
        ("operands", (X,), (Y,), ""),
        ("operands", (X, Y), (Y, X), "op"),
        ("operands", (X, Y), (X,), "op"),
        ("operands", (X,), (X, MAYBE), "op"),
        ("operands", (MAYBE, X), (X,), "maybe"),
        ("operands", (MAYBE,), (Value("maybe"),), "op"),
        ("operands", (Value("maybe"),), (MAYBE,), ""),
        ("operands", (X, Value("lists", arity="segments", sizes_attribute="n")), (X,), "op"),
        ("operands", (Value("x", Constraint(kinds=("other",))),), (Value("x", Constraint(kinds=("tensor",))),), "op"),
        ("results", (MAYBE,), (), "maybe"),
        ("regions", (Region("body"),), (), "op"),
        ("regions", (Region("cases", variadic=True),), (), "cases"),
        ("successors", (Successor("next"),), (), "op"),
        ("attributes", (HINT,), (), "hint"),
        ("attributes", (), (HINT,), ""),
        ("attributes", (SIZE,), (), "op"),
        ("attributes", (), (SIZE,), "op"),
        ("attributes", (replace(SIZE, presence="defaulted"),), (SIZE,), "op"),
        ("attributes", (SIZE,), (replace(SIZE, form=("int", "i32")),), "op"),
        ("attributes", (HINT,), (replace(HINT, form=("int", "i32")),), "hint"),
        ("attributes", (replace(HINT, native=True),), (HINT,), "hint"),
        ("traits", ("operand_segments",), (), "op"),
        ("traits", ("infers",), (), "op"),
        ("traits", (), ("infers",), ""),
        ("terminator", None, "t.end", "op"),
    ],
)
def test_drift(field, new, old, expected):
    assert compare({field: new}, {field: old}) == expected


def test_an_added_segment_changes_the_sizes_attribute():
    traits = {"traits": ("operand_segments",)}
    assert compare({"operands": (X, MAYBE), **traits}, {"operands": (X,), **traits}) == "op"


@pytest.mark.parametrize(
    ("keywords", "spelling", "presence", "expected"),
    [
        ("ba", "{value} : i64", "required", "op"),
        ("ba", "#t.e<{keyword}>", "required", ""),
        ("abc", "{value} : i64", "required", ""),
        ("abc", "{value} : i64", "optional", "e"),
    ],
)
def test_enum_drift(keywords, spelling, presence, expected):
    def enums(keywords):
        return (Enum("E", "t", tuple(Case(keyword, value, keyword) for value, keyword in enumerate(keywords))),)

    fields = {"attributes": (Attribute("e", ("enum", "t::E", spelling), presence=presence),)}
    assert compare(fields, fields, enums(keywords), enums("ab")) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("tensor.pad", ""),
        ("vector.extract", ""),
        ("affine.if", ""),
        ("arith.trunci", "overflowFlags"),
        ("vector.gather", "op"),
        ("vector.shuffle", "op"),
        ("memref.atomic_rmw", "op"),
        ("linalg.pack", "op"),
    ],
)
def test_upstream_drift(name, expected):
    dialect = name.partition(".")[0]
    merged = drift.merge(stored(22, dialect), {19: stored(19, dialect)}, False, 22)
    assert [marks(op) for op in merged.ops if op.name == name] == [expected]


def test_removed_ops_and_new_dialects():
    def differing(name, old, keep_removed):
        merged = drift.merge(stored(22, name), {19: old}, keep_removed, 22)
        return {op.name: op.differs_on for op in merged.ops if op.differs_on}

    assert differing("tensor", stored(19, "tensor"), True) == {"tensor.pack": (22,), "tensor.unpack": (22,)}
    assert differing("tensor", stored(19, "tensor"), False) == {}
    assert differing("ptr", None, True) == {op.name: (19,) for op in stored(22, "ptr").ops}
