import gc

import pytest

import opbuild
from opbuild import BuildError, ir, rewrite, types
from opbuild.dialects import arith, func, scf, tensor
from tests.rewrite.support import assert_body, first, function, names, parse
from tests.support import assert_ir, mypy

LOOP = function("""
    %one = arith.constant 1 : i32
    %r = scf.for %i = %x to %y step %one iter_args(%a = %x) -> i32 : i32 {
      %s = arith.addi %a, %i : i32
      scf.yield %s : i32
    }
    %u = "my.op"(%r) : (i32) -> i32
    %t = arith.addi %u, %one : i32
    return %t : i32""")
INSIDE = ["arith.constant", "scf.for", "arith.addi", "scf.yield", "my.op", "arith.addi", "func.return"]


def test_view_takes_whatever_holds_an_op():
    module = parse(LOOP)
    loop = first(module, scf.ForOperation)
    views = [opbuild.view(each) for each in (loop, loop.operation, loop.operation.opview)]
    assert [type(each) for each in views] == [scf.ForOperation] * 3
    assert {*views} == {loop}
    assert opbuild.view(module).operation == module.operation


def test_an_op_without_a_schema_has_an_untyped_view():
    (unknown,) = opbuild.walk(parse(LOOP), opbuild.UntypedOperation)
    assert (unknown.operation.name, str(unknown.result.type)) == ("my.op", "i32")


def test_a_view_hashes_alike_after_its_operand_changes():
    add = first(module := parse(LOOP), arith.AddIOperation)
    seen = {add}
    add.operation.operands[0] = add.rhs
    assert first(module, arith.AddIOperation) in seen


def test_match_statements():
    found = []
    for each in opbuild.walk(parse(LOOP)):
        match each:
            case arith.AddIOperation(rhs=rhs) if opbuild.constant_value(rhs) == 1:
                found.append("increment")
            case scf.ForOperation(init_args=[init]):
                found.append(str(init.type))
    assert found == ["i32", "increment"]


def test_walk_takes_every_kind_of_root():
    module = parse(LOOP)
    top = first(module, func.FuncOperation)
    assert names(module) == names(module.operation) == ["builtin.module", "func.func", *INSIDE]
    assert names(top) == names(top.operation.opview) == names(module.body) == ["func.func", *INSIDE]
    assert names(top.body) == names(top.body.blocks[0]) == INSIDE
    with opbuild.module():
        made = opbuild.function(types.i32(), name="g")(lambda x: x)
    assert names(made) == ["func.func", "func.return"]


def test_walk_takes_several_kinds():
    found = opbuild.walk(parse(LOOP), (scf.ForOperation, arith.ConstantOperation))
    assert [type(each) for each in found] == [arith.ConstantOperation, scf.ForOperation]


def test_views_keep_the_module_alive():
    add = first(parse(LOOP), arith.AddIOperation)
    constant = opbuild.producer(first(parse(LOOP), arith.ConstantOperation), arith.ConstantOperation)
    gc.collect()
    assert ("arith.addi" in str(add), constant.value) == (True, 1)


def test_walk_skips_what_is_erased_meanwhile():
    module, seen = parse(LOOP), []
    for each in opbuild.walk(first(module, func.FuncOperation).body):
        seen.append(each.operation.name)
        if isinstance(each, scf.ForOperation):
            rewrite.replace(each, each.init_args)
            rewrite.replace(first(module, opbuild.UntypedOperation), first(module, arith.ConstantOperation))
    assert seen == ["arith.constant", "scf.for", "arith.addi", "func.return"]
    assert_body(module, "%one = arith.constant 1 : i32\n %t = arith.addi %one, %one : i32\n return %t : i32")


def test_walk_survives_upstreams_erase_of_the_current_op():
    module = parse(LOOP + LOOP.replace("@f", "@g"))
    for each in opbuild.walk(module, func.FuncOperation):
        each.operation.erase()
    assert names(module) == ["builtin.module"]


def test_producer():
    loop = first(parse(LOOP), scf.ForOperation)
    assert opbuild.producer(loop.step, arith.ConstantOperation).result == loop.step
    assert opbuild.producer(loop.step, arith.AddIOperation) is None
    assert opbuild.producer(loop.lower_bound, opbuild.View) is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("arith.constant -3 : i8", -3),
        ("arith.constant true", True),
        ("arith.constant 0.5 : bf16", 0.5),
        ("arith.constant dense<[[1, 2]]> : tensor<1x2xi32>", [[1, 2]]),
        ("arith.constant dense<2.0> : vector<2xf32>", [2.0, 2.0]),
        ("index.constant 7", 7),
        ("llvm.mlir.constant(4 : i64) : i64", 4),
        ("complex.constant [1.0, 2.0] : complex<f64>", 1 + 2j),
        ("ub.poison : i32", None),
        ("tensor.empty() : tensor<2xf32>", None),
        ('"my.op"() {value = 1} : () -> i64', None),
    ],
)
def test_constant_value(text, expected):
    module = parse(f"%0 = {text}")
    got = opbuild.constant_value(module.body.operations[0])
    assert (got, type(got)) == (expected, type(expected))


