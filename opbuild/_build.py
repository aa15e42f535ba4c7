"""Builds one op. Every builder and function ends here, so the common case is kept short.

The arguments are reduced to a signature: their types, with the attributes' values. All checks that depend on nothing
else are made once per signature, and give a `Plan`. Scope is checked for each value, and MLIR verifies each op.
"""

from __future__ import annotations

import enum
import struct
import sys
from collections.abc import Sequence
from typing import Any, TypeVar, cast

from opbuild import _assembly, _spec
from opbuild._diagnostics import REJECTIONS, rejection
from opbuild._draft import INFER
from opbuild._errors import DuplicateFieldError, Mismatch, blame
from opbuild._host import active_insertion_point, create, ir
from opbuild._locations import locate
from opbuild._plan import Plan
from opbuild._site import CACHE_SIZE, Site, site_at, sites
from opbuild._spec import Spec
from opbuild._values import HOLDERS, as_sequence, as_value

_Returned = TypeVar("_Returned")


def build(  # type: ignore[type-var]  # each generated caller declares what its op returns
    spec: Spec,
    arguments: Sequence[object],
    loc: ir.Location | None,
    ip: ir.InsertionPoint | None,
    nested: Sequence[object] = (),
    as_view: bool = False,
) -> _Returned:
    """Build an op from its flat slots and its nested ones. Returns its view, or else what its function returns."""
    site = sites.get(id(ip or active_insertion_point())) or site_at(ip, spec.name)
    memo, known = site.memo, site.known
    key: list[object] = [spec]
    operands: list[ir.Value] = []
    try:
        for argument in arguments:
            if argument is None:
                key.append(None)
            elif (typed := known.get(id(argument))) is not None:
                key.append(typed)
                operands.append(argument)  # type: ignore[arg-type]  # only values are known
            else:
                _sign(argument, key, operands, site, 0)
    except Mismatch:
        _find_fault(spec, arguments, site)
        raise
    signature = tuple(key)
    plan = memo.plans.get(signature)
    if plan is None:
        plan = Plan(spec, arguments, operands, memo)
        if _UNIQUE not in key and len(key) < _MAX_KEY:
            if len(memo.plans) >= CACHE_SIZE:
                memo.plans.clear()
            memo.plans[signature] = plan
    location = locate(loc, memo, sys._getframe(1).f_back, spec.name)

    if plan.simple and not site.watched:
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
    else:
        operation, plan = _assembly.assemble(plan, arguments, operands, nested, location, site)

    returned: Any
    if spec.sole_result and not as_view:
        returned = operation.result
        site.remember(returned, plan.typed[0])
        return returned  # type: ignore[no-any-return]  # see the signature
    results = (operation.result,) if spec.sole_result else tuple(operation.results) if plan.typed else ()
    for result, typed in zip(results, plan.typed, strict=True):
        site.remember(result, typed)
    if as_view or not spec.results or (not results and "one_output" in spec.traits):
        returned = spec.view.__new__(spec.view)
        returned._operation, returned._keep, returned._results = operation, site, results
    elif "one_output" in spec.traits or (len(spec.results) == 1 and spec.results[0].arity == "optional"):
        returned = results[0] if results else None
    else:
        returned = results
    return cast("_Returned", returned)


def call(name: str, loc: ir.Location | None, ip: ir.InsertionPoint | None, /, **fields: object) -> _Returned:  # type: ignore[type-var]  # as for `build`
    """For hand-written functions: what an op's generated function would return, given fields by name."""
    spec = _spec.require(name)
    slots: list[object] = [None] * spec.slot_count
    for field, argument in fields.items():
        if field in spec.by_name:
            slots[spec.by_name[field].slot] = argument
        elif field == "_discardable":
            slots[spec.discardable_slot] = argument
        elif argument is not None:
            raise _spec.version_error(f"{name}: {field} doesn't exist")
    split = spec.discardable_slot + 1
    return build(spec, slots[:split], loc, ip, slots[split:])


def either(spec: Spec, name: str, first: object, second: object) -> object:
    """The argument for a field that a function takes under two names."""
    if first is not None and second is not None:
        raise DuplicateFieldError(f"{spec.name}: {name} is given twice")
    return second if first is None else first


_OPEN, _CLOSE, _UNIQUE = object(), object(), object()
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
    elif isinstance(argument, _VALUES):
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
_VALUES = (ir.Value, *HOLDERS)


def _holds_values(members: Any) -> bool:
    return isinstance(members[0], _VALUES)


def _find_fault(spec: Spec, arguments: Sequence[object], site: Site) -> None:
    """Raise the error of the first bad argument, with its field's name."""
    for field, argument in zip(spec.flat, arguments, strict=False):
        with blame(field.subject):
            if argument is not None and argument is not INFER:
                _sign(field.check(argument), [], [], site, 0)
