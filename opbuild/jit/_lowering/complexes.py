"""The functions of complex numbers, by the C library's, since upstream's forms go wrong near 0, -1 and overflow."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from opbuild._host.bindings import ir
from opbuild._host.structure import listed
from opbuild.dialects import arith, complex, func, math
from opbuild.jit._ir import add_function, expand, symbols
from opbuild.jit._lowering.numbers import expm1
from opbuild.jit._runtime import LIBC

_Is = arith.CmpFPredicate


class _Library:
    """On x86-64 and arm64, a `double complex` is passed and returned as two doubles are."""

    def __init__(self, module: ir.Module) -> None:
        self._module = module

    def call(self, name: str, *numbers: ir.Value, results: int = 2) -> list[ir.Value]:
        types = [ir.F64Type.get()] * results
        if LIBC + name not in symbols(self._module):
            add_function(self._module, LIBC + name, [each.type for each in numbers], types)
        return list(func.call(numbers, LIBC + name, types))


def _log1p(c: _Library, x: ir.Value, y: ir.Value) -> list[ir.Value]:
    real, imaginary = c.call("clog", arith.addf(x, 1.0), y)
    # Near 0, adding 1 would lose the digits that this keeps.
    near = arith.mulf(math.log1p(arith.addf(arith.mulf(x, arith.addf(x, 2.0)), arith.mulf(y, y))), 0.5)
    return [arith.select(arith.cmpf(arith.addf(math.absf(x), math.absf(y)), 0.5, _Is.OLT), near, real), imaginary]


def _expm1(c: _Library, x: ir.Value, y: ir.Value) -> list[ir.Value]:
    real, imaginary = c.call("cexp", x, y)
    sine = math.sin(arith.mulf(y, 0.5))
    near = arith.subf(arith.mulf(expm1(x), math.cos(y)), arith.mulf(arith.mulf(sine, sine), 2.0))
    return [arith.select(arith.cmpf(math.absf(x), 1.0, _Is.OLT), near, arith.subf(real, 1.0)), imaginary]


def _rsqrt(c: _Library, x: ir.Value, y: ir.Value) -> list[ir.Value]:
    real, imaginary = c.call("csqrt", x, y)
    root = complex.create(real, imaginary, type := ir.ComplexType.get(x.type))
    result = complex.div(complex.create(arith.constant(1.0, x.type), arith.constant(0.0, x.type), type), root)
    return [complex.re(result), complex.im(result)]


def _pow(c: _Library, x: ir.Value, y: ir.Value, real: ir.Value, imaginary: ir.Value) -> list[ir.Value]:
    is_zero = arith.andi(arith.cmpf(real, 0.0, _Is.OEQ), arith.cmpf(imaginary, 0.0, _Is.OEQ))
    parts = zip((1.0, 0.0), c.call("cpow", x, y, real, imaginary), strict=True)
    return [arith.select(is_zero, arith.constant(one, x.type), part) for one, part in parts]


def _plain(name: str) -> Callable[..., list[ir.Value]]:
    return lambda c, *parts: c.call(name, *parts)


_FUNCTIONS: Mapping[str, Callable[..., list[ir.Value]]] = {
    **{f"complex.{name}": _plain(f"c{name}") for name in ("cos", "exp", "log", "sin", "sqrt", "tan", "tanh")},
    "complex.expm1": _expm1,
    "complex.log1p": _log1p,
    "complex.pow": _pow,
    "complex.powi": _pow,
    "complex.rsqrt": _rsqrt,
}


def expand_complex(module: ir.Module) -> None:
    library, double = _Library(module), ir.F64Type.get()

    def expansion(operation: ir.Operation) -> list[ir.Value] | None:
        type = ir.ComplexType(operation.result.type)
        if (width := ir.FloatType(type.element_type).width) > 64:
            return None
        parts = []
        for each in listed(operation.operands):
            if isinstance(each.type, ir.ComplexType):
                parts += [
                    part if width == 64 else arith.extf(part, double) for part in (complex.re(each), complex.im(each))
                ]
            else:
                parts += [arith.sitofp(each, double), arith.constant(0.0, double)]
        results = _FUNCTIONS[operation.name](library, *parts)
        real, imaginary = (each if width == 64 else arith.truncf(each, type.element_type) for each in results)
        return [complex.create(real, imaginary, type)]

    expand(module, dict.fromkeys(_FUNCTIONS, expansion))
