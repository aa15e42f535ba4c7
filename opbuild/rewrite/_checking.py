"""The one way in which edits are checked, whether a pattern makes them or a person does."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeAlias

from opbuild._build import journal, placement, verification
from opbuild._errors import BuildError, Mismatch, VerificationError
from opbuild._host import bindings, structure
from opbuild._host.bindings import address, ir
from opbuild._host.diagnostics import place_of
from opbuild._host.lifetime import is_live
from opbuild._host.managers import contextmanager
from opbuild._ops import registry, rules
from opbuild._ops.registry import traits_of
from opbuild._queries import flow, scope, symbols
from opbuild.rewrite import _edits

# These ops and dialects demand nothing of what they hold but its terminator. They may be too large to verify often.
_LENIENT = frozenset(("builtin", "scf", "affine", "func.func", "llvm.func", "gpu.func", "gpu.module"))
# Ops elsewhere in the module count on these being where they are.
_PINNED = ("llvm.landingpad", "llvm.blocktag")
_MANY = 8

_Check: TypeAlias = Callable[..., bool]
"""Given the change and an op. It raises, or returns whether MLIR has yet to verify the op."""
_Cause: TypeAlias = Callable[[], str] | None


class Change(journal.Transaction):
    """Edits, with the ops that they may have made invalid. Those are checked at the end, or else all is taken back.

    Inside another change of the same IR, the check waits for that to end: patterns may mend what others broke.
    """

    __slots__ = ("cause", "checks", "root")

    def __init__(self, anchor: ir.Operation) -> None:
        super().__init__(anchor.context)
        self.root = structure.root_of(anchor)
        self.checks: dict[tuple[object, ...], tuple[_Check, ir.Operation, _Cause]] = {}
        self.cause: _Cause = None
        """Gives a note for an error in what is edited from now on."""

    def commit(self) -> None:
        outer = self.outer
        while outer is not None and not (isinstance(outer, Change) and outer.root == self.root):
            outer = outer.outer
        if outer is None:
            self.check()
        else:
            outer.checks |= {key: (*each[:2], each[2] or outer.cause) for key, each in self.checks.items()}
        super().commit()

    def check(self) -> None:
        """Whether or not this raises, nothing is left to check."""
        waiting = {address(each) for it in placement.unfinished() for each in structure.ancestors(it.operation)}
        # MLIR's verifier comes last, since the rules stand between it and a crash.
        to_verify: defaultdict[int, list[tuple[ir.Operation, _Cause]]] = defaultdict(list)
        try:
            while self.checks:
                checks, self.checks = self.checks, {}
                for (_, identity, *arguments), (check, operation, self.cause) in checks.items():
                    if is_live(operation) and (identity not in waiting or check in (_check_symbol, _check_names)):
                        with _noting(self.cause):
                            if check(self, operation, *arguments):
                                to_verify[address(_scope_of(operation))].append((operation, self.cause))
        finally:
            self.checks = {}
        for key, operations in to_verify.items():
            # Verifying an op that has regions takes time in proportion to the blocks around it.
            if len(operations) < _MANY or key in waiting or not _verifies(_scope_of(operations[0][0])):
                for operation, cause in operations:
                    with _noting(cause):
                        verification.verify(operation, located=True)

    def _later(self, check: _Check, operation: ir.Operation, *arguments: object) -> None:
        self.checks[check, address(operation), *arguments] = check, operation, self.cause

    def placed(self, operation: ir.Operation) -> None:
        """An op is new where it is."""
        self._later(_check_whole, operation)
        if any(each.name in _PINNED for each in islice(bindings.following(operation), 1)):
            self.touched(self.root)
        self.altered(structure.parent_of(operation))

    def built(self, operation: ir.Operation) -> None:
        """A replacement is new, and perhaps not of opbuild's making. Only its table could compare it with symbols."""
        self.touched(operation)
        if operation.name == "func.call":
            self._later(_check_call, operation)
        elif "symbol" in traits_of(operation) and (table := symbols.table_around(operation)) is not None:
            self._later(_check_names, table)

    def touched(self, operation: ir.Operation) -> None:
        """An op has other operands, of the same types, or other blocks."""
        self._later(_check_touched, operation)

    def altered(self, owner: ir.Operation) -> None:
        """An op holds other ops than it did."""
        self._later(_check_holders, owner)

    def used(self, value: ir.Value, users: Iterable[ir.Operation]) -> None:
        """Some ops now use a value, or it has moved."""
        follows = _may_stop_being_a_symbol(value)
        for user in users:
            self._later(_check_user, user, follows)
        self.recounted([value])

    def recounted(self, values: Iterable[ir.Value]) -> None:
        """Some values have other uses than they had, which a few verifiers count."""
        for producer in structure.producers_of(values):
            traits = traits_of(producer)
            if "custom_verifier" in traits and "constant" not in traits and not len(producer.regions):
                self.touched(producer)

    def left(self, operation: ir.Operation) -> None:
        """Call this before an op is taken out of its block."""
        self.altered(owner := structure.parent_of(operation))
        self.recounted(structure.listed(operation.operands))
        if operation.name in _PINNED:
            self.touched(self.root)
        if (name := symbols.name_of(operation)) is not None and "symbol_table" in traits_of(owner):
            self._later(_check_symbol, owner, name, _signature(operation))

    def substitute(self, operation: ir.Operation, values: Sequence[ir.Value]) -> None:
        """Give the users of an op's results these values, which are in scope there, and erase it."""
        for result, value in zip(structure.listed(operation.results), values, strict=True):
            self.used(value, structure.users_of([result]))
        self.left(operation)
        _edits.substitute(operation, values)

    def succeed(self, old: ir.Operation, new: ir.Operation | None) -> None:
        """Check at once that the op before a terminator can take its place, since patterns must be able to read it."""
        owner = structure.parent_of(old)
        if any(each.operation == owner for each in placement.unfinished()):
            return
        new = check_ends_block(new)
        old.detach_from_parent()
        try:
            verification.check(new)
            _check_edges(new)
            # A function's return compares itself with the function.
            if not len(new.successors) and not ("function" in traits_of(owner) and "custom_verifier" in traits_of(new)):
                verification.check(owner)
        finally:
            ir.InsertionPoint(new).insert(old)
            new.move_before(old)
        # A new edge may let a use be reached without its definition.
        if not set(new.successors) <= set(old.successors):
            self.touched(owner)


