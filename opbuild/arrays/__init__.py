"""Functions on tensor values with NumPy's names and meanings, which build tensor and linalg ops.

They make the outputs, the indexing maps and the `tensor.dim`s. A size of 1 broadcasts, and a dynamic size never does.
Element types are never promoted. A refusal is a `BuildError`, and leaves the IR as it was.
"""

from opbuild.arrays._comparing import (
    equal,
    greater,
    greater_equal,
    less,
    less_equal,
    maximum,
    minimum,
    not_equal,
    where,
)
from opbuild.arrays._contracting import einsum, matmul
from opbuild.arrays._creating import arange, full
from opbuild.arrays._extents import sizes
from opbuild.arrays._joining import concat, split, stack
from opbuild.arrays._mapping import astype, map
from opbuild.arrays._reducing import argmax, argmin, max, mean, min, reduce, softmax, sum
from opbuild.arrays._reshaping import broadcast_to, expand_dims, permute_dims, reshape, squeeze
from opbuild.arrays._taking import take

__all__ = [
    "arange", "argmax", "argmin", "astype", "broadcast_to", "concat", "einsum", "equal", "expand_dims", "full",
    "greater", "greater_equal", "less", "less_equal", "map", "matmul", "max", "maximum", "mean", "min", "minimum",
    "not_equal", "permute_dims", "reduce", "reshape", "sizes", "softmax", "split", "squeeze", "stack", "sum", "take",
    "where",
]  # fmt: skip
