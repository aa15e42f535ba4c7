import pytest

import opbuild
from opbuild import BuildError, ir, rewrite
from opbuild.dialects import affine, arith, cf, func, memref, scf
from opbuild.interfaces import Callee
from tests.interfaces import own_dialect  # noqa: F401
from tests.rewrite.support import CHAIN, SUBTRACTS, assert_body, first, function, names, parse
from tests.support import assert_ir, generic, only_22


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


def refused(module, complaint, edit):
    before = generic(module)
    with pytest.raises(BuildError, match=complaint):
        edit()
    assert generic(module) == before


SIBLINGS = """({ ^e(%c: i1, %a: i32): cf.cond_br %c, ^t, ^f
  ^t: %x = arith.muli %a, %a : i32\n "my.end"(%x) : (i32) -> ()
  ^f: %y = arith.subi %a, %a : i32\n "my.end"(%y) : (i32) -> () })"""


@pytest.mark.parametrize("holder", ["func.func", "own.func", "no.schema"])
def test_a_value_of_another_branch_is_refused_in_any_region(holder):
    module = parse(f'"{holder}"() {SIBLINGS} {{sym_name = "f", function_type = (i1, i32) -> ()}} : () -> ()')
    other, op = first(module, arith.MulIOperation), first(module, arith.SubIOperation)
    with ir.InsertionPoint(op.operation):
        refused(module, "on every path", lambda: arith.addi(other, op.rhs))
        refused(module, "on every path", lambda: scf.execute_region(lambda: other.result))
    refused(module, "on every path", lambda: rewrite.replace(op, other))
    refused(module, "out of scope", lambda: rewrite.replace_uses(op, other))
    refused(module, "out of scope", lambda: rewrite.move(other, before=op))


def test_a_terminator_is_replaced_by_hand():
    module = parse(CHAIN)
    end, total = first(module, func.ReturnOperation), first(module, arith.AddIOperation)
    refused(module, "must end with a terminator", lambda: rewrite.erase(end))
    with ir.InsertionPoint(end.operation):
        wrong = func.return_([])
        with pytest.raises(BuildError, match="has 0 operands"):
            rewrite.replace(end, wrong)
        rewrite.erase(wrong)
        rewrite.replace(end, func.return_([total]))
    assert_body(module, "%a = arith.addi %x, %y : i32\n %b = arith.muli %a, %a : i32\n return %a : i32")


def test_a_new_branch_may_not_go_round_a_definition():
    def skip(op: cf.BranchOperation):
        return cf.br(dest=last, dest_operands=[]) if op.dest != last else None

    body = "cf.br ^a\n ^a: %s = arith.addi %x, %y : i32\n cf.br ^b\n ^b: return %s : i32"
    module = parse(function(body))
    last = list(first(module, func.FuncOperation).body)[-1]
    refused(module, "does not dominate", lambda: rewrite.apply(module, [skip]))


AFFINE = """func.func @f(%m: memref<?xf32>, %n: index, %indices: memref<index>) {
  affine.for %i = 0 to %n {
    %loaded = memref.load %indices[] : memref<index>
    %j = affine.apply affine_map<(i) -> (i + 1)>(%i)
    %k = affine.apply affine_map<(i) -> (i * 2)>(%j)
    affine.load %m[%k] : memref<?xf32> }
  return }"""


def test_an_edit_may_not_break_the_ops_downstream():
    module = parse(AFFINE)
    loaded, op = first(module, memref.LoadOperation), first(module, affine.AffineApplyOperation)
    refused(module, "(?s)affine.*would leave the IR so", lambda: rewrite.replace(op, loaded))
    refused(module, "(?s)affine.*would leave the IR so", lambda: rewrite.replace_uses(op, loaded))
    on_apply = rewrite.pattern(affine.AffineApplyOperation)(lambda each: loaded if each == op else None)
    refused(module, r"(?s)affine.*in pattern <lambda", lambda: rewrite.apply(module, on_apply))


def test_one_pattern_may_mend_what_another_broke():
    def lower_apply(op: affine.AffineApplyOperation):
        return loaded

    def lower_load(op: affine.AffineLoadOperation):
        return memref.load(op.memref, op.indices)

    module = parse(AFFINE)
    loaded = first(module, memref.LoadOperation)
    assert rewrite.apply(module, [lower_apply, lower_load]) == 3
    assert module.operation.verify()


