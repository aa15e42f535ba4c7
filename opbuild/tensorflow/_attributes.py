"""The nine kinds of TensorFlow attribute, from Python values and back."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import TypeAlias, cast

from opbuild._attr_type import AttrType
from opbuild._codecs import Codec, codec
from opbuild._codecs.base import MAX_DEPTH, as_list, plain
from opbuild._codecs.containers import ArrayCodec, attribute_name, items_of
from opbuild._codecs.formats import signed
from opbuild._codecs.scalars import IntCodec, TypeCodec
from opbuild._codecs.text import STRING, unquote
from opbuild._errors import Mismatch, blame, expects
from opbuild._host.bindings import ir
from opbuild._shapes.sizes import DYNAMIC
from opbuild._static.annotations import as_concrete
from opbuild._static.attributes import ArrayLike, ElementsValue, ListOf
from opbuild.tensorflow._dtypes import NUMBERS, dtype_of
from opbuild.tensorflow._tensors import TensorCodec, is_dense

_MAX_RANK = 254  # TensorFlow's own limit


@dataclass(frozen=True, init=False)
class Shape:
    """A shape attribute. `dims` is None if the rank is unknown, and holds None for each unknown size."""

    dims: tuple[int | None, ...] | None

    def __init__(self, dims: Sequence[int | None] | None) -> None:
        """An unknown size may also be given as -1 or `DYNAMIC`."""
        with blame("Shape"):
            object.__setattr__(self, "dims", None if dims is None else _dims(dims))


def _dims(value: object) -> tuple[int | None, ...]:
    sizes = as_list(value)
    if sizes is None or len(sizes) > _MAX_RANK:
        raise expects(f"a list of at most {_MAX_RANK} sizes", value)
    dims: list[int | None] = []
    for size in map(plain, sizes):
        if size is None or (type(size) is int and size in (-1, DYNAMIC)):
            dims.append(None)
        elif type(size) is int and 0 <= size < 2**63:
            dims.append(size)
        else:
            raise expects("sizes that are 64-bit integers from 0 up, or None", size)
    return tuple(dims)


@dataclass(frozen=True)
class AttrPlaceholder:
    """Stands, in place of any attribute's value, for the named attribute of an enclosing TensorFlow function."""

    name: str

    def __post_init__(self) -> None:
        with blame("AttrPlaceholder"):
            attribute_name(self.name)


@dataclass(frozen=True, init=False)
class Func:
    """A function attribute: a function's name, and the attributes to instantiate it with."""

    name: str
    attrs: Mapping[str, AttrValue]

    def __init__(self, name: str, attrs: Mapping[str, AttrValue] | None = None) -> None:
        with blame("Func: name"):
            object.__setattr__(self, "name", attribute_name(name))
        with blame("Func: attrs"):
            if not isinstance(attrs, Mapping | None):
                raise expects("a dict", attrs)
            copied = {attribute_name(key): _copied(value) for key, value in (attrs or {}).items()}
        object.__setattr__(self, "attrs", MappingProxyType(copied))

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"Func({self.name!r}, {dict(self.attrs)})"


def _copied(value: object) -> object:
    """A value that later changes to the caller's list or array don't reach."""
    _inferred(value).check(value)
    if isinstance(value, list | tuple):
        return [_copied(item) for item in value]
    return value.copy() if hasattr(value, "copy") else value


_One: TypeAlias = ir.Attribute | ir.Type | bool | int | float | str | bytes | ArrayLike | Shape | Func | AttrPlaceholder
AttrValue: TypeAlias = _One | Sequence[_One]
ShapeValue: TypeAlias = Shape | Sequence[int | None]
TensorValue: TypeAlias = ElementsValue | str | bytes | ListOf["TensorValue"]


class _Int64Codec(IntCodec):
    """MLIR's i64 would also take the numbers from 2**63 up, which TensorFlow would read as negative."""

    def __init__(self) -> None:
        super().__init__("i64")
        self.format = signed(64)
        self.high = self.format.high


