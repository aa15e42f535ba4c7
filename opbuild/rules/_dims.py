"""What the interfaces of `tensor.dim` and `memref.dim` share."""

from __future__ import annotations

from typing import Any

from opbuild._api.reading import constant_value


def is_in_range(dim: Any) -> bool:
    """Whether a `dim` is known to ask for a dimension that its source has."""
    index, type = constant_value(dim.index), dim.source.type
    return isinstance(index, int) and type.has_rank and 0 <= index < type.rank