def check_ends_block(last: ir.Operation | None) -> ir.Operation:
    if last is None or (registry.find(last.name) is not None and not scope.is_terminator(last)):
        raise Mismatch("must end with a terminator, since the op ends its block")
    return last


def _waits(operation: ir.Operation) -> bool:
    """Whether an op's verifier reads IR that may be yet to come. Then `emit` runs it."""
    traits = traits_of(operation)
    return not traits.isdisjoint(("deferred", "defers_parents")) or (
        "terminator" in traits and any(each.operation == operation.parent for each in placement.unfinished())
    )


@contextmanager
def _noting(cause: _Cause) -> Iterator[None]:
    try:
        yield
    except BuildError as error:
        if cause is not None:
            error.add_note(cause())
        raise


def _scope_of(operation: ir.Operation) -> ir.Operation:
    return next((each for each in structure.ancestors(operation) if "isolated" in traits_of(each)), operation)


def _verifies(operation: ir.Operation) -> bool:
    try:
        verification.verify(operation)
    except VerificationError:
        return False
    return True


def _check_whole(change: Change, operation: ir.Operation) -> bool:
    if _waits(operation):
        return False
    verification.check_rules(operation, located=True)
    return True


def _check_touched(change: Change, operation: ir.Operation) -> bool:
    """What goes by types alone needn't be asked again."""
    if _waits(operation):
        return False
    try:
        for inspect in rules.inspections(registry.find(operation.name) or operation.name):
            inspect(operation)
    except BuildError as error:
        raise VerificationError(f"{place_of(operation.location)}{error}") from None
    return True


