"""`jit.compile`: from a function in a module to a Python callable. It checks, then optimises, then lowers."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator, Sequence

from opbuild._api.reading import AnyOperation, operation_of
from opbuild._build import journal
from opbuild._errors import BuildError, Mismatch, blame, expects
from opbuild._host.bindings import ir, replace_casters
from opbuild._host.managers import contextmanager
from opbuild.jit import _checks, _linking, _lowering, _overlaps, _passes, _runtime
from opbuild.jit._calling import Compiled, Interface
from opbuild.jit._checks import Checker, functions, memory
from opbuild.jit._convention import Slot, slot_of
from opbuild.jit._entry import add_entry, types_of
from opbuild.jit._ir import OWN, expand, is_defined, parent_of, refusal, symbols, text
from opbuild.jit._lowering import outlining, sharing
from opbuild.jit._optimise import contractions, fusion, loops, maths
from opbuild.jit._scheduling import Schedule, listing, settle_checks, verify
from opbuild.jit._weights import Weights

_USER = f"{OWN}user."


def compile(
    module: ir.Module | AnyOperation,
    name: str | None = None,
    *,
    schedule: ir.Module | AnyOperation | None = None,
    libraries: Sequence[str | os.PathLike[str]] = (),
    checks: bool = True,
) -> Compiled:
    """A `Function`, or a module's `func.func` or `llvm.func` of this name, as a function of NumPy arrays and numbers.

    It returns None, one result or a tuple of them, and writes to memrefs in place. The module is left as it is.

    `schedule` replaces the default optimisations: a `transform.named_sequence`, or a module with just one or with
    `@__transform_main`. `libraries` are the paths of shared libraries that define what the module only declares.
    `checks=False` drops the checks that a call makes as it runs, so that a mistake can end the process.
    """
    _linking.engine_class()
    source, name = _function_named(module, name)
    with blame("jit.compile: libraries"):
        if not isinstance(libraries, list | tuple) or not all(isinstance(p, str | os.PathLike) for p in libraries):
            raise expects("a list of paths", libraries)
    with blame("jit.compile: checks"):
        if not isinstance(checks, bool):
            raise expects("True or False", checks)
    replace_casters()
    with source.context, ir.Location.unknown(), _unrecorded():
        verify(source)
        return _Compilation(source, name, None if schedule is None else Schedule(schedule), checks).finish(libraries)


def _function_named(given: object, name: object) -> tuple[ir.Operation, str]:
    """The module, and the function's name."""
    with blame("jit.compile: module"):
        source = operation_of(given, "an ir.Module or a function")
        if is_defined(source) and name is None and source.parent is not None:
            source, name = parent_of(source), text(source, "sym_name")
        if source.name != "builtin.module":
            raise Mismatch(f"expects an ir.Module, or a function and no name, got {source.name}")
    with blame("jit.compile: name"):
        if not isinstance(name, str):
            raise expects("that of one of the module's functions", name)
    return source, name


@contextmanager
def _unrecorded() -> Iterator[None]:
    """A build or a pattern that is under way must not take back the JIT's ops if it fails: they are freed by then."""
    outer, journal.thread.transaction = journal.thread.transaction, None
    try:
        yield
    finally:
        journal.thread.transaction = outer


