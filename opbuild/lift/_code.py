"""A small tree of Python code, and its layout in lines."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

_WIDTH = 120
INDENT = "    "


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


@dataclass(frozen=True)
class Lambda:
    parameters: Sequence[str]
    result: Code

    @property
    def code(self) -> Code:
        return f"{' '.join(['lambda', ', '.join(self.parameters)]).strip()}: ", self.result


@dataclass(eq=False)
class Constant:
    """An expression that is written out where it is used, unless it has been given a name."""

    hint: str
    code: Code
    name: str | None = None


@dataclass(frozen=True)
class Shorthand:
    """Stands for a constant where something shorter will do, unless the constant has been given a name."""

    constant: Constant
    code: Code


# A tuple's members follow one another with nothing between them.
Code: TypeAlias = "str | Group | Chain | Lambda | Constant | Shorthand | tuple[Code, ...]"


@dataclass
class Statement:
    code: Code
    body: list[Statement] = field(default_factory=list)
    decorator: Code = ""


def call(function: str, *arguments: Code) -> Group:
    return Group(f"{function}(", arguments, ")")


def listed(items: Sequence[Code]) -> Group:
    return Group("[", items, "]")


def dictionary(entries: Mapping[str, Code]) -> Group:
    return Group("{", [(f"{string(key)}: ", code) for key, code in entries.items()], "}")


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
        return (code.decorator, code.code, *code.body)
    if isinstance(code, Shorthand):
        return (code.constant,)
    if isinstance(code, Constant | Lambda):
        return (code.code,)
    if isinstance(code, str):
        return ()
    return code.items if isinstance(code, Group) else code.links if isinstance(code, Chain) else code


def flat(code: Code) -> str:
    if isinstance(code, str):
        return code
    if isinstance(code, Constant):
        return code.name or flat(code.code)
    if isinstance(code, Shorthand):
        return code.constant.name or flat(code.code)
    if isinstance(code, Lambda):
        return flat(code.code)
    if isinstance(code, Group):
        return f"{code.opening}{', '.join(map(flat, code.items))}{code.closing}"
    return "".join(map(flat, code.links if isinstance(code, Chain) else code))


@dataclass(frozen=True)
class Layout:
    packed: bool = False
    """Whether the arguments of a long call share lines. Otherwise only short words, such as numbers, do."""

    def lines(self, statements: Sequence[Statement], indent: str = "") -> Iterator[str]:
        """Statements as text, with a blank line on either side of each that has a body."""
        for index, statement in enumerate(statements):
            if index and (statement.body or statements[index - 1].body):
                yield ""
            if statement.decorator:
                yield from self._wrap(statement.decorator, indent, "@", "")
            yield from self._wrap(statement.code, indent, "", "")
            yield from self.lines(statement.body, indent + INDENT)

    def _wrap(self, code: Code, indent: str, before: str, after: str) -> Iterator[str]:
        line = f"{indent}{before}{flat(code)}{after}"
        if len(line) <= _WIDTH or _is_atom(code):
            yield line
        elif isinstance(code, Constant | Shorthand | Lambda):
            yield from self._wrap(code.code, indent, before, after)
        elif isinstance(code, tuple):
            last = max(index for index, member in enumerate(code) if not _is_atom(member))
            yield from self._wrap(code[last], indent, before + flat(code[:last]), flat(code[last + 1 :]) + after)
        elif isinstance(code, Chain):
            yield f"{indent}{before}("
            for link in code.links:
                yield from self._wrap(link, indent + INDENT, "", "")
            yield f"{indent}){after}"
        elif isinstance(code, Group):
            yield from self._wrap_group(code, indent, before, after)

    def _wrap_group(self, group: Group, indent: str, before: str, after: str) -> Iterator[str]:
        items, inner = group.items, indent + INDENT
        if len(items) == 1 and isinstance(items[0], Group) and items[0].opening in "[{" and group.closing == ")":
            yield from self._wrap(items[0], indent, before + group.opening, group.closing + after)
            return
        yield f"{indent}{before}{group.opening}"
        shares = self.packed or all(_is_atom(item) and len(flat(item)) < _WIDTH // 5 for item in items)
        row = ""
        for item in items:
            text = flat(item)
            if row and len(inner) + len(row) + len(text) >= _WIDTH:
                yield inner + row.rstrip()
                row = ""
            if shares and len(inner) + len(text) < _WIDTH:
                row += f"{text}, "
            else:
                yield from self._wrap(item, inner, "", ",")
        if row:
            yield inner + row.rstrip()
        yield f"{indent}{group.closing}{after}"


def _is_atom(code: Code) -> bool:
    """Whether there is nowhere to break it."""
    if isinstance(code, Constant):
        return code.name is not None or _is_atom(code.code)
    if isinstance(code, Shorthand):
        return code.constant.name is not None or _is_atom(code.code)
    if isinstance(code, Lambda):
        return _is_atom(code.result)
    if isinstance(code, tuple):
        return all(map(_is_atom, code))
    return isinstance(code, str) or (isinstance(code, Group) and not code.items)
