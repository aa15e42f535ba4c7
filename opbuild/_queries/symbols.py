"""Symbols: the table that an op is in, what a reference names, and which ops name a symbol.

A large table has an index. The bindings may free or change any op without notice, so the index holds positions and
never ops, and what it finds is checked. That something is absent can't be checked short of reading the table again.
The index is trusted on that only during a sweep: while one place in the user's code asks about one name after another,
and nothing is edited through the bindings.
"""

from __future__ import annotations

import re
import sys
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from types import FrameType
from typing import TypeAlias

from opbuild._codecs.text import STRING, unquote
from opbuild._host import bindings, structure, watching
from opbuild._host.bindings import ir
from opbuild._ops.registry import traits_of
from opbuild._queries.properties import attribute_reader, with_declared

Path: TypeAlias = list[bytes]
"""The names in a reference such as `@outer::@inner`."""
_Place: TypeAlias = tuple[int, ...]
"""An op's position in a table, and then for each level down a block's position and an op's."""

_NAME = rf"@({STRING}|[\w$.]+)"
_REFERENCE = re.compile(rf"{STRING}|((?:{_NAME}(?:::)?)+)")
# Only their types can hold a reference, and they may be too large to print.
_FLAT = (ir.DenseElementsAttr, ir.StringAttr, ir.IntegerAttr, ir.FloatAttr)
# A table of fewer members, or of fewer ops in all, is simply read each time.
_FEW_MEMBERS, _FEW_OPS = 32, 256
_MAX_INDEXES = 64


class _Index:
    """A table's members, by name. Their positions count those that opbuild has erased since."""

    def __init__(self, asked: dict[object, set[object]]) -> None:
        self.positions: dict[bytes, int] = {}
        self.count, self.last, self.has_duplicates = 0, (0, b""), False
        self.erased: list[int] = []
        self.asked = asked
        """What each place in the user's code has asked about, and the token that stood when it began."""

    def extend(self, members: Sequence[ir.Operation]) -> None:
        for member in members:
            if (name := name_of(member)) is not None:
                self.has_duplicates |= self.positions.setdefault(name, self.count) != self.count
            self.count, self.last = self.count + 1, (bindings.address(member), name or b"")

    def at(self, block: ir.Block, position: int) -> ir.Operation | None:
        try:
            return block.operations[position - bisect_left(self.erased, position)].operation
        except IndexError:
            return None

    def find(self, block: ir.Block, name: bytes) -> ir.Operation | None:
        member = self.at(block, self.positions[name]) if name in self.positions else None
        return member if member is not None and name_of(member) == name else None

    def added(self, block: ir.Block) -> list[ir.Operation] | None:
        """The members that have come after the last one. None if that is no longer in its place."""
        last = self.at(block, self.count - 1)
        if last is None or (bindings.address(last), name_of(last) or b"") != self.last:
            return None
        return list(bindings.following(last))

    def continues_sweep(self, question: object) -> bool:
        frame: FrameType | None = sys._getframe()
        while frame is not None and frame.f_code.co_filename.startswith(watching.PACKAGE):
            frame = frame.f_back
        place = frame and (frame.f_code.co_filename, frame.f_lineno, frame.f_lasti)
        asked, token = self.asked.get(place, set()), watching.token()
        if token in asked and question not in asked:
            asked.add(question)
            return True
        self.asked[place] = {token, question}
        return False


# Both are by the address of a table.
_indexes: dict[int, _Index] = {}
references: dict[int, dict[tuple[int, bytes], list[_Place]]] = {}
"""The ops that name something, by their own table and the first name. Whatever adds an op clears this."""


def forget() -> None:
    """Call this on moving an op, or on changing a name or a reference."""
    _indexes.clear()
    references.clear()


def note_erasure(operation: ir.Operation) -> None:
    """Call this before an op is erased, so that the positions of those after it stay known."""
    block = bindings.block_of(operation) if _indexes else None
    if block is None or (index := _indexes.get(key := bindings.address(block.owner.operation))) is None:
        return
    name = name_of(operation) or b""
    if index.has_duplicates or index.find(block, name) != operation or index.positions[name] == index.count - 1:
        del _indexes[key]
        references.pop(key, None)
    else:
        insort(index.erased, index.positions.pop(name))


