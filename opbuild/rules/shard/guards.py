"""The guards of the shard dialect."""

from __future__ import annotations

from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks
from opbuild.rules._guards import check_places, rejection


@checks("shard.shard_shape")
def _values_have_places(draft: Draft) -> None:
    for name in ("dims", "device"):
        check_places(draft, f"{name}_dynamic", name)


@checks("shard.shard_shape")
def _has_a_result(draft: Draft) -> None:
    """The printer names the first."""
    if draft.has("result") and not draft.types("result"):
        raise rejection(draft, "result", "expects an index for each dimension, got none")
