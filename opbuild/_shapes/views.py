"""Reshapes and slices, which tensor and memref describe with the same fields."""

from __future__ import annotations

from collections.abc import Sequence

from opbuild._errors import BuildError, shorten
from opbuild._shapes.sizes import (
    DYNAMIC,
    LIMIT,
    Shape,
    Shaped,
    check_count,
    conflict,
    product,
    refusal,
    show,
    show_size,
)


def collapsed(op: str, shape: Shape, groups: Sequence[list[int]]) -> Shape:
    """The shape that a reassociation collapses a shape to."""
    if not groups:
        # MLIR takes a tensor's dynamic size for 1 here, but not a memref's.
        if any(conflict(size, 1) if op.startswith("tensor.") else size != 1 for size in shape):
            raise refusal(op, "reassociation", f"is empty, so every size must be 1, got {show(shape)}")
        return []
    sizes, position, rank = [], 0, len(shape)
    for group in groups:
        size, start = 1, position
        for dimension in group:
            if dimension != position or position == rank:
                raise _ungrouped(op, shape, groups)
            size *= shape[position]
            position += 1
        if position == start:
            raise _ungrouped(op, shape, groups)
        if not 0 < size < LIMIT:  # as where a size is dynamic
            size = shape[start] if position == start + 1 else product(op, shape[start:position])
        sizes.append(size)
    if position != rank:
        raise _ungrouped(op, shape, groups)
    return sizes


def _ungrouped(op: str, shape: Shape, groups: Sequence[list[int]]) -> BuildError:
    complaint = f"expects groups, none empty, that list the {len(shape)} dimensions of {show(shape)}"
    return refusal(op, "reassociation", f"{complaint} in order from 0, got {shorten(groups)}")


def check_expansion(op: str, source: Shaped, groups: Sequence[list[int]], shape: Shape) -> None:
    """Refuse an output shape that the reassociation doesn't collapse to the source's."""
    sizes, expected = collapsed(op, shape, groups), source.shape
    if sizes == expected:
        return
    check_count(op, "reassociation", len(sizes), len(expected), "dimension", source)
    dimension = next(each for each, size in enumerate(sizes) if size != expected[each])
    size, whole = sizes[dimension], expected[dimension]
    reason = f"their product is {size}" if conflict(size, whole) else "only one of the two is dynamic"
    complaint = f"splits dimension {dimension} of {shorten(source)}, of size {show_size(whole)}"
    parts = show(shape[each] for each in groups[dimension])
    raise refusal(op, "reassociation", f"{complaint}, into {parts}, but {reason}")


def check_reshape(op: str, source: Shaped, result: Shaped) -> None:
    """Refuse shapes that can't have equally many elements."""
    given, stated = (product(op, [size for size in each.shape if size != DYNAMIC]) for each in (source, result))
    # A dynamic size may multiply its shape's count by anything.
    for each, count, other in ((source, given, stated), (result, stated, given)):
        if count == other or (DYNAMIC in each.shape and count and other % count == 0):
            return
    if DYNAMIC not in source.shape or DYNAMIC not in result.shape:
        raise refusal(op, "result", f"expects as many elements as {shorten(source)} has, got {shorten(result)}")


def check_slice(op: str, whole: Shaped, offsets: Shape, sizes: Shape, strides: Shape) -> None:
    """Refuse a slice that doesn't lie inside the type that it is taken from."""
    shape = whole.shape
    if not len(shape) == len(offsets) == len(sizes) == len(strides):
        for field, entries in (("offsets", offsets), ("sizes", sizes), ("strides", strides)):
            check_count(op, field, len(entries), len(shape), "dimension", whole)
    dimension = -1
    for extent in shape:
        dimension += 1  # `enumerate` is slow
        offset, size, stride = offsets[dimension], sizes[dimension], strides[dimension]
        first = 0 if offset == DYNAMIC else offset
        if first >= 0 and size > 0 and stride > 0 and first + (size - 1) * stride < extent:
            continue
        if offset == DYNAMIC:
            if DYNAMIC not in (extent, size, stride) and (size - 1) * abs(stride) >= extent and size:
                complaint = f"span more than the {extent} elements in dimension {dimension}"
                raise refusal(op, "sizes", f"{complaint} of {shorten(whole)}")
            continue
        if offset < 0:
            raise refusal(op, "offsets", f"can't be negative, got {offset} for dimension {dimension}")
        last = offset if DYNAMIC in (size, stride) else offset + (size - 1) * stride
        if size != 0 and (last < 0 or DYNAMIC != extent <= last or DYNAMIC != extent <= offset):
            field, index = ("offsets", offset) if DYNAMIC != extent <= offset else ("sizes", last)
            complaint = f"reach index {index} in dimension {dimension}, which is out of bounds"
            raise refusal(op, field, f"{complaint} for {shorten(whole)}")


def check_sliced(op: str, field: str, part: Shaped, sizes: Shape) -> None:
    """Refuse a type that a slice of these sizes can't have."""
    if sizes != (shape := part.shape) and not _drops_ones(sizes, shape):
        complaint = f"expects the shape {show(sizes)} of the sizes, with or without its 1s"
        raise refusal(op, field, f"{complaint}, got {shorten(part)}")


def _drops_ones(sizes: Shape, reduced: Shape) -> bool:
    # How many of the reduced sizes may have been matched so far. An OPEN size leaves more than one way.
    counts = {0}
    for size in sizes:
        matched = {count + 1 for count in counts if count < len(reduced) and size == reduced[count]}
        counts = counts | matched if size == 1 else matched
    return len(reduced) in counts
