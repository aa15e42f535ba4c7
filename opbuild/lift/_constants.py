"""The code for types, attributes and locations, with one definition for each that recurs."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from opbuild import _codecs, attributes, define
from opbuild._codecs import containers, enums, formats, strings
from opbuild._codecs.text import STRING, unquote
from opbuild._dialect_types.calls import call_of
from opbuild._dialect_types.classes import view_of
from opbuild._errors import BuildError, Mismatch
from opbuild._host.bindings import ir
from opbuild.lift import _classes, _data, _together
from opbuild.lift._code import Code, Constant, Statement, call, dictionary, flat, listed, parts, string
from opbuild.lift._data import Literal
from opbuild.lift._imports import Imports
from opbuild.lift._names import Names, identifier

_Spelling = TypeVar("_Spelling")
_SCALARS = ("index", "i1", "i8", "i16", "i32", "i64", "none", *formats.FLOATS)
_SIGNS = {"": "", "s": ", signed=True", "u": ", signed=False"}
_SCALARS_IN_A_LINE = 3
_MAX_DEPTH = 24  # of constructors within one another
# The parser's own location for text that has no file, and none at all.
_TRIVIAL_LOCATION = re.compile(r'loc\((unknown|"-":\d+:\d+)\)')


class Constants:
    def __init__(self, imports: Imports, keep_locations: bool) -> None:
        self._imports, self._keep_locations = imports, keep_locations
        self._types: dict[ir.Type, Constant] = {}
        self._attributes: dict[ir.Attribute, Constant] = {}
        self._maps: dict[ir.Attribute, Constant] = {}
        self._locations: dict[ir.Attribute, Constant | None] = {}
        self._together: dict[Constant, ir.Attribute] = {}
        self._depth = 0

    def _attempt(self, spell: Callable[[], _Spelling]) -> _Spelling | None:
        """None if there is no constructor that takes the thing, or it would be nested too deep for Python."""
        self._depth += 1
        try:
            return spell() if self._depth < _MAX_DEPTH else None
        except BuildError:
            return None
        finally:
            self._depth -= 1

    # Types

    def type(self, type: ir.Type) -> Code:
        if type not in self._types:
            text = str(type)
            if _together.HAS_IDENTITY.search(text):
                code: Code | None = call("ir.TypeAttr", self.attribute(ir.TypeAttr.get(type))), ".value"
            else:
                code = self._attempt(lambda: self._construct_type(type.maybe_downcast(), text))
            self._types[type] = Constant(_type_hint(text), code or call("types.parse", string(text)))
        return self._types[type]

    def types(self, types: Sequence[ir.Type]) -> Code:
        return listed([self.type(type) for type in types])

    def _construct_type(self, type: ir.Type, text: str) -> Code | None:
        if text in _SCALARS:
            return f"types.{text}()"
        if integer := re.fullmatch(r"([su]?)i(\d+)", text):
            return f"types.integer({integer[2]}{_SIGNS[integer[1]]})"
        if isinstance(type, ir.FunctionType):
            return call("types.function", self.types(list(type.inputs)), self.types(list(type.results)))
        if isinstance(type, ir.ComplexType):
            return call("types.complex", self.type(type.element_type))
        if isinstance(type, ir.TupleType):
            return call("types.tuple", *(self.type(type.get_type(index)) for index in range(type.num_types)))
        if text.startswith("!"):
            return self._defined(type)
        return self._shaped(type) if isinstance(type, ir.ShapedType) else None

    def _shaped(self, type: ir.ShapedType) -> Code | None:
        if type.has_rank and math.prod(each for each in type.shape if each > 0) >= 2**63:
            return None  # The constructors take such a shape for a mistake.
        arguments = [*([_sizes(type.shape)] if type.has_rank else []), self.type(type.element_type)]
        extras = self.extras(type)
        arguments += [(f"{name}=", code) if name == "memory_space" else code for name, code in extras.items()]
        if isinstance(type, ir.VectorType):
            return call("types.vector", *arguments, *([f"scalable={type.scalable_dims}"] if type.scalable else []))
        kind = "memref" if isinstance(type, ir.MemRefType | ir.UnrankedMemRefType) else "tensor"
        return call(f"types.{kind}" if type.has_rank else f"types.unranked_{kind}", *arguments)

    def extras(self, type: ir.Type) -> dict[str, Code]:
        """A tensor's encoding, or a memref's layout and memory space, where it has them."""
        extras: dict[str, Code] = {}
        if isinstance(type, ir.RankedTensorType) and type.encoding is not None:
            extras["encoding"] = self.attribute(type.encoding)
        if isinstance(type, ir.MemRefType) and type.layout != ir.AffineMapAttr.get(
            ir.AffineMap.get_identity(type.rank)
        ):
            extras["layout"] = self.untyped(type.layout).code
        if isinstance(type, ir.MemRefType | ir.UnrankedMemRefType) and (space := type.memory_space) is not None:
            plain = re.fullmatch(r"(\d+) : i64", str(space))
            extras["memory_space"] = plain[1] if plain else self.attribute(space)
        return extras

    # Attributes

    def attribute(self, attribute: ir.Attribute) -> Code:
        """Code that gives the attribute itself, rather than a Python value that a setter would convert."""
        if attribute not in self._attributes:
            text = str(attribute)
            constant = Constant(_attribute_hint(text), "")
            if _together.HAS_IDENTITY.search(text):
                self._together[constant] = attribute
            else:
                made = self._attempt(lambda: self._construct_attribute(attribute.maybe_downcast(), text))
                is_exact = made is not None and made.value == attribute
                constant.code = made.code if made and is_exact else call("attributes.parse", string(text))
            self._attributes[attribute] = constant
        return self._attributes[attribute]

    def _construct_attribute(self, attribute: ir.Attribute, text: str) -> Literal | None:
        if text.startswith("#"):
            return Literal(attribute, code) if (code := self._defined(attribute)) else None
        if text == "unit":
            return _made("unit")
        if isinstance(attribute, ir.StridedLayoutAttr):
            strides, offset = list(attribute.strides), attribute.offset
            keywords = [f"offset={_data.size(offset)}"] if offset else []
            return Literal(attributes.strided(strides, offset), call("attributes.strided", _sizes(strides), *keywords))
        if text.startswith("affine_set<"):
            return _made("integer_set", _data.affine_function(text))
        if text.startswith("@"):
            path = _codecs.codec(("symbol",)).read(attribute)
            return _made("symbol", *map(_data.data, path if isinstance(path, list) else [path]))
        if element := re.match(r"array<(i1|i8|i16|i32|i64|f32|f64)\b", text):
            numbers = _codecs.codec(("dense_array", element[1])).read(attribute)
            items = _data.data(numbers, formats.format_of(element[1]), _data.size)
            return _made("dense_array", items, self._typed(ir.Type.parse(element[1])))
        if plain := self._plain(attribute):
            return _made("of", plain)
        for kind, function in (
            (ir.IntegerAttr, "integer"),
            (ir.FloatAttr, "floating"),
            (ir.DenseElementsAttr, "dense"),
        ):
            if isinstance(attribute, kind):
                return _made(function, _data.constant(attribute), self._typed(attribute.type))
        return None

    def _typed(self, type: ir.Type) -> Literal:
        return Literal(type, self.type(type))

    def untyped(self, attribute: ir.Attribute) -> Literal:
        """The plainest argument for a field that takes any attribute."""
        with suppress(BuildError):
            plain = self._attempt(lambda: self._plain(attribute.maybe_downcast()))
            if plain and attributes.of(plain.value) == attribute:
                return plain
        return Literal(attribute, self.attribute(attribute))

    def _plain(self, attribute: ir.Attribute) -> Literal | None:
        """The Python value that stands for an attribute. Each stands for one class and one type only."""
        if isinstance(attribute, ir.ArrayAttr):
            return _data.several([self.untyped(each) for each in containers.items_of(attribute)])
        if isinstance(attribute, ir.DictAttr):
            named = containers.DictionaryCodec().value(attribute)
            if not isinstance(named, dict):
                raise Mismatch("has a key that is no str")
            items = {key: self.untyped(each) for key, each in named.items()}
            code = dictionary({key: each.code for key, each in items.items()})
            return Literal({key: each.value for key, each in items.items()}, code)
        if isinstance(attribute, ir.AffineMapAttr):
            made = _made("affine_map", _data.affine_function(text := str(attribute)))
            return Literal(made.value, self._maps.setdefault(attribute, Constant(_attribute_hint(text), made.code)))
        if isinstance(attribute, ir.TypeAttr):
            return self._typed(attribute.value)
        if isinstance(attribute, ir.StringAttr):
            return _data.data(strings.StringCodec().value(attribute))
        is_number = isinstance(attribute, ir.BoolAttr | ir.IntegerAttr | ir.FloatAttr)
        return _data.constant(attribute) if is_number and str(attribute.type) in ("i1", "i64", "f64") else None

    # Dialects' own types and attributes

    def _defined(self, thing: ir.Type | ir.Attribute) -> Code | None:
        with suppress(BuildError):
            if isinstance(view := view_of(thing), define.Type | define.Attribute):
                # Its text may be spaced in another way than the class would write it, and MLIR keeps that.
                is_exact = bool(thing == view._definition.make(**view._values))
                return (
                    (self.of_class(view), ".type" if isinstance(thing, ir.Type) else ".attribute") if is_exact else None
                )
        if (found := call_of(thing)) is None:
            return None
        arguments = [self._parameter(each, found.module) for each in found.arguments]
        arguments += [(f"{name}=", self._parameter(each, found.module)) for name, each in found.keywords.items()]
        return call(f"{self._imports.module(found.module)}.{found.function}", *arguments)

    def of_class(self, value: object) -> Code:
        return _classes.spelled(value, self._imports, lambda each: self._parameter(each, ""))

    def _parameter(self, value: object, home: str) -> Code:
        if isinstance(value, ir.Type):
            return self.type(value)
        if isinstance(value, ir.Attribute):
            return self.attribute(value)
        if isinstance(value, ir.AffineMap):
            return self.untyped(ir.AffineMapAttr.get(value)).code
        if isinstance(value, enums.Enum | enums.Flag):
            return _data.member(value, self._imports.enum(type(value), home))
        if isinstance(value, list | tuple):
            return listed([self._parameter(each, home) for each in value])
        if isinstance(value, dict):
            return dictionary({key: self._parameter(each, home) for key, each in value.items()})
        return repr(value) if value is None or isinstance(value, bytes) else _data.data(value, None, _data.size).code

    # Locations

    def location(self, location: ir.Location) -> Constant | None:
        """None for a location that isn't kept."""
        if not self._keep_locations:
            return None
        attribute = location.attr
        if attribute not in self._locations:
            text = str(location)
            trivial = _TRIVIAL_LOCATION.fullmatch(text)
            self._locations[attribute] = None if trivial else Constant("location", self._locate(attribute, text))
        return self._locations[attribute]

    def _locate(self, attribute: ir.Attribute, text: str) -> Code:
        simple = re.fullmatch(rf"loc\(({STRING})(?::(\d{{1,9}}):(\d{{1,9}}))?\)", text)
        name = unquote(simple[1]).decode(errors="surrogateescape") if simple else ""
        if not simple or not name.isprintable():
            return call("ir.Location.from_attr", self.attribute(attribute))
        if simple[2]:
            return call("ir.Location.file", string(name), simple[2], simple[3])
        return call("ir.Location.name", string(name))

    # The program's preamble

    def definitions(self, program: Sequence[Statement], names: Names, packed: bool) -> list[Statement]:
        """Name the constants that the program uses more than once, and return the statements that define them.

        If `packed`, types such as `f32` share lines.
        """
        uses: Counter[Constant] = Counter()
        ordered: list[Constant] = []

        def count(code: Code | Statement) -> None:
            if isinstance(code, Constant):
                uses[code] += 1
                if uses[code] > 1:
                    return
            for part in parts(code):
                if type(part) is not str:
                    count(part)
            if isinstance(code, Constant):
                ordered.append(code)

        for statement in program:
            count(statement)
        together = [constant for constant in ordered if constant in self._together]
        for constant in together:
            constant.name = names.unique(constant.hint)
        statements = list(_together.definitions({constant: self._together[constant] for constant in together}))
        scalars: list[Constant] = []
        for constant in ordered:
            if uses[constant] > 1 and constant.name is None and flat(constant) != "attributes.unit()":
                constant.name = names.unique(constant.hint)
                if packed and isinstance(constant.code, str):
                    scalars.append(constant)
                else:
                    statements.append(Statement((f"{constant.name} = ", constant.code)))
        rows = (scalars[start : start + _SCALARS_IN_A_LINE] for start in range(0, len(scalars), _SCALARS_IN_A_LINE))
        return [*map(_assigned_at_once, rows), *statements]


def _assigned_at_once(constants: Sequence[Constant]) -> Statement:
    return Statement(f"{', '.join(map(flat, constants))} = {', '.join(flat(each.code) for each in constants)}")


def _made(function: str, *arguments: Literal) -> Literal:
    """The outcome of one of the functions in `opbuild.attributes`, and the call."""
    made = getattr(attributes, function)(*(each.value for each in arguments))
    return Literal(made, call(f"attributes.{function}", *(each.code for each in arguments)))


def _sizes(values: Sequence[int]) -> Code:
    return listed([_data.size(value) for value in values])


def _attribute_hint(text: str) -> str:
    """Such as `address_space` or `strided`."""
    words = re.match(r"#(?:\w+[.<])?(\w+)|[a-z_]+(?=[<\[(])", text)
    return identifier(words[1] or words[0]) if words else "attribute"


def _type_hint(text: str) -> str:
    """Such as `f32`, `tensor_Dx4xf32` or `llvm_ptr`."""
    if text.startswith("("):
        return "signature"
    head = text.partition(",")[0].replace("?", "D").replace("*", "U")
    return identifier(f"{head}_type" if head in ("index", "none") else head, "type")
