"""The classes by which a type checker tells scalar types apart. Each is named as MLIR spells the type.

They are never instantiated, and need no bindings.
"""

from typing import TYPE_CHECKING, Generic, TypeAlias, TypeVar

if TYPE_CHECKING:
    from opbuild._host.bindings import ir

_Value = TypeVar("_Value")
_Kind = TypeVar("_Kind")
_Element = TypeVar("_Element")


# A signature that reads the parameters of the next two gets Any for a value whose element is unknown.
class Scalar(Generic[_Value]):
    """The parameter is the annotation of such a scalar."""


class Compared(Generic[_Kind, _Element, _Value]):
    """The parameters are the kind, the element and the annotation of the result of comparing two such scalars."""


class _Comparable(Compared["ir.IntegerType", "i1", "I1"]): ...


class Float: ...


class Integer: ...


class f16(Float, Scalar["F16"], _Comparable): ...


class bf16(Float, Scalar["BF16"], _Comparable): ...


class f32(Float, Scalar["F32"], _Comparable): ...


class f64(Float, Scalar["F64"], _Comparable): ...


class i1(Integer, Scalar["I1"], _Comparable): ...


class i8(Integer, Scalar["I8"], _Comparable): ...


class i16(Integer, Scalar["I16"], _Comparable): ...


class i32(Integer, Scalar["I32"], _Comparable): ...


class i64(Integer, Scalar["I64"], _Comparable): ...


class index(Scalar["Index"], _Comparable): ...


class Open:
    """The element or shape of no type, which only a value that leaves it unknown can match."""


if TYPE_CHECKING:
    F16: TypeAlias = ir.Value[ir.FloatType, f16, tuple[()]]
    BF16: TypeAlias = ir.Value[ir.FloatType, bf16, tuple[()]]
    F32: TypeAlias = ir.Value[ir.FloatType, f32, tuple[()]]
    F64: TypeAlias = ir.Value[ir.FloatType, f64, tuple[()]]
    I1: TypeAlias = ir.Value[ir.IntegerType, i1, tuple[()]]
    I8: TypeAlias = ir.Value[ir.IntegerType, i8, tuple[()]]
    I16: TypeAlias = ir.Value[ir.IntegerType, i16, tuple[()]]
    I32: TypeAlias = ir.Value[ir.IntegerType, i32, tuple[()]]
    I64: TypeAlias = ir.Value[ir.IntegerType, i64, tuple[()]]
    Index: TypeAlias = ir.Value[ir.IndexType, index, tuple[()]]
