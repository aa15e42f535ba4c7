"""The fields of an op, as far as they are written in a call of its function or in a chain."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from mypy import nodes
from mypy.plugin import CheckerPluginInterface, FunctionSigContext, MethodSigContext
from mypy.types import Instance, LiteralType, NoneType, Type, flatten_nested_unions, get_proper_type

from opbuild._plugin.dimensions import Lookup, literal
from opbuild._plugin.measures import Argument, Measures, is_plain
from opbuild._plugin.states import op_of, states_of
from opbuild._plugin.values import Seen, Unseen, annotated, base_of, carried, seen
from opbuild._shapes.algebra import OPEN, is_named
from opbuild._shapes.sizes import Shape

if TYPE_CHECKING:
    from mypy.checker import TypeChecker

# The parameters that an override names differently from their fields.
_RENAMED = {"groups": "reassociation", "shape": "output_shape"}


class Call:
    """A list of sizes goes by its bare name, whether it was given as `sizes`, `mixed_sizes` or `static_sizes`.

    A method that has no way to say "open" raises `Unseen`.
    """

    def __init__(self, op: str, context: FunctionSigContext | MethodSigContext) -> None:
        self.op, self._written = op, context.context
        self._measures = Measures(cast("TypeChecker", context.api))
        # mypy has just checked an operator's operand. In a lambda it keeps no cache, and each check is paid in full.
        if isinstance(written := context.context, nodes.OpExpr):
            self._measures.recall(written.right)
        self._fields: dict[str, Argument] = {}
        self._spellings: dict[str, str] = {}
        self._is_whole = self._infers = False
        self.is_precise = False
        """Whether anything read so far came from an annotation. A program that has none gets nothing new."""

    @classmethod
    def of_function(cls, op: str, context: FunctionSigContext | MethodSigContext) -> Call:
        call = cls(op, context)
        if isinstance(written := context.context, nodes.CallExpr) and is_plain(written):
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
            if not builder.has_readable_member(name) or not is_plain(link):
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
        return self._measures.type_of(argument)

    def omits(self, name: str) -> bool:
        """Whether a parameter is surely left to its default."""
        return self._is_whole and name not in self._fields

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
        return self._measures.members(argument)

    def positional(self) -> list[Argument]:
        """All the arguments, if none has a keyword."""
        written = self._written
        if not isinstance(written, nodes.CallExpr) or any(kind.is_named(star=True) for kind in written.arg_kinds):
            raise Unseen
        pairs = zip(written.args, written.arg_kinds, strict=True)
        return [member for each, kind in pairs for member in (self.members(each) if kind.is_star() else [each])]

    def item(self, argument: Argument) -> Seen:
        """What all the members of a list are."""
        if (listed := base_of(self.type_of(argument), "typing.Sequence")) is None:
            raise Unseen
        return self.value(listed.args[0])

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
        return self._measures.integer(argument)

    def flag(self, name: str) -> bool:
        if not isinstance(value := literal(self.type_of(self.argument(name))), bool):
            raise Unseen
        return value

    def integers(self, argument: Argument) -> list[int]:
        return list(map(self.integer, self.members(argument)))

    def sizes(self, name: str, count: int | None = None) -> Shape:
        """A list of integers and index values. If it can't be seen, `count` says how many sizes are open."""
        try:
            return list(map(self._noted, self._measures.sizes(self.argument(name))))
        except Unseen:
            if count is None:
                raise
            return [OPEN] * count

    def size(self, argument: Argument) -> int:
        return self._noted(self._measures.size(argument))

    def _noted(self, size: int) -> int:
        self.is_precise |= is_named(size)
        return size

    def is_size(self, argument: Argument) -> bool:
        """Whether it is an int or an index value, and so no list of them."""
        return all(map(_is_size, flatten_nested_unions([self.type_of(argument)])))


def _is_size(type: Type) -> bool:
    if (value := carried(type)) is not None:
        return isinstance(kind := get_proper_type(value.args[0]), Instance) and kind.type.name == "IndexType"
    type = get_proper_type(type)
    type = type.fallback if isinstance(type, LiteralType) else type
    return isinstance(type, Instance) and type.type.has_base("builtins.int") and type.type.name != "bool"


def lookup_in(api: CheckerPluginInterface) -> Lookup:
    def lookup(name: str, arguments: list[Type]) -> Instance:
        module, _, member = name.rpartition(".")
        return Instance(cast("nodes.TypeInfo", cast("TypeChecker", api).modules[module].names[member].node), arguments)

    return lookup
