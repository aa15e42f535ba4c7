"""Affine maps and integer sets, written as functions of their dimensions."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from types import FunctionType
from typing import NoReturn

from opbuild._codecs.base import Codec, own, plain
from opbuild._codecs.text import MAX_NESTING, parse, screen
from opbuild._errors import Mismatch, describe, expects
from opbuild._host.bindings import integer_set_attribute, ir
from opbuild._static import hints

MAX_LENGTH = 2**14  # of one expression's text, which doubles each time that an expression is used twice
MAX_COUNT = 2**16  # of the dimensions, the symbols or the results of one map or set

_VARIABLE = re.compile(r"\b([ds])(\d+)")


@dataclass(frozen=True, eq=False, repr=False)
class Expression:
    """What a map's function computes with. It builds text, so that checking a map needs no Context."""

    text: str
    has_dimension: bool = False
    constant: int | None = None
    # No coefficient can pass this when MLIR folds the expression, which it does in an int64.
    bound: int = 1

    def __repr__(self) -> str:
        return self.text

    def __add__(self, other: object) -> Expression:
        return _combine(self, "+", other)

    def __sub__(self, other: object) -> Expression:
        return _combine(self, "-", other)

    def __mul__(self, other: object) -> Expression:
        return _combine(self, "*", other)

    def __floordiv__(self, other: object) -> Expression:
        return _combine(self, "floordiv", other)

    def __mod__(self, other: object) -> Expression:
        return _combine(self, "mod", other)

    def __radd__(self, other: object) -> Expression:
        return _combine(other, "+", self)

    def __rsub__(self, other: object) -> Expression:
        return _combine(other, "-", self)

    def __rmul__(self, other: object) -> Expression:
        return _combine(other, "*", self)

    def __rfloordiv__(self, other: object) -> Expression:
        return _combine(other, "floordiv", self)

    def __rmod__(self, other: object) -> Expression:
        return _combine(other, "mod", self)

    def __neg__(self) -> Expression:
        return self * -1

    def ceildiv(self, other: object) -> Expression:
        return _combine(self, "ceildiv", other)

    def __bool__(self) -> NoReturn:
        raise Mismatch(f"is not affine: it branches on {self}")

    def __eq__(self, other: object) -> Constraint:  # type: ignore[override]  # it describes a set, as in NumPy
        return Constraint(self - other, "==")

    def __ne__(self, other: object) -> NoReturn:
        raise Mismatch(f"is not affine: it compares {self} with !=")

    def __ge__(self, other: object) -> Constraint:
        return Constraint(self - other, ">=")

    def __gt__(self, other: object) -> Constraint:
        return Constraint(self - other - 1, ">=")

    def __le__(self, other: object) -> Constraint:
        return Constraint(other - self, ">=")

    def __lt__(self, other: object) -> Constraint:
        return Constraint(other - self - 1, ">=")


@dataclass(frozen=True, eq=False, repr=False)
class Constraint:
    """What a comparison gives: that an expression is 0, or at least 0."""

    expression: Expression
    relation: str

    def __repr__(self) -> str:
        return f"{self.expression} {self.relation} 0"

    def __bool__(self) -> NoReturn:
        raise Mismatch(
            f"is not affine: it branches on {self}. A set's function lists its constraints, as in `(0 <= i, i < n)`"
        )


def _constraint(value: object) -> str:
    if isinstance(value, Constraint):
        return repr(value)
    # Python has already decided a comparison of two numbers.
    if type(holds := plain(value)) is not bool:
        raise expects("comparisons of affine expressions, such as `i < n`", value)
    return "0 == 0" if holds else "1 == 0"


def _expression(value: object) -> Expression:
    if isinstance(value, Expression):
        return value
    if type(number := plain(value)) is not int or abs(number) >= 2**63:
        raise expects("affine expressions of the function's parameters and 64-bit integers", value)
    return Expression(str(number), constant=number, bound=abs(number))


def _combine(first: object, operator: str, second: object) -> Expression:
    left, right = _expression(first), _expression(second)
    text = f"({left} {operator} {right})"
    divides = operator.isalpha()
    if right.has_dimension and (divides or (operator == "*" and left.has_dimension)):
        raise Mismatch(f"is not affine: {describe(text)} {'divides by a dimension' if divides else 'multiplies two'}")
    if divides and right.constant is not None and right.constant <= 0:
        raise expects("a positive divisor", right.constant)
    bound = left.bound if divides else left.bound * right.bound if operator == "*" else left.bound + right.bound
    if bound >= 2**63 or len(text) > MAX_LENGTH:
        raise Mismatch(f"has an affine expression that overflows 64 bits or is over {MAX_LENGTH} characters long")
    return Expression(text, left.has_dimension or right.has_dimension, bound=bound)


@dataclass(frozen=True)
class Traced:
    """The snapshot of a map's or a set's function."""

    text: str

    def to_attribute(self) -> ir.Attribute:
        # Only a long text can be nested too deeply, or have too many operators.
        return parse(ir.Attribute.parse, screen(self.text) if len(self.text) > MAX_NESTING else self.text)


def trace(function: object, dimensions: object = None, symbols: object = 0) -> Traced:
    """The map that a function computes. Without a count, each of its positional parameters is a dimension."""
    head, results = _run(function, dimensions, symbols, AffineMapCodec.expected)
    return Traced(f"affine_map<{head} -> ({', '.join(str(_expression(each)) for each in results)})>")


