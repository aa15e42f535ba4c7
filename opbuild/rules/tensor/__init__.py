"""The rules of the tensor dialect."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple, TypeAlias

from opbuild._errors import BuildError, shorten
from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.rules import block_arguments, checked_result, checks, default, inspects, result_types
from opbuild._shapes import tensors, views
from opbuild._shapes.sizes import DYNAMIC, Shape, check_count, check_dimensions, check_dynamic_sizes, product, show
from opbuild._static import named_sizes
from opbuild.rules import _shapes, _views
from opbuild.rules._shapes import as_ranked, ranked, tensor_type
from opbuild.rules.tensor.functions import dim as dim
from opbuild.rules.tensor.functions import empty as empty
from opbuild.rules.tensor.functions import generate as generate
from opbuild.rules.tensor.functions import pad as pad
from opbuild.rules.tensor.functions import splat as splat

_Groups: TypeAlias = list[list[int]]
_Stated: TypeAlias = ir.Type | None
_DYNAMIC_SIZES = {
    "tensor.generate": ("dynamic_extents", "result"),
    "tensor.splat": ("dynamic_sizes", "aggregate"),
}

checks("tensor.reshape")(_views.check_reshape)
default("mixed_strides", "tensor.*_slice")(_views.default_strides)


def _like(op: str, source: ir.RankedTensorType, shape: Shape) -> ir.Type:
    """A tensor with another's elements, and any encoding of its that still suits."""
    if (encoding := source.encoding) is not None:
        # A sparse encoding, for one, is of a single rank.
        with suppress(BuildError):
            return tensor_type(op, shape, source.element_type, encoding)
    return tensor_type(op, shape, source.element_type)


def _of_elements(draft: Draft, source: str, shape: Shape) -> list[ir.Type]:
    """The stated result, or else a tensor with a field's elements."""
    return draft.types("result") or [tensor_type(draft.name, shape, ranked(draft, source).element_type)]


@checks("tensor.empty")
def _check_empty(op: str, dynamic_sizes: list[ir.Type], result: ir.ShapedType | None) -> None:
    if result is not None and (dynamic_sizes or not result.has_static_shape):
        check_dynamic_sizes(op, "dynamic_sizes", len(dynamic_sizes), as_ranked(op, "result", result))


@checks(*_DYNAMIC_SIZES)
def _check_dynamic_sizes(draft: Draft) -> None:
    _shapes.check_dynamic_sizes(draft, *_DYNAMIC_SIZES[draft.name])


@checks("tensor.extract")
def _check_extract(draft: Draft) -> None:
    _shapes.check_indices(draft, "tensor")


@result_types("tensor.extract")
def _element(draft: Draft) -> list[ir.Type]:
    return [ranked(draft, "tensor").element_type]


@checks("tensor.insert")
def _check_insert(draft: Draft) -> None:
    _shapes.check_indices(draft, "dest")
    _shapes.check_element(draft, "scalar", draft.type("scalar"), "dest")


@checked_result("tensor.collapse_shape")
def _collapsed(op: str, src: ir.RankedTensorType, reassociation: _Groups, result: _Stated) -> list[ir.Type]:
    shape = _views.collapsed(op, src, reassociation, result)
    return [result or _like(op, src, shape)]


@checked_result("tensor.expand_shape")
def _expanded(
    op: str, src: ir.RankedTensorType, reassociation: _Groups, static_output_shape: Shape, result: _Stated
) -> list[ir.Type]:
    shape = _views.expanded(op, src, reassociation, static_output_shape, result)
    return [result or _like(op, src, shape)]


@checked_result("tensor.extract_slice")
def _sliced(
    op: str,
    source: ir.RankedTensorType,
    static_offsets: Shape,
    static_sizes: Shape,
    static_strides: Shape,
    result: _Stated,
) -> list[ir.Type]:
    _views.sliced(op, source, static_offsets, static_sizes, static_strides, result)
    return [result or _like(op, source, static_sizes)]


@checks("tensor.insert_slice", "tensor.parallel_insert_slice")
def _check_insert_slice(
    op: str, source: ir.Type, dest: ir.ShapedType, static_offsets: Shape, static_sizes: Shape, static_strides: Shape
) -> None:
    views.check_slice(op, as_ranked(op, "dest", dest), static_offsets, static_sizes, static_strides)
    _views.check_part(op, "source", source, "dest", dest, static_sizes)


@checked_result("tensor.pad")
def _padded(draft: Draft) -> list[ir.Type]:
    shape = tensors.padded(draft.name, ranked(draft, "source"), draft.value("static_low"), draft.value("static_high"))
    _shapes.check_result(draft, "source", shape, "padding gives")
    return _of_elements(draft, "source", shape)


@block_arguments("tensor.pad", "tensor.generate")
def _indices(draft: Draft, region: str) -> list[ir.Type]:
    return [ir.IndexType.get()] * ranked(draft, "result").rank


