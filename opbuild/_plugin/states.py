"""Words typestate errors as the runtime does, and reports chains that are never built."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

from mypy import nodes
from mypy.erasetype import erase_typevars
from mypy.errorcodes import ErrorCode
from mypy.plugin import AttributeContext, FunctionContext, MethodContext, MethodSigContext
from mypy.subtypes import find_member, is_subtype
from mypy.types import CallableType, Instance, Type, get_proper_type

from opbuild._plugin import variables
from opbuild._plugin.dimensions import literal
from opbuild._plugin.values import members_of

if TYPE_CHECKING:
    from mypy.checker import TypeChecker

_STATE = ErrorCode("opbuild-state", "Check that a builder's required fields are each set once", "opbuild")
_UNBUILT = ErrorCode("opbuild-unbuilt", "Check that a builder is not discarded", "opbuild")

_SET, _UNSET = "opbuild.Set", "opbuild.Unset"
_MISSING = "opbuild._static.states.MissingField"
_INVALID_SELF = re.compile(r'Invalid self argument "\w+Builder_*\[.*" with type ".*\b(Unset|Set)\[(Any|_)')
VIEW = "opbuild._api.view.View"
BUILDERS = (
    "opbuild._api.builder.Builder",
    "opbuild._api.untyped.UntypedBuilder",
    "opbuild._dialect_types.classes.DefinitionBuilder",
)


class Unbuilt:
    # The statements of the file being checked, and the expressions among them whose values are dropped.
    _statements: list[nodes.Statement] | None = None
    _dropped: frozenset[nodes.Expression] = frozenset()

    def report(self, call: MethodContext | FunctionContext) -> Type:
        returned = get_proper_type(call.default_return_type)
        if isinstance(returned, Instance) and any(map(returned.type.has_base, BUILDERS)):
            statements = cast("TypeChecker", call.api).tree.defs
            if statements is not self._statements:
                self._statements, self._dropped = statements, frozenset(_dropped_in(statements))
            if call.context in self._dropped:
                advice = "call build(), or keep the new builder that each setter returns"
                call.api.fail(
                    f"{op_of(returned.type)}: this chain is never built; {advice}", call.context, code=_UNBUILT
                )
        return call.default_return_type


def _dropped_in(statements: list[nodes.Statement]) -> Iterator[nodes.Expression]:
    """The expressions that stand alone as statements, or do so but for a `.build` that lacks its parentheses."""
    for each in variables.statements(statements):
        if isinstance(each, nodes.ExpressionStmt):
            is_uncalled = isinstance(each.expr, nodes.MemberExpr) and each.expr.name == "build"
            yield cast("nodes.MemberExpr", each.expr).expr if is_uncalled else each.expr


def is_restated(message: str) -> bool:
    """Whether an error of mypy's is one that `report_states` is about to give in plain words."""
    return _INVALID_SELF.match(message) is not None


def report_states(method: str, call: MethodSigContext) -> None:
    """Report a setter whose field is set, or a `build()` of format 1 or 2 that comes too soon."""
    builder = call.type
    if not isinstance(builder, Instance) or not (misfits := _misfits(builder, method)):
        return
    if method == "build":
        complaint = f"build() is missing {', '.join(misfits)}"
    else:
        name, state = next(iter(misfits.items()))
        complaint = f"{name} is already set" if _SET in _classes(state) else f"{name} may be set already"
    call.api.fail(f"{op_of(builder.type)}: {complaint}", call.context, code=_STATE)


def _misfits(builder: Instance, method: str) -> dict[str, Type]:
    """The fields whose states aren't those that a method's `self` wants."""
    definition = builder.type.get_method(method)
    if definition is None or not isinstance(definition.type, CallableType):
        return {}
    receiver = get_proper_type(definition.type.arg_types[0])
    if not isinstance(receiver, Instance) or receiver.type is not builder.type:
        return {}
    wanted = states_of(receiver)
    return {
        name: state for name, state in states_of(builder).items() if not is_subtype(state, erase_typevars(wanted[name]))
    }


def build_method(context: AttributeContext) -> Type:
    """A builder's `build` as an ordinary method, for the other hooks. All that the chain lacks is reported at once."""
    method = members_of(context.default_attr_type)[-1]
    if _MISSING in _classes(context.default_attr_type):
        # For a union of builders, mypy asks about each member but passes the whole.
        builders = [each for each in members_of(context.type) if isinstance(each, Instance)]
        lacking = [each for each in builders if _unset(each)]
        if not lacking:
            return context.default_attr_type
        complaint = f"build() is missing {', '.join(_unset(lacking[0]))}"
        context.api.fail(f"{op_of(lacking[0].type)}: {complaint}", context.context, code=_STATE)
    called = get_proper_type(find_member("__call__", method, method)) if isinstance(method, Instance) else method
    return called.with_name("build") if isinstance(called, CallableType) else context.default_attr_type


def _unset(builder: Instance) -> list[str]:
    return [name for name, state in states_of(builder).items() if _UNSET in _classes(state)]


def states_of(builder: Instance) -> dict[str, Type]:
    """Each required field's state, which carries what is known of an operand."""
    parameters = zip(builder.type.defn.type_vars, builder.args, strict=False)
    return {name: state for parameter, state in parameters if (name := _field(parameter.default))}


def same_types(builder: nodes.TypeInfo) -> list[list[str]]:
    """The groups of operands in a generated builder's `_same: Literal["lhs rhs"]`."""
    symbol = builder.get("_same")
    return [group.split() for group in (_text(symbol.type if symbol else None) or "").split(",")]


def _classes(state: Type) -> list[str]:
    return [member.type.fullname for member in members_of(state) if isinstance(member, Instance)]


def _field(unset: Type) -> str | None:
    """The name in `Unset[Literal["src"]]`."""
    unset = get_proper_type(unset)
    return _text(unset.args[0]) if isinstance(unset, Instance) and unset.args else None


def op_of(owner: nodes.TypeInfo) -> str:
    """The op of a generated builder, from its `_op: Literal["tensor.dim"]`, or of a view. Else the class's name."""
    start = owner.get("builder") if owner.has_base(VIEW) else None
    if start and isinstance(method := get_proper_type(start.type), CallableType):
        builder = get_proper_type(method.ret_type)
        return op_of(builder.type) if isinstance(builder, Instance) else owner.name
    symbol = owner.get("_op")
    return _text(symbol.type if symbol else None) or owner.name


def _text(type: Type | None) -> str | None:
    return text if isinstance(text := literal(type), str) else None
