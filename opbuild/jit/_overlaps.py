"""Which of a function's memref arguments may be given arrays that overlap."""

from __future__ import annotations

import itertools
from typing import Literal, TypeAlias

from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._host.structure import listed, operations_in
from opbuild.jit._buffers import Access, accesses, lifted
from opbuild.jit._nests import is_structured, nest_of

Tolerance: TypeAlias = Literal["in place", "same view", "none"]
"""What two arguments that overlap must be: both used in place, or the very same elements. "none" allows no overlap."""


def tolerances(function: ir.Operation) -> dict[tuple[int, int], Tolerance]:
    """For each pair of arguments whose overlap matters. It doesn't if all that reads the one precedes any write."""
    block = function.regions[0].blocks[0]
    order = {bindings.address(each): position for position, each in enumerate(operations_in(block))}
    arguments = listed(block.arguments)
    used = {n: list(accesses(each)) for n, each in enumerate(arguments) if isinstance(each.type, ir.MemRefType)}
    pointers = [number for number, each in enumerate(arguments) if str(each.type) == "!llvm.ptr"]

    def time(access: Access) -> int:
        holder = lifted(access.operation, block)
        return len(order) if holder is None else order[bindings.address(holder)]

    found: dict[tuple[int, int], Tolerance] = {}
    for one, other in itertools.permutations([*used, *pointers], 2):
        pair = min(one, other), max(one, other)
        if one in pointers or other in pointers:
            found[pair] = "in place"
            continue
        writes = [each for each in used[other] if each.writes]
        last = max((len(order) if each.escapes else time(each) for each in used[one]), default=-1)
        if writes and last >= min(map(time, writes)):
            found.setdefault(pair, "in place")
        whole = {bindings.address(each.operation): each for each in writes if _is_whole(each.operation)}
        for read in used[one]:
            if (written := whole.get(bindings.address(read.operation))) and found.get(pair) != "none":
                found[pair] = "same view" if _in_step(read, written, arguments) else "none"
    return found


def _is_whole(operation: ir.Operation) -> bool:
    """Whether an op leaves open the order in which it goes through its elements."""
    return operation.name == "memref.copy" or is_structured(operation)


def _in_step(read: Access, written: Access, arguments: list[ir.Value]) -> bool:
    """Whether each element is written where it was read, so that an op can work in place."""
    operation = read.operation
    if operation.operands[read.operand] not in arguments or operation.operands[written.operand] not in arguments:
        # Views of the two may well be apart.
        return True
    return not is_structured(operation) or (maps := nest_of(operation).maps)[read.operand] == maps[written.operand]
