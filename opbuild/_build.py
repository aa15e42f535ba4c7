"""Builds one op. Every builder and function ends here, so the common case is kept short.

The arguments are reduced to a signature: their types, with the attributes' values. All checks that depend on nothing
else are made once per signature, and give a `Plan`. Scope is checked for each value, and MLIR verifies each op.
"""

from __future__ import annotations

import enum
import struct
from collections.abc import Sequence
from sys import _getframe
from typing import Any, TypeVar

from opbuild import _assembly, _plan, _spec
from opbuild._diagnostics import REJECTIONS, rejection
from opbuild._draft import INFER
from opbuild._errors import DuplicateFieldError, Mismatch, blame
from opbuild._host import active_insertion_point, active_location, create, ir
from opbuild._locations import locate
from opbuild._site import CACHE_SIZE, Site, local, recent, site_at, sites
from opbuild._spec import Spec
from opbuild._values import VALUES, as_sequence, as_value

_Returned = TypeVar("_Returned")


def build(  # type: ignore[type-var]  # each generated caller declares what its op returns
    spec: Spec,
    arguments: Sequence[Any],
    loc: ir.Location | None,
    ip: ir.InsertionPoint | None,
    nested: Sequence[object] = (),
    as_view: bool = False,
) -> _Returned:
    """Build an op from its flat slots and its nested ones. Returns its view, or else what its function returns."""
    site = sites.get(id(ip or active_insertion_point())) or site_at(ip, spec.name)
    memo = site.memo
    known = recent[0] = site.known
    key: list[object] = [spec]
    operands: list[ir.Value] = []
    try:
        for argument in arguments:
            if argument is None:
                key.append(None)
            elif type(argument) in _LISTS:
                # `_sign` would do the same, but this is where the time goes.
                for member in argument:
                    if type(member) is int:
                        key.append(member)
                    elif (typed := known.get(id(member))) is not None:
                        key.append(typed)
                        operands.append(member)
                    else:
                        _sign(member, key, operands, site, 1)
                key.append(_END)
            elif (typed := known.get(id(argument))) is not None:
                key += typed, _ONE
                operands.append(argument)
            else:
                _sign(argument, key, operands, site, 0)
                key.append(_ONE)
    except Mismatch:
        _find_fault(spec, arguments, site)
        raise
    plan = memo.plans.get(tuple(key))
    if plan is None:
        plan = _plan.make(spec, arguments, operands, memo)
        if len(key) < _MAX_KEY and _UNIQUE not in set(key):
            memo.adopt(tuple(key), plan)
    location = active_location() if loc is None and memo.active_is_known else None
    if location is None or location is not memo.active:
        location = locate(loc, memo, _getframe(2), spec.name)

    if plan.simple:
        operation = create(spec.name, plan.result_types, operands, plan.attributes, None, 0, location, False, False)
        try:
            site.ip.insert(operation)
            operation.verify()
        except BaseException as error:
            operation.erase()
            if isinstance(error, REJECTIONS):
                raise rejection(spec.name, error) from None
            if isinstance(error, IndexError):
                raise _assembly.after_terminator(spec.name) from None
            raise
        if site.numbers:
            operation.is_before_in_block(operation)
        if site.watched and local.site is not None:
            _assembly.report([], operation, site)
    else:
        operation, plan = _assembly.assemble(plan, arguments, operands, nested, location, site)

    returned: Any
    if len(site.held) >= CACHE_SIZE:
        site.forget()
    if len(plan.typed) == 1:
        returned = operation.result
        site.held.append(returned)
        known[id(returned)] = plan.typed[0]
        if not (as_view or spec.gives_tuple):
            return returned  # type: ignore[no-any-return]  # see the signature
        returned = (returned,)
    else:
        returned = tuple(operation.results) if plan.typed else ()
        site.held += returned
        known.update(zip(map(id, returned), plan.typed, strict=True))
    if not as_view and spec.gives_tuple:
        return returned  # type: ignore[no-any-return]  # as above
    if not as_view and spec.results and "one_output" not in spec.traits:
        return None  # type: ignore[return-value]  # an optional result that is absent
    view = _new(spec.view)
    view._operation, view._keep, view._results = operation, site, returned
    return view  # type: ignore[return-value]  # as above


