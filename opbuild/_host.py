"""The one module that imports the MLIR bindings, and the home of every difference between their versions."""

from __future__ import annotations

import importlib
import io
import os
import re
from functools import cache
from typing import TYPE_CHECKING

NAME = os.environ.get("OPBUILD_HOST") or "mlir"

if TYPE_CHECKING:
    from mlir import ir as ir
else:
    ir = importlib.import_module(f"{NAME}.ir")


def new_context() -> ir.Context:
    """A Context with the host's dialects. It has no thread pool, which would not survive a fork."""
    context = ir.Context()
    context.enable_multithreading(False)
    return context


@cache
def version() -> tuple[int, ...]:
    """The MLIR version. The bindings have no attribute for it, but bytecode names its producer."""
    with new_context(), ir.Location.unknown():
        data = io.BytesIO()
        ir.Module.create().operation.write_bytecode(data)
    producer = data.getvalue()[5:].split(b"\0")[0].decode()
    return tuple(map(int, re.findall(r"\d+", producer)))


def active_context() -> ir.Context | None:
    try:
        return ir.Context.current
    except ValueError:
        return None


def active_location() -> ir.Location | None:
    try:
        return ir.Location.current
    except ValueError:
        return None


def active_insertion_point() -> ir.InsertionPoint | None:
    try:
        return ir.InsertionPoint.current
    except ValueError:
        return None


def attributes_of(operation: ir.Operation) -> dict[str, ir.Attribute]:
    """An op's inherent and discardable attributes, by name."""
    attributes = operation.attributes
    return {(named := attributes[index]).name: named.attr for index in range(len(attributes))}
