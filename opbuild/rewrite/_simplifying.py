"""Folds ops, merges equal ones and erases dead ones, from what their schemas say."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from functools import partial

from opbuild._api.reading import Root, operations_of
from opbuild._api.view import View
from opbuild._build import journal
from opbuild._build.caches import caches_of
from opbuild._build.implied import has_implied_body
from opbuild._errors import BuildError, VerificationError, blame
from opbuild._host import bindings, structure
from opbuild._host.bindings import address, ir
from opbuild._ops import rules
from opbuild._ops.spec import Spec
from opbuild._queries import effects, properties, roles, scope
from opbuild.rewrite import _edits
from opbuild.rewrite._attempt import Attempt, editing, values_for
from opbuild.rewrite._checking import Change, is_demanding
from opbuild.rewrite._editing import refuse_unfinished
from opbuild.rewrite._folding import Folder
from opbuild.rewrite._patterns import Rule

_MAX_CHAIN = 100

_Available = dict[Hashable, ir.Operation]
"""The ops that dominate some place and have no effects, by what they compute. The latest is last."""


def simplify(root: Root) -> int:
    """Fold the ops in `root`, merge equal ones that have no effects, and erase dead ones. Returns how many have gone.

    An op whose effects are unknown, as those of one with no schema are, is never merged or erased.
    """
    with blame("rewrite.simplify: root"):
        tops = operations_of(root)
    if not tops:
        return 0
    for each in tops:
        refuse_unfinished(each, "rewrite.simplify")
    with editing(tops[0], "rewrite.simplify") as change:
        simplifier = _Simplifier(root, tops[0], change)
        if isinstance(root, ir.Region):
            simplifier.region(root, {})
        elif (block := bindings.block_of(tops[0])) is None:
            simplifier.regions(tops[0], {})
        else:
            previous = None if isinstance(root, ir.Block) else structure.previous(tops[0], block)
            simplifier.sweep(simplifier.run(tops, previous, {}, is_graph := scope.is_graph(block)), is_graph)
    return simplifier.count


class _Simplifier:
    """One walk, in which each op comes after those that dominate it, and so sees its operands at their simplest."""

    def __init__(self, root: object, top: ir.Operation, change: Change) -> None:
        self.keep, self.change, self.context, self.count = root, change, top.context, 0
        self.attributes_of = properties.attribute_reader(
            structure.parent_of(top) if isinstance(root, ir.Block | ir.Region) else top
        )
        self.folder = Folder(self.context, self.signature)
        self.signatures: dict[int, int] = {}
        """By op."""
        self.numbers: dict[Hashable, int] = {}

    def regions(self, operation: ir.Operation, available: _Available) -> None:
        if has_implied_body(operation):
            return
        spec, outer, count = roles.spec_of(operation.name), self.change, self.count
        with journal.atomically(change := Change(operation)):
            self.change = change
            for region in operation.regions:
                self.region(region, {} if spec is None or "isolated" in spec.traits else available)
            if is_demanding(operation):
                try:
                    change.check()
                except VerificationError:
                    # It needs some of what it holds, dead or not, and so keeps all.
                    change.undo()
                    self.count = count
        self.change = outer

    def region(self, region: ir.Region, available: _Available) -> None:
        order = structure.reverse_post_order(region)
        is_graph = len(order) == 1 and scope.is_graph(order[0])
        children: list[list[int]] = [[] for _ in order]
        for position, parent in enumerate(structure.immediate_dominators(order)[1:] if len(order) > 1 else (), 1):
            children[parent].append(position)
        # Each block waits with the number of ops that were available at its start.
        start = len(available)
        pending = [(0, start)] if order else []
        while pending:
            position, size = pending.pop()
            _truncate(available, size)
            self.run(structure.operations_in(order[position]), None, available, is_graph)
            pending += ((child, len(available)) for child in reversed(children[position]))
        _truncate(available, start)
        blocks = dict.fromkeys([*order, *region])
        self.sweep([each for block in blocks for each in structure.operations_in(block)], is_graph)

    def run(
        self,
        operations: Sequence[ir.Operation],
        previous: ir.Operation | None,
        available: _Available,
        is_graph: bool,
        depth: int = 0,
    ) -> list[ir.Operation]:
        """Fold and merge neighbouring ops, given the op before them. Returns those that stand in their place."""
        standing: list[ir.Operation] = []
        for operation in operations:
            if len(operation.regions):
                self.regions(operation, available)
            spec, before = roles.spec_of(operation.name), standing[-1] if standing else previous
            if spec is None or "terminator" in spec.traits:
                standing.append(operation)
                continue
            is_free = len(operation.results) > 0 and "symbol" not in spec.traits and effects.effects(operation) == []
            if (folded := self.fold(operation, spec, before, is_free, is_graph)) is not None:
                if depth == _MAX_CHAIN:
                    raise BuildError(f"rewrite.simplify: the folding of {spec.name} doesn't converge")
                self.substitute(operation, folded[0])
                standing += self.run(folded[1], before, available, is_graph, depth + 1)
            elif is_free and (equal := available.setdefault(self.key(operation, spec), operation)) is not operation:
                self.substitute(operation, structure.listed(equal.results))
            else:
                standing.append(operation)
        return standing

    def substitute(self, operation: ir.Operation, values: list[ir.Value]) -> None:
        self.change.substitute(operation, values)
        self.count += 1

    def sweep(self, operations: list[ir.Operation], is_graph: bool) -> None:
        """Erase the dead ones among some ops, which come after those that they use unless they are in a graph."""
        while operations:
            kept = []
            for operation in reversed(operations):
                if effects.is_unused(operation) and effects.is_unobservable(operation):
                    self.change.left(operation)
                    _edits.erase(operation)
                    self.count += 1
                else:
                    kept.append(operation)
            operations = kept[::-1] if is_graph and len(kept) < len(operations) else []

    def fold(
        self, operation: ir.Operation, spec: Spec, previous: ir.Operation | None, is_free: bool, is_graph: bool
    ) -> tuple[list[ir.Value], list[ir.Operation]] | None:
        """The values that replace an op's results, and the ops that were built for them."""
        if (own := rules.of(spec).fold) is not None:
            rule = Rule(f"fold of {spec.name}", lambda name: None, lambda view: own(view.operation))
            accept = partial(values_for, operation, types=list(operation.results.types))
            attempt = Attempt(operation, previous, caches_of(self.context), self.keep)
            if (made := attempt.run(rule, View, accept, self.change)) is not None and made.values is not None:
                return made.values, made.inserted
        if not is_free or len(operation.regions) or not len(operation.operands):
            return None
        if self.context.is_registered_operation(spec.name):
            found = self.folder.fold(operation, 0 if is_graph else 1)
        else:
            found = self.fold_by_traits(operation, spec)
        # In a graph, an op may be its own operand.
        return None if found is None or not set(found[0]).isdisjoint(structure.listed(operation.results)) else found

    def fold_by_traits(self, operation: ir.Operation, spec: Spec) -> tuple[list[ir.Value], list[ir.Operation]] | None:
        """What MLIR does for a registered op that is idempotent, or an involution."""
        first, *others = structure.listed(operation.operands)
        inner = structure.producer_of(first)
        repeats = not others and inner is not None and self.signature(inner) == self.signature(operation)
        if "idempotent" in spec.traits and (repeats or others == [first]):
            found = first
        elif "involution" in spec.traits and inner is not None and repeats:
            found = inner.operands[0]
        else:
            return None
        return ([found], []) if [found.type] == list(operation.results.types) else None

    def signature(self, operation: ir.Operation) -> int:
        """The same for ops of one name, attributes, properties and result types."""
        if (identity := address(operation)) not in self.signatures:
            attributes, spec, natives = self.attributes_of(operation), roles.spec_of(operation.name), ""
            if not self.context.is_registered_operation(operation.name):
                attributes = dict(sorted((attributes | properties.with_declared(operation)).items()))
            elif spec is not None and any(field.native for field in spec.attributes):
                natives = properties.printed(operation)[0]
            facts = operation.name, tuple(attributes.items()), tuple(operation.results.types), natives
            self.signatures[identity] = self.numbers.setdefault(facts, len(self.numbers))
        return self.signatures[identity]

    def key(self, operation: ir.Operation, spec: Spec) -> Hashable:
        """The same for ops that compute the same."""
        operands = structure.listed(operation.operands)
        if "commutative" in spec.traits:
            operands.sort(key=hash)
        # With no operands, an op such as `linalg.index` may still depend on the structured op around it.
        holders = () if operands or "constant" in spec.traits else structure.ancestors(operation)
        around = next((address(each) for each in holders if roles.of(roles.spec_of(each.name), roles.Structured)), 0)
        return self.signature(operation), tuple(operands), around, tuple(self.outline(operation))

    def outline(self, operation: ir.Operation) -> Iterator[Hashable]:
        """An op's regions, with a number for each value and block of their own."""
        if not len(operation.regions):
            return
        inside = list(structure.walk(operation))
        numbers: dict[ir.Value | ir.Block, int] = {}
        for each in inside:
            for region in each.regions:
                yield len(region.blocks)
                for block in region:
                    yield len(block.operations), *block.arguments.types
                    numbers |= {thing: len(numbers) + index for index, thing in enumerate((block, *block.arguments))}
            numbers |= {value: len(numbers) + index for index, value in enumerate(structure.listed(each.results))}
        for each in inside[1:]:
            used = (*structure.listed(each.operands), *each.successors)
            # In a tuple, so that a number is never compared with a value.
            yield self.signature(each), len(each.regions), *((numbers[it],) if it in numbers else it for it in used)


def _truncate(available: _Available, size: int) -> None:
    while len(available) > size:
        available.popitem()
