"""Fills an op's regions: makes each entry block, runs the body in it, and adds the terminator."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from types import FunctionType
from typing import Any, cast

from opbuild._build import bodies, journal, placement, planning
from opbuild._build.caches import Caches
from opbuild._build.copies import copy_of
from opbuild._build.journal import thread
from opbuild._build.plan import Plan
from opbuild._build.site import Site, entered
from opbuild._errors import BuildError, Mismatch
from opbuild._host import bindings, lifetime, structure
from opbuild._host.bindings import ir
from opbuild._ops import function_rules, registry  # noqa: F401  # importing the rules declares them
from opbuild._ops.draft import Draft
from opbuild._ops.fields import RegionField
from opbuild._ops.results import PLAIN_VALUES, hand_out
from opbuild._ops.spec import Spec
from opbuild._ops.values import Copied, Region, flatten
from opbuild._queries import scope

MAX_NESTING = 100


class Construction(placement.Unfinished):
    """An op with regions or successors, from its creation until it is verified."""

    __slots__ = ("bodies", "location", "operands", "plan", "region", "site", "successors", "yields")

    region: ir.Region
    """The one whose body is running."""

    def __init__(
        self, plan: Plan, operands: list[ir.Value], nested: Sequence[object], location: ir.Location, site: Site
    ) -> None:
        self.context, self.outer, self.edits = site.caches.context, thread.transaction, []
        self.plan, self.operands, self.location, self.site, self.verifiable = plan, operands, location, site, True
        self.bodies, self.successors = bodies.split(plan.spec, nested, site)
        if self.bodies and site.depth >= MAX_NESTING:
            raise BuildError(f"{plan.spec.name}: regions are nested more than {MAX_NESTING} deep, which is the limit")
        self.yields: list[object] | None = []
        """The types that each region yields, for as long as opbuild has made every block and terminator."""
        self.operation = placement.create(plan, operands, location, site.caches, self.successors, len(self.bodies))

    def undo(self) -> None:
        super().undo()
        journal.discard(self.operation)

    def verifies_terminator(self, spec: Spec, site: Site) -> bool:
        return not spec.successors and (site.transaction is self or site.block.owner.operation == self.operation)

    def fill(self) -> ir.Operation:
        """Fill the regions of the op, which is in its block, and finish it. It may have been made anew by then."""
        rules = self.plan.rules
        takes_all = rules.required_arguments is None and not rules.ignorable_arguments
        for index, (field, body) in enumerate(self.bodies):
            try:
                if type(body) is FunctionType and takes_all:
                    self._run(index, field, self._argument_types(index, field), body)
                elif (entry := self._prepare(index, field, body)) is not None:
                    returned = self._run(index, field, *entry)
                    if isinstance(body, bodies.FunctionBody):
                        body.amend(self.operation, returned)
            except Mismatch as mismatch:
                subject = body.subject if isinstance(body, bodies.FunctionBody) else field.subject
                raise BuildError(f"{subject} {mismatch}") from None
            if self.plan.result_types is None:
                self._take_results_from_body()
        operation, plan, passed = self.operation, self.plan, self.site.caches.passed
        if plan.rules.inspects_regions and (key := (plan, *(self.yields or ()))) not in passed:
            for inspect in plan.rules.inspects_regions:
                inspect(operation)
            if self.yields:
                passed.keep(key, True)
        placement.finish(operation, plan.spec, self.site, self.verifiable)
        return operation

    def _prepare(self, index: int, field: RegionField, body: object) -> tuple[Sequence[ir.Type], Any] | None:
        """The entry block's argument types and the function to run in it, unless the region needs no more."""
        rules = self.plan.rules
        if body is None and index == 0 and rules.implied_body is not None:
            with self.context, self.location:
                rules.implied_body(self.operation)
        if bodies.is_empty(body):
            self._note(None)
            return None
        if isinstance(body, Copied):
            self.yields = None
            _copy(body, self.operation.regions[index], self.site.caches)
            return None
        if isinstance(body, Region) and body._argument_types is not None:
            self.yields = None
            if any(type.context is not self.context for type in body._argument_types):
                raise Mismatch("got an argument type that belongs to another Context")
            return body._argument_types, body._body
        function: Any = body._body if isinstance(body, Region) else body
        types = self._argument_types(index, field)
        if rules.ignorable_arguments and types and bodies.takes_nothing(function):
            self.yields = None
            self._run(index, field, (), function)
            # They come afterwards, since such a body may add arguments of its own choosing.
            if not len((block := self.region.blocks[0]).arguments):
                for each in types:
                    block.add_argument(each, self.location)
            return None
        if rules.required_arguments is not None:
            function = bodies.shortened(function, rules.required_arguments(self._draft()), len(types))
        return types, function

    def _draft(self) -> Draft:
        return cast("Draft", self.plan.draft)

    def _argument_types(self, index: int, field: RegionField) -> list[ir.Type]:
        plan, known = self.plan, self.site.caches.block_arguments
        if (types := known.get((plan, index))) is None:
            member = f"[{index - plan.spec.regions.index(field)}]" if field.arity == "variadic" else ""
            rule = plan.rules.block_arguments
            with self.context:
                types = known.keep((plan, index), list(rule(self._draft(), field.name + member)) if rule else [])
        return types

    def _run(
        self, index: int, field: RegionField, types: Sequence[ir.Type], body: Callable[..., object] | None
    ) -> object:
        """Make a region's entry block and run a body in it. Returns what the body did."""
        plan, site = self.plan, self.site
        if body is not None:
            bodies.check_parameters(body, types, bool(types or plan.rules.block_arguments or self.yields is None))
        self.region = self.operation.regions[index]
        blocks = self.region.blocks
        block = blocks.append(*types, arg_locs=[self.location] * len(types))
        ip = ir.InsertionPoint(block)
        inner = Site(ip, site.caches, site, None if "isolated" in plan.spec.traits else site)
        inner.transaction, inner.depth, known, identity = self, site.depth + 1, inner.known, id(ip)
        arguments = [*map(hand_out, structure.listed(block.arguments))]
        for argument in arguments:
            known[id(argument)] = argument
        # No context manager of opbuild's own would do: an interrupt could come between it and the `with`.
        try:
            thread.transaction, entered[identity] = self, inner
            with ip:
                returned = None if body is None else body(*arguments)
            if len(blocks) > 1:
                inner, self.yields = Site(ir.InsertionPoint(blocks[len(blocks) - 1]), site.caches, None), None
            self._terminate(inner, field, returned)
        except RecursionError:
            raise Mismatch("recursed deeper than Python allows") from None
        finally:
            thread.transaction = self.outer
            del entered[identity]
            known.clear()
        return returned

    def _terminate(self, site: Site, field: RegionField, returned: Any) -> None:
        """End a block with the op's terminator, unless the body has ended it."""
        try:
            sole = returned[0] if type(returned) is tuple and len(returned) == 1 else returned
            values = [sole] if type(sole) in PLAIN_VALUES else flatten(returned)
            for value in values:
                if id(value) not in site.known:
                    site.admit(value)
        except Mismatch as mismatch:
            raise Mismatch(f"returned what can't be yielded: it {mismatch}") from None
        name = field.terminator if (rule := self.plan.rules.terminator) is None else rule(len(values))
        if name is None and values and "no_terminator" not in self.plan.spec.traits:
            raise Mismatch("returned values, but opbuild doesn't know this op's terminator: build it in the body")
        may_be_ended = not values and self.context.allow_unregistered_dialects
        if name is None or (may_be_ended and _is_ended_by_unknown(site.block, self.plan.spec, name)):
            self.yields = None
            return
        count = _region_count(name)
        try:
            terminator = bindings.create(name, None, values, None, None, count, self.location, site.ip, False)
        except IndexError:
            if values:
                raise Mismatch("both built a terminator and returned values: do one or the other") from None
            self.yields = None
        else:
            while count:
                terminator.regions[count := count - 1].blocks.append()
            self._note(tuple([value.type for value in values]))

    def _note(self, yielded: tuple[ir.Type, ...] | None) -> None:
        if self.yields is not None:
            self.yields.append(yielded)

    def _take_results_from_body(self) -> None:
        """An op's results are fixed when it is made, so its first region moves to a new one that has them."""
        provisional, plan, caches = self.operation, self.plan, self.site.caches
        yielded = yielded_types(provisional.regions[0], plan.spec.regions[0].terminator)
        if (final := caches.plans.get(key := (plan, *yielded))) is None and plan.rules.results_from_body:
            with self.context:
                draft = self._draft().with_results(list(plan.rules.results_from_body(yielded)))
                final = caches.plans.keep(key, planning.make(draft, self.operands, caches))
        self.plan = plan = cast("Plan", final)
        if plan.result_types:
            self.edits.append(provisional)
            self.operation = placement.create(
                plan, self.operands, self.location, caches, self.successors, len(self.bodies)
            )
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
