"""The guards of the xegpu dialect."""

from __future__ import annotations

import re

from opbuild._dialect_types.guards import Demand, Values, guard_parameters
from opbuild._errors import shorten
from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks, inspects
from opbuild.rules import _layouts
from opbuild.rules._guards import check_places, check_present, rejection
from opbuild.rules._parameters import NUMBER, SHAPE


@checks("xegpu.create_nd_tdesc", "xegpu.load_nd", "xegpu.prefetch_nd", "xegpu.store_nd", "xegpu.update_nd_offset")
def _check_offsets(draft: Draft) -> None:
    check_places(draft, "offsets", "const_offsets")


@checks("xegpu.create_nd_tdesc")
def _check_source(draft: Draft) -> None:
    if bindings.version()[0] < 22:
        return
    source = draft.type("source")
    shape, strides = list[int](), list[int]()
    if isinstance(source, ir.MemRefType):
        _layouts.check_computable(draft)
        shape, strides = source.shape, list(_layouts.of(draft, "source").strides)
    check_places(draft, "shape", "const_shape", shape)
    check_places(draft, "strides", "const_strides", strides)
    # The printer shows both lists if there is anything to show, and then can't do without either.
    if draft.types("shape") or draft.has("const_shape"):
        for name, implied in (("const_shape", shape), ("const_strides", strides)):
            if not draft.has(name):
                draft.set(name, implied)


@inspects("xegpu.create_nd_tdesc")
def _has_both_lists(operation: ir.Operation) -> None:
    has_sizes = ir.DenseI32ArrayAttr(operation.attributes["operandSegmentSizes"])[2]
    if bindings.version()[0] >= 22 and (has_sizes or "const_shape" in operation.attributes):
        check_present(operation, "const_shape", "const_strides")


@checks("xegpu.load", "xegpu.store")
def _value_is_a_vector(draft: Draft) -> None:
    """MLIR 19 allows a scalar, and then takes it for a vector."""
    for given in draft.types("value") if bindings.version()[0] < 20 else ():
        if not isinstance(given, ir.VectorType):
            raise rejection(draft, "value", f"expects a vector, got {shorten(given)}")


@checks("xegpu.load_nd")
def _transpose_is_a_permutation(draft: Draft) -> None:
    """The verifier applies it if it has no dimension that is out of range, and else only warns."""
    order, descriptor = draft.value("transpose"), ir.ShapedType(draft.type("tensor_desc"))
    if order is not None and len(order) != descriptor.rank and all(0 <= each < descriptor.rank for each in order):
        raise rejection(draft, "transpose", f"expects an order of the dimensions of {shorten(descriptor)}, got {order}")


@checks("xegpu.create_mem_desc")
def _source_has_a_memory_space(draft: Draft) -> None:
    if isinstance(source := draft.type("source"), ir.MemRefType) and source.memory_space is None:
        raise rejection(draft, "source", f"expects a memref in shared memory, got {shorten(source)}")


def _divides(layout: object, values: Values) -> bool:
    """MLIR divides the shape by each of a layout's lists but its order."""
    lists = re.findall(r"(?:_layout|_data) = \[([^]]*)\]", str(layout))
    positive = all(size > 0 for size in values["shape"])
    return not lists or (positive and not any(re.search(r"-|\b0|^$", each) for each in lists))


def _is_kept(attribute: object, _: Values) -> object:
    """MLIR passes over any other attribute of a tensor descriptor."""
    return re.match(r"#xegpu\.(layout|\w*tdesc_attr)<", str(attribute)) or bindings.version()[0] != 22


_TRAILING = ("encoding", "layout")
guard_parameters("!xegpu.mem_desc", SHAPE)
guard_parameters(
    "!xegpu.tensor_desc",
    NUMBER,
    *(Demand(name, "a #xegpu.layout, or a block's or a scatter's attribute", _is_kept) for name in _TRAILING),
    *(Demand(name, "positive sizes, and a static shape to divide", _divides) for name in _TRAILING),
)
