"""Builders inside upstream's own passes and patterns, and upstream's builders inside opbuild's."""

import pytest
from mlir.dialects import arith as upstream
from mlir.passmanager import PassManager

import opbuild
from opbuild import ir, rewrite
from opbuild.dialects import arith
from tests.rewrite.support import assert_body, function, parse
from tests.support import only_22

BEFORE = "%a = arith.addi %x, %y : i32\n return %a : i32"
AFTER = "%a = arith.subi %x, %y : i32\n return %a : i32"


def subtract(op: arith.AddIOperation):
    return arith.subi(op.lhs, op.rhs)


def test_upstreams_builders_in_a_pattern():
    module, on_add = parse(function(BEFORE)), rewrite.pattern(arith.AddIOperation)
    rewrite.apply(module, on_add(lambda op: upstream.MulIOp(op.lhs, op.rhs) and None))
    assert_body(module, BEFORE)
    rewrite.apply(module, on_add(lambda op: upstream.SubIOp(op.lhs, op.rhs)))
    assert_body(module, AFTER)


def test_patterns_between_upstreams_passes():
    module = parse(function("%b = arith.addi %x, %y : i32\n" + BEFORE))
    for _ in range(3):
        rewrite.apply(module, [subtract])
        PassManager.parse("builtin.module(cse)", module.context).run(module.operation)
    assert_body(module, AFTER)


@only_22
def test_patterns_in_a_python_pass():
    module = parse(function(BEFORE))
    manager = PassManager("builtin.module", module.context)
    manager.add(lambda op, pass_: rewrite.apply(op, [subtract]), "subtract")
    manager.add("cse")
    manager.run(module.operation)
    assert_body(module, AFTER)


@only_22
def test_builders_in_a_rewrite_pattern_set():
    from mlir.rewrite import RewritePatternSet, apply_patterns_and_fold_greedily

    def to_subtraction(op, rewriter):
        with rewriter.ip, op.location:
            rewriter.replace_op(op, [subtract(opbuild.view(op))])

    module = parse(function(BEFORE))
    with module.context, ir.Location.unknown():
        patterns = RewritePatternSet()
        patterns.add("arith.addi", to_subtraction)
        apply_patterns_and_fold_greedily(module, patterns.freeze())
    assert_body(module, AFTER)


@pytest.mark.parametrize(
    "pipeline", ["inline", "cse,remove-dead-values", "duplicate-function-elimination,cse", "normalize-memrefs"]
)
def test_passes_that_crash_on_what_may_be_a_symbol_table_are_refused(pipeline):
    context = ir.Context()
    context.allow_unregistered_dialects = True
    text = 'func.func private @g() { return }\nfunc.func @f() { "my.op"() (REGIONS) : () -> ()\n return }'
    with pytest.raises(opbuild.VerificationError, match=r"-:2: my\.op: upstream's \S+ crashes on an unregistered op"):
        rewrite.run_pipeline(ir.Module.parse(text.replace("REGIONS", "{}"), context), pipeline)
    rewrite.run_pipeline(ir.Module.parse(text.replace("REGIONS", "{}, {}"), context), pipeline)
