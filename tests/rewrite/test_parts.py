"""`rewrite.convert`, where one type becomes several or none."""

import pytest

import opbuild
from opbuild import BuildError, ir, rewrite
from opbuild.dialects import arith, builtin
from tests.interfaces import own_dialect  # noqa: F401
from tests.rewrite.support import first, names, parse
from tests.support import assert_ir, generic


def flat(type):
    if not isinstance(type, ir.TupleType):
        return None
    members = [type.get_type(index) for index in range(type.num_types)]
    return [part for each in members for part in (flat(each) if isinstance(each, ir.TupleType) else [each])]


BEFORE = """
func.func private @g(T {my.in}, tuple<>, i1 {my.flag}) -> (tuple<>, T {my.out})
func.func @f(%t: T, %u: tuple<>, %c: i1, %n: index) -> T {
  %e, %a = call @g(%t, %u, %c) : (T, tuple<>, i1) -> (tuple<>, T)
  %b = scf.for %i = %n to %n step %n iter_args(%s = %a) -> T {
    %k = scf.if %c -> T { scf.yield %s : T } else { scf.yield %t : T }
    scf.yield %k : T }
  %w = scf.while (%s = %b) : (T) -> T { scf.condition(%c) %s : T } do { ^b(%s: T): scf.yield %s : T }
  %z = affine.for %i = 0 to %n iter_args(%s = %w) -> T { affine.yield %s : T }
  cf.cond_br %c, ^one(%e, %z : tuple<>, T), ^two(%t : T)
^two(%y: T): return %y : T
^one(%none: tuple<>, %x: T):
  %m = arith.constant 0 : i32
  cf.switch %m : i32, [default: ^two(%x : T), 1: ^one(%u, %t : tuple<>, T), 2: ^two(%z : T)]
}""".replace("T", "tuple<i32, tuple<f32>>")
AFTER = """
func.func private @g(i32 {my.in}, f32 {my.in}, i1 {my.flag}) -> (i32 {my.out}, f32 {my.out})
func.func @f(%t: i32, %tt: f32, %c: i1, %n: index) -> (T) {
  %a, %aa = call @g(%t, %tt, %c) : (T, i1) -> (T)
  %b, %bb = scf.for %i = %n to %n step %n iter_args(%s = %a, %ss = %aa) -> (T) {
    %k, %kk = scf.if %c -> (T) { scf.yield %s, %ss : T } else { scf.yield %t, %tt : T }
    scf.yield %k, %kk : T }
  %w, %ww = scf.while (%s = %b, %ss = %bb) : (T) -> (T) { scf.condition(%c) %s, %ss : T }
    do { ^b(%s: i32, %ss: f32): scf.yield %s, %ss : T }
  %z, %zz = affine.for %i = 0 to %n iter_args(%s = %w, %ss = %ww) -> (T) { affine.yield %s, %ss : T }
  cf.cond_br %c, ^one(%z, %zz : T), ^two(%t, %tt : T)
^two(%y: i32, %yy: f32): return %y, %yy : T
^one(%x: i32, %xx: f32):
  %m = arith.constant 0 : i32
  cf.switch %m : i32, [default: ^two(%x, %xx : T), 1: ^one(%t, %tt : T), 2: ^two(%z, %zz : T)]
}""".replace("T", "i32, f32")


def test_what_only_passes_values_on_needs_no_pattern():
    module = parse(BEFORE)
    assert rewrite.convert(module, types=flat) == 0
    assert_ir(module, AFTER)


def test_indirect_calls_and_the_other_regions_of_scf():
    text = """func.func @f({x}, %n: index) -> ({t}) {{
      %f = constant @f : ({t}, index) -> ({t})
      %a:{n} = call_indirect %f({xs}, %n) : ({t}, index) -> ({t})
      %b:{n} = scf.index_switch %n -> {t} case 0 {{ scf.yield {xs} : {t} }} default {{ scf.yield {a} : {t} }}
      %c:{n} = scf.execute_region -> ({t}) {{ cf.br ^b\n ^b: scf.yield {b} : {t} }}
      return {c} : {t} }}"""
    module = parse(text.format(t="tuple<i8, i1>", n=1, x="%x: tuple<i8, i1>", xs="%x", a="%a", b="%b", c="%c"))
    rewrite.convert(module, types=flat)
    results = {name: f"%{name}#0, %{name}#1" for name in "abc"}
    assert_ir(module, text.format(t="i8, i1", n=2, x="%x: i8, %y: i1", xs="%x, %y", **results))


