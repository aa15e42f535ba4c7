"""The caches are a layer: they are used, they are bounded, and without them the IR is the same."""

import gc

import pytest

import opbuild
from benchmarks import with_opbuild, workload
from examples import attention
from opbuild import _cache, ir, types
from opbuild._build import planning, site
from opbuild._build.caches import caches_of
from opbuild.dialects import arith, linalg, scf, tensor
from tests.support import arguments, built, generic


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


def test_a_plan_is_made_once_for_each_signature(monkeypatch):
    made, make = [], planning.make
    monkeypatch.setattr(planning, "make", lambda draft, *rest: made.append(draft.name) or make(draft, *rest))
    workload.run(with_opbuild.functions, 12, 2)
    assert (made.count("arith.addf"), made.count("scf.for"), made.count("tensor.expand_shape")) == (1, 1, 2)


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
        assert all(0 < len(table) <= 32 for table in (*tables, site.site_at(ip, "").known or [0]))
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
