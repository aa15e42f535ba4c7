"""Rewords what mypy reports. A call of opbuild gets one error, in the runtime's words; any other gets users' spelling.

It watches the errors on their way out, so correct code costs nothing, and the verdicts are mypy's own.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias, cast

from mypy import errorcodes, nodes
from mypy.errors import ErrorInfo, Errors, ErrorWatcher
from mypy.plugin import FunctionSigContext, MethodSigContext
from mypy.types import Type

from opbuild._plugin import states
from opbuild._plugin.declared import Declared
from opbuild._plugin.diagnosis import Attempt, Diagnosis
from opbuild._plugin.shapes import SHAPE
from opbuild._plugin.spelling import respelt, with_annotations

if TYPE_CHECKING:
    from mypy.checker import TypeChecker

Callee: TypeAlias = Callable[[Mapping[str, nodes.MypyFile]], Declared]
_Span: TypeAlias = tuple[int, int, int, int]

# mypy's errors that point at a call, and those that point at an argument or at a part of one.
_OF_CALLS = ("call-arg", "call-overload", "type-var")
_OF_ARGUMENTS = ("arg-type", "list-item", "dict-item")
_ALSO_OF_CALLS = re.compile(
    r'Cannot infer (value of type parameter|type argument)|Too many positional|".*" gets multiple'
)
_ALSO_OF_ARGUMENTS = ("Cannot infer type of lambda", "Incompatible return value type", "List comprehension has")
# mypy's words for a faulty subscript, and the runtime's.
_OF_INDEXING = {
    r'Invalid self argument "(.*?)" to attribute function "__getitem__" with type ".*_Indices.*': (
        r"indexing: expects a tensor, a memref or a vector, got \1"
    ),
    r'Invalid self argument "(.*?)" to attribute function "__setitem__" with type ".*MemRefValue.*': (
        r"indexing: only a memref can be assigned to, got \1"
    ),
    r'No overload variant of "__getitem__" of "Value" matches argument type "(.*)"': (
        r"indexing: expects integers, index values, slices, None or an ellipsis, got \1"
    ),
}
_KEPT_NOTES = ("Revealed ", "Error code ")


@dataclass
class _Site:
    """A call of opbuild, as mypy last set out to check it."""

    call: nodes.CallExpr
    checker: TypeChecker
    callee: Callee
    expected: Type | None
    attempts: list[Attempt] = field(default_factory=list)
    has_error: bool = False


class Messages:
    def __init__(self) -> None:
        self._watcher: ErrorWatcher | None = None
        # The file being checked. The daemon keeps a file's node when it is edited, but not its statements.
        self._path, self._statements = "", list[nodes.Statement]()
        self._sites: dict[_Span, _Site] = {}
        self._is_busy = False
        self._passed: ErrorInfo | None = None
        self._silenced: int | None = None
        """The line of the error just reworded, whose notes would speak of what it no longer says."""
        self._last_fault = "", 0

    @property
    def is_watching(self) -> bool:
        return self._watcher is not None

    def watch(self, errors: Errors) -> None:
        """Go to the bottom of mypy's stack of watchers, which only the errors that it means to report will reach."""
        if not errors._watchers or errors._watchers[0] is not self._watcher:
            self._watcher = ErrorWatcher(errors, filter_errors=self._drops)
            errors._watchers.insert(0, self._watcher)

    def note(self, context: FunctionSigContext | MethodSigContext, callee: Callee) -> None:
        """Remember a call, or one more of its overloads."""
        call, checker = context.context, cast("TypeChecker", context.api)
        if self._is_busy or not isinstance(call, nodes.CallExpr):
            return
        self.watch(checker.msg.errors)
        if checker.tree.defs is not self._statements:
            self._path, self._statements, self._sites = checker.tree.path, checker.tree.defs, {}
        site, signature = self._sites.get(_span(call)), context.default_signature
        if site is None or site.call is not call or any(each.signature == signature for each in site.attempts):
            # When a result doesn't fit, mypy tries once more with nothing expected of it.
            expected = checker.expr_checker.type_context[-1] or (site.expected if site and site.call is call else None)
            site = self._sites[_span(call)] = _Site(call, checker, callee, expected)
        site.attempts.append(Attempt(signature, context.args))

    def _drops(self, file: str, error: ErrorInfo) -> bool:
        # mypy shows each error to the watchers twice.
        if error is self._passed:
            return False
        if error.severity == "note":
            if error.message.startswith(_KEPT_NOTES):
                return False
            if self._silenced and (error.line == self._silenced or " defined " in error.message):
                return True
        self._silenced = None
        if error.code == errorcodes.NO_ANY_RETURN and self._follows_a_fault(file, error):
            return True
        if states.is_restated(error.message) or (file == self._path and self._reword(error)):
            return True
        error.message, self._passed = respelt(error.message), error
        for theirs, ours in _OF_INDEXING.items():
            if found := re.fullmatch(theirs, error.message):
                error.message, self._silenced = found.expand(ours), error.line
        if error.code == SHAPE:
            error.message, self._last_fault = with_annotations(error.message), (file, error.line)
        elif error.code == errorcodes.ATTR_DEFINED:
            error.message = re.sub(r'^("\w+Builder_*)\[(Set|Unset|Preset|, )+\]', r"\1", error.message)
        return False

    def _follows_a_fault(self, file: str, error: ErrorInfo) -> bool:
        """mypy takes the result of a refused operator for Any."""
        return file == self._last_fault[0] and error.line <= self._last_fault[1] <= (error.end_line or error.line)

    def _reword(self, error: ErrorInfo) -> bool:
        """Put the runtime's words in an error that is of a call. Returns whether that call has had one already."""
        if (site := self._site_of(error)) is None:
            return False
        if error.code == SHAPE:
            # A chain's setters start where its `build()` does, and what one of them refused is no operand to compare.
            earlier = (each for span, each in self._sites.items() if span[:2] == _span(error)[:2] and each is not site)
            site.has_error = True
            return any(each.has_error for each in earlier)
        self._silenced = error.line
        if site.has_error:
            return True
        site.has_error, self._is_busy = True, True
        try:
            if found := self._diagnose(site):
                error.message, error.code = found
                return False
            # A fault within an argument fails every overload, and mypy then also complains of the first.
            is_overloaded = error.code == errorcodes.TYPE_VAR and len(site.attempts) > 1
            return is_overloaded and Diagnosis(site.checker, site.call, {}).has_faulty_argument()
        finally:
            self._is_busy = False

    def _site_of(self, error: ErrorInfo) -> _Site | None:
        code, span = error.code.code if error.code else "", _span(error)
        if code in (*_OF_CALLS, SHAPE.code) or _ALSO_OF_CALLS.match(error.message):
            return self._sites.get(span)
        if code in _OF_ARGUMENTS or error.message.startswith(_ALSO_OF_ARGUMENTS):
            return self._taking(span)
        return None

    def _taking(self, span: _Span) -> _Site | None:
        """The call that has this for an argument, for a member of one, or for the result of a lambda."""
        sites = (each for each in self._sites.values() if each.call.line <= span[0] <= (each.call.end_line or 0))
        return next((site for site in sites if span in _parts(site.call.args)), None)

    def _diagnose(self, site: _Site) -> tuple[str, errorcodes.ErrorCode] | None:
        """mypy blames a call's arguments when its result doesn't fit where it goes, so the fault may be further out."""
        blamed: _Site | None = site
        while blamed is not None:
            callee = blamed.callee(blamed.checker.modules)
            diagnosis = Diagnosis(blamed.checker, blamed.call, callee.constraints)
            finding = diagnosis.of(blamed.attempts)
            outer = self._taking(_span(blamed.call))
            if finding is None and outer is None and blamed.expected is not None:
                finding = diagnosis.of_result(blamed.expected)
            if finding is not None:
                blamed.has_error = True
                return f"{callee.name}: {finding.complaint}", finding.code
            blamed = outer
        return None


def _span(place: nodes.Context | ErrorInfo) -> _Span:
    """mypy 1's lambdas have no end, and an error there is one column wide."""
    return place.line, place.column, place.end_line or place.line, place.end_column or place.column + 1


def _parts(expressions: list[nodes.Expression]) -> Iterator[_Span]:
    for each in expressions:
        yield _span(each)
        if isinstance(each, nodes.ListExpr | nodes.TupleExpr):
            yield from _parts(each.items)
        elif isinstance(each, nodes.DictExpr):
            yield from ((key.line, key.column, *_span(value)[2:]) for key, value in each.items if key)
        elif isinstance(each, nodes.StarExpr):
            yield from _parts([each.expr])
        elif isinstance(each, nodes.OpExpr):
            yield from _parts([side for side in (each.left, each.right) if isinstance(side, nodes.ListExpr)])
        elif isinstance(each, nodes.ConditionalExpr):
            yield from _parts([each.if_expr, each.else_expr])
        elif isinstance(each, nodes.ListComprehension):
            yield _span(each.generator.left_expr)
        elif isinstance(each, nodes.LambdaExpr):
            yield _span(each.expr())
