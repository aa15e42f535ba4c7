"""The rules of the sparse_tensor dialect."""

from __future__ import annotations

from opbuild.rules._bodies import given_operands

given_operands({"sparse_tensor.reduce": ("x", "y"), "sparse_tensor.select": ("x",)})
