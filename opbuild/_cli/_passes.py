"""Loads and runs the passes of `opbuild opt`."""

from __future__ import annotations

import os
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from opbuild._build import verification
from opbuild._cli import _expectations, _loading, _supervising
from opbuild._errors import BuildError, Mismatch
from opbuild._files import emitting, parsing
from opbuild._host import bindings, diagnostics, structure
from opbuild._host.bindings import ir
from opbuild._host.bytecode import write as write_bytecode
from opbuild._host.diagnostics import REJECTIONS, Diagnostic, Place, behind
from opbuild._ops import registry
from opbuild.rewrite._driver import apply
from opbuild.rewrite._patterns import always_trace, is_pattern
from opbuild.rewrite._pipeline import runner

_SEPARATOR = re.compile(rb"// -----[ \t]*(?![^\r\n])")

# Where one of opbuild's own errors says it is: at its start, or else in the note that a pattern adds.
_PLACES = (re.compile(r"(?m)(?:^|: )([^\s:][^\n:]*):(\d+):(?:\d+:)? "), re.compile(r' at loc\("([^"]*)":(\d+):'))


class Step(NamedTuple):
    label: str
    run: Callable[[ir.Module], object]


def step(flag: str, text: str, options: Namespace) -> Step:
    """The step that a `--pass` or a `--pipeline` asks for. A fault in either is found now, before any input is read."""
    label = f"{flag} {text}"
    try:
        if flag == "--pass":
            if not _loading.is_reference(text):
                raise BuildError(
                    "expects my_module:my_pass or path/to/file.py:my_pass; upstream's passes go in --pipeline"
                )
            function = _loading.function(text, "one argument, the module", 1)
            function = partial(apply, patterns=function) if is_pattern(function) else function
            return Step(label, partial(_loading.call, function, quiet=True))
        runner(text, "builtin.module", bindings.new_context())
    except Mismatch as mismatch:
        raise BuildError(f"{label} {mismatch}") from None
    except BuildError as error:
        raise BuildError(f"{label}: {error}") from None
    prepare = partial(_print_after_all, options) if options.mlir_print_ir_after_all else None
    return Step(label, lambda module: runner(text, "builtin.module", module.context, prepare)(module.operation))


def _print_after_all(options: Namespace, manager: Any) -> None:
    forms = {"enable_debug_info": options.mlir_print_debuginfo, "print_generic_op_form": options.mlir_print_op_generic}
    bindings.print_after_passes(manager, **forms)


def split(data: bytes) -> list[bytes]:
    """The parts between separators, each after as many blank lines as keep its line numbers."""
    if data.startswith(parsing.BYTECODE):
        return [data]
    parts, lines = [], 0
    for part in _SEPARATOR.split(data):
        parts.append(b"\n" * lines + part)
        lines += part.count(b"\n")
    return parts


def run(steps: Sequence[Step], data: bytes, context: ir.Context, options: Namespace) -> tuple[bool, bytes]:
    """Whether all went well with one module, and its text or bytecode after the steps. Prints what didn't."""
    name, verifies = parsing.label(options.input), options.verify_diagnostics or options.only_expected
    reported, process = list[Diagnostic](), os.getpid()

    def listen(diagnostic: Diagnostic) -> None:
        reported.append(_in_input(diagnostic, name))
        # The input is first read in a child process, which hears the same.
        if not verifies and os.getpid() == process:
            print(reported[-1], file=sys.stderr)

    output, failure, tracing = b"", None, always_trace.set(options.trace_patterns)
    try:
        with context, ir.Location.unknown(), diagnostics.listening(context, listen):
            module = _read(data, context, options)
            for each in steps:
                module = _run_step(each, module, options)
                if any(diagnostic.severity == "error" for diagnostic in reported):
                    raise _Reported(f"{each.label} failed")
        with context, _supervising.step("writing the module"):
            output = _bytecode_of(module) if options.emit_bytecode else _text_of(module, options)
    except BuildError as error:
        failure = error
    finally:
        always_trace.reset(tracing)
    if verifies and (found := [] if failure is None else _as_diagnostics(failure)) is not None:
        reported += (_in_input(each, name) for each in found)
        complaints = _expectations.compare(data, name, reported, options.only_expected)
        print(*complaints, sep="\n", end="\n" * bool(complaints), file=sys.stderr)
        return not complaints, output
    if failure is not None:
        print(f"{getattr(failure.__cause__, 'traceback', '')}error: {failure}", file=sys.stderr)
    return failure is None, output


