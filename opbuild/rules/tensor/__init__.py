"""The rules of the tensor dialect."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from opbuild._errors import BuildError, shorten
from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.rules import block_arguments, checks, completes, inspects, result_types
from opbuild._shapes import tensors
from opbuild._shapes.sizes import DYNAMIC, Shape, check_count, check_dimensions, product, show
from opbuild._static import named_sizes
from opbuild.rules import _shapes, _views
from opbuild.rules._shapes import checks_or_infers, ranked, tensor_type
from opbuild.rules.tensor.functions import dim as dim
from opbuild.rules.tensor.functions import empty as empty
from opbuild.rules.tensor.functions import generate as generate
from opbuild.rules.tensor.functions import pad as pad
from opbuild.rules.tensor.functions import splat as splat

_DYNAMIC_SIZES = {
    "tensor.empty": ("dynamic_sizes", "result"),
    "tensor.generate": ("dynamic_extents", "result"),
    "tensor.splat": ("dynamic_sizes", "aggregate"),
}

checks("tensor.reshape")(_views.check_reshape)
completes("tensor.*_slice")(_views.default_strides)


def _like(draft: Draft, source: str, shape: Shape, *, encoded: bool = False) -> list[ir.Type]:
    """The stated result, or else a tensor with a field's elements and, if `encoded`, any encoding that still suits."""
    if draft.has("result"):
        return draft.types("result")
    type = ranked(draft, source)
    if encoded and isinstance(type, ir.RankedTensorType) and (encoding := type.encoding) is not None:
        # A sparse encoding, for one, is of a single rank.
        with suppress(BuildError):
            return [tensor_type(draft.name, shape, type.element_type, encoding)]
    return [tensor_type(draft.name, shape, type.element_type)]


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


@checks_or_infers("tensor.collapse_shape")
def _collapsed(draft: Draft) -> list[ir.Type]:
    return _like(draft, "src", _views.collapsed(draft), encoded=True)


@checks_or_infers("tensor.expand_shape")
def _expanded(draft: Draft) -> list[ir.Type]:
    return _like(draft, "src", _views.expanded(draft), encoded=True)


@checks_or_infers("tensor.extract_slice")
def _sliced(draft: Draft) -> list[ir.Type]:
    return _like(draft, "source", _views.sliced(draft, "source", "result"), encoded=True)


@checks("tensor.insert_slice", "tensor.parallel_insert_slice")
def _check_insert_slice(draft: Draft) -> None:
    _views.sliced(draft, "dest", "source")


@checks_or_infers("tensor.pad")
def _padded(draft: Draft) -> list[ir.Type]:
    shape = tensors.padded(draft.name, ranked(draft, "source"), draft.value("static_low"), draft.value("static_high"))
    _shapes.check_result(draft, "source", shape, "padding gives")
    return _like(draft, "source", shape)


@block_arguments("tensor.pad", "tensor.generate")
def _indices(draft: Draft, region: str) -> list[ir.Type]:
    return [ir.IndexType.get()] * ranked(draft, "result").rank


@checks_or_infers("tensor.concat")
def _joined(draft: Draft) -> list[ir.Type]:
    inputs, axis = [ir.ShapedType(type) for type in draft.types("inputs")], draft.value("dim")
    shape = tensors.joined(draft.name, inputs, axis)
    if draft.has("result"):
        _shapes.check_result(draft, "inputs", shape, "the inputs give")
        tensors.check_joined(draft.name, inputs, axis, ranked(draft, "result"))
    return _like(draft, "inputs", shape)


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


@checks_or_infers("tensor.gather")
def _gathered(draft: Draft) -> list[ir.Type]:
    return _like(draft, "source", _check_gathered(draft, "source", "gather_dims"), encoded=True)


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
