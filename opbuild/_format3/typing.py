"""What the annotations of format 3 name. Only checkers import it, so no package needs any of it to load."""

from opbuild._host.bindings import ir
from opbuild._ops.values import (
    Body,
    FloatKind,
    IndexKind,
    IntegerKind,
    MemRefKind,
    Operand,
    OtherKind,
    TensorKind,
    VectorKind,
)
from opbuild._static.annotations import TypeLike
from opbuild._static.attributes import (
    AffineMapLike,
    AnyAttribute,
    ArrayLike,
    ElementsValue,
    Integers,
    IntegerSetLike,
    IntElementsValue,
    ListOf,
    Numbers,
    TypedValue,
)
from opbuild._static.parameters import (
    Annotation,
    Attributes,
    BF16Element,
    Body1,
    Body2,
    Both,
    Compared,
    Container,
    F16Element,
    F32Element,
    F64Element,
    FirstSource,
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
    Member,
    Mixed,
    NoParameters,
    Number,
    Source,
    Stated,
    StringLike,
    SymbolLike,
)
from opbuild._static.scalars import SomeType
from opbuild._static.states import Build, Needs, Once, OnceMany
from opbuild._static.tags import AttributeOf, DialectAttribute, DialectType, TypeOf

__all__ = [
    "AffineMapLike", "Annotation", "AnyAttribute", "ArrayLike", "AttributeOf", "Attributes", "BF16Element", "Body",
    "Body1", "Body2", "Both", "Build", "Compared", "Container", "DialectAttribute", "DialectType", "ElementsValue",
    "F16Element", "F32Element", "F64Element", "FirstSource", "FloatElement", "FloatKind", "I1Element", "I8Element",
    "I16Element", "I32Element", "I64Element", "IndexElement", "IndexKind", "IndexLike", "IntElementsValue", "IntItems",
    "IntList", "IntLists", "Integer", "IntegerElement", "IntegerKind", "IntegerSetLike", "Integers", "ListOf",
    "MemRefKind", "Member", "Mixed", "Needs", "NoParameters", "Number", "Numbers", "Once", "OnceMany", "Operand",
    "OtherKind", "SomeType", "Source", "Stated", "StringLike", "SymbolLike", "TensorKind", "TypeLike", "TypeOf",
    "TypedValue", "VectorKind", "ir",
]  # fmt: skip
