"""Works out where the static type of an op's result comes from, and which of its operands must agree."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from opbuild._ops.numbers import element_source
from opbuild.codegen.definitions import tags
from opbuild.codegen.model import Field, Op
from opbuild.codegen.scalars import SCALARS, SHAPED

How: TypeAlias = Literal["same", "element", "bool", "same_element", "members", "output", "outputs"]
"""How results follow from an operand, which is their source:

same           they have its type
element        the result is its element
bool           the result has its shape, and i1 for its element
same_element   the result has its element
members        the source, or each of its members, is an element of the result
output         there is one result, of the source's type, if the source is a tensor. Otherwise there is none
outputs        each result has the type of one member of the source
"""


@dataclass(frozen=True)
class Flow:
    how: How | None = None
    source: Field | None = None
    results: tuple[Field, ...] = ()
    """Those that follow from the source."""
    stated: Field | None = None
    """The result whose type, when given as an annotation, says what the source doesn't."""
    elements: Mapping[str, str] = field(default_factory=dict)
    """For each operand whose element must be another's, the name of the first in its group."""
    shapes: Mapping[str, str] = field(default_factory=dict)
    types: Mapping[str, str] = field(default_factory=dict)
    """Likewise, for the operands of one type of which nothing else shares only the element or the shape."""
    parts: Mapping[str, Field] = field(default_factory=dict)
    """For a shaped operand, the operand that is one of its elements."""
    numbers: frozenset[str] = frozenset()
    """The operands that may be given as numbers."""


def flow_of(op: Op) -> Flow:
    fields = {each.name: each for each in op.fields}
    operands = [each for each in op.of("operand") if not each.constraint.fixed]

    def related(tie: str) -> list[tuple[str, ...]]:
        return [(first, second) for each, first, second in op.relations if each == tie]

    same = [*op.same_types, *(pair for pair in related("same") if not _is_list(fields[pair[1]]))]
    alike = [pair for pair in related("same_element") if all(_is_shaped(fields[name]) for name in pair)]
    types, elements, shapes = _leaders(same), _leaders([*same, *alike]), _leaders([*same, *related("bool")])
    how, source, results = _origin(op, operands, types, elements)
    parts = {
        whole: fields[part]
        for whole, part in related("element")
        if fields[whole] in operands and fields[part] in operands and (how, source) != ("element", fields[whole])
    }
    # An operand that shows its element to a part has no room to show it to its peers.
    compared = [*(each for each in operands if each.name not in parts), *parts.values()]
    sole = op.sole_result
    # No annotation stands for a dialect's type.
    is_open = sole and not sole.constraint.fixed and not tags.taken_type(sole.constraint.predicate)
    stated = sole if is_open and how in (None, "same_element", "members") else None
    by_element, by_shape, by_type = (_shared(compared, leaders) for leaders in (elements, shapes, types))
    whole = {
        name: leader
        for name, leader in by_type.items()
        if _group(by_type, name) == _group(by_element, name) == _group(by_shape, name)
        and _group(by_type, name).isdisjoint(each.name for each in parts.values())
    }
    return Flow(
        how,
        source,
        results,
        stated,
        by_element,
        by_shape,
        whole,
        parts,
        frozenset(each.name for each in op.of("operand") if _takes_numbers(op, each)),
    )


def _origin(
    op: Op, operands: Sequence[Field], types: Mapping[str, str], elements: Mapping[str, str]
) -> tuple[How | None, Field | None, tuple[Field, ...]]:
    results, sole = op.of("result"), op.sole_result
    singles = [each for each in operands if each.arity == "single"]
    if "one_output" in op.traits:
        return "output", op.of("operand")[-1], tuple(results)
    for source in singles:
        is_optional = [each.arity for each in results] == ["optional"]
        if is_optional and {"tensor", "memref"} <= {*source.constraint.kinds} and _together(types, results[0], source):
            return "output", source, tuple(results)
    for source in filter(None, (op.kind_source, *singles)):
        if same := [each for each in results if _together(types, each, source) and not _is_list(each)]:
            return "same", source, tuple(same)
    for source in operands:
        if len(results) == 1 and ("same", source.name, results[0].name) in op.relations and _is_list(results[0]):
            return "outputs", source, tuple(results)
    if sole is None or sole.constraint.fixed:
        return None, None, ()
    for source in singles:
        if ("element", source.name, sole.name) in op.relations:
            return "element", source, (sole,)
        if ("bool", source.name, sole.name) in op.relations and len(sole.constraint.kinds) > 1:
            return "bool", source, (sole,)
    # A result that must be stated is as precise as its statement.
    for source in operands if op.infer_result or not sole.required else ():
        if source.required and _together(elements, sole, source):
            return "same_element", source, (sole,)
        if source.required and ("element", sole.name, source.name) in op.relations:
            return "members", source, (sole,)
    return None, None, ()


def _takes_numbers(op: Op, operand: Field) -> bool:
    kinds = set(operand.constraint.kinds or (*SCALARS, *SHAPED))
    if len(op.of("operand")) == 1 and not operand.constraint.fixed:
        # Only a stated result can give the number a type.
        tied = any({operand.name, each.name} <= {*group} for each in op.of("result") for group in op.same_types)
        return tied and operand.arity == "single" and not kinds <= {"memref", "other"}
    if operand.constraint.fixed or any(operand.name in group for group in op.same_types):
        return not kinds <= {"memref", "other"}
    whole = element_source(op.name, operand.name)
    return any(each.name == whole for each in op.fields) and not kinds.isdisjoint(SCALARS)


def _is_list(field: Field) -> bool:
    return field.arity in ("variadic", "segments")


def _is_shaped(field: Field) -> bool:
    return bool(field.constraint.kinds) and set(field.constraint.kinds).isdisjoint(SCALARS)


def _leaders(groups: Iterable[Sequence[str]]) -> dict[str, str]:
    """For each name, one name that stands for all that the groups join it to."""
    leaders: dict[str, str] = {}
    for group in groups:
        joined = {leaders.setdefault(name, name) for name in group}
        leaders = {name: leaders[group[0]] if leader in joined else leader for name, leader in leaders.items()}
    return leaders


def _together(leaders: Mapping[str, str], first: Field, second: Field) -> bool:
    return leaders.get(first.name, first.name) == leaders.get(second.name, second.name)


def _shared(mentions: Sequence[Field], leaders: Mapping[str, str]) -> dict[str, str]:
    """The groups that a signature would mention more than once."""
    groups = [(each.name, leaders.get(each.name, each.name)) for each in mentions]
    counts = Counter(leader for _, leader in groups)
    return {name: leader for name, leader in groups if counts[leader] > 1}


def _group(leaders: Mapping[str, str], name: str) -> set[str]:
    return {each for each, leader in leaders.items() if leader == leaders.get(name)}