class _DTypeCodec(TypeCodec):
    def __init__(self) -> None:
        super().__init__()
        self.expected = "an element type that TensorFlow has"

    def accepts(self, attribute: ir.Attribute) -> bool:
        return isinstance(attribute, ir.TypeAttr) and dtype_of(attribute.value) in NUMBERS

    def snapshot(self, value: object) -> object:
        type = as_concrete(value)
        if not isinstance(type, ir.Type) or dtype_of(type) not in NUMBERS:
            raise expects(self.expected, value)
        return type


# The bindings don't know the tf_type dialect, so its attributes are made from text and read from it.


class _ShapeCodec(Codec):
    expected = "a list of sizes or a Shape"

    def accepts(self, attribute: ir.Attribute) -> bool:
        return bool(re.fullmatch(r"#tf_type\.shape<(\*|((\d+|\?)(x(\d+|\?))*)?)>", _opaque(attribute)))

    def snapshot(self, value: object) -> object:
        return value if isinstance(value, Shape) else Shape(_dims(value))

    def build(self, snapshot: Shape, hint: ir.Type | None) -> ir.Attribute:
        return ir.Attribute.parse(f"#tf_type.shape<{spell(snapshot)}>")

    def value(self, attribute: ir.Attribute) -> object:
        sizes = re.findall(r"\d+|[?*]", str(attribute))
        return Shape(None if sizes == ["*"] else [None if size == "?" else int(size) for size in sizes])


def spell(shape: Shape) -> str:
    return "*" if shape.dims is None else "x".join("?" if size is None else str(size) for size in shape.dims)


class _PlaceholderCodec(Codec):
    expected = "an AttrPlaceholder"

    def accepts(self, attribute: ir.Attribute) -> bool:
        return bool(re.fullmatch(rf"#tf_type\.placeholder<{STRING}>", _opaque(attribute)))

    def snapshot(self, value: object) -> object:
        return value

    def build(self, snapshot: AttrPlaceholder, hint: ir.Type | None) -> ir.Attribute:
        return ir.Attribute.parse(f"#tf_type.placeholder<{ir.StringAttr.get(snapshot.name)}>")

    def value(self, attribute: ir.Attribute) -> object:
        return AttrPlaceholder(unquote(str(attribute).partition("<")[2][:-1]).decode(errors="surrogateescape"))


class _FuncCodec(Codec):
    expected = "a function's name or a Func"
    _SYMBOL = codec(("flat_symbol",))
    _TEXT = re.compile(rf"#tf_type\.func<(@(?:{STRING}|[\w$.]+)), (\{{.*\}})>")

    def accepts(self, attribute: ir.Attribute) -> bool:
        return self._SYMBOL.accepts(attribute) or bool(self._TEXT.fullmatch(_opaque(attribute)))

    def snapshot(self, value: object) -> object:
        if not isinstance(value, str | Func):
            raise expects(self.expected, value)
        func = Func(attribute_name(value)) if isinstance(value, str) else value
        nested: list[object] = [func]
        for _ in range(MAX_DEPTH):
            values = [value for each in nested if isinstance(each, Func) for value in each.attrs.values()]
            nested = [item for value in values for item in (value if isinstance(value, list) else [value])]
        if nested:
            raise Mismatch(f"is nested more than {MAX_DEPTH} deep, which is the limit")
        return func

    def build(self, snapshot: Func, hint: ir.Type | None) -> ir.Attribute | None:
        symbol = self._SYMBOL.make(snapshot.name)
        if not snapshot.attrs:
            return symbol
        attrs = ir.DictAttr.get({key: to_attribute(value) for key, value in snapshot.attrs.items()})
        return ir.Attribute.parse(f"#tf_type.func<{symbol}, {attrs}>")

    def value(self, attribute: ir.Attribute) -> object:
        if not (match := self._TEXT.fullmatch(str(attribute))):
            return Func(str(self._SYMBOL.read(attribute)))
        symbol, attrs = (ir.Attribute.parse(text, attribute.context) for text in match.groups())
        named = cast("dict[str, ir.Attribute]", codec(("dictionary",)).read(attrs))
        return Func(str(self._SYMBOL.read(symbol)), {key: from_attribute(value) for key, value in named.items()})


