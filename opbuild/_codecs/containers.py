"""Attributes that hold several things: arrays, dense arrays, dictionaries, and "any attribute"."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from opbuild._codecs.affine import AffineMapCodec
from opbuild._codecs.base import MAX_ITEMS, Codec, as_list, check_count, check_depth, own, plain
from opbuild._codecs.dense import ElementsCodec, Sized, TypedCodec, holds_numbers, sized
from opbuild._codecs.formats import F64, FLOATS, I64, Float, Integer, signed
from opbuild._codecs.scalars import BoolCodec, IntCodec, number_attribute
from opbuild._codecs.strings import StringCodec
from opbuild._codecs.text import STRING, unquote
from opbuild._errors import Mismatch, expects
from opbuild._host.bindings import ir, new_context, version
from opbuild._static.annotations import as_concrete

_BOOL = BoolCodec()
_STRING = StringCodec()
_ELEMENTS = ElementsCodec(None)
_TYPED = TypedCodec()
_MAP = AffineMapCodec()


@dataclass(frozen=True)
class _Dense:
    """The snapshot of a NumPy array where any attribute will do."""

    elements: object


@dataclass(frozen=True)
class Entries:
    """The snapshot of a dict."""

    pairs: tuple[tuple[str, object], ...]

    __hash__ = None  # type: ignore[assignment]  # Python's way to be unhashable, which keeps it out of memos


def _plain_integers(value: object, low: int, high: int) -> tuple[int, ...] | None:
    """The commonest argument of all, a list of int in range, with no call for each item."""
    if (type(value) is not list and type(value) is not tuple) or len(value) > MAX_ITEMS:
        return None
    for item in value:
        if type(item) is not int or not low <= item <= high:
            return None
    return tuple(value)


class ArrayCodec(Codec):
    def __init__(self, item: Codec) -> None:
        self.item = item
        self.expected = f"a list, each item {item.expected}"
        self.bounds: tuple[int, int] | None = (item.low, item.high) if isinstance(item, IntCodec) else None
        self.inner_bounds: tuple[int, int] | None = item.bounds if isinstance(item, ArrayCodec) else None

    def check(self, value: object) -> object:
        if self.bounds and (integers := _plain_integers(value, *self.bounds)) is not None:
            return integers
        if self.inner_bounds and type(value) is list and len(value) <= 8:
            groups = tuple([_plain_integers(group, *self.inner_bounds) for group in value])
            if None not in groups:
                return groups
        return self.snapshot(value) if type(value) is list else super().check(value)

    def accepts(self, attribute: ir.Attribute) -> bool:
        return isinstance(attribute, ir.ArrayAttr) and all(map(self.item.accepts, items_of(attribute)))

    def snapshot(self, value: object) -> object:
        items = value if type(value) is list else as_list(value)
        if items is None:
            raise expects(self.expected, value)
        if type(self.item) is AnyCodec:
            return self.item.snapshot(items)
        if len(items) > 8:
            check_count(sum(len(item) if isinstance(item, list | tuple) else 1 for item in items))
        return tuple(map(self.item.check, items))

    def build(self, snapshot: tuple[object, ...], hint: ir.Type | None) -> ir.Attribute:
        items = [self.item.make(item, None) for item in snapshot]
        if any(item is None for item in items):
            raise expects("a list of True, since a unit attribute has no other value", snapshot)
        return ir.ArrayAttr.get([item for item in items if item is not None])

    def value(self, attribute: ir.ArrayAttr) -> object:
        return [self.item.value(item) for item in items_of(attribute)]


class OptionalCodec(ArrayCodec):
    """An optional property, which MLIR spells as an array of one item or none."""

    def __init__(self, item: Codec) -> None:
        super().__init__(item)
        self.expected = f"{item.expected}, or a list of at most one"

    def check(self, value: object) -> object:
        try:
            snapshot = super().check(value)
            if isinstance(snapshot, tuple) and len(snapshot) > 1:
                raise expects(self.expected, value)
        except Mismatch:
            return (self.item.check(value),)
        return snapshot

    def accepts(self, attribute: ir.Attribute) -> bool:
        return isinstance(attribute, ir.ArrayAttr) and len(attribute) <= 1 and super().accepts(attribute)


def items_of(attribute: ir.ArrayAttr) -> list[ir.Attribute]:
    return [attribute[index].maybe_downcast() for index in range(len(attribute))]


class DenseArrayCodec(Codec):
    """Integers are signed, as they are to the C++ that reads them."""

    def __init__(self, name: str) -> None:
        self.format: Integer | Float = FLOATS.get(name) or signed(int(name[1:]))
        self.kind: Any = getattr(ir, f"Dense{'Bool' if name == 'i1' else name.upper()}ArrayAttr")
        self.bounds = (self.format.low, self.format.high) if isinstance(self.format, Integer) and name != "i1" else None
        self.expected = f"a list of {'bool' if name == 'i1' else name}"

    def check(self, value: object) -> object:
        if self.bounds and (integers := _plain_integers(value, *self.bounds)) is not None:
            return integers
        return super().check(value)

    def accepts(self, attribute: ir.Attribute) -> bool:
        return isinstance(attribute, self.kind)

    def snapshot(self, value: object) -> object:
        items = as_list(value)
        if items is None:
            raise expects(self.expected, value)
        return tuple(map(_BOOL.snapshot if self.format.name == "i1" else self.format.fit, map(plain, items)))

    def build(self, snapshot: tuple[float, ...], hint: ir.Type | None) -> ir.Attribute:
        attribute: ir.Attribute = self.kind.get(list(snapshot))
        return attribute

    def value(self, attribute: Any) -> object:
        # Indexing is several times faster than the bindings' iterator, which ends with a C++ exception.
        return [attribute[index] for index in range(len(attribute))]


class _Freezer:
    """Makes the snapshot of one value where any attribute will do, and counts its items."""

    def __init__(self) -> None:
        self.count = 0
        self.seen: dict[tuple[int, int], tuple[object, int, object]] = {}

    def freeze(self, value: object, depth: int) -> object:
        if isinstance(value, ir.Attribute | ir.Type):
            return value
        if type(number := plain(value)) in (int, float) and number is not value:
            number = sized(number, value)
        value = number
        if isinstance(value, Sized | bool | float | _Dense):
            return value
        if isinstance(value, int):
            # A number on its own may yet be given a wider type.
            return value if depth == 1 else I64.fit(value)
        if isinstance(value, str | bytes):
            return _STRING.snapshot(value)
        if isinstance(value, ir.AffineMap):
            return _MAP.snapshot(value)
        if isinstance(concrete := as_concrete(value), ir.Type):
            return concrete
        check_depth(depth)
        if isinstance(value, Mapping | Entries):
            pairs = value.pairs if isinstance(value, Entries) else value.items()
            self.add(len(pairs))
            return Entries(tuple((attribute_name(key), self.freeze(item, depth + 1)) for key, item in pairs))
        if hasattr(value, "__array__"):
            return _Dense(_ELEMENTS.check(value))
        if not isinstance(value, list | tuple):
            raise expects(AnyCodec.expected, value)
        self.add(len(value))
        # A list that occurs many times is frozen once, so that an oversized value is refused quickly.
        # It is held, since a Mapping may make each list on demand, and the next would get the same id.
        if (key := (id(value), depth)) not in self.seen:
            before = self.count
            self.seen[key] = tuple(self.freeze(item, depth + 1) for item in value), self.count - before, value
        else:
            self.add(self.seen[key][1])
        return self.seen[key][0]

    def add(self, count: int) -> None:
        self.count += count
        check_count(self.count)


class AnyCodec(Codec):
    expected = "an ir.Attribute, a bool, an int, a float, a str, a type, a list, a dict or a NumPy array"

    def accepts(self, attribute: ir.Attribute) -> bool:
        return True

    def snapshot(self, value: object) -> object:
        return _Freezer().freeze(value, 1)

    def build(self, snapshot: object, hint: ir.Type | None) -> ir.Attribute:
        if hint is not None and (constant := _as_constant(snapshot, hint)) is not None:
            return _TYPED.build(constant, hint)
        if isinstance(snapshot, ir.Attribute):
            return own(snapshot)
        if isinstance(snapshot, ir.Type):
            return ir.TypeAttr.get(own(snapshot))
        if isinstance(snapshot, ir.AffineMap):
            return _MAP.build(snapshot, None)
        if isinstance(snapshot, bool):
            return ir.BoolAttr.get(snapshot)
        if isinstance(snapshot, str):
            return _STRING.build(snapshot, None)
        if isinstance(snapshot, tuple):
            return ir.ArrayAttr.get([self.build(item, None) for item in snapshot])
        if isinstance(snapshot, Sized):
            return _TYPED.build(snapshot, None)
        if isinstance(snapshot, _Dense):
            return _ELEMENTS.build(snapshot.elements, None)
        if isinstance(snapshot, Entries):
            return ir.DictAttr.get({key: self.build(item, None) for key, item in snapshot.pairs})
        return number_attribute(snapshot, I64 if isinstance(snapshot, int) else F64)


def _as_constant(snapshot: object, type: ir.Type) -> object:
    """The snapshot as a constant's, if it is nothing but numbers, and they can make an attribute of the type."""
    shaped = isinstance(type, ir.ShapedType)
    if not holds_numbers(type) or (isinstance(snapshot, tuple | _Dense) and not shaped):
        return None
    if isinstance(snapshot, _Dense):
        return snapshot.elements
    try:
        return _TYPED.snapshot(_bare(snapshot))
    except Mismatch:
        return None


