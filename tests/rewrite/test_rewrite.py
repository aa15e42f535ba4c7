from __future__ import annotations

import functools

import pytest

import opbuild
from opbuild import BuildError, VerificationError, ir, rewrite, types
from opbuild.dialects import arith, cf, func, memref, scf, tensor
from tests.rewrite.support import CHAIN, SUBTRACTS, assert_body, first, function, names, parse
from tests.support import assert_ir


def subtract(op: arith.AddIOperation):
    return arith.subi(op.lhs, op.rhs)


def upstream_op(name, *operands):
    return ir.Operation.create(name, [operands[0].type], list(operands)).result


def test_a_replacement_goes_before_the_op_and_takes_its_location():
    module = parse(CHAIN)
    assert rewrite.apply(module, [subtract]) == 1
    assert_body(module, SUBTRACTS)
    assert str(first(module, arith.SubIOperation).operation.location) == 'loc("here":7:1)'


def test_the_first_pattern_that_matches_wins():
    module = parse(CHAIN)
    on_add = rewrite.pattern(arith.AddIOperation)
    rewrite.apply(module, [on_add(lambda op: None), subtract, on_add(lambda op: op.lhs)])
    assert_body(module, SUBTRACTS)


class Subtractor:
    def __call__(self, op: arith.AddIOperation):
        return subtract(op)

    def method(self, op: arith.AddIOperation):
        return subtract(op)


def with_setting(setting, op: arith.AddIOperation | arith.XOrIOperation) -> OnlyForCheckers:  # noqa: F821
    return subtract(op)


def for_any_op(op: opbuild.View):
    return subtract(op) if isinstance(op, arith.AddIOperation) else None


def made_by_a_factory():
    from opbuild.dialects.arith import AddIOperation

    @rewrite.pattern
    def local(op: AddIOperation):
        return subtract(op)

    return local


@pytest.mark.parametrize(
    "pattern", [Subtractor(), Subtractor().method, functools.partial(with_setting, 1), for_any_op, made_by_a_factory()]
)
def test_the_kind_comes_from_the_annotation(pattern):
    rewrite.apply(module := parse(CHAIN), pattern)
    assert_body(module, SUBTRACTS)


def test_an_annotation_may_name_a_local_import():
    from opbuild.dialects import arith as local_arith

    def local(op: local_arith.AddIOperation):
        return subtract(op)

    rewrite.apply(module := parse(CHAIN), [local])
    assert_body(module, SUBTRACTS)


def unresolved(op: nowhere.Operation): ...  # noqa: F821
def of_a_value(op: ir.Value): ...
def of_two(op: arith.AddIOperation, rewriter): ...


@pytest.mark.parametrize(
    ("patterns", "message"),
    [
        ([lambda op: None], r"pattern <lambda at .*test_rewrite.py:\d+> doesn't say which ops it is for"),
        ([unresolved], "pattern unresolved has the annotation nowhere.Operation, which can't be resolved"),
        ([of_a_value], "pattern of_a_value: its parameter's annotation expects a view class"),
        ([of_two], "pattern of_two must take one argument"),
        ([3], "patterns expects functions, got 3"),
        (None, "patterns expects a list of functions, got None"),
    ],
)
def test_what_is_no_pattern_is_refused(patterns, message):
    with pytest.raises(BuildError, match=message):
        rewrite.apply(parse(CHAIN), patterns)


def litter(op):
    """Build with opbuild and without, in regions, and far from the op."""
    made = upstream_op("arith.subi", arith.muli(op.lhs, op.rhs), op.rhs)
    scf.for_(made, made, made, (made,), lambda i, total: (upstream_op("arith.addi", i, total),))
    top = op.operation.parent.parent.regions[0].blocks[0]
    opbuild.function(op.lhs.type, name="helper", ip=ir.InsertionPoint.at_block_begin(top))(lambda x: x)
    return upstream_op("arith.xori", made, made)


def test_a_pattern_that_declines_leaves_nothing():
    module, kept = parse(CHAIN), []
    assert rewrite.apply(module, rewrite.pattern(arith.MulIOperation)(lambda op: kept.append(litter(op)))) == 0
    assert_ir(module, CHAIN)
    with ir.InsertionPoint(first(module, func.ReturnOperation).operation), pytest.raises(BuildError, match="erased"):
        arith.addi(kept[0], kept[0])


