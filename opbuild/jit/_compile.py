"""`jit.compile`: from a function in a module to a Python callable."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opbuild._api.reading import AnyOperation, operation_of
from opbuild._errors import BuildError, Mismatch, VerificationError, blame, expects
from opbuild._host.bindings import ir, replace_casters
from opbuild._host.diagnostics import REJECTIONS, explain
from opbuild.jit import _linking, _lowering
from opbuild.jit._calling import Compiled
from opbuild.jit._checks import add_checks
from opbuild.jit._convention import Slot, slot_of
from opbuild.jit._entry import add_entry, signature_of
from opbuild.jit._ir import is_defined, operations, refusal, symbols

_MAIN = "__transform_main"


def compile(
    module: ir.Module | AnyOperation,
    name: str,
    *,
    schedule: ir.Module | AnyOperation | None = None,
    libraries: Sequence[str | os.PathLike[str]] = (),
) -> Callable[..., Any]:
    """The module's `func.func` or `llvm.func` of this name, as a function of NumPy arrays and numbers.

    It returns None, one result or a tuple of them, and writes to memrefs in place. The module is left as it is.

    `schedule` is applied first: a `transform.named_sequence`, or a module with just one or with `@__transform_main`.
    `libraries` are the paths of shared libraries that define what the module only declares.
    """
    _linking.engine_class()
    with blame("jit.compile: module"):
        source = operation_of(module, "an ir.Module")
        if source.name != "builtin.module":
            raise Mismatch(f"expects an ir.Module, got {source.name}")
    with blame("jit.compile: name"):
        if not isinstance(name, str):
            raise expects("a str", name)
    with blame("jit.compile: libraries"):
        if not isinstance(libraries, list | tuple) or not all(isinstance(p, str | os.PathLike) for p in libraries):
            raise expects("a list of paths", libraries)
    replace_casters()
    with source.context, ir.Location.unknown():
        _verify(source)
        copy = _lowering.copy_of(source)
        _drop_schedules(copy)
        if schedule is not None:
            script, sequence = _script(schedule)
            _lowering.transform(copy, sequence)
            del script
        inputs, results = _isolate(copy, name)
        _lowering.to_linalg(copy)
        complaints = add_checks(copy)
        copy = _lowering.to_buffers(copy)
        data = {**_linking.take_weights(copy), "opbuild.failure": np.zeros(3, np.int64)}
        _lowering.to_llvm(copy)
        loaded = _linking.load(libraries)
        engine = _linking.link(copy, data, loaded)
        return Compiled(name, inputs, results, engine, data["opbuild.failure"], complaints, (data, loaded))


def _verify(operation: ir.Operation) -> None:
    try:
        operation.verify()
    except REJECTIONS as error:
        raise VerificationError(f"jit.compile: {explain(error, located=True)}") from None


def _drop_schedules(module: ir.Module) -> None:
    for each in [each.operation for each in module.body]:
        if each.name.startswith("transform.") or "transform.with_named_sequence" in each.attributes:
            each.erase()


def _script(schedule: object) -> tuple[ir.Module, ir.Operation]:
    """A copy of the schedule's module in the active Context, and the sequence to start at."""
    with blame("jit.compile: schedule"):
        given = operation_of(schedule, "an ir.Module or a transform.named_sequence")
        root = given.parent if given.name == "transform.named_sequence" else given
        if root is None or root.name != "builtin.module":
            raise Mismatch(f"expects an ir.Module, or a transform.named_sequence in one, got {given.name}")
        _verify(root.operation)
        if root.context is ir.Context.current:
            script = _lowering.copy_of(root.operation)
        else:
            script = ir.Module.parse(root.operation.get_asm(enable_debug_info=True, print_generic_op_form=True))
        script.operation.attributes["transform.with_named_sequence"] = ir.UnitAttr.get()
        found = {_name(each): each for each in operations(script, "transform.named_sequence")}
        wanted = _name(given) if given.name != root.name else next(iter(found)) if len(found) == 1 else _MAIN
        if wanted not in found:
            raise Mismatch(f"expects one transform.named_sequence, or one called @{_MAIN}, got {_listed(found)}")
        return script, found[wanted]


def _name(symbol: ir.Operation) -> str:
    return ir.StringAttr(symbol.attributes["sym_name"]).value


def _listed(names: Sequence[str] | dict[str, ir.Operation]) -> str:
    return ", ".join(f"@{name}" for name in list(names)[:20]) or "none"


def _isolate(module: ir.Module, name: str) -> tuple[list[Slot], list[Slot]]:
    """Give the function an entry, and drop all that it doesn't need. Returns its arguments and results."""
    found = symbols(module)
    functions = {key: each for key, each in found.items() if is_defined(each)}
    if name not in functions:
        raise BuildError(f"jit.compile: the module defines no function @{name}; it defines {_listed(functions)}")
    slots: tuple[list[Slot], list[Slot]] = [], []
    for role, types, filled in zip(("argument", "result"), signature_of(functions[name]), slots, strict=True):
        for number, type in enumerate(types):
            try:
                filled.append(slot_of(type))
                if role == "result" and filled[-1].kind == "pointer":
                    raise Mismatch("is a pointer, which doesn't say what it points to")
            except Mismatch as mismatch:
                raise refusal(functions[name], f"{role} {number} of @{name} {mismatch}") from None
    add_entry(module, functions[name])
    for each in found.values():
        each.attributes["sym_visibility"] = ir.StringAttr.get("private")
    _lowering.run_passes(module, ["symbol-dce"])
    for key, each in symbols(module).items():
        # Lowering calls C's functions by name, so `math.tanh` in a function called @tanh would call itself.
        if key in functions:
            ir.SymbolTable.replace_all_symbol_uses(key, f"opbuild.user.{key}", module.operation)
            ir.SymbolTable.set_symbol_name(each, f"opbuild.user.{key}")
    return slots
