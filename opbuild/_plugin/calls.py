"""The fields of an op, as far as they are written in a call of its function or in a chain."""

from __future__ import annotations

from collections.abc import Callable
from operator import add, floordiv, mul, sub
from typing import TYPE_CHECKING, TypeAlias, cast

from mypy import nodes
from mypy.plugin import FunctionSigContext, MethodSigContext
from mypy.types import Instance, NoneType, TupleType, Type, UnpackType, get_proper_type

from opbuild._plugin.states import op_of, states_of
from opbuild._plugin.values import Seen, Unseen, annotated, carried, number, seen
from opbuild._shapes.sizes import DYNAMIC, LIMIT, OPEN, Named, Shape

if TYPE_CHECKING:
    from mypy.checker import TypeChecker

Argument: TypeAlias = nodes.Expression | Type
"""The members of a tuple in a variable have types, but no expressions."""

_ARITHMETIC: dict[str, Callable[[int, int], int]] = {"+": add, "-": sub, "*": mul, "//": floordiv}
_DIMS = ("opbuild.rules.tensor.functions.dim", "opbuild.rules.memref.functions.dim")
_CONSTANTS = ("opbuild.rules.arith.functions.constant", "opbuild.dialects.index.constant")
# The parameters that an override names differently from their fields.
_RENAMED = {"groups": "reassociation", "shape": "output_shape"}


