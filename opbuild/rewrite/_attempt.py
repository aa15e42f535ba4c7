"""One call of a pattern: where it builds, what it has built, and how that is taken back."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from itertools import takewhile
from typing import NamedTuple, cast

from opbuild._api.view import View
from opbuild._build import journal
from opbuild._build.caches import Caches
from opbuild._build.regions import Construction
from opbuild._build.site import Site, entered
from opbuild._errors import BuildError, Mismatch, VerificationError, blame, shorten
from opbuild._host import structure
from opbuild._host.bindings import address, block_of, following, ir
from opbuild._host.lifetime import is_live
from opbuild._host.managers import contextmanager
from opbuild._ops import registry
from opbuild._ops.spec import Spec
from opbuild._ops.values import HOLDERS, flatten
from opbuild._queries import scope
from opbuild.rewrite._checking import Change, check_ends_block
from opbuild.rewrite._patterns import Rule

_RETURN_IT = "return the replacement, or [] to erase an op that has no results"


class SiteAtOp(Site):
    """The insertion point before an op of finished IR."""

    __slots__ = ()

    def check_scope(self, value: ir.Value) -> None:
        scope.check_at(value, cast("ir.Operation", self.ip.ref_operation).operation)


class Replacement(NamedTuple):
    values: list[ir.Value] | None
    """None if the pattern's edits were all: they changed the op in place, or have replaced it already."""
    inserted: list[ir.Operation]
    """The new ops before the matched one, in order."""
    built: list[ir.Operation]
    """All the new ops that no other new op holds."""


class Attempt(journal.Transaction):
    """What a pattern does before the op that it matched.

    What it builds there is found by looking between the op and its old neighbour, so ops that upstream's
    `mlir.dialects` made count too. What it builds elsewhere is known only if opbuild built it.
    """

    __slots__ = ("earlier", "has_edited", "ip", "is_recorded", "matched", "previous", "replaces_terminator", "site")

    def __init__(self, matched: ir.Operation, previous: ir.Operation | None, caches: Caches, keep: object) -> None:
        super().__init__(caches.context)
        self.matched, self.previous, self.ip = matched, previous, ir.InsertionPoint(matched)
        self.site = SiteAtOp(self.ip, caches, keep)
        self.site.transaction, self.site.depth = self, structure.depth_of(self.site.block)
        self.replaces_terminator = "terminator" in registry.traits_of(matched)
        self.has_edited = False
        self.is_recorded = False
        """Whether the journal has all that it built. Until that is false again, `previous` may be out of date."""
        self.earlier: list[ir.Operation] = []
        """What it had built before the op when it last edited the IR around that."""

    def verifies_terminator(self, spec: Spec, site: Site) -> bool:
        return site is self.site and self.replaces_terminator

    def run(
        self, rule: Rule, kind: type[View], values_of: Callable[[object], list[ir.Value]], change: Change | None
    ) -> Replacement | None:
        """Call a pattern. Unless this returns a replacement, the IR is as it was. `change` checks a new terminator."""
        matched = self.matched
        name, location = matched.name, matched.location

        def cause() -> str:
            return f"in pattern {rule.name}, on the {name} at {shorten(location)}"

        rule.offered += 1
        if change is not None:
            change.cause = cause
        try:
            with journal.atomically(self), location:
                try:
                    returned = self.site.run(rule.function, [kind._of(matched, self.site.keep)])
                finally:
                    # An edit may have given the site another insertion point than the one that it was entered by.
                    entered.pop(id(self.ip), None)
                if returned is None:
                    self.undo()
                    rule.declined += 1
                    return None
                with blame(f"pattern {rule.name}: the replacement of {name}"):
                    replacement = self._accept(returned, values_of, change)
                self.edits += (each for each in replacement.inserted if each not in self.earlier)
                rule.applied += 1
                return replacement
        except BaseException as error:
            error.add_note(cause())
            raise

    def _accept(
        self, returned: object, values_of: Callable[[object], list[ir.Value]], change: Change | None
    ) -> Replacement:
        matched = self.matched
        is_itself = isinstance(returned, HOLDERS) and getattr(returned, "_operation", returned).operation == matched
        if self.has_edited and (is_itself or not is_live(matched)):
            return Replacement(None, inserted := self.inserted(), self.built(inserted))
        if is_itself:
            raise Mismatch("got the op itself; a pattern returns None to leave an op as it is")
        # A cast may be built for a value.
        values = self.site.run(values_of, [returned])
        inserted = self.inserted()
        self._check_uses(values, inserted, built := self.built(inserted))
        if self.replaces_terminator:
            last = inserted[-1] if inserted and next(following(inserted[-1]), None) == matched else None
            if change is not None:
                change.succeed(matched, last)
            else:
                check_ends_block(last)
        return Replacement(values, inserted, built)

    def _check_uses(self, values: list[ir.Value], inserted: list[ir.Operation], built: list[ir.Operation]) -> None:
        matched, beside = self.matched, set(map(address, inserted))
        new = set(map(address, structure.walk(*built)))
        for value in values:
            if (producer := structure.producer_of(value)) is None or address(producer) not in beside:
                scope.check_at(value, matched)
        # Nothing has checked the operands of ops that upstream's builders made.
        if any(address(user) in new for user in structure.users_of(matched.results)):
            raise Mismatch("uses the op's own result, and so would use itself")
        for operation in structure.walk(*inserted):
            for operand in structure.listed(operation.operands):
                if address(structure.holder_of(operand)) not in new:
                    scope.check_at(operand, matched)

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Around an edit that may move the op or its neighbours, or replace them."""
        # The journal must have what was built before the op in order with the edits.
        self.edits += (found := self._between())
        self.earlier += found
        self.previous, self.is_recorded = found[-1] if found else self.previous, True
        count = len(self.edits)
        try:
            yield
        finally:
            self.has_edited |= len(self.edits) > count
            self._follow()
            self.is_recorded = False

    def _follow(self) -> None:
        matched, previous, site = self.matched, self.previous, self.site
        if not is_live(matched):
            # Whatever is built now is refused, as at any erased op.
            entered.pop(id(self.ip), None)
            return
        site.ip = ir.InsertionPoint(matched)
        site.block = site.ip.block
        stays = previous is not None and is_live(previous) and block_of(previous) == site.block
        gap = structure.between(previous if stays else None, matched, site.block)
        self.previous = gap[-1] if gap else previous if stays else None

    def _between(self) -> list[ir.Operation]:
        if self.has_edited and not is_live(self.matched):
            return []
        intact = is_live(self.matched) and (self.previous is None or is_live(self.previous))
        found = structure.between(self.previous, self.matched, self.site.block) if intact else None
        if found is None:
            raise BuildError(f"a pattern may not move or erase ops that it didn't build: {_RETURN_IT}")
        return found

    def inserted(self) -> list[ir.Operation]:
        """The new ops before the matched one, in order."""
        return [*filter(is_live, self.earlier), *self._between()]

    def built(self, inserted: list[ir.Operation]) -> list[ir.Operation]:
        """All the new ops that no other new op holds, given what `inserted` returned."""
        elsewhere = [edit for edit in self.edits if isinstance(edit, ir.Operation)]
        if not elsewhere:
            return inserted
        made = {address(each): each for each in (*inserted, *elsewhere) if is_live(each)}
        return [each for each in made.values() if sum(address(up) in made for up in structure.ancestors(each)) == 1]

    def undo(self) -> None:
        if not self.is_recorded:
            if not self.has_edited and outside_user(self.built(self.inserted())) is not None:
                raise BuildError(f"a pattern may not make existing ops use its new values: {_RETURN_IT}")
            self.edits += self._between()
            self.is_recorded = True
        super().undo()


def _attempt_at(operation: ir.Operation) -> Attempt | None:
    attempt = next((each for each in journal.transactions() if isinstance(each, Attempt)), None)
    if attempt is None or structure.root_of(operation) != structure.root_of(attempt.site.block.owner.operation):
        return None
    return attempt


@contextmanager
def editing(anchor: ir.Operation, subject: str, change: Change | None = None) -> Iterator[Change]:
    """Runs an edit at some op as one change, which may be part of a pattern's attempt."""
    attempt, change, is_made = _attempt_at(anchor), change or Change(anchor), False
    # An edit inside an op that the pattern is still building stands or falls with that op.
    building = takewhile(lambda each: each is not attempt, journal.transactions()) if attempt else ()
    if any(isinstance(each, Construction) and each.operation in structure.ancestors(anchor) for each in building):
        attempt = None
    try:
        with nullcontext() if attempt is None else attempt.editing(), anchor.context, journal.atomically(change):
            yield change
            is_made = True
    except VerificationError as error:
        if is_made:
            error.args = (f"{error}\nnote: {subject} would leave the IR so, and has changed nothing",)
        raise


