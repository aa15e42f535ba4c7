import re

import pytest

import opbuild
from opbuild import DYNAMIC, BuildError, attributes, types
from opbuild.dialects import llvm
from tests.support import arguments, assert_ir, built, only_22

PAIR = "!llvm.struct<(i32, array<4 x f32>)>"


def pair():
    return llvm.struct_type([types.i32(), llvm.array_type(types.f32(), 4)])


def test_a_function_gets_the_parameters_of_its_type():
    with opbuild.module() as module:
        signature = llvm.func_type(types.f32(), [llvm.ptr_type(), pair()], True)
        llvm.func("f", signature, body=lambda pointer, both: llvm.extractvalue(both, [1, 2]))
        llvm.func("g", llvm.func_type(llvm.void_type(), []), body=lambda: None)
        llvm.func("declared", signature)
    expected = f"""
        llvm.func @f(%p: !llvm.ptr, %s: {PAIR}, ...) -> f32 {{
          %0 = llvm.extractvalue %s[1, 2] : {PAIR}
          llvm.return %0 : f32
        }}
        llvm.func @g() {{ llvm.return }}
        llvm.func @declared(!llvm.ptr, {PAIR}, ...) -> f32"""
    # The parser stores defaults that a builder leaves out, and neither prints them.
    assert str(module) == str(opbuild.ir.Module.parse(expected, module.context))


def test_a_builtin_function_type_is_refused():
    with opbuild.module(), pytest.raises(BuildError, match=r"llvm.func: function_type expects .*got .*\(\) -> \(\)"):
        llvm.func("f", types.function([], []), body=lambda: None)


ADDRESSES = [
    lambda p, i: llvm.getelementptr(p, [i, 1, 2], pair()),
    lambda p, i: llvm.getelementptr(p, [i, 1, 2], pair(), p.type),
    lambda p, i: llvm.getelementptr(p, [i, 1, 2], pair(), res=p.type),
    lambda p, i: llvm.getelementptr(p, [i, 1, 2], elem_type=pair()),
    lambda p, i: llvm.getelementptr(base=p, indices=[i, 1, 2], elem_type=pair()),
    lambda p, i: llvm.GEPOperationBuilder().base(p).mixed_indices([i, 1, 2]).elem_type(pair()).infer_result().build(),
]


@pytest.mark.parametrize("address", ADDRESSES)
def test_each_way_to_give_indices(address):
    module = built(address, "!llvm.ptr<3>", "i64")
    expected = f"""func.func @f(%p: !llvm.ptr<3>, %i: i64) -> !llvm.ptr<3> {{
        %0 = llvm.getelementptr %p[%i, 1, 2] : (!llvm.ptr<3>, i64) -> !llvm.ptr<3>, {PAIR}
        return %0 : !llvm.ptr<3> }}"""
    assert_ir(module, expected)
    (view,) = opbuild.walk(module, llvm.GEPOperation)
    assert view.mixed_indices == [*view.dynamic_indices, 1, 2]


@only_22
@pytest.mark.parametrize("lanes", ["4", "[4]"])
def test_a_vector_of_indices_gives_a_vector_of_pointers(lanes):
    with arguments("!llvm.ptr", f"vector<{lanes}xi32>") as (pointer, indices):
        address = llvm.getelementptr(pointer, [indices], opbuild.F32, no_wrap_flags=llvm.GEPNoWrapFlags.NUW)
        assert str(address.type) == f"vector<{lanes}x!llvm.ptr>"


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda p, i, s: llvm.getelementptr(p, [2**31], i.type), BuildError, "expects 32-bit integers and values"),
        (lambda p, i, s: llvm.getelementptr(p, [-(2**31)], i.type), BuildError, "expects 32-bit integers and values"),
        (lambda p, i, s: llvm.getelementptr(p, [DYNAMIC], i.type), BuildError, "needs the value itself"),
        (lambda p, i, s: llvm.getelementptr(p, [0, i], pair()), BuildError, "to be constant"),
        (lambda p, i, s: llvm.getelementptr(p, [0, 2], pair()), BuildError, "out of bounds"),
        (lambda p, i, s: llvm.extractvalue(s, [2]), BuildError, f"expects an index below 2 for {PAIR}, got 2"),
        (lambda p, i, s: llvm.extractvalue(s, [1, -1]), BuildError, "below 4 for !llvm.array<4 x f32>, got -1"),
        (lambda p, i, s: llvm.extractvalue(s, [0, 0]), BuildError, "goes into i32, which is neither a struct nor"),
    ],
)
def test_refusals(build, error, message):
    with arguments("!llvm.ptr", "i64", PAIR) as values, pytest.raises(error, match=re.escape(message)):
        build(*values)


@pytest.mark.parametrize(
    ("container", "position", "member"),
    [
        (PAIR, [0], "i32"),
        (PAIR, [1], "!llvm.array<4 x f32>"),
        ('!llvm.struct<"a, (b)", packed (ptr<1>, struct<"inner", (vector<2xi8>)>)>', [1, 0], "vector<2xi8>"),
        ("!llvm.array<2 x struct<(ptr<1>)>>", [1, 0], "!llvm.ptr<1>"),
    ],
)
def test_extractvalue_infers_the_member(container, position, member):
    with arguments(container) as (value,):
        assert str(llvm.extractvalue(value, position).type) == member


def test_addresses_are_plain_pointers():
    with opbuild.module() as module:
        llvm.mlir_global(types.i32(), "g", llvm.Linkage.INTERNAL, value=attributes.integer(7, types.i32()))
        opbuild.function(types.i32(), name="f")(lambda n: (llvm.alloca(n, pair()), llvm.mlir_addressof("g")))
    assert "-> (!llvm.ptr, !llvm.ptr)" in str(module)
    assert module.operation.verify()


@only_22
def test_a_call_needs_no_operand_bundles():
    with opbuild.module() as module:
        i32 = types.i32()
        llvm.func("f", llvm.func_type(i32, [i32]), body=lambda x: llvm.call([x], callee="f", result=i32))
    assert "llvm.call @f(%arg0) : (i32) -> i32" in str(module)
