"""Parses an `assemblyFormat` into the terms that `opbuild._dialect_types.syntax` writes and reads."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

from opbuild._errors import Mismatch
from opbuild.codegen import names
from opbuild.codegen.schema import Term

Format: TypeAlias = "tuple[str | Term, ...]"

MAX_DEPTH = 32  # of groups and directives within one another
MAX_ELEMENTS = 256  # of a format, since reading recurses for each

_TOKEN = re.compile(r'`[^`]*`|"[^"]*"|\$?\w+|\S')
_STYLES = ("qualified", "unprefixed")
# The directives of `opbuild._dialect_types.directives`, with the pattern of their arguments' forms. "text" is a string.
_BUILT_IN = {
    "Positions": "(text int )*list",
    "LevelMap": "list affine_map list",
    "StorageType": "type",
    "Scales": "list list|nested nested",
    "TwoByName": "attribute attribute text",
    "LayoutEntries": "list",
}
_SIZES: Term = ("shape", ("size", 0, True), False)


class Parser:
    """Parses the format of one definition. Each refusal is a `Mismatch`."""

    def __init__(self, forms: dict[str, Term], spelled: Sequence[str], directives: Mapping[str, str]) -> None:
        """`forms` is by name in snake case, and a directive may change one. `spelled` is what `params` stands for."""
        self.forms, self._spelled, self._directives = forms, spelled, directives
        self._tokens: list[str] = []
        self._depth = self._count = 0

    def parse(self, text: str, arguments: Sequence[str] = ()) -> Format:
        """`arguments` are what `$0`, `$1` and so on stand for."""
        replaced = {f"${index}": argument for index, argument in enumerate(arguments)}
        outer, self._tokens = self._tokens, [replaced.get(token, token) for token in reversed(_TOKEN.findall(text))]
        format, anchors = self._series()
        if self._tokens or anchors:
            raise Mismatch(f"has {'a ^ outside any group' if anchors else repr(self._tokens[-1])} in its format")
        self._tokens = outer
        return format

    def _takes(self, token: str) -> bool:
        return self._tokens[-1:] == [token] and bool(self._tokens.pop())

    def _next(self, expected: str | None = None) -> str:
        if not self._tokens or expected not in (None, self._tokens[-1]):
            got = repr(self._tokens[-1]) if self._tokens else "the end"
            raise Mismatch(f"expects {repr(expected) if expected else 'more'} in its format, got {got}")
        return self._tokens.pop()

    def _series(self) -> tuple[Format, tuple[str, ...]]:
        """The elements up to a closing parenthesis, and the parameters of the one that is marked with ^."""
        format: Format = ()
        anchors: tuple[str, ...] = ()
        while self._tokens and self._tokens[-1] != ")":
            format += (element := self._element())
            if self._takes("^"):
                anchors += tuple(names_in(element))
        return format, anchors

    def _group(self) -> tuple[Format, tuple[str, ...]]:
        series = self._series()
        self._next(")")
        return series

    def _element(self) -> Format:
        self._depth, self._count = self._depth + 1, self._count + 1
        if self._depth > MAX_DEPTH or self._count > MAX_ELEMENTS:
            raise Mismatch(f"has a format with more than {MAX_ELEMENTS} elements, or more than {MAX_DEPTH} deep")
        element = self._starting(self._next())
        self._depth -= 1
        return element

    def _starting(self, token: str) -> Format:
        if len(token) > 1 and token[0] == "`":
            return (" " if token == "`\\n`" else token[1:-1],)
        if token[0] == "$":
            return (self._variable(token),)
        if token == "(":
            return (self._optional(),)
        if token == "params":
            return (("params", *((self._variable(f"${name}"),) for name in self._spelled)),)
        if token == "custom":
            return self._custom()
        if token not in (*_STYLES, "struct", "flag", "each"):
            raise Mismatch(f"has {token!r} in its format")
        self._next("(")
        if token == "struct":
            return (("struct", *self._entries()),)
        inner, anchors = self._group()
        if token in _STYLES:
            return tuple(_styled(each, token) for each in inner)
        kinds = {self.forms[name][0] for name in names_in(inner)}
        if anchors or kinds != {"list" if token == "each" else "bool"}:
            raise Mismatch(f"expects {'lists' if token == 'each' else 'a bool'} in {token}(...)")
        return (("each", inner) if token == "each" else ("flag", *names_in(inner)),)

    def _name(self, token: str) -> str:
        if token[0] != "$" or (name := names.snake(token[1:])) not in self.forms:
            raise Mismatch(f"has {token} in its format, which is not one of its parameters")
        return name

    def _variable(self, token: str) -> Term:
        name = self._name(token)
        return ("distinct" if self.forms[name] == ("distinct",) else "value", name)

    def _optional(self) -> Term:
        first, anchors = self._group()
        second: Format = ()
        inverted: tuple[str, ...] = ()
        if self._takes(":"):
            self._next("(")
            second, inverted = self._group()
        self._next("?")
        if bool(anchors) == bool(inverted):
            raise Mismatch("expects a parameter that is marked with ^ in one branch of each optional group")
        return ("optional", anchors, first, second) if anchors else ("optional", inverted, second, first)

    def _entries(self) -> Iterator[Term]:
        if self._takes("params"):
            yield from ((name, (self._variable(f"${name}"),)) for name in self._spelled)
        else:
            while True:
                key = next((token[1:] for token in reversed(self._tokens) if token[0] == "$"), "")
                yield key, self._element()
                if not self._takes(","):
                    break
        self._next(")")

    def _custom(self) -> Format:
        _, name, _, _ = self._next("<"), self._next(), self._next(">"), self._next("(")
        arguments = []
        while not self._takes(")"):
            if self._takes("ref"):
                arguments.append((self._next("("), self._next(), self._next(")"))[1])
            else:
                arguments.append(self._next())
            self._takes(",")
        if name in self._directives:
            return self.parse(self._directives[name], arguments)
        if name == "DimensionList" and len(arguments) == 1:
            self.forms[sizes := self._name(arguments[0])] = _SIZES
            return (("optional", (sizes,), (("value", sizes),), ("[", "]")),)
        if name not in _BUILT_IN:
            raise Mismatch(f"has custom<{name}>, which is C++")
        kinds = ("text" if each[0] == '"' else str(self.forms[self._name(each)][0]) for each in arguments)
        if not re.fullmatch(_BUILT_IN[name], " ".join(kinds)):
            raise Mismatch(f"has the wrong arguments for custom<{name}>")
        # A parameter is a term of its own until `renamed`, so that it can't be taken for a string.
        return (("custom", name, *(a[1:-1] if a[0] == '"' else ("value", self._name(a)) for a in arguments)),)


def _styled(element: str | Term, style: str) -> str | Term:
    if isinstance(element, str) or element[0] not in ("value", "params"):
        return element
    if element[0] == "value":
        return (style, element[1])
    return ("params", *(tuple(_styled(each, style) for each in _format(entry)) for entry in element[1:]))


def _format(term: object) -> Format:
    return term if isinstance(term, tuple) else ()


def _parts(element: Term) -> list[Format]:
    """The formats that an element holds."""
    head, *rest = element
    if head == "struct":
        return [_format(_format(entry)[1]) for entry in rest]
    return {"params": [*map(_format, rest)], "each": [_format(rest[0])], "custom": [_format(element[2:])]}.get(
        str(head), [*map(_format, rest[1:])] if head == "optional" else []
    )


_LEAVES = ("value", *_STYLES, "flag", "distinct")


def names_in(format: Format) -> Iterator[str]:
    """The parameters that a format writes."""
    for element in format:
        if isinstance(element, tuple):
            yield from map(str, element[1:]) if element[0] in _LEAVES else ()
            yield from (name for part in _parts(element) for name in names_in(part))


def renamed(format: Format, python: Mapping[str, str]) -> Format:
    """The format with the parameters' Python names. One that has none is left out."""
    return tuple(element if isinstance(element, str) else _renamed(element, python) for element in format)


def _renamed(element: Term, python: Mapping[str, str]) -> Term:
    head, *rest = element
    if head in _LEAVES:
        return (head, *(python[name] for name in map(str, rest) if name in python))
    if head == "custom":
        return (head, *(python[str(each[1])] if isinstance(each, tuple) else each for each in rest))
    parts = [renamed(part, python) for part in _parts(element)]
    if head == "struct":
        return (head, *((_format(entry)[0], part) for entry, part in zip(rest, parts, strict=True)))
    if head == "optional":
        return (head, tuple(python[str(name)] for name in _format(rest[0]) if name in python), *parts)
    return (head, *parts)
