"""Modules, functions, insertion points, locations and `emit`."""

import gc
import inspect
import os
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import opbuild
from opbuild import BuildError, VerificationError, ir, types
from opbuild.dialects import arith, bufferization, func, memref, tensor
from tests.support import arguments, assert_ir, built


def here():
    return f'loc("{__file__}":{inspect.currentframe().f_back.f_lineno}:0)'


def test_an_op_carries_its_callers_line():
    with arguments("i32") as (x,):
        for _ in range(2):
            assert str(arith.addi(x, x).owner.location) == here()
            assert str(arith.AddIOperationBuilder().lhs(x).rhs(x).build().operation.location) == here()
            assert str(arith.constant(1, x.type).owner.location) == here()


def test_a_given_location_wins_over_the_active_one_which_wins_over_the_line():
    with arguments("i32") as (x,), ir.Location.name("active") as active:
        given = ir.Location.name("given")
        assert arith.addi(x, x).owner.location == active
        assert arith.addi(x, x, loc=given).owner.location == given
        with ir.Location.unknown():
            assert str(arith.addi(x, x).owner.location) == here()


def test_an_element_type_is_made_in_the_context_of_a_given_insertion_point():
    module = ir.Module.parse("", ir.Context())
    ip = ir.InsertionPoint(module.body)
    made = [make([2], opbuild.F32, ip=ip) for make in (tensor.empty, bufferization.alloc_tensor, memref.alloc)]
    assert [str(each.type) for each in made] == ["tensor<2xf32>", "tensor<2xf32>", "memref<2xf32>"]


def test_builders_need_only_upstreams_context_and_insertion_point():
    with ir.Context():
        module = ir.Module.parse("")
        with ir.InsertionPoint(module.body):
            one = arith.constant(1, types.i32())
    # Nor any active Context, given an insertion point.
    arith.addi(one, one, ip=ir.InsertionPoint(module.body))
    assert_ir(module, "%0 = arith.constant 1 : i32\n%1 = arith.addi %0, %0 : i32")


def test_building_nowhere_is_an_error():
    with pytest.raises(BuildError, match="needs a Context and an insertion point"):
        arith.constant(1)
    with ir.Context(), pytest.raises(BuildError, match="needs an insertion point"):
        arith.constant(1)


def test_upstreams_ops_mix_with_opbuilds():
    from mlir.dialects import arith as upstream

    module = built(lambda x: upstream.MulIOp(arith.addi(upstream.SubIOp(x, x), x), x), "i32")
    assert_ir(
        module,
        """func.func @f(%x: i32) -> i32 {
          %0 = arith.subi %x, %x : i32
          %1 = arith.addi %0, %x : i32
          %2 = arith.muli %1, %x : i32
          return %2 : i32
        }""",
    )


def test_a_module_uses_the_active_context_and_takes_a_name():
    with ir.Context() as context, opbuild.module("kernels", attributes={"my.level": 2}) as module:
        assert module.context is context
    assert_ir(module, "module @kernels attributes {my.level = 2} {}")


def test_calling_a_function_returns_what_its_body_did():
    with opbuild.module() as module:
        i32 = types.i32()
        nothing = opbuild.function(name="nothing", visibility="private")(lambda: None)
        same = opbuild.function(i32, name="same")(lambda x: x)
        single = opbuild.function(i32, name="single")(lambda x: (x,))
        swap = opbuild.function(i32, i32, name="swap", attributes={"my.pure": True})(lambda a, b: [b, a])

        @opbuild.function(i32)
        def main(x):
            assert nothing() is None
            (y,) = single(same(x))
            with pytest.raises(BuildError, match="same: argument 0 expects i32, got i64"):
                same(unused := arith.constant(1))
            unused.owner.erase()
            with pytest.raises(BuildError, match="missing a required argument"):
                swap(x)
            return swap(b=x, a=y)

    assert_ir(
        module,
        """func.func private @nothing() { return }
        func.func @same(%x: i32) -> i32 { return %x : i32 }
        func.func @single(%x: i32) -> i32 { return %x : i32 }
        func.func @swap(%a: i32, %b: i32) -> (i32, i32) attributes {my.pure = true} { return %b, %a : i32, i32 }
        func.func @main(%x: i32) -> (i32, i32) {
          call @nothing() : () -> ()
          %0 = call @same(%x) : (i32) -> i32
          %1 = call @single(%0) : (i32) -> i32
          %2:2 = call @swap(%1, %x) : (i32, i32) -> (i32, i32)
          return %2#0, %2#1 : i32, i32
        }""",
    )


def test_a_body_may_build_its_own_terminator_but_not_return_values_too():
    assert_ir(built(lambda x: func.return_([x]), "i32"), "func.func @f(%x: i32) -> i32 { return %x : i32 }")
    with pytest.raises(BuildError, match="both built a terminator and returned values"):
        built(lambda x: (func.return_([x]), x), "i32")
    with pytest.raises(BuildError, match="already ends with a terminator"):
        built(lambda x: (func.return_([x]), arith.addi(x, x)), "i32")


