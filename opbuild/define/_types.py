"""The bases of a dialect's types and attributes. A class's fields are the parameters, and give the syntax."""

from __future__ import annotations

import enum
import re
import typing
from collections.abc import Callable, Mapping
from functools import partial, reduce
from operator import or_
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, dataclass_transform

from opbuild._build.caches import caches_of
from opbuild._codecs.base import as_list
from opbuild._dialect_types import forms
from opbuild._dialect_types.classes import AttributeView, DefinitionView, TypeView
from opbuild._dialect_types.definition import Definition, Terms
from opbuild._errors import BuildError, Mismatch, blame, expects
from opbuild._host.bindings import active_context, ir
from opbuild.define._dialect import Dialect, name_in
from opbuild.define._fields import (
    Declared,
    as_annotated,
    check_name,
    constructor,
    declared_in,
    defining,
    item_of,
    spelled,
)
from opbuild.define._hooks import run_verify

_TERMS: dict[object, Terms] = {
    int: ("int",),
    bool: ("bool",),
    float: ("float",),
    str: ("string",),
    ir.Type: ("type",),
    ir.Attribute: ("attribute",),
    ir.AffineMap: ("affine_map",),
}


def _same(value: Any) -> Any:
    return value


class Parameter(NamedTuple):
    """How a Python value is checked, and goes to and from what a form of `_dialect_types` takes."""

    term: Terms
    check: Callable[[Any], Any]
    raw: Callable[[Any], Any] = _same
    read: Callable[[Any], Any] = _same


def parameter_of(annotation: Any, brackets: str = "[]") -> Parameter:
    if (item := item_of(annotation)) is not None:
        return _list(parameter_of(item), brackets)
    if isinstance(annotation, enum.EnumType) or typing.get_origin(annotation) is typing.Literal:
        return _choice(annotation)
    if isinstance(annotation, type) and issubclass(annotation, _Parametric) and hasattr(annotation, "_definition"):
        kind: Any = annotation

        def check(value: object) -> object:
            if isinstance(value, ir.Type | ir.Attribute):
                return kind._read(value)
            if not isinstance(value, kind):
                raise expects(f"a {kind.__name__}", value)
            return value

        term = ("type",) if issubclass(kind, Type) else ("attribute",)
        return Parameter(term, check, lambda value: value.ir, kind._read)
    if annotation not in _TERMS:
        kinds = "int, bool, float, str, an enum, ir.Type, ir.Attribute, a define.Type or Attribute, or a list of one"
        raise Mismatch(f"expects to be annotated as {kinds}, got {spelled(annotation)}")
    return Parameter(_TERMS[annotation], forms.form(_TERMS[annotation]).check)


def _list(item: Parameter, brackets: str) -> Parameter:
    def check(value: object) -> object:
        if (items := as_list(value)) is None:
            raise expects("a list", value)
        return tuple(map(item.check, items))

    term = ("list", item.term, brackets)
    return Parameter(term, check, lambda items: [*map(item.raw, items)], lambda items: tuple(map(item.read, items)))


