"""How a class declares its fields, and the reading of those declarations."""

from __future__ import annotations

import dataclasses
import sys
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from types import NoneType
from typing import TYPE_CHECKING, Any, ClassVar, Final, Generic, TypeAlias

from typing_extensions import Format, TypeVar, get_annotations

from opbuild._errors import Mismatch, blame
from opbuild._host.bindings import ir
from opbuild._ops.values import Body
from opbuild._static.annotations import TypeLike, bare, substituted
from opbuild._static.hints import is_union

_Value = TypeVar("_Value", bound=ir.Value, default=ir.Value)

if TYPE_CHECKING:
    # A field is given one thing and read as another, which a descriptor tells a checker. pyrefly objects to one that
    # has a default, unless its `__get__` is no method, and mypy and pyright need a method. So it is both.
    MYPY = False  # True to mypy.
    _Read = TypeVar("_Read")

    class _Getter(Generic[_Read]):
        def __call__(self, *op_and_owner: object) -> _Read: ...

    class _Reads(Generic[_Read]):
        if MYPY:

            def __get__(self: Any, *op_and_owner: object) -> _Read: ...

        else:
            __get__ = _Getter[_Read]()

    class Result(_Reads[_Value], ir.Value[Any, Any, Any], Generic[_Value]):
        """A result: given as its type, and read as a value. `Result[I32]` says which values."""

        def __set__(self, op: object, type: ir.Type | type[_Value], /) -> None: ...

    class Results(_Reads[list[_Value]]):
        """Any number of results."""

        def __set__(self, op: object, types: Sequence[ir.Type | type[_Value]], /) -> None: ...

    class Region(_Reads[ir.Region]):
        """A region: given as a function of its block's arguments, and read as an `ir.Region`."""

        def __set__(self, op: object, body: Body, /) -> None: ...

    class Regions(_Reads[list[ir.Region]]):
        """Any number of regions."""

        def __set__(self, op: object, bodies: Sequence[Body], /) -> None: ...

    Symbol: TypeAlias = str
else:

    class Result(Generic[_Value]):
        """A result: given as its type, and read as a value. `Result[I32]` says which values."""

    class Results(Generic[_Value]):
        """Any number of results."""

    class Region:
        """A region: given as a function of its block's arguments, and read as an `ir.Region`."""

    class Regions:
        """Any number of regions."""

    class Symbol:
        """A reference to a symbol, which is given and read as its name."""


REQUIRED: Final = object()
"""The default of a field that has none."""
Arguments: TypeAlias = Sequence[TypeLike | str] | Callable[[Any], Sequence[TypeLike]]


@dataclass(frozen=True)
class Declared:
    """One field of a class."""

    specifier: str | None = None
    """The function that made this, if one did."""
    default: object = REQUIRED
    kw_only: bool = False
    allowed: tuple[object, ...] = ()
    key: str | None = None
    terminator: object = None
    arguments: Arguments | None = None
    annotation: object = None
    """Without `| None`."""
    is_optional: bool = False

    @property
    def has_default(self) -> bool:
        return self.default is not REQUIRED


def operand(*allowed: object, default: object = REQUIRED, kw_only: bool = False) -> Any:
    """An operand of one of these types: a `define.Type` class, an annotation, or a class such as `ir.FloatType`."""
    return Declared("operand", default, kw_only, allowed)


def result(*allowed: object, default: object = REQUIRED, kw_only: bool = False) -> Any:
    """A result whose type the caller states. It must be one of these, as for `operand`."""
    return Declared("result", default, kw_only, allowed)


def inferred(*allowed: object) -> Any:
    """A result whose type may be left out, since its annotation, a trait or `infer` gives it."""
    return Declared("inferred", None, allowed=allowed)


def yielded(*allowed: object) -> Any:
    """Results whose types may be left out, since they are those of what the first region yields."""
    return Declared("yielded", None, allowed=allowed)


def attribute(
    type: TypeLike | None = None, *, key: str | None = None, default: object = REQUIRED, kw_only: bool = False
) -> Any:
    """An attribute whose numbers are of this type, such as `I32`, or whose name in the IR is `key`."""
    return Declared("attribute", default, kw_only, () if type is None else (type,), key)


def region(
    *,
    arguments: Arguments | None = None,
    terminator: type[Any] | None = None,
    default: object = REQUIRED,
    kw_only: bool = False,
) -> Any:
    """A region. What its body returns goes to the `terminator`, an op's class.

    `arguments` has its block's: types, and names of the operands or results whose types they have. It may be a function
    of the op, as `infer` is.
    """
    return Declared("region", default, kw_only, terminator=terminator, arguments=arguments)


