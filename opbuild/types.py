"""Short, checked constructors of MLIR's builtin types. Each needs an active Context, and raises `BuildError`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar, cast

from opbuild._codecs import base as _base
from opbuild._codecs import codec as _codec
from opbuild._codecs import text as _text
from opbuild._errors import BuildError, Mismatch, blame, expects, shorten
from opbuild._host.bindings import active_context, ir
from opbuild._shapes.sizes import DYNAMIC
from opbuild._static.annotations import DTypeLike, TypeLike, as_concrete, is_dtype
from opbuild._static.attributes import AffineMapLike

if TYPE_CHECKING:
    from opbuild._static import scalars as _exact

__all__ = [
    "bf16", "complex", "element_type", "f4E2M1FN", "f6E2M3FN", "f6E3M2FN", "f8E3M4", "f8E4M3", "f8E4M3B11FNUZ",
    "f8E4M3FN", "f8E4M3FNUZ", "f8E5M2", "f8E5M2FNUZ", "f8E8M0FNU", "f16", "f32", "f64", "f80", "f128", "function", "i1",
    "i8", "i16", "i32", "i64", "index", "integer", "memref", "none", "of", "parse", "shape", "tensor", "tf32", "tuple",
    "unranked_memref", "unranked_tensor", "vector",
]  # fmt: skip

_MAX_WIDTH = 2**24 - 1  # MLIR's own limit

_T = TypeVar("_T")


def of(annotation: TypeLike | DTypeLike) -> _exact.SomeType:
    """The type of an annotation such as `Tensor[F32, Batch]`, or the element type for a NumPy dtype."""
    with blame("types.of:"):
        if is_dtype(annotation):
            return _of_dtype(annotation)
        if not isinstance(concrete := as_concrete(annotation), ir.Type):
            raise expects("an annotation such as F32 or Tensor[F32, Literal[8]], or a NumPy dtype", annotation)
        return _base.own(concrete)


def _of_dtype(dtype: object) -> ir.Type:
    from opbuild._codecs import arrays

    try:
        _, format = arrays.freeze(sys.modules["numpy"].empty(0, dtype))
    except (Mismatch, TypeError):
        raise expects("a dtype that MLIR has a type for", dtype) from None
    return _text.parse(ir.Type.parse, format.name)


def index() -> _exact.IndexType:
    """The type of sizes and subscripts."""
    return cast("_exact.IndexType", ir.IndexType.get(_context("index")))


def i1() -> _exact.I1Type:
    """The type of conditions."""
    return cast("_exact.I1Type", ir.IntegerType.get_signless(1, _context("i1")))


def i8() -> _exact.I8Type:
    return cast("_exact.I8Type", ir.IntegerType.get_signless(8, _context("i8")))


def i16() -> _exact.I16Type:
    return cast("_exact.I16Type", ir.IntegerType.get_signless(16, _context("i16")))


def i32() -> _exact.I32Type:
    return cast("_exact.I32Type", ir.IntegerType.get_signless(32, _context("i32")))


def i64() -> _exact.I64Type:
    return cast("_exact.I64Type", ir.IntegerType.get_signless(64, _context("i64")))


def integer(width: int, signed: bool | None = None) -> ir.IntegerType:
    """`iN`, or `siN` or `uiN` if `signed` is True or False. Most dialects take only the first."""
    context = _context("integer")
    with blame("types.integer:"):
        bits = _base.plain(width)
        if type(bits) is not int or not 0 <= bits <= _MAX_WIDTH:
            raise expects(f"a width from 0 to {_MAX_WIDTH}", width)
        if signed is None:
            return ir.IntegerType.get_signless(bits, context)
        if not isinstance(signed, bool):
            raise expects("True, False or None for signed", signed)
        return ir.IntegerType.get_signed(bits, context) if signed else ir.IntegerType.get_unsigned(bits, context)


def f16() -> _exact.F16Type:
    return cast("_exact.F16Type", ir.F16Type.get(_context("f16")))


def bf16() -> _exact.BF16Type:
    return cast("_exact.BF16Type", ir.BF16Type.get(_context("bf16")))


def f32() -> _exact.F32Type:
    return cast("_exact.F32Type", ir.F32Type.get(_context("f32")))


def f64() -> _exact.F64Type:
    return cast("_exact.F64Type", ir.F64Type.get(_context("f64")))


def tf32() -> ir.FloatType:
    """NVIDIA's TensorFloat: the range of f32 with the precision of f16."""
    return _float("tf32")


