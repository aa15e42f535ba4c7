"""linalg's ops, whose operands' sizes are the extents of the loops that index them."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from functools import cache
from typing import NamedTuple, TypeAlias

from opbuild._errors import shorten
from opbuild._shapes.algebra import is_named
from opbuild._shapes.sizes import DYNAMIC, Shape, check_dimensions, check_name, refusal, show

Operand: TypeAlias = tuple[str, Shape, object]
"""A name for errors, a shape, which is empty for a scalar, and the type."""
Indices: TypeAlias = Sequence[Hashable | None]
"""The loop that indexes each dimension of an operand, or None where the index is computed."""

# The loops of each contraction, and then the loops that index each operand.
CONTRACTIONS = {
    "linalg.dot": ("k", "k", "k", ""),
    "linalg.matvec": ("mk", "mk", "k", "m"),
    "linalg.vecmat": ("nk", "k", "kn", "n"),
    "linalg.matmul": ("mnk", "mk", "kn", "mn"),
    "linalg.matmul_transpose_a": ("mnk", "km", "kn", "mn"),
    "linalg.matmul_transpose_b": ("mnk", "mk", "nk", "mn"),
    "linalg.quantized_matmul": ("mnk", "mk", "kn", "", "", "mn"),
    "linalg.mmt4d": ("mnkMNK", "mkMK", "nkNK", "mnMN"),
    "linalg.batch_matvec": ("bmk", "bmk", "bk", "bm"),
    "linalg.batch_vecmat": ("bnk", "bk", "bkn", "bn"),
    "linalg.batch_matmul": ("bmnk", "bmk", "bkn", "bmn"),
    "linalg.batch_matmul_transpose_a": ("bmnk", "bkm", "bkn", "bmn"),
    "linalg.batch_matmul_transpose_b": ("bmnk", "bmk", "bnk", "bmn"),
    "linalg.batch_reduce_matmul": ("bmnk", "bmk", "bkn", "mn"),
    "linalg.quantized_batch_matmul": ("bmnk", "bmk", "bkn", "", "", "bmn"),
    "linalg.batch_mmt4d": ("bmnkMNK", "bmkMK", "bnkNK", "bmnMN"),
}
_SPATIAL = "dhw"


def extents(op: str, operands: Sequence[Operand], maps: Sequence[Indices]) -> dict[Hashable, int]:
    """The loops' static extents. Sizes that one loop runs over must agree: MLIR compares none once any is dynamic."""
    static: dict[Hashable, int] = {}
    named: dict[Hashable, int] = {}
    for (field, shape, type), indices in zip(operands, maps, strict=True):
        for dimension, (loop, size) in enumerate(zip(indices, shape, strict=False)):
            if loop is None:
                continue
            if size != DYNAMIC:
                if (extent := static.setdefault(loop, size)) != size:
                    complaint = f"expects size {extent} in dimension {dimension}"
                    source = _source(operands, maps, loop, extent)
                    raise refusal(op, field, f"{complaint}, as {source} has, got {shorten(type)}")
            elif is_named(size) and (first := named.setdefault(loop, size)) is not size:
                check_name(op, field, dimension, size, first, _source(operands, maps, loop, first))
    return static


def _source(operands: Sequence[Operand], maps: Sequence[Indices], loop: Hashable, extent: int) -> str:
    return next(
        f"dimension {dimension} of {field}"
        for (field, shape, _), indices in zip(operands, maps, strict=True)
        for dimension, (index, size) in enumerate(zip(indices, shape, strict=False))
        if index == loop and size is extent
    )


def check_reach(op: str, operand: Operand, dimension: int, index: int, why: str) -> None:
    """Refuse an operand that lacks an index which the loops come to."""
    field, shape, type = operand
    if index < 0:
        raise refusal(op, field, f"is given the negative index {index} in dimension {dimension}, by {why}")
    # MLIR doesn't hold a size of 0 to anything.
    if 0 < shape[dimension] <= index:
        complaint = f"expects at least size {index + 1} in dimension {dimension}, for {why}"
        raise refusal(op, field, f"{complaint}, got {shorten(type)}")


