"""One checker decides which values an op may use, however its insertion point came about."""

import pytest

import opbuild
from opbuild import BuildError, ir, rewrite, types
from opbuild.dialects import arith, func, ml_program, scf
from tests.rewrite.support import first, parse
from tests.support import generic

ISOLATED = """%outer = arith.constant 1 : i32
func.func @f(%x: i32) -> i32 { %r = arith.addi %x, %x : i32\n return %r : i32 }"""
COMPLAINT = r"got a value from outside func\.func, which is isolated from above"


def test_isolation_is_checked_in_a_body():
    with opbuild.module():
        outer = arith.constant(1, types.index())
        with pytest.raises(BuildError, match=rf"arith\.addi: lhs {COMPLAINT}"):
            opbuild.function(name="f")(lambda: scf.for_(0, 4, 1, lambda i: arith.addi(outer, i)))


def test_isolation_is_checked_at_a_users_own_insertion_point():
    module = parse(ISOLATED)
    outer, ip = first(module, arith.ConstantOperation), ir.InsertionPoint(first(module, func.ReturnOperation).operation)
    with pytest.raises(BuildError, match=rf"arith\.addi: lhs {COMPLAINT}"):
        arith.addi(outer, outer, ip=ip)


def test_isolation_is_checked_in_a_pattern():
    module = parse(ISOLATED)
    outer = first(module, arith.ConstantOperation)
    with pytest.raises(BuildError, match=COMPLAINT):
        rewrite.apply(module, rewrite.pattern(arith.AddIOperation)(lambda op: arith.muli(op.lhs, outer)))


def test_a_graph_region_may_use_a_value_before_its_definition():
    module = parse("ml_program.subgraph @g() -> i32 { %0 = arith.constant 1 : i32\n ml_program.output %0 : i32 }")
    late = first(first(module, ml_program.SubgraphOperation), arith.ConstantOperation)
    arith.addi(late, late, ip=ir.InsertionPoint(late.operation))
    assert module.operation.verify()


def test_what_a_copied_region_captures_must_be_in_scope():
    module = parse(
        """func.func @f(%x: i32) { scf.execute_region { %0 = arith.addi %x, %x : i32\n scf.yield }\n return }
        func.func @g() { return }"""
    )
    before = generic(module)
    *_, end = opbuild.walk(module, func.ReturnOperation)
    with pytest.raises(BuildError, match=r"scf\.execute_region: region got a value .* out of scope"):
        first(module, scf.ExecuteRegionOperation).to_builder().build(ip=ir.InsertionPoint(end.operation))
    assert generic(module) == before


def test_an_erased_value_is_refused_wherever_its_site_is_still_in_use():
    """The site of a user's insertion point is dropped among many others, and lives on as the loop's parent."""
    module = parse("func.func @f(%n: index) { return }")
    block = module.body.operations[0].regions[0].blocks[0]
    n = block.arguments[0]

    def body(_):
        for ip in [ir.InsertionPoint.at_block_begin(block) for _ in range(70)]:
            arith.addi(n, n, ip=ip)
        rewrite.erase(value.owner)
        with pytest.raises(BuildError, match="lhs got a value of type index whose op was erased"):
            arith.addi(value, n)

    with module.context, ir.InsertionPoint.at_block_begin(block):
        value = arith.muli(n, n)
        scf.for_(n, n, n, body)
