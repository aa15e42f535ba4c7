"""Which of the scalar types that have annotations a constraint allows, as such or as a shaped type's element."""

from __future__ import annotations

from functools import cache

from opbuild.codegen.ods.terms import CONNECTIVES, decided, subterms
from opbuild.codegen.schema import Constraint, Kind, Term

SHAPED: tuple[Kind, ...] = ("tensor", "memref", "vector")
SCALARS: dict[Kind, tuple[str, ...]] = {
    "float": ("f16", "bf16", "f32", "f64"),
    "integer": ("i1", "i8", "i16", "i32", "i64"),
    "index": ("index",),
}
_EVERY = tuple(scalar for scalars in SCALARS.values() for scalar in scalars)
# The classes of `opbuild._ops.constraints` to which each kind belongs.
_CLASSES: dict[str, set[object]] = {
    "tensor": {"tensor", "shaped", "value_semantics"},
    "memref": {"memref", "shaped"},
    "vector": {"vector", "shaped", "value_semantics"},
    "float": {"float"},
    "integer": {"integer", "signless"},
    "index": {"index"},
}


@cache
def allowed(constraint: Constraint) -> tuple[str, ...]:
    return tuple(
        scalar
        for kind, scalars in SCALARS.items()
        for scalar in scalars
        if _holds(constraint.predicate, kind, scalar) is not False
        or any(_holds(constraint.predicate, shaped, (kind, scalar)) is not False for shaped in SHAPED)
    )


@cache
def bound(constraint: Constraint) -> tuple[str, ...]:
    """The elements allowed, as words such as "Float" and "I1". Empty if that says no more than the kinds do."""
    scalars, kinds = allowed(constraint), constraint.kinds
    implied = _EVERY if not kinds or set(SHAPED) & set(kinds) else [s for k in kinds for s in SCALARS.get(k, ())]
    nests = any(_holds(constraint.predicate, outer, (inner, None)) is not False for outer in SHAPED for inner in SHAPED)
    if nests or set(scalars) == set(implied):
        return ()
    words: list[str] = []
    for kind, members in SCALARS.items():
        words += [kind.title()] if set(members) <= set(scalars) else [s.upper() for s in members if s in scalars]
    return tuple(words)


def _holds(term: Term, kind: Kind, detail: str | tuple[Kind, str | None] | None) -> bool | None:
    """Three-valued. The detail is a scalar's spelling, or a shaped type's element if that is known."""
    head, *arguments = term
    if head in CONNECTIVES:
        return decided(term, lambda part: _holds(part, kind, detail))
    if head == "element" and isinstance(detail, tuple):
        return _holds(subterms(term)[0], *detail)
    if head == "type" and kind in SHAPED:
        ending = f"{detail[1] or '>'}>" if isinstance(detail, tuple) else ""
        spelt = (str(text) for text in arguments if str(text).startswith(f"{kind}<"))
        return None if any(kind != "vector" or text.endswith(ending) for text in spelt) else False
    known = {"any": True, "dialect": False, "type": detail in arguments, "is": bool(_CLASSES[kind] & set(arguments))}
    return known.get(str(head))
