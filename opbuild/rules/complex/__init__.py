"""The rules of the complex dialect."""

from __future__ import annotations

from opbuild._codecs import codec
from opbuild._errors import blame
from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.rules import completes


@completes("complex.constant")
def _parts_take_the_element_type(draft: Draft) -> None:
    """Python's numbers would otherwise become f64 and i64, whatever the result is made of."""
    parts = draft.snapshots.get("value")
    if isinstance(parts, tuple) and draft.has("complex"):
        if len(parts) != 2:
            raise draft.refuse("value", f"expects a real and an imaginary part, got {len(parts)} numbers")
        element, typed = ir.ComplexType(draft.type("complex")).element_type, codec(("typed",))
        with blame("complex.constant: value"):
            made = [typed.make(typed.check(part), element) for part in parts]
        draft.attributes["value"] = ir.ArrayAttr.get([part for part in made if part is not None])
