"""Makes rules of an op's `infer`, `verify` and `fold`, whether they are methods or decorated functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice
from typing import Any, TypeAlias, TypeVar, cast

from opbuild._api.view import View
from opbuild._build import checks
from opbuild._errors import BuildError, Mismatch, VerificationError, blame, describe, shorten
from opbuild._host.bindings import ir
from opbuild._ops import rules
from opbuild._ops.draft import Draft
from opbuild._ops.fields import AttributeField, Field, OperandField
from opbuild._ops.results import hand_out
from opbuild._ops.spec import Spec
from opbuild._ops.values import Yield, as_type, flatten, is_sequence
from opbuild._static import hints
from opbuild._static.annotations import TypeLike

Inferred: TypeAlias = TypeLike | Sequence[TypeLike]
_Infer = TypeVar("_Infer", bound=Callable[[Any], Inferred])
_Verify = TypeVar("_Verify", bound=Callable[[Any], None])
_Fold = TypeVar("_Fold", bound=Callable[[Any], Yield])


class running:
    """Puts the name of an op or a type before a hook's own refusal."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if isinstance(error, BuildError) and not str(error).startswith(f"{self.name}: "):
            error.args = (f"{self.name}: {error}",)


class _Early(View):
    """An op before it exists, whose fields are read from its draft."""

    __slots__ = ()

    def __init_subclass__(cls) -> None:
        """Such a class is no new kind of op, so the op's own bases aren't told of it."""

    @property
    def operation(self) -> ir.Operation:
        raise BuildError(
            f"{self._spec.name}: the op doesn't exist yet, so only its operands and attributes can be read"
        )

    def _attribute(self, field: AttributeField) -> ir.Attribute | None:
        found = cast("Draft", self._keep).attributes.get(field.key)
        return None if found is None else found.maybe_downcast()

    def _members(self, field: Field) -> list[Any]:
        if not isinstance(field, OperandField):
            return super()._members(field)
        draft, operands = cast("Draft", self._keep), self._spec.operands
        start = sum([len(draft.typed.get(each.name, ())) for each in operands[: operands.index(field)]])
        return [*map(hand_out, draft.operands[start : start + len(draft.typed.get(field.name, ()))])]

    def _shaped(self, field: Field, members: list[Any]) -> object:
        if isinstance(field, OperandField) and field.sizes_attribute:
            sizes, remaining = cast("Draft", self._keep).attributes[field.sizes_attribute], iter(members)
            return [list(islice(remaining, size)) for size in ir.DenseI32ArrayAttr(sizes)]
        return super()._shaped(field, members)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of a {self._spec.name} that is being built>"

    __str__ = __repr__


@cache
def _early_class(spec: Spec) -> Any:
    view = spec.view
    return type(view.__name__, (_Early, view), {"__slots__": (), "__module__": view.__module__})


def early(draft: Draft) -> Any:
    return _early_class(draft.spec)._of(None, draft)


def types_of(given: object) -> list[ir.Type]:
    return [*map(as_type, cast("Sequence[object]", given))] if is_sequence(given) else [as_type(given)]


def attach_infer(spec: Spec, hook: Callable[[Any], object]) -> None:
    if "result_segments" in spec.traits:
        names = " and ".join(field.name for field in spec.results if field.arity != "single")
        raise Mismatch(f"can't infer {names}, since one list of types doesn't say how many each has")

    def result_types(draft: Draft) -> list[ir.Type]:
        with running(spec.name):
            returned = hook(early(draft))
        with blame(f"{spec.name}: infer"):
            types = types_of(returned)
        _give(draft, _shares(spec, types))
        return types

    rules.attach(spec, "checked_result", result_types)


def _shares(spec: Spec, types: list[ir.Type]) -> list[list[ir.Type]]:
    """The types of each result. Those that are optional or lists have equally many."""
    flexible = [field.arity for field in spec.results if field.arity != "single"]
    spare = len(types) - len(spec.results) + len(flexible)
    each = spare // max(len(flexible), 1)
    if spare < 0 or each * len(flexible) != spare or (each > 1 and "optional" in flexible):
        names = ", ".join(field.name for field in spec.results)
        raise BuildError(f"{spec.name}: infer expects to give a type for each of ({names}), got {describe(types)}")
    remaining = iter(types)
    return [list(islice(remaining, 1 if field.arity == "single" else each)) for field in spec.results]


