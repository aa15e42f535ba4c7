"""The interfaces of the affine dialect."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise

from opbuild._host.bindings import ir
from opbuild._queries.roles import Computed, Flow, Loop, Speculation, declare


def _bound(map: ir.AffineMap, operands: Sequence[ir.Value]) -> ir.Value | int | Computed:
    text = str(map.results[0]) if len(map.results) == 1 else ""
    if text.removeprefix("-").isdigit():
        return int(text)
    if text[1:].isdigit():
        return operands[int(text[1:]) + map.n_dims * (text[0] == "s")]
    return Computed(map, list(operands[: map.n_inputs]))


def _grouped(map: ir.AffineMap, sizes: Sequence[int], operands: Sequence[ir.Value]) -> list[ir.Value | int | Computed]:
    return [_bound(map.get_submap(list(range(*ends))), operands) for ends in pairwise(accumulate(sizes, initial=0))]


declare(
    "affine.for",
    Loop(
        "region",
        lambda op: [_bound(op.lower_bound_map, op.lower_bound_operands)],
        lambda op: [_bound(op.upper_bound_map, op.upper_bound_operands)],
        "step",
        "inits",
    ),
    Flow({"inits": "region results", "region": "region results"}),
    Speculation(lambda op: op.step == 1),
)
declare(
    "affine.parallel",
    Loop(
        "region",
        lambda op: _grouped(op.lower_bounds_map, op.lower_bounds_groups, op.map_operands),
        lambda op: _grouped(
            op.upper_bounds_map, op.upper_bounds_groups, op.map_operands[op.lower_bounds_map.n_inputs :]
        ),
        "steps",
    ),
)
declare("affine.if", Flow({"then_region": "results", "else_region": "results"}))
