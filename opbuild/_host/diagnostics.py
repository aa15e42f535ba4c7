"""Diagnostics, MLIR's and opbuild's own: as the text of an error, or as reports to whoever listens."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

from opbuild._errors import VerificationError, shorten
from opbuild._host.bindings import ir
from opbuild._host.managers import contextmanager

# What a failed verification raises. The last two come when its message quotes bytes that aren't UTF-8.
REJECTIONS = (ir.MLIRError, UnicodeDecodeError, RuntimeError)

_Error = TypeVar("_Error", bound=BaseException)


class Place(NamedTuple):
    """A location as plain data. One that has no file has line 0, and its text for a file unless it is unknown."""

    file: str = ""
    line: int = 0
    column: int = 0

    def prefix(self, columns: bool = True) -> str:
        if self.line or self.file == "-":
            return f"{self.file}:{self.line}{f':{self.column}' * columns}: "
        return f"{self.file}: " if self.file else ""


class Diagnostic(NamedTuple):
    severity: str
    """One of error, warning, remark and note."""
    place: Place
    message: str
    notes: tuple[Diagnostic, ...] = ()

    def __str__(self) -> str:
        return "\n".join([f"{self.place.prefix()}{self.severity}: {self.message}", *map(str, self.notes)])


def _print(diagnostic: Diagnostic) -> None:
    print(diagnostic, file=sys.stderr)


_listener: ContextVar[Callable[[Diagnostic], object]] = ContextVar("listener", default=_print)


def report(diagnostic: Diagnostic) -> None:
    """The bindings can emit only errors, so opbuild's remarks and warnings go past MLIR."""
    _listener.get()(diagnostic)


@contextmanager
def listening(context: ir.Context, listener: Callable[[Diagnostic], object]) -> Iterator[None]:
    """Give a listener opbuild's reports, and those of MLIR's diagnostics that don't become an exception."""

    def handle(diagnostic: ir.Diagnostic) -> bool:
        listener(_plain(diagnostic))
        return True

    token = _listener.set(listener)
    try:
        with context.attach_diagnostic_handler(handle):
            yield
    finally:
        _listener.reset(token)


@contextmanager
def collecting_errors(context: ir.Context) -> Iterator[list[Diagnostic]]:
    """Take errors from the bindings, which abort if they hold one from a call that succeeded, as a pass may."""
    errors: list[Diagnostic] = []

    def collect(diagnostic: ir.Diagnostic) -> bool:
        if is_error := diagnostic.severity == ir.DiagnosticSeverity.ERROR:
            errors.append(_plain(diagnostic))
        return is_error

    before = getattr(context, "emit_error_diagnostics", False)  # MLIR 19 can only set it.
    context.emit_error_diagnostics = True
    try:
        with context.attach_diagnostic_handler(collect):
            yield errors
    finally:
        context.emit_error_diagnostics = before


def _plain(diagnostic: ir.Diagnostic | ir.DiagnosticInfo) -> Diagnostic:
    try:
        message = diagnostic.message
    except (UnicodeDecodeError, RuntimeError):
        message = "(a message that is not UTF-8)"
    notes = tuple(each for each in map(_plain, diagnostic.notes) if not each.message.startswith("see current op"))
    return Diagnostic(diagnostic.severity.name.lower(), place(diagnostic.location), message, notes)


def behind(error: BaseException) -> list[Diagnostic]:
    """What MLIR said, where an error is MLIR's or was made `because` of that."""
    if isinstance(error, ir.MLIRError):
        return list(map(_plain, error.error_diagnostics))
    return getattr(error, "_diagnostics", [])


def because(error: _Error, diagnostics: Sequence[Diagnostic]) -> _Error:
    """The error, from which `behind` now gives these."""
    vars(error)["_diagnostics"] = list(diagnostics)
    return error


def explain(error: Exception, located: bool = False, columns: bool = False) -> str:
    """The messages, with their notes. If `located`, each starts with its file and line, and column if `columns`."""
    if not isinstance(error, ir.MLIRError):
        return f"MLIR rejects it, with a message that the bindings can't return ({error})"
    return in_words(behind(error), located, columns) or error.message


def in_words(errors: Sequence[Diagnostic], located: bool = True, columns: bool = False) -> str:
    def line(diagnostic: Diagnostic) -> str:
        message = re.sub(r"^'([\w.]+)' op ", r"\1: ", shorten(diagnostic.message, 2000))
        return f"{diagnostic.place.prefix(columns) if located else ''}{message}"

    return "\n".join(text for each in errors for text in (line(each), *(f"note: {line(note)}" for note in each.notes)))


def place(location: ir.Location) -> Place:
    text = str(location)
    if not (found := re.search(r'"((?:[^"\\]|\\.)*)":(\d+):(\d+)', text)):
        return Place("" if text == "loc(unknown)" else shorten(text))
    path = ir.StringAttr(ir.Attribute.parse(f'"{found[1]}"', location.context)).value_bytes
    return Place(path.decode(errors="replace"), int(found[2]), int(found[3]))


def place_of(location: ir.Location, columns: bool = False) -> str:
    """What a message about an op starts with: its file and line, or else its location's name, if it has either."""
    return place(location).prefix(columns)


def rejection(name: str, error: Exception, located: bool = False) -> VerificationError:
    """The error for an op that failed to verify, through its own fault or that of an op inside it."""
    reason = explain(error, located)
    if located:
        # Not every message names its op, but a note prints it.
        notes = (note.message for each in getattr(error, "error_diagnostics", ()) for note in each.notes)
        printed = re.search(r'see current operation: [^"]*"([^"]+)"', "\n".join(notes))
        reason = f"{reason} (in {printed[1]})" if printed and printed[1] not in reason else reason
    elif not reason.startswith(f"{name}: "):
        reason = f"{name}: {reason}"
    return because(VerificationError(reason), behind(error))
