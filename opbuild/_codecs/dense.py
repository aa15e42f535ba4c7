"""Constants: typed numbers, and dense elements from a number, nested lists or an array."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

from opbuild._codecs import resources
from opbuild._codecs.base import MAX_BYTES, Codec, as_list, check_count, check_depth, own, plain
from opbuild._codecs.formats import EXACT, F64, I64, STRUCT_CODES, Complex, Float, Format, Integer, Number, format_of
from opbuild._codecs.scalars import number_attribute, spellings
from opbuild._codecs.text import named_type
from opbuild._errors import Mismatch, expects, shorten
from opbuild._host.bindings import dense_booleans, ir, spelling

_NUMBERS = {bool, int, float, complex}


@dataclass(frozen=True, eq=False)
class Array:
    """The snapshot of a NumPy array."""

    data: Any
    format: Format

    __hash__ = None  # type: ignore[assignment]  # Python's way to be unhashable, which keeps it out of memos


@dataclass(frozen=True, eq=False)
class Sized:
    """The snapshot of a NumPy scalar, or of lists of those or of arrays: plain numbers, and the dtype's format."""

    numbers: object
    format: Format

    __hash__ = None  # type: ignore[assignment]  # as for Array


def _dtypes(value: object) -> Iterator[Any]:
    """The dtype of each of the things in nested lists; None for one that has none."""
    if isinstance(value, list | tuple):
        return chain.from_iterable(map(_dtypes, value))
    return iter([getattr(value, "dtype", None)])


def sized(numbers: object, given: object) -> object:
    """The snapshot of plain numbers, with the format that NumPy gave them all, if it did."""
    dtypes = _dtypes(given)
    if (first := next(dtypes, None)) is None or any(each is None or each != first for each in dtypes):
        return numbers
    from opbuild._codecs import arrays

    format = arrays.format_of_dtype(first)
    return numbers if format is None else Sized(numbers, format)


def _freeze(given: object, expected: str) -> object:
    value = plain(given)
    if isinstance(value, Array | Sized):
        return value
    if type(value) in _NUMBERS:
        return sized(value, given)
    if hasattr(type(value), "__array__"):
        from opbuild._codecs import arrays

        try:
            return Array(*arrays.freeze(value))
        except MemoryError:
            raise Mismatch("got an array that there is not enough memory to copy") from None
    if as_list(value) is None:
        raise expects(expected, value)
    shape: list[int] = []
    first = value
    while (row := as_list(first)) is not None:
        shape.append(len(row))
        check_depth(len(shape))
        check_count(math.prod(shape))
        first = row[0] if row else None
    return sized(_rows(value, shape), value)


def _rows(value: object, shape: list[int]) -> tuple[object, ...]:
    row = as_list(value)
    if row is None or len(row) != shape[0]:
        raise expects(f"nested lists that are not ragged, here a list of {shape[0]}", value)
    if len(shape) > 1:
        return tuple(_rows(item, shape[1:]) for item in row)
    if not _NUMBERS.issuperset(map(type, row)):
        row = [plain(item) for item in row]
        for item in row:
            if type(item) not in _NUMBERS:
                raise expects("nested lists of numbers that are not ragged, here a number", item)
    return tuple(row)


def flatten(snapshot: object) -> tuple[list[int], Sequence[Any]]:
    """The shape of a constant's snapshot, and its numbers, unless they are in an array."""
    if isinstance(snapshot, Array):
        return list(snapshot.data.shape), ()
    shape: list[int] = []
    items: Sequence[Any] = [snapshot.numbers if isinstance(snapshot, Sized) else snapshot]
    while items and isinstance(items[0], tuple):
        shape.append(len(items[0]))
        items = list(chain.from_iterable(items))
    return shape, items


def _natural_format(snapshot: object, numbers: Sequence[Number]) -> Format:
    """The format of a constant that is given no type."""
    if isinstance(snapshot, Array):
        return snapshot.format
    if isinstance(snapshot, Sized):
        # Few ops take an unsigned type, and a signless one has the same bits.
        return format_of(snapshot.format.name.removeprefix("u")) or snapshot.format
    kinds = set(map(type, numbers))
    if complex in kinds:
        return Complex("complex<f64>", F64)
    if kinds == {bool}:
        return Integer("i1", 1, 0, 1)
    return I64 if int in kinds and float not in kinds else F64


