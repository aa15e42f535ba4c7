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


class Float(_Comparable): ...


class Integer(_Comparable): ...


class f16(Float, Scalar["F16"]): ...


class bf16(Float, Scalar["BF16"]): ...


class f32(Float, Scalar["F32"]): ...


class f64(Float, Scalar["F64"]): ...


class i1(Integer, Scalar["I1"]): ...


class i8(Integer, Scalar["I8"]): ...


class i16(Integer, Scalar["I16"]): ...


class i32(Integer, Scalar["I32"]): ...


class i64(Integer, Scalar["I64"]): ...


class index(_Comparable, Scalar["Index"]): ...


class Open:
    """The shape of no type, which only a value that leaves it unknown can match."""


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

    # A type whose class a checker can't know, and which therefore has the members of them all.
    SomeType: TypeAlias = ir._SomeType

    # What `opbuild.types` gives. To a checker each says as much as its annotation.
    class _Exact(Generic[_Value]):
        def _value(self) -> _Value: ...
        def _element(self) -> _Value: ...

    class F16Type(_Exact[F16], ir.F16Type): ...

    class BF16Type(_Exact[BF16], ir.BF16Type): ...

    class F32Type(_Exact[F32], ir.F32Type): ...

    class F64Type(_Exact[F64], ir.F64Type): ...

    class I1Type(_Exact[I1], ir.IntegerType): ...

    class I8Type(_Exact[I8], ir.IntegerType): ...

    class I16Type(_Exact[I16], ir.IntegerType): ...

    class I32Type(_Exact[I32], ir.IntegerType): ...

    class I64Type(_Exact[I64], ir.IntegerType): ...

    class IndexType(_Exact[Index], ir.IndexType): ...

else:
    SomeType = object