def is_demanding(operation: ir.Operation) -> bool:
    """Whether an op's verifier may ask more of what it holds than the right terminator."""
    name = operation.name
    if not operation.context.is_registered_operation(name):
        return bool(rules.inspections(registry.find(name) or name))
    return _LENIENT.isdisjoint((name, name.partition(".")[0])) or "terminator" in traits_of(operation)


def _check_holders(change: Change, owner: ir.Operation) -> bool:
    for each in structure.ancestors(owner):
        if is_demanding(each):
            change.touched(each)
        if "isolated" in traits_of(each):
            break
    return False


def _check_user(change: Change, user: ir.Operation, follows: bool) -> bool:
    change.altered(structure.parent_of(user))
    # What affine's ops accept as an index depends on how it was computed, some way back.
    pending = [user] if follows else []
    for each in islice(pending, structure.NEARBY):
        indices = [value for value in structure.listed(each.results) if isinstance(value.type, ir.IndexType)]
        for later in structure.users_of(indices):
            pending.append(later)
            if later.name.startswith("affine."):
                change.touched(later)
    return _check_touched(change, user)


def _may_stop_being_a_symbol(value: ir.Value) -> bool:
    """To affine, whatever a function defines outside any region is a symbol."""
    producer = structure.producer_of(value)
    holder = structure.holder_of(value) if producer is None else structure.parent_of(producer)
    return "function" not in traits_of(holder)


def _check_edges(branch: ir.Operation) -> None:
    """MLIR does this only for ops that it knows."""
    for position, group in enumerate(flow.passed(branch) or ()):
        given = [value.type for value in flow.values_in(branch, group)]
        if given != (taken := list(branch.successors[position].arguments.types)):
            complaint = f"successor {position} takes {spelled_types(taken)}, got {spelled_types(given)}"
            raise VerificationError(f"{branch.name}: {complaint}")


def spelled_types(types: Iterable[ir.Type]) -> str:
    return f"({', '.join(map(str, types))})"


def _check_call(change: Change, call: ir.Operation) -> bool:
    """The function may be yet to come."""
    callee = symbols.resolve(call, symbols.references_in(call.attributes["callee"])[0])
    if callee is not None and callee.name == "func.func":
        type = ir.FunctionType.get([each.type for each in structure.listed(call.operands)], list(call.results.types))
        if type != (stated := symbols.signature_of(callee)):
            complaint = f"has the type {type}, but {call.attributes['callee']} has {stated}"
            raise VerificationError(f"{place_of(call.location)}{call.name}: {complaint}")
    return False


def _check_names(change: Change, table: ir.Operation) -> bool:
    members = (each for block in structure.blocks_of(table) for each in structure.operations_in(block))
    for name, count in Counter(filter(None, map(symbols.name_of, members))).most_common(1):
        if count > 1:
            raise VerificationError(f"{symbols.spelled([name])} is defined more than once")
    return False


def _signature(symbol: ir.Operation) -> object:
    """A symbol's kind and types: all that its users can depend on."""
    held = bindings.attributes_of(symbol).values()
    return symbol.name, *(each for each in held if isinstance(each, ir.TypeAttr))


def _check_symbol(change: Change, table: ir.Operation, name: bytes, signature: object) -> bool:
    """A symbol has gone. Nothing may name it, unless another of that name will do."""
    heir = symbols.lookup(table, [name])
    if heir is not None and _signature(heir) == signature:
        return False
    for user in symbols.users_of_name(table, name):
        if heir is None:
            raise VerificationError(f"{place_of(user.location)}{user.name} still names {symbols.spelled([name])}")
        if not any(structure.root_of(each.operation) == change.root for each in placement.unfinished()):
            # Only a table's verifier compares a symbol with its uses.
            change.touched(symbols.table_around(user) or table)
    return False
