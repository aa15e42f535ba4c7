"""The markers that a builder's type parameters take. They exist for type checkers and are never instantiated."""

from __future__ import annotations

from typing import Any, Generic

from typing_extensions import TypeVar

_Kind_co = TypeVar("_Kind_co", covariant=True, default=Any)
_Name_co = TypeVar("_Name_co", covariant=True, default=Any)


class Set(Generic[_Kind_co]):
    """The state of a field that has been set. The parameter carries an operand's kind to `build()`."""


class Unset(Generic[_Name_co]):
    """The state of a required field that is still missing. The parameter is the field's name, for error messages."""


class Preset(Set[Any], Unset[Any]):
    """The state of a field that `to_builder()` copied from an op: complete as it is, and open to one replacement."""