def trace_set(function: object, dimensions: object = None, symbols: object = 0) -> Traced:
    """As `trace`, for the set where all of a function's comparisons hold."""
    head, results = _run(function, dimensions, symbols, IntegerSetCodec.expected)
    return Traced(f"affine_set<{head} : ({', '.join(map(_constraint, results))})>")


def _run(function: object, dimensions: object, symbols: object, expected: str) -> tuple[str, list[object]]:
    """The text that declares a function's dimensions and symbols, and what it returns for them."""
    if not callable(function) or isinstance(function, type):
        raise expects(expected, function)
    count, names = _parameters(function, dimensions is not None, expected)
    unnamed = _count("symbols", symbols)
    rank = max(count - unnamed, 0) if dimensions is None else _count("dimensions", dimensions)
    ds = [Expression(f"d{index}", True) for index in range(rank)]
    ss = [Expression(f"s{index}") for index in range(unnamed + len(names))]
    try:
        returned = function(*ds, *ss[:unnamed], **dict(zip(names, ss[unnamed:], strict=True)))
        results = list(islice(returned, MAX_COUNT + 1)) if isinstance(returned, list | tuple | Iterator) else [returned]
    except Mismatch:
        raise
    except Exception as error:
        kind = expected.partition(",")[0]
        raise Mismatch(f"is not {kind}: its function raised {type(error).__name__}: {error}") from error
    if len(results) > MAX_COUNT:
        raise Mismatch(f"has more than {MAX_COUNT} results, which is the limit")
    return f"({', '.join(map(str, ds))})[{', '.join(map(str, ss))}]", results


def _parameters(function: Callable[..., object], may_be_variadic: bool, expected: str) -> tuple[int, list[str]]:
    """How many positional parameters a function needs, and which keyword-only ones."""
    if type(function) is FunctionType and not (function.__dict__ or function.__defaults__):
        # `inspect` takes longer than all the rest of making a map.
        code = function.__code__
        if not (code.co_kwonlyargcount or code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)):
            return code.co_argcount, []
    try:
        parameters = hints.signature(function).parameters.values()
    except (TypeError, ValueError):
        raise expects(expected, function) from None
    kinds = {parameter.kind for parameter in parameters}
    if inspect.Parameter.VAR_KEYWORD in kinds or (inspect.Parameter.VAR_POSITIONAL in kinds and not may_be_variadic):
        raise Mismatch(
            "expects a function that names each dimension and symbol, got one with *args or **kwargs. "
            "For *args, give `dimensions=` to `attributes.affine_map` or `attributes.integer_set`"
        )
    # A parameter with a default, as in `lambda i, n=n:`, captures a value and is no part of the map.
    free = [parameter for parameter in parameters if parameter.default is parameter.empty]
    names = [parameter.name for parameter in free if parameter.kind is parameter.KEYWORD_ONLY]
    return len(free) - len(names), names


def _count(name: str, value: object) -> int:
    if type(count := plain(value)) is not int or not 0 <= count <= MAX_COUNT:
        raise expects(f"a count from 0 to {MAX_COUNT} for {name}", value)
    return count


def _is_closed(thing: ir.AffineMap | ir.IntegerSet) -> bool:
    """Whether it declares each dimension and symbol that it uses, which only builds with assertions check."""
    counts = {"d": thing.n_dims, "s": thing.n_symbols}
    return all(int(position) < counts[kind] for kind, position in _VARIABLE.findall(str(thing)))


class AffineMapCodec(Codec):
    expected = "an affine map, such as `lambda i, j: (j, i)`"

    def accepts(self, attribute: ir.Attribute) -> bool:
        return isinstance(attribute, ir.AffineMapAttr) and _is_closed(attribute.value)

    def snapshot(self, value: object) -> object:
        if isinstance(value, ir.AffineMap) and not _is_closed(value):
            raise Mismatch(f"uses a dimension or symbol that it doesn't declare: {value}")
        return value if isinstance(value, ir.AffineMap | Traced) else trace(value)

    def build(self, snapshot: ir.AffineMap | Traced, hint: ir.Type | None) -> ir.Attribute:
        if isinstance(snapshot, Traced):
            return snapshot.to_attribute()
        return ir.AffineMapAttr.get(own(snapshot))

    def value(self, attribute: ir.AffineMapAttr) -> object:
        return attribute.value


class IntegerSetCodec(Codec):
    expected = "an integer set, such as `lambda i, *, n: (0 <= i, i < n)`"

    def accepts(self, attribute: ir.Attribute) -> bool:
        return str(attribute).startswith("affine_set<")

    def snapshot(self, value: object) -> object:
        if isinstance(value, ir.IntegerSet) and not _is_closed(value):
            raise Mismatch(f"uses a dimension or symbol that it doesn't declare: {value}")
        return value if isinstance(value, ir.IntegerSet | Traced) else trace_set(value)

    def build(self, snapshot: ir.IntegerSet | Traced, hint: ir.Type | None) -> ir.Attribute:
        if isinstance(snapshot, Traced):
            return snapshot.to_attribute()
        return integer_set_attribute(own(snapshot))
