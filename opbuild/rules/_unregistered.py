"""What MLIR's verifier would check of an op's regions, successors and place, were the op registered."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from opbuild._errors import VerificationError, blame
from opbuild._host import bindings, structure
from opbuild._host.bindings import ir
from opbuild._ops import registry, rules
from opbuild._ops.fields import RegionField
from opbuild._ops.spec import Spec
from opbuild._queries import flow, roles
from opbuild.rules._bodies import listed, operand_types


def _inspection(spec: Spec) -> Callable[[ir.Operation], None] | None:
    if spec.is_built_in or not (spec.nested or "terminator" in spec.traits):
        return None

    def inspect(operation: ir.Operation) -> None:
        if operation.context.is_registered_operation(spec.name):
            return
        if "terminator" in spec.traits:
            _check_terminator(operation, spec)
        for field in spec.regions:
            for region in flow.members(operation, spec, field.name):
                _check_region(spec, field, region)
        if spec.regions:
            _check_function(operation, spec)
            _check_flow(operation, spec)

    return inspect


rules.made_by("inspects", _inspection)


def _compare(subject: str, what: str, expected: Sequence[ir.Type], given: Sequence[ir.Type]) -> None:
    if list(expected) != list(given):
        raise VerificationError(f"{subject} {what} {listed(expected)}, got {listed(given)}")


def _check_terminator(operation: ir.Operation, spec: Spec) -> None:
    if bindings.block_of(operation) is not None and next(bindings.following(operation), None) is not None:
        raise VerificationError(f"{spec.name}: is a terminator, so it must be the last op of its block")
    fields = [field for field in spec.successors for _ in flow.members(operation, spec, field.name)]
    for field, block, group in zip(fields, operation.successors, flow.passed(operation) or (), strict=False):
        given = [value.type for value in flow.values_in(operation, group)]
        _compare(field.subject, "is a block that takes", block.arguments.types, given)


def _check_region(spec: Spec, field: RegionField, region: ir.Region) -> None:
    blocks = list(region)
    if len(blocks) > 1 and "single_block" in spec.traits:
        raise VerificationError(f"{field.subject} expects one block, got {len(blocks)}")
    for block in () if "no_terminator" in spec.traits else blocks:
        last = structure.last_of(block)
        known = None if last is None else registry.find(last.name)
        if last is None or (known is not None and "terminator" not in known.traits):
            expected = field.terminator or "a terminator"
            raise VerificationError(f"{field.subject} must end with {expected}, got {last.name if last else 'no op'}")


def _exits(field: RegionField, region: ir.Region) -> list[ir.Operation]:
    return [each for each in flow.exits_of(region) if each.name == field.terminator]


def _check_function(operation: ir.Operation, spec: Spec) -> None:
    with blame(f"{spec.name}:"):
        function = flow.function_of(operation)
    if function is not None and len(function.body.blocks):
        field = spec.regions[0]
        _compare(field.subject, "expects block arguments", function.inputs, function.body.blocks[0].arguments.types)
        for each in _exits(field, function.body):
            _compare(field.subject, "must return", function.results, operand_types(each))


def _check_flow(operation: ir.Operation, spec: Spec) -> None:
    """Lists are aligned at their ends. Operands may be fewer than a block's arguments, and a terminator's more."""
    if (role := roles.of(spec, roles.Flow)) is None:
        return

    def types(name: str, as_target: bool) -> list[list[ir.Type]]:
        members, field = flow.members(operation, spec, name), spec.by_name[name]
        if not isinstance(field, RegionField):
            return [[value.type for value in members]]
        if as_target:
            return [region.blocks[0].arguments.types for region in members if len(region.blocks)]
        exits = [operand_types(each) for region in members for each in _exits(field, region)]
        return exits if all(len(region.blocks) for region in members) else [*exits, []]

    for source, targets in role.targets.items():
        for target in targets.split():
            is_block = isinstance(spec.by_name[target], RegionField)
            for given, taken in ((one, other) for one in types(source, False) for other in types(target, True)):
                count = min(len(given), len(taken)) if is_block else len(taken)
                if len(given) < count or given[len(given) - count :] != taken[len(taken) - count :]:
                    complaint = f"must give {target} {listed(taken[len(taken) - count :])}, got {listed(given)}"
                    raise VerificationError(f"{spec.by_name[source].subject} {complaint}")
