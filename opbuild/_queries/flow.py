"""Where an op sends values: to its successors, its regions, its results and its callee."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, cast

from opbuild._errors import Mismatch, shorten
from opbuild._host import structure
from opbuild._host.bindings import ir
from opbuild._ops.fields import AttributeField, OperandField, RegionField
from opbuild._ops.spec import Spec
from opbuild._queries import roles, symbols


def members(operation: ir.Operation, spec: Spec, name: str) -> list[Any]:
    """The values, regions or blocks of a field."""
    return list(spec.view._of(operation, None)._members(spec.by_name[name]))


class Group(NamedTuple):
    """One field's operands, or one list in a field that is a list of lists."""

    field: OperandField
    number: int
    """Which of the field's lists it is."""
    positions: range


def groups(operation: ir.Operation, spec: Spec) -> list[Group]:
    """All of an op's operands, in order."""
    view, found, start = spec.view._of(operation, None), [], 0
    for field in cast("Sequence[OperandField]", spec.layout.operands):
        key = field.sizes_attribute
        counts = list(ir.DenseI32ArrayAttr(operation.attributes[key])) if key else [len(view._members(field))]
        for number, count in enumerate(counts):
            found.append(Group(field, number, range(start, start := start + count)))
    return found


def values_in(operation: ir.Operation, group: Group | None) -> list[ir.Value]:
    operands = operation.operands
    return [] if group is None else [operands[position] for position in group.positions]


def passed(operation: ir.Operation) -> list[Group | None] | None:
    """For each successor, the operands that become its arguments, if it can be given any. None if that is unknown."""
    spec = roles.spec_of(operation.name)
    if spec is None or (role := roles.of(spec, roles.Branch)) is None:
        return None
    every = groups(operation, spec)
    found: list[Group | None] = []
    for successor in spec.successors:
        if (name := role.passes[successor.name]) is None:
            found += [None] * len(members(operation, spec, successor.name))
        else:
            found += (group for group in every if group.field.name == name)
    return found if len(found) == len(operation.successors) else None


def edges(operation: ir.Operation) -> list[tuple[ir.Block, list[ir.Value]]] | None:
    """Each successor, with a value for each of its arguments. None if that is unknown."""
    if (given := passed(operation)) is None:
        return None
    blocks = (structure.owned(operation.successors[index]) for index in range(len(given)))
    found = [(block, values_in(operation, group)) for block, group in zip(blocks, given, strict=True)]
    return found if all(len(block.arguments) == len(values) for block, values in found) else None


def carried(operation: ir.Operation) -> list[tuple[ir.Value, ir.Value]] | None:
    """Each value that may become an argument of one of the op's regions or a result, with that. None if unknown."""
    spec = roles.spec_of(operation.name)
    if spec is None or (role := roles.of(spec, roles.Flow)) is None:
        return None
    found: list[tuple[ir.Value, ir.Value]] = []
    for source, names in role.targets.items():
        if isinstance(field := spec.by_name[source], RegionField):
            exits = [each for region in members(operation, spec, source) for each in exits_of(region)]
            if field.terminator is not None and any(each.name != field.terminator for each in exits):
                return None
            given = [structure.listed(each.operands) for each in exits]
        else:
            given = [members(operation, spec, source)]
        for targets in (each for name in names.split() for each in _targets(operation, spec, name)):
            found += (pair for values in given for pair in zip(values[::-1], targets[::-1], strict=False))
    return found


def _targets(operation: ir.Operation, spec: Spec, name: str) -> list[list[ir.Value]]:
    found = members(operation, spec, name)
    if not isinstance(spec.by_name[name], RegionField):
        return [found]
    return [structure.listed(region.blocks[0].arguments) for region in found if len(region.blocks)]


def exits_of(region: ir.Region) -> Iterator[ir.Operation]:
    """The last op of each block that has no successors."""
    return (last for block in region if (last := structure.last_of(block)) is not None and not len(last.successors))


class Call(NamedTuple):
    callee: ir.Attribute | ir.Value
    group: Group
    skipped: int
    """How many of the group's operands come before the arguments."""
    arguments: list[ir.Value]


def call_of(operation: ir.Operation) -> Call | None:
    spec = roles.spec_of(operation.name)
    if spec is None or (role := roles.of(spec, roles.Call)) is None:
        return None
    group = next(each for each in groups(operation, spec) if each.field.name == role.arguments)
    values = values_in(operation, group)
    if not isinstance(field := spec.by_name[role.callee], AttributeField):
        return Call(members(operation, spec, role.callee)[0], group, 0, values)
    if field.key in operation.attributes:
        return Call(operation.attributes[field.key], group, 0, values)
    return Call(values[0], group, 1, values[1:])


class Function(NamedTuple):
    key: str
    """Of the attribute that holds its type."""
    type: ir.Type
    inputs: list[ir.Type]
    results: list[ir.Type]
    body: ir.Region


def function_of(operation: ir.Operation) -> Function | None:
    """None for an op that is no function. It raises a `Mismatch` for one whose type can't be taken apart."""
    spec = roles.spec_of(operation.name)
    if spec is None or (role := roles.of(spec, roles.Callee)) is None:
        return None
    key = spec.attribute(role.type).key
    type = ir.TypeAttr(operation.attributes[key]).value.maybe_downcast()
    if (sides := split_signature(type)) is None:
        raise Mismatch(f"has the type {shorten(type)}, whose inputs and results opbuild can't read")
    return Function(key, type, *sides, members(operation, spec, role.body)[0])


def callee_of(operation: ir.Operation, call: Call) -> ir.Operation | None:
    """The op that a call names, or that a constant which it calls does."""
    named = call.callee
    if isinstance(named, ir.Value):
        return symbols.named_by(named)
    return symbols.resolve(operation, symbols.references_in(named)[0])


def split_signature(type: ir.Type) -> tuple[list[ir.Type], list[ir.Type]] | None:
    """The inputs and results of a type of function, which may be a dialect's own. None for any other type."""
    if isinstance(type, ir.FunctionType):
        return list(type.inputs), list(type.results)
    return None if (own := _signature(type)) is None else own.split(type)


def join_signature(like: ir.Type, inputs: Sequence[ir.Type], results: Sequence[ir.Type]) -> ir.Type:
    if isinstance(like, ir.FunctionType):
        return ir.FunctionType.get(list(inputs), list(results), like.context)
    return cast("roles.Signature", _signature(like)).join(like, inputs, results)


def _signature(type: ir.Type) -> roles.Signature | None:
    if not (text := str(type)).startswith("!"):
        return None
    roles.load(dialect := text[1:].partition(".")[0])
    return roles.signatures.get(dialect)
