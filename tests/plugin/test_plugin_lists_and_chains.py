"""What the plugin makes of a list whose length it can't see, and of names among a chain's operands."""

import re

from tests.plugin.support import with_plugin

PROGRAM = """\
from typing import Any, Literal, NewType, assert_type

from opbuild import F32, Tensor, arrays
from opbuild.dialects import arith

Batch = NewType("Batch", int)
Other = NewType("Other", int)


def body(x: Tensor[F32, Batch], y: Tensor[F32, Other], rows: list[Tensor[F32, Batch, Literal[4]]]) -> None:
    assert_type(arrays.stack(rows, 1), Tensor[F32, Batch, Any, Literal[4]])
    assert_type(arrays.concat(rows, 1), Tensor[F32, Batch, Any])
    arith.AddFOperationBuilder().lhs(x).rhs(x).build()
    arith.AddFOperationBuilder().lhs(x).rhs(y).build()
"""


def test_an_unseen_length_is_open_and_a_chains_names_must_agree(tmp_path):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    assert re.findall(r"program\.py:(\d+): error: (.*)", with_plugin(program)) == [
        ("14", "arith.addf: rhs expects Tensor[F32, Batch], the type of lhs, got Tensor[F32, Other]  [opbuild-shape]")
    ]
