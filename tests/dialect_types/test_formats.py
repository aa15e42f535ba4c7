"""Each feature of a format, from Kit.td to a text and back. The dialect is not registered, so MLIR checks nothing."""

import pytest

import opbuild
from opbuild import DYNAMIC, BuildError, DuplicateFieldError, MissingFieldError, attributes, ir, types
from opbuild.dialects import arith, gpu, llvm
from tests.support import mypy

TEXT = 'a "quote", a \\, a\nnewline, >) and größe'

# Each gives a function, and its arguments as the view reads them.
CASES = {
    "!kit.async.token": lambda kit: (kit.async_token_type, {}),
    "!kit.box<f32>": lambda kit: (kit.box_type, {"element_type": types.f32(), "count": 1}),
    "!kit.box<(i32) -> i32, 4>": lambda kit: (
        kit.box_type,
        {"element_type": types.function([types.i32()], [types.i32()]), "count": 4},
    ),
    '!kit.record<"a", ()>': lambda kit: (kit.record_type, {"name": "a", "fields": []}),
    r'!kit.record<"a \22quote\22, a \\, a\0Anewline, >) and gr\C3\B6\C3\9Fe", (index, !kit.box<i1>)>': lambda kit: (
        kit.record_type,
        {"name": TEXT, "fields": [types.index(), kit.box_type(types.i1())]},
    ),
    "!kit.nest<<i1, 2>, !kit.box<i8>, !llvm.ptr<3>>": lambda kit: (
        kit.nest_type,
        {"bare": kit.box_type(types.i1(), count=2), "whole": kit.box_type(types.i8()), "pointer": llvm.ptr_type(3)},
    ),
    "!kit.lanes<vector<4xi8> -> f16>": lambda kit: (
        kit.lanes_type,
        {"vector": types.vector([4], types.i8()), "sum": types.f16()},
    ),
    "!kit.grid<0x?x8>": lambda kit: (kit.grid_type, {"shape": [0, DYNAMIC, 8]}),
    "!kit.grid<[]>": lambda kit: (kit.grid_type, {"shape": []}),
    '#kit<side "far-right">': lambda kit: (kit.side_attr, {"value": kit.Side.FAR_RIGHT}),
    "#kit<mode(read|write)>": lambda kit: (kit.mode_attr, {"access": kit.Access.READ | kit.Access.WRITE}),
    "#kit.scalars<-128, true, 1.000000e-01, (d0, d1) -> (d1), [1, {a}]>": lambda kit: (
        kit.scalars_attr,
        {
            "small": -128,
            "flag": True,
            "ratio": 0.1,
            "map": attributes.affine_map(lambda i, j: (j,)),
            "anything": attributes.parse("[1, {a}]"),
        },
    ),
    "#kit.options<side =  left>": lambda kit: (
        kit.options_attr,
        {
            "side": kit.Side.LEFT,
            "sizes": [],
            "from_": None,
            "other_side": kit.Side.LEFT,
            "access": kit.Access.NONE,
            "order": None,
        },
    ),
    '#kit.options<side =  left, sizes = 1, 2, from = 3 : i64, otherSide = "far-right", access = "read|write", '
    "order = [], callee = @a::@b>": lambda kit: (
        kit.options_attr,
        {
            "side": kit.Side.LEFT,
            "sizes": [1, 2],
            "from_": 3,
            "other_side": kit.Side.FAR_RIGHT,
            "access": kit.Access.READ | kit.Access.WRITE,
            "order": [],
            "callee": ["a", "b"],
        },
    ),
    "#kit.zero<8> : f32": lambda kit: (kit.zero_attr, {"bits": 8, "type": types.f32()}),
    "#kit.zero<8>": lambda kit: (kit.zero_attr, {"bits": 8, "type": None}),
    "#kit.gather<offsetDims = [1, 2], axis = 0>": lambda kit: (kit.gather_attr, {"offset_dims": [1, 2], "axis": 0}),
    "#kit.span<-1 to 4>": lambda kit: (kit.span_attr, {"low": -1, "high": 4}),
    "#kit.paint<red>": lambda kit: (kit.paint_attr, {"colour": "red"}),
    "#kit.dot<contracting_dims = []>": lambda kit: (kit.dot_attr, {"batch_dims": [], "contracting_dims": []}),
    "#kit.dot<batch_dims = [0], contracting_dims = [2]>": lambda kit: (
        kit.dot_attr,
        {"batch_dims": [0], "contracting_dims": [2]},
    ),
    "#kit.layout<[b, 1, 0, f]>": lambda kit: (kit.layout_attr, {"batch": 0, "feature": 3, "spatial": [2, 1]}),
    '!kit.table<sorted "a" : i8, "b" : f32>': lambda kit: (
        kit.table_type,
        {"names": ["a", "b"], "types": [types.i8(), types.f32()], "sorted": True},
    ),
    "!kit.table<>": lambda kit: (kit.table_type, {"names": [], "types": [], "sorted": False}),
    "!kit.buffer<2x?xf32, shared>": lambda kit: (
        kit.buffer_type,
        {"shape": [2, DYNAMIC], "element_type": types.f32(), "space": "shared"},
    ),
    "!kit.buffer<f32>": lambda kit: (kit.buffer_type, {"shape": [], "element_type": types.f32(), "space": None}),
}


