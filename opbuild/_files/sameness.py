"""Compares the generic text of an op with that of what its custom form reads back as.

Two differences change no meaning, and MLIR's own passes make them all the time: whether a default of zero is stated,
and the order in which an affine access numbers its operands.
"""

from __future__ import annotations

import re

from opbuild._ops import registry

_ZERO = re.compile(rb"(?:(?<=\{)|(?<=, ))((\w+) = (?:false|0 : i\d+|array<i\d+>|\[\]))(?:, |(?=\}))")
_EMPTIED = re.compile(rb", (?=\})| <\{\}>| \{\}")
_OP = re.compile(rb'"([\w.]+)"\(')

_MAP_ALIAS = re.compile(rb"^(#map\d*) = (.*)\n", re.MULTILINE)
_ACCESS = re.compile(
    rb'(?P<op>"affine\.(?:(?:vector_)?(?:load|store)|prefetch)")\((?P<operands>[^)]*)\)(?P<before>.*?)'
    rb"map = affine_map<(?P<inputs>[^>]*)->(?P<results>[^>]*)>(?P<after>.*)"
)


def is_same(built: bytes, read: bytes) -> bool:
    if built == read:
        return True
    if b'"affine.' in built:
        built, read = _with_addresses(built), _with_addresses(read)
    ours, theirs = built.split(b"\n"), read.split(b"\n")
    return len(ours) == len(theirs) and all(map(_is_same_line, ours, theirs))


def _is_same_line(built: bytes, read: bytes) -> bool:
    """A parser may state a zero. A printer may leave one out only where the op's definition gives a default."""
    if built == read:
        return True
    if lost := {name.decode() for _, name in {*_ZERO.findall(built)} - {*_ZERO.findall(read)}}:
        spec = registry.find(named[1].decode()) if (named := _OP.search(built)) else None
        if spec is None or lost - {field.key for field in spec.attributes if field.defaulted}:
            return False
    return _EMPTIED.sub(b"", _ZERO.sub(b"", built)) == _EMPTIED.sub(b"", _ZERO.sub(b"", read))


def _with_addresses(text: bytes) -> bytes:
    """The text, with each affine access's operands put into its map. The parser numbers them in their order of use."""
    maps = dict(_MAP_ALIAS.findall(text))
    text = re.sub(rb"#map\d*\b", lambda alias: maps.get(alias[0], alias[0]), _MAP_ALIAS.sub(b"", text))
    return _ACCESS.sub(_addressed, text)


def _addressed(access: re.Match[bytes]) -> bytes:
    operands, inputs = access["operands"].split(b", "), re.findall(rb"[ds]\d+", access["inputs"])
    others = len(operands) - len(inputs)
    values = dict(zip(inputs, operands[others:], strict=False))
    address = re.sub(rb"\b([ds])\d+", lambda name: name[1] + values.get(name[0], name[0]), access["results"])
    front, _, results = access["after"].rpartition(b", index" * len(inputs) + b") -> ")
    return b" ".join([access["op"], *operands[:others], access["before"], address, front, results])
