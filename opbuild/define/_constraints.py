"""What annotations demand of the type of one operand or result."""

from __future__ import annotations

import typing
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from opbuild._errors import Mismatch, shorten
from opbuild._host.bindings import ir, spelling
from opbuild._ops.fields import Constraint
from opbuild._shapes.algebra import DYNAMIC
from opbuild._static.annotations import Pattern, bare, is_annotation, pattern_of
from opbuild._static.hints import is_union
from opbuild.define._types import Type

_KINDS = {"RankedTensor": "tensor", "UnrankedTensor": "tensor", "MemRef": "memref", "UnrankedMemRef": "memref"}


class Choice(NamedTuple):
    """Some of the types that a field may have."""

    summary: str
    holds: Callable[[ir.Type], bool]
    only: str | None = None
    """The type's text, if there is just one."""
    source: Pattern | TypeVar | None = None
    """What it was written as, if that may tie it to other fields."""


def is_value(annotation: object) -> bool:
    if isinstance(annotation, TypeVar):
        return all(map(is_value, _limits(annotation)))
    if is_union(annotation):
        return all(is_value(bare(each)) for each in typing.get_args(annotation))
    return is_annotation(annotation) or (typing.get_origin(annotation) or annotation) is ir.Value


def _limits(variable: TypeVar) -> list[object]:
    return [bare(each) for each in variable.__constraints__ or [variable.__bound__ or ir.Value]]


def _choices(allowed: Any) -> Iterator[Choice]:
    if isinstance(allowed, TypeVar):
        yield from (choice._replace(source=allowed) for each in _limits(allowed) for choice in _choices(each))
    elif allowed in (ir.Value, ir.Type, Any):
        yield Choice("", lambda type: True)
    elif is_union(allowed):
        yield from (choice for each in typing.get_args(allowed) for choice in _choices(bare(each)))
    elif typing.get_origin(allowed) is ir.Value:
        # A variable here stands for a kind of type, and so ties nothing.
        yield from (choice._replace(source=None) for choice in _choices(bare(typing.get_args(allowed)[0])))
    elif is_annotation(allowed):
        yield _annotated(allowed)
    elif isinstance(allowed, type) and issubclass(allowed, Type) and hasattr(allowed, "_definition"):
        name = allowed._definition.name
        yield Choice(f"a {name}", lambda type: _is_instance(allowed, type), None if allowed._declared else name)
    elif isinstance(allowed, type) and issubclass(allowed, ir.Type):
        name = allowed.__name__.removesuffix("Type")
        word = _KINDS.get(name, name.lower())
        yield Choice(
            f"{'an' if word[0] in 'aeiou' else 'a'} {word}", lambda type: isinstance(type.maybe_downcast(), allowed)
        )
    else:
        expected = "a define.Type class, an annotation such as I32, or a class such as ir.FloatType"
        raise Mismatch(f"expects its types to be given as {expected}, got {shorten(repr(allowed))}")


def _annotated(annotation: object) -> Choice:
    """A pattern leaves out what bounds an element, as in `Tensor[FloatValue, ...]`, so that is checked beside it."""
    pattern = pattern_of(annotation)
    elements = [choice for each in typing.get_args(bare(annotation))[:1] for choice in _choices(bare(each))]

    def holds(type: ir.Type) -> bool:
        return pattern.matches(type, lambda name, size: True) and (
            not elements or any(each.holds(ir.ShapedType(type).element_type) for each in elements)
        )

    is_bounded = not isinstance(pattern.element, Pattern) and _limit(elements)
    summary = pattern.spelt() + f" whose element is {_either(elements)}" * is_bounded
    is_whole = pattern.open_part() is None and DYNAMIC not in pattern.sizes
    return Choice(summary, holds, str(pattern) if is_whole else None, pattern)


def _limit(choices: Sequence[Choice]) -> bool:
    """Whether they leave any type out."""
    return bool(choices) and all(each.summary for each in choices)


def _either(choices: Sequence[Choice]) -> str:
    return " or ".join(dict.fromkeys(each.summary for each in choices))


def _is_instance(kind: type[Type], type: ir.Type) -> bool:
    try:
        return kind._read(type) is not None
    except Mismatch:
        return False


class Annotated(Constraint):
    """A type must suit the field's annotation, and one of those that its specifier lists."""

    __slots__ = ("_limiting", "demands")

    def __init__(self, annotation: object, allowed: Sequence[object]) -> None:
        listed = [choice for each in allowed for choice in _choices(each)]
        self.demands = [each for each in ([*_choices(annotation)], listed) if each]
        self._limiting = [*filter(_limit, self.demands)]
        summary = ", and ".join(map(_either, self._limiting))
        fixed = next((each[0].only for each in self._limiting if len(each) == 1 and each[0].only), None)
        super().__init__(summary or "any type", ("unknown",) if self._limiting else ("any",), fixed)

    def allows(self, given: ir.Type) -> bool:
        if not self._limiting:
            self.classes.add(type(given))
            return True
        # A type belongs to its Context, and its text to none.
        if (text := spelling(given)) in self.outlines:
            return True
        fits = all(any(each.holds(given) for each in choices) for choices in self._limiting)
        return fits and self.outlines.keep(text, True)
