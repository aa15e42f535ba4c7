"""Each ODS feature, from a small .td file to an op that is built and read back."""

import importlib
import sys
from pathlib import Path

import pytest

import opbuild
from opbuild import BuildError, MissingFieldError, ir, types
from opbuild._cli import main
from opbuild.codegen import model, package, schema
from opbuild.codegen.ods import tablegen
from opbuild.codegen.overrides import Overrides
from tests.support import MAJOR, arguments, mypy, only_22

FIXTURES = Path(__file__).parent / "fixtures"
TEXT = 'a "quote", """ three, a \\ and \\N, a\nnewline, {braces} and größe\\'

pytestmark = pytest.mark.skipif(not tablegen.default_includes(), reason="MLIR's .td files are not installed")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    roots = [str(path) for path in FIXTURES.glob("*.td") if MAJOR >= 22 or path.stem != "properties"]
    assert main(["generate", *roots, "-o", str(folder / "fixture_ops")]) == 0
    sys.path.insert(0, str(folder))
    yield folder
    sys.path.remove(str(folder))


@pytest.fixture
def toy(folder):
    return importlib.import_module("fixture_ops.toy")


@pytest.fixture
def odd(folder):
    return importlib.import_module("fixture_ops.odd")


@pytest.fixture
def values():
    """Two i32 values, an f32 and an index, in a function whose Context takes any dialect."""
    with arguments("i32", "i32", "f32", "index") as values:
        ir.Context.current.allow_unregistered_dialects = True
        yield values


def attributes(view):
    return {each.name: str(each.attr) for each in map(view.operation.attributes.__getitem__, count(view))}


def count(view):
    return range(len(view.operation.attributes))


def test_the_package_passes_mypy(folder):
    (folder / "user.py").write_text(
        "from opbuild import ir\nfrom fixture_ops import odd, toy\n\n"
        "def use(x: ir.Value) -> None:\n"
        "    toy.ZipOperationBuilder().left([x]).right([x]).build()\n"
        "    toy.ZipOperationBuilder().left([x]).build()\n"
        "    odd.if_(x, x.type)\n"
        "    odd.if_('x', x.type)\n"
    )
    complaints = mypy("user.py", cwd=folder)
    assert [(each.file, each.line) for each in complaints] == [("user.py", 6), ("user.py", 8)]
    assert "Literal['right']" in complaints[0].message


def test_a_checker_holds_an_op_of_many_fields_to_them_all(tmp_path):
    fields = [f"in{number}" for number in range(18)]
    wide = schema.Op("wide.op", "Wide_Op", operands=tuple(map(schema.Value, fields)))
    module = model.resolve(schema.Dialect("wide", (wide,)), Overrides(), strict=True)
    (tmp_path / "wide.py").write_text(package.print_module(module, {}))
    (builder,) = (f"wide.{op.stem}OperationBuilder()" for op in module.ops)
    chains = ("".join(f".{each}(x)" for each in fields if each != absent) for absent in (None, "in14", "in17"))
    lines = ["import wide", "from opbuild import ir", "x: ir.Value", *(f"{builder}{each}.build()" for each in chains)]
    (tmp_path / "user.py").write_text("\n".join(lines))
    named, beyond = mypy("user.py", cwd=tmp_path)
    assert (named.line, named.message, beyond.line) == (5, """"MissingField[Literal['in14']]" not callable""", 6)


def test_an_unregistered_dialect_must_be_allowed(toy):
    with opbuild.module(), pytest.raises(BuildError, match=r"toy\.pure: .*allow_unregistered_dialects"):
        toy.pure()


def test_optional_variadic_and_segmented_fields(toy, values):
    a, b, f, i = values
    partial = toy.SegmentsOperationBuilder().one(a).many([i, i]).groups([[a, b], [], [f]]).rest([f.type])
    op = partial.build()
    assert attributes(op) == {
        "group_sizes": "array<i32: 2, 0, 1>",
        "operandSegmentSizes": "array<i32: 1, 0, 2, 3>",
        "resultSegmentSizes": "array<i32: 0, 1>",
    }
    assert (op.one, op.maybe, op.many, op.groups, op.flag) == (a, None, [i, i], [[a, b], [], [f]], None)
    full = partial.maybe(f).flag(types.i1()).build()
    assert (full.maybe, str(full.flag.type), [each.type for each in full.rest]) == (f, "i1", [f.type])


