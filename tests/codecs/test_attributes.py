"""`opbuild.attributes`."""

import gc

import pytest

from opbuild import attributes, types
from opbuild._errors import BuildError
from opbuild._host.bindings import ir
from opbuild._shapes.sizes import DYNAMIC


@pytest.mark.parametrize(
    "text",
    [
        "dense<[(1,2), (3,4)]> : tensor<2xcomplex<i32>>",
        'dense<["a", "b"]> : tensor<2x!llvm.ptr>',
        "sparse<[[0, 1]], 5> : tensor<2x2xi32>",
        'sparse<[[0], [1]], "0x0102"> : tensor<4xi8>',
        "sparse<[0, 1], [(1, 2), (3, 4)]> : tensor<4xcomplex<i8>>",
        "sparse<> : tensor<2xi32>",
        "affine_set<(d0) : (d0 >= 0)>",
        '"' + "[" * 1000 + '//"',
    ],
)
def test_parse(text):
    assert attributes.parse(f"\ufeff{text} // note\r\n") == ir.Attribute.parse(text)


@pytest.mark.parametrize(
    "text",
    [
        None,
        "",
        "// note",
        "1 2",
        "é",
        '"\ud800"',
        '@""',
        "array<index: 1>",
        "array<i1: 1>",
        "-1.0 : f8E8M0FNU",
        "dense<[(1, 2), (3, 4)]> : tensor<2xi32>",
        'dense<["a", "b"]> : tensor<2xi32>',
        "dense<[1.0, 2.0]> : tensor<2xcomplex<f32>>",
        "dense<1> : tensor<2x!llvm.ptr>",
        "sparse<[[0], [1]], [(1, 2), (3, 4)]> : tensor<2xi32>",
        "sparse<[[0]], [1.5]> : tensor<2xi32>",
        "sparse<[[0.5]], [1]> : tensor<2xi32>",
        'sparse<[[0]], "0x00"> : tensor<2xi32>',
        "1.0e400 : f4E2M1FN",
        pytest.param("[" * 10**5, id="brackets"),
        pytest.param("tuple<() -> " * 10**5, id="arrows"),
        pytest.param(f"affine_map<(i) -> ({'-' * 10**5}i)>", id="negations"),
        pytest.param(f"affine_map<(i) -> ({'i + ' * 10**5}i)>", id="sums"),
    ],
    ids=ascii,
)
def test_parse_refuses(text):
    with pytest.raises(BuildError, match=r"^attributes\.parse: "):
        attributes.parse(text)


def test_distinct_ids_are_shared():
    first, second, other = attributes.parse_together(["distinct[0]<>", "[distinct[0]<>] // note", "distinct[1]<>"])
    assert first == second[0] != other


def test_resources_outlive_the_call():
    resources = '{-# dialect_resources: { builtin: { weights: "0x040000000100000002000000" } } #-}'
    [attribute] = attributes.parse_together(["dense_resource<weights> : tensor<2xi32>"], resources=resources)
    gc.collect()
    module = ir.Operation.parse("module {}")
    module.attributes["a.b"] = attribute
    assert 'weights: "0x040000000100000002000000"' in str(module)


@pytest.mark.parametrize("texts", ["1", ["1, 2"], ["1], a.b = [2"], ["[1", "2]"], [1]])
def test_each_text_is_one_attribute(texts):
    with pytest.raises(BuildError, match=r"^attributes\.parse_together: "):
        attributes.parse_together(texts)


def test_constructors():
    assert str(attributes.affine_map(lambda i, j, *, n: (j, i + n))) == "(d0, d1)[s0] -> (d1, d0 + s0)"
    assert str(attributes.strided([DYNAMIC, -1], 11)) == "strided<[?, -1], offset: 11>"
    assert attributes.unit() == attributes.parse("unit")
    with pytest.raises(BuildError, match=r"attributes\.strided: expects an i64, got 1\.5"):
        attributes.strided([1.5])
    with pytest.raises(BuildError, match=r"attributes\.affine_map: is not affine"):
        attributes.affine_map(lambda i: i * i)


@pytest.mark.parametrize("start", [" ", "\n    ", "\ufeff// note\r\n\t"])
def test_text_may_start_with_space_and_comments(start):
    assert attributes.parse(f"{start}1 : i32\n") == ir.Attribute.parse("1 : i32")
    assert types.parse(f"{start}f32\n") == ir.F32Type.get()
