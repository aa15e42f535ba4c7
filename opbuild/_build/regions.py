"""Fills an op's regions: makes each entry block, runs the body in it, and adds the terminator."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from types import FunctionType
from typing import Any

from opbuild._build import bodies, inference, journal, placement, verification
from opbuild._build.caches import Caches
from opbuild._build.copies import copy_of
from opbuild._build.journal import thread
from opbuild._build.site import Site
from opbuild._build.steps import steps_of
from opbuild._errors import BuildError, Mismatch
from opbuild._host import bindings, lifetime, structure
from opbuild._host.bindings import ir
from opbuild._ops import function_rules, registry  # noqa: F401  # importing the rules declares them
from opbuild._ops.draft import Draft
from opbuild._ops.fields import RegionField
from opbuild._ops.results import PLAIN_VALUES
from opbuild._ops.rules import Rules
from opbuild._ops.spec import Spec, users_ops
from opbuild._ops.values import Copied, Region, flatten
from opbuild._queries import scope

MAX_NESTING = 100


class Construction(placement.Unfinished):
    """An op with regions or successors, from its creation until it is verified."""

    __slots__ = ("bodies", "draft", "is_usual", "location", "region", "rules", "site", "steps", "successors")

    region: ir.Region
    """The one whose body is running."""

    def __init__(self, draft: Draft, nested: Sequence[object], location: ir.Location, site: Site) -> None:
        self.context, self.outer, self.edits = site.context, thread.transaction, []
        self.draft, self.location, self.site = draft, location, site
        self.steps, self.verifiable = draft.spec.steps or steps_of(draft.spec), True
        self.rules: Rules = self.steps.rules
        self.bodies, self.successors = bodies.split(draft.spec, nested, site)
        if self.bodies and site.depth >= MAX_NESTING:
            raise BuildError(f"{draft.name}: regions are nested more than {MAX_NESTING} deep, which is the limit")
        self.is_usual = True
        """Whether opbuild has made every block and terminator, and each yields just the op's result types."""
        self.operation = placement.create(draft, location, self.successors, len(self.bodies))

    def undo(self) -> None:
        super().undo()
        journal.discard(self.operation)

    def verifies_terminator(self, spec: Spec, site: Site) -> bool:
        return not spec.successors and (site.transaction is self or site.block.owner.operation == self.operation)

    def fill(self) -> ir.Operation:
        """Put the op in its block, fill its regions, and finish it. It may have been made anew by then."""
        placement.insert(self.operation, self.site)
        rules = self.rules
        for index, (field, body) in enumerate(self.bodies):
            try:
                if type(body) is FunctionType and rules.required_arguments is None:
                    self._run(index, field, self._argument_types(index, field), body)
                elif (entry := self._prepare(index, field, body)) is not None:
                    returned = self._run(index, field, *entry)
                    if isinstance(body, bodies.FunctionBody):
                        body.amend(self.operation, returned)
            except Mismatch as mismatch:
                subject = body.subject if isinstance(body, bodies.FunctionBody) else field.subject
                raise BuildError(f"{subject} {mismatch}") from None
            if self.draft.results is None:
                self._take_results_from_body()
        if not self.is_usual:
            for inspect in rules.inspects_regions:
                inspect(self.operation)
        if users_ops:
            self._check_terminators()
        if self.verifiable and self.steps.verifies_at_once:
            verification.verify(self.operation)
        else:
            placement.finish(self.operation, self.draft.spec, self.site, self.verifiable)
        return self.operation

    def _check_terminators(self) -> None:
        """They have waited for this, and MLIR's verifier won't look at those of users' dialects."""
        for block in structure.blocks_of(self.operation):
            if (last := structure.last_of(block)) is not None and verification.is_beyond_mlir(last):
                verification.check_rules(last)

    def _prepare(self, index: int, field: RegionField, body: object) -> tuple[Sequence[ir.Type], Any, bool] | None:
        """What `_run` takes after the field, unless the region needs no more."""
        rules = self.rules
        if body is None and index == 0 and rules.implied_body is not None:
            with self.location:
                rules.implied_body(self.operation)
        if bodies.is_empty(body):
            self.is_usual &= index > 0 and not self.draft.results
            return None
        if isinstance(body, Copied):
            self.is_usual = False
            _copy(body, self.operation.regions[index], self.site.caches)
            return None
        if isinstance(body, Region) and body._argument_types is not None:
            self.is_usual = False
            if any(type.context is not self.context for type in body._argument_types):
                raise Mismatch("got an argument type that belongs to another Context")
            return body._argument_types, body._body, True
        function: Any = body._body if isinstance(body, Region) else body
        types = self._argument_types(index, field)
        if rules.required_arguments is not None:
            function = bodies.shortened(function, rules.required_arguments(self.draft), len(types))
        return types, function, False

    def _argument_types(self, index: int, field: RegionField) -> Sequence[ir.Type]:
        if (rule := self.rules.block_arguments) is None:
            return ()
        member = f"[{index - self.draft.spec.regions.index(field)}]" if field.arity == "variadic" else ""
        return rule(self.draft, field.name + member)

    def _run(
        self,
        index: int,
        field: RegionField,
        types: Sequence[ir.Type],
        body: Callable[..., object] | None,
        stated: bool = False,
    ) -> object:
        """Make a region's entry block and run a body in it. Returns what the body did."""
        site = self.site
        if body is not None:
            bodies.check_parameters(body, types, stated or self.rules.block_arguments is not None)
        self.region = self.operation.regions[index]
        blocks = self.region.blocks
        block = blocks.append(*types, arg_locs=[self.location] * len(types))
        inner = Site(
            ir.InsertionPoint(block), site.caches, site, None if "isolated" in self.draft.spec.traits else site
        )
        inner.transaction, inner.depth = self, site.depth + 1
        arguments = inner.hand_out(block.arguments)
        try:
            thread.transaction = self
            returned = None if body is None else inner.run(body, arguments)
            if len(blocks) == 1:
                self._terminate(inner, field, returned)
            else:
                self.is_usual = False
                self._terminate(Site(ir.InsertionPoint(blocks[len(blocks) - 1]), site.caches, None), field, returned)
        except RecursionError:
            raise Mismatch("recursed deeper than Python allows") from None
        finally:
            thread.transaction = self.outer
            inner.known.clear()
        return returned

    def _terminate(self, site: Site, field: RegionField, returned: Any) -> None:
        """End a block with the op's terminator, unless the body has ended it."""
        try:
            sole = returned[0] if type(returned) is tuple and len(returned) == 1 else returned
            values = [sole] if type(sole) in PLAIN_VALUES else flatten(returned)
            for value in values:
                if not site.knows(value):
                    site.admit(value)
        except Mismatch as mismatch:
            raise Mismatch(f"returned what can't be yielded: it {mismatch}") from None
        name = field.terminator if (rule := self.rules.terminator) is None else rule(len(values))
        if name is None and values and "no_terminator" not in self.draft.spec.traits:
            raise Mismatch("returned values, but opbuild doesn't know this op's terminator: build it in the body")
        may_be_ended = not values and self.context.allow_unregistered_dialects
        if name is None or (may_be_ended and _is_ended_by_unknown(site.block, self.draft.spec, name)):
            self.is_usual = False
            return
        count = _region_count(name)
        try:
            terminator = bindings.create(name, None, values, None, None, count, self.location, site.ip, False)
        except IndexError:
            if values:
                raise Mismatch("both built a terminator and returned values: do one or the other") from None
            self.is_usual = False
        else:
            while count:
                terminator.regions[count := count - 1].blocks.append()
            if self.rules.inspects_regions and self.draft.results is not None:
                self.is_usual &= [value.type for value in values] == self.draft.results

    def _take_results_from_body(self) -> None:
        """An op's results are fixed when it is made, so its first region moves to a new one that has them."""
        provisional, draft, field = self.operation, self.draft, self.draft.spec.results[0]
        yielded = yielded_types(provisional.regions[0], draft.spec.regions[0].terminator)
        types = list(self.rules.results_from_body(yielded) if self.rules.results_from_body else ())
        draft.set(field.name, types if field.arity == "variadic" else next(iter(types), ()))
        draft.results = inference.find(draft, self.rules)
        if draft.results:
            self.edits.append(provisional)
            self.operation = placement.create(draft, self.location, self.successors, len(self.bodies))
            placement.insert(self.operation, self.site)
            structure.move_blocks(provisional.regions[0], self.operation.regions[0])
            lifetime.erase(provisional)
            self.edits.pop()


