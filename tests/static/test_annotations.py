"""What `F32`, `Tensor[...]` and the like mean at run time."""

from typing import Annotated, Any, Literal, NewType, TypeVar, TypeVarTuple

import numpy as np
import pytest
from typing_extensions import TypeAliasType

import opbuild
from opbuild import BF16, F16, F32, F64, I1, I8, I16, I32, I64, BuildError, Index, MemRef, Tensor, Vector, types
from tests.support import arguments

Batch = NewType("Batch", int)
Small = NewType("Small", Batch)
E, N, Rest = TypeVar("E"), TypeVar("N"), TypeVarTuple("Rest")
Row = TypeAliasType("Row", Tensor[E, N], type_params=(N, E))


@pytest.mark.parametrize(
    ("annotation", "text"),
    [
        *zip((F16, BF16, F32, F64), ("f16", "bf16", "f32", "f64"), strict=True),
        *zip((I1, I8, I16, I32, I64, Index), ("i1", "i8", "i16", "i32", "i64", "index"), strict=True),
        (Tensor[F32], "tensor<f32>"),
        (Tensor[F32, Batch, Literal[8], Small, int, Literal[0]], "tensor<?x8x?x?x0xf32>"),
        (MemRef[Vector[I8, Literal[4]], Batch], "memref<?xvector<4xi8>>"),
        (Tensor[E, N, N][F16, Literal[2]], "tensor<2x2xf16>"),
        (Annotated[Tensor[Annotated[F32, "metres"], Batch], "heights"], "tensor<?xf32>"),
        (TypeAliasType("Real", F64), "f64"),
        (Row[Literal[3], I1], "tensor<3xi1>"),
        (np.float32, "f32"),
        (np.dtype(">i2"), "i16"),
        (np.dtype(bool), "i1"),
        (np.uint8, "ui8"),
        (np.complex64, "complex<f32>"),
    ],
)
def test_the_type_of(annotation, text):
    with opbuild.module():
        assert types.of(annotation) == types.parse(text)


@pytest.mark.parametrize(
    ("annotation", "says"),
    [
        (Tensor, "leaves the rank open"),
        (Tensor[F32, *Rest], "leaves the rank open"),
        (Tensor[F32, *tuple[Any, ...]], "leaves the rank open"),
        (Tensor[F32, Batch, Any], r"leaves dimension 1 open: tensor<\?x_xf32>"),
        (Tensor[E, Batch], "leaves the element type open"),
        (Tensor[F32, 8], r"write Literal\[8\]"),
        (Tensor[F32, Literal[-1]], "each dimension"),
        (Tensor[F32, Literal[2, 3]], "each dimension"),
        (Tensor[F32, Literal[True]], "each dimension"),
        (Tensor[Batch, F32], "an element such as F32 first"),
        (Vector[F32, Batch], "which is no type"),
        (opbuild.TensorValue, "expects an annotation"),
        ("f32", "expects an annotation"),
        (np.dtype("U3"), "a dtype that MLIR has a type for"),
    ],
)
def test_what_has_no_type(annotation, says):
    with opbuild.module(), pytest.raises(BuildError, match=f"types.of: .*{says}"):
        types.of(annotation)


def test_an_annotation_needs_a_context():
    with pytest.raises(BuildError, match="needs an active Context"):
        types.of(F32)


def test_the_constructors_of_types_take_annotations():
    with opbuild.module():
        made = types.function([types.tensor([2], F32), types.complex(F64)], [types.tuple(I1, MemRef[I8, Batch])])
        assert made == types.parse("(tensor<2xf32>, complex<f64>) -> tuple<i1, memref<?xi8>>")
        assert types.shape(Tensor[F32, Batch, Literal[8]]) == [opbuild.DYNAMIC, 8]


@pytest.mark.parametrize(
    ("text", "fits", "misfits"),
    [
        ("f32", [F32], [F16, Tensor[F32], Tensor]),
        ("si32", [], [I32]),
        (
            "tensor<?x8xf32>",
            [Tensor, Tensor[F32, Batch, Literal[8]], Tensor[Any, N, Any], Tensor[F32, *tuple[Any, ...]]],
            [F32, MemRef, Tensor[F16, Any, Any], Tensor[F32, Any], Tensor[F32, Batch, Batch]],
        ),
        ("tensor<*xf32>", [Tensor, Tensor[F32, *Rest]], [Tensor[F32], Tensor[F32, Any]]),
        ("memref<4xf32, strided<[2]>, 1>", [MemRef[F32, Literal[4]]], [MemRef[F32, Literal[2]]]),
        ("vector<[4]xf32>", [Vector[F32, Any]], [Vector[F32, Literal[4]]]),
    ],
)
def test_narrow(text, fits, misfits):
    with arguments(text) as (value,):
        assert all(opbuild.narrow(value, each) == value for each in fits)
        for each in misfits:
            with pytest.raises(BuildError, match=r"narrow: value expects .*, got "):
                opbuild.narrow(value, each)


def test_narrow_refuses_what_it_cannot_check():
    with arguments("f32") as (value,), pytest.raises(BuildError, match="narrow: annotation expects"):
        opbuild.narrow(value, opbuild.TensorValue)
