"""Holds the operands of linalg's structured ops to their indexing maps, whether stated or implied."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from operator import add, floordiv, mod, mul
from typing import TypeAlias

from opbuild._errors import shorten
from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._shapes import loops
from opbuild._shapes.loops import Operand
from opbuild.rules.linalg.named import default_maps, is_elementwise

_Extents: TypeAlias = dict[Hashable, int]

_STRICTLY_RANKED = ("linalg.elementwise", "linalg.map")
_OPERATORS: dict[Callable[[ir.AffineExpr], object], Callable[[int, int], int]] = {
    ir.AffineAddExpr: add,
    ir.AffineMulExpr: mul,
    ir.AffineModExpr: mod,
    ir.AffineFloorDivExpr: floordiv,
    ir.AffineCeilDivExpr: lambda left, right: -(-left // right),
}


def check(draft: Draft, operands: list[Operand]) -> None:
    name = draft.name
    if not operands and name == "linalg.generic" and bindings.version()[0] == 19:
        raise draft.refuse("inputs and outputs", "are both empty, on which MLIR 19's verifier crashes")
    if draft.has("indexing_maps"):
        _check_maps(draft, operands, draft.value("indexing_maps"))
    elif name in loops.CONTRACTIONS:
        loops.check_contraction(name, operands)
    elif layouts := loops.convolution(name):
        strides, dilations = _steps(draft, "strides", operands), _steps(draft, "dilations", operands)
        loops.check_convolution(name, layouts, (operands[0], operands[1], operands[-1]), strides, dilations)
    elif is_elementwise(name):
        # A named op takes an input of rank 0 for every element.
        ranged = [each for each in operands[:-1] if each[1] or name in _STRICTLY_RANKED] + operands[-1:]
        if any(shape != operands[-1][1] for _, shape, _ in ranged):
            _check_maps(draft, ranged, [ir.AffineMap.get_identity(len(operands[-1][1]))] * len(ranged))


def _steps(draft: Draft, name: str, operands: list[Operand]) -> list[int]:
    given = draft.value(name) if draft.has(name) else None
    if not isinstance(given, ir.DenseIntElementsAttr):
        return []
    steps = [given[index] for index in range(min(len(given), 3))]
    largest = max(size for _, shape, _ in operands for size in (*shape, 1))
    for step in steps:
        if step <= 0 or step * largest >= 2**62:
            raise draft.refuse(name, f"expects positive steps whose indices fit in 64 bits, got {step}")
    return steps


def _check_maps(draft: Draft, operands: list[Operand], maps: list[ir.AffineMap]) -> None:
    if len(maps) != len(operands):
        raise draft.refuse("indexing_maps", f"expects {len(operands)} maps, one for each operand, got {len(maps)}")
    if draft.has("iterator_types"):
        count = len(draft.value("iterator_types"))
    else:
        count = (default_maps(draft.name, len(operands), len(operands[-1][1])) or maps)[0].n_dims
    indices = [list(map.results) for map in maps]
    for (name, shape, type), map, results in zip(operands, maps, indices, strict=True):
        if map.n_dims != count or map.n_symbols:
            complaint = f"expects {count} dimensions, one for each loop, and no symbols, got {shorten(map)}"
            raise draft.refuse("indexing_maps", complaint)
        # MLIR 22 lets a scalar stand for any input of an elementwise op.
        if len(results) != len(shape) and (isinstance(type, ir.RankedTensorType | ir.MemRefType) or map != maps[-1]):
            raise draft.refuse(name, f"expects rank {len(results)}, for the map {shorten(map)}, got {shorten(type)}")
        if not results and draft.name.endswith("matmul"):
            raise draft.refuse(name, f"expects rank 1 or more, got {shorten(type)}")
    plain = [[_loop(index) for index in results] for results in indices]
    extents = loops.extents(draft.name, operands, plain)
    for operand, results, positions in zip(operands, indices, plain, strict=True):
        if None in positions:
            for dimension, (index, _) in enumerate(zip(results, operand[1], strict=False)):
                _check_index(draft, operand, dimension, index, extents)


def _check_index(draft: Draft, operand: Operand, dimension: int, index: ir.AffineExpr, extents: _Extents) -> None:
    """Check an index in the first and the last iteration, as MLIR does only where every loop's extent is static."""
    if _magnitude(draft, index, extents) >= 2**63 - 1:
        raise draft.refuse("indexing_maps", f"has the index {shorten(index)}, which overflows 64 bits")
    if 0 not in extents.values() and operand[1][dimension] > 0:
        for reached in (_last(index, {}), _last(index, extents)):
            if not 0 <= reached < operand[1][dimension]:
                loops.check_reach(draft.name, operand, dimension, reached, f"the index {shorten(index)}")


def _is(index: ir.AffineExpr, kind: Callable[[ir.AffineExpr], object]) -> bool:
    """Casting is the one test that all bindings have."""
    try:
        kind(index)
    except ValueError:
        return False
    return True


def _loop(index: ir.AffineExpr) -> int | None:
    try:
        return ir.AffineDimExpr(index).position
    except ValueError:
        return None


def _last(index: ir.AffineExpr, extents: _Extents) -> int:
    """An index in the last iteration of these loops and the first of all others."""
    if (loop := _loop(index)) is not None:
        return extents.get(loop, 1) - 1
    if _is(index, ir.AffineConstantExpr):
        return ir.AffineConstantExpr(index).value
    binary = ir.AffineBinaryExpr(index)
    operator = next(operator for kind, operator in _OPERATORS.items() if _is(index, kind))
    return operator(_last(binary.lhs, extents), _last(binary.rhs, extents))


def _magnitude(draft: Draft, index: ir.AffineExpr, extents: _Extents) -> int:
    """A bound on an index and all its parts. MLIR evaluates them, and aborts where that gives no constant."""
    if (loop := _loop(index)) is not None:
        return max(extents.get(loop, 1), 1)
    if _is(index, ir.AffineConstantExpr):
        return max(abs(ir.AffineConstantExpr(index).value), 1)
    binary = ir.AffineBinaryExpr(index)
    left, right = _magnitude(draft, binary.lhs, extents), _magnitude(draft, binary.rhs, extents)
    if _is(index, ir.AffineAddExpr):
        return left + right
    if _is(index, ir.AffineMulExpr):
        return left * right
    if not _is(binary.rhs, ir.AffineConstantExpr) or ir.AffineConstantExpr(binary.rhs).value <= 0:
        raise draft.refuse("indexing_maps", f"expects divisors that are positive constants, got {shorten(index)}")
    return max(left, right)
