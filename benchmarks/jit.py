"""Compiled functions beside NumPy and onnxruntime, on one thread: python -m benchmarks.jit [part of a name ...]

Each time is the least CPU time of several rounds, in which the contenders take turns.
"""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxruntime  # type: ignore[import-untyped]  # it has no stubs
from huggingface_hub import hf_hub_download
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from onnx import helper

import opbuild
from examples.onnx_import import import_model
from opbuild import DYNAMIC, F32, arrays, ir, jit, types
from opbuild.dialects import arith, linalg, math

Array = NDArray[Any]
ROUNDS = 9
_ROUND_SECONDS = 0.01
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "VECLIB_MAXIMUM_THREADS": "1"}
# These would hold NumPy to slower kernels than the processor can run.
_UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


class Case(NamedTuple):
    build: Callable[..., ir.Value]
    numpy: Callable[..., Array]
    onnx: str
    """The body of a graph from x, and perhaps w, to y."""
    round: Sequence[Sequence[int]]
    odd: Sequence[Sequence[int]]
    """These shapes are also given to a function whose sizes are all dynamic."""


def convolution(x: ir.Value, w: ir.Value, channels_last: bool) -> ir.Value:
    n, *image = arrays.sizes(x)
    sides, window, filters = (image[:2], 3, arrays.sizes(w)[3]) if channels_last else (image[1:], 3, arrays.sizes(w)[0])
    sides = [each - (window - 1) if isinstance(each, int) else arith.subi(each, window - 1) for each in sides]
    if channels_last:
        return linalg.conv_2d_nhwc_hwcf([x, w], [arrays.full([n, *sides, filters], 0.0, F32)])
    return linalg.conv_2d_nchw_fchw([x, w], [arrays.full([n, filters, *sides], 0.0, F32)])


def softmax(x: ir.Value) -> ir.Value:
    peak = arrays.reduce(arith.maximumf, x, -np.inf, -1, keepdims=True)
    powers = arrays.map(math.exp, arrays.map(arith.subf, x, peak))
    return arrays.map(arith.divf, powers, arrays.reduce(arith.addf, powers, 0.0, -1, keepdims=True))


def numpy_softmax(x: Array) -> Array:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return np.asarray(powers / powers.sum(-1, keepdims=True))


def layer_norm(x: Any, w: Any) -> Any:
    centred = x - arrays.mean(x, -1, keepdims=True)
    variance: Any = arrays.mean(centred * centred, -1, keepdims=True)
    return centred / math.sqrt(variance + 1e-5) * w


def numpy_layer_norm(x: Array, w: Array) -> Array:
    centred = x - x.mean(-1, keepdims=True)
    return np.asarray(centred / np.sqrt((centred * centred).mean(-1, keepdims=True) + 1e-5) * w)


def gelu(x: Any, tanh: Callable[[Any], Any]) -> Any:
    return 0.5 * x * (1.0 + tanh(0.7978845608 * (x + 0.044715 * x * x * x)))


CASES = {
    "matmul": Case(arrays.matmul, np.matmul, "y = MatMul(x, w)", [(512, 512)] * 2, [(509, 383), (383, 251)]),
    "x @ W.T": Case(
        lambda x, w: arrays.matmul(x, arrays.permute_dims(w)),
        lambda x, w: x @ w.T,
        "y = Gemm<transB = 1>(x, w)",
        [(128, 768), (768, 768)],
        [(77, 383), (1021, 383)],
    ),
    "batched matmul": Case(
        arrays.matmul, np.matmul, "y = MatMul(x, w)", [(12, 128, 64), (12, 64, 128)], [(11, 101, 61), (11, 61, 99)]
    ),
    "convolution, NHWC": Case(
        partial(convolution, channels_last=True),
        lambda x, w: np.tensordot(sliding_window_view(x, (3, 3), (1, 2)).transpose(0, 1, 2, 4, 5, 3), w, 3),
        "",
        [(1, 58, 58, 64), (3, 3, 64, 64)],
        [(2, 31, 37, 45), (3, 3, 45, 51)],
    ),
    "convolution, NCHW": Case(
        partial(convolution, channels_last=False),
        lambda x, w: np.tensordot(w, sliding_window_view(x, (3, 3), (2, 3)), ((1, 2, 3), (1, 4, 5))).swapaxes(0, 1),
        "y = Conv(x, w)",
        [(1, 64, 58, 58), (64, 64, 3, 3)],
        [(2, 45, 31, 37), (51, 45, 3, 3)],
    ),
    "softmax": Case(softmax, numpy_softmax, "y = Softmax(x)", [(512, 512)], [(1111, 101)]),
    "layer norm": Case(
        layer_norm, numpy_layer_norm, "y = LayerNormalization(x, w)", [(512, 768), (768,)], [(509, 383), (383,)]
    ),
    "GELU": Case(
        partial(gelu, tanh=math.tanh),
        partial(gelu, tanh=np.tanh),
        'y = Gelu<approximate = "tanh">(x)',
        [(128, 3072)],
        [(509, 383)],
    ),
}


