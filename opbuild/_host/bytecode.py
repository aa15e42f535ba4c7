"""Writes bytecode without copying its blobs, and through it reads the blob of a `dense_resource`."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any, NamedTuple, cast

from opbuild._host import bindings, callbacks
from opbuild._host.bindings import ir

_RESOURCE_SECTION = 5


class _StringRef(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("length", ctypes.c_size_t))


_Callback = ctypes.PYFUNCTYPE(None, _StringRef, ctypes.c_void_p)


@cache
def _writer() -> Callable[[int, object, None], None] | None:
    """The C function behind `write_bytecode`, unless the host hides it."""
    library = ctypes.PyDLL(bindings.submodule("_mlir_libs._mlir").__file__)
    if not hasattr(library, "mlirOperationWriteBytecode"):
        return None
    return ctypes.PYFUNCTYPE(None, ctypes.c_void_p, _Callback, ctypes.c_void_p)(("mlirOperationWriteBytecode", library))


def write(operation: ir.Operation, sink: Callable[[memoryview], object]) -> None:
    """Give an op's bytecode to `sink` in parts, each valid only during its call.

    The bindings' `write_bytecode` would first copy each part, and a blob of weights is one part.
    """
    with callbacks.held_errors() as errors:

        def take(part: bytes | ctypes.Array[ctypes.c_char]) -> None:
            try:
                if not errors:
                    sink(memoryview(part).cast("B"))
            except BaseException as error:
                errors.append(error)

        def receive(part: _StringRef, _: object) -> None:
            if part.length:
                take((ctypes.c_char * part.length).from_address(part.data))

        if (writer := _writer()) is None:
            operation.write_bytecode(cast("Any", SimpleNamespace(write=take)))
        else:
            writer(bindings.address(operation), _Callback(receive), None)


class Blob(NamedTuple):
    size: int
    data: memoryview


def blob(resource: ir.Attribute, *, size_only: bool = False) -> Blob | None:
    """A copy of a `dense_resource`'s data, or None if it has none, as when it was elided.

    The bindings have no accessor for it, so this reads the bytecode of an op that holds nothing else.
    """
    location = ir.Location.unknown(resource.context)
    holder = bindings.create("builtin.module", [], [], {"opbuild.blob": resource}, None, 1, location, False, False)
    # All that comes before the data: the headers, the type, and padding to an alignment of at most a page.
    limit = 2**14 + len(str(resource)) if size_only else 2**63
    data = bytearray()
    write(holder, lambda part: data.extend(part[: max(limit - len(data), 0)]))
    reader = _Reader(data, len(b"ML\xefR"))
    reader.number()
    reader.position = data.index(0, reader.position) + 1
    while reader.position < len(data):
        section = data[reader.position]
        reader.position += 1
        length = reader.number()
        if section & 0x80:
            reader.align(reader.number())
        if section & 0x7F == _RESOURCE_SECTION and length:
            alignment, size = reader.number(), reader.number()
            reader.align(alignment)
            return Blob(size, memoryview(data)[reader.position :][: 0 if size_only else size])
        reader.position += length
    return None


class _Reader:
    def __init__(self, data: bytearray, position: int) -> None:
        self.data, self.position = data, position

    def number(self) -> int:
        """A variable-length integer, whose first byte has a trailing zero bit for each further byte."""
        first = self.data[self.position]
        length = (first & -first).bit_length() or 9
        start, self.position = self.position, self.position + length
        return int.from_bytes(self.data[start : self.position], "little") >> min(length, 8)

    def align(self, alignment: int) -> None:
        self.position += -self.position % max(alignment, 1)
