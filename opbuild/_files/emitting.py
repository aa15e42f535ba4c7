"""`opbuild.emit`: verify a module and write it, whole or not at all."""

from __future__ import annotations

import importlib
import os

from opbuild._build import verification
from opbuild._errors import BuildError, VerificationError
from opbuild._files import readback, wide_floats, writing
from opbuild._host import bytecode as _bytecode
from opbuild._host import rehearsal
from opbuild._host.bindings import ir, replace_casters
from opbuild._host.diagnostics import REJECTIONS, explain
from opbuild._ops import references
from opbuild._ops.values import Handle, wrong

# Ops that are meant for another program's MLIR, each with the module whose `respell` suits the text to that.
_READERS = {b'"tfg.graph"(': "opbuild.tensorflow._text"}


def emit(
    module: ir.Module | ir.Operation | ir.OpView | Handle,
    path: str | os.PathLike[str],
    *,
    generic: bool = False,
    locations: bool = False,
    bytecode: bool = False,
) -> None:
    """Verify a module and write it to a file. On any error, an existing file is left as it was.

    The text is in MLIR's custom form, unless `generic` or unless that would not read back as the same IR. It has
    locations if `locations`. Bytecode always has them.
    """
    if not bytecode:
        writing.write(path, serialize(module, generic=generic, locations=locations))
        return
    operation = _operation_of(module)
    if generic:
        raise BuildError("emit: generic is a form of text, so it can't be combined with bytecode")
    if rehearsal.is_due():
        rehearsal.rehearse(lambda: _verify(operation), "emit: verifying the module", seconds=3600)
    _verify(operation)
    writing.write(path, lambda stream: _bytecode.write(operation, stream.write))


def serialize(module: object, *, generic: bool = False, locations: bool = False) -> bytes:
    """The text that `emit` writes."""
    operation = _operation_of(module)

    def render() -> bytes:
        _verify(operation)
        text = None if generic else readback.custom_text(operation, locations)
        if text is None:
            text = operation.get_asm(
                binary=True, print_generic_op_form=True, enable_debug_info=locations, assume_verified=True
            )
        for name, reader in _READERS.items():
            if name in text:
                text = importlib.import_module(reader).respell(text, operation.context)
        return wide_floats.spelt_exactly(text).rstrip(b"\n") + b"\n"

    if rehearsal.is_due():
        rehearsal.rehearse(render, "emit: verifying and printing the module", seconds=3600)
    return render()


def _operation_of(module: object) -> ir.Operation:
    if not isinstance(module, ir.Module | ir.Operation | ir.OpView | Handle):
        raise BuildError(f"emit: module {wrong('an ir.Module', module)}")
    replace_casters()
    return module.operation


def _verify(operation: ir.Operation) -> None:
    """It may hold ops that opbuild didn't build, or whose verifiers had to wait."""
    references.check_within(operation)
    try:
        operation.verify()
    except REJECTIONS as error:
        raise VerificationError(explain(error, located=True)) from None
    verification.check_all(operation)
