"""`opbuild.function`: a `func.func` from a Python function, and a `func.call` from calling it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Generic, Literal, ParamSpec, Protocol, TypeAlias, TypeVar, cast, overload

from opbuild._api.module import to_attributes
from opbuild._api.view import View
from opbuild._build.bodies import FunctionBody
from opbuild._build.calls import call
from opbuild._build.operation import build
from opbuild._build.regions import yielded_types
from opbuild._build.site import site_at
from opbuild._errors import BuildError, DuplicateFieldError, Mismatch, VerificationError, blame, shorten
from opbuild._host.bindings import ir
from opbuild._host.diagnostics import place_of
from opbuild._host.structure import last_of
from opbuild._ops import registry
from opbuild._ops.fields import Pairs
from opbuild._ops.values import HOLDERS, Handle, Operand, Yield, as_types, as_value, wrong
from opbuild._queries import symbols
from opbuild._static import named_sizes
from opbuild._static.annotations import TypeLike, is_annotation
from opbuild._static.attributes import AnyAttribute, ListOf
from opbuild._static.hints import Hints
from opbuild._static.hints import signature as python_signature

_P = ParamSpec("_P")
_R_co = TypeVar("_R_co", covariant=True)
_R = TypeVar("_R", bound="ir.Value | tuple[ir.Value, ...] | None")
# A type variable in each overload keeps mypy from calling them ambiguous, and giving Any, for a plain ir.Value.
_One = TypeVar("_One", bound=Operand)
_Several = TypeVar("_Several", bound=ListOf[Yield])
_Other = TypeVar("_Other", bound=Yield)
_Code = TypeVar("_Code")
_Code_co = TypeVar("_Code_co", covariant=True)
_NoResult = TypeVar("_NoResult", bound=ir.Type)
_NoCode = TypeVar("_NoCode", bound=ir.Type)
_Shape: TypeAlias = Literal["none", "value", "tuple"]


class Function(Handle, Generic[_P, _R_co]):
    """A `func.func` that `opbuild.function` built. Calling it builds a `func.call` and returns its results."""

    __slots__ = ("_body", "_name", "_shape")

    _body: Callable[..., object]
    _name: str
    _shape: _Shape

    def __init__(self) -> None:
        raise BuildError("Function can't be made directly: decorate a function with `@opbuild.function(...)`")

    def __call__(self, *args: _P.args, **kwargs: _P.kwargs) -> _R_co:
        subject = f"func.call of {self._name}"
        try:
            arguments = python_signature(self._body, follow_wrapped=False).bind(*args, **kwargs).args
        except TypeError as error:
            raise BuildError(f"{subject}: {error}") from None
        signature = symbols.signature_of(self.operation)
        inputs = list(signature.inputs)
        if len(arguments) != len(inputs):
            raise BuildError(f"{subject}: expects {len(inputs)} arguments, got {len(arguments)}")
        for position, (argument, expected) in enumerate(zip(arguments, inputs, strict=True)):
            with blame(f"{subject}: argument {position}"):
                if (given := as_value(argument).type) != expected:
                    raise Mismatch(f"expects {expected}, got {given}")
        if symbols.table_of(site_at(None, subject).block.owner.operation) != symbols.table_of(self.operation):
            raise BuildError(f"{subject}: the function is in another module")
        fields = {"callee": self._name, "operands": arguments, "results": list(signature.results)}
        results: tuple[ir.Value, ...] = call("func.call", None, None, **fields)
        return cast("_R_co", results if self._shape == "tuple" else results[0] if self._shape == "value" else None)


class _Decorator(Protocol):
    @overload
    def __call__(self, body: Callable[_P, _R], /) -> Function[_P, _R]: ...  # type: ignore[overload-overlap]  # the first that fits
    @overload
    def __call__(self, body: Callable[_P, _One], /) -> Function[_P, ir.Value]: ...
    @overload
    def __call__(self, body: Callable[_P, _Several], /) -> Function[_P, tuple[ir.Value, ...]]: ...
    @overload  # How many results any other op has is known only at run time.
    def __call__(self, body: Callable[_P, _Other], /) -> Function[_P, Any]: ...


class _Definition(Protocol[_P, _R_co, _Code_co]):
    """A Python function."""

    @property
    def __code__(self) -> _Code_co: ...
    def __call__(self, *args: _P.args, **kwargs: _P.kwargs) -> _R_co: ...


# Both overloads take the same union, since mypy would otherwise give Any for one argument that is Any. No function
# fits the first, whose result and `__code__` would have to be types, and no type reaches the second.
@overload
def function(  # type: ignore[overload-overlap]  # as above
    *argument_types: TypeLike | _Definition[_P, _NoResult, _NoCode],
    name: str | None = None,
    visibility: Literal["public", "private", "nested"] | None = None,
    attributes: Mapping[str, AnyAttribute] | None = None,
    loc: ir.Location | None = None,
    ip: ir.InsertionPoint | None = None,
) -> _Decorator: ...
@overload
def function(
    body: TypeLike | _Definition[_P, _R, _Code],
    /,
    *,
    name: str | None = None,
    visibility: Literal["public", "private", "nested"] | None = None,
    attributes: Mapping[str, AnyAttribute] | None = None,
    loc: ir.Location | None = None,
    ip: ir.InsertionPoint | None = None,
) -> Function[_P, _R]: ...
def function(
    *argument_types: object,
    name: str | None = None,
    visibility: Literal["public", "private", "nested"] | None = None,
    attributes: Mapping[str, AnyAttribute] | None = None,
    loc: ir.Location | None = None,
    ip: ir.InsertionPoint | None = None,
) -> object:
    """Build a `func.func` at once from the decorated function, which gets the arguments and returns the results.

    With no parentheses, the arguments' types are those of its annotations, such as `Tensor[F32, Literal[8]]`. Any
    such annotation must agree with the types that are given, and with what the function returns.

    The symbol is the Python function's name, unless `name` gives another.
    """
    bare = len(argument_types) == 1 and callable(argument_types[0]) and not is_annotation(argument_types[0])
    bare = bare and not isinstance(argument_types[0], type)
    with blame("function: argument_types"):
        stated = () if bare else as_types(argument_types)

    def decorate(body: Callable[..., object]) -> Function[Any, Any]:
        if not callable(body):
            raise BuildError(f"function: {wrong('a function', body)}")
        symbol = getattr(body, "__name__", None) if name is None else name
        if symbol is None:
            raise BuildError("function: the body has no __name__, so it needs name=")
        given = {"sym_name": symbol} | ({} if visibility is None else {"sym_visibility": visibility})
        hints = Hints(body, f"func.func: {symbol}")
        hints.check_arguments(stated)
        with site_at(ip, "func.func").caches.context, blame("func.func: attributes"):
            types, named = hints.argument_types() if bare else stated, to_attributes(attributes)
        if taken := sorted(named.keys() & {*given, "function_type"}):
            raise DuplicateFieldError(f"func.func: attributes has {taken[0]}, which `function` sets itself")
        with named_sizes.of_parameters(symbol, declared := hints.named_sizes()):
            made = _build(body, types, partial(hints.check_results, strict=bare), given, named, loc, ip)
        named_sizes.record(made.operation, declared)
        return made

    return decorate(cast("Callable[..., object]", argument_types[0])) if bare else decorate


def _build(
    body: Callable[..., object],
    types: Sequence[ir.Type],
    check_results: Callable[[Sequence[ir.Type], object], None],
    fields: Mapping[str, object],
    attributes: dict[str, ir.Attribute],
    loc: ir.Location | None,
    ip: ir.InsertionPoint | None,
) -> Function[Any, Any]:
    spec, context = registry.require("func.func"), site_at(ip, "func.func").caches.context
    if any(type.context is not context for type in types):
        raise BuildError(f"func.func: an argument type of {fields['sym_name']} belongs to another Context")
    made: Function[Any, Any] = Function.__new__(Function)

    def state_results(operation: ir.Operation, returned: object) -> None:
        results = yielded_types(operation.regions[0], "func.return")
        if len(operation.regions[0].blocks) > 1:
            _check_blocks(operation, f"func.func: {fields['sym_name']}")
        check_results(results, returned)
        signature = ir.FunctionType.get(list(types), results, context)
        operation.attributes["function_type"] = ir.TypeAttr.get(signature, context)
        several = len(results) > 1 or not isinstance(returned, (ir.Value, *HOLDERS, type(None)))
        made._shape = "tuple" if several else "value" if results else "none"

    region = FunctionBody(types, cast("Callable[..., Yield]", body))
    region.amend, region.subject = state_results, f"func.func: the body of {fields['sym_name']}"
    given = {**fields, "function_type": ir.FunctionType.get(list(types), [], context)}
    slots = [*(given.get(field.name) for field in spec.attributes), Pairs(attributes.items()) or None]
    view: View = build(spec, slots, loc, ip, [region], True)
    made._operation, made._keep, made._results = view._operation, view._keep, ()
    made._name, made._body = view._get("sym_name"), body
    return made


def _check_blocks(function: ir.Operation, subject: str) -> None:
    """MLIR would speak of blocks and of a return that opbuild made, and that the user never saw."""
    returns = []
    for number, block in enumerate(blocks := function.regions[0].blocks):
        last = last_of(block)
        spec = None if last is None else registry.find(last.name)
        if last is None or (spec is not None and "terminator" not in spec.traits):
            which = f"block {number} of those that add_block made" if number else "its first block"
            state = "is empty" if last is None else f"stops after this {last.name}"
            advice = "end it with a branch, such as cf.br, or with func.return_"
            raise VerificationError(f"{place_of((last or function).location)}{subject}: {which} {state}: {advice}")
        if last.name == "func.return":
            is_implied = number == len(blocks) - 1 and last.location == function.location
            returns.append((last, is_implied, f"({shorten(', '.join(str(each.type) for each in last.operands))})"))
    for last, is_implied, types in returns[1:]:
        if [each.type for each in last.operands] != [each.type for each in returns[0][0].operands]:
            this = "the Python function, whose result ends the last block," if is_implied else "this func.return_"
            first = f"the func.return_ at {place_of(returns[0][0].location).removesuffix(': ') or 'the start'}"
            complaint = f"{this} returns {types}, but {first} returns {returns[0][2]}"
            raise VerificationError(f"{place_of(last.location)}{subject}: {complaint}")
