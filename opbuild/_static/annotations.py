"""The annotations that state a value's element type and shape, and what they mean at run time.

To a checker, each is `ir.Value[kind, element, shape]`:

    F32                             ir.Value[FloatType, f32, tuple[()]]
    Tensor[F32, Batch, Literal[8]]  ir.Value[TensorKind, F32, tuple[Batch, Literal[8]]]

The element and the shape are invariant and default to Any, so precise and loose values mix in both directions.
"""

from __future__ import annotations

import operator
import sys
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Literal, Protocol, TypeAlias, TypeVar, TypeVarTuple, cast

from typing_extensions import TypeAliasType

from opbuild._errors import Mismatch, shorten
from opbuild._host.bindings import active_context, ir
from opbuild._shapes import algebra
from opbuild._shapes.algebra import DYNAMIC, OPEN, Named, is_named, is_static, is_vague, symbols
from opbuild._shapes.sizes import show_name
from opbuild._static import compounds

_Element = TypeVar("_Element")
_Sizes = TypeVarTuple("_Sizes")
_A = TypeVar("_A")
_B = TypeVar("_B")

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

    # The mypy plugin reads these two as the classes that they are at run time.
    Sum = TypeAliasType("Sum", Any, type_params=(_A, _B))
    Product = TypeAliasType("Product", Any, type_params=(_A, _B))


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

    Sum, Product = compounds.Sum, compounds.Product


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
_OPERATIONS: dict[object, Callable[..., int]] = {Sum: algebra.add, Product: algebra.multiply}


@dataclass(frozen=True)
class Pattern:
    """What an annotation says of a type."""

    name: str
    """As MLIR spells it: "f32", "tensor"."""
    element: Pattern | TypeVar | None = None
    """None leaves it open."""
    sizes: tuple[int, ...] = ()
    gap: tuple[int, object] | None = None
    """Where among the sizes any number of others may stand, and the type variable for those, if there is one."""

    @property
    def is_shaped(self) -> bool:
        return self.name in _SHAPED

    def __str__(self) -> str:
        if not self.is_shaped:
            return self.name
        sizes = ["_" if is_open(size) else size if is_static(size) else "?" for size in self.sizes]
        if self.gap is not None:
            sizes.insert(self.gap[0], "...")
        element = self.element if isinstance(self.element, Pattern) else "_"
        return f"{self.name}<{''.join(f'{size}x' for size in sizes)}{element}>"

    def spelt(self) -> str:
        """As the annotation is written, with its names."""
        if not self.is_shaped:
            return "Index" if self.name == "index" else self.name.upper()
        sizes = ["Any" if size is OPEN else "int" if is_vague(size) else show_name(size) for size in self.sizes]
        if self.gap is not None:
            sizes.insert(self.gap[0], "...")
        inner = self.element
        element = "Any" if inner is None else inner.spelt() if isinstance(inner, Pattern) else inner.__name__
        return f"{'MemRef' if self.name == 'memref' else self.name.title()}[{', '.join([element, *sizes])}]"

    def to_type(self) -> ir.Type:
        """The one type that it stands for, in the active Context."""
        if part := self.open_part():
            raise Mismatch(f"expects a whole type, got an annotation that leaves {part} open: {self}")
        if active_context() is None:
            raise Mismatch(f"needs an active Context to make {self}: call it inside `with opbuild.module():`")
        try:
            return ir.Type.parse(str(self))
        except ir.MLIRError as error:
            reasons = "; ".join(entry.message for entry in error.error_diagnostics)
            raise Mismatch(f"got an annotation for {shorten(self)}, which is no type: {reasons}") from None

    def open_part(self) -> str | None:
        """In words, the first thing that keeps it from being one type."""
        if self.gap is not None:
            return "the rank"
        if opened := [dimension for dimension, size in enumerate(self.sizes) if is_open(size)]:
            return f"dimension {opened[0]}"
        if not isinstance(self.element, Pattern):
            return "the element type" if self.is_shaped else None
        return self.element.open_part()

    def of_rank(self, rank: int) -> list[int]:
        """The sizes, with the gap filled. There are more or fewer than `rank` if it can't have that one."""
        if self.gap is None:
            return list(self.sizes)
        (position, variable), count = self.gap, rank - len(self.sizes)
        filling = [OPEN if variable is None else Named(f"{variable}[{n}]", (variable, n)) for n in range(count)]
        return [*self.sizes[:position], *filling, *self.sizes[position:]]

    def matches(self, type: ir.Type, may_be: Callable[[int, int], bool] = lambda name, size: False) -> bool:
        """An annotation says nothing of a layout, a memory space or an encoding, so any will do.

        `may_be` says whether a name may stand for a static size.
        """
        if not self.is_shaped:
            return str(type) == self.name
        shaped = type.maybe_downcast()
        if not isinstance(shaped, _SHAPED[self.name]):
            return False
        if isinstance(self.element, Pattern) and not self.element.matches(shaped.element_type, may_be):
            return False
        if not shaped.has_rank:
            return self.gap is not None and not self.sizes
        scalable = shaped.scalable_dims if isinstance(shaped, ir.VectorType) else [False] * shaped.rank
        actual = [DYNAMIC if scaled else size for size, scaled in zip(shaped.shape, scalable, strict=True)]
        return len(wanted := self.of_rank(len(actual))) == len(actual) and all(
            is_open(name) or name == size or (is_named(name) and may_be(name, size))
            for name, size in zip(wanted, actual, strict=True)
        )


