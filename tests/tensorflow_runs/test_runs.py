"""Real TensorFlow accepts the emitted files, and runs the GraphDefs."""

import json
import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import tensorflow as tf

import opbuild
from opbuild import BuildError, types
from opbuild.tensorflow import AttrPlaceholder, Scope, graph, ops, to_graph_def
from tests.support import python
from tests.tensorflow import graphs
from tests.tensorflow_runs import samples

# More than 100 elements, since MLIR prints those in hexadecimal.
NUMBERS = np.arange(120).reshape(2, 60) % 7
DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 complex64 complex128"
CONSTANTS = [
    *(NUMBERS.astype(dtype) for dtype in (*DTYPES.split(), ml_dtypes.bfloat16, ml_dtypes.float8_e5m2)),
    *(np.full((2, 3), value) for value in (True, 7, -0.5, 1j)),
    np.array([np.nan, -np.inf, -0.0, 1e-45], np.float32),
    np.array(2**64 - 1, np.uint64),
    np.zeros((2, 0, 3), np.float32),
    np.array([[b"", b'"\\\0'], [b"\xff\n", b"0xAB"]], object),
    np.array([b"same", b"same"], object),
    np.array(b"0xAB", object),
]


def constants():
    with graph() as module:
        for index, value in enumerate(CONSTANTS):
            ops.const(value, name=f"c{index}")
    return module


def common_ops():
    # The rest name functions, which a graph alone doesn't have.
    with graph() as module:
        for view in samples.views(ops):
            if all(attr.type != opbuild.AttrType.Func for attr in view.attr_schemas().values()):
                samples.sample(view)
    return module


def run(module, fetches, feeds=None):
    with tf.Graph().as_default():
        tf.import_graph_def(to_graph_def(module), name="")
        with tf.compat.v1.Session() as session:
            return session.run(fetches, feeds)


@pytest.fixture(scope="module")
def legalized(tmp_path_factory):
    folder = tmp_path_factory.mktemp("emitted")
    with graph() as empty:
        pass
    with graph() as attributes:
        graphs.kinds(folder).every_kind(**graphs.every_kind() | {"int": AttrPlaceholder("T")})
    modules = {
        "logical_not": graphs.logical_not(),
        "dense_network": graphs.dense_network(),
        "lenient_variable": graphs.variable(True),
        "strict_variable": graphs.variable(False),
        "constants": constants(),
        "common_ops": common_ops(),
        "attributes": attributes,
        "empty": empty,
    }
    for name, module in modules.items():
        opbuild.emit(module, folder / f"{name}.mlir")
    (folder / "wrong.mlir").write_text((folder / "logical_not.mlir").read_text().replace("i1", "f32"))
    done = python(Path(__file__).with_name("legalize.py"), *folder.glob("*.mlir"), timeout=280)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("logical_not", '"tf.LogicalNot"'),
        ("dense_network", 'device = "/device:CPU:0"'),
        ("lenient_variable", "ignore_lookup_error = true"),
        ("strict_variable", "ignore_lookup_error = false"),
        ("constants", "tensor<2x60xi1>"),
        ("common_ops", '"tf.Conv2D"'),
        ("attributes", 'int = #tf_type.placeholder<"T">'),
        ("attributes", "#tf_type.shape<0x3>"),
        ("empty", "tf_executor.fetch"),
    ],
)
def test_tensorflow_legalizes(legalized, name, expected):
    assert not legalized[name].startswith("rejected"), legalized[name][:500]
    assert expected in legalized[name]
    assert "tfg." not in legalized[name]


def test_legalizing_is_a_real_check(legalized):
    assert re.match(r"(?s)rejected: .*tf\.LogicalNot", legalized["wrong"])


def test_control_inputs_survive_legalizing(legalized):
    assert re.search(r'island\(%control\w*\) wraps "tf\.DestroyResourceOp"', legalized["strict_variable"])


def test_logical_not():
    assert run(graphs.logical_not(), "y:0", {"x:0": [True, False]}).tolist() == [False, True]


def test_dense_network():
    x = np.random.default_rng(5).normal(size=(6, 4)).astype(np.float32)
    logits = np.maximum(x @ graphs.WEIGHTS[0] + graphs.BIASES[0], 0) @ graphs.WEIGHTS[1] + graphs.BIASES[1]
    probabilities, classes = run(graphs.dense_network(), ["dense_1/Softmax:0", "class:0"], {"x:0": x})
    np.testing.assert_allclose(probabilities, np.exp(logits) / np.exp(logits).sum(1, keepdims=True), rtol=1e-4)
    assert classes.tolist() == logits.argmax(1).tolist()


