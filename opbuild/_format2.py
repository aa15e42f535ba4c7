"""All that generated code of format 2 may use. Users keep such code, so these names keep their meaning for good."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

from typing_extensions import TypeVar

from opbuild._build.operation import build
from opbuild._dialect_types.classes import AttributeView, DefinitionBuilder, TypeView
from opbuild._dialect_types.definition import Definition
from opbuild._format1 import (
    EMPTY_REGION,
    AffineMapLike,
    AnyAttribute,
    ArrayLike,
    AttributeField,
    Body,
    Builder,
    Constraint,
    ElementsValue,
    Enum,
    Flag,
    FloatKind,
    IndexKind,
    IntegerKind,
    ListOf,
    MemRefKind,
    Operand,
    OperandField,
    OtherKind,
    Preset,
    PythonValue,
    RegionField,
    ResultField,
    Set,
    Size,
    Spec,
    SuccessorField,
    TensorKind,
    TypedValue,
    Unset,
    ValueView,
    VectorKind,
    View,
    either,
    ir,
)
from opbuild._ops.values import Element, Shape
from opbuild._static import parameters
from opbuild._static.annotations import TypeLike
from opbuild._static.attributes import Integers, IntegerSetLike, IntElementsValue, Numbers
from opbuild._static.parameters import Annotation as Stated
from opbuild._static.parameters import (
    Attributes,
    BF16Element,
    Body1,
    Body2,
    Container,
    F16Element,
    F32Element,
    F64Element,
    FloatElement,
    I1Element,
    I8Element,
    I16Element,
    I32Element,
    I64Element,
    IndexElement,
    IndexLike,
    Integer,
    IntegerElement,
    IntItems,
    IntList,
    IntLists,
    Kind,
    Member,
    NoParameters,
    Number,
    StringLike,
    SymbolLike,
)
from opbuild._static.tags import AttributeOf, DialectAttribute, DialectType, TypeOf

_Kind = TypeVar("_Kind", bound=ir.Type, default=Any)
_Element = TypeVar("_Element", default=Any)
_Shape = TypeVar("_Shape", default=Any)

if TYPE_CHECKING:
    Source: TypeAlias = parameters.Both[ir.Value[_Kind, _Element, _Shape], ir.Value[Kind, Element, Shape]]
    Comparand: TypeAlias = Container[_Kind, parameters._Compared[Kind, Element], _Element, Shape]
else:
    Source, Comparand = map(parameters.stand_in, ("Source", "Comparand"))

__all__ = [
    "EMPTY_REGION",
    "AffineMapLike",
    "AnyAttribute",
    "ArrayLike",
    "AttributeField",
    "AttributeOf",
    "AttributeView",
    "Attributes",
    "BF16Element",
    "Body",
    "Body1",
    "Body2",
    "Builder",
    "Comparand",
    "Constraint",
    "Container",
    "Definition",
    "DefinitionBuilder",
    "DialectAttribute",
    "DialectType",
    "ElementsValue",
    "Enum",
    "F16Element",
    "F32Element",
    "F64Element",
    "Flag",
    "FloatElement",
    "FloatKind",
    "I1Element",
    "I8Element",
    "I16Element",
    "I32Element",
    "I64Element",
    "IndexElement",
    "IndexKind",
    "IndexLike",
    "IntElementsValue",
    "IntItems",
    "IntList",
    "IntLists",
    "Integer",
    "IntegerElement",
    "IntegerKind",
    "IntegerSetLike",
    "Integers",
    "ListOf",
    "MemRefKind",
    "Member",
    "NoParameters",
    "Number",
    "Numbers",
    "Operand",
    "OperandField",
    "OtherKind",
    "Preset",
    "PythonValue",
    "RegionField",
    "ResultField",
    "Set",
    "Size",
    "Source",
    "Spec",
    "Stated",
    "StringLike",
    "SuccessorField",
    "SymbolLike",
    "TensorKind",
    "TypeLike",
    "TypeOf",
    "TypeView",
    "TypedValue",
    "Unset",
    "ValueView",
    "VectorKind",
    "View",
    "build",
    "either",
    "ir",
]
