"""Constants that stay in NumPy's memory, which the module then only declares. LLVM would copy them several times."""

from __future__ import annotations

from opbuild._codecs import ndarrays, resources
from opbuild._errors import Mismatch, shorten
from opbuild._host.bindings import ir
from opbuild.dialects import memref
from opbuild.jit._convention import Array, aligned
from opbuild.jit._ir import OWN, drop_attributes, integer, refusal, symbols


class Weights:
    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}

    def constant(self, symbol: ir.Operation) -> Array | None:
        """The elements of a `memref.global` that never changes."""
        if "constant" not in symbol.attributes or "initial_value" not in symbol.attributes:
            return None
        stored = symbol.attributes["initial_value"]
        if resources.is_resource(stored):
            return _read(symbol, stored)
        return ndarrays.from_constant(stored, stored.type) if isinstance(stored, ir.DenseElementsAttr) else None

    def add(self, module: ir.Module, array: Array, element: ir.Type) -> tuple[str, ir.MemRefType]:
        name, type = f"{OWN}weights.{len(self.arrays)}", ir.MemRefType.get(list(array.shape), element)
        self.arrays[name] = array
        memref.global_(name, type, constant=True, ip=ir.InsertionPoint(module.body))
        return name, type

    def take_resources(self, module: ir.Module) -> None:
        for name, symbol in symbols(module).items():
            attributes = symbol.attributes
            if (
                symbol.name == "memref.global"
                and "initial_value" in attributes
                and resources.is_resource(stored := attributes["initial_value"])
            ):
                array = _read(symbol, stored)
                alignment = integer(symbol, "alignment") if "alignment" in attributes else 1
                if array.ctypes.data % alignment:
                    array, source = aligned(array.shape, array.dtype, alignment), array
                    array[...] = source
                self.arrays[name] = array
                drop_attributes(symbol, "initial_value", "sym_visibility")


def _read(symbol: ir.Operation, resource: ir.Attribute) -> Array:
    try:
        array = ndarrays.from_resource(resource)
    except Mismatch as mismatch:
        raise refusal(symbol, f"a constant {mismatch}") from None
    if array is None:
        raise refusal(symbol, f"{shorten(resource)} has no data: it was elided, or its file lacks the blob")
    return array
