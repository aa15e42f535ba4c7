"""The guards of the acc dialect."""

from __future__ import annotations

from opbuild._host import bindings, structure
from opbuild._host.bindings import ir
from opbuild._ops import registry
from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks, inspects
from opbuild.rules._guards import check_count, rejection

_CONSTRUCTS = ("acc.kernel_environment", "acc.kernels", "acc.loop", "acc.parallel", "acc.serial", "acc.update")
# A clause has a value for each device type, or a segment of values for each.
_SINGLE = ("async_operands", "num_workers", "vector_length", "vector_operands", "worker_num_operands")
_SEGMENTED = ("gang_operands", "num_gangs", "tile_operands", "wait_operands")


@checks(*_CONSTRUCTS)
def _values_have_device_types(draft: Draft) -> None:
    for name in _SINGLE:
        if values := draft.typed.get(name):
            check_count(draft, f"{name}_device_type", len(values), name)


@checks(*_CONSTRUCTS, "acc.data")
def _segments_have_device_types(draft: Draft) -> None:
    for name in _SEGMENTED:
        count, devices = len(draft.typed.get(name, ())), f"{name}_device_type"
        if not (count or draft.has(devices) or draft.has(f"{name}_segments")):
            continue
        if not draft.has(devices):
            raise rejection(draft, devices, f"must be given with {name} or {name}_segments")
        sizes = draft.value(f"{name}_segments") or []
        if sum(sizes) != count or min(sizes, default=0) < 0:
            raise rejection(draft, f"{name}_segments", f"expects sizes that add up to {count}, got {sizes}")
        check_count(draft, devices, len(sizes), f"{name}_segments")
        if name == "wait_operands" and sizes:
            check_count(draft, "has_wait_devnum", len(sizes), devices)
        if name == "gang_operands" and count:
            check_count(draft, "gang_operands_arg_type", count, name)


@checks("acc.routine")
def _clauses_have_device_types(draft: Draft) -> None:
    for name in ("gang_dim", "bind_id_name", "bind_str_name"):
        if draft.has(name) or draft.has(f"{name}_device_type"):
            check_count(draft, f"{name}_device_type", len(draft.value(name) or ()), name)


def _check_producers(operation: ir.Operation, *names: str) -> None:
    """The verifier asks which op made each operand, without asking whether one did."""
    view = registry.require(operation.name).view._of(operation, None)
    for name in names:
        if any(structure.producer_of(value) is None for value in getattr(view, name)):
            raise rejection(operation, name, "expects results of acc's data ops, got a block argument")


@inspects("acc.enter_data", "acc.host_data", "acc.kernels", "acc.parallel", "acc.serial", "acc.update")
def _data_come_from_ops(operation: ir.Operation) -> None:
    _check_producers(operation, "data_clause_operands")


@inspects("acc.loop", "acc.parallel", "acc.serial")
def _private_values_come_from_ops(operation: ir.Operation) -> None:
    if bindings.version()[0] >= 22:  # before that, the construct itself names the recipes
        _check_producers(operation, "private_operands", "firstprivate_operands", "reduction_operands")
