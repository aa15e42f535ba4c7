"""Edits to control flow: `split_block`, `add_argument`, `remove_argument` and `inline_call`."""

import pytest

import opbuild
from opbuild import I32, BuildError, ir, jit, rewrite
from opbuild.dialects import arith, cf, func, scf
from opbuild.interfaces import Branch, Call, Callee
from tests.interfaces import own_dialect  # noqa: F401
from tests.rewrite.support import CHAIN, assert_body, first, function, names, parse
from tests.support import assert_ir, generic, only_22


def own(body, inputs="i32"):
    return f'"own.func"() <{{sym_name = "g", function_type = ({inputs}) -> i32}}> ({{ {body} }}) : () -> ()\n'


def test_a_block_is_split_with_the_branch_of_its_dialect():
    module = parse(CHAIN)
    product = first(module, arith.MulIOperation)
    assert rewrite.split_block(product).operations[0] == product.operation
    assert_body(module, "%a = arith.addi %x, %y : i32\n cf.br ^b\n ^b: %b = arith.muli %a, %a : i32\n return %b : i32")
    module = parse("llvm.func @f() { llvm.return }" + own('^a(%x: i32): "own.return"(%x) : (i32) -> ()'))
    for each in [each for each in opbuild.walk(module) if opbuild.is_terminator(each)]:
        rewrite.split_block(each)
    assert names(module)[1:] == ["llvm.func", "llvm.br", "llvm.return", "own.func", "own.jump", "own.return"]


def test_a_region_of_one_block_is_not_split():
    module = parse(function("scf.for %i = %x to %y step %x : i32 {}\n return %x : i32"))
    with pytest.raises(BuildError, match=r"scf\.yield is in scf\.for, whose region must be one block"):
        rewrite.split_block(first(module, scf.YieldOperation))


BRANCHES = """%c = arith.cmpi slt, %x, %y : i32
  cf.cond_br %c, ^a({0}%x : {1}i32), ^a({0}%y : {1}i32)
  ^a({2}%z: i32): cf.switch %z : i32, [default: ^b, 1: ^a({3}%x : {1}i32), 2: ^b]
  ^b: return %z : i32"""


def test_an_argument_is_removed_from_every_edge_though_it_is_passed_round():
    module = parse(function(BRANCHES.format("%c, ", "i1, ", "%dead: i1, ", "%dead, ")))
    dead, kept = first(module, Callee).body.blocks[1].arguments
    before = generic(module)
    with pytest.raises(BuildError, match=r"still used by (cf\.switch|func\.return)"):
        rewrite.remove_argument(kept)
    assert generic(module) == before
    rewrite.remove_argument(dead)
    assert_body(module, BRANCHES.format("", "", "", ""))
    assert kept.arg_number == 0


def test_an_argument_is_added_to_every_edge():
    module = parse(function(BRANCHES.format("", "", "", "")))
    block = first(module, Callee).body.blocks[1]
    added = rewrite.add_argument(block, I32, lambda branch: arith.constant(len(branch.edges), I32))
    module.operation.verify()
    passed = [values for each in opbuild.walk(module, Branch) for target, values in each.edges if target == block]
    assert ([opbuild.constant_value(each[1]) for each in passed], added) == ([2, 2, 3], block.arguments[1])


CALLS = """func.func private @g({}) -> i32 {{ return %b : i32 }}
  func.func @f(%x: i32, %n: i64) -> i32 {{ %r = call @g({}) {{my.note}} : ({}) -> i32\n return %r : i32 }}"""


def test_a_functions_type_calls_and_attributes_follow_its_entry():
    module = parse(CALLS.format("%a: i64 {my.a}, %b: i32 {my.b}", "%n, %x", "i64, i32"))
    callee, caller = (each.body.blocks[0] for each in opbuild.walk(module, Callee))
    rewrite.remove_argument(callee.arguments[0])
    rewrite.add_argument(callee, opbuild.I64, lambda call: caller.arguments[1])
    module.operation.verify()
    assert_ir(module, CALLS.format("%b: i32 {my.b}, %a: i64", "%x, %n", "i32, i64"))


