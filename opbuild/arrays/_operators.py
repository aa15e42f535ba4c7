"""What the operators of values do. `opbuild._ops.operators` calls these."""

from __future__ import annotations

from opbuild._host.bindings import ir
from opbuild._ops.values import VALUES
from opbuild.arrays import _elementwise, _indexing
from opbuild.arrays._arguments import building
from opbuild.arrays._arithmetic import is_number
from opbuild.arrays._contracting import matmul


def is_operand(thing: object) -> bool:
    """Any other object gets its own say. A NumPy array counts, to be refused in plain words."""
    return isinstance(thing, VALUES) or is_number(thing) or hasattr(thing, "__array_ufunc__")


def binary(symbol: str, left: ir.Value, right: ir.Value) -> ir.Value:
    if symbol == "@":
        return matmul(left, right)
    with building(f"operator {symbol}"):
        return _elementwise.binary(symbol, left, right)


def unary(symbol: str, name: str, operand: ir.Value) -> ir.Value:
    with building(f"operator {symbol}"):
        return _elementwise.unary(name, operand)


def get(x: ir.Value, key: object) -> ir.Value:
    with building("indexing"):
        return _indexing.get(x, key)


def put(x: ir.Value, key: object, value: object) -> None:
    with building("indexing"):
        _indexing.put(x, key, value)
