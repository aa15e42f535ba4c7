"""Reads the element and the shape out of a value's static type, and writes them into one."""

from __future__ import annotations

from dataclasses import dataclass, replace

from mypy.maptype import map_instance_to_supertype
from mypy.types import (
    AnyType,
    FunctionLike,
    Instance,
    LiteralType,
    TupleType,
    Type,
    TypeOfAny,
    TypeType,
    UnpackType,
    flatten_nested_unions,
    get_proper_type,
)

from opbuild._shapes.sizes import DYNAMIC, OPEN, Named, Shape, show_name, show_size

# The classes whose three parameters are a kind, an element and a shape.
CARRIERS = ("mlir.ir.Value", "opbuild._ops.values.OneResult", "opbuild.Set")
_CONTAINERS = {"RankedTensorType": "tensor", "MemRefType": "memref", "VectorType": "vector"}
_ELEMENTS = "opbuild._static.scalars"


class Unseen(Exception):
    """The checker can't see something, so whatever depends on it stays open."""


class _Dimension(Named):
    type: Instance


@dataclass(frozen=True)
class Seen:
    """What is known of a value's type. None stands for a part that is open."""

    container: str | None = None
    """As MLIR spells it, or "" for a scalar."""
    element: Type | None = None
    sizes: Shape | None = None

    @property
    def is_precise(self) -> bool:
        return self.element is not None or self.sizes is not None

    @property
    def shape(self) -> Shape:
        if self.sizes is None:
            raise Unseen
        return self.sizes

    @property
    def element_type(self) -> object:
        """Its name, or OPEN unless all of it is known."""
        return OPEN if "_" in (name := self.element_name) else name

    def of_rank(self, rank: int) -> Seen:
        """Itself, with this rank if it has none."""
        return self if self.sizes is not None else replace(self, sizes=[OPEN] * rank)

    def __str__(self) -> str:
        return self.spelt(with_names=False)

    def spelt(self, with_names: bool) -> str:
        """As MLIR prints it, with `_` for what is open."""
        if self.container == "":
            return self.element_name
        show = show_name if with_names else show_size
        sizes = ["..."] if self.sizes is None else ["_" if size is OPEN else show(size) for size in self.sizes]
        return f"{self.container or 'tensor'}<{''.join(f'{size}x' for size in sizes)}{self.element_name}>"

    @property
    def element_name(self) -> str:
        element = get_proper_type(self.element)
        if not isinstance(element, Instance):
            return "_"
        return element.type.name if element.type.module_name == _ELEMENTS else str(seen(element))


def carried(type: Type | None) -> Instance | None:
    """A value, a view that stands for one or a builder's state, as the carrier that it derives from."""
    if isinstance(type := get_proper_type(type), Instance):
        for base in type.type.mro:
            if base.fullname in CARRIERS:
                return map_instance_to_supertype(type, base)
    return None


def seen(type: Type) -> Seen:
    """A union, such as `Operand[...]`, shows only what all its members say alike."""
    members = [carried(member) for member in flatten_nested_unions([type])]
    first = members[0] if members else None
    if first is None or any(member is None or member.args != first.args for member in members):
        return Seen()
    kind, element, shape = map(get_proper_type, first.args)
    known = isinstance(element, Instance) and (element.type.module_name == _ELEMENTS or seen(element).is_precise)
    sizes = None
    if isinstance(shape, TupleType) and not any(isinstance(item, UnpackType) for item in shape.items):
        sizes = list(map(_size, shape.items))
    is_scalar = isinstance(element, Instance) and element.type.module_name == _ELEMENTS
    return Seen("" if is_scalar else _container(kind), element if known else None, sizes)


def annotated(type: Type) -> Type | None:
    """The value type that an annotation stands for, given the type of the expression `F32` or `Tensor[...]`."""
    type = get_proper_type(type)
    if isinstance(type, FunctionLike) and type.is_type_obj():
        type = get_proper_type(type.items[0].ret_type)
    elif isinstance(type, TypeType):
        type = type.item
    else:
        return None
    return type if seen(type).is_precise else None


def number(type: Type) -> int | None:
    type = get_proper_type(type)
    literal = type.last_known_value if isinstance(type, Instance) else type
    value = literal.value if isinstance(literal, LiteralType) else None
    return value if isinstance(value, int) and not isinstance(value, bool) else None


def _container(kind: Type) -> str | None:
    members = map(get_proper_type, flatten_nested_unions([kind]))
    found = {_CONTAINERS.get(member.type.name) for member in members if isinstance(member, Instance)} - {None}
    return found.pop() if len(found) == 1 else None


def _size(type: Type) -> int:
    if (size := number(type)) is not None:
        return size if size >= 0 else OPEN
    if isinstance(type := get_proper_type(type), Instance):
        if type.type.fullname == "builtins.int":
            return DYNAMIC
        if type.type.is_newtype:
            named = _Dimension(type.type.name)
            named.type = type
            return named
    return OPEN


def shape_type(shape: Shape, integer: Instance, fallback: Instance) -> TupleType:
    """A dynamic size that has no name is left open, so that any annotation may name it."""

    def dimension(size: int) -> Type:
        if isinstance(size, _Dimension):
            return size.type
        return AnyType(TypeOfAny.special_form) if size == DYNAMIC else LiteralType(size, integer)

    return TupleType(list(map(dimension, shape)), fallback)
