"""The results of affine maps, as plain data.

They are read from the printed map, since the bindings' classes for expressions differ between versions.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from opbuild._host.bindings import ir
from opbuild.dialects import arith
from opbuild.jit import _sizes
from opbuild.jit._sizes import Size


class Subscript(NamedTuple):
    """An expression in the variables d0, d1 and so on."""

    text: str
    terms: tuple[tuple[int, int], ...] | None
    """Each variable with its coefficient, if the expression is linear."""
    constant: int

    @property
    def variable(self) -> int | None:
        """The variable that it is, if it is nothing more."""
        return int(self.text[1:]) if self.text[1:].isdigit() and self.text[0] == "d" else None

    @property
    def variables(self) -> set[int]:
        return set(map(int, re.findall(r"\bd(\d+)", self.text)))

    @property
    def is_computed(self) -> bool:
        """Whether it is more than a variable or a number."""
        return self.variable is None and bool(self.variables)

    def substituted(self, replacements: Sequence[Subscript]) -> Subscript:
        if self.variable is not None:
            return replacements[self.variable]
        return subscript(re.sub(r"\bd(\d+)", lambda found: f"({replacements[int(found[1])].text})", self.text))

    def at(self, values: Sequence[Size], on_divisor: Callable[[ir.Value], None] = lambda _: None) -> Size:
        """Its value. Each divisor that isn't a constant is shown to `on_divisor` before it is used."""
        if self.terms is not None:
            products = (_sizes.multiply(values[variable], coefficient) for variable, coefficient in self.terms)
            return _sizes.add(_sizes.total(products), self.constant)

        def value(node: ast.expr) -> ir.Value:
            if isinstance(node, ast.Name):
                return _sizes.index(values[int(node.id[1:])])
            if isinstance(node, ast.UnaryOp):
                return arith.subi(_sizes.index(0), value(node.operand))
            if not isinstance(node, ast.BinOp):
                return _sizes.index(ast.literal_eval(node))
            left, right = value(node.left), value(node.right)
            if isinstance(node.op, ast.FloorDiv | ast.MatMult | ast.Mod):
                on_divisor(right)
            return _OPERATORS[type(node.op)](left, right)

        return value(_tree(self.text))


Map: TypeAlias = tuple[Subscript, ...]

_OPERATORS: dict[type[ast.operator], Callable[[ir.Value, ir.Value], ir.Value]] = {
    ast.Add: lambda left, right: arith.addi(left, right),
    ast.Sub: lambda left, right: arith.subi(left, right),
    ast.Mult: lambda left, right: arith.muli(left, right),
    ast.FloorDiv: lambda left, right: arith.floordivsi(left, right),
    ast.MatMult: lambda left, right: arith.ceildivsi(left, right),
    ast.Mod: lambda left, right: arith.subi(left, arith.muli(arith.floordivsi(left, right), right)),
}
_CONSTANT = -1


def _tree(text: str) -> ast.expr:
    """Python has operators of the same precedence, if `@` stands for ceildiv."""
    return ast.parse(text.replace("floordiv", "//").replace("ceildiv", "@").replace("mod", "%"), mode="eval").body


def _linear(node: ast.expr) -> dict[int, int] | None:
    if isinstance(node, ast.Name):
        return {int(node.id[1:]): 1}
    if isinstance(node, ast.UnaryOp):
        return _linear(ast.BinOp(ast.Constant(0), ast.Sub(), node.operand))
    if not isinstance(node, ast.BinOp):
        return {_CONSTANT: ast.literal_eval(node)}
    left, right = _linear(node.left), _linear(node.right)
    if left is None or right is None:
        return None
    if isinstance(node.op, ast.Add | ast.Sub):
        sign = 1 if isinstance(node.op, ast.Add) else -1
        return {key: left.get(key, 0) + sign * right.get(key, 0) for key in left | right}
    if isinstance(node.op, ast.Mult) and list(right) == [_CONSTANT]:
        return {key: each * right[_CONSTANT] for key, each in left.items()}
    return None


@lru_cache(maxsize=1024)
def subscript(text: str) -> Subscript:
    if (linear := _linear(_tree(text))) is None:
        return Subscript(text, None, 0)
    constant = linear.pop(_CONSTANT, 0)
    return Subscript(text, tuple(item for item in linear.items() if item[1]), constant)


def plain(variables: Iterable[int]) -> Map:
    return tuple(subscript(f"d{each}") for each in variables)


@lru_cache(maxsize=1024)
def _parsed(text: str) -> tuple[int, Map]:
    head, body = re.split(r" (?:->|:) ", text[text.index("(") :].removesuffix(">"), maxsplit=1)
    dimensions = head.count("d")
    body = re.sub(r"\bs(\d+)", lambda found: f"d{dimensions + int(found[1])}", re.sub(r" [>=]= 0", "", body[1:-1]))
    return dimensions + head.count("s"), tuple(subscript(each) for each in body.split(", ") if each)


def read(attribute: ir.Attribute | ir.AffineMap) -> tuple[int, Map]:
    """An affine map's or set's number of variables, and its expressions. Symbols are numbered after dimensions."""
    return _parsed(str(attribute))


def attribute(count: int, map: Map) -> ir.AffineMapAttr:
    variables, results = ", ".join(f"d{each}" for each in range(count)), ", ".join(each.text for each in map)
    return ir.AffineMapAttr(ir.Attribute.parse(f"affine_map<({variables}) -> ({results})>"))
