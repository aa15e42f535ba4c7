"""All that generated code of format 1 may use. Users keep such code, so these names keep their meaning for good."""

from __future__ import annotations

from opbuild import Preset, Set, Unset
from opbuild._build import build, either
from opbuild._builder import Builder
from opbuild._codecs.aliases import AffineMapLike, AnyAttribute, ArrayLike, ElementsValue, ListOf, TypedValue
from opbuild._codecs.enums import Enum, Flag
from opbuild._codecs.reading import PythonValue
from opbuild._fields import AttributeField, Constraint, OperandField, RegionField, ResultField, SuccessorField
from opbuild._host import ir
from opbuild._spec import Spec
from opbuild._values import (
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
from opbuild._view import ValueView, View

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
