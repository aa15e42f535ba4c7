"""Reads a `sparse<indices, values>` constant from its text, since the bindings have no class for it."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple, TypeGuard

from opbuild._codecs.scanning import group_end
from opbuild._host import bindings
from opbuild._host.bindings import ir

_NUMBER = re.compile(r"\d+")
_FIRST = re.compile(r"\[(\([^)]*\)|[^],]*)")


class Entries(NamedTuple):
    values: ir.DenseElementsAttr
    """Of rank 1."""
    positions: dict[int, int]
    """For each element that is stored, by its position in row-major order, the index of its value."""


@cache
def _sparse_id() -> ir.TypeID:
    return ir.Attribute.parse("sparse<> : tensor<1xi8>", bindings.new_context()).typeid


def is_sparse(thing: object) -> TypeGuard[ir.Attribute]:
    return type(thing) is ir.Attribute and thing.typeid == _sparse_id()


def entries(attribute: ir.Attribute) -> Entries | None:
    """None where the text doesn't tell: for a rank of 0, or over a hundred values for one element."""
    type = ir.ShapedType(attribute.type)
    if not type.rank:
        return None
    literal = str(attribute).removeprefix("sparse<").partition(">")[0]
    end = group_end(literal, 0, "[") or max(literal.find(","), 0)
    numbers = [int(each) for each in _NUMBER.findall(literal, 0, end)]
    # MLIR prints one number where all of them are equal.
    is_splat = bool(literal) and literal[0] != "["
    count, values = 1 if is_splat else len(numbers) // type.rank, literal[end:].lstrip(", ")
    if is_splat and (first := _FIRST.match(values)):
        values = first[1]
    elif is_splat and values[0] == '"':
        return None
    coordinates, positions = iter(numbers * type.rank if is_splat else numbers), dict[int, int]()
    for index in range(count):
        position = 0
        for size in type.shape:
            position = position * size + next(coordinates)
        # Of two entries for one element, MLIR reads the first.
        positions.setdefault(position, index)
    dense = ir.Attribute.parse(f"dense<{values}> : tensor<{count}x{type.element_type}>", attribute.context)
    return Entries(ir.DenseElementsAttr(dense), positions)
