"""Checks that MLIR will store an op's attributes as they were given, which its verifier can't tell afterwards.

MLIR drops an attribute of the wrong class, or puts the default in its place. One that the running version has renamed
or removed stays on the op as a discardable attribute, and means nothing.
"""

from __future__ import annotations

import enum
from collections.abc import Sequence

from opbuild._cache import Table
from opbuild._errors import BuildError, describe
from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._ops import versions
from opbuild._ops.arguments import Attributes
from opbuild._ops.fields import AttributeField
from opbuild._ops.spec import Spec, version_error
from opbuild._queries import properties

_ONE_CLASS = ("unit", "bool", "string", "symbol_name", "flat_symbol", "dense_array", "affine_map", "type", "array")

# The fields, each with a sort of attribute, that MLIR has been seen to store. That holds in any Context.
_stored: Table[tuple[AttributeField, object], bool] = Table()
_inherent: Table[AttributeField, bool] = Table()
_when_empty: Table[Spec, tuple[list[str], int | None]] = Table()


def check(spec: Spec, attributes: Attributes, slots: Sequence[object], registered: bool, certain: set[str]) -> None:
    """`certain` gains the keys that needn't be checked again, whatever their values."""
    unseen, natives = {}, []
    for field in spec.attributes:
        if field.key in attributes:
            if field.native:
                natives.append(field.key)
            elif (sort := (field, _sort(field, slots[field.slot], attributes[field.key]))) not in _stored:
                unseen[field.key] = sort
            elif sort[1] is True:
                certain.add(field.key)
    if registered and (unseen or slots[spec.discardable_slot]):
        _try(spec, {key: attribute for key, attribute in attributes.items() if key not in natives}, slots)
        for sort in unseen.values():
            if sort[1] is not None:
                _stored.keep(sort, True)


def fit_to_version(spec: Spec, attributes: Attributes) -> None:
    """For a version that the builders weren't generated for. An empty op shows some of its layout on any host."""
    versions.respell(spec.name, spec.layout, attributes)
    if missing := [key for key in spec.layout.required if key not in attributes]:
        raise version_error(f"{spec.name} needs the attribute {', '.join(missing)}")
    names, segments = _when_empty.get(spec) or _when_empty.keep(spec, _try_empty(spec.name))
    expected = len(spec.layout.operands) if spec.layout.has_segments else None
    if names and segments != expected:
        raise version_error(f"{spec.name} has other operands than these builders")
    for field in spec.attributes:
        if field.native and field.key in attributes and field.key not in names:
            raise version_error(f"{field.subject} is absent or different")


def _try_empty(name: str) -> tuple[list[str], int | None]:
    """The properties that an op has when it is given none, and how many operand segments."""
    probe = bindings.create(name, [], [], None, None, 0, ir.Location.unknown(), False, False)
    try:
        sizes = bindings.attributes_of(probe).get("operandSegmentSizes")
        return properties.names(probe), None if sizes is None else len(ir.DenseI32ArrayAttr(sizes))
    finally:
        probe.erase()


def _sort(field: AttributeField, argument: object, attribute: ir.Attribute) -> object:
    """What decides whether MLIR keeps an attribute, or None if only trying can tell."""
    if field.integral or field.form[0] in _ONE_CLASS:
        return True
    if isinstance(argument, enum.Enum):
        return argument
    # The base class stands for all of the dialects' own attributes.
    kind = type(attribute)
    return None if kind is ir.Attribute or field.form[0] in ("any", "opaque") else kind


def _try(spec: Spec, attributes: Attributes, slots: Sequence[object]) -> None:
    probe = bindings.create(spec.name, [], [], attributes, None, 0, ir.Location.unknown(), False, False)
    try:
        stored, fields = probe.attributes, {field.key: field for field in spec.attributes if field.key in attributes}
        for key, given in attributes.items():
            if key not in stored or stored[key] != given:
                field = fields.get(key)
                if field and spec.layout.is_foreign and not isinstance(slots[field.slot], ir.Attribute):
                    raise version_error(f"{field.subject} can't be {describe(given)}")
                expected = f"{field.name} expects {field.codec.expected}" if field else f"{key} expects another kind"
                raise BuildError(f"{spec.name}: {expected}, got {describe(given)}")
        unseen = [field for field in fields.values() if field not in _inherent and not field.discardable]
        # On the versions that opbuild's own builders were generated from, `differs_on` says it all.
        if unseen and (spec.layout.is_foreign or not spec.is_built_in):
            _check_inherent(probe, unseen, spec.is_built_in)
    finally:
        probe.erase()


def _check_inherent(probe: ir.Operation, fields: list[AttributeField], built_in: bool) -> None:
    names = properties.names(probe)
    for field in fields:
        # A project's dialect may keep no properties at all, and then nothing shows which attributes are its own.
        if field.key not in names and (names or built_in):
            raise version_error(f"{field.subject} is absent or different")
        _inherent.keep(field, True)