def _pack(numbers: Sequence[Any], format: Format, size: int) -> bytes:
    if isinstance(format, Complex):
        return _pack([part for number in numbers for part in format.split(number)], format.part, size)
    kinds = set(map(type, numbers))
    rounds_twice = isinstance(format, Float) and int in kinds and any(abs(each) > EXACT for each in numbers)
    if format.name in STRUCT_CODES and bool not in kinds and not rounds_twice:
        # Whatever struct refuses, the loop below either takes or refuses with a reason.
        with suppress(struct.error, OverflowError):
            return struct.pack(f"<{len(numbers)}{STRUCT_CODES[format.name]}", *numbers)
    return b"".join(format.encode(number).to_bytes(size, "little") for number in numbers)


def _check_shape(shape: list[int], type: ir.ShapedType) -> None:
    if not type.has_static_shape:
        raise Mismatch(f"needs a type with a static shape, got {shorten(type)}")
    wanted = type.shape
    if math.prod(wanted) >= 2**63:
        raise Mismatch(f"is of type {shorten(type)}, whose count of elements overflows 64 bits")
    if shape and isinstance(type, ir.VectorType) and type.scalable:
        raise Mismatch(f"expects a single number for {type}, whose length is known only at run time")
    # Lists can't show the sizes that follow a 0.
    if shape and shape != (wanted[: len(shape)] if shape[-1] == 0 else wanted):
        raise Mismatch(f"expects the shape {wanted} of {shorten(type)}, got the shape {shape}")


def dense_attribute(snapshot: object, type: ir.ShapedType | None, element: str | None = None) -> ir.Attribute:
    """Dense elements of the type; or else a tensor of the value's shape, and of its element type unless named."""
    array = snapshot if isinstance(snapshot, Array) else None
    shape, numbers = flatten(snapshot)
    if type is not None:
        _check_shape(shape, type)
        element = spelling(type.element_type)
    format = format_of(element) if element else _natural_format(snapshot, numbers)
    part = format.part if isinstance(format, Complex) else format
    if format is None or part is None or (isinstance(part, Integer) and part.width < 1 + (part is not format)):
        raise Mismatch(f"expects an ir.Attribute, since Python numbers can't make elements of type {element}")
    if type is None:
        type = ir.RankedTensorType.get(shape, named_type(format.name), loc=ir.Location.unknown())
    # MLIR's own width, because that of tf32 differs between versions.
    width = part.width if isinstance(part, Integer) else ir.FloatType(named_type(part.name)).width
    size = (width + 7) // 8
    if math.prod(shape) * size * (1 if part is format else 2) > MAX_BYTES:
        raise Mismatch(f"would take more than {MAX_BYTES} bytes as {shorten(type)}, which is the limit for a constant")
    try:
        if array:
            from opbuild._codecs import arrays

            data = arrays.pack(array.data, array.format, format, size)
        else:
            data = _pack(numbers, format, size)
    except MemoryError:
        raise Mismatch(f"needs more memory than there is to make a {shorten(type)}") from None
    if 0 in type.shape:
        data = b""
    return ir.DenseElementsAttr.get(dense_booleans(data) if width == 1 else data, type=type)


def _shaped(type: ir.Type | None) -> ir.ShapedType | None:
    concrete = None if type is None else own(type).maybe_downcast()
    return concrete if isinstance(concrete, ir.ShapedType) else None


def holds_numbers(type: ir.Type) -> bool:
    """Whether Python numbers can make an attribute of this type."""
    if isinstance(type, ir.ShapedType):
        return type.has_static_shape and format_of(spelling(type.element_type)) is not None
    return isinstance(format_of(str(type)), Integer | Float)


