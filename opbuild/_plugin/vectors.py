"""vector's loads, stores and transfers: their indices, elements, lanes and masks. At run time MLIR verifies these."""

from __future__ import annotations

from contextlib import suppress

from opbuild._plugin.calls import Call
from opbuild._plugin.ops import rule, shaped, stated
from opbuild._plugin.values import Seen, Unseen, seen
from opbuild._shapes import sizes

# For each op, the field that has its vector, the one with an index for each dimension, and those with as many lanes.
_FIELDS = {
    "vector.load": ("result", "indices"),
    "vector.store": ("value_to_store", "indices"),
    "vector.maskedload": ("pass_thru", "indices", "mask", "result"),
    "vector.maskedstore": ("value_to_store", "indices", "mask"),
    "vector.expandload": ("pass_thru", "indices", "mask", "result"),
    "vector.compressstore": ("value_to_store", "indices", "mask"),
    "vector.gather": ("pass_thru", "offsets", "indices", "mask", "result"),
    "vector.scatter": ("value_to_store", "offsets", "indices", "mask"),
    "vector.transfer_read": ("vector", "indices", "mask"),
    "vector.transfer_write": ("value_to_store", "indices", "mask"),
}


def _vector(call: Call, name: str) -> Seen:
    given = stated(call, name) if name in ("result", "vector") else call.operand(name)
    return given if given is not None and given.container == "vector" else Seen()


@rule(*_FIELDS)
def _accessed(call: Call) -> list[Seen]:
    name, indices, *peers = _FIELDS[call.op]
    base, vector, is_transfer = shaped(call, "base"), _vector(call, name), "transfer" in call.op
    with suppress(Unseen):
        sizes.check_count(
            call.op, indices, len(call.members(call.argument(indices))), len(base.shape), "dimension", base
        )
    # A buffer of vectors has rules of its own.
    if base.element is not None and seen(base.element).container != "":
        raise Unseen
    sizes.check_element(call.op, name, vector.element_type, "base", base.element_type)
    if is_transfer:
        sizes.check_element(call.op, "padding", call.operand("padding").element_type, "base", base.element_type)
        # Another map moves the mask's dimensions about.
        if not call.lacks("permutation_map"):
            raise Unseen
        if base.element is not None and base.sizes is not None and len(vector.shape) > len(base.sizes):
            complaint = f"must be given to transfer {len(vector.shape)} dimensions of {base}"
            raise sizes.refusal(call.op, "permutation_map", complaint)
    for peer in peers:
        if (other := _vector(call, peer)).sizes is not None:
            sizes.check_shape(call.op, peer, other, vector.shape, f"{name} has the lanes")
    return []
