"""Prints an op in MLIR's custom form, provided that this reads back as the same IR. Not every op's printer does.

For the common ops, `misprints` tells from the op. A module that holds one of the rarer ops in `misprinted.txt`, or
that gives cause for doubt, is parsed to see. No other module pays for a parse.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from opbuild._files import misprints
from opbuild._host import bindings, structure
from opbuild._host.bindings import ir
from opbuild._ops import references

# Ops of tensors or vectors, in the dialects whose printers show one type for operands that need only be compatible.
_ELEMENTWISE = [
    re.compile(rb"(%b\.[\w.]+) (?!dense)[^\n]*?(?:tensor|vector)<" % dialect)
    for dialect in (b"arith", b"llvm", b"math", b"rocdl", b"spirv")
]
_SHAPED = (re.compile(rb"(tensor)<([\d?*x]*)([^,>]*)(,[^>]*)?"), re.compile(rb"(vector)<([\d\[\]x]*)([^,>]*)()"))
_LOOSE = re.compile(rb"[?*\[,]")
# What the printer puts for a name or a part that it can't spell.
_PLACEHOLDER = re.compile(rb"<<(?:INVALID|NULL)")
# An attribute that says no more than its absence does. Printers leave such ones out, and parsers put them in.
_DEFAULT = re.compile(r"\b\w+ = (?:false|0 : i\d+|array<i\d+>|\[\])(?:, |(?=\}))")
_EMPTIED = re.compile(r", (?=\})| <\{\}>| \{\}")
_RESOURCE = re.compile(r"dense_resource<[^>]*>|(?s:\n\{-#\n.*)")
_MAX_ELEMENTS = 64


def custom_text(root: ir.Operation, ops: Mapping[str, Sequence[ir.Operation]], locations: bool) -> bytes | None:
    """None if only the generic form will do. `root` must have passed the verifier, and `ops` are its ops by name."""
    if any(misprints.has_any(name, members) for name, members in ops.items()):
        return None
    text = root.get_asm(binary=True, enable_debug_info=locations, assume_verified=True)
    if _PLACEHOLDER.search(text):
        return None
    in_doubt = not _listed().isdisjoint(ops) or _mixes_types(root, text)
    return None if in_doubt and not _reads_back(root) else text


def comparable(operation: ir.Operation) -> str:
    """An op's generic form, but for large constants, the names of resources, and attributes at their defaults."""
    return _EMPTIED.sub("", _DEFAULT.sub("", _abridged(operation, generic=True)))


def _abridged(operation: ir.Operation, generic: bool) -> str:
    # Parsing a resource would add a copy of it to the Context, under another name.
    text = operation.get_asm(large_elements_limit=_MAX_ELEMENTS, print_generic_op_form=generic, assume_verified=True)
    return _RESOURCE.sub(lambda found: "" if found[0][0] == "\n" else "dense_resource<__elided__>", text)


def _reads_back(root: ir.Operation) -> bool:
    if bindings.block_of(root) is not None or root.name != "builtin.module":
        # A part of a module may not parse by itself in any form.
        return (whole := structure.root_of(root)).name != "builtin.module" or _reads_back(whole)
    try:
        again = ir.Module.parse(_abridged(root, generic=False), root.context)
    except (ir.MLIRError, UnicodeDecodeError):
        return False
    return comparable(again.operation) == comparable(root)


@cache
def _listed() -> frozenset[str]:
    lines = (Path(__file__).parents[1] / "_ops" / "misprinted.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(line.split()[0] for line in lines if line[:1].isalpha())


def _mixes_types(root: ir.Operation, text: bytes) -> bool:
    """Whether an elementwise op has two types that MLIR holds compatible. Mostly the text alone shows that none can."""
    if not _has_compatible_types(text):
        return False
    names = {found[1].decode() for pattern in _ELEMENTWISE for found in pattern.finditer(text)}
    ops = references.ops_by_name(root, names.__contains__) if names else {}
    groups = {
        frozenset([*(value.type for value in structure.listed(each.operands)), *each.results.types])
        for members in ops.values()
        for each in members
    }
    return any(len(types) > 1 and _has_compatible_types(" ".join(map(str, types)).encode()) for types in groups)


def _has_compatible_types(text: bytes) -> bool:
    """Whether two of the tensors or vectors in a text may differ in no more than what is left open."""
    groups: defaultdict[tuple[bytes, bytes], list[bytes]] = defaultdict(list)
    for kind, sizes, element, encoding in {each for pattern in _SHAPED for each in pattern.findall(text)}:
        groups[kind, element].append(sizes + encoding[:1])
    for shapes in groups.values():
        ranks = [shape.count(b"x") for shape in shapes]
        for rank, shape in {(rank, shape) for rank, shape in zip(ranks, shapes, strict=True) if _LOOSE.search(shape)}:
            if (len(shapes) if b"*" in shape else ranks.count(rank)) > 1:
                return True
    return False
