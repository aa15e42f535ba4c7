"""opbuild's own `contextmanager` does as the standard one does, and an interrupt can't leave it open."""

import traceback
from contextlib import ExitStack

import pytest

from opbuild._host.managers import contextmanager
from tests.building.test_interrupts import interrupted, moments


@contextmanager
def holding(held, thing):
    try:
        held += [thing]
        yield thing
    finally:
        del held[thing:]


def test_an_exit_stack_can_enter_it():
    held = []
    with ExitStack() as stack:
        assert [stack.enter_context(holding(held, each)) for each in range(2)] == held == [0, 1]
    assert held == []


@pytest.mark.parametrize("kind", [ValueError, StopIteration, KeyboardInterrupt])
def test_an_error_passes_through_unchanged(kind):
    held, error = [], kind()
    with pytest.raises(kind) as caught, holding(held, 0):
        raise error
    assert (caught.value, held) == (error, [])
    assert {frame.filename for frame in traceback.extract_tb(error.__traceback__)} == {__file__}


def test_it_is_closed_while_the_traceback_is_held():
    held = []

    def action():
        with holding(held, 0), holding(held, 1):
            pass

    for moment in range(len(moments(action))):
        assert (interrupt := interrupted(action, moment)) is not None
        assert held == [], interrupt
