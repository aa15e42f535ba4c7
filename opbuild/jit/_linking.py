"""Joins a lowered module to the runtime and to the symbols that it declares, and makes the engine."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, Protocol, cast

from opbuild._errors import BuildError
from opbuild._host import bindings, hosts
from opbuild._host.bindings import ir
from opbuild.jit import _passes, _runtime
from opbuild.jit._entry import ENTRY
from opbuild.jit._ir import drop_attributes, is_defined, operations, refusal, symbols

# The engine gives each function a wrapper that takes the addresses of its arguments, and then that of its result.
Packed = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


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


def link(module: ir.Module, given: Mapping[str, int], libraries: Sequence[ctypes.CDLL], types: str) -> Engine:
    """The engine, which must not outlive `libraries` or what is at the given addresses. `types` are the module's."""
    runtime = ir.Module.parse(_runtime.SOURCE + _runtime.ROUNDING * ("f16" in types))
    declared = symbols(module)
    for name, definition in symbols(runtime).items():
        if name in declared:
            declared.pop(name).erase()
        definition.clone(ir.InsertionPoint(module.body))
    _keep_only(module, lambda name: name in (ENTRY, _runtime.RUN, _runtime.RELEASE) or name.startswith("__trunc"))
    addresses = dict(given)
    for name, symbol in symbols(module).items():
        if name not in addresses and _is_external(symbol) and not name.startswith("llvm."):
            address = _address(name, libraries)
            if address is None:
                complaint = f"no definition of @{name} is in the module, in this process or in `libraries`"
                raise refusal(_first_user(module, name) or symbol, complaint)
            addresses[name] = address
    engine = _engine(module, 3)
    for name, address in addresses.items():
        engine.raw_register_runtime(name, ctypes.c_void_p(address))
    return engine


def export(module: ir.Module, names: Sequence[str]) -> tuple[dict[str, int], Engine]:
    """The addresses of a module's functions, and their engine. LLVM neither unrolls nor vectorises their loops."""
    for name in names:
        symbols(module)[name].attributes["passthrough"] = ir.ArrayAttr.get([ir.StringAttr.get("optsize")])
    _keep_only(module, lambda _: False, prune=False)
    # The engine gives only the addresses of its own wrappers, so a function has to tell the real ones.
    getters = "".join(
        f"""llvm.func @"{name}.address"() -> !llvm.ptr {{
          %address = llvm.mlir.addressof @"{name}" : !llvm.ptr
          llvm.return %address : !llvm.ptr
        }}
        llvm.func @"{name}"()
        """
        for name in names
    )
    parsed = ir.Module.parse(getters)
    for name in names:
        symbols(parsed)[f"{name}.address"].clone(ir.InsertionPoint(module.body))
    engine, addresses, result = _engine(module, 2), {}, ctypes.c_int64()
    for name in names:
        Packed(engine.raw_lookup(f"{name}.address"))(ctypes.byref(ctypes.pointer(result)))
        addresses[name] = result.value
    return addresses, engine


def _keep_only(module: ir.Module, is_exported: Callable[[str], bool], prune: bool = True) -> None:
    """Let LLVM drop the other functions once it has inlined them, and make no wrappers for them."""
    internal = ir.Attribute.parse("#llvm.linkage<internal>")
    for name, symbol in symbols(module).items():
        if symbol.name == "llvm.func" and is_defined(symbol) and not is_exported(name):
            symbol.attributes["linkage"] = internal
            symbol.attributes["sym_visibility"] = ir.StringAttr.get("private")
            symbol.attributes["visibility_"] = ir.IntegerAttr.get(ir.IntegerType.get_signless(64), 0)
            drop_attributes(symbol, "comdat")
        elif symbol.name == "llvm.func" and is_defined(symbol):
            # Its wrapper would get a second copy of it.
            symbol.attributes["no_inline"] = ir.UnitAttr.get()
    if prune:
        _passes.run(module, "symbol-dce")


def _omit_unwind_tables(module: ir.Module) -> None:
    """With them, freeing an engine can make any later C++ exception end the process, and the bindings throw many.

    LLVM maps cold functions apart from the rest, and libgcc records all that lies between as the engine's. From GCC 13
    on, it fails to remove a record that overlaps another, and goes on reading it once it is freed.
    """
    functions = [each for each in symbols(module).values() if is_defined(each)]
    # Only a module that catches exceptions itself needs the tables.
    if not any("personality" in each.attributes for each in functions):
        for each in functions:
            each.attributes["no_unwind"] = ir.UnitAttr.get()
            drop_attributes(each, "uwtable_kind")


def _engine(module: ir.Module, level: int) -> Engine:
    _omit_unwind_tables(module)
    messages: list[str] = []

    def record(diagnostic: Any) -> bool:
        messages.append(str(diagnostic.message))
        return True

    try:
        with module.context.attach_diagnostic_handler(record):
            return engine_class()(module, opt_level=level, enable_object_dump=False)
    except RuntimeError as error:
        raise BuildError(f"jit.compile: LLVM can't take the module: {'; '.join(messages) or error}") from None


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
