"""The interfaces of the scf dialect."""

from __future__ import annotations

from opbuild._api.reading import constant_value
from opbuild._queries.roles import Flow, Loop, Speculation, declare

declare(
    "scf.for",
    Loop("region", "lower_bound", "upper_bound", "step", "init_args"),
    Flow({"init_args": "region results", "region": "region results"}),
    # With any other step, the counter may overflow and the loop never end.
    Speculation(lambda op: constant_value(op.step) == 1),
)
declare("scf.parallel", Loop("region", "lower_bound", "upper_bound", "step", "init_vals"))
declare("scf.forall", Loop("region", "mixed_lower_bound", "mixed_upper_bound", "mixed_step", "outputs"))
declare(
    "scf.while", Loop("after", inits="inits"), Flow({"inits": "before", "before": "after results", "after": "before"})
)
declare("scf.if", Flow({"then_region": "results", "else_region": "results"}))
declare("scf.index_switch", Flow({"default_region": "results", "case_regions": "results"}))
declare("scf.execute_region", Flow({"region": "results"}))
