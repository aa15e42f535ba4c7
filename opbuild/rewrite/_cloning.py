"""Copies ops under a mapping of values: one op with all that it holds, or the contents of a block."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator, MutableMapping, Sequence
from typing import Any, TypeAlias, TypeVar, overload

from opbuild._api.reading import AnyOperation, class_of, operation_of
from opbuild._api.view import View
from opbuild._build import journal, placement, verification
from opbuild._build.bodies import check_successor
from opbuild._build.copies import copy_of
from opbuild._build.site import Site, site_at
from opbuild._errors import BuildError, Mismatch, blame
from opbuild._host import bindings, structure
from opbuild._host.bindings import ir
from opbuild._ops import registry
from opbuild._ops.results import hand_out
from opbuild._ops.spec import Spec
from opbuild._ops.values import Operand, as_sequence, as_value, wrong
from opbuild._queries import scope, symbols
from opbuild.rewrite import _edits
from opbuild.rewrite._checking import spelled_types
from opbuild.rewrite._parts import CAST

_View = TypeVar("_View", bound=View)
ValueMapping: TypeAlias = dict[ir.Value, ir.Value] | dict[ir.Value | ir.Block, ir.Value | ir.Block]
_Mapped: TypeAlias = MutableMapping[Any, Any]

# Marks the op that stands for a value of a graph region until that has been cloned.
_FORWARD = "opbuild.forward_reference"


@overload
def clone(op: _View, mapping: ValueMapping | None = None, *, ip: ir.InsertionPoint | None = None) -> _View: ...
@overload
def clone(
    op: ir.Module | AnyOperation, mapping: ValueMapping | None = None, *, ip: ir.InsertionPoint | None = None
) -> View: ...
def clone(op: object, mapping: ValueMapping | None = None, *, ip: ir.InsertionPoint | None = None) -> View:
    """Build a copy of an op and all that it holds, and return its view.

    Operands, successors and the outer values that its regions use are looked up in `mapping`, and stay as they are if
    it lacks them. The mapping then gains the op's results, and all the values inside it.
    """
    try:
        source = operation_of(op)
    except Mismatch as mismatch:
        raise BuildError(f"rewrite.clone: op {mismatch}") from None
    site = site_at(ip, "rewrite.clone")
    copy = _clone(source, given := _as_mapping(mapping, "rewrite.clone"), site, "rewrite.clone")
    if mapping is not None:
        given.update(_inner_values(source, copy, site))
    return (type(op) if isinstance(op, View) else class_of(copy.name))._of(copy, site)


def inline(
    region: ir.Region | ir.Block,
    arguments: Sequence[Operand],
    mapping: ValueMapping | None = None,
    *,
    ip: ir.InsertionPoint | None = None,
) -> tuple[ir.Value, ...]:
    """Build a copy of a one-block region, or of a block, on these arguments. Returns what its terminator would yield.

    `mapping` is as for `clone`. It gains the block's arguments and all the values in the block.
    """
    with blame("rewrite.inline: region"):
        block = _sole_block(region)
    site, given = site_at(ip, "rewrite.inline"), _as_mapping(mapping, "rewrite.inline")
    parameters = structure.listed(block.arguments)
    with blame("rewrite.inline: arguments"):
        values = list(map(as_value, as_sequence(arguments, "a list of values")))
        if [value.type for value in values] != [parameter.type for parameter in parameters]:
            expected, got = (spelled_types(value.type for value in each) for each in (parameters, values))
            raise Mismatch(f"expects values of the block's types, {expected}, got {got}")
    operations = [each.operation for each in block]
    terminator = operations.pop() if operations and scope.is_terminator(operations[-1]) else None
    if terminator is not None and len(terminator.successors):
        raise BuildError(f"rewrite.inline: region ends with {terminator.name}, which branches and so yields nothing")
    if terminator is not None and mapping is None and len(list(structure.walk(terminator))) > 1:
        complaint = f"ends with {terminator.name}, whose ops would be lost: pass a mapping, and copy them with that"
        raise BuildError(f"rewrite.inline: region {complaint}")
    mapped: ChainMap[Any, Any] = ChainMap(dict(zip(parameters, values, strict=True)), given)
    with journal.atomically(journal.Transaction(site.caches.context)):
        for operation in operations:
            copy = _clone(operation, mapped, site, "rewrite.inline")
            if mapping is not None:
                mapped.update(_inner_values(operation, copy, site))
        with blame("rewrite.inline: what the region yields"):
            yielded = [as_value(mapped.get(each, each)) for each in (terminator.operands if terminator else ())]
            for value in yielded:
                site.admit(value)
    given.update(mapped.maps[0])
    return tuple(hand_out(each, site) for each in yielded)


def _as_mapping(mapping: object, subject: str) -> _Mapped:
    if mapping is not None and not isinstance(mapping, dict | MutableMapping):
        raise BuildError(f"{subject}: mapping {wrong('a dict from values to values', mapping)}")
    # A view as a key would never be found. Looking at every key would make a run of copies quadratic.
    if mapping and not isinstance(key := next(iter(mapping)), ir.Value | ir.Block):
        raise BuildError(f"{subject}: mapping {wrong('values or blocks as its keys', key)}")
    return {} if mapping is None else mapping


def _sole_block(region: object) -> ir.Block:
    if not isinstance(region, ir.Region | ir.Block):
        raise wrong("a region or a block", region)
    operation_of(region.owner)
    if isinstance(region, ir.Region) and len(region.blocks) != 1:
        raise Mismatch(f"expects one block, got {len(region.blocks)}; `rewrite.clone` copies an op that has several")
    return region.blocks[0] if isinstance(region, ir.Region) else region


def _inner_values(source: ir.Operation, copy: ir.Operation, site: Site) -> Iterator[tuple[ir.Value, ir.Value]]:
    """Each value that an op's regions define, with its copy."""
    return zip(_defined_in(source, copy), (hand_out(each, site) for each in _defined_in(copy, None)), strict=True)


