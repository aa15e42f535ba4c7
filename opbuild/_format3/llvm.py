"""The hand-written functions of the llvm dialect."""

from opbuild.rules.llvm.functions import getelementptr

__all__ = ["getelementptr"]
