"""The interfaces of the linalg dialect."""

from __future__ import annotations

from typing import Any

from opbuild._host import structure
from opbuild._host.bindings import ir
from opbuild._ops import registry
from opbuild._queries.roles import Effect, Effects, Speculation, Structured, declare
from opbuild._shapes.sizes import DYNAMIC
from opbuild.rules.linalg.named import MEMOIZED_MAPS, default_maps

_BUFFERS = (ir.MemRefType, ir.UnrankedMemRefType)


def _inputs(op: Any) -> list[ir.Value]:
    return list(op._members(op._spec.operands[0]))


def _outputs(op: Any) -> list[ir.Value]:
    return list(op._members(op._spec.operands[1]))


def _rank(value: ir.Value) -> int:
    return value.type.rank if isinstance(value.type, ir.RankedTensorType | ir.MemRefType) else 0


def _picking(loops: int, picked: list[int]) -> ir.AffineMap:
    return ir.AffineMap.get(loops, 0, [ir.AffineDimExpr.get(loop) for loop in picked])


def _maps(op: Any) -> list[ir.AffineMap]:
    operation: ir.Operation = op.operation
    with operation.context:
        if "indexing_maps" in op._spec.by_name and "indexing_maps" in operation.attributes:
            return _stored(operation, "indexing_maps")
        if (implied := _implied_maps(op, operation.name, _inputs(op), _outputs(op))) is not None:
            return implied
        if MEMOIZED_MAPS not in operation.attributes:
            operation.verify()
        return _stored(operation, MEMOIZED_MAPS)


def _stored(operation: ir.Operation, key: str) -> list[ir.AffineMap]:
    # MLIR 19's bindings can't get the map out of its attribute, but the codec of a generic's field can.
    maps: list[ir.AffineMap] = _generic().attribute("indexing_maps").codec.read(operation.attributes[key])
    return maps


def _implied_maps(op: Any, name: str, inputs: list[ir.Value], outputs: list[ir.Value]) -> list[ir.AffineMap] | None:
    loops = _rank((inputs if name == "linalg.reduce" else outputs)[0])
    every = _picking(loops, list(range(loops)))
    if name == "linalg.transpose":
        return [_picking(loops, [op.permutation.index(each) for each in range(loops)]), every]
    if name in ("linalg.broadcast", "linalg.reduce"):
        some = _picking(loops, [each for each in range(loops) if each not in op.dimensions])
        return [some, every] if name == "linalg.broadcast" else [every] * len(inputs) + [some] * len(outputs)
    maps = default_maps(name, len(inputs) + 1, loops)
    if name in ("linalg.fill", "linalg.fill_rng_2d") or (maps is not None and set(maps) == {every}):
        return [every if _rank(each) else _picking(loops, []) for each in inputs] + [every]
    return maps


def _iterator_types(op: Any) -> list[object]:
    if "iterator_types" in op._spec.by_name:
        return list(op.iterator_types)
    kinds = _generic().attribute("iterator_types").codec.item.kind
    output = _maps(op)[-1]
    kept = {str(index) for index in output.results}
    return [kinds.PARALLEL if f"d{loop}" in kept else kinds.REDUCTION for loop in range(output.n_dims)]


def _generic() -> Any:
    return registry.require("linalg.generic")


def _effects(op: Any) -> list[Effect] | None:
    """An output is also read if the body uses its element."""
    if not len(op.operation.regions) and op.operation.name != "linalg.softmax":
        return None if any(isinstance(each.type, _BUFFERS) for each in op.operation.operands) else []
    inputs, outputs = _inputs(op), _outputs(op)
    elements = [each for block in structure.blocks_of(op.operation) for each in structure.listed(block.arguments)]
    used = [next(iter(each.uses), None) is not None for each in elements]
    used += [not elements] * (len(inputs) + len(outputs) - len(used))
    read = inputs + [each for each, is_used in zip(outputs, used[len(inputs) :], strict=True) if is_used]
    found = [Effect("read", each) for each in read] + [Effect("write", each) for each in outputs]
    return [each for each in found if each.value is not None and isinstance(each.value.type, _BUFFERS)]


def _is_speculatable(op: Any) -> bool:
    if op.operation.name in ("linalg.pack", "linalg.unpack"):
        # A tile that doesn't divide its dimension is undefined behaviour, unless there is padding.
        tiled = op.source if op.operation.name == "linalg.pack" else op.dest
        is_static = DYNAMIC not in (*op.static_inner_tiles, *tiled.type.shape)
        return is_static or getattr(op, "padding_value", None) is not None
    return bool(len(op.operation.regions))


declare(
    "linalg.*", Structured(_inputs, _outputs, _maps, _iterator_types), Effects(_effects), Speculation(_is_speculatable)
)
declare("linalg.yield linalg.index", Speculation(lambda op: True), Effects(lambda op: []))
