"""Values, their static kinds, and what may stand for one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from types import GenericAlias
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, cast

from typing_extensions import TypeVar

from opbuild._codecs.base import MAX_ITEMS, check_count
from opbuild._errors import BuildError, Mismatch, blame, expects, shorten
from opbuild._host.bindings import ir
from opbuild._host.lifetime import is_erased
from opbuild._ops.results import hand_out
from opbuild._static.annotations import TypeLike, as_concrete
from opbuild._static.attributes import ListOf

TensorKind: TypeAlias = ir.RankedTensorType | ir.UnrankedTensorType
MemRefKind: TypeAlias = ir.MemRefType | ir.UnrankedMemRefType
VectorKind: TypeAlias = ir.VectorType
IndexKind: TypeAlias = ir.IndexType
IntegerKind: TypeAlias = ir.IntegerType
FloatKind: TypeAlias = ir.FloatType
OtherKind: TypeAlias = ir.ComplexType | ir.TupleType | ir.NoneType | ir.FunctionType | ir.OpaqueType

Kind_co = TypeVar("Kind_co", bound=ir.Type, covariant=True, default=Any)
_Kind = TypeVar("_Kind", bound=ir.Type, default=Any)
Element = TypeVar("Element", default=Any)
Shape = TypeVar("Shape", default=Any)

if TYPE_CHECKING:
    TensorValue: TypeAlias = ir.Value[TensorKind]
    MemRefValue: TypeAlias = ir.Value[MemRefKind]
    VectorValue: TypeAlias = ir.Value[VectorKind]
    IndexValue: TypeAlias = ir.Value[IndexKind]
    IntegerValue: TypeAlias = ir.Value[IntegerKind]
    FloatValue: TypeAlias = ir.Value[FloatKind]
else:
    # MLIR 19's Value can't be subscripted, which `typing.get_type_hints` would do again for a `GenericAlias`.
    _Alias = type(Generic[Element])
    TensorValue, MemRefValue, VectorValue, IndexValue, IntegerValue, FloatValue = (
        _Alias(ir.Value, (kind,)) for kind in (TensorKind, MemRefKind, VectorKind, IndexKind, IntegerKind, FloatKind)
    )


class Handle:
    """A reference to an op that keeps the op's module alive, and knows when opbuild has erased the op."""

    __slots__ = ("_keep", "_operation", "_results")

    _operation: ir.Operation
    _keep: object
    _results: tuple[ir.Value, ...] | None

    @property
    def operation(self) -> ir.Operation:
        """The bindings' own op."""
        if is_erased(self._operation):
            raise BuildError(f"{self._operation.name} was erased, so its view can't be used any more")
        return self._operation

    def _all_results(self) -> tuple[ir.Value, ...]:
        # The same objects each time, since an insertion point remembers values by identity.
        if self._results is None:
            self._results = tuple([hand_out(each, self._keep) for each in self._operation.results])
        return self._results


if TYPE_CHECKING:

    class OneResult(
        Handle,
        ir._Source[
            ir.Value[Kind_co, Element, Shape],
            ir._Container[Any, Element, Element, Shape],
            ir.Value[Kind_co, Element, Shape],
        ],
        ir._Container[Kind_co, Element, Element, Shape],
        Generic[Kind_co, Element, Shape],
    ):
        @property
        def result(self) -> ir.Value[Kind_co, Element, Shape]: ...

    Operand: TypeAlias = ir.Value[_Kind, Element, Shape] | OneResult[_Kind, Element, Shape]
else:

    class OneResult(Handle, Generic[Kind_co, Element, Shape]):
        """A handle that may stand for its op's result."""

        __slots__ = ()

    class Operand:
        """The annotation of a value, or of the view of an op with one result."""

        # Python 3.13.0 fails on an alias from `typing` whose subscript leaves out parameters that have defaults.
        __class_getitem__ = classmethod(GenericAlias)


Size: TypeAlias = int | Operand[IndexKind]

HOLDERS = (Handle, ir.Operation, ir.OpView)
VALUES = (ir.Value, *HOLDERS)


def results_of(holder: Handle | ir.Operation | ir.OpView) -> tuple[ir.Value, ...]:
    return holder._all_results() if isinstance(holder, Handle) else tuple(holder.operation.results)


def as_value(thing: object) -> ir.Value:
    """The value that an operand stands for: itself, or the sole result of an op."""
    if isinstance(thing, ir.Value):
        return thing
    if not isinstance(thing, HOLDERS):
        raise wrong("a value", thing)
    results = results_of(thing)
    if len(results) != 1:
        raise Mismatch(f"expects a value, got {thing.operation.name}, which has {len(results)} results")
    return results[0]