def test_variadics_of_equal_size(toy, values):
    a, b, f, i = values
    op = toy.zip([a, b], [f, i])
    assert (op.left, op.right) == ([a, b], [f, i])
    with pytest.raises(BuildError, match="left and right expect equally many values"):
        toy.zip([a], [])


def test_result_types_that_ods_gives(toy, values):
    f = values[2]
    assert [str(each.type) for each in (toy.unnamed(f), toy.tied(f), toy.identity(f))] == ["f32"] * 3
    assert str(toy.buildable().type) == "index"
    assert toy.UnnamedOperationBuilder().operand_0(f).build().operand_0 == f
    with pytest.raises(MissingFieldError, match="output"):
        toy.PlainOperationBuilder().input(f).build()
    # Only the dialect's C++ knows this one.
    with pytest.raises(BuildError, match=r"toy\.declared: can't work out the type of output"):
        toy.declared(f)
    assert str(toy.declared(f, output=types.i1()).type) == "i1"


def test_attributes(toy, values):
    plain = {
        "unit": True,
        "boolean": False,
        "one_bit": True,
        "byte": 255,
        "wide": -5,
        "positive": 3,
        "real": 0.1,
        "text": TEXT,
        "sym_name": "a name",
        "callee": "f",
        "nested": ["outer", "inner"],
        "signature": ir.FunctionType.get([], []),
        "names": ["a", "b"],
        "sizes": [1, -2],
        "mask": [True, False],
        "map": ir.AffineMap.get_identity(2),
        "layout": ir.Attribute.parse("#toy.layout"),
        "maybe": None,
    }
    converted = {
        "anything": ("a", '"a"'),
        "typed": (1.5, "1.500000e+00 : f64"),
        "elements": ([1, 2], "dense<[1, 2]> : tensor<2xi64>"),
        "floats": ([1.0, 2.0], "dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf32>"),
        "indices": ([0, 1], "dense<[0, 1]> : tensor<2xindex>"),
        "mixed": ([1, "a"], '[1, "a"]'),
        "options": ({"a": True}, "{a = true}"),
    }
    op = toy.attributes(**plain, **{name: given for name, (given, _) in converted.items()})
    assert {name: getattr(op, name) for name in plain} == plain
    expected = {name: text for name, (_, text) in converted.items()} | {"byte": "255 : ui8", "positive": "3 : i32"}
    assert attributes(op).items() >= expected.items()
    assert "usually" not in attributes(op)
    with pytest.raises(BuildError, match=r"toy\.attributes: byte .*256"):
        toy.AttributesOperationBuilder().byte(256).build()


def test_enums(toy, values):
    by_hand, both = ir.Attribute.parse("#toy.custom<x>"), toy.Access.READ | toy.Access.WRITE
    op = toy.enums(toy.Order.DOWN, [toy.Axis.X], by_hand, access=toy.Access.READ)
    assert attributes(op) == {
        "order": "4 : i64",
        "axes": "[#toy<axis x>]",
        "by_hand": "#toy.custom<x>",
        "access": "#toy.access<r>",
    }
    assert (op.order, op.axes, op.access) == (toy.Order.DOWN, [toy.Axis.X], toy.Access.READ)
    assert op.to_builder().access(both).build().access == toy.Access.ALL
    with pytest.raises(BuildError, match="order expects a member of Order"):
        toy.enums(toy.Axis.X, [], by_hand)


@only_22
def test_native_properties(toy, values):
    op = toy.properties(7, TEXT, ir.UnitAttr.get(), mode=toy.Mode.EXACT, unit=True)
    assert (op.count, op.label, op.mode, op.unit, op.maybe) == (7, TEXT, toy.Mode.EXACT, True, None)
    assert "<{blob, count = 7 : i64, " in str(op)
    assert attributes(op) == {}


def test_regions_get_their_terminator(toy, values):
    op = toy.loop(body=opbuild.Region([types.f32()], lambda x: None), cases=[lambda: None, opbuild.Region()])
    assert [each.operation.name for each in op.body.blocks[0]] == ["toy.loop.end"]
    assert str(op.body.blocks[0].arguments[0].type) == "f32"
    assert [len(case.blocks) for case in op.cases] == [1, 0]
    with pytest.raises(BuildError, match=r"toy\.tied: input "):
        toy.loop(body=lambda: toy.tied(values[0]), cases=[])