def is_open(size: int) -> bool:
    """Whether an annotation's size may be static or dynamic, as one with a type variable in it may."""
    return size is OPEN or any(not isinstance(each.key, typing.NewType) for each in symbols(size))


def is_annotation(thing: object) -> bool:
    """Whether the thing is `F32`, `Tensor[...]` or the like."""
    plain = bare(thing)
    origin = typing.get_origin(plain) or plain
    return isinstance(origin, type) and issubclass(origin, _Annotation)


def is_dtype(thing: object) -> bool:
    """Whether the thing is a NumPy dtype, or a class such as `numpy.float32`. It doesn't import NumPy."""
    numpy = sys.modules.get("numpy")
    return numpy is not None and (isinstance(thing, numpy.dtype) or numpy.generic in getattr(thing, "__mro__", ()))


def pattern_of(annotation: object) -> Pattern:
    """Read anything for which `is_annotation` holds."""
    annotation = bare(annotation)
    origin: Any = typing.get_origin(annotation) or annotation
    name = origin.__name__.lower()
    if name not in _SHAPED:
        return Pattern(name)
    if origin is annotation:
        return Pattern(name, gap=(0, None))
    element, *sizes = map(bare, typing.get_args(annotation))
    if not (is_annotation(element) or _is_open(element) or (typing.get_origin(element) or element) is ir.Value):
        raise Mismatch(f"expects an element such as F32 first in {origin.__name__}[...], got {shorten(element)}")
    inner = pattern_of(element) if is_annotation(element) else element if isinstance(element, TypeVar) else None
    gaps = ((position, _variable_of(size)) for position, size in enumerate(sizes) if _is_unpacked(size))
    return Pattern(name, inner, tuple(_size(size) for size in sizes if not _is_unpacked(size)), next(gaps, None))


def as_concrete(thing: object) -> object:
    """The type that an annotation stands for. Anything else is left as it is."""
    return pattern_of(thing).to_type() if not isinstance(thing, ir.Type) and is_annotation(thing) else thing


def _size(dimension: object, least: int = 0) -> int:
    """Only a part of a sum or a product may be negative."""
    if _is_open(dimension):
        return Named(dimension.__name__, dimension) if isinstance(dimension, TypeVar) else OPEN
    if (operation := _OPERATIONS.get(typing.get_origin(dimension))) is not None:
        made = operation(*(_size(bare(each), 1 - 2**63) for each in typing.get_args(dimension)))
        if not is_static(made) or least <= made < 2**63:
            return made
    if typing.get_origin(dimension) is Literal:
        size, *others = typing.get_args(dimension)
        if not others and type(size) is int and least <= size < 2**63:
            return size
    base = dimension
    while isinstance(base, typing.NewType):
        base = base.__supertype__
    if base is int:
        return Named(dimension.__name__, dimension) if isinstance(dimension, typing.NewType) else DYNAMIC
    advice = f": write Literal[{dimension}]" if type(dimension) is int and dimension >= 0 else ""
    expected = "a Literal of one size, a NewType of int, or a Sum or a Product of two"
    raise Mismatch(f"expects each dimension to be {expected}, got {shorten(dimension)}{advice}")


def _is_open(part: object) -> bool:
    return part is Any or isinstance(part, TypeVar)


def _is_unpacked(part: object) -> bool:
    return getattr(part, "__unpacked__", False) or getattr(typing.get_origin(part), "_name", None) == "Unpack"


def _variable_of(unpacked: object) -> object:
    return next((each for each in typing.get_args(unpacked) if isinstance(each, TypeVarTuple)), None)


def _is_alias(thing: object) -> bool:
    """Whether a `type` statement made the thing, or the generic alias that it subscripts."""
    return type(typing.get_origin(thing) or thing).__name__ == "TypeAliasType"


def bare(annotation: Any) -> object:
    """An annotation without the `Annotated` and the aliases around it."""
    if typing.get_origin(annotation) is typing.Annotated:
        return bare(annotation.__origin__)
    if not _is_alias(annotation):
        return annotation
    value, arguments = annotation.__value__, typing.get_args(annotation)
    return bare(substituted(value, annotation.__type_params__, arguments) if arguments else value)


def substituted(annotation: object, parameters: Sequence[Any], arguments: tuple[object, ...]) -> object:
    """An annotation with arguments in the place of type parameters. Any other type variables in it stay."""
    # This has the parameters in their own order, whatever their order in the annotation, so `typing` can do the rest.
    both: Any = operator.getitem(cast("Any", typing.Tuple), (*map(_starred, parameters), annotation))  # noqa: UP006  # not an annotation
    others = map(_starred, both.__parameters__[len(parameters) :])
    return typing.get_args(both[(*arguments, *others)])[-1]


def _starred(parameter: Any) -> object:
    return typing.Unpack[parameter] if type(parameter) is TypeVarTuple else parameter
