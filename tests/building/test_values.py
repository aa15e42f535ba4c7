"""Python's `if` and `==` can't stand for a condition on the values that opbuild hands out."""

import gc

import numpy as np
import pytest

import opbuild
from opbuild import F32, I1, BuildError, ir, types
from opbuild.dialects import arith, cf, scf, tensor, vector
from tests.support import arguments

SOURCES = {
    "an argument": lambda flag: flag,
    "a function's result": lambda flag: arith.xori(flag, flag),
    "a chain's result": lambda flag: arith.XOrIOperationBuilder().lhs(flag).rhs(flag).build().result,
    "one of several results": lambda flag: scf.if_(flag, lambda: (flag, flag), lambda: (flag, flag))[1],
    "a view's operand": lambda flag: opbuild.producer(arith.xori(flag, flag), arith.XOrIOperation).lhs,
    "a view's result": lambda flag: opbuild.view(arith.xori(flag, flag).owner).result,
    "an untyped result": lambda flag: (
        opbuild.UntypedBuilder("arith.xori").operands([flag, flag]).results([I1]).build().results[0]
    ),
    "a narrowed value": lambda flag: opbuild.narrow(flag.owner.arguments[0], I1),
    "a tensor": lambda flag: tensor.from_elements([flag]),
    "a vector": lambda flag: vector.broadcast(flag, types.vector([4], flag.type)),
}


def inside(body, *texts):
    with opbuild.module():
        opbuild.function(*map(ir.Type.parse, texts), name="f")(body)


@pytest.mark.parametrize("source", SOURCES)
def test_a_truth_value_is_refused(source):
    def body(flag):
        value = SOURCES[source](flag)
        for test in (lambda: 1 if value else 0, lambda: not value, lambda: value and flag, lambda: any([value])):
            with pytest.raises(BuildError, match=r"is known only when the IR runs.*arith\.select, scf\.if_"):
                test()

    inside(body, "i1")


def test_other_values_are_true_and_equal_the_plain_ones():
    def body(x, n):
        plain = x.owner.arguments[0]
        assert x and n and x == plain and plain == x and x != n and hash(x) == hash(plain)
        assert isinstance(x, ir.BlockArgument) and isinstance(arith.negf(x), ir.OpResult)
        assert x not in (None, "x") and [n, 2] != [1, 2]

    inside(body, "f32", "index")


@pytest.mark.parametrize("number", [0, 0.0, True, 1j, np.float32(0), np.bool_(True)])
def test_comparing_with_a_number_is_refused(number):
    def body(x):
        for compare in (lambda: x == number, lambda: x != number, lambda: x in [number]):
            with pytest.raises(BuildError, match=r"can't compare a value of type f32 with .*arith\.cmpf"):
                compare()

    inside(body, "f32")


CONDITIONS = {
    "scf.if: condition": lambda flag, x, y: scf.if_(x == y, lambda: x, lambda: y),
    "arith.select: condition": lambda flag, x, y: arith.select(x != y, x, y),
    "cf.assert: arg": lambda flag, x, y: cf.assert_(x == y, "equal"),
    "arith.andi: rhs": lambda flag, x, y: arith.andi(flag, x == y),
    "arith.ori: lhs": lambda flag, x, y: arith.ori(x == y, flag),
}


@pytest.mark.parametrize("subject", CONDITIONS)
def test_a_python_bool_is_no_condition(subject):
    with arguments("i1", "f32", "f32") as values:
        with pytest.raises(BuildError, match=f"^{subject} expects a value, got (Python's )?(True|False)"):
            CONDITIONS[subject](*values)
        assert not len(ir.InsertionPoint.current.block.operations)


def test_a_bool_is_still_a_constant_where_it_means_something():
    with arguments("i1") as (flag,):
        assert opbuild.constant_value(arith.xori(flag, True).owner.operands[1]) is True


def test_a_value_of_a_users_own_caster_is_left_alone():
    class Own(ir.Value):
        pass

    with opbuild.module():
        own = Own(arith.constant(1.0, F32))
        assert opbuild.narrow(own, F32) is own


def test_a_value_keeps_its_module_in_the_users_own_context():
    with ir.Context():
        with opbuild.module():
            built = arith.constant(1.5, F32)
        text = "%0 = arith.constant 2.5 : f32\n%1 = arith.negf %0 : f32"
        read = next(opbuild.walk(ir.Module.parse(text), arith.NegFOperation)).operand
        gc.collect()
        assert [opbuild.constant_value(each) for each in (built, read)] == [1.5, 2.5]


def test_a_value_is_not_compared_with_an_array():
    zeros = pytest.importorskip("numpy").zeros(4)
    with opbuild.module():
        x = arith.constant(zeros)
        for compare in (lambda: x == zeros, lambda: zeros != x):
            with pytest.raises(BuildError, match="can't compare a value of type tensor<4xf64> with"):
                compare()