@only_22
def test_the_arguments_of_an_llvm_function():
    text = """llvm.func @g({0}%b: i32, ...) {{ llvm.return }}
      llvm.func @f(%x: i32) {{ llvm.call @g({1}%x, %x) vararg(!llvm.func<void ({2}i32, ...)>) : ({2}i32, i32) -> ()
        llvm.return }}"""
    module = parse(text.format("%a: i32, ", "%x, ", "i32, "))
    rewrite.remove_argument(first(module, Callee).body.blocks[0].arguments[0])
    assert_ir(module, text.format("", "", ""))


def test_the_arguments_of_an_unregistered_function():
    body = '^e(%x: i32{0}): %r = "own.call"(%x{1}) <{{callee = @g}}> : ({2}) -> i32\n "own.return"(%r) : (i32) -> ()'
    module = parse(own(body.format("", "", "i32")))
    rewrite.add_argument(first(module, Callee).body.blocks[0], I32, lambda call: call.arguments[0])
    assert_ir(module, own(body.format(", %y: i32", ", %x", "i32, i32"), "i32, i32"))


@pytest.mark.parametrize(
    ("text", "incoming", "complaint"),
    [
        ('"no.schema"()[^b] : () -> ()\n ^b:', None, r"no\.schema branches to the block, and opbuild can't tell"),
        ("cf.br ^b\n ^b:", lambda branch: arith.constant(1, opbuild.I64), "expects i32, got i64"),
        ("cf.br ^b(%x : i32)\n ^b(%z: i32):", lambda branch: branch.dest.arguments[0], "not defined before"),
        ("%g = constant @f : (i32, i32) -> i32", None, r"func\.constant names the function without calling it"),
    ],
)
def test_an_argument_that_cannot_be_passed_is_not_added(text, incoming, complaint):
    module = parse(function(f"{text}\n return %x : i32"))
    before = generic(module)
    with pytest.raises(BuildError, match=complaint):
        rewrite.add_argument(list(first(module, Callee).body)[-1], I32, incoming or print)
    assert generic(module) == before


def test_a_loop_decides_its_own_arguments():
    module = parse(function("scf.for %i = %x to %y step %x : i32 {}\n return %x : i32"))
    with pytest.raises(BuildError, match=r"entry of a region of scf\.for"):
        rewrite.remove_argument(first(module, scf.ForOperation).region.blocks[0].arguments[0])


INLINED = """
func.func private @twice(%x: i32) -> i32 { %r = arith.addi %x, %x : i32\n return %r : i32 }
func.func private @least(%x: i32, %y: i32) -> i32 {
  %c = arith.cmpi slt, %x, %y : i32
  cf.cond_br %c, ^early, ^late(%y : i32)
^late(%z: i32): %t = call @twice(%z) : (i32) -> i32
  return %t : i32
^early: return %x : i32 }
func.func @f(%x: i32, %y: i32) -> i32 {
  %one = arith.constant 1 : i32
  %a = call @least(%x, %y) : (i32, i32) -> i32
  %b = scf.for %i = %one to %y step %one iter_args(%t = %a) -> i32 : i32 {
    %l = func.call @least(%t, %i) : (i32, i32) -> i32
    %s = arith.addi %l, %t : i32
    scf.yield %s : i32 }
  %c = call @twice(%b) : (i32) -> i32
  return %c : i32 }"""


def inline(call: Call):
    return rewrite.inline_call(call)


def test_calls_are_inlined_by_a_pattern_and_give_the_same_numbers():
    module = parse(INLINED)
    before = jit.compile(module, "f")
    assert rewrite.apply(module, [inline]) == 4
    assert "func.call" not in names(module) and "scf.execute_region" in names(module)
    after = jit.compile(module, "f")
    assert [after(*each) for each in ((1, 5), (9, 4))] == [before(*each) for each in ((1, 5), (9, 4))]


def test_a_recursive_call_in_an_unregistered_function_is_inlined_once():
    body = """^e(%x: i32): "own.jump"(%x)[^b] : (i32) -> ()
      ^b(%y: i32): %r = "own.call"(%y) <{callee = @g}> : (i32) -> i32\n "own.return"(%r) : (i32) -> ()"""
    module = parse(own(body))
    (value,) = rewrite.inline_call(first(module, Call))
    module.operation.verify()
    assert names(module)[2:] == ["own.jump", "own.jump", "own.call", "own.jump", "own.return"]
    assert [each.operation.name for each in opbuild.users(value)] == ["own.return"]


