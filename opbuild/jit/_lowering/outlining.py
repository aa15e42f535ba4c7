"""Moves each loop nest into a function of its own, one for each that differs.

LLVM's time grows much faster than a function's length, and a model's layers repeat the same few nests. A function's
parameter can also say that a buffer overlaps no other, without which LLVM can't keep a sum in a register.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Container

from opbuild._host.bindings import ir
from opbuild._host.structure import holder_of, listed, producer_of
from opbuild._queries.scope import free_values
from opbuild._queries.symbols import signature_of
from opbuild.dialects import func
from opbuild.jit._buffers import root_of
from opbuild.jit._ir import (
    MEMREFS,
    OWN,
    add_function,
    before,
    clone,
    drop_attributes,
    integers,
    is_made_by,
    operations,
    parent_of,
    symbols,
    text,
)
from opbuild.jit._nests import Nest, is_in_body, nest_of, nests

_PREFIX = f"{OWN}nest."
_FROM_TENSORS, _APART = f"{OWN}from_tensors", f"{OWN}apart"
# Up to this many nests in a function are inlined again.
_FEW = 4


def mark_tensor_nests(module: ir.Module) -> None:
    """Bufferization gives a reduction an output that overlaps none of its inputs."""
    for nest in nests(module):
        if nest.reductions and len(nest.operation.results):
            nest.operation.attributes[_FROM_TENSORS] = ir.UnitAttr.get()


def outline(module: ir.Module) -> None:
    names: dict[str, str] = {}
    outermost = [each for each in operations(module, "linalg.generic", "linalg.map") if not is_in_body(each)]
    for nest in map(nest_of, outermost):
        with before(nest.operation):
            function, arguments = _function_for(module, nest)
            key = function.get_asm(print_generic_op_form=True, use_local_scope=True, assume_verified=True)
            if key in names:
                function.erase()
            else:
                names[key] = f"{_PREFIX}{len(names)}"
                function.attributes["sym_name"] = ir.StringAttr.get(names[key])
            func.call(arguments, names[key], [])
        nest.operation.erase()


def _function_for(module: ir.Module, nest: Nest) -> tuple[ir.Operation, list[ir.Value]]:
    """A function that holds a copy of the nest and of its constants, and the values to call it with."""
    free = free_values([nest.operation])
    arguments = [value for value in free if not is_made_by(value, "arith.constant")]

    def body(*parameters: ir.Value) -> None:
        mapping = dict(zip(arguments, parameters, strict=True))
        for value in free:
            if value not in mapping:
                clone(holder_of(value), mapping)
        drop_attributes(clone(nest.operation, mapping), _FROM_TENSORS)

    function = add_function(module, _PREFIX, [value.type for value in arguments], body=body)
    mark_apart(function, _apart(nest, arguments))
    return function, arguments


def _apart(nest: Nest, arguments: list[ir.Value]) -> list[int]:
    """Which arguments are outputs that overlap nothing else that the nest uses."""

    def is_apart(output: ir.Value) -> bool:
        root = root_of(output)
        others = [root_of(each) for each in arguments if each != output and isinstance(each.type, MEMREFS)]
        return is_made_by(root, "memref.alloc") and all(each != root and _is_origin(each) for each in others)

    is_known = _FROM_TENSORS in nest.operation.attributes
    return [number for number, value in enumerate(arguments) if value in nest.outputs and (is_known or is_apart(value))]


def mark_apart(function: ir.Operation, numbers: Container[int]) -> None:
    """Say that some of a function's memrefs overlap nothing else that it uses."""
    # Lowering spreads a memref over several parameters, and drops its attributes. The second is the data's address.
    positions, position = [], 0
    for number, type in enumerate(signature_of(function).inputs):
        positions += [position + 1] * (number in numbers)
        if isinstance(type, ir.MemRefType | ir.RankedTensorType):
            position += 3 + 2 * type.rank
        else:
            position += 2 if isinstance(type, ir.UnrankedMemRefType) else 1
    function.attributes[_APART] = ir.DenseI64ArrayAttr.get(positions)


def _is_origin(buffer: ir.Value) -> bool:
    """Whether it is no other name for a buffer that this function allocated."""
    if producer_of(buffer) is None:
        function = holder_of(buffer)
        return function.name == "func.func" and buffer in listed(function.regions[0].blocks[0].arguments)
    return is_made_by(buffer, "memref.alloc", "memref.alloca", "memref.get_global")


def annotate(lowered: ir.Module, large: tuple[str, ...]) -> None:
    """Tell LLVM which memrefs are apart, and not to inline a nest, or a function named as in `large`, among many."""
    functions = symbols(lowered)
    calls = [
        (text(each, "callee"), text(parent_of(each), "sym_name"))
        for each in operations(lowered, "llvm.call")
        if "callee" in each.attributes
    ]
    calls = [(callee, caller) for callee, caller in calls if callee.startswith((_PREFIX, *large))]
    counts = Counter(caller for _, caller in calls)
    for callee in {callee for callee, caller in calls if counts[caller] > _FEW}:
        functions[callee].attributes["no_inline"] = ir.UnitAttr.get()
    for function in functions.values():
        if _APART in function.attributes:
            apart, count = integers(function, _APART), len(function.regions[0].blocks[0].arguments)
            marks = [
                ir.DictAttr.get({"llvm.noalias": ir.UnitAttr.get()} if each in apart else {}) for each in range(count)
            ]
            function.attributes["arg_attrs"] = ir.ArrayAttr.get(marks)
