"""What the guards of arith and math share."""

from __future__ import annotations

from opbuild._errors import shorten
from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild.rules._guards import rejection

_BUILTIN = (ir.FloatType, ir.IntegerType, ir.IndexType, ir.VectorType, ir.RankedTensorType, ir.UnrankedTensorType)
# Upstream's shaped types that can't be made again with elements of i1.
_FIXED = ("!amx.", "!emitc.", "!spirv.", "!x86.", "!xegpu.")


def check_has_boolean_twin(draft: Draft) -> None:
    """For an op that gives or takes an i1 for each element. MLIR makes that type before it looks at the operands."""
    for name, types in draft.typed.items():
        if types and not isinstance(types[0], _BUILTIN) and str(types[0]).startswith(_FIXED):
            raise rejection(draft, name, f"expects a number, a vector or a tensor, got {shorten(types[0])}")
