"""The example kernels, lowered by upstream's passes and run by upstream's ExecutionEngine, against NumPy."""

import inspect
import re

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from examples import attention, convolution, jit, tiled_matmul, typed_attention
from opbuild.jit import compile as compile_function
from tests.support import ROOT, mypy


def random(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, dtype=np.float32)


def assert_close(actual, expected):
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(("length", "heads", "depth"), [(5, 3, 4), (1, 1, 2)])
def test_attention_matches_numpy_for_any_batch(length, heads, depth):
    run = jit.compile_function(attention.build(length, heads, depth), "attention")
    # The large scale would overflow a softmax that didn't subtract each row's peak.
    for batch, scale in ((1, 1), (3, 1), (2, 30)):
        q, k, v = (random(batch, length, heads, depth, seed=seed) for seed in range(3))
        q *= scale
        scores = np.einsum("bihd,bjhd->bhij", q.astype(float), k) / np.sqrt(depth)
        weights = np.exp(scores) / np.exp(scores).sum(axis=-1, keepdims=True)
        expected = np.einsum("bhij,bjhd->bihd", weights, v).reshape(batch, length, -1)
        assert_close(run(*(x.reshape(batch, length, -1) for x in (q, k, v))), expected)


def test_typed_attention_matches_numpy():
    run = compile_function(typed_attention.build(), "attention")
    q, k, v = random(2, 3, 8) * 30, random(2, 5, 8), random(2, 5, 4)
    weights = np.exp(q.astype(float) @ k.transpose(0, 2, 1) / np.sqrt(8))
    assert_close(run(q, k, v), weights / weights.sum(axis=-1, keepdims=True) @ v)


def test_mypy_holds_typed_attention_to_its_dimensions(tmp_path):
    source = (ROOT / "examples" / "typed_attention.py").read_text()
    mistakes = {"transpose(k))": "k)", "matmul(softmax(scaled), v)": "matmul(v, softmax(scaled))"}
    for number, (right, wrong) in enumerate(mistakes.items()):
        (tmp_path / f"wrong{number}.py").write_text(source.replace(right, wrong))
    assert {each.file for each in mypy(".", cwd=tmp_path)} == {"wrong0.py", "wrong1.py"}


def test_attention_is_short():
    assert len(inspect.getsourcelines(attention.attention)[0]) <= 50


@pytest.mark.parametrize(("stride", "padding"), [(1, 0), (2, 1), (3, 2)])
def test_convolution_matches_numpy(stride, padding):
    images, filters = random(2, 7, 9, 3), random(3, 2, 3, 4)
    run = jit.compile_function(convolution.build([2, 7, 9, 3], [3, 2, 3, 4], stride, padding), "convolution")
    padded = np.pad(images, [(0, 0), (padding, padding), (padding, padding), (0, 0)])
    windows = sliding_window_view(padded, (3, 2), axis=(1, 2))[:, ::stride, ::stride]
    assert_close(run(images, filters), np.einsum("nyxcij,ijcf->nyxf", windows, filters))


def test_tiled_matmul_matches_numpy_on_whole_and_partial_tiles():
    run = jit.compile_function(tiled_matmul.build(tile=4), "tiled_matmul")
    for m, k, n in ((8, 4, 12), (7, 9, 5), (1, 1, 1), (2, 0, 3)):
        a, b = random(m, k), random(k, n, seed=1)
        assert_close(run(a, b), a @ b)


def test_jit_leaves_the_module_and_refuses_a_wrong_shape():
    module = attention.build(2, 1, 2)
    before = str(module)
    run = jit.compile_function(module, "attention")
    assert str(module) == before
    with pytest.raises(ValueError, match=r"tensor<\?x2x2xf32>, got one of shape \(1, 3, 2\)"):
        run(*[random(1, 3, 2)] * 3)


def test_the_examples_type_check_without_escapes(tmp_path):
    names = ("attention", "typed_attention", "convolution", "tiled_matmul", "jit")
    paths = [ROOT / "examples" / f"{name}.py" for name in names]
    assert mypy(*paths, cwd=tmp_path) == []
    assert not [path for path in paths if re.search(r"\bcast\(|type: ignore", path.read_text())]
