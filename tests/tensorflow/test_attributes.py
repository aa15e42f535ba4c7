import pickle

import numpy as np
import pytest

import opbuild
from opbuild import DYNAMIC, AttrType, BuildError, ir, types
from opbuild.tensorflow import AttrPlaceholder, AttrSchema, Func, Shape, ops
from tests.tensorflow import graphs


def test_attr_type_is_numbered_as_in_c():
    names = ["String", "Int", "Float", "Bool", "Type", "Shape", "Tensor", "Placeholder", "Func"]
    assert [(int(kind), str(kind), f"{kind}") for kind in AttrType] == [(n, name, name) for n, name in enumerate(names)]
    assert AttrType(3) is AttrType.Bool
    assert sorted([AttrType(42), AttrType.Func, AttrType.String]) == [AttrType.String, AttrType.Func, AttrType(42)]


def test_an_unknown_attr_type_passes_through():
    unknown = pickle.loads(pickle.dumps(AttrType(42)))
    assert isinstance(unknown, AttrType)
    assert (int(unknown), str(unknown), repr(unknown)) == (42, "Unrecognized(42)", "AttrType(42)")
    assert {unknown} == {AttrType(42)}
    assert len(AttrType) == 9
    with pytest.raises(BuildError, match="expects an integer"):
        AttrType("Int")


def read_back():
    """What `graphs.every_kind` reads as."""
    texts = ("[[1, 2]]> : tensor<1x2xui8", "1.5> : tensor<f32", '["a", "b"]> : tensor<2x!tf_type.string')
    tensor, *tensors = (ir.Attribute.parse(f"dense<{text}>") for text in texts)
    return graphs.every_kind() | {"tensor": tensor, "tensors": tensors}


def test_every_kind_is_set_and_read_back(graph, kinds):
    op = kinds.every_kind(**graphs.every_kind())
    copy = op.to_builder().build()
    for name, value in read_back().items():
        kind = AttrType[name.removesuffix("s").title()]
        assert getattr(op, name) == op.attr(name) == getattr(copy, name) == value
        assert op.attr_type(name) is kind
        assert kinds.EveryKindOperation.attr_schemas()[name] == AttrSchema(kind, name.endswith("s"), True)


def test_every_kind_may_be_undeclared(graph):
    builder = ops.NoOperationBuilder()
    placeholders = {"placeholder": AttrPlaceholder("T"), "placeholders": [AttrPlaceholder('a">')]}
    for name, value in (graphs.every_kind() | placeholders).items():
        builder = builder.discardable_attribute(f"_{name}", value)
    op = builder.build()
    for name, value in (read_back() | placeholders).items():
        assert op.attr(f"_{name}") == value
        assert op.attr_type(f"_{name}") is AttrType[name.removesuffix("s").title()]
    assert str(op.operation.attributes["_float"].type) == "f32"


def test_a_placeholder_stands_for_any_value(graph, kinds):
    op = kinds.every_kind(**dict.fromkeys(graphs.every_kind(), AttrPlaceholder("P")))
    for name in graphs.every_kind():
        assert (getattr(op, name), op.attr_type(name)) == (AttrPlaceholder("P"), AttrType.Placeholder)


def test_defaults(graph, kinds):
    op = kinds.defaults()
    assert (op.text, op.tiny, op.lowest) == ('a"""\\\n\udcff', np.float32(1e-10), -np.inf)
    assert (op.sizes, op.none, op.unspelt) == ([Shape([None]), Shape(None)], [], None)
    assert op.attr_type("none") is AttrType.Int
    del op.operation.attributes["text"]
    assert opbuild.view(op.operation).text == 'a"""\\\n\udcff'


def test_inferred_attributes_are_not_required():
    assert ops.CastOperation.attr_schemas() == {
        "SrcT": AttrSchema(AttrType.Type, False, False),
        "DstT": AttrSchema(AttrType.Type, False, True),
        "Truncate": AttrSchema(AttrType.Bool, False, False),
    }


def test_unknown_sizes(graph):
    op = ops.PlaceholderOperationBuilder().dtype(types.f32()).shape((None, -1, DYNAMIC, 0, np.int64(3))).build()
    assert op.shape.dims == (None, None, None, 0, 3)
    assert str(op.operation.attributes["shape"]) == "#tf_type.shape<?x?x?x0x3>"


def test_each_op_spells_functions_as_tensorflow_reads_them(graph):
    call = ops.PartitionedCallOperationBuilder().args([]).tout([]).f("f").build()
    case = ops.CaseOperationBuilder().branch_index(ops.const(0)).input([]).tout([]).branches(["f"]).build()
    assert str(call.operation.attributes["f"]) == "@f"
    assert str(case.operation.attributes["branches"]) == "[#tf_type.func<@f, {}>]"
    assert case.branches == [call.f] == [Func("f")]


def test_a_func_keeps_its_own_copy():
    sizes = [1]
    func = Func("f", {"sizes": sizes})
    sizes.append(2)
    assert func.attrs == {"sizes": [1]}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("string", 1),
        ("int", 2**63),
        ("int", True),
        ("float", "1"),
        ("bool", 1),
        ("type", "f32"),
        ("shape", 3),
        ("shape", [1.0]),
        ("tensor", [1, "a"]),
        ("tensor", np.array([None])),
        ("func", ""),
        ("strings", "abc"),
        ("shapes", [1, 2]),
        ("ints", [AttrPlaceholder("T")]),
    ],
)
def test_a_setter_refuses_another_kind(kinds, name, value):
    with pytest.raises(BuildError, match=f"tfg.EveryKind: {name} expects"):
        getattr(kinds.EveryKindOperationBuilder(), name)(value)


@pytest.mark.parametrize("value", [None, {"a": 1}, [1, "a"], [[1]]])
def test_an_undeclared_attribute_is_of_some_kind(graph, value):
    with pytest.raises(BuildError, match="the attribute '_a' expects"):
        ops.NoOperationBuilder().discardable_attribute("_a", value)


def test_an_absent_attribute(graph):
    with pytest.raises(BuildError, match="has no attribute 't'; it has T"):
        ops.NegOperationBuilder().x(ops.const(1)).build().attr("t")
