"""Reshapes and slices, which tensor and memref describe with the same fields."""

from __future__ import annotations

from opbuild._draft import Draft
from opbuild._errors import shorten
from opbuild._sizes import DYNAMIC
from opbuild.rules._shapes import (
    Shape,
    check_count,
    check_element,
    check_shape,
    conflict,
    product,
    ranked,
    show,
    show_size,
)


def grouped(draft: Draft, expanded: Shape) -> Shape:
    """The shape that the reassociation collapses a shape to."""
    groups: list[list[int]] = draft.value("reassociation")
    if not groups:
        if any(size != 1 for size in expanded):
            raise draft.refuse("reassociation", f"is empty, so every size must be 1, got {show(expanded)}")
    elif not all(groups) or [each for group in groups for each in group] != list(range(len(expanded))):
        complaint = f"expects groups, none empty, that list the {len(expanded)} dimensions of {show(expanded)}"
        raise draft.refuse("reassociation", f"{complaint} in order from 0, got {shorten(groups)}")
    return [product(draft, expanded[group[0] : group[-1] + 1]) for group in groups]


def check_collapse(draft: Draft) -> None:
    shape = grouped(draft, ranked(draft, "src").shape)
    if draft.has("result"):
        check_shape(draft, "result", shape, "reassociation gives", exact=True)
        check_element(draft, "result", ranked(draft, "result").element_type, "src")


def check_expand(draft: Draft) -> None:
    source, shape = ranked(draft, "src"), draft.value("static_output_shape")
    if draft.has("result"):
        check_shape(draft, "result", shape, "the output shape is")
        result = ranked(draft, "result")
        check_element(draft, "result", result.element_type, "src")
        shape = result.shape
    collapsed = grouped(draft, shape)
    check_count(draft, "reassociation", len(collapsed), source.rank, f"dimension of {shorten(source)}")
    for dimension, (size, expected) in enumerate(zip(collapsed, source.shape, strict=True)):
        if size != expected:
            sizes = show(shape[each] for each in draft.value("reassociation")[dimension])
            reason = f"their product is {size}" if conflict(size, expected) else "only one of the two is dynamic"
            complaint = f"splits dimension {dimension} of {shorten(source)}, of size {show_size(expected)}"
            raise draft.refuse("reassociation", f"{complaint}, into {sizes}, but {reason}")


def default_strides(draft: Draft) -> None:
    if draft.has("static_sizes") and not draft.has("static_strides") and not draft.has("strides"):
        draft.set("mixed_strides", [1] * len(draft.value("static_sizes")))


def check_slice(draft: Draft, whole: str, part: str) -> None:
    """Check the offsets, sizes and strides against the field that is sliced, and the one that is the slice."""
    type = ranked(draft, whole)
    lists: dict[str, Shape] = {name: draft.value(f"static_{name}") for name in ("offsets", "sizes", "strides")}
    for name, entries in lists.items():
        if len(entries) != type.rank:
            check_count(draft, name, len(entries), type.rank, f"dimension of {shorten(type)}")
    for dimension, (extent, offset, size, stride) in enumerate(zip(type.shape, *lists.values(), strict=True)):
        if offset == DYNAMIC:
            if DYNAMIC not in (extent, size, stride) and (size - 1) * abs(stride) >= extent and size:
                complaint = f"span more than the {extent} elements in dimension {dimension}"
                raise draft.refuse("sizes", f"{complaint} of {shorten(type)}")
            continue
        if offset < 0:
            raise draft.refuse("offsets", f"can't be negative, got {offset} for dimension {dimension}")
        last = offset if DYNAMIC in (size, stride) else offset + (size - 1) * stride
        for name, index in (("offsets", offset), ("sizes", last)):
            if size != 0 and (index < 0 or DYNAMIC != extent <= index):
                complaint = f"reach index {index} in dimension {dimension}, which is out of bounds"
                raise draft.refuse(name, f"{complaint} for {shorten(type)}")
    if draft.has(part):
        sliced = ranked(draft, part)
        check_element(draft, part, sliced.element_type, whole)
        if not _drops_ones(lists["sizes"], sliced.shape):
            complaint = f"expects the shape {show(lists['sizes'])} of the sizes, with or without its 1s"
            raise draft.refuse(part, f"{complaint}, got {shorten(sliced)}")


def _drops_ones(sizes: Shape, reduced: Shape) -> bool:
    kept = 0
    for size in sizes:
        if kept < len(reduced) and size == reduced[kept]:
            kept += 1
        elif size != 1:
            return False
    return kept == len(reduced)
