"""The guards of the linalg dialect."""

from __future__ import annotations

from opbuild._codecs.containers import items_of
from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._host.structure import last_of, producer_of
from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks, inspects, inspects_regions
from opbuild._shapes.loops import CONTRACTIONS
from opbuild.rules._guards import mistyped, rejection
from opbuild.rules.linalg.named import MEMOIZED_MAPS

_MAX_DIMENSION = 2**31


@checks("linalg.pack", "linalg.unpack")
def _check_dimensions(draft: Draft) -> None:
    """The verifier puts these in a hash set, which marks its free slots with extreme numbers."""
    for name in ("inner_dims_pos", "outer_dims_perm"):
        for dimension in draft.value(name) or ():
            if not 0 <= dimension < _MAX_DIMENSION:
                raise rejection(draft, name, f"expects dimensions, counted from 0, got {dimension}")


@checks("linalg.*")
@inspects_regions("linalg.*")
def _check_memoized_maps(named: Draft | ir.Operation) -> None:
    """A named op keeps its maps in this discardable attribute, and trusts what it finds there."""
    held = named.attributes
    maps = held[MEMOIZED_MAPS] if MEMOIZED_MAPS in held else None  # noqa: SIM401  # MLIR 19 has no `get`
    if isinstance(maps, ir.ArrayAttr) and set(map(type, items_of(maps))) != {ir.AffineMapAttr}:
        raise mistyped(named, MEMOIZED_MAPS, "a list of affine maps", maps)


@inspects(*CONTRACTIONS)
def _check_contraction_body(operation: ir.Operation) -> None:
    """MLIR 19's verifier looks back from the yield for a sum and a product, and assumes that ops made both."""
    if bindings.version()[0] != 19 or len(operation.operands) != 3:
        return
    for block in operation.regions[0].blocks:
        if (terminator := last_of(block)) is not None and len(terminator.operands) == 1:
            total = _past_casts(terminator.operands[0])
            if total is None or (total.operands and not any(map(_past_casts, total.operands))):
                raise rejection(operation, "region", "must yield the output plus a product of the inputs")


def _past_casts(value: ir.Value) -> ir.Operation | None:
    """The op that makes a value, not counting those of one operand. None for a block argument."""
    while (producer := producer_of(value)) is not None and len(producer.operands) == 1:
        value = producer.operands[0]
    return producer
