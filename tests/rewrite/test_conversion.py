"""`rewrite.convert` and `rewrite.run_pipeline`."""

import re

import pytest

import opbuild
from opbuild import F64, BuildError, VerificationError, ir, rewrite, types
from opbuild.dialects import arith, func, math, scf
from opbuild.interfaces import Loop
from tests.interfaces import own_dialect  # noqa: F401
from tests.rewrite.support import CHAIN, first, names, parse
from tests.support import assert_ir, generic

PROGRAM = """
memref.global @table : memref<4xf32>
func.func private @leaf(f32 {my.kind = f32}) -> tensor<2xf32>
func.func @f(%x: f32, %n: index, %c: i1) -> (f32, tensor<2xf32>) {
  %sum = scf.for %i = %n to %n step %n iter_args(%total = %x) -> f32 {
    %next = arith.addf %total, %x : f32 loc("model.py":12:3)
    scf.yield %next : f32
  }
  %leaf = func.constant @leaf : (f32) -> tensor<2xf32>
  cf.br ^late
^early(%y: f32):
  %t = call @leaf(%root) : (f32) -> tensor<2xf32>
  %u = linalg.add ins(%t, %t : tensor<2xf32>, tensor<2xf32>) outs(%t : tensor<2xf32>) -> tensor<2xf32>
  return %y, %u : f32, tensor<2xf32>
^late:
  %root = math.sqrt %sum : f32
  cf.br ^early(%root : f32)
}"""


def retyped(new):
    """Changes shaped types and scalars, and leaves the function types to `convert`."""
    return lambda type: None if isinstance(type, ir.FunctionType) else ir.Type.parse(str(type).replace("f32", new))


def located(module):
    return module.operation.get_asm(print_generic_op_form=True, enable_debug_info=True)


def test_with_no_patterns_every_type_changes_and_nothing_else():
    module = parse(PROGRAM)
    assert rewrite.convert(module, types=retyped("f64")) == 0
    assert_ir(module, PROGRAM.replace("f32", "f64"))


def test_a_pattern_can_ask_what_its_operands_were():
    source = """func.func @f(%x: f16, %y: f32) -> f32 {
      %wide = arith.extf %x : f16 to f32
      %difference = arith.subf %wide, %y : f32
      return %difference : f32 }"""
    module, seen = parse(source), []

    def look(op):
        seen.append([str(each) for each in rewrite.old_operand_types(op)])

    def drop(op: arith.ExtFOperation):
        look(op)
        return op.in_

    def negate(op: arith.SubFOperation):
        look(op)
        look(added := arith.AddFOperationBuilder().lhs(op.lhs).rhs(arith.negf(op.rhs)).build())
        return added

    rewrite.convert(module, [drop, negate], types=lambda type: F64 if isinstance(type, ir.FloatType) else None)
    # By then the subtraction's first operand is %x, which was an f16.
    assert seen == [["f16"], ["f32", "f32"], ["f64", "f64"]]
    with pytest.raises(BuildError, match="no conversion is running"):
        rewrite.old_operand_types(module.body.operations[0])


def test_a_pattern_sees_converted_operands_and_the_old_result():
    module, seen = parse(PROGRAM), []

    def lower(op: math.SqrtOperation):
        seen.append((str(op.operand.type), str(op.result.type)))
        return math.absf(op.operand)

    def call(op: func.CallOperation):
        seen.append(str(op.operands[0].type))

    assert rewrite.convert(module, [lower, call], types=retyped("f64"), illegal=["math.sqrt"]) == 1
    assert seen == [("f64", "f32"), "f64"]
    assert_ir(module, PROGRAM.replace("f32", "f64").replace("sqrt", "absf"))


def test_types_may_be_a_dict_and_may_give_annotations():
    text = "func.func @f(%x: f32) -> f32 { return %x : f32 }"
    for make in (lambda f32: {f32: ir.F64Type.get(f32.context)}, lambda f32: lambda t: F64 if t == f32 else None):
        module = parse(text)
        rewrite.convert(module, types=make(ir.F32Type.get(module.context)))
        assert_ir(module, text.replace("f32", "f64"))


def widen_or_narrow(value, type):
    return arith.extf(value, type) if type.width > value.type.width else arith.truncf(value, type)


