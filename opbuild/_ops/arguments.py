"""Converts any argument of a field to what the op is made from, or refuses it by the field's name."""

from __future__ import annotations

import enum
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeAlias, cast

from opbuild._cache import Table
from opbuild._codecs import codec
from opbuild._codecs.base import own
from opbuild._errors import BuildError, DuplicateFieldError, Mismatch, blame
from opbuild._host.bindings import ir
from opbuild._ops.fields import NUMBERS, AttributeField, Field, MixedField, OperandField, ResultField
from opbuild._ops.spec import Spec
from opbuild._ops.values import as_value
from opbuild._shapes.sizes import DYNAMIC

Attributes: TypeAlias = dict[str, ir.Attribute]

_LISTS = (list, tuple)
_SHORT = 64  # The longest list whose attribute is remembered.


class Place(Protocol):
    """Where an op is to go, as far as its arguments are concerned."""

    context: ir.Context
    made: Table[object, Any]
    """Small attributes and fixed types of that Context, by what they were made from."""
    registered: Table[object, bool]

    def knows(self, thing: object) -> bool:
        """Whether the thing is a value that is already known to be in scope."""

    def admit(self, value: ir.Value) -> None:
        """Raise unless the value is in scope."""


class Incomplete(Exception):
    """An operand is missing, or is a Python number, which must become a constant first."""


def _refusal(field: Field, mismatch: Mismatch) -> BuildError:
    return BuildError(f"{field.subject} {mismatch}")


def _snapshot(spec: Spec, field: Field, argument: object, checked: bool = False) -> Any:
    snapshot = argument if checked else field.check(argument)
    # An empty list or a False flag leaves no trace in the IR, so it is right on any version.
    if field.differs_on and snapshot is not False and snapshot != ():
        spec.check_version(field)
    return snapshot


def result(spec: Spec, field: ResultField, argument: object, checked: bool) -> Any:
    """Its type, or a list of them if it is variadic."""
    try:
        snapshot = _snapshot(spec, field, argument, checked)
        return [*map(own, snapshot)] if type(snapshot) is tuple else own(snapshot)
    except Mismatch as mismatch:
        raise _refusal(field, mismatch) from None


def operands(
    spec: Spec, field: OperandField, argument: object, place: Place, attributes: Attributes
) -> tuple[list[ir.Value], list[ir.Type]]:
    """Its values, which are in scope, and their types."""
    if argument is None:
        raise Incomplete
    try:
        snapshot = _snapshot(spec, field, argument)
        members = field.members(snapshot)
        if not NUMBERS.isdisjoint(map(type, members)):
            raise Incomplete
        values = [*map(as_value, members)]
        for value in values:
            place.admit(value)
    except Mismatch as mismatch:
        raise _refusal(field, mismatch) from None
    if field.sizes_attribute:
        attributes[field.sizes_attribute] = ir.DenseI32ArrayAttr.get(list(map(len, snapshot)))
    return values, [value.type for value in values]


def mixed(
    spec: Spec, field: MixedField, argument: Any, dynamic: object, static: Any, place: Place, attributes: Attributes
) -> tuple[list[ir.Value], list[ir.Type] | None, list[int] | None]:
    """A shorthand, or its two fields: the values, their types, and the integers with a marker for each value."""
    if dynamic is None and static is None and type(argument) in _LISTS and not field.differs_in_part:
        values, types, numbers = [], [], []
        for each in argument:
            if type(each) is int and 0 <= each < 2**31:
                numbers.append(each)
            elif place.knows(each) and type(given := each.type) in field.dynamic.constraint.classes:
                numbers.append(field.marker)
                values.append(each)
                types.append(given)
            else:
                break
        else:
            if (found := place.made.get(key := (field, *numbers))) is None:
                found = _made(field.static, numbers, key, place)
            attributes[field.static.key] = found
            return values, types, numbers
    if argument is not None:
        if dynamic is not None or static is not None:
            raise DuplicateFieldError(f"{(field.static if dynamic is None else field.dynamic).subject} is already set")
        with blame(field.subject):
            members = cast("tuple[object, ...]", field.check(argument))
        dynamic = [each for each in members if type(each) is not int]
        static = [each if type(each) is int else field.marker for each in members]
    values, listed = ([], None) if dynamic is None else operands(spec, field.dynamic, dynamic, place, attributes)
    if static is not None:
        static = attribute(spec, field.static, static, place, attributes, False, plain=True)
    # A part that is missing is reported with any other field that is.
    if (listed is not None or not field.dynamic.required) and (static is not None or not field.static.required):
        _check_parts(field, len(values), static or [])
    return values, listed, static


