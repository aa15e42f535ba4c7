"""The rules of the linalg dialect."""

from __future__ import annotations

from functools import cache

from opbuild._errors import shorten
from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._ops import registry, rules
from opbuild._ops.draft import Draft
from opbuild._shapes import loops
from opbuild._shapes.loops import Operand
from opbuild.rules import _bodies, _shapes
from opbuild.rules.linalg import indexing, named_sizes  # noqa: F401  # the second declares rules
from opbuild.rules.linalg.named import MEMOIZED_MAPS, element_of, named

_RANKED = (ir.RankedTensorType, ir.MemRefType)
_UNRANKED = (ir.UnrankedTensorType, ir.UnrankedMemRefType)


def _output_field(draft: Draft) -> str:
    return "dest" if draft.has("dest") else draft.spec.operands[-1].name


@rules.result_types("linalg.*")
def _output_types(draft: Draft) -> list[ir.Type]:
    if not draft.spec.operands:
        return [ir.IndexType.get()]
    return [type for type in draft.types(_output_field(draft)) if isinstance(type, ir.RankedTensorType)]


def _operands(draft: Draft) -> list[Operand]:
    return [
        (_name(field.name, index) if field.arity == "variadic" else field.name, _shape(type), type)
        for field in draft.spec.operands
        for index, type in enumerate(draft.types(field.name))
    ]


@cache
def _name(field: str, index: int) -> str:
    return f"{field}[{index}]"


def _shape(type: ir.Type) -> list[int]:
    return type.shape if isinstance(type, _RANKED) else []


# Operands


@rules.checks("linalg.*")
def _check_operands(draft: Draft) -> None:
    if not draft.spec.regions and draft.name != "linalg.softmax":
        return
    inputs, outputs = (field.name for field in draft.spec.operands)
    input_count, output_count = len(draft.types(inputs)), len(draft.types(outputs))
    if "one_output" in draft.spec.traits and output_count != 1:
        raise draft.refuse(outputs, f"expects 1 value, got {output_count}")
    if (row := named(draft.name)) is not None and input_count != row.inputs:
        raise draft.refuse(inputs, f"expects {row.inputs} values, got {input_count}")
    operands = _operands(draft)
    for position, (name, _, type) in enumerate(operands):
        if not isinstance(type, _RANKED) and (position >= input_count or isinstance(type, _UNRANKED)):
            raise draft.refuse(name, f"expects a ranked tensor or memref, got {shorten(type)}")
    if 0 < len(results := _output_types(draft)) < output_count:
        raise draft.refuse(outputs, f"expects all tensors or all memrefs, got {_bodies.listed(draft.types(outputs))}")
    _bodies.check_stated_results(draft, draft.spec.results[0].name, results, outputs)
    if draft.name == "linalg.transpose":
        loops.check_transpose(draft.name, operands[0], operands[1], draft.value("permutation"))
    elif draft.name == "linalg.broadcast":
        loops.check_broadcast(draft.name, operands[0], operands[1], draft.value("dimensions"))
    elif draft.name == "linalg.reduce":
        loops.check_reduce(draft.name, operands[:input_count], operands[input_count:], draft.value("dimensions"))
    elif draft.spec.regions:
        indexing.check(draft, operands)


@rules.checks("linalg.pack", "linalg.unpack")
def _check_packed_elements(draft: Draft) -> None:
    _shapes.check_element(draft, "dest", _shapes.ranked(draft, "dest").element_type, "source")


@rules.completes("linalg.*")
def _forget_cached_maps(draft: Draft) -> None:
    """MLIR keeps a named op's maps in an attribute and trusts it, though a copy of the op may have other strides."""
    if named(draft.name) is not None and not draft.has("indexing_maps"):
        draft.attributes.pop(MEMOIZED_MAPS, None)


# Bodies


def _takes_init(name: str) -> bool:
    return name != "linalg.map" or bindings.version()[0] >= 22


@rules.block_arguments("linalg.*")
def _elements(draft: Draft, region: str) -> list[ir.Type]:
    elements = [element_of(type) for field in draft.spec.operands for type in draft.types(field.name)]
    return elements if _takes_init(draft.name) else elements[:-1]


@rules.required_arguments("linalg.map")
def _mapped_count(draft: Draft) -> int:
    return len(draft.types("inputs"))


def _yielded(operation: ir.Operation, elements: list[ir.Type]) -> list[ir.Type]:
    """The elements of a structured op's outputs, among those of all its operands."""
    if "operandSegmentSizes" in operation.attributes:
        return elements[ir.DenseI32ArrayAttr(operation.attributes["operandSegmentSizes"])[0] :]
    return elements[len(elements) // 2 :] if operation.name == "linalg.reduce" else elements[-1:]


def _elements_of(operation: ir.Operation) -> list[ir.Type]:
    return [element_of(operand.type) for operand in operation.operands]


@rules.inspects("linalg.*")
def _inspect_body(operation: ir.Operation) -> None:
    if len(operation.regions):
        name, elements = operation.name, _elements_of(operation)
        field = registry.require(name).regions[0].name
        arguments = elements if _takes_init(name) else elements[:-1]
        _bodies.check_region(operation, 0, field, arguments, "linalg.yield", _yielded(operation, elements))


@rules.inspects("linalg.yield")
def _inspect_yield(operation: ir.Operation) -> None:
    _bodies.check_terminator(
        operation,
        "values",
        lambda parent: _yielded(parent, _elements_of(parent)) if parent.name.startswith("linalg.") else None,
    )
