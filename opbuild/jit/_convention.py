"""How a function's arguments and results cross between Python and compiled code.

Everything crosses as a memref, whose descriptor is a row of 64-bit words, so no C calling convention is involved.
"""

from __future__ import annotations

import ctypes
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from opbuild._codecs.ndarrays import dtype_of
from opbuild._errors import Mismatch, describe, shorten
from opbuild._host.bindings import ir
from opbuild._shapes.sizes import DYNAMIC

Array: TypeAlias = NDArray[Any]
Kind: TypeAlias = Literal["tensor", "memref", "vector", "scalar", "pointer"]

_POINTER = "!llvm.ptr"
# The kinds of Python numbers that each kind of dtype takes. Any other dtype is a float.
_NUMBER_KINDS = {"b": "b", "i": "iu", "u": "iu", "c": "iufc"}


@dataclass(frozen=True)
class Slot:
    """An argument or a result. It holds nothing of MLIR's, so a compiled function doesn't keep its Context alive."""

    kind: Kind
    type: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...] = ()
    # Only for a memref with a strided layout.
    strides: tuple[int, ...] | None = None
    offset: int = 0

    @property
    def is_boxed(self) -> bool:
        """Whether it crosses in a memref that the caller makes for it."""
        return self.kind in ("scalar", "vector")

    @property
    def is_mutable(self) -> bool:
        return self.kind in ("memref", "pointer")

    @property
    def words(self) -> int:
        return 3 + 2 * len(self.shape)

    def convert(self, given: object) -> Array:
        """The array that an argument stands for, once its dtype and shape are checked."""
        if self.is_mutable and not isinstance(given, np.ndarray):
            raise Mismatch(f"expects a NumPy array for {self.type}, got {describe(given)}")
        if np.ma.is_masked(given):
            raise Mismatch("got an array with masked elements: fill them first")
        plain = isinstance(given, numbers.Number | list | tuple)
        array = self._from_numbers(given) if plain else np.asarray(given)
        if self.kind == "pointer":
            if array.dtype.hasobject:
                raise Mismatch(f"expects an array of plain data for {self.type}, got one of {array.dtype}")
            return array
        if array.dtype != self.dtype and array.dtype.newbyteorder("=") != self.dtype:
            got = f"an array of {array.dtype}" if hasattr(given, "dtype") else describe(given)
            raise Mismatch(f"expects {self.dtype} for {self.type}, got {got}")
        if not _fits(self.shape, array.shape):
            raise Mismatch(f"expects {self.type}, got an array of shape {array.shape}")
        return array

    def _from_numbers(self, given: object) -> Array:
        try:
            array = np.array(given)
            if array.dtype.kind in _NUMBER_KINDS.get(self.dtype.kind, "iuf") or not array.size:
                with np.errstate(over="raise"):
                    # Only Python's own integers are checked for range.
                    return np.array(array.tolist(), self.dtype).reshape(array.shape)
        except (ValueError, OverflowError, FloatingPointError):
            pass
        raise Mismatch(f"expects {self.type}, got {describe(given)}")

    def place(self, array: Array) -> Array:
        """The array itself if compiled code can use its memory, and else a copy that it can."""
        flags = array.flags
        usable = flags.aligned and array.dtype.isnative and (flags.writeable or not self.is_mutable)
        if self.strides is None:
            if usable and flags.c_contiguous:
                return array
        elif usable and self._has_layout(array):
            return array
        copy = array.astype(array.dtype.newbyteorder("="), order="C")
        if self.strides is not None and not self._has_layout(copy):
            steps = tuple(stride // array.itemsize for stride in array.strides)
            raise Mismatch(f"expects {self.type}, got an array whose strides are {steps} elements")
        return copy

    def _has_layout(self, array: Array) -> bool:
        return not array.size or all(
            size == 1 or (stride % array.itemsize == 0 and wanted in (DYNAMIC, stride // array.itemsize))
            for size, stride, wanted in zip(array.shape, array.strides, self.strides or (), strict=True)
        )

    def descriptor(self, array: Array) -> list[int]:
        address: int = array.__array_interface__["data"][0]
        if self.kind == "pointer":
            return [address]
        strides = [1] * array.ndim
        for axis in range(array.ndim - 1, 0, -1):
            strides[axis - 1] = strides[axis] * array.shape[axis]
        if self.strides is not None:
            pairs = zip(self.strides, array.strides, strict=True)
            strides = [stride // array.itemsize if wanted == DYNAMIC else wanted for wanted, stride in pairs]
        base = address - self.offset * array.itemsize
        return [base, base, self.offset, *array.shape, *strides]

    def read(self, descriptor: Sequence[int]) -> Array:
        """A copy of the memref that compiled code returned."""
        _, base, offset, *rest = descriptor
        shape, size = rest[: len(self.shape)], self.dtype.itemsize
        if 0 in shape:
            return np.empty(shape, self.dtype)
        strides = [stride * size for stride in rest[len(self.shape) :]]
        reaches = [(count - 1) * stride for count, stride in zip(shape, strides, strict=True)]
        below = -sum(reach for reach in reaches if reach < 0)
        memory = memoryview(_Memory.from_address(base + offset * size - below))
        return np.ndarray(shape, self.dtype, memory, below, strides).copy()


# One type for memory of any length, since ctypes makes a class for each.
_Memory = ctypes.c_char * 2**62


def _fits(wanted: Sequence[int], shape: Sequence[int]) -> bool:
    return len(wanted) == len(shape) and all(size in (DYNAMIC, got) for size, got in zip(wanted, shape, strict=True))


def slot_of(type: ir.Type) -> Slot:
    text = str(type)
    if text == _POINTER:
        return Slot("pointer", text, np.dtype(np.uint8))
    if isinstance(type, ir.IntegerType | ir.IndexType | ir.FloatType | ir.ComplexType):
        return Slot("scalar", text, _dtype(type))
    kinds: dict[Any, Kind] = {ir.RankedTensorType: "tensor", ir.MemRefType: "memref", ir.VectorType: "vector"}
    kind = next((kind for cls, kind in kinds.items() if isinstance(type, cls)), None)
    if kind is None or (isinstance(type, ir.VectorType) and type.scalable):
        raise Mismatch(f"is of type {shorten(text)}, not a number, or a tensor, memref or vector of known rank")
    shaped = ir.ShapedType(type)
    strides, offset = None, 0
    if isinstance(type, ir.MemRefType):
        if isinstance(layout := type.layout, ir.StridedLayoutAttr):
            strides, offset = tuple(layout.strides), 0 if layout.offset == DYNAMIC else layout.offset
        elif type.affine_map != ir.AffineMap.get_identity(type.rank):
            raise Mismatch(f"is of type {shorten(text)}, whose layout is not `strided`")
    element = shaped.element_type
    return Slot(kind, text, _dtype(element), tuple(shaped.shape), strides, offset)


def _dtype(element: ir.Type) -> np.dtype[Any]:
    if isinstance(element, ir.IntegerType | ir.FloatType) and 1 != element.width < 8:
        raise Mismatch(f"has elements of type {element}, which don't fill a byte")
    return dtype_of(element)
