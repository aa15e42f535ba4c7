"""How an op's fields are fitted to what a host declares, on changes that no MLIR has made yet."""

import pytest

import opbuild
from opbuild import VersionError, attributes
from opbuild._codecs import codec
from opbuild._host import declared
from opbuild._host.declared import Value
from opbuild._ops import versions
from opbuild._ops.fields import OperandField
from opbuild.dialects import arith
from tests.static.test_truthful import SPECS
from tests.support import MAJOR


@pytest.mark.skipif(MAJOR != 22, reason="the builders follow MLIR 22")
def test_the_files_of_22_agree_with_every_op():
    compared = 0
    for spec in SPECS:
        if theirs := declared.op(spec.name):
            regions = sum(field.arity == "single" for field in spec.regions)
            layout = versions.compare(spec.name, spec.layout, regions, theirs)
            assert layout[:3] == spec.layout[:3], spec.name
            assert set(layout.required) <= set(spec.discardable.declared), spec.name
            compared += 1
    assert compared > 2200


ARITIES = {"?": "optional", "*": "variadic"}


def fitted(ours, theirs):
    """The names of the fields in the host's order. Each side is spelt like "a b? c*"."""
    mine, its = ([(word.rstrip("?*"), ARITIES.get(word[-1], "single")) for word in s.split()] for s in (ours, theirs))
    layout = versions.Layout(tuple(OperandField(name, arity=arity) for name, arity in mine), (), True)
    host = declared.Op([Value(*each) for each in its], True, None, 0, {})
    return " ".join(field.name for field in versions.compare("toy.op", layout, 0, host).operands)


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ("grid_size in_", "gridSize in_", "grid_size in_"),
        ("a b*", "new? a more* b*", "<new> a <more> b"),
        ("a b? c*", "a c*", "a c"),
        ("a b?", "a b*", "a b"),
        ("a b", "a renamed", "a b"),
        ("operand_0*", "_gen_arg_0*", "operand_0"),
        # The old list may have gone, and the new one may mean something else.
        ("a b*", "a other*", "a <other>"),
    ],
)
def test_operands_that_line_up(ours, theirs, expected):
    assert fitted(ours, theirs) == expected


@pytest.mark.parametrize(("ours", "theirs"), [("a b", "b a"), ("a", "a b"), ("a b", "a"), ("a*", "a?"), ("a?", "a")])
def test_operands_that_do_not(ours, theirs):
    with pytest.raises(versions._Misfit, match="has the operands"):
        fitted(ours, theirs)


def test_an_enum_follows_the_hosts_numbers():
    predicates = codec(("enum", arith.CmpIPredicate, "{value} : i64")).renumbered({"eq": 1, "ne": 0})
    flags = codec(("enum", arith.IntegerOverflowFlags, "{value} : i32")).renumbered({"none": 0, "nsw": 4, "nuw": 1})
    both = arith.IntegerOverflowFlags.NSW | arith.IntegerOverflowFlags.NUW
    with opbuild.module():
        assert predicates.make(arith.CmpIPredicate.EQ) == attributes.parse("1")
        assert predicates.read(attributes.parse("0")) is arith.CmpIPredicate.NE
        assert flags.make(both) == attributes.parse("5 : i32")
        assert flags.read(attributes.parse("5 : i32")) == both
        with pytest.raises(VersionError, match=r"CmpIPredicate\.SLT"):
            predicates.make(arith.CmpIPredicate.SLT)


def test_a_file_of_an_unknown_layout_says_nothing():
    start = "_ODS_REGIONS = (0, True)\n    operands = []\n"
    assert declared.parse_op(f"{start}    operands.append(a)\n").operands == [Value("a", "single")]
    assert declared.parse_op(f"{start}    operands.append(convert(a, b))\n") is None
    assert declared.parse_op("_ODS_REGIONS = (0, True)\n    operands = [a]\n") is None
