"""What the guards of several dialects demand of their types' and attributes' parameters."""

from __future__ import annotations

import os
from typing import Any

from opbuild._codecs import codec
from opbuild._dialect_types.guards import Demand, Values
from opbuild._host.bindings import ir
from opbuild._ops.constraints import holds


def _is_number(type: ir.Type, _: Values) -> object:
    return holds(("is", "integer", "float"), type) and not (isinstance(type, ir.IntegerType) and type.width == 0)


def strings(snapshot: object) -> list[str] | None:
    """The items of a list of attributes, if they are all strings."""
    items: Any = codec(("array", ("any",))).make(snapshot)
    if not all(isinstance(item, ir.StringAttr) for item in items):
        return None
    return [os.fsdecode(item.value_bytes) for item in items]


NUMBER = Demand("element_type", "an integer or float type", _is_number)
SHAPE = Demand("shape", "at least one size", lambda shape, _: shape)
TARGET = (
    Demand("o", "a level from 0 to 3", lambda level, _: 0 <= level <= 3),
    Demand("triple", "a str that is not empty", lambda triple, _: triple),
    Demand("chip", "a str that is not empty", lambda chip, _: chip),
)