def declared_in(cls: type) -> dict[str, Declared]:
    """A class's fields, after those that it inherits."""
    found = _inherited(cls)
    annotations, kw_only, scopes = get_annotations(cls, format=Format.FORWARDREF), False, _scopes(cls)
    for name, given in vars(cls).items():
        if (isinstance(given, Declared) or name in found) and name not in annotations:
            raise Mismatch(f"{name} needs an annotation")
        if any(given is each for each in (operand, result, inferred, yielded, attribute, region)):
            raise Mismatch(f"{name} is given define.{given.__name__} itself: call it")
        if name in ("__init__", "__post_init__"):
            raise Mismatch(f"has {name}, which would never run: check the fields in `verify`")
    for name, written in annotations.items():
        annotation = _evaluated(name, written, *scopes)
        if annotation is dataclasses.KW_ONLY:
            kw_only = True
        elif ClassVar not in (annotation, typing.get_origin(annotation)):
            given = vars(cls).get(name, REQUIRED)
            field = given if isinstance(given, Declared) else Declared(default=given)
            members = [*map(bare, typing.get_args(annotation))] if is_union(annotation) else [annotation]
            others = [each for each in members if each is not NoneType] or [None]
            found[name] = replace(
                field,
                annotation=others[0] if len(others) == 1 else reduce(or_, others),
                is_optional=NoneType in members,
                kw_only=field.kw_only or kw_only,
            )
    return found


def _inherited(cls: type) -> dict[str, Declared]:
    """The fields of a class's bases. One that is given type arguments, as in `Binary[F32]`, has them filled in."""
    given = {typing.get_origin(each): typing.get_args(each) for each in vars(cls).get("__orig_bases__", ())}
    found: dict[str, Declared] = {}
    for base in reversed(cls.__mro__[1:]):
        for name, field in vars(base).get("_declared", {}).items():
            if arguments := given.get(base):
                parameters = vars(base)["__parameters__"]
                annotation, *allowed = (
                    substituted(each, parameters, arguments) for each in (field.annotation, *field.allowed)
                )
                field = replace(field, annotation=bare(annotation), allowed=tuple(allowed))
            found[name] = field
    return found


def _scopes(cls: type) -> tuple[dict[str, Any], dict[str, Any]]:
    """The globals and the locals where a class is being defined."""
    frame: Any = sys._getframe()
    while frame.f_back and (frame.f_globals.get("__name__") != cls.__module__ or frame.f_code.co_name[:6] == "__init"):
        frame = frame.f_back
    parameters = {each.__name__: each for each in getattr(cls, "__type_params__", ())}
    return frame.f_globals, {**frame.f_locals, **parameters}


def _evaluated(name: str, annotation: object, outer: dict[str, Any], inner: dict[str, Any]) -> object:
    try:
        # Alone, so that an error can name the field.
        return bare(
            typing.get_type_hints(type("Field", (), {"__annotations__": {name: annotation}}), outer, inner)[name]
        )
    except Exception as error:
        raise Mismatch(f"{name} has an annotation that can't be evaluated: {error}") from None


def item_of(annotation: object) -> object:
    """The annotation of a list's items. None for what is no list."""
    origin, members = typing.get_origin(annotation), typing.get_args(annotation)
    is_list = origin in (list, Sequence) or (origin is tuple and members[1:] == (...,))
    return bare(members[0]) if is_list and members else None


def as_annotated(annotation: object, value: Any) -> object:
    """A field's value, whose lists are new, and are tuples where the annotation says so."""
    if value is None or (item := item_of(annotation)) is None:
        return value
    items = [as_annotated(item, each) for each in value]
    return tuple(items) if typing.get_origin(annotation) is tuple else items


def spelled(annotation: object) -> str:
    return annotation.__name__ if isinstance(annotation, type) else str(annotation)


def check_name(name: str, base: type, reserved: Sequence[str] = ()) -> None:
    if name[0] == "_" or name == "self" or name in reserved or hasattr(base, name):
        raise Mismatch(f"{name} can't be a field's name, since define.{base.__name__} has a use for it")


def constructor(cls: type, fields: Mapping[str, Declared], keywords: str, body: str, names: dict[str, object]) -> None:
    """Give a class its `__init__`, as a dataclass has. A required field after one with a default goes by keyword."""
    positional: list[str] = []
    by_keyword: list[str] = []
    has_default = False
    for name, field in fields.items():
        is_required = not field.has_default
        names[f"_default_{name}"] = field.default
        takes = by_keyword if field.kw_only or (is_required and has_default) else positional
        takes.append(name if is_required else f"{name}=_default_{name}")
        has_default |= not is_required and not field.kw_only
    by_keyword += [f"{name}=None" for name in keywords.split()]
    parameters = ", ".join(["self", *positional, *["*"] * bool(by_keyword), *by_keyword])
    names["__name__"] = __name__
    exec(compile(f"def __init__({parameters}):\n    {body}\n", "<opbuild.define>", "exec"), names)
    made: Any = names["__init__"]
    made.__qualname__ = f"{cls.__qualname__}.__init__"
    type.__setattr__(cls, "__init__", made)
    type.__setattr__(cls, "__match_args__", tuple(each.partition("=")[0] for each in positional))


def defining(cls: type) -> blame:
    """Completes a refusal of a class's definition."""
    return blame(f"class {cls.__name__}:")
