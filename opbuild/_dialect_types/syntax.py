"""The elements of an assembly format. Each writes its part of the text, and reads it.

A format is a tuple of terms. Generated packages store formats, so a term, once released, keeps its meaning.

    term                                 stands for
    "<"                                  a literal; "" takes out the space that would come next
    ("value", name)                      a parameter; so do "qualified" and "unprefixed", see `forms.form`
    ("flag", name)                       no text: the bool is true wherever this element is reached
    ("distinct",), ("distinct", name)    a new distinct id, which is a flag as well if it has a name
    ("params", format, ...)              those formats that have something to say, between commas
    ("struct", (key, format), ...)       the same as `key = ...`, which is read in any order
    ("optional", names, format, format)  the first format if one of the named parameters is present, else the second
    ("each", format)                     the format, between commas, for each item of the lists that it names
    ("custom", directive, ...)           one of `directives.py`, with its arguments
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

from opbuild._codecs import scanning
from opbuild._dialect_types import forms
from opbuild._errors import Mismatch

Found: TypeAlias = dict[str, forms.Lazy]
Readings: TypeAlias = Iterator[tuple[int, Found]]


@dataclass
class Writer:
    """Collects a text, with the spaces that mlir-tblgen's printers give it: an unregistered type is its text."""

    values: Mapping[str, Any]
    """Snapshots, or the defaults; None for a parameter that has neither."""
    present: set[str]
    """The parameters that say something which their absence would not."""
    written: set[str] = field(default_factory=set)
    text: str = ""
    spaced: bool = True
    punctuated: bool = False

    def literal(self, token: str) -> None:
        if not token.strip():
            self.text += token
            self.spaced, self.punctuated = False, True
            return
        tight = ">)}]," if self.punctuated else "<>(){}[],"
        self.text += " " * (self.spaced and (len(token) > 1 or token not in tight)) + token
        self.spaced, self.punctuated = token not in ("<", "(", "{", "["), not token[0].isidentifier()

    def word(self, token: str, *names: str) -> None:
        self.written.update(names)
        if token:
            self.text += " " * (self.spaced or not self.punctuated) + token
            self.spaced, self.punctuated = True, False


class Element:
    names: tuple[str, ...] = ()
    """The parameters that it writes."""

    def write(self, writer: Writer) -> None:
        raise NotImplementedError

    def read(self, source: str, at: int) -> Readings:
        """Each way to read the element at a position: where it then ends, and the parameters that it found."""
        raise NotImplementedError

    def is_needed(self, writer: Writer, required: frozenset[str]) -> bool:
        return not self.names or not (writer.present.isdisjoint(self.names) and required.isdisjoint(self.names))


def names_in(elements: Iterable[Element]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for element in elements for name in element.names))


class Literal(Element):
    def __init__(self, token: str) -> None:
        self.token = token

    def write(self, writer: Writer) -> None:
        writer.literal(self.token)

    def read(self, source: str, at: int) -> Readings:
        if (end := scanning.after(self.token.strip(), source, at)) is not None:
            yield end, {}


class Variable(Element):
    def __init__(self, name: str, form: forms.Form, optional: bool) -> None:
        self.name, self.names, self.form, self.optional = name, (name,), form, optional

    def write(self, writer: Writer) -> None:
        if (value := writer.values[self.name]) is not None:
            try:
                writer.word(self.form.write(value), self.name)
            except Mismatch as mismatch:
                raise Mismatch(f"{self.name} {mismatch}") from None
            if isinstance(self.form, forms.ShapeForm) and self.form.closer:
                writer.literal("")

    def read(self, source: str, at: int) -> Readings:
        for end, value in self.form.read(source, scanning.skip(source, at)):
            yield end, {self.name: value}
        if self.optional:
            yield at, {}


class Flag(Element):
    def __init__(self, *names: str) -> None:
        self.names = names

    def write(self, writer: Writer) -> None:
        writer.written.update(self.names)

    def read(self, source: str, at: int) -> Readings:
        yield at, dict.fromkeys(self.names, lambda: True)


