"""The rules of the spirv dialect."""

from __future__ import annotations

from opbuild._ops import rules


@rules.terminator("spirv.func")
def _one_of_two_returns(count: int) -> str:
    return "spirv.ReturnValue" if count else "spirv.Return"
