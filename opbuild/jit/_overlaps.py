"""Which of a function's memref arguments may be given arrays that overlap."""

from __future__ import annotations

import itertools
from typing import Literal, TypeAlias

from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._host.structure import listed, operations_in, producer_of
from opbuild.jit._buffers import SAME_BASE, Access, accesses, lifted, root_of, stated_layout
from opbuild.jit._ir import is_defined, symbols, text
from opbuild.jit._nests import is_structured, nest_of

Tolerance: TypeAlias = Literal["in place", "same view", "none"]
"""What two arguments that overlap must be: both used in place, or the very same elements. "none" allows no overlap."""
_CASTS = frozenset(["memref.cast"])
_STRICTNESS: list[Tolerance] = ["in place", "same view", "none"]
_Tolerances: TypeAlias = dict[tuple[int, int], Tolerance]


class Overlaps:
    def __init__(self, module: ir.Module) -> None:
        self._functions = {name: each for name, each in symbols(module).items() if is_defined(each)}
        self._of_callees: dict[str, _Tolerances] = {}

    def tolerances(self, function: ir.Operation) -> _Tolerances:
        """For each pair of arguments whose overlap matters. It doesn't if all that reads the one precedes any write."""
        block = function.regions[0].blocks[0]
        order = {bindings.address(each): position for position, each in enumerate(operations_in(block))}
        arguments = listed(block.arguments)
        used = {n: list(accesses(each)) for n, each in enumerate(arguments) if isinstance(each.type, ir.MemRefType)}
        pointers = [number for number, each in enumerate(arguments) if str(each.type) == "!llvm.ptr"]

        def time(access: Access) -> int:
            holder = lifted(access.operation, block)
            return len(order) if holder is None else order[bindings.address(holder)]

        found: _Tolerances = {}
        for one, other in itertools.permutations([*used, *pointers], 2):
            pair = min(one, other), max(one, other)
            if one in pointers or other in pointers:
                found[pair] = "in place"
                continue
            writes = [each for each in used[other] if each.writes]
            last = max((len(order) if each.escapes else time(each) for each in used[one]), default=-1)
            if writes and last >= min(map(time, writes)):
                found.setdefault(pair, "in place")
            by_op: dict[int, list[Access]] = {}
            for each in writes:
                by_op.setdefault(bindings.address(each.operation), []).append(each)
            for read in used[one]:
                for written in by_op.get(bindings.address(read.operation), ()):
                    found[pair] = max(found[pair], self._within(read, written), key=_STRICTNESS.index)
        return found

    def _within(self, read: Access, written: Access) -> Tolerance:
        """What one op allows that reads the one and writes the other."""
        operation = read.operation
        found: Tolerance = "in place"
        if operation.name == "func.call":
            first, second = sorted((read.operand, written.operand))
            found = self._of_callee(text(operation, "callee")).get((first, second), found)
        # These leave open the order in which they go through their elements.
        elif operation.name == "memref.copy":
            found = "same view"
        elif is_structured(operation):
            maps = nest_of(operation).maps
            found = "same view" if maps[read.operand] == maps[written.operand] else "none"
        one, other = (root_of(operation.operands[each.operand], _CASTS) for each in (read, written))
        if found != "in place" and _are_apart(one, other):
            return "same view"
        return "none" if found == "same view" and not _are_alike(one, other) else found

    def _of_callee(self, name: str) -> _Tolerances:
        if name not in self._of_callees:
            self._of_callees[name] = {}  # for a call of itself
            if name in self._functions:
                self._of_callees[name] = self.tolerances(self._functions[name])
        return self._of_callees[name]


def _are_alike(one: ir.Value, other: ir.Value) -> bool:
    """Whether they are made from their arguments in the same way."""
    while (first := producer_of(one)) is not None and (second := producer_of(other)) is not None:
        ways = [(each.name, bindings.attributes_of(each), listed(each.operands)[1:]) for each in (first, second)]
        if ways[0] != ways[1]:
            return False
        one, other = first.operands[0], second.operands[0]
    return producer_of(one) is None and producer_of(other) is None


def _are_apart(*views: ir.Value) -> bool:
    """Whether their types say that they are different stretches of their arguments, if those are the same array."""
    roots, stretches = [root_of(each, SAME_BASE) for each in views], []
    for each, root in zip(views, roots, strict=True):
        if not isinstance(each.type, ir.MemRefType) or producer_of(root) is not None or root.type != roots[0].type:
            return False
        offset, strides = stated_layout(each.type)
        if min(offset, *strides, *each.type.shape, 0) < 0:
            return False
        stretches.append(
            (offset, offset + sum((n - 1) * step for n, step in zip(each.type.shape, strides, strict=True)))
        )
    return min(stretches)[1] < max(stretches)[0]