def refuse_inside_pattern(operation: ir.Operation, subject: str) -> None:
    """A pattern that returns None is taken back, which would silently undo what looks like its whole job."""
    if (attempt := _attempt_at(operation)) is None:
        return
    built = set(map(address, attempt.built(attempt.inserted())))
    if not any(address(each) in built for each in structure.ancestors(operation)):
        raise BuildError(f"{subject}: a pattern may not change a {operation.name} that it didn't build: {_RETURN_IT}")


def values_for(
    operation: ir.Operation,
    replacement: object,
    types: list[ir.Type],
    cast: Callable[[ir.Value, ir.Type], ir.Value] | None = None,
) -> list[ir.Value]:
    """The values in the replacement of an op, if they are of the given types, or have been cast to them."""
    values = flatten(replacement)
    if len(values) != len(types):
        raise Mismatch(f"expects {len(types)} value{'s' * (len(types) != 1)}, got {len(values)}")
    for position, (type, value) in enumerate(zip(types, values, strict=True)):
        if value.type.context is not operation.context:
            raise Mismatch(f"got a value of type {value.type} that belongs to another Context")
        if cast is not None:
            value = values[position] = cast(value, type)
        if value.type != type:
            raise Mismatch(f"expects {type} for result {position}, got {value.type}")
    return values


def outside_user(operations: Iterable[ir.Operation]) -> ir.Operation | None:
    """An op that uses a result of these ops, and is neither one of them nor inside one."""
    tops = list(operations)
    inside = set(map(address, structure.walk(*tops)))
    return next((user for top in tops for user in structure.users_of(top.results) if address(user) not in inside), None)
