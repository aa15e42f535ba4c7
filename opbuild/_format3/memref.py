"""The hand-written functions of the memref dialect."""

from opbuild.rules.memref.functions import alloc, alloca, dim

__all__ = ["alloc", "alloca", "dim"]
