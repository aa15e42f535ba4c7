"""Facts about values, carried through control flow to a fixed point."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from heapq import heappop, heappush
from typing import Generic, TypeVar

from opbuild._api.reading import Root, class_of, operations_of
from opbuild._api.view import View
from opbuild._errors import BuildError, blame, expects
from opbuild._host import structure
from opbuild._host.bindings import ir
from opbuild._host.diagnostics import place_of
from opbuild._ops.results import hand_out
from opbuild._ops.values import wrong
from opbuild._queries import flow

__all__ = ["propagate"]

_Fact = TypeVar("_Fact")

# How many times the limit a value may go on changing, if joining it with `unknown` didn't stop that.
_PATIENCE = 16


def propagate(
    root: Root,
    transfer: Callable[[View, list[_Fact]], Sequence[_Fact] | None],
    join: Callable[[_Fact, _Fact], _Fact],
    unknown: _Fact,
    *,
    limit: int = 64,
) -> dict[ir.Value, _Fact]:
    """A fact for each value that `root` defines or uses. Facts are compared with `==`.

    `transfer(view, operand_facts)` gives a fact for each of an op's results, or None if it knows none. A value that
    branches, loops or `if`s pass others to has the `join` of theirs. Any other argument has `unknown`. A fact that has
    gone round a loop `limit` times and still changes is joined with `unknown`.
    """
    with blame("analysis.propagate: root"):
        tops = operations_of(root)
    for name, function in (("transfer", transfer), ("join", join)):
        if not callable(function):
            raise BuildError(f"analysis.propagate: {name} {wrong('a function', function)}")
    if type(limit) is not int or limit < 1:
        raise BuildError(f"analysis.propagate: limit {expects('a positive integer', limit)}")
    graph = _Graph(root, tops)
    if not tops:
        return {hand_out(value, root): unknown for value in graph.numbers}
    with tops[0].context:
        facts = _Solver(graph, root, transfer, join, unknown, limit).solve()
    return {hand_out(value, root): facts[number] for value, number in graph.numbers.items()}


class _Graph:
    """Values by number. They are numbered in the order in which they run, a region's before its op's results."""

    def __init__(self, root: object, tops: list[ir.Operation]) -> None:
        self.numbers: dict[ir.Value, int] = {}
        self.edges: list[tuple[ir.Value | None, ir.Value]] = []
        """Each value that is passed, or None for an unknown one, with what it becomes."""
        self.operations: list[ir.Operation] = []
        """Those whose results `transfer` decides."""
        if isinstance(root, ir.Region):
            self._add_region(root)
        else:
            self._number(structure.listed(root.arguments) if isinstance(root, ir.Block) else [])
            for operation in tops:
                self._add(operation)

    def _number(self, values: Sequence[ir.Value]) -> None:
        for value in values:
            self.numbers.setdefault(value, len(self.numbers))

    def _add_region(self, region: ir.Region) -> None:
        reached = dict.fromkeys(structure.reverse_post_order(region))
        for block in reached | dict.fromkeys(region):
            self._number(structure.listed(block.arguments))
            for operation in structure.operations_in(block):
                self._add(operation)
                if block in reached and len(operation.successors):
                    self.edges += _passed(operation)

    def _add(self, operation: ir.Operation) -> None:
        self._number(structure.listed(operation.operands))
        carried = None
        if len(operation.regions):
            for region in operation.regions:
                self._add_region(region)
            self.edges += (carried := flow.carried(operation)) or ()
        self._number(results := structure.listed(operation.results))
        if results and carried is None:
            self.operations.append(operation)


def _passed(branch: ir.Operation) -> Iterator[tuple[ir.Value | None, ir.Value]]:
    if (edges := flow.edges(branch)) is None:
        return ((None, argument) for block in branch.successors for argument in structure.listed(block.arguments))
    return (pair for block, values in edges for pair in zip(values, structure.listed(block.arguments), strict=True))


def _ranks(successors: list[list[int]]) -> list[int]:
    """Kosaraju's algorithm: the nodes of a cycle share a rank, and every other edge leads to a higher one."""
    finished, seen, ranks = list[int](), set[int](), [-1] * len(successors)
    predecessors: list[list[int]] = [[] for _ in successors]
    stack = [(-1, iter(range(len(successors))))]
    while stack:
        if (node := next((each for each in stack[-1][1] if each not in seen), None)) is None:
            finished.append(stack.pop()[0])
        else:
            seen.add(node)
            stack.append((node, iter(successors[node])))
            for each in successors[node]:
                predecessors[each].append(node)
    for rank, start in enumerate(reversed(finished[:-1])):
        pending = [start]
        while pending:
            if ranks[node := pending.pop()] < 0:
                ranks[node] = rank
                pending += predecessors[node]
    return ranks


