"""The func and builtin dialects."""

import pytest

import opbuild
from opbuild import BuildError, types
from opbuild.dialects import arith, builtin, cf, func
from tests.support import assert_ir


def test_a_body_gets_the_inputs_and_a_declaration_has_none():
    with opbuild.module() as module:
        signature = types.function([types.i32(), types.i32()], [types.i32()])
        func.FuncOperationBuilder().body(lambda a, b: arith.addi(a, b)).sym_name("add").function_type(signature).build()
        func.func("outside", signature, sym_visibility="private")
    assert_ir(
        module,
        """func.func @add(%a: i32, %b: i32) -> i32 {
          %0 = arith.addi %a, %b : i32
          return %0 : i32
        }
        func.func private @outside(i32, i32) -> i32""",
    )


def test_a_function_must_match_its_type():
    with opbuild.module() as module:
        with pytest.raises(BuildError, match="function_type expects a function type, got the type i32"):
            func.func("f", types.i32(), body=lambda: None)
        with pytest.raises(BuildError, match="type of return operand 0"):
            func.func("f", types.function([types.i32()], [types.f32()]), body=lambda a: a)
        assert not len(module.body.operations)


def test_an_indirect_call_may_come_before_its_callee():
    with opbuild.module() as module:
        signature = types.function([], [types.i8()])
        opbuild.function(name="f")(lambda: func.call_indirect(func.constant("later", signature)))
        func.func("later", signature, sym_visibility="private")
    assert_ir(
        module,
        """func.func @f() -> i8 {
          %0 = constant @later : () -> i8
          %1 = call_indirect %0() : () -> i8
          return %1 : i8
        }
        func.func private @later() -> i8""",
    )


def test_a_nested_module_holds_its_body_and_no_terminator():
    with opbuild.module() as module:
        builtin.module(body_region=lambda: builtin.unrealized_conversion_cast([], [types.i1()]), sym_name="inner")
    assert_ir(module, "module { module @inner { %0 = unrealized_conversion_cast to i1 } }")


def unfilled(x, c):
    skipped, last = opbuild.add_block(), opbuild.add_block()
    cf.cond_br(c, true_dest=skipped, false_dest=last)
    return x


def unended(x, c):
    opbuild.add_block()
    return arith.negf(x)


def falls_off(x, c):
    early, last = opbuild.add_block(), opbuild.add_block()
    cf.cond_br(c, true_dest=early, false_dest=last)
    with opbuild.ir.InsertionPoint(early):
        func.return_([x])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (unfilled, "block 1 of those that add_block made is empty: end it with a branch"),
        (unended, "its first block stops after this arith.negf: end it with a branch"),
        (
            falls_off,
            r"the Python function, .* returns \(\), but the func.return_ at .*test_func.py:\d+ returns \(f32\)",
        ),
    ],
)
def test_a_fault_in_a_functions_blocks_has_its_name_and_line(body, message):
    with opbuild.module() as module:
        with pytest.raises(
            opbuild.VerificationError, match=rf"test_func.py:\d+: func.func: {body.__name__}: {message}"
        ):
            opbuild.function(opbuild.F32, opbuild.I1)(body)
        assert not len(module.body.operations)
