"""Models in several styles. The plugin must find no fault here, and every one of them builds."""

from dataclasses import dataclass
from typing import Any, Final, Generic, NewType, TypeVar, TypeVarTuple, assert_type
from typing import Literal as L

import numpy as np

import opbuild
from opbuild import F32, I1, I64, Index, MemRef, Product, Sum, Tensor, Vector, arrays, checked, narrow
from opbuild.dialects import linalg, math, scf, tensor, vector

Batch = NewType("Batch", int)
Seq = NewType("Seq", int)
Past = NewType("Past", int)
Groups = NewType("Groups", int)
Half = NewType("Half", int)
A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
Lead = TypeVarTuple("Lead")
HEADS: Final = 4


# A convolutional network


@checked
def pooled(x: Tensor[F32, Batch, Product[A, L[2]], Product[L[2], B], C]) -> Tensor[F32, Batch, A, B, C]:
    batch, height, width, channels = arrays.sizes(x)
    return arrays.max(arrays.reshape(x, [batch, height // 2, 2, width // 2, 2, channels]), axis=(2, 4))


def classify(
    images: Tensor[F32, Batch, L[3], L[8], L[8]],
    filters: Tensor[F32, L[3], L[3], L[3], L[6]],
    dense: Tensor[F32, L[96], L[10]],
) -> tuple[Tensor[F32, Batch, L[10]], Tensor[I64, Batch]]:
    batch = tensor.dim(images, 0)
    padded = tensor.pad(arrays.permute_dims(images, (0, 2, 3, 1)), [0, 1, 1, 0], [0, 1, 1, 0], 0.0)
    features = linalg.conv_2d_nhwc_hwcf([padded, filters], [arrays.full([batch, 8, 8, 6], 0.0, F32)])
    windows = [padded[:, i : i + 8, j : j + 8] for i in range(3) for j in range(3)]
    blurred = arrays.mean(arrays.stack(windows), axis=(0, -1))[..., None]
    active = arrays.where(arrays.greater(features, 0.0), features + blurred, 0.0)
    small = pooled(arrays.maximum(active, 0.0))
    assert_type(small, Tensor[F32, Batch, L[4], L[4], L[6]])
    assert_type(small[:, ::2, 1::2, -1], Tensor[F32, Batch, L[2], L[2]])
    scores = arrays.reshape(small, (batch, -1)) @ dense
    return arrays.softmax(scores), arrays.argmax(scores, axis=1)


# An encoder, whose layers are classes


@dataclass
class Gated(Generic[A, B]):
    both: Tensor[F32, A, Product[L[2], B]]
    down: Tensor[F32, B, A]

    def __call__(self, x: Tensor[F32, Batch, Seq, A]) -> Tensor[F32, Batch, Seq, A]:
        gate, up = arrays.split(x @ self.both, 2, axis=-1)
        return (up * gate / (1.0 + math.exp(-gate))) @ self.down


@checked
def normalised(x: Tensor[F32, *Lead, A], gain: Tensor[F32, A]) -> Tensor[F32, *Lead, A]:
    return x * math.rsqrt(arrays.mean(x * x, axis=-1, keepdims=True) + 1e-6) * gain


def encode(
    ids: Tensor[I64, Batch, Seq],
    mask: Tensor[I1, Batch, Seq],
    table: Tensor[F32, L[50], L[16]],
    qkv: Tensor[F32, L[16], Product[L[3], L[16]]],
    both: Tensor[F32, L[16], L[64]],
    down: Tensor[F32, L[32], L[16]],
) -> Tensor[F32, Batch, L[16]]:
    x = arrays.take(table, ids, axis=0) + table[: tensor.dim(ids, 1)]
    *lead, width = arrays.sizes(x)
    q, k, v = (arrays.reshape(each, [*lead, HEADS, width // HEADS]) for each in arrays.split(x @ qkv, 3, -1))
    scores = arrays.einsum("bqhd,bkhd->bhqk", q, k) * (width // HEADS) ** -0.5
    scores += (1.0 - arrays.astype(mask, F32))[:, None, None, :] * -1e9
    mixed = arrays.einsum("bhqk,bkhd->bqhd", arrays.softmax(scores), v)
    x = normalised(x + arrays.reshape(mixed, arrays.sizes(x)), table[0])
    rows = arrays.reshape(x, [-1, 16])
    assert_type(rows, Tensor[F32, Product[Seq, Batch], L[16]])
    layer = Gated(both, down)
    assert_type(layer.both, Tensor[F32, L[16], L[64]])
    x += layer(arrays.reshape(rows, arrays.sizes(ids)[:2] + [-1]))  # noqa: RUF005
    weights = arrays.expand_dims(arrays.astype(mask, F32), -1)
    return arrays.sum(x * weights, axis=1) / arrays.sum(weights, axis=1) + x[:, 0]


# Grouped queries, with rotary embeddings and a cache

Head = Product[L[2], Half]
Joined = Tensor[F32, Batch, Groups, Sum[A, B], Head]


@checked
def rotated(x: Tensor[F32, Batch, A, Seq, Head], angles: Tensor[F32, Seq, Half]) -> Tensor[F32, Batch, A, Seq, Head]:
    half = arrays.sizes(x)[-1] // 2
    first, second, cos, sin = x[..., :half], x[..., half:], math.cos(angles), math.sin(angles)
    pairs = arrays.stack([x[..., ::2] * cos, x[..., 1::2] * sin], axis=-1)
    interleaved = arrays.reshape(pairs, [*arrays.sizes(x)[:-1], -1])
    return arrays.concat([first * cos - second * sin, second * cos + first * sin], axis=-1) + interleaved


@checked
def appended(old: Tensor[F32, Batch, Groups, A, Head], new: Tensor[F32, Batch, Groups, B, Head]) -> Joined[A, B]:
    return arrays.concat((old, new), axis=-2)


def masked(scores: Tensor[F32, Batch, C, A, Sum[A, B]], seq: Index, past: Index) -> Tensor[F32, Batch, C, A, Sum[B, A]]:
    rows, columns = arrays.arange(seq, I64)[:, None] + arrays.astype(past, I64), arrays.arange(past + seq, I64)
    return arrays.where(arrays.greater(columns, rows), -np.inf, scores)


def attend(
    q: Tensor[F32, Batch, Product[Groups, L[3]], Seq, Head],
    k: Tensor[F32, Batch, Groups, Seq, Head],
    old: Tensor[F32, Batch, Groups, Past, Head],
    frequencies: Tensor[F32, Half],
) -> tuple[Tensor[F32, Batch, Seq, Product[Product[Groups, Half], L[6]]], Joined[Seq, Past]]:
    batch, groups, seq, head = arrays.sizes(k)
    past = tensor.dim(old, 2)
    angles = arrays.arange(past + seq, F32)[past:, None] * frequencies
    keys = appended(old, rotated(k, angles))
    shared = arrays.broadcast_to(keys[:, :, None], [batch, groups, 3, past + seq, head])
    repeated = arrays.reshape(shared, [batch, groups * 3, -1, head])
    assert_type(repeated, Tensor[F32, Batch, Product[L[3], Groups], Sum[Seq, Past], Head])
    scores = masked(rotated(q, angles) @ arrays.permute_dims(repeated, [0, 1, 3, 2]), tensor.dim(q, 2), past)
    heads = arrays.softmax(scores, axis=-1) @ repeated
    return arrays.reshape(arrays.permute_dims(heads, [0, 2, 1, 3]), [batch, seq, -1]), keys


# Kernels, and what can't be seen


def stencil(a: MemRef[F32, Seq, L[8]], out: MemRef[F32, Seq, L[8]], lanes: Vector[F32, L[2], L[4]], n: Index) -> None:
    def row(i: Index) -> None:
        out[i, 0] = 0.5 * a[i - 1, 0] + a[i, -1] * lanes[1, 2]
        part = vector.load(a, [i, 4], Vector[F32, L[4]])
        vector.store(part * lanes[0] + a[i, 0], out, [i, 4])

    scf.for_(1, n, 1, row)
    out[1:] = a[:-1]
    out[:, :4] = a[0, 4:]
    assert_type(lanes[:, 1:3], Vector[F32, L[2], L[2]])


def unseen(x: Tensor[F32, Seq, L[8]], one: Tensor[F32, L[1], L[8]], y: Tensor[F32, int, L[8]]) -> None:
    count, axis, sizes = 2, int("0"), [-1, 2, 4]
    assert_type(arrays.reshape(x, [-1, count, 4]), Tensor[F32, Any, Any, L[4]])
    assert_type(arrays.reshape(one, [axis + 1, 8]) + one, Tensor[F32, Any, L[8]])
    assert_type(x[:2], Tensor[F32, Any, L[8]])
    assert_type(y + y, Tensor[F32, int, L[8]])
    assert_type(y + x, Tensor[F32, Seq, L[8]])
    assert_type(arrays.concat([one, x[:-1]]), Tensor[F32, Seq, L[8]])
    arrays.sum(x, axis) + one
    arrays.reshape(x, sizes)[0, 1, 3]
    changed = arrays.sizes(x)
    changed.append(1)
    arrays.reshape(x, changed)[0, 0, 0]
    assert_type(np.float32(2) * x, Tensor[F32, Seq, L[8]])
    assert_type(arrays.where(arrays.less(x, 0), x[0, 0], 0.0), Tensor[F32, Seq, L[8]])
    assert_type(arrays.where(arrays.less(x[0, 0], 0), x[0, 0], 0.0), F32)
    rows = tensor.dim(x, 0)
    rows += 1
    assert_type(arrays.full([rows], 0.0, F32), Tensor[F32, Any])
    narrow(x, Tensor[F32, Past, L[8]])


if __name__ == "__main__":
    with opbuild.module() as module:
        opbuild.function(classify), opbuild.function(encode), opbuild.function(attend)
        opbuild.function(stencil), opbuild.function(unseen)
    assert module.operation.verify()
