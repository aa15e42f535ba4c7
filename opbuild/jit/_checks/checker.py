"""What the rules state their conditions to. Each condition becomes a call of the runtime."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

from opbuild._host.bindings import ir
from opbuild._host.diagnostics import place_of
from opbuild._host.structure import ancestors
from opbuild._shapes.sizes import DYNAMIC
from opbuild.dialects import arith, func
from opbuild.jit import _sizes
from opbuild.jit._nests import is_structured
from opbuild.jit._runtime import REQUIRE
from opbuild.jit._sizes import Size, Truth


class Checker:
    def __init__(self) -> None:
        self.complaints: list[tuple[str, str]] = []
        """Each check's place and words, in the order of the codes with which the checks fail."""
        self.enters_bodies = False
        """Whether checks may go into the bodies of structured ops, which then can't be fused or vectorised."""
        self._compared: set[tuple[ir.Block, Size, Size]] = set()

    def start(self, enters_bodies: bool) -> None:
        """Begin a round over IR that may have changed since the last."""
        self.enters_bodies = enters_bodies
        self._compared.clear()

    def code(self, complaint: str) -> int:
        self.complaints.append((place_of(ir.Location.current), complaint))
        return len(self.complaints)

    def require(self, holds: Truth, complaint: str, left: Size = 0, right: Size = 0) -> None:
        """The complaint may quote the two numbers as {0} and {1}."""
        if holds is True:
            return
        if not self.enters_bodies and any(
            map(is_structured, ancestors(ir.InsertionPoint.current.block.owner.operation))
        ):
            return
        condition = arith.constant(False) if holds is False else holds
        func.call([condition, *map(_sizes.index, (self.code(complaint), left, right))], REQUIRE, [])

    def equal(self, left: Size, right: Size, complaint: str) -> None:
        # Checks are added in order, so one that is already in this block has been passed.
        if (key := (ir.InsertionPoint.current.block, left, right)) not in self._compared:
            self._compared.add(key)
            self.require(_sizes.equal(left, right), complaint, left, right)

    def as_stated(self, extents: Sequence[Size], shape: Sequence[int]) -> None:
        for axis, (extent, stated) in enumerate(zip(extents, shape, strict=False)):
            if stated != DYNAMIC:
                self.equal(extent, stated, f"dimension {axis} has size {{0}}, not {{1}}")

    def not_negative(self, noun: str, numbers: Sequence[Size]) -> None:
        for each in numbers:
            self.require(_sizes.at_most(0, each), f"{noun} is {{0}}", each)

    def positive(self, noun: str, numbers: Sequence[Size]) -> None:
        for each in numbers:
            self.require(_sizes.at_most(1, each), f"{noun} is {{0}}, and must be positive", each)

    def within(self, position: Size, extent: Size, axis: int, unless: Truth = False) -> None:
        complaint = f"index {{0}} is out of bounds for dimension {axis}, whose size is {{1}}"
        self.require(_sizes.either(_sizes.is_within(position, extent), unless), complaint, position, extent)


Rule: TypeAlias = Callable[[Checker, ir.Operation], None]
