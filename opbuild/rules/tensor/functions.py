"""The functions of the tensor dialect that a declared signature can't describe."""

from __future__ import annotations

from collections.abc import Sequence
from typing import overload

from opbuild._build.calls import call
from opbuild._codecs.base import plain
from opbuild._errors import BuildError, Mismatch, blame, shorten
from opbuild._host.bindings import ir
from opbuild._ops.values import (
    HOLDERS,
    Body,
    Element,
    IndexKind,
    IndexValue,
    Operand,
    Region,
    Shape,
    TensorKind,
    TensorValue,
    as_value,
    wrong,
)
from opbuild._static.annotations import TypeLike
from opbuild._static.parameters import (
    Annotation,
    Attributes,
    Body1,
    ElementType,
    IndexLike,
    Member,
    NoParameters,
    Number,
    Rest,
    ScalarValue,
)
from opbuild.rules import _shapes
from opbuild.rules._shapes import Location, Point, tensor_type


def dim(
    source: Operand[TensorKind],
    index: IndexLike,
    *,
    attributes: Attributes | None = None,
    loc: Location = None,
    ip: Point = None,
) -> IndexValue:
    """Build `tensor.dim`.

    Args:
        source: a tensor.
        index: which dimension: an index value, or an integer. A constant must be below the rank.
        attributes: attributes that the op doesn't declare, by name.

    Returns:
        The size of that dimension.

    Example:
        @opbuild.function
        def rows(x: Tensor[F32, Batch, Literal[8]]) -> Index:
            return tensor.dim(x, 0)
    """
    _shapes.check_constant_dimension("tensor.dim", source, index)
    return call("tensor.dim", loc, ip, source=source, index=index, discardable=attributes)


def empty(
    sizes: Sequence[IndexLike],
    element_type: ElementType[ScalarValue],
    *,
    encoding: ir.Attribute | None = None,
    attributes: Attributes | None = None,
    loc: Location = None,
    ip: Point = None,
) -> ir.Value[TensorKind, ScalarValue]:
    """Build `tensor.empty`.

    Args:
        sizes: for each dimension, an integer or, if it is dynamic, an index value.
        element_type: the type of one element.
        encoding: the tensor type's encoding.
        attributes: attributes that the op doesn't declare, by name.

    Returns:
        A tensor whose elements are unspecified.

    Example:
        @opbuild.function
        def scratch(rows: Index) -> Tensor[F32, Batch, Literal[8]]:
            return tensor.empty([rows, 8], F32)
    """
    result, dynamic = _shapes.sized_tensor("tensor.empty", sizes, element_type, encoding, ip)
    return call("tensor.empty", loc, ip, result=result, dynamic_sizes=dynamic, discardable=attributes)


# fmt: off
@overload
def generate(
    sizes: Sequence[IndexLike], element_type: ElementType[ScalarValue], body: Body1[IndexKind, Rest],
    *, encoding: ir.Attribute | None = None, attributes: Attributes | None = None,
    loc: Location = None, ip: Point = None,
) -> ir.Value[TensorKind, ScalarValue]: ...
@overload
def generate(
    sizes: Sequence[IndexLike], element_type: ElementType[ScalarValue], body: NoParameters,
    *, encoding: ir.Attribute | None = None, attributes: Attributes | None = None,
    loc: Location = None, ip: Point = None,
) -> ir.Value[TensorKind, ScalarValue]: ...
# fmt: on
def generate(
    sizes: Sequence[IndexLike],
    element_type: ElementType[ScalarValue],
    body: Body,
    *,
    encoding: ir.Attribute | None = None,
    attributes: Attributes | None = None,
    loc: Location = None,
    ip: Point = None,
) -> ir.Value[TensorKind, ScalarValue]:
    """Build `tensor.generate`.

    Args:
        sizes: for each dimension, an integer or, if it is dynamic, an index value.
        element_type: the type of one element.
        body: a function of an index for each dimension, which returns the element there.
        encoding: the tensor type's encoding.
        attributes: attributes that the op doesn't declare, by name.

    Returns:
        The tensor.

    Example:
        @opbuild.function
        def ramp() -> Tensor[I32, Literal[8]]:
            return tensor.generate([8], I32, lambda i: arith.index_cast(i, I32))
    """
    result, dynamic = _shapes.sized_tensor("tensor.generate", sizes, element_type, encoding, ip)
    return call("tensor.generate", loc, ip, result=result, dynamic_extents=dynamic, body=body, discardable=attributes)


