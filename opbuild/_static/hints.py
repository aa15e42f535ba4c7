"""Reads the annotations of a Python function that becomes a `func.func`, and holds its types to them."""

from __future__ import annotations

import builtins
import inspect
import sys
import typing
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import FrameType
from typing import Any

from opbuild._errors import BuildError, Mismatch, blame, shorten
from opbuild._host.bindings import ir
from opbuild._shapes.sizes import Named
from opbuild._static.annotations import Pattern, is_annotation, pattern_of

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_ABSENT = inspect.Parameter.empty
_EXAMPLE = "such as F32 or Tensor[F32, Literal[8]]"


@dataclass(frozen=True)
class _Unreadable:
    """An annotation whose text doesn't evaluate, as when it names what only a type checker imports."""

    text: str
    error: Exception


class Hints:
    """The annotations of one function. Those in quotes are looked up where the function was defined."""

    def __init__(self, body: Callable[..., object], subject: str) -> None:
        self._subject = subject
        try:
            self._signature = inspect.signature(body)
        except (TypeError, ValueError):  # Some builtins have none.
            self._signature = inspect.Signature()
        inner = inspect.unwrap(getattr(body, "func", body))
        self._names = _names_around(getattr(inner, "__func__", inner))

    def argument_types(self) -> list[ir.Type]:
        """The types of a function that has only its annotations to give them."""
        types = []
        for parameter in self._signature.parameters.values():
            with blame(f"{self._subject}: parameter {parameter.name}"):
                if parameter.kind not in _POSITIONAL:
                    if parameter.default is _ABSENT:
                        raise Mismatch(f"is {parameter.kind.description}, but a function's arguments go by position")
                    continue
                hint = self._evaluated(parameter.annotation)
                if hint is _ABSENT:
                    raise Mismatch(f"needs an annotation {_EXAMPLE}, or types as in `@opbuild.function(f32)`")
                if isinstance(hint, _Unreadable):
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

    def named_sizes(self) -> dict[int, dict[int, Named]]:
        """The dynamic sizes that have names, by parameter and by dimension. The arguments must have been checked."""
        positional = (each for each in self._signature.parameters.values() if each.kind in _POSITIONAL)
        return {
            position: {dimension: size for dimension, size in enumerate(pattern.sizes) if isinstance(size, Named)}
            for position, parameter in enumerate(positional)
            if (pattern := self._pattern(parameter.annotation)) is not None and pattern.sizes
        }

    def check_results(self, types: Sequence[ir.Type], *, strict: bool) -> None:
        """Only if `strict` does an annotation that is not precise count: None, a tuple's length, or unreadable text."""
        hint = self._evaluated(self._signature.return_annotation)
        with blame(f"{self._subject}: the return annotation"):
            if isinstance(hint, _Unreadable) and strict:
                raise Mismatch(f"{hint.text} can't be evaluated: {hint.error}")
            members = typing.get_args(hint) if typing.get_origin(hint) is tuple else () if hint is None else (hint,)
            if ... in members:
                members = members[:1] * len(types)
            patterns = [self._pattern(member) for member in members]
        counted = any(patterns) or (strict and (hint is None or typing.get_origin(hint) is tuple))
        fits = (pattern is None or pattern.matches(type) for pattern, type in zip(patterns, types, strict=False))
        if counted and (len(patterns) != len(types) or not all(fits)):
            expected, got = (", ".join(map(str, each)) for each in ([each or "_" for each in patterns], types))
            raise BuildError(f"{self._subject} is annotated to return ({expected}), got ({shorten(got)})")

    def _pattern(self, annotation: object) -> Pattern | None:
        hint = self._evaluated(annotation)
        return pattern_of(hint) if is_annotation(hint) else None

    def _evaluated(self, annotation: object) -> object:
        # Under `from __future__ import annotations`, one in quotes is quoted twice.
        for _ in range(2):
            if isinstance(annotation, str):
                try:
                    annotation = eval(annotation, {}, self._names)  # As `typing.get_type_hints` would.
                except Exception as error:
                    return _Unreadable(str(annotation), error)
        return annotation


def _names_around(function: object) -> Mapping[str, Any]:
    """The names that a function's annotations may use: also the locals of the running functions that enclose it."""
    scopes: list[Any] = [{each.__name__: each for each in getattr(function, "__type_params__", ())}]
    code = getattr(function, "__code__", None)
    if any(isinstance(each, str) for each in getattr(function, "__annotations__", {}).values()):
        frame: FrameType | None = sys._getframe()
        while frame is not None and code is not None and "<locals>" in code.co_qualname:
            if any(constant is code for constant in frame.f_code.co_consts):
                scopes.append(frame.f_locals)
                code = frame.f_code
            frame = frame.f_back
    return ChainMap(*scopes, getattr(function, "__globals__", {}), vars(builtins))
