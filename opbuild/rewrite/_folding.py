"""Asks MLIR's own folders about one op at a time.

The bindings reach them only through a pass, which frees ops. So it runs on a scratch copy of the op and of those that
feed it, and all that comes back is which existing value, or which constant, each result is.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from opbuild._host import bindings, structure
from opbuild._host.bindings import ir
from opbuild._host.diagnostics import collecting_errors
from opbuild._ops.registry import traits_of
from opbuild.rewrite import _edits

# No pattern has this label, so the pass only folds.
_FOLDING = "canonicalize{enable-patterns=none region-simplify=disabled}"
# A producer of more operands is left out, so that copying it for each user stays cheap.
_MAX_OPERANDS = 16


class _Constant(NamedTuple):
    name: str
    type: ir.Type
    attributes: dict[str, ir.Attribute]


_Outcome: TypeAlias = list[int | _Constant] | None
"""For each result, the position of a value in the slice, or a constant."""


class _Slice:
    """An op and the pure ops just upstream of it, each after those that it uses."""

    def __init__(self) -> None:
        self.operations: list[tuple[ir.Operation, tuple[int, ...]]] = []
        """Each with the positions of its operands."""
        self.positions: dict[ir.Value, int] = {}
        self.inputs: list[ir.Value] = []

    def add(self, operation: ir.Operation, depth: int) -> None:
        operands = structure.listed(operation.operands)
        for value in operands:
            if value not in self.positions:
                producer = structure.producer_of(value)
                if producer is not None and _may_be_seen(producer, depth):
                    self.add(producer, depth - 1)
                else:
                    self.positions[value] = len(self.positions)
                    self.inputs.append(value)
        self.operations.append((operation, tuple(self.positions[value] for value in operands)))
        for result in structure.listed(operation.results):
            self.positions.setdefault(result, len(self.positions))


def _may_be_seen(producer: ir.Operation, depth: int) -> bool:
    traits = traits_of(producer)
    if "pure" not in traits or len(producer.regions) or not producer.context.is_registered_operation(producer.name):
        return False
    if "constant" not in traits:
        return depth > 0 and len(producer.operands) <= _MAX_OPERANDS and _is_safe(producer)
    # Folders abort on poison, and on a number that is not of its value's type, where they expect neither.
    plain = (ir.IntegerAttr, ir.BoolAttr, ir.FloatAttr, ir.DenseElementsAttr)
    held = bindings.attributes_of(producer).values()
    is_plain = any(isinstance(each, plain) and each.type == producer.result.type for each in held)
    return is_plain or producer.name in ("complex.constant", "shape.const_shape", "tosa.const_shape")


def _is_safe(operation: ir.Operation) -> bool:
    """Folders abort on making a constant tensor of a type that has none. Only the tensor dialect's ask about sizes."""
    for type in operation.results.types:
        if isinstance(type, ir.RankedTensorType | ir.UnrankedTensorType):
            if not isinstance(type.element_type, ir.IntegerType | ir.IndexType | ir.FloatType | ir.ComplexType):
                return False
            if not type.has_static_shape and not operation.name.startswith("tensor."):
                return False
    return True


class Folder:
    """It remembers its answers. `signature` tells apart ops that differ in anything but their operands."""

    def __init__(self, context: ir.Context, signature: Callable[[ir.Operation], Hashable]) -> None:
        self._context, self._signature = context, signature
        self._outcomes: dict[Hashable, _Outcome] = {}

    @cached_property
    def _manager(self) -> Any:
        manager = bindings.submodule("passmanager").PassManager("builtin.module", self._context)
        manager.add(_FOLDING)
        manager.enable_verifier(False)
        return manager

    def fold(self, operation: ir.Operation, depth: int) -> tuple[list[ir.Value], list[ir.Operation]] | None:
        """The values that replace a registered op's results, and the constants among them, built just before it.

        `depth` is how many ops upstream a folder may look, besides constants.
        """
        part = _Slice()
        part.add(operation, depth)
        operations = tuple((self._signature(each), operands) for each, operands in part.operations)
        key = operations, tuple((part.positions[each], each.type) for each in part.inputs)
        if key not in self._outcomes:
            self._outcomes[key] = self._ask(part, operation) if _is_safe(operation) else None
        if (outcome := self._outcomes[key]) is None:
            return None
        known, values, made = list(part.positions), [], []
        for each in outcome:
            if isinstance(each, _Constant):
                made.append(_edits.create(each.name, [each.type], [], each.attributes, operation))
            values.append(made[-1].result if isinstance(each, _Constant) else known[each])
        return values, made

    def _ask(self, part: _Slice, operation: ir.Operation) -> _Outcome:
        scratch = _copy(part, operation.location)
        try:
            with collecting_errors(self._context):
                self._manager.run(scratch)
            return _read(scratch, len(part.positions) - len(operation.results), list(operation.results.types))
        finally:
            scratch.erase()


def _copy(part: _Slice, location: ir.Location) -> ir.Operation:
    """A module whose last op takes every value of the slice, in order. It is never verified."""
    scratch = bindings.create("builtin.module", [], [], None, None, 1, location, False, False)
    block = scratch.regions[0].blocks.append(
        *(each.type for each in part.inputs), arg_locs=[location] * len(part.inputs)
    )
    ip = ir.InsertionPoint(block)
    copies = {part.positions[old]: new for old, new in zip(part.inputs, structure.listed(block.arguments), strict=True)}
    for source, operands in part.operations:
        copy = source.clone(ip=ip).operation
        for index, position in enumerate(operands):
            copy.operands[index] = copies[position]
        for old, new in zip(structure.listed(source.results), structure.listed(copy.results), strict=True):
            copies[part.positions[old]] = new
    bindings.create("builtin.module", [], [copies[each] for each in sorted(copies)], None, None, 1, location, ip, False)
    return scratch


def _read(scratch: ir.Operation, count: int, types: list[ir.Type]) -> _Outcome:
    """What became of the values after the first `count`."""
    values = structure.listed(structure.operations_in(scratch.regions[0].blocks[0])[-1].operands)
    earlier, outcome = values[:count], list[int | _Constant]()
    for value, type in zip(values[count:], types, strict=True):
        producer = structure.producer_of(value)
        if value.type != type:
            return None
        if value in earlier:
            outcome.append(earlier.index(value))
        elif producer is not None and "constant" in traits_of(producer):
            outcome.append(_Constant(producer.name, type, bindings.attributes_of(producer)))
        else:
            return None
    return outcome
