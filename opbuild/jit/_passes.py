"""Runs upstream's passes, patterns and transform ops on the JIT's copy of a module."""

from __future__ import annotations

from collections.abc import Sequence

from opbuild._errors import BuildError, shorten
from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._host.diagnostics import REJECTIONS, collecting_errors, explain, in_words
from opbuild.jit._ir import refusal


def copy_of(source: ir.Operation) -> ir.Module:
    """A module of the same ops. It shares their attributes, so weights are not copied."""
    copy = ir.Module.create(source.location)
    for each in source.regions[0].blocks[0]:
        each.operation.clone(ir.InsertionPoint(copy.body))
    return copy


def run(module: ir.Module, *passes: str) -> None:
    manager = bindings.submodule("passmanager").PassManager.parse(f"builtin.module({','.join(passes)})")
    # A pass that reports an error has failed, whatever it returns.
    with collecting_errors(module.context) as errors:
        try:
            manager.run(module.operation)
        except REJECTIONS as error:
            raise BuildError(f"jit.compile: lowering failed: {in_words(errors) or explain(error, True)}") from None
    if errors:
        raise BuildError(f"jit.compile: lowering failed: {in_words(errors)}")


def transform(module: ir.Module, sequence: ir.Operation) -> None:
    """Apply a `transform.named_sequence` to the module."""
    interpreter = bindings.submodule("_mlir_libs._mlirTransformInterpreter")
    try:
        interpreter.apply_named_sequence(module.operation, sequence, sequence.parent)
        module.operation.verify()
    except ValueError as error:
        reason = str(error).partition("Diagnostic message ")[2].strip() or str(error)
        raise refusal(sequence, f"the schedule failed: {shorten(reason, 2000)}") from None
    except REJECTIONS as error:
        raise refusal(sequence, f"the schedule left invalid IR: {explain(error, located=True)}") from None


def apply_patterns(module: ir.Module, groups: Sequence[str]) -> None:
    """For groups of upstream's patterns that no pass applies."""
    patterns = "\n".join(f"transform.apply_patterns.{group}" for group in groups)
    script = ir.Module.parse(f"""module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @main(%root: !transform.any_op) {{
        %all = transform.structured.match ops{{["func.func"]}} in %root : (!transform.any_op) -> !transform.any_op
        transform.apply_patterns to %all {{ {patterns} }} : !transform.any_op
        transform.yield
      }}
    }}""")
    transform(module, script.body.operations[0].operation)