@pytest.mark.parametrize("text", CASES)
def test_a_format_writes_and_reads(kit, text):
    function, arguments = CASES[text](kit)
    made = function(**arguments)
    assert str(made) == text
    view = opbuild.view(made)
    assert {name: getattr(view, name) for name in arguments} == arguments
    assert not arguments or view.to_builder().build() == made


def test_a_context_without_the_dialect_is_told_what_to_set(kit, context):
    context.allow_unregistered_dialects = False
    with pytest.raises(BuildError, match=r"!kit\.box: .* set `context\.allow_unregistered_dialects = True`"):
        kit.box_type(types.f32())


def test_reading_takes_any_spacing_order_and_full_names(kit):
    view = opbuild.view(attributes.parse("#kit<options <\n from=7:i8 ,side=#kit<side left>,sizes=0x10>>"))
    assert (view.side, view.from_, view.sizes) == (kit.Side.LEFT, 7, [16])
    assert str(view.to_builder().sizes([16]).build()) == "#kit.options<side =  left, sizes = 16, from = 7 : i8>"


@pytest.mark.parametrize("text", ["!kit.box", "!kit.box<f32, 1, 2>", "!kit.box<tensor<nope>>", "#kit.span<1>"])
def test_a_text_that_is_not_in_the_format_is_refused(kit, text):
    with pytest.raises(BuildError, match=r"view: .*kit\.(box|span)"):
        opbuild.view((ir.Type if text[0] == "!" else ir.Attribute).parse(text))


