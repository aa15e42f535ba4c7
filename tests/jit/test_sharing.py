"""A tensor is a value: a write to one changes no other, whichever loops, branches and calls they came through."""

import itertools
import os
import random
import re
from functools import partial
from typing import Any

import numpy as np
import pytest

import opbuild
from opbuild import DYNAMIC, I32, BuildError, Index, Tensor, arrays, ir, jit, types
from opbuild.dialects import affine, arith, bufferization, cf, linalg, scf, tensor
from tests.jit.support import compiled, schedule

SEEDS = range(int(os.environ.get("JIT_SEEDS", "6")))


class Computed:
    """What each step gives. It takes two arrays of four numbers, and one with bodies gives two."""

    def __init__(self, n):
        self.n = n

    def add(self, x, y):
        return x + y

    def insert(self, x, y):
        return np.array([y[1] + 1, *x[1:]], np.int32)

    def insert_slice(self, x, y):
        return np.array([*x[:2], *y[1:3]], np.int32)

    def accumulate(self, x, y):
        return x + y + y

    def fill(self, x, y):
        return np.full(4, 7, np.int32)

    def constant(self, x, y):
        return np.arange(4, dtype=np.int32)

    def reshape(self, x, y):
        return x

    def select(self, x, y):
        return x if self.n > 1 else y

    def call(self, pair, body):
        return body(*pair)

    region = call

    def branch(self, pair, first, second):
        return (first if self.n > 1 else second)(*pair)

    def switch(self, pair, first, second):
        return (first if self.n == 1 else second)(*pair)

    block_branch = branch

    def loop(self, pair, body, turns=None):
        for _ in range(self.n if turns is None else turns):
            pair = body(*pair)
        return pair

    while_loop = block_loop = loop

    def function_loop(self, pair, body):
        return self.loop(pair, partial(body, *pair))

    def affine_loop(self, pair, body):
        return self.loop(pair, body, 2)


class Built:
    """The same steps, as ops."""

    def __init__(self, module, n):
        self.module, self.n, self.names = module, n, itertools.count()

    def like(self, x, value):
        return value if value.type == x.type else tensor.cast(value, x.type)

    def below(self, turn):
        return arith.cmpi(turn, self.n, arith.CmpIPredicate.SLT)

    def add(self, x, y):
        return x + y

    def insert(self, x, y):
        return tensor.insert(y[1] + 1, x, [0])

    def insert_slice(self, x, y):
        return tensor.insert_slice(tensor.extract_slice(y, [1], [2]), x, [2], [2])

    def accumulate(self, x, y):
        return linalg.generic([y], [x], [lambda i: i] * 2, ["parallel"], lambda a, b: b + a + a)[0]

    def fill(self, x, y):
        return linalg.fill([7], [x])

    def constant(self, x, y):
        return self.like(x, arith.constant(np.arange(4, dtype=np.int32)))

    def reshape(self, x, y):
        return self.like(x, arrays.reshape(arrays.reshape(x, [2, 2]), [4]))

    def select(self, x, y):
        return arith.select(self.below(1), x, y)

    def call(self, pair, body):
        def callee(x, y, n):
            outer, self.n = self.n, n
            results, self.n = body(x, y), outer
            return results

        with ir.InsertionPoint.at_block_begin(self.module.body):
            function = opbuild.function(pair[0].type, pair[1].type, Index, name=f"g{next(self.names)}")(callee)
        return function(*pair, self.n)

    def region(self, pair, body):
        return scf.execute_region(lambda: body(*pair))

    def branch(self, pair, first, second):
        return scf.if_(self.below(1), lambda: first(*pair), lambda: second(*pair))

    def switch(self, pair, first, second):
        return scf.index_switch(self.n, [1], lambda: second(*pair), [lambda: first(*pair)])

    def loop(self, pair, body):
        return scf.for_(0, self.n, 1, pair, lambda _, x, y: body(x, y))

    def affine_loop(self, pair, body):
        return affine.for_(0, 2, 1, pair, lambda _, x, y: body(x, y))

    def while_loop(self, pair, body):
        start = [arith.constant(0, Index), *pair]
        return scf.while_(start, lambda i, x, y: (self.below(i), i, x, y), lambda i, x, y: (i + 1, *body(x, y)))[1:]

    def blocks(self, body, x, y):
        head, turn, done = opbuild.add_block([Index, x.type, y.type]), opbuild.add_block(), opbuild.add_block()
        cf.br([arith.constant(0, Index), x, y], dest=head)
        i, *carried = map(opbuild.narrow, head.arguments, [Index, *[Tensor[I32, Any]] * 2])
        with ir.InsertionPoint(head):
            cf.cond_br(self.below(i), [], [], true_dest=turn, false_dest=done)
        with ir.InsertionPoint(turn):
            cf.br([i + 1, *body(*carried)], dest=head)
        return carried

    def block_branch(self, pair, *bodies):
        def blocks(x, y):
            arms, done = [opbuild.add_block() for _ in bodies], opbuild.add_block([x.type, y.type])
            cf.cond_br(self.below(1), [], [], true_dest=arms[0], false_dest=arms[1])
            for arm, body in zip(arms, bodies, strict=True):
                with ir.InsertionPoint(arm):
                    cf.br(body(x, y), dest=done)
            x, y = (opbuild.narrow(each, Tensor[I32, Any]) for each in done.arguments)
            return x, y

        return self.call(pair, blocks)

    def block_loop(self, pair, body):
        return self.region(pair, partial(self.blocks, body))

    def function_loop(self, pair, body):
        return self.call(pair, lambda x, y: self.blocks(partial(body, x, y), x, y))