class _Solver(Generic[_Fact]):
    """A value has no fact until one reaches it. Each cycle of values settles before any that depends on it is begun."""

    def __init__(
        self,
        graph: _Graph,
        keep: object,
        transfer: Callable[[View, list[_Fact]], Sequence[_Fact] | None],
        join: Callable[[_Fact, _Fact], _Fact],
        unknown: _Fact,
        limit: int,
    ) -> None:
        self.transfer, self.join, self.unknown, self.limit = transfer, join, unknown, limit
        self.values = list(numbers := graph.numbers)
        self.facts: dict[int, _Fact] = {}
        self.targets: defaultdict[int, list[int]] = defaultdict(list)
        self.users: defaultdict[int, list[int]] = defaultdict(list)
        self.operations: dict[int, tuple[View, list[int], list[int]]] = {}
        """By first result: the view, the operands and the results."""
        self.changes: Counter[int] = Counter()
        self.arrived: defaultdict[int, list[_Fact]] = defaultdict(list)
        """What has been passed to a value, and is yet to be joined to its fact."""
        self.queue: list[tuple[int, int]] = []
        self.queued: set[int] = set()
        computed: set[int] = set()
        for source, target in graph.edges:
            # A branch may lead out of the root.
            if (number := numbers.get(target)) is not None and source is not None:
                self.targets[numbers[source]].append(number)
                computed.add(number)
            elif number is not None:
                self.arrived[number].append(unknown)
        for operation in graph.operations:
            operands, results = (
                [numbers[each] for each in structure.listed(side)] for side in (operation.operands, operation.results)
            )
            self.operations[results[0]] = class_of(operation.name)._of(operation, keep), operands, results
            computed.update(results)
            for operand in operands:
                self.users[operand].append(results[0])
        self.ranks = _ranks(list(map(self.dependents, range(len(self.values)))))
        for number in (*self.operations, *self.arrived):
            self.enqueue(number)
        for number in range(len(self.values)):
            if number not in computed:
                self.set(number, unknown)

    def dependents(self, number: int) -> list[int]:
        """An op is evaluated in the turn of its first result."""
        others = self.operations[number][2] if number in self.operations else ()
        return [*self.targets.get(number, ()), *self.users.get(number, ()), *others]

    def solve(self) -> dict[int, _Fact]:
        self.drain()
        # No fact reaches a cycle in a graph region, or in blocks that never run.
        for number in range(len(self.values)):
            if number not in self.facts:
                self.set(number, self.unknown)
                self.operations.pop(number, None)
                self.drain()
        return self.facts

    def enqueue(self, number: int) -> None:
        if number not in self.queued:
            self.queued.add(number)
            heappush(self.queue, (self.ranks[number], number))

    def set(self, number: int, fact: _Fact) -> None:
        if number in self.facts and (self.facts[number] is fact or self.facts[number] == fact):
            return
        self.facts[number] = fact
        self.changes[number] += 1
        for target in self.targets.get(number, ()):
            self.arrived[target].append(fact)
            self.enqueue(target)
        for user in self.users.get(number, ()):
            self.enqueue(user)

    def drain(self) -> None:
        while self.queue:
            self.queued.remove(number := heappop(self.queue)[1])
            if number in self.arrived:
                self.merge(number)
            elif number in self.operations:
                self.evaluate(*self.operations[number])

    def merge(self, number: int) -> None:
        fact, *others = ([self.facts[number]] if number in self.facts else []) + self.arrived.pop(number)
        rounds = self.changes[number]
        for other in others:
            fact = self.join(fact, other)
        if rounds >= self.limit and fact != self.facts[number]:
            if rounds >= self.limit * _PATIENCE:
                holder = structure.holder_of(self.values[number])
                complaint = f"a fact in {holder.name} keeps changing: `join` must settle, as it does on `unknown`"
                raise BuildError(f"{place_of(holder.location)}analysis.propagate: {complaint}")
            fact = self.join(fact, self.unknown)
        self.set(number, fact)

    def evaluate(self, view: View, operands: list[int], results: list[int]) -> None:
        if any(each not in self.facts for each in operands):
            return
        returned = self.transfer(view, [self.facts[each] for each in operands])
        facts = [self.unknown] * len(results) if returned is None else returned
        if not isinstance(facts, list | tuple) or len(facts) != len(results):
            expected = f"a list of {len(results)} fact{'s' * (len(results) != 1)}, or None"
            raise BuildError(
                f"analysis.propagate: what transfer returned for {view.operation.name} {wrong(expected, facts)}"
            )
        for number, fact in zip(results, facts, strict=True):
            self.set(number, fact)