def f80() -> ir.FloatType:
    """The x87's extended precision."""
    return _float("f80")


def f128() -> ir.FloatType:
    return _float("f128")


# The small floats go by MLIR's names: the bits in all, of the exponent (E) and of the mantissa (M), then the bias (B)
# if it is unusual. FN has no infinities, UZ has no negative zero, and a final U has no sign.


def f8E5M2() -> ir.FloatType:
    return _float("f8E5M2")


def f8E4M3() -> ir.FloatType:
    return _float("f8E4M3")


def f8E3M4() -> ir.FloatType:
    return _float("f8E3M4")


def f8E4M3FN() -> ir.FloatType:
    return _float("f8E4M3FN")


def f8E5M2FNUZ() -> ir.FloatType:
    return _float("f8E5M2FNUZ")


def f8E4M3FNUZ() -> ir.FloatType:
    return _float("f8E4M3FNUZ")


def f8E4M3B11FNUZ() -> ir.FloatType:
    return _float("f8E4M3B11FNUZ")


def f8E8M0FNU() -> ir.FloatType:
    return _float("f8E8M0FNU")


def f6E2M3FN() -> ir.FloatType:
    return _float("f6E2M3FN")


def f6E3M2FN() -> ir.FloatType:
    return _float("f6E3M2FN")


def f4E2M1FN() -> ir.FloatType:
    return _float("f4E2M1FN")


def none() -> ir.NoneType:
    return ir.NoneType.get(_context("none"))


def complex(element_type: TypeLike) -> ir.ComplexType:
    """A complex number whose parts are of an integer or float type."""
    with blame("types.complex:"):
        try:
            return ir.ComplexType.get(_type(element_type))
        except ValueError:
            raise expects("an integer or float type", element_type) from None


def tuple(*members: TypeLike) -> ir.TupleType:
    with blame("types.tuple:"):
        return ir.TupleType.get_tuple(_types(members), _base.context())


def function(inputs: Sequence[TypeLike], results: Sequence[TypeLike]) -> ir.FunctionType:
    with blame("types.function:"):
        return ir.FunctionType.get(_types(inputs), _types(results), _base.context())


def tensor(shape: Sequence[int], element_type: TypeLike, encoding: ir.Attribute | None = None) -> ir.RankedTensorType:
    """A ranked tensor. A size may be `DYNAMIC`."""
    # Not `blame`, which would take longer than all the rest.
    try:
        if encoding is None:
            return _verified(ir.RankedTensorType.get, _sizes(shape), _type(element_type))
        if not isinstance(encoding, ir.Attribute):
            raise expects("an ir.Attribute for the encoding", encoding)
        encoded = _verified(ir.RankedTensorType.get, _sizes(shape), _type(element_type), _base.own(encoding))
        # Only the parser checks that an encoding suits the shape.
        _text.parse(ir.Type.parse, str(encoded))
        return encoded
    except Mismatch as mismatch:
        raise BuildError(f"types.tensor: {mismatch}") from None


def unranked_tensor(element_type: TypeLike) -> ir.UnrankedTensorType:
    with blame("types.unranked_tensor:"):
        return _verified(ir.UnrankedTensorType.get, _type(element_type))


def memref(
    shape: Sequence[int],
    element_type: TypeLike,
    layout: AffineMapLike | None = None,
    memory_space: ir.Attribute | int | None = None,
) -> ir.MemRefType:
    """A ranked memref. A size may be `DYNAMIC`, and the layout is `attributes.strided(...)` or an affine map."""
    with blame("types.memref:"):
        sizes, element_type, space = _sizes(shape), _type(element_type), _memory_space(memory_space)
        if layout is None or isinstance(layout, ir.StridedLayoutAttr):
            attribute = None if layout is None else _base.own(layout)
        elif isinstance(layout, ir.Attribute):
            # The constructor takes on trust that an attribute is a layout, and the parser checks.
            attribute = _base.own(layout)
            probe = _text.parse(ir.Type.parse, f"memref<{'1x' * len(sizes)}i8, {layout}, 1>")
            if ir.MemRefType(probe).layout != layout:
                raise expects("a layout", layout)
        else:
            maps = _codec(("affine_map",))
            attribute = maps.make(maps.check(layout))
        return _verified(ir.MemRefType.get, sizes, element_type, attribute, space)


