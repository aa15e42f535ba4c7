"""Finds what is wrong with a call that mypy has rejected, and words it as the runtime would."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import TYPE_CHECKING

from mypy import errorcodes, nodes
from mypy.constraints import SUPERTYPE_OF, Constraint, infer_constraints
from mypy.erasetype import erase_typevars
from mypy.errorcodes import ErrorCode
from mypy.expandtype import expand_type
from mypy.maptype import map_instance_to_supertype
from mypy.messages import format_type_bare
from mypy.solve import solve_constraints
from mypy.subtypes import is_subtype
from mypy.types import (
    AnyType,
    CallableType,
    Instance,
    LiteralType,
    ProperType,
    TupleType,
    Type,
    TypeOfAny,
    TypeType,
    TypeVarType,
    UnpackType,
    get_proper_type,
)

from opbuild._plugin import ties
from opbuild._plugin.shapes import SHAPE
from opbuild._plugin.spelling import respelt
from opbuild._plugin.states import BUILDERS, VIEW, op_of
from opbuild._plugin.values import carried, members_of, seen

if TYPE_CHECKING:
    from mypy.checker import TypeChecker

# What a parameter is said to expect, by the first of these classes that it takes.
_NOUNS = {
    "a value": ("Value", "OneResult", "_Source", "_Container", "OneCarried"),
    "a list": ("Sequence", "list", "tuple", "ListOf"),
    "a type": ("Type", "TypeOfValue", "TypeOfElement", "TypeOf"),
    "a block": ("Block",),
    "a dict of attributes": ("Attributes",),
    "a number": ("float", "complex"),
    "an integer": ("int",),
    "a bool": ("bool",),
    "a string": ("str",),
}
_LONGEST_CONSTRAINT = 70


@dataclass(frozen=True)
class Attempt:
    """One signature of the callee, with the arguments that each parameter gets."""

    signature: CallableType
    arguments: Sequence[Sequence[nodes.Expression]]

    def given(self) -> Iterator[tuple[str, Type, nodes.Expression]]:
        parameters = zip(self.signature.arg_names, self.signature.arg_types, self.arguments, strict=True)
        for place, (name, declared, arguments) in enumerate(parameters):
            yield from ((name or f"argument {place}", declared, each) for each in arguments)


@dataclass(frozen=True)
class Finding:
    complaint: str
    code: ErrorCode = errorcodes.ARG_TYPE


@dataclass(frozen=True)
class Diagnosis:
    checker: TypeChecker
    call: nodes.CallExpr
    constraints: Mapping[str, str]

    def of(self, attempts: Sequence[Attempt]) -> Finding | None:
        """The first fault for the signature that has the fewest. None if one has none, or it can't be told."""
        faults = (list(self._faults(attempt)) for attempt in attempts if self._binding(attempt) is None)
        fewest = min(faults, key=len, default=None)
        if fewest is None:
            complaints = filter(None, map(self._binding, attempts))
            return Finding(min(complaints, key=len), errorcodes.CALL_ARG)
        return fewest[0] if fewest else None

    def of_result(self, expected: Type) -> Finding | None:
        given = self.type_of(self.call)
        if _fits(given, expected):
            return None
        return Finding(f"gives {self.spelt(given)}, where {self.spelt(erase_typevars(expected))} is expected")

    def has_faulty_argument(self) -> bool:
        """Whether mypy has an error for a part of an argument, wherever that goes."""
        with self.checker.msg.filter_errors() as watcher, self.checker.local_type_map:
            for argument in self.call.args:
                if not isinstance(argument, nodes.LambdaExpr):
                    self.checker.get_expression_type(argument)
        return watcher.has_new_errors()

    def type_of(self, expression: nodes.Expression) -> Type:
        with self.checker.msg.filter_errors(filter_revealed_type=True), self.checker.local_type_map:
            return self.checker.get_expression_type(expression)

    def spelt(self, type: Type) -> str:
        members = (respelt(format_type_bare(each, self.checker.options)) for each in members_of(type))
        return " | ".join(dict.fromkeys(members))

    def _binding(self, attempt: Attempt) -> str | None:
        """Why the arguments can't be matched to the parameters."""
        signature = attempt.signature
        kinds = {
            id(each): kind for kind, given in zip(signature.arg_kinds, attempt.arguments, strict=True) for each in given
        }
        for name, kind, argument in zip(self.call.arg_names, self.call.arg_kinds, self.call.args, strict=True):
            if id(argument) not in kinds or (kind == nodes.ARG_POS and kinds[id(argument)].is_named()):
                close = get_close_matches(name or "", list(filter(None, signature.arg_names)), 1)
                hint = f"; did you mean {close[0]}?" if close else ""
                return f"has no parameter {name}{hint}" if name else "got too many arguments"
        parameters = list(zip(signature.arg_names, signature.arg_kinds, map(len, attempt.arguments), strict=True))
        if twice := [name for name, kind, count in parameters if count > 1 and not kind.is_star()]:
            return f"{twice[0]} is given twice"
        missing = [name or "an argument" for name, kind, count in parameters if not count and kind.is_required()]
        return f"missing {', '.join(missing)}" if missing else None

    def _faults(self, attempt: Attempt) -> Iterator[Finding]:
        starred = {id(each) for each, kind in zip(self.call.args, self.call.arg_kinds, strict=True) if kind.is_star()}
        fitting: list[ties.Given] = []
        bodies = []
        for name, declared, argument in attempt.given():
            if id(argument) in starred:
                continue
            if _callable(declared) and _is_function(given := get_proper_type(self.type_of(argument))):
                bodies.append((name, declared, given))
            elif complaint := self._misfit(name, declared, argument):
                yield Finding(f"{name} {complaint}")
            else:
                fitting += [ties.Given(name, *pair) for pair in self._leaves(declared, argument)]
        if complaint := ties.disagreement(fitting, self.spelt):
            yield Finding(complaint, SHAPE)
            return
        known = [each for given in fitting for each in given.constraints]
        for name, declared, given in bodies:
            if complaint := self._body(_solved(declared, attempt.signature, known), given):
                yield Finding(f"{name} {complaint}")

    def _leaves(self, declared: Type, argument: nodes.Expression) -> Iterator[tuple[Type, Type]]:
        """The declared and the given type of an argument, or of each member of a list that is written out."""
        if (member := _member(declared)) is not None and _is_written_out(argument):
            for item in getattr(argument, "items", ()):
                yield from self._leaves(member, item)
        else:
            yield declared, self.type_of(argument)

    def _misfit(self, name: str, declared: Type, argument: nodes.Expression) -> str | None:
        given = self.type_of(argument)
        if (member := _member(declared)) is not None and _is_written_out(argument):
            misfits = (self._misfit(name, member, item) for item in getattr(argument, "items", ()))
            if complaint := next(filter(None, misfits), None):
                return complaint
        # A literal's type depends on where it goes, but a call's must not: mypy would blame that call's arguments.
        if _fits(given, declared) or (not isinstance(argument, nodes.CallExpr) and self._suits(argument, declared)):
            return None
        if member is not None and isinstance(listed := get_proper_type(given), Instance) and _member(listed):
            item = listed.args[0]
            if isinstance(get_proper_type(declared), TupleType) and _class(listed) == "tuple":
                return "expects a list or a tuple of known length"
            return f"expects {self._expected(name, member, item)}, got a list of {self._described(item)}"
        return f"expects {self._expected(name, declared, given)}, got {self._described(given)}"

    def _suits(self, argument: nodes.Expression, declared: Type) -> bool:
        with self.checker.msg.filter_errors() as watcher, self.checker.local_type_map:
            hinted = self.checker.get_expression_type(argument, erase_typevars(declared))
        return _fits(hinted, declared) and (_is_written_out(argument) or not watcher.has_new_errors())

    def _expected(self, name: str, declared: Type, given: Type) -> str:
        members = [each for member in members_of(declared) for each in members_of(_bound(member))]
        if enums := [each.type.name for each in members if isinstance(each, Instance) and each.type.is_enum]:
            keywords = [repr(each.value) for each in members if isinstance(each, LiteralType)]
            return " or ".join([f"a member of {enums[0]}", *keywords])
        classes = {"tuple" if isinstance(each, TupleType) else _class(each) for each in members}
        noun = next((noun for noun, names in _NOUNS.items() if not classes.isdisjoint(names)), None)
        if noun is None:
            return "a function" if _callable(declared) else self.spelt(erase_typevars(declared))
        if noun == "a value" and _is_number(given) and not classes.isdisjoint(("int", "float")):
            return "a value or an integer"
        is_of_that_sort = {"a value": _is_value, "a type": _is_type}.get(noun, lambda _: False)(given)
        if not is_of_that_sort:
            return noun
        constraint = self.constraints.get(name, "")
        limits = self._limits(next((each for each in members if _class(each) in _NOUNS[noun]), members[0]))
        if constraint and (len(constraint) <= _LONGEST_CONSTRAINT or limits == "ir.Value"):
            return textwrap.shorten(constraint, _LONGEST_CONSTRAINT, placeholder="...")
        return limits

    def _limits(self, declared: ProperType) -> str:
        """What a parameter's own type says of the values that it takes."""
        declared = get_proper_type(_bound(declared))
        if not isinstance(declared, Instance) or not declared.args:
            return self.spelt(declared)
        if declared.type.name in ("_Source", "_Untyped", "TypeOfValue"):
            return self._limits(get_proper_type(declared.args[0]))
        if carried(declared) is not None and not isinstance(get_proper_type(declared.args[1]), TypeVarType):
            return self.spelt(erase_typevars(declared))
        kinds, elements = (members_of(_bound(each)) for each in declared.args[:2])
        names = dict.fromkeys(respelt(f"Value[{_class(kind) or 'Any'}, Any, Any]") for kind in kinds)
        allowed = [self.spelt(each) for each in elements if carried(each) is not None]
        return " | ".join(names) + f" of {' | '.join(allowed)}" * bool(allowed and allowed != ["ir.Value"])

    def _described(self, given: Type) -> str:
        proper = get_proper_type(given)
        if isinstance(proper, Instance) and carried(proper) is None:
            if any(map(proper.type.has_base, BUILDERS)):
                return "a builder: call its build()"
            if proper.type.has_base(VIEW):
                return f"a view of {op_of(proper.type)}"
            if proper.last_known_value is not None and not proper.type.is_enum:
                return repr(proper.last_known_value.value)
        if isinstance(proper, Instance) and proper.type.name == "dict":
            return f"a dict of {self._described(proper.args[1])}"
        if _is_function(proper):
            return "a function"
        if (value := _typed(proper)) is not None:
            return f"the type {self.spelt(value)}" if seen(value).is_precise else "a type"
        return self.spelt(carried(proper) or proper)

    def _body(self, declared: Type, given: ProperType) -> str | None:
        wanted = _callable(declared)
        if wanted is None or not isinstance(given, CallableType):
            return None if _fits(given, declared) else f"expects another function, got {self.spelt(given)}"
        count = sum(kind == nodes.ARG_POS for kind in wanted.arg_kinds)
        is_open = wanted.is_ellipsis_args or wanted.is_var_arg
        if given.max_possible_positional_args() < count or (given.min_args > count and not is_open):
            names = ", ".join(filter(None, given.arg_names))
            return f"expects a function of {'at least ' * is_open}{count} block arguments, got one of ({names})"
        for name, own, passed in zip(given.arg_names, given.arg_types, wanted.arg_types[:count], strict=False):
            if not is_subtype(passed, erase_typevars(own)):
                return f"is given {self.spelt(passed)} for {name}, which is annotated as {self.spelt(own)}"
        if not is_open and not is_subtype(given, wanted.copy_modified(ret_type=AnyType(TypeOfAny.special_form))):
            return f"can't take ({', '.join(map(self.spelt, wanted.arg_types))})"
        returned = get_proper_type(erase_typevars(given.ret_type))
        if is_subtype(returned, wanted.ret_type):
            return None
        yielded = returned.items[0] if isinstance(returned, TupleType) and len(returned.items) == 1 else returned
        if _is_value(yielded):
            return f"must yield {self.spelt(members_of(wanted.ret_type)[0])}, got {self._described(yielded)}"
        return f"returned what can't be yielded: it expects values, got {self._described(returned)}"


