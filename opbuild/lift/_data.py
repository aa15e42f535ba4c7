"""Numbers, strings, enum members and affine functions, as Python writes them."""

from __future__ import annotations

import cmath
import math
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from opbuild import _codecs
from opbuild._codecs import enums
from opbuild._codecs.formats import Complex, Float, Format, format_of
from opbuild._errors import Mismatch
from opbuild._host.bindings import ir
from opbuild._shapes.sizes import DYNAMIC
from opbuild.lift._code import Code, listed, number, string

MAX_DEPTH = 8  # of lists within lists
MAX_ELEMENTS = 1024  # more than a person would read, and mypy checks each
_MAX_BITS = 1024
_MAX_AFFINE_LENGTH = 1000
_AFFINE = re.compile(r"affine_(?:map|set)<\(([d\d, ]*)\)(?:\[([s\d, ]*)\])? (?:->|:) \(([\w ,()*+=>-]*)\)>")
# A number has no `ceildiv`, and mypy objects to comparing two.
_NOT_A_LAMBDA = re.compile(r"\b\d+ ceildiv|(^|, )-?\d+ [=>]=")


class Literal(NamedTuple):
    """An argument, and the code that gives it."""

    value: Any
    code: Code


def size(value: int) -> str:
    return "DYNAMIC" if value == DYNAMIC else str(value)


def several(items: list[Literal]) -> Literal:
    return Literal([each.value for each in items], listed([each.code for each in items]))


def data(value: object, format: Format | None = None, integer: Callable[[int], str] = number) -> Literal:
    """Numbers, strings and lists of them. Floats get the fewest digits that mean the same in their format."""
    if isinstance(value, list):
        return several([data(each, format, integer) for each in value])
    if isinstance(value, str):
        return Literal(value, string(value))
    if isinstance(value, int) and value.bit_length() <= _MAX_BITS:
        return Literal(value, integer(value))
    if isinstance(value, float):
        return Literal(shortest := _shortest(value, format), number(shortest))
    if isinstance(value, complex) and isinstance(format, Complex) and cmath.isfinite(value):
        # Not `complex(...)`, which the dialect of that name hides.
        real, imaginary = _shortest(value.real, format.part), abs(_shortest(value.imag, format.part))
        if value.imag < 0:
            return Literal(real - complex(0, imaginary), f"{real} - {imaginary}j")
        return Literal(real + complex(0, imaginary), f"{real} + {imaginary}j")
    raise Mismatch("has no literal")


def _shortest(value: float, format: Format | None) -> float:
    if math.isnan(value):
        return math.nan  # Code can't spell a sign or a payload.
    if isinstance(format, Float) and format.name != "f64" and math.isfinite(value):
        if value.is_integer() and abs(value) < 10**6:
            return value
        for digits in range(1, 10):
            with suppress(Mismatch):
                if format.encode(shorter := float(f"{value:.{digits}g}")) == format.encode(value):
                    return shorter
    return value


def constant(attribute: ir.Attribute, needs_list: bool = False) -> Literal:
    """The value of a number or of dense elements. A splat is one number, unless `needs_list`."""
    element = attribute.type
    if isinstance(attribute, ir.DenseElementsAttr):
        shaped = ir.ShapedType(attribute.type)
        element = shaped.element_type
        if format_of(str(element)) is None:
            raise Mismatch("has no literal")
        if attribute.is_splat and not needs_list:
            attribute = ir.Attribute.parse(f"{str(attribute).partition('>')[0]}> : tensor<{element}>")
        elif math.prod(each or 1 for each in shaped.shape) > MAX_ELEMENTS or shaped.rank > MAX_DEPTH:
            raise Mismatch("is too large for a literal")
    return data(_codecs.python_value(attribute), format_of(str(element)))


def member(value: enums.Enum | enums.Flag, kind: str) -> str:
    """An enum's member or a union of flags, given the code for its class."""
    members = type(value).__members__
    if value.name in members:
        return f"{kind}.{value.name}"
    chosen = [name for name, each in members.items() if each.value and each.value & value.value == each.value]
    return " | ".join(f"{kind}.{name}" for name in chosen) or f"{kind}(0)"


def affine_function(text: str) -> Literal:
    """An affine map or set as a lambda. MLIR's operators bind as Python's do, so its text carries over."""
    found = _AFFINE.fullmatch(text) if len(text) <= _MAX_AFFINE_LENGTH else None
    if not found or _NOT_A_LAMBDA.search(found[3]):
        raise Mismatch("is no lambda")
    dimensions, symbols, results = found.groups()
    parameters = ", ".join(filter(None, (dimensions, symbols and f"*, {symbols}")))
    results = re.sub(r" ceildiv (-?\w+)", r".ceildiv(\1)", results).replace(" ceildiv (", ".ceildiv(")
    results = results.replace("floordiv", "//").replace("mod", "%")
    code = f"{f'lambda {parameters}'.strip()}: {results if results and ',' not in results else f'({results})'}"
    try:
        # It holds only what MLIR prints for an affine expression: parameters, integers and operators.
        return Literal(eval(code, {"__builtins__": {}}), code)
    except SyntaxError:  # Python allows 200 levels of parentheses.
        raise Mismatch("is no lambda") from None
