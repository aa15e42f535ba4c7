"""The guards of the ptr dialect."""

from __future__ import annotations

import re

from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks
from opbuild.rules._guards import mistyped

_MEMREFS = (ir.MemRefType, ir.UnrankedMemRefType)


@checks("ptr.get_metadata")
def _has_metadata(draft: Draft) -> None:
    if not isinstance(given := draft.type("ptr"), _MEMREFS):
        raise mistyped(draft, "ptr", "a memref, which has metadata", given)


@checks("ptr.from_ptr")
def _takes_metadata(draft: Draft) -> None:
    for result in draft.types("result") if draft.types("metadata") else ():
        if not isinstance(result, _MEMREFS):
            raise mistyped(draft, "result", "a memref, since metadata is given", result)


@checks("ptr.ptr_add")
def _check_addition(draft: Draft) -> None:
    """Inference comes before ODS's constraints, and gives the offset's shape to the base."""
    for name, expected, pattern in (("base", "pointers", r"!ptr\.ptr<.*"), ("offset", "integers", r"i\d+|index")):
        given = draft.type(name)
        element = given.element_type if isinstance(given, ir.VectorType | ir.RankedTensorType) else given
        if not re.fullmatch(pattern, str(element)):
            raise mistyped(draft, name, f"{expected}, alone or in a vector or a ranked tensor", given)