def test_a_body_with_the_wrong_parameters_is_refused():
    with pytest.raises(BuildError, match=r"expects a function of 2 block arguments \(i32, f32\), got one of \(x\)"):
        built(lambda x: x, "i32", "f32")


def test_no_cache_keeps_a_context_alive():
    def in_own_context():
        return weakref.ref(built(lambda x: arith.addi(x, x), "i32").context)

    def in_upstreams_context():
        with ir.Context() as context:
            module = ir.Module.parse("")
            with ir.InsertionPoint(module.body):
                arith.constant(1)
                with pytest.raises(ZeroDivisionError):
                    opbuild.function(name="fails")(lambda: 1 / 0)
        return weakref.ref(context)

    contexts = [in_own_context(), in_upstreams_context()]
    gc.collect()
    assert [context() for context in contexts] == [None, None]


@pytest.fixture
def module():
    return built(lambda x: arith.addi(x, x), "i32")


@pytest.mark.parametrize(
    ("options", "has", "lacks"),
    [
        ({}, b"arith.addi %arg0", b"loc("),
        ({"generic": True}, b'"arith.addi"(', b"loc("),
        ({"locations": True}, b"test_placement.py", b'"arith.addi"('),
        ({"bytecode": True}, b"ML\xefR", b"arith.addi %arg0"),
    ],
)
def test_emit_writes_each_form(module, tmp_path, options, has, lacks):
    opbuild.emit(module, tmp_path / "out.mlir", **options)
    data = (tmp_path / "out.mlir").read_bytes()
    assert has in data
    assert lacks not in data
    assert_ir(module, data)
    assert os.listdir(tmp_path) == ["out.mlir"]


def test_emit_leaves_the_file_alone_when_the_ir_is_invalid(tmp_path):
    module = built(lambda: func.call([], "absent", []))
    (tmp_path / "out.mlir").write_text("before")
    with pytest.raises(VerificationError, match=r"test_placement\.py:\d+: func\.call: 'absent' does not reference"):
        opbuild.emit(module, tmp_path / "out.mlir")
    assert (tmp_path / "out.mlir").read_text() == "before"


@pytest.mark.parametrize("path", ["absent/out.mlir", ".", "nul\0", "", 3])
def test_emit_names_a_path_that_it_cannot_write(module, tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BuildError, match="can't write"):
        opbuild.emit(module, path)
    assert os.listdir(tmp_path) == []


def test_emit_follows_a_link_and_keeps_permissions(module, tmp_path):
    target, link = tmp_path / "target.mlir", tmp_path / "link.mlir"
    target.touch(0o600)
    link.symlink_to(target)
    opbuild.emit(module, link)
    assert link.is_symlink()
    assert target.stat().st_mode & 0o777 == 0o600
    assert_ir(module, target.read_text())


def test_no_cache_keeps_a_module_alive_in_a_shared_context():
    with ir.Context(), opbuild.module():
        with opbuild.module() as module:
            one = arith.ConstantOperationBuilder().value(1).build()
            arith.addi(one, one)
        dropped = weakref.ref(module)
        del module, one
        gc.collect()
        assert dropped() is None


def test_a_line_far_into_a_long_function_is_found():
    source = "def body(x):\n" + "    x = arith.addi(x, x)\n" * 300 + "    return x\n"
    names = {"arith": arith}
    exec(compile(source, "long.py", "exec"), names)
    lines = [str(each.operation.location) for each in opbuild.walk(built(names["body"], "i32"), arith.AddIOperation)]
    assert lines == [f'loc("long.py":{line}:0)' for line in range(2, 302)]


def test_a_modules_attributes_may_be_made_in_its_own_context():
    with opbuild.module(attributes=lambda: {"gpu.container_module": opbuild.attributes.unit()}) as module:
        pass
    assert_ir(module, "module attributes {gpu.container_module} {}")


def test_a_modules_attribute_with_no_dialect_is_refused_at_once():
    with pytest.raises(BuildError, match=r"such as my\.note, got 'note'"), opbuild.module(attributes={"note": "x"}):
        pass


def test_a_body_whose_arguments_opbuild_cannot_know_is_pointed_to_region():
    with opbuild.module() as module, pytest.raises(BuildError, match=r"opbuild\.Region\(types, body\)"):
        module.context.allow_unregistered_dialects = True
        opbuild.UntypedBuilder("my.loop").regions([lambda i: None]).build()


def test_an_attribute_made_before_its_module_suggests_a_lambda():
    with ThreadPoolExecutor() as pool, pytest.raises(BuildError, match=r"opbuild\.module\(attributes=lambda: "):
        pool.submit(lambda: opbuild.module(attributes={"a.b": opbuild.attributes.unit()})).result()
