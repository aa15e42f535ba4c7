"""The rules of the wasmssa dialect."""

from __future__ import annotations

from opbuild._codecs.text import named_type
from opbuild._host.bindings import ir
from opbuild._ops import function_rules, rules
from opbuild._ops.draft import Draft


@rules.block_arguments("wasmssa.func")
def _references_to_the_inputs(draft: Draft, region: str) -> list[ir.Type]:
    return [named_type(f"!wasmssa<local ref to {each}>") for each in function_rules.inputs(draft, region)]
