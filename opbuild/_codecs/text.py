"""MLIR's parser, behind checks for the text that would crash it."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeVar

from opbuild._codecs.base import context
from opbuild._errors import Mismatch, VersionError, describe, expects, shorten
from opbuild._host import ir

MAX_NESTING = 256  # of brackets: the parser and the printer recurse on the C stack
MAX_OPERATORS = 2048  # in one affine map or set, for the same reason

Parsed = TypeVar("Parsed")

STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_INERT = re.compile(rf"{STRING}|//[^\n\r]*")
_BRACKET = re.compile(r"->|<\s*=|[][(){}<>]")
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_AFFINE = re.compile(r"affine_(?:map|set)\s*<((?:->|[<>]\s*=|[^<>])*+)")
_OPERATOR = re.compile(r"[-+*]|mod|div")
_ELEMENTS = re.compile(r"\b(dense|sparse)\s*<([^<>]*+)>\s*:\s*\w+\s*<(?:[\d\s?*\[\]]++x)*+\s*(!?\w+)")
_NUMBER_TYPE = re.compile(r"[su]?i\d+|index|complex|[bt]?f\d\w*")
_FATAL = {
    re.compile(r'@""'): "a symbol's name can't be empty",
    re.compile(r"\barray\s*<\s*+(?![su]?i\d|[bt]?f\d)(?:index|complex|vector|tensor|memref|tuple|none)\b"): (
        "a dense array holds integers or floats"
    ),
    re.compile(r"(?<![\w.+-])-[\s\d.eE+-]++:\s*f8E8M0FNU"): "f8E8M0FNU has no negative numbers",
}


def parse(parser: Callable[[str], Parsed], text: str) -> Parsed:
    """What a parser of the bindings makes of text that passed `screen`."""
    context()
    try:
        return parser(text)
    except ir.MLIRError as error:
        raise _unparsable(text, "; ".join(entry.message for entry in error.error_diagnostics)) from None
    except UnicodeDecodeError:
        # The bindings fail to decode a diagnostic that quotes part of a character.
        raise _unparsable(text, "unexpected character") from None


def screen(text: object) -> str:
    """A user's text, once it is known to be safe to parse."""
    if not isinstance(text, str):
        raise expects("a str", text)
    try:
        text.encode()
    except UnicodeEncodeError:
        raise _unparsable(text, "it is not valid Unicode") from None
    text = text.removeprefix("\ufeff")
    code = _INERT.sub(lambda match: " " if match[0][0] == "/" else '""' if len(match[0]) == 2 else '"s"', text)
    if fault := _fault(code):
        raise _unparsable(text, fault)
    return text


def _fault(code: str) -> str | None:
    if not code.strip() or "\0" in code:
        return "it is empty or holds a NUL"
    pending: list[str] = []
    for bracket in _BRACKET.findall(code):
        if bracket in _CLOSERS:
            pending.append(_CLOSERS[bracket])
            if len(pending) > MAX_NESTING:
                return f"it is nested more than {MAX_NESTING} deep, which is the limit"
        elif pending and bracket == pending[-1]:
            pending.pop()
        elif bracket in ")]}":
            return f"unbalanced {bracket!r}"
    if any(len(_OPERATOR.findall(body)) > MAX_OPERATORS for body in _AFFINE.findall(code)):
        return f"it has more than {MAX_OPERATORS} affine operators, which is the limit"
    for kind, literal, element in _ELEMENTS.findall(code):
        if not _suits(literal.strip() if kind == "dense" else _sparse_values(literal), element):
            return f"its elements are not of type {element}"
    return next((reason for pattern, reason in _FATAL.items() if pattern.search(code)), None)


def _sparse_values(literal: str) -> str:
    depth = 0
    for match in re.finditer(r"[][,]", literal):
        depth += {"[": 1, "]": -1, ",": 0}[match[0]]
        if match[0] == "," and not depth:
            return literal[match.end() :].strip()
    return ""


def _suits(literal: str, element: str) -> bool:
    """Whether a literal's elements are of the right sort, which the parser takes on trust."""
    if literal in ('"s"', '""'):
        return True
    sort = r"\([^()\"]*\)" if element == "complex" else r"[-+.\w]+" if _NUMBER_TYPE.fullmatch(element) else '"s?"'
    return re.fullmatch(rf"(?:[][,\s]++|{sort})*+", literal) is not None


def _unparsable(text: str, reason: str) -> Mismatch:
    return Mismatch(f"can't parse {describe(text)}: {shorten(reason)}")


def named_type(name: str) -> ir.Type:
    """A builtin type that a form or a dtype names."""
    try:
        return ir.Type.parse(name)
    except ir.MLIRError:
        raise VersionError(f"the MLIR that is running has no type {name}") from None


def quote(data: bytes) -> str:
    return '"' + "".join(f"\\{byte:02X}" for byte in data) + '"'


def unquote(literal: str) -> bytes:
    """The bytes of a string literal, or of a bare name, as MLIR prints them."""
    body = literal.strip('"').encode()
    return re.sub(rb"\\(\\|\w\w)", lambda match: b"\\" if match[1] == b"\\" else bytes([int(match[1], 16)]), body)
