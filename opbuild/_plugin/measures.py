"""Works out the sizes that expressions such as `tensor.dim(x, 0) + 1` and `arrays.sizes(x)[:-1]` stand for."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from mypy import nodes
from mypy.server.subexpr import get_subexpressions
from mypy.types import Instance, TupleType, Type, UnpackType, get_proper_type

from opbuild._plugin import variables
from opbuild._plugin.dimensions import number, size_of
from opbuild._plugin.values import Unseen, carried, seen
from opbuild._shapes import algebra
from opbuild._shapes.algebra import DYNAMIC, OPEN, Symbolic, is_named, is_static
from opbuild._shapes.sizes import LIMIT, Shape

if TYPE_CHECKING:
    from mypy.checker import TypeChecker

Argument: TypeAlias = nodes.Expression | Type
"""The members of a tuple in a variable have types, but no expressions."""

SIZES = "opbuild.arrays._extents.sizes"
_DIMS = ("opbuild.rules.tensor.functions.dim", "opbuild.rules.memref.functions.dim")
_CONSTANTS = ("opbuild.rules.arith.functions.constant", "opbuild.dialects.index.constant")
_DEPTH = 16  # of the variables that a size is followed through


def _floor_divide(whole: int, part: int) -> int:
    if is_static(whole) and is_static(part) and part:
        return whole // part
    return OPEN if (quotient := algebra.divide(whole, part)) is None else quotient


_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": algebra.add,
    "-": algebra.subtract,
    "*": algebra.multiply,
    "//": _floor_divide,
}
_OPS = {
    f"opbuild.dialects.{name}": symbol
    for symbol, names in {
        "+": "arith.addi index.add",
        "-": "arith.subi index.sub",
        "*": "arith.muli index.mul",
        "//": "arith.divsi arith.divui arith.floordivsi index.divs index.divu",
    }.items()
    for name in names.split()
}


class Measures:
    def __init__(self, checker: TypeChecker, depth: int = 0) -> None:
        self._checker, self._depth = checker, depth
        self._types: dict[nodes.Expression, Type] = {}

    def type_of(self, argument: Argument) -> Type:
        """An argument's own type, with no hint from its parameter. mypy reports its errors when it gets there."""
        if isinstance(argument, Type):
            return argument
        # What a variable was given is read as it was then, since the names in it may have other types by now.
        if self._depth:
            self.recall(argument)
        if argument not in self._types:
            with self._checker.msg.filter_errors(filter_revealed_type=True), self._checker.local_type_map:
                self._types[argument] = self._checker.get_expression_type(argument)
        return self._types[argument]

    def recall(self, expression: nodes.Expression) -> None:
        """Take the type that mypy last found for an expression."""
        if self._checker.has_type(expression):
            self._types[expression] = self._checker.lookup_type(expression)

    def size(self, argument: Argument) -> int:
        """Static only if it is surely an int, and OPEN unless it is surely that or an index value."""
        try:
            size = self._worked_out(argument)
        except Unseen:
            size = OPEN
        if size is not OPEN:
            return size if not is_static(size) or abs(size) < LIMIT else OPEN
        type = get_proper_type(self.type_of(argument))
        if (known := number(type)) is not None:
            return known if abs(known) < LIMIT else OPEN
        if is_named(named := size_of(type)):
            return named
        return DYNAMIC if isinstance(type, Instance) and carried(type) is not None else OPEN

    def integer(self, argument: Argument) -> int:
        if not is_static(size := self.size(argument)):
            raise Unseen
        return size

    def _worked_out(self, expression: Argument) -> int:
        if isinstance(expression, nodes.OpExpr) and expression.op in _OPERATORS:
            return _OPERATORS[expression.op](self.size(expression.left), self.size(expression.right))
        if isinstance(expression, nodes.UnaryExpr) and expression.op == "-":
            return algebra.multiply(-1, self.size(expression.expr))
        if isinstance(expression, nodes.IndexExpr):
            return _member(self.sizes(expression.base), self.integer(expression.index))
        if isinstance(expression, nodes.CallExpr):
            size = self._built(expression)
            return DYNAMIC if size is OPEN else algebra.add(Symbolic({}), size)
        earlier, (value, member) = self._assigned(expression)
        if isinstance(member, int):
            return _member(earlier.sizes(value), member)
        # A plain number in a variable that isn't Final is a setting, which may well stand for a named size.
        if member is None and any(isinstance(each, nodes.RefExpr) for each in get_subexpressions(value)):
            return earlier.size(value)
        raise Unseen

    def _built(self, call: nodes.CallExpr) -> int:
        """The size in the index value that a call builds."""
        name = call.callee.fullname if isinstance(call.callee, nodes.RefExpr) else ""
        if name in _DIMS:
            source, index = _leading(call, "source", "index")
            if not is_static(axis := algebra.settled(self.size(index))) or axis < 0:
                raise Unseen
            return _member(seen(self.type_of(source)).shape, axis)
        if name in _CONSTANTS:
            return self.integer(*_leading(call, "value"))
        if name in _OPS:
            return _OPERATORS[_OPS[name]](*map(self.size, _leading(call, "lhs", "rhs")))
        raise Unseen

    def sizes(self, argument: Argument) -> Shape:
        if isinstance(argument, nodes.ListExpr | nodes.TupleExpr):
            parts = (self.sizes(x.expr) if isinstance(x, nodes.StarExpr) else [self.size(x)] for x in argument.items)
            return [size for part in parts for size in part]
        if isinstance(argument, nodes.CallExpr) and getattr(argument.callee, "fullname", None) == SIZES:
            return seen(self.type_of(*_leading(argument, "x"))).shape
        if isinstance(argument, nodes.OpExpr) and argument.op == "+":
            return [*self.sizes(argument.left), *self.sizes(argument.right)]
        if isinstance(argument, nodes.IndexExpr) and isinstance(cut := argument.index, nodes.SliceExpr):
            ends = (cut.begin_index, cut.end_index, cut.stride)
            start, stop, step = (None if each is None else self.integer(each) for each in ends)
            return self.sizes(argument.base)[start : stop : step or None]
        try:
            return self._listed(argument)
        except Unseen:
            return list(map(self.size, self.members(argument)))

    def _listed(self, name: Argument) -> Shape:
        """The sizes in a variable. A list that was written out is usually there to be filled, so it stays open."""
        earlier, (value, members) = self._assigned(name)
        if isinstance(members, int) or (members is None and isinstance(value, nodes.ListExpr)):
            raise Unseen
        return earlier.sizes(value)[members or slice(None)]

    def _assigned(self, name: Argument) -> tuple[Measures, variables.Assigned]:
        if not isinstance(name, nodes.NameExpr) or self._depth >= _DEPTH:
            raise Unseen
        if (assigned := variables.of(self._checker.tree).assigned.get(name.node)) is None:
            raise Unseen
        return Measures(self._checker, self._depth + 1), assigned

    def members(self, argument: Argument) -> list[Argument]:
        if isinstance(argument, nodes.ListExpr | nodes.TupleExpr):
            parts = (self.members(each.expr) if isinstance(each, nodes.StarExpr) else [each] for each in argument.items)
            return [member for part in parts for member in part]
        type = get_proper_type(self.type_of(argument))
        if not isinstance(type, TupleType) or any(isinstance(item, UnpackType) for item in type.items):
            raise Unseen
        return list(type.items)


def _member(sizes: Shape, position: int) -> int:
    if not -len(sizes) <= position < len(sizes):
        raise Unseen
    return sizes[position]


def is_plain(call: nodes.CallExpr) -> bool:
    return not any(kind.is_star() for kind in call.arg_kinds)


def _leading(call: nodes.CallExpr, *names: str) -> list[nodes.Expression]:
    """A call's first arguments, whether given by position or by keyword."""
    given = dict(zip(names, call.args[: call.arg_names.count(None)], strict=False))
    given |= {name: each for name, each in zip(call.arg_names, call.args, strict=True) if name}
    if not is_plain(call) or not given.keys() >= {*names}:
        raise Unseen
    return [given[name] for name in names]
