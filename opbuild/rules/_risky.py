"""Ops that can crash MLIR although they have no hand-written verifier, as `python -m tests.sweep` shows."""

from opbuild._rules import rehearsed

# Their ODS predicates cast a type that no constraint has vouched for, or make an invalid one from it.
rehearsed("arm_neon.intr.sdot", "arm_sme.intr.read.*")
