"""The rules of the bufferization dialect."""

from __future__ import annotations

from opbuild import types
from opbuild._errors import shorten
from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks, result_types
from opbuild._ops.values import TensorKind
from opbuild._shapes.sizes import check_count
from opbuild.rules import _shapes
from opbuild.rules.bufferization.functions import alloc_tensor as alloc_tensor


@checks("bufferization.alloc_tensor")
def _check_alloc_tensor(draft: Draft) -> None:
    if draft.has("copy"):
        _shapes.check_shape(draft, "result", _shapes.ranked(draft, "copy").shape, "copy has", exact=True)
        if draft.types("dynamic_sizes"):
            raise draft.refuse("dynamic_sizes", "must be empty, as copy gives the sizes")
    else:
        _shapes.check_dynamic_sizes(draft, "dynamic_sizes", "result")


@checks("bufferization.clone")
def _check_clone(draft: Draft) -> None:
    """MLIR has no verifier for it."""
    if draft.has("output") and all(isinstance(draft.type(name), ir.MemRefType) for name in ("input", "output")):
        _shapes.check_shape(draft, "output", _shapes.ranked(draft, "input").shape, "input has")
        _shapes.check_element(draft, "output", _shapes.ranked(draft, "output").element_type, "input")


@result_types("bufferization.clone")
def _cloned(draft: Draft) -> list[ir.Type]:
    return draft.types("input")


@checks("bufferization.dealloc")
def _check_dealloc(draft: Draft) -> None:
    check_count(draft.name, "conditions", len(draft.types("conditions")), len(draft.types("memrefs")), "memref")


@result_types("bufferization.dealloc")
def _updated_conditions(draft: Draft) -> list[ir.Type]:
    return [types.i1()] * len(draft.types("retained"))


@result_types("bufferization.materialize_in_destination")
def _materialized(draft: Draft) -> list[ir.Type]:
    return [type for type in draft.types("dest") if isinstance(type, TensorKind)]


@result_types("bufferization.to_buffer", "bufferization.to_memref")
def _buffer(draft: Draft) -> list[ir.Type]:
    """A buffer with the default layout and memory space."""
    tensor = draft.type("tensor")
    if isinstance(tensor, ir.RankedTensorType):
        return [_shapes.made(draft.name, lambda: types.memref(tensor.shape, tensor.element_type))]
    if isinstance(tensor, ir.UnrankedTensorType):
        return [_shapes.made(draft.name, lambda: types.unranked_memref(tensor.element_type))]
    raise draft.refuse("tensor", f"expects a tensor, got {shorten(tensor)}")


@result_types("bufferization.to_tensor")
def _tensor(draft: Draft) -> list[ir.Type]:
    buffer = draft.type("buffer")
    if isinstance(buffer, ir.MemRefType):
        return [_shapes.tensor_type(draft.name, buffer.shape, buffer.element_type)]
    if isinstance(buffer, ir.UnrankedMemRefType):
        return [_shapes.made(draft.name, lambda: types.unranked_tensor(buffer.element_type))]
    raise draft.refuse("buffer", f"expects a memref, got {shorten(buffer)}")
