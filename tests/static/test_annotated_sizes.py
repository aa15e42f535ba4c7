"""Names, sums and products of sizes at run time: `narrow`, `@checked`, and what reaches the JIT."""

import re
import sys
from typing import Any, Literal, NewType, TypeVar, TypeVarTuple

import pytest
from typing_extensions import TypeAliasType

import opbuild
from opbuild import F16, F32, BuildError, Product, Sum, Tensor, arrays, checked, narrow, types
from opbuild._static import hints, named_sizes
from opbuild.dialects import linalg, tensor
from tests.support import arguments, built, python

Past, Seq, Width = NewType("Past", int), NewType("Seq", int), NewType("Width", int)
E, N, Lead = TypeVar("E"), TypeVar("N"), TypeVarTuple("Lead")
Eight = Literal[8]


def test_a_sum_or_a_product_of_numbers_is_static():
    with opbuild.module():
        whole = Tensor[F32, Sum[Past, Literal[1]], Product[Literal[3], Sum[Eight, Eight]]]
        assert str(types.of(whole)) == "tensor<?x48xf32>"


@pytest.mark.parametrize(
    ("text", "annotation", "says"),
    [
        ("tensor<4x12xf32>", Tensor[F32, Width, Product[Width, Literal[3]]], None),
        ("tensor<?x12xf32>", Tensor[F32, Seq, Sum[Past, Width]], None),
        ("tensor<4x8xf32>", Tensor[F32, Width, Width], "size 8 in dimension 1, for Width, but that is 4, from dim"),
        ("tensor<4x8xf32>", Tensor[F32, Width, Product[Width, Literal[3]]], "which is 12, as Width is 4"),
        ("tensor<8xf32>", Tensor[F32, Product[Width, Literal[3]]], "which can't be Product[3, Width]"),
        ("tensor<4x3xf32>", Tensor[F32, Seq, Sum[Past, Seq]], "which can't be Sum[Past, Seq], as Seq is 4"),
        ("tensor<4xf32>", Tensor[F32, int], "expects tensor<?xf32>"),
        ("tensor<4x2xf32>", Tensor[F32, *Lead, Eight], "expects tensor<...x8xf32>"),
    ],
)
def test_narrow_takes_a_static_size_for_a_name(text, annotation, says):
    with arguments(text) as (value,):
        if says is None:
            assert narrow(value, annotation) == value
        else:
            with pytest.raises(BuildError, match=re.escape(says)):
                narrow(value, annotation)


def test_a_result_may_be_static_where_narrow_has_said_so():
    def project(columns):
        def body(x: Tensor[F32, Seq, Eight]) -> Tensor[F32, Seq, Width]:
            return (x @ narrow(arrays.full([8, 4], 1.0, F32), Tensor[F32, Eight, Width]))[:, :columns]

        return opbuild.function(body, name=f"f{columns}")

    with opbuild.module():
        project(4)
        with pytest.raises(BuildError, match=r"annotated to return \(tensor<\?x\?xf32>\), got \(tensor<\?x3xf32>\)"):
            project(3)


def test_names_are_followed_from_the_parameters():
    def body(past: Tensor[F32, Past, Eight], new: Tensor[F32, Seq, Eight], both: Tensor[F32, Sum[Seq, Past], Eight]):
        joined = arrays.concat([past * 2.0, -new]) + both
        arrays.full([tensor.dim(past, 0) + tensor.dim(new, 0), 1], 0.0, F32) + joined
        with pytest.raises(BuildError, match=re.escape("Seq and Sum[Past, Seq] differ")):
            joined + new
        with pytest.raises(BuildError, match="the numbers of elements differ"):
            arrays.reshape(past, [tensor.dim(new, 0), 2, 4])
        image, output = new[:, None, None, :], arrays.full([tensor.dim(past, 0), 1, 1, 2], 0.0, F32)
        with pytest.raises(BuildError, match=r"outputs\[0\] expects size Seq in dimension 0"):
            linalg.conv_2d_nhwc_hwcf([image, arrays.full([1, 1, 8, 2], 1.0, F32)], [output])
        return narrow(past + 1.0, Tensor[F32, Seq, Eight]) + new

    with opbuild.module():
        equations = named_sizes.equations(opbuild.function(body).operation)
    ((name, place, terms),) = equations
    assert (name, place, sorted(terms)) == ("Sum[Past, Seq]", (2, 0), [(1, [(0, 0)]), (1, [(1, 0)])])


