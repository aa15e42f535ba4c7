"""examples/gpt2.py on small random weights. tests/plugin has what mypy makes of it."""

import numpy as np
import pytest

from opbuild import jit
from tests.examples import gpt2_reference as reference

LAYERS = 2


def random_weights():
    layer = {"ln_1": [768], "ln_2": [768], "attn.c_attn": [768, 2304], "attn.c_proj": [768, 768]}
    layer |= {"mlp.c_fc": [768, 24], "mlp.c_proj": [24, 768]}
    shapes = {f"h.{number}.{name}": shape for number in range(LAYERS) for name, shape in layer.items()}
    random, weights = np.random.default_rng(0), {}
    for name, shape in (shapes | {"ln_f": [768], "wte": [37, 768], "wpe": [9, 768]}).items():
        weights[f"{name}.weight"] = random.standard_normal(shape, np.float32) * (0.05 if len(shape) > 1 else 1)
        weights[f"{name}.bias"] = random.standard_normal(shape[-1], np.float32) * 0.1
    return weights


def test_it_agrees_with_numpy():
    weights, steps = random_weights(), [[5, 36, 0], [7], [1, 1, 20, 3]]
    decode = reference.compiled(weights, LAYERS)
    expected = reference.logits(weights, LAYERS, [each for step in steps for each in step])
    np.testing.assert_allclose(reference.in_steps(decode, LAYERS, steps), expected, rtol=0, atol=1e-3)
    for beyond in ([[37]], [[0] * 9, [0]]):
        with pytest.raises(jit.CallError):
            reference.in_steps(decode, LAYERS, beyond)


def test_it_is_short_and_narrows_only_its_weights():
    source = reference.EXAMPLE.read_text()
    assert len(source.splitlines()) <= 80
    assert [line.strip() for line in source.splitlines() if "narrow" in line] == [
        "return opbuild.narrow(arith.constant(attributes.resource(name, weights[name])), annotation)"
    ]
