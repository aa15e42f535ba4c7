"""What the guards share. A guard is a rule that refuses what MLIR's own code would crash on.

A dialect's are in its folder's guards.py, which is imported when one of its ops is first built or verified.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from opbuild._codecs.text import STRING, unquote
from opbuild._errors import VerificationError, shorten
from opbuild._host import structure
from opbuild._host.bindings import ir
from opbuild._ops import references
from opbuild._ops.draft import Draft
from opbuild._ops.fields import TypedField
from opbuild._ops.rules import inspects, made_by, only_for
from opbuild._ops.spec import Spec
from opbuild._queries import symbols
from opbuild._shapes.sizes import DYNAMIC
from opbuild.rules import _implied  # noqa: F401  # its rules serve any generated package too

_SYMBOL = re.compile(rf"(?<!::)@({STRING}|[\w$.]+)")


def rejection(op: Draft | ir.Operation, field: str, complaint: str) -> VerificationError:
    """The error to raise, as in `rejection(draft, "mask", "expects at least one index")`."""
    return VerificationError(f"{op.name}: {field} {complaint}")


def mistyped(op: Draft | ir.Operation, field: str, expected: str, given: object) -> VerificationError:
    return rejection(op, field, f"expects {expected}, got {shorten(given)}")


def check_count(draft: Draft, name: str, wanted: int, each: str) -> None:
    """Hold a list of values, types or attributes to one item for each of another list's."""
    is_typed = isinstance(draft.field(name), TypedField)
    if (given := len(draft.types(name) if is_typed else draft.value(name) or ())) != wanted:
        raise rejection(draft, name, f"expects {wanted} items, one for each of {each}, got {given}")


def check_places(draft: Draft, name: str, static: str, default: Sequence[int] = ()) -> None:
    """Each value takes the place of a DYNAMIC in a list of constants."""
    constants = draft.value(static)
    wanted, given = list(default if constants is None else constants).count(DYNAMIC), len(draft.types(name))
    if wanted != given:
        raise rejection(draft, name, f"expects {wanted} values, one for each DYNAMIC in {static}, got {given}")


def check_has_width(draft: Draft, name: str, element: ir.Type) -> None:
    """For a verifier that asks a type for its number of bits, and may divide by that."""
    if not (isinstance(element, ir.IntegerType | ir.FloatType) and element.width):
        raise mistyped(draft, name, "integers or floats", element)


def check_present(operation: ir.Operation, *keys: str) -> None:
    """For optional attributes that a printer needs. A builder fills them in, but an untyped op may lack them."""
    for key in keys:
        if key not in operation.attributes:
            raise rejection(operation, key, "must be given")


def check_has_block(operation: ir.Operation, name: str, index: int = 0) -> ir.Block:
    """A region's entry block."""
    if not len(blocks := operation.regions[index].blocks):
        raise rejection(operation, name, "expects a body, got an empty region")
    return blocks[0]


def check_terminated(operation: ir.Operation, name: str, terminator: str, index: int = 0) -> None:
    """For a verifier that reads the terminator of a region's entry block, if it has one, before that is verified."""
    if len(blocks := operation.regions[index].blocks):
        last = structure.last_of(blocks[0])
        if last is None or last.name != terminator:
            raise rejection(operation, name, f"must end with {terminator}, got {last.name if last else 'no op'}")


def named_by(operation: ir.Operation, key: str) -> dict[str, ir.Operation | None]:
    """The symbols that an attribute names, each with its op in the nearest table. Empty outside of any table."""
    if key not in operation.attributes or (table := symbols.table_of(operation)) is None:
        return {}
    names = _SYMBOL.findall(str(operation.attributes[key]))
    return {f"@{name}": symbols.lookup(table, [unquote(name)]) for name in names}


def check_defined(operation: ir.Operation, key: str) -> None:
    for name, found in named_by(operation, key).items():
        if found is None:
            raise rejection(operation, key, f"names {name}, which the module doesn't define")


@references.guards_symbols("builtin.module", "gpu.module")
def _libraries_exist(module: ir.Operation) -> None:
    """The shape dialect verifies this attribute of any symbol table."""
    check_defined(module, "shape.lib")


@only_for(ir.RankedTensorType, tied=True)
def _peers_of_an_encoded_result_are_ranked(draft: Draft) -> None:
    """SameOperandsAndResultType reads each operand's encoding, without asking whether it can have one."""
    spec, typed = draft.spec, draft.typed
    peers = spec.peers[spec.results[0].name]
    types = [each for name in (spec.results[0].name, *peers) for each in typed.get(name, ())]
    if len(types) > 1 and isinstance(result := types[0], ir.RankedTensorType) and result.encoding is not None:
        for name in peers:
            for each in typed.get(name, ()):
                if not isinstance(each, ir.RankedTensorType):
                    raise rejection(draft, name, f"expects a type like {shorten(result)}, got {shorten(each)}")


def _has_tied_result(spec: Spec) -> bool:
    return spec.sole_result and any(field.name in spec.peers[spec.results[0].name] for field in spec.operands)


made_by("checks", lambda spec: _peers_of_an_encoded_result_are_ranked if _has_tied_result(spec) else None)
inspects("trait:symbol_table")(references.check_within)
