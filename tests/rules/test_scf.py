"""scf's regions as Python functions."""

from contextlib import contextmanager

import pytest

import opbuild
from opbuild import BuildError, Region, ir, types
from opbuild._host import rehearsal
from opbuild.dialects import arith, scf, tensor
from tests.support import arguments, assert_ir, built


@contextmanager
def refused(message):
    """The block raises, and leaves the IR as it was."""
    block = ir.InsertionPoint.current.block
    before = len(block.operations)
    with pytest.raises(BuildError, match=message):
        yield
    assert len(block.operations) == before


LOOP = """
func.func @f(%n: index, %x: f32) -> f32 {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %r = scf.for %i = %0 to %n step %1 iter_args(%a = %x) -> f32 {
    %b = arith.addf %a, %a : f32
    scf.yield %b : f32
  }
  return %r : f32
}"""


def double(i, a):
    return arith.addf(a, a)


def chain(n, x):
    zero, one = (arith.constant(each, types.index()) for each in (0, 1))
    loop = scf.ForOperationBuilder().region(double).lower_bound(zero).upper_bound(n).step(one).init_args([x])
    return loop.infer_result().build()


@pytest.mark.parametrize(
    "body",
    [
        lambda n, x: scf.for_(0, n, 1, (x,), double),
        lambda n, x: scf.for_(0, n, 1, [x], body=lambda i, a: [double(i, a)]),
        lambda n, x: scf.for_(0, n, 1, init_args=[x], body=lambda i, a: scf.yield_([double(i, a)])),
        chain,
    ],
)
def test_every_spelling_of_a_loop_gives_the_same_ir(body):
    assert_ir(built(body, "index", "f32"), LOOP)


def test_a_loop_always_returns_a_tuple():
    with arguments("f32", "i8") as (x, y):
        assert scf.for_(0, 4, 1, lambda i: None) == scf.for_(0, 4, 1, body=lambda i: scf.yield_()) == ()
        for carried in ((), (x,), (x, y)):
            results = scf.for_(0, 4, 1, carried, lambda i, *rest: rest)
            assert type(results) is tuple
            assert [each.type for each in results] == [each.type for each in carried]


def test_integer_bounds_take_the_type_of_the_others():
    assert_ir(
        built(lambda n: scf.for_(1, n, 1, lambda i: None), "i32"),
        "func.func @f(%n: i32) { %1 = arith.constant 1 : i32 scf.for %i = %1 to %n step %1 : i32 {} return }",
    )


def test_branches_take_their_results_from_their_bodies():
    def body(p, i, x, y):
        scf.if_(p, lambda: None)
        (a,) = scf.if_(p, lambda: x, lambda: y)
        (b,) = scf.index_switch(i, [2, 5], lambda: a, [lambda: x, lambda: y])
        return scf.execute_region(lambda: (b, i))

    expected = """
    func.func @f(%p: i1, %i: index, %x: f32, %y: f32) -> (f32, index) {
      scf.if %p {}
      %a = scf.if %p -> f32 { scf.yield %x : f32 } else { scf.yield %y : f32 }
      %b = scf.index_switch %i -> f32
        case 2 { scf.yield %x : f32 } case 5 { scf.yield %y : f32 } default { scf.yield %a : f32 }
      %c:2 = scf.execute_region -> (f32, index) { scf.yield %b, %i : f32, index }
      return %c#0, %c#1 : f32, index
    }"""
    assert_ir(built(body, "i1", "index", "f32", "f32"), expected)


def test_while_passes_on_what_follows_the_condition():
    expected = """
    func.func @f(%p: i1, %x: f32, %n: i8) -> (i8, f32) {
      %r:2 = scf.while (%a = %x) : (f32) -> (i8, f32) { scf.condition(%p) %n, %a : i8, f32 }
      do { ^bb0(%m: i8, %b: f32): scf.yield %b : f32 }
      return %r#0, %r#1 : i8, f32
    }"""
    assert_ir(built(lambda p, x, n: scf.while_([x], lambda a: (p, n, a), lambda m, b: b), "i1", "f32", "i8"), expected)


def test_parallel_reduces_values_of_different_types():
    def body(n, x):
        return scf.parallel([0], [n], [1], [x, n], lambda i: scf.reduce([x, i], [arith.addf, arith.muli]))

    expected = """
    func.func @f(%n: index, %x: f32) -> (f32, index) {
      %0 = arith.constant 0 : index
      %1 = arith.constant 1 : index
      %r:2 = scf.parallel (%i) = (%0) to (%n) step (%1) init (%x, %n) -> (f32, index) {
        scf.reduce(%x, %i : f32, index)
          { ^bb0(%a: f32, %b: f32): %c = arith.addf %a, %b : f32 scf.reduce.return %c : f32 },
          { ^bb0(%a: index, %b: index): %c = arith.muli %a, %b : index scf.reduce.return %c : index }
      }
      return %r#0, %r#1 : f32, index
    }"""
    assert_ir(built(body, "index", "f32"), expected)


def test_forall_writes_slices_of_its_outputs():
    def body(n, piece, whole):
        def write(i, out):
            scf.forall_in_parallel(lambda: tensor.parallel_insert_slice(piece, out, [i], [2]))

        return scf.forall([0], [n], [2], [whole], write)

    expected = """
    func.func @f(%n: index, %p: tensor<2xf32>, %w: tensor<?xf32>) -> tensor<?xf32> {
      %r = scf.forall (%i) = (0) to (%n) step (2) shared_outs(%o = %w) -> tensor<?xf32> {
        scf.forall.in_parallel {
          tensor.parallel_insert_slice %p into %o[%i] [2] [1] : tensor<2xf32> into tensor<?xf32>
        }
      }
      return %r : tensor<?xf32>
    }"""
    assert_ir(built(body, "index", "tensor<2xf32>", "tensor<?xf32>"), expected)


