"""The interfaces of the vector dialect."""

from __future__ import annotations

from typing import Any

from opbuild._host.bindings import ir
from opbuild._queries.roles import Effect, Effects, Speculation, declare


def _on_tensor(transfer: Any) -> bool:
    return isinstance(transfer.base.type, ir.RankedTensorType)


declare("vector.transfer_read", Effects(lambda op: [] if _on_tensor(op) else [Effect("read", op.base)]))
declare("vector.transfer_write", Effects(lambda op: [] if _on_tensor(op) else [Effect("write", op.base)]))
declare("vector.transfer_read vector.transfer_write", Speculation(_on_tensor))
