"""`--verify-diagnostics`: compares what was reported with the input's `expected-*` comments, as mlir-opt does."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from opbuild._errors import BuildError
from opbuild._files.parsing import BYTECODE
from opbuild._host.diagnostics import Diagnostic, Place

_COMMENT = re.compile(r"expected-(error|note|remark|warning)(-re)? *(?:@([+-]\d+|above|below|unknown))? *\{\{(.*)\}\}$")
# POSIX's classes, as far as tests use them.
_CLASSES = {"alnum": "a-zA-Z0-9", "alpha": "a-zA-Z", "digit": "0-9", "space": r"\s", "xdigit": "0-9a-fA-F"}


@dataclass
class _Expectation:
    severity: str
    text: str
    pattern: re.Pattern[str]
    written_at: Place
    line: int
    """0 for a diagnostic that has no place."""
    is_met: bool = False


def compare(data: bytes, name: str, reported: Sequence[Diagnostic], only_expected: bool) -> list[Diagnostic]:
    """An error for each diagnostic that wasn't expected, and for each expectation that wasn't met."""
    expectations = [] if data.startswith(BYTECODE) else list(_read(data.decode(errors="replace"), name))
    complaints = []
    for severity, place, message, _ in (each for first in reported for each in (first, *first.notes)):
        line = place.line if place.file == name or not place.line else -1
        fitting = [each for each in expectations if each.line == line and each.pattern.search(message)]
        if alike := [each for each in fitting if each.severity == severity]:
            next((each for each in alike if not each.is_met), alike[0]).is_met = True
        elif fitting and not only_expected:
            complaint = f"'{severity}' diagnostic emitted when expecting a '{fitting[0].severity}'"
            complaints.append(Diagnostic("error", fitting[0].written_at, complaint))
        elif not only_expected:
            complaints.append(Diagnostic("error", place, f"unexpected {severity}: {message}"))
    return complaints + [
        Diagnostic("error", each.written_at, f'expected {each.severity} "{each.text}" was not produced')
        for each in expectations
        if not each.is_met
    ]


def _read(text: str, name: str) -> Iterator[_Expectation]:
    comments = [_COMMENT.search(line.rstrip()) for line in text.split("\n")]
    for index, comment in enumerate(comments):
        if comment is None:
            continue
        severity, is_regex, where, wanted = comment.groups()
        place, line = Place(name, index + 1, comment.start() + 1), index + 1
        if where in ("above", "below"):
            # The nearest line that is no expectation itself.
            others = range(index, -1, -1) if where == "above" else range(index, len(comments))
            line = next((each + 1 for each in others if comments[each] is None), line)
        elif where is not None:
            line = 0 if where == "unknown" else line + int(where)
        yield _Expectation(severity, wanted, _pattern(wanted, bool(is_regex), place), place, line)


def _pattern(text: str, is_regex: bool, place: Place) -> re.Pattern[str]:
    """With `-re`, what is between a further `{{` and `}}` is a regular expression."""
    pieces = re.split(r"\{\{(.*?)\}\}", text) if is_regex else [text]
    source = "".join(f"(?:{_posix(each)})" if index % 2 else re.escape(each) for index, each in enumerate(pieces))
    try:
        return re.compile(source)
    except re.error as error:
        raise BuildError(f"{place.prefix()}the expectation is not a valid regular expression: {error}") from None


def _posix(expression: str) -> str:
    return re.sub(r"\[:(\w+):\]", lambda found: _CLASSES.get(found[1], found[0]), expression)
