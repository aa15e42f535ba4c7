"""linalg's named ops, with their implied bodies, and its ops whose bodies are Python functions."""

import random

import numpy as np
import pytest

import opbuild
from opbuild import BuildError, Region, ir, types
from opbuild._host import rehearsal
from opbuild._ops import registry
from opbuild.dialects import arith, linalg, tensor
from opbuild.rules.linalg.named import named
from tests.support import MAJOR, arguments, assert_ir, built, only_19, only_22

A, B, C = "tensor<2x3xf32>", "tensor<3x4xf32>", "tensor<2x4xf32>"


def identity(i, j):
    return i, j


def body_of(value):
    return [each.operation for each in value.owner.operation.regions[0].blocks[0]]


def test_matmul_is_what_the_parser_makes():
    expected = f"""
    func.func @f(%a: {A}, %b: {B}, %c: {C}) -> {C} {{
      %r = linalg.matmul ins(%a, %b : {A}, {B}) outs(%c : {C}) -> {C}
      return %r : {C}
    }}"""
    assert_ir(built(lambda a, b, c: linalg.matmul([a, b], [c]), A, B, C), expected)
    with arguments(A, B, C) as (a, b, c):
        op = linalg.MatmulOperationBuilder().inputs([a, b]).outputs([c]).infer_result().build()
        assert list(op.operation.attributes["operandSegmentSizes"]) == [2, 1]
        assert [each.name for each in body_of(op.result)] == ["arith.mulf", "arith.addf", "linalg.yield"]


def test_transpose_yields_its_first_argument():
    with arguments("tensor<1x13xi1>", "tensor<13x1xi1>") as (x, init):
        result = linalg.transpose(x, init, [1, 0])
        (terminator,) = body_of(result)
        assert result.type == init.type
        assert ir.BlockArgument(terminator.operands[0]).arg_number == 0


def test_a_transpose_of_rank_0_is_refused():
    with arguments("tensor<f32>") as (x,), pytest.raises(BuildError, match="has rank 0"):
        linalg.transpose(x, x, [])


@only_22
def test_matmul_broadcasts_a_vector_but_not_a_scalar():
    with arguments(A, "tensor<3xf32>", "tensor<f32>", C) as (a, vector, scalar, c):
        left, out = (lambda m, n, k: (m, k)), (lambda m, n, k: (m, n))
        assert linalg.matmul([a, vector], [c], indexing_maps=[left, lambda m, n, k: k, out]).type == c.type
        with pytest.raises(BuildError, match="expects rank 1 or more"):
            linalg.matmul([a, scalar], [c], indexing_maps=[left, lambda m, n, k: (), out])


@only_19
def test_a_generic_without_operands_is_refused_where_it_would_crash():
    with arguments(), pytest.raises(BuildError, match="both empty"):
        linalg.generic([], [], [], [], lambda: None)


def test_a_memref_output_gives_the_view():
    with arguments("f32", "memref<4xf32>") as (x, buffer):
        assert isinstance(linalg.fill([x], [buffer]), linalg.FillOperation)


def test_inputs_are_converted_to_the_output_type():
    with arguments("tensor<2x3xi8>", "tensor<3x4xi8>", "tensor<2x4xi32>") as (a, b, c):
        assert body_of(linalg.matmul([a, b], [c]))[0].name == "arith.extsi"
        assert body_of(linalg.matmul([a, b], [c], cast=linalg.TypeFn.CAST_UNSIGNED))[0].name == "arith.extui"


def test_a_stated_body_replaces_the_implied_one():
    with arguments(A) as (a,):
        result = linalg.add([a, a], [a], region=Region([types.f32()] * 3, lambda x, y, out: arith.addf(y, x)))
        assert ir.BlockArgument(body_of(result)[0].operands[0]).arg_number == 1


def test_a_copy_with_other_strides_does_not_keep_the_old_maps():
    with arguments("tensor<1x9x1xf32>", "tensor<1x1x1xf32>", "tensor<1x3x1xf32>") as (x, w, out):
        first = opbuild.view(linalg.conv_1d_nwc_wcf([x, w], [out], strides=[2]).owner)
        second = first.to_builder().strides([3]).build()
        assert "d1 * 3" in str(second.operation.attributes["linalg.memoized_indexing_maps"])


