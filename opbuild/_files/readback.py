"""Prints an op in MLIR's custom form, provided that this reads back as the same IR. Not every op's printer does."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from opbuild._codecs.text import STRING
from opbuild._files import wide_floats
from opbuild._files.sameness import is_same
from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._ops import references

# Constants with more elements are left out of the text that is parsed, and so is the data of resources.
_MAX_ELEMENTS = 1024
_RESOURCE = re.compile(rf"dense_resource<(?:[\w$.-]+|{STRING})>".encode())
_RESOURCE_DATA = b"\n{-#\n"


def _may_have_a_negative_case(line: bytes) -> bool:
    """A switch prints its cases as unsigned numbers, and parses them as signed ones."""
    if (cases := re.search(rb"(?:case_values|literals) = (?:dense<\[?([\d, ]+)]?> : \w+<\w*?i(\d+)>)?", line)) is None:
        return False
    return cases[1] is None or max(map(int, cases[1].split(b","))).bit_length() >= int(cases[2])


# The ops whose parsers can abort on what their printers write, each with a test of its first line in generic form.
_FATAL: dict[bytes, Callable[[bytes], object]] = {
    b"acc.routine": lambda line: b"= []" in line,
    b"cf.switch": _may_have_a_negative_case,
    b"spirv.Switch": _may_have_a_negative_case,
    # A passthru, and no result to take its type from.
    b"vector.mask": lambda line: re.match(rb'"vector.mask"\([^,)]+,', line),
    b"wasmssa.func": bool,
    b"wasmssa.global": bool,
}
_FATAL_LINE = re.compile(rb'(?:= )?"(%b)"\(.*' % b"|".join(map(re.escape, _FATAL)))


def custom_text(root: ir.Operation, locations: bool) -> bytes | None:
    """None if only the generic form will do. `root` must have passed the verifier."""
    is_part = root.name != "builtin.module" or bindings.block_of(root) is not None
    expected = _abridged(root, print_generic_op_form=True, use_local_scope=is_part)
    if any(_FATAL[found[1]](found[0]) for found in _FATAL_LINE.finditer(expected)):
        return None
    # By itself, a part lacks the symbols around it, and not every verifier survives that.
    if is_part and any(not each.name.endswith(".module") for each in references.guarded_within(root)):
        return None
    text = _abridged(root, enable_debug_info=locations)
    again = _read(text, root.context)
    if b"dense_resource<" in text or _RESOURCE_DATA in text:
        text = root.get_asm(binary=True, enable_debug_info=locations, assume_verified=True)
        if again is None and _read(expected, root.context) is None:
            # The fault is the abridging's: some op insists on seeing its constant.
            again = _read(text, root.context)
    if again is None:
        return None
    twin = again.operation if root.name == "builtin.module" else again.body.operations[0].operation
    found = _abridged(twin, print_generic_op_form=True, use_local_scope=is_part)
    return text if is_same(without_resources(expected), without_resources(found)) else None


def _abridged(operation: ir.Operation, **flags: Any) -> bytes:
    flags |= bindings.printing_limits(_MAX_ELEMENTS)
    text: bytes = operation.get_asm(binary=True, assume_verified=True, **flags)
    return text


def _read(text: bytes, context: ir.Context) -> ir.Module | None:
    # The verifiers' warnings have been given once already.
    with context.attach_diagnostic_handler(bool):
        try:
            return ir.Module.parse(wide_floats.spelt_exactly(without_resources(text)), context)
        except (ir.MLIRError, UnicodeDecodeError):
            return None


def without_resources(text: bytes) -> bytes:
    """Parsing a resource would add it to the Context again, under another name."""
    return _RESOURCE.sub(b"dense_resource<_opbuild_omitted>", text.partition(_RESOURCE_DATA)[0]).rstrip()
