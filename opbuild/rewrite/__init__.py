"""Rewrites IR with patterns: typed functions from an op's view to its replacement."""

from opbuild.rewrite._driver import apply
from opbuild.rewrite._editing import erase, replace
from opbuild.rewrite._patterns import Pattern, pattern

__all__ = ["Pattern", "apply", "erase", "pattern", "replace"]
