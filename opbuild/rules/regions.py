"""What bodies are given, for the dialects that need no other rules."""

from __future__ import annotations

from opbuild._codecs.text import named_type
from opbuild._host.bindings import ir
from opbuild._ops import function_rules, rules
from opbuild._ops.draft import Draft
from opbuild.rules import _bodies

_bodies.given_operands(
    {
        "emitc.for": ("lower_bound",),
        "omp.canonical_loop": ("trip_count",),
        "omp.loop_nest": ("loop_lower_bounds",),
        "smt.solver": ("inputs",),
        "sparse_tensor.reduce": ("x", "y"),
        "sparse_tensor.select": ("x",),
    }
)


@rules.terminator("spirv.func")
def _one_of_two_returns(count: int) -> str:
    return "spirv.ReturnValue" if count else "spirv.Return"


@rules.block_arguments("wasmssa.func")
def _references_to_the_inputs(draft: Draft, region: str) -> list[ir.Type]:
    return [named_type(f"!wasmssa<local ref to {each}>") for each in function_rules.inputs(draft, region)]
