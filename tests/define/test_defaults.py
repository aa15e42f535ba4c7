"""A field reads as what it was given, whatever its default, and lifts to code that gives the same again."""

import enum

import pytest

import opbuild
from opbuild import F32, BuildError, define, ir, lift, types
from tests.support import generic

kept = define.Dialect("defaults")


class Bits(enum.IntFlag):
    LOW = 1
    HIGH = 2


class Shape(define.Type, dialect=kept, name="shape"):
    limit: int | None = 5
    flag: bool | None = False
    bias: float = 0.0
    steps: tuple[Bits, ...] = ()


class Tune(define.Op, dialect=kept, name="tune"):
    limit: int | None = 5
    flag: bool | None = False
    bias: float = 0.0
    steps: tuple[Bits, ...] = ()
    sizes: list[int] = ()
    element: ir.Type = F32
    shape: Shape | None = None


GIVEN = [{}, {"limit": None}, {"flag": None}, {"flag": True}, {"bias": -0.0}, {"steps": (Bits(3), Bits(0))}]


def assert_lifts(module):
    exec(lift.to_python(module, locations=False), names := {"__name__": "lifted"})
    assert generic(names["build"]()) == generic(module)


@pytest.mark.parametrize("given", GIVEN, ids=str)
def test_a_field_reads_as_it_was_given(given):
    expected = {"limit": 5, "flag": False, "bias": 0.0, "steps": ()} | given
    with opbuild.module(dialects=[kept]) as module:
        op = Tune(**given, shape=Shape(**given))
        for each in (op, op.shape):
            assert repr({name: getattr(each, name) for name in expected}) == repr(expected)
    assert_lifts(module)


def test_an_op_that_was_parsed_without_its_attributes():
    with opbuild.module(dialects=[kept]):
        module = ir.Module.parse('"defaults.tune"() : () -> ()')
        op = opbuild.view(module.body.operations[0])
        assert (op.limit, op.flag, op.bias, op.sizes, op.element) == (None, None, 0.0, [], types.f32())
    assert_lifts(module)


def test_bits_that_no_member_has_are_refused():
    with pytest.raises(BuildError, match="steps expects a member of Bits"):
        Shape(steps=(Bits(5),))
