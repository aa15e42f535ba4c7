"""A GPU kernel for y += a * x, the host function that launches it, and the kernel's lowering to NVVM."""

from typing import NewType

import opbuild
from opbuild import F32, MemRef, attributes, ir, rewrite, types
from opbuild.dialects import arith, gpu, memref, nvvm, scf

Length = NewType("Length", int)
Buffer = MemRef[F32, Length]

TO_NVVM = "gpu.module(convert-scf-to-cf, convert-gpu-to-nvvm, reconcile-unrealized-casts)"


def kernel(a: F32, x: Buffer, y: Buffer) -> None:
    """Each thread updates one element. The last block may have threads to spare."""
    i = gpu.block_id("x") * gpu.block_dim("x") + gpu.thread_id("x")

    def update() -> None:
        y[i] = a * x[i] + y[i]

    scf.if_(arith.cmpi(i, memref.dim(y, 0), arith.CmpIPredicate.ULT), update)


def build(threads: int = 128, chip: str = "sm_80") -> ir.Module:
    with opbuild.module(attributes=lambda: {"gpu.container_module": attributes.unit()}) as module:

        def kernels() -> None:
            gpu.func(types.function([F32, Buffer, Buffer], []), sym_name="saxpy", kernel=True, body=kernel)

        gpu.module("kernels", targets=[nvvm.target_attr(chip=chip)], body_region=kernels)

        @opbuild.function
        def saxpy(a: F32, x: Buffer, y: Buffer) -> None:
            blocks = arith.ceildivui(memref.dim(y, 0), threads)
            gpu.launch_func(kernel=["kernels", "saxpy"], grid=[blocks], block=[threads], kernel_operands=[a, x, y])

    return module


if __name__ == "__main__":
    lowered = build()
    rewrite.run_pipeline(lowered, TO_NVVM)
    print(lowered)