@only_22
def test_an_op_may_not_leave_one_that_needs_it():
    module = parse("""func.func @f(%n: index) {
      acc.loop { scf.for %i = %n to %n step %n {}\n acc.yield } attributes {independent = [#acc.device_type<none>]}
      return }""")
    loop = first(module, scf.ForOperation)
    refused(module, r"acc\.loop", lambda: rewrite.move(loop, before=opbuild.parent(loop)))
    refused(module, r"acc\.loop", lambda: rewrite.erase(loop))
    refused(module, r"acc\.loop", lambda: rewrite.apply(module, rewrite.pattern(scf.ForOperation)(lambda op: [])))


MUTUAL = """func.func @f() { call @g() : () -> ()\n return }
  func.func @g() { call @f() : () -> ()\n return }
  module @inner { func.func private @h() }"""


def test_a_symbol_stays_while_it_is_named():
    module = parse(MUTUAL)
    f, g, h = opbuild.walk(module, func.FuncOperation)
    refused(module, r"func\.call still names @f", lambda: rewrite.erase(f))
    refused(module, "names @g, which isn't defined there", lambda: rewrite.move(f, before=h))
    with ir.InsertionPoint(f.operation), module.context:
        other = opbuild.function(opbuild.I32, name="h")(lambda x: None)
        refused(module, "@h is defined there already", lambda: rewrite.move(other, before=h))
        rewrite.replace(f, f := f.to_builder().sym_visibility("private").build())
    rewrite.erase(f, g, other)
    assert names(module) == ["builtin.module", "builtin.module", "func.func"]


def test_a_symbols_heir_must_suit_its_users():
    def retype(op: func.FuncOperation):
        if op.sym_name == "g" and not op.function_type.inputs:
            return op.to_builder().function_type(ir.Type.parse("(i1) -> ()")).body(lambda flag: None).build()

    module = parse(MUTUAL)
    refused(module, "incorrect number of operands", lambda: rewrite.apply(module, [retype]))


def test_a_function_may_demand_more_than_its_terminator():
    module = parse("""module attributes {transform.with_named_sequence} {
      transform.named_sequence @f(%kept: !transform.any_op {transform.readonly},
        %used: !transform.any_op {transform.consumed}) {
        transform.structured.generalize %used : (!transform.any_op) -> !transform.any_op
        transform.yield } }""")
    kept, used = (block := first(module, Callee).body.blocks[0]).arguments
    refused(module, "is consumed in the body", lambda: rewrite.replace_uses(used, kept))
    refused(module, "at most 1 blocks", lambda: rewrite.split_block(block.operations[0]))


def test_a_replacement_must_agree_with_the_symbols():
    def pass_more(op: func.CallOperation):
        return None if op.operands else op.to_builder().operands([arith.constant(1, opbuild.I32)]).build()

    def declare_again(op: func.CallOperation):
        opbuild.function(name="f", ip=ir.InsertionPoint.at_block_begin(module.body))(lambda: None)
        return []

    module = parse(MUTUAL)
    refused(module, r"has the type \(i32\) -> \(\), but @g has", lambda: rewrite.apply(module, [pass_more]))
    refused(module, "@f is defined more than once|already", lambda: rewrite.apply(module, [declare_again]))


def test_a_body_in_a_pattern_may_erase_its_own_ops():
    def wrap(op: arith.MulIOperation):
        def body():
            rewrite.erase(opbuild.producer(arith.ori(op.lhs, op.lhs), opbuild.View))
            return op.lhs

        return scf.execute_region(body)

    assert rewrite.apply(module := parse(CHAIN), [wrap]) == 1
    assert names(module)[3:] == ["scf.execute_region", "scf.yield", "func.return"]


def test_a_replacement_of_another_context_is_called_that():
    ours, theirs = (first(parse(CHAIN), arith.AddIOperation) for _ in range(2))
    with pytest.raises(BuildError, match="replacement got a value of type i32 that belongs to another Context"):
        rewrite.replace_uses(ours, theirs)