def test_constant_value_of_a_size_and_of_an_argument():
    assert opbuild.constant_value(5) == 5
    loop = first(parse(LOOP), scf.ForOperation)
    assert opbuild.constant_value(loop.lower_bound) is None


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda module, add: opbuild.view(add.lhs), "view: operation expects an op or a view, got a value of type i32"),
        (lambda module, add: opbuild.walk(None), "walk: root expects a module, an op, a view, a block or a region"),
        (lambda module, add: opbuild.walk(module, "arith.addi"), "walk: kind expects a view class"),
        (lambda module, add: opbuild.walk(module, arith.AddIOperationBuilder), "got the class .*AddIOperationBuilder"),
        (lambda module, add: opbuild.producer(3, opbuild.View), "producer: value expects a value, got 3"),
        (lambda module, add: opbuild.constant_value(None), "constant_value: value expects a value, got None"),
    ],
)
def test_misuse(misuse, message):
    module = parse(LOOP)
    with pytest.raises(BuildError, match=message):
        misuse(module, first(module, arith.AddIOperation))


def rebuild(view, change=lambda builder: builder):
    with view.operation.context, ir.InsertionPoint(view.operation):
        rewrite.replace(view, change(view.to_builder()).build())


def test_to_builder_copies_regions_and_discardable_attributes():
    text = LOOP.replace("    }\n", "    } {mark = 1}\n")
    module = parse(text)
    for each in list(opbuild.walk(module, (arith.AddIOperation, arith.ConstantOperation))):
        rebuild(each)
    rebuild(first(module, scf.ForOperation))
    assert_ir(module, text)
    loop = first(module, scf.ForOperation)
    rebuild(loop, lambda builder: builder.step(loop.upper_bound))
    assert_ir(module, text.replace("step %one", "step %y"))


def test_to_builder_takes_a_shorthand_in_place_of_the_fields_it_fills():
    text = """func.func @f(%t: tensor<8x8xf32>, %i: index) -> tensor<2x2xf32> {
      %0 = tensor.extract_slice %t[%i, 1] [2, 2] [1, 1] : tensor<8x8xf32> to tensor<2x2xf32>
      return %0 : tensor<2x2xf32>
    }"""
    part = first(module := parse(text), tensor.ExtractSliceOperation)
    rebuild(part, lambda builder: builder.mixed_offsets(part.mixed_offsets[::-1]))
    assert_ir(module, text.replace("[%i, 1]", "[1, %i]"))


TYPED = """
from collections.abc import Iterator
from typing import assert_type
import opbuild
from opbuild import TensorValue, ir, rewrite
from opbuild.dialects import arith, tensor

def good(op: tensor.CastOperation) -> TensorValue | None:
    return op.source

def gives_a_number(op: tensor.CastOperation) -> int:
    return 1

def check(module: ir.Module, value: ir.Value) -> None:
    assert_type(opbuild.walk(module), Iterator[opbuild.View])
    assert_type(opbuild.walk(module, tensor.DimOperation), Iterator[tensor.DimOperation])
    assert_type(opbuild.producer(value, tensor.DimOperation), tensor.DimOperation | None)
    for either in opbuild.walk(module, (arith.AddIOperation, arith.MulIOperation)):
        assert_type(either, arith.AddIOperation | arith.MulIOperation)
    match opbuild.view(module):
        case tensor.ExpandShapeOperation(src=source, reassociation=groups):
            assert_type(source, TensorValue)
            assert_type(groups, list[list[int]])
    rewrite.apply(module, [good, rewrite.pattern(good), rewrite.pattern(arith.AddIOperation)(lambda op: op.lhs)])
    rewrite.pattern(arith.AddIOperation)(lambda op: op.source)  # error
    rewrite.pattern(arith.AddIOperation)(good)  # error
    rewrite.apply(module, [gives_a_number])  # error
    opbuild.walk(module, arith.AddIOperationBuilder)  # error
"""


def test_types(tmp_path):
    (tmp_path / "typed_pass.py").write_text(TYPED)
    expected = {number for number, line in enumerate(TYPED.splitlines(), 1) if line.endswith("# error")}
    complaints = mypy("typed_pass.py", cwd=tmp_path)
    assert {each.line for each in complaints} == expected, complaints
