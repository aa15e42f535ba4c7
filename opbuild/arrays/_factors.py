"""Sizes as products of a number and of dynamic sizes, by which a reshape tells which dimensions correspond."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field

from opbuild._api.reading import constant_value
from opbuild._host.bindings import ir
from opbuild._host.structure import listed, producer_of
from opbuild.arrays._arguments import Extent, shape_of
from opbuild.arrays._extents import Axis, group_of, origin

_DEPTH = 8  # of the ops that a size is followed through


@dataclass(frozen=True)
class Product:
    number: int = 1
    unknowns: Counter[Hashable] = field(default_factory=Counter)

    def over(self, other: Product) -> Product | None:
        """The quotient, if it is a product too."""
        if not other.number or self.number % other.number or (self.number and not other.unknowns <= self.unknowns):
            return None
        return Product(self.number // other.number, self.unknowns - other.unknowns)


def unknown() -> Product:
    return Product(1, Counter([object()]))


def multiplied(factors: Iterable[Product]) -> Product:
    number, unknowns = 1, Counter[Hashable]()
    for factor in factors:
        number, unknowns = number * factor.number, unknowns + factor.unknowns
    return Product(number, unknowns if number else Counter())


def product_of(size: Extent | Axis, depth: int = _DEPTH) -> Product:
    if isinstance(size, int):
        return Product(size)
    parts = _parts(size) if depth else None
    if parts is None:
        return Product(1, Counter([size]))
    return multiplied(product_of(part, depth - 1) for part in parts)


def _parts(size: ir.Value | Axis) -> Sequence[Extent | Axis] | None:
    """The sizes whose product a dynamic size is known to be."""
    operation = producer_of(size.tensor if isinstance(size, Axis) else size)
    if operation is None:
        return None
    operands = listed(operation.operands)
    if isinstance(size, Axis):
        is_collapsed = operation.name == "tensor.collapse_shape"
        return [origin(operands[0], each) for each in group_of(operation, size.number)] if is_collapsed else None
    if isinstance(number := constant_value(size), int):
        return [number]
    if operation.name == "tensor.dim" and isinstance(operands[0].type, ir.RankedTensorType):
        axis = constant_value(operands[1])
        return [origin(operands[0], axis)] if isinstance(axis, int) and 0 <= axis < len(shape_of(operands[0])) else None
    return operands if operation.name == "arith.muli" else None


def segments(old: Sequence[Product], new: Sequence[Product]) -> list[tuple[range, range]]:
    """Cut two shapes into as many pairs of runs as are known to have equal numbers of elements."""

    def agree(left: Sequence[Product], right: Sequence[Product]) -> int | None:
        return product.number if (product := multiplied(left)) == multiplied(right) else None

    cuts = [(0, 0)]
    for i in range(1, len(old)):
        for j in range(cuts[-1][1] + 1, len(new)):
            before, after = agree(old[:i], new[:j]), agree(old[i:], new[j:])
            # One side's agreeing says that the other does too, unless it has no elements.
            if before or after or (before is not None and after is not None):
                cuts.append((i, j))
                break
    ends = [*cuts[1:], (len(old), len(new))]
    return [(range(i, k), range(j, m)) for (i, j), (k, m) in zip(cuts, ends, strict=True)]
