"""Edits that can be taken back. Failed builds, patterns that decline and failed conversions are all undone here."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from typing import TypeAlias

from opbuild._build.site import Site, forget
from opbuild._host import lifetime
from opbuild._host.bindings import ir
from opbuild._host.callbacks import held_errors
from opbuild._host.managers import contextmanager
from opbuild._ops.spec import Spec

Edit: TypeAlias = ir.Operation | Callable[[], object]
"""A new op, or a function that takes back any other edit."""


class Transaction:
    """Edits that stand or fall together. If it succeeds, the transaction around it takes them over."""

    __slots__ = ("context", "edits", "outer")

    def __init__(self, context: ir.Context) -> None:
        self.context, self.outer = context, thread.transaction
        self.edits: list[Edit] = []

    def commit(self) -> None:
        if self.edits and (outer := innermost(self.context, self.outer)) is not None:
            outer.edits += self.edits

    def undo(self) -> None:
        """An interrupt waits until all is taken back."""
        if not self.edits:
            return
        with held_errors():
            while self.edits:
                if isinstance(edit := self.edits.pop(), ir.Operation):
                    discard(edit)
                else:
                    edit()
                    forget(self.context)

    def verifies_terminator(self, spec: Spec, site: Site) -> bool:
        """Whether a terminator that is built at a site must wait to be verified until the transaction ends."""
        return self.outer is not None and self.outer.verifies_terminator(spec, site)


class _Thread(threading.local):
    transaction: Transaction | None = None


thread = _Thread()


def transactions() -> Iterator[Transaction]:
    """Those that are open on this thread, innermost first."""
    each = thread.transaction
    while each is not None:
        yield each
        each = each.outer


def innermost(context: ir.Context, each: Transaction | None) -> Transaction | None:
    while each is not None and each.context is not context:
        each = each.outer
    return each


@contextmanager
def atomically(transaction: Transaction) -> Iterator[None]:
    try:
        thread.transaction = transaction
        yield
        transaction.commit()
    except BaseException:
        transaction.undo()
        raise
    finally:
        thread.transaction = transaction.outer


def is_open(context: ir.Context) -> bool:
    return innermost(context, thread.transaction) is not None


def record(context: ir.Context, edit: Edit) -> None:
    """Tell of an edit to whichever transaction may have to take it back.

    Do so before making the edit, since an interrupt may come between the two, or else do both under `held_errors`.
    """
    if (transaction := innermost(context, thread.transaction)) is not None:
        transaction.edits.append(edit)


def discard(operation: ir.Operation) -> None:
    """Erase an op for good, so that its views and values refuse to be used."""
    if lifetime.is_live(operation):
        lifetime.erase(operation)
        forget(operation.context)
