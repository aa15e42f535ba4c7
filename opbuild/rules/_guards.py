"""What the guards share. A guard is a rule that refuses what MLIR's own code would crash on.

A dialect's are in its folder's guards.py, which is imported when one of its ops is first built or verified.
"""

from __future__ import annotations

import re

from opbuild._codecs.text import STRING, unquote
from opbuild._errors import VerificationError, shorten
from opbuild._host import structure
from opbuild._host.bindings import ir
from opbuild._ops import references
from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks_made_by, inspects, only_for
from opbuild._ops.spec import Spec
from opbuild._queries import symbols
from opbuild.rules import _implied  # noqa: F401  # its rules serve any generated package too

_MODULES = ("builtin.module", "gpu.module")
_SYMBOL = re.compile(rf"(?<!::)@({STRING}|[\w$.]+)")


def rejection(op: Draft | ir.Operation, field: str, complaint: str) -> VerificationError:
    """The error to raise, as in `rejection(draft, "mask", "expects at least one index")`."""
    return VerificationError(f"{op.name}: {field} {complaint}")


def module_of(operation: ir.Operation) -> ir.Operation | None:
    """The nearest module, which may be the op itself."""
    return next((each for each in structure.ancestors(operation) if each.name in _MODULES), None)


def named_by(operation: ir.Operation, key: str) -> dict[str, ir.Operation | None]:
    """The symbols that an attribute names, each with its op in the nearest module. Empty outside of any module."""
    if key not in operation.attributes or (module := module_of(operation)) is None:
        return {}
    names = _SYMBOL.findall(str(operation.attributes[key]))
    return {f"@{name}": symbols.lookup(module, [unquote(name)]) for name in names}


def check_defined(operation: ir.Operation, key: str) -> None:
    for name, found in named_by(operation, key).items():
        if found is None:
            raise rejection(operation, key, f"names {name}, which the module doesn't define")


@references.guards_symbols(*_MODULES)
def _libraries_exist(module: ir.Operation) -> None:
    """The shape dialect verifies this attribute of any symbol table."""
    check_defined(module, "shape.lib")


@only_for(ir.RankedTensorType)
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


checks_made_by(lambda spec: _peers_of_an_encoded_result_are_ranked if _has_tied_result(spec) else None)
inspects("trait:symbol_table")(references.check_within)
