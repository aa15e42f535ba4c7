"""Runs the guards on uses of symbols. They wait until the symbols' table is complete, as MLIR's own checks do."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeAlias

from opbuild._codecs.text import STRING, unquote
from opbuild._host import callbacks
from opbuild._host.bindings import ir
from opbuild._ops import rules

Guard: TypeAlias = Callable[[ir.Operation], None]

_guards: dict[str, Guard] = {}


def guards_symbols(*ops: str) -> Callable[[Guard], Guard]:
    """Raises for a faulty use of a symbol on which MLIR's verifier would abort. The op has not been verified."""

    def decorate(guard: Guard) -> Guard:
        _guards.update(dict.fromkeys(ops, guard))
        return guard

    return decorate


def check_within(root: ir.Operation) -> None:
    for operation in guarded_within(root):
        _guards[operation.name](operation)


def guarded_within(root: ir.Operation) -> list[ir.Operation]:
    """The ops that have such a guard, among an op and all that it holds. None do if an op's name can't be read."""
    found: list[ir.Operation] = []
    names: set[str] = set()

    def note(operation: ir.Operation) -> None:
        if (name := operation.name) not in names:
            names.add(name)
            rules.load(name.partition(".")[0])
        if name in _guards:
            found.append(operation)

    if names_if_unreadable(root):
        return []
    if len(root.regions):
        callbacks.visit(root, note)
    else:
        note(root)
    return found


def names_if_unreadable(root: ir.Operation) -> set[str]:
    """The names of all the ops, from their text, if the bindings would abort on reading one. Else it is empty.

    They do on a name that is not UTF-8, which only an unregistered op can have.
    """
    if not root.context.allow_unregistered_dialects:
        return set()
    text = root.get_asm(large_elements_limit=1, print_generic_op_form=True, assume_verified=True, use_local_scope=True)
    names = {*map(unquote, re.findall(rf"({STRING})\(", text))} if "\\" in text else set()
    decoded = {name.decode(errors="ignore") for name in names}
    return set() if {name.encode() for name in decoded} == names else decoded
