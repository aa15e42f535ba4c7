"""Reads the annotations of Python functions, and holds the types of one that becomes a `func.func` to them."""

from __future__ import annotations

import builtins
import functools
import inspect
import operator
import sys
import typing
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from types import FrameType, NoneType, SimpleNamespace, UnionType
from typing import Any

from opbuild._errors import BuildError, Mismatch, blame, shorten
from opbuild._host.bindings import ir
from opbuild._shapes.algebra import Symbolic
from opbuild._static import named_sizes
from opbuild._static.annotations import Pattern, bare, is_annotation, is_open, pattern_of

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_ABSENT = inspect.Parameter.empty
_EXAMPLE = "such as F32 or Tensor[F32, Literal[8]]"


@dataclass(frozen=True)
class Unreadable:
    """An annotation that doesn't evaluate, as when it names what only a type checker imports."""

    text: str
    error: Exception


def signature(function: Callable[..., object], *, follow_wrapped: bool = True) -> inspect.Signature:
    """As `inspect.signature`, which since Python 3.14 fails on an annotation that doesn't evaluate."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(function, follow_wrapped=follow_wrapped, annotation_format=Format.FORWARDREF)
    return inspect.signature(function, follow_wrapped=follow_wrapped)


def inner(function: Callable[..., object]) -> Callable[..., object]:
    """The `def` behind decorators, partial applications and callable objects."""
    function = inspect.unwrap(function)
    if isinstance(function, functools.partial):
        return inner(function.func)
    if inspect.ismethod(function):
        return inner(function.__func__)
    return function if inspect.isroutine(function) else type(function).__call__


def resolve(annotation: object, function: Callable[..., object]) -> object:
    """One of a function's annotations, without its quotes, `Annotated` and aliases; or else an `Unreadable`."""
    try:
        found = annotation
        if _has_text(annotation):
            # Alone, since the function's other annotations may not evaluate.
            alone, definition = SimpleNamespace(__annotations__={"it": annotation}), inner(function)
            names = getattr(definition, "__globals__", vars(builtins))
            found = typing.get_type_hints(alone, names, _names_around(definition))["it"]
        return None if (found := _flat(found)) is NoneType else found
    except Exception as error:
        return Unreadable(str(getattr(annotation, "__forward_arg__", annotation)), error)


def _has_text(annotation: object) -> bool:
    members = () if typing.get_origin(annotation) is typing.Literal else typing.get_args(annotation)
    return isinstance(annotation, str | typing.ForwardRef) or any(map(_has_text, members))


def is_union(annotation: object) -> bool:
    return typing.get_origin(annotation) in (typing.Union, UnionType)


def _flat(annotation: object) -> object:
    found = bare(annotation)
    return functools.reduce(operator.or_, map(_flat, typing.get_args(found))) if is_union(found) else found


def _names_around(function: Callable[..., object]) -> dict[str, Any]:
    """The variables of the functions that enclose a `def`: all of those still running, and those that it captured."""
    if not inspect.isfunction(function):
        return {}
    names: dict[str, Any] = {}
    code = function.__code__
    frame: FrameType | None = sys._getframe()
    while frame is not None and "." in code.co_qualname:
        scope = frame.f_code.co_qualname
        if code.co_qualname.startswith(f"{scope}.") and frame.f_globals is function.__globals__:
            names = {**frame.f_locals, **names}
        frame = frame.f_back
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It isn't assigned yet.
            names[name] = cell.cell_contents
    return names | {each.__name__: each for each in getattr(function, "__type_params__", ())}


class Hints:
    """The annotations of a function that becomes a `func.func`."""

    def __init__(self, body: Callable[..., object], subject: str) -> None:
        self._body, self._subject = body, subject
        try:
            self._signature = signature(body)
        except (TypeError, ValueError):  # Some builtins have none.
            self._signature = inspect.Signature()

    def argument_types(self) -> list[ir.Type]:
        """The types of a function that has only its annotations to give them."""
        types = []
        for parameter in self._signature.parameters.values():
            with blame(f"{self._subject}: parameter {parameter.name}"):
                if parameter.kind not in _POSITIONAL:
                    if parameter.default is _ABSENT:
                        raise Mismatch(f"is {parameter.kind.description}, but a function's arguments go by position")
                    continue
                hint = resolve(parameter.annotation, self._body)
                if hint is _ABSENT:
                    raise Mismatch(f"needs an annotation {_EXAMPLE}, or types as in `@opbuild.function(f32)`")
                if isinstance(hint, Unreadable):
                    raise Mismatch(f"has the annotation {hint.text}, which can't be evaluated: {hint.error}")
                if not is_annotation(hint):
                    raise Mismatch(f"needs an annotation that gives its whole type, {_EXAMPLE}")
                types.append(pattern_of(hint).to_type())
        return types

    def check_arguments(self, types: Sequence[ir.Type]) -> None:
        parameters = list(self._signature.parameters.values())
        positional = [each for each in parameters if each.kind in _POSITIONAL]
        rest = [each for each in parameters if each.kind is each.VAR_POSITIONAL]
        for parameter, type in zip([*positional, *rest * len(types)], types, strict=False):
            with blame(f"{self._subject}: parameter {parameter.name}"):
                pattern = self._pattern(parameter.annotation)
                if pattern is not None and not pattern.matches(type):
                    raise Mismatch(f"is annotated as {pattern}, but its type is given as {shorten(type)}")

    def named_sizes(self) -> named_sizes.Declared:
        """The arguments must have been checked."""
        positional = (each for each in self._signature.parameters.values() if each.kind in _POSITIONAL)
        return {
            (position, dimension): size
            for position, parameter in enumerate(positional)
            if (pattern := self._pattern(parameter.annotation)) is not None
            for dimension, size in enumerate(pattern.sizes[: None if pattern.gap is None else pattern.gap[0]])
            if isinstance(size, Symbolic) and not is_open(size)
        }

    def check_results(self, types: Sequence[ir.Type], returned: object = None, *, strict: bool) -> None:
        """Only if `strict` does an annotation that is not precise count: None, a tuple's length, or unreadable text."""
        hint = resolve(self._signature.return_annotation, self._body)
        with blame(f"{self._subject}: the return annotation"):
            if isinstance(hint, Unreadable) and strict:
                raise Mismatch(f"{hint.text} can't be evaluated: {hint.error}")
            members = typing.get_args(hint) if typing.get_origin(hint) is tuple else () if hint is None else (hint,)
            if ... in members:
                members = members[:1] * len(types)
            patterns = [self._pattern(member) for member in members]
        counted = any(patterns) or (strict and (hint is None or typing.get_origin(hint) is tuple))
        pairs = zip(patterns, types, strict=False)
        fits = (pattern is None or pattern.matches(type, named_sizes.is_fixed) for pattern, type in pairs)
        if counted and (len(patterns) != len(types) or not all(fits)):
            expected, got = (", ".join(map(str, each)) for each in ([each or "_" for each in patterns], types))
            raise BuildError(f"{self._subject} is annotated to return ({expected}), got ({shorten(got)})")
        values = returned if isinstance(returned, tuple | list) else [returned]
        for position, (pattern, value) in enumerate(zip(patterns, values, strict=False)):
            if pattern is not None and isinstance(value, ir.Value) and len(values) == len(types):
                with blame(f"{self._subject}: {f'result {position}' if len(types) > 1 else 'the result'}"):
                    named_sizes.check_result(value, pattern.of_rank)

    def _pattern(self, annotation: object) -> Pattern | None:
        hint = resolve(annotation, self._body)
        return pattern_of(hint) if is_annotation(hint) else None
