"""Functions on tensor values with NumPy's names and meanings, which build tensor and linalg ops.

They make the outputs, the indexing maps and the `tensor.dim`s. A size of 1 broadcasts, and a dynamic size never does.
Element types are never promoted. A refusal is a `BuildError`, and leaves the IR as it was.
"""

from opbuild.arrays._contracting import einsum, matmul
from opbuild.arrays._creating import arange, full
from opbuild.arrays._extents import sizes
from opbuild.arrays._indexing import take
from opbuild.arrays._mapping import astype, map, reduce
from opbuild.arrays._reshaping import broadcast_to, expand_dims, permute_dims, reshape, squeeze

__all__ = [
    "arange", "astype", "broadcast_to", "einsum", "expand_dims", "full", "map", "matmul", "permute_dims", "reduce",
    "reshape", "sizes", "squeeze", "take",
]  # fmt: skip
