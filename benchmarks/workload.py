"""The IR that every contender builds: one function, made of many copies of a unit with varied shapes.

A unit is ten ops: `tensor.empty`, `expand_shape`, `collapse_shape`, `extract_slice` and `insert_slice`; `arith.addf`
and `mulf`; and an `scf.for` that holds an `addf` and its `yield`.
Only bare `Operation.create` and xDSL are given their result types; the others work them out on the clock.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from itertools import cycle, islice
from typing import NamedTuple, TypeAlias

from mlir import ir

OPS_PER_UNIT = 10
DYNAMIC = -(2**63)


class Shape(NamedTuple):
    rows: int
    groups: int
    whole: ir.Type
    expanded: ir.Type
    collapsed: ir.Type
    row: ir.Type

    @property
    def columns(self) -> int:
        return 4 * self.groups


# Takes the shapes, one for each unit, and the function's arguments: an f32 and an index. Returns the last f32.
Contender: TypeAlias = Callable[[Sequence[Shape], ir.Value, ir.Value], ir.Value]


def shapes(units: int, distinct: int) -> list[Shape]:
    def shape(rows: int, groups: int) -> Shape:
        sizes = [rows, 4 * groups], [rows, groups, 4], [rows * groups, 4], [1, 4 * groups]
        return Shape(rows, groups, *(ir.RankedTensorType.get(each, ir.F32Type.get()) for each in sizes))

    return list(islice(cycle([shape(2 + index // 8, 1 + index % 8) for index in range(distinct)]), units))


def run(contender: Contender, units: int, distinct: int, located: bool = True) -> tuple[ir.Module, float]:
    """The module that a contender builds in a new Context, and the CPU seconds that it took for each op."""
    with ir.Context() as context:
        context.enable_multithreading(False)
        with ir.Location.name("benchmark") if located else ir.Location.unknown():
            module = ir.Module.parse("func.func @f(%x: f32, %i: index) -> f32 { return %x : f32 }")
            block = module.body.operations[0].regions[0].blocks[0]
            block.operations[0].erase()
            planned = shapes(units, distinct)
            with ir.InsertionPoint(block):
                start = time.process_time()
                result = contender(planned, block.arguments[0], block.arguments[1])
                seconds = time.process_time() - start
                ir.Operation.create("func.return", operands=[result])
    return module, seconds / (units * OPS_PER_UNIT)
