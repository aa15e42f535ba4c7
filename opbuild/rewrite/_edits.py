"""Changes to existing IR. Each tells the journal how to take it back, and checks nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from opbuild._build import journal
from opbuild._build.caches import caches_of
from opbuild._build.copies import with_properties
from opbuild._build.site import forget
from opbuild._errors import Mismatch
from opbuild._host import arguments, bindings, lifetime, structure
from opbuild._host.bindings import ir
from opbuild._host.callbacks import held_errors
from opbuild._ops import registry
from opbuild._queries import flow, properties, symbols

_Held = Callable[[], ir.Value]


def _hold(value: ir.Value) -> _Held:
    """What gives the value when an edit is taken back. By then, an argument may have been removed and made anew."""
    if not isinstance(block := value.owner, ir.Block):
        return lambda: value
    position = ir.BlockArgument(value).arg_number
    return lambda: block.arguments[position]


def set_type(value: ir.Value, type: ir.Type) -> None:
    held, old = _hold(value), value.type
    journal.record(type.context, lambda: held().set_type(old))
    symbols.references.clear()
    value.set_type(type)


def set_attribute(operation: ir.Operation, name: str, attribute: ir.Attribute | None) -> None:
    """None removes it."""
    attributes = operation.attributes
    old = attributes[name] if name in attributes else None  # noqa: SIM401  # MLIR 19 has no `get` here
    journal.record(operation.context, partial(_put, operation, name, old))
    _put(operation, name, attribute)


def _put(operation: ir.Operation, name: str, attribute: ir.Attribute | None) -> None:
    if name == "sym_name" or (symbols.references and attribute is not None and symbols.references_in(attribute)):
        symbols.forget()
    if attribute is not None:
        operation.attributes[name] = attribute
    elif name in operation.attributes:
        del operation.attributes[name]


def uses_of(value: ir.Value) -> list[tuple[ir.Operation, int]]:
    """Each as an op and the position of its operand."""
    return [(use.owner.operation, use.operand_number) for use in value.uses]


def redirect(uses: Iterable[tuple[ir.Operation, int]], value: ir.Value) -> None:
    for user, position in uses:
        operands = user.operands
        journal.record(user.context, partial(_set_operand, operands, position, _hold(operands[position])))
        operands[position] = value


def _set_operand(operands: ir.OpOperandList, position: int, held: _Held) -> None:
    operands[position] = held()


def retarget(branch: ir.Operation, blocks: Mapping[ir.Block, ir.Block]) -> None:
    successors = branch.successors
    for position in range(len(successors)):
        if (old := successors[position]) in blocks:
            journal.record(branch.context, partial(successors.__setitem__, position, old))
            successors[position] = blocks[old]


def move(operation: ir.Operation, block: ir.Block, before: ir.Operation | None) -> None:
    """To just before an op of the block, or else to its end."""
    _record_place(operation)
    _place(operation, block, before)
    forget(operation.context)


def move_tail(operations: Sequence[ir.Operation], source: ir.Block, target: ir.Block) -> None:
    """Move the last ops of one block to the end of another."""
    journal.record(source.owner.context, partial(_append, operations, source))
    _append(operations, target)
    forget(source.owner.context)


def _append(operations: Sequence[ir.Operation], block: ir.Block) -> None:
    symbols.forget()
    for operation in operations:
        block.append(operation)


def erase(operation: ir.Operation) -> None:
    """Nothing live may use its results."""
    if journal.is_open(operation.context):
        links = [
            (each, list(map(_hold, structure.listed(each.operands))), _successors(each))
            for each in structure.walk(operation)
        ]
        journal.record(operation.context, partial(_relink, links))
        _record_place(operation)
    symbols.note_erasure(operation)
    journal.discard(operation)


def _successors(operation: ir.Operation) -> list[ir.Block]:
    successors = operation.successors
    return [successors[position] for position in range(len(successors))]


def substitute(operation: ir.Operation, values: Sequence[ir.Value]) -> None:
    """Give the users of an op's results these values, and erase it."""
    for result, value in zip(structure.listed(operation.results), values, strict=True):
        redirect(uses_of(result), value)
    erase(operation)


def _record_place(operation: ir.Operation) -> None:
    if journal.is_open(operation.context) and (block := bindings.block_of(operation)) is not None:
        journal.record(operation.context, partial(_place, operation, block, next(bindings.following(operation), None)))


def _place(operation: ir.Operation, block: ir.Block, before: ir.Operation | None) -> None:
    symbols.forget()
    if before is None:
        block.append(operation)
    elif before != operation:
        operation.move_before(before)


def _relink(links: list[tuple[ir.Operation, list[_Held], list[ir.Block]]]) -> None:
    for operation, operands, successors in links:
        for position, held in enumerate(operands):
            operation.operands[position] = held()
        for position, successor in enumerate(successors):
            operation.successors[position] = successor


