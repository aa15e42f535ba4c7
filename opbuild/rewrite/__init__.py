"""Transforms IR: patterns, edits, copies, simplification, conversion of types, and upstream's passes."""

from opbuild.rewrite._blocks import add_argument, remove_argument, split_block
from opbuild.rewrite._cloning import clone, inline
from opbuild.rewrite._conversion import convert, old_operand_types
from opbuild.rewrite._driver import apply
from opbuild.rewrite._editing import erase, move, replace, replace_uses
from opbuild.rewrite._inlining import inline_call
from opbuild.rewrite._parts import parts
from opbuild.rewrite._patterns import Pattern, pattern
from opbuild.rewrite._pipeline import run_pipeline
from opbuild.rewrite._simplifying import simplify

__all__ = [
    "Pattern",
    "add_argument",
    "apply",
    "clone",
    "convert",
    "erase",
    "inline",
    "inline_call",
    "move",
    "old_operand_types",
    "parts",
    "pattern",
    "remove_argument",
    "replace",
    "replace_uses",
    "run_pipeline",
    "simplify",
    "split_block",
]