@pytest.mark.parametrize("error", [KeyError, KeyboardInterrupt])
def test_a_pattern_that_raises_leaves_nothing(error):
    def fails(op: arith.AddIOperation):
        litter(op)
        raise error

    with pytest.raises(error) as caught:
        rewrite.apply(module := parse(CHAIN), [fails])
    assert caught.value.__notes__ == ['in pattern fails, on the arith.addi at loc("here":7:1)']
    assert_ir(module, CHAIN)


def test_a_pattern_sees_the_block_as_it_is():
    module, seen = parse(CHAIN), []
    rewrite.apply(module, rewrite.pattern(arith.MulIOperation)(lambda op: seen.append(names(module))))
    assert seen == [names(module)]


def test_upstreams_ops_are_rewritten_in_turn():
    module = parse(function("%a = arith.xori %x, %y : i32\n %b = arith.muli %a, %a : i32\n return %b : i32"))
    to_add = rewrite.pattern(arith.XOrIOperation)(lambda op: upstream_op("arith.addi", op.lhs, op.rhs))
    assert rewrite.apply(module, [subtract, to_add]) == 2
    assert_body(module, SUBTRACTS)


FILLER = "".join(f"%f{n} = arith.constant {n} : i32\n" for n in range(80))
SCOPES = "%global = arith.constant 0 : i32\n" + function(f"""
    {FILLER}
    %early = arith.andi %x, %x : i32
    %r = scf.execute_region -> i32 {{ %inner = arith.ori %x, %x : i32\n scf.yield %inner : i32 }}
    {FILLER.replace("%f", "%g")}
    %a = arith.addi %x, %y : i32
    {FILLER.replace("%f", "%h")}
    %late = arith.muli %a, %a : i32
    return %late : i32""")


@pytest.mark.parametrize(
    ("replacement", "message"),
    [
        (lambda module, op: [], "expects 1 value, got 0"),
        (lambda module, op: [op.lhs, litter(op)], "expects 1 value, got 2"),
        (lambda module, op: arith.constant(1, types.i64()), "expects i32 for result 0, got i64"),
        (lambda module, op: False, "expects a value, a view, a list of them or None, got False"),
        (lambda module, op: arith.SubIOperationBuilder().lhs(op.lhs).rhs(op.rhs), "got a builder"),
        (lambda module, op: op, "got the op itself"),
        (lambda module, op: op.result, "would then use itself"),
        (lambda module, op: arith.subi(op.result, op.lhs), "would then use itself"),
        (lambda module, op: upstream_op("arith.subi", op.result, op.lhs), "would use itself"),
        (lambda module, op: first(module, arith.MulIOperation), "not defined before"),
        (lambda module, op: arith.subi(first(module, arith.MulIOperation), op.lhs), "not defined before"),
        (lambda module, op: upstream_op("arith.subi", op.lhs, first(module, arith.MulIOperation).result), "not def"),
        (lambda module, op: first(module, arith.OrIOperation), "out of scope"),
        (lambda module, op: first(module, arith.ConstantOperation), "out of scope"),
        (lambda module, op: first(parse(CHAIN), arith.AddIOperation), "another Context"),
        (lambda module, op: rewrite.replace(op, op.lhs), "may not change a arith.addi that it didn't build"),
    ],
)
def test_a_bad_replacement_is_refused(replacement, message):
    module = parse(SCOPES)
    with pytest.raises(BuildError, match=message):
        rewrite.apply(module, rewrite.pattern(arith.AddIOperation)(lambda op: replacement(module, op)))
    assert_ir(module, SCOPES)


def test_any_earlier_value_may_be_the_replacement():
    module = parse(SCOPES)
    rewrite.apply(module, rewrite.pattern(arith.AddIOperation)(lambda op: first(module, arith.AndIOperation)))
    assert first(module, arith.MulIOperation).lhs == first(module, arith.AndIOperation).result


BRANCHES = function("""
    %c = arith.constant true
    %entry = arith.andi %x, %y : i32
    cf.cond_br %c, ^left, ^join
  ^left:
    %left = arith.ori %x, %y : i32
    cf.br ^join
  ^join:
    %a = arith.addi %x, %y : i32
    return %a : i32""")


def test_a_value_of_another_block_must_dominate():
    module, on_add = parse(BRANCHES), rewrite.pattern(arith.AddIOperation)
    with pytest.raises(BuildError, match="not defined before"):
        rewrite.apply(module, on_add(lambda op: first(module, arith.OrIOperation)))
    assert rewrite.apply(module, on_add(lambda op: first(module, arith.AndIOperation))) == 1
    module.operation.verify()


