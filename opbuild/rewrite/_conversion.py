"""Dialect conversion: changes the types in some IR, with patterns for the ops that can't simply be kept."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TypeAlias

from opbuild._api.reading import AnyOperation, Root, operation_of, operations_of
from opbuild._build import journal, placement, verification
from opbuild._build.caches import caches_of
from opbuild._build.implied import has_implied_body
from opbuild._errors import BuildError, Mismatch, VerificationError, blame
from opbuild._host import bindings, structure
from opbuild._host.bindings import address, ir
from opbuild._host.diagnostics import because, behind, place_of
from opbuild._host.lifetime import is_live
from opbuild._ops import registry, rules
from opbuild._ops.results import hand_out
from opbuild._ops.values import Operand, as_value, flatten, wrong
from opbuild._queries import flow, scope
from opbuild._queries.effects import is_dead
from opbuild._queries.properties import attribute_reader
from opbuild.rewrite import _edits, _parts
from opbuild.rewrite._attempt import Attempt, SiteAtOp, editing, refuse_inside_pattern, values_for
from opbuild.rewrite._illegal import Illegal, Stated
from opbuild.rewrite._patterns import Pattern, Patterns, Trace
from opbuild.rewrite._types import TypeConverter, TypeMap

Cast: TypeAlias = Callable[[ir.Value, ir.Type], Operand]

_MAX_CHAIN = 100


def convert(
    root: Root,
    patterns: Pattern | Iterable[Pattern] = (),
    *,
    types: TypeMap | None = None,
    cast: Cast | None = None,
    illegal: Stated | Iterable[Stated] = (),
    trace: Trace = False,
) -> int:
    """Convert the ops in `root` to new types, and return how many a pattern replaced. On any error, nothing changes.

    `types` gives a type's new type, a list of them, or None to keep it. A pattern sees an op whose operands and regions
    are converted already, and returns values of the converted types. `old_operand_types` tells it what the operands
    were, and `parts` what one has become. An op that no pattern takes is kept, with its results, block arguments and
    type attributes converted. `cast(value, type)` is used where a pattern returns another type, and at the edge of
    `root`. `illegal` has the dialects and ops that must be gone at the end. `trace` is as for `apply`.
    """
    with blame("rewrite.convert: root"):
        tops = operations_of(root)
    if cast is not None and not callable(cast):
        raise BuildError(f"rewrite.convert: cast {wrong('a function of a value and a type', cast)}")
    with blame("rewrite.convert: illegal"):
        forbidden = Illegal(illegal, tops)
    with Patterns(patterns, "rewrite.convert", trace) as table:
        if not tops:
            return 0
        refuse_inside_pattern(tops[0], "rewrite.convert")
        # What a pattern's own edits may have broken can be checked only once all has its new types.
        with editing(tops[0], "rewrite.convert"), ir.Location.unknown():
            conversion = _Conversion(root, tops, table, TypeConverter(types), cast, forbidden)
            with journal.atomically(conversion):
                conversion.run()
    return conversion.rewrites


def old_operand_types(op: AnyOperation) -> list[ir.Type]:
    """In a pattern of `convert`, the types that an op's operands had before the conversion.

    An op that was built since, or is outside the root, gives the types that its operands have now.
    """
    with blame("rewrite.old_operand_types: op"):
        operation = operation_of(op)
    conversions = [each for each in journal.transactions() if isinstance(each, _Conversion)]
    if not conversions:
        raise BuildError("rewrite.old_operand_types: no conversion is running: call it in a pattern of rewrite.convert")
    for each in conversions:
        if (recorded := each.old_types.get(address(operation))) is not None:
            return list(recorded)
    return _operand_types(operation)


def _operand_types(operation: ir.Operation) -> list[ir.Type]:
    return [value.type for value in structure.listed(operation.operands)]


class _Conversion(placement.Unfinished):
    """Works in place, in one walk. Until that ends the IR is invalid, as it has types of both sides."""

    def __init__(
        self,
        root: object,
        tops: list[ir.Operation],
        patterns: Patterns,
        converter: TypeConverter,
        cast: Cast | None,
        illegal: Illegal,
    ) -> None:
        super().__init__(tops[0].context)
        self.root, self.tops, self.operation, self.caches = root, tops, tops[0], caches_of(self.context)
        self.patterns, self.converter, self.cast, self.illegal = patterns, converter, cast, illegal
        self.rewrites, self.has_edited = 0, False
        self.attributes_of = attribute_reader(
            root.owner.operation if isinstance(root, ir.Block | ir.Region) else tops[0]
        )
        self.kept: defaultdict[tuple[object, ...], list[ir.Operation]] = defaultdict(list)
        """The kept ops, by name, types and attributes. Some may have been erased since."""
        self.outer_values: set[ir.Value] = set()
        self.unused: list[ir.Operation] = []
        """The ops that have lost a use."""
        self.old_types: dict[int, list[ir.Type]] = {}
        """By op and not by value, since a pattern may replace a value with one that had another type."""
        self.implied: set[int] = set()
        """The ops whose body the user never wrote."""
        for each in structure.walk(*tops):
            self.old_types[address(each)] = _operand_types(each)
            if len(each.regions) and has_implied_body(each):
                self.implied.add(address(each))
        self.bundles: list[ir.Operation] = []

    def run(self) -> None:
        top = self.tops[0]
        if (block := bindings.block_of(top)) is None:
            self.convert_regions(top)
            self.keep(top)
            self.finish([top], top)
        elif isinstance(self.root, ir.Block | ir.Region):
            blocks = [self.root] if isinstance(self.root, ir.Block) else _in_order(self.root)
            arguments = [argument for each in blocks[1:] for argument in each.arguments]
            self.outer_values = set(scope.free_values(self.tops)).difference(arguments)
            self.convert_blocks([blocks[0], *self.convert_arguments(blocks[1:])])
            self.finish(operations_of(self.root), block.owner.operation)
        else:
            self.outer_values = set(scope.free_values([top]))
            outer_uses = [(result.type, _edits.uses_of(result)) for result in top.results]
            standing = self.convert_run([top], structure.previous(top, block))
            for old, uses in outer_uses:
                for user, position in uses:
                    if (value := user.operands[position]).type != old or _parts.is_bundled(value):
                        _edits.redirect([(user, position)], self.cast_before(user, value, [old]))
            self.drop_bundles(0)
            # What a terminator yields is for the op around it to verify.
            self.finish(standing, *([block.owner.operation] if "terminator" in registry.traits_of(top) else standing))

    def cast_before(self, user: ir.Operation, value: ir.Value, types: list[ir.Type]) -> ir.Value:
        if len(types) != 1 or _parts.is_bundled(value):
            raise _refusal(user, f"takes a {value.type}, which is split, at the edge of root: give a larger root")
        if self.cast is None:
            raise _refusal(user, f"needs {value.type} as {types[0]} at the edge of root: give cast=, or a larger root")
        with user.location:
            return SiteAtOp(ir.InsertionPoint(user), self.caches, self.root).run(self.casted, [value, types[0]])

    def casted(self, value: ir.Value, type: ir.Type) -> ir.Value:
        if self.cast is None or value.type == type:
            return value
        returned = self.cast(hand_out(value, self.root), type)
        with blame("rewrite.convert: what cast returned"):
            if (made := as_value(returned)).type != type:
                raise Mismatch(f"expects {type}, got {made.type}")
        return made

    def convert_regions(self, operation: ir.Operation) -> bool:
        """Returns whether an entry block now has another number of arguments."""
        regions, is_reshaped = operation.regions, False
        if len(regions) and address(operation) in self.implied and self.renew_body(operation):
            return False
        for index in range(len(regions)):
            mark, old = len(self.bundles), _in_order(regions[index])
            new = self.convert_arguments(old)
            is_reshaped |= old[:1] != new[:1]
            self.convert_blocks(new, mark)
        return is_reshaped

    def renew_body(self, operation: ir.Operation) -> bool:
        """Give an op the body that its new operands imply. False if they imply none, and so need a pattern."""
        if _operand_types(operation) == self.old_types[address(operation)]:
            return True
        region = operation.regions[0]
        with suppress(BuildError), journal.atomically(journal.Transaction(self.context)), operation.location:
            _edits.remove_blocks(region, list(region))
            if (fill := rules.of(registry.require(operation.name)).implied_body) is not None:
                fill(operation)
            journal.record(self.context, partial(_edits.discard_block, region.blocks[0]))
            return True
        return False

    def convert_arguments(self, blocks: list[ir.Block]) -> list[ir.Block]:
        """Returns the blocks, of which any with an argument that splits has been made anew."""
        made = {}
        for block in blocks:
            arguments = structure.listed(block.arguments)
            types = [self.converter.parts(each.type) for each in arguments]
            if all(len(each) == 1 for each in types):
                self.retype(arguments)
            else:
                made[block] = _parts.split_arguments(block, types, self.bundles)
        if made:
            for block in (region := blocks[0].region):
                if (last := structure.last_of(block)) is not None:
                    _edits.retarget(last, made)
            _edits.remove_blocks(region, list(made))
        return [made.get(block, block) for block in blocks]

    def convert_blocks(self, blocks: list[ir.Block], mark: int = 0) -> None:
        # Listed first, since a pattern may split a block.
        for block, operations in [(each, structure.operations_in(each)) for each in blocks]:
            self.convert_run(operations, None, scope.is_graph(block))
        self.drop_bundles(mark)

    def drop_bundles(self, mark: int) -> None:
        """Erase those that were made since there were this many."""
        while len(self.bundles) > mark:
            if is_live(bundle := self.bundles.pop()):
                if (user := next(structure.users_of(bundle.results), None)) is not None:
                    raise _refusal(
                        user, f"takes a {bundle.result.type}, which is split: give it `rewrite.parts(value)`"
                    )
                self.unused += structure.producers_of(structure.listed(bundle.operands))
                _edits.erase(bundle)

    def convert_run(
        self, operations: list[ir.Operation], previous: ir.Operation | None, is_graph: bool = False
    ) -> list[ir.Operation]:
        """Convert neighbouring ops, given the op before them. Returns the ops that stand in their place."""
        standing: list[ir.Operation] = []
        later = set(map(address, operations)) if is_graph else set()
        promises: list[ir.Operation] = []
        for operation in operations:
            if self.has_edited:
                if not is_live(operation):
                    continue
                previous = _before(operation, previous)
            if self.converter.has_split and _parts.is_bundle(operation):
                previous = operation
                continue
            if self.outer_values or later:
                self.cast_operands(operation)
                promises += self.promise_operands(operation, later)
                standing += (made := structure.between(previous, operation, ir.InsertionPoint(operation).block) or [])
                previous = made[-1] if made else previous
            is_reshaped = self.convert_regions(operation)
            if (replaced := self.replace(operation, previous, 0)) is None:
                replaced = self.keep(operation, is_reshaped)
            standing += replaced
            previous = replaced[-1] if replaced else previous
        for promise in filter(is_live, promises):
            _edits.substitute(promise, _parts.parts_of(promise.operands[0]))
        return standing

    def cast_operands(self, operation: ir.Operation) -> None:
        """Cast the operands that come from outside the root."""
        for position, value in enumerate(structure.listed(operation.operands) if self.outer_values else ()):
            if value in self.outer_values and (new := self.converter.changed(value.type)) is not None:
                _edits.redirect([(operation, position)], self.cast_before(operation, value, new))

    def promise_operands(self, operation: ir.Operation, later: set[int]) -> Iterator[ir.Operation]:
        """In a graph, give an op stand-ins of the new types for values whose ops are yet to be converted."""
        if not later:
            return
        is_isolated = "isolated" in registry.traits_of(operation)
        for user in [operation] if is_isolated else structure.walk(operation):
            for position, value in enumerate(structure.listed(user.operands)):
                producer = structure.producer_of(value)
                is_later = producer is not None and address(producer) in later
                if is_later and (new := self.converter.changed(value.type)) is not None:
                    yield (promise := _edits.create(_parts.CAST, new, [value], {}, operation))
                    whole = _parts.join(structure.listed(promise.results), value.type, operation, self.bundles)
                    _edits.redirect([(user, position)], whole)
        later.discard(address(operation))

    def retype(self, values: Iterable[ir.Value]) -> None:
        for value in values:
            if (new := self.converter.changed(value.type)) is not None:
                _edits.set_type(value, new[0])

    def keep(self, operation: ir.Operation, is_reshaped: bool = False) -> list[ir.Operation]:
        """Convert an op that no pattern took. Returns the ops that stand in its place."""
        results = structure.listed(operation.results)
        types = [self.converter.parts(each.type) for each in results]
        standing = [operation]
        try:
            if "function" in registry.traits_of(operation):
                self.regroup_signature(operation)
            for name, attribute in (attributes := self.attributes_of(operation)).items():
                if (new := self.converter.attribute(attribute)) is not None:
                    _edits.set_attribute(operation, name, new)
            if self.converter.has_split and _parts.is_affected(operation, types, is_reshaped):
                standing = _parts.spread(operation, types, self.bundles)
                operation, results = standing[0], structure.listed(standing[0].results)
            else:
                self.retype(results)
        except Mismatch as mismatch:
            raise _refusal(operation, f"{mismatch}, and no pattern replaced it") from None
        values = (*results, *structure.listed(operation.operands))
        self.kept[operation.name, *attributes.values(), *[value.type for value in values]].append(operation)
        return standing

    def regroup_signature(self, operation: ir.Operation) -> None:
        """Keep the attributes of a function's inputs and results in step with its type, which must be understood."""
        try:
            function = flow.function_of(operation)
        except Mismatch:
            if self.converter.is_idle or any(map(self.converter.attribute, self.attributes_of(operation).values())):
                return
            raise
        if function is not None and self.converter.changed(function.type) is not None and self.converter.has_split:
            for key, side in (("arg_attrs", function.inputs), ("res_attrs", function.results)):
                _edits.regroup_attributes(operation, key, [len(self.converter.parts(each)) for each in side])

    def replace(self, operation: ir.Operation, previous: ir.Operation | None, depth: int) -> list[ir.Operation] | None:
        """Try the patterns on an op. Returns the ops that stand in its place, or None if no pattern took it."""
        for rule, kind in self.patterns.of(operation.name):
            if depth == _MAX_CHAIN:
                raise BuildError(f"pattern {rule.name} doesn't converge: it keeps building an illegal {operation.name}")
            # What a pattern built has the new types already.
            types = [[each] if depth else self.converter.parts(each) for each in operation.results.types]
            attempt = Attempt(operation, previous, self.caches, self.root)
            if (replacement := attempt.run(rule, kind, partial(self.values_for, operation, types), None)) is None:
                continue
            self.rewrites += 1
            self.has_edited |= attempt.has_edited
            if replacement.values is None:
                return [*replacement.inserted, *(self.keep(operation) if is_live(operation) else ())]
            for each in structure.walk(operation):
                self.unused += structure.producers_of(structure.listed(each.operands))
            mark = len(self.bundles)
            _edits.substitute(operation, _parts.regrouped(replacement.values, types, operation, self.bundles))
            standing: list[ir.Operation] = []
            bundles = self.bundles[mark:]
            for each in replacement.inserted:
                before = standing[-1] if standing else previous
                if each in self.illegal:
                    again = self.replace(each, _before(each, before) if self.has_edited else before, depth + 1)
                    standing += [each] if again is None else again
                else:
                    standing.append(each)
            return standing + bundles
        return None

    def values_for(self, operation: ir.Operation, types: list[list[ir.Type]], returned: object) -> list[ir.Value]:
        values = [part for value in flatten(returned) for part in _parts.parts_of(value)]
        return values_for(operation, values, [part for each in types for part in each], self.casted)

    def finish(self, converted: list[ir.Operation], *verified: ir.Operation) -> None:
        inside = set(map(address, structure.walk(*converted))) if self.unused else set()
        while self.unused:
            if address(each := self.unused.pop()) in inside and is_dead(each) and is_live(each):
                self.unused += structure.producers_of(structure.listed(each.operands))
                _edits.erase(each)
        for each in structure.walk(*filter(is_live, converted)) if self.illegal else ():
            if each in self.illegal and not (each.parent and has_implied_body(structure.parent_of(each))):
                raise _refusal(each, "is illegal, and no pattern replaced it")
        try:
            for alike in self.kept.values():
                for each in islice(filter(is_live, alike), 1):
                    verification.check_rules(each, located=True)
            for each in filter(is_live, verified):
                verification.verify(each, located=True)
                verification.check_all(each)
        except BuildError as error:
            note = "note: the op is invalid with the types that rewrite.convert gave it"
            raise because(VerificationError(f"{error}\n{note}"), behind(error)) from None


def _refusal(operation: ir.Operation, complaint: str) -> BuildError:
    return BuildError(f"{place_of(operation.location)}rewrite.convert: {operation.name} {complaint}")


def _before(operation: ir.Operation, hint: ir.Operation | None) -> ir.Operation | None:
    """The op just before one. An edit may have come between it and the hint."""
    block = ir.InsertionPoint(operation).block
    if hint is None or not is_live(hint) or (gap := structure.between(hint, operation, block)) is None:
        return structure.previous(operation, block)
    return gap[-1] if gap else hint


def _in_order(region: ir.Region) -> list[ir.Block]:
    """All of a region's blocks, each after those that dominate it."""
    return list(dict.fromkeys([*structure.reverse_post_order(region), *region]))
