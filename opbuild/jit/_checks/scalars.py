"""The rules for arithmetic that would trap, for loops that wouldn't end, and for ops that end the process."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import partial, reduce

from opbuild._host.bindings import ir
from opbuild._host.structure import listed, operations_in, producer_of
from opbuild.dialects import arith, vector
from opbuild.jit import _sizes, _subscripts
from opbuild.jit._checks.checker import Checker, Rule
from opbuild.jit._checks.shapes import same_shapes
from opbuild.jit._ir import TENSORS, constant, element_of, integer, shape_of, text, with_element
from opbuild.jit._sizes import Size, index, known, mixed

_Predicate = arith.CmpIPredicate


def reduced(lanes: ir.Value, kind: vector.CombiningKind) -> ir.Value:
    """Of a vector of any rank."""
    if len(shape := shape_of(lanes)) > 1:
        lanes = vector.shape_cast(lanes, ir.VectorType.get([math.prod(shape)], element_of(lanes.type)))
    return vector.reduction(lanes, kind)


def _everywhere(holds: ir.Value) -> ir.Value:
    return reduced(holds, vector.CombiningKind.AND) if isinstance(holds.type, ir.VectorType) else holds


def _differs(value: ir.Value, number: int) -> ir.Value:
    return arith.cmpi(value, constant(number, value.type), _Predicate.NE)


def _mask_of(lanes: ir.Value) -> ir.Value | None:
    """That of the read that gave a vector, if it pads with zeros. Vectorising does, and never uses those quotients."""
    if (read := producer_of(lanes)) is None or not len(read.operands):
        return None
    mask = listed(read.operands)[-1]
    if read.name == "vector.mask":
        mask, read = read.operands[0], operations_in(read.regions[0].blocks[0])[0]
    if read.name != "vector.transfer_read" or mask.type != with_element(lanes.type, ir.IntegerType.get_signless(1)):
        return None
    return mask if _sizes.is_number(known(read.operands[1 + len(shape_of(read.operands[0]))]), 0) else None


def _division(signed: bool, check: Checker, operation: ir.Operation) -> None:
    dividend, by = listed(operation.operands)
    if isinstance(by.type, TENSORS):
        # Its elements are checked once it has become a structured op.
        same_shapes(check, operation)
    elif not isinstance(number := known(by), int) or number in (0, -1):
        if check.enters_bodies and (mask := _mask_of(by)) is not None:
            by = operation.operands[1] = arith.select(mask, by, constant(1, by.type))
        check.require(_everywhere(_differs(by, 0)), "an integer is divided by zero")
        if signed:
            width = _sizes.width_of(element_of(by.type))
            fits = arith.ori(_differs(dividend, -(1 << width - 1)), _differs(by, -1))
            check.require(_everywhere(fits), f"the least integer of {width} bits is divided by -1, which overflows")


def _power(check: Checker, operation: ir.Operation) -> None:
    base, exponent = listed(operation.operands)
    if isinstance(base.type, TENSORS):
        same_shapes(check, operation)
    elif not isinstance(number := known(exponent), int) or number < 0:
        holds = arith.ori(_differs(base, 0), arith.cmpi(exponent, constant(0, base.type), _Predicate.SGE))
        check.require(_everywhere(holds), "the integer 0 is raised to a negative power")


def _wrapping(check: Checker, operation: ir.Operation) -> None:
    """LLVM would drop a check that only an overflow can fail, if it is promised that there is none."""
    if "overflowFlags" in operation.attributes:
        operation.attributes["overflowFlags"] = ir.Attribute.parse("#arith.overflow<none>")
    same_shapes(check, operation)


def divisor(check: Checker, value: ir.Value) -> None:
    check.positive("a divisor in an affine map", [known(value)])


def _values(check: Checker | None, operation: ir.Operation, *names: str) -> list[list[Size]]:
    """The results of an op's affine maps, whose operands follow each other. With a checker, of those that divide."""
    operands, results = listed(operation.operands), []
    for name in names:
        count, map = _subscripts.read(operation.attributes[name])
        given, operands = [known(each) for each in operands[:count]], operands[count:]
        if check is None:
            results.append([each.at(given) for each in map])
        else:
            results.append([each.at(given, partial(divisor, check)) for each in map if each.terms is None])
    return results


def _divisors(names: tuple[str, ...], check: Checker, operation: ir.Operation) -> None:
    _values(check, operation, *names)


