"""The interfaces of the tensor dialect."""

from __future__ import annotations

from opbuild._queries.roles import Speculation, declare
from opbuild.rules._dims import is_in_range

declare("tensor.dim", Speculation(is_in_range))
