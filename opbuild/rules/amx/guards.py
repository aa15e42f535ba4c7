"""The guards of the amx dialect."""

from __future__ import annotations

from opbuild._ops.rules import checks
from opbuild.rules._layouts import check_computable

checks("amx.tile_load", "amx.tile_store")(check_computable)
