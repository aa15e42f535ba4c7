"""The functions of the llvm dialect that a declared signature can't describe."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias, overload

from opbuild._build.calls import call
from opbuild._codecs.enums import Flag
from opbuild._errors import DuplicateFieldError
from opbuild._host.bindings import ir
from opbuild._ops.values import IntegerKind, Operand, OtherKind, VectorKind
from opbuild._static.annotations import TypeLike, is_annotation
from opbuild._static.parameters import Attributes, Integer, IntList
from opbuild.rules._shapes import Location, Point

_Pointer: TypeAlias = "Operand[OtherKind | VectorKind]"
_Index: TypeAlias = "Operand[IntegerKind | VectorKind]"
# The class of `llvm.GEPNoWrapFlags` is in the generated module, which imports this one.
_Flags: TypeAlias = "Flag | ir.Attribute | None"


# fmt: off
@overload
def getelementptr(
    base: _Pointer, indices: Sequence[Integer | _Index], elem_type: TypeLike | ir.Attribute,
    res: TypeLike | None = None,
    *, no_wrap_flags: _Flags = None,
    attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> ir.Value: ...
@overload
def getelementptr(
    base: _Pointer, dynamic_indices: Sequence[_Index], raw_constant_indices: IntList,
    elem_type: TypeLike | ir.Attribute, res: TypeLike | None = None,
    *, no_wrap_flags: _Flags = None,
    attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> ir.Value: ...
def getelementptr(  # type: ignore[misc]  # the overloads give the same positions different names
    base: object, dynamic_indices: object = None, raw_constant_indices: object = None, elem_type: object = None,
    res: object = None,
    *, indices: object = None, no_wrap_flags: object = None,
    attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> ir.Value:
    """Build `llvm.getelementptr`, as in `getelementptr(points, [i, 1], point)`.

    Args:
        base: a pointer, or a vector of them.
        indices: integers and values. The first steps over whole elements, and each later one goes into an aggregate.
        dynamic_indices: in place of `indices`, its values alone.
        raw_constant_indices: with those, its integers, and -2**31 in each value's place.
        elem_type: the type that `base` points to.
        res: the result type, inferred if left out.
        no_wrap_flags: an `llvm.GEPNoWrapFlags`.
        attributes: attributes that the op doesn't declare, by name.

    Returns:
        The address: a pointer like `base`, or a vector of them if an index is a vector.
    """
    if isinstance(raw_constant_indices, ir.Type | ir.TypeAttr) or is_annotation(raw_constant_indices):
        if elem_type is not None and res is not None:
            raise DuplicateFieldError("llvm.getelementptr: res is given twice")
        raw_constant_indices, elem_type, res = None, raw_constant_indices, res if elem_type is None else elem_type
    if raw_constant_indices is None and indices is None:
        dynamic_indices, indices = None, dynamic_indices
    return call(
        "llvm.getelementptr", loc, ip, base=base, mixed_indices=indices, dynamic_indices=dynamic_indices,
        raw_constant_indices=raw_constant_indices, elem_type=elem_type, res=res, no_wrap_flags=no_wrap_flags,
        discardable=attributes,
    )
# fmt: on
