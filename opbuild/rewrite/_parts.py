"""Values that a conversion splits into several, or none.

Until its users are converted, such a value is the result of a *bundle*: a cast from its parts to its old type.
"""

from __future__ import annotations

from itertools import islice

from opbuild._api.reading import operation_of
from opbuild._errors import Mismatch, blame
from opbuild._host import structure
from opbuild._host.bindings import ir
from opbuild._ops import registry
from opbuild._ops.results import hand_out
from opbuild._ops.values import Operand, as_value
from opbuild._queries import flow, roles
from opbuild.rewrite import _edits

CAST = "builtin.unrealized_conversion_cast"
_MARK = "opbuild.parts"


def parts(value: Operand) -> list[ir.Value]:
    """In a pattern of `convert`, the values that an operand has become. One whose type isn't split gives itself."""
    with blame("rewrite.parts: value"):
        operation_of(structure.holder_of(found := as_value(value)))
    return [hand_out(each, value) for each in parts_of(found)]


def parts_of(value: ir.Value) -> list[ir.Value]:
    producer = structure.producer_of(value)
    return structure.listed(producer.operands) if producer is not None and is_bundle(producer) else [value]


def is_bundle(operation: ir.Operation) -> bool:
    return operation.name == CAST and _MARK in operation.attributes


def is_bundled(value: ir.Value) -> bool:
    return (producer := structure.producer_of(value)) is not None and is_bundle(producer)


def join(values: list[ir.Value], type: ir.Type, before: ir.Operation, bundles: list[ir.Operation]) -> ir.Value:
    """What stands for some parts: the only one, or else a new bundle."""
    if len(values) == 1:
        return values[0]
    bundles.append(_edits.create(CAST, [type], values, {_MARK: ir.UnitAttr.get(type.context)}, before))
    return bundles[-1].result


def regrouped(
    values: list[ir.Value], types: list[list[ir.Type]], operation: ir.Operation, bundles: list[ir.Operation]
) -> list[ir.Value]:
    """A value for each of an op's results, from the parts of all of them."""
    rest = iter(values)
    pairs = zip(types, operation.results.types, strict=True)
    return [join(list(islice(rest, len(new))), old, operation, bundles) for new, old in pairs]


def split_arguments(block: ir.Block, types: list[list[ir.Type]], bundles: list[ir.Operation]) -> ir.Block:
    """A block with these types for each argument, which takes over the ops and the uses of an old one."""
    old, operations = structure.listed(block.arguments), structure.operations_in(block)
    new = _edits.new_block(block, [(type, each) for each, parts in zip(old, types, strict=True) for type in parts])
    _edits.move_tail(operations, block, new)
    rest = iter(structure.listed(new.arguments))
    for argument, each in zip(old, types, strict=True):
        values = list(islice(rest, len(each)))
        if uses := _edits.uses_of(argument):
            _edits.redirect(uses, join(values, argument.type, operations[0], bundles))
    return new


def is_affected(operation: ir.Operation, types: list[list[ir.Type]], is_reshaped: bool) -> bool:
    """Whether an op that is kept has to be made anew. Raises if it would, and only a pattern can know how."""
    split = [each for each in structure.listed(operation.operands) if is_bundled(each)]
    split += [each for each, new in zip(structure.listed(operation.results), types, strict=True) if len(new) != 1]
    if not split and not is_reshaped:
        return False
    spec = roles.spec_of(operation.name)
    kinds = (roles.Branch, roles.Call, roles.Callee, roles.Flow, roles.Loop)
    yields = spec is not None and "terminator" in spec.traits and not spec.successors
    if not (yields or operation.name == CAST or any(roles.of(spec, kind) for kind in kinds)):
        raise Mismatch(f"has a {split[0].type}, which is split" if split else "has a region whose arguments are split")
    return bool(split)


def spread(operation: ir.Operation, types: list[list[ir.Type]], bundles: list[ir.Operation]) -> list[ir.Operation]:
    """Make an op that only passes values on anew, with the parts of each. Returns it, and then its results' bundles."""
    spec = registry.require(operation.name)
    if "result_segments" in spec.traits:
        raise Mismatch("has several lists of results, of which one is split")
    given = {group: flow.values_in(operation, group) for group in flow.groups(operation, spec)}
    lists = {group: [part for each in values for part in parts_of(each)] for group, values in given.items()}
    made = _edits.remake(operation, lists, [type for each in types for type in each])
    if (call := flow.call_of(operation)) is not None:
        _edits.regroup_attributes(made, "arg_attrs", [len(parts_of(each)) for each in call.arguments])
        _edits.regroup_attributes(made, "res_attrs", list(map(len, types)))
    mark = len(bundles)
    _edits.substitute(operation, regrouped(structure.listed(made.results), types, operation, bundles))
    return [made, *bundles[mark:]]
