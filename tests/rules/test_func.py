"""The func and builtin dialects."""

import pytest

import opbuild
from opbuild import BuildError, types
from opbuild.dialects import arith, builtin, func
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