def create(
    name: str,
    results: Sequence[ir.Type],
    operands: Sequence[ir.Value],
    attributes: dict[str, ir.Attribute],
    before: ir.Operation,
) -> ir.Operation:
    """A new op with no regions or successors, just before another and at its location."""
    made = bindings.create(name, list(results), list(operands), attributes, None, 0, before.location, False, False)
    insert(made, before)
    return made


def insert(operation: ir.Operation, before: ir.Operation) -> None:
    journal.record(operation.context, operation)
    ir.InsertionPoint(before).insert(operation)


def remake(
    operation: ir.Operation, operands: Mapping[flow.Group, Sequence[ir.Value]], results: Sequence[ir.Type]
) -> ir.Operation:
    """An op can't gain or lose operands or results, so one like it is made before it, and takes over its regions."""
    spec, context = registry.require(operation.name), operation.context
    if context.is_registered_operation(spec.name) and any(field.native for field in spec.attributes):
        raise Mismatch(f"can't change the operands or results of {spec.name}, which has native properties")
    groups = flow.groups(operation, spec)
    lists = [operands[group] if group in operands else flow.values_in(operation, group) for group in groups]
    sizes: dict[str, list[int]] = {field.name: [] for field in spec.layout.operands}
    for group, values in zip(groups, lists, strict=True):
        if len(values) not in {"single": [1], "optional": [0, 1]}.get(group.field.arity, [len(values)]):
            raise Mismatch(f"can't give {group.field.subject} {len(values)} values")
        sizes[group.field.name].append(len(values))
    counts = {field.sizes_attribute: sizes.get(field.name) for field in spec.operands}
    counts["operandSegmentSizes"] = list(map(sum, sizes.values()))
    listed, attributes = bindings.attributes_of(operation), properties.with_declared(operation)
    for key in attributes.keys() & counts.keys():
        attributes[key] = ir.DenseI32ArrayAttr.get(counts[key] or [], context)
    hidden = {key: attributes.pop(key) for key in attributes.keys() - listed.keys()}
    flat, regions = [value for values in lists for value in values], len(operation.regions)
    made = bindings.create(
        spec.name, list(results), flat, attributes, _successors(operation), regions, operation.location, False, False
    )
    if hidden:
        made = with_properties(plain := made, ir.DictAttr.get(hidden, context), caches_of(context))
        plain.erase()
    insert(made, operation)
    for index in range(regions):
        move_blocks(operation.regions[index], made.regions[index])
    return made


def move_blocks(source: ir.Region, target: ir.Region) -> None:
    """To a region that has none."""
    journal.record(source.owner.context, partial(_put_in_order, list(source), source))
    structure.move_blocks(source, target)
    forget(source.owner.context)


def new_block(after: ir.Block, like: Sequence[tuple[ir.Type, ir.Value | None]] = ()) -> ir.Block:
    """Each argument has a type, and perhaps another argument whose location it takes."""
    location = after.owner.location
    locations = [(None if each is None else bindings.argument_location(each)) or location for _, each in like]
    with held_errors():
        block = after.create_after(*(type for type, _ in like), arg_locs=locations)
        journal.record(location.context, partial(discard_block, block))
    return block


def remove_blocks(region: ir.Region, blocks: Sequence[ir.Block]) -> None:
    """Nothing may branch to them or use their values. Their ops may use only values of these blocks."""
    context, order = region.owner.context, list(region)
    journal.record(context, partial(_put_in_order, order, region))
    erased = arguments.erased_block(context).region
    for block in blocks:
        block.append_to(erased)
    forget(context)


def _put_in_order(blocks: list[ir.Block], region: ir.Region) -> None:
    for block in blocks:
        block.append_to(region)


def discard_block(block: ir.Block) -> None:
    """Erase a new block for good, with whatever is left in it."""
    for operation in reversed(structure.operations_in(block)):
        lifetime.erase(operation)
    block.append_to(arguments.erased_block(block.owner.context).region)


def add_argument(block: ir.Block, type: ir.Type) -> ir.Value:
    position = len(block.arguments)
    with held_errors():
        block.add_argument(type, block.owner.location)
        journal.record(type.context, partial(arguments.remove, block, position))
    return block.arguments[position]


def remove_argument(block: ir.Block, position: int) -> None:
    with held_errors():
        journal.record(context := block.owner.context, arguments.remove(block, position))
    forget(context)


def regroup_attributes(operation: ir.Operation, key: str, counts: Sequence[int], added: int | None = None) -> None:
    """Keep a list such as `arg_attrs` in step: repeat each entry so many times, and put an empty one in if `added`."""
    if key in operation.attributes and isinstance(held := operation.attributes[key], ir.ArrayAttr):
        entries = [entry for entry, count in zip(held, counts, strict=False) for _ in range(count)]
        if added is not None:
            entries.insert(added, ir.DictAttr.get({}, operation.context))
        set_attribute(operation, key, ir.ArrayAttr.get(entries, operation.context) if entries else None)
