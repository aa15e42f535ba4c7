"""The pieces of syntax that need code, since the text doesn't hold their parameters one by one."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from opbuild._codecs import scanning
from opbuild._dialect_types import forms
from opbuild._dialect_types.syntax import Element, Found, Readings, Writer
from opbuild._errors import Mismatch, describe
from opbuild._host.bindings import ir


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
        text = forms.spell(given := writer.values[self.names[0]])
        writer.word(text if isinstance(given, forms.Verbatim) else re.sub(r"^ui(?=\d)", "u", text), *self.names)

    def read(self, source: str, at: int) -> Readings:
        if word := self._pattern.match(source, at):
            yield word.end(), {self.names[0]: partial(self._decode, word[1])}

    @staticmethod
    def _decode(word: str) -> ir.Type:
        given = forms.parse_type(re.sub(r"^u(?=\d)", "ui", word))
        return forms.Verbatim(given) if word.startswith("ui") else given


class Scales(Element):
    """quant's `{{0.5, 0.25:7}, {2.0, 4.0}}`, nested to any depth. A zero point of 0 isn't shown."""

    _scale = forms.FloatForm()
    _token = re.compile(rf"\s*(?:([{{}},])|({_scale.pattern.pattern})(?::(-?\d+))?)")

    def __init__(self, scales: str, zero_points: str) -> None:
        self.names = scales, zero_points

    def write(self, writer: Writer) -> None:
        writer.word(self._spelled(*(writer.values[name] for name in self.names)), *self.names)

    def _spelled(self, scales: Any, points: Any) -> str:
        if not isinstance(scales, tuple) and not isinstance(points, tuple):
            return self._scale.write(scales) + (f":{points}" if points else "")
        if points is None or (points == () and isinstance(scales, tuple)):
            points = (None,) * len(scales)
        if not (isinstance(scales, tuple) and isinstance(points, tuple) and len(scales) == len(points)):
            raise Mismatch(f"{' and '.join(self.names)} must be of one length")
        return f"{{{', '.join(map(self._spelled, scales, points))}}}"

    def read(self, source: str, at: int) -> Readings:
        end = scanning.group_end(source, at := scanning.skip(source, at), "{")
        scales, points = list[list[Any]]([[]]), list[list[Any]]([[]])
        for mark, scale, point in self._token.findall(source, at, end):
            for rows, number in ((scales, scale and self._scale.decode(scale)), (points, int(point or 0))):
                if mark == "{":
                    rows.append([])
                elif mark != ",":
                    finished = rows.pop() if mark else number
                    rows[-1].append(finished)
        if end > at:
            yield end, _given(**{self.names[0]: scales[0][0], self.names[1]: points[0][0]})


class TwoByName(Element):
    """Two optional attributes, each after a comma. The second is told from the first by a pattern of its text."""

    _form = forms.AttributeForm()

    def __init__(self, first: str, second: str, pattern: str) -> None:
        self.names, self.pattern = (first, second), re.compile(pattern)

    def write(self, writer: Writer) -> None:
        for name in filter(writer.present.__contains__, self.names):
            writer.literal(",")
            writer.word(self._form.write(writer.values[name]), name)

    def read(self, source: str, at: int) -> Readings:
        found: Found = {}
        while (comma := scanning.after(",", source, at)) is not None:
            if (reading := next(self._form.read(source, start := scanning.skip(source, comma)), None)) is None:
                break
            at, found[self.names[bool(self.pattern.match(source, start))]] = reading
        yield at, found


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
    "Scales": Scales,
    "TwoByName": TwoByName,
    "LayoutEntries": LayoutEntries,
}