def test_a_failure_at_the_very_end_changes_nothing():
    module = parse(BEFORE)
    before, views = generic(module), list(opbuild.walk(module))
    with pytest.raises(BuildError, match=r"cf\.cond_br is illegal"):
        rewrite.convert(module, types=flat, illegal="cf")
    assert (generic(module), list(opbuild.walk(module))) == (before, views)
    assert module.operation.verify()


def test_unregistered_ops_that_have_roles_need_no_pattern_either():
    text = """"own.func"() <{{sym_name = "g", function_type = ({t}, i1) -> ({t})}}> ({{ ^e({x}, %c: i1):
        %r:{n} = "own.call"({xs}, %c) <{{callee = @g}}> : ({t}, i1) -> ({t})
        "own.fork"(%c, {xs}, {rs})[^b, ^b] <{{operandSegmentSizes = array<i32: 1, {n}, {n}>}}> : (i1, {t}, {t}) -> ()
      ^b({y}): "own.return"({ys}) : ({t}) -> () }}) : () -> ()"""
    old, new = "tuple<i8, i8>", "!own.half"
    module = parse(text.format(t=old, n=1, x=f"%x: {old}", xs="%x", rs="%r", y=f"%y: {old}", ys="%y"))
    half = ir.Type.parse(new, module.context)
    rewrite.convert(module, types={ir.Type.parse(old, module.context): [half, half]})
    pairs = {"x": f"%x: {new}, %xx: {new}", "y": f"%y: {new}, %yy: {new}", "xs": "%x, %xx", "ys": "%y, %yy"}
    assert_ir(module, text.format(t=f"{new}, {new}", n=2, rs="%r#0, %r#1", **pairs))


PAIRS = """func.func @f(%x: i32, %y: f32) -> f32 {
  %t = "t.make"(%x, %y) : (i32, f32) -> tuple<i32, f32>
  %same, %none = "t.same"(%t) : (tuple<i32, f32>) -> (tuple<i32, f32>, tuple<>)
  %r = "t.last"(%same, %none) : (tuple<i32, f32>, tuple<>) -> f32
  return %r : f32 }"""


def lower(op: opbuild.UntypedOperation):
    operands = opbuild.operands(op)
    match op.operation.name:
        case "t.make":
            return operands
        case "t.same":
            return [operands[0], []]
        case "t.last":
            assert (rewrite.parts(operands[1]), str(rewrite.old_operand_types(op)[1])) == ([], "tuple<>")
            return rewrite.parts(operands[0])[-1]


def test_patterns_take_and_give_parts():
    module = parse(PAIRS)
    assert rewrite.convert(module, [lower], types=flat) == 3
    assert_ir(module, "func.func @f(%x: i32, %y: f32) -> f32 { return %y : f32 }")


def leak(op: opbuild.UntypedOperation):
    if op.operation.name == "t.last":
        return builtin.unrealized_conversion_cast(opbuild.operands(op), outputs=[op.result.type])


@pytest.mark.parametrize(
    ("patterns", "complaint"),
    [
        ([], r"-:2: rewrite\.convert: t\.make has a tuple<i32, f32>, which is split, and no pattern replaced it"),
        ([rewrite.pattern(opbuild.UntypedOperation)(lambda op: opbuild.operands(op)[0])], "expects 2 values, got 1"),
        ([leak, lower], r"give it `rewrite\.parts\(value\)`"),
    ],
)
def test_what_cannot_be_split_is_named(patterns, complaint):
    module = parse(PAIRS)
    with pytest.raises(BuildError, match=complaint):
        rewrite.convert(module, patterns, types=flat)
    assert_ir(module, PAIRS)


def test_a_split_value_cannot_cross_the_edge_of_the_root():
    module = parse(PAIRS)
    with pytest.raises(BuildError, match="which is split, at the edge of root"):
        rewrite.convert(first(module, opbuild.UntypedOperation), [lower], types=flat)
    assert_ir(module, PAIRS)


def test_in_a_graph_a_pattern_sees_converted_operands_that_come_later():
    module = parse("""%r = "t.last"(%t, %none) : (tuple<i32, f32>, tuple<>) -> f32
      "t.keep"(%r) : (f32) -> ()
      %t = "t.make"(%x, %y) : (i32, f32) -> tuple<i32, f32>
      %none = "t.make"() : () -> tuple<>
      %x = arith.constant 1 : i32
      %y = arith.constant 2.0 : f32""")
    rewrite.convert(module, [lower], types=flat)
    assert names(module) == ["builtin.module", "t.keep", "arith.constant"]
    assert first(module, arith.ConstantOperation).value == 2.0