def _defined_in(operation: ir.Operation, skipped: ir.Operation | None) -> Iterator[ir.Value]:
    """An op's copy may be inside the op itself, and is then to be `skipped`."""
    for block in structure.blocks_of(operation):
        yield from structure.listed(block.arguments)
        for each in structure.operations_in(block):
            if skipped is None or each != skipped:
                yield from structure.listed(each.results)
                yield from _defined_in(each, skipped)


def _clone(source: ir.Operation, mapping: _Mapped, site: Site, subject: str) -> ir.Operation:
    context, spec = site.caches.context, registry.find(source.name)
    if source.context is not context:
        raise BuildError(f"{subject}: {source.name} belongs to another Context")
    copy = copy_of(source, site.caches)
    made: list[ir.Operation] = []
    forward: dict[ir.Value, ir.Value] = {}
    try:
        try:
            retyped = _remap(source, copy, spec, mapping, site, made, forward)
        except Mismatch as mismatch:
            raise BuildError(f"{subject}: {source.name} {mismatch}") from None
        placement.insert(copy, site)
        symbols.references.clear()
        for operation in retyped:
            verification.check_rules(operation, located=True)
        _verify(copy, source, spec, site)
        if site.transaction is not journal.thread.transaction:
            for operation in (*made, copy):
                journal.record(context, operation)
    except BaseException:
        for operation in (copy, *made):
            operation.erase()
        raise
    mapping.update(forward)
    for old, new in zip(structure.listed(source.results), structure.listed(copy.results), strict=True):
        if (stand_in := mapping.get(old)) is not None:
            _resolve(stand_in, new)
        (mapping[old],) = site.hand_out([new])
    return copy


def _verify(copy: ir.Operation, source: ir.Operation, spec: Spec | None, site: Site) -> None:
    if len(copy.regions) and any("defers_parents" in registry.traits_of(each) for each in structure.walk(copy)):
        placement.defer_parents()
    elif spec is not None:
        placement.finish(copy, spec, site)
    elif next(bindings.following(source), None) is not None:
        # The last op of a block may be a terminator, and so is left to be verified with the op around it.
        verification.verify(copy)


def _remap(
    source: ir.Operation,
    copy: ir.Operation,
    spec: Spec | None,
    mapping: _Mapped,
    site: Site,
    made: list[ir.Operation],
    forward: dict[ir.Value, ir.Value],
) -> list[ir.Operation]:
    """Point a copy at the mapped values and blocks. Returns the ops in it that got a value of another type."""
    retyped = []
    captures = len(copy.regions) and (spec is None or "isolated" not in spec.traits)
    outer = set(scope.captured(copy.regions)) if captures else ()
    for operation in structure.walk(copy) if outer else (copy,):
        operands = operation.operands
        for position, old in enumerate(structure.listed(operands)):
            if operation is not copy and old not in outer:
                continue
            new = mapping.get(old)
            if new is None and (new := forward.get(old)) is None and _comes_later(old, source, site):
                made.append(_stand_in(old, site))
                new = forward[old] = made[-1].result
            value = old if new is None else as_value(new)
            site.admit(value)
            if new is not None:
                operands[position] = value
                if value.type != old.type:
                    retyped.append(operation)
    successors = copy.successors
    for position in range(len(successors)):
        block = mapping.get(successors[position], successors[position])
        if not isinstance(block, ir.Block):
            raise wrong("a block in the mapping for each successor", block)
        successors[position] = check_successor(block, site)
    return retyped


def _comes_later(value: ir.Value, source: ir.Operation, site: Site) -> bool:
    """Whether an op of a graph region uses a value of that region which is yet to be cloned to another."""
    producer, block = structure.producer_of(value), bindings.block_of(source)
    if producer is None or block is None or block == site.block or ir.InsertionPoint(producer).block != block:
        return False
    in_graphs = scope.is_graph(block) and scope.is_graph(site.block)
    return in_graphs and (producer == source or not structure.precedes(producer, source, block))


def _stand_in(value: ir.Value, site: Site) -> ir.Operation:
    mark = {_FORWARD: ir.UnitAttr.get(site.caches.context)}
    return bindings.create(CAST, [value.type], [], mark, None, 0, site.caches.unknown, site.ip, False)


def _resolve(stand_in: object, value: ir.Value) -> None:
    producer = structure.producer_of(stand_in) if isinstance(stand_in, ir.Value) else None
    if producer is not None and _FORWARD in producer.attributes:
        _edits.substitute(producer, [value])
