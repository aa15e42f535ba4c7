"""Moves about the IR: down, up, along a block, and between a value and the ops at its ends."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, cast

from opbuild._host import bindings
from opbuild._host.bindings import ir

# How many ops to look through before asking a question whose cost grows with the block.
NEARBY = 32


def is_valid(operation: ir.Operation) -> bool:
    """False once the bindings have erased an op through this very handle, which is all that they can tell."""
    try:
        return bool(operation.name)
    except RuntimeError:
        return False


def walk(*roots: ir.Operation) -> Iterator[ir.Operation]:
    """Ops and all that they hold, in printed order. An op's blocks are listed once it has been yielded."""
    pending = list(reversed(roots))
    while pending:
        if is_valid(operation := pending.pop()):
            yield operation
        if is_valid(operation) and len(operation.regions):
            pending += reversed([each for block in blocks_of(operation) for each in operations_in(block)])


def listed(members: ir.OpOperandList | ir.OpResultList | ir.BlockArgumentList) -> list[ir.Value]:
    """Several times faster than the bindings' iterators, which end with an exception."""
    return [members[index] for index in range(len(members))]


def blocks_of(operation: ir.Operation) -> list[ir.Block]:
    regions = operation.regions
    return [block for index in range(len(regions)) for block in _first(regions[index].blocks)]


def operations_in(block: ir.Block) -> list[ir.Operation]:
    return [each.operation for each in _first(block.operations)]


def _first(members: ir.BlockList | ir.OperationList) -> Iterator[Any]:
    """Stops short of the exception that ends the bindings' iterators. Indexing these lists takes linear time."""
    return islice(members, len(members))


def ancestors(operation: ir.Operation) -> Iterator[ir.Operation]:
    """An op and those that hold it, innermost first."""
    yield operation
    while (block := bindings.block_of(operation)) is not None:
        yield (operation := block.owner.operation)


def parent_of(operation: ir.Operation) -> ir.Operation:
    """The op that holds one which is in a block."""
    return cast("ir.Operation", operation.parent).operation


def root_of(operation: ir.Operation) -> ir.Operation:
    try:
        while (parent := operation.parent) is not None:
            operation = parent.operation
    except ValueError:  # It is detached.
        pass
    return operation


def depth_of(block: ir.Block) -> int:
    return sum(1 for _ in ancestors(block.owner.operation)) - 1


def last_of(block: ir.Block) -> ir.Operation | None:
    operations = block.operations
    count = len(operations)
    return operations[count - 1].operation if count else None


def between(start: ir.Operation | None, end: ir.Operation, block: ir.Block) -> list[ir.Operation] | None:
    """The ops after `start`, or from the block's start, and before `end`. None if `end` doesn't follow."""
    found: list[ir.Operation] = []
    for operation in (each.operation for each in block) if start is None else bindings.following(start):
        if operation == end:
            return found
        found.append(operation)
    return None


def previous(operation: ir.Operation, block: ir.Block) -> ir.Operation | None:
    """The bindings can't step backwards, so this takes time in proportion to the block."""
    return next(reversed(between(None, operation, block) or ()), None)


def producer_of(value: ir.Value) -> ir.Operation | None:
    """None for a block's argument."""
    owner = value.owner
    return None if isinstance(owner, ir.Block) else owner.operation


def producers_of(values: Iterable[ir.Value]) -> Iterator[ir.Operation]:
    return filter(None, map(producer_of, values))


def holder_of(value: ir.Value) -> ir.Operation:
    """The op that has a value as its result, or as an argument of one of its blocks."""
    owner = value.owner
    return (owner.owner if isinstance(owner, ir.Block) else owner).operation


def users_of(values: Iterable[ir.Value]) -> Iterator[ir.Operation]:
    return (use.owner.operation for value in values for use in value.uses)


def precedes(first: ir.Operation, second: ir.Operation, block: ir.Block) -> bool:
    """Whether one op of a block is before another, without numbering the block if they are near each other."""
    # The search runs from the block's start and from `first` at once, and ends with the shorter of the two.
    for step, (early, later) in enumerate(zip(block, bindings.following(first), strict=False)):
        if early.operation == second:
            return False
        if early.operation == first or later == second:
            return True
        if step == NEARBY and bindings.CAN_ORDER:
            return first.is_before_in_block(second)
    return False


def owned(block: ir.Block) -> ir.Block:
    """A handle whose `owner` is right. One that comes from an op's successors takes that op for its owner."""
    first = next(iter(block.operations), None)
    return block if first is None else cast("ir.Block", bindings.block_of(first.operation))


def successors_of(block: ir.Block) -> list[ir.Block]:
    """They are fit to be compared and followed, and are not `owned`."""
    if (last := last_of(block)) is None:
        return []
    successors = last.successors
    return [successors[index] for index in range(len(successors))]


def branches_to(block: ir.Block) -> list[ir.Operation]:
    """The ops that have a block as a successor, each once. MLIR 19's bindings don't list a block's predecessors."""
    sources = list(block.predecessors) if hasattr(ir.Block, "predecessors") else list(block.region.blocks)
    return [last for each in dict.fromkeys(sources) if block in successors_of(each) and (last := last_of(each))]


def reverse_post_order(region: ir.Region) -> list[ir.Block]:
    """The blocks that can be reached, each after those that dominate it."""
    order = list(islice(region.blocks, 2))
    if len(order) < 2:
        return order
    entry, seen = order[0], {order[0]}
    order, stack = [], [(entry, iter(successors_of(entry)))]
    while stack:
        if (following := next((each for each in stack[-1][1] if each not in seen), None)) is None:
            order.append(stack.pop()[0])
        else:
            seen.add(following)
            stack.append((following, iter(successors_of(following))))
    handles = {block: block for block in region}
    return [handles[block] for block in reversed(order)]


def immediate_dominators(order: list[ir.Block]) -> list[int]:
    """For each block of a `reverse_post_order`, the position of its nearest dominator. The entry has its own."""
    positions = {block: position for position, block in enumerate(order)}
    sources: list[list[int]] = [[] for _ in order]
    # Latest first, so that the search below climbs each branch of the tree once.
    for position in reversed(range(len(order))):
        for successor in successors_of(order[position]):
            sources[positions[successor]].append(position)
    parents, before = [0] + [-1] * (len(order) - 1), None
    while parents != before:
        before = parents[:]
        for position in range(1, len(order)):
            common, *others = (each for each in sources[position] if parents[each] >= 0)
            for other in others:
                while common != other:
                    common, other = (parents[common], other) if common > other else (common, parents[other])
            parents[position] = common
    return parents


def dominates(first: ir.Block, second: ir.Block) -> bool:
    """Whether every path from the region's entry to `second` passes through `first`."""
    entry = first.region.blocks[0]
    searches = [_reaches(entry, second, first, successors_of)]
    if hasattr(ir.Block, "predecessors"):
        searches.append(_reaches(second, entry, first, lambda block: list(block.predecessors)))
    # From both ends at once, since a value is mostly defined either near the entry or near its use.
    return not next(answer for answers in zip(*searches, strict=False) for answer in answers if answer is not None)


def _reaches(
    start: ir.Block, goal: ir.Block, avoided: ir.Block, step: Callable[[ir.Block], list[ir.Block]]
) -> Iterator[bool | None]:
    """None for each block that it visits, and then the answer."""
    pending, seen = [start], {avoided}
    while pending:
        if (block := pending.pop()) not in seen:
            seen.add(block)
            yield True if block == goal else None
            pending += step(block)
    yield False


def move_blocks(source: ir.Region, target: ir.Region) -> None:
    for block in list(source):
        block.append_to(target)
