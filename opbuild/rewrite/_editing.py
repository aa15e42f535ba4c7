"""Erases, replaces and moves one op, or redirects a value's uses, refusing whatever would leave the IR broken."""

from __future__ import annotations

from collections.abc import Callable

from opbuild._api.reading import AnyOperation, class_of, operation_of
from opbuild._api.view import View
from opbuild._build import journal
from opbuild._build.regions import Construction
from opbuild._build.site import site_at
from opbuild._errors import BuildError, Mismatch, blame
from opbuild._host import bindings, structure
from opbuild._host.bindings import ir
from opbuild._host.lifetime import is_live
from opbuild._ops import registry
from opbuild._ops.values import HOLDERS, Handle, Operand, Yield, as_value, wrong
from opbuild._queries import scope, symbols
from opbuild.rewrite import _edits
from opbuild.rewrite._attempt import editing, outside_user, refuse_inside_pattern, values_for
from opbuild.rewrite._checking import Change


def erase(operation: AnyOperation, *others: AnyOperation) -> None:
    """Erase ops that nothing else uses or names. Their views and values then raise when used."""
    found = [_target(each, "rewrite.erase") for each in (operation, *others)]
    if (user := outside_user(found)) is not None:
        used = next(each for each in found if user in structure.users_of(each.results))
        raise BuildError(f"rewrite.erase: {used.name} is still used by {user.name}; `rewrite.replace` redirects uses")
    with editing(found[0], "rewrite.erase") as change:
        for each in filter(is_live, found):
            if each.context is not change.context:
                raise BuildError("rewrite.erase: the ops belong to different Contexts")
            with blame(f"rewrite.erase: the block of {each.name}"):
                _give_way(change, each, None)
            change.left(each)
            _edits.erase(each)


def replace(operation: AnyOperation, replacement: Yield) -> None:
    """Make the users of an op's results use the replacement's values, one for each result, and erase the op.

    A terminator is replaced by one that was built just before it.
    """
    found = _target(operation, "rewrite.replace")
    new = replacement.operation if isinstance(replacement, HOLDERS) else None
    with editing(found, "rewrite.replace") as change, blame(f"rewrite.replace: the replacement of {found.name}"):
        values = values_for(found, replacement, list(found.results.types))
        for result, value in zip(found.results, values, strict=True):
            try:
                scope.check_at(value, found)
            except Mismatch:
                if not _reaches_uses(value, result, found):
                    raise
        _give_way(change, found, new)
        # An op with regions may be large, and was verified when it was built.
        for made in (*structure.producers_of(values), *([] if new is None else [new])):
            if not len(made.regions):
                change.built(made)
        change.substitute(found, values)


def _give_way(change: Change, operation: ir.Operation, new: ir.Operation | None) -> None:
    """Check that a block can do without an op, if that is its terminator. `new` may be the op before it."""
    if next(bindings.following(operation), None) is not None:
        return
    if registry.find(operation.name) is None and not len(operation.successors):
        change.touched(structure.parent_of(operation))
        return
    if not scope.is_terminator(operation):
        return
    if new is None or next(bindings.following(new), None) != operation:
        new = structure.previous(operation, ir.InsertionPoint(operation).block)
    change.succeed(operation, new)


def replace_uses(value: Operand, replacement: Operand, where: Callable[[View], object] | None = None) -> int:
    """Make a value's users use another of the same type, or only those for whose views `where` is true.

    The op that makes the replacement is never changed, so it may use the value. Returns how many uses were replaced.
    """
    with blame("rewrite.replace_uses: value"):
        operation_of(structure.holder_of(old := as_value(value)))
    if where is not None and not callable(where):
        raise BuildError(f"rewrite.replace_uses: where {wrong('a function of a view', where)}")
    with blame("rewrite.replace_uses: replacement"):
        if (new := as_value(replacement)).type.context is not old.type.context:
            raise Mismatch(f"got a value of type {new.type} that belongs to another Context")
        if new.type != old.type:
            raise Mismatch(f"expects {old.type}, got {new.type}")
    maker = structure.producer_of(new)
    uses = [use for use in _edits.uses_of(old) if maker is None or maker not in structure.ancestors(use[0])]
    uses = [use for use in uses if where is None or where(class_of(use[0].name)._of(use[0], value))]
    for user, _ in uses:
        refuse_inside_pattern(user, "rewrite.replace_uses")
        _check_reaches(new, user, "rewrite.replace_uses: replacement")
    with editing(structure.holder_of(old), "rewrite.replace_uses") as change:
        change.used(new, (user for user, _ in uses))
        change.recounted([old])
        _edits.redirect(uses, new)
    return len(uses)