def _class(type: ProperType) -> str | None:
    return type.type.name if isinstance(type, Instance) else None


def _bound(type: Type) -> Type:
    proper = get_proper_type(type)
    return proper.upper_bound if isinstance(proper, TypeVarType) else type


def _callable(declared: Type) -> CallableType | None:
    """The function that a parameter takes, if it takes one."""
    for each in members_of(declared):
        if isinstance(each, Instance) and each.type.is_protocol and (method := each.type.get_method("__call__")):
            if isinstance(method.type, CallableType):
                return method.type.copy_modified(arg_types=[], arg_kinds=[], arg_names=[])
        elif isinstance(each, CallableType):
            return each
    return None


def _member(declared: Type) -> Type | None:
    """What a parameter takes for each member of a list, if it takes one."""
    for each in (member for outer in members_of(declared) for member in members_of(_bound(outer))):
        if isinstance(each, TupleType) and len(each.items) == 1 and not isinstance(each.items[0], UnpackType):
            return each.items[0]
        if isinstance(each, Instance) and each.type.name in _NOUNS["a list"]:
            return each.args[0]
    return None


def _is_written_out(argument: nodes.Expression) -> bool:
    is_display = isinstance(argument, nodes.ListExpr | nodes.TupleExpr)
    return is_display and not any(isinstance(item, nodes.StarExpr) for item in getattr(argument, "items", ()))