def is_sequence(thing: object) -> bool:
    """The bindings' lists count, though they don't register as sequences. Text doesn't."""
    kind = type(thing)
    listed = isinstance(thing, Sequence) or (kind.__name__.endswith("List") and "_mlir" in kind.__module__)
    return listed and not isinstance(thing, str | bytes)


def as_sequence(thing: object, expected: str) -> tuple[object, ...]:
    if type(thing) is tuple:
        return thing
    if type(thing) is list:
        return tuple(thing)
    if not is_sequence(thing):
        raise wrong(expected, thing)
    if isinstance(thing, range):
        check_count(len(thing[: MAX_ITEMS + 1]))
    return tuple(cast("Iterable[object]", thing))


def wrong(expected: str, thing: object) -> Mismatch:
    """The refusal of an argument of the wrong class."""
    if isinstance(thing, Handle):
        return Mismatch(f"expects {expected}, got a view of {thing._operation.name}")
    if hasattr(thing, "_set") and callable(getattr(thing, "build", None)):
        return Mismatch(f"expects {expected}, got a builder: call its build()")
    if expected == "a value" and hasattr(thing, "__array_interface__") and getattr(thing, "ndim", 0) > 0:
        return Mismatch("expects a value, got a NumPy array: make one with arith.constant")
    if expected == "a type" and getattr(type(thing), "_sigil", None) == "!":
        return Mismatch(f"expects a type, got {shorten(thing)}: pass its `.type`")
    return expects(expected, thing)


def flatten(thing: object, depth: int = 0) -> list[ir.Value]:
    """The values in a value, an op, or nested sequences of them. None stands for no value."""
    if isinstance(thing, ir.Value):
        return [thing]
    if thing is None:
        return []
    if isinstance(thing, OperatorResult):
        thing = thing.result
    if isinstance(thing, HOLDERS):
        return list(results_of(thing))
    if depth > 16:
        raise Mismatch("expects values, got lists nested more than 16 deep")
    members: Iterable[object] = as_sequence(thing, "a value, a view, a list of them or None")
    return [value for member in members for value in flatten(member, depth + 1)]


class OperatorResult:
    """The values that a region's body, a function or a rewrite pattern returned, as one flat list."""

    __slots__ = ("result",)

    def __init__(self, result: Sequence[ir.Value]) -> None:
        self.result: list[ir.Value] = list(result)

    @classmethod
    def of(cls, returned: Yield) -> OperatorResult:
        """Flatten a value, a view, or lists and tuples of them. Members that are None are dropped."""
        with blame("OperatorResult.of"):
            return cls(flatten(returned))


_Yielded: TypeAlias = ir.Value | Handle | ir.Operation | ir.OpView | OperatorResult
if TYPE_CHECKING:
    Yield: TypeAlias = _Yielded | ListOf["Yield"] | None
else:  # A forward reference would be looked up in the user's module.
    Yield = _Yielded | Sequence | None


class Region:
    """A region in explicit form: `Region()` has no blocks, and `Region(types, body)` states its arguments' types.

    The body is called with the entry block's arguments, and may call `opbuild.add_block` for further blocks.
    """

    __slots__ = ("_argument_types", "_body")

    def __init__(
        self, argument_types: Sequence[TypeLike] | None = None, body: Callable[..., Yield] | None = None
    ) -> None:
        with blame("Region: argument_types"):
            self._argument_types = None if argument_types is None else as_types(argument_types)
        if body is not None and not callable(body):
            raise BuildError(f"Region: body {expects('a function', body)}")
        self._body = body


Body: TypeAlias = Callable[..., Yield] | Region | ir.Region


def as_type(thing: object) -> ir.Type:
    """A type, or the one that an annotation stands for in the active Context."""
    if isinstance(thing, ir.Type):
        return thing
    if not isinstance(concrete := as_concrete(thing), ir.Type):
        raise wrong("a type", thing)
    return concrete


def as_types(things: object) -> tuple[ir.Type, ...]:
    return tuple(map(as_type, as_sequence(things, "a list of types")))


class Copied(Region):
    """Stands for a copy of another op's region, which `to_builder()` or a setter was given."""

    __slots__ = ("_source", "_view")

    def __init__(self, source: ir.Region, view: Handle | ir.OpView | ir.Operation) -> None:
        super().__init__()
        self._source, self._view = source, view
