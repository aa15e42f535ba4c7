"""Ops outside the core dialects give their bodies the arguments that they determine, and end them."""

import pytest

import opbuild
from opbuild import BuildError, types
from opbuild._ops import registry
from opbuild.dialects import async_, emitc, func, ml_program, omp, pdl_interp, shape, smt, sparse_tensor, spirv, wasmssa
from tests.support import assert_ir, built, only_22

FUNCTIONS = {
    "func.func @f(%a: i32, %b: f32) -> i32 { return %a : i32 }": func.func,
    "emitc.func @f(%a: i32, %b: f32) -> i32 { emitc.return %a : i32 }": emitc.func,
    "ml_program.func @f(%a: i32, %b: f32) -> i32 { ml_program.return %a : i32 }": ml_program.func,
    "ml_program.subgraph @f(%a: i32, %b: f32) -> i32 { ml_program.output %a : i32 }": ml_program.subgraph,
}


def signature():
    return types.function([types.i32(), types.f32()], [types.i32()])


@pytest.mark.parametrize("text", FUNCTIONS)
def test_a_function_gets_its_inputs_and_its_terminator(text):
    with opbuild.module() as module:
        FUNCTIONS[text]("f", signature(), body=lambda a, b: a)
    assert_ir(module, text)


def test_functions_with_types_of_their_own():
    with opbuild.module() as module:
        i32, pdl_operation = types.i32(), types.parse("!pdl.operation")
        async_.func("a", types.function([i32], [types.parse("!async.value<i32>")]), body=lambda x: x)
        pdl_interp.func("p", types.function([pdl_operation], []), body=lambda root: None)
        shape.function_library(
            "library", {}, body=lambda: shape.func("s", types.function([i32], [i32]), body=lambda x: x)
        )
    expected = """
        async.func @a(%x: i32) -> !async.value<i32> { async.return %x : i32 }
        pdl_interp.func @p(%root: !pdl.operation) { pdl_interp.finalize }
        shape.function_library @library { shape.func @s(%x: i32) -> i32 { shape.return %x : i32 } } mapping {}"""
    assert_ir(module, expected)


def test_spirv_has_a_return_for_a_value_and_one_for_none():
    with opbuild.module() as module:
        none = spirv.FunctionControl.NONE
        spirv.func(signature(), "f", none, body=lambda a, b: a)
        spirv.func(types.function([], []), "g", none, body=lambda: None)
    expected = """
        spirv.func @f(%a: i32, %b: f32) -> i32 "None" { spirv.ReturnValue %a : i32 }
        spirv.func @g() "None" { spirv.Return }"""
    assert_ir(module, expected)


@only_22
def test_wasmssa_passes_references():
    with opbuild.module() as module:
        wasmssa.func("f", signature(), body=lambda a, b: wasmssa.local_get(a))
    assert "@f(%arg0: !wasmssa<local ref to i32>, %arg1: !wasmssa<local ref to f32>) -> i32" in str(module)
    assert module.operation.verify()


def test_every_upstream_function_is_known_as_one():
    names = "async.func emitc.func func.func gpu.func llvm.func spirv.func transform.named_sequence wasmssa.func"
    assert all("function" in registry.require(name).traits for name in names.split())


@pytest.mark.parametrize(
    "body",
    [
        lambda: lambda a, b: emitc.return_(operand=a),
        lambda: opbuild.Region(signature().inputs, lambda a, b: a),
        lambda: lambda *arguments: arguments[0],
    ],
)
def test_a_body_may_still_do_the_work_itself(body):
    with opbuild.module() as module:
        emitc.func("f", signature(), body=body())
    assert_ir(module, "emitc.func @f(%a: i32, %b: f32) -> i32 { emitc.return %a : i32 }")


@pytest.mark.parametrize("body", [lambda: None, lambda a: a])
def test_a_body_takes_all_its_arguments(body):
    with opbuild.module() as module:
        emitc.func("f", types.function([types.i32()], []), body=lambda _: None)
        with pytest.raises(BuildError, match=r"emitc.func: body expects a function of 2 block arguments \(i32, f32\)"):
            emitc.func("g", signature(), body=body)
    assert_ir(module, "emitc.func @f(%a: i32) { emitc.return }")


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (lambda n, x, body: emitc.for_(n, n, n, region=body), ["i32"]),
        (lambda n, x, body: sparse_tensor.reduce(x, x, x, region=lambda a, b: body(a, b) or a), ["f32", "f32"]),
        pytest.param(lambda n, x, body: smt.solver([x, n], [], body_region=body), ["f32", "i32"], marks=only_22),
        pytest.param(lambda n, x, body: omp.canonical_loop(n, region=body), ["i32"], marks=only_22),
    ],
)
def test_arguments_that_follow_the_operands(build, expected):
    seen = []

    def f(n, x):
        build(n, x, lambda *arguments: seen.extend(str(each.type) for each in arguments))

    assert built(f, "i32", "f32").operation.verify()
    assert seen == expected
