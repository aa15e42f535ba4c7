"""A GPT-2 decoder with a cache of keys and values. With opbuild's plugin, mypy follows every shape in it."""

from collections.abc import Mapping
from typing import Any, Literal, NewType, TypeVar

import numpy as np

import opbuild
from opbuild import F32, I64, Sum, Tensor, arrays, attributes, ir
from opbuild.dialects import arith, math

Seq = NewType("Seq", int)
Past = NewType("Past", int)
Vocab = NewType("Vocab", int)
Positions = NewType("Positions", int)
Hidden = NewType("Hidden", int)
Layers = TypeVar("Layers")
Length = TypeVar("Length")
Weight = TypeVar("Weight", bound=ir.Value)
Width = Literal[768]
Rows = Tensor[F32, Seq, Width]
Logits = Tensor[F32, Seq, Vocab]
Cache = Tensor[F32, Literal[2], Literal[12], Length, Literal[64]]  # One layer's keys and values, for each head
Caches = Tensor[F32, Layers, Literal[2], Literal[12], Length, Literal[64]]


def build(weights: Mapping[str, np.ndarray[Any, Any]], layers: int) -> ir.Module:
    """A module whose @decode gives the logits of the token that follows each new one, and the longer caches."""

    def weight(name: str, annotation: type[Weight]) -> Weight:
        return opbuild.narrow(arith.constant(attributes.resource(name, weights[name])), annotation)

    def norm(x: Rows, name: str) -> Rows:
        gain, bias = weight(f"{name}.weight", Tensor[F32, Width]), weight(f"{name}.bias", Tensor[F32, Width])
        centred = x - arrays.mean(x, axis=-1, keepdims=True)
        return centred / math.sqrt(arrays.mean(centred**2, axis=-1, keepdims=True) + 1e-5) * gain + bias

    def project(x: Tensor[F32, Seq, Length], w: Tensor[F32, Length, Width], name: str) -> Rows:
        return x @ w + weight(f"{name}.bias", Tensor[F32, Width])

    def attend(x: Rows, old: Cache[Past], name: str) -> tuple[Rows, Cache[Sum[Past, Seq]]]:
        seq, past = arrays.sizes(x)[0], arrays.sizes(old)[2]
        fused = x @ weight(f"{name}.c_attn.weight", Tensor[F32, Width, Literal[2304]])
        fused += weight(f"{name}.c_attn.bias", Tensor[F32, Literal[2304]])
        qkv = arrays.permute_dims(arrays.reshape(fused, [seq, 3, 12, 64]), [1, 2, 0, 3])
        cache = arrays.concat([old, qkv[1:]], axis=2)
        scores = arrays.einsum("hsd,htd->hst", qkv[0], cache[0]) / 8.0
        positions = arrays.arange(past + seq, I64)
        visible = arrays.less_equal(positions, positions[past:, None])
        heads = arrays.softmax(arrays.where(visible, scores, -np.inf), axis=-1) @ cache[1]
        merged = arrays.reshape(arrays.permute_dims(heads, [1, 0, 2]), [seq, -1])
        return project(merged, weight(f"{name}.c_proj.weight", Tensor[F32, Width, Width]), f"{name}.c_proj"), cache

    def feed_forward(x: Rows, name: str) -> Rows:
        h = x @ weight(f"{name}.c_fc.weight", Tensor[F32, Width, Hidden])
        h += weight(f"{name}.c_fc.bias", Tensor[F32, Hidden])
        gelu = 0.5 * h * (1.0 + math.tanh(0.7978845608 * (h + 0.044715 * h**3)))
        return project(gelu, weight(f"{name}.c_proj.weight", Tensor[F32, Hidden, Width]), f"{name}.c_proj")

    def decode(ids: Tensor[I64, Seq], old: Caches[int, Past]) -> tuple[Logits, Caches[Any, Sum[Past, Seq]]]:
        seq, past = arrays.sizes(ids)[0], arrays.sizes(old)[3]
        words = weight("wte.weight", Tensor[F32, Vocab, Width])
        x = arrays.take(words, ids, axis=0) + weight("wpe.weight", Tensor[F32, Positions, Width])[past : past + seq]
        caches = []
        for layer in range(layers):
            attended, cache = attend(norm(x, f"h.{layer}.ln_1"), old[layer], f"h.{layer}.attn")
            x += attended
            x += feed_forward(norm(x, f"h.{layer}.ln_2"), f"h.{layer}.mlp")
            caches.append(cache)
        return arrays.einsum("sw,vw->sv", norm(x, "ln_f"), words), arrays.stack(caches)

    with opbuild.module() as module:
        opbuild.function(decode)
    return module
