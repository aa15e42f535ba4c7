"""The interfaces of the func dialect."""

from __future__ import annotations

from opbuild._queries.roles import Call, declare

declare("func.call_indirect", Call("callee", "callee_operands"))
