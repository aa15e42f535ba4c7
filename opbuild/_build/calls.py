"""How functions reach `build`: hand-written ones give fields by name."""

from __future__ import annotations

from typing import TypeVar

from opbuild._build import operation  # noqa: F401  # it gives specs their steps
from opbuild._errors import DuplicateFieldError
from opbuild._host.bindings import ir
from opbuild._ops import registry
from opbuild._ops.spec import Spec, version_error

_Returned = TypeVar("_Returned")


def call(  # type: ignore[type-var]  # as for `build`
    name: str, loc: ir.Location | None, ip: ir.InsertionPoint | None, /, **fields: object
) -> _Returned:
    """What an op's generated function would return. `discardable` has the attributes that it doesn't declare."""
    spec = registry.require(name)
    # Builders that were generated for another version of MLIR may lack a field.
    for field in () if spec.is_built_in else fields.keys() - spec.keywords:
        if fields.pop(field) is not None:
            raise version_error(f"{name}: {field} doesn't exist")
    return spec.build(loc, ip, **fields)


def either(spec: Spec, name: str, first: object, second: object) -> object:
    """The argument for a field that a function takes under two names."""
    if first is not None and second is not None:
        raise DuplicateFieldError(f"{spec.name}: {name} is given twice")
    return second if first is None else first