def test_cast_joins_a_pattern_that_keeps_the_old_type():
    def in_full(op: math.SqrtOperation):
        return math.sqrt(arith.extf(op.operand, op.result.type))

    module = parse("func.func @f(%x: f32) -> f32 { %r = math.sqrt %x : f32\n return %r : f32 }")
    with pytest.raises(BuildError, match="expects f16 for result 0, got f32"):
        rewrite.convert(module, in_full, types=retyped("f16"))
    rewrite.convert(module, in_full, types=retyped("f16"), cast=widen_or_narrow)
    assert_ir(
        module,
        """func.func @f(%x: f16) -> f16 {
          %0 = arith.extf %x : f16 to f32
          %1 = math.sqrt %0 : f32
          %2 = arith.truncf %1 : f32 to f16
          return %2 : f16 }""",
    )


def test_cast_joins_the_root_to_what_is_around_it():
    module = parse("func.func @f(%x: f32) -> f32 { %r = math.sqrt %x : f32\n return %r : f32 }")
    root = first(module, math.SqrtOperation)
    with pytest.raises(BuildError, match=r"math\.sqrt needs f32 as f64 at the edge of root"):
        rewrite.convert(root, types=retyped("f64"))
    rewrite.convert(root, types=retyped("f64"), cast=widen_or_narrow)
    assert_ir(
        module,
        """func.func @f(%x: f32) -> f32 {
          %0 = arith.extf %x : f32 to f64
          %1 = math.sqrt %0 : f64
          %2 = arith.truncf %1 : f64 to f32
          return %2 : f32 }""",
    )


def absolute(op: math.SqrtOperation):
    return math.absf(op.operand)


def negated(op: math.AbsFOperation):
    return arith.negf(op.operand)


def unrolled(op: scf.ForOperation):
    return rewrite.inline(op.region, [op.lower_bound, *op.init_args])


def again(op: math.SqrtOperation):
    return math.sqrt(op.operand)


def interrupted(op: func.ReturnOperation):
    raise KeyboardInterrupt


def test_an_unknown_name_may_be_illegal_if_it_is_like_no_other_or_occurs():
    assert rewrite.convert(parse(PROGRAM), illegal=["elsewhere", "elsewhere.op", "async", "tosa.add"]) == 0
    context = ir.Context()
    context.allow_unregistered_dialects = True
    with pytest.raises(BuildError, match=r"linalgx\.op is illegal"):
        rewrite.convert(ir.Module.parse('"linalgx.op"() : () -> ()', context), illegal="linalgx")


def test_an_illegal_op_that_a_pattern_built_is_converted_in_its_turn():
    module = parse(PROGRAM)
    assert rewrite.convert(module, [absolute, negated, unrolled], types=retyped("f64"), illegal=[math, "scf"]) == 3
    assert {"arith.negf", "arith.addf"} <= set(names(module))


@pytest.mark.parametrize(
    ("options", "error", "complaint"),
    [
        ({"types": retyped("i32")}, BuildError, r"model\.py:12: arith\.addf|linalg\.add|arith\.addf"),
        ({"patterns": [absolute, unrolled], "illegal": "arith"}, BuildError, r"model\.py:12: .*arith\.addf is illegal"),
        ({"patterns": [unrolled], "illegal": math.SqrtOperation}, BuildError, r"math\.sqrt is illegal"),
        ({"patterns": [absolute, unrolled, interrupted]}, KeyboardInterrupt, None),
        ({"patterns": [again], "illegal": "math"}, BuildError, "again doesn't converge"),
        (
            {"types": lambda type: [type, type]},
            BuildError,
            r"memref\.global holds the type memref<4xf32>, which becomes 2",
        ),
        ({"types": lambda type: "f64"}, BuildError, "expects a type"),
        ({"types": F64}, BuildError, "types expects a function of a type, or a dict"),
        ({"illegal": Loop}, BuildError, r"scf\.for is illegal"),
        ({"illegal": ["linalgg"]}, BuildError, "illegal names linalgg, which is unknown: did you mean linalg"),
        ({"illegal": ["math.sqr"]}, BuildError, r"did you mean math\.sqrt"),
        ({"illegal": [3]}, BuildError, "illegal expects names"),
    ],
)
def test_after_a_failure_nothing_has_changed(options, error, complaint):
    module = parse(PROGRAM)
    before, views = located(module), list(opbuild.walk(module))
    with pytest.raises(error, match=complaint):
        rewrite.convert(module, **{"types": retyped("f64"), **options})
    assert located(module) == before
    assert list(opbuild.walk(module)) == views


