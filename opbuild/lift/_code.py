"""A small tree of Python code, and its layout in lines."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

_WIDTH = 120
_INDENT = "    "


@dataclass(frozen=True)
class Group:
    """Items between brackets, such as a call's arguments or a list."""

    opening: str
    items: Sequence[Code]
    closing: str


@dataclass(frozen=True)
class Chain:
    """An expression that goes on one line, or else in parentheses with one link on each."""

    links: Sequence[Code]


@dataclass(eq=False)
class Constant:
    """An expression that is written out where it is used, unless it has been given a name."""

    hint: str
    code: Code
    name: str | None = None


# A tuple's members follow one another with nothing between them.
Code: TypeAlias = "str | Group | Chain | Constant | tuple[Code, ...]"


@dataclass
class Statement:
    code: Code
    body: list[Statement] = field(default_factory=list)


def call(function: str, *arguments: Code) -> Group:
    return Group(f"{function}(", arguments, ")")


def listed(items: Sequence[Code]) -> Group:
    return Group("[", items, "]")


def unpacking(names: Sequence[str]) -> Code:
    """The left side of an assignment that takes a sequence apart."""
    fits = len(text := ", ".join(names)) < _WIDTH // 2
    return f"{text} = " if len(names) > 1 and fits else (listed(names), " = ")


def string(text: str) -> str:
    """A literal. `repr` escapes all that isn't printable, lone surrogates included."""
    literal = repr(text)
    return literal if '"' in text else f'"{literal[1:-1]}"'


def number(value: float) -> str:
    return f'float("{value}")' if isinstance(value, float) and not math.isfinite(value) else repr(value)


def parts(code: Code | Statement) -> Sequence[Code | Statement]:
    """What a piece of code is directly made of."""
    if isinstance(code, Statement):
        return (code.code, *code.body)
    if isinstance(code, Constant):
        return (code.code,)
    if isinstance(code, str):
        return ()
    return code.items if isinstance(code, Group) else code.links if isinstance(code, Chain) else code


def flat(code: Code) -> str:
    if isinstance(code, str):
        return code
    if isinstance(code, Constant):
        return code.name or flat(code.code)
    if isinstance(code, Group):
        return f"{code.opening}{', '.join(map(flat, code.items))}{code.closing}"
    return "".join(map(flat, code.links if isinstance(code, Chain) else code))


def lines(statements: Sequence[Statement], indent: str = "") -> Iterator[str]:
    """Statements as text, with a blank line on either side of each that has a body."""
    for index, statement in enumerate(statements):
        if index and (statement.body or statements[index - 1].body):
            yield ""
        yield from _wrap(statement.code, indent, "", "")
        yield from lines(statement.body, indent + _INDENT)


def _wrap(code: Code, indent: str, before: str, after: str) -> Iterator[str]:
    line, inner = f"{indent}{before}{flat(code)}{after}", indent + _INDENT
    if len(line) <= _WIDTH or _is_atom(code):
        yield line
    elif isinstance(code, Constant):
        yield from _wrap(code.code, indent, before, after)
    elif isinstance(code, tuple):
        last = max(index for index, member in enumerate(code) if not _is_atom(member))
        yield from _wrap(code[last], indent, before + flat(code[:last]), flat(code[last + 1 :]) + after)
    elif isinstance(code, Chain):
        yield f"{indent}{before}("
        for link in code.links:
            yield from _wrap(link, inner, "", "")
        yield f"{indent}){after}"
    elif isinstance(code, Group):
        yield from _wrap_group(code, indent, before, after)


def _wrap_group(group: Group, indent: str, before: str, after: str) -> Iterator[str]:
    items, inner = group.items, indent + _INDENT
    if len(items) == 1 and isinstance(items[0], Group) and items[0].opening in "[{" and group.closing == ")":
        yield from _wrap(items[0], indent, before + group.opening, group.closing + after)
        return
    yield f"{indent}{before}{group.opening}"
    if all(map(_is_atom, items)) and max(len(flat(item)) for item in items) < _WIDTH // 5:
        row = ""
        for item in map(flat, items):
            if row and len(inner) + len(row) + len(item) >= _WIDTH:
                yield inner + row.rstrip()
                row = ""
            row += f"{item}, "
        yield inner + row.rstrip()
    else:
        for each in items:
            yield from _wrap(each, inner, "", ",")
    yield f"{indent}{group.closing}{after}"


def _is_atom(code: Code) -> bool:
    """Whether there is nowhere to break it."""
    if isinstance(code, Constant):
        return code.name is not None or _is_atom(code.code)
    if isinstance(code, tuple):
        return all(map(_is_atom, code))
    return isinstance(code, str) or (isinstance(code, Group) and not code.items)
