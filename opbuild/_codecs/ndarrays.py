"""Constants' attributes as NumPy arrays, and arrays as resources. Imported only where NumPy is needed."""

from __future__ import annotations

import importlib
import math
import re
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opbuild._codecs import arrays, base, resources, sparse
from opbuild._codecs.formats import STRUCT_CODES, Complex
from opbuild._codecs.reading import python_value
from opbuild._codecs.text import named_type
from opbuild._errors import Mismatch, expects, shorten
from opbuild._host import bindings
from opbuild._host.bindings import ir

_DTYPE_NAMES = {
    "i1": "bool",
    "index": "int64",
    "bf16": "bfloat16",
    "complex<f32>": "complex64",
    "complex<f64>": "complex128",
}


def dtype_of(element: ir.Type) -> np.dtype[Any]:
    """The dtype that holds an element type's numbers. A signless integer counts as signed."""
    text = str(element)
    name = _DTYPE_NAMES.get(text, "")
    if match := not name and re.fullmatch(r"(s?i|ui|f)(\d\d?)(E\w+)?", text):
        stem = {"f": "float", "ui": "uint"}.get(match[1], "int")
        # NumPy's float80 would be the C compiler's long double.
        name = f"{stem}{match[2]}{f'_{match[3].lower()}' if match[3] else ''}" if text != "f80" else ""
    if name and name not in np.sctypeDict:
        with suppress(ImportError):
            importlib.import_module("ml_dtypes")  # It registers its dtypes' names.
    if name not in np.sctypeDict:
        advice = " (the ml_dtypes package adds bfloat16 and the narrow types)" if name else ""
        raise Mismatch(f"has elements of type {shorten(text)}, for which NumPy has no dtype{advice}")
    return np.dtype(name)


def from_resource(attribute: ir.Attribute) -> NDArray[Any] | None:
    """A copy of a resource's elements, or None if it has none to read."""
    type = ir.ShapedType(attribute.type)
    dtype, data = dtype_of(type.element_type), resources.data_of(attribute)
    return None if data is None else np.require(np.frombuffer(data, dtype).reshape(type.shape), requirements="A")


def from_constant(stored: ir.Attribute | complex, type: ir.Type) -> NDArray[Any] | None:
    """The read-only array for what a constant op of this type holds."""
    if isinstance(stored, ir.DenseElementsAttr) or resources.is_resource(stored) or sparse.is_sparse(stored):
        type = stored.type
    try:
        dtype = dtype_of(type.element_type if isinstance(type, ir.ShapedType) else type)
    except Mismatch:
        return None
    array: NDArray[Any] | None
    if resources.is_resource(stored):
        array = from_resource(stored)
    elif isinstance(type, ir.VectorType) and type.scalable:
        array = None
    elif isinstance(stored, ir.DenseElementsAttr):
        array = _from_dense(stored, dtype)
    elif sparse.is_sparse(stored):
        array = _from_sparse(stored, dtype)
    else:
        number = python_value(stored) if isinstance(stored, ir.Attribute) else stored
        array = np.array(number, dtype) if isinstance(number, int | float | complex) else None
    if array is not None:
        array.flags.writeable = False
    return array


def _from_dense(attribute: ir.DenseElementsAttr, dtype: np.dtype[Any]) -> NDArray[Any]:
    type = ir.ShapedType(attribute.type)
    shape, count = type.shape, math.prod(type.shape)
    if not count:
        return np.empty(shape, dtype)
    if str(type.element_type) in STRUCT_CODES and not attribute.is_splat:
        return np.asarray(memoryview(attribute)).view(dtype).reshape(shape)
    # The bindings give no access to other types' data, but MLIR prints it: one number, a few, or all in hexadecimal.
    literal = str(attribute).removeprefix("dense<").partition(">")[0]
    if attribute.is_splat:
        single = ir.Attribute.parse(f"dense<{literal}> : tensor<{type.element_type}>", attribute.context)
        return np.broadcast_to(np.array(python_value(single), dtype), shape)
    if not literal.startswith('"'):
        return np.array(python_value(attribute), dtype)
    data = np.frombuffer(bytes.fromhex(literal[3:-1]), np.uint8)
    if data.size < count:
        data = np.unpackbits(data, count=count, bitorder="little")
    return data.view(dtype).reshape(shape)


def _from_sparse(attribute: ir.Attribute, dtype: np.dtype[Any]) -> NDArray[Any] | None:
    if (stored := sparse.entries(attribute)) is None:
        return None
    try:
        array = np.zeros(ir.ShapedType(attribute.type).shape, dtype)
    except (MemoryError, ValueError):
        raise Mismatch(f"is of type {shorten(attribute.type)}, too large to be held as an array") from None
    array.reshape(-1)[list(stored.positions)] = _from_dense(stored.values, dtype)[list(stored.positions.values())]
    return array


def to_resource(name: object, value: object, share: bool = False) -> ir.Attribute:
    """If `share`, the caller promises not to change the array's memory."""
    context = base.context()
    if not isinstance(name, str) or not name or not name.isprintable():
        raise expects("a name of printable characters", name)
    if not hasattr(type(value), "__array__"):
        raise expects("a NumPy array", value)
    array, format = arrays.as_array(value)
    tensor = ir.RankedTensorType.get(list(array.shape), named_type(format.name), loc=ir.Location.unknown())
    if not array.size:
        # MLIR reads an empty blob back with an alignment of 0, which no file may have.
        return ir.DenseElementsAttr.get(b"", type=tensor)
    alignment = array.itemsize // (2 if isinstance(format, Complex) else 1)
    is_usable = array.flags.c_contiguous and array.dtype.isnative and array.flags.aligned
    if not (is_usable and (share or _is_frozen(array))):
        try:
            array = array.astype(array.dtype.newbyteorder("="), order="C")
        except MemoryError:
            raise Mismatch("got an array that there is not enough memory to copy") from None
    data, name = array.reshape(-1).view(np.uint8), bindings.resource_name(name)
    return ir.DenseResourceElementsAttr.get_from_buffer(data, name, tensor, alignment, context=context)


def _is_frozen(memory: object) -> bool:
    """Whether an array is a view of `bytes`. Any other that is read-only may have a writable view, or get one."""
    while isinstance(memory, np.ndarray | memoryview):
        if memory.flags.writeable if isinstance(memory, np.ndarray) else not memory.readonly:
            return False
        memory = memory.base if isinstance(memory, np.ndarray) else memory.obj
    return type(memory) is bytes
