"""The hand-written functions of the scf dialect."""

from opbuild.rules.scf.functions import for_, forall, if_, parallel

__all__ = ["for_", "forall", "if_", "parallel"]
