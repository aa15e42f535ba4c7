"""The bases of the builders and views that are generated for types and attributes."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from typing import Any, ClassVar, Generic, Self, TypeVar

from opbuild._codecs import registry
from opbuild._dialect_types.definition import Definition
from opbuild._errors import BuildError, DuplicateFieldError, blame, describe, expects, shorten
from opbuild._host.bindings import active_context
from opbuild._host.bindings import ir as _ir

_Thing = TypeVar("_Thing", _ir.Type, _ir.Attribute)
_Next = TypeVar("_Next")


class DefinitionBuilder:
    """The builder of a type or an attribute. It is immutable: each setter returns a new one."""

    __slots__ = ("_given", "_original", "_presets")

    _definition: ClassVar[Definition]

    def __init_subclass__(cls, definition: Definition) -> None:
        super().__init_subclass__()
        cls._definition, definition.builder = definition, cls

    def __init__(self) -> None:
        self._given: Mapping[str, object] = {}
        # What `to_builder()` read, for the parameters that no setter gives.
        self._presets: Mapping[str, object] = {}
        self._original: Any = None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} with {', '.join(self._given) or 'nothing'} set>"

    def _set(self, name: str, argument: object) -> _Next:  # type: ignore[type-var]  # each setter declares its state
        snapshot = self._definition.syntax.check(name, argument)
        if snapshot is not None and name in self._given:
            raise DuplicateFieldError(f"{self._definition.name}: {name} is already set")
        new: Any = copy(self)
        new._given = self._given if snapshot is None else {**self._given, name: snapshot}
        return new  # type: ignore[no-any-return]  # as above

    def _build(self) -> _Next:  # type: ignore[type-var]  # as for `_set`
        if not self._given and self._original is not None and self._original.context is active_context():
            # Its text may not carry all of it, as with a distinct id.
            return self._original  # type: ignore[no-any-return]  # as above
        syntax = self._definition.syntax
        presets = {name: syntax.check(name, value) for name, value in self._presets.items()}
        return syntax.make({**presets, **self._given})  # type: ignore[no-any-return]  # as above


class DefinitionView(Generic[_Thing]):
    """The parameters of a type or an attribute. Views of equal things are equal."""

    __slots__ = ("_thing", "_values")

    _definition: ClassVar[Definition]
    _thing: _Thing
    _values: Mapping[str, object]

    def __init_subclass__(cls, definition: Definition | None = None) -> None:
        super().__init_subclass__()
        if definition is not None:
            cls._definition, definition.view = definition, cls

    def __init__(self, thing: _Thing, /) -> None:
        """The view of an existing type or attribute, which must be of this class's kind."""
        with blame(type(self).__name__):
            values = self._definition.syntax.read(thing) if isinstance(thing, _ir.Type | _ir.Attribute) else None
            if values is None:
                raise expects(f"a {self._definition.name}", thing)
        self._thing, self._values = thing, values

    @classmethod
    def _of(cls, thing: _Thing, values: Mapping[str, object]) -> Self:
        view = cls.__new__(cls)
        view._thing, view._values = thing, values
        return view

    @property
    def ir(self) -> _Thing:
        """The bindings' own object."""
        return self._thing

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DefinitionView) and self._thing == other._thing

    def __hash__(self) -> int:
        return hash(self._thing)

    def __str__(self) -> str:
        return str(self._thing)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {shorten(self._thing)}>"

    def _get(self, name: str) -> _Next:  # type: ignore[type-var]  # each property declares its type
        return _fresh(self._values.get(name))  # type: ignore[return-value]  # as above

    def _to_builder(self) -> _Next:  # type: ignore[type-var]  # as for `_get`
        builder = self._definition.builder()
        builder._original, builder._presets = self._thing, self._values
        return builder  # type: ignore[no-any-return]  # as above


class TypeView(DefinitionView[_ir.Type]):
    """The view of a type. One that has no definition, such as `f32`, has this class and no parameters."""

    __slots__ = ()


class AttributeView(DefinitionView[_ir.Attribute]):
    """The view of an attribute. One that has no definition, such as `1 : i32`, has this class and no parameters."""

    __slots__ = ()


def _fresh(value: object) -> object:
    """A copy of a list or a dict, so that the caller's changes don't reach the view."""
    return list(map(_fresh, value)) if isinstance(value, list) else dict(value) if isinstance(value, dict) else value


def view_of(thing: _ir.Type | _ir.Attribute) -> DefinitionView[Any]:
    definitions = registry.find(registry.split(thing)[0])
    for definition in definitions:
        with blame(f"view: a parameter of {definition.name}:"):
            if (values := definition.syntax.read(thing)) is not None:
                view: type[DefinitionView[Any]] = definition.view
                return view._of(thing, values)
    if definitions:
        raise BuildError(f"view: {describe(thing)} is not in the format that opbuild has for {definitions[0].name}")
    return TypeView._of(thing, {}) if isinstance(thing, _ir.Type) else AttributeView._of(thing, {})
