"""The guards of the shape dialect."""

from __future__ import annotations

from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks
from opbuild.rules._guards import mistyped


@checks("shape.meet")
def _both_are_shapes_or_sizes(draft: Draft) -> None:
    if isinstance(draft.type("arg0"), ir.IndexType) and isinstance(given := draft.type("arg1"), ir.ShapedType):
        raise mistyped(draft, "arg1", "a size, as arg0 is", given)