def _choice(annotation: Any) -> Parameter:
    """An enum's members go by their values if those are strings, and else by their names in lower case."""
    kind: Any
    if isinstance(annotation, enum.EnumType):
        members: list[Any] = list(annotation.__members__.values())
        members += [annotation(0)] if issubclass(annotation, enum.Flag) else []
        words: dict[Any, Any] = {}
        for each in members:
            word = each.value if isinstance(each.value, str) else (each.name or "none").lower()
            if words.setdefault(word, each) is not each:
                raise Mismatch(f"has an enum in which both {words[word]!r} and {each!r} would be written {word}")
        expected, kind = f"a member of {annotation.__name__}", annotation
    else:
        words, kind = {each: each for each in typing.get_args(annotation)}, str
        expected = f"one of {', '.join(map(repr, words))}"
    if odd := [
        each for each in words if not isinstance(each, str) or not re.fullmatch(r"[A-Za-z_]\w*", each, re.ASCII)
    ]:
        raise Mismatch(f"expects choices that are words of letters, digits and underscores, got {odd[0]!r}")
    is_flag, by_member = issubclass(kind, enum.Flag), {member: word for word, member in words.items()}
    one = f"(?:{'|'.join(words)})\\b"

    def check(value: Any) -> object:
        # An IntFlag may have bits that no member has.
        if not isinstance(value, kind) or not (
            value in by_member or (is_flag and reduce(or_, value, kind(0)) == value)
        ):
            raise expects(expected, value)
        return value

    def raw(value: Any) -> str:
        return by_member[value] if value in by_member else "|".join(by_member[each] for each in value)

    def read(text: str) -> object:
        return reduce(or_, (words[each] for each in text.split("|")))

    return Parameter(("word", rf"{one}(?:\|{one})*" if is_flag else one), check, raw, read)


def _format(required: list[str], optional: list[str]) -> Terms:
    """The required parameters by position, and then the others by name: `<4, 8, stride = 2>`."""
    if not required:
        return ("<", ("struct", *((name, (("value", name),)) for name in optional)), ">") if optional else ()
    listed = [term for name in required for term in (",", ("value", name))][1:]
    return ("<", *listed, *(("optional", (name,), (",", name, "=", ("value", name)), ()) for name in optional), ">")


def _property(name: str, annotation: object) -> property:
    return property(lambda self: as_annotated(annotation, self._parameters[name]))


