"""Spells an annotation in names that a user knows, in place of opbuild's private aliases and type variables."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Callable
from functools import cache

# An alias with its value, or a type variable with its bound.
_DEFINITION = re.compile(r"^(\w+)(?:: TypeAlias = (.+)| = \S*TypeVar\(.*bound=(.+?)(?:, \w+=.*)?\))$", re.MULTILINE)
_SIBLING = re.compile(r"^from (opbuild\.rules\.\w+) import", re.MULTILINE)


def _values(match: re.Match[str]) -> str:
    """A value of some kinds, by their public names. Other types have none, so with them it is any value."""
    return match[0].partition("[")[0] if "OtherKind" in match[1] else match[1].replace("Kind", "Value")


# The runtime's own aliases, cut down to what a user would pass. They are applied in order.
_SPELLINGS: dict[str, str | Callable[[re.Match[str]], str]] = {
    r"\b_(rt|t|te|b)\.": "",
    r"\b_ir\.": "ir.",
    r"\b(Operand|ir\.Value)\[ir\.Type\]": r"\1",
    r"\b(?:Operand|ir\.Value)\[((?:\w+Kind(?: \| )?)+)\]": _values,
    r"\bTensorKind\b": "ir.RankedTensorType | ir.UnrankedTensorType",
    r"\bMemRefKind\b": "ir.MemRefType | ir.UnrankedMemRefType",
    r"\b(Vector|Index|Integer|Float)Kind\b": r"ir.\1Type",
    r"\bListOf\b": "list",
    r"\bBody\b": "Callable[..., Yield] | Region",
    r"\bAffineMapLike\b": "ir.AffineMap | ir.Attribute | Callable",
    r"\bAnyAttribute\b": "ir.Attribute | ir.Type | bool | int | float | str | list | dict | ArrayLike",
    r"\b(Typed|Elements)Value\b": "ir.Attribute | bool | int | float | complex | list | ArrayLike",
    r"\bArrayLike\b": "numpy.ndarray",
}


def spell(annotation: object, function: object) -> str:
    """One of a function's annotations, which is the text of its source."""
    definitions = _definitions(function.__module__)
    text = re.sub(r"(?<![\w.'\"])\w+", lambda name: definitions.get(name[0], name[0]), str(annotation))
    for private, public in _SPELLINGS.items():
        text = re.sub(private, public, text)
    return text


@cache
def _definitions(module: str) -> dict[str, str]:
    """What a module's aliases and type variables stand for, with those of the rules that it imports."""
    source = inspect.getsource(sys.modules[module])
    imported = {name: text for sibling in _SIBLING.findall(source) for name, text in _definitions(sibling).items()}
    return imported | {name: value or bound for name, value, bound in _DEFINITION.findall(source)}
