"""The hand-written functions of the gpu dialect."""

from opbuild.rules.gpu.functions import launch, launch_func

__all__ = ["launch", "launch_func"]
