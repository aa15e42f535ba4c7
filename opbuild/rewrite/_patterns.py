"""What a pattern is, and which ops it is for."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Self, TextIO, TypeAlias, TypeGuard, cast, overload

from typing_extensions import TypeVar

from opbuild._api.reading import Matcher, matcher
from opbuild._api.view import View
from opbuild._errors import BuildError, Mismatch, blame
from opbuild._ops.values import Yield, wrong
from opbuild._static import hints

_View = TypeVar("_View", bound=View, default=Any)

Pattern: TypeAlias = Callable[[_View], Yield]
Trace: TypeAlias = bool | TextIO | Callable[[str], object]

always_trace: ContextVar[Trace] = ContextVar("always_trace", default=False)
"""What `opbuild opt --trace-patterns` sets."""

_KIND = "_opbuild_kind"


@overload
def pattern(kind: type[_View] | tuple[type[_View], ...], /) -> Callable[[Pattern[_View]], Pattern[_View]]: ...  # type: ignore[overload-overlap]  # a class is callable too
@overload
def pattern(function: Pattern[_View], /) -> Pattern[_View]: ...
def pattern(kind: object, /) -> object:
    """State the view class of a function whose annotation can't, as in `pattern(arith.AddIOperation)(lambda op: ...)`.

    As a bare decorator it reads the annotation at once, while the names in that are still in scope.
    """
    if callable(kind) and not isinstance(kind, type):
        with blame(f"pattern {_name(kind)}"):
            return _mark(_annotation(kind), kind)
    with blame("rewrite.pattern: kind"):
        matcher(kind)
    return functools.partial(_mark, kind)


def _mark(kind: object, function: object) -> Pattern:
    if not callable(function):
        raise BuildError(f"rewrite.pattern {wrong('a function', function)}")

    # A wrapper, so that one function can serve several kinds.
    @functools.wraps(function)
    def marked(view: View) -> Yield:
        return cast("Yield", function(view))

    marked.__name__ = _name(function)
    setattr(marked, _KIND, kind)
    return marked


@dataclass(slots=True)
class Rule:
    name: str
    match: Matcher
    function: Pattern
    offered: int = 0
    declined: int = 0
    applied: int = 0

    def __str__(self) -> str:
        failed = self.offered - self.declined - self.applied
        counts = f"offered {self.offered}, declined {self.declined}, applied {self.applied}"
        reason = "" if self.offered else " (no op of its kind came to it)"
        return f"pattern {self.name}: {counts}{f', failed {failed}' if failed else reason}"


class Patterns:
    """The patterns that one call was given, by the names of the ops that they are for. Leaving it ends the trace."""

    def __init__(self, patterns: object, subject: str, trace: Trace) -> None:
        if not callable(patterns) and not isinstance(patterns, Iterable):
            raise BuildError(f"{subject}: patterns {wrong('a list of functions', patterns)}")
        if not isinstance(trace, bool) and not callable(trace) and not hasattr(trace, "write"):
            raise BuildError(f"{subject}: trace {wrong('a bool, a text stream or a function of a line', trace)}")
        self._rules = [_rule_of(each, subject) for each in ([patterns] if callable(patterns) else patterns)]
        self._by_name: dict[str, list[tuple[Rule, type[View]]]] = {}
        self._trace = trace or always_trace.get()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        trace = sys.stderr if self._trace is True else self._trace
        for line in map(str, self._rules):
            if callable(trace):
                trace(line)
            elif not isinstance(trace, bool):
                print(line, file=trace)

    def of(self, name: str) -> list[tuple[Rule, type[View]]]:
        """In the order given, each with the class of the view that it takes."""
        if name not in self._by_name:
            self._by_name[name] = [(rule, kind) for rule in self._rules if (kind := rule.match(name))]
        return self._by_name[name]


def _rule_of(function: object, subject: str) -> Rule:
    if not callable(function) or isinstance(function, type):
        raise BuildError(f"{subject}: patterns {wrong('functions', function)}")
    name = _name(function)
    with blame(f"pattern {name}"):
        kind = getattr(function, _KIND, None) or _annotation(function)
    with blame(f"pattern {name}: its parameter's annotation"):
        return Rule(name, matcher(kind), function)


def is_pattern(function: object) -> TypeGuard[Pattern]:
    try:
        _rule_of(function, "")
    except BuildError:
        return False
    return True


def _name(function: Callable[..., object]) -> str:
    inner = hints.inner(function)
    if inner.__name__ == "<lambda>":
        return f"<lambda at {inner.__code__.co_filename}:{inner.__code__.co_firstlineno}>"
    return inner.__qualname__.rpartition("<locals>.")[2].removesuffix(".__call__")


def _annotation(function: Callable[..., object]) -> object:
    advice = "or use `rewrite.pattern(ViewClass)`"
    try:
        signature = hints.signature(function)
        signature.bind(None)
    except (TypeError, ValueError):
        raise Mismatch("must take one argument, the view of the op to rewrite") from None
    parameter = next(iter(signature.parameters.values()))
    if parameter.annotation is parameter.empty:
        raise Mismatch(f"doesn't say which ops it is for: annotate `{parameter.name}` with a view class, {advice}")
    if isinstance(kind := hints.resolve(parameter.annotation, function), hints.Unreadable):
        raise Mismatch(
            f"has the annotation {kind.text}, which can't be resolved ({kind.error}): "
            f"import it at the top of the module, {advice}"
        )
    return kind
