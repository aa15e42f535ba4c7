"""All that generated code of format 1 may use. Users keep such code, so these names keep their meaning for good."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from opbuild import Preset, Set, Unset
from opbuild._api.builder import Builder
from opbuild._api.view import ValueView, View
from opbuild._build import operation
from opbuild._build.calls import either
from opbuild._codecs.enums import Enum, Flag
from opbuild._codecs.reading import PythonValue
from opbuild._host.bindings import ir
from opbuild._ops.fields import AttributeField, Constraint, OperandField, RegionField, ResultField, SuccessorField
from opbuild._ops.spec import Spec
from opbuild._ops.values import (
    Body,
    FloatKind,
    IndexKind,
    IntegerKind,
    MemRefKind,
    Operand,
    OtherKind,
    Region,
    Size,
    TensorKind,
    VectorKind,
)
from opbuild._static.attributes import AffineMapLike, AnyAttribute, ArrayLike, ElementsValue, ListOf, TypedValue

EMPTY_REGION = Region()


def build(
    spec: Spec,
    flat: Sequence[object],
    loc: ir.Location | None,
    ip: ir.InsertionPoint | None,
    nested: Sequence[object] = (),
) -> Any:
    """This format's functions have no parameter for discardable attributes."""
    return operation.build(spec, (*flat, None), loc, ip, nested)


__all__ = [
    "EMPTY_REGION",
    "AffineMapLike",
    "AnyAttribute",
    "ArrayLike",
    "AttributeField",
    "Body",
    "Builder",
    "Constraint",
    "ElementsValue",
    "Enum",
    "Flag",
    "FloatKind",
    "IndexKind",
    "IntegerKind",
    "ListOf",
    "MemRefKind",
    "Operand",
    "OperandField",
    "OtherKind",
    "Preset",
    "PythonValue",
    "RegionField",
    "ResultField",
    "Set",
    "Size",
    "Spec",
    "SuccessorField",
    "TensorKind",
    "TypedValue",
    "Unset",
    "ValueView",
    "VectorKind",
    "View",
    "build", "either",
    "ir",
]  # fmt: skip
