"""GPT-2 in NumPy, with no cache, and the comparison of examples/gpt2.py with it."""

import runpy

import numpy as np

from opbuild import jit
from tests.support import ROOT

EXAMPLE = ROOT / "examples" / "gpt2.py"


def logits(weights, layers, ids):
    def norm(x, name):
        scaled = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return scaled * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def dense(x, name):
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    x = weights["wte.weight"][ids] + weights["wpe.weight"][: len(ids)]
    for name in (f"h.{layer}" for layer in range(layers)):
        fused = dense(norm(x, f"{name}.ln_1"), f"{name}.attn.c_attn")
        q, k, v = (each.reshape(-1, 12, 64).swapaxes(0, 1) for each in np.split(fused, 3, -1))
        scores = np.where(np.tri(len(ids), dtype=bool), q @ k.swapaxes(1, 2) / 8, -np.inf)
        powers = np.exp(scores - scores.max(-1, keepdims=True))
        heads = powers / powers.sum(-1, keepdims=True) @ v
        x = x + dense(heads.swapaxes(0, 1).reshape(-1, 768), f"{name}.attn.c_proj")
        h = dense(norm(x, f"{name}.ln_2"), f"{name}.mlp.c_fc")
        x = x + dense(0.5 * h * (1 + np.tanh((2 / np.pi) ** 0.5 * (h + 0.044715 * h**3))), f"{name}.mlp.c_proj")
    return norm(x, "ln_f") @ weights["wte.weight"].T


def compiled(weights, layers):
    return jit.compile(runpy.run_path(str(EXAMPLE))["build"](weights, layers), "decode")


def in_steps(decode, layers, steps):
    """The logits of some runs of tokens, each decoded with the caches of those before it."""
    caches, found = np.zeros((layers, 2, 12, 0, 64), np.float32), []
    for ids in steps:
        part, caches = decode(np.array(ids, np.int64), caches)
        found.append(part)
    assert caches.shape == (layers, 2, 12, sum(map(len, steps)), 64)
    return np.concatenate(found)
