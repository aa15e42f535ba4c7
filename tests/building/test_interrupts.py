"""An interrupt, at any place where Python can deliver one, leaves the IR and the insertion point as they were."""

import itertools
import sys

import pytest

from opbuild import ir, rewrite
from opbuild._build import journal
from opbuild.dialects import arith, scf, tensor
from tests.rewrite.support import CHAIN, first, parse
from tests.support import arguments, generic

ACTIONS = {
    "an op": lambda flag, n, x: arith.addf(x, x),
    "a new signature": lambda flag, n, x: tensor.from_elements([x, x]),
    "numbers": lambda flag, n, x: arith.mulf(x, 2.0),
    "a loop": lambda flag, n, x: scf.for_(0, n, 1, [x], lambda i, total: arith.addf(total, x)),
    "results from the body": lambda flag, n, x: scf.if_(flag, lambda: arith.negf(x), lambda: x),
}


def interrupted(action, moment):
    """Whether the action was interrupted, as it is when a function starts or a built-in one returns that many times."""
    events = itertools.count()

    def profile(frame, event, argument):
        if event in ("call", "c_return") and frame.f_globals is not globals() and next(events) == moment:
            raise KeyboardInterrupt

    try:
        sys.setprofile(profile)
        action()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
    return False


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("name", ACTIONS)
def test_every_moment(name):
    with arguments("i1", "index", "f32") as (flag, n, x):
        ip = ir.InsertionPoint.current
        module = ip.block.owner.operation.parent

        def state():
            uses = [len(list(value.uses)) for value in (flag, n, x)]
            return generic(module), uses, ir.InsertionPoint.current, ir.Context.current, journal.thread.transaction

        # The bindings import a dialect's Python module on its first use, and can't repeat an import that was cut short.
        tensor.empty([], x.type), arith.negf(x), scf.execute_region(lambda: None)
        before = state()
        for moment in itertools.count():
            if not interrupted(lambda: ACTIONS[name](flag, n, x), moment):
                break
            assert state() == before, moment
        assert moment > 10


EDITS = {
    "replace_uses": lambda total, product: rewrite.replace_uses(total, total.lhs),
    "replace": lambda total, product: rewrite.replace(total, total.lhs),
    "simplify": lambda total, product: rewrite.simplify(product.operation.parent),
    "inline": lambda total, product: rewrite.inline(
        (ip := ir.InsertionPoint(product.operation)).block, [total.lhs, total.rhs], ip=ip
    ),
}


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("name", EDITS)
def test_an_edit_is_made_whole_or_not_at_all(name):
    context, states = parse("").context, set()
    for moment in itertools.count():
        module = ir.Module.parse(CHAIN, context)
        views = first(module, arith.AddIOperation), first(module, arith.MulIOperation)
        was_interrupted = interrupted(lambda: EDITS[name](*views), moment)  # noqa: B023  # it is called at once
        states.add(generic(module))
        if not was_interrupted:
            break
    assert states == {generic(parse(CHAIN)), generic(module)}