PLAIN = ["add", "insert", "insert", "insert_slice", "accumulate", "fill", "constant", "reshape", "select"]
NESTED = {
    "call": 1,
    "region": 1,
    "branch": 2,
    "switch": 2,
    "loop": 1,
    "affine_loop": 1,
    "while_loop": 1,
    "block_branch": 2,
    "block_loop": 1,
    "function_loop": 1,
}
# A function can't see the values around it, so its body has so many.
APART = {"call": 2, "block_branch": 2, "function_loop": 4}


def drawn(draw, count, depth):
    """Steps on so many values and their own results, and which two of them all are given back."""
    steps = []
    for _ in range(draw.randint(2, 5) if depth == 0 else draw.randint(0, 3)):
        name = draw.choice([*NESTED] if draw.random() < (0.6, 0.25, 0)[depth] else PLAIN)
        seen = APART.get(name, count + 2)
        steps.append((name, pick(draw, count), [drawn(draw, seen, depth + 1) for _ in range(NESTED.get(name, 0))]))
        count += 2 if name in NESTED else 1
    return steps, pick(draw, count)


def pick(draw, count):
    """Recent values are the likelier."""
    return [max(draw.choices(range(count), k=3)) for _ in range(2)]


def run(side, steps, values):
    values = list(values)
    for name, positions, bodies in steps:
        pair, outer = tuple(values[each] for each in positions), [] if name in APART else values[:]
        functions = [lambda *given, body=body, outer=outer: give(side, body, [*outer, *given]) for body in bodies]
        values += getattr(side, name)(pair, *functions) if bodies else [getattr(side, name)(*pair)]
    return values


def give(side, body, values):
    values = run(side, body[0], values)
    return [values[each] for each in body[1]]


def agrees(steps, shown, size=4, **options):
    def results(side, x, y):
        values = run(side, steps, [x, y])
        return [values[each] for each in shown]

    with opbuild.module() as module:
        vector = types.tensor([size], I32)
        opbuild.function(vector, vector, Index, name="f")(lambda x, y, n: results(Built(module, n), x, y))
    function, given = jit.compile(module, "f", **options), [[1, 2, 3, 4], [10, 20, 30, 40]]
    for n in range(4):
        x, y = np.array(given, np.int32)
        expected = [each.tolist() for each in results(Computed(n), x, y)]
        assert ([each.tolist() for each in function(x, y, n)], [x.tolist(), y.tolist()]) == (expected, given), steps


# Each has two more values than its op sees, and gives back two of them all.
BODIES = {
    "its arguments": lambda seen: ([], [seen, seen + 1]),
    "one sum twice": lambda seen: ([("insert", [seen, seen], []), ("add", [seen + 2, seen + 1], [])], [seen + 3] * 2),
    "a sum and its view": lambda seen: ([("add", [0, 1], []), ("reshape", [seen + 2] * 2, [])], [seen + 2, seen + 3]),
    "a constant": lambda seen: ([("insert", [seen, seen], []), ("constant", [0, 0], [])], [seen + 3, seen + 2]),
}


