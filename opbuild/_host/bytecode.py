"""Writes bytecode without copying its blobs, and through it reads the blob of a `dense_resource`."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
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
    # Little comes before the data, but for padding to its alignment, which may be of any size.
    limit = 2**14 if size_only else 2**63
    while True:
        try:
            return _blob_in(_start_of(holder, limit), size_only)
        except EOFError:
            limit *= 16


def _start_of(operation: ir.Operation, limit: int) -> _Reader:
    data = bytearray()
    write(operation, lambda part: data.extend(part[: max(limit - len(data), 0)]))
    return _Reader(data, len(b"ML\xefR"), is_whole=len(data) < limit)


def _blob_in(reader: _Reader, size_only: bool) -> Blob | None:
    reader.number()
    reader.position = reader.data.index(0, reader.position) + 1
    while reader.position < len(reader.data) or not reader.is_whole:
        section, length = reader.take(1)[0], reader.number()
        if section & 0x80:
            reader.align(reader.number())
        if section & 0x7F == _RESOURCE_SECTION and length:
            alignment, size = reader.number(), reader.number()
            reader.align(alignment)
            return Blob(size, memoryview(reader.data)[reader.position :][: 0 if size_only else size])
        reader.position += length
    return None


@dataclass
class _Reader:
    data: bytearray
    position: int
    is_whole: bool

    def take(self, count: int) -> bytearray:
        start, self.position = self.position, self.position + count
        if self.position > len(self.data):
            raise IndexError("the bytecode ends too soon") if self.is_whole else EOFError
        return self.data[start : self.position]

    def number(self) -> int:
        """A variable-length integer, whose first byte has a trailing zero bit for each further byte."""
        first = self.take(1)
        length = (first[0] & -first[0]).bit_length() or 9
        return int.from_bytes(first + self.take(length - 1), "little") >> min(length, 8)

    def align(self, alignment: int) -> None:
        self.position += -self.position % max(alignment, 1)
