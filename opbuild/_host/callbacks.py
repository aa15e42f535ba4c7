"""Runs MLIR functions that call back into Python. An exception can't pass through MLIR's frames."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import FrameType

from opbuild._host.bindings import ir

_SIGNALS = tuple(map(int, signal.valid_signals()))


@contextmanager
def held_errors() -> Iterator[list[BaseException]]:
    """A list in which callbacks leave their exceptions, the first of which is raised at the end.

    What a signal's handler raises goes there too, since it may strike a callback outside of any `try`.
    """
    errors: list[BaseException] = []
    is_holding = True

    def hold(handler: Callable[[int, FrameType | None], object], number: int, frame: FrameType | None) -> None:
        try:
            handler(number, frame)
        except BaseException as error:
            if not is_holding:
                raise
            errors.append(error)

    numbers = _SIGNALS if threading.current_thread() is threading.main_thread() else ()
    holders = {number: partial(hold, each) for number in numbers if callable(each := signal.getsignal(number))}
    try:
        for number, holder in holders.items():
            signal.signal(number, holder)
        yield errors
    finally:
        is_holding = False
        for number, holder in holders.items():
            handler = holder.args[0]
            if signal.getsignal(number) is holder:
                signal.signal(number, handler)
    if errors:
        raise errors[0]


def visit(root: ir.Operation, action: Callable[[ir.Operation], object]) -> None:
    """Call `action` on all that an op holds, then on the op. Faster than `structure.walk`, but allows no edits."""
    advance, stop = ir.WalkResult.ADVANCE, ir.WalkResult.INTERRUPT
    with held_errors() as errors:

        def step(operation: ir.Operation) -> ir.WalkResult:
            try:
                action(operation)
            except BaseException as error:
                errors.append(error)
            return stop if errors else advance

        root.walk(step)
