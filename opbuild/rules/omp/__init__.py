"""The rules of the omp dialect."""

from __future__ import annotations

from opbuild.rules._bodies import given_operands

given_operands({"omp.canonical_loop": ("trip_count",), "omp.loop_nest": ("loop_lower_bounds",)})
