"""The rules of the smt dialect."""

from __future__ import annotations

from opbuild.rules._bodies import given_operands

given_operands({"smt.solver": ("inputs",)})