def test_a_result_is_held_to_the_names_of_the_parameters():
    def wrong(past: Tensor[F32, Past], new: Tensor[F32, Seq]) -> Tensor[F32, Sum[Past, Seq]]:
        return past * 2.0

    def newly_named(past: Tensor[F32, Past], new: Tensor[F32, Seq]) -> Tensor[F32, Width]:
        return arrays.concat([past, new])

    with opbuild.module():
        opbuild.function(newly_named)
        with pytest.raises(BuildError, match=re.escape("annotated with size Sum[Past, Seq] in dimension 0, got Past")):
            opbuild.function(wrong)


@checked
def extend(past: Tensor[E, Past, Width], new: Tensor[E, Seq, Width], how) -> Tensor[E, Sum[Past, Seq], Width]:
    return how(past, new)


@pytest.mark.parametrize("shapes", [("?x8", "?x8"), ("2x8", "3x8"), ("?x?", "3x?"), ("?x?", "?x8")])
def test_checked_compares_the_result(shapes):
    def body(past, new):
        extend(past, new, lambda a, b: arrays.concat([b, a]))
        before = len(past.owner.operations)
        for wrong in (
            lambda a, b: a * 2.0,
            lambda a, b: arrays.concat([a, a]),
            lambda a, b: arrays.permute_dims(arrays.concat([a, b])),
            lambda a, b: arrays.sum(arrays.concat([a, b]), 0, keepdims=True),
            lambda a, b: arrays.astype(arrays.concat([a, b]), F16),
            lambda a, b: arrays.concat([a, b])[0],
            lambda a, b: None,
        ):
            line = extend.__wrapped__.__code__.co_firstlineno
            with pytest.raises(BuildError, match=rf"test_annotated_sizes.py:{line}: extend: the result "):
                extend(past, new, wrong)
        assert len(past.owner.operations) == before

    built(body, *(f"tensor<{shape}xf32>" for shape in shapes))


@checked
def mixed(
    x: "Tensor[F32, *Lead, N]", *rest: Tensor[F32, *Lead, Any], gain: Tensor[F32, N] | None = None, eps: float = 0.0
) -> tuple[Tensor[F32, *Lead, N], list[F32]]:
    return x, []


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda a, b, c: mixed(a, a, gain=b, eps=1), None),
        (lambda a, b, c: mixed(b, c, gain=None), None),
        (
            lambda a, b, c: mixed(a, gain=c),
            "gain has size 2 in dimension 0, for N, but that is 8, from dimension 1 of x",
        ),
        (lambda a, b, c: mixed(a, a, b), "rest[1] expects *Lead to have 1 dimensions, got tensor<8xf32>"),
        (lambda a, b, c: mixed(a, gain=a), "gain is annotated as Tensor[F32, N], got tensor<4x8xf32>"),
        (lambda a, b, c: mixed(1.0), "mixed: x is annotated as Tensor[F32, ..., N], got 1.0"),
    ],
)
def test_checked_compares_the_arguments(call, says):
    with arguments("tensor<4x8xf32>", "tensor<8xf32>", "tensor<2xf32>") as values:
        if says is None:
            assert call(*values)[0] in values
        else:
            with pytest.raises(BuildError, match=re.escape(says)):
                call(*values)


def test_checked_never_skips_a_precise_annotation_that_it_cannot_read():
    @checked
    def helper(config: "Unimported", x: "Tensor[F32, Missing]") -> None: ...  # noqa: F821

    with arguments("tensor<4xf32>") as (x,), pytest.raises(BuildError, match="name 'Missing' is not defined"):
        helper(None, x)


def test_aliases_work_as_other_annotations_do():
    pair, either = TypeAliasType("pair", tuple[F32, F32]), TypeAliasType("either", int | TypeAliasType("s", str))
    lead = TypeAliasType("lead", Tensor[F32, *Lead, N], type_params=(N, Lead))

    def one(x: F32) -> pair:
        return x

    assert hints.resolve(either, one) == int | str
    with opbuild.module():
        assert str(types.of(lead[Eight, Seq, Literal[2]])) == "tensor<?x2x8xf32>"
        with pytest.raises(BuildError, match=r"is annotated to return \(f32, f32\), got \(f32\)"):
            opbuild.function(one)


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are lazy from Python 3.14")
def test_a_lazy_annotation_may_name_what_only_a_checker_imports():
    program = """
import opbuild
from opbuild import F32, Tensor
def outer():
    Element = F32
    def same(x: Unimported, y: Tensor[Element, Missing], z: Element) -> Element: return z
    return same
with opbuild.module():
    f = opbuild.function(F32, F32, F32)(outer())
    opbuild.function(F32, name="g")(lambda x: f(x, x, x))
    try: opbuild.function(F32, F32, opbuild.F16, name="h")(outer())
    except opbuild.BuildError as error: print(error)
"""
    run = python("-c", program)
    assert "parameter z is annotated as f32" in run.stdout, run.stderr
