"""The rules of the linalg dialect."""

from __future__ import annotations

from opbuild import _host, _rules
from opbuild._draft import Draft
from opbuild._host import ir
from opbuild.rules.linalg_bodies import element_of


@_rules.result_types("linalg.*")
def _output_types(draft: Draft) -> list[ir.Type]:
    if draft.name == "linalg.index":
        return [ir.IndexType.get()]
    output = "dest" if draft.has("dest") else draft.spec.operands[-1].name
    return [type for type in draft.types(output) if isinstance(type, ir.RankedTensorType)]


@_rules.block_arguments("linalg.*")
def _elements(draft: Draft, region: str) -> list[ir.Type]:
    fields = draft.spec.operands[:1] if draft.name == "linalg.map" and _host.version()[0] < 22 else draft.spec.operands
    return [element_of(type) for field in fields for type in draft.types(field.name)]
