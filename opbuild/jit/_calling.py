"""A compiled function: checks its arguments, runs it, takes its results and frees the rest."""

from __future__ import annotations

import ctypes
import struct
import threading
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from opbuild._errors import BuildError, Mismatch
from opbuild.jit import _runtime
from opbuild.jit._convention import Array, Slot
from opbuild.jit._entry import ENTRY
from opbuild.jit._linking import Engine, Packed
from opbuild.jit._overlaps import Tolerance
from opbuild.jit._runtime import CallError, State


class Interface(NamedTuple):
    inputs: Sequence[Slot]
    results: Sequence[Slot]
    tolerances: Mapping[tuple[int, int], Tolerance]
    retires: bool
    """Whether it asks, before it frees a buffer, if that is its own."""
    recurses: bool


class _Frame:
    """The memory through which a call passes the words of its descriptors."""

    def __init__(self, interface: Interface, entry: int) -> None:
        boxed = [slot for slot in interface.results if slot.is_boxed]
        count = sum(1 if slot.kind == "pointer" else slot.words for slot in (*interface.inputs, *boxed))
        end = count + sum(slot.words for slot in interface.results if not slot.is_boxed)
        self.arguments, self.results = struct.Struct(f"{count}q"), struct.Struct(f"{end - count}q")
        # The arguments and room for the results, then the entry's list of addresses, then the runtime's two and theirs.
        self.words = (ctypes.c_int64 * (end + count + 5))()
        first = ctypes.addressof(self.words)
        tail = first + 8 * (end + count + 1)
        self.words[end:] = [*range(first, first + 8 * count + 1, 8), entry, first + 8 * end, tail, tail + 8]
        self.start = tail + 16


