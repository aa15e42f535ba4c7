"""Builds `linalg.generic` from the loops that index each operand."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

from opbuild._host.bindings import ir
from opbuild._ops.values import Yield
from opbuild.arrays._arguments import shape_of
from opbuild.dialects import linalg

Loops: TypeAlias = Sequence[int | None]
"""For each dimension of an operand, the loop that runs along it; or None for a size of 1 that is broadcast."""
Indexed: TypeAlias = tuple[ir.Value, Loops]


def generics(
    count: int, inputs: Sequence[Indexed], outputs: Sequence[Indexed], body: Callable[..., Yield]
) -> Sequence[ir.Value]:
    """Of `count` loops, those that don't index the outputs are reductions."""

    def subscript(loop: int | None) -> ir.AffineExpr:
        return ir.AffineConstantExpr.get(0) if loop is None else ir.AffineDimExpr.get(loop)

    maps = [ir.AffineMap.get(count, 0, [subscript(loop) for loop in loops]) for _, loops in (*inputs, *outputs)]
    kept = outputs[0][1]
    kinds = [linalg.IteratorType.PARALLEL if n in kept else linalg.IteratorType.REDUCTION for n in range(count)]
    return linalg.generic([value for value, _ in inputs], [value for value, _ in outputs], maps, kinds, body)


def generic(count: int, inputs: Sequence[Indexed], output: Indexed, body: Callable[..., Yield]) -> ir.Value:
    return generics(count, inputs, [output], body)[0]


def broadcast(x: ir.Value, loops: Sequence[int], extents: Sequence[int]) -> Indexed:
    """An operand with its loops, but for those that are longer than its size of 1."""
    return x, [None if known == 1 != extents[loop] else loop for known, loop in zip(shape_of(x), loops, strict=True)]


def aligned(x: ir.Value, extents: Sequence[int]) -> Indexed:
    """The same for an operand whose dimensions are the last loops."""
    return broadcast(x, range(len(extents) - len(shape_of(x)), len(extents)), extents)
