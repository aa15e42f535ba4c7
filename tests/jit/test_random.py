"""Random programs, on right and on wrong sizes, give NumPy's result or `CallError`, optimised or not."""

import os
import random

import numpy as np
import pytest

import opbuild
from opbuild import DYNAMIC, F64, arrays, jit, types
from opbuild.dialects import arith, math, tensor
from tests.jit.support import schedule

SEEDS = range(int(os.environ.get("JIT_SEEDS", "4")))


def need(holds):
    """NumPy would broadcast or clip where the ops' definitions don't."""
    if not holds:
        raise ValueError


def same(x, y):
    need(x.shape == y.shape)
    return x, y


def inserted(x, y, n):
    need(n >= 0 and len(x) + n <= len(y) and x.shape[1] == y.shape[1])
    return np.concatenate([y[:n], x, y[n + len(x) :]])


def regrouped(x, y, n):
    need(n >= 0)
    return x.reshape(n, y.shape[1])


def window(x, y, n):
    need(n >= 0 and n < len(x) - 1)
    return x[n : n + 2]


def dynamic(x):
    return tensor.cast(x, types.tensor([DYNAMIC] * 2, F64))


# Each step takes two matrices and an index: how it is built, and what NumPy makes of it.
STEPS = {
    "add": (lambda x, y, n: x + y, lambda x, y, n: np.add(*same(x, y))),
    "maximum": (lambda x, y, n: arith.maximumf(x, y), lambda x, y, n: np.maximum(*same(x, y))),
    "square": (lambda x, y, n: x * x - x, lambda x, y, n: x * x - x),
    "tanh": (lambda x, y, n: math.tanh(x * 0.5), lambda x, y, n: np.tanh(x * 0.5)),
    "transpose": (lambda x, y, n: arrays.permute_dims(x), lambda x, y, n: x.T),
    "matmul": (lambda x, y, n: x @ y, lambda x, y, n: x @ y),
    "x @ y.T": (lambda x, y, n: arrays.einsum("ik,jk->ij", x, y), lambda x, y, n: x @ y.T),
    "rows": (
        lambda x, y, n: x - arrays.sum(y, 1, keepdims=True),
        lambda x, y, n: need(len(x) == len(y)) or x - y.sum(1, keepdims=True),
    ),
    "columns": (
        lambda x, y, n: x * arrays.reduce(arith.maximumf, y, -1.0, 0),
        lambda x, y, n: need(x.shape[1] == y.shape[1]) or x * y.max(0, initial=-1),
    ),
    "counting": (
        lambda x, y, n: x + arrays.arange(arrays.sizes(y)[1], F64),
        lambda x, y, n: need(x.shape[1] == y.shape[1]) or x + np.arange(y.shape[1]),
    ),
    "concat": (lambda x, y, n: arrays.concat([x, y], 1), lambda x, y, n: np.concatenate([x, y], 1)),
    "window": (lambda x, y, n: dynamic(tensor.extract_slice(x, [n, 0], [2, arrays.sizes(x)[1]])), window),
    "insert": (lambda x, y, n: tensor.insert_slice(x, y, [n, 0], [arrays.sizes(x)[0], arrays.sizes(y)[1]]), inserted),
    "reshape": (lambda x, y, n: arrays.reshape(x, [n, arrays.sizes(y)[1]]), regrouped),
    "take": (
        lambda x, y, n: x + arrays.take(y, n, 0),
        lambda x, y, n: need(x.shape[1] == y.shape[1]) or x + y[n],
    ),
}


def evaluate(program, side, matrices, n):
    """Each matrix that no step goes on from, and some that one does."""
    values = list(matrices)
    for name, first, second in program:
        values.append(STEPS[name][side](values[first], values[second], n))
    used = {first for _, first, _ in program}
    return [
        each
        for number, each in enumerate(values)
        if number >= len(matrices) and (number not in used or number % 3 == 0)
    ]


def by_numpy(program, matrices, n):
    try:
        return evaluate(program, 1, matrices, n)
    except (ValueError, IndexError):
        return None


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_program(seed):
    draw, numbers = random.Random(seed), np.random.default_rng(seed)
    m, k, n = draw.randint(2, 20), draw.randint(2, 20), draw.randint(0, 2)
    shapes = [(m, k), (k, m), (m, k), (k + 2, k)]
    program = [("add", 0, 2)]
    while len(program) < 10:
        # Recent values are the likelier, which makes chains.
        first, second = (max(draw.choices(range(len(shapes) + len(program)), k=2)) for _ in range(2))
        step = draw.choice(list(STEPS)), first, second
        if by_numpy([*program, step], list(map(np.zeros, shapes)), n) is not None:
            program.append(step)
    with opbuild.module():
        inputs = [*[types.tensor([DYNAMIC] * 2, F64)] * len(shapes), types.index()]
        function = opbuild.function(*inputs, name="f")(lambda *given: evaluate(program, 0, given[:-1], given[-1]))
    runs, outcomes = [jit.compile(function), jit.compile(function, schedule=schedule())], set()
    for turn in range(60):
        changed = [
            [max(size + draw.choice([-2, -1, 1]), 1) if turn and draw.random() < 0.15 else size for size in shape]
            for shape in shapes
        ]
        matrices, index = (
            [numbers.uniform(-1, 1, shape) for shape in changed],
            n if turn % 4 < 3 else draw.randint(-3, 25),
        )
        expected = by_numpy(program, matrices, index)
        outcomes.add(expected is None)
        for run in runs:
            if expected is None:
                with pytest.raises(jit.CallError):
                    run(*matrices, index)
                continue
            results = run(*matrices, index)
            for actual, wanted in zip(results if isinstance(results, tuple) else [results], expected, strict=True):
                assert (np.shape(actual), np.result_type(actual)) == (np.shape(wanted), np.result_type(wanted)), program
                np.testing.assert_allclose(actual, wanted, rtol=1e-7, atol=1e-9, err_msg=str(program))
    assert outcomes == {True, False}
