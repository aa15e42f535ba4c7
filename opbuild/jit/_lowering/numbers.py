"""Rewrites the arithmetic that upstream's passes lower wrongly or not at all."""

from __future__ import annotations

import math as pymath
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from opbuild._codecs.formats import FLOATS
from opbuild._host.bindings import ir
from opbuild._host.structure import listed
from opbuild.dialects import arith, math
from opbuild.jit._ir import (
    Expansion,
    before,
    constant,
    drop_attributes,
    element_of,
    operations,
    refusal,
    replace,
    with_element,
)

_Is, _Order = arith.CmpFPredicate, arith.CmpIPredicate
_Conversion = Callable[[ir.Value, ir.Type], ir.Value]
# LLVM has no arithmetic on these, and holds them as integers.
SMALL = {name: format for name, format in FLOATS.items() if format.exponent + format.fraction + format.signed <= 8}


def widen(
    operation: ir.Operation,
    positions: Sequence[int],
    narrow: ir.Type,
    wide: ir.Type,
    extend: _Conversion,
    cut: _Conversion,
) -> None:
    """Make an op work on wider elements: those of some operands, and of the results that have the narrow ones."""
    with before(operation):
        for position in positions:
            value = operation.operands[position]
            operation.operands[position] = extend(value, with_element(value.type, wide))
    for result in listed(operation.results):
        if element_of(type := result.type) == narrow:
            uses = [(use.owner.operation, use.operand_number) for use in result.uses]
            result.set_type(with_element(type, wide))
            for user, position in uses:
                with before(user):
                    user.operands[position] = cut(result, type)


def _compare(x: ir.Value, predicate: arith.CmpFPredicate, bound: float) -> ir.Value:
    return arith.cmpf(x, constant(bound, x.type), predicate)


def _is_normal(operation: ir.Operation) -> list[ir.Value]:
    x = operation.operands[0]
    least, size = 2.0 ** FLOATS[str(element_of(x.type))].least_power, math.absf(_single(x))
    return [arith.andi(_compare(size, _Is.OGE, least), _compare(size, _Is.OLT, pymath.inf))]


def _single(x: ir.Value) -> ir.Value:
    return arith.extf(x, with_element(x.type, ir.F32Type.get())) if str(element_of(x.type)) in SMALL else x


def _expm1(operation: ir.Operation) -> list[ir.Value]:
    return [expm1(operation.operands[0])]


def expm1(x: ir.Value) -> ir.Value:
    """As tanh(x / 2) * (exp(x) + 1). Upstream's exp(x) - 1 loses every digit near 0."""
    result = arith.mulf(math.tanh(arith.mulf(x, constant(0.5, x.type))), arith.addf(math.exp(x), constant(1.0, x.type)))
    return (
        arith.select(_compare(math.absf(x), _Is.OLT, 2.0**-60), x, result)
        if ir.FloatType(element_of(x.type)).width > 16
        else result
    )


def _rounded_division(step: int, operation: ir.Operation) -> list[ir.Value]:
    """Rounded up for a step of 1 and down for -1. Upstream's forms overflow near the ends of the range."""
    dividend, divisor = listed(operation.operands)
    quotient, rest, zero = arith.divsi(dividend, divisor), arith.remsi(dividend, divisor), constant(0, divisor.type)
    moves = arith.cmpi(arith.xori(rest, divisor), zero, _Order.SGE if step > 0 else _Order.SLT)
    moves = arith.andi(moves, arith.cmpi(rest, zero, _Order.NE))
    return [arith.select(moves, arith.addi(quotient, constant(step, divisor.type)), quotient)]


def _unpoisoned(operation: ir.Operation) -> list[ir.Value] | None:
    """Zero for poison. A check of poison would hold or fail as LLVM pleases, and upstream aborts on folding some."""
    type = operation.result.type
    element = element_of(type)
    is_integer = isinstance(element, ir.IndexType) or (isinstance(element, ir.IntegerType) and element.is_signless)
    is_plain = element == type or (isinstance(type, ir.VectorType) and not type.scalable)
    has_zero = isinstance(element, ir.FloatType) and FLOATS[str(element)].signed
    return [constant(0, type)] if (is_integer or has_zero) and is_plain else None


def _truncation(operation: ir.Operation) -> None:
    if "roundingmode" in operation.attributes:
        if ir.IntegerAttr(operation.attributes["roundingmode"]).value:
            raise refusal(operation, "can't lower arith.truncf with a rounding mode other than to_nearest_even")
        drop_attributes(operation, "roundingmode")


