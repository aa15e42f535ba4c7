"""examples/gpt2.py on the weights of distilgpt2."""

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

from tests.examples import gpt2_reference as reference

LAYERS = 6
# "The quick brown fox jumps over the lazy dog. The quick brown fox jumps over the lazy"
SENTENCE = [2068, 7586, 21831, 18045, 625, 262, 16931]
STEPS, DOG = [[464, *SENTENCE, 3290, 13], [383], SENTENCE], 3290


def test_it_agrees_with_numpy_and_ends_the_sentence():
    file = load_file(hf_hub_download("distilbert/distilgpt2", "model.safetensors"))
    weights = {name.removeprefix("transformer."): array for name, array in file.items()}
    actual = reference.in_steps(reference.compiled(weights, LAYERS), LAYERS, STEPS)
    expected = reference.logits(weights, LAYERS, [each for step in STEPS for each in step])
    print(f"largest error: {abs(actual - expected).max():.1e}")
    np.testing.assert_allclose(actual, expected, rtol=0, atol=2e-3)
    assert actual[-1].argmax() == DOG