def check_contraction(op: str, operands: Sequence[Operand]) -> None:
    """Check an op of CONTRACTIONS that has its default maps, and as many operands as it takes."""
    loops, *maps = CONTRACTIONS[op]
    for (field, shape, type), indices in zip(operands, maps, strict=True):
        if len(shape) != len(indices):
            inputs, results = (", ".join(f"d{loops.index(loop)}" for loop in each) for each in (loops, indices))
            complaint = f"expects rank {len(indices)}, for the map ({inputs}) -> ({results})"
            raise refusal(op, field, f"{complaint}, got {shorten(type)}")
    extents(op, operands, maps)


class Convolution(NamedTuple):
    """The loops that index each operand of a convolution or a pooling. Those over the window are in upper case."""

    image: str
    window: str
    output: str


@cache
def convolution(op: str) -> Convolution | None:
    """The layouts that an op's name spells, as `linalg.conv_2d_nhwc_hwcf` does. None for any other op."""
    if plain := re.fullmatch(r"linalg\.conv_([123])d", op):
        image = window = output = _SPATIAL[-int(plain[1]) :]
    elif pooling := re.match(r"linalg\.pooling_(n[cdhw]+)_", op):
        image, window, output = pooling[1], re.sub("[nc]", "", pooling[1]), pooling[1]
    elif laid_out := re.fullmatch(r"linalg\.(depthwise_)?conv_[123]d_(n[cdghw]+)_([cdfghmw]+)(_q)?", op):
        image, window = laid_out[2], laid_out[3]
        output = image + "m" * window.count("m") if laid_out[1] else image.replace("c", "f")
    else:
        return None
    return Convolution(image, "".join(loop.upper() if loop in _SPATIAL else loop for loop in window), output)


def check_convolution(
    op: str, layouts: Convolution, operands: Sequence[Operand], strides: Shape, dilations: Shape
) -> None:
    """The operands are the image, the window and the output. A step that is missing is 1."""
    if any(len(shape) != len(layout) for (_, shape, _), layout in zip(operands, layouts, strict=True)):
        return  # MLIR's verifier names the operand and its map.
    image = [None if loop in _SPATIAL else loop for loop in layouts.image]
    static = extents(op, operands, (image, layouts.window, layouts.output))
    if 0 in static.values():
        return
    steps, gaps = iter(strides), iter(dilations)
    for dimension, loop in enumerate(layouts.image):
        if loop in _SPATIAL:
            # A dynamic loop runs at least once, if the op does anything.
            last = (static.get(loop, 1) - 1) * next(steps, 1) + (static.get(loop.upper(), 1) - 1) * next(gaps, 1)
            check_reach(op, operands[0], dimension, last, "the window to cover the output")


def check_transpose(op: str, input: Operand, init: Operand, permutation: list[int]) -> None:
    if not (shape := input[1]):
        raise refusal(op, "input", "has rank 0, which MLIR can't transpose: use linalg.copy")
    check_dimensions(op, "permutation", permutation, len(shape))
    if len(permutation) != len(shape):
        raise refusal(op, "permutation", f"expects all {len(shape)} dimensions of input, got {permutation}")
    _check_picked(op, input, permutation, init, "input and permutation")


def check_broadcast(op: str, input: Operand, init: Operand, dimensions: list[int]) -> None:
    _check_picked(op, init, _others(op, dimensions, init), input, "init and dimensions")


def check_reduce(op: str, inputs: Sequence[Operand], inits: Sequence[Operand], dimensions: list[int]) -> None:
    if not inputs:
        raise refusal(op, "inputs", "expects at least 1 value, got 0")
    kept = _others(op, dimensions, inputs[0])
    for init in inits:
        _check_picked(op, inputs[0], kept, init, "inputs and dimensions")


def _others(op: str, dimensions: list[int], operand: Operand) -> list[int]:
    check_dimensions(op, "dimensions", dimensions, rank := len(operand[1]))
    return [each for each in range(rank) if each not in dimensions]


def _check_picked(op: str, source: Operand, picked: list[int], operand: Operand, why: str) -> None:
    """Refuse an operand whose sizes aren't those of some dimensions of another."""
    field, shape, type = operand
    if shape != (expected := [source[1][each] for each in picked]):
        raise refusal(op, field, f"expects the shape {show(expected)}, as {why} give, got {shorten(type)}")
    if DYNAMIC in shape:
        extents(op, (source, operand), (range(len(source[1])), picked))