class Compiled:
    """What `jit.compile` returns: a function of NumPy arrays and numbers."""

    __module__ = "opbuild.jit"

    optimised_ir: str
    """The module's text once it was checked and optimised, before it was lowered to loops. Weights are left out."""

    def __init__(
        self,
        name: str,
        interface: Interface,
        engine: Engine,
        state: State,
        complaints: Sequence[tuple[str, str]],
        optimised_ir: str,
        kept: object,
    ) -> None:
        self.__name__, self.optimised_ir, self._interface = name, optimised_ir, interface
        self._state, self._complaints, self._kept = state, complaints, (engine, kept)
        self._entry, run, release = map(engine.raw_lookup, (ENTRY, _runtime.RUN, _runtime.RELEASE))
        if not self._entry:
            raise BuildError(f"jit.compile: LLVM can't link @{name}, and has printed the reason to standard error")
        self._run, self._release = Packed(run), Packed(release)
        self._frame = _Frame(interface, self._entry)
        self._mutable = [number for number, slot in enumerate(interface.inputs) if slot.is_mutable]
        # The runtime has one frame and one list of buffers for each compiled function.
        self._lock = threading.Lock()
        state.next = state.previous = state.address

    def __repr__(self) -> str:
        inputs, results = (", ".join(slot.type for slot in slots) for slots in self._interface[:2])
        return f"<compiled @{self.__name__}({inputs}) -> ({results})>"

    def __call__(self, *arguments: object) -> Any:
        inputs, outputs = self._interface.inputs, self._interface.results
        given, placed = self._prepare(arguments)
        # Only a copy that the function changes goes back, since the array may change by way of another argument.
        copies = [(n, placed[n].tobytes()) for n in self._mutable if placed[n] is not given[n]]
        boxes = [slot.box() if slot.is_boxed else None for slot in outputs]
        pairs = [*zip(inputs, placed, strict=True), *zip(outputs, boxes, strict=True)]
        allocation = _runtime.UNOWNED if self._interface.retires else None
        words = [word for slot, array in pairs if array is not None for word in slot.descriptor(array, allocation)]
        with self._lock:
            try:
                returned = self._invoke(words)
                results: list[object] = []
                for slot, box in zip(outputs, boxes, strict=True):
                    if box is None:
                        results.append(slot.read(returned[: slot.words], self._state))
                        del returned[: slot.words]
                    else:
                        results.append(slot.unbox(box))
            finally:
                self._release(None)
        if copies:
            self._write_back([(n, given[n], placed[n]) for n, before in copies if placed[n].tobytes() != before])
        return results[0] if len(results) == 1 else tuple(results) or None

    def _prepare(self, arguments: Sequence[object]) -> tuple[list[Array], list[Array]]:
        """The arguments as arrays, and the arrays that compiled code gets."""
        inputs = self._interface.inputs
        if len(arguments) != len(inputs):
            types = ", ".join(slot.type for slot in inputs)
            raise CallError(f"@{self.__name__} takes ({types}): {len(inputs)} expected, {len(arguments)} given")
        given, placed = [], []
        for number, (slot, argument) in enumerate(zip(inputs, arguments, strict=True)):
            try:
                given.append(slot.convert(argument))
                placed.append(slot.place(given[-1]))
            except Mismatch as mismatch:
                raise CallError(f"@{self.__name__}: argument {number} {mismatch}") from None
        if not self._mutable:
            return given, placed
        self._settle_overlaps(given, placed)
        written = [placed[number] for number in self._mutable]
        for number, slot in enumerate(inputs):
            # A tensor is a value, which a write to a memref must not change.
            if slot.kind == "tensor" and any(np.may_share_memory(placed[number], each) for each in written):
                placed[number] = placed[number].copy()
        return given, placed

    def _settle_overlaps(self, given: Sequence[Array], placed: list[Array]) -> None:
        for (first, second), tolerance in sorted(self._interface.tolerances.items()):
            one, other = given[first], given[second]
            if not _overlap(one, other):
                continue
            is_same = all(one.__array_interface__[key] == other.__array_interface__[key] for key in _VIEW)
            is_copied = [placed[first] is not one, placed[second] is not other]
            if tolerance == "none" or (tolerance == "same view" and not is_same):
                reason = "one op reads the one and writes the other"
            elif is_same and all(is_copied) and self._interface.inputs[second].place(placed[first]) is placed[first]:
                placed[second] = placed[first]
                continue
            elif any(is_copied):
                reason = f"argument {first if is_copied[0] else second} must be copied to suit its type"
            else:
                continue
            raise CallError(f"@{self.__name__}: arguments {first} and {second} overlap, and {reason}: pass a copy")

    def _invoke(self, words: list[int]) -> list[int]:
        """Run on the words of the arguments' descriptors, and give those of the results'."""
        frame, state = self._frame, self._state
        frame.arguments.pack_into(frame.words, 0, *words)
        state.code = 0
        if self._interface.recurses:
            state.stack_end = _runtime.stack_end()
        self._run(frame.start)
        if state.code == _runtime.OUT_OF_MEMORY:
            raise CallError(f"@{self.__name__}: there is no memory for a buffer of {state.left % 2**64} bytes")
        if state.code:
            place, complaint = self._complaints[state.code - 1]
            raise CallError(f"@{self.__name__}: {place}{complaint.format(state.left, state.right)}")
        return list(frame.results.unpack_from(frame.words, frame.arguments.size))

    def _write_back(self, changed: Sequence[tuple[int, Array, Array]]) -> None:
        for number, array, _ in changed:
            if not array.flags.writeable:
                complaint = f"argument {number} is a read-only array, but the function writes to it"
                raise CallError(f"@{self.__name__}: {complaint}")
        for _, array, used in changed:
            array[...] = used


# Some of NumPy's stubs allow only its two special values.
_MAX_WORK: Any = 10_000
_VIEW = ("data", "shape", "strides", "typestr")


def _overlap(one: Array, other: Array) -> bool:
    try:
        return bool(np.shares_memory(one, other, max_work=_MAX_WORK))
    except RuntimeError:  # NumPy's TooHardError, which has moved between its versions.
        return True
