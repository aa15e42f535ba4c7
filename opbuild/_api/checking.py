"""`opbuild.checked`: holds a plain function's arguments and result to its precise annotations."""

from __future__ import annotations

import functools
import inspect
import re
import typing
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple, ParamSpec, TypeVar

from opbuild._build import journal
from opbuild._errors import BuildError, Mismatch, blame, describe, shorten
from opbuild._host.bindings import active_context, ir
from opbuild._ops.values import VALUES, as_value, is_sequence, wrong
from opbuild._shapes.binding import Binding, Dimension
from opbuild._static import hints, named_sizes
from opbuild._static.annotations import Pattern, bare, is_annotation, pattern_of

_P = ParamSpec("_P")
_R = TypeVar("_R")

_PRECISE = re.compile(r"\b(Tensor|MemRef|Vector|B?F(16|32|64)|I(1|8|16|32|64)|Index)\b")


class _Annotated(NamedTuple):
    """A value, with what its annotation says and what messages call it."""

    owner: str
    pattern: Pattern
    value: ir.Value


def checked(function: Callable[_P, _R], /) -> Callable[_P, _R]:
    """Compare a plain function's arguments and result with its precise annotations whenever it is called.

    Within one call, each name and each type variable stands for one size or element type. A name may be static.
    """
    if not callable(function) or isinstance(function, type):
        raise BuildError(f"checked: {wrong('a function', function)}")
    signature, definition = hints.signature(function), hints.inner(function)
    code = getattr(definition, "__code__", None)
    subject = (f"{code.co_filename}:{code.co_firstlineno}: " if code else "") + f"{definition.__name__}:"
    written = {name: each.annotation for name, each in signature.parameters.items()}
    written["return"] = signature.return_annotation
    # Now, while the enclosing functions still run; and those that name what is defined later, at the first call.
    annotations = {name: hints.resolve(each, function) for name, each in written.items()}

    def annotation(name: str) -> object:
        if isinstance(annotations[name], hints.Unreadable):
            found = hints.resolve(written[name], function)
            if isinstance(found, hints.Unreadable) and _PRECISE.search(found.text):
                raise Mismatch(f"the annotation {found.text} can't be evaluated: {found.error}")
            annotations[name] = None if isinstance(found, hints.Unreadable) else found
        return annotations[name]

    @functools.wraps(function)
    def checking(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        arguments = signature.bind(*args, **kwargs).arguments
        variables: dict[object, object] = {}
        with blame(subject):
            given = [
                each
                for name, argument in arguments.items()
                for owner, member in _spread(signature.parameters[name], argument)
                for each in _values(owner, annotation(name), member)
            ]
            binding = Binding(dimension for each in given for dimension in _dimensions(each, variables))
        with _transaction():
            result = function(*args, **kwargs)
            with blame(subject):
                for each in _values("the result", annotation("return"), result):
                    for dimension in _dimensions(each, variables):
                        binding.check(dimension)
        return result

    return checking


def _transaction() -> AbstractContextManager[None]:
    context = active_context()
    return nullcontext() if context is None else journal.atomically(journal.Transaction(context))


def _spread(parameter: inspect.Parameter, argument: typing.Any) -> list[tuple[str, object]]:
    if parameter.kind is parameter.VAR_POSITIONAL:
        return [(f"{parameter.name}[{position}]", each) for position, each in enumerate(argument)]
    return list(argument.items()) if parameter.kind is parameter.VAR_KEYWORD else [(parameter.name, argument)]


def _is_precise(annotation: object) -> bool:
    return is_annotation(annotation) or any(map(_is_precise, typing.get_args(bare(annotation))))


def _values(owner: str, annotation: object, thing: object) -> Iterator[_Annotated]:
    """The values in an argument or a result that have precise annotations: also those in tuples and lists."""
    annotation = bare(annotation)
    origin, members = typing.get_origin(annotation), typing.get_args(annotation)
    if is_annotation(annotation):
        try:
            pattern = pattern_of(annotation)
            if not isinstance(thing, VALUES):
                raise Mismatch(f"is annotated as {pattern.spelt()}, got {describe(thing)}")
            value = as_value(thing)
        except Mismatch as mismatch:
            raise Mismatch(f"{owner} {mismatch}") from None
        yield _Annotated(owner, pattern, value)
    elif hints.is_union(annotation):
        others = [each for each in members if each is not type(None)]
        if len(others) == 1 and thing is not None:
            yield from _values(owner, others[0], thing)
    elif origin in (tuple, list, Sequence) and _is_precise(annotation):
        items = list(typing.cast("Sequence[object]", thing)) if is_sequence(thing) else None
        if origin is not tuple or ... in members:
            members = members[:1] * len(items or ())
        if items is None or len(items) != len(members):
            count = f"{len(members)} values" if members else "values"
            raise Mismatch(f"{owner} is annotated as a {origin.__name__.lower()} of {count}, got {describe(thing)}")
        for position, (member, item) in enumerate(zip(members, items, strict=True)):
            yield from _values(f"{owner}[{position}]", member, item)


def _dimensions(annotated: _Annotated, variables: dict[object, object]) -> list[Dimension]:
    """Check all of a value's type but its names, which the dimensions are given back for."""
    owner, pattern, value = annotated
    if not pattern.matches(value.type, lambda name, size: True):
        raise Mismatch(f"{owner} is annotated as {pattern.spelt()}, got {shorten(value.type)}")
    if not isinstance(type := value.type, ir.ShapedType):
        return []
    variable, element = pattern.element, type.element_type
    if isinstance(variable, TypeVar) and (first := variables.setdefault(variable, element)) != element:
        raise Mismatch(f"{owner} expects the element type {variable.__name__}, which is {first}, got {shorten(type)}")
    if not type.has_rank:
        return []
    rest, count = pattern.gap and pattern.gap[1], type.rank - len(pattern.sizes)
    if rest is not None and (first := variables.setdefault(rest, count)) != count:
        raise Mismatch(f"{owner} expects *{rest} to have {first} dimensions, got {shorten(type)}")
    sizes = type.shape if isinstance(type, ir.VectorType) else named_sizes.shape_of(value)
    return [Dimension(owner, *each) for each in zip(range(type.rank), pattern.of_rank(type.rank), sizes, strict=True)]