class _Reported(BuildError):
    """A pass reported an error, and returned all the same."""


def _read(data: bytes, context: ir.Context, options: Namespace) -> ir.Module:
    allows_any = context.allow_unregistered_dialects or options.allow_unregistered_dialect
    context.allow_unregistered_dialects = allows_any or bool(options.builders)
    try:
        module = parsing.parse_module(data, options.input, context)
    except BuildError as error:
        if "-allow-unregistered-dialect" in str(error):
            error.args = (f"{error}\nnote: for a dialect of your own, give --builders MODULE",)
        raise
    parsing.name_locations(module, options.input)
    for each in structure.walk(module.operation) if options.builders and not allows_any else ():
        if not context.is_registered_operation(each.name) and registry.find(each.name) is None:
            complaint = f"{each.name} is not an op of the bindings or of --builders: see --allow-unregistered-dialect"
            raise BuildError(parsing.renamed(f"{diagnostics.place_of(each.location)}{complaint}", options.input))
    try:
        verification.check_all(module.operation)
    except BuildError as error:
        raise BuildError(parsing.renamed(str(error), options.input)) from None
    return module


def _run_step(step: Step, module: ir.Module, options: Namespace) -> ir.Module:
    outcome = "failed"
    try:
        with _supervising.step(step.label):
            returned = step.run(module)
            module = returned if isinstance(returned, ir.Module) else module
            outcome = "left the module invalid"
            module.operation.verify()
            verification.check_all(module.operation)
    except REJECTIONS as error:
        raise BuildError(f"{step.label} {outcome}: {parsing.explain_in(error, options.input)}") from error
    except BuildError as error:
        raise BuildError(f"{step.label} {outcome}: {parsing.renamed(str(error), options.input)}") from error
    if options.mlir_print_ir_after_all and step.label.startswith("--pass "):
        title = f"// -----// IR Dump After {step.label.removeprefix('--pass ')} //----- //"
        print(title, _text_of(module, options).decode(errors="replace"), sep="\n", file=sys.stderr)
    return module


def _as_diagnostics(failure: BuildError) -> list[Diagnostic] | None:
    """What MLIR said, or else opbuild's error as a diagnostic. None for a bug in a pass, which no test may expect."""
    if isinstance(failure, _Reported):
        return []
    error: BaseException = failure
    while error.__cause__ is not None and (error is failure or isinstance(error, _loading.Failure)):
        error = error.__cause__
    if found := behind(error):
        return found
    if not isinstance(error, BuildError):
        return None
    text = "\n".join([str(error), *getattr(error, "__notes__", ())])
    where = next(filter(None, (each.search(text) for each in _PLACES)), None)
    return [Diagnostic("error", Place() if where is None else Place(where[1], int(where[2])), str(error))]


def _in_input(diagnostic: Diagnostic, name: str) -> Diagnostic:
    """The parser calls the input `-`."""
    place = diagnostic.place._replace(file=name) if diagnostic.place.file == "-" else diagnostic.place
    return diagnostic._replace(place=place, notes=tuple(_in_input(each, name) for each in diagnostic.notes))


def _text_of(module: ir.Module, options: Namespace) -> bytes:
    return emitting.serialize(module, generic=options.mlir_print_op_generic, locations=options.mlir_print_debuginfo)


def _bytecode_of(module: ir.Module) -> bytes:
    data = bytearray()
    write_bytecode(module.operation, data.extend)
    return bytes(data)
