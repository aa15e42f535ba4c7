import re

import numpy as np
import pytest

import opbuild
from opbuild import BuildError, DuplicateFieldError, MissingFieldError, ir, rewrite, tensorflow, types
from opbuild.dialects import arith
from opbuild.tensorflow import ops
from tests.support import assert_ir, generic, mypy, python
from tests.tensorflow import graphs


def tensor(dtype):
    return ops.placeholder(types.parse(dtype))


def test_the_emitted_form(tmp_path):
    with tensorflow.graph() as module:
        handle = ops.var_handle_op(types.i1(), [2], name="v")
        negated = ops.LogicalNotOperationBuilder().x(ops.const([True, False])).build()
        ops.DestroyResourceOperationBuilder().resource(handle).ignore_lookup_error(False).add_control_input(
            negated
        ).build()
    assert_ir(
        module,
        """
        "tfg.graph"() ({
          %0:2 = "tfg.VarHandleOp"() {_mlir_name = "v", allowed_devices = [], container = "", debug_name = "",
              dtype = i1, shape = #tf_type.shape<2>, shared_name = ""}
              : () -> (tensor<!tf_type.resource<tensor<2xi1>>>, !tf_type.control)
          %1:2 = "tfg.Const"() {_mlir_name = "Const", dtype = i1, value = dense<[true, false]> : tensor<2xi1>}
              : () -> (tensor<*xi1>, !tf_type.control)
          %2:2 = "tfg.LogicalNot"(%1#0) {_mlir_name = "LogicalNot"} : (tensor<*xi1>) -> (tensor<*xi1>, !tf_type.control)
          %3 = "tfg.DestroyResourceOp"(%0#0, %2#1) {_mlir_name = "DestroyResourceOp", ignore_lookup_error = false}
              : (tensor<!tf_type.resource<tensor<2xi1>>>, !tf_type.control) -> !tf_type.control
        }) {version = #tf_type.version<producer = 2474, min_consumer = 0>} : () -> ()
        """,
    )
    opbuild.emit(module, tmp_path / "graph.mlir")
    assert_ir(module, (tmp_path / "graph.mlir").read_text())


def test_a_view_names_its_inputs_and_outputs(graph):
    x = tensor("i1")
    op = ops.LogicalNotOperationBuilder().x(x).build()
    assert isinstance(op, ops.LogicalNotOperation)
    assert (op.x, op.y, op.result) == (x, op.operation.results[0], op.y)
    assert (op.operation.name, op.name, op.device, op.control_inputs) == ("tfg.LogicalNot", "LogicalNot", "", [])
    assert ops.LogicalNotOperationBuilder().x(op).build().x == op.y
    assert opbuild.view(op.operation) == op
    assert __file__ in str(op.operation.location)


def test_functions_return_outputs_without_the_control_result(graph):
    x = tensor("f32")
    assert str(ops.less(x, x).type) == "tensor<*xi1>"
    assert [str(each.type) for each in ops.top_k_v2(x, ops.const(1))] == ["tensor<*xf32>", "tensor<*xi32>"]
    assert [len(ops.split(ops.const(0), x, count)) for count in (1, 3)] == [1, 3]
    assert isinstance(ops.no_op(), ops.NoOperation)


def test_control_inputs_add_up_and_leave_the_builder_as_it_was(graph):
    first, second = ops.no_op(), tensor("f32")
    partial = ops.AddNOperationBuilder().add_control_input(first).inputs([second, second])
    op = partial.add_control_input(second).add_control_input(first.operation).build()
    assert op.control_inputs == [first.operation, second.owner.operation]
    assert op.inputs == [second, second]
    assert partial.build().control_inputs == [first.operation]


def test_types_and_counts_are_inferred(graph, kinds):
    f32, i32 = tensor("f32"), tensor("i32")
    op = (
        kinds.ListsOperationBuilder().a([f32, f32]).b([i32, i32]).c([i32, f32, i32]).m(4).add_control_input(f32).build()
    )
    assert (op.t, op.n, op.tc) == (types.f32(), 2, [types.i32(), types.f32(), types.i32()])
    assert (op.a, op.b, op.c) == ([f32, f32], [i32, i32], [i32, f32, i32])
    assert [str(types.element_type(each)) for each in (*op.x, op.y, *op.z)] == [*["f32"] * 4, "i1", "i32", "f32", "i32"]
    assert ops.SumOperationBuilder().input(f32).reduction_indices(tensor("i64")).build().tidx == types.i64()


def test_an_empty_list_needs_its_type_stated(graph, kinds):
    with pytest.raises(MissingFieldError, match="missing t, which can't be inferred as a is empty"):
        kinds.lists([], [], [], 1)
    assert str(kinds.lists([], [], [], 1, t=types.f64())[0].type) == "tensor<*xf64>"


def test_references(graph, kinds):
    reference = kinds.ref_out(types.f32())
    assert str(reference.type) == "tensor<*x!tf_type.f32ref>"
    assert kinds.ref_in(reference).t == types.f32()
    assert str(ops.neg(reference).type) == "tensor<*xf32>"
    with pytest.raises(BuildError, match="ref expects a reference"):
        kinds.ref_in(tensor("f32"))


