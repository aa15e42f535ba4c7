"""The mypy plugin, under real mypy."""

import re
from pathlib import Path

from opbuild.codegen import model, package, schema
from opbuild.codegen.overrides import Overrides
from tests.support import ROOT, mypy, python

PROGRAM = """\
from collections.abc import Iterator

import opbuild
from opbuild import Set, TensorValue, Unset, ir
from opbuild.dialects import tensor
from opbuild.dialects.tensor import DimOperationBuilder as Dim
from opbuild.tensorflow import ops
from toy_ops import toy

Dim()  # unbuilt tensor.dim


def states(t: TensorValue, x: ir.Value, op: tensor.DimOperation, flag: bool) -> None:
    expand = tensor.ExpandShapeOperationBuilder().result(t.type).mixed_output_shape([x, 2])
    expand.build()  # state tensor.expand_shape: build() is missing src, reassociation
    a = expand.src(t).src(t)  # state tensor.expand_shape: src is already set
    b = expand.infer_result()  # state tensor.expand_shape: result is already set
    c = expand.static_output_shape([1])  # state tensor.expand_shape: static_output_shape is already set
    (Dim().source(t) if flag else Dim().source(t).index(x)).build()  # state tensor.dim: build() is missing index
    toy.PairOperationBuilder().in_(x).build()  # state toy.pair: build() is missing other
    d = toy.PairOperationBuilder().in_(x).in_(x)  # state toy.pair: in_ is already set
    ops.AddOperationBuilder().x(x).build()  # state tfg.Add: build() is missing y
    expand.src(t).reassociation([[0, 1]]).build()
    op.to_builder().index(x).build()
    op.to_builder().build()


class Nested:
    def dropped(self, t: TensorValue, x: ir.Value, op: tensor.DimOperation) -> None:
        half = Dim().source(t)
        half.index(x)  # unbuilt tensor.dim
        half.index(x).build  # unbuilt tensor.dim
        for _ in range(2):
            try:
                half.result(None)  # unbuilt tensor.dim
            except ValueError:
                op.to_builder()  # unbuilt tensor.dim
            finally:
                tensor.DimOperation.builder()  # unbuilt tensor.dim
        else:
            with opbuild.module():

                @opbuild.function()
                def inner() -> None:
                    match x:
                        case _:
                            toy.PairOperationBuilder().in_(x).other(x)  # unbuilt toy.pair

        opbuild.UntypedBuilder("toy.other").operands([x])  # unbuilt UntypedBuilder


def kept(t: TensorValue, x: ir.Value, halves: list[Dim[Set, Unset]]) -> Dim[Set, Unset]:
    stored = Dim().source(t)
    halves.append(Dim().source(t))
    halves[0] = Dim().source(t)
    print(Dim().source(t), [Dim().source(t)], lambda: Dim().source(t))
    (named := Dim().source(t))
    Dim().source(t).index(x).build().result
    return Dim().source(t)


def generated(t: TensorValue) -> Iterator[Dim[Set, Unset]]:
    yield Dim().source(t)
"""


def write_toy_package(folder):
    pair = schema.Op("toy.pair", "Toy_PairOp", operands=(schema.Value("in"), schema.Value("other")))
    module = model.resolve(schema.Dialect("toy", (pair,)), Overrides(), strict=True)
    folder.mkdir()
    for name, text in package.print_package([module], "A user's dialect.").items():
        (folder / name).write_text(text)


def test_the_plugin_words_states_with_a_cold_and_a_warm_cache(tmp_path):
    write_toy_package(tmp_path / "toy_ops")
    (tmp_path / "mypy.ini").write_text("[mypy]\nplugins = opbuild.mypy_plugin\n")
    expected = set()
    for line, text in enumerate(PROGRAM.splitlines(), 1):
        if found := re.search(r"# state (.*)", text):
            expected.add((line, "opbuild-state", found[1]))
        elif found := re.search(r"# unbuilt (.*)", text):
            expected.add((line, "opbuild-unbuilt", f"{found[1]}: this chain is never built"))

    # A plugin invalidates the cache that the other tests share. In the second run, the builders come from the cache.
    options = (f"--config-file={tmp_path / 'mypy.ini'}", f"--cache-dir={tmp_path / 'cache'}")
    for ending in ("", "# Edited.\n"):
        (tmp_path / "program.py").write_text(PROGRAM + ending)
        complaints = mypy(tmp_path / "program.py", cwd=ROOT, options=options)
        assert {Path(each.file).name for each in complaints} == {"program.py"}
        assert {(each.line, each.code, re.split(r';| "', each.message)[0]) for each in complaints} == expected


def test_the_plugin_needs_no_bindings():
    loaded = python("-c", "import sys, opbuild.mypy_plugin; print(*sys.modules)")
    assert "opbuild.mypy_plugin" in loaded.stdout.split(), loaded.stderr
    assert not {"mlir", "opbuild._host.bindings", "opbuild.dialects"} & set(loaded.stdout.split())


def test_an_older_mypy_gets_one_line(tmp_path):
    (tmp_path / "mypy.ini").write_text("[mypy]\nplugins = opbuild.mypy_plugin\n")
    older = "import mypy.main, mypy.version; mypy.version.__version__ = '1.17.1'; mypy.main.main()"
    (line,) = python("-c", older, "-c", "pass", cwd=tmp_path).stderr.splitlines()[:1]
    assert line.endswith("it needs mypy 1.18.1 or later, and this is 1.17.1  [misc]")
