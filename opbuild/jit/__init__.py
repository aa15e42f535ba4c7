"""Runs a module's functions on NumPy arrays, with upstream's passes and upstream's `ExecutionEngine`."""

from opbuild.jit._calling import Compiled
from opbuild.jit._compile import compile
from opbuild.jit._runtime import CallError

__all__ = ["CallError", "Compiled", "compile"]
