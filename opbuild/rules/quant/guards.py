"""The guards of the quant dialect."""

from __future__ import annotations

from opbuild._dialect_types.guards import Demand, guard_parameters

guard_parameters(
    "!quant.uniform",
    Demand("expressed_type", "a float type of up to 64 bits", lambda type, _: str(type) not in ("f80", "f128")),
)
