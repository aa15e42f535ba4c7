"""The functions of the llvm dialect that a declared signature can't describe."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from opbuild._build.calls import call
from opbuild._codecs.enums import Flag
from opbuild._host.bindings import ir
from opbuild._ops.values import IntegerKind, Operand, OtherKind, VectorKind
from opbuild._static.annotations import TypeLike
from opbuild._static.parameters import Attributes, Integer
from opbuild.rules._shapes import Location, Point

_Pointer: TypeAlias = "Operand[OtherKind | VectorKind]"
_Index: TypeAlias = "Operand[IntegerKind | VectorKind]"
# The class of `llvm.GEPNoWrapFlags` is in the generated module, which imports this one.
_Flags: TypeAlias = "Flag | ir.Attribute | None"


# fmt: off
def getelementptr(
    base: _Pointer, indices: Sequence[Integer | _Index], elem_type: TypeLike | ir.Attribute,
    res: TypeLike | None = None,
    *, no_wrap_flags: _Flags = None,
    attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> ir.Value:
    """Build `llvm.getelementptr`, as in `getelementptr(points, [i, 1], point)`.

    Args:
        base: a pointer, or a vector of them.
        indices: integers and values. The first steps over whole elements, and each later one goes into an aggregate.
        elem_type: the type that `base` points to.
        res: the result type, inferred if left out.
        no_wrap_flags: an `llvm.GEPNoWrapFlags`.
        attributes: attributes that the op doesn't declare, by name.

    Returns:
        The address: a pointer like `base`, or a vector of them if an index is a vector.
    """
    return call(
        "llvm.getelementptr", loc, ip, base=base, mixed_indices=indices, elem_type=elem_type, res=res,
        no_wrap_flags=no_wrap_flags, discardable=attributes,
    )
# fmt: on