@pytest.mark.parametrize(
    ("callee", "complaint"),
    [
        ("func.func private @g(i32) -> i32", "calls @g, which has no body"),
        ("", "calls @g, which isn't defined"),
        ("func.func @g(%x: i64) -> i64 { return %x : i64 }", r"but the body of @g has \(i64\) -> \(i64\)"),
        (own('^e(%x: i32): "no.schema"(%x) : (i32) -> ()'), r"can't tell whether no\.schema returns"),
        (
            own(
                '^e(%x: i32): "own.repeat"() ({ "own.return"(%x) : (i32) -> () }) : () -> ()'
                '"own.return"(%x) : (i32) -> ()'
            ),
            r"returns from inside own\.repeat",
        ),
    ],
)
def test_what_cannot_be_inlined_is_left(callee, complaint):
    module = parse(function('%r = "own.call"(%x) {callee = @g} : (i32) -> i32\n return %r : i32') + callee)
    before = generic(module)
    with pytest.raises(BuildError, match=complaint):
        rewrite.inline_call(first(module, Call))
    assert generic(module) == before


@only_22
def test_a_callee_that_writes_to_its_own_copy_of_an_argument_is_not_inlined():
    module = parse("""llvm.func @g(%p: !llvm.ptr {llvm.byval = i32}, %x: i32) {
      llvm.store %x, %p : i32, !llvm.ptr\n llvm.return }
    llvm.func @f(%p: !llvm.ptr, %x: i32) { llvm.call @g(%p, %x) : (!llvm.ptr, i32) -> ()\n llvm.return }""")
    with pytest.raises(BuildError, match="calls @g, which takes a copy of what an argument points to"):
        rewrite.inline_call(first(module, Call))


def test_edits_are_taken_back_when_a_pattern_declines():
    module = parse(INLINED + "func.func private @h(%a: i8, %b: i16, %c: i1) -> i1 { return %c : i1 }")
    before, views = generic(module), list(opbuild.walk(module))
    entry = opbuild.lookup(module, "h").body.blocks[0]

    def meddle(call: Call):
        doubled = arith.addi(call.arguments[0], call.arguments[0])
        if isinstance(opbuild.parent(call), func.FuncOperation):
            block = rewrite.split_block(call)
            arith.muli(rewrite.add_argument(block, I32, lambda branch: doubled), doubled)
        for argument in list(entry.arguments)[:2]:
            rewrite.remove_argument(argument)
        rewrite.inline_call(call)
        rewrite.simplify(module)

    assert rewrite.apply(module, [meddle]) == 0
    assert (generic(module), list(opbuild.walk(module))) == (before, views)


def lower_select(op: arith.SelectOperation):
    condition, values = op.condition, (op.true_value, op.false_value)
    head = rewrite.split_block(op)
    join = rewrite.split_block(op)
    result = rewrite.add_argument(join, op.result.type, lambda branch: values[0])
    jump = opbuild.view(head.operations[0])
    with ir.InsertionPoint(jump.operation):
        fork = cf.CondBranchOperationBuilder().condition(condition).true_dest(join).false_dest(join)
        rewrite.replace(jump, fork.true_dest_operands(values[:1]).false_dest_operands(values[1:]).build())
    return arith.addi(result, 0)


@pytest.mark.parametrize("run", [rewrite.apply, rewrite.convert])
def test_a_pattern_lowers_an_op_to_branches(run):
    body = """%c = arith.cmpi slt, %x, %y : i32
      %a = arith.select %c, %x, %y : i32
      %b = arith.select %c, %y, %x : i32
      %r = arith.subi %b, %a : i32
      return %r : i32"""
    module = parse(function(body))
    assert run(module, [lower_select]) == 2
    assert names(module).count("cf.cond_br") == 2
    distance = jit.compile(module, "f")
    assert (distance(2, 7), distance(7, 3)) == (5, 4)


def test_a_pattern_that_has_edited_returns_the_op():
    def trim(op: Callee):
        unused = [each for each in op.body.blocks[0].arguments if not opbuild.users(each)]
        if unused and op.name == "g":
            rewrite.remove_argument(unused[0])
            return op

    module = parse(CALLS.format("%a: i64, %b: i32, %c: i32", "%n, %x, %x", "i64, i32, i32"))
    assert rewrite.apply(module, [trim]) == 2
    assert_ir(module, CALLS.format("%b: i32", "%x", "i32"))
