"""The pieces of syntax that need code, since the text doesn't hold their parameters one by one."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial

from opbuild._codecs import scanning
from opbuild._dialect_types import forms
from opbuild._dialect_types.syntax import Element, Found, Readings, Writer
from opbuild._errors import Mismatch, describe


def _given(**values: object) -> Found:
    return {name: partial(lambda value: value, value) for name, value in values.items()}


class Positions(Element):
    """A layout such as `[b, 0, 1, f]`: each letter stands at its parameter's position, and each n at the list's nth."""

    _form = forms.ListForm(forms.WordForm(r"\w+"), "[]")

    def __init__(self, *arguments: str) -> None:
        self.letters = dict(zip(arguments[:-1:2], arguments[1::2], strict=True))
        self.numbered = arguments[-1]
        self.names = (*self.letters.values(), self.numbered)

    def write(self, writer: Writer) -> None:
        pairs = [(writer.values[name], letter) for letter, name in self.letters.items()]
        pairs += [(position, str(index)) for index, position in enumerate(writer.values[self.numbered] or ())]
        positions = [position for position, _ in pairs]
        if set(positions) != set(range(len(pairs))):
            raise Mismatch(
                f"{', '.join(self.names)} must hold each of 0 to {len(pairs) - 1} once, got {describe(positions)}"
            )
        writer.word(self._form.write([label for _, label in sorted(pairs)]), *self.names)

    def read(self, source: str, at: int) -> Readings:
        for end, items in self._form.read(source, at):
            labels = items()
            numbers = [str(index) for index in range(len(labels) - len(self.letters))]
            if sorted(labels) == sorted([*self.letters, *numbers]):
                found = {name: labels.index(letter) for letter, name in self.letters.items()}
                yield end, _given(**found, **{self.numbered: [labels.index(number) for number in numbers]})


class LevelMap(Element):
    """sparse_tensor's `[s0](d0 : slice, d1) -> (d1 : dense, d0 : compressed)`. The map is the identity by default."""

    _head = re.compile(r"\s*(\[[^][]*\])?\((.*?)\) -> (?=\()")
    _level = re.compile(r"(?:^|, )(.+?) : (\w+(?:\[[^][]*\])?(?:\([^()]*\))?)")
    _map = forms.AffineMapForm()

    def __init__(self, levels: str, mapping: str, slices: str) -> None:
        self.names = levels, mapping, slices

    def write(self, writer: Writer) -> None:
        levels, mapping, slices = (writer.values[name] for name in self.names)
        identity = ", ".join(f"d{index}" for index in range(len(levels)))
        text = f"({identity}) -> ({identity})" if mapping is None else self._map.write(mapping)
        inputs, _, outputs = text.partition(" -> ")
        listed, _, symbols = inputs[1:].partition(")")
        dimensions, results = re.findall(r"\w+", listed), outputs[1:-1].split(", ")
        if not levels or not dimensions or outputs == "()" or len(results) != len(levels):
            raise Mismatch(f"{self.names[0]} expects a level for each result of the map, and at least one")
        if slices and len(slices) != len(dimensions):
            raise Mismatch(f"{self.names[2]} expects a slice for each of the {len(dimensions)} dimensions")
        if slices:
            dimensions = [f"{name} : {forms.spell(each)}" for name, each in zip(dimensions, slices, strict=True)]
        stored = ", ".join(f"{result} : {level}" for result, level in zip(results, levels, strict=True))
        writer.word(f"{symbols}({', '.join(dimensions)}) -> ({stored})", *self.names)

    def read(self, source: str, at: int) -> Readings:
        if head := self._head.match(source, at):
            end = scanning.group_end(source, head.end(), "(")
            results, levels = zip(*self._level.findall(source[head.end() + 1 : end - 1]), strict=True)
            dimensions = tuple(re.findall(r"\bd\d+", head[2]))
            slices = [forms.parse_attribute(each) for each in re.findall(r"#[^>]*>", head[2])]
            found = _given(**{self.names[0]: list(levels), self.names[2]: slices})
            if results != dimensions or head[1]:
                text = f"({', '.join(dimensions)}){head[1] or ''} -> ({', '.join(results)})"
                found[self.names[1]] = partial(self._map.decode, text)
            yield end, found


class StorageType(Element):
    """quant's storage type, in which `u8` stands for `ui8`."""

    _pattern = re.compile(r"\s*(\w+)")

    def __init__(self, name: str) -> None:
        self.names = (name,)

    def write(self, writer: Writer) -> None:
        writer.word(re.sub(r"^ui(?=\d)", "u", forms.spell(writer.values[self.names[0]])), *self.names)

    def read(self, source: str, at: int) -> Readings:
        if word := self._pattern.match(source, at):
            yield word.end(), {self.names[0]: partial(forms.parse_type, re.sub(r"^u(?=\d)", "ui", word[1]))}


class LayoutEntries(Element):
    """dlti's entries, which it takes whole, and prints as `key = value` where it can."""

    _whole = forms.ListForm(forms.AttributeForm())

    def __init__(self, name: str) -> None:
        self.names = (name,)

    def write(self, writer: Writer) -> None:
        writer.word(self._whole.write(writer.values[self.names[0]]), *self.names)

    def read(self, source: str, at: int) -> Readings:
        for end, texts in scanning.repeat(self._entry, ",", source, at):
            yield end, {self.names[0]: partial(lambda each: list(map(forms.parse_attribute, each)), texts)}

    @staticmethod
    def _entry(source: str, at: int) -> Iterator[tuple[int, str]]:
        for key in scanning.attribute_ends(source, at):
            if (equals := scanning.after("=", source, key)) is None:
                yield key, source[at:key]
            else:
                for end in scanning.attribute_ends(source, scanning.skip(source, equals)):
                    yield end, f"#dlti.dl_entry<{source[at:key]},{source[equals:end]}>"


DIRECTIVES: dict[str, Callable[..., Element]] = {
    "Positions": Positions,
    "LevelMap": LevelMap,
    "StorageType": StorageType,
    "LayoutEntries": LayoutEntries,
}