def bounds_of(loop: ir.Operation) -> tuple[Size, Size, Size]:
    """The lower bound, upper bound and step of an `scf.for` or an `affine.for`."""
    if loop.name == "scf.for":
        low, high, step = map(known, listed(loop.operands)[:3])
        return low, high, step
    lows, highs = _values(None, loop, "lowerBoundMap", "upperBoundMap")
    return reduce(_sizes.most, lows), reduce(_sizes.least, highs), integer(loop, "step")


def last_value(low: Size, high: Size, step: Size) -> Size:
    """The last value of the induction variable of a loop that runs."""
    last = _sizes.subtract(high, 1)
    if _sizes.is_number(step, 1):
        return last
    if isinstance(distance := _sizes.subtract(last, low), int) and isinstance(step, int):
        return _sizes.subtract(last, distance % max(step, 1))
    return _sizes.subtract(last, arith.remui(index(distance), index(step)))


def _steps(check: Checker, low: Size, high: Size, step: Size, width: int = 64) -> None:
    check.positive("a loop's step", [step])
    if not _sizes.is_number(step, 1):
        fits = _sizes.at_most(_sizes.add(last_value(low, high, step), step), (1 << width - 1) - 1)
        check.require(_sizes.either(_sizes.at_most(high, low), fits), "a loop's last step, of {0}, overflows", step)


def _loop(check: Checker, operation: ir.Operation) -> None:
    if operation.name == "affine.for":
        _divisors(("lowerBoundMap", "upperBoundMap"), check, operation)
        _steps(check, *bounds_of(operation))
        return
    step = operation.operands[2]
    if "unsignedCmp" in operation.attributes:
        check.require(_differs(step, 0), "a loop's step is 0, and must be positive")
    elif (width := _sizes.width_of(step.type)) > 64:
        check.require(arith.cmpi(step, constant(0, step.type), _Predicate.SGT), "a loop's step must be positive")
    else:
        _steps(check, *bounds_of(operation), width)


def _parallel(check: Checker, operation: ir.Operation) -> None:
    operands = iter(listed(operation.operands))
    if operation.name == "scf.forall":
        lists = [mixed(operation, f"static{name}", operands) for name in ("LowerBound", "UpperBound", "Step")]
    else:
        rank = len(operation.regions[0].blocks[0].arguments)
        lists = [[known(next(operands)) for _ in range(rank)] for _ in range(3)]
    for low, high, step in zip(*lists, strict=True):
        _steps(check, low, high, step)


def _basis(check: Checker, operation: ir.Operation) -> None:
    check.positive("a size in the basis", [known(each) for each in listed(operation.operands)[1:]])


def _assertion(check: Checker, operation: ir.Operation) -> None:
    check.require(operation.operands[0], text(operation, "msg").replace("{", "{{").replace("}", "}}"))


def _end(check: Checker, operation: ir.Operation) -> None:
    check.require(False, f"{operation.name} is reached")


def _named(names: str, rule: Rule) -> dict[str, Rule]:
    return dict.fromkeys(names.split(), rule)


DIVISIONS: Mapping[str, Rule] = {
    **_named("arith.divsi arith.remsi arith.ceildivsi arith.floordivsi llvm.sdiv llvm.srem", partial(_division, True)),
    **_named("index.divs index.rems index.ceildivs index.floordivs", partial(_division, True)),
    **_named("arith.divui arith.remui arith.ceildivui llvm.udiv llvm.urem", partial(_division, False)),
    **_named("index.divu index.remu index.ceildivu", partial(_division, False)),
    "math.ipowi": _power,
}
RULES: Mapping[str, Rule] = {
    **DIVISIONS,
    **_named("arith.addi arith.subi arith.muli arith.shli arith.trunci", _wrapping),
    **_named("affine.apply affine.min affine.max", partial(_divisors, ("map",))),
    **_named("affine.for scf.for", _loop),
    **_named("scf.forall scf.parallel", _parallel),
    **_named("ub.unreachable llvm.unreachable llvm.intr.trap llvm.intr.debugtrap llvm.intr.ubsantrap", _end),
    "affine.delinearize_index": _basis,
    "affine.if": partial(_divisors, ("condition",)),
    "affine.parallel": partial(_divisors, ("lowerBoundsMap", "upperBoundsMap")),
    "cf.assert": _assertion,
}
