"""The hand-written functions of the arith dialect."""

from opbuild.rules.arith.functions import constant

__all__ = ["constant"]
