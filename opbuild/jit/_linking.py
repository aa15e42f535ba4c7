"""Joins a lowered module to the runtime, to its weights and to the symbols that it declares, and makes the engine."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, Protocol, cast

from opbuild._codecs import ndarrays, resources
from opbuild._errors import BuildError, Mismatch, shorten
from opbuild._host import bindings, hosts
from opbuild._host.bindings import ir
from opbuild.jit import _runtime
from opbuild.jit._convention import Array
from opbuild.jit._ir import is_defined, operations, refusal, symbols


class Engine(Protocol):
    """The part of the bindings' `ExecutionEngine` that is used."""

    def raw_lookup(self, name: str, /) -> int: ...
    def raw_register_runtime(self, name: str, address: object, /) -> None: ...


def engine_class() -> Callable[..., Engine]:
    try:
        return cast("Callable[..., Engine]", bindings.submodule("execution_engine").ExecutionEngine)
    except hosts.HostError:
        raise hosts.HostError(
            f"jit.compile: the {bindings.NAME} bindings have no ExecutionEngine. Use opbuild.emit and "
            f"that project's own compiler, or upstream's bindings: `{hosts.INSTALL_BINDINGS}`, with "
            f"{hosts.VARIABLE}={hosts.UPSTREAM}."
        ) from None


def load(paths: Sequence[str | os.PathLike[str]]) -> list[ctypes.CDLL]:
    try:
        return [ctypes.CDLL(os.fspath(path)) for path in paths]
    except (OSError, ValueError) as error:
        raise BuildError(f"jit.compile: can't load a library: {error}") from None


@cache
def _system() -> list[ctypes.CDLL]:
    """The process, and the C libraries that LLVM's own code calls too, which must therefore be visible to all."""
    names = ("libm.so.6", "libgcc_s.so.1") if os.uname().sysname == "Linux" else ()
    return [ctypes.CDLL(None), *(ctypes.CDLL(name, ctypes.RTLD_GLOBAL) for name in names)]


def take_weights(module: ir.Module) -> dict[str, Array]:
    """Turn each global of a resource into a declaration, and give its data. LLVM would copy it several times."""
    weights = {}
    for name, symbol in symbols(module).items():
        attributes = symbol.attributes
        if symbol.name != "memref.global" or "initial_value" not in attributes:
            continue
        if resources.is_resource(resource := attributes["initial_value"]):
            try:
                array = ndarrays.from_resource(resource)
            except Mismatch as mismatch:
                raise refusal(symbol, f"a constant {mismatch}") from None
            if array is None:
                raise refusal(symbol, f"{shorten(resource)} has no data: it was elided, or its file lacks the blob")
            weights[name] = array
            for key in ("initial_value", "sym_visibility", "alignment"):
                if key in attributes:
                    del attributes[key]
    return weights


def link(module: ir.Module, data: Mapping[str, Array], libraries: Sequence[ctypes.CDLL]) -> Engine:
    """The engine, which must not outlive `data` or `libraries`."""
    declared, runtime = symbols(module), ir.Module.parse(_runtime.SOURCE)
    for name, definition in symbols(runtime).items():
        if name in declared:
            declared.pop(name).erase()
        definition.clone(ir.InsertionPoint(module.body))
    addresses = {name: array.ctypes.data for name, array in data.items()}
    for name, symbol in symbols(module).items():
        if name not in addresses and _is_external(symbol) and not name.startswith("llvm."):
            address = _address(name, libraries)
            if address is None:
                complaint = f"no definition of @{name} is in the module, in this process or in `libraries`"
                raise refusal(_first_user(module, name) or symbol, complaint)
            addresses[name] = address
    messages: list[str] = []

    def record(diagnostic: Any) -> bool:
        messages.append(str(diagnostic.message))
        return True

    try:
        with module.context.attach_diagnostic_handler(record):
            engine = engine_class()(module, opt_level=3, enable_object_dump=False)
    except RuntimeError as error:
        raise BuildError(f"jit.compile: LLVM can't take the module: {'; '.join(messages) or error}") from None
    for name, address in addresses.items():
        engine.raw_register_runtime(name, ctypes.c_void_p(address))
    return engine


def _is_external(symbol: ir.Operation) -> bool:
    if symbol.name == "llvm.mlir.global":
        has_value = "value" in symbol.attributes or len(symbol.regions[0].blocks) > 0
        return not has_value and "external" in str(symbol.attributes["linkage"])
    return symbol.name == "llvm.func" and not is_defined(symbol)


def _address(name: str, libraries: Sequence[ctypes.CDLL]) -> int | None:
    own, name = name.startswith(_runtime.LIBC), name.removeprefix(_runtime.LIBC)
    for library in _system() if own else (*libraries, *_system()):
        try:
            return ctypes.cast(library[name], ctypes.c_void_p).value
        except (AttributeError, ValueError):
            continue
    return ctypes.cast(_runtime.PRINTERS[name], ctypes.c_void_p).value if name in _runtime.PRINTERS else None


def _first_user(module: ir.Module, name: str) -> ir.Operation | None:
    reference = ir.FlatSymbolRefAttr.get(name)
    users = operations(module, "llvm.call", "llvm.mlir.addressof")
    return next((each for each in users if reference in bindings.attributes_of(each).values()), None)
