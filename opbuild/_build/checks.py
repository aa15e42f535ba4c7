"""The checks of a draft that follow from its op's spec alone."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from opbuild._errors import BuildError, MissingFieldError, shorten
from opbuild._host.bindings import ir
from opbuild._ops.arguments import Place
from opbuild._ops.draft import Draft, unknown_field
from opbuild._ops.fields import TypedField
from opbuild._ops.spec import Spec, version_error
from opbuild._shapes.sizes import conflict


def required(draft: Draft) -> None:
    inputs = (*draft.spec.operands, *draft.spec.attributes)
    if missing := [field.name for field in inputs if field.required and not draft.has(field.name)]:
        raise MissingFieldError(f"{draft.name}: missing {', '.join(missing)}")


def given(spec: Spec, slots: Sequence[object]) -> None:
    """`required`, for arguments that lack an operand, and so make no draft."""
    inputs = [field for field in (*spec.operands, *spec.attributes) if field.required]
    missing = [field for field in inputs if all(slots[rival.slot] is None for rival in spec.rivals[field.slot])]
    if any(field in spec.operands and len(spec.rivals[field.slot]) == 1 for field in missing):
        raise MissingFieldError(f"{spec.name}: missing {', '.join(field.name for field in missing)}")


def lacks(spec: Spec, name: str) -> None:
    raise unknown_field(spec.name, name)


def equal_shares(draft: Draft, fields: Sequence[TypedField]) -> None:
    """With no segment sizes, MLIR shares the values equally among the fields that aren't single."""
    sizes = {field.name: len(draft.types(field.name)) for field in fields if field.arity != "single"}
    if len(set(sizes.values())) > 1:
        raise draft.refuse(" and ".join(sizes), f"expect equally many {fields[0].noun}, got {list(sizes.values())}")


def same_types(draft: Draft, registered: bool) -> None:
    """Check fields that ODS gives one type, where MLIR won't, or wouldn't name the field."""
    for group in draft.spec.same_types:
        _check_group(draft, group, registered)


def _check_group(draft: Draft, group: Sequence[str], registered: bool) -> None:
    spec = draft.spec
    given = [(name, each) for name in group for each in draft.typed.get(name, ())]
    operands = [field.name for field in spec.operands if field.name in group]
    follows = spec.sole_result and spec.results[0].name in group and len(operands) == len(spec.operands) > 0
    if follows and not any(map(draft.typed.get, operands)):
        raise draft.refuse(operands[0], "is empty, but the result takes its type from the operands")
    # Between two variadic fields, ODS may mean that the types match pair by pair.
    if registered or sum(spec.by_name[name].arity == "variadic" for name in group) > 1:
        return
    for name, each in given[1:]:
        first, expected = given[0]
        # Some traits allow shapes that differ in their dynamic sizes, and the group doesn't say which trait it is.
        if each != expected and not _may_be_equal(each, expected):
            source = "its first" if first == name else first
            raise draft.refuse(name, f"expects {shorten(expected)}, the type of {source}, got {shorten(each)}")


_CONTAINERS = (ir.RankedTensorType, ir.UnrankedTensorType), (ir.MemRefType, ir.UnrankedMemRefType)


def _may_be_equal(first: ir.Type, second: ir.Type) -> bool:
    """Whether two different types could be one, were their dynamic sizes and ranks known."""
    if not any(isinstance(first, kinds) and isinstance(second, kinds) for kinds in _CONTAINERS):
        return False
    one, other = ir.ShapedType(first), ir.ShapedType(second)
    if one.element_type != other.element_type or (one.has_static_shape and other.has_static_shape):
        return False
    if not (one.has_rank and other.has_rank):
        return True
    return one.rank == other.rank and not any(map(conflict, one.shape, other.shape))


def registered(spec: Spec, place: Place) -> bool:
    """Whether the Context knows an op. It raises if the op can't be built there at all."""
    name, context = spec.name, place.context
    is_registered = context.is_registered_operation(name)
    if not is_registered and name in place.registered and context.allow_unregistered_dialects:
        return False
    dialect, loaded = name.partition(".")[0], False
    if not is_registered:
        with suppress(ValueError):
            context.get_dialect_descriptor(dialect)  # loads it
            loaded = True
    if context.is_registered_operation(name):
        return place.registered.keep(spec, True)
    if context.allow_unregistered_dialects and not loaded:
        return place.registered.keep(name, False)
    if loaded:
        raise version_error(f"{name} doesn't exist")
    raise BuildError(
        f"{name}: the Context doesn't have the dialect {dialect}. Register it, or, for one of your own, "
        "give it to `opbuild.module(dialects=[...])` or set `context.allow_unregistered_dialects = True`"
    )