def test_an_op_that_is_invalid_with_its_new_types_is_named_and_located():
    module = parse('func.func @f() -> f32 { %c = arith.constant 1.0 : f32 loc("model.py":7:1)\n return %c : f32 }')
    with pytest.raises(VerificationError, match=r"^model\.py:7: arith\.constant"):
        rewrite.convert(module, types=retyped("f64"))


def test_a_failed_body_takes_back_the_edits_that_it_made():
    module = parse(CHAIN)
    before = located(module)

    def body():
        product = first(module, arith.MulIOperation)
        rewrite.replace(product, product.lhs)
        rewrite.convert(first(module, func.FuncOperation), types={types.i32(): types.i64()})
        raise ValueError

    with module.context, pytest.raises(ValueError):
        opbuild.function(ip=ir.InsertionPoint(module.body))(body)
    assert located(module) == before


FOLDABLE = """func.func @f(%x: i32) -> i32 {
  %0 = arith.constant 0 : i32
  %1 = arith.addi %x, %0 : i32
  return %1 : i32 }"""
FOLDED = "func.func @f(%x: i32) -> i32 { return %x : i32 }"


@pytest.mark.parametrize("pipeline", ["canonicalize", "builtin.module(func.func(canonicalize),cse)"])
def test_views_from_before_a_pipeline_raise(pipeline):
    module = parse(FOLDABLE)
    total, function = first(module, arith.AddIOperation), first(module, func.FuncOperation)
    value, body = total.result, module.body
    rewrite.run_pipeline(module, pipeline)
    assert_ir(module, FOLDED)
    assert (str(value.type), body) == ("i32", module.body)
    for use in (lambda: str(total), lambda: function.sym_name, lambda: opbuild.users(value)):
        with pytest.raises(BuildError, match="erased"):
            use()


def test_a_pipeline_runs_on_one_function_whose_view_stays_valid():
    module = parse(FOLDABLE + FOLDABLE.replace("@f", "@g"))
    function = first(module, func.FuncOperation)
    rewrite.run_pipeline(function, "canonicalize")
    assert function.sym_name == "f"
    assert_ir(module, FOLDED + FOLDABLE.replace("@f", "@g"))


@pytest.mark.parametrize(
    ("pipeline", "complaint"),
    [
        ("canonicalize,no-such-pass", "no-such-pass"),
        (3, "expects a str"),
        ("cse,transform-interpreter", "named sequence"),
    ],
)
def test_a_pipeline_that_fails_changes_nothing(pipeline, complaint):
    module = parse(FOLDABLE)
    total = first(module, arith.AddIOperation)
    with pytest.raises(BuildError, match=complaint):
        rewrite.run_pipeline(module, pipeline)
    assert_ir(module, FOLDABLE)
    assert generic(total.operation)


def test_a_dict_of_types_may_have_annotations_as_keys_and_nothing_else():
    module = parse(CHAIN)
    with pytest.raises(BuildError, match="each key of types expects a type, got 'i32'"):
        rewrite.convert(module, types={"i32": opbuild.I64})
    rewrite.convert(module, types={opbuild.I32: opbuild.I64})
    assert_ir(module, CHAIN.replace("i32", "i64"))


def test_a_terminator_as_root_is_verified_with_the_op_around_it():
    module = parse(PROGRAM)
    before = located(module)
    with pytest.raises(VerificationError, match=r"scf\.for"):
        rewrite.convert(first(module, scf.YieldOperation), types=retyped("f64"), cast=arith.extf)
    assert located(module) == before


def test_types_in_the_properties_of_an_unknown_op_are_converted():
    text = '"my.func"() <{signature = (f32) -> f32}> ({ "my.end"() : () -> () }) {note = f32} : () -> ()'
    module = parse(text)
    rewrite.convert(module, types=retyped("f64"))
    assert_ir(module, text.replace("f32", "f64"))


def test_an_op_is_held_to_the_rules_though_its_twin_was_erased():
    def drop(op: scf.ExecuteRegionOperation):
        return []

    extract = "tensor.extract %t[%i] : tensor<4xf32>"
    module = parse(f"""func.func @f(%t: tensor<4xf32>, %i: index) {{
      %kept = {extract}
      scf.execute_region {{ %gone = {extract}
        scf.yield }}
      return }}""")
    wider = {ir.Type.parse("tensor<4xf32>", module.context): ir.Type.parse("tensor<4x4xf32>", module.context)}
    with pytest.raises(VerificationError, match="indices needs one entry"):
        rewrite.convert(module, [drop], types=wider)


