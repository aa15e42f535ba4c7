"""The names that a function's annotations give to its parameters' dynamic sizes.

The IR has no place for them. They are kept while the body runs, so that sizes which the mypy plugin tells apart are
told apart here too, and afterwards for the JIT, which holds a call's arrays to them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeAlias
from weakref import WeakKeyDictionary

from opbuild._errors import Mismatch
from opbuild._host.bindings import ir
from opbuild._host.managers import contextmanager
from opbuild._shapes import algebra
from opbuild._shapes.algebra import Symbol, Symbolic, is_named, is_static, lone, same, symbols
from opbuild._shapes.sizes import Shape, clash, show_name
from opbuild._static import origins
from opbuild._static.origins import Axis, Origin

Declared: TypeAlias = Mapping[tuple[int, int], Symbolic]
"""The sizes that have names, by parameter and dimension."""
Equation: TypeAlias = tuple[str, tuple[int, int], list[tuple[int, list[tuple[int, int]]]]]
"""A name, a dimension that has it, and the terms that add up to its size: each a number times some dimensions."""


@dataclass
class _Function:
    symbol: str
    declared: Declared
    renamed: set[Symbol] = field(default_factory=set)
    """Those that `narrow` has given another name, so that their own tells them from no other size any more."""
    fixed: list[tuple[int, int]] = field(default_factory=list)
    """The names that `narrow` has given to static sizes, with those sizes."""


_current: ContextVar[_Function | None] = ContextVar("names", default=None)


@contextmanager
def of_parameters(symbol: str, declared: Declared) -> Iterator[None]:
    token = _current.set(_Function(symbol, declared))
    try:
        yield
    finally:
        _current.reset(token)


def may_clash() -> bool:
    return (function := _current.get()) is not None and bool(function.declared)


def size_of(size: Origin) -> int:
    """A size as a sum of products, with any names that it has."""
    return origins.symbolic(size, _declared)


def shape_of(value: ir.Value) -> Shape:
    """The same for each of a value's sizes."""
    return [
        size if is_static(size) else size_of(origins.origin(value, axis))
        for axis, size in enumerate(origins.shape_of(value))
    ]


def _declared(axis: Axis) -> int | None:
    if (function := _current.get()) is None or not isinstance(block := axis.tensor.owner, ir.Block):
        return None
    holder = block.owner.operation
    is_entry = holder.name == "func.func" and block == holder.regions[0].blocks[0]
    if not is_entry or ir.StringAttr(holder.attributes["sym_name"]).value != function.symbol:
        return None
    if (size := function.declared.get((ir.BlockArgument(axis.tensor).arg_number, axis.number))) is None:
        return None
    return algebra.substitute(size, lambda each: algebra.Named(None, each.key) if each in function.renamed else None)


def rename(sizes: Shape, annotated: Sequence[int]) -> None:
    """A value's sizes go by these names as well from now on."""
    if (function := _current.get()) is None:
        return
    for name, size in zip(annotated, sizes, strict=False):
        if is_named(name) and is_static(size):
            function.fixed.append((name, size))
        elif not same(name, size):
            function.renamed |= symbols(size)


def check_result(value: ir.Value, annotated: Callable[[int], Shape]) -> None:
    """Refuse a size that its annotation, given the rank, spells otherwise. A name that no parameter has may be any."""
    if (function := _current.get()) is None or not function.declared:
        return
    known = {symbol for size in function.declared.values() for symbol in symbols(size)} - function.renamed
    sizes = shape_of(value)
    for axis, (name, size) in enumerate(zip(annotated(len(sizes)), sizes, strict=False)):
        if symbols(name) <= known and clash(name, size):
            raise Mismatch(f"is annotated with size {show_name(name)} in dimension {axis}, got {show_name(size)}")


def is_fixed(name: int, size: int) -> bool:
    """Whether a name may stand for a static size, by what `narrow` was told in the function being built."""
    fixed = [] if (running := _current.get()) is None else running.fixed
    if own := [number for each, number in fixed if same(each, name)]:
        return size in own
    return is_named(name) and symbols(name) <= {symbol for each, _ in fixed for symbol in symbols(each)}


# A function is known by what its copies share, since passes work on copies.
_recorded: WeakKeyDictionary[ir.Context, dict[tuple[str, ...], list[Equation]]] = WeakKeyDictionary()


def _key(function: ir.Operation) -> tuple[str, ...]:
    return str(function.attributes["sym_name"]), str(function.attributes["function_type"]), str(function.location)


def record(function: ir.Operation, declared: Declared) -> None:
    """Keep what a function's names say. Two that can't be told apart keep only what they both say."""
    functions, key = _recorded.setdefault(function.context, {}), _key(function)
    found = list(_equations(declared))
    functions[key] = [each for each in functions.get(key, found) if each in found]


def equations(function: ir.Operation) -> list[Equation]:
    """One for each dimension of a function's parameters whose size the others determine."""
    functions = _recorded.get(function.context) if function.name == "func.func" else None
    return functions.get(_key(function), []) if functions else []


def _equations(declared: Declared) -> Iterator[Equation]:
    alone = {lone(size): place for place, size in reversed(list(declared.items()))}
    for place, size in declared.items():
        first = next(earlier for earlier, each in declared.items() if same(each, size))
        if first != place:
            yield size.name, place, [(1, [first])]
        elif lone(size) is None and symbols(size) <= alone.keys():
            terms = [
                (number, [alone[symbol] for symbol, power in factors for _ in range(power)])
                for factors, number in size.terms.items()
            ]
            yield size.name, place, terms
