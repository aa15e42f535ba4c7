"""Two ops as classes, beside the same ops from examples/ring/Ring.td, whose package must be importable as ring_ops."""

from __future__ import annotations

import importlib
import time
from collections.abc import Callable

import opbuild
from opbuild import define, ir
from opbuild.define import Trait

_OPS = 2000
dialect = define.Dialect("ring2")


class Residue(define.Type, dialect=dialect, name="residue"):
    modulus: int


class Negate(define.Op, dialect=dialect, name="negate", traits=[Trait.PURE, Trait.SAME_OPERANDS_AND_RESULT_TYPE]):
    input: ir.Value = define.operand(Residue)
    result: define.Result = define.inferred(Residue)


class Reduce(define.Op, dialect=dialect, name="reduce", traits=[Trait.PURE]):
    input: ir.Value = define.operand(Residue)
    modulus: int
    result: define.Result = define.inferred(Residue)

    def infer(self) -> ir.Type:
        return Residue(self.modulus).type


def _time(type: Callable[[], ir.Type], build: Callable[[ir.Value], ir.Value]) -> float:
    def body(x: ir.Value) -> None:
        for _ in range(_OPS):
            x = build(x)

    with opbuild.module(dialects=[dialect]):
        start = time.process_time()
        opbuild.function(type())(body)
        return (time.process_time() - start) / _OPS


def seconds(rounds: int) -> dict[str, tuple[float, float]]:
    """For each op, the best time as a class and as a generated function."""
    ring = importlib.import_module("ring_ops.ring")

    def infer(op):  # type: ignore[no-untyped-def]  # its class is only known now
        return ring.residue_type(op.modulus)

    infer.__annotations__["op"] = ring.ReduceOperation
    define.infer(infer)
    ours, theirs = (lambda: Residue(12).type), (lambda: ring.residue_type(12))
    cases = {
        "with a tied result": (lambda x: Negate(x).result, ring.negate),
        "with an attribute and an infer hook": (lambda x: Reduce(x, 12).result, lambda x: ring.reduce(x, 12)),
    }
    found = {}
    for label, (one, other) in cases.items():
        times = [(_time(ours, one), _time(theirs, other)) for _ in range(rounds)]
        found[label] = min(each[0] for each in times), min(each[1] for each in times)
    return found
