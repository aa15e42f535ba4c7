"""Reads a user's MLIR, as text or bytecode, into a verified Module. Bad input gets a BuildError, never a crash."""

from __future__ import annotations

import codecs
import re
import sys
import unicodedata
from contextlib import nullcontext

from opbuild._build.regions import MAX_NESTING
from opbuild._codecs.text import STRING
from opbuild._errors import BuildError, VerificationError
from opbuild._host import bindings, rehearsal, structure
from opbuild._host.bindings import ir
from opbuild._host.diagnostics import Diagnostic, because, behind, explain

MAX_INPUT_BYTES = 2**30
MAX_BRACKETS = 512  # within one another: the parser and the printer recurse on the C stack

BYTECODE = b"ML\xefR"
_TOKEN = re.compile(rf"{STRING}|//[^\n]*|->|[<>]=|([\[({{<])|([\])}}>])".encode())


def read_input(path: str) -> bytes:
    """The contents of a file, or of the standard input if the path is `-`."""
    data = bytearray()
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as stream:
            while len(data) <= MAX_INPUT_BYTES and (chunk := stream.read(2**24)):
                data += chunk
        _check_size(len(data), path)
        return bytes(data)
    except (OSError, ValueError) as error:
        raise BuildError(f"can't read {label(path)}: {getattr(error, 'strerror', None) or error}") from None
    except MemoryError:
        raise BuildError(f"can't read {label(path)}: there is not enough memory") from None


def parse_module(data: bytes, name: str, context: ir.Context) -> ir.Module:
    """The module that text or bytecode holds. Errors call it `name`; its ops' own locations call it `-`."""
    _check_size(len(data), name)
    name = label(name)
    if not data.startswith(BYTECODE):
        data = data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
        _check_brackets(data, name)

    def parse_and_print() -> None:
        # Aliases can make a short text parse at once and then print without end.
        ir.Module.parse(data, context).operation.get_asm(binary=True, assume_verified=True)

    try:
        rehearsal.rehearse(parse_and_print, "reading it", seconds=5 + len(data) / 200_000)
    except VerificationError as error:
        raise BuildError(f"{name}: {error}".replace(", so the arguments are invalid", "")) from None
    module = _parse(data, name, context)
    check_nesting(module.operation, name)
    return module


def check_nesting(operation: ir.Operation, subject: str) -> None:
    """Refuse an op whose regions are nested deeper than opbuild can build them."""
    level = [operation]
    for _ in range(MAX_NESTING + 1):
        inner = (each.operation for outer in level for region in outer.regions for block in region for each in block)
        level = [each for each in inner if len(each.regions)]
    if level:
        raise BuildError(f"{subject}: regions are nested more than {MAX_NESTING} deep, which is the limit")


def _parse(data: bytes, name: str, context: ir.Context) -> ir.Module:
    try:
        return ir.Module.parse(data, context)
    except ir.MLIRError as error:
        message = explain_in(error, name) + "".join(_character(each, data) for each in behind(error))
        # Bytecode has no lines.
        message = message.replace(f"{name}:0:0: ", "", 1)
        refusal = BuildError(message if message.startswith(f"{name}:") else f"{name}: {message}")
        raise because(refusal, behind(error)) from None
    except UnicodeDecodeError:
        # The bindings can't decode a message that quotes bytes which aren't UTF-8, so provoke it again without them.
        if not data.startswith(BYTECODE) and (plain := re.sub(rb"[\x80-\xff]", b"?", data)) != data:
            parse_module(plain, name, context)
        raise BuildError(f"{name}: MLIR rejects it, with a message that is not UTF-8") from None


def _character(diagnostic: Diagnostic, data: bytes) -> str:
    """What to add to the parser's refusal of a character, which it doesn't name, and which editors may not show."""
    if diagnostic.message != "unexpected character" or data.startswith(BYTECODE):
        return ""
    _, line, column = diagnostic.place
    character = data.split(b"\n", line)[line - 1][column - 1 : column + 3].decode(errors="surrogateescape")[:1]
    if "\udc80" <= character <= "\udcff":
        return f": the byte {ord(character) - 0xDC00:#04x} is not UTF-8, so save the file in that encoding"
    return f" U+{ord(character):04X} {unicodedata.name(character, '')}".rstrip() if character else ""


def explain_in(error: Exception, name: str) -> str:
    """An error's messages, located in the input of that name, which the parser calls `-`."""
    return renamed(explain(error, located=True, columns=True), name)


def renamed(messages: str, name: str) -> str:
    return re.sub(r"(?m)^(note: )?-:", lambda found: f"{found[1] or ''}{label(name)}:", messages)


def name_locations(module: ir.Module, name: str) -> None:
    """Give the locations that the parser made the input's name. MLIR 19's bindings can't change a location."""
    if not hasattr(ir.Location, "is_a_file"):
        return
    path = label(name).encode(errors="replace").decode()

    def named(location: ir.Location) -> ir.Location:
        is_parsed = str(location).startswith('loc("-":')
        return (
            ir.Location.file(path, location.start_line, location.start_col, context=module.context)
            if is_parsed
            else location
        )

    for operation in structure.walk(module.operation):
        bindings.relocate(operation, named(operation.location))
        for block in structure.blocks_of(operation):
            for argument in block.arguments:
                argument.set_location(named(argument.location))


def label(path: str) -> str:
    return "<stdin>" if path == "-" else path


def _check_size(size: int, name: str) -> None:
    if size > MAX_INPUT_BYTES:
        raise BuildError(f"{label(name)} has more than {MAX_INPUT_BYTES} bytes, which is the limit")


def _check_brackets(data: bytes, name: str) -> None:
    depth = 0
    for token in _TOKEN.finditer(data):
        if token.lastindex:
            depth = depth + 1 if token.lastindex == 1 else max(depth - 1, 0)
            if depth > MAX_BRACKETS:
                start = token.start()
                line, column = data.count(b"\n", 0, start) + 1, start - data.rfind(b"\n", 0, start)
                complaint = f"brackets are nested more than {MAX_BRACKETS} deep, which is the limit"
                raise BuildError(f"{name}:{line}:{column}: {complaint}")