def _reducing(loop: ir.Operation) -> None:
    # The kinds are stored as numbers, which differ between versions.
    if len(loop.results) and '"assign"' in loop.get_asm(use_local_scope=True, assume_verified=True).partition("\n")[0]:
        raise refusal(loop, "can't lower affine.parallel with an assign reduction, since no iteration is the last")


def _clamp(operation: ir.Operation) -> list[ir.Value]:
    x, low, high = listed(operation.operands)
    return [arith.maximumf(arith.minimumf(x, high), low)]


# With no scalable vectors, any scale will do.
BEFORE_CHECKS: Mapping[str, Expansion] = {
    "affine.parallel": _reducing,
    "ub.poison": _unpoisoned,
    "vector.vscale": lambda operation: [constant(1, operation.result.type)],
}
EXPANSIONS: Mapping[str, Expansion] = {
    **dict.fromkeys(("arith.ceildivsi", "index.ceildivs"), partial(_rounded_division, 1)),
    **dict.fromkeys(("arith.floordivsi", "index.floordivs"), partial(_rounded_division, -1)),
    "arith.truncf": _truncation,
    "math.clampf": _clamp,
    "math.expm1": _expm1,
    "math.isfinite": lambda operation: [_compare(math.absf(_single(operation.operands[0])), _Is.OLT, pymath.inf)],
    "math.isinf": lambda operation: [_compare(math.absf(_single(operation.operands[0])), _Is.OEQ, pymath.inf)],
    "math.isnan": lambda operation: [arith.cmpf(operation.operands[0], operation.operands[0], _Is.UNO)],
    "math.isnormal": _is_normal,
    "math.sincos": lambda operation: [math.sin(operation.operands[0]), math.cos(operation.operands[0])],
    "ub.poison": _unpoisoned,
}


def _computing(module: ir.Module) -> list[ir.Operation]:
    found = (each for each in operations(module) if each.name.startswith(("arith.", "math.", "vector.print")))
    return [each for each in found if each.name not in ("arith.constant", "arith.bitcast", "arith.select")]


def emulate_bfloats(module: ir.Module) -> None:
    """Compute with bf16 in f32, and round by shifts. The instruction that some processors have flushes subnormals."""
    narrow, single = ir.BF16Type.get(), ir.F32Type.get()
    for operation in _computing(module):
        name, operands = operation.name, listed(operation.operands)
        positions = [position for position, each in enumerate(operands) if element_of(each.type) == narrow]
        if not positions and all(element_of(each.type) != narrow for each in listed(operation.results)):
            continue
        if name in ("arith.sitofp", "arith.uitofp"):
            # An f32 would round many more integers twice.
            widen(operation, [], narrow, ir.F64Type.get(), arith.extf, _to_bfloat)
        elif name not in ("arith.extf", "arith.truncf"):
            widen(operation, positions, narrow, single, arith.extf, _to_bfloat)
        elif name == "arith.truncf" and str(element_of(operands[0].type)) in ("f32", "f64"):
            with before(operation):
                replace(operation, [_to_bfloat(operands[0], operation.result.type)])


def _to_bfloat(x: ir.Value, type: ir.Type) -> ir.Value:
    single = with_element(type, ir.F32Type.get())
    near = x if x.type == single else arith.truncf(x, single)
    bits = arith.bitcast(near, with_element(type, ir.IntegerType.get_signless(32)))
    whole = partial(constant, type=bits.type)
    if near is not x:
        # Rounded to the odd neighbour, an inexact f32 can't pass for a tie.
        back = arith.extf(near, x.type)
        bits = arith.subi(bits, arith.extui(arith.cmpf(math.absf(back), math.absf(x), _Is.OGT), bits.type))
        bits = arith.ori(bits, arith.extui(arith.cmpf(back, x, _Is.ONE), bits.type))
    kept = arith.shrui(bits, whole(16))
    # A tie goes up only from an odd number. A NaN must keep a bit of its fraction.
    nearest = arith.shrui(arith.addi(arith.addi(bits, whole(0x7FFF)), arith.andi(kept, whole(1))), whole(16))
    code = arith.select(arith.cmpf(x, x, _Is.UNO), arith.ori(kept, whole(0x40)), nearest)
    return arith.bitcast(arith.trunci(code, with_element(type, ir.IntegerType.get_signless(16))), type)


