"""Builds simplified predicate terms, and derives what follows from one. `opbuild._ops.constraints` has the grammar."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import get_args

from opbuild.codegen.schema import Kind, Term

ANY: Term = ("any",)
NEVER: Term = ("not", ANY)
UNKNOWN: Term = ("unknown",)
CONNECTIVES = ("not", "and", "or")

# A disjunction of these is one term with all their arguments.
_CHOICES = ("is", "type", "dialect", "rank", "size")

# For each class, the kinds that surely belong to it and those that may.
_MEMBERS: dict[str, tuple[tuple[Kind, ...], tuple[Kind, ...]]] = {
    "tensor": (("tensor",), ()),
    "memref": (("memref",), ()),
    "vector": (("vector",), ()),
    "index": (("index",), ()),
    "integer": (("integer",), ()),
    "float": (("float",), ()),
    "signless": ((), ("integer",)),
    "signed": ((), ("integer",)),
    "unsigned": ((), ("integer",)),
    "shaped": (("tensor", "memref", "vector"), ("other",)),
    "value_semantics": (("tensor", "vector"), ("other",)),
}

_SPELLINGS: dict[Kind, str] = {"integer": r"[su]?i\d+", "float": r"[bt]?f\d\w*", "index": "index"}


def subterms(term: Term) -> list[Term]:
    return [part for part in term[1:] if isinstance(part, tuple)]


def negate(term: Term) -> Term:
    if term == UNKNOWN:
        return term
    return subterms(term)[0] if term[0] == "not" else ("not", term)


def element(term: Term) -> Term:
    return term if term in (ANY, NEVER, UNKNOWN) else ("element", term)


def all_of(terms: Iterable[Term]) -> Term:
    parts = _flatten("and", terms, ANY)
    # A dialect's type spelled in full implies its prefix.
    if any(part[0] == "type" and all(str(text).startswith("!") for text in part[1:]) for part in parts):
        spellings = [str(text) for part in parts if part[0] == "type" for text in part[1:]]
        prefixes = {("dialect", text[1:].partition("<")[0]) for text in spellings}
        parts = [part for part in parts if {part} != prefixes]
    return NEVER if NEVER in parts else _join("and", parts, ANY)


def any_of(terms: Iterable[Term]) -> Term:
    merged: dict[object, Term] = {}
    for part in _flatten("or", terms, NEVER):
        key = part[0] if part[0] in _CHOICES else part
        merged[key] = (part[0], *dict.fromkeys((*merged[key][1:], *part[1:]))) if key in merged else part
    return ANY if ANY in merged else _join("or", list(merged.values()), NEVER)


def _flatten(head: str, terms: Iterable[Term], neutral: Term) -> list[Term]:
    parts = (part for term in terms for part in (subterms(term) if term[0] == head else [term]))
    return [part for part in dict.fromkeys(parts) if part != neutral]


def _join(head: str, parts: list[Term], neutral: Term) -> Term:
    return (head, *parts) if len(parts) > 1 else parts[0] if parts else neutral


def fixed(term: Term) -> str | None:
    """The spelling of the only type that satisfies the term."""
    return str(term[1]) if term[0] == "type" and len(term) == 2 else None


def kinds(term: Term) -> tuple[Kind, ...]:
    """Every kind of which some type may satisfy the term, or () if all may."""
    every: tuple[Kind, ...] = get_args(Kind)
    possible = tuple(kind for kind in every if _holds_for(term, kind) is not False)
    return () if possible == every else possible


def decided(term: Term, holds: Callable[[Term], bool | None]) -> bool | None:
    """Whether a "not", an "and" or an "or" holds, given whether its parts do. None stands for "maybe"."""
    answers = {holds(part) for part in subterms(term)}
    if term[0] == "not":
        return None if None in answers else False in answers
    decisive = term[0] == "or"
    return decisive if decisive in answers else None if None in answers else not decisive


def _holds_for(term: Term, kind: Kind) -> bool | None:
    """Whether the term holds for all types of a kind (True) or for none (False)."""
    head, *arguments = term
    if head == "any":
        return True
    if head in CONNECTIVES:
        return decided(term, lambda part: _holds_for(part, kind))
    if head == "is":
        members = [_MEMBERS.get(str(name), ((), ("other",))) for name in arguments]
        if any(kind in surely for surely, _ in members):
            return True
        return None if any(kind in maybe for _, maybe in members) else False
    if head == "type":
        return None if kind in {_kind_of(str(text)) for text in arguments} else False
    if head == "dialect":
        return None if kind == "other" else False
    return None


def _kind_of(spelling: str) -> Kind:
    return next((kind for kind, pattern in _SPELLINGS.items() if re.fullmatch(pattern, spelling)), "other")
