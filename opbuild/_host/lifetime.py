"""Keeps IR allocated for as long as Python may still hold a handle to it.

The bindings' handles are raw pointers, so using one after its op is freed kills the process. opbuild therefore never
frees an op that a user may have seen. It moves the op to a module of erased ops, which lasts as long as the Context.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from opbuild._host import bindings, structure
from opbuild._host.bindings import ir
from opbuild._host.retention import Retained


@dataclass
class _Kept:
    context: ir.Context
    modules: list[ir.Module] = field(default_factory=list)
    erased: ir.Module | None = None


# Every value, block and op refers to its Context, and so does each module here.
_kept = Retained[_Kept](lambda kept: kept.context, lambda kept: len(kept.modules) + 1)


def keep(module: ir.Module) -> _Kept:
    """Keep a module until nothing else refers to its Context."""
    _kept.drop_unused()
    kept = _kept.keep(id(module.context), _Kept(module.context))
    kept.modules.append(module)
    return kept


def erase(operation: ir.Operation) -> None:
    """Take an op out of the IR, with its uses of other values and blocks. Nothing live may use its results."""
    block = _erased_ops(operation.context).body
    try:
        _move_to(block, operation)
    except KeyboardInterrupt:
        # Half done, it would leave the IR with operands from another module.
        _move_to(block, operation)
        raise


def _move_to(block: ir.Block, operation: ir.Operation) -> None:
    placeholder = block.arguments[0]
    for nested in structure.walk(operation):
        operands, successors = nested.operands, nested.successors
        for index in range(len(operands)):
            operands[index] = placeholder
        for index in range(len(successors)):
            successors[index] = block
    if bindings.block_of(operation) is None:
        ir.InsertionPoint(block.operations[0]).insert(operation)
    else:
        operation.move_before(block.operations[0])


def is_erased(operation: ir.Operation) -> bool:
    kept = _kept.get(id(operation.context)) if _kept else None
    return kept is not None and kept.erased is not None and structure.root_of(operation) == kept.erased.operation


def is_live(operation: ir.Operation) -> bool:
    return structure.is_valid(operation) and not is_erased(operation)


def _erased_ops(context: ir.Context) -> ir.Module:
    if (kept := _kept.get(id(context))) is not None and kept.erased is not None:
        return kept.erased
    location = ir.Location.unknown(context)
    module = ir.Module.create(location)
    module.body.add_argument(ir.NoneType.get(context), location)
    # Ops are moved before this one, since nothing can be appended after an erased terminator.
    bindings.create("builtin.module", [], [], None, None, 1, location, ir.InsertionPoint(module.body), False)
    keep(module).erased = module
    return module