def test_a_terminator_is_replaced_by_a_terminator():
    def always(op: cf.CondBranchOperation):
        return cf.br(dest=op.true_dest, dest_operands=[]) if opbuild.constant_value(op.condition) else None

    module, on_return = parse(BRANCHES), rewrite.pattern(func.ReturnOperation)
    with pytest.raises(BuildError, match="must end with a terminator"):
        rewrite.apply(module, on_return(lambda op: []))
    with pytest.raises(VerificationError, match="has 0 operands"):
        rewrite.apply(module, on_return(lambda op: func.return_([])))
    assert_ir(module, BRANCHES)
    rewrite.apply(module, [always])
    assert_ir(module, BRANCHES.replace("%c = arith.constant true", "").replace("cond_br %c, ^left, ^join", "br ^left"))


def test_a_new_yield_must_suit_its_owner():
    text = function("%r = scf.execute_region -> i32 { scf.yield %x : i32 }\n return %r : i32")
    module, on_yield = parse(text), rewrite.pattern(scf.YieldOperation)
    with pytest.raises(BuildError, match=r"scf\.(execute_region|yield)"):
        rewrite.apply(module, on_yield(lambda op: scf.yield_([arith.constant(1, types.i64())])))
    assert_ir(module, text)
    x, y = first(module, func.FuncOperation).body.blocks[0].arguments
    rewrite.apply(module, on_yield(lambda op: scf.yield_([y]) if op.results == [x] else None))
    assert_ir(module, text.replace("yield %x", "yield %y"))


def test_an_empty_list_erases_an_op_without_results():
    module = parse("""func.func @f(%m: memref<4xi32>, %x: i32) {
      %i = arith.constant 0 : index
      memref.store %x, %m[%i] : memref<4xi32>
      return }""")
    rewrite.apply(module, rewrite.pattern(memref.StoreOperation)(lambda op: []))
    assert names(module) == ["builtin.module", "func.func", "func.return"]


@pytest.mark.parametrize(
    ("feeder", "stays"),
    [
        ("%p = arith.muli %x, %x : i32\n %v = arith.subi %p, %p : i32", []),
        ("%v = scf.if %c -> i32 { scf.yield %x : i32 } else { scf.yield %x : i32 }", []),
        (
            "%e = tensor.empty() : tensor<i32>\n %t = linalg.fill ins(%x : i32) outs(%e : tensor<i32>) -> tensor<i32>\n"
            "%v = tensor.extract %t[] : tensor<i32>",
            [],
        ),
        ('%v = "my.op"() : () -> i32', ["my.op"]),
        ("%v = func.call @f(%x, %c, %m) : (i32, i1, memref<i32>) -> i32", ["func.call"]),
        (
            "%v = scf.execute_region -> i32 { linalg.fill ins(%x : i32) outs(%m : memref<i32>)\n scf.yield %x : i32 }",
            ["scf.execute_region", "linalg.fill", "linalg.yield", "scf.yield"],
        ),
    ],
)
def test_what_became_dead_is_erased_if_it_has_no_effects(feeder, stays):
    module = parse(f"""func.func @f(%x: i32, %c: i1, %m: memref<i32>) -> i32 {{
      %was_dead = arith.ori %x, %x : i32
      {feeder}
      %a = arith.addi %x, %v : i32
      return %a : i32 }}""")

    def drop_rhs(op: arith.AddIOperation):
        tensor.from_elements([op.rhs])
        return op.lhs

    rewrite.apply(module, [drop_rhs])
    assert names(module)[2:] == ["arith.ori", *stays, "func.return"]


def test_nothing_outside_the_root_is_touched():
    body = """%k = arith.addi %x, %x : i32
      %r = scf.execute_region -> i32 {{ {} }}
      %z = arith.addi %r, %r : i32
      return %z : i32"""
    module = parse(function(body.format("%a = arith.addi %y, %k : i32\n scf.yield %a : i32")))
    rewrite.apply(first(module, scf.ExecuteRegionOperation), rewrite.pattern(arith.AddIOperation)(lambda op: op.lhs))
    assert_body(module, body.format("scf.yield %y : i32"))


def test_the_root_itself_is_rewritten():
    rewrite.apply(first(module := parse(CHAIN), arith.AddIOperation), [subtract])
    assert_body(module, SUBTRACTS)


def test_the_fixed_point_holds_for_a_pattern_that_looks_far():
    def once_no_product_is_left(op: arith.AddIOperation):
        return None if "arith.muli" in names(module) else subtract(op)

    module = parse(function("%a = arith.addi %x, %y : i32\n %b = arith.muli %x, %x : i32\n return %a : i32"))
    rewrite.apply(module, [once_no_product_is_left, rewrite.pattern(arith.MulIOperation)(lambda op: op.lhs)])
    assert_body(module, "%a = arith.subi %x, %y : i32\n return %a : i32")