class Distinct(Flag):
    _form = forms.WordForm(r"distinct\[\d+\]<>")

    def write(self, writer: Writer) -> None:
        writer.word(f"distinct[{len(writer.text)}]<>", *self.names)

    def read(self, source: str, at: int) -> Readings:
        for end, _ in self._form.read(source, scanning.skip(source, at)):
            yield from super().read(source, end)


class Series(Element):
    def __init__(self, elements: Sequence[Element]) -> None:
        self.elements, self.names = elements, names_in(elements)

    def write(self, writer: Writer) -> None:
        for element in self.elements:
            element.write(writer)

    def read(self, source: str, at: int, first: int = 0) -> Readings:
        if first == len(self.elements):
            yield at, {}
            return
        for middle, found in self.elements[first].read(source, at):
            for end, more in self.read(source, middle, first + 1):
                yield end, found | more


class Entries(Element):
    """`params`, or `struct` if the entries have keys."""

    def __init__(self, entries: Sequence[Element], keyed: bool, required: frozenset[str]) -> None:
        self.entries, self.keyed, self.required, self.names = entries, keyed, required, names_in(entries)

    def write(self, writer: Writer) -> None:
        for index, entry in enumerate(each for each in self.entries if each.is_needed(writer, self.required)):
            if index:
                writer.literal(",")
            entry.write(writer)

    def read(self, source: str, at: int) -> Readings:
        return self._read(self.entries, source, at, "")

    def _read(self, left: Sequence[Element], source: str, at: int, separator: str) -> Readings:
        if (start := scanning.after(separator, source, at)) is not None:
            for index, entry in enumerate(left):
                rest = [*(left[:index] if self.keyed else ()), *left[index + 1 :]]
                for middle, found in entry.read(source, start):
                    if found or not entry.names:
                        yield from ((end, found | more) for end, more in self._read(rest, source, middle, ","))
        yield at, {}


class Choice(Element):
    """An optional group."""

    def __init__(self, anchors: Sequence[str], then: Element, otherwise: Element) -> None:
        self.anchors, self.then, self.otherwise, self.names = anchors, then, otherwise, names_in((then, otherwise))

    def write(self, writer: Writer) -> None:
        (self.otherwise if writer.present.isdisjoint(self.anchors) else self.then).write(writer)

    def read(self, source: str, at: int) -> Readings:
        for end, found in self.then.read(source, at):
            if scanning.skip(source, at) < end and not found.keys().isdisjoint(self.anchors):
                yield end, found
        yield from self.otherwise.read(source, at)


class Each(Element):
    def __init__(self, item: Element, zeros: Mapping[str, object], required: frozenset[str]) -> None:
        self.item, self.zeros, self.required, self.names = item, zeros, required, item.names

    def write(self, writer: Writer) -> None:
        values, present = writer.values, writer.present
        lists = {name: values[name] for name in self.names if name in present or name in self.required}
        if len({len(items) for items in lists.values()}) > 1:
            raise Mismatch(f"{' and '.join(lists)} must be of one length")
        for index, row in enumerate(zip(*lists.values(), strict=True)):
            if index:
                writer.literal(",")
            writer.values = dict.fromkeys(self.names) | dict(zip(lists, row, strict=True))
            writer.present = {name for name in lists if writer.values[name] != ()}
            self.item.write(writer)
        writer.values, writer.present = values, present
        writer.written.update(lists)

    def read(self, source: str, at: int) -> Readings:
        for end, rows in scanning.repeat(self.item.read, ",", source, at):
            yield end, {name: partial(self._column, name, rows) for row in rows for name in row}

    def _column(self, name: str, rows: list[Found]) -> list[object]:
        zero = self.zeros[name]
        return [row[name]() if name in row else [] if zero == () else zero for row in rows]
