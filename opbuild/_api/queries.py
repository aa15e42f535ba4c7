"""What passes ask of the IR: an op's neighbours, effects and dominance, and symbols; and what they tell the user."""

from __future__ import annotations

from collections.abc import Sequence

from opbuild._api.reading import AnyOperation, class_of, operation_of
from opbuild._api.view import View
from opbuild._codecs import codec
from opbuild._errors import BuildError, blame
from opbuild._host import bindings, diagnostics, structure
from opbuild._host.bindings import ir
from opbuild._ops.results import hand_out
from opbuild._ops.values import Operand, as_value, wrong
from opbuild._queries import effects as _effects
from opbuild._queries import scope, symbols
from opbuild._queries.roles import Effect as Effect


def users(value: Operand) -> list[View]:
    """The views of the ops that take a value as an operand, each once, from the earliest use to be made."""
    with blame("users: value"):
        found = as_value(value)
        operation_of(structure.holder_of(found))
    distinct = {bindings.address(user): user for user in reversed(list(structure.users_of([found])))}
    return [class_of(user.name)._of(user, value) for user in distinct.values()]


def captured(op: AnyOperation) -> list[ir.Value]:
    """The values from outside an op that its regions use, each once. Its operands count only if they do."""
    with blame("captured: op"):
        return [hand_out(each, op) for each in scope.captured(operation_of(op).regions)]


def operands(op: AnyOperation) -> list[ir.Value]:
    """All of an op's operands, whatever fields they are in."""
    with blame("operands: op"):
        return [hand_out(each, op) for each in structure.listed(operation_of(op).operands)]


def parent(op: AnyOperation) -> View | None:
    """The view of the op that holds this one, or None."""
    with blame("parent: op"):
        block = bindings.block_of(operation_of(op))
    return None if block is None else class_of(block.owner.operation.name)._of(block.owner.operation, op)


def blocks(region: ir.Region) -> list[ir.Block]:
    """The blocks that can be reached from a region's entry, in reverse post-order: each after its dominators."""
    with blame("blocks: region"):
        if not isinstance(region, ir.Region):
            raise wrong("a region", region)
        operation_of(region.owner)
    return structure.reverse_post_order(region)


def effects(op: AnyOperation) -> list[Effect] | None:
    """What an op, with all that it holds, reads, writes, allocates and frees. None if that is unknown."""
    with blame("effects: op"):
        found = _effects.effects(operation_of(op))
    if found is None:
        return None
    return [Effect(kind, None if value is None else hand_out(value, op)) for kind, value in dict.fromkeys(found)]


def is_pure(op: AnyOperation) -> bool:
    """Whether an op may run anywhere that its operands are known: it has no effects, and can't trap or hang."""
    with blame("is_pure: op"):
        return _effects.is_pure(operation_of(op))


def is_terminator(op: AnyOperation) -> bool:
    """Whether an op is of a kind that ends a block. One with no schema is, if it is last where one is needed."""
    with blame("is_terminator: op"):
        return scope.is_terminator(operation_of(op))


def dominates(a: AnyOperation | ir.Value | ir.Block, b: AnyOperation | ir.Block) -> bool:
    """Whether every path to `b` passes `a` first. An op dominates what it holds, and its results don't."""
    with blame("dominates: a"):
        first = _place(a.owner if isinstance(a, ir.Value) else a, "an op, a view, a value or a block")
    with blame("dominates: b"):
        second = _place(b, "an op, a view or a block")
    return scope.dominates(first, second, encloses=not isinstance(a, ir.Value))


def _place(thing: object, expected: str) -> ir.Operation | ir.Block:
    if not isinstance(thing, ir.Block):
        return operation_of(thing, expected)
    operation_of((block := structure.owned(thing)).owner)
    return block


def remark(op: AnyOperation, text: str) -> None:
    """Report something about an op, at its location."""
    _report("remark", op, text)


def warning(op: AnyOperation, text: str) -> None:
    """Warn about an op, at its location."""
    _report("warning", op, text)


def _report(severity: str, op: object, text: object) -> None:
    with blame(f"{severity}: op"):
        location = operation_of(op).location
    if not isinstance(text, str):
        raise BuildError(f"{severity}: text {wrong('a str', text)}")
    diagnostics.report(diagnostics.Diagnostic(severity, diagnostics.place(location), text))


def lookup(root: ir.Module | AnyOperation, name: str | Sequence[str] | ir.Value) -> View | None:
    """The view of the symbol of this name, or None. A list of names is a nested reference, as `@outer::@inner` is.

    It is looked for in `root` if that is a symbol table, such as a module, and else in the nearest one around it.
    A value, such as the callee of an indirect call, gives a symbol only if it is a constant that names one.
    """
    with blame("lookup: root"):
        table = symbols.table_of(operation_of(root, "a module, an op or a view"))
    with blame("lookup: name"):
        if isinstance(name, ir.Value):
            operation_of(structure.holder_of(name))
            return None if (found := symbols.named_by(name)) is None else class_of(found.name)._of(found, root)
        checked = codec(("symbol",)).check(name)
        read = codec(("symbol",)).read(checked) if isinstance(checked, ir.Attribute) else checked
    path = [each.encode(errors="surrogateescape") for each in (read if isinstance(read, list | tuple) else [str(read)])]
    found = None if table is None else symbols.lookup(table, path)
    return None if found is None else class_of(found.name)._of(found, root)


def symbol_users(op: AnyOperation) -> list[View]:
    """The views of the ops that name a symbol, such as the calls of a function, in printed order."""
    with blame("symbol_users: op"):
        symbol = operation_of(op)
    if symbols.name_of(symbol) is None:
        raise BuildError(f"symbol_users: op expects a symbol, got {symbol.name}, which has no sym_name")
    return [class_of(user.name)._of(user, op) for user in symbols.users(symbol)]