def splat(
    input: Member[ScalarValue],
    sizes: Sequence[IndexLike],
    *,
    encoding: ir.Attribute | None = None,
    attributes: Attributes | None = None,
    loc: Location = None,
    ip: Point = None,
) -> ir.Value[TensorKind, ScalarValue]:
    """Build `tensor.splat`.

    Args:
        input: a scalar.
        sizes: for each dimension, an integer or, if it is dynamic, an index value.
        encoding: the tensor type's encoding.
        attributes: attributes that the op doesn't declare, by name.

    Returns:
        A tensor whose every element is `input`.

    Example:
        @opbuild.function
        def repeat(x: F32) -> Tensor[F32, Literal[8]]:
            return tensor.splat(x, [8])
    """
    element_type = _shapes.operand_type("tensor.splat", "input", input)
    shape, dynamic, _ = _shapes.split_sizes("tensor.splat", sizes, element_type, ip)
    result = tensor_type("tensor.splat", shape, element_type, encoding)
    return call("tensor.splat", loc, ip, aggregate=result, input=input, dynamic_sizes=dynamic, discardable=attributes)


# fmt: off
@overload
def pad(
    source: Operand[TensorKind, Element], low: Sequence[IndexLike],
    high: Sequence[IndexLike], padding_value: Operand | Number | Body1[IndexKind, Rest],
    result: Annotation[TensorKind, Element, Shape] | None = None,
    *, nofold: bool = False, attributes: Attributes | None = None,
    loc: Location = None, ip: Point = None,
) -> ir.Value[TensorKind, Element, Shape]: ...
@overload
def pad(
    source: Operand[TensorKind, Element], low: Sequence[IndexLike],
    high: Sequence[IndexLike], padding_value: NoParameters,
    result: Annotation[TensorKind, Element, Shape] | None = None,
    *, nofold: bool = False, attributes: Attributes | None = None,
    loc: Location = None, ip: Point = None,
) -> ir.Value[TensorKind, Element, Shape]: ...
# fmt: on
def pad(
    source: Operand[TensorKind],
    low: Sequence[IndexLike],
    high: Sequence[IndexLike],
    padding_value: Operand | Number | Body,
    result: TypeLike | None = None,
    *,
    nofold: bool = False,
    attributes: Attributes | None = None,
    loc: Location = None,
    ip: Point = None,
) -> TensorValue:
    """Build `tensor.pad`.

    Args:
        source: a ranked tensor.
        low: for each dimension, how many elements to add before it: an integer or an index value.
        high: likewise, how many to add after it.
        padding_value: a value or a number of the element type, or a function of an index for each dimension.
        result: the result type, inferred if left out.
        nofold: whether to keep the op even if it adds nothing.
        attributes: attributes that the op doesn't declare, by name.

    Returns:
        The padded tensor.

    Example:
        @opbuild.function
        def framed(x: Tensor[F32, Literal[6]]) -> Tensor[F32, Literal[8]]:
            return tensor.pad(x, [1], [1], 0.0)
    """

    def uniform(*_: ir.Value) -> ir.Value:
        return _padding(padding_value, ir.ShapedType(as_value(source).type).element_type, loc)

    region = padding_value if callable(padding_value) or isinstance(padding_value, Region) else uniform
    fields = {"source": source, "mixed_low": low, "mixed_high": high, "nofold": nofold}
    return call("tensor.pad", loc, ip, result=result, region=region, **fields, discardable=attributes)


def _padding(given: object, element: ir.Type, loc: Location) -> ir.Value:
    with blame("tensor.pad: padding_value"):
        if isinstance(given, (ir.Value, *HOLDERS)):
            if (value := as_value(given)).type != element:
                raise Mismatch(f"expects the element type of source, {shorten(element)}, got {shorten(value.type)}")
            return value
        if not isinstance(plain(given), int | float):
            raise wrong("a value, a number or a function of the indices", given)
        if not isinstance(element, ir.IntegerType | ir.IndexType | ir.FloatType | ir.VectorType):
            raise wrong(f"a value, as no number is of type {shorten(element)}", given)
        try:
            return call("arith.constant", loc, None, result=element, value=given)
        except BuildError as error:
            raise Mismatch(str(error).removeprefix("arith.constant: ").removeprefix("value ")) from None
