"""The rules of the memref dialect."""

from __future__ import annotations

from opbuild._errors import shorten
from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.rules import (
    block_arguments,
    checked_result,
    checks,
    default,
    result_types,
    results_from_body,
)
from opbuild._shapes.sizes import DYNAMIC, check_count
from opbuild.rules import _bodies, _layouts, _shapes, _views
from opbuild.rules._layouts import Layout, viewed
from opbuild.rules._shapes import ranked
from opbuild.rules.memref.functions import alloc as alloc
from opbuild.rules.memref.functions import alloca as alloca
from opbuild.rules.memref.functions import dim as dim

_READ_STRIDES = (
    *("memref.cast", "memref.collapse_shape", "memref.expand_shape", "memref.extract_strided_metadata"),
    *("memref.reinterpret_cast", "memref.subview", "memref.transpose"),
)
_DYNAMIC_SIZES = {
    "memref.alloc": ("dynamic_sizes", "memref"),
    "memref.alloca": ("dynamic_sizes", "memref"),
    "memref.realloc": ("dynamic_result_size", "result"),
    "memref.view": ("sizes", "result"),
}

checks(*_READ_STRIDES)(_layouts.check_computable)
checks("memref.reshape")(_views.check_reshape)
default("mixed_strides", "memref.subview")(_views.default_strides)
results_from_body("memref.alloca_scope")(_bodies.as_yielded)


@checks(*_DYNAMIC_SIZES)
def _check_dynamic_sizes(draft: Draft) -> None:
    _shapes.check_dynamic_sizes(draft, *_DYNAMIC_SIZES[draft.name])


@checks("memref.load", "memref.store", "memref.prefetch", "memref.atomic_rmw", "memref.generic_atomic_rmw")
def _check_access(draft: Draft) -> None:
    _shapes.check_indices(draft, "memref")
    if draft.has("value"):
        _shapes.check_element(draft, "value", draft.type("value"), "memref")


@result_types("memref.load", "memref.generic_atomic_rmw")
def _element(draft: Draft) -> list[ir.Type]:
    return [ranked(draft, "memref").element_type]


@block_arguments("memref.generic_atomic_rmw")
def _current_element(draft: Draft, region: str) -> list[ir.Type]:
    return _element(draft)


@checked_result("memref.collapse_shape")
def _collapsed(draft: Draft) -> list[ir.Type]:
    shape, source, layout = draft.apply(_views.collapsed), ir.MemRefType(draft.type("src")), None
    if draft.has("result"):
        return draft.types("result")
    if not _layouts.is_identity(source):
        layout = _layouts.collapsed(draft, _layouts.of(draft, "src"), draft.value("reassociation"), source.shape)
    return [viewed(draft, "src", shape, layout)]


@checked_result("memref.expand_shape")
def _expanded(draft: Draft) -> list[ir.Type]:
    shape, layout = draft.apply(_views.expanded), None
    if draft.has("result"):
        return draft.types("result")
    if not _layouts.is_identity(ir.MemRefType(draft.type("src"))):
        layout = _layouts.expanded(draft, _layouts.of(draft, "src"), draft.value("reassociation"), shape)
    return [viewed(draft, "src", shape, layout)]


@checked_result("memref.subview")
def _sliced(draft: Draft) -> list[ir.Type]:
    sizes = draft.apply(_views.sliced)
    offsets, strides = draft.value("static_offsets"), draft.value("static_strides")
    inferred = viewed(draft, "source", sizes, _layouts.sliced(draft, _layouts.of(draft, "source"), offsets, strides))
    if draft.has("result"):
        _layouts.of(draft, "result")
    return [inferred]


@checks("memref.reinterpret_cast")
def _check_reinterpret_cast(draft: Draft) -> None:
    offsets, sizes, strides = (draft.value(f"static_{name}") for name in ("offsets", "sizes", "strides"))
    if len(offsets) != 1:
        raise draft.refuse("offsets", f"expects a list of one offset, got {len(offsets)}")
    if DYNAMIC < offsets[0] < 0:
        raise draft.refuse("offsets", f"can't be negative, got {offsets[0]}")
    check_count(draft.name, "strides", len(strides), len(sizes), "size")
    if draft.has("result"):
        _shapes.check_shape(draft, "result", sizes, "the sizes are")
        _layouts.of(draft, "result")


@result_types("memref.reinterpret_cast")
def _reinterpreted(draft: Draft) -> list[ir.Type]:
    layout = Layout(draft.value("static_strides"), draft.value("static_offsets")[0])
    return [viewed(draft, "source", draft.value("static_sizes"), layout)]


def _permutation(draft: Draft) -> list[int]:
    source, permutation = ranked(draft, "in_"), draft.value("permutation")
    dimensions = [ir.AffineDimExpr.get(each) for each in range(source.rank)]
    order = [dimensions.index(each) if each in dimensions else -1 for each in permutation.results]
    if permutation.n_symbols or permutation.n_dims != source.rank or sorted(order) != list(range(source.rank)):
        complaint = f"expects a permutation of the {source.rank} dimensions of {shorten(source)}"
        raise draft.refuse("permutation", f"{complaint}, got {shorten(permutation)}")
    return order


@checks("memref.transpose")
def _check_transpose(draft: Draft) -> None:
    if draft.has("result"):
        expected = ir.MemRefType(_transposed(draft)[0])
        _shapes.check_shape(draft, "result", expected.shape, "permutation gives", exact=True)
        _layouts.of(draft, "result")


@result_types("memref.transpose")
def _transposed(draft: Draft) -> list[ir.Type]:
    order, shape, (strides, offset) = _permutation(draft), ranked(draft, "in_").shape, _layouts.of(draft, "in_")
    return [viewed(draft, "in_", [shape[each] for each in order], Layout([strides[each] for each in order], offset))]


@checks("memref.extract_strided_metadata")
def _check_strided(draft: Draft) -> None:
    _layouts.of(draft, "source")


@checks("memref.global")
def _check_global(draft: Draft) -> None:
    initial = draft.attribute("initial_value")
    if initial is not None and isinstance(initial.type, ir.VectorType | ir.MemRefType):
        raise draft.refuse("initial_value", f"expects the elements of a tensor, got those of {shorten(initial.type)}")
