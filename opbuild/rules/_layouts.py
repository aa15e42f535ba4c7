"""The strides and offsets of memrefs, and of the views that are taken of them."""

from __future__ import annotations

import re
from typing import NamedTuple

from opbuild import attributes, types
from opbuild._errors import VerificationError, shorten
from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._shapes.sizes import DYNAMIC, Shape, conflict, product, show, total
from opbuild.rules._shapes import made

_SYMBOLIC_TERM = re.compile(r"([ds]\d+) (\*|floordiv|ceildiv|mod) (s\d+)")


class Layout(NamedTuple):
    strides: Shape
    offset: int


def check_computable(draft: Draft) -> None:
    """Refuse any memref of an op that MLIR would abort on while working out its strides."""
    for name, group in draft.typed.items():
        for type in group:
            if isinstance(type, ir.MemRefType):
                product(draft.name, [size for size in type.shape if size > 0])
                if isinstance(type.layout, ir.AffineMapAttr) and not is_identity(type):
                    _check_simplifiable(draft, name, type.layout)


def _check_simplifiable(draft: Draft, name: str, layout: ir.AffineMapAttr) -> None:
    """MLIR's simplifier keeps the terms that have a symbol in a table, with room for one of each pair of operands."""
    terms = set(_SYMBOLIC_TERM.findall(str(layout)))
    if len({(left, right) for left, _, right in terms}) == len(terms):
        return
    # A cast compares the strides only of layouts that differ.
    if draft.name != "memref.cast" or any(
        getattr(each, "layout", layout) != layout for (each,) in draft.typed.values()
    ):
        raise VerificationError(f"{draft.name}: {name} expects a layout that has strides, got {shorten(layout)}")


def of(draft: Draft, name: str) -> Layout:
    """The layout of a field, which must be a strided memref. `check_computable` comes first."""
    type = ir.MemRefType(draft.type(name))
    try:
        return Layout(*type.get_strides_and_offset())
    except RuntimeError:
        raise draft.refuse(name, f"expects a memref with a strided layout, got {shorten(type)}") from None


def is_identity(type: ir.MemRefType) -> bool:
    """Whether MLIR takes a layout for the default, as it does `strided<[1]>`."""
    return list(type.affine_map.results) == [ir.AffineDimExpr.get(each) for each in range(type.rank)]


def viewed(draft: Draft, source: str, shape: Shape, layout: Layout | None) -> ir.MemRefType:
    """A memref type with the elements and the memory space of a field. No layout means the default one."""
    type = draft.type(source)
    memref = type if isinstance(type, ir.MemRefType) else ir.UnrankedMemRefType(type)

    def make() -> ir.MemRefType:
        strided = None if layout is None else attributes.strided(*layout)
        return types.memref(shape, memref.element_type, strided, memref.memory_space)

    return made(draft.name, make)


def _times(draft: Draft, one: int, other: int) -> int:
    return 0 if 0 in (one, other) else product(draft.name, (one, other))


def sliced(draft: Draft, source: Layout, offsets: Shape, steps: Shape) -> Layout:
    skipped = [_times(draft, *pair) for pair in zip(offsets, source.strides, strict=True)]
    strides = [_times(draft, *pair) for pair in zip(steps, source.strides, strict=True)]
    return Layout(strides, total(draft.name, [source.offset, *skipped]))


def expanded(draft: Draft, source: Layout, groups: list[list[int]], shape: Shape) -> Layout:
    strides = [1] * len(shape)
    for group, stride in zip(groups, source.strides, strict=True):
        strides[group[-1]] = stride
        for dimension in reversed(group[1:]):
            strides[dimension - 1] = _times(draft, strides[dimension], shape[dimension])
    return Layout(strides, source.offset)


def collapsed(draft: Draft, source: Layout, groups: list[list[int]], shape: Shape) -> Layout:
    strides = []
    for group in groups:
        # The stride of a dimension of size 1 means nothing, and a dynamic size may turn out to be 1.
        inner = next((each for each in reversed(group) if shape[each] != 1), group[0])
        stride = DYNAMIC if shape[inner] == DYNAMIC and inner != group[0] else source.strides[inner]
        strides.append(stride)
        for dimension in reversed(group[:-1]):
            stride = _times(draft, stride, shape[dimension + 1])
            if shape[dimension] != 1 and conflict(stride, source.strides[dimension]):
                complaint = f"joins the dimensions {group}, which aren't contiguous"
                raise draft.refuse("reassociation", f"{complaint}: the strides of src are {show(source.strides)}")
    return Layout(strides, source.offset)
