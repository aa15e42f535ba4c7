"""Each ODS feature, from a small .td file to its schema."""

import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from opbuild._errors import BuildError
from opbuild.codegen import ods, store
from opbuild.codegen.ods import tablegen, upstream
from opbuild.codegen.schema import Case, Enum, Region, Successor

ROOT = Path(__file__).parents[2]
FIXTURES = Path(__file__).parent / "fixtures"
INCLUDES = tablegen.default_includes()

pytestmark = pytest.mark.skipif(not INCLUDES, reason="MLIR's .td files are not installed")


@cache
def toy(fixture):
    (dialect,) = ods.read(tablegen.dump(FIXTURES / f"{fixture}.td", INCLUDES))
    return dialect


def op(fixture, name):
    return next(op for op in toy(fixture).ops if op.name == f"toy.{name}")


def test_ops_are_sorted_and_keep_their_record_names():
    dialect = toy("arity")
    assert (dialect.name, dialect.namespace) == ("toy", "acme::toy")
    assert [(op.name, op.definition) for op in dialect.ops] == [
        ("toy.segments", "Toy_SegmentsOp"),
        ("toy.unnamed", "Toy_UnnamedOp"),
        ("toy.zip", "Toy_ZipOp"),
    ]


def test_arities():
    segments = op("arity", "segments")
    assert [(value.name, value.arity, value.constraint.fixed) for value in segments.operands] == [
        ("one", "single", "i32"),
        ("maybe", "optional", "f32"),
        ("many", "variadic", "index"),
        ("groups", "segments", None),
    ]
    assert (segments.operands[3].sizes_attribute, segments.attributes) == ("group_sizes", ())
    assert segments.traits == ("operand_segments", "result_segments")
    assert op("arity", "zip").traits == ("same_variadic_operands",)


def test_unnamed_fields():
    unnamed = op("arity", "unnamed")
    assert (unnamed.operands[0].name, unnamed.results[0].name) == ("", "")
    assert unnamed.same_types == (("operand#0", "result#0"),)


def test_attribute_forms():
    assert {attribute.name: attribute.form for attribute in op("attributes", "attributes").attributes} == {
        "anything": ("any",),
        "typed": ("typed",),
        "elements": ("elements", None),
        "floats": ("elements", "f32"),
        "indices": ("int_elements", "index"),
        "unit": ("unit",),
        "boolean": ("bool",),
        "one_bit": ("bool",),
        "byte": ("int", "ui8"),
        "wide": ("int", None),
        "positive": ("int", "i32"),
        "real": ("float", "f64"),
        "text": ("string",),
        "sym_name": ("symbol_name",),
        "callee": ("flat_symbol",),
        "nested": ("symbol",),
        "signature": ("type", "function"),
        "mixed": ("array", ("any",)),
        "names": ("array", ("string",)),
        "options": ("dictionary",),
        "sizes": ("dense_array", "i64"),
        "mask": ("dense_array", "i1"),
        "map": ("affine_map",),
        "layout": ("opaque", "LayoutAttr"),
        "maybe": ("int", "i64"),
        "usually": ("int", "i64"),
    }


def test_attribute_presence():
    attributes = op("attributes", "attributes").attributes
    omittable = {attribute.name: attribute.presence for attribute in attributes if attribute.presence != "required"}
    assert omittable == {"unit": "optional", "maybe": "optional", "usually": "defaulted"}


def test_enums():
    assert [attribute.form for attribute in op("enums", "enums").attributes] == [
        ("enum", "acme::toy::Order", "{value} : i64"),
        ("enum", "acme::toy::Access", "#toy.access<{keyword}>"),
        ("array", ("enum", "acme::toy::Axis", "#toy<axis {keyword}>")),
        ("opaque", "CustomAttr"),
    ]
    access = (Case("None", 0, "none"), Case("Read", 1, "r"), Case("Write", 2, "w"), Case("All", 3, "all"))
    assert toy("enums").enums == (
        Enum("Access", "acme::toy", access, ","),
        Enum("Axis", "acme::toy", (Case("X", 0, "x"),)),
        Enum("Order", "acme::toy", (Case("Up", 0, "up"), Case("Down", 4, "down"))),
    )


