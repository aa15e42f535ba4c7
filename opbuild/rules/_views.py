"""The rules for reshapes and slices that tensor and memref share. Each checks a draft and gives the new shape."""

from __future__ import annotations

from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._shapes import views
from opbuild._shapes.sizes import Shape, check_element, check_shape
from opbuild.rules._shapes import as_ranked


def _check_result(op: str, result: ir.Type, src: ir.ShapedType, shape: Shape, why: str, exact: bool) -> ir.ShapedType:
    check_shape(op, "result", result := as_ranked(op, "result", result), shape, why, exact=exact)
    check_element(op, "result", result.element_type, "src", src.element_type)
    return result


def collapsed(op: str, src: ir.Type, reassociation: list[list[int]], result: ir.Type | None) -> Shape:
    src = as_ranked(op, "src", src)
    shape = views.collapsed(op, src.shape, reassociation)
    if result is not None:
        _check_result(op, result, src, shape, "reassociation gives", True)
    return shape


def expanded(
    op: str, src: ir.Type, reassociation: list[list[int]], static_output_shape: Shape, result: ir.Type | None
) -> Shape:
    src, shape = as_ranked(op, "src", src), static_output_shape
    if result is not None:
        shape = _check_result(op, result, src, shape, "the output shape is", False).shape
    views.check_expansion(op, src, reassociation, shape)
    return shape


def check_reshape(draft: Draft) -> None:
    source, result = draft.type("source"), draft.type("result") if draft.has("result") else None
    if not isinstance(source, ir.RankedTensorType | ir.MemRefType) or not isinstance(result, type(source)):
        return
    # MLIR compares the counts only for two static tensors.
    if isinstance(source, ir.MemRefType) or not (source.has_static_shape and result.has_static_shape):
        views.check_reshape(draft.name, source, result)


def default_strides(op: str, static_sizes: Shape | None) -> list[int] | None:
    return None if static_sizes is None else [1] * len(static_sizes)


def check_part(op: str, name: str, part: ir.Type, whole_name: str, whole: ir.ShapedType, sizes: Shape) -> None:
    """Hold the field that is a slice to its sizes, and to the field that it is a slice of."""
    part = as_ranked(op, name, part)
    check_element(op, name, part.element_type, whole_name, whole.element_type)
    views.check_sliced(op, name, part, sizes)


def sliced(
    op: str, source: ir.Type, static_offsets: Shape, static_sizes: Shape, static_strides: Shape, result: ir.Type | None
) -> Shape:
    views.check_slice(op, source := as_ranked(op, "source", source), static_offsets, static_sizes, static_strides)
    if result is not None:
        check_part(op, "result", result, "source", source, static_sizes)
    return static_sizes