class _Compilation:
    def __init__(self, source: ir.Operation, name: str, schedule: Schedule | None, checks: bool) -> None:
        self.name, self.schedule, self.checker = name, schedule, Checker() if checks else None
        self.module, self.weights = _passes.copy_of(source), Weights()
        self.addresses: dict[str, int] = {}
        self.kept: list[object] = []
        """What must last as long as the compiled function."""
        self.equations = functions.equations_in(source)
        self.symbol = name
        """The function's name in the copy."""
        self.types = ""
        """The text of every type that the function uses."""

    def finish(self, libraries: Sequence[str | os.PathLike[str]]) -> Compiled:
        self._check()
        interface = self._isolate()
        self._optimise_tensors()
        self._optimise_buffers()
        shown = self.module.operation.get_asm(large_elements_limit=64, assume_verified=True)
        _lowering.to_llvm(self.module, self.types)
        outlining.annotate(self.module, (contractions.PREFIX,))
        if self.checker is not None:
            _lowering.freeze(self.module)
        state, loaded = _runtime.State(), _linking.load(libraries)
        self.addresses |= {name: array.ctypes.data for name, array in self.weights.arrays.items()}
        engine = _linking.link(self.module, {**self.addresses, _runtime.STATE: state.address}, loaded, self.types)
        complaints = self.checker.complaints if self.checker else []
        return Compiled(self.name, interface, engine, state, complaints, shown, [*self.kept, self.weights, loaded])

    def _check(self) -> None:
        module = self.module
        for each in [each.operation for each in module.body]:
            if each.name.startswith("transform.") or "transform.with_named_sequence" in each.attributes:
                each.erase()
        renamed = _escape_names(module)
        self.symbol = renamed.get(self.name, self.name)
        if self.schedule is None:
            self._drop_unused()
        sharing.detach(module)
        _lowering.prepare(module)
        _runtime.declare(module, _runtime.REQUIRE)
        if self.checker is None:
            expand(module, {"cf.assert": lambda _: []})
        else:
            is_foreign = bool(_checks.unknown(module))
            _checks.check_ops(self.checker, module)
            equations = {renamed.get(name, name): each for name, each in self.equations.items()}
            functions.check_named_sizes(self.checker, module, equations)
        if self.schedule is not None:
            self.schedule.apply(module)
            _lowering.prepare(module)
            # What the schedule made of ops that have no rules has yet to be checked.
            if self.checker is not None and is_foreign:
                _checks.check_ops(self.checker, module)
            self._drop_unused()

    def _function(self) -> ir.Operation:
        defined = {key: each for key, each in symbols(self.module).items() if is_defined(each)}
        if self.symbol not in defined:
            raise BuildError(f"jit.compile: the module defines no function @{self.name}; it defines {listing(defined)}")
        return defined[self.symbol]

    def _drop_unused(self) -> None:
        function = self._function()
        for each in symbols(self.module).values():
            each.attributes["sym_visibility"] = ir.StringAttr.get("public" if each == function else "private")
        _passes.run(self.module, "symbol-dce")
        _runtime.declare(self.module, _runtime.REQUIRE)

    def _isolate(self) -> Interface:
        """Refuse what can't be lowered, make the checks that need the whole program, and add the entry."""
        module, function = self.module, self._function()
        _checks.refuse_unknown(module)
        types = _lowering.types_in(module)
        _lowering.refuse_types(types)
        self.types = " ".join(map(str, types))
        inputs, results = _slots(function, self.name)
        tolerances, retires = _overlaps.Overlaps(module).tolerances(function), False
        if self.checker is not None:
            self.checker.start(enters_bodies=True)
            memory.refuse_nested(types)
            memory.check_constants(self.checker, module)
            retires = memory.check_lifetimes(self.checker, module, function)
            functions.check_recursion(self.checker, module)
        add_entry(module, function)
        function.attributes["sym_visibility"] = ir.StringAttr.get("private")
        for name, each in symbols(module).items():
            # Lowering calls C's functions by name, so `math.tanh` in a function called @tanh would call itself.
            if not name.startswith(OWN) and (is_defined(each) or "initial_value" in each.attributes):
                _rename(module, each, _USER + name)
        return Interface(inputs, results, tolerances, retires, _runtime.GUARD_STACK in symbols(module))

    def _optimise_tensors(self) -> None:
        module, is_sparse = self.module, "#sparse_tensor.encoding" in self.types
        _lowering.to_nests(module)
        if is_sparse:
            settle_checks(module)
        elif self.schedule is None:
            contractions.allow_reordering(module)
            fusion.fuse(module)
        if self.checker is not None:
            _checks.check_bodies(self.checker, module, scheduled=self.schedule is not None)
        self.module = _lowering.to_buffers(module, is_sparse)

    def _optimise_buffers(self) -> None:
        module = self.module
        _lowering.to_plain_buffers(module)
        if self.schedule is None:
            replaced = contractions.Contractions(module, self.weights)
            self.addresses, self.kept = replaced.addresses, replaced.engines
        if self.checker is not None:
            _runtime.declare(module, _runtime.REQUIRE)
            memory.check_allocations(self.checker, module)
        # The weights that were packed are not needed as they were.
        _passes.run(module, "cse", "symbol-dce")
        self.weights.take_resources(module)
        outlining.outline(module)
        loops.order_loops(module)
        maths.inline_maths(module)


def _escape_names(module: ir.Module) -> dict[str, str]:
    """Rename the symbols that would clash with the JIT's own, or that LLVM can't spell. Gives their new names."""
    renamed, found = {}, symbols(module)
    fresh = (each for each in map("renamed.{}".format, itertools.count()) if each not in found)
    for name, symbol in found.items():
        if name.startswith(OWN) or "\0" in name or "\ufffd" in name or not name:
            if symbol.name in ("func.func", "llvm.func") and not is_defined(symbol):
                raise refusal(symbol, f"can't link a function called {name!r}")
            renamed[name] = next(fresh)
            _rename(module, symbol, renamed[name])
    return renamed


def _rename(module: ir.Module, symbol: ir.Operation, name: str) -> None:
    ir.SymbolTable.replace_all_symbol_uses(text(symbol, "sym_name"), name, module.operation)
    ir.SymbolTable.set_symbol_name(symbol, name)


def _slots(function: ir.Operation, name: str) -> tuple[list[Slot], list[Slot]]:
    """Its arguments and its results."""
    slots: tuple[list[Slot], list[Slot]] = [], []
    for role, types, filled in zip(("argument", "result"), types_of(function), slots, strict=True):
        for number, type in enumerate(types):
            try:
                filled.append(slot_of(type))
                if role == "result" and filled[-1].kind == "pointer":
                    raise Mismatch("is a pointer, which doesn't say what it points to")
            except Mismatch as mismatch:
                raise refusal(function, f"{role} {number} of @{name} {mismatch}") from None
    return slots
