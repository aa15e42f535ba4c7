"""Holds an op whose types have changed to opbuild's rules, which stand between it and a crash in MLIR's verifier."""

from __future__ import annotations

from opbuild._build import verification
from opbuild._host.bindings import ir


def check_rules(operation: ir.Operation, caches: object) -> None:
    verification.check_rules(operation, located=True)