def unranked_memref(element_type: TypeLike, memory_space: ir.Attribute | int | None = None) -> ir.UnrankedMemRefType:
    with blame("types.unranked_memref:"):
        return _verified(ir.UnrankedMemRefType.get, _type(element_type), _memory_space(memory_space))


def vector(shape: Sequence[int], element_type: TypeLike, scalable: Sequence[bool] | None = None) -> ir.VectorType:
    """A vector. `scalable` says for each size whether the hardware multiplies it, as in `vector<2x[4]xf32>`."""
    with blame("types.vector:"):
        sizes = _sizes(shape, dynamic=False)
        flags = [False] * len(sizes) if scalable is None else _base.as_list(scalable)
        if flags is None or len(flags) != len(sizes) or any(type(flag) is not bool for flag in flags):
            raise expects(f"a list of {len(sizes)} bools for scalable", scalable)
        return _verified(ir.VectorType.get, sizes, _type(element_type), scalable=list(flags))


def parse(text: str) -> _exact.SomeType:
    """The type that MLIR prints as this text, such as `!llvm.ptr`."""
    with blame("types.parse:"):
        return _text.parse(ir.Type.parse, _text.screen(text))


def shape(shaped: TypeLike | ir.Value) -> list[int]:
    """The sizes of a ranked tensor, memref or vector, given its type or a value. A size may be `DYNAMIC`."""
    concrete = _shaped("shape", shaped)
    if not concrete.has_rank:
        raise BuildError(f"types.shape: {expects('a type that has a rank', concrete)}")
    return concrete.shape


def element_type(shaped: TypeLike | ir.Value) -> _exact.SomeType:
    """The type of the elements of a tensor, memref or vector, given its type or a value."""
    return _shaped("element_type", shaped).element_type


def _shaped(name: str, thing: object) -> ir.ShapedType:
    with blame(f"types.{name}:"):
        found = thing.type if isinstance(thing, ir.Value) else as_concrete(thing)
    concrete = found.maybe_downcast() if type(found) is ir.Type else found
    if not isinstance(concrete, ir.ShapedType):
        raise BuildError(f"types.{name}: {expects('a tensor, a memref or a vector', thing)}")
    return concrete


def _context(name: str) -> ir.Context:
    context = active_context()
    if context is None:
        with blame(f"types.{name}:"):
            return _base.context()
    return context


def _float(name: str) -> ir.FloatType:
    """The bindings have a class for only some of these, and not the same ones in each version."""
    _context(name)
    found = _text.named_type(name)
    return found if isinstance(found, ir.FloatType) else ir.FloatType(found)


def _type(value: object) -> ir.Type:
    concrete = value if isinstance(value, ir.Type) else as_concrete(value)
    if not isinstance(concrete, ir.Type):
        raise expects("a type, such as F32", value)
    return _base.own(concrete)


def _types(values: object) -> list[ir.Type]:
    items = _base.as_list(values)
    if items is None:
        raise expects("a list of types", values)
    return [_type(item) for item in items]


def _sizes(shape: object, dynamic: bool = True) -> list[int]:
    items = shape if type(shape) is list else _base.as_list(shape)
    if items is None:
        raise expects("a list of sizes", shape)
    sizes, count = [], 1
    for item in items:
        size = item if type(item) is int else _base.plain(item)
        if type(size) is not int or (size <= 0 and not (dynamic and size in (0, DYNAMIC))):
            if not dynamic:
                raise expects("sizes that are static and positive", item)
            raise expects("sizes that are not negative, or `opbuild.DYNAMIC` for one known only at run time", item)
        if size > 0 and (count := count * size) >= 2**63:
            raise expects("sizes whose product fits in 64 bits", shape)
        sizes.append(size)
    return sizes


def _memory_space(value: object) -> ir.Attribute | None:
    if value is None or isinstance(value, ir.Attribute):
        return None if value is None else _base.own(value)
    integers = _codec(("int", None))
    return integers.make(integers.check(value))


def _verified(constructor: Callable[..., _T], *arguments: object, **keywords: object) -> _T:
    try:
        return constructor(*arguments, **keywords, loc=ir.Location.unknown())
    except ir.MLIRError as error:
        reasons = "; ".join(entry.message for entry in error.error_diagnostics)
        given = ", ".join(shorten(argument) for argument in arguments if argument is not None)
        raise Mismatch(f"{reasons} (given {given})") from None
