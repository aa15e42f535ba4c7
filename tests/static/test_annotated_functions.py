"""`opbuild.function` takes its types from annotations, which here are all text."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NewType, TypeVar

import pytest

import opbuild
from opbuild import F16, F32, I1, BuildError, Index, MemRef, Tensor, TensorValue, ir, types
from opbuild.dialects import arith, func, memref, scf, tensor
from tests.support import arguments, assert_ir, generic

if TYPE_CHECKING:
    from opbuild import FloatValue as Unimported

Batch = NewType("Batch", int)
N = TypeVar("N")


def test_the_annotations_are_the_signature():
    with opbuild.module() as module:

        @opbuild.function
        def split(x: Tensor[F32, Batch, Literal[8]]) -> Tensor[F32, Batch, Literal[2], Literal[4]]:
            return tensor.expand_shape(x, [[0], [1, 2]], [tensor.dim(x, arith.constant(0, Index)), 2, 4])

        @opbuild.function
        def pair(flag: I1, /, buffer: "MemRef[F16]", *, scale: float = 2.0) -> tuple[I1, F16]:  # noqa: UP037
            return flag, arith.mulf(memref.load(buffer, []), scale)

    assert_ir(
        module,
        """
        func.func @split(%x: tensor<?x8xf32>) -> tensor<?x2x4xf32> {
          %zero = arith.constant 0 : index
          %rows = tensor.dim %x, %zero : tensor<?x8xf32>
          %y = tensor.expand_shape %x [[0], [1, 2]] output_shape [%rows, 2, 4] : tensor<?x8xf32> into tensor<?x2x4xf32>
          return %y : tensor<?x2x4xf32>
        }
        func.func @pair(%flag: i1, %buffer: memref<f16>) -> (i1, f16) {
          %x = memref.load %buffer[] : memref<f16>
          %two = arith.constant 2.0 : f16
          %y = arith.mulf %x, %two : f16
          return %flag, %y : i1, f16
        }
        """,
    )


def test_annotations_see_the_locals_around_them():
    Rows = NewType("Rows", int)

    def define(Element):
        def same(x: Tensor[Element, Rows]):
            return x

        return opbuild.function(same, name="renamed", visibility="private")

    with opbuild.module() as module:
        define(F16)
    assert_ir(module, "func.func private @renamed(%x: tensor<?xf16>) -> tensor<?xf16> { return %x : tensor<?xf16> }")


def missing(x: F32, y): ...
def loose(x: TensorValue): ...
def open_size(x: Tensor[F32, N]): ...
def open_element(x: Tensor[Any, Batch]): ...
def unreadable(x: Unimported): ...
def starred(*xs: F32): ...
def plain_size(x: Tensor[F32, 8]): ...
def wrong_shape(x: Tensor[F32, Literal[4]]) -> Tensor[F32, Batch]:
    return x


def too_few(x: F32) -> tuple[F32, ir.Value]:
    return x


def not_nothing(x: F32) -> None:
    return x


def explicit(x: F32) -> F16:
    func.return_([x])


@pytest.mark.parametrize(
    ("body", "says"),
    [
        (missing, "parameter y needs an annotation"),
        (loose, "parameter x needs an annotation that gives its whole type"),
        (open_size, "parameter x .* leaves dimension 0 open"),
        (open_element, "parameter x .* leaves the element type open"),
        (unreadable, "parameter x has the annotation Unimported, which can't be evaluated"),
        (starred, "parameter xs is variadic positional"),
        (plain_size, r"parameter x .*write Literal\[8\]"),
        (wrong_shape, r"is annotated to return \(tensor<\?xf32>\), got \(tensor<4xf32>\)"),
        (too_few, r"is annotated to return \(f32, _\), got \(f32\)"),
        (not_nothing, r"is annotated to return \(\), got \(f32\)"),
        (explicit, r"is annotated to return \(f16\), got \(f32\)"),
    ],
)
def test_what_is_refused_leaves_nothing(body, says):
    with opbuild.module() as module, pytest.raises(BuildError, match=f"func.func: {body.__name__}:? {says}"):
        opbuild.function(body)
    assert_ir(module, "")


def test_given_types_must_agree_with_precise_annotations():
    def body(x: Tensor[F32, N], y: Unimported, *rest: F16) -> Tensor[F32, Any]:
        return x

    with opbuild.module():
        row = types.tensor([4], F32)
        opbuild.function(row, F32, F16, F16)(body)
        with pytest.raises(BuildError, match=r"parameter x is annotated as tensor<_xf32>, but .* given as f32"):
            opbuild.function(F32, F32)(body)
        with pytest.raises(BuildError, match="parameter rest is annotated as f16"):
            opbuild.function(row, F32, F16, F32)(body)


def test_an_annotation_is_taken_wherever_a_type_is():
    def printed(scalar, index, row):
        with opbuild.module() as module:

            @opbuild.function(F16)
            def body(x):
                made = scalar(), index(), row()
                arith.ExtFOperationBuilder().in_(x).out(made[0]).build()
                arith.constant(0.0, made[2], attributes={"test.type": made[0]})
                tensor.empty([2], made[0]), memref.alloca([2], made[0])
                scf.for_(0, 2, 1, opbuild.Region([made[1]], lambda i: None))
                opbuild.UntypedBuilder("arith.extf").operands([x]).results([made[0]]).build()
                arith.constant(opbuild.attributes.integer(1, made[1]))

        return generic(module)

    annotations = printed(lambda: F32, lambda: Index, lambda: Tensor[F32, Literal[8]])
    assert annotations == printed(types.f32, types.index, lambda: types.parse("tensor<8xf32>"))


def test_a_region_that_a_view_gives_is_copied_by_its_setter():
    with arguments("i1", "f32") as (flag, x):
        old = opbuild.producer(scf.if_(flag, lambda: arith.negf(x), lambda: x)[0], scf.IfOperation)
        (swapped,) = scf.if_(flag, old.else_region, old.then_region)
        chained = old.to_builder().then_region(old.else_region).build()
        bodies = [[op.operation.name for op in region.blocks[0]] for region in swapped.owner.regions]
        assert bodies == [["scf.yield"], ["arith.negf", "scf.yield"]]
        assert (len(chained.then_region.blocks[0].operations), len(old.then_region.blocks[0].operations)) == (1, 2)


def test_every_kind_of_function_sets_discardable_attributes():
    with arguments("f32", "i1") as (x, flag):
        note = {"test.note": 1}
        results = [
            arith.addf(x, x, attributes=note),
            tensor.empty([2], F32, attributes=note),
            memref.alloc([2], F32, attributes=note),
            *scf.for_(0, 2, 1, (x,), lambda i, y: y, attributes=note),
            *scf.if_(flag, lambda: x, lambda: x, attributes=note),
        ]
        assert {str(each.owner.attributes["test.note"]) for each in results} == {"1 : i64"}
