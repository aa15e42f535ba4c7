"""Reads IR: the view of an op, the ops under a root, the op that made a value, and a constant's Python value."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache
from types import UnionType
from typing import Any, TypeAlias, TypeVar, Union, cast, get_args, get_origin, overload

from opbuild._api.untyped import UntypedOperation
from opbuild._api.view import View, interface_classes
from opbuild._codecs import resources
from opbuild._codecs.reading import PythonValue, python_value
from opbuild._dialect_types.classes import AttributeView, TypeView, view_of
from opbuild._errors import BuildError, Mismatch, blame
from opbuild._host import structure
from opbuild._host.bindings import ir, replace_casters
from opbuild._host.lifetime import is_erased, is_live
from opbuild._ops import registry
from opbuild._ops.values import HOLDERS, Handle, Operand, as_value, wrong
from opbuild._queries.roles import Computed

# Naming NumPy's own class would have a checker read all of NumPy for every program, which doubles its time.
_Array: TypeAlias = Any
_View = TypeVar("_View", bound=View)
_Other = TypeVar("_Other", bound=View)

AnyOperation: TypeAlias = ir.Operation | ir.OpView | Handle
Root: TypeAlias = ir.Module | AnyOperation | ir.Block | ir.Region
Matcher: TypeAlias = Callable[[str], type[View] | None]

_Operation = TypeVar("_Operation", bound=ir.Module | AnyOperation)
_Type = TypeVar("_Type", bound=ir.Type)
_Attribute = TypeVar("_Attribute", bound=ir.Attribute)


# With type variables, an argument of type Any takes the first overload; with the classes themselves mypy gives Any.
@overload
def view(operation: _Operation) -> View: ...
@overload
def view(operation: _Type) -> TypeView: ...
@overload
def view(operation: _Attribute) -> AttributeView: ...
def view(operation: ir.Module | AnyOperation | ir.Type | ir.Attribute) -> object:
    """The view of an op, a type or an attribute, to use with `match` or `isinstance`.

    An op that has no schema gives an `UntypedOperation`, and such a type or attribute a view with no parameters.
    """
    if isinstance(operation, ir.Type | ir.Attribute):
        return view_of(operation)
    with blame("view: operation"):
        found = operation_of(operation)
    return class_of(found.name)._of(found, operation)


@overload
def walk(root: Root) -> Iterator[View]: ...
@overload
def walk(root: Root, kind: tuple[type[_View], type[_Other]]) -> Iterator[_View | _Other]: ...
@overload
def walk(root: Root, kind: type[_View] | tuple[type[_View], ...]) -> Iterator[_View]: ...
def walk(root: Root, kind: object = View) -> Iterator[View]:
    """The views of one kind in `root`, itself included, in the order in which the ops are printed.

    Ops may be built and erased meanwhile. An erased op is skipped, and so is one added to a block that was reached.
    """
    with blame("walk: root"):
        tops = operations_of(root)
    with blame("walk: kind"):
        match = matcher(kind)
    return (
        found._of(operation, root)
        for operation in structure.walk(*tops)
        if (found := match(operation.name)) and not is_erased(operation)
    )


@overload
def producer(value: Operand, kind: tuple[type[_View], type[_Other]]) -> _View | _Other | None: ...
@overload
def producer(value: Operand, kind: type[_View] | tuple[type[_View], ...]) -> _View | None: ...
def producer(value: Operand, kind: object) -> View | None:
    """The view of the op that defines a value. None for an op of another kind, and for a block argument."""
    with blame("producer: kind"):
        match = matcher(kind)
    with blame("producer: value"):
        operation = _definition(value)
    found = None if operation is None else match(operation.name)
    return None if operation is None or found is None else found._of(operation, value)


def constant_value(value: Operand | int | Computed) -> PythonValue | None:
    """The number, bool, string or nested lists that a constant op gives, or None if `value` is no such constant.

    An int stands for itself, so that each member of a list such as `mixed_sizes` can be read in one way.
    """
    if isinstance(value, int | Computed):
        return value if isinstance(value, int) else None
    with blame("constant_value: value"):
        stored = _constant(value)
        if resources.is_resource(stored):
            return resources.python_value(stored)
        return python_value(stored) if isinstance(stored, ir.Attribute) else stored


def constant_array(value: Operand) -> _Array | None:
    """What a constant op gives, as a read-only NumPy array, whether it is stored inline, as a splat or as a resource.

    None if `value` is no such constant, or if NumPy has no dtype for its elements.
    """
    from opbuild._codecs import ndarrays

    with blame("constant_array: value"):
        stored = _constant(value)
        return None if stored is None else ndarrays.from_constant(stored, as_value(value).type)


def _constant(value: object) -> ir.Attribute | complex | None:
    """The attribute that a constant op holds; for a complex number, whose attribute is a pair, the number."""
    operation = _definition(value)
    spec = None if operation is None else registry.find(operation.name)
    if operation is None or spec is None or "constant" not in spec.traits:
        return None
    replace_casters()
    attributes = operation.attributes
    stored = [attributes[key] for key in ("value", *(field.key for field in spec.attributes)) if key in attributes]
    if not stored:
        return None
    if isinstance(stored[0], ir.ArrayAttr) and isinstance(operation.result.type, ir.ComplexType):
        real, imaginary = (cast("float", python_value(part)) for part in stored[0])
        return complex(real, imaginary)
    return stored[0]


def _definition(operand: object) -> ir.Operation | None:
    value = as_value(operand)
    if is_erased(structure.holder_of(value)):
        raise Mismatch(f"got a value of type {value.type} whose op was erased")
    return structure.producer_of(value)


def class_of(name: str) -> type[View]:
    spec = registry.find(name)
    return UntypedOperation if spec is None else spec.view


def matcher(kind: object) -> Matcher:
    """From a view class, or a tuple or union of them, a function that gives the class for an op's name, if any."""
    several = get_args(kind) if get_origin(kind) in (Union, UnionType) else kind
    named: dict[str, type[View]] = {}
    bases: list[type[View]] = []
    for member in several if isinstance(several, tuple) and several else (kind,):
        if not isinstance(member, type) or not issubclass(member, View):
            raise _not_a_view_class(member)
        if spec := getattr(member, "_spec", None):
            named[spec.name] = member
        else:
            bases.append(member)
    if not bases:
        return named.get

    @cache
    def match(name: str) -> type[View] | None:
        return named.get(name) or next(filter(None, (_class_under(base, name) for base in bases)), None)

    return match


def _class_under(base: Any, name: str) -> type[View] | None:
    """The view class for an op's name, if it is under a base such as `View`, or has an interface."""
    found: type[View] | None = base._class_for(name) if base in interface_classes else class_of(name)
    return found if found is not None and issubclass(found, base) else None


def _not_a_view_class(thing: object) -> BuildError:
    expected = "a view class such as tensor.DimOperation"
    if isinstance(thing, type):
        return Mismatch(f"expects {expected}, got the class {thing.__module__}.{thing.__qualname__}")
    return wrong(expected, thing)


def operation_of(thing: object, expected: str = "an op or a view") -> ir.Operation:
    if not isinstance(thing, (ir.Module, *HOLDERS)):
        raise wrong(expected, thing)
    operation = thing.operation
    if not is_live(operation):
        raise Mismatch("got an op that was erased")
    return operation


def operations_of(root: object) -> list[ir.Operation]:
    """The outermost ops of a root."""
    if isinstance(root, ir.Block | ir.Region):
        operation_of((structure.owned(root) if isinstance(root, ir.Block) else root).owner)
        return [each.operation for block in ([root] if isinstance(root, ir.Block) else root) for each in block]
    return [operation_of(root, "a module, an op, a view, a block or a region")]