def _check_parts(field: MixedField, count: int, static: list[int]) -> None:
    if static and min(static) < 0:
        with blame(field.static.subject):
            for number in static:
                field.check_static(number)
    if (wanted := static.count(field.marker)) != count and (static or field.static.required):
        marker = "DYNAMIC" if field.marker == DYNAMIC else field.marker
        complaint = f"expects {wanted} values, one for each {marker} in {field.static.name}, got {count}"
        raise BuildError(f"{field.dynamic.subject} {complaint}")


def integers(field: AttributeField, numbers: Sequence[int], key: object, place: Place) -> ir.Attribute | None:
    """The attribute of a list of small ints. Any other needs the field's own check."""
    for each in numbers:
        if not 0 <= each < 2**31:
            return None
    return _made(field, [*numbers], key, place) if len(numbers) <= _SHORT else None


def groups(field: AttributeField, argument: Any, place: Place, attributes: Attributes) -> list[list[int]] | None:
    """`attribute`, for lists of lists of small ints. None for any other argument."""
    if type(argument) not in _LISTS:
        return None
    lists: list[list[int]] = []
    parts: list[object] = [field]
    for group in argument:
        for each in group if type(group) in _LISTS else (None,):
            if type(each) is not int or not 0 <= each < 2**31:
                return None
        lists.append([*group])
        parts += group
        parts.append(None)
    if (found := place.made.get(key := tuple(parts))) is None:
        if len(key) > _SHORT:
            return None
        found = _made(field, lists, key, place)
    attributes[field.key] = found
    return lists


def _made(field: AttributeField, snapshot: Any, key: object, place: Place) -> ir.Attribute:
    made: Any = field.codec.build(snapshot, None)
    if type(snapshot) is not list or len(snapshot) <= _SHORT:
        place.made.keep(key, made)
    return made  # type: ignore[no-any-return]  # only a flag may have no attribute


def attribute(
    spec: Spec,
    field: AttributeField,
    argument: object,
    place: Place,
    attributes: Attributes,
    checked: bool,
    stated: Mapping[str, ir.Type | None] | None = None,
    plain: bool = False,
) -> object:
    """Put it among the attributes, and give its snapshot. Integers, or any value if `plain`, are as a view reads them.

    `stated` has the types of the operands and results, where the attribute may take one.
    """
    try:
        snapshot = _snapshot(spec, field, argument, checked)
        if stated is not None:
            made = field.codec.make(snapshot, spec.hint(field, lambda name: _stated(spec, name, stated, attributes)))
        elif isinstance(snapshot, enum.Enum):
            key = field, type(snapshot), snapshot
            made = place.made.get(key) or _made(field, snapshot, key, place)
        else:
            made = field.codec.make(snapshot)
        if made is None:
            return snapshot
        attributes[field.key] = made
        return _thawed(snapshot) or field.codec.value(made.maybe_downcast()) if field.integral or plain else snapshot
    except Mismatch as mismatch:
        raise _refusal(field, mismatch) from None


def _thawed(snapshot: object) -> object:
    """Nested integers as lists. None if some are attributes, or so large that MLIR reads them as negative."""
    if type(snapshot) is not tuple:
        return snapshot if type(snapshot) is int and snapshot < 2**63 else None
    members = [*map(_thawed, snapshot)]
    return None if None in members else members


def _stated(spec: Spec, name: str, stated: Mapping[str, ir.Type | None], attributes: Attributes) -> ir.Type | None:
    """A type attribute comes before the attributes that take its type."""
    if isinstance(field := spec.by_name[name], AttributeField):
        return ir.TypeAttr(attributes[field.key]).value if field.key in attributes else None
    return stated.get(name)


def discardable(spec: Spec, argument: object, attributes: Attributes) -> None:
    try:
        pairs: Any = spec.discardable.check(argument)
    except Mismatch as mismatch:
        raise _refusal(spec.discardable, mismatch) from None
    anything = codec(("any",))
    for key, value in pairs:
        try:
            attributes[key] = cast("ir.Attribute", anything.make(value))
        except Mismatch as mismatch:
            raise BuildError(f"{spec.name}: the attribute {key!r} {mismatch}") from None
