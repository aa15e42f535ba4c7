"""The variables of a file that are assigned only once, so that each still holds what it was given."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from mypy import nodes
from mypy.server.subexpr import get_subexpressions

# The attributes under which mypy's statements hold others. Its own traverser is compiled, and can't be subclassed.
_NESTING = ("defs", "body", "else_body", "handlers", "finally_body", "bodies", "func", "items", "impl")


class Assigned(NamedTuple):
    value: nodes.Expression
    members: slice | int | None = None
    """Which of the value's members the variable got, if it was unpacked."""


class Variables(NamedTuple):
    assigned: dict[nodes.SymbolNode | None, Assigned]
    taken_apart: set[nodes.Expression]
    """The expressions that are unpacked or indexed at once, and so are never seen whole."""


def statements(node: object) -> Iterator[nodes.Statement]:
    if isinstance(node, list):
        for member in node:
            yield from statements(member)
    elif isinstance(node, nodes.Statement):
        yield node
        yield from statements([getattr(node, name, None) for name in _NESTING])


_latest: list[tuple[list[nodes.Statement], Variables]] = []


def of(file: nodes.MypyFile) -> Variables:
    """mypy checks one file at a time."""
    if not _latest or _latest[0][0] is not file.defs:
        _latest[:] = [(file.defs, _scanned(file))]
    return _latest[0][1]


def _scanned(file: nodes.MypyFile) -> Variables:
    assigned: dict[nodes.SymbolNode | None, Assigned] = {}
    targets: list[nodes.Expression | None] = []
    taken_apart: set[nodes.Expression] = set()
    for each in statements(file.defs):
        if isinstance(each, nodes.AssignmentStmt):
            targets += each.lvalues
            for target in each.lvalues:
                assigned.update(_defined(target, each.rvalue))
            if all(isinstance(target, nodes.TupleExpr | nodes.ListExpr) for target in each.lvalues):
                taken_apart.add(each.rvalue)
        elif isinstance(each, nodes.WithStmt):
            targets += each.target
        elif isinstance(each, nodes.OperatorAssignmentStmt | nodes.ForStmt | nodes.DelStmt):
            targets.append(next(getattr(each, name) for name in ("lvalue", "index", "expr") if hasattr(each, name)))
    for expression in get_subexpressions(file):
        if isinstance(expression, nodes.AssignmentExpr):
            targets.append(expression.target)
        elif isinstance(expression, nodes.MemberExpr):
            targets.append(expression.expr)  # A list's method may change it.
        elif isinstance(expression, nodes.IndexExpr) and not isinstance(expression.index, nodes.SliceExpr):
            taken_apart.add(expression.base)
    changes = Counter(name.node for target in targets for name in _names(target))
    return Variables({variable: given for variable, given in assigned.items() if changes[variable] == 1}, taken_apart)


def _defined(target: nodes.Expression, value: nodes.Expression) -> Iterator[tuple[nodes.SymbolNode | None, Assigned]]:
    if isinstance(target, nodes.NameExpr) and target.is_new_def:
        yield target.node, Assigned(value)
    elif isinstance(target, nodes.TupleExpr | nodes.ListExpr):
        count = len(target.items)
        star = next((place for place, each in enumerate(target.items) if isinstance(each, nodes.StarExpr)), count)
        if isinstance(value, nodes.TupleExpr) and len(value.items) == star == count:
            for each, given in zip(target.items, value.items, strict=True):
                yield from _defined(each, given)
            return
        for place, each in enumerate(target.items):
            name = each.expr if isinstance(each, nodes.StarExpr) else each
            if isinstance(name, nodes.NameExpr) and name.is_new_def:
                members = slice(star, star + 1 - count or None) if place == star else place - count * (place > star)
                yield name.node, Assigned(value, members)


def _names(target: nodes.Expression | None) -> Iterator[nodes.NameExpr]:
    if isinstance(target, nodes.NameExpr):
        yield target
    elif isinstance(target, nodes.TupleExpr | nodes.ListExpr):
        for each in target.items:
            yield from _names(each)
    elif isinstance(target, nodes.StarExpr | nodes.IndexExpr):
        yield from _names(target.expr if isinstance(target, nodes.StarExpr) else target.base)
