"""The guards of the amdgpu dialect."""

from __future__ import annotations

import re

from opbuild._dialect_types.guards import guard_parameters
from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks
from opbuild.rules._guards import check_has_width, mistyped
from opbuild.rules._layouts import check_computable
from opbuild.rules._parameters import NUMBER

checks("amdgpu.gather_to_lds")(check_computable)


@checks("amdgpu.dpp")
def _check_permutation(draft: Draft) -> None:
    check_has_width(draft, "src", draft.type("src"))
    lanes = draft.attribute("perm_argument")
    if isinstance(lanes, ir.ArrayAttr) and not re.fullmatch(
        r"\[((-?\d{1,9}( : (i\d+|index))?|true|false)(, )?)*\]", str(lanes)
    ):
        raise mistyped(draft, "perm_argument", "a list of lanes", lanes)


@checks("amdgpu.gather_to_lds")
def _transfer_has_a_width(draft: Draft) -> None:
    moved = draft.value("transfer_type")
    check_has_width(draft, "transfer_type", moved.element_type if isinstance(moved, ir.VectorType) else moved)


@checks("amdgpu.transpose_load")
def _result_has_a_width(draft: Draft) -> None:
    for result in draft.types("result"):
        check_has_width(draft, "result", ir.VectorType(result).element_type)


guard_parameters("!amdgpu.tdm_gather_base", NUMBER, NUMBER._replace(parameter="index_type"))
