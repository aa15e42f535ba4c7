"""Reduces an op's arguments to a key, in which each value stands as its type. Equal keys mean equal plans."""

from __future__ import annotations

import enum
import struct
from collections.abc import Iterable, Sequence
from typing import Any

from opbuild._build.site import Site
from opbuild._codecs.affine import Traced
from opbuild._errors import Mismatch, blame
from opbuild._host.bindings import ir
from opbuild._ops.draft import INFER, Infer
from opbuild._ops.fields import Pairs
from opbuild._ops.results import PLAIN_VALUES
from opbuild._ops.spec import Spec
from opbuild._ops.values import VALUES, as_value, is_sequence
from opbuild._static.annotations import is_annotation

_MAX_LENGTH, _MAX_DEPTH = 64, 3
# The classes whose instances are their own keys. The bindings' classes and enums join as they are met.
_AS_THEY_ARE: set[type] = {type(None), int, str, Infer, Traced}
_are_all_keys = _AS_THEY_ARE.issuperset
_pack = struct.Struct("d").pack
# These mark the type of a value, and of an op's result, apart from a type that is itself an argument.
_VALUE, _HOLDER = object(), object()
# Stands for an argument that no key can. It can't be hashed, and so neither can the signature.
_UNIQUE: list[object] = []


def sign(arguments: Iterable[Any], key: list[object], operands: list[ir.Value], site: Site, depth: int = 0) -> object:
    """Complete a key from arguments. Their values, which must be in scope, are added to the operands."""
    for argument in arguments:
        if argument is None:
            key.append(None)
        elif (kind := type(argument)) in PLAIN_VALUES:
            if id(argument) not in site.known:
                site.admit(argument)
            operands.append(argument)
            key += _VALUE, argument.type
        elif kind is not list and kind is not tuple:
            key.append(argument if kind in _AS_THEY_ARE else _sign_other(argument, operands, site, depth))
        elif not argument:
            key.append(())
        elif len(argument) > _MAX_LENGTH or depth > _MAX_DEPTH:
            # Deep or vast lists within lists hold no operands, and are for the codecs to bound.
            if not depth or (depth == 1 and isinstance(argument[0], VALUES)):
                sign(argument, [], operands, site, depth + 1)
            key.append(_UNIQUE)
        elif _are_all_keys(map(type, argument)):
            key.append(tuple(argument))
        else:
            key.append(sign(argument, [], operands, site, depth + 1))
    return tuple(key)


def _sign_other(argument: Any, operands: list[ir.Value], site: Site, depth: int) -> object:
    kind = type(argument)
    if kind is float or kind is bool:
        # Python would take True for 1, and -0.0 for 0.0.
        return kind, _pack(argument)
    if isinstance(argument, VALUES):
        site.admit(value := as_value(argument))
        operands.append(value)
        return _HOLDER, value.type
    if isinstance(argument, ir.Type | ir.Attribute | ir.AffineMap | enum.Enum):
        _AS_THEY_ARE.add(kind)
        return argument
    if kind is dict or kind is Pairs:
        return sign([list(argument.items() if kind is dict else argument)], [kind], operands, site, depth)
    if is_annotation(argument):
        return argument
    if kind is range or not is_sequence(argument):
        return _UNIQUE
    return sign([tuple(argument)], [kind], operands, site, depth)


def find_fault(spec: Spec, arguments: Sequence[object], site: Site) -> None:
    """Raise the error of the first bad argument, with its field's name."""
    for field, argument in zip(spec.flat, arguments, strict=False):
        with blame(field.subject):
            if argument is not None and argument is not INFER:
                sign([field.check(argument)], [], [], site)
