"""Loads and runs the passes of `opbuild opt`."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from opbuild._cli import _loading
from opbuild._errors import BuildError, Mismatch
from opbuild._files import emitting, parsing
from opbuild._host import bindings, rehearsal
from opbuild._host.bindings import ir
from opbuild._host.bytecode import write as write_bytecode
from opbuild._host.diagnostics import REJECTIONS
from opbuild.rewrite._pipeline import runner

_SEPARATOR = re.compile(rb"// -----[ \t]*(?![^\r\n])")


class Step(NamedTuple):
    label: str
    run: Callable[[ir.Module], object]


def step(flag: str, text: str) -> Step:
    """The step that a `--pass` or a `--pipeline` asks for. A fault in either is found now, before any input is read."""
    label = f"{flag} {text}"
    try:
        if flag == "--pass":
            if not _loading.is_reference(text):
                raise BuildError(
                    "expects my_module:my_pass or path/to/file.py:my_pass; upstream's passes go in --pipeline"
                )
            return Step(label, partial(_loading.call, _loading.function(text, "one argument, the module", 1)))
        runner(text, "builtin.module", bindings.new_context())
    except Mismatch as mismatch:
        raise BuildError(f"{label} {mismatch}") from None
    except BuildError as error:
        raise BuildError(f"{label}: {error}") from None
    return Step(label, lambda module: runner(text, "builtin.module", module.context)(module.operation))


def split(data: bytes) -> list[bytes]:
    """The parts between separators, each after as many blank lines as keep its line numbers."""
    if data.startswith(parsing.BYTECODE):
        return [data]
    parts, lines = [], 0
    for part in _SEPARATOR.split(data):
        parts.append(b"\n" * lines + part)
        lines += part.count(b"\n")
    return parts


def run(steps: Sequence[Step], data: bytes, name: str, context: ir.Context, bytecode: bool) -> bytes | None:
    """The text or the bytecode of a module after the steps. On failure, prints the error and returns None."""
    try:
        with context, ir.Location.unknown():
            module = parsing.parse_module(data, name, context)
            for each in steps:
                module = _run_step(each, module, name)
            write = partial(_bytecode_of if bytecode else emitting.serialize, module)
            rehearsal.rehearse(write, "writing the module", seconds=3600)
            return write()
    except BuildError as error:
        print(f"error: {error}", file=sys.stderr)
        return None


def _bytecode_of(module: ir.Module) -> bytes:
    data = bytearray()
    write_bytecode(module.operation, data.extend)
    return bytes(data)


def _run_step(step: Step, module: ir.Module, name: str) -> ir.Module:
    outcome = "failed"
    try:
        returned = step.run(module)
        module = returned if isinstance(returned, ir.Module) else module
        outcome = "left the module invalid"
        rehearsal.rehearse(module.operation.verify, "verifying it", seconds=3600)
        module.operation.verify()
    except REJECTIONS as error:
        raise BuildError(f"{step.label} {outcome}: {parsing.explain_in(error, name)}") from None
    except BuildError as error:
        raise BuildError(f"{step.label} {outcome}: {error}") from None
    return module
