import pytest

import opbuild
from opbuild import BuildError, ir, rewrite
from opbuild.dialects import arith, func
from tests.rewrite.support import CHAIN, SUBTRACTS, assert_body, first, names, parse
from tests.support import assert_ir, generic


def test_erase_refuses_while_uses_remain():
    module = parse(CHAIN)
    with pytest.raises(BuildError, match=r"arith\.addi is still used by arith\.muli"):
        rewrite.erase(first(module, arith.AddIOperation))
    with pytest.raises(BuildError, match="is in no block"):
        rewrite.erase(module.operation)
    assert_ir(module, CHAIN)


def test_what_was_erased_raises_when_used():
    module = parse(CHAIN)
    add = first(module, arith.AddIOperation)
    value = add.result
    rewrite.erase(first(module, func.FuncOperation))
    for use in (lambda: add.lhs, lambda: rewrite.erase(add), lambda: opbuild.walk(add)):
        with pytest.raises(BuildError, match="was erased"):
            use()
    with pytest.raises(BuildError, match="was erased"):
        opbuild.producer(value, opbuild.View)
    assert names(module) == ["builtin.module"]


def test_replace_takes_a_later_value_only_if_it_precedes_every_use():
    module = parse(CHAIN)
    add, product = first(module, arith.AddIOperation), first(module, arith.MulIOperation)
    before = generic(module)
    for bad in (add, product, None):
        with pytest.raises(BuildError, match=r"rewrite\.replace: the replacement of arith\.addi"):
            rewrite.replace(add, bad)
    assert generic(module) == before
    rewrite.replace(add, arith.subi(add.lhs, add.rhs, ip=ir.InsertionPoint(product.operation)))
    assert_body(module, SUBTRACTS)
