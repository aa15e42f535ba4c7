"""Applies patterns until none matches."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from opbuild._api.reading import Root, operations_of
from opbuild._api.view import View
from opbuild._build.caches import caches_of
from opbuild._build.implied import has_implied_body
from opbuild._errors import BuildError, blame, expects
from opbuild._host import bindings
from opbuild._host.bindings import address, ir
from opbuild._host.lifetime import is_live
from opbuild._host.structure import between, blocks_of, listed, operations_in, producers_of, users_of, walk
from opbuild._queries.effects import is_dead
from opbuild.rewrite import _edits
from opbuild.rewrite._attempt import Attempt, Replacement, editing, refuse_inside_pattern, values_for
from opbuild.rewrite._checking import Change
from opbuild.rewrite._patterns import Pattern, Patterns, Rule, Trace

_CHAIN = 10_000
# A chain this long is watched, and is a cycle once it has rewritten the very same op this many times.
_REPEATS = 50


def apply(root: Root, patterns: Pattern | Iterable[Pattern], *, limit: int | None = None, trace: Trace = False) -> int:
    """Rewrite the ops in `root` until no pattern matches, and return the number of rewrites.

    Each op gets the first of the patterns that matches. `limit` is the longest allowed chain of rewrites, each of an
    op that the one before it built. It defaults to 10,000 more than the number of ops. `trace` gets a line for each
    pattern, with how often it was offered, declined and applied. It is a stream, a function, or True for stderr.
    """
    with blame("rewrite.apply: root"):
        tops = operations_of(root)
    if limit is not None and (type(limit) is not int or limit < 1):
        raise BuildError(f"rewrite.apply: limit {expects('a positive integer', limit)}")
    with Patterns(patterns, "rewrite.apply", trace) as table:
        if not tops:
            return 0
        refuse_inside_pattern(tops[0], "rewrite.apply")
        with editing(tops[0], "rewrite.apply", driver := _Driver(root, tops, table, limit)):
            try:
                driver.run()
            except Exception:
                driver.has_failed = True
                raise
    return driver.rewrites


@dataclass(slots=True, eq=False)
class _Node:
    operation: ir.Operation
    # The length of the chain of rewrites that built the op.
    generation: int
    # A little before the op in its block, or erased with a hint of its own. The bindings can't step backwards.
    earlier: _Node | None
    queued: bool = False
    erased: bool = False


class _Driver(Change):
    """The worklist is a stack, so a chain of rewrites is followed to its end, or to the limit, before any other."""

    def __init__(self, root: object, tops: list[ir.Operation], patterns: Patterns, limit: int | None) -> None:
        super().__init__(tops[0])
        self.keep, self.patterns, self.caches = root, patterns, caches_of(tops[0].context)
        self.has_failed = False
        # The ops that may be rewritten or erased: those of the root, and those that patterns built.
        self.nodes: dict[int, _Node] = {}
        self.stack: list[_Node] = []
        self.rewrites = 0
        self.repeats: Counter[int] = Counter()
        self.recent: list[str] = []
        self.adopt(tops, 0, None)
        self.limit = limit or _CHAIN + len(self.nodes)

    def undo(self) -> None:
        """After a pattern fails, the earlier rewrites stay, if they have left valid IR. After an interrupt, none do."""
        with suppress(BuildError):
            if self.has_failed:
                self.commit()
                return
        super().undo()

    def run(self) -> None:
        # A pattern may read any part of the IR, so only a whole sweep without a rewrite shows a fixed point.
        before = -1
        while self.rewrites != before:
            before = self.rewrites
            self.push(self.nodes.values())
            while self.stack:
                node = self.stack.pop()
                node.queued = False
                if not node.erased and is_live(node.operation):
                    any(self.attempt(node, rule, kind) for rule, kind in self.patterns.of(node.operation.name))

    def adopt(self, operations: Iterable[ir.Operation], generation: int, earlier: _Node | None) -> list[_Node]:
        """Make nodes for a run of ops and all that they hold, in printed order."""
        made: list[_Node] = []
        pending = [(iter(operations), earlier)]
        while pending:
            rest, earlier = pending.pop()
            if (operation := next(rest, None)) is not None:
                node = self.nodes[address(operation)] = _Node(operation, generation, earlier)
                made.append(node)
                pending.append((rest, node))
                if len(operation.regions) and not has_implied_body(operation):
                    pending += ((iter(operations_in(block)), None) for block in reversed(blocks_of(operation)))
        return made

    def push(self, nodes: Iterable[_Node]) -> None:
        for node in reversed(list(nodes)):
            if not node.queued and not node.erased:
                node.queued = True
                self.stack.append(node)

    def nodes_of(self, operations: Iterable[ir.Operation]) -> list[_Node]:
        return [node for operation in operations if (node := self.nodes.get(address(operation)))]

    def previous(self, node: _Node, block: ir.Block) -> ir.Operation | None:
        """The op just before a node's."""
        hint = node.earlier
        while hint is not None and (hint.erased or not is_live(hint.operation)):
            hint = hint.earlier
        start = None if hint is None else hint.operation
        if (gap := between(start, node.operation, block)) is None:
            hint, start, gap = None, None, between(None, node.operation, block)
        node.earlier = self.nodes.get(address(gap[-1]), hint) if gap else hint
        return gap[-1] if gap else start

    def attempt(self, node: _Node, rule: Rule, kind: type[View]) -> bool:
        """Try one pattern on one op, and say whether it matched."""
        operation = node.operation
        if (block := bindings.block_of(operation)) is None:
            return False

        def accept(returned: object) -> list[ir.Value]:
            values = values_for(operation, returned, list(operation.results.types))
            self.check_progress(node, rule)
            return values

        attempt = Attempt(operation, self.previous(node, block), self.caches, self.keep)
        if (replacement := attempt.run(rule, kind, accept, self)) is None:
            return False
        self.rewrites += 1
        made = self.adopt_new(node, replacement)
        if replacement.values is not None:
            self.replace(node, replacement.values, made)
        else:
            node.generation += 1
            self.check_progress(node, rule)
            self.push([*made, node])
        return True

    def check_progress(self, node: _Node, rule: Rule) -> None:
        if node.generation >= min(_REPEATS, self.limit - _REPEATS):
            self.recent = [*self.recent[-9:], rule.name]
            self.repeats[key := _fingerprint(node.operation)] += 1
            cycles = self.repeats[key] > _REPEATS
            if cycles or node.generation >= self.limit:
                names = sorted(set(self.recent))
                who = f"pattern {names[0]} doesn't" if len(names) == 1 else f"patterns {', '.join(names)} don't"
                why = (
                    f"the same {node.operation.name} keeps coming back"
                    if cycles
                    else f"{node.operation.name} is still rewritten after a chain of {self.limit}; see `limit`"
                )
                raise BuildError(f"{who} converge: {why}")

    def adopt_new(self, node: _Node, replacement: Replacement) -> list[_Node]:
        generation, inserted = node.generation + 1, replacement.inserted
        made = self.adopt(inserted, generation, node.earlier)
        if inserted:
            node.earlier = self.nodes[address(inserted[-1])]
        for operation in replacement.built:
            self.built(operation)
        elsewhere = [each for each in replacement.built if address(each) not in self.nodes]
        # What an edit built is mostly a run of ops where this one was. Any other hint is found to be wrong when used.
        return made + self.adopt(elsewhere, generation, node.earlier if replacement.values is None else None)

    def replace(self, node: _Node, values: list[ir.Value], made: list[_Node]) -> None:
        affected = self.nodes_of(users_of(node.operation.results))
        producers = self.retire(node)
        self.substitute(node.operation, values)
        # The replacement of an op that was unused has not become dead.
        spared = set(self.nodes_of(producers_of(values))).intersection(made)
        suspects = [*producers, *(each for each in made if each not in spared)]
        while suspects:
            suspect = suspects.pop()
            if not suspect.erased and is_dead(suspect.operation) and is_live(suspect.operation):
                feeding = self.retire(suspect)
                suspects += feeding
                producers += feeding
                self.left(suspect.operation)
                _edits.erase(suspect.operation)
        self.push([*made, *affected, *producers])

    def retire(self, node: _Node) -> list[_Node]:
        """Forget an op that is about to be erased. Returns the nodes that lose a use."""
        producers: list[_Node] = []
        for operation in walk(node.operation):
            producers += self.nodes_of(producers_of(listed(operation.operands)))
            if (inner := self.nodes.pop(address(operation), None)) is not None:
                inner.erased = True
        return producers


def _fingerprint(operation: ir.Operation) -> int:
    """The same for an op and for a copy of it."""
    parts: list[object] = [*operation.operands]
    for each in walk(operation):
        parts += [each.name, *bindings.attributes_of(each).items(), *(result.type for result in each.results)]
    return hash(tuple(parts))
