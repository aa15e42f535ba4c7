"""Fuses elementwise ops on tensors into the nests that read them, where that computes nothing twice."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence

from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._host.structure import listed, producer_of
from opbuild.dialects import arith, linalg
from opbuild.jit import _sizes
from opbuild.jit._ir import before, clone, element_of, expand, integer, is_made_by, is_used, replace, shape_of
from opbuild.jit._nests import Nest, blank, generic, nests
from opbuild.jit._subscripts import Map, Subscript, plain

# A longer body would run out of registers, and be slow to compile.
_MAX_STEPS = 96
_PURE = ("arith.", "math.", "complex.", "index.", "linalg.index", "builtin.unrealized_conversion_cast")


def fuse(module: ir.Module) -> None:
    expand(module, {"tensor.dim": _traced_size})
    for nest in nests(module):
        _detach_outputs(nest)
    found = [each for each in nests(module) if len(each.operation.results)]
    positions = {bindings.address(each.operation): position for position, each in enumerate(found)}
    absorbed: set[int] = set()
    for position in reversed(range(len(found))):
        if position not in absorbed:
            absorbed |= _Group(found, positions, position).build()


def _traced_size(operation: ir.Operation) -> list[ir.Value] | None:
    """A result that is asked for its size would have to be computed, fused or not."""
    if not is_made_by(operation.operands[0], "linalg.generic", "linalg.map"):
        return None
    traced = _sizes.known(operation.result)
    return None if _sizes.are_same(traced, operation.result) else [_sizes.index(traced)]


def _overwrites(nest: Nest, number: int) -> bool:
    """Whether all of an output is written, and none of it read."""
    arguments = listed(nest.body.arguments)[len(nest.inputs) :]
    return nest.covers(number) and not (arguments and is_used(arguments[number]))


def _detach_outputs(nest: Nest) -> None:
    """Likewise for a result that only lends its shape to an output."""
    for number, output in enumerate(nest.outputs):
        if is_made_by(output, "linalg.generic", "linalg.map") and _overwrites(nest, number):
            with before(nest.operation):
                fresh = blank(output, _sizes.sizes(output), element_of(output.type), shape_of(output))
            nest.operation.operands[len(nest.inputs) + number] = fresh


def _splat(value: ir.Value) -> ir.Attribute | None:
    """The one number of a constant tensor."""
    producer = producer_of(value)
    if producer is None or producer.name != "arith.constant":
        return None
    stored, element = producer.attributes["value"], element_of(value.type)
    is_plain = isinstance(element, ir.FloatType) or (isinstance(element, ir.IntegerType) and element.is_signless)
    return (
        stored.get_splat_value() if is_plain and isinstance(stored, ir.DenseElementsAttr) and stored.is_splat else None
    )


class _Group:
    """A nest, and the producers that can be computed inside it."""

    def __init__(self, found: list[Nest], positions: dict[int, int], root: int) -> None:
        self.found, self.positions, self.root = found, positions, found[root]
        self.members: dict[ir.Value, Nest] = {}
        self.absorbed = {root}
        """The positions of the nests that nothing else needs."""
        self.reads: dict[ir.Value, dict[Map, None]] = {}
        """The maps, in the root's loops, by which the group reads each tensor."""
        self._pending: list[int] = []
        self._note(self.root, plain(range(self.root.loops)))
        steps = len(self.root.steps)
        # Later nests first, so that all of a result's users are decided before it is.
        while self._pending:
            position = -heapq.heappop(self._pending)
            nest = found[position]
            result = nest.operation.results[0]
            if steps + len(nest.steps) <= _MAX_STEPS and self._takes(nest, result):
                steps += len(nest.steps)
                self.members[result] = nest
                self.absorbed |= {position} if self._is_private(result) else set()
                for map in self.reads[result]:
                    self._note(nest, _loops_of(nest, map))

    def _note(self, nest: Nest, loops: Map) -> None:
        for value, map in _inputs(nest, loops):
            producer = producer_of(value)
            position = None if producer is None else self.positions.get(bindings.address(producer))
            if position is not None and value not in self.reads and len(self.found[position].outputs) == 1:
                heapq.heappush(self._pending, -position)
            self.reads.setdefault(value, {})[map] = None

    def _is_private(self, result: ir.Value) -> bool:
        for use in result.uses:
            position = self.positions.get(bindings.address(use.owner.operation))
            if position not in self.absorbed or use.operand_number >= len(self.found[position].inputs):
                return False
        return True

    def _takes(self, nest: Nest, result: ir.Value) -> bool:
        steps, maps = nest.steps, list(self.reads[result])
        if not _overwrites(nest, 0) or not all(each.name.startswith(_PURE) for each in steps):
            return False
        # A computed subscript could simplify to a plain one, which would then give its loop another extent.
        if any(each.is_computed for map in nest.maps for each in map):
            return False
        if not steps:
            # It only moves elements, as a transposition does, so it costs nothing to read through.
            return any(map(shape_of, nest.inputs)) or not self.root.reductions
        if len(maps) > 1 or not self._is_private(result) or any(each.is_computed for each in maps[0]):
            return False
        repeating = set(range(self.root.loops)) - {each.variable for each in maps[0]}
        is_beside = bindings.block_of(nest.operation) == bindings.block_of(self.root.operation)
        return is_beside and all(self.root.static_extents[loop] == 1 for loop in repeating)

    def build(self) -> set[int]:
        """Replace the root, and give the positions of the nests that are gone."""
        root = self.root
        splats = (
            {} if root.reductions else {each: stored for each in self.reads if (stored := _splat(each)) is not None}
        )
        inputs = [
            (each, map)
            for each, maps in self.reads.items()
            if each not in self.members and each not in splats
            for map in maps
        ]
        outputs = list(zip(root.outputs, root.maps[len(root.inputs) :], strict=True))
        bounded = {each.variable for _, map in inputs + outputs for each in map}
        if not (self.members or splats) or not bounded.issuperset(range(root.loops)):
            return set()

        def body(*arguments: ir.Value) -> list[ir.Value]:
            elements = dict(zip(inputs, arguments, strict=False))

            def element(value: ir.Value, map: Map) -> ir.Value:
                if (value, map) not in elements:
                    nest = self.members.get(value)
                    elements[value, map] = (
                        arith.constant(splats[value]) if nest is None else compute(nest, _loops_of(nest, map), [])[0]
                    )
                return elements[value, map]

            def compute(nest: Nest, loops: Map, totals: Sequence[ir.Value]) -> list[ir.Value]:
                given = [*(element(value, map) for value, map in _inputs(nest, loops)), *totals]
                mapping = dict(zip(listed(nest.body.arguments), given, strict=False))
                for step in nest.steps:
                    if step.name == "linalg.index":
                        mapping[step.result] = _position(loops[integer(step, "dim")])
                    else:
                        clone(step, mapping)
                return [mapping.get(each, each) for each in nest.yielded]

            return compute(root, plain(range(root.loops)), arguments[len(inputs) :])

        with before(root.operation):
            results = generic(root.loops, inputs, outputs, body, root.reductions)
        # An op that is freed may leave its address to a new one.
        for position in sorted(self.absorbed, reverse=True):
            operation = self.found[position].operation
            del self.positions[bindings.address(operation)]
            if operation is root.operation:
                replace(operation, results)
            else:
                operation.erase()
        return self.absorbed


def _loops_of(producer: Nest, map: Map) -> Map:
    """A producer's loops in its consumer's, given the map by which that reads its result."""
    loops = {written.variable: read for written, read in zip(producer.maps[-1], map, strict=True)}
    return tuple(loops[each] for each in range(producer.loops))


def _inputs(nest: Nest, loops: Map) -> Iterator[tuple[ir.Value, Map]]:
    for value, map in zip(nest.inputs, nest.maps, strict=False):
        yield value, tuple(each.substituted(loops) for each in map)


def _position(loop: Subscript) -> ir.Value:
    return _sizes.index(loop.constant) if loop.variable is None else linalg.index(loop.variable)
