"""The annotations that state a value's element type and shape, and what they mean at run time.

To a checker, each is `ir.Value[kind, element, shape]`:

    F32                             ir.Value[FloatType, f32, tuple[()]]
    Tensor[F32, Batch, Literal[8]]  ir.Value[TensorKind, F32, tuple[Batch, Literal[8]]]

The element and the shape are invariant and default to Any, so precise and loose values mix in both directions.
"""

from __future__ import annotations

import sys
import typing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Literal, Protocol, TypeAlias, TypeVar, TypeVarTuple

from opbuild._errors import Mismatch, shorten
from opbuild._host.bindings import active_context, ir
from opbuild._shapes.sizes import DYNAMIC, Named

_Element = TypeVar("_Element")
_Sizes = TypeVarTuple("_Sizes")

if TYPE_CHECKING:
    from opbuild._static.scalars import BF16 as BF16
    from opbuild._static.scalars import F16 as F16
    from opbuild._static.scalars import F32 as F32
    from opbuild._static.scalars import F64 as F64
    from opbuild._static.scalars import I1 as I1
    from opbuild._static.scalars import I8 as I8
    from opbuild._static.scalars import I16 as I16
    from opbuild._static.scalars import I32 as I32
    from opbuild._static.scalars import I64 as I64
    from opbuild._static.scalars import Index as Index

    Tensor: TypeAlias = ir.Value[ir.RankedTensorType | ir.UnrankedTensorType, _Element, tuple[*_Sizes]]
    MemRef: TypeAlias = ir.Value[ir.MemRefType | ir.UnrankedMemRefType, _Element, tuple[*_Sizes]]
    Vector: TypeAlias = ir.Value[ir.VectorType, _Element, tuple[*_Sizes]]


class _Annotation:
    def __new__(cls, *arguments: object) -> _Annotation:
        raise TypeError(f"{cls.__name__} is an annotation; `opbuild.narrow` gives a value that static type")


if not TYPE_CHECKING:

    def _scalar(name: str) -> type:
        return type(name, (_Annotation,), {"__module__": "opbuild", "__doc__": f"A value of the type {name.lower()}."})

    F16, BF16, F32, F64 = map(_scalar, ("F16", "BF16", "F32", "F64"))
    I1, I8, I16, I32, I64, Index = map(_scalar, ("I1", "I8", "I16", "I32", "I64", "Index"))

    class Tensor(_Annotation, Generic[_Element, *_Sizes]):
        """A tensor value, with its element type and its dimensions: `Tensor[F32, Batch, Literal[8]]`."""

        __module__ = "opbuild"

    class MemRef(_Annotation, Generic[_Element, *_Sizes]):
        """A memref value, with its element type and its dimensions: `MemRef[F32, Batch, Literal[8]]`."""

        __module__ = "opbuild"

    class Vector(_Annotation, Generic[_Element, *_Sizes]):
        """A vector value, with its element type and its dimensions: `Vector[F32, Literal[4]]`."""

        __module__ = "opbuild"


class _HasDType(Protocol):
    """A NumPy scalar, whose class stands for a dtype."""

    @property
    def dtype(self) -> object: ...


class _DType(Protocol):
    @property
    def isnative(self) -> bool: ...


TypeLike: TypeAlias = ir.Type | type[ir.Value]
DTypeLike: TypeAlias = _DType | type[_HasDType]

_SHAPED: dict[str, tuple[type[ir.ShapedType], ...]] = {
    "tensor": (ir.RankedTensorType, ir.UnrankedTensorType),
    "memref": (ir.MemRefType, ir.UnrankedMemRefType),
    "vector": (ir.VectorType,),
}


