"""Turns the types of dimensions into sizes, and back. Equal sums and products are always written as one type."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import TypeAlias, cast

from mypy.types import (
    AnyType,
    Instance,
    LiteralType,
    Type,
    TypeAliasType,
    TypeOfAny,
    TypeVarType,
    get_proper_type,
)

from mypy.type_visitor import TypeTranslator  # isort: skip  # It can't be the first of mypy's modules to load.

from opbuild._shapes import algebra
from opbuild._shapes.algebra import DYNAMIC, OPEN, Named, Symbol, Symbolic, is_named, is_static

Lookup: TypeAlias = Callable[[str, list[Type]], Instance]
"""Gives an instance of a class by its full name."""

SUM, PRODUCT = "opbuild._static.compounds.Sum", "opbuild._static.compounds.Product"
_OPERATIONS: dict[str, Callable[..., int]] = {SUM: algebra.add, PRODUCT: algebra.multiply}


def literal(type: Type | None) -> object:
    """The value of a `Literal`, or of an expression that mypy knows to be one. Else None."""
    proper = get_proper_type(type)
    known = proper.last_known_value if isinstance(proper, Instance) else proper
    return known.value if isinstance(known, LiteralType) else None


def number(type: Type) -> int | None:
    return value if isinstance(value := literal(type), int) and not isinstance(value, bool) else None


def is_compound(type: Type) -> bool:
    return isinstance(proper := get_proper_type(type), Instance) and proper.type.fullname in _OPERATIONS


def size_of(type: Type) -> int:
    size = _size(type)
    return OPEN if is_static(size) and size < 0 else size


def _size(type: Type) -> int:
    """Within a sum, a number may be negative."""
    if (size := number(type)) is not None:
        return size if abs(size) < -DYNAMIC else OPEN
    type = get_proper_type(type)
    if isinstance(type, TypeVarType) and not type.id.is_meta_var():
        return Named(type.name, type, rigid=True)
    if not isinstance(type, Instance):
        return OPEN
    if is_compound(type):
        return algebra.settled(_OPERATIONS[type.type.fullname](*map(_size, type.args)))
    if type.type.is_newtype:
        return Named(type.type.name, type, rigid=True)
    return DYNAMIC if type.type.fullname == "builtins.int" else OPEN


def type_of(size: int, lookup: Lookup) -> Type:
    """A dynamic size that has no name is left open, so that any annotation may name it."""

    def factor(each: Symbol | int) -> Type:
        return LiteralType(each, lookup("builtins.int", [])) if isinstance(each, int) else cast("Type", each.key)

    def nested(name: str, parts: list[Type]) -> Type:
        return reduce(lambda left, right: lookup(name, [left, right]), parts)

    if isinstance(size, Symbolic) and is_named(size):
        return nested(SUM, [nested(PRODUCT, list(map(factor, term))) for term in algebra.written(size)])
    return factor(size) if is_static(size) else AnyType(TypeOfAny.special_form)


class _Compounds(TypeTranslator):
    def __init__(self, replacement: Callable[[Instance], Type]) -> None:
        super().__init__()
        self._replacement = replacement

    def visit_instance(self, type: Instance, /) -> Type:
        return self._replacement(type) if is_compound(type) else super().visit_instance(type)

    def visit_type_alias_type(self, type: TypeAliasType, /) -> Type:
        if type.alias is None or type.is_recursive:
            return type.copy_modified(args=[each.accept(self) for each in type.args])
        return get_proper_type(type).accept(self)


def with_compounds(type: Type, replacement: Callable[[Instance], Type]) -> Type:
    """A type with another in the place of each outermost sum or product."""
    return type.accept(_Compounds(replacement))


def has_compounds(type: Type | None) -> bool:
    found: list[Type] = []

    def note(compound: Instance) -> Type:
        found.append(compound)
        return compound

    return type is not None and with_compounds(type, note) is not None and bool(found)


def normalised(type: Type, lookup: Lookup) -> Type:
    return with_compounds(type, lambda compound: type_of(size_of(compound), lookup))
