"""MLIR's parser, behind checks for the text that would crash it."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import TypeVar

from opbuild._codecs.base import context
from opbuild._errors import Mismatch, VersionError, describe, expects, shorten
from opbuild._host import rehearsal
from opbuild._host.bindings import ir

MAX_NESTING = 256  # of brackets: the parser and the printer recurse on the C stack
MAX_OPERATORS = 2048  # in one affine map or set, for the same reason

Parsed = TypeVar("Parsed")

STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_INERT = re.compile(rf"{STRING}|//[^\n\r]*")
# MLIR counts what it has read from the first token, and so takes as much as comes before that for trailing text.
_LEADING = re.compile(r"\A\ufeff?(?:[ \t\r\n]++|//[^\n\r]*+)*+")
# A name with at most a list of words and small numbers, as most types are. None of the faults below fits it.
_PLAIN = re.compile(r"[!#][\w.]+(?:<[\w, =]{1,200}>)?")
_BRACKET = re.compile(r"->|<\s*=|[][(){}<>]")
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_AFFINE = re.compile(r"affine_(?:map|set)\s*<((?:->|[<>]\s*=|[^<>])*+)")
_OPERATOR = re.compile(r"[-+*]|mod|div")
_ELEMENTS = re.compile(
    r"\b(dense|sparse)\s*<([^<>]*+)>\s*:\s*(\w+)\s*<(?:[\d\s?*\[\]]++x)*+\s*(complex\s*<[\w\s]*>|!?\w+)"
)
_INDICES = re.compile(r"(\d{1,18}|\[(?:[\s,]++|\d{1,18}\b|\[(?:[\s,]++|\d{1,18}\b)*+\])*+\])\s*,(.*)", re.DOTALL)
_LARGE_FLOAT = re.compile(r"(?<![\w.])\d++\.\d*+[eE]\+?\d{3,}")
_NUMBER_TYPE = re.compile(r"[su]?i\d+|index|complex.*|[bt]?f\d\w*", re.DOTALL)
_FATAL = {
    re.compile(r'@""'): "a symbol's name can't be empty",
    re.compile(r"\barray\s*<\s*+(?![su]?i\d|[bt]?f\d)(?:index|complex|vector|tensor|memref|tuple|none)\b"): (
        "a dense array holds integers or floats"
    ),
    re.compile(r"\barray\s*<\s*[su]?i1\s*:[^<>\d]*+\d"): "a dense array of i1 holds true and false",
    re.compile(r"(?<![\w.+-])-[\s\d.eE+-]++:\s*f8E8M0FNU"): "f8E8M0FNU has no negative numbers",
    re.compile(r"#complex\s*[.<]\s*number\s*<\s*:\s*+(?![bt]?f\d)"): "the parts of a complex number are floats",
}


def parse(parser: Callable[[str], Parsed], text: str) -> Parsed:
    """What a parser of the bindings makes of text that passed `screen`."""
    context()
    if rehearsal.is_due():
        rehearsal.rehearse(lambda: str(parser(text)), f"parsing {describe(text)}")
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
    text = _LEADING.sub("", text)
    if _PLAIN.fullmatch(text):
        return text
    # A sparse literal's data is checked below; any other string only has to stay a string.
    kept = re.compile(r'""|"0x\w*"' if re.search(r"sparse\s*<", text) else '""')
    code = _INERT.sub(
        lambda found: " " if found[0][0] == "/" else found[0] if kept.fullmatch(found[0]) else '"s"', text
    )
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
    if any(math.isinf(float(number)) for number in _LARGE_FLOAT.findall(code)):
        return "a number overflows an f64"
    if reason := next((reason for pattern, reason in _FATAL.items() if pattern.search(code)), None):
        return reason
    for kind, literal, container, element in _ELEMENTS.findall(code):
        if kind == "sparse" and not _is_sound_sparse(literal.strip(), container, element):
            return f"it is not a tensor's or vector's indices, then values of type {element}"
        if kind == "dense" and not _suits(literal.strip(), element):
            return f"its elements are not of type {element}"
    return None


def _is_sound_sparse(literal: str, container: str, element: str) -> bool:
    """The parser makes the indices and the values into dense attributes, and doesn't notice when that fails."""
    match = _INDICES.fullmatch(literal)
    if container == "memref" or not match or not _suits(values := match[2].strip(), element):
        return not literal
    if values.startswith("["):
        count = len(re.findall(r'\([^()]*\)|[-+.\w"]+', values))
    else:
        count = match[1].count("[") - 1 if match[1].count("[") > 1 else len(re.findall(r"\d+", match[1]))
    try:
        if _NUMBER_TYPE.fullmatch(element):
            ir.Attribute.parse(f"dense<{values}> : tensor<{count}x{element}>", context())
    except ir.MLIRError:
        return False
    return True


def _suits(literal: str, element: str) -> bool:
    """Whether a literal's elements are of the right sort, which the parser takes on trust."""
    if re.fullmatch(r'"\w*"', literal):
        return True
    if _NUMBER_TYPE.fullmatch(element):
        sort = r'\([^()"]*\)' if element.startswith("complex") else r"[-+.\w]+"
    else:
        sort = r'"\w*"'
    return re.fullmatch(rf"(?:[][,\s]++|{sort})*+", literal) is not None


def _unparsable(text: str, reason: str) -> Mismatch:
    return Mismatch(f"can't parse {describe(text)}: {shorten(reason)}")


def named_type(name: str) -> ir.Type:
    """A builtin type that a form or a dtype names."""
    if name in ("i32", "i64"):
        return ir.IntegerType.get_signless(int(name[1:]))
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
