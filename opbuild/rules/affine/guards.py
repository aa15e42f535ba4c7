"""The guards of the affine dialect."""

from __future__ import annotations

from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._ops.rules import inspects
from opbuild.rules._guards import mistyped

# ODS doesn't define these two. Each map has a memref and its indices, and then come the count and perhaps two strides.
_TRANSFERS = {
    "affine.dma_start": (("src_map", "dst_map", "tag_map"), (1, 3)),
    "affine.dma_wait": (("tag_map",), (1,)),
}


@inspects(*_TRANSFERS)
def _maps_have_their_operands(transfer: ir.Operation) -> None:
    keys, endings = _TRANSFERS[transfer.name]
    attributes, count = bindings.attributes_of(transfer), 0
    for key in keys:
        if not isinstance(given := attributes.get(key), ir.AffineMapAttr):
            raise mistyped(transfer, key, "an affine map", given)
        count += 1 + given.value.n_inputs
    if len(transfer.operands) - count not in endings:
        wanted = " or ".join(str(count + ending) for ending in endings)
        raise mistyped(transfer, "operands", f"{wanted} values, for its maps", len(transfer.operands))