@pytest.mark.parametrize("ignore_lookup_error", [True, False])
def test_a_variable_is_assigned_read_and_destroyed(ignore_lookup_error):
    value, alive = run(graphs.variable(ignore_lookup_error), ["read:0", "alive:0"])
    assert (value.tolist(), alive) == ([11.0, 22.0], False)


def test_destroying_twice():
    assert run(graphs.variable(True), ["read:0", "again"])[0].tolist() == [11.0, 22.0]
    with pytest.raises(tf.errors.NotFoundError, match="again"):
        run(graphs.variable(False), "again")


def test_if_calls_functions_from_the_library():
    branches = [tf.function(body).get_concrete_function(tf.TensorSpec([])) for body in (tf.square, tf.negative)]
    with graph() as module:
        names = [branch.function_def.signature.name for branch in branches]
        ops.if_(ops.placeholder(types.i1(), name="c"), [ops.const(3.0)], [types.f32()], *names, name="if")
    graph_def = to_graph_def(module)
    graph_def.library.function.extend(branch.function_def for branch in branches)
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(graph_def, name="")
        assert [session.run("if:0", {"c:0": flag}) for flag in (True, False)] == [9, -3]
    assert " = If(" in tf.mlir.experimental.run_pass_pipeline(str(module), "")


def test_later_outputs_are_wired():
    with graph() as module:
        first, _, third = ops.unpack(ops.const([1, 20, 300]), 3)
        ops.sub(third, first, name="difference")
    assert run(module, "difference:0") == 299


def test_constants_keep_their_bits():
    found = run(constants(), [f"c{index}:0" for index in range(len(CONSTANTS))])
    for given, got in zip(CONSTANTS, found, strict=True):
        got = np.array(got, object if given.dtype == object else None)
        assert (got.dtype, got.shape) == (given.dtype, given.shape)
        assert got.tolist() == given.tolist() if given.dtype == object else got.tobytes() == given.tobytes()


def test_the_graph_def_is_the_one_that_tensorflow_builds():
    with graph() as module:
        x = ops.placeholder(types.f32(), shape=[None, 2], name="x")
        with Scope().new_sub_scope("s").with_device("/device:CPU:0"):
            ops.leaky_relu(ops.concat_v2([x, x], ops.const(0)), control_inputs=[ops.no_op()])
    with tf.Graph().as_default() as theirs:
        x = tf.raw_ops.Placeholder(dtype=tf.float32, shape=[None, 2], name="x")
        with tf.name_scope("s"), tf.device("/device:CPU:0"):
            joined = tf.raw_ops.ConcatV2(values=[x, x], axis=tf.constant(0))
            with tf.control_dependencies([tf.raw_ops.NoOp()]):
                tf.raw_ops.LeakyRelu(features=joined)
    ours = to_graph_def(module)
    assert isinstance(ours, tf.compat.v1.GraphDef)
    expected = theirs.as_graph_def()
    del expected.node[3].attr["_has_manual_control_dependencies"]  # a note that the Python API leaves for itself
    assert list(ours.node) == list(expected.node)


def test_every_kind_reaches_the_graph_def(tmp_path):
    with graph() as module:
        graphs.kinds(tmp_path).every_kind(**graphs.every_kind() | {"bools": [], "bool": False})
    attr = to_graph_def(module).node[0].attr
    assert (attr["string"].s, attr["int"].i, attr["float"].f) == (b'a\xff"\\\n', -(2**63), 0.5)
    assert (attr["bool"].WhichOneof("value"), attr["bools"].WhichOneof("value")) == ("b", "list")
    assert [attr["type"].type, *attr["types"].list.type] == [tf.string, tf.bool, tf.complex128]
    assert list(attr["shapes"].list.shape) == [tf.TensorShape(dims).as_proto() for dims in ([], None, [0, 3])]
    assert [tf.make_ndarray(each).tolist() for each in attr["tensors"].list.tensor] == [1.5, [b"a", b"b"]]
    func = attr["func"].func
    assert (func.name, func.attr["k"].i, func.attr["p"].placeholder) == ("outer fn", 1, "U")
    assert func.attr["g"].func.attr["s"].list.s == [b'a">']
    assert [each.name for each in attr["funcs"].list.func] == ["f", "outer fn"]


def test_what_a_graph_def_cannot_hold():
    with opbuild.module() as module, pytest.raises(BuildError, match=r"just one tfg\.graph"):
        to_graph_def(module)
    with graph() as module:
        ops.NoOperationBuilder().discardable_attribute("_a", [AttrPlaceholder("T")]).build()
    with pytest.raises(BuildError, match="_a of the node NoOp is a list of placeholders"):
        to_graph_def(module)
    with graph() as module:
        ops.const(opbuild.attributes.parse("dense<0.0> : tensor<100000x100000xf32>"))
    with pytest.raises(BuildError, match="more than the 2 GB"):
        to_graph_def(module)
