"""How a function's arguments and results cross between Python and compiled code.

Everything crosses as a memref, whose descriptor is a row of 64-bit words, so no C calling convention is involved.
"""

from __future__ import annotations

import math
import numbers
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from opbuild._codecs.base import plain
from opbuild._codecs.formats import Complex, Format, Integer, format_of
from opbuild._codecs.ndarrays import dtype_of
from opbuild._errors import Mismatch, describe, shorten
from opbuild._host.bindings import ir
from opbuild._shapes.sizes import DYNAMIC
from opbuild.jit._buffers import bytes_of, is_contiguous
from opbuild.jit._runtime import Memory, State

Array: TypeAlias = NDArray[Any]
Kind: TypeAlias = Literal["tensor", "memref", "vector", "scalar", "integer", "pointer"]
"""An "integer" is a scalar of a width for which NumPy has no dtype."""

_POINTER = "!llvm.ptr"
# A result of fewer bytes is quicker to copy than to take over.
_LARGE = 2**16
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
    element: Format | None = None

    @cached_property
    def is_boxed(self) -> bool:
        """Whether it crosses in a memref that the caller makes for it."""
        return self.kind in ("scalar", "integer", "vector")

    @cached_property
    def is_mutable(self) -> bool:
        return self.kind in ("memref", "pointer")

    @cached_property
    def words(self) -> int:
        return 3 + 2 * len(self.shape)

    def convert(self, given: object) -> Array:
        """The array that an argument stands for, once its dtype and shape are checked."""
        if type(given) is np.ndarray and given.dtype is self.dtype and _fits(self.shape, given.shape):
            return given
        if self.kind == "integer":
            return self._from_integer(given)
        if self.is_mutable and not isinstance(given, np.ndarray):
            raise Mismatch(f"expects a NumPy array for {self.type}, got {describe(given)}")
        if np.ma.is_masked(given):
            raise Mismatch("got an array with masked elements: fill them first")
        is_plain = isinstance(given, numbers.Number | list | tuple)
        array = self._from_numbers(given) if is_plain else np.asarray(given)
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
            # NumPy keeps an integer of more than 64 bits as an object, and makes floats of some that have 64.
            if array.dtype == object or (array.dtype.kind == "f" and isinstance(self.element, Integer)):
                array = np.array(given, object)
                if not all(isinstance(each, numbers.Number) for each in array.flat):
                    raise ValueError
            elif array.size and array.dtype.kind not in _NUMBER_KINDS.get(self.dtype.kind, "iuf"):
                raise ValueError
            if array.dtype != object and self.dtype.kind in "fcb":
                with np.errstate(over="raise"):
                    return array.astype(self.dtype)
            # The other dtypes wrap, saturate or give NaN, and say nothing.
            return np.array([self._fitted(each) for each in array.ravel().tolist()], self.dtype).reshape(array.shape)
        except (ValueError, OverflowError, FloatingPointError, Mismatch):
            raise Mismatch(f"expects {self.type}, got {describe(given)}") from None

    def _fitted(self, number: Any) -> Any:
        if isinstance(self.element, Complex):
            return complex(*(self.element.part.fit(each) for each in self.element.split(complex(number))))
        return number if self.element is None else self.element.fit(plain(number))

    def _from_integer(self, given: object) -> Array:
        try:
            number = self._fitted(given)
        except Mismatch:
            raise Mismatch(f"expects {self.type}, got {describe(given)}") from None
        box = self.box()
        box.reshape(1).view(np.uint8)[:] = list((number % 256**box.itemsize).to_bytes(box.itemsize, sys.byteorder))
        return box

    def box(self) -> Array:
        return (
            aligned(self.shape, self.dtype, self.dtype.itemsize)
            if self.kind == "integer"
            else np.zeros(self.shape, self.dtype)
        )

    def unbox(self, box: Array) -> object:
        if self.kind == "integer" and isinstance(self.element, Integer):
            return self.element.decode(int.from_bytes(box.tobytes(), sys.byteorder))
        return box.item() if self.kind == "scalar" else box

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

    def descriptor(self, array: Array, allocation: int | None) -> list[int]:
        """`allocation` is what to give as the address that would be freed, if not the array's own."""
        address: int = array.ctypes.data
        if self.kind == "pointer":
            return [address]
        size, offset = array.itemsize, self.offset
        if self.strides is None:
            # NumPy's own may be anything for a size of 1.
            strides = [1] * array.ndim
            for axis in range(array.ndim - 1, 0, -1):
                strides[axis - 1] = strides[axis] * array.shape[axis]
        else:
            pairs = zip(self.strides, array.strides, strict=True)
            strides = [stride // size if wanted == DYNAMIC else wanted for wanted, stride in pairs]
            offset = _below(array.shape, strides) if offset == DYNAMIC else offset
        base = address - offset * size
        return [allocation or base, base, offset, *array.shape, *strides]

    def read(self, descriptor: Sequence[int], state: State) -> Array:
        """The memref that compiled code returned: its own buffer if that is large, and else a copy."""
        allocation, base, offset, *rest = descriptor
        shape, size = rest[: len(self.shape)], self.dtype.itemsize
        if 0 in shape:
            return np.empty(shape, self.dtype)
        strides = [stride * size for stride in rest[len(self.shape) :]]
        start, below = base + offset * size, _below(shape, strides)
        view = np.ndarray(shape, self.dtype, memoryview(Memory.from_address(start - below)), below, strides)
        if view.nbytes >= _LARGE and view.flags.c_contiguous and (memory := state.take(allocation, view.nbytes)):
            return np.ndarray(shape, self.dtype, memoryview(memory)[start - allocation :][: view.nbytes])
        return view.copy()


def _below(shape: Sequence[int], strides: Sequence[int]) -> int:
    """How far the lowest element is before the first."""
    if min(strides, default=0) >= 0:
        return 0
    return -sum((count - 1) * stride for count, stride in zip(shape, strides, strict=True) if stride < 0 < count)


def aligned(shape: Sequence[int], dtype: np.dtype[Any], alignment: int) -> Array:
    """Zeros, at an address that is a multiple of the alignment."""
    length = math.prod(shape) * dtype.itemsize
    memory = np.zeros(length + alignment, np.uint8)
    return memory[-memory.ctypes.data % alignment :][:length].view(dtype).reshape(shape)


def _fits(wanted: Sequence[int], shape: Sequence[int]) -> bool:
    if len(wanted) != len(shape):
        return False
    return wanted == shape or all(size in (DYNAMIC, got) for size, got in zip(wanted, shape, strict=True))


def slot_of(type: ir.Type) -> Slot:
    text = str(type)
    if text == _POINTER:
        return Slot("pointer", text, np.dtype(np.uint8))
    if isinstance(type, ir.IntegerType) and type.width not in (0, 1, 8, 16, 32, 64):
        return Slot("integer", text, np.dtype((np.void, bytes_of(type))), element=_format(type))
    if isinstance(type, ir.IntegerType | ir.IndexType | ir.FloatType | ir.ComplexType):
        return Slot("scalar", text, _dtype(type), element=_format(type))
    kinds: dict[Any, Kind] = {ir.RankedTensorType: "tensor", ir.MemRefType: "memref", ir.VectorType: "vector"}
    kind = next((kind for cls, kind in kinds.items() if isinstance(type, cls)), None)
    if kind is None or (isinstance(type, ir.VectorType) and type.scalable):
        raise Mismatch(f"is of type {shorten(text)}, not a number, or a tensor, memref or vector of known rank")
    if isinstance(type, ir.RankedTensorType) and "#sparse_tensor" in text:
        raise Mismatch(f"is of type {shorten(text)}: take or return a dense tensor, and use sparse_tensor.convert")
    shaped = ir.ShapedType(type)
    strides, offset = None, 0
    if isinstance(type, ir.MemRefType):
        if isinstance(layout := type.layout, ir.StridedLayoutAttr):
            strides, offset = tuple(layout.strides), layout.offset
        elif not is_contiguous(type):
            raise Mismatch(f"is of type {shorten(text)}, whose layout is not `strided`")
    element = shaped.element_type
    return Slot(kind, text, _dtype(element), tuple(shaped.shape), strides, offset, _format(element))


def _format(element: ir.Type) -> Format | None:
    """A signless integer counts as signed."""
    name = str(element)
    return format_of(f"s{name}" if name[0] == "i" and name not in ("i1", "index") else name)


def _dtype(element: ir.Type) -> np.dtype[Any]:
    if isinstance(element, ir.FloatType) and element.width < 8:
        raise Mismatch(f"has elements of type {element}, which don't fill a byte")
    return dtype_of(element)