MISTAKES = {
    r"scf.for: region expects a function of 2 block arguments \(index, f32\)": lambda p, n, x: scf.for_(
        0, n, 1, [x], lambda i: x
    ),
    r"scf.for: region must yield \(f32\), got \(index\)": lambda p, n, x: scf.for_(0, n, 1, [x], lambda i, a: i),
    r"scf.for: region must yield \(f32\), got \(\)": lambda p, n, x: scf.for_(0, n, 1, [x], lambda i, a: None),
    r"must yield \(\), got \(f32\)": lambda p, n, x: scf.for_(0, n, 1, lambda i: scf.yield_([x])),
    r"expects block arguments \(index\), got \(\)": lambda p, n, x: scf.for_(0, n, 1, Region([], lambda: None)),
    "scf.for: region expects one block, got 0": lambda p, n, x: scf.for_(0, n, 1, Region()),
    "scf.for: missing region": lambda p, n, x: scf.for_(0, n, 1, [x]),
    "step expects a positive number, got 0": lambda p, n, x: scf.for_(1, 2, 0, lambda i: None),
    "scf.for: upper_bound can't be made a constant": lambda p, n, x: scf.for_(0, 2**64, 1, lambda i: None),
    "scf.for: upper_bound expects a value": lambda p, n, x: scf.for_(0, True, 1, lambda i: None),
    "scf.for: step expects index": lambda p, n, x: scf.for_(n, n, p, lambda i: None),
    r"results expects \(\), as init_args gives": lambda p, n, x: scf.for_(n, n, n, lambda i: x, results=[x.type]),
    "else_region is needed": lambda p, n, x: scf.if_(p, lambda: x),
    r"else_region must yield \(f32\), got \(index\)": lambda p, n, x: scf.if_(p, lambda: x, lambda: n),
    "before must yield an i1 condition": lambda p, n, x: scf.while_([x], lambda a: a, lambda: x),
    r"after must yield \(f32\), got \(\)": lambda p, n, x: scf.while_([x], lambda a: p, lambda: None),
    "case_regions expects 2 bodies": lambda p, n, x: scf.index_switch(n, [0, 1], lambda: x, [lambda: x]),
    r"case_regions\[0\] must yield \(f32\)": lambda p, n, x: scf.index_switch(n, [0], lambda: x, [lambda: n]),
    "cases can't hold": lambda p, n, x: scf.index_switch(n, [2**63 - 1], lambda: x, [lambda: x]),
    "upper_bound expects 1 entries": lambda p, n, x: scf.parallel([0], [4, 4], [1], lambda i: None),
    "reductions expects 1 bodies": lambda p, n, x: scf.parallel([0], [4], [1], [x], lambda i: x),
    r"reductions\[0\] must yield \(f32\)": lambda p, n, x: scf.parallel(
        [0], [4], [1], [x], lambda i: scf.reduce([x], [lambda a, b: n])
    ),
    "step expects positive steps": lambda p, n, x: scf.forall([0], [4], [0], lambda i: None),
    "scf.forall: region must yield nothing": lambda p, n, x: scf.forall([0], [4], [1], lambda i: x),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_refused_and_leaves_nothing_behind(message):
    with arguments("i1", "index", "f32") as values, refused(message):
        MISTAKES[message](*values)


def test_a_wrong_yield_is_refused_after_a_right_one_of_the_same_signature():
    with arguments("index", "f32") as (n, x):
        scf.for_(n, n, n, [x], lambda i, a: a)
        with refused("must yield"):
            scf.for_(n, n, n, [x], lambda i, a: i)


def test_an_exception_in_a_body_takes_the_constants_with_it():
    with arguments():
        with pytest.raises(ZeroDivisionError):
            scf.for_(0, 4, 1, lambda i: 1 / 0)
        assert len(ir.InsertionPoint.current.block.operations) == 0


def test_a_yield_is_held_to_a_loop_that_the_bindings_made():
    with arguments("index", "f32") as (n, x), ir.Location.unknown():
        loop = ir.Operation.create("scf.for", [x.type], [n, n, n, x], regions=1)
        with ir.InsertionPoint(loop.regions[0].blocks.append(n.type, x.type)):
            with refused(r"scf.yield: results expects \(f32\) in scf.for, got \(index\)"):
                scf.yield_([n])
            scf.yield_([x])
        assert loop.operation.verify()


def test_loops_and_branches_need_no_rehearsal(monkeypatch):
    monkeypatch.delattr(rehearsal, "rehearse")

    def body(p, x):
        (y,) = scf.for_(0, 4, 1, [x], lambda i, a: scf.if_(p, lambda: a, lambda: x))
        return scf.while_([y], lambda a: scf.condition(p, [a]), lambda a: scf.yield_([a]))

    assert built(body, "i1", "f32").operation.verify()


def test_the_constants_go_where_the_loop_goes():
    with opbuild.module() as module:
        pass
    scf.for_(0, 4, 2, lambda i: None, ip=ir.InsertionPoint(module.body))
    assert [each.operation.name for each in module.body] == ["arith.constant"] * 3 + ["scf.for"]
