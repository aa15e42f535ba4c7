"""What forks and what doesn't. Each program runs in a process of its own, which counts its forks."""

from tests.support import python

PRELUDE = """
import os, threading
import opbuild, opbuild.lift
from opbuild import BuildError, UntypedBuilder, ir, types
from opbuild.dialects import arith, func, scf, sparse_tensor, tensor
from tests.support import MAJOR, arguments, built

forks = []
os.register_at_fork(before=lambda: forks.append(1))
"""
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


def test_a_guard_needs_no_fork_and_holds_beside_a_thread():
    program = """
threading.Thread(target=threading.Event().wait, daemon=True).start()
with arguments("tensor<4xf32>") as (x,):
    try:
        sparse_tensor.values(x)
    except opbuild.VerificationError as error:
        print(error, len(forks))
"""
    assert run(program) == "sparse_tensor.values: tensor expects a tensor with a sparse encoding, got tensor<4xf32> 0"


def test_always_turns_any_crash_into_an_error(tmp_path):
    program = f"""
def refusal(action):
    try:
        action()
    except opbuild.VerificationError as error:
        return "would crash" in str(error)

with arguments("tensor<2xf32>") as (x,):
    view = tensor.RankOperationBuilder().tensor(x).build()
    {CRASHING}
    func.return_()
    print("tensor.rank" in str(view))
    print(refusal(lambda: opbuild.emit(ir.InsertionPoint.current.block.owner, {str(tmp_path / "out.mlir")!r})))
"""
    assert run(program, "always").split() == ["True"] * 2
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