def in_long_form(attribute: ir.Attribute) -> ir.Attribute:
    """A function attribute, or a list of them, with `#tf_type.func<@f, {}>` for each `@f`."""
    if (items := members(attribute)) is not None:
        return ir.ArrayAttr.get([in_long_form(cast("ir.Attribute", item)) for item in items])
    return ir.Attribute.parse(f"#tf_type.func<{attribute}, {{}}>") if str(attribute).startswith("@") else attribute


def _opaque(attribute: ir.Attribute) -> str:
    """An attribute's text; none for the kinds that may be huge."""
    return "" if isinstance(attribute, ir.ArrayAttr | ir.StringAttr) or is_dense(attribute) else str(attribute)


CODECS: dict[AttrType, Codec] = {
    AttrType.String: codec(("string",)),
    AttrType.Int: _Int64Codec(),
    AttrType.Float: codec(("float", "f32")),
    AttrType.Bool: codec(("bool",)),
    AttrType.Type: _DTypeCodec(),
    AttrType.Shape: _ShapeCodec(),
    AttrType.Tensor: TensorCodec(),
    AttrType.Placeholder: _PlaceholderCodec(),
    AttrType.Func: _FuncCodec(),
}
_CLASSES: dict[AttrType, type | tuple[type, ...]] = {
    AttrType.String: (str, bytes),
    AttrType.Bool: bool,
    AttrType.Int: int,
    AttrType.Float: float,
    AttrType.Type: ir.Type,
    AttrType.Shape: Shape,
    AttrType.Placeholder: AttrPlaceholder,
    AttrType.Func: Func,
}
_EXPECTED = "a str, an int, a float, a bool, a type, a Shape, an array, an AttrPlaceholder, a Func, or a list of one"


def kind_of(value: object) -> AttrType:
    """The kind of a Python value or an attribute that is no list."""
    if isinstance(value, ir.Attribute):
        kind = next((kind for kind, each in CODECS.items() if each.accepts(value.maybe_downcast())), None)
    else:
        kind = next((kind for kind, classes in _CLASSES.items() if isinstance(plain(value), classes)), None)
        if kind is None and hasattr(type(value), "__array__"):
            kind = AttrType.Tensor
    if kind is None:
        raise expects(_EXPECTED, value)
    return kind


def members(value: object) -> Sequence[object] | None:
    """The members of a list or of a list attribute; None for anything else."""
    if isinstance(value, ir.Attribute):
        concrete = value.maybe_downcast()
        return items_of(concrete) if isinstance(concrete, ir.ArrayAttr) else None
    return value if isinstance(value, list | tuple) else None


def _inferred(value: object) -> Codec:
    """The codec for a value whose kind nothing declares."""
    if (items := members(value)) is None:
        return CODECS[kind_of(value)]
    kinds = set(map(kind_of, items))
    if len(kinds) > 1 and kinds != {AttrType.Int, AttrType.Float}:
        raise expects("a list whose items are of one kind", value)
    return ArrayCodec(CODECS[max(kinds, default=AttrType.Int)])


def to_attribute(value: object) -> ir.Attribute:
    chosen = _inferred(value)
    return cast("ir.Attribute", chosen.make(chosen.check(value)))


def from_attribute(attribute: ir.Attribute) -> AttrValue:
    return cast("AttrValue", _inferred(attribute).read(attribute))


class DeclaredCodec(Codec):
    """An attribute that an OpDef declares: a value of its kind, or a placeholder."""

    def __init__(self, one: Codec, is_list: bool) -> None:
        self.own = ArrayCodec(one) if is_list else one
        self.expected = self.own.expected

    def _for(self, value: object) -> Codec:
        return CODECS[AttrType.Placeholder] if is_placeholder(value) else self.own

    def accepts(self, attribute: ir.Attribute) -> bool:
        return self._for(attribute).accepts(attribute)

    def snapshot(self, value: object) -> object:
        return self._for(value).snapshot(value)

    def build(self, snapshot: object, hint: ir.Type | None) -> ir.Attribute | None:
        return self._for(snapshot).build(snapshot, hint)

    def value(self, attribute: ir.Attribute) -> object:
        return self._for(attribute).value(attribute)


def is_placeholder(value: object) -> bool:
    if isinstance(value, ir.Attribute):
        return CODECS[AttrType.Placeholder].accepts(value)
    return isinstance(value, AttrPlaceholder)
