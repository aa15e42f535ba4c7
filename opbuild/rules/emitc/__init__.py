"""The rules of the emitc dialect."""

from __future__ import annotations

from opbuild.rules._bodies import given_operands

given_operands({"emitc.for": ("lower_bound",)})
