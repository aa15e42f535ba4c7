"""The guards of the smt dialect."""

from __future__ import annotations

import re

from opbuild._codecs.base import MAX_BITS
from opbuild._dialect_types.guards import Demand, guard_parameters

guard_parameters(
    "#smt.bv",
    Demand("type", f"a width of up to {MAX_BITS}", lambda type, _: int(re.findall(r"\d+", str(type))[0]) <= MAX_BITS),
)