def test_clashing_names_get_underscores(graph, kinds):
    x = tensor("f32")
    op = kinds.ClashesOperationBuilder().in_(x).t(x).name_("own").name("node").build()
    assert (op.name, op.name_, op.attr("name"), op.t_, op.build_) == ("node", "own", "own", types.f32(), 3)
    assert op.device_ == op.result


def test_an_output_type_can_be_stated(graph):
    stated = types.tensor([2], types.f32())
    assert ops.NegOperationBuilder().x(tensor("f32")).y(stated).build().y.type == stated


@pytest.mark.parametrize(
    ("value", "dtype", "text"),
    [
        (1, None, "dense<1> : tensor<i32>"),
        ([1, 2**40], None, "dense<[1, 1099511627776]> : tensor<2xi64>"),
        ([[1, 0.5]], None, "dense<[[1.0, 0.5]]> : tensor<1x2xf32>"),
        (0.1, "f64", "dense<0.1> : tensor<f64>"),
        ([], None, "dense<> : tensor<0xf32>"),
        ([], "!tf_type.string", "dense<> : tensor<0x!tf_type.string>"),
        (np.array([1, 2], np.uint8), None, "dense<[1, 2]> : tensor<2xui8>"),
        (np.array([1.0, 2.0]), "f32", "dense<[1.0, 2.0]> : tensor<2xf32>"),
        ([["a"], [b"\xff"]], None, r'dense<[["a"], ["\FF"]]> : tensor<2x1x!tf_type.string>'),
    ],
)
def test_constants(graph, value, dtype, text):
    op = ops.ConstOperationBuilder().value(value).dtype(dtype and types.parse(dtype)).build()
    assert op.value == ir.Attribute.parse(text)
    assert op.dtype == op.value.type.element_type == types.element_type(op.output)


def test_to_builder_infers_anew(graph):
    before, after = ops.no_op(), ops.no_op()
    op = ops.AddNOperationBuilder().inputs([tensor("f32")]).add_control_input(before).name("sum").build()
    copy = op.to_builder().inputs([tensor("i32")] * 2).add_control_input(after).build()
    assert (copy.name, copy.n, copy.t, str(copy.sum.type)) == ("sum_1", 2, types.i32(), "tensor<*xi32>")
    assert copy.control_inputs == [before.operation, after.operation]
    constant = ops.ConstOperationBuilder().value([1.0]).build()
    assert constant.to_builder().build().value == constant.value
    assert constant.to_builder().value([2, 3]).build().value == ir.Attribute.parse("dense<[2.0, 3.0]> : tensor<2xf32>")


