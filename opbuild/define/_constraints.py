"""What annotations demand of an op's types: of each one, and, through type variables and names, of all together."""

from __future__ import annotations

import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from opbuild import types
from opbuild._errors import Mismatch, shorten
from opbuild._host.bindings import ir, spelling
from opbuild._ops.draft import Draft
from opbuild._ops.fields import Constraint
from opbuild._shapes import algebra
from opbuild._shapes.algebra import DYNAMIC, OPEN, Symbol
from opbuild._static.annotations import Pattern, bare, is_annotation, pattern_of
from opbuild._static.hints import is_union
from opbuild.define._types import Type

_KINDS = {"RankedTensor": "tensor", "UnrankedTensor": "tensor", "MemRef": "memref", "UnrankedMemRef": "memref"}


class _Choice(NamedTuple):
    """Some of the types that a field may have."""

    summary: str
    holds: Callable[[ir.Type], bool]
    only: str | None = None
    """The type's text, if there is just one."""


def is_value(annotation: object) -> bool:
    if isinstance(annotation, TypeVar):
        return all(map(is_value, _limits(annotation)))
    if is_union(annotation):
        return all(is_value(bare(each)) for each in typing.get_args(annotation))
    return is_annotation(annotation) or (typing.get_origin(annotation) or annotation) is ir.Value


def _limits(variable: TypeVar) -> list[object]:
    return [bare(each) for each in variable.__constraints__ or [variable.__bound__ or ir.Value]]


def _choices(allowed: Any) -> Iterator[_Choice]:
    if isinstance(allowed, TypeVar):
        yield from (choice for each in _limits(allowed) for choice in _choices(each))
    elif allowed in (ir.Value, ir.Type, Any):
        yield _Choice("", lambda type: True)
    elif is_union(allowed) or typing.get_origin(allowed) is ir.Value:
        members = typing.get_args(allowed)
        yield from (
            choice for each in (members if is_union(allowed) else members[:1]) for choice in _choices(bare(each))
        )
    elif is_annotation(allowed):
        pattern = pattern_of(allowed)
        is_whole = pattern._open_part() is None and DYNAMIC not in pattern.sizes
        yield _Choice(pattern.spelt(), lambda type: _matches(pattern, type), str(pattern) if is_whole else None)
    elif isinstance(allowed, type) and issubclass(allowed, Type) and hasattr(allowed, "_definition"):
        name = allowed._definition.name
        yield _Choice(f"a {name}", lambda type: _is_instance(allowed, type), None if allowed._declared else name)
    elif isinstance(allowed, type) and issubclass(allowed, ir.Type):
        name = allowed.__name__.removesuffix("Type")
        word = _KINDS.get(name, name.lower())
        yield _Choice(
            f"{'an' if word[0] in 'aeiou' else 'a'} {word}", lambda type: isinstance(type.maybe_downcast(), allowed)
        )
    else:
        expected = "a define.Type class, an annotation such as I32, or a class such as ir.FloatType"
        raise Mismatch(f"expects its types to be given as {expected}, got {shorten(repr(allowed))}")


def _matches(pattern: Pattern, type: ir.Type) -> bool:
    if not pattern.matches(type, lambda name, size: True):
        return False
    is_variable = isinstance(pattern.element, TypeVar)
    return not is_variable or any(each.holds(ir.ShapedType(type).element_type) for each in _choices(pattern.element))


def _is_instance(kind: type[Type], type: ir.Type) -> bool:
    try:
        return kind._read(type) is not None
    except Mismatch:
        return False


class Annotated(Constraint):
    """A type must suit the field's annotation, and one of those that its specifier lists."""

    __slots__ = ("_demands",)

    def __init__(self, annotation: object, allowed: Sequence[object]) -> None:
        demands = [[*_choices(annotation)], [choice for each in allowed for choice in _choices(each)]]
        self._demands = [each for each in demands if each and all(choice.summary for choice in each)]
        summary = ", and ".join(" or ".join(dict.fromkeys(choice.summary for choice in each)) for each in self._demands)
        fixed = next((each[0].only for each in self._demands if len(each) == 1 and each[0].only), None)
        super().__init__(summary or "any type", ("unknown",) if self._demands else ("any",), fixed)

    def allows(self, given: ir.Type) -> bool:
        if not self._demands:
            self.classes.add(type(given))
            return True
        # A type belongs to its Context, and its text to none.
        if (text := spelling(given)) in self.outlines:
            return True
        return all(any(each.holds(given) for each in choices) for choices in self._demands) and self.outlines.keep(
            text, True
        )


