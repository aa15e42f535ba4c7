"""Reads the element and the shape out of a value's static type, and writes them into one."""

from __future__ import annotations

from dataclasses import dataclass, replace

from mypy.maptype import map_instance_to_supertype
from mypy.types import (
    FunctionLike,
    Instance,
    ProperType,
    TupleType,
    Type,
    TypeType,
    UnpackType,
    flatten_nested_unions,
    get_proper_type,
)

from opbuild._plugin.dimensions import size_of
from opbuild._shapes.algebra import is_named, is_static
from opbuild._shapes.sizes import OPEN, Shape, show_name

# The classes whose three parameters are a kind, an element and a shape.
CARRIERS = ("mlir.ir.Value", "opbuild._ops.values.OneResult", "opbuild.Set")
_CONTAINERS = {"RankedTensorType": "tensor", "MemRefType": "memref", "VectorType": "vector"}
_ANNOTATIONS = {"tensor": "Tensor", "memref": "MemRef", "vector": "Vector"}
_ELEMENTS = "opbuild._static.scalars"


class Unseen(Exception):
    """The checker can't see something, so whatever depends on it stays open."""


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
        return OPEN if "Any" in (name := self.element_name) else name

    def of_rank(self, rank: int) -> Seen:
        """Itself, with this rank if it has none."""
        return self if self.sizes is not None else replace(self, sizes=[OPEN] * rank)

    def __str__(self) -> str:
        """As an annotation is written, but with bare numbers."""
        if self.container == "":
            return self.element_name
        sizes = ["..."] if self.sizes is None else map(_spelt, self.sizes)
        return f"{_ANNOTATIONS[self.container or 'tensor']}[{', '.join([self.element_name, *sizes])}]"

    @property
    def element_name(self) -> str:
        element = get_proper_type(self.element)
        if not isinstance(element, Instance):
            return "Any"
        if element.type.module_name != _ELEMENTS:
            return str(seen(element))
        return "Index" if element.type.name == "index" else element.type.name.upper()


def _spelt(size: int) -> str:
    return show_name(size) if is_static(size) or is_named(size) else "Any"


def members_of(type: Type) -> list[ProperType]:
    """Those of a union, or else the type alone."""
    return [get_proper_type(each) for each in flatten_nested_unions([type])]


def carried(type: Type | None) -> Instance | None:
    """A value, a view that stands for one or a builder's state, as the carrier that it derives from."""
    return base_of(type, *CARRIERS)


def base_of(type: Type | None, *names: str) -> Instance | None:
    """An instance as one of the first of its bases that has one of these full names."""
    if isinstance(type := get_proper_type(type), Instance):
        for base in type.type.mro:
            if base.fullname in names:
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
        sizes = list(map(size_of, shape.items))
    is_scalar = isinstance(element, Instance) and element.type.module_name == _ELEMENTS
    return Seen("" if is_scalar else _container(kind), element if known else None, sizes)


def annotated(type: Type) -> Type | None:
    """The value type that an annotation stands for, given the type of the expression `F32` or `types.f32()`."""
    type = get_proper_type(type)
    if isinstance(type, FunctionLike) and type.is_type_obj():
        type = get_proper_type(type.items[0].ret_type)
    elif isinstance(type, TypeType):
        type = type.item
    elif (exact := base_of(type, f"{_ELEMENTS}._Exact")) is not None:
        type = get_proper_type(exact.args[0])
    else:
        return None
    return type if seen(type).is_precise else None


def _container(kind: Type) -> str | None:
    found = {_CONTAINERS.get(member.type.name) for member in members_of(kind) if isinstance(member, Instance)} - {None}
    return found.pop() if len(found) == 1 else None