REFUSALS = {
    "tfg.LogicalNot: x expects a tensor of i1, got tensor<*xf32>": lambda x: ops.LogicalNotOperationBuilder().x(x),
    "tfg.Softmax: logits expects a tensor of f16, bf16, f32 or f64": lambda x: ops.softmax(tensor("i32")),
    "tfg.Mul: y expects elements of f32, to match x, got f64": lambda x: ops.mul(x, tensor("f64")),
    "inputs expects elements of f32, to match its first value, got f64": lambda x: ops.add_n([x, tensor("f64")]),
    "tfg.Neg: x expects elements of f64, to match t, got f32": lambda x: ops.neg(x, t=types.f64()),
    "inputs expects a list of 2, to match n, got 1": lambda x: ops.add_n([x], n=2),
    "values expects a list of at least 2, got one of 1": lambda x: ops.ConcatV2OperationBuilder().values([x]),
    "num_split expects at least 1, got 0": lambda x: ops.SplitOperationBuilder().num_split(0),
    "num expects a number of outputs from 0 to": lambda x: ops.unpack(x, 10**12),
    "ksize expects a list of at least 4, got one of 2": lambda x: ops.MaxPoolOperationBuilder().ksize([2, 2]),
    "padding expects 'SAME' or 'VALID', got 'same'": lambda x: ops.AvgPoolOperationBuilder().padding("same"),
    "out_type expects i32 or i64, got f32": lambda x: ops.shape(x, out_type=types.f32()),
    "dtype expects an element type that TensorFlow has": lambda x: ops.placeholder(types.index()),
    "shape expects sizes that are 64-bit integers": lambda x: ops.placeholder(types.f32(), shape=[-2]),
    "tfg.Neg: y expects elements of f32, got f64": lambda x: ops.neg(x, y=types.tensor([], types.f64())),
    "tfg.Const: value expects elements of f32": lambda x: ops.const("a", types.f32()),
    "tfg.Const: value expects": lambda x: ops.const(0.5, types.i32()),
    "not ragged": lambda x: ops.const([["a"], []]),
    "tfg.Neg: x expects a value, got 1.0": lambda x: ops.neg(1.0),
    "x expects a value, got tfg.NoOp, which has 0 results": lambda x: ops.neg(ops.no_op()),
    "tfg.Mul: missing y": lambda x: ops.mul(x, None),
    "tfg.Cast: build() is missing x, dst_t": lambda x: ops.CastOperationBuilder().build(),
    "add_control_input expects a TensorFlow op or one of its outputs, got a builder": lambda x: (
        ops.NoOperationBuilder().add_control_input(ops.NoOperationBuilder())
    ),
    "control_inputs expects a list of TensorFlow ops": lambda x: ops.no_op(control_inputs=x),
    "tfg.NoOp: name expects a name of letters": lambda x: ops.no_op(name="a b"),
    "can't be a placeholder": lambda x: ops.placeholder(tensorflow.AttrPlaceholder("T")),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals(graph, message):
    with pytest.raises(BuildError, match=re.escape(message)):
        REFUSALS[message](tensor("f32"))
    assert {op.operation.name for op in graph.body.operations[0].regions[0].blocks[0]} <= {
        "tfg.Placeholder",
        "tfg.NoOp",
    }


def test_a_field_is_set_once(graph):
    with pytest.raises(DuplicateFieldError, match="name is already set"):
        ops.NoOperationBuilder().name("a").name("b")


def test_inputs_come_from_the_same_graph(graph):
    x = tensor("f32")
    foreign = arith.constant([1.0], types.tensor([1], types.f32()))
    with pytest.raises(BuildError, match=r"got a result of arith\.constant"):
        ops.neg(foreign)
    with tensorflow.graph() as other:
        empty = generic(other)
        with pytest.raises(BuildError, match=r"x got a value .* out of scope"):
            ops.neg(x)
        with pytest.raises(BuildError, match=r"control_inputs got a value .* out of scope"):
            ops.no_op(control_inputs=[x])
        assert generic(other) == empty


def test_ops_need_a_graph():
    with pytest.raises(BuildError, match=r"tfg\.NoOp: needs a graph"):
        ops.no_op()
    with opbuild.module(), pytest.raises(BuildError, match=r"tfg\.NoOp: needs a graph"):
        ops.no_op()


def test_only_to_graph_def_and_generate_need_tensorflow(tmp_path):
    program = """if True:
        import sys
        sys.modules["tensorflow"] = None
        from opbuild import BuildError
        from opbuild.tensorflow import graph, ops, to_graph_def
        with graph() as module:
            ops.no_op()
        assert "opbuild.codegen" not in sys.modules
        from opbuild.codegen import opdef
        for needy in (lambda: to_graph_def(module), lambda: opdef.generate(None)):
            try:
                needy()
            except BuildError as error:
                print(error)
    """
    run = python("-c", program, cwd=tmp_path)
    assert run.stdout.count("needs TensorFlow: pip install 'opbuild[tensorflow]'") == 2, run.stderr


def test_mypy_checks_the_states(tmp_path):
    program = """\
from opbuild import AttrType, TensorValue, types
from opbuild.tensorflow import Scope, graph, ops

with graph():
    handle = ops.var_handle_op(types.f32(), [2, None])
    op = ops.LogicalNotOperationBuilder().x(ops.const([True])).build(Scope())
    y: TensorValue = ops.logical_not(op)
    flag: bool = ops.destroy_resource_op(handle).ignore_lookup_error
    kind: AttrType = op.attr_type("T")
    ops.const([["a"], ["b"]])
    ops.DestroyResourceOperationBuilder().resource(handle).ignore_lookup_error(True).add_control_input(op).build()
    ops.DestroyResourceOperationBuilder().ignore_lookup_error(True).add_control_input(op).build()  # resource
    ops.CastOperationBuilder().x(y).dst_t(types.f32()).build()
    ops.CastOperationBuilder().x(y).build()  # dst_t
    ops.CastOperationBuilder().x(y).x(y)  # x
    ops.DestroyResourceOperationBuilder().ignore_lookup_error("yes")  # ignore_lookup_error
    ops.NoOperationBuilder().add_control_input(ops.NoOperationBuilder())  # add_control_input
    ops.neg(ops.no_op())  # neg
"""
    (tmp_path / "user.py").write_text(program)
    expected = {n: line.partition("# ")[2] for n, line in enumerate(program.splitlines(), 1) if "#" in line}
    complaints = mypy("user.py", cwd=tmp_path)
    assert [each.line for each in complaints] == list(expected)
    assert all(re.search(rf"""["']{expected[each.line]}["']""", each.message) for each in complaints), complaints


def test_a_graph_of_ones_own_ops_is_emitted_and_edited(tmp_path):
    with tensorflow.graph() as module:
        graphs.kinds(tmp_path).every_kind(**graphs.every_kind())
        old, new = ops.const([True]), ops.const([False])
        negated = ops.LogicalNotOperationBuilder().x(old).build()
        rewrite.replace_uses(old, new)
    opbuild.emit(module, tmp_path / "graph.mlir")
    assert negated.x == new
    assert "tfg.EveryKind" in (tmp_path / "graph.mlir").read_text()
