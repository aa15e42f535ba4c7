"""The hand-written functions of the affine dialect."""

from opbuild.rules.affine.functions import for_, if_

__all__ = ["for_", "if_"]