def test_every_named_op_has_a_row():
    specs = [registry.require(name) for name in list(registry.specs) if name.startswith("linalg.")]
    implied = [spec.name for spec in specs if spec.regions and not spec.regions[0].required]
    assert len(implied) > 80
    unknown = {name for name in implied if named(name) is None}
    assert unknown == {"linalg.elementwise", "linalg.elemwise_binary", "linalg.elemwise_unary"}


def test_generic_map_and_reduce_build_without_a_rehearsal(monkeypatch):
    monkeypatch.delattr(rehearsal, "rehearse")
    row = "tensor<2xf32>"

    def body(a, r):
        (b,) = linalg.generic([r], [a], [lambda i, j: i, identity], ["parallel", "parallel"], arith.mulf)
        c = linalg.map([a, b], a, body=lambda x, y: arith.subf(x, y))
        return linalg.reduce([c], [r], [1], body=arith.addf)

    init = ", %o: f32" if MAJOR >= 22 else ""
    expected = f"""
    func.func @f(%a: {A}, %r: {row}) -> {row} {{
      %b = linalg.generic {{indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
                           iterator_types = ["parallel", "parallel"]}} ins(%r : {row}) outs(%a : {A}) {{
        ^bb0(%x: f32, %y: f32): %z = arith.mulf %x, %y : f32 linalg.yield %z : f32
      }} -> {A}
      %c = linalg.map ins(%a, %b : {A}, {A}) outs(%a : {A})
        (%x: f32, %y: f32{init}) {{ %z = arith.subf %x, %y : f32 linalg.yield %z : f32 }}
      %d = linalg.reduce ins(%c : {A}) outs(%r : {row}) dimensions = [1]
        (%x: f32, %y: f32) {{ %z = arith.addf %x, %y : f32 linalg.yield %z : f32 }}
      return %d : {row}
    }}"""
    assert_ir(built(body, A, row), expected)


@only_22
def test_pack_and_unpack_give_their_destinations_type():
    with arguments("tensor<8x4xf32>", "tensor<4x4x2xf32>") as (flat, tiled):
        packed = linalg.pack(flat, tiled, inner_tiles=[2], inner_dims_pos=[0])
        assert packed.type == tiled.type
        assert linalg.unpack(packed, flat, inner_tiles=[2], inner_dims_pos=[0]).type == flat.type


def test_shapes_are_accepted_exactly_where_numpy_gives_them():
    chance = random.Random(0)
    with arguments():

        def empty(shape):
            return tensor.empty(list(shape), types.f32())

        for _ in range(25):
            array = np.zeros([chance.randint(1, 4) for _ in range(chance.randint(1, 4))])
            order = chance.sample(range(array.ndim), array.ndim)
            axes = sorted(order[: chance.randint(0, array.ndim)])
            x, kept = empty(array.shape), array.sum(tuple(axes)).shape
            for make, shape in (
                (lambda out, x=x, order=order: linalg.transpose(x, out, order), array.transpose(order).shape),
                (lambda out, x=x, axes=axes: linalg.reduce([x], [out], axes, arith.addf)[0], kept),
                (lambda out, x=x: linalg.add([x, x], [out]), array.shape),
            ):
                assert tuple(types.shape(make(empty(shape)))) == shape
                with pytest.raises(BuildError):
                    make(empty([*shape[:-1], 5]))


def generic(a, maps, body=lambda x, y: x, loops=("parallel", "parallel")):
    return linalg.generic([a], [a], maps, loops, body)


def by_zero():
    return ir.Attribute.parse("affine_map<(i, j) -> (i floordiv 0, j)>")