def emulate_small_floats(module: ir.Module) -> None:
    """Compute with floats of 8 bits or fewer in f64, which holds each result well enough to round it once more."""
    double = ir.F64Type.get()
    for operation in _computing(module):
        name, operands = operation.name, listed(operation.operands)
        types = [element_of(each.type) for each in (*operands, *listed(operation.results))]
        small = next((each for each in types if str(each) in SMALL), None)
        if small is None:
            continue
        if name in ("arith.extf", "arith.truncf"):
            with before(operation):
                (x,), type = operands, operation.result.type
                wide = with_element(x.type, double)
                x = _decoded(x, wide) if str(types[0]) in SMALL else x if x.type == wide else arith.extf(x, wide)
                x = _encoded(x, type) if str(types[1]) in SMALL else x if type == wide else arith.truncf(x, type)
            replace(operation, [x])
        else:
            positions = [position for position, each in enumerate(operands) if element_of(each.type) == small]
            widen(operation, positions, small, double, _decoded, _encoded)


def _decoded(x: ir.Value, double: ir.Type) -> ir.Value:
    format = SMALL[str(element_of(x.type))]
    bits = with_element(x.type, ir.IntegerType.get_signless(64))
    whole = partial(constant, type=bits)
    code = arith.extui(arith.bitcast(x, _integers_like(x.type)), bits)
    if not format.signed:
        number = arith.bitcast(arith.shli(arith.addi(code, whole(1023 - format.bias)), whole(52)), double)
        return arith.select(arith.cmpi(code, whole(format.nan), _Order.EQ), constant(pymath.nan, double), number)
    size = arith.andi(code, whole(format.sign - 1))
    # Moved up to an f64's fields, the bits are the number but for the bias, and subnormals come out right too.
    scaled = arith.bitcast(arith.shli(size, whole(52 - format.fraction)), double)
    number = arith.mulf(scaled, constant(2.0 ** (1023 - format.bias), double))
    number = arith.select(arith.cmpi(size, whole(format.largest), _Order.UGT), constant(pymath.nan, double), number)
    if format.special == "ieee":
        number = arith.select(
            arith.cmpi(size, whole(format.largest + 1), _Order.EQ), constant(pymath.inf, double), number
        )
    if format.special == "zero":
        number = arith.select(arith.cmpi(code, whole(format.sign), _Order.EQ), constant(pymath.nan, double), number)
    return arith.select(arith.cmpi(code, whole(format.sign), _Order.UGE), arith.negf(number), number)


def _encoded(x: ir.Value, type: ir.Type) -> ir.Value:
    """Rounded to the nearest. What is too large becomes infinity, or else NaN, or else the largest number."""
    format = SMALL[str(element_of(type))]
    bits = with_element(type, ir.IntegerType.get_signless(64))
    whole, size = partial(constant, type=bits), math.absf(x)
    if not format.signed:
        # It is an exponent alone, and what isn't positive is NaN.
        code = arith.shrui(arith.addi(arith.bitcast(size, bits), whole(1 << 51)), whole(52))
        code = arith.minsi(arith.maxsi(arith.subi(code, whole(1023 - format.bias)), whole(0)), whole(format.nan))
        code = arith.select(_compare(x, _Is.OGT, 0), code, whole(format.nan))
        return arith.bitcast(arith.trunci(code, _integers_like(type)), type)
    # The exponent, which is the least normal one for a subnormal.
    power = arith.subi(arith.shrui(arith.bitcast(size, bits), whole(52)), whole(1023))
    power = arith.minsi(arith.maxsi(power, whole(format.least_power)), whole(64))
    # Adding a number whose last place is the small format's rounds to it, and leaves the digits in the low bits.
    shift = arith.shli(arith.addi(power, whole(1023 + 52 - format.fraction)), whole(52))
    digits = arith.subi(arith.bitcast(arith.addf(size, arith.bitcast(shift, x.type)), bits), shift)
    code = arith.addi(arith.shli(arith.subi(power, whole(format.least_power)), whole(format.fraction)), digits)
    code = arith.minui(code, whole(format.largest + (format.special != "none")))
    if format.special != "none":
        code = arith.select(arith.cmpf(x, x, _Is.UNO), whole(format.nan), code)
    is_negative = arith.cmpi(arith.bitcast(x, bits), whole(0), _Order.SLT)
    if format.special == "zero":
        is_negative = arith.andi(is_negative, arith.cmpi(code, whole(0), _Order.NE))
    code = arith.select(is_negative, arith.ori(code, whole(format.sign)), code)
    return arith.bitcast(arith.trunci(code, _integers_like(type)), type)


def _integers_like(type: ir.Type) -> ir.Type:
    return with_element(type, ir.IntegerType.get_signless(ir.FloatType(element_of(type)).width))
