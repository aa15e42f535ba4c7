"""The guards of the nvgpu dialect."""

from __future__ import annotations

import re

from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks
from opbuild.rules._guards import check_count, check_has_width, mistyped
from opbuild.rules._layouts import check_computable


@checks("nvgpu.device_async_copy")
def _check_copy(draft: Draft) -> None:
    check_computable(draft)
    check_has_width(draft, "dst", ir.MemRefType(draft.type("dst")).element_type)


@checks("nvgpu.ldmatrix")
def _result_has_a_width(draft: Draft) -> None:
    for result in draft.types("res"):
        check_has_width(draft, "res", ir.VectorType(result).element_type)


@checks("nvgpu.mma.sync", "nvgpu.mma.sp.sync")
def _check_matrices(draft: Draft) -> None:
    check_count(draft, "mma_shape", 3, "m, n and k")
    for name in ("matrix_a", "matrix_b", "matrix_c"):
        if (given := ir.VectorType(draft.type(name))).rank != 2:
            raise mistyped(draft, name, "a vector of rank 2", given)


@checks("nvgpu.warpgroup.mma.store")
def _check_store(draft: Draft) -> None:
    if (given := ir.MemRefType(draft.type("dst_memref"))).rank < 2:
        raise mistyped(draft, "dst_memref", "a memref of rank 2", given)
    if not re.search(r"vector<([\d\[\]]+x){2}", str(accumulator := draft.type("matrix_d"))):
        raise mistyped(draft, "matrix_d", "an accumulator of rank 2", accumulator)
