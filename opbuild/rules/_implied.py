"""Attributes that ODS calls optional and the verifier demands, where only one value would do."""

from __future__ import annotations

from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.rules import completes

_MANDATORY_FLAGS = {"nvvm.mma.sp.block_scale": "ordered_metadata", "tensor.scatter": "unique"}


@completes(*_MANDATORY_FLAGS)
def _set_the_mandatory_flag(draft: Draft) -> None:
    flag = _MANDATORY_FLAGS[draft.name]
    if flag in draft.spec.by_name and not draft.has(flag):
        draft.set(flag, True)


@completes("spirv.[SU]Dot", "spirv.SUDot", "spirv.*DotAccSat")
def _an_integer_packs_four_bytes(draft: Draft) -> None:
    if not draft.has("format") and any(isinstance(type, ir.IntegerType) for type in draft.typed.get("vector1", ())):
        draft.set("format", ir.Attribute.parse("#spirv.packed_vector_format<PackedVectorFormat4x8Bit>"))
