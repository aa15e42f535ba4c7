"""The interfaces of the llvm dialect."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from opbuild._dialect_types.classes import view_of
from opbuild._errors import Mismatch
from opbuild._host.bindings import ir
from opbuild._queries.roles import Branch, Call, Effect, EffectKind, Effects, Signature, declare, signatures

_VOID = "!llvm.void"


def _split(type: ir.Type) -> tuple[list[ir.Type], list[ir.Type]] | None:
    if not str(type).startswith("!llvm.func<"):
        return None
    signature: Any = view_of(type)
    return list(signature.params), [] if str(signature.return_type) == _VOID else [signature.return_type]


def _join(like: ir.Type, inputs: Sequence[ir.Type], results: Sequence[ir.Type]) -> ir.Type:
    if len(results) > 1:
        raise Mismatch(f"would have {len(results)} results, but an LLVM function has at most one")
    signature: Any = view_of(like)
    with like.context:
        result = results[0] if results else ir.Type.parse(_VOID)
        joined: ir.Type = signature.to_builder().return_type(result).params(inputs).build()
    return joined


def _access(kind: EffectKind) -> Effects:
    def effects(op: Any) -> list[Effect]:
        # Other threads and devices can tell that these happened, and in what order.
        is_observed = op.volatile_ or str(getattr(op.ordering, "name", "NOT_ATOMIC")) not in ("NOT_ATOMIC", "UNORDERED")
        return [Effect(kind, op.addr), *([Effect("read"), Effect("write")] if is_observed else ())]

    return Effects(effects)


signatures["llvm"] = Signature(_split, _join)
declare("llvm.call llvm.invoke", Call("callee", "callee_operands"))
declare("llvm.invoke", Branch({"normal_dest": "normal_dest_operands", "unwind_dest": "unwind_dest_operands"}))
declare("llvm.load", _access("read"))
declare("llvm.store", _access("write"))
