"""The guards of the vector dialect."""

from __future__ import annotations

from opbuild._errors import shorten
from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks
from opbuild.rules._guards import rejection


@checks("vector.transfer_read", "vector.transfer_write")
def _only_numbers_are_masked(draft: Draft) -> None:
    """The verifier refuses this too, but only after it has worked out the mask's type."""
    if draft.has("mask"):
        base = draft.type("base" if draft.has("base") else "source")
        if isinstance(base, ir.ShapedType) and isinstance(base.element_type, ir.VectorType):
            raise rejection(draft, "mask", f"can't be given for {shorten(base)}, whose elements are vectors")