def least_times(actions: Sequence[Callable[[], object]]) -> list[float]:
    def seconds(action: Callable[[], object], count: int) -> float:
        action()  # The one before has filled the caches with its own data.
        start = time.process_time()
        for _ in range(count):
            action()
        return (time.process_time() - start) / count

    counts = [max(int(_ROUND_SECONDS / max(seconds(each, 2), 1e-6)), 1) for each in actions]
    rounds = [list(map(seconds, actions, counts)) for _ in range(ROUNDS)]
    return [min(each) for each in zip(*rounds, strict=True)]


def session(model: bytes | str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def by_onnxruntime(body: str, inputs: Sequence[Array], rank: int) -> Callable[[], object]:
    named = dict(zip("xw", inputs, strict=False))
    parameters = ", ".join(f"float{list(each.shape)} {name}" for name, each in named.items())
    graph = onnx.parser.parse_graph(f"case ({parameters}) => (float[{','.join('?' * rank)}] y) {{ {body} }}")
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 20)])
    return partial(session(model.SerializeToString()).run, None, named)


def compiled(module: ir.Module) -> tuple[jit.Compiled, jit.Compiled, float]:
    """With checks and without, and the seconds that the first took to compile."""
    start = time.process_time()
    checked = jit.compile(module, "main")
    seconds = time.process_time() - start
    return checked, jit.compile(module, "main", checks=False), seconds


def row(name: str, times: Sequence[float | None], compiling: float) -> str:
    ours, unchecked, *others = times
    ratios = "".join(f"{ours / each:>12.2f}x" if ours and each else f"{'':>13}" for each in (*others, unchecked))
    return f"  {name:<32}{(ours or 0) * 1e3:>8.2f} ms{ratios}{compiling:>10.2f} s"


def kernels(name: str, case: Case) -> Iterator[str]:
    random = np.random.default_rng(0)
    for label, shapes in (("round", case.round), ("odd", case.odd), ("dynamic", case.odd)):
        inputs = [random.standard_normal(shape, np.float32) for shape in shapes]
        with opbuild.module() as module:
            stated = [[DYNAMIC] * len(shape) if label == "dynamic" else shape for shape in shapes]
            opbuild.function(*(types.tensor(shape, F32) for shape in stated), name="main")(lambda *x: case.build(*x))
        checked, unchecked, compiling = compiled(module)
        np.testing.assert_allclose(checked(*inputs), expected := case.numpy(*inputs), rtol=1e-3, atol=1e-3)
        actions: list[Callable[[], object]] = [partial(each, *inputs) for each in (checked, unchecked, case.numpy)]
        times = least_times(actions + ([by_onnxruntime(case.onnx, inputs, expected.ndim)] if case.onnx else []))
        yield row(f"{name}, {label}", [*times, None][:4], compiling)


def minilm() -> Iterator[str]:
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    theirs, (checked, unchecked, compiling) = session(path), compiled(import_model(onnx.load(path)))
    for shape in ((1, 128), (3, 50), (1, 7)):
        tokens = np.random.default_rng(0).integers(0, 30522, shape)
        inputs = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": np.zeros_like(tokens)}
        np.testing.assert_allclose(checked(*inputs.values()), theirs.run(None, inputs)[0], atol=1e-4)
        actions = [partial(each, *inputs.values()) for each in (checked, unchecked)]
        *ours, other = least_times([*actions, partial(theirs.run, None, inputs)])
        yield row(f"MiniLM, {shape[0]} by {shape[1]} tokens", [*ours, None, other], compiling)


def measure(wanted: Sequence[str]) -> None:
    ratios = f"{'/ NumPy':>13}{'/ onnxruntime':>14}{'/ unchecked':>12}"
    print(f"{'Compiled functions':<34}{'a call':>11}{ratios}{'compiling':>12}")
    sections = {name: kernels(name, case) for name, case in CASES.items()} | {"MiniLM": minilm()}
    for name, section in sections.items():
        if not wanted or any(each in name for each in wanted):
            for line in section:
                print(line, flush=True)


def main(wanted: Sequence[str] = ()) -> None:
    """NumPy reads its settings as it loads, so this measures in a new process unless they are already right."""
    environment = {name: value for name, value in os.environ.items() if name not in _UNSET} | _ONE_THREAD
    if environment == dict(os.environ):
        measure(wanted)
    else:
        subprocess.run([sys.executable, "-m", "benchmarks.jit", *wanted], env=environment, check=True)


if __name__ == "__main__":
    main(sys.argv[1:])
