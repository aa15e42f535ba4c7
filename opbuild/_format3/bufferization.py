"""The hand-written functions of the bufferization dialect."""

from opbuild.rules.bufferization.functions import alloc_tensor

__all__ = ["alloc_tensor"]
