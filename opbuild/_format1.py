"""All that generated code of format 1 may use. Users keep such code, so these names keep their meaning for good."""

from __future__ import annotations

from opbuild import Preset, Set, Unset
from opbuild._api.builder import Builder
from opbuild._api.view import ValueView, View
from opbuild._build.calls import either
from opbuild._build.operation import build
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
