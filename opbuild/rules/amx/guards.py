"""The guards of the amx dialect."""

from __future__ import annotations

from opbuild._dialect_types.guards import guard_parameters
from opbuild._ops.rules import checks
from opbuild.rules._layouts import check_computable
from opbuild.rules._parameters import SHAPE

checks("amx.tile_load", "amx.tile_store")(check_computable)


guard_parameters("!amx.tile", SHAPE)
