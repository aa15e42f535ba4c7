"""Marks where the newest MLIR's schemas don't describe an older MLIR, so that one set of builders serves both."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias, TypeVar

from opbuild.codegen.schema import Attribute, Constraint, Dialect, Enum, Op, Region, Successor, Term, Value, enums_used

_Enums: TypeAlias = Mapping[str, Enum]
_Field = TypeVar("_Field", bound=Value | Attribute | Region)

# These decide which sizes are written, how values are shared among fields, and how blocks end.
_LAYOUT_TRAITS = frozenset(
    {"operand_segments", "result_segments", "same_variadic_operands", "same_variadic_results", "no_terminator"}
)

# C++ that may crash on any supported version calls for the same care on all.
_HAZARD_TRAITS = frozenset({"custom_inference", "custom_verifier"})

# Attributes that an op has on a version although its ODS there doesn't list them.
_UNLISTED = {(19, "affine.if"): (Attribute("condition", ("integer_set",)),)}

# Ops whose blocks end otherwise on a version, which a rule makes up for.
_ENDED_BY_RULE = {(19, "gpu.module")}

# For an arity, those that can hold whatever it can.
_FITS = {
    "single": ("single", "optional", "variadic"),
    "optional": ("optional", "variadic"),
    "variadic": ("variadic",),
    "segments": ("segments",),
}


class _Incompatible(Exception):
    """No use of the newer schema is sure to build the older op."""


def merge(newest: Dialect, older: Mapping[int, Dialect | None], keep_removed: bool, newest_version: int) -> Dialect:
    """`newest`, with `differs_on` filled in for each older version. None stands for a version without the dialect.

    An op is marked where it is absent or incompatible; a field alone, where the op builds correctly without it.
    With `keep_removed`, ops that only older versions have are kept too, as the latest of those defines them.
    """
    ops = {op.name: op for op in newest.ops}
    enums = _enums(newest)
    dialects = {version: dialect or Dialect(newest.name, ()) for version, dialect in sorted(older.items())}
    if keep_removed:
        for dialect in reversed(dialects.values()):
            ops = {op.name: replace(op, differs_on=(newest_version,)) for op in dialect.ops} | ops
            enums = _enums(dialect) | enums
    for version, dialect in dialects.items():
        old_ops, old_enums = {op.name: op for op in dialect.ops}, _enums(dialect)
        for name, op in ops.items():
            try:
                ops[name] = _compare(op, old_ops.get(name), version, enums, old_enums)
            except _Incompatible:
                ops[name] = replace(op, differs_on=tuple(sorted({*op.differs_on, version})))
    merged = tuple(op for _, op in sorted(ops.items()))
    return replace(newest, ops=merged, enums=tuple(enums[key] for key in enums_used(merged)))


def _enums(dialect: Dialect) -> dict[str, Enum]:
    return {enum.key: enum for enum in dialect.enums}


def _compare(new: Op, old: Op | None, version: int, new_enums: _Enums, old_enums: _Enums) -> Op:
    if old is not None and (version, old.name) in _ENDED_BY_RULE:
        old = replace(old, terminator=new.terminator, traits=(*old.traits, "no_terminator"))
    if old is None or new.terminator != old.terminator or _LAYOUT_TRAITS & (set(new.traits) ^ set(old.traits)):
        raise _Incompatible
    if "infers" in new.traits and "infers" not in old.traits:
        raise _Incompatible
    _align(new.successors, old.successors, may_add=False)
    added_operands = _align(new.operands, old.operands, may_add="operand_segments" not in new.traits)
    added_results = _align(new.results, old.results, may_add="result_segments" not in new.traits)
    old_attributes = (*old.attributes, *_UNLISTED.get((version, old.name), ()))
    return replace(
        new,
        operands=_mark(new.operands, added_operands, version),
        results=_mark(new.results, added_results, version),
        regions=_mark(new.regions, _align(new.regions, old.regions, may_add=True), version),
        attributes=_mark(new.attributes, _changed(new.attributes, old_attributes, new_enums, old_enums), version),
        traits=tuple(sorted({*new.traits, *_HAZARD_TRAITS.intersection(old.traits)})),
    )


def _mark(fields: tuple[_Field, ...], indices: list[int], version: int) -> tuple[_Field, ...]:
    marked = list(fields)
    for index in indices:
        marked[index] = replace(fields[index], differs_on=(*fields[index].differs_on, version))
    return tuple(marked)


def _arity(field: Value | Region | Successor) -> str:
    if isinstance(field, Value):
        return field.arity
    return "variadic" if field.variadic else "single"


def _align(
    new: Sequence[Value | Region | Successor], old: Sequence[Value | Region | Successor], *, may_add: bool
) -> list[int]:
    """The indices of the positional fields that `old` lacks. The rest must line up, under whatever names."""
    old_names = {field.name for field in old}
    extra = len(new) - len(old)
    # An unset list of lists still writes its sizes, so it can't be left out.
    omittable = [
        index
        for index, field in enumerate(new)
        if may_add and field.name not in old_names and _arity(field) in ("optional", "variadic")
    ]
    if extra < 0 or (extra and extra != len(omittable)):
        raise _Incompatible
    added = omittable if extra else []
    kept = [field for index, field in enumerate(new) if index not in added]
    for field, other in zip(kept, old, strict=True):
        moved = field.name and field.name != other.name and field.name in old_names
        if moved or _arity(other) not in _FITS[_arity(field)]:
            raise _Incompatible
        if isinstance(field, Value) and isinstance(other, Value) and not _same_value(field, other):
            raise _Incompatible
    return added


def _same_value(new: Value, old: Value) -> bool:
    return new.sizes_attribute == old.sizes_attribute and _may_overlap(new.constraint, old.constraint)


def _may_overlap(new: Constraint, old: Constraint) -> bool:
    if new.fixed and old.fixed:
        return new.fixed == old.fixed
    return not (new.kinds and old.kinds and set(new.kinds).isdisjoint(old.kinds))


def _changed(new: Sequence[Attribute], old: Sequence[Attribute], new_enums: _Enums, old_enums: _Enums) -> list[int]:
    """The indices of the attributes that can't be set on the older op."""
    by_name = {attribute.name: attribute for attribute in old}
    changed = []
    for index, attribute in enumerate(new):
        other = by_name.pop(attribute.name, None)
        required = other is not None and other.presence == "required"
        if required and attribute.presence != "required":
            raise _Incompatible
        if (
            other is None
            or other.native != attribute.native
            or not _same_form(attribute.form, other.form, new_enums, old_enums, required)
        ):
            if attribute.presence == "required":
                raise _Incompatible
            changed.append(index)
    if any(attribute.presence == "required" for attribute in by_name.values()):
        raise _Incompatible
    return changed


def _same_form(new: Term, old: Term, new_enums: _Enums, old_enums: _Enums, required: bool) -> bool:
    """Whether an attribute made by the new form means the same to the old op, or else is refused aloud."""
    if old == ("any",) or {new[0], old[0]} == {"string", "symbol_name"}:
        return True
    if new[0] == old[0] == "array" and isinstance(new[1], tuple) and isinstance(old[1], tuple):
        return new[1] == ("any",) or _same_form(new[1], old[1], new_enums, old_enums, required)
    if new[0] == old[0] == "enum" and new[2] == old[2]:
        # A keyword that the old MLIR lacks fails to parse.
        return "{value}" not in str(new[2]) or _same_numbers(new_enums[str(new[1])], old_enums[str(old[1])], required)
    return new == old


def _same_numbers(new: Enum, old: Enum, required: bool) -> bool:
    """MLIR drops a number that is no case of its enum, which only a required attribute's absence gives away."""
    meanings = {case.value: case for case in old.cases}
    keywords = {case.keyword for case in old.cases}
    for case in new.cases:
        if other := meanings.get(case.value):
            if case.keyword != other.keyword and case.symbol != other.symbol:
                return False
        elif case.keyword in keywords or not required:
            return False
    return True
