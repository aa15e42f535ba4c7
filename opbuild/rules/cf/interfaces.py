"""The interfaces of the cf dialect."""

from __future__ import annotations

from opbuild._queries.roles import Effect, Effects, declare

declare("cf.assert", Effects(lambda op: [Effect("write")]))
