import pytest

from opbuild import BuildError, ir, tensorflow, types
from opbuild.tensorflow import Scope, ops
from tests.support import generic


def test_a_graph_is_located_at_the_callers_line():
    with tensorflow.graph() as module:
        assert "test_scopes.py" in str(module.operation.location)


def test_names_are_unique(graph):
    names = [ops.no_op(name=name).name for name in (None, None, "NoOp_2", None, "NoOp_1", "a", "a")]
    assert names == ["NoOp", "NoOp_1", "NoOp_2", "NoOp_3", "NoOp_1_1", "a", "a_1"]


def test_a_refused_node_uses_up_no_name(graph):
    with pytest.raises(BuildError):
        ops.mul(ops.const(1), ops.const(1.0), name="a")
    assert ops.no_op(name="a").name == "a"


def test_sub_scopes(graph):
    root, node = Scope(), ops.NoOperationBuilder()
    first, second = root.new_sub_scope("layer"), Scope().new_sub_scope("layer")
    scopes = (first, first, second, first.new_sub_scope("inner"), first.with_op_name("x"), root)
    names = ["layer/NoOp", "layer/NoOp_1", "layer_1/NoOp", "layer/inner/NoOp", "layer/x", "NoOp"]
    assert [node.build(scope).name for scope in scopes] == names
    assert ops.no_op(name="layer/x").name == "layer/x_1"
    assert node.name("own").build(first.with_op_name("x")).name == "layer/own"


def test_scopes_nest_and_end(graph):
    first, second = ops.no_op(), ops.const(1)
    with Scope().new_sub_scope("a").with_device("/job:worker/device:GPU:1").with_control_dependencies([first]):
        with Scope().new_sub_scope("b").with_control_dependencies([second]) as inner:
            op = ops.no_op(control_inputs=[second])
        free = ops.NoOperationBuilder().build(inner.with_no_control_dependencies().with_device(""))
        with tensorflow.graph():
            assert ops.no_op().name == "NoOp"
        assert ops.no_op().name == "a/NoOp"
    assert (op.name, op.device) == ("a/b/NoOp", "/job:worker/device:GPU:1")
    assert op.control_inputs == [second.owner.operation, first.operation]
    assert (free.name, free.device, free.control_inputs) == ("a/b/NoOp_1", "", [])
    assert (ops.no_op().name, ops.no_op().device) == ("NoOp_1", "")


def test_a_parsed_graph_can_be_extended():
    with tensorflow.graph() as module:
        ops.placeholder(types.f32())
    parsed = ir.Module.parse(generic(module), module.context)
    block = parsed.body.operations[0].regions[0].blocks[0]
    x = block.operations[0].results[0]
    negate = ops.NegOperationBuilder().x(x).name("Placeholder")
    assert [negate.build(ip=ir.InsertionPoint(block)).name for _ in range(2)] == ["Placeholder_1", "Placeholder_2"]


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda scope: scope.new_sub_scope(""), "name expects a name of letters"),
        (lambda scope: scope.with_op_name("a:0"), "name expects a name of letters"),
        (lambda scope: scope.with_device("gpu"), "expects a name such as /device:CPU:0, got 'gpu'"),
        (lambda scope: scope.with_control_dependencies([1]), "expects a TensorFlow op or one of its outputs, got 1"),
        (lambda scope: ops.NoOperationBuilder().build("a"), "scope expects a Scope, got 'a'"),
    ],
)
def test_refusals(graph, misuse, message):
    with pytest.raises(BuildError, match=message):
        misuse(Scope())


def test_a_scope_belongs_to_its_graph():
    with pytest.raises(BuildError, match="Scope: needs a graph"):
        Scope()
    with tensorflow.graph():
        scope = Scope()
    with tensorflow.graph(), pytest.raises(BuildError, match="another graph"):
        ops.NoOperationBuilder().build(scope)
