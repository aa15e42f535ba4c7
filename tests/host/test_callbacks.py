"""Exceptions and interrupts come out of MLIR's frames as they went in."""

import signal

import pytest

from opbuild import ir
from opbuild._host import callbacks


def test_an_exception_ends_a_visit():
    module, seen = ir.Module.parse("%0 = arith.constant 1\n%1 = arith.addi %0, %0 : i64", ir.Context()), []
    with pytest.raises(ZeroDivisionError):
        callbacks.visit(module.operation, lambda operation: seen.append(operation.name) or 1 / 0)
    assert seen == ["arith.constant"]


def test_an_interrupt_waits_for_the_end_and_its_handler_is_put_back():
    handler, steps = signal.signal(signal.SIGINT, signal.default_int_handler), []
    with pytest.raises(KeyboardInterrupt), callbacks.held_errors() as errors:
        signal.raise_signal(signal.SIGINT)
        steps.append(len(errors))
    assert steps == [1]
    assert signal.signal(signal.SIGINT, handler) is signal.default_int_handler