def test_native_properties():
    if upstream.installed_version(INCLUDES[0]) == 19:
        pytest.skip("MLIR 19 lacks the fixture's property classes")
    attributes = op("properties", "properties").attributes
    assert all(attribute.native for attribute in attributes)
    assert [(attribute.form, attribute.presence) for attribute in attributes] == [
        (("int", "i64"), "required"),
        (("unit",), "optional"),
        (("string",), "required"),
        (("array", ("int", "i32"), "optional"), "optional"),
        (("enum", "acme::toy::Mode", "{value} : i32"), "defaulted"),
        (("opaque", "Blob"), "required"),
    ]


def test_regions_successors_and_terminators():
    loop = op("regions", "loop")
    assert loop.regions == (Region("body"), Region("cases", variadic=True))
    assert (loop.terminator, loop.traits) == ("toy.loop.end", ("isolated", "single_block"))
    assert op("regions", "switch").successors == (Successor("otherwise"), Successor("targets", variadic=True))
    assert op("regions", "lucky").regions == (Region("body"),)


@pytest.mark.parametrize(
    ("name", "traits"),
    [
        ("plain", ""),
        ("tied", "infers"),
        ("derived", "custom_verifier infers"),
        ("backward", "custom_verifier"),
        ("buildable", "infers"),
        ("declared", "custom_inference custom_verifier infers"),
        ("verified", "custom_verifier"),
        ("cast", "custom_verifier"),
        ("native", "custom_verifier"),
        ("checked", "custom_verifier"),
        ("table", "custom_verifier no_terminator symbol symbol_table"),
        ("pure", "pure speculatable"),
        ("nest", "recursively_pure"),
        ("nest_write", "recursive_effects writes"),
        ("undecided", ""),
        ("read", "reads:source"),
    ],
)
def test_traits(name, traits):
    assert op("traits", name).traits == tuple(traits.split())


def test_only_equal_types_are_grouped():
    assert op("traits", "tied").same_types == op("traits", "identity").same_types == (("input", "output"),)
    assert op("traits", "derived").same_types == ()


@pytest.mark.parametrize(
    ("name", "predicate", "kinds"),
    [
        ("anything", ("any",), ""),
        ("word", ("type", "i32"), "integer"),
        ("small", ("type", "f16", "f32"), "float"),
        ("count", ("is", "signless", "index"), "index integer"),
        ("floats", ("and", ("is", "tensor"), ("element", ("type", "f32"))), "tensor"),
        ("matrix", ("and", ("is", "tensor"), ("ranked",), ("rank", 2)), "tensor"),
        ("complex", ("and", ("is", "complex"), ("element", ("type", "f64"))), "other"),
        ("shaped", ("is", "shaped"), "tensor memref vector other"),
        ("token", ("type", "!toy.token"), "other"),
        ("box", ("dialect", "toy.box"), "other"),
        ("by_hand", ("and", ("named", "hand.tuple"), ("dialect", "hand")), "other"),
        ("lucky", ("unknown",), ""),
        ("unlucky", ("and", ("unknown",), ("is", "vector")), "vector"),
        ("negated", ("not", ("type", "f32", "f64")), ""),
        ("conditional", ("unknown",), ""),
        ("shadowed", ("unknown",), ""),
    ],
)
def test_type_constraints(name, predicate, kinds):
    (constraint,) = (value.constraint for value in op("types", "types").operands if value.name == name)
    assert (constraint.predicate, constraint.kinds) == (predicate, tuple(kinds.split()))


@pytest.mark.parametrize("fixture", ["arity", "attributes", "enums", "regions", "traits", "types"])
def test_schemas_survive_the_store(fixture):
    assert store.loads(store.dumps(toy(fixture))) == toy(fixture)


def test_checked_in_schemas_match_the_installed_files():
    version, dialects = upstream.extract(ROOT / "dialects/manifest.toml", only=["tensor", "scf"])
    assert list(dialects) == ["scf", "tensor"]
    for name, dialect in dialects.items():
        assert store.dumps(dialect) == (ROOT / f"dialects/schemas/{version}/{name}.json").read_text()


def test_a_version_that_the_manifest_lacks(tmp_path):
    (tmp_path / "manifest.toml").write_text("[3]\n")
    with pytest.raises(BuildError, match=r"has no roots for MLIR \d+, only for 3"):
        upstream.extract(tmp_path / "manifest.toml")


def test_the_front_end_does_not_load_the_bindings():
    code = (
        "import sys, opbuild.codegen.drift, opbuild.codegen.store, opbuild.codegen.ods.upstream as upstream;"
        "upstream.tablegen.default_includes(); print('opbuild._host.bindings' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == "False"
