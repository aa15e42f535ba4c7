"""The interfaces of the tosa dialect."""

from __future__ import annotations

from opbuild._queries.roles import Flow, Loop, declare

_ROUND = "cond_graph body_graph output_list"

declare("tosa.while_loop", Loop("body_graph", inits="input_list"), Flow({"input_list": _ROUND, "body_graph": _ROUND}))
declare(
    "tosa.cond_if",
    Flow({"input_list": "then_graph else_graph", "then_graph": "output_list", "else_graph": "output_list"}),
)
