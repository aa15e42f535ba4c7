"""Operands that must agree. mypy words a function's mismatch in terms of type variables, and misses a chain's."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from mypy.constraints import SUPERTYPE_OF, Constraint, infer_constraints
from mypy.solve import solve_constraints
from mypy.subtypes import is_subtype
from mypy.types import TupleType, Type, TypeVarLikeType, get_proper_type

from opbuild._plugin.calls import Call
from opbuild._plugin.values import Seen, carried
from opbuild._shapes.sizes import clash, conflict, refusal


@dataclass(frozen=True)
class Given:
    """An argument that fits its parameter."""

    name: str
    declared: Type
    type: Type

    @cached_property
    def constraints(self) -> list[Constraint]:
        return infer_constraints(self.declared, self.type, SUPERTYPE_OF)

    def fixes(self, variable: TypeVarLikeType) -> Type | None:
        lower = (each for each in self.constraints if each.type_var == variable.id and each.op == SUPERTYPE_OF)
        return next((each.target for each in lower), None)


def disagreement(arguments: Sequence[Given], spell: Callable[[Type], str]) -> str | None:
    """The complaint about the first two arguments that fix a type variable in different ways."""
    for first, second in combinations(arguments, 2):
        if unsolved := [each for each in _shared(first, second) if not _is_solved(each, first, second)]:
            return _worded(first, second, unsolved, spell)
    return None


def _shared(first: Given, second: Given) -> list[TypeVarLikeType]:
    variables = {each.type_var: each.origin_type_var for each in first.constraints}
    return [each for each in variables.values() if first.fixes(each) is not None and second.fixes(each) is not None]


def _is_solved(variable: TypeVarLikeType, first: Given, second: Given) -> bool:
    constraints = [each for each in (*first.constraints, *second.constraints) if each.type_var == variable.id]
    (solution,), _ = solve_constraints([variable], constraints)
    return solution is not None and is_subtype(solution, variable.upper_bound)


def _worded(first: Given, second: Given, unsolved: list[TypeVarLikeType], spell: Callable[[Type], str]) -> str:
    def whole(given: Given) -> str:
        return spell(carried(given.type) or given.type)

    def element(given: Given) -> str:
        value = carried(given.type)
        return spell(value.args[1]) if value and carried(value.args[1]) else whole(given)

    for part, container in ((first, second), (second, first)):
        if _shows_an_element(container, unsolved[0]):
            return f"{part.name} expects the element type of {container.name}, {element(container)}, got {whole(part)}"
    fixed, value = get_proper_type(first.fixes(unsolved[0])), carried(first.type)
    if len(_shared(first, second)) > 1 or value is None or fixed not in [*map(get_proper_type, value.args[1:])]:
        return f"{second.name} expects {whole(first)}, the type of {first.name}, got {whole(second)}"
    if isinstance(fixed, TupleType):
        return f"{second.name} expects the shape of {first.name}, {whole(first)}, got {whole(second)}"
    return f"{second.name} expects the element type of {first.name}, {element(first)}, got {element(second)}"


def _shows_an_element(operand: Given, variable: TypeVarLikeType) -> bool:
    """Whether a shaped operand fixes a variable as one of its elements would, as the memref of a store does."""
    element = carried(value.args[1]) if (value := carried(operand.type)) else None
    return element is not None and operand.fixes(variable) in element.args[1:]


def check_chain(call: Call, groups: list[list[str]]) -> None:
    """Refuse operands that can't be of one type. As in MLIR, a dynamic size may stand beside a static one."""
    for group in groups:
        for source, name in combinations(group, 2):
            if _contradict(expected := call.operand(source), got := call.operand(name)):
                raise refusal(call.op, name, f"expects {expected}, the type of {source}, got {got}")


def _contradict(one: Seen, other: Seen) -> bool:
    if not (one.is_precise and other.is_precise):
        return False
    if one.element_type != other.element_type or len({one.container, other.container} - {None}) > 1:
        return True
    if one.sizes is None or other.sizes is None:
        return False
    pairs = zip(one.sizes, other.sizes, strict=False)
    return len(one.sizes) != len(other.sizes) or any(conflict(*pair) or clash(*pair) for pair in pairs)
