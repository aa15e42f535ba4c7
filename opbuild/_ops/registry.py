"""Finds an op's spec by its name."""

from __future__ import annotations

import importlib
import keyword
from importlib.util import find_spec

from opbuild._errors import BuildError
from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._ops.spec import Spec, specs

_imported: set[str] = set()


def find(name: str) -> Spec | None:
    """An op's spec: opbuild's own, unless that differs on the running version and a generated package's doesn't."""
    candidates = specs.get(name)
    if candidates and len(candidates) == 1 and candidates[0].is_built_in:
        return candidates[0]
    if (dialect := name.partition(".")[0]) not in _imported:
        module = f"opbuild.dialects.{dialect}{'_' if keyword.iskeyword(dialect) else ''}"
        if dialect.isidentifier() and not dialect.startswith("_") and find_spec(module):
            importlib.import_module(module)
        _imported.add(dialect)
    return min(reversed(specs[name]), key=_unfitness) if specs.get(name) else None


def _unfitness(spec: Spec) -> tuple[bool, bool, bool]:
    major = bindings.version()[0]
    return major in spec.differs_on, any(major in field.differs_on for field in spec.fields), not spec.is_built_in


def require(name: str) -> Spec:
    if (spec := find(name)) is None:
        raise BuildError(f"{name} has no builder: import the package that `opbuild generate` made for its dialect")
    return spec


def traits_of(operation: ir.Operation) -> frozenset[str]:
    spec = find(operation.name)
    return frozenset() if spec is None else spec.traits