def _bare(each: object) -> object:
    return tuple(map(_bare, each)) if isinstance(each, tuple) else each.numbers if isinstance(each, Sized) else each


@cache
def _widths_may_differ() -> bool:
    """Some builds of MLIR 24 no longer let an LLVM constant's integer be of another type than its result."""
    try:
        return version()[0] <= 22 or bool(ir.Module.parse("llvm.mlir.constant(0 : i64) : i8", new_context()))
    except ir.MLIRError:
        return False


class LooseCodec(AnyCodec):
    """For LLVM's constants, whose attribute needn't be of the type that it is paired with.

    An attribute that keeps its meaning there is made as if no type was stated: an integer that the type holds, an array
    of the type's elements, and a float's bits for an integer type.
    """

    def build(self, snapshot: object, hint: ir.Type | None) -> ir.Attribute:
        number = snapshot.numbers if isinstance(snapshot, Sized) else snapshot
        if isinstance(hint, ir.IntegerType | ir.IndexType):
            if type(number) is not int:
                return super().build(snapshot, None)
            typed = super().build(number, hint)
            return super().build(number, None) if I64.low <= number <= I64.high and _widths_may_differ() else typed
        if isinstance(snapshot, _Dense) and isinstance(hint, ir.ShapedType):
            untyped = super().build(snapshot, None)
            if ir.ShapedType(untyped.type).element_type == hint.element_type:
                return untyped
        return super().build(snapshot, hint)