def test_a_pattern_may_inline_a_region():
    def inline(op: scf.ExecuteRegionOperation):
        *inside, end = (each.operation for each in op.region.blocks[0])
        for each in inside:
            each.move_before(op.operation)
        return list(end.operands)

    nest = "%{} = scf.execute_region -> i32 {{ {}\n scf.yield %{} : i32 }}"
    inner = nest.format("s", "%t = arith.addi %x, %y : i32", "t")
    module = parse(function(nest.format("a", inner, "s") + "\n %b = arith.muli %a, %a : i32\n return %b : i32"))
    assert rewrite.apply(module, [inline, subtract]) == 3
    assert_body(module, SUBTRACTS)


def test_a_pattern_may_rewrite_and_erase_its_own_ops():
    def renew(op: arith.XOrIOperation):
        rewrite.erase(arith.ori(op.lhs, op.lhs).owner)
        region = opbuild.view(scf.execute_region(lambda: arith.addi(op.lhs, op.rhs))[0].owner)
        assert rewrite.apply(region, [subtract]) == 1
        return region

    module = parse(function("%a = arith.xori %x, %y : i32\n return %a : i32"))
    rewrite.apply(module, [renew])
    assert names(module)[2:] == ["scf.execute_region", "arith.subi", "scf.yield", "func.return"]


def test_rewriting_while_the_module_is_open():
    with opbuild.module() as module:
        i32 = types.i32()
        opbuild.function(i32, i32, name="f")(lambda x, y: arith.muli(total := arith.addi(x, y), total))
        rewrite.apply(module, [subtract])
        rewrite.erase(opbuild.function(name="unused")(lambda: None))
    assert_body(module, SUBTRACTS)


def test_a_cycle_is_stopped_with_its_patterns_names():
    calls = []

    def add(op: arith.SubIOperation):
        calls.append(op)
        return arith.addi(op.lhs, op.rhs)

    with pytest.raises(BuildError, match=r"patterns add, subtract don't converge: the same arith\.\w+ keeps coming"):
        rewrite.apply(module := parse(CHAIN), [subtract, add])
    assert len(calls) < 100
    assert module.operation.verify()


def test_endless_growth_is_stopped_at_the_limit():
    def grow(op: arith.AddIOperation):
        return arith.addi(arith.addi(op.lhs, arith.constant(0, op.lhs.type)), op.rhs)

    with pytest.raises(BuildError, match=r"pattern grow doesn't converge: .* after a chain of 30"):
        rewrite.apply(parse(CHAIN), [grow], limit=30)


def test_a_chain_of_ten_thousand_ops_takes_one_call_for_each():
    calls = []

    def fold(op: arith.AddIOperation):
        calls.append(None)
        total = opbuild.constant_value(op.lhs)
        return None if total is None else arith.constant(total + 1, op.result.type)

    steps = "".join(f"%v{n + 1} = arith.addi %v{n}, %x : i32\n" for n in range(10_000))
    module = parse(function(f"%v0 = arith.constant 0 : i32\n {steps} return %v10000 : i32"))
    assert rewrite.apply(module, [fold]) == len(calls) == 10_000
    assert_body(module, "%c = arith.constant 10000 : i32\n return %c : i32")


def test_a_chain_through_new_ops_takes_one_call_for_each():
    calls = []

    def count_down(op: arith.MulIOperation):
        calls.append(count := opbuild.constant_value(op.rhs))
        return arith.muli(op.lhs, arith.constant(count - 1, op.lhs.type)) if count > 1 else op.lhs

    module = parse(function("%n = arith.constant 500 : i32\n %p = arith.muli %x, %n : i32\n return %p : i32"))
    rewrite.apply(module, [count_down])
    assert calls == list(range(500, 0, -1))
    assert_body(module, "return %x : i32")


def test_a_body_may_not_erase_the_op_before_which_it_is_built():
    with opbuild.module():
        flag = arith.constant(True, types.i1())
        marker = arith.AndIOperationBuilder().lhs(flag).rhs(flag).build()

        def branch():
            rewrite.erase(marker)
            return flag

        with pytest.raises(BuildError, match=r"arith\.andi marks where scf\.if is still being built"):
            scf.if_(flag, branch, branch, ip=ir.InsertionPoint(marker.operation))
        rewrite.erase(marker)