def test_the_schema_tells_whether_a_body_has_ended_its_block(toy, values):
    for last in (toy.pure, toy.loop_end):
        op = toy.loop(body=lambda last=last: (toy.pure(), last(), None)[-1], cases=[])
        names = [each.operation.name for each in op.body.blocks[0]]
        assert names == ["toy.pure", *["toy.pure"] * (last is toy.pure), "toy.loop.end"]


def test_successors(toy, values):
    def body():
        first, second = opbuild.add_block(), opbuild.add_block()
        op = toy.switch(otherwise=first, targets=[second, first])
        assert (op.otherwise, op.targets) == (first, [second, first])
        for block in (first, second):
            toy.loop_end(ip=ir.InsertionPoint(block))

    assert len(toy.lucky(body=body).body.blocks) == 3


@pytest.mark.parametrize(
    ("field", "good", "bad"),
    [
        ("word", "i32", "i64"),
        ("small", "f16", "f64"),
        ("floats", "tensor<*xf32>", "tensor<2xi32>"),
        ("matrix", "tensor<2x?xi1>", "tensor<2xi1>"),
        ("complex", "complex<f64>", "complex<f32>"),
        ("token", "!toy.token", "i32"),
        ("box", "!toy.box<i32>", "!toy.token"),
    ],
)
def test_type_constraints(toy, values, field, good, bad):
    setter = getattr(toy.TypesOperationBuilder(), field)
    setter(toy.plain(values[0], ir.Type.parse(good)))
    with pytest.raises(BuildError, match=f"toy.types: {field} expects"):
        setter(toy.plain(values[0], ir.Type.parse(bad)))


def test_every_mnemonic_gets_its_own_function_and_builder(odd, values):
    x = values[0]
    builders = [getattr(odd, name) for name in odd.__all__ if name.endswith("OperationBuilder")]
    by_builder = [each().x(x).y(x.type).build().operation.name for each in builders if hasattr(each, "y")]
    functions = [each for name in odd.__all__ if "y" in getattr(each := getattr(odd, name), "__annotations__", ())]
    by_function = [each(x, x.type).owner.operation.name for each in functions]
    assert sorted(by_builder) == sorted(set(by_function))
    assert len(by_builder) == 34
    assert {"odd.größe", 'odd.q"uote', "odd.back\\slash", "odd.two\nlines"} < set(by_builder)
    named = (odd.if_, odd.in_, odd.op_123a_b, odd.wmma_bf16_16x16x16_bf16, odd.build, odd.list)
    mnemonics = [each(x, x.type).owner.operation.name[4:] for each in named]
    assert mnemonics == ["if", "in", "123a-b", "wmma.bf16.16x16x16.bf16", "build", "list"]


def test_every_field_gets_its_own_setter_and_property(odd, values):
    spec = odd.FieldsOperationBuilder._spec
    given = {field.name: odd.if_(values[0], types.i32()) for field in spec.operands}
    given |= {field.name: index for index, field in enumerate(spec.attributes)} | {"str": "s", "tuple": [1]}
    builder = odd.FieldsOperationBuilder().results(types.i32())
    for name, value in given.items():
        builder = getattr(builder, name)(value)
    for op in (builder.build(), odd.FieldsOperation(odd.fields(**given, results=types.i32()).owner)):
        assert {name: getattr(op, name) for name in given} == given
        assert op.result == op.results == op.operation.result
        assert {"if", "in", "Self"} < attributes(op).keys()
    assert len(given) == 32
    assert {"build_", "loc_", "result_", "in_", "type", "list", "property"} < given.keys()


def test_operands_called_result(odd, values):
    a, b = values[:2]
    assert odd.sink(a).result == a
    op = odd.ResultsOperation(odd.results(a, b, [a.type])[0].owner)
    assert (op.result_, op.results_, op.results) == (a, b, [op.result])


def test_text_stays_text(odd, values):
    assert len(odd.Mood__) == 6
    for mood in odd.Mood__:
        assert odd.text(values[0], 1, mood, odd.Mood_.A, odd.Class.A).mood is mood
    with pytest.raises(BuildError) as refusal:
        odd.TextOperationBuilder().x(values[2])
    assert " ".join(str(refusal.value).split()) == " ".join(f"odd.text: x expects {TEXT}, got f32".split())
    assert " ".join(TEXT.split()) in odd.TextOperationBuilder.anything.__doc__