class Call:
    """A list of sizes goes by its bare name, whether it was given as `sizes`, `mixed_sizes` or `static_sizes`.

    A method that has no way to say "open" raises `Unseen`.
    """

    def __init__(self, op: str, context: FunctionSigContext | MethodSigContext) -> None:
        self.op, self._checker = op, cast("TypeChecker", context.api)
        self._fields: dict[str, Argument] = {}
        self._spellings: dict[str, str] = {}
        self._is_whole = self._infers = False
        self.is_precise = False
        """Whether anything read so far came from an annotation. A program that has none gets nothing new."""

    @classmethod
    def of_function(cls, op: str, context: FunctionSigContext) -> Call:
        call = cls(op, context)
        if isinstance(written := context.context, nodes.CallExpr) and _is_plain(written):
            call._is_whole = True
            for name, expressions in zip(context.default_signature.arg_names, context.args, strict=True):
                if name and len(expressions) == 1:
                    call._fields[_RENAMED.get(name, name)] = expressions[0]
                elif name and expressions:
                    call._fields[name] = nodes.TupleExpr(expressions)
        return call

    @classmethod
    def of_chain(cls, context: MethodSigContext, receiver: Instance) -> Call:
        """The setters that stand before this `build()` in the same expression, and the operands of earlier ones."""
        builder = receiver.type
        call, link = cls(op_of(builder), context), context.context
        while isinstance(link, nodes.CallExpr) and isinstance(link.callee, nodes.MemberExpr):
            name = link.callee.name
            if not builder.has_readable_member(name) or not _is_plain(link):
                break
            call._infers |= name == "infer_result"
            if len(link.args) == 1 and not builder.has_readable_member(f"static_{name}"):
                bare = name.removeprefix("mixed_").removeprefix("static_")
                call._fields.setdefault(bare, link.args[0])
                call._spellings[bare] = name
            link = link.callee.expr
        if isinstance(link, nodes.CallExpr) and isinstance(start := link.callee, nodes.RefExpr):
            call._is_whole = start.node is builder or (isinstance(start, nodes.MemberExpr) and start.name == "builder")
        for name, state in states_of(receiver).items():
            if seen(state).is_precise:
                call._fields.setdefault(name, state)
        return call

    def type_of(self, argument: Argument) -> Type:
        """An argument's own type, with no hint from its parameter. mypy reports its errors when it gets there."""
        if isinstance(argument, Type):
            return argument
        with self._checker.msg.filter_errors(filter_revealed_type=True), self._checker.local_type_map:
            return self._checker.get_expression_type(argument)

    def lacks(self, name: str) -> bool:
        """Whether a field is surely not given."""
        if name not in self._fields:
            return self._is_whole or (name == "result" and self._infers)
        return isinstance(get_proper_type(self.type_of(self._fields[name])), NoneType)

    def spelling(self, name: str) -> str:
        """A list of sizes' name in the runtime's errors."""
        return self._spellings.get(name, f"mixed_{name}")

    def argument(self, name: str) -> Argument:
        if name not in self._fields:
            raise Unseen
        return self._fields[name]

    def members(self, argument: Argument) -> list[Argument]:
        if isinstance(argument, nodes.ListExpr | nodes.TupleExpr):
            if any(isinstance(item, nodes.StarExpr) for item in argument.items):
                raise Unseen
            return list(argument.items)
        type = get_proper_type(self.type_of(argument))
        if not isinstance(type, TupleType) or any(isinstance(item, UnpackType) for item in type.items):
            raise Unseen
        return list(type.items)

    def value(self, argument: Argument) -> Seen:
        value = seen(self.type_of(argument))
        self.is_precise |= value.is_precise
        return value

    def operand(self, name: str) -> Seen:
        given = self._fields.get(name)
        # Checking a body once more at each level of nesting would take exponential time.
        return Seen() if given is None or isinstance(given, nodes.LambdaExpr) else self.value(given)

    def operands(self, name: str) -> list[Seen]:
        return list(map(self.value, self.members(self.argument(name))))

    def annotation(self, name: str) -> Type | None:
        """The value type that a field states, if it is given as `F32` or the like."""
        stated = annotated(self.type_of(self._fields[name])) if name in self._fields else None
        self.is_precise |= stated is not None
        return stated

    def integer(self, argument: Argument) -> int:
        """A literal, a `Final` constant, or arithmetic on them."""
        if isinstance(argument, nodes.OpExpr) and argument.op in _ARITHMETIC:
            left, right = self.integer(argument.left), self.integer(argument.right)
            found = _ARITHMETIC[argument.op](left, right) if right or argument.op != "//" else None
        else:
            found = number(self.type_of(argument))
        if found is None or abs(found) >= LIMIT:
            raise Unseen
        return found

    def flag(self, name: str) -> bool:
        given = self.argument(name)
        if not isinstance(given, nodes.NameExpr) or given.fullname not in ("builtins.True", "builtins.False"):
            raise Unseen
        return given.fullname == "builtins.True"

    def integers(self, argument: Argument) -> list[int]:
        return list(map(self.integer, self.members(argument)))

    def sizes(self, name: str, count: int | None = None) -> Shape:
        """A list of integers and index values. If it can't be seen, `count` says how many sizes are open."""
        try:
            return list(map(self.size, self.members(self.argument(name))))
        except Unseen:
            if count is None:
                raise
            return [OPEN] * count

    def size(self, argument: Argument) -> int:
        try:
            return self.integer(argument)
        except Unseen:
            if not isinstance(type := get_proper_type(self.type_of(argument)), Instance) or carried(type) is None:
                return OPEN
        try:
            return self._measured(argument)
        except Unseen:
            return DYNAMIC

    def _measured(self, argument: Argument) -> int:
        """The named size that a `tensor.dim` of a constant index reads."""
        source, index = _leading(argument, _DIMS, "source", "index")
        if isinstance(index, nodes.CallExpr):
            (index,) = _leading(index, _CONSTANTS, "value")
        shape, dimension = seen(self.type_of(source)).shape, self.integer(index)
        return shape[dimension] if 0 <= dimension < len(shape) and isinstance(shape[dimension], Named) else DYNAMIC


def _is_plain(call: nodes.CallExpr) -> bool:
    return not any(kind.is_star() for kind in call.arg_kinds)


def _leading(call: Argument, functions: tuple[str, ...], *names: str) -> list[nodes.Expression]:
    """The first arguments in a call of one of these functions, whether given by position or by keyword."""
    if not (isinstance(call, nodes.CallExpr) and isinstance(call.callee, nodes.RefExpr) and _is_plain(call)):
        raise Unseen
    given = dict(zip(names, call.args[: call.arg_names.count(None)], strict=False))
    given |= {name: each for name, each in zip(call.arg_names, call.args, strict=True) if name}
    if call.callee.fullname not in functions or not given.keys() >= {*names}:
        raise Unseen
    return [given[name] for name in names]