INTEGERS, COMPLEX = "tensor<2xi32>", "tensor<2xcomplex<i32>>"
MISTAKES = [
    ("inputs expects 2 values, got 1", [A], lambda a: linalg.matmul([a], [a])),
    ("outputs expects 1 value, got 0", [A], lambda a: linalg.exp([a], [])),
    ("outputs expects elements of float type, got i32", [INTEGERS], lambda a: linalg.exp([a], [a])),
    ("outputs expects elements of .*, got i1", ["tensor<2xi1>"], lambda a: linalg.sub([a, a], [a])),
    ("of integer type, got i1", ["tensor<1xi1>"], lambda a: linalg.pooling_nwc_max_unsigned([a, a], [a])),
    ("inputs expects i32 elements", ["tensor<2xf32>", INTEGERS], lambda a, b: linalg.add([a, b], [b])),
    ("elements that convert to complex<i32>", [INTEGERS, COMPLEX], lambda a, b: linalg.copy([a], [b])),
    ("expects i1 elements in the condition", [A], lambda a: linalg.select([a, a, a], [a])),
    ("a maximum and a seed", ["f32", A], lambda x, a: linalg.fill_rng_2d([x, x, x], [a])),
    (r"inputs\[0\] expects a ranked tensor or memref", ["tensor<*xf32>", A], lambda a, b: linalg.copy([a], [b])),
    (r"inputs\[1\] expects rank 2", [A, "f32"], lambda a, x: linalg.matmul([a, x], [a])),
    (r"inputs\[1\] expects size 3 in dimension 0", [A, C], lambda a, c: linalg.matmul([a, c], [c])),
    ("matmul", [A, B, C], lambda a, b, c: linalg.matmul([a, b], [c], region=lambda x, y, z: z)),
    ("matmul", [A, B, C], lambda a, b, c: linalg.matmul([a, b], [c], region=lambda x, y, z: arith.negf(z))),
    ("matmul", [A, B, C], lambda a, b, c: linalg.matmul([a, b], [c], region=lambda x, y, z: arith.addf(z, x))),
    ("permutation expects distinct dimensions", [A], lambda a: linalg.transpose(a, a, [-1, 0])),
    ("permutation expects distinct dimensions", [A], lambda a: linalg.transpose(a, a, [0, 0])),
    ("permutation expects all 2 dimensions", [A], lambda a: linalg.transpose(a, a, [0])),
    (r"init expects the shape \[3, 2\]", [A], lambda a: linalg.transpose(a, a, [1, 0])),
    ("dimensions expects distinct dimensions", [A], lambda a: linalg.broadcast(a, a, [2])),
    ("inputs expects at least 1 value", [], lambda: linalg.reduce([], [], [], lambda: None)),
    ("all tensors or all memrefs", [A, "memref<2x3xf32>"], lambda a, m: linalg.reduce([a, a], [m, a], [], Region())),
    ("indexing_maps expects 2 maps", [A], lambda a: generic(a, [identity])),
    ("expects 1 dimensions, one for each loop", [A], lambda a: generic(a, [identity] * 2, loops=["parallel"])),
    ("divisors that are positive constants", [A], lambda a: generic(a, [by_zero(), identity])),
    ("overflows 64 bits", [A], lambda a: generic(a, [lambda i, j: (j * 2**62, j), identity])),
    ("expects a function of 2 block arguments", [A], lambda a: generic(a, [identity] * 2, lambda x: x)),
    (r"must yield \(f32\), got \(index\)", [A], lambda a: generic(a, [identity] * 2, lambda x, y: linalg.index(0))),
    ("region expects one block, got 0", [A], lambda a: generic(a, [identity] * 2, Region())),
    (
        "strides expects positive steps",
        ["tensor<1x1x1xf32>"],
        lambda a: linalg.conv_1d_nwc_wcf([a, a], [a], strides=[0]),
    ),
]


@pytest.mark.parametrize(("message", "operands", "mistake"), MISTAKES)
def test_a_mistake_is_refused_and_leaves_nothing_behind(message, operands, mistake):
    with arguments(*operands) as values:
        with pytest.raises(BuildError, match=message):
            mistake(*values)
        assert len(ir.InsertionPoint.current.block.operations) == 0


def test_a_yield_is_held_to_a_parent_that_the_bindings_made():
    with arguments(A, "index") as (a, n), ir.Location.unknown():
        parent = ir.Operation.create("linalg.map", [a.type], [a, a], regions=1)
        with (
            ir.InsertionPoint(parent.regions[0].blocks.append(types.f32())),
            pytest.raises(BuildError, match=r"values expects \(f32\) in linalg.map, got \(index\)"),
        ):
            linalg.yield_([n])
