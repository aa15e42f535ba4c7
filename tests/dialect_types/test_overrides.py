"""`opbuild generate --formats`."""

import json
from pathlib import Path

import pytest

from opbuild._cli import main
from opbuild.codegen import store
from opbuild.codegen.definitions import linking, model, overrides
from opbuild.codegen.ods import tablegen
from tests.support import ROOT

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def dump(kit_folder):
    path = kit_folder / "kit.json"
    path.write_text(json.dumps(tablegen.dump(HERE / "Kit.td", tablegen.default_includes())))
    return path


@pytest.fixture
def generate(dump, tmp_path, capsys):
    def run(formats, source=dump):
        (tmp_path / "formats.toml").write_bytes(formats.encode())
        status = main(["generate", str(source), "--formats", f"{tmp_path}/formats.toml", "-o", f"{tmp_path}/out"])
        return status, "".join(capsys.readouterr()).replace(f"{tmp_path}/", "")

    return run


def test_it_lists_what_lacks_a_format(generate):
    assert generate("") == (
        0,
        """\
wrote out: kit (1 op, 6 types, 5 attributes)
warning: these have no function until --formats gives their syntax:
  the type BufferType has no mnemonic in ODS
  !kit.table has its syntax in C++
  #kit.dot has its syntax in C++
  #kit.gather has the parameter offsetDims, whose parser is the C++ of Kit_Dims
  #kit.layout has its syntax in C++
  #kit.paint has the parameter colour of the C++ type ::kit::Colour
  #kit.span has custom<Bounds>, which is C++
If such a C++ type is an enum from another .td file, give that file too.
""",
    )


def test_a_bom_and_crlf_change_nothing(generate, kit_folder, tmp_path):
    saved = "\ufeff" + (HERE / "kit.toml").read_text().replace("\n", "\r\n")
    assert generate(saved) == (0, "wrote out: kit (1 op, 8 types, 10 attributes)\n")
    assert (tmp_path / "out/kit.py").read_text() == (kit_folder / "kit_ops/kit.py").read_text()


def test_a_dialect_needs_no_ops(generate, tmp_path):
    source = tmp_path / "Types.td"
    source.write_text(
        'include "mlir/IR/AttrTypeBase.td"\ndef D : Dialect { let name = "bare"; }\n'
        'def T : TypeDef<D, "Unit"> { let mnemonic = "unit"; }\n'
    )
    assert generate("", source) == (0, "wrote out: bare (1 type)\n")


@pytest.mark.parametrize(
    ("formats", "message"),
    [
        ("[", "formats.toml is not TOML"),
        ("[kit.dot]", 'formats.toml expects tables such as ["!toy.struct"]'),
        ('["#kit.dto"]', "has a table for #kit.dto, but ODS lacks it"),
        ('["#kat.dot"]', "has a table for #kat.dot, but there is no such dialect"),
        ('["#kit.span"]\nfromat = ""', "#kit.span has the unknown key 'fromat'"),
        ('["#kit.span"]\nformat = 1', "#kit.span: format expects a string"),
        ('["#kit.span"]\nformat = "$low $hihg"', "#kit.span has $hihg in its format, which is not one of its"),
        ('["#kit.span"]\nformat = "$low"', "#kit.span has no place for high in its format"),
        ('["#kit.span"]\nformat = "($low $high)?"', "#kit.span expects a parameter that is marked with ^"),
        ('["#kit.span"]\nformat = "($low^ $high"', "#kit.span expects ')' in its format, got the end"),
        ('["#kit.span"]\nformat = "each($low) $high"', "#kit.span expects lists in each(...)"),
        ('["#kit.span"]\nformat = "custom<Positions>($low, $high)"', "the wrong arguments for custom<Positions>"),
        ('["#kit.span"]\nformat = "custom<Positions>(\\"b\\", $low, $high)"', "wrong arguments for custom<Positions>"),
        ('["#kit.span"]\nformat = "params"\npositional = ["low"]', "has no optional parameter low"),
        ('["#kit.span"]\nformat = "params"\ntyped = "lwo"', "has no parameter lwo"),
        ('["#kit.span"]\nformat = "params"\nparameters = { low = "int = one" }', "can't read the default one of low"),
        ('["#kit.span"]\n[directives]\nBounds = "custom<Bounds>($0, $1)"', "more than 32 deep"),
        ('["#kit.paint"]\nparameters = { colour = "/(/" }', "/(/, which is no regular expression"),
    ],
)
def test_a_bad_file_is_refused(generate, tmp_path, formats, message):
    status, output = generate(formats)
    assert status == 1
    assert message in output
    assert not (tmp_path / "out").exists()


def test_every_upstream_definition_has_a_function():
    dialects = [store.loads(path.read_text()) for path in sorted((ROOT / "dialects/schemas/22").glob("*.json"))]
    for dialect in dialects:
        shipped = overrides.shipped(dialect.name)
        linking.check_all_match(shipped, [dialect])
        assert model.resolve(dialect, shipped, (), others=dialects, strict=shipped).lacking == ()
