"""Rewrites the masked transfers that skip some of a memref's last axes, for which upstream misreads the mask."""

from __future__ import annotations

from collections.abc import Mapping

from opbuild._host.bindings import ir
from opbuild._host.structure import listed
from opbuild.dialects import memref, vector
from opbuild.jit import _sizes, _subscripts
from opbuild.jit._buffers import Layout, layout_of, reinterpreted
from opbuild.jit._ir import Expansion, element_of, shape_of


def _transfer(operation: ir.Operation) -> list[ir.Value] | None:
    """The same on a view of just the axes that it moves along, with its vector in their order, as its mask is."""
    operands, reads = listed(operation.operands), operation.name == "vector.transfer_read"
    data, (buffer, *rest) = (operation.result, operands) if reads else (operands[0], operands[1:])
    rank = len(shape_of(buffer))
    indices, masks = rest[:rank], rest[rank + reads :]
    moved = [each.variable for each in _subscripts.read(operation.attributes["permutation_map"])[1]]
    axes = sorted(axis for axis in moved if axis is not None)
    if not masks or axes == list(range(rank - len(axes), rank)) or element_of(data.type) != element_of(buffer.type):
        return None
    whole = layout_of(buffer)
    fixed = (_sizes.multiply(indices[axis], whole.strides[axis]) for axis in range(rank) if axis not in axes)
    sizes, strides = ([numbers[axis] for axis in axes] for numbers in (whole.sizes, whole.strides))
    view = reinterpreted(
        memref.extract_strided_metadata(buffer)[0], Layout(_sizes.total([whole.offset, *fixed]), sizes, strides)
    )
    starts, order = [indices[axis] for axis in axes], [moved.index(axis) for axis in axes]
    promised = list(map(bool, ir.ArrayAttr(operation.attributes["in_bounds"])))
    in_bounds = [promised[each] for each in order]
    if not reads:
        vector.transfer_write(vector.transpose(data, order), view, starts, mask=masks[0], in_bounds=in_bounds)
        return []

    def type_in(dimensions: list[int]) -> ir.VectorType:
        return ir.VectorType.get([shape_of(data)[each] for each in dimensions], element_of(data.type))

    read = vector.transfer_read(view, starts, rest[rank], type_in(order), mask=masks[0], in_bounds=in_bounds)
    order = [*(each for each, axis in enumerate(moved) if axis is None), *order]
    return [vector.transpose(vector.broadcast(read, type_in(order)), [order.index(each) for each in range(len(order))])]


EXPANSIONS: Mapping[str, Expansion] = {"vector.transfer_read": _transfer, "vector.transfer_write": _transfer}
