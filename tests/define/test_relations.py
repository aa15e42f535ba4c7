"""Type variables and named sizes count wherever they are written, and hold for inferred results too."""

import re
from itertools import count
from typing import Generic, TypeVar, TypeVarTuple

import pytest

import opbuild
from opbuild import F32, I32, BuildError, Tensor, define, ir

related = define.Dialect("related")
T, E, M, N, S = TypeVar("T"), TypeVar("E"), TypeVar("M"), TypeVar("N"), TypeVarTuple("S")
_numbers = count()


def results(kind, operands, *others):
    """The result types of an op with operands of these types. A `+` joins the members of a list."""
    with opbuild.module(dialects=[related]):

        def value(text):
            return opbuild.UntypedBuilder("test.value").results([ir.Type.parse(text)]).build().result

        given = [[*map(value, each.split("+"))] if "+" in each else value(each) for each in operands.split()]
        return " ".join(str(each.type) for each in kind(*given, *others).operation.results)


def op(fields, traits=""):
    names = dict(globals())
    exec("from opbuild import *; from typing import Literal", names)
    exec(f"class It(define.Op, dialect=related, name='op{next(_numbers)}', traits=[{traits}]): {fields}", names)
    return names["It"]


@pytest.mark.parametrize(
    ("fields", "result", "operands", "expected"),
    [
        ("x: Tensor[E, *S]", "Tensor[I1, *S]", "tensor<*xf32>", "tensor<*xi1>"),
        ("x: Tensor[E, *S]", "Tensor[I1, *S]", "tensor<f32>", "tensor<i1>"),
        ("x: Tensor[E, *S]; y: Tensor[E, *S]", "MemRef[E, *S]", "tensor<*xf32> tensor<2x?xf32>", "memref<2x?xf32>"),
        ("x: Tensor[E, M, *S]", "Tensor[E, *S, M]", "tensor<2x3x4xf32>", "tensor<3x4x2xf32>"),
        ("x: Vector[E, M, N]", "Vector[I1, N, M]", "vector<2x[4]xf32>", "vector<[4]x2xi1>"),
        ("x: Vector[E, N]", "Tensor[E, N]", "vector<[4]xf32>", "tensor<?xf32>"),
        ("x: Tensor[E, Sum[N, Literal[1]]]", "Tensor[E, N]", "tensor<3xf32>", "tensor<2xf32>"),
        ("x: Tensor[E, Product[M, N], M]", "Tensor[E, N]", "tensor<6x2xf32>", "tensor<3xf32>"),
        ("x: Tensor[E, Product[M, N], M]", "Tensor[E, N]", "tensor<6x?xf32>", "tensor<?xf32>"),
        ("x: Tensor[E, Sum[M, N]]", "Tensor[E, Sum[N, M]]", "tensor<5xf32>", "tensor<5xf32>"),
        ("x: Tensor[E, N] | MemRef[E, N]", "Vector[E, N]", "memref<3xi8>", "vector<3xi8>"),
        ("x: Tensor[Vector[E, N], M]", "Tensor[E, M, N]", "tensor<3xvector<2xi8>>", "tensor<3x2xi8>"),
        ("x: T | I32; y: T", "T", "i32 f64", "f64"),
    ],
)
def test_an_inferred_result(fields, result, operands, expected):
    assert results(op(f"{fields}; r: define.Result[{result}] = define.inferred()"), operands) == expected


