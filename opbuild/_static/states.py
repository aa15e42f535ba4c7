"""How a checker comes to name the field that a chain lacks.

A generated builder declares `build: Once[Build[View], Needs[_Lhs, Literal["lhs"], Needs[_Rhs, Literal["rhs"]]]]`, with
its own states. To a checker that is a descriptor. It gives the method if every state is set, and otherwise a
`MissingField`, which can't be called. The method beside it keeps the result's type, so that no more errors follow. At
run time `build` is an ordinary method.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Generic, Protocol, TypeAlias, overload

from typing_extensions import TypeVar

from opbuild import Set, Unset
from opbuild._host.bindings import ir

_State_co = TypeVar("_State_co", covariant=True)
_Name_co = TypeVar("_Name_co", covariant=True)
_Rest_co = TypeVar("_Rest_co", covariant=True, default=None)
_Made_co = TypeVar("_Made_co", covariant=True)
_Name = TypeVar("_Name")
_Method = TypeVar("_Method")
_Field = TypeVar("_Field")


class MissingField(Generic[_Name]):
    """What `build` is, to a checker, while a required field is not set."""


class Build(Protocol[_Made_co]):
    def __call__(self, *, loc: ir.Location | None = None, ip: ir.InsertionPoint | None = None) -> _Made_co:
        """Insert and verify the op."""


class Needs(Generic[_State_co, _Name_co, _Rest_co]):
    """A required field's state and name, and the fields after it."""


class Once(Generic[_Made_co, _Rest_co]):
    """A method that a builder has once its required fields are set. It tells six fields apart."""

    if TYPE_CHECKING:

        @overload
        def __get__(self: Once[_Method, _Lacks1[_Name]], *_: object) -> MissingField[_Name] | _Method: ...
        @overload
        def __get__(self: Once[_Method, _Lacks2[_Name]], *_: object) -> MissingField[_Name] | _Method: ...
        @overload
        def __get__(self: Once[_Method, _Lacks3[_Name]], *_: object) -> MissingField[_Name] | _Method: ...
        @overload
        def __get__(self: Once[_Method, _Lacks4[_Name]], *_: object) -> MissingField[_Name] | _Method: ...
        @overload
        def __get__(self: Once[_Method, _Lacks5[_Name]], *_: object) -> MissingField[_Name] | _Method: ...
        @overload
        def __get__(self: Once[_Method, _Lacks6[_Name]], *_: object) -> MissingField[_Name] | _Method: ...
        @overload
        def __get__(self: Once[_Method, _Set6], *_: object) -> _Method: ...
        def __get__(self, *_: object) -> object: ...


class OnceMany(Generic[_Made_co, _Rest_co]):
    """The same for sixteen. Few ops need it, and each overload costs mypy time at every `build()`."""

    if TYPE_CHECKING:

        @overload
        def __get__(self: OnceMany[_Method, _Lacks1[_Name]], *_: object) -> MissingField[_Name] | _Method: ...
        @overload
        def __get__(self: OnceMany[_Method, _Lacks2[_Name]], *_: object) -> MissingField[_Name] | _Method: ...
        @overload
        def __get__(self: OnceMany[_Method, _Lacks3[_Name]], *_: object) -> MissingField[_Name] | _Method: ...
        @overload
        def __get__(self: OnceMany[_Method, _Lacks4[_Name]], *_: object) -> MissingField[_Name] | _Method: ...
        @overload
        def __get__(self: OnceMany[_Method, _Lacks5[_Name]], *_: object) -> MissingField[_Name] | _Method: ...
        @overload
        def __get__(self: OnceMany[_Method, _Lacks6[_Name]], *_: object) -> MissingField[_Name] | _Method: ...
        @overload
        def __get__(self: OnceMany[_Method, _Lacks7[_Name]], *_: object) -> MissingField[_Name] | _Method: ...
        @overload
        def __get__(self: OnceMany[_Method, _Lacks8[_Name]], *_: object) -> MissingField[_Name] | _Method: ...
        @overload
        def __get__(self: OnceMany[_Method, _Lacks9[_Name]], *_: object) -> MissingField[_Name] | _Method: ...
        @overload
        def __get__(self: OnceMany[_Method, _Lacks10[_Name]], *_: object) -> MissingField[_Name] | _Method: ...
        @overload
        def __get__(self: OnceMany[_Method, _Lacks11[_Name]], *_: object) -> MissingField[_Name] | _Method: ...
        @overload
        def __get__(self: OnceMany[_Method, _Lacks12[_Name]], *_: object) -> MissingField[_Name] | _Method: ...
        @overload
        def __get__(self: OnceMany[_Method, _Lacks13[_Name]], *_: object) -> MissingField[_Name] | _Method: ...
        @overload
        def __get__(self: OnceMany[_Method, _Lacks14[_Name]], *_: object) -> MissingField[_Name] | _Method: ...
        @overload
        def __get__(self: OnceMany[_Method, _Lacks15[_Name]], *_: object) -> MissingField[_Name] | _Method: ...
        @overload
        def __get__(self: OnceMany[_Method, _Lacks16[_Name]], *_: object) -> MissingField[_Name] | _Method: ...
        @overload  # Last, since pyright takes what is nested deeply to fit.
        def __get__(self: OnceMany[_Method, _Set16], *_: object) -> _Method: ...
        def __get__(self, *_: object) -> object: ...


if TYPE_CHECKING:
    # pyright and pyrefly follow a recursive alias only so far.
    _Set1: TypeAlias = Needs[Set, str, _Field] | None
    _Set4: TypeAlias = _Set1[_Set1[_Set1[_Set1[_Field]]]]
    _Set6: TypeAlias = _Set4[_Set1[_Set1[None]]]
    _Set16: TypeAlias = _Set4[_Set4[_Set4[_Set4[None]]]]
    # By the place of the first missing field. A `Preset` is no `Unset[str]`, so no builder fits two of these.
    _Lacks1: TypeAlias = Needs[Unset[str], _Field, object]
    _Lacks2: TypeAlias = Needs[Set, str, _Lacks1[_Field]]
    _Lacks3: TypeAlias = Needs[Set, str, _Lacks2[_Field]]
    _Lacks4: TypeAlias = Needs[Set, str, _Lacks3[_Field]]
    _Lacks5: TypeAlias = Needs[Set, str, _Lacks4[_Field]]
    _Lacks6: TypeAlias = Needs[Set, str, _Lacks5[_Field]]
    _Lacks7: TypeAlias = Needs[Set, str, _Lacks6[_Field]]
    _Lacks8: TypeAlias = Needs[Set, str, _Lacks7[_Field]]
    _Lacks9: TypeAlias = Needs[Set, str, _Lacks8[_Field]]
    _Lacks10: TypeAlias = Needs[Set, str, _Lacks9[_Field]]
    _Lacks11: TypeAlias = Needs[Set, str, _Lacks10[_Field]]
    _Lacks12: TypeAlias = Needs[Set, str, _Lacks11[_Field]]
    _Lacks13: TypeAlias = Needs[Set, str, _Lacks12[_Field]]
    _Lacks14: TypeAlias = Needs[Set, str, _Lacks13[_Field]]
    _Lacks15: TypeAlias = Needs[Set, str, _Lacks14[_Field]]
    _Lacks16: TypeAlias = Needs[Set, str, _Lacks15[_Field]]
