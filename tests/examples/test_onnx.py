"""The ONNX importer, on a small encoder with every op of the real one, against ONNX's reference evaluator."""

import re

import numpy as np
import onnx.parser
import pytest
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

import opbuild
from examples.onnx_import import import_model
from opbuild import ir, jit
from tests.support import ROOT

ENCODER = """<ir_version: 8, opset_import: ["" : 13]>
encoder (int64[batch, length] tokens, int64[batch, length] mask)
    => (float[batch, length, 8] out, float[batch, length, 1] mean) {
    zero = Constant<value = int64[1] {0}>()
    one = Constant<value = int64[1] {1}>()
    second = Constant<value = int64 {1}>()
    middle = Constant<value = int64[2] {1, 2}>()
    heads = Constant<value = int64[2] {2, -1}>()
    merged = Constant<value = int64[3] {0, 0, 8}>()
    two = Constant<value = float {2}>()
    shape = Shape(tokens)
    length = Gather(shape, second)
    end = Unsqueeze(length, zero)
    places = Slice(counting, zero, end, one, one)
    words = Gather(vocabulary, tokens)
    placed = Gather(positions, places)
    x = Add(words, placed)
    mean = ReduceMean<axes = [-1]>(x)
    centred = Sub(x, mean)
    squares = Pow(centred, two)
    variance = ReduceMean<axes = [-1]>(squares)
    deviation = Sqrt(variance)
    normal = Div(centred, deviation)
    projected = MatMul(normal, weights)
    sizes = Concat<axis = 0>(shape, heads)
    split = Reshape(projected, sizes)
    q = Transpose<perm = [0, 2, 1, 3]>(split)
    k = Transpose<perm = [0, 2, 3, 1]>(split)
    scores = MatMul(q, k)
    wide = Unsqueeze(mask, middle)
    bias = Cast<to = 1>(wide)
    biased = Add(scores, bias)
    shares = Softmax(biased)
    mixed = MatMul(shares, q)
    back = Transpose<perm = [0, 2, 1, 3]>(mixed)
    y = Reshape(back, merged)
    gate = Erf(y)
    bounded = Tanh(y)
    positive = Relu(bounded)
    out = Mul(gate, positive)
}"""


def test_a_small_encoder_runs_from_its_bytecode(tmp_path):
    model, random = onnx.parser.parse_model(ENCODER), np.random.default_rng(0)
    shapes = {"vocabulary": (20, 8), "positions": (9, 8), "weights": (8, 8)}
    weights = {name: random.standard_normal(shape, np.float32) / 2 for name, shape in shapes.items()}
    for name, array in {**weights, "counting": np.arange(9)[None]}.items():
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    module = import_model(model)
    assert "dense_resource" in str(module) and "tensor.reshape" not in str(module)
    opbuild.emit(module, tmp_path / "encoder.mlirbc", bytecode=True)
    with opbuild.module():
        run = jit.compile(ir.Module.parse((tmp_path / "encoder.mlirbc").read_bytes()), "main")
    for shape in ((1, 1), (3, 9)):
        inputs = {"tokens": random.integers(0, 20, shape), "mask": random.integers(-3, 1, shape)}
        for actual, expected in zip(run(*inputs.values()), ReferenceEvaluator(model).run(None, inputs), strict=True):
            np.testing.assert_allclose(actual, expected, atol=1e-5, strict=True)


def test_an_op_that_it_lacks_is_named():
    text = '<ir_version: 8, opset_import: ["" : 13]> g (float[2] x) => (float[2] y) { y = Sigmoid(x) }'
    with pytest.raises(NotImplementedError, match="Sigmoid"):
        import_model(onnx.parser.parse_model(text))


def test_the_importer_is_short_and_has_no_escapes():
    source = (ROOT / "examples" / "onnx_import.py").read_text()
    assert len(source.splitlines()) <= 120 and not re.search(r"\bcast\(|type: ignore", source)
