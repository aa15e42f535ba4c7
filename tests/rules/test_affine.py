"""affine's loops, conditions and accesses."""

import pytest

from opbuild import BuildError, ir
from opbuild.dialects import affine, arith
from tests.support import arguments, assert_ir, built, only_22


def nonnegative():
    return ir.Attribute.parse("affine_set<(d0) : (d0 >= 0)>")


def test_bounds_are_numbers_symbols_dimensions_or_maps():
    def body(n, buffer, x):
        def row(i, total):
            affine.for_((lambda i: i + 1, [i]), 8, 1, lambda j: affine.store(x, buffer, [i, j]))
            return affine.for_(
                i, n, 2, (total,), lambda j, a: arith.addf(a, affine.load(buffer, [j], lambda j: (j, 0)))
            )

        return affine.for_(0, n, 1, (x,), row)

    expected = """
    func.func @f(%n: index, %m: memref<8x8xf32>, %x: f32) -> f32 {
      %r = affine.for %i = 0 to %n iter_args(%t = %x) -> f32 {
        affine.for %j = affine_map<(d0) -> (d0 + 1)>(%i) to 8 { affine.store %x, %m[%i, %j] : memref<8x8xf32> }
        %s = affine.for %j = affine_map<(d0) -> (d0)>(%i) to %n step 2 iter_args(%a = %t) -> f32 {
          %v = affine.load %m[%j, 0] : memref<8x8xf32>
          %b = arith.addf %a, %v : f32
          affine.yield %b : f32
        }
        affine.yield %s : f32
      }
      return %r : f32
    }"""
    assert_ir(built(body, "index", "memref<8x8xf32>", "f32"), expected)


def test_if_takes_its_results_from_its_bodies():
    expected = """
    func.func @f(%n: index, %x: f32, %y: f32) -> f32 {
      %r = affine.if affine_set<(d0) : (d0 >= 0)>(%n) -> f32 { affine.yield %x : f32 } else { affine.yield %y : f32 }
      return %r : f32
    }"""
    module = built(lambda n, x, y: affine.if_([n], nonnegative(), lambda: x, lambda: y), "index", "f32", "f32")
    assert_ir(module, expected)


@only_22
def test_parallel_reduces_what_its_body_returns():
    def body(n, x):
        kinds = [affine.AtomicRMWKind.ADDF]
        return affine.parallel([n], lambda: (0, 0), lambda *, n: (n, 8), [1, 2], lambda i, j: x, kinds)

    expected = """
    func.func @f(%n: index, %x: f32) -> f32 {
      %r = affine.parallel (%i, %j) = (0, 0) to (symbol(%n), 8) step (1, 2) reduce ("addf") -> f32 {
        affine.yield %x : f32
      }
      return %r : f32
    }"""
    assert_ir(built(body, "index", "f32"), expected)


MISTAKES = {
    r"region must yield \(f32\), got \(index\)": lambda n, m, x: affine.for_(0, n, 1, [x], lambda i, a: i),
    "region expects a function of 1 block arguments": lambda n, m, x: affine.for_(0, n, 1, lambda: None),
    "step expects a positive number, got 0": lambda n, m, x: affine.for_(0, n, 0, lambda i: None),
    "upper_bound expects a 64-bit integer": lambda n, m, x: affine.for_(0, 2.5, 1, lambda i: None),
    "upper_bound_operands expects 2 values": lambda n, m, x: affine.for_(0, (lambda a, b: a, [n]), 1, lambda i: None),
    "upper_bound_map expects a result": lambda n, m, x: affine.for_(0, (lambda: (), []), 1, lambda i: None),
    "affine.load: indices expects 2 values": lambda n, m, x: affine.load(m, [n]),
    "affine.store: map expects 2 results": lambda n, m, x: affine.store(x, m, [n], lambda i: i),
    "affine.min: map expects a result": lambda n, m, x: affine.min([], lambda: ()),
    "affine.if: operand_0 expects 1 values": lambda n, m, x: affine.if_([], nonnegative(), lambda: None),
    "else_region is needed": lambda n, m, x: affine.if_([n], nonnegative(), lambda: x),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_refused_and_leaves_nothing_behind(message):
    with arguments("index", "memref<8x8xf32>", "f32") as values:
        with pytest.raises(BuildError, match=message):
            MISTAKES[message](*values)
        assert len(ir.InsertionPoint.current.block.operations) == 0


def test_a_yield_is_held_to_a_parent_that_the_bindings_made():
    with arguments("index", "f32") as (n, x), ir.Location.unknown():
        parent = ir.Operation.create("affine.if", [x.type], [n], {"condition": nonnegative()}, regions=2)
        with (
            ir.InsertionPoint(parent.regions[0].blocks.append()),
            pytest.raises(BuildError, match=r"operands expects \(f32\) in affine.if, got \(\)"),
        ):
            affine.yield_()