def call(name: str, loc: ir.Location | None, ip: ir.InsertionPoint | None, /, **fields: object) -> _Returned:  # type: ignore[type-var]  # as for `build`
    """For hand-written functions: what an op's generated function would return, given fields by name."""
    spec = _spec.require(name)
    slots: list[object] = [None] * spec.slot_count
    for field, argument in fields.items():
        if argument is None:
            continue
        if field in spec.by_name:
            slots[spec.by_name[field].slot] = argument
        elif field == "_discardable":
            slots[spec.discardable_slot] = argument
        else:
            raise _spec.version_error(f"{name}: {field} doesn't exist")
    if not spec.nested:
        return build(spec, slots, loc, ip)
    split = spec.discardable_slot + 1
    return build(spec, slots[:split], loc, ip, slots[split:])


def either(spec: Spec, name: str, first: object, second: object) -> object:
    """The argument for a field that a function takes under two names."""
    if first is not None and second is not None:
        raise DuplicateFieldError(f"{spec.name}: {name} is given twice")
    return second if first is None else first


# A signature is flat. These mark the end of an argument that is a list or one thing, the bounds of an inner list, and
# something that no key can stand for.
_END, _ONE, _OPEN, _CLOSE, _UNIQUE = (object() for _ in range(5))
_LISTS = frozenset((list, tuple))
_new = object.__new__
_MAX_KEY = 1000
_pack = struct.Struct("d").pack


def _sign(argument: object, key: list[object], operands: list[ir.Value], site: Site, depth: int) -> None:
    """Add an argument to a signature, and its values to the operands."""
    kind = type(argument)
    if kind is list or kind is tuple:
        # Deep or vast lists hold no operands, and are for the codecs to bound.
        if depth > 8 or (depth and len(key) > _MAX_KEY and argument and not _holds_values(argument)):
            key.append(_UNIQUE)
            return
        key.append(_OPEN)
        known = site.known
        for member in argument:  # type: ignore[attr-defined]  # `kind` has shown it to be a list
            if type(member) is int:
                key.append(member)
            elif (typed := known.get(id(member))) is not None:
                key.append(typed)
                operands.append(member)
            else:
                _sign(member, key, operands, site, depth + 1)
        key.append(_CLOSE)
    elif kind in _AS_THEY_ARE:
        key.append(argument)
    elif isinstance(argument, VALUES):
        value = as_value(argument)
        key.append(site.known.get(id(value)) or site.admit(value))
        operands.append(value)
    elif kind is bool or kind is float:
        # Python would take True for 1, and -0.0 for 0.0.
        key.append((kind, _pack(argument)))
    elif isinstance(argument, ir.Type | ir.Attribute | ir.AffineMap | enum.Enum) or argument is INFER:
        if argument is not INFER:
            _AS_THEY_ARE.add(kind)
        key.append(argument)
    else:
        try:
            members = None if kind is range else as_sequence(argument, "")
        except Mismatch:
            members = None
        if members is None:
            key.append(_UNIQUE)
        else:
            key.append(kind)
            _sign(members, key, operands, site, depth)


_AS_THEY_ARE: set[type] = {int, str}


def _holds_values(members: Any) -> bool:
    return isinstance(members[0], VALUES)


def _find_fault(spec: Spec, arguments: Sequence[object], site: Site) -> None:
    """Raise the error of the first bad argument, with its field's name."""
    for field, argument in zip(spec.flat, arguments, strict=False):
        with blame(field.subject):
            if argument is not None and argument is not INFER:
                _sign(field.check(argument), [], [], site, 0)
