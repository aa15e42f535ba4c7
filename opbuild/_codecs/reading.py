"""The Python value of a constant's attribute."""

from __future__ import annotations

import math
import re
import struct
from decimal import Decimal
from typing import TypeAlias

from opbuild._codecs import sparse
from opbuild._codecs.base import MAX_ITEMS
from opbuild._codecs.formats import STRUCT_CODES, Complex, Float, Format, Integer, format_of
from opbuild._codecs.scalars import float_value, integer_value, printed_float
from opbuild._codecs.strings import StringCodec
from opbuild._errors import Mismatch
from opbuild._host.bindings import ir

PythonValue: TypeAlias = bool | int | float | complex | str | list["PythonValue"]


def python_value(attribute: ir.Attribute) -> PythonValue | None:
    """A number, a bool or a str, or dense or sparse elements as nested lists of them.

    None for any other attribute, and for elements that are too many for lists or whose count is not static.
    """
    attribute = attribute.maybe_downcast()
    try:
        if isinstance(attribute, ir.BoolAttr):
            return attribute.value
        if isinstance(attribute, ir.FloatAttr):
            return float_value(attribute)
        if isinstance(attribute, ir.IntegerAttr):
            return integer_value(attribute)
        if isinstance(attribute, ir.StringAttr):
            return str(StringCodec().value(attribute))
        if sparse.is_sparse(attribute):
            return _scattered(attribute)
        return _elements(attribute) if isinstance(attribute, ir.DenseElementsAttr) else None
    except Mismatch:
        return None


def _listable(attribute: ir.Attribute) -> Format | None:
    """The format of the elements, if they can be made into lists."""
    type = ir.ShapedType(attribute.type)
    scalable = isinstance(vector := attribute.type, ir.VectorType) and vector.scalable
    is_long = math.prod(size or 1 for size in type.shape) > MAX_ITEMS
    return None if scalable or is_long else format_of(str(type.element_type))


def _scattered(attribute: ir.Attribute) -> PythonValue | None:
    if (format := _listable(attribute)) is None or (stored := sparse.entries(attribute)) is None:
        return None
    shape, values = ir.ShapedType(attribute.type).shape, _elements(stored.values)
    if not isinstance(values, list):
        return None
    zero: PythonValue = 0j if isinstance(format, Complex) else format.decode(0)
    items = [zero] * math.prod(shape)
    for position, index in stored.positions.items():
        items[position] = values[index]
    return nested(items, shape)


def _elements(attribute: ir.DenseElementsAttr) -> PythonValue | None:
    if (format := _listable(attribute)) is None:
        return None
    count = math.prod(shape := ir.ShapedType(attribute.type).shape)
    items: list[PythonValue]
    if not count:
        items = []
    elif format.name in STRUCT_CODES:
        items = list(struct.unpack(f"{count}{STRUCT_CODES[format.name]}", memoryview(attribute).tobytes()))
    elif isinstance(format, Complex):
        parts = _printed(attribute, format.part, 2 * count)
        items = list(map(complex, parts[::2], parts[1::2]))
    else:
        items = list(_printed(attribute, format, count))
    return nested(items * count if len(items) == 1 else items, shape)


def nested(items: list[PythonValue], shape: list[int]) -> PythonValue:
    for axis in reversed(range(len(shape))):
        size = shape[axis]
        items = [items[row * size : (row + 1) * size] for row in range(math.prod(shape[:axis]))]
    return items[0]


def _printed(attribute: ir.Attribute, format: Integer | Float, count: int) -> list[float]:
    """The numbers in an attribute's text, for the many types that the bindings give no other access to."""
    literal = str(attribute).removeprefix("dense<").partition(">")[0]
    if not literal.startswith('"'):
        return [_number(token, format) for token in re.findall(r"[-+.\w]+", literal)]
    data = bytes.fromhex(literal[3:-1])
    if len(data) < count:
        return [format.decode(data[index // 8] >> index % 8) for index in range(count)]
    size = len(data) // count
    return [format.decode(int.from_bytes(data[start : start + size], "little")) for start in range(0, len(data), size)]


def _number(token: str, format: Integer | Float) -> float:
    if token in ("true", "false"):
        return format.decode(token == "true")
    if isinstance(format, Float):
        return printed_float(token, format)
    return format.decode(int(token, 16) if token.startswith("0x") else int(Decimal(token)))
