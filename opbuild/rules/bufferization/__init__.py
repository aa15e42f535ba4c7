"""The rules of the bufferization dialect."""

from __future__ import annotations

from collections.abc import Sequence
from typing import overload

from opbuild import types
from opbuild._build.calls import call
from opbuild._errors import BuildError, shorten
from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks, result_types
from opbuild._ops.values import Element, Operand, Shape, TensorKind, TensorValue
from opbuild._shapes.sizes import check_count
from opbuild._static.annotations import TypeLike
from opbuild._static.attributes import AnyAttribute
from opbuild._static.parameters import Attributes, ElementType, IndexLike, ScalarValue
from opbuild.rules import _shapes
from opbuild.rules._shapes import Location, Point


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


@overload
def alloc_tensor(
    sizes: Sequence[IndexLike],
    element_type: ElementType[ScalarValue],
    *,
    encoding: ir.Attribute | None = None,
    size_hint: IndexLike | None = None,
    memory_space: AnyAttribute | None = None,
    attributes: Attributes | None = None,
    loc: Location = None,
    ip: Point = None,
) -> ir.Value[TensorKind, ScalarValue]: ...
@overload
def alloc_tensor(
    *,
    copy: Operand[TensorKind, Element, Shape],
    size_hint: IndexLike | None = None,
    memory_space: AnyAttribute | None = None,
    attributes: Attributes | None = None,
    loc: Location = None,
    ip: Point = None,
) -> ir.Value[TensorKind, Element, Shape]: ...
def alloc_tensor(
    sizes: Sequence[IndexLike] | None = None,
    element_type: TypeLike | None = None,
    *,
    copy: Operand[TensorKind] | None = None,
    encoding: ir.Attribute | None = None,
    size_hint: IndexLike | None = None,
    memory_space: AnyAttribute | None = None,
    attributes: Attributes | None = None,
    loc: Location = None,
    ip: Point = None,
) -> TensorValue:
    """Build `bufferization.alloc_tensor`, from sizes and an element type, or as a copy.

    Args:
        sizes: for each dimension, an integer or, if it is dynamic, an index value.
        element_type: the type of one element.
        copy: a tensor, which gives the type and the contents.
        encoding: the tensor type's encoding.
        size_hint: for a sparse tensor, how many elements it is likely to store.
        memory_space: where its buffer will be.
        attributes: attributes that the op doesn't declare, by name.

    Returns:
        The tensor.
    """
    name = "bufferization.alloc_tensor"
    if copy is None:
        result, dynamic = _shapes.sized_tensor(name, sizes, element_type, encoding)
    elif sizes is None and element_type is None and encoding is None:
        result, dynamic = _shapes.operand_type(name, "copy", copy), []
    else:
        raise BuildError(f"{name}: copy gives the type, so sizes, element_type and encoding must be left out")
    fields = {"dynamic_sizes": dynamic, "copy": copy, "size_hint": size_hint, "memory_space": memory_space}
    return call(name, loc, ip, result=result, **fields, discardable=attributes)
