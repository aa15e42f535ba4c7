"""The interfaces of the memref dialect."""

from __future__ import annotations

from opbuild._queries.roles import Flow, Speculation, declare
from opbuild.rules._dims import is_in_range

declare("memref.dim", Speculation(is_in_range))
declare("memref.alloca_scope", Flow({"body_region": "results"}))
