"""Attributes as the plain Python values that setters take. Each value is tried, and used only if it is exact."""

from __future__ import annotations

import enum
from contextlib import suppress

from opbuild import _codecs, define
from opbuild._codecs import affine, containers, dense, enums, scalars
from opbuild._codecs.formats import format_of
from opbuild._errors import BuildError
from opbuild._host.bindings import ir
from opbuild.lift import _data
from opbuild.lift._code import Constant, Shorthand, number
from opbuild.lift._constants import Constants
from opbuild.lift._data import Literal
from opbuild.lift._imports import Imports


class Literals:
    def __init__(self, constants: Constants, imports: Imports, keywords: bool) -> None:
        """With `keywords`, an enum's case is a string where a field takes that."""
        self._constants, self._imports, self._keywords = constants, imports, keywords
        self._known: dict[tuple[_codecs.Codec, ir.Attribute, ir.Type | None, str], Literal] = {}
        self.home = ""
        """The module of the op at hand, through which its enums are named."""

    def of(self, attribute: ir.Attribute, codec: _codecs.Codec, hint: ir.Type | None = None, depth: int = 0) -> Literal:
        """The plainest argument from which a codec makes this attribute, given the type that its op ties to it."""
        key = codec, attribute, hint, self.home
        if key not in self._known:
            found = None
            with suppress(BuildError):
                plain = self._plain(attribute.maybe_downcast(), codec, depth) if depth < _data.MAX_DEPTH else None
                made = plain and codec.make(codec.check(plain.value), hint)
                found = plain if made is not None and made == attribute else None
            self._known[key] = found or Literal(attribute, self._constants.attribute(attribute))
        return self._known[key]

    def any(self, attribute: ir.Attribute) -> Literal:
        return self.of(attribute, _codecs.codec(("any",)))

    def _plain(self, attribute: ir.Attribute, codec: _codecs.Codec, depth: int) -> Literal | None:
        if not codec.accepts(attribute):
            return None
        if isinstance(attribute, ir.ArrayAttr) and isinstance(codec, containers.ArrayCodec):
            return _data.several(
                [self.of(each, codec.item, None, depth + 1) for each in containers.items_of(attribute)]
            )
        if isinstance(codec, containers.AnyCodec | containers.DictionaryCodec):
            return self._constants.untyped(attribute)
        if isinstance(codec, dense.TypedCodec | dense.ElementsCodec):
            return _data.constant(attribute, isinstance(codec, dense.IntElementsCodec))
        if isinstance(codec, affine.AffineMapCodec | affine.IntegerSetCodec):
            return self._function(attribute)
        value = codec.read(attribute)
        if isinstance(value, enums.Enum | enums.Flag):
            if self._keywords and isinstance(codec, enums.EnumCodec) and codec.takes_keywords:
                return _data.data(enums.keyword_of(value))
            return Literal(value, _data.member(value, self._imports.enum(type(value), self.home)))
        if isinstance(value, enum.Enum | define.Type | define.Attribute):
            return Literal(value, self._constants.of_class(value))
        if isinstance(value, ir.Type):
            return Literal(value, self._constants.type(value))
        if isinstance(codec, containers.DenseArrayCodec):
            return _data.data(value, codec.format, _data.size if codec.format.name == "i64" else number)
        if isinstance(codec, scalars.FloatCodec):
            return _data.data(value, format_of(str(attribute.type)))
        return None if isinstance(value, ir.Attribute) else _data.data(value)

    def _function(self, attribute: ir.Attribute) -> Literal:
        """A map or a set as a lambda, which is traced once and named if the program has it again."""
        function, made = _data.affine_function(str(attribute)), self._constants.untyped(attribute).code
        return Literal(function.value, Shorthand(made, function.code)) if isinstance(made, Constant) else function
