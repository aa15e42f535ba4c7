"""Which operands may be given as Python numbers, beyond what ODS says. The generator reads this too.

ODS settles an operand's type by fixing it, or by tying it to another field's. These tables settle the rest.
"""

from __future__ import annotations

# By op and operand, the field whose elements have the operand's type.
_ELEMENT_OF = {
    "affine.store": {"value": "memref"},
    "linalg.*": {"inputs": "outputs", "padding_value": "source"},
    "memref.atomic_rmw": {"value": "memref"},
    "memref.store": {"value": "memref"},
    "tensor.from_elements": {"elements": "result"},
    "tensor.insert": {"scalar": "dest"},
    "tensor.splat": {"input": "aggregate"},
    "vector.broadcast": {"source": "vector"},
    "vector.from_elements": {"elements": "dest"},
    "vector.insert": {"value_to_store": "dest"},
    "vector.reduction": {"acc": "vector"},
    "vector.transfer_read": {"padding": "base"},
}

# The ops whose tied operands are of this type when all of them are numbers.
DEFAULT_TYPE = {"gpu.launch_func": "index", "scf.for": "index"}

_CONNECTIVES = ("arith.andi", "arith.ori", "llvm.and", "llvm.or", "spirv.LogicalAnd", "spirv.LogicalOr")

# By dialect, the op that makes its constants, where that isn't `arith.constant`.
CONSTANT_OP = {
    **dict.fromkeys(("llvm", "nvvm", "rocdl"), "llvm.mlir.constant"),
    "emitc": "emitc.constant",
    "spirv": "spirv.Constant",
    "tosa": "tosa.const",
}


def element_source(op: str, operand: str) -> str | None:
    """The name of the field whose element type a number given for this operand takes, if the op has that field."""
    fields = _ELEMENT_OF.get(op) or _ELEMENT_OF.get(f"{op.partition('.')[0]}.*")
    return fields.get(operand) if fields else None


def is_condition(op: str, operand: str) -> bool:
    """Whether a constant truth value is pointless here, so that a Python bool is taken for a mistaken `==`."""
    return operand in ("cond", "condition", "mask", "predicate") or op in _CONNECTIVES