@dataclass_transform(eq_default=False)
class _Parametric(DefinitionView[Any]):
    __slots__ = ()

    _sigil: ClassVar[str]
    _dialect: ClassVar[Dialect | None] = None
    _declared: ClassVar[dict[str, Declared]]
    _conversions: ClassVar[dict[str, Parameter]]
    if not TYPE_CHECKING:
        _parameters: dict[str, Any]

    def __init_subclass__(cls, *, dialect: Dialect | None = None, name: str | None = None) -> None:
        super().__init_subclass__()
        if cls.__module__ == __name__:
            return
        with defining(cls):
            if hasattr(cls, "_definition"):
                whole = cls._definition.name
                raise Mismatch(f"can't derive from the class of {whole}: give both a base that has no name")
            cls._dialect, cls._declared = dialect or cls._dialect, declared_in(cls)
            if name is not None:
                cls._define(name_in(cls._dialect, name, cls._sigil))
            elif dialect is not None and not cls._declared:
                raise Mismatch('needs a name, as in name="residue"')

    @classmethod
    def _define(cls, whole: str) -> None:
        fields, cls._conversions = cls._declared, {}
        for label, field in fields.items():
            check_name(label, Type if cls._sigil == "!" else Attribute)
            try:
                if field.specifier is not None:
                    raise Mismatch(f"is a parameter, so it can't be a define.{field.specifier}()")
                each = cls._conversions[label] = parameter_of(field.annotation, "[]" * (len(fields) > 1))
                if field.has_default and not (field.is_optional and field.default is None):
                    each.check(field.default)
            except Mismatch as mismatch:
                raise Mismatch(f"{label} {mismatch}") from None
            setattr(cls, label, _property(label, field.annotation))
        optional = [label for label, field in fields.items() if field.is_optional or field.has_default]
        terms = [(label, cls._conversions[label].term, *[None] * (label in optional)) for label in fields]
        format = _format([label for label in fields if label not in optional], optional)
        cls._definition = Definition(whole, cls.__name__, format, *terms)
        cls._definition.view = cls
        constructor(cls, fields, "", f"self._take({{{', '.join(f'{each!r}: {each}' for each in fields)}}})", {})
        typing.cast("Dialect", cls._dialect)._members[whole] = cls

    if not TYPE_CHECKING:

        def __init__(self, *arguments: object, **keywords: object) -> None:
            raise BuildError(f"{type(self).__name__} is only a base class, since it was given no name")

    def _take(self: Any, arguments: Mapping[str, object]) -> None:
        self._parameters, self._thing = {}, None
        for name, value in arguments.items():
            with blame(f"{self._definition.name}: {name}"):
                is_absent = value is None and self._declared[name].is_optional
                self._parameters[name] = None if is_absent else self._conversions[name].check(value)
        run_verify(self._definition.name, type(self).verify, self)

    def verify(self) -> None:
        """Raise a `VerificationError` if the parameters don't make sense. It runs on making one, and on reading one."""

    @classmethod
    def _of(cls, thing: Any, values: Mapping[str, object]) -> Self:
        view = object.__new__(cls)
        absent = {name: None if field.is_optional else field.default for name, field in cls._declared.items()}
        view._take(absent | {name: cls._conversions[name].read(raw) for name, raw in values.items() if raw is not None})
        view._thing = thing
        return view

    @classmethod
    def _read(cls, thing: object) -> Self:
        if not isinstance(thing, ir.Type | ir.Attribute):
            raise expects(f"a {cls._definition.name}", thing)
        made = caches_of(thing.context).made
        if (found := made.get(key := (cls, thing))) is None:
            if (values := cls._definition.syntax.read(thing)) is None:
                raise expects(f"a {cls._definition.name}", thing)
            found = made.keep(key, cls._of(thing, values))
        return typing.cast("Self", found)

    @property
    def _values(self: Any) -> Mapping[str, object]:  # type: ignore[override]  # the base class has a slot for it
        """The parameters as the syntax takes them. Absence means None where that is allowed, and else the default."""
        return {
            name: None
            if value is None or (self._is_default(name) and not self._declared[name].is_optional)
            else self._conversions[name].raw(value)
            for name, value in self._parameters.items()
        }

    def _is_default(self: Any, name: str) -> bool:
        field, value = self._declared[name], self._parameters[name]
        if not field.has_default or field.default is None:
            return value is field.default
        # -0.0 equals 0.0, but not as text.
        return repr(self._conversions[name].check(field.default)) == repr(value)

    @property
    def ir(self) -> Any:
        """The bindings' own object: the one that was read, or else one of the active Context."""
        if self._thing is not None or (context := active_context()) is None:
            return self._thing or self._definition.make(**self._values)
        made = caches_of(context).made
        # -0.0 equals 0.0, but not as text.
        return made.get(key := (self, repr(self))) or made.keep(key, self._definition.make(**self._values))

    def __reduce__(self: Any) -> tuple[Callable[[], object], tuple[()]]:
        """A copy has the parameters, and belongs to no Context."""
        return partial(self.__class__, **self._parameters), ()

    def __eq__(self: Any, other: Any) -> bool:
        return type(other) is type(self) and self._parameters == other._parameters

    def __hash__(self: Any) -> int:
        return hash(tuple(self._parameters.values()))

    def __repr__(self: Any) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in self._parameters)})"

    __str__ = __repr__


class Type(_Parametric, TypeView):
    """The base of a dialect's types. An instance holds the parameters, and is what `opbuild.view` gives."""

    _sigil = "!"

    @property
    def type(self) -> ir.Type:
        """The type itself."""
        made: ir.Type = self.ir
        return made

    @classmethod
    def read(cls, type: ir.Type, /) -> Self:
        """The parameters of a type that must be of this class."""
        with blame(f"{cls.__name__}.read"):
            return cls._read(type)


class Attribute(_Parametric, AttributeView):
    """The base of a dialect's attributes. An op's field of such a class is given, and read as, an instance."""

    _sigil = "#"

    @property
    def attribute(self) -> ir.Attribute:
        """The attribute itself."""
        made: ir.Attribute = self.ir
        return made

    @classmethod
    def read(cls, attribute: ir.Attribute, /) -> Self:
        """The parameters of an attribute that must be of this class."""
        with blame(f"{cls.__name__}.read"):
            return cls._read(attribute)
