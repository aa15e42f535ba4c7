"""An interrupt, at any place where Python can deliver one, leaves nothing half done, and nothing open."""

import itertools
import random
import signal
import sys
from functools import partial

import pytest

from opbuild import I32, VerificationError, ir, rewrite
from opbuild._build import journal
from opbuild._host import bindings
from opbuild.dialects import arith, func, scf, tensor
from tests.rewrite.support import first, parse
from tests.support import arguments, generic

ACTIONS = {
    "an op": lambda flag, n, x: arith.addf(x, x),
    "a new signature": lambda flag, n, x: tensor.from_elements([x, x]),
    "numbers": lambda flag, n, x: arith.mulf(x, 2.0),
    "a loop": lambda flag, n, x: scf.for_(0, n, 1, [x], lambda i, total: arith.addf(total, x)),
    "results from the body": lambda flag, n, x: scf.if_(flag, lambda: arith.negf(x), lambda: x),
}


def at_each_moment(action, callback):
    """Run an action, and call back whenever a function starts or a built-in one returns."""

    def profile(frame, event, argument):
        if event in ("call", "c_return") and frame.f_globals is not globals():
            callback(frame)

    try:
        sys.setprofile(profile)
        action()
    finally:
        sys.setprofile(None)


def moments(action):
    """The name of the file that is running at each."""
    files = []
    at_each_moment(action, lambda frame: files.append(frame.f_code.co_filename))
    return files


def interrupted(action, moment):
    """The interrupt that a signal at some moment raised, if any. Its traceback holds every frame, as in a REPL."""
    events, handler = itertools.count(), signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        at_each_moment(action, lambda _: next(events) == moment and signal.raise_signal(signal.SIGINT))
    except KeyboardInterrupt as interrupt:
        return interrupt
    finally:
        signal.signal(signal.SIGINT, handler)
    return None


def surroundings():
    return bindings.active_context(), bindings.active_location(), journal.thread.transaction


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("name", ACTIONS)
def test_every_moment(name):
    with arguments("i1", "index", "f32") as (flag, n, x):
        ip = ir.InsertionPoint.current
        module = ip.block.owner.operation.parent

        def state():
            uses = [len(list(value.uses)) for value in (flag, n, x)]
            return generic(module), uses, ir.InsertionPoint.current, surroundings()

        # The bindings import a dialect's Python module on its first use, and can't repeat an import that was cut short.
        (action := partial(ACTIONS[name], flag, n, x))()
        count, before = len(moments(action)), state()
        assert count > 10
        for moment in range(count):
            if (held := interrupted(action, moment)) is None:
                # Python drops one that arrives as it closes a generator.
                before = state()
            assert state() == before, (moment, held)


PROGRAM = """
func.func @f(%x: i32, %unused: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %a = arith.addi %x, %zero : i32
  %b = arith.muli %a, %a : i32
  %dead = arith.subi %x, %x : i32
  cf.br ^end
^end:
  return %b : i32
}
func.func @g(%x: i32) -> i32 {
  %r = call @f(%x, %x) : (i32, i32) -> i32
  return %r : i32
}"""


def doubles(op: arith.AddIOperation):
    return arith.shli(op.lhs, op.rhs)


def declines(op: arith.MulIOperation):
    arith.xori(op.lhs, op.rhs)
    rewrite.split_block(op)
    arith.ori(op.lhs, op.rhs)


def sample(members):
    return random.Random(0).sample(members, min(len(members), 80))


def entry(op):
    return op.operation.parent.regions[0].blocks[0]


EDITS = {
    "replace_uses": lambda module, total, dead, call: rewrite.replace_uses(total, total.lhs),
    "replace": lambda module, total, dead, call: rewrite.replace(total, total.lhs),
    "erase": lambda module, total, dead, call: rewrite.erase(dead),
    "move": lambda module, total, dead, call: rewrite.move(dead, before=total),
    "simplify": lambda module, total, dead, call: rewrite.simplify(total.operation.parent),
    "clone": lambda module, total, dead, call: rewrite.clone(total, ip=ir.InsertionPoint(dead.operation)),
    "inline": lambda module, total, dead, call: rewrite.inline(
        entry(call), [total.lhs], ip=ir.InsertionPoint(dead.operation)
    ),
    "inline_call": lambda module, total, dead, call: rewrite.inline_call(call),
    "split_block": lambda module, total, dead, call: rewrite.split_block(dead),
    "add_argument": lambda module, total, dead, call: rewrite.add_argument(
        entry(total), total.lhs.type, lambda each: each.arguments[0]
    ),
    "remove_argument": lambda module, total, dead, call: rewrite.remove_argument(entry(total).arguments[1]),
    "apply": lambda module, total, dead, call: rewrite.apply(module, [doubles, declines]),
    "convert": lambda module, total, dead, call: rewrite.convert(call.operation.parent, types={I32: [I32, I32]}),
    "run_pipeline": lambda module, total, dead, call: rewrite.run_pipeline(module, "canonicalize"),
}


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("name", EDITS)
def test_an_edit_is_made_whole_or_not_at_all(name):
    context, modules = parse("").context, []

    def fresh():
        # Tracebacks hold raw handles, which must not outlive their modules.
        modules.append(module := ir.Module.parse(PROGRAM, context))
        views = [first(module, kind) for kind in (arith.AddIOperation, arith.SubIOperation, func.CallOperation)]
        return module, partial(EDITS[name], module, *views)

    module, edit = fresh()
    before, ambient = generic(module), surroundings()
    edit()
    after = generic(module)
    assert after != before
    files, (module, edit) = moments(fresh()[1]), fresh()
    at_edges = [moment for moment, file in enumerate(files) if file.endswith(("contextlib.py", "managers.py"))]
    for moment in sorted({*sample(range(len(files))), *sample(at_edges)}):
        held = interrupted(edit, moment)
        assert surroundings() == ambient, (moment, held)
        if (state := generic(module)) != before:
            assert state == after, (moment, held)
            module, edit = fresh()
    module, _ = fresh()
    with pytest.raises(VerificationError, match="still names @f"):
        rewrite.erase(module.body.operations[0])