@dataclass(frozen=True)
class Pattern:
    """What an annotation says of a type. None stands for a part that it leaves open."""

    name: str
    """As MLIR spells it: "f32", "tensor"."""
    element: Pattern | None = None
    sizes: tuple[int | None, ...] | None = ()
    """DYNAMIC stands for a named dimension."""

    def __str__(self) -> str:
        if self.name not in _SHAPED:
            return self.name
        sizes = ["..."] if self.sizes is None else [{None: "_", DYNAMIC: "?"}.get(size, size) for size in self.sizes]
        return f"{self.name}<{''.join(f'{size}x' for size in sizes)}{self.element or '_'}>"

    def to_type(self) -> ir.Type:
        """The one type that it stands for, in the active Context."""
        if part := self._open_part():
            raise Mismatch(f"expects a whole type, got an annotation that leaves {part} open: {self}")
        if active_context() is None:
            raise Mismatch(f"needs an active Context to make {self}: call it inside `with opbuild.module():`")
        try:
            return ir.Type.parse(str(self))
        except ir.MLIRError as error:
            reasons = "; ".join(entry.message for entry in error.error_diagnostics)
            raise Mismatch(f"got an annotation for {shorten(self)}, which is no type: {reasons}") from None

    def _open_part(self) -> str | None:
        if self.sizes is None:
            return "the rank"
        if None in self.sizes:
            return f"dimension {self.sizes.index(None)}"
        if self.element is None:
            return "the element type" if self.name in _SHAPED else None
        return self.element._open_part()

    def matches(self, type: ir.Type) -> bool:
        """An annotation says nothing of a layout, a memory space or an encoding, so any will do."""
        if self.name not in _SHAPED:
            return str(type) == self.name
        shaped = type.maybe_downcast()
        if not isinstance(shaped, _SHAPED[self.name]):
            return False
        if self.element is not None and not self.element.matches(shaped.element_type):
            return False
        if self.sizes is None:
            return True
        if not shaped.has_rank or shaped.rank != len(self.sizes):
            return False
        scalable = shaped.scalable_dims if isinstance(shaped, ir.VectorType) else [False] * shaped.rank
        actual = (DYNAMIC if scaled else size for size, scaled in zip(shaped.shape, scalable, strict=True))
        return all(wanted in (None, size) for wanted, size in zip(self.sizes, actual, strict=True))


def is_annotation(thing: object) -> bool:
    """Whether the thing is `F32`, `Tensor[...]` or the like."""
    bare = _bare(thing)
    origin = typing.get_origin(bare) or bare
    return isinstance(origin, type) and issubclass(origin, _Annotation)


def is_dtype(thing: object) -> bool:
    """Whether the thing is a NumPy dtype, or a class such as `numpy.float32`. It doesn't import NumPy."""
    numpy = sys.modules.get("numpy")
    return numpy is not None and (isinstance(thing, numpy.dtype) or numpy.generic in getattr(thing, "__mro__", ()))


def pattern_of(annotation: object) -> Pattern:
    """Read anything for which `is_annotation` holds."""
    annotation = _bare(annotation)
    origin: Any = typing.get_origin(annotation) or annotation
    name = origin.__name__.lower()
    if name not in _SHAPED:
        return Pattern(name)
    if origin is annotation:
        return Pattern(name, None, None)
    element, *sizes = map(_bare, typing.get_args(annotation))
    if not (is_annotation(element) or _is_open(element) or element is ir.Value):
        raise Mismatch(f"expects an element such as F32 first in {origin.__name__}[...], got {shorten(element)}")
    inner = pattern_of(element) if is_annotation(element) else None
    if any(_is_unpacked(size) for size in sizes):
        return Pattern(name, inner, None)
    return Pattern(name, inner, tuple(map(_size, sizes)))


def as_concrete(thing: object) -> object:
    """The type that an annotation stands for. Anything else is left as it is."""
    return pattern_of(thing).to_type() if not isinstance(thing, ir.Type) and is_annotation(thing) else thing


def _size(dimension: object) -> int | None:
    if _is_open(dimension):
        return None
    if typing.get_origin(dimension) is Literal:
        size, *others = typing.get_args(dimension)
        if not others and type(size) is int and 0 <= size < 2**63:
            return size
    base = dimension
    while isinstance(base, typing.NewType):
        base = base.__supertype__
    if base is int:
        return Named(dimension.__name__) if isinstance(dimension, typing.NewType) else DYNAMIC
    advice = f": write Literal[{dimension}]" if type(dimension) is int and dimension >= 0 else ""
    raise Mismatch(
        f"expects each dimension to be a Literal of one size or a NewType of int, got {shorten(dimension)}{advice}"
    )


def _is_open(part: object) -> bool:
    return part is Any or isinstance(part, TypeVar)


def _is_unpacked(part: object) -> bool:
    return getattr(part, "__unpacked__", False) or getattr(typing.get_origin(part), "_name", None) == "Unpack"


def _is_alias(thing: object) -> bool:
    """Whether a `type` statement made the thing, or the generic alias that it subscripts."""
    return type(typing.get_origin(thing) or thing).__name__ == "TypeAliasType"


def _bare(annotation: Any) -> object:
    """An annotation without the `Annotated` and the aliases around it."""
    if typing.get_origin(annotation) is typing.Annotated:
        return _bare(annotation.__origin__)
    if not _is_alias(annotation):
        return annotation
    value = annotation.__value__
    given = dict(zip(annotation.__type_params__, typing.get_args(annotation), strict=False))
    return _bare(value[tuple(given.get(each, each) for each in value.__parameters__)] if given else value)
