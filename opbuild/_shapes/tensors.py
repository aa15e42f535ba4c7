"""The shapes of padded and of joined tensors."""

from __future__ import annotations

from collections.abc import Sequence

from opbuild._errors import shorten
from opbuild._shapes.algebra import is_named
from opbuild._shapes.sizes import DYNAMIC, OPEN, Shape, Shaped, check_count, check_name, conflict, refusal, total


def padded(op: str, source: Shaped, low: Shape, high: Shape) -> Shape:
    sizes = source.shape
    check_count(op, "low", len(low), len(sizes), "dimension", source)
    check_count(op, "high", len(high), len(sizes), "dimension", source)
    shape = [total(op, terms) for terms in zip(sizes, low, high, strict=True)]
    for dimension, size in enumerate(shape):
        if DYNAMIC < size < 0:
            raise refusal(op, "low and high", f"leave dimension {dimension} of {shorten(source)} the size {size}")
    return shape


def joined(op: str, inputs: Sequence[Shaped], axis: int) -> Shape:
    if not inputs:
        raise refusal(op, "inputs", "expects at least one tensor, got none")
    first = inputs[0]
    shape, element = list(first.shape), first.element_type
    if not 0 <= axis < len(shape):
        raise refusal(op, "dim", f"expects a dimension of {shorten(first)}, from 0 to {len(shape) - 1}, got {axis}")
    for other in inputs[1:]:
        if len(sizes := other.shape) != len(shape) or other.element_type != element:
            raise refusal(op, "inputs", f"expects one rank and element type, got {shorten(first)} and {shorten(other)}")
        for dimension, size in enumerate(sizes):
            known = shape[dimension]
            if dimension == axis:
                shape[axis] = total(op, (known, size))
            elif conflict(known, size):
                raise refusal(op, "inputs", f"expects equal sizes in dimension {dimension}, got {known} and {size}")
            elif known == DYNAMIC:
                check_name(op, "inputs", dimension, size, known, "an earlier input")
                # A static size settles the dimension, and an open one may be static.
                if size != DYNAMIC or size is OPEN or (is_named(size) and known is not OPEN):
                    shape[dimension] = size
    return shape


def check_joined(op: str, inputs: Sequence[Shaped], axis: int, result: Shaped) -> None:
    """Refuse a stated result that is shorter than the static inputs alone. MLIR skips this if any is dynamic."""
    least = sum(size for each in inputs if (size := each.shape[axis]) != DYNAMIC)
    if DYNAMIC != result.shape[axis] < least:
        complaint = f"expects at least size {least} in dimension {axis}, as the static inputs give"
        raise refusal(op, "result", f"{complaint}, got {shorten(result)}")
