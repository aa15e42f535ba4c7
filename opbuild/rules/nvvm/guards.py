"""The guards of the nvvm dialect."""

from __future__ import annotations

import re

from opbuild._errors import shorten
from opbuild._host import bindings
from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks
from opbuild.rules._guards import rejection

# The types from which MLIR can tell an accumulator's PTX type. Of a struct, it takes the first member.
_ACCUMULATOR = re.compile(r'(!llvm\.struct<("[^"]*", )?(packed )?\(|struct<\()*(f16|f32|f64|vector<2xf16>|[su]?i\d+)')
_MAX_SIZE = 256


@checks("nvvm.mma.sync", "nvvm.mma.sp.sync", "nvvm.mma.block_scale", "nvvm.mma.sp.block_scale")
def _check_fragments(draft: Draft) -> None:
    for name in ("operand_a", "operand_b", "operand_c"):
        if not draft.types(name):
            raise rejection(draft, name, "expects at least one register, got none")


@checks("nvvm.mma.sync", "nvvm.mma.sp.sync")
def _check_mma(draft: Draft) -> None:
    if not draft.has("multiplicand_a_ptx_type"):
        raise rejection(draft, "multiplicand_a_ptx_type", "must be given")
    # The verifier's complaint about the layouts quotes the type of B.
    shape = str(draft.attribute("shape"))
    if draft.has("layout_a") and not draft.has("multiplicand_b_ptx_type"):
        is_free = "m = 8, n = 8, k = 4" in shape and "<f16>" in str(draft.attribute("multiplicand_a_ptx_type"))
        for name, wanted in () if is_free else (("layout_a", "row"), ("layout_b", "col")):
            if f"<{wanted}>" not in str(draft.attribute(name)) and bindings.version()[0] > 19:
                raise rejection(draft, name, f"expects {wanted} for the shape {shape}")
    # The verifier allocates registers for the shape before it looks the shape up.
    if not all(0 < int(size) <= _MAX_SIZE for size in re.findall(r"-?\d+", shape)):
        raise rejection(draft, "shape", f"is none that the instruction has: {shape}")
    for name in ("operand_c", "res"):
        for type in draft.types(name)[:1]:
            if not _ACCUMULATOR.match(str(type)):
                raise rejection(draft, name, f"expects f16, f32, f64 or integer registers, got {shorten(type)}")


@checks("nvvm.wgmma.mma_async")
def _multiplicand_is_narrow(draft: Draft) -> None:
    if (given := str(draft.attribute("type_a"))).endswith(("<f32>", "<s32>")):
        raise rejection(draft, "type_a", f"expects a multiplicand's type, got {given}, which only an accumulator has")
