"""A structured op of linalg's as the nest of loops that it stands for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from opbuild._host.bindings import ir
from opbuild._host.structure import listed, operations_in
from opbuild._ops.values import Yield
from opbuild._shapes.sizes import DYNAMIC
from opbuild.dialects import linalg, memref, tensor
from opbuild.interfaces import Structured
from opbuild.jit import _subscripts
from opbuild.jit._ir import MEMREFS, operations, parent_of, shape_of
from opbuild.jit._sizes import Size, index, size
from opbuild.jit._subscripts import Map


@dataclass(frozen=True)
class Nest:
    operation: ir.Operation
    inputs: list[ir.Value]
    outputs: list[ir.Value]
    maps: list[Map]
    """Those of the inputs, and then of the outputs."""
    loops: int
    reductions: frozenset[int]

    @property
    def operands(self) -> list[ir.Value]:
        return self.inputs + self.outputs

    @property
    def body(self) -> ir.Block:
        return self.operation.regions[0].blocks[0]

    @property
    def steps(self) -> list[ir.Operation]:
        """The body's ops, without its terminator."""
        return operations_in(self.body)[:-1]

    @property
    def yielded(self) -> list[ir.Value]:
        return listed(operations_in(self.body)[-1].operands)

    def covers(self, output: int) -> bool:
        """Whether every element of an output is written, and just once."""
        map = self.maps[len(self.inputs) + output]
        return len(map) == self.loops and {each.variable for each in map} == set(range(self.loops))

    @cached_property
    def sources(self) -> dict[int, tuple[int, int]]:
        """For each loop, the first operand and axis that it runs along. Lowering takes its extent from there."""
        found: dict[int, tuple[int, int]] = {}
        for number, map in enumerate(self.maps):
            for axis, each in enumerate(map):
                if each.variable is not None:
                    found.setdefault(each.variable, (number, axis))
        return found

    @property
    def extents(self) -> list[Size]:
        operands = self.operands
        return [size(operands[self.sources[loop][0]], self.sources[loop][1]) for loop in range(self.loops)]

    @cached_property
    def static_extents(self) -> list[int]:
        """Each loop's extent if any operand states it, and else DYNAMIC."""
        extents = [DYNAMIC] * self.loops
        for operand, map in zip(self.operands, self.maps, strict=True):
            for stated, each in zip(shape_of(operand), map, strict=False):
                if each.variable is not None and stated != DYNAMIC:
                    extents[each.variable] = stated
        return extents


def is_structured(operation: ir.Operation) -> bool:
    return operation.name.startswith("linalg.") and len(operation.regions) > 0


def is_in_body(operation: ir.Operation) -> bool:
    """Whether an op is anywhere inside a structured one."""
    while not (operation := parent_of(operation)).name.endswith((".func", ".module")):
        if is_structured(operation):
            return True
    return False


def nests(root: ir.Module | ir.Operation) -> list[Nest]:
    """Those of generalised IR."""
    return [nest_of(each) for each in operations(root, "linalg.generic", "linalg.map")]


def nest_of(operation: ir.Operation) -> Nest:
    operands, attributes = listed(operation.operands), operation.attributes
    count = len(operands) - len(operations_in(operation.regions[0].blocks[0])[-1].operands)
    stated: Sequence[ir.Attribute | ir.AffineMap]
    if operation.name == "linalg.generic" or (view := Structured.of(operation)) is None:
        # The second is for the named ops of other versions, which have no schema.
        key = "indexing_maps" if "indexing_maps" in attributes else "linalg.memoized_indexing_maps"
        stated = list(ir.ArrayAttr(attributes[key]))
    else:
        stated = view.indexing_maps
    loops, maps = _subscripts.read(stated[-1])[0], [_subscripts.read(each)[1] for each in stated]
    if "iterator_types" in attributes:
        kinds = ir.ArrayAttr(attributes["iterator_types"])
        reductions = frozenset(loop for loop, kind in enumerate(kinds) if "reduction" in str(kind))
    else:
        reductions = frozenset(range(loops)).difference(*(each.variables for each in maps[-1]))
    return Nest(operation, operands[:count], operands[count:], maps, loops, reductions)


def generic(
    loops: int,
    inputs: Sequence[tuple[ir.Value, Map]],
    outputs: Sequence[tuple[ir.Value, Map]],
    body: Callable[..., Yield],
    reductions: frozenset[int] = frozenset(),
) -> Sequence[ir.Value]:
    """Build a `linalg.generic` on operands, each with its map. Gives the outputs, once written."""
    maps = [_subscripts.attribute(loops, map) for _, map in (*inputs, *outputs)]
    kinds = [linalg.IteratorType.REDUCTION if n in reductions else linalg.IteratorType.PARALLEL for n in range(loops)]
    written = [value for value, _ in outputs]
    return linalg.generic([value for value, _ in inputs], written, maps, kinds, body) or written


def blank(
    like: ir.Value,
    extents: Sequence[Size],
    element: ir.Type,
    shape: Sequence[int],
    encoding: ir.Attribute | None = None,
) -> ir.Value:
    """A new tensor or memref, as `like` is, whose sizes are static where `shape`'s are."""
    given = [index(each) if stated == DYNAMIC else stated for each, stated in zip(extents, shape, strict=True)]
    return (
        memref.alloc(given, element)
        if isinstance(like.type, MEMREFS)
        else tensor.empty(given, element, encoding=encoding)
    )
