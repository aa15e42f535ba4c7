"""Rules that refuse what MLIR's own code would crash on, so that these dialects' ops need no rehearsal.

A dialect's module is imported when the first of its ops is built, whichever package that op's builder is from.
"""

from __future__ import annotations

from opbuild._errors import VerificationError, shorten
from opbuild._host.bindings import ir
from opbuild._ops import references
from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks, inspects
from opbuild.rules import _implied  # noqa: F401  # its rules serve any generated package too


def rejection(op: Draft | ir.Operation, field: str, complaint: str) -> VerificationError:
    """The error to raise, as in `rejection(draft, "mask", "expects at least one index")`."""
    return VerificationError(f"{op.name}: {field} {complaint}")


@checks("*")
def _peers_of_an_encoded_result_are_ranked(draft: Draft) -> None:
    """SameOperandsAndResultType reads each operand's encoding, without asking whether it can have one."""
    spec, typed = draft.spec, draft.typed
    if not (spec.same_types and spec.sole_result):
        return
    peers = spec.peers[spec.results[0].name]
    types = [each for name in (spec.results[0].name, *peers) for each in typed.get(name, ())]
    if len(types) > 1 and isinstance(result := types[0], ir.RankedTensorType) and result.encoding is not None:
        for name in peers:
            for each in typed.get(name, ()):
                if not isinstance(each, ir.RankedTensorType):
                    raise rejection(draft, name, f"expects a type like {shorten(result)}, got {shorten(each)}")


inspects("trait:symbol_table")(references.check_within)
