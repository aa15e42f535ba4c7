"""The hand-written functions of the tensor dialect."""

from opbuild.rules.tensor.functions import dim, empty, generate, pad, splat

__all__ = ["dim", "empty", "generate", "pad", "splat"]
