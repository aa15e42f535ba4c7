"""What forks and what doesn't. Each program runs in a process of its own, which counts its forks."""

import pytest

from tests.support import python

PRELUDE = """
import os, threading
import opbuild, opbuild.lift
from opbuild import BuildError, UntypedBuilder, ir, types
from opbuild._build import verification
from opbuild.dialects import arith, func, math, scf, tensor
from tests.support import MAJOR, arguments, built

forks = []
os.register_at_fork(before=lambda: forks.append(1))
"""
# Which ops are listed changes as they gain rules, so the tests list one of their own.
LISTED = "verification._CRASHING['math.tanh'] = ['19', '22']\n"
CRASHING = 'ir.Operation.create("tensor.concat", [x.type], [x, x], {"dim": ir.Attribute.parse("-1")})'


def run(program, mode=""):
    done = python("-c", PRELUDE + program, env={"OPBUILD_REHEARSE": mode})
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_ordinary_work_never_forks():
    program = """
def body(x, n):
    view = arith.AddFOperationBuilder().lhs(x).rhs(x).discardable_attribute("my.note", 1).build()
    UntypedBuilder("arith.negf").operands([x]).results([x.type]).build()
    str(view)
    return scf.for_(0, n, 1, [x], lambda i, total: arith.addf(total, x))

module = built(body, "f32", "index")
str(opbuild.view(module))
opbuild.emit(module, os.devnull)
print(len(forks))
"""
    assert run(program) == "0"


@pytest.mark.parametrize(("mode", "expected"), [("", "2"), ("listed", "2"), ("never", "0")])
def test_a_listed_op_forks_once_for_each_signature(mode, expected):
    program = """
with arguments("f32", "f64") as values:
    for value in values * 3:
        math.tanh(value)
print(len(forks))
"""
    assert run(LISTED + program, mode) == expected


def test_nothing_forks_while_another_thread_runs():
    program = """
done = threading.Event()
threading.Thread(target=done.wait).start()
with arguments("f32") as (x,):
    math.tanh(x)
done.set()
print(len(forks))
"""
    assert run(LISTED + program) == "0"


def test_always_turns_any_crash_into_an_error(tmp_path):
    program = f"""
def refusal(action):
    try:
        action()
    except opbuild.VerificationError as error:
        return "would crash" in str(error)

with arguments("tensor<2xf32>") as (x,):
    untyped = UntypedBuilder("tensor.concat").results([x.type]).operands([x, x]).attribute("dim", -1)
    print(refusal(untyped.build))
    view = tensor.RankOperationBuilder().tensor(x).build()
    {CRASHING}
    func.return_()
    print("tensor.rank" in str(view))
    print(refusal(lambda: opbuild.emit(ir.InsertionPoint.current.block.owner, {str(tmp_path / "out.mlir")!r})))
"""
    assert run(program, "always").split() == ["True"] * 3
    assert not list(tmp_path.iterdir())


def test_a_rehearsal_that_cannot_start_is_a_build_error():
    program = """
import resource
with opbuild.module():
    arith.constant(0)
    resource.setrlimit(resource.RLIMIT_NOFILE, (3, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    try:
        arith.constant(1)
    except BuildError as error:
        print(error)
"""
    assert "child process" in run(program, "always")


def test_a_mode_that_does_not_exist_is_named():
    done = python("-c", "from opbuild.dialects import arith", env={"OPBUILD_REHEARSE": "sometimes"})
    assert "OPBUILD_REHEARSE expects listed, always or never, got 'sometimes'" in done.stderr
