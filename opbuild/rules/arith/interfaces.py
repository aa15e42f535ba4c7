"""The interfaces of the arith dialect."""

from __future__ import annotations

from opbuild._api.reading import constant_value
from opbuild._host.bindings import ir
from opbuild._queries.roles import Speculation, declare


def _avoids(divisor: ir.Value, trapping: set[int]) -> bool:
    """Whether a divisor is a constant, none of whose elements is one of these."""
    pending = [constant_value(divisor)]
    while pending:
        if isinstance(each := pending.pop(), list):
            pending += each
        # The one bit of a true i1 is also -1.
        elif not isinstance(each, int) or (-1 if each is True else each) in trapping:
            return False
    return True


# ODS calls the remainders and floordivsi speculatable, but they trap on the same divisors.
declare("arith.divui arith.ceildivui arith.remui", Speculation(lambda op: _avoids(op.rhs, {0})))
declare("arith.divsi arith.ceildivsi arith.floordivsi arith.remsi", Speculation(lambda op: _avoids(op.rhs, {0, -1})))