def move(operation: AnyOperation, *, before: AnyOperation | None = None, after: AnyOperation | None = None) -> None:
    """Move an op to just before or after another, or else to the active insertion point.

    What it uses must be in scope there, and its results must still be in scope wherever they are used.
    """
    found = _target(operation, "rewrite.move")
    site = site_at(_point(before, after), "rewrite.move")
    following = site.ip.ref_operation and site.ip.ref_operation.operation
    last = structure.last_of(site.block) if following is None else None
    if site.caches.context is not found.context or found in structure.ancestors(site.block.owner.operation):
        raise BuildError(f"rewrite.move: {found.name} can't go inside itself, or to another Context")
    if "terminator" in registry.traits_of(found) or len(found.successors):
        raise BuildError(f"rewrite.move: {found.name} ends its block, so it has to stay there")
    if last is not None and ("terminator" in registry.traits_of(last) or len(last.successors)):
        raise BuildError(f"rewrite.move: {found.name} can't go after {last.name}, which ends its block")
    home, table = structure.root_of(found), symbols.table_around(found)
    with editing(found, "rewrite.move") as change:
        leaves_table = table != symbols.table_of(site.block.owner.operation)
        named = _named_outside(found) if leaves_table else []
        if registry.find(found.name) is None:
            _give_way(change, found, None)
        change.left(found)
        _edits.move(found, site.block, following)
        for value in scope.free_values([found]):
            _check_reaches(value, found, f"rewrite.move: a value that {found.name} uses")
        for result in found.results:
            for user in structure.users_of([result]):
                _check_reaches(result, user, f"rewrite.move: a result of {found.name}")
            change.used(result, structure.users_of([result]))
        change.placed(found)
        if leaves_table:
            _check_symbols(found, named)
        if following is None and last is not None and registry.find(last.name) is None:
            change.touched(site.block.owner.operation)
    if isinstance(operation, Handle) and structure.root_of(found) != home:
        # It has to keep its new module alive.
        operation._keep = operation._keep, site, before, after


def _named_outside(operation: ir.Operation) -> list[symbols.Path]:
    """The references in an op that name a symbol of the table around it."""
    table, held_by = symbols.table_around(operation), symbols.reference_reader(operation)
    inside = (each for each in structure.walk(operation) if symbols.table_around(each) == table)
    return [path for each in inside for path in held_by(each) if symbols.resolve(each, path) is not None]


def _check_symbols(moved: ir.Operation, named: list[symbols.Path]) -> None:
    """An op has come to another symbol table."""
    for path in named:
        if symbols.resolve(moved, path) is None:
            raise BuildError(f"rewrite.move: {moved.name} names {symbols.spelled(path)}, which isn't defined there")
    owner, name = structure.parent_of(moved), symbols.name_of(moved)
    if name is not None and "symbol_table" in registry.traits_of(owner):
        members = (each for block in structure.blocks_of(owner) for each in structure.operations_in(block))
        if sum(symbols.name_of(each) == name for each in members) > 1:
            raise BuildError(f"rewrite.move: {symbols.spelled([name])} is defined there already")


def _point(before: object, after: object) -> ir.InsertionPoint | None:
    if before is not None and after is not None:
        raise BuildError("rewrite.move: takes before or after, not both")
    if before is None and after is None:
        return None
    with blame(f"rewrite.move: {'after' if before is None else 'before'}"):
        neighbour = operation_of(after if before is None else before)
        if (block := bindings.block_of(neighbour)) is None:
            raise Mismatch(f"got a {neighbour.name} that is in no block")
    following = neighbour if after is None else next(bindings.following(neighbour), None)
    return ir.InsertionPoint(block if following is None else following)


def _check_reaches(value: ir.Value, user: ir.Operation, subject: str) -> None:
    try:
        scope.check(value, ir.InsertionPoint(user).block, user, finished=True)
    except Mismatch:
        raise BuildError(f"{subject}, of type {value.type}, would be out of scope at {user.name}") from None


def _target(thing: object, subject: str) -> ir.Operation:
    refuse_inside_pattern(operation := editable(thing, subject), subject)
    return operation


def editable(thing: object, subject: str) -> ir.Operation:
    """An op that can be taken from its place."""
    with blame(f"{subject}: operation"):
        operation = operation_of(thing)
    if bindings.block_of(operation) is None:
        raise BuildError(f"{subject}: {operation.name} is in no block, so there is nothing to take it out of")
    for each in journal.transactions():
        if isinstance(each, Construction) and each.operation == operation:
            raise BuildError(f"{subject}: {operation.name} is still being built")
        # An op whose body tells its result types is inserted anew afterwards, at the same point.
        if isinstance(each, Construction) and (mark := each.site.ip.ref_operation) and mark == operation:
            raise BuildError(f"{subject}: {operation.name} marks where {each.operation.name} is still being built")
    return operation


def refuse_unfinished(operation: ir.Operation, subject: str) -> None:
    """Refuse an op whose body is running, or that holds one."""
    for each in journal.transactions():
        if isinstance(each, Construction) and operation in structure.ancestors(each.operation):
            raise BuildError(f"{subject}: {each.operation.name} is still being built")


def _reaches_uses(value: ir.Value, result: ir.Value, operation: ir.Operation) -> bool:
    """Whether a value that comes after the op still comes before every use of the result that it replaces."""
    uses = list(structure.users_of([result]))
    try:
        for user in uses:
            scope.check_at(value, user)
    except Mismatch:
        return False
    return bool(uses) and value not in list(operation.results)