@pytest.mark.parametrize("name", NESTED)
def test_a_write_to_one_result_changes_no_other(name):
    steps, shown = [], []
    for body in BODIES.values():
        count = 2 + 3 * len(steps) // 2
        steps += [(name, [0, 1], [body(APART.get(name, count + 2) - 2)] * NESTED[name])]
        steps += [("insert", [count, count + 1], [])]
        shown += [count + 1, count + 2]
    agrees(steps, shown)


def test_a_calls_result_lends_its_shape_and_keeps_its_elements():
    agrees([("call", [0, 1], [([("add", [0, 1], [])], [2, 1])]), ("fill", [2, 2], [])], [2, 4])


def test_an_argument_is_returned_beside_a_choice_of_it():
    agrees([("select", [0, 1], []), ("add", [2, 2], [])], [3, 0])


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_program(seed):
    draw = random.Random(seed)
    steps, shown = drawn(draw, 2, 0)
    options = {"schedule": schedule()} if seed % 3 == 0 else {}
    agrees(steps, [*shown, draw.randrange(len(steps) + 2)], DYNAMIC if seed % 2 else 4, **options)


def test_a_loop_that_works_in_place_copies_nothing():
    with opbuild.module():

        @opbuild.function
        def f(n: Index):
            def both(i, x, y):
                return tensor.insert(1, x, [i]), tensor.insert(2, y, [i])

            empty = tensor.empty([n], I32), tensor.empty([n], I32)
            return scf.for_(0, n, 1, empty, lambda _, x, y: scf.for_(0, n, 1, (x, y), both))

    function = jit.compile(f)
    assert [each.tolist() for each in function(2)] == [[1, 1], [2, 2]]
    assert "memref.copy" not in function.optimised_ir


def test_a_buffer_is_freed_right_after_the_call_that_last_reads_it():
    with opbuild.module():

        @opbuild.function
        def first(x: Tensor[I32, int]) -> I32:
            return x[0]

        @opbuild.function
        def f(x: Tensor[I32, int], start: I32):
            total = first(x * x) + start
            return scf.for_(0, 2, 1, (total,), lambda _, step: first(x + step))[0]

    function = jit.compile(f)
    assert function([3, 4], 100) == 115
    assert len(re.findall(r"call @opbuild\.user\.first.*\n *memref\.dealloc", function.optimised_ir)) == 2


def test_a_body_does_not_copy_what_its_callee_only_reads():
    with opbuild.module():

        @opbuild.function
        def at(x: Tensor[I32, int], i: Index) -> I32:
            return tensor.extract_slice(x, [i], [1])[0]

        @opbuild.function
        def f(x: Tensor[I32, int]):
            return tensor.generate([2], I32, lambda i: at(x, 1 - i))

    function = jit.compile(f)
    assert function([3, 4]).tolist() == [4, 3]
    assert function.optimised_ir.count("memref.alloc(") == 1


def test_a_tensor_keeps_the_elements_that_its_memref_had():
    with opbuild.module():

        @opbuild.function
        def f(buffer: opbuild.MemRef[I32, int]):
            x = bufferization.to_tensor(buffer, result=types.tensor([DYNAMIC], I32), restrict=True)
            doubled = x + x
            buffer[0] = 99
            return -doubled, x

    given = np.array([1, 2], np.int32)
    assert [each.tolist() for each in (*jit.compile(f)(given), given)] == [[-2, -4], [1, 2], [99, 2]]


def test_a_tensor_of_no_rank_is_copied_if_it_was_cast_from_one():
    text = """func.func @g(%x: {0}) -> tensor<*xi32> {{
      %any = tensor.cast %x : {0} to tensor<*xi32>
      return %any : tensor<*xi32>
    }}
    func.func @f(%x: tensor<2xi32>) -> tensor<2xi32> {{
      %given = tensor.cast %x : tensor<2xi32> to {0}
      %any = call @g(%given) : ({0}) -> tensor<*xi32>
      %y = tensor.cast %any : tensor<*xi32> to tensor<2xi32>
      return %y : tensor<2xi32>
    }}"""
    assert compiled(text.format("tensor<?xi32>"))([1, 2]).tolist() == [1, 2]
    with pytest.raises(BuildError, match=r"func.return of tensor<\*xi32>, which must be copied: cast it to a rank"):
        compiled(text.format("tensor<*xi32>"))