def _fits(given: Type, declared: Type) -> bool:
    if not is_subtype(given, erase_typevars(declared)):
        return False
    lower = (each for each in infer_constraints(declared, given, SUPERTYPE_OF) if each.op == SUPERTYPE_OF)
    return all(is_subtype(each.target, each.origin_type_var.upper_bound) for each in lower)


def _solved(declared: Type, signature: CallableType, constraints: list[Constraint]) -> Type:
    """A parameter's type, with what the other arguments say of its type variables."""
    variables = [each for each in signature.variables if any(each.id == known.type_var for known in constraints)]
    solutions, _ = solve_constraints(variables, constraints)
    solved = {each.id: solution for each, solution in zip(variables, solutions, strict=True) if solution is not None}
    return erase_typevars(expand_type(declared, solved))


def _is_function(type: ProperType) -> bool:
    return isinstance(type, CallableType) and not type.is_type_obj()


def _is_value(type: Type) -> bool:
    return all(carried(each) is not None for each in members_of(type))


def _is_number(type: Type) -> bool:
    return all(_class(each) in ("int", "float", "complex") for each in members_of(type))


def _is_type(type: Type) -> bool:
    return _typed(get_proper_type(type)) is not None


def _typed(type: ProperType) -> Type | None:
    """For an `ir.Type` or an annotation, the static type of its values."""
    if isinstance(type, TypeType):
        return carried(type.item)
    if isinstance(type, CallableType):
        return carried(type.ret_type) if type.is_type_obj() else None
    first = members_of(type)[0]
    method = first.type.get_method("_value") if isinstance(first, Instance) else None
    if not isinstance(first, Instance) or method is None or not isinstance(method.type, CallableType):
        return None
    owner = map_instance_to_supertype(first, method.info)
    return owner.args[0] if owner.args else method.type.ret_type