class Relation:
    """The type variables and named sizes that the annotations of an op's operands and results share."""

    def __init__(self, annotations: Mapping[str, object]) -> None:
        found = {name: pattern_of(each) if is_annotation(each) else each for name, each in annotations.items()}
        self._fields = {name: each for name, each in found.items() if isinstance(each, Pattern | TypeVar)}

    def _variables(self, name: str) -> set[object]:
        if not isinstance(each := self._fields.get(name), Pattern):
            return set() if each is None else {each}
        named = {symbol.key for size in each.sizes for symbol in algebra.symbols(size)}
        return {*named, each.element if isinstance(each.element, TypeVar) else None, each.gap and each.gap[1]} - {None}

    @property
    def has_shapes(self) -> bool:
        return any(isinstance(each, Pattern) and self._variables(name) for name, each in self._fields.items())

    def gives(self, result: str, operands: Sequence[str]) -> bool:
        """Whether some operands settle a result's type."""
        if (wanted := self._fields.get(result)) is None:
            return False
        if isinstance(wanted, Pattern) and wanted.name in ("tensor", "memref", "vector") and _is_open(wanted):
            return False
        return self._variables(result) <= set().union(*map(self._variables, operands))

    def check(self, draft: Draft) -> None:
        self._bind(draft)

    def _bind(self, draft: Draft) -> dict[object, Any]:
        bound: dict[object, Any] = {}
        sources: dict[object, str] = {}
        sizes: list[tuple[str, ir.Type, int, int, int]] = []

        def bind(key: object, value: object, name: str, type: ir.Type, what: str) -> None:
            if (first := bound.setdefault(key, value)) != value:
                raise draft.refuse(name, f"expects {what} {first}, as {sources[key]} has, got {shorten(type)}")
            sources.setdefault(key, name)

        fields = (*draft.spec.operands, *draft.spec.results)
        for name, type in ((field.name, each) for field in fields for each in draft.typed.get(field.name, ())):
            if isinstance(wanted := self._fields.get(name), TypeVar):
                bind(wanted, type, name, type, "the type")
            elif wanted is not None and isinstance(type, ir.ShapedType):
                if isinstance(wanted.element, TypeVar):
                    bind(wanted.element, type.element_type, name, type, "the element type")
                if type.has_rank:
                    if wanted.gap and wanted.gap[1]:
                        bind(wanted.gap[1], type.rank - len(wanted.sizes), name, type, "further dimensions to number")
                    pairs = zip(wanted.of_rank(type.rank), type.shape, strict=True)
                    sizes += [(name, type, position, *pair) for position, pair in enumerate(pairs)]
        for name, _, _, size, actual in sizes:
            if (symbol := algebra.lone(size)) is not None and actual != DYNAMIC and symbol.key not in bound:
                bound[symbol.key], sources[symbol.key] = actual, name
        for name, type, position, size, actual in sizes:
            if DYNAMIC not in (expected := _size(size, bound), actual) and expected != actual:
                others = " and ".join(sorted({sources[each.key] for each in algebra.symbols(size)}))
                complaint = f"expects size {expected} in dimension {position}, to match {others}"
                raise draft.refuse(name, f"{complaint}, got {shorten(type)}")
        return bound

    def result_types(self, draft: Draft) -> list[ir.Type]:
        bound = self._bind(draft)
        return [_instance(self._fields[field.name], bound) for field in draft.spec.results]


def _is_open(shaped: Pattern) -> bool:
    """Whether an annotation has a part that is Any."""
    has_open_gap = shaped.gap is not None and shaped.gap[1] is None
    return shaped.element is None or has_open_gap or any(size is OPEN for size in shaped.sizes)


def _size(size: int, bound: Mapping[object, Any]) -> int:
    def meaning(symbol: Symbol) -> int:
        return int(bound.get(symbol.key, DYNAMIC))

    found = algebra.substitute(size, meaning)
    return found if algebra.is_static(found) else DYNAMIC


def _instance(wanted: Any, bound: Mapping[object, Any]) -> ir.Type:
    if isinstance(wanted, TypeVar):
        return typing.cast("ir.Type", bound[wanted])
    if wanted.element is None:
        return ir.Type.parse(wanted.name)
    rank = len(wanted.sizes) + (bound.get(wanted.gap[1], 0) if wanted.gap else 0)
    make: Any = getattr(types, wanted.name)
    found: ir.Type = make([_size(size, bound) for size in wanted.of_rank(rank)], _instance(wanted.element, bound))
    return found
