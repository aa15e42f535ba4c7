"""The functions of the bufferization dialect that a declared signature can't describe."""

from __future__ import annotations

from collections.abc import Sequence
from typing import overload

from opbuild._build.calls import call
from opbuild._errors import BuildError
from opbuild._host.bindings import ir
from opbuild._ops.values import Element, Operand, Shape, TensorKind, TensorValue
from opbuild._static.attributes import AnyAttribute
from opbuild._static.parameters import Attributes, ElementType, IndexLike, ScalarValue
from opbuild.rules import _shapes
from opbuild.rules._shapes import Location, Point


@overload
def alloc_tensor(
    sizes: Sequence[IndexLike],
    element_type: ElementType[ScalarValue],
    *,
    encoding: ir.Attribute | None = None,
    size_hint: IndexLike | None = None,
    memory_space: AnyAttribute | None = None,
    attributes: Attributes | None = None,
    loc: Location = None,
    ip: Point = None,
) -> ir.Value[TensorKind, ScalarValue]: ...
@overload
def alloc_tensor(
    *,
    copy: Operand[TensorKind, Element, Shape],
    size_hint: IndexLike | None = None,
    memory_space: AnyAttribute | None = None,
    attributes: Attributes | None = None,
    loc: Location = None,
    ip: Point = None,
) -> ir.Value[TensorKind, Element, Shape]: ...
def alloc_tensor(
    sizes: Sequence[IndexLike] | None = None,
    element_type: object = None,
    *,
    copy: Operand[TensorKind] | None = None,
    encoding: ir.Attribute | None = None,
    size_hint: IndexLike | None = None,
    memory_space: AnyAttribute | None = None,
    attributes: Attributes | None = None,
    loc: Location = None,
    ip: Point = None,
) -> TensorValue:
    """Build `bufferization.alloc_tensor`, from sizes and an element type, or as a copy.

    Args:
        sizes: for each dimension, an integer or, if it is dynamic, an index value.
        element_type: the type of one element.
        copy: a tensor, which gives the type and the contents.
        encoding: the tensor type's encoding.
        size_hint: for a sparse tensor, how many elements it is likely to store.
        memory_space: where its buffer will be.
        attributes: attributes that the op doesn't declare, by name.

    Returns:
        The tensor.
    """
    name = "bufferization.alloc_tensor"
    if copy is None:
        result, dynamic = _shapes.sized_tensor(name, sizes, element_type, encoding, ip)
    elif sizes is None and element_type is None and encoding is None:
        result, dynamic = _shapes.operand_type(name, "copy", copy), []
    else:
        raise BuildError(f"{name}: copy gives the type, so sizes, element_type and encoding must be left out")
    fields = {"dynamic_sizes": dynamic, "copy": copy, "size_hint": size_hint, "memory_space": memory_space}
    return call(name, loc, ip, result=result, **fields, discardable=attributes)