def test_a_decorated_function_is_called_with_its_converted_types():
    with opbuild.module() as module:
        leaf = opbuild.function(types.f32(), name="leaf")(lambda x: x)
        rewrite.convert(module, types={types.f32(): F64})
        opbuild.function(F64, name="caller")(lambda x: leaf(x))
    assert_ir(
        module,
        """func.func @leaf(%x: f64) -> f64 { return %x : f64 }
        func.func @caller(%x: f64) -> f64 { %y = call @leaf(%x) : (f64) -> f64 return %y : f64 }""",
    )


def test_the_signature_of_any_function_is_converted():
    text = """llvm.func @declared(f32, ...) -> f32
      llvm.func @f(%x: f32) -> f32 {
        %r = llvm.call @declared(%x, %x) vararg(!llvm.func<f32 (f32, ...)>) : (f32, f32) -> f32
        llvm.return %r : f32 }"""
    module = parse(text)
    rewrite.convert(module, types={opbuild.F32: F64})
    assert_ir(module, text.replace("f32", "f64"))


def test_a_signature_that_cannot_be_read_is_not_passed_over():
    module = parse('"own.func"() ({}) {sym_name = "f", function_type = !own.signature<f32>} : () -> ()')
    with pytest.raises(BuildError, match=r"own\.func has the type !own\.signature<f32>, whose inputs"):
        rewrite.convert(module, types={opbuild.F32: F64})


MATMUL = """func.func @f(%a: tensor<2x2xIN>, %c: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %r = linalg.matmul ins(%a, %a : tensor<2x2xIN>, tensor<2x2xIN>) outs(%c : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %r : tensor<2x2xf32> }"""


@pytest.mark.parametrize(("old", "new"), [("f16", "f32"), ("f16", "i8")])
def test_a_named_op_gets_the_body_that_its_new_types_imply(old, new):
    module = parse(MATMUL.replace("IN", old))
    before, mapping = located(module), lambda type: ir.Type.parse(str(type).replace(old, new))
    with pytest.raises(BuildError, match=r"func\.return is illegal"):
        rewrite.convert(module, types=mapping, illegal="func.return")
    assert located(module) == before
    rewrite.convert(module, types=mapping, illegal="arith")
    assert_ir(module, MATMUL.replace("IN", new))


def test_patterns_are_not_offered_the_ops_that_a_named_op_implies():
    def drop(op: arith.MulFOperation):
        return op.lhs

    module = parse(MATMUL.replace("IN", "f32"))
    assert (rewrite.apply(module, [drop]), rewrite.convert(module, [drop])) == (0, 0)


JUMP = """func.func @f(%a: index, %b: index) -> index {
  "my.jump"(%a, %b)[^next] : (index, index) -> ()
^next(%unused: index, %x: index):
  return %x : index }"""


def test_passes_leave_the_targets_of_an_unregistered_branch_alone_or_are_refused():
    module = parse(JUMP)
    rewrite.run_pipeline(module, "canonicalize,cse")
    assert_ir(module, JUMP)
    try:
        rewrite.run_pipeline(module, "convert-func-to-llvm,convert-cf-to-llvm")
    except VerificationError:
        assert_ir(module, JUMP)
    jump = first(module, opbuild.UntypedOperation).operation
    assert [each.type for each in jump.operands] == list(jump.successors[0].arguments.types)


def test_a_pass_that_reports_an_error_has_failed():
    text = """func.func @f(%m: memref<f32, #gpu.address_space<global>>) -> f32 {
      %0 = memref.load %m[] : memref<f32, #gpu.address_space<global>>
      return %0 : f32 }"""
    module = parse(text)
    with pytest.raises(VerificationError, match="memory space"):
        rewrite.run_pipeline(module, "finalize-memref-to-llvm")
    assert_ir(module, text)


@pytest.mark.parametrize("run", [rewrite.apply, rewrite.convert])
def test_a_trace_counts_each_patterns_calls(run, capsys):
    def never(op: arith.AddFOperation):
        return None

    lines = []
    run(parse(PROGRAM), [absolute, never], trace=lines.append)
    run(parse(CHAIN), [absolute], trace=True)
    assert lines[0] == "pattern absolute: offered 1, declined 0, applied 1"
    assert re.fullmatch(r"pattern never: offered (\d), declined \1, applied 0", lines[1])
    idle = "pattern absolute: offered 0, declined 0, applied 0 (no op of its kind came to it)\n"
    assert capsys.readouterr().err == idle
