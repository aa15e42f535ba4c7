"""The static types that tie a field to a dialect's type or attribute. `opbuild._static.tags` says how they work."""

from __future__ import annotations

import re
from collections.abc import Iterable

from opbuild.codegen.literals import literal
from opbuild.codegen.schema import Term


def returned(name: str) -> str:
    """What the function of a definition, such as "!llvm.ptr", returns."""
    tags = f"{literal(name[1:].partition('.')[0])}, {literal(name[1:])}"
    return f"_ty.Dialect{'Type' if name[0] == '!' else 'Attribute'}[_t.Literal[{tags}]]"


def taken(name: str) -> str:
    """What a field takes that needs this definition, or this dialect: "!llvm"."""
    return f"_ty.{'Type' if name[0] == '!' else 'Attribute'}Of[_t.Literal[{literal(name[1:])}]]"


def taken_type(predicate: Term) -> str | None:
    """What a field takes whose predicate only some of the dialects' types satisfy. None for any other."""
    tags = _tags(predicate)
    return " | ".join(taken(f"!{tag}") for tag in sorted(tags)) if tags else None


def taken_attribute(form: Term) -> str | None:
    """The same, for the form of an op's attribute: the dialect's attribute that it takes, or the type."""
    if form[0] in ("opaque", "type") and str(form[-1])[0] in "!#":
        return taken(str(form[-1]))
    spelled = re.match(r"(#\w+)[.<]([\w.]+)", str(form[2])) if form[0] == "enum" else None
    return spelled and taken(f"{spelled[1]}.{spelled[2]}")


def _tags(predicate: Term) -> set[str] | None:
    head, *arguments = predicate
    if head in ("dialect", "named"):
        return set(map(str, arguments))
    if head == "type":
        named = (re.match(r"!(\w+\.[\w.]+)", str(text)) for text in arguments)
        return _either(found and {found[1]} for found in named)
    parts = [_tags(part) for part in arguments if isinstance(part, tuple)]
    return _either(parts) if head == "or" else next(filter(None, parts), None) if head == "and" else None


def _either(choices: Iterable[set[str] | None]) -> set[str] | None:
    sets = list(choices)
    return {tag for each in sets for tag in each or ()} if all(sets) else None
