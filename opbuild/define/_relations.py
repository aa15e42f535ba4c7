"""What the type variables and named sizes in an op's annotations demand of its types together, and infer from them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar, cast

from opbuild import types
from opbuild._errors import BuildError, shorten
from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._shapes import algebra
from opbuild._shapes.algebra import DYNAMIC, OPEN, Symbol, Symbolic
from opbuild._shapes.sizes import show_name
from opbuild._static.annotations import Pattern
from opbuild.define._constraints import Annotated, Choice


class Relation:
    def __init__(self, constraints: Mapping[str, Annotated], same_types: Sequence[Sequence[str]]) -> None:
        """Each of `same_types` is a further group of fields that have one type."""
        self._demands = {name: [*each.demands] for name, each in constraints.items()}
        for group in same_types:
            shared = Choice("", lambda type: True, source=cast("Any", TypeVar)("Same"))
            for name in group:
                self._demands[name].append([shared])

    @property
    def goes_beyond_ties(self) -> bool:
        """A type variable that is all of an annotation is among the spec's `same_types`, which are quicker to check."""
        for annotated, *listed in self._demands.values():
            is_tie = isinstance(first := annotated[0].source, TypeVar) and all(x.source is first for x in annotated)
            if any(_variables(each.source) for choices in [*listed, [] if is_tie else annotated] for each in choices):
                return True
        return False

    def gives(self, result: str, operands: Sequence[str]) -> bool:
        """Whether some operands settle a result's type."""
        demands = (choices for name in operands for choices in self._demands[name])
        known = {key for choices in demands for key in set.intersection(*(_variables(each.source) for each in choices))}
        return (wanted := self._wanted(result)) is not None and _variables(wanted) <= known

    def check(self, draft: Draft) -> None:
        _Meanings(draft, self._sources(draft))

    def result_types(self, draft: Draft) -> list[ir.Type]:
        meanings = _Meanings(draft, self._sources(draft))
        return [meanings.result(field.name, self._wanted(field.name)) for field in draft.spec.results]

    def _wanted(self, result: str) -> Pattern | TypeVar | None:
        """What a result is written as, if that is one type once its variables are known."""
        sources = ([each.source for each in choices] for choices in self._demands[result])
        return next(
            (first for first, *others in sources if _is_closed(first) and all(first is x for x in others)), None
        )

    def _sources(self, draft: Draft) -> Iterator[tuple[str, ir.Type, Pattern | TypeVar]]:
        """Each field's types, with what they are held to. Of a union, that is the first member which fits."""
        for field in (*draft.spec.operands, *draft.spec.results):
            for type in draft.typed.get(field.name, ()):
                for choices in self._demands[field.name]:
                    fitting = [each.source for each in choices if len(choices) == 1 or each.holds(type)]
                    if fitting and fitting[0] is not None and all(map(_variables, fitting)):
                        yield field.name, type, fitting[0]


def _variables(source: Pattern | TypeVar | None) -> set[object]:
    if not isinstance(source, Pattern):
        return set() if source is None else {source}
    named = {symbol.key for size in source.sizes for symbol in algebra.symbols(size)}
    return {*named, *_variables(source.element), source.gap and source.gap[1]} - {None}


def _is_closed(source: Pattern | TypeVar | None) -> bool:
    """Whether no part of it is Any."""
    if not isinstance(source, Pattern) or not source.is_shaped:
        return source is not None
    has_open_gap = source.gap is not None and source.gap[1] is None
    return _is_closed(source.element) and not has_open_gap and not any(size is OPEN for size in source.sizes)


class _Scalable(NamedTuple):
    """A vector's size that the hardware multiplies. It equals no number."""

    least: int

    def __str__(self) -> str:
        return f"[{self.least}]"


class _Dimension(NamedTuple):
    """One that is annotated with names, and isn't dynamic."""

    field: str
    type: ir.Type
    position: int
    annotated: Symbolic
    actual: int | _Scalable


