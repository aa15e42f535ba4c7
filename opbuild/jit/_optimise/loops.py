"""Orders each nest's loops so that the innermost walks along rows, where LLVM can vectorise it."""

from __future__ import annotations

from opbuild._host.bindings import ir
from opbuild._host.structure import walk
from opbuild._shapes.sizes import DYNAMIC
from opbuild.jit import _subscripts
from opbuild.jit._ir import integer, shape_of
from opbuild.jit._nests import Nest, nests

_PURE = ("arith.", "math.", "complex.", "index.", "linalg.index", "linalg.yield", "memref.load", "builtin.")
# A loop with fewer iterations than this can't fill a vector.
_SHORT = 4


def order_loops(module: ir.Module) -> None:
    """Loops that reduce keep their order among themselves, and so does each sum."""
    for nest in nests(module):
        body = list(walk(nest.operation))[1:]
        if (
            nest.operation.name != "linalg.generic"
            or nest.loops < 2
            or not all(each.name.startswith(_PURE) for each in body)
        ):
            continue
        candidates = [loop for loop in range(nest.loops) if loop not in nest.reductions or loop == max(nest.reductions)]
        inner = max(candidates, key=lambda loop: (_score(nest, loop), loop))
        order = sorted(range(nest.loops), key=lambda loop: loop == inner)
        if order != sorted(order):
            _permute(nest, order)


def _score(nest: Nest, loop: int) -> int:
    """How well a loop would do as the innermost."""
    score = -8 if DYNAMIC != nest.static_extents[loop] < _SHORT else 0
    for number, (operand, map) in enumerate(zip(nest.operands, nest.maps, strict=True)):
        longer = [each for each, size in zip(map, shape_of(operand), strict=False) if size != 1]
        if any(loop in each.variables for each in longer[:-1]):
            score -= 2 if number < len(nest.inputs) else 3
        elif longer and (loop, 1) in (longer[-1].terms or ()):
            score += 1
    return score


def _permute(nest: Nest, order: list[int]) -> None:
    attributes, renamed = nest.operation.attributes, _subscripts.plain(map(order.index, range(nest.loops)))
    maps = [tuple(each.substituted(renamed) for each in map) for map in nest.maps]
    kinds = list(ir.ArrayAttr(attributes["iterator_types"]))
    attributes["indexing_maps"] = ir.ArrayAttr.get([_subscripts.attribute(nest.loops, map) for map in maps])
    attributes["iterator_types"] = ir.ArrayAttr.get([kinds[loop] for loop in order])
    for step in nest.steps:
        if step.name == "linalg.index":
            step.attributes["dim"] = ir.IntegerAttr.get(
                ir.IntegerType.get_signless(64), order.index(integer(step, "dim"))
            )