@checked_result("tensor.concat")
def _joined(draft: Draft) -> list[ir.Type]:
    inputs, axis = [ir.ShapedType(type) for type in draft.types("inputs")], draft.value("dim")
    shape = tensors.joined(draft.name, inputs, axis)
    if draft.has("result"):
        _shapes.check_result(draft, "inputs", shape, "the inputs give")
        tensors.check_joined(draft.name, inputs, axis, ranked(draft, "result"))
    return _of_elements(draft, "inputs", shape)


@checks("tensor.from_elements")
def _check_elements(draft: Draft) -> None:
    elements = draft.types("elements")
    if draft.has("result"):
        result = ranked(draft, "result")
        count = product(draft.name, result.shape)
        check_count(draft.name, "elements", len(elements), count, "element", result)
        expected = result.element_type
    elif elements:
        expected = elements[0]
    else:
        raise draft.refuse("elements", "is empty, so it gives no type for result")
    for type in elements:
        if type != expected:
            raise draft.refuse("elements", f"expects values of type {shorten(expected)}, got {shorten(type)}")


@result_types("tensor.from_elements")
def _row(draft: Draft) -> list[ir.Type]:
    return [tensor_type(draft.name, [len(draft.types("elements"))], draft.type("elements"))]


def _gathered_shape(draft: Draft, whole: str, name: str) -> Shape:
    shape, indices, dimensions = ranked(draft, whole).shape, ranked(draft, "indices"), draft.value(name)
    check_dimensions(draft.name, name, dimensions, len(shape))
    if not dimensions or dimensions != sorted(dimensions):
        raise draft.refuse(name, f"expects at least one dimension, in increasing order, got {shorten(dimensions)}")
    if indices.shape[-1:] != [len(dimensions)]:
        complaint = f"expects a last dimension of size {len(dimensions)}, the length of {name}, got {shorten(indices)}"
        raise draft.refuse("indices", complaint)
    return indices.shape[:-1] + [1 if each in dimensions else size for each, size in enumerate(shape)]


def _check_gathered(draft: Draft, whole: str, name: str) -> Shape:
    shape, type = _gathered_shape(draft, whole, name), ir.RankedTensorType(draft.type(whole))
    # The verifier makes both the full and the rank-reduced type with this encoding, and aborts if one is invalid.
    if type.encoding is not None and bindings.version()[0] >= 22:
        dropped = {len(shape) - type.rank + each for each in draft.value(name)}
        for slices in (shape, [size for each, size in enumerate(shape) if each not in dropped]):
            try:
                tensor_type(draft.name, slices, type.element_type, type.encoding)
            except BuildError:
                complaint = f"has an encoding that doesn't suit the shape {show(slices)} of its slices"
                raise draft.refuse(whole, f"{complaint}: {shorten(type)}") from None
    return shape


@checked_result("tensor.gather")
def _gathered(draft: Draft) -> list[ir.Type]:
    shape = _check_gathered(draft, "source", "gather_dims")
    return draft.types("result") or [_like(draft.name, ir.RankedTensorType(draft.type("source")), shape)]


@checks("tensor.scatter")
def _check_scatter(draft: Draft) -> None:
    _check_gathered(draft, "dest", "scatter_dims")
    # MLIR's verifier doesn't look at the result.
    _shapes.check_same_type(draft, "result", "dest")


@result_types("tensor.scatter")
def _scattered(draft: Draft) -> list[ir.Type]:
    return draft.types("dest")


@checks("tensor.pack", "tensor.unpack")
def _check_tiling(draft: Draft) -> None:
    flat, packed = ("source", "dest") if draft.name == "tensor.pack" else ("dest", "source")
    shape, tiled, tiles = ranked(draft, flat).shape, draft.value("inner_dims_pos"), draft.value("static_inner_tiles")
    check_dimensions(draft.name, "inner_dims_pos", tiled, len(shape))
    check_count(draft.name, "inner_tiles", len(tiles), len(tiled), "of inner_dims_pos")
    if 0 in tiles:
        raise draft.refuse("inner_tiles", f"expects positive sizes, got {show(tiles)}")
    if order := draft.value("outer_dims_perm"):
        check_dimensions(draft.name, "outer_dims_perm", order, len(shape))
        check_count(draft.name, "outer_dims_perm", len(order), len(shape), f"dimension of {flat}")
    _shapes.check_element(draft, "dest", ranked(draft, "dest").element_type, "source")
    # The outer sizes may be more than the tiles need, and MLIR checks that they are no less.
    _shapes.check_shape(draft, packed, [DYNAMIC] * len(shape) + tiles, "tiling gives")


class _Shaped(NamedTuple):
    shape: Shape
    element_type: object = None


@inspects("tensor.concat")
def _named_sizes_agree(operation: ir.Operation) -> None:
    if named_sizes.may_clash():
        inputs = [_Shaped(named_sizes.shape_of(each)) for each in operation.operands]
        tensors.joined(operation.name, inputs, ir.IntegerAttr(operation.attributes["dim"]).value)
