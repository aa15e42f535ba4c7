"""The functions of a user's own dialect get their arguments, their terminator and a name."""

import importlib
import sys
from pathlib import Path

import pytest

import opbuild
from opbuild import BuildError, MissingFieldError, types
from opbuild._cli import main
from opbuild.codegen.ods import tablegen
from tests.support import assert_ir

pytestmark = pytest.mark.skipif(not tablegen.default_includes(), reason="MLIR's .td files are not installed")


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    source = Path(__file__).parent / "fixtures" / "functions.td"
    assert main(["generate", str(source), "-o", str(folder / "script_ops")]) == 0
    sys.path.insert(0, str(folder))
    yield importlib.import_module("script_ops.script")
    sys.path.remove(str(folder))


@pytest.fixture
def module():
    with opbuild.module() as module:
        module.context.allow_unregistered_dialects = True
        yield module


def identity():
    return types.function([types.i32()], [types.i32()])


PROCEDURE = """"script.procedure"() ({ ^bb(%x: i32): "script.leave"(%x) : (i32) -> () })
    {signature = (i32) -> i32, state = f32, sym_name = "p"} : () -> ()"""


def test_a_function_is_ended_by_the_return_that_names_it(script, module):
    script.procedure(types.f32(), identity(), sym_name="p", body=lambda x: x)
    assert_ir(module, PROCEDURE)


def test_the_body_may_end_itself(script, module):
    builder = script.ProcedureOperationBuilder().state(types.f32()).signature(identity())
    procedure = builder.body(lambda x: script.leave([x])).sym_name("p").build()
    assert_ir(module, PROCEDURE)
    assert procedure.sym_name == "p"


def test_a_function_needs_a_name(script, module):
    with pytest.raises(MissingFieldError, match=r"script.procedure: build\(\) is missing sym_name"):
        script.ProcedureOperationBuilder().state(types.f32()).signature(identity()).body(lambda x: x).build()


def test_otherwise_it_is_ended_by_the_dialects_return(script, module):
    script.func("f", identity(), body=lambda x: x)
    expected = """"script.func"() ({ ^bb(%x: i32): "script.return"(%x) : (i32) -> () })
        {function_type = (i32) -> i32, sym_name = "f"} : () -> ()"""
    assert_ir(module, expected)


def test_between_two_returns_the_body_chooses(script, module):
    with pytest.raises(BuildError, match="doesn't know this op's terminator"):
        script.test("t", identity(), body=lambda x: x)
    script.test("t", identity(), body=lambda x: script.fail())
    expected = """"script.test"() ({ ^bb(%x: i32): "script.fail"() : () -> () })
        {function_type = (i32) -> i32, sym_name = "t"} : () -> ()"""
    assert_ir(module, expected)


def test_the_values_of_a_lone_list_are_held_to_one_type(script, module):
    def body(x, y):
        script.print_all([x, x])
        with pytest.raises(BuildError, match=r"^script.print_all: values expects i32, the type of its first, got f32$"):
            script.print_all([x, y])

    opbuild.function(types.i32(), types.f32())(body)
