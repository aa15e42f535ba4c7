"""The cf dialect."""

import pytest

import opbuild
from opbuild import BuildError, ir
from opbuild.dialects import cf
from tests.support import assert_ir, built


def test_branches_pass_nothing_by_default_and_cases_take_the_flags_type():
    def body(flag, n):
        first, second, third, last = (opbuild.add_block(types) for types in ([], [], [], [n.type]))
        cf.switch(n, default_destination=first, case_destinations=[second, third], case_values=[1, 2])
        cf.br(dest=second, ip=ir.InsertionPoint(first))
        cf.cond_br(flag, true_dest=first, false_dest=third, ip=ir.InsertionPoint(second))
        cf.br([n], dest=last, ip=ir.InsertionPoint(third))
        return last.arguments[0]

    assert_ir(
        built(body, "i1", "i8"),
        """func.func @f(%flag: i1, %n: i8) -> i8 {
          cf.switch %n : i8, [default: ^first, 1: ^second, 2: ^third]
        ^first: cf.br ^second
        ^second: cf.cond_br %flag, ^first, ^third
        ^third: cf.br ^last(%n : i8)
        ^last(%x: i8): return %x : i8
        }""",
    )


@pytest.mark.parametrize(
    ("values", "groups", "blocks", "complaint"),
    [
        (None, [], 1, "case_destinations expects 0 blocks"),
        ([1, 2], [], 1, "case_destinations expects 2 blocks"),
        ([1, 2], [[]], 2, "case_operands expects 2 lists"),
        ([300], [], 1, "case_values .*300"),
    ],
)
def test_a_switch_needs_as_many_of_everything(values, groups, blocks, complaint):
    def body(n):
        block = opbuild.add_block()
        cf.switch(n, [], groups, default_destination=block, case_destinations=[block] * blocks, case_values=values)

    with pytest.raises(BuildError, match=rf"cf\.switch: {complaint}"):
        built(body, "i8")