class TypedCodec(Codec):
    expected = "a number, nested lists, an array or an attribute that has a type"

    def check(self, value: object) -> object:
        return value if type(value) in _NUMBERS else super().check(value)

    def accepts(self, attribute: ir.Attribute) -> bool:
        resources.check(attribute)
        return isinstance(attribute, ir.StringAttr) or not isinstance(attribute.type, ir.NoneType)

    def snapshot(self, value: object) -> object:
        return _freeze(value, self.expected)

    def build(self, snapshot: Any, hint: ir.Type | None) -> ir.Attribute:
        shaped = _shaped(hint)
        number: Any = snapshot.numbers if isinstance(snapshot, Sized) else snapshot
        if shaped is not None or (hint is None and isinstance(number, tuple | Array)):
            return dense_attribute(snapshot, shaped)
        if isinstance(number, Array):
            if number.data.ndim:
                raise Mismatch(f"expects a number for {shorten(hint)}, got an array of shape {number.data.shape}")
            number = number.data.item()
        format = _natural_format(snapshot, [number]) if hint is None else format_of(spelling(hint))
        if not isinstance(format, Integer | Float):
            name = format.name if format else shorten(hint)
            raise Mismatch(f"expects an ir.Attribute, since MLIR has no attribute for a number of type {name}")
        return number_attribute(number, format, hint)


class ElementsCodec(Codec):
    def __init__(self, element: str | None, *options: object) -> None:
        self.element, self.names = element, spellings(element, options)
        self.shape = next((list(each[1:]) for each in options if isinstance(each, tuple)), None)
        self.expected = f"nested lists, an array or an elements attribute{f' of {element}' if element else ''}"
        self.expected += "" if self.shape is None else f" and of the shape {self.shape}"

    def holds(self, type: ir.Type | None) -> bool:
        if not isinstance(type, ir.ShapedType) or (self.element and spelling(type.element_type) not in self.names):
            return False
        return self.shape is None or (type.has_rank and type.shape == self.shape)

    def accepts(self, attribute: ir.Attribute) -> bool:
        resources.check(attribute)
        return self.holds(attribute.type)

    def snapshot(self, value: object) -> object:
        return _freeze(value, self.expected)

    def build(self, snapshot: object, hint: ir.Type | None) -> ir.Attribute:
        shaped = _shaped(hint)
        return dense_attribute(snapshot, shaped if self.holds(shaped) else self.fixed_type(), self.element)

    def fixed_type(self) -> ir.ShapedType | None:
        if self.shape is None or self.element is None:
            return None
        return ir.RankedTensorType.get(self.shape, named_type(self.element), loc=ir.Location.unknown())


class IntElementsCodec(ElementsCodec):
    def __init__(self, element: str | None, *options: object) -> None:
        super().__init__(element, *options)
        format = format_of(element) if element else None
        self.format = format if isinstance(format, Integer) else I64
        self.expected = f"a list of {element or 'integers'}"
        self.expected += "" if self.shape is None else f" of the shape {self.shape}"

    def accepts(self, attribute: ir.Attribute) -> bool:
        return isinstance(attribute, ir.DenseIntElementsAttr) and super().accepts(attribute)

    def snapshot(self, value: object) -> object:
        """Plain integers, whatever NumPy's dtype."""
        snapshot = _freeze(value, self.expected)
        if isinstance(snapshot, Array):
            check_count(snapshot.data.size)
            snapshot = _freeze(snapshot.data.tolist(), self.expected)
        snapshot = snapshot.numbers if isinstance(snapshot, Sized) else snapshot
        for number in flatten(snapshot)[1]:
            if self.element:
                self.format.fit(number)
            elif not isinstance(number, int):
                raise expects("an integer", number)
        return snapshot

    def build(self, snapshot: object, hint: ir.Type | None) -> ir.Attribute:
        shape, numbers = flatten(snapshot)
        if not self.element and numbers and isinstance(hint, ir.IntegerType):
            # A switch's cases, with the type of its flag.
            return dense_attribute(snapshot, ir.VectorType.get(shape, own(hint), loc=ir.Location.unknown()))
        # Without numbers or a type to go by, the elements would be floats.
        return dense_attribute(snapshot, self.fixed_type(), self.element or (None if numbers else I64.name))