def table_of(operation: ir.Operation) -> ir.Operation | None:
    """The nearest symbol table, which may be the op itself."""
    return next((each for each in structure.ancestors(operation) if "symbol_table" in traits_of(each)), None)


def table_around(operation: ir.Operation) -> ir.Operation | None:
    """The table in which an op's references are looked up."""
    block = bindings.block_of(operation)
    return None if block is None else table_of(block.owner.operation)


def name_of(operation: ir.Operation) -> bytes | None:
    attributes = operation.attributes
    name = attributes["sym_name"] if "sym_name" in attributes else None  # noqa: SIM401  # MLIR 19 has no `get` here
    return name.value_bytes if isinstance(name, ir.StringAttr) else None


def spelled(path: Sequence[bytes]) -> str:
    return "::".join(f"@{name.decode(errors='replace')}" for name in path)


def signature_of(function: ir.Operation) -> ir.FunctionType:
    return ir.FunctionType(ir.TypeAttr(function.attributes["function_type"]).value)


def lookup(table: ir.Operation, path: Sequence[bytes]) -> ir.Operation | None:
    found: ir.Operation | None = table
    for name in path:
        found = None if found is None else _member(found, name)
    return found


def resolve(user: ir.Operation, path: Sequence[bytes]) -> ir.Operation | None:
    return None if (table := table_around(user)) is None else lookup(table, path)


def named_by(value: ir.Value) -> ir.Operation | None:
    """The symbol that a value is, if a constant such as `func.constant` gives it."""
    producer = structure.producer_of(value)
    if producer is None or "constant" not in traits_of(producer):
        return None
    paths = [path for each in bindings.attributes_of(producer).values() for path in references_in(each)]
    return resolve(producer, paths[0]) if len(paths) == 1 else None


def _member(table: ir.Operation, name: bytes) -> ir.Operation | None:
    blocks, key = structure.blocks_of(table), bindings.address(table)
    if len(blocks) != 1 or (key not in _indexes and len(blocks[0].operations) < _FEW_MEMBERS):
        return next((each.operation for block in blocks for each in block if name_of(each.operation) == name), None)
    (block,) = blocks
    if (index := _indexes.get(key)) is not None:
        if name not in index.positions and (added := index.added(block)) is not None:
            if added:
                index.extend(added)
                references.pop(key, None)
            if name not in index.positions and index.continues_sweep(name):
                return None
        if (found := index.find(block, name)) is not None:
            return found
    return _index(table, block).find(block, name)


def _index(table: ir.Operation, block: ir.Block) -> _Index:
    old = _indexes.get(key := bindings.address(table))
    if len(_indexes) >= _MAX_INDEXES:
        forget()
    references.pop(key, None)
    index = _indexes[key] = _Index({} if old is None else old.asked)
    index.extend(structure.operations_in(block))
    return index


def users(symbol: ir.Operation) -> list[ir.Operation]:
    """The ops whose attributes or types refer to a symbol, or to one inside it, in printed order."""
    name, block = name_of(symbol), bindings.block_of(symbol)
    return [] if name is None or block is None else users_of_name(block.owner.operation, name)


def users_of_name(owner: ir.Operation, name: bytes) -> list[ir.Operation]:
    """The `users` of a symbol that is, or was, directly inside an op."""
    # How each table around the symbol spells it.
    outermost, path = owner, [name]
    paths = {bindings.address(owner): path}
    while (outer := name_of(outermost)) is not None and (block := bindings.block_of(outermost)) is not None:
        paths[bindings.address(outermost := block.owner.operation)] = path = [outer, *path]
    if (found := _remembered(outermost, paths)) is None:
        found = _read(outermost, paths)
    return [
        user
        for user, table, held in found
        if (wanted := paths.get(table)) and any(each[: len(wanted)] == wanted for each in held)
    ]


_Found: TypeAlias = list[tuple[ir.Operation, int, list[Path]]]


