"""A compiled function: checks its arguments, runs it, copies out its results and frees the rest."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from opbuild._errors import BuildError, Mismatch
from opbuild.jit import _runtime
from opbuild.jit._convention import Array, Slot
from opbuild.jit._entry import ENTRY
from opbuild.jit._linking import Engine
from opbuild.jit._runtime import CallError

# The engine gives each function a wrapper that takes the addresses of its arguments, and then that of its result.
_Packed = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


class Compiled:
    def __init__(
        self,
        name: str,
        inputs: Sequence[Slot],
        results: Sequence[Slot],
        engine: Engine,
        failure: Array,
        complaints: Sequence[tuple[str, str]],
        kept: object,
    ) -> None:
        self.__name__, self._inputs, self._results = name, inputs, results
        self._failure, self._complaints, self._kept = failure, complaints, (engine, kept)
        self._entry, run, release = map(engine.raw_lookup, (ENTRY, _runtime.RUN, _runtime.RELEASE))
        if not self._entry:
            raise BuildError(f"jit.compile: LLVM can't link @{name}, and has printed the reason to standard error")
        self._run, self._release = _Packed(run), _Packed(release)
        self._returned_words = sum(slot.words for slot in results if not slot.is_boxed)
        # The runtime has one list of buffers for each compiled function.
        self._lock = threading.Lock()

    def __repr__(self) -> str:
        inputs, results = (", ".join(slot.type for slot in slots) for slots in (self._inputs, self._results))
        return f"<compiled @{self.__name__}({inputs}) -> ({results})>"

    def __call__(self, *arguments: object) -> Any:
        given, placed = self._prepare(arguments)
        boxes = [np.zeros(slot.shape, slot.dtype) if slot.is_boxed else None for slot in self._results]
        pairs = [*zip(self._inputs, placed, strict=True), *zip(self._results, boxes, strict=True)]
        words = [word for slot, array in pairs if array is not None for word in slot.descriptor(array)]
        with self._lock:
            try:
                returned = self._invoke(words)
                results = []
                for slot, box in zip(self._results, boxes, strict=True):
                    if box is None:
                        results.append(slot.read(returned[: slot.words]))
                        del returned[: slot.words]
                    else:
                        results.append(box.item() if slot.kind == "scalar" else box)
            finally:
                self._release(None)
        self._write_back(given, placed)
        return results[0] if len(results) == 1 else tuple(results) or None

    def _prepare(self, arguments: Sequence[object]) -> tuple[list[Array], list[Array]]:
        """The arguments as arrays, and the arrays that compiled code gets."""
        if len(arguments) != len(self._inputs):
            types = ", ".join(slot.type for slot in self._inputs)
            raise CallError(f"@{self.__name__} takes ({types}): {len(self._inputs)} expected, {len(arguments)} given")
        given, placed = [], []
        for number, (slot, argument) in enumerate(zip(self._inputs, arguments, strict=True)):
            try:
                given.append(slot.convert(argument))
                placed.append(slot.place(given[-1]))
            except Mismatch as mismatch:
                raise CallError(f"@{self.__name__}: argument {number} {mismatch}") from None
        written = [array for slot, array in zip(self._inputs, placed, strict=True) if slot.is_mutable]
        for number, slot in enumerate(self._inputs):
            # A tensor is a value, which a write to a memref must not change.
            if slot.kind == "tensor" and any(np.may_share_memory(placed[number], each) for each in written):
                placed[number] = placed[number].copy()
        return given, placed

    def _invoke(self, words: list[int]) -> list[int]:
        """Run on the words of the arguments' descriptors, and give those of the results'."""
        count, end = len(words), len(words) + self._returned_words
        # The words and room for the results, then the entry's list of addresses, then the runtime's arguments and list.
        frame = np.empty(end + count + 5, np.int64)
        start = frame.__array_interface__["data"][0]
        tail = start + 8 * (end + count + 1)
        frame[:count] = words
        frame[end:] = [*range(start, start + 8 * count + 1, 8), self._entry, start + 8 * end, tail, tail + 8]
        self._failure[0] = 0
        self._run(tail + 16)
        code, *numbers = self._failure.tolist()
        if code == _runtime.OUT_OF_MEMORY:
            raise CallError(f"@{self.__name__}: there is no memory for a buffer of {numbers[0] % 2**64} bytes")
        if code:
            place, complaint = self._complaints[code - 1]
            raise CallError(f"@{self.__name__}: {place}{complaint.format(*numbers)}")
        return list(frame[count:end].tolist())

    def _write_back(self, given: Sequence[Array], placed: Sequence[Array]) -> None:
        for number, (slot, array, used) in enumerate(zip(self._inputs, given, placed, strict=True)):
            if not slot.is_mutable or used is array or array.astype(used.dtype).tobytes() == used.tobytes():
                continue
            if not array.flags.writeable:
                raise CallError(
                    f"@{self.__name__}: argument {number} is a read-only array, but the function writes to it"
                )
            array[...] = used
