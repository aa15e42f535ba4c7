"""The bufferization ops: the IR that they build, and what they refuse."""

import pytest

from opbuild import types
from opbuild.dialects import bufferization as b
from tests.rules.shaped import Form, T, assert_form, assert_mlir_opt_accepts, assert_refused, each_form

PARAMETERS = {"n": "index", "c": "i1", "x": "tensor<?x4xf32>", "m": "memref<?x4xf32>", "u": "tensor<*xf32>"}

# fmt: off
FORMS = [
    Form(
        "bufferization.alloc_tensor(%n) {memory_space = 1} : tensor<?x4xf32>",
        lambda v: b.alloc_tensor([v.n, 4], types.f32(), memory_space=1),
        lambda v: b.AllocTensorOperationBuilder().dynamic_sizes([v.n]).result(v.x.type).memory_space(1),
    ),
    Form(
        "bufferization.alloc_tensor() copy(%x) : tensor<?x4xf32>",
        lambda v: b.alloc_tensor(copy=v.x),
        lambda v: b.AllocTensorOperationBuilder().dynamic_sizes([]).copy(v.x).result(v.x.type),
    ),
    Form(
        "bufferization.clone %m : memref<?x4xf32> to memref<?x4xf32>",
        lambda v: b.clone(v.m),
        lambda v: b.CloneOperationBuilder().input(v.m).infer_result(),
    ),
    Form(
        "bufferization.dealloc (%m : memref<?x4xf32>) if (%c) retain (%m, %m : memref<?x4xf32>, memref<?x4xf32>)",
        lambda v: b.dealloc([v.m], [v.c], [v.m, v.m]),
        lambda v: b.DeallocOperationBuilder().memrefs([v.m]).conditions([v.c]).retained([v.m, v.m]),
    ),
    Form(
        "bufferization.materialize_in_destination %x in %x : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<?x4xf32>",
        lambda v: b.materialize_in_destination(v.x, v.x),
        lambda v: b.MaterializeInDestinationOperationBuilder().source(v.x).dest(v.x),
    ),
    Form(
        "bufferization.materialize_in_destination %x in writable %m : (tensor<?x4xf32>, memref<?x4xf32>) -> ()",
        lambda v: b.materialize_in_destination(v.x, v.m, writable=True),
        lambda v: b.MaterializeInDestinationOperationBuilder().source(v.x).dest(v.m).writable(True),
    ),
    Form(
        "bufferization.to_buffer %u : tensor<*xf32> to memref<*xf32>",
        lambda v: b.to_buffer(v.u),
        lambda v: b.ToBufferOperationBuilder().tensor(v.u).infer_result(),
        major=22,
    ),
    Form(
        "bufferization.to_memref %x : memref<?x4xf32>",
        lambda v: b.to_memref(v.x),
        lambda v: b.ToMemrefOperationBuilder().tensor(v.x).infer_result(),
        major=19,
    ),
    Form(
        '"bufferization.to_tensor"(%m) <{restrict}> : (memref<?x4xf32>) -> tensor<?x4xf32>',
        lambda v: b.to_tensor(v.m, restrict=True),
        lambda v: b.ToTensorOperationBuilder().buffer(v.m).restrict(True).infer_result(),
    ),
]

REFUSALS = [
    (lambda v: b.alloc_tensor(copy=v.u), "alloc_tensor: copy expects a ranked type, got tensor<*xf32>"),
    (lambda v: b.alloc_tensor([4], copy=v.x),
     "alloc_tensor: copy gives the type, so sizes, element_type and encoding must be left out"),
    (lambda v: b.AllocTensorOperationBuilder().dynamic_sizes([]).copy(v.x).result(T("tensor<*xf32>")).build(),
     "alloc_tensor: result expects a ranked type, got tensor<*xf32>"),
    (lambda v: b.dealloc([v.m], [], []), "dealloc: conditions needs one entry for each memref: 1 expected, 0 given"),
    (lambda v: b.to_tensor(v.x), "to_tensor: buffer expects a memref, got tensor<?x4xf32>"),
]
# fmt: on


@each_form(FORMS)
def test_form(form):
    assert_form(PARAMETERS, form)


def test_mlir_opt_accepts_every_form(tmp_path):
    assert_mlir_opt_accepts(PARAMETERS, FORMS, tmp_path)


@pytest.mark.parametrize(("build", "message"), REFUSALS)
def test_refusal(build, message):
    assert_refused(PARAMETERS, build, f"bufferization.{message}")