def _give(draft: Draft, shares: list[list[ir.Type]]) -> None:
    """Hold the stated results to the inferred types, and the others to all that a stated one would have to meet."""
    spec = draft.spec
    left_out = [field for field in spec.results if field.name not in draft.typed]
    is_stated = len(left_out) < len(spec.results) and all(field.arity == "optional" for field in left_out)
    for field, share in zip(spec.results, shares, strict=True):
        if field in left_out and not is_stated:
            with blame(field.subject):
                for each in share:
                    field.constraint.check(each)
            draft.typed[field.name] = share
        elif (stated := draft.types(field.name)) != share:
            expected, got = (shorten(", ".join(map(str, each))) or "no type" for each in (share, stated))
            raise VerificationError(f"{field.subject} expects {expected}, as inferred, got {got}")
    if left_out and not is_stated:
        checks.same_types(draft, draft.place.context.is_registered_operation(spec.name))
        for check in rules.of(spec).checks:
            draft.apply(check)


def run_verify(name: str, hook: Callable[[Any], object], view: object) -> None:
    with running(name):
        if (returned := hook(view)) is not None:
            raise BuildError(f"verify must raise a VerificationError or return None, got {describe(returned)}")


def attach_verify(spec: Spec, hook: Callable[[Any], object]) -> None:
    rules.attach(spec, "verifies", lambda operation: run_verify(spec.name, hook, spec.view._of(operation, None)))


def attach_fold(spec: Spec, hook: Callable[[Any], object]) -> None:
    def fold(operation: ir.Operation) -> list[ir.Value] | None:
        if (returned := hook(spec.view._of(operation, None))) is None:
            return None
        with blame(f"{spec.name}: fold returned what can't stand for its results: it"):
            return flatten(returned)

    rules.attach(spec, "fold", fold)


def _specs_of(hook: Callable[..., object], decorator: str) -> list[Spec]:
    """Those of the view classes in the annotation of a function's one parameter."""
    with blame(f"define.{decorator}: {getattr(hook, '__name__', describe(hook))}"):
        parameters = list(hints.signature(hook).parameters.values()) if callable(hook) else []
        if not parameters or any(each.default is each.empty for each in parameters[1:]):
            raise Mismatch("expects to be a function of one parameter, the op")
        annotation: Any = hints.resolve(parameters[0].annotation, hook)
        if isinstance(annotation, hints.Unreadable):
            raise Mismatch(f"has the annotation {annotation.text}, which can't be evaluated: {annotation.error}")
        kinds = annotation.__args__ if hints.is_union(annotation) else [annotation]
        if not all(isinstance(each, type) and issubclass(each, View) and hasattr(each, "_spec") for each in kinds):
            raise Mismatch(f"needs {parameters[0].name} annotated with an op's view class, such as toy.AddOperation")
        if upstream := [each._spec.name for each in kinds if each._spec.is_built_in]:
            raise Mismatch(f"is for {upstream[0]}, whose behaviour is MLIR's own")
        return [each._spec for each in kinds]


def infer(function: _Infer, /) -> _Infer:
    """Give a generated op its result types. The op doesn't exist yet: only its operands and attributes can be read."""
    for spec in _specs_of(function, "infer"):
        with blame(f"define.infer: {spec.name}"):
            attach_infer(spec, function)
    return function


def verify(function: _Verify, /) -> _Verify:
    """Give a generated op a verifier, which raises a `VerificationError`."""
    for spec in _specs_of(function, "verify"):
        attach_verify(spec, function)
    return function


def fold(function: _Fold, /) -> _Fold:
    """Give a generated op a folder, which returns the values that replace its results, or None. It may build ops."""
    for spec in _specs_of(function, "fold"):
        attach_fold(spec, function)
    return function