def _copy(copied: Copied, target: ir.Region, caches: Caches) -> None:
    source = copied._view.operation
    # The bindings clone only whole ops.
    clone = copy_of(source, caches)
    try:
        structure.move_blocks(clone.regions[list(source.regions).index(copied._source)], target)
    finally:
        clone.erase()
    for value in scope.captured([target]):
        scope.check(value, target.blocks[0], None)


@cache
def _region_count(terminator: str) -> int:
    spec = registry.find(terminator)
    return 0 if spec is None else sum(each.arity == "single" for each in spec.regions)


def _is_ended_by_unknown(block: ir.Block, owner: Spec, terminator: str) -> bool:
    """Whether a block's last op is unregistered, so that MLIR can't tell, and is to be taken for its terminator."""
    last = structure.last_of(block)
    if last is None or last.context.is_registered_operation(last.name):
        return False
    if (spec := registry.find(last.name)) is not None:
        return "terminator" in spec.traits
    # An op of one block, such as a loop, allows no terminator but its own. A function allows any.
    return last.name == terminator or "single_block" not in owner.traits


def yielded_types(region: ir.Region, terminator: str | None) -> list[ir.Type]:
    """The operand types of the first of a region's terminators that has the given name."""
    for block in region:
        if (last := structure.last_of(block)) is not None and last.name == terminator:
            return [operand.type for operand in structure.listed(last.operands)]
    return []