@pytest.mark.parametrize(
    ("fields", "good", "bad", "complaint"),
    [
        ("x: list[T]", "f32+f32", "f32+i32", "x expects f32"),
        ("x: list[T]; y: list[T]", "f32+f32 f32+f32", "f32+f32 f32+i32", "y expects the type f32, as x has"),
        ("x: T | I32; y: T", "f32 f32", "f32 f64", "y expects the type f32, as x has"),
        ("x: ir.Value = define.operand(T); y: T", "i8 i8", "i8 i1", "y expects the type i8, as x has"),
        ("x: Tensor[FloatValue, N]", "tensor<1xf16>", "tensor<1xi8>", "x expects Tensor[Any, N] whose element is a fl"),
        ("x: Tensor[E, Product[N, Literal[2]]]", "tensor<4xi8>", "tensor<3xi8>", "x expects a size that Product[2, N]"),
        ("x: Tensor[E, Sum[N, Literal[2]]]", "tensor<2xi8>", "tensor<1xi8>", "x expects a size that Sum[N, 2] can be"),
        (
            "x: Vector[E, N]; y: Vector[E, N]",
            "vector<[4]xi8> vector<[4]xi8>",
            "vector<[4]xi8> vector<4xi8>",
            "y expects size [4] in dimension 0, to match x",
        ),
        (
            "x: Tensor[E, N] | MemRef[E, N]; y: Tensor[E, N]",
            "memref<3xi8> tensor<3xi8>",
            "memref<3xi8> tensor<4xi8>",
            "y expects size 3 in dimension 0, to match x",
        ),
        (
            "x: Tensor[E, N]; r: define.Result[Tensor[E, Sum[N, Literal[-3]]]] = define.inferred()",
            "tensor<3xi8>",
            "tensor<2xi8>",
            "r can't be Tensor[E, Sum[N, -3]] for these operands",
        ),
        (
            "x: Tensor[E, N]; r: define.Result[Tensor[E, N]] = define.inferred()"
            "; infer = lambda _: Tensor[F32, Literal[9]]",
            "tensor<9xf32>",
            "tensor<3xf32>",
            "r expects size 3 in dimension 0, to match x",
        ),
        ("x: T; r: define.Result[T] = define.inferred(); infer = lambda _: I32", "i32", "f32", "r expects f32"),
    ],
)
def test_fields_that_must_agree(fields, good, bad, complaint):
    results(kind := op(fields), good)
    with pytest.raises(BuildError, match=rf"^related\.op\d+: {re.escape(complaint)}"):
        results(kind, bad)


def test_a_trait_ties_the_members_of_a_list():
    results(kind := op("x: list[ir.Value]", "define.Trait.SAME_TYPE_OPERANDS"), "i8+i8")
    with pytest.raises(BuildError, match="x expects i8"):
        results(kind, "i8+f32")


def test_a_stated_result_is_held_to_infer_beside_one_that_is_not():
    kind = op("r: define.Result; s: define.Results = define.inferred(); infer = lambda _: [I32, F32, F32]")
    assert results(kind, "", I32) == "i32 f32 f32"
    with pytest.raises(BuildError, match="r expects i32, as inferred, got f32"):
        results(kind, "", F32)


def test_a_base_that_is_given_type_arguments():
    class Unary(define.Op, Generic[E, N], dialect=related):
        x: Tensor[E, N]
        r: define.Result[Tensor[E, N]] = define.inferred()

    class Real(Unary[F32, M], name="real"):
        y: Tensor[I32, M] | None = None

    assert results(Real, "tensor<2xf32>") == "tensor<2xf32>"
    with pytest.raises(BuildError, match=re.escape("x expects Tensor[F32, M], got tensor<2xi32>")):
        results(Real, "tensor<2xi32>")
    with pytest.raises(BuildError, match="y expects size 2"):
        results(lambda x, y: Real(x, y=y), "tensor<2xf32> tensor<3xi32>")


class Give(define.Op, dialect=related, name="give", traits=[define.Trait.RETURN_LIKE]):
    values: list[ir.Value]


@pytest.mark.parametrize(
    ("result", "build", "complaint"),
    [
        ("Result[Tensor[E, N]]", lambda kind, x, y: kind(x, lambda: y), "r expects size 2 in dimension 0, to match x"),
        ("Result", lambda kind, x, y: kind(x, lambda: [x, x]), "body must give r (tensor<2xi8>), got (tensor<2xi8>, "),
        ("Results", lambda kind, x, y: kind(x, lambda: x, [F32]), "body must give r (f32), got (tensor<2xi8>)"),
    ],
)
def test_yielded_results_are_those_of_the_body_and_suit_the_operands(result, build, complaint):
    body = "body: define.Region = define.region(terminator=Give)"
    kind = op(f"x: Tensor[E, N]; {body}; r: define.{result} = define.yielded()")
    assert results(lambda x: kind(x, lambda: x), "tensor<2xi8>") == "tensor<2xi8>"
    with pytest.raises(BuildError, match=re.escape(complaint)):
        results(lambda x, y: build(kind, x, y), "tensor<2xi8> tensor<3xi8>")