def _read(root: ir.Operation, paths: dict[int, Path]) -> _Found:
    """Each op in a root that has references, with the address of its table and the references."""
    found: _Found = []
    places: defaultdict[tuple[int, bytes], list[_Place]] = defaultdict(list)
    held_by, count = reference_reader(root), 0
    references.pop(bindings.address(root), None)
    for operation, table, place in _placed(root):
        count += 1
        if held := held_by(operation):
            found.append((operation, table, held))
            for first in {path[0] for path in held}:
                places[table, first].append(place)
    if count >= _FEW_OPS and len(blocks := structure.blocks_of(root)) == 1:
        is_new = bindings.address(root) not in _indexes
        index = _index(root, blocks[0])
        references[bindings.address(root)] = places
        if is_new:
            index.continues_sweep(_question(paths))
    return found


def _question(paths: dict[int, Path]) -> object:
    return tuple(map(tuple, paths.values()))


def _placed(root: ir.Operation) -> Iterator[tuple[ir.Operation, int, _Place]]:
    """The ops inside a root, in printed order, each with the address of its table and its place."""
    outer = table_of(root)
    pending: list[tuple[ir.Operation, int, _Place]] = [(root, 0 if outer is None else bindings.address(outer), ())]
    while pending:
        operation, table, place = entry = pending.pop()
        if place:
            yield entry
        if len(operation.regions):
            table = bindings.address(operation) if "symbol_table" in traits_of(operation) else table
            pending += reversed([
                (inner, table, (*place, number, position) if place else (position,))
                for number, block in enumerate(structure.blocks_of(operation))
                for position, inner in enumerate(structure.operations_in(block))
            ])  # fmt: skip


def _remembered(root: ir.Operation, paths: dict[int, Path]) -> _Found | None:
    """What `_read` would find of one symbol, if the index can tell."""
    index = _indexes.get(key := bindings.address(root))
    if index is None or not index.continues_sweep(_question(paths)) or (places := references.get(key)) is None:
        return None
    if len(blocks := structure.blocks_of(root)) != 1 or index.added(blocks[0]) != []:
        return None
    found: _Found = []
    candidates = [(each, table) for table, path in paths.items() for each in places.get((table, path[0]), ())]
    for place, table in sorted(candidates):
        if index.erased[(at := bisect_left(index.erased, place[0])) : at + 1] == [place[0]]:
            continue
        operation = _descend(index.at(blocks[0], place[0]), place[1:])
        held = [] if operation is None else _references_of(operation, with_declared(operation), references_in)
        if operation is None or all(path[0] != paths[table][0] for path in held):
            return None
        found.append((operation, table, held))
    return found


def _descend(operation: ir.Operation | None, steps: _Place) -> ir.Operation | None:
    for number, position in zip(steps[::2], steps[1::2], strict=True):
        blocks = () if operation is None else (block for region in operation.regions for block in region)
        if (block := next(islice(blocks, number, None), None)) is None:
            return None
        try:
            operation = block.operations[position].operation
        except IndexError:
            return None
    return operation


def reference_reader(root: ir.Operation) -> Callable[[ir.Operation], list[Path]]:
    """Gives the references in the attributes and types of any op in a root."""
    attributes_of = attribute_reader(root)
    known: dict[ir.Attribute | ir.Type, list[Path]] = {}

    def remembering(thing: ir.Attribute | ir.Type) -> list[Path]:
        return known[thing] if thing in known else known.setdefault(thing, references_in(thing))

    return lambda operation: _references_of(operation, attributes_of(operation), remembering)


def _references_of(
    operation: ir.Operation, attributes: dict[str, ir.Attribute], read: Callable[[ir.Attribute | ir.Type], list[Path]]
) -> list[Path]:
    values = structure.listed(operation.results)
    for block in structure.blocks_of(operation):
        values += structure.listed(block.arguments)
    held: list[ir.Attribute | ir.Type] = [*attributes.values(), *(value.type for value in values)]
    return [path for each in held for path in read(each)]


def references_in(thing: ir.Attribute | ir.Type) -> list[Path]:
    """From its text, since a dialect's own attribute or type may hold some."""
    text = str(thing.type if isinstance(thing, _FLAT) else thing)
    found = _REFERENCE.findall(text) if "@" in text else ()
    return [list(map(unquote, re.findall(_NAME, reference))) for reference, _ in found if reference]