def attribute_name(name: object) -> str:
    """A name for an attribute in a dictionary or on an op. The bindings abort on some others, and cut the rest."""
    if not isinstance(name, str) or not name or re.search("[\0\ud800-\udfff]", name):
        raise expects("an attribute's name, as a str that is not empty and holds no NUL or surrogate", name)
    return name


class DictionaryCodec(AnyCodec):
    expected = "a dict from str to attributes"

    def accepts(self, attribute: ir.Attribute) -> bool:
        return isinstance(attribute, ir.DictAttr)

    def snapshot(self, value: object) -> object:
        if not isinstance(value, Mapping | Entries):
            raise expects(self.expected, value)
        return super().snapshot(value)

    def value(self, attribute: ir.DictAttr) -> object:
        # Asking for a name that is not UTF-8 aborts, so look for one in the text first.
        depth = 0
        for before, string, bracket in re.findall(rf"(\{{|, )?({STRING})|([][{{}}()])", str(attribute)):
            depth += (before == "{" or bracket in ("{", "[", "(")) - (bracket in ("}", "]", ")"))
            if (
                before
                and depth == 1
                and re.search("[\0\udc80-\udcff]", unquote(string).decode(errors="surrogateescape"))
            ):
                raise Mismatch(f"has the name {string}, which the bindings can't return")
        return {(named := attribute[index]).name: named.attr.maybe_downcast() for index in range(len(attribute))}
