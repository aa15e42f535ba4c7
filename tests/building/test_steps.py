"""Each op has steps of its own. What is remembered between ops is bounded, and without it the IR is the same."""

import gc
import inspect
import traceback

import pytest

import opbuild
from benchmarks import with_opbuild, workload
from examples import attention
from opbuild import _cache, ir, types
from opbuild._build import site
from opbuild._build.caches import caches_of
from opbuild._build.calls import call
from opbuild._ops.fields import AttributeField
from opbuild._ops.spec import Spec, specs, users_ops
from opbuild.dialects import arith, linalg, scf, tensor
from tests.support import arguments, built, generic, python


def branches(flag, x):
    filled = linalg.fill([1.0], [tensor.empty([4], types.f32())])
    for _ in range(3):
        (x,) = scf.if_(flag, lambda x=x: linalg.add([x, filled], [x]), lambda x=x: x)
    return x


PROGRAMS = {
    "functions": lambda: workload.run(with_opbuild.functions, 12, 4)[0],
    "chains": lambda: workload.run(with_opbuild.chains, 12, 4)[0],
    "nested": lambda: workload.run(with_opbuild.nested, 12, 4)[0],
    "branches": lambda: built(branches, "i1", "tensor<4xf32>"),
    "attention": attention.build,
}


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("limit", [0, 3])
def test_the_ir_is_the_same_with_the_caches_off(name, limit, monkeypatch):
    expected = generic(PROGRAMS[name]())
    monkeypatch.setattr(_cache, "limit", limit)
    assert generic(PROGRAMS[name]()) == expected


def test_an_op_has_only_the_steps_that_it_needs():
    with arguments("tensor<4xf32>") as (x,):
        arith.addf(x, x), tensor.extract_slice(x, [0], [2])
    adding, slicing = (
        inspect.getsource(view._spec.build) for view in (arith.AddFOperation, tensor.ExtractSliceOperation)
    )
    assert "operandSegmentSizes" in slicing and "operandSegmentSizes" not in adding
    assert "check_scalable" in adding and "check_scalable" not in slicing


def test_a_traceback_shows_the_step():
    with arguments("f32", "index") as (x, n), pytest.raises(opbuild.BuildError) as caught:
        arith.addf(x, n)
    (frame,) = [each for each in traceback.extract_tb(caught.tb) if each.filename == "<build of 'arith.addf'>"]
    assert "take.operands(spec, field2" in frame.line


@pytest.mark.parametrize("lookalike", [True, 1.0])
def test_a_remembered_list_is_not_taken_for_one_that_only_equals_it(lookalike):
    with arguments("tensor<4x4xf32>") as (x,):
        tensor.collapse_shape(x, [[0, 1]]), tensor.extract_slice(x, [0, 0], [1, 1])
        with pytest.raises(opbuild.BuildError, match=r"^tensor.collapse_shape: reassociation expects"):
            tensor.collapse_shape(x, [[0, lookalike]])
        with pytest.raises(opbuild.BuildError, match=r"^tensor.extract_slice: mixed_sizes expects"):
            tensor.extract_slice(x, [0, 0], [1, lookalike])


def test_remembered_groups_are_not_taken_for_others_of_the_same_numbers():
    with arguments("tensor<2x3x4xf32>") as (x,):
        groupings = [[0, 1], [2]], [[0], [1, 2]], [[0, 1, 2]]
        assert [tensor.collapse_shape(x, each).type.shape for each in groupings] == [[6, 4], [2, 12], [24]]


def test_a_rule_sees_a_signless_integer_as_mlir_will_read_it():
    with arguments("tensor<2x3xf32>") as (x,), pytest.raises(opbuild.BuildError, match=r"dim expects .* got -1$"):
        tensor.concat([x, x], 2**64 - 1)


def test_a_list_that_changes_afterwards_changes_nothing():
    with arguments("tensor<4x4xf32>") as (x,):
        sizes = [2, 2]
        tensor.extract_slice(x, [0, 0], sizes)
        sizes[0] = 3
        assert [tensor.extract_slice(x, [0, 0], each).type.shape for each in (sizes, [2, 2])] == [[3, 2], [2, 2]]


def test_every_cache_is_bounded(monkeypatch):
    monkeypatch.setattr(_cache, "limit", 32)
    with arguments("index") as (n,):
        ip, points = ir.InsertionPoint.current, []
        for size in range(1, 200):
            whole = tensor.empty([size, 2], types.f32())
            scf.for_(n, n, n, [tensor.extract_slice(whole, [0, 0], [size, 1])], lambda i, part: part)
            points.append(ir.InsertionPoint(ip.block))
            arith.addi(n, n, ip=points[-1])
        caches = caches_of(ir.Context.current)
        tables = [each for name in caches.__slots__ if isinstance(each := getattr(caches, name), dict)]
        assert all(0 < len(table) <= 32 for table in tables) and len(site.site_at(ip, "").known) <= 512
        assert len(site.users_own) <= 64


def test_a_dropped_builder_class_is_not_kept():
    from opbuild._api import untyped

    for number in range(2000):
        opbuild.UntypedBuilder(f"my.op{number}")
    assert untyped._builder_class.cache_info().currsize <= 1024


@pytest.mark.parametrize("with_attributes", [False, True])
def test_a_context_is_freed_without_the_garbage_collector(with_attributes):
    def build():
        with ir.Context(), opbuild.module():
            attributes = {"my.list": [1, {"type": types.f32()}]} if with_attributes else None
            opbuild.function(types.f32(), name="f", attributes=attributes)(lambda x: arith.addf(x, 1.0))

    build()
    gc.collect()
    gc.disable()
    try:
        before = ir.Context._get_live_count()
        build()
        assert ir.Context._get_live_count() == before
    finally:
        gc.enable()


def test_a_rule_that_comes_after_an_ops_first_use_still_runs():
    program = """
import opbuild
from opbuild._ops import rules
from opbuild.dialects import arith
with opbuild.module():
    x = arith.constant(1.0)
    ways = [lambda: arith.negf(x), arith.NegFOperationBuilder().operand(x).build]
    for way in ways:
        way()
    rules.checks("arith.negf")(lambda draft: print(draft.name))
    for way in ways:
        way()
"""
    assert python("-c", program).stdout.split() == ["arith.negf"] * 2


def test_a_hand_written_function_refuses_a_field_that_the_builders_lack():
    spec = Spec("older.op", AttributeField("flag", ("unit",), "optional"))
    type("OlderOperation", (opbuild.View,), {"__slots__": ()}, spec=spec)
    try:
        with opbuild.module() as module:
            module.context.allow_unregistered_dialects = True
            assert "flag" in call("older.op", None, None, flag=True, newer=None).operation.attributes
            with pytest.raises(opbuild.VersionError, match=r"^older.op: newer doesn't exist on MLIR"):
                call("older.op", None, None, newer=True)
    finally:
        del specs["older.op"]
        users_ops.remove("older.op")