class _Meanings:
    """What the variables stand for in one op. Making it refuses an op whose fields disagree on that."""

    def __init__(self, draft: Draft, sources: Iterator[tuple[str, ir.Type, Pattern | TypeVar]]) -> None:
        self._draft = draft
        self._known: dict[object, Any] = {}
        """A type for a type variable, a count for a variadic one, and a size for a name or for a sum's terms."""
        self._givers: dict[object, str] = {}
        self._dimensions: list[_Dimension] = []
        for field, type, source in sources:
            self._read(field, type, type, source)
        # A name that stands alone says more than a sum, and may settle another in it.
        for each in sorted(
            self._dimensions, key=lambda each: (len(algebra.symbols(each.annotated)), not algebra.lone(each.annotated))
        ):
            self._learn(each)
        for each in self._dimensions:
            if (expected := self._size(each.annotated)) != each.actual:
                keys = (_key(each.annotated), *(symbol.key for symbol in algebra.symbols(each.annotated)))
                givers = {self._givers[key] for key in keys if key in self._givers}
                others = " and ".join(sorted(givers - {each.field} or givers))
                raise self._refuse(each, f"size {expected} in dimension {each.position}, to match {others}")

    def _read(self, field: str, whole: ir.Type, part: ir.Type, source: Pattern | TypeVar | None) -> None:
        if isinstance(source, TypeVar):
            self._bind(source, part, field, whole, "the type" if part is whole else "the element type")
        elif source is not None and isinstance(shaped := part.maybe_downcast(), ir.ShapedType):
            self._read(field, whole, shaped.element_type, source.element)
            if not shaped.has_rank:
                return
            if source.gap and source.gap[1]:
                self._bind(source.gap[1], shaped.rank - len(source.sizes), field, whole, "further dimensions to number")
            scalable = shaped.scalable_dims if isinstance(shaped, ir.VectorType) else [False] * shaped.rank
            for position, (annotated, size) in enumerate(zip(source.of_rank(shaped.rank), shaped.shape, strict=True)):
                if isinstance(annotated, Symbolic) and size != DYNAMIC:
                    actual = _Scalable(size) if scalable[position] else size
                    self._dimensions.append(_Dimension(field, whole, position, annotated, actual))

    def _bind(self, key: object, meaning: object, field: str, type: ir.Type, what: str) -> None:
        first, giver = self._known.setdefault(key, meaning), self._givers.setdefault(key, field)
        if first != meaning:
            raise self._draft.refuse(field, f"expects {what} {first}, as {giver} has, got {shorten(type)}")

    def _learn(self, dimension: _Dimension) -> None:
        field, _, position, annotated, actual = dimension
        if self._size(annotated) != DYNAMIC:
            return
        self._known[_key(annotated)], self._givers[_key(annotated)] = actual, field
        numbers = self._numbers(annotated)
        unknown = [each for each in algebra.symbols(annotated) if each.key not in self._known]
        if len(unknown) != 1 or len(numbers) + 1 != len(algebra.symbols(annotated)) or isinstance(actual, _Scalable):
            return
        if (line := algebra.line(annotated, unknown[0], numbers)) is not None:
            number, remainder = divmod(actual - line.start, line.step)
            if remainder or number < 0:
                raise self._refuse(dimension, f"a size that {show_name(annotated)} can be in dimension {position}")
            self._known[unknown[0].key], self._givers[unknown[0].key] = number, field

    def _refuse(self, dimension: _Dimension, expected: str) -> BuildError:
        return self._draft.refuse(dimension.field, f"expects {expected}, got {shorten(dimension.type)}")

    def _numbers(self, size: int) -> dict[Symbol, int]:
        return {each: found for each in algebra.symbols(size) if isinstance(found := self._known.get(each.key), int)}

    def _size(self, annotated: int) -> int | _Scalable:
        found = algebra.substitute(annotated, self._numbers(annotated).get)
        return self._known.get(_key(annotated), DYNAMIC) if isinstance(found, Symbolic) else found

    def result(self, field: str, source: Any) -> ir.Type:
        try:
            return cast("ir.Type", self._type(source))
        except BuildError as error:
            raise self._draft.refuse(field, f"can't be {source.spelt()} for these operands: {error}") from None

    def _type(self, source: Any) -> Any:
        if isinstance(source, TypeVar):
            return self._known[source]
        if not source.is_shaped:
            return ir.Type.parse(source.name)
        element = self._type(source.element)
        if (further := self._known.get(source.gap[1]) if source.gap else 0) is None:
            if source.name == "vector":
                raise BuildError("they have no rank")
            return getattr(types, f"unranked_{source.name}")(element)
        sizes = [self._size(each) for each in source.of_rank(len(source.sizes) + further)]
        if source.name != "vector":
            return getattr(types, source.name)([each if isinstance(each, int) else DYNAMIC for each in sizes], element)
        least = [each if isinstance(each, int) else each.least for each in sizes]
        return types.vector(least, element, [isinstance(each, _Scalable) for each in sizes])


def _key(size: Any) -> object:
    """The same for sizes that are annotated alike."""
    return frozenset(size.terms.items()) if (symbol := algebra.lone(size)) is None else symbol.key