REFUSALS = {
    "!kit.box: element_type expects a type, got 'f32'": lambda kit: kit.box_type("f32"),
    "!kit.box: element_type is required, got None": lambda kit: kit.box_type(None),
    "!kit.box: count expects an integer from 0 to 4294967295, got -1": lambda kit: kit.box_type(types.i1(), count=-1),
    "!kit.box: count expects an integer from 0 to 4294967295, got True": lambda kit: kit.box_type(
        types.i1(), count=True
    ),
    "!kit.record: fields expects a list, got the type i1": lambda kit: kit.record_type("a", fields=types.i1()),
    "!kit.nest: bare expects a !kit.box, got the type !kit.async.token": lambda kit: kit.NestTypeBuilder().bare(
        kit.async_token_type()
    ),
    "!kit.nest: pointer expects a !llvm.ptr, got the type i1": lambda kit: kit.NestTypeBuilder().pointer(types.i1()),
    "!kit.lanes: vector expects a VectorType, got the type f32": lambda kit: kit.lanes_type(types.f32(), types.f32()),
    "!kit.lanes: sum expects 16-bit float or 32-bit float, got the type f64": lambda kit: kit.LanesTypeBuilder().sum(
        types.f64()
    ),
    "#kit.side: value expects a member of Side, got 'left'": lambda kit: kit.side_attr("left"),
    "#kit.paint: colour expects a keyword, as a str, got 'red>, <blue'": lambda kit: kit.paint_attr("red>, <blue"),
    "#kit.layout: batch, feature, spatial must hold each of 0 to 2 once, got [0, 0, 1]": lambda kit: kit.layout_attr(
        0, 0, [1]
    ),
    "!kit.table: names and types must be of one length": lambda kit: kit.table_type(["a"], []),
    "kit.pack: box expects A box of things, got !kit.async.token": lambda kit: kit.pack(kit.async_token_type()),
    "kit.pack: dims expects a #kit.dot attribute, got the attribute #kit.paint<red>": lambda kit: (
        kit.PackOperationBuilder().dims(kit.paint_attr("red"))
    ),
    "kit.pack: dims expects a #kit.dot attribute, got the attribute #gpu<dim x>": lambda kit: (
        kit.PackOperationBuilder().dims(gpu.dim_attr(gpu.Dimension.X))
    ),
    "kit.pack: record expects a !kit.record type, got the type !llvm.ptr": lambda kit: (
        kit.PackOperationBuilder().record(llvm.ptr_type())
    ),
    "kit.pack: source expects 32-bit float or a buffer, got i8": lambda kit: kit.PackOperationBuilder().source(
        arith.constant(0, types.i8())
    ),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_bad_parameter_is_refused(kit, message):
    with pytest.raises(BuildError) as refusal:
        REFUSALS[message](kit)
    assert str(refusal.value) == message


def test_an_op_takes_what_ods_ties_it_to(kit):
    box, dims, span = kit.box_type(types.f32()), kit.dot_attr([1]), kit.span_attr(0, 1)
    made = kit.pack(box, dims=dims, side=kit.side_attr(kit.Side.LEFT), record=kit.record_type("a"), spans=[span])
    op = opbuild.view(made.owner)
    assert (made.type, op.dims, op.side, op.spans) == (box, dims, kit.Side.LEFT, [span])
    with pytest.raises(BuildError, match=r"spans.* expects a #kit\.span attribute"):
        kit.pack(box, spans=[dims])


def test_a_builder_is_immutable_and_keeps_its_states(kit):
    empty = kit.BoxType.builder()
    floats = empty.element_type(opbuild.F32)
    assert (str(floats.count(2).build()), str(floats.count(None).build())) == ("!kit.box<f32, 2>", "!kit.box<f32>")
    with pytest.raises(MissingFieldError, match=r"!kit.box: build\(\) is missing element_type"):
        empty.build()
    with pytest.raises(DuplicateFieldError, match=r"!kit.box: element_type is already set"):
        floats.element_type(types.f32())
    assert str(kit.BoxType(floats.count(2).build()).to_builder().element_type(types.i1()).build()) == "!kit.box<i1, 2>"


def test_docstrings_carry_the_summaries(kit):
    lines = [line.strip() for line in kit.box_type.__doc__.splitlines() if line.strip()]
    assert lines[1:] == [
        "A box of things",
        'element_type: a type. What is "inside".',
        "count: an integer, by default 1.",
    ]


PROGRAM = """\
from typing import Any, assert_type
import opbuild
from opbuild import F32, ir, types
from opbuild.dialects import gpu, llvm
from kit_ops import kit

def use(plain: ir.Type, attribute: ir.Attribute, unknown: Any, x: ir.Value) -> ir.Type:
    box, token = kit.box_type(F32), kit.async_token_type()
    kit.pack(box, dims=kit.dot_attr([0]), side=kit.side_attr(kit.Side.LEFT), record=kit.record_type("a"))
    kit.pack(plain, dims=attribute, side=attribute, record=plain, spans=[attribute, kit.span_attr(0, 1)])
    kit.pack(types.i32(), dims=ir.UnitAttr.get(), record=attribute)
    kit.nest_type(box, plain, llvm.ptr_type())
    mixed, tagged = [box, token, plain], [box, token]
    types.tuple(*mixed, *tagged, kit.record_type("a", fields=[box, token]))
    assert_type(opbuild.view(unknown), opbuild.View)
    match opbuild.view(plain):
        case kit.BoxType(element, count=count):
            types.tuple(element)
            assert_type(count, int)
        case kit.BufferType() as buffer:
            assert_type(buffer.space, str | None)
            buffer.to_builder().shape([1]).build()
    kit.box_type()  # call-arg
    kit.BoxTypeBuilder().count(1).build()  # *
    kit.BoxTypeBuilder().element_type(plain).element_type(plain)  # *
    kit.record_type("a", fields=["i32"])  # list-item
    kit.table_type("ab", [])  # arg-type
    kit.pack(token)  # arg-type
    kit.pack(attribute)  # arg-type
    kit.pack(box, dims=kit.paint_attr("red"))  # arg-type
    kit.pack(box, side=gpu.dim_attr(gpu.Dimension.X))  # arg-type
    kit.pack(box, record=box)  # arg-type
    kit.pack(box, spans=[kit.dot_attr([])])  # list-item
    kit.nest_type(box, box, box)  # arg-type
    llvm.AllocaOperationBuilder().res(gpu.async_token_type())  # arg-type
    return kit.BoxTypeBuilder().element_type(plain).build()
"""


def test_mypy_finds_each_mistake_and_nothing_else(kit_folder):
    (kit_folder / "user.py").write_text(PROGRAM)
    expected = {number: line.partition("# ")[2] for number, line in enumerate(PROGRAM.splitlines(), 1) if "#" in line}
    found = mypy("user.py", "kit_ops", cwd=kit_folder)
    assert {each.file for each in found} == {"user.py"}
    assert {each.line: "*" if expected.get(each.line) == "*" else each.code for each in found} == expected
