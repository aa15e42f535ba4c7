"""Graphs that are checked both without TensorFlow and with it."""

import importlib.util
from pathlib import Path

import numpy as np

from opbuild import types
from opbuild.codegen import opdef, store
from opbuild.tensorflow import AttrPlaceholder, Func, Scope, Shape, graph, ops

HERE = Path(__file__).parent
WEIGHTS = [
    np.random.default_rng(seed).normal(size=size).astype(np.float32) for seed, size in enumerate([(4, 8), (8, 3)])
]
BIASES = [np.linspace(-1, 1, size, dtype=np.float32) for size in (8, 3)]


def logical_not():
    with graph() as module:
        ops.LogicalNotOperationBuilder().x(ops.placeholder(types.i1(), name="x")).name("y").build()
    return module


def dense_network():
    with graph() as module:
        x = ops.placeholder(types.f32(), shape=[None, 4], name="x")
        for weights, bias, activation in zip(WEIGHTS, BIASES, (ops.relu, ops.softmax), strict=True):
            with Scope().new_sub_scope("dense").with_device("/device:CPU:0"):
                x = activation(ops.bias_add(ops.mat_mul(x, ops.const(weights)), ops.const(bias)))
        ops.arg_max(x, ops.const(1), name="class")
    return module


def variable(ignore_lookup_error):
    """Only control inputs order these nodes, and only "destroy" pulls in the others. "again" finds nothing left."""
    with graph() as module:
        f32 = types.f32()
        handle = ops.VarHandleOperationBuilder().dtype(f32).shape([2]).shared_name("v").build()
        assign = ops.AssignVariableOperationBuilder().resource(handle).value(ops.const([1.0, 2.0])).build()
        add = ops.assign_add_variable_op(handle, ops.const([10.0, 20.0]), control_inputs=[assign])
        after = Scope().with_control_dependencies([add]).with_op_name("read")
        read = ops.ReadVariableOperationBuilder().resource(handle).dtype(f32).build(after)
        destroy = ops.DestroyResourceOperationBuilder().resource(handle).ignore_lookup_error(ignore_lookup_error)
        first = destroy.add_control_input(read).name("destroy").build()
        destroy.add_control_input(first).name("again").build()
        ops.var_is_initialized_op(handle, name="alive", control_inputs=[first])
    return module


def kinds(folder):
    """The module that is generated from kinds.pbtxt, by way of its stored schema."""
    path = folder / "kinds_ops.py"
    path.write_text(opdef.print_ops(store.loads((HERE / "kinds.json").read_text())))
    spec = importlib.util.spec_from_file_location("kinds_ops", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def every_kind():
    """A value for each attribute of the op EveryKind. Needs a Context."""
    nested = Func("outer fn", {"k": 1, "T": types.f32(), "p": AttrPlaceholder("U"), "g": Func("g", {"s": ['a">']})})
    return {
        "string": 'a\udcff"\\\n',
        "int": -(2**63),
        "float": 0.5,
        "bool": True,
        "type": types.parse("!tf_type.string"),
        "shape": Shape([2, None]),
        "tensor": np.array([[1, 2]], np.uint8),
        "func": nested,
        "strings": ["", "é"],
        "ints": [1, 2**63 - 1],
        "floats": [0.25, float("inf")],
        "bools": [True, False],
        "types": [types.i1(), types.complex(types.f64())],
        "shapes": [Shape([]), Shape(None), Shape([0, 3])],
        "tensors": [np.array(1.5, np.float32), np.array(["a", "b"])],
        "funcs": [Func("f"), nested],
    }
