"""The rules of the gpu dialect."""

from __future__ import annotations

from opbuild._host.bindings import ir, version
from opbuild._ops import rules
from opbuild._ops.draft import Draft
from opbuild.rules.gpu.functions import launch as launch
from opbuild.rules.gpu.functions import launch_func as launch_func


@rules.block_arguments("gpu.launch")
def _ids_and_sizes(draft: Draft, region: str) -> list[ir.Type]:
    return [draft.type("grid_size_x")] * (18 if draft.has("cluster_size_x") else 12)


@rules.block_arguments("gpu.all_reduce")
def _two_values(draft: Draft, region: str) -> list[ir.Type]:
    return draft.types("value") * 2


@rules.terminator("gpu.module")
def _end_where_there_is_one(count: int) -> str | None:
    return "gpu.module_end" if version()[0] == 19 else None
