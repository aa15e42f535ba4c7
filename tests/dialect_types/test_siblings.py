"""A field that is declared as one of a dialect's types or attributes takes no other."""

import importlib
import sys

import pytest

import opbuild
from opbuild import ir
from opbuild._cli import main
from opbuild.codegen.ods import tablegen

SOURCE = """
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
def Kin : Dialect { let name = "kin"; }
def List : TypeDef<Kin, "List"> { let mnemonic = "list"; }
def Record : TypeDef<Kin, "Record"> { let mnemonic = "record"; }
def Renamed : TypeDef<Kin, "Renamed"> { let mnemonic = "old"; }
def Nameless : TypeDef<Kin, "Nameless"> { let typeName = "kin.nameless"; }
def Christened : TypeDef<Kin, "Christened"> { let typeName = "kin.christened"; }
def Box : TypeDef<Kin, "Box"> {
  let mnemonic = "box";
  let parameters = (ins AnyTypeOf<[List, F32]>:$item);
  let assemblyFormat = "`<` $item `>`";
}
let hasCustomAssemblyFormat = 1 in {
  def Table : TypeDef<Kin, "Table"> { let mnemonic = "table"; let parameters = (ins "int":$rows); }
  def Hint : AttrDef<Kin, "Hint"> { let mnemonic = "hint"; let parameters = (ins "int":$level); }
}
def Mark : AttrDef<Kin, "Mark"> { let mnemonic = "mark"; }
def TakeOp : Op<Kin, "take", [AttrSizedOperandSegments]> {
  let arguments = (ins Optional<List>:$one, Optional<AnyTypeOf<[List, Box]>>:$either, Optional<TensorOf<[List]>>:$many,
    Optional<Table>:$table, Optional<Renamed>:$renamed, Optional<Nameless>:$nameless, Optional<Christened>:$christened,
    OptionalAttr<Mark>:$mark, OptionalAttr<TypeAttrOf<List>>:$kind);
}
def GiveOp : Op<Kin, "give"> { let results = (outs Box:$box); }
"""
FORMATS = """
["!kin.old"]
mnemonic = "new"
["!kin.given"]
class = "ChristenedType"
"""


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    if not tablegen.default_includes():
        pytest.skip("MLIR's .td files are not installed")
    folder = tmp_path_factory.mktemp("siblings")
    (folder / "Kin.td").write_text(SOURCE)
    (folder / "kin.toml").write_text(FORMATS)
    assert main(["generate", f"{folder}/Kin.td", "--formats", f"{folder}/kin.toml", "-o", f"{folder}/kin_ops"]) == 0
    sys.path.insert(0, str(folder))
    yield importlib.import_module("kin_ops.kin")
    sys.path.remove(str(folder))


@pytest.fixture
def kin(package, context):
    context.allow_unregistered_dialects = True
    return package


def value(text):
    return ir.Operation.create("kin.source", [ir.Type.parse(text)], loc=ir.Location.unknown()).result


@pytest.mark.parametrize(
    ("field", "right", "wrong"),
    [
        ("one", "!kin.list", "!kin.record"),
        ("one", "!kin.list", "!kin.listing"),
        ("either", "!kin.box<f32>", "!kin.table<2>"),
        ("many", "tensor<2x!kin.list>", "tensor<2x!kin.record>"),
        ("table", "!kin.table<2>", "!kin.list"),
        ("renamed", "!kin.new", "!kin.old"),
        ("nameless", "!kin.anything", "!kin.list"),
        ("christened", "!kin.given", "!kin.anything"),
    ],
)
def test_operands(kin, field, right, wrong):
    assert f"({right}) -> ()" in str(getattr(kin.TakeOperationBuilder(), field)(value(right)).build())
    with pytest.raises(opbuild.BuildError, match=f"kin.take: {field} expects .*, got {wrong}"):
        getattr(kin.TakeOperationBuilder(), field)(value(wrong))


def test_results_attributes_and_parameters(kin):
    assert str(kin.GiveOperationBuilder().box(kin.box_type(kin.list_type())).build().box.type) == "!kin.box<!kin.list>"
    kin.TakeOperationBuilder().mark(kin.mark_attr()).kind(kin.list_type()).build()
    for name, mistake in {
        "box": lambda: kin.GiveOperationBuilder().box(kin.list_type()),
        "item": lambda: kin.box_type(kin.record_type()),
        "mark": lambda: kin.TakeOperationBuilder().mark(ir.Attribute.parse("#kin.hint<1>")),
        "kind": lambda: kin.TakeOperationBuilder().kind(ir.Type.parse("!kin.table<2>")),
    }.items():
        with pytest.raises(opbuild.BuildError, match=f": {name} expects"):
            mistake()
