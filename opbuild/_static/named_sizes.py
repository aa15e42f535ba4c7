"""The names that a function's annotations give to its parameters' dynamic sizes, while its body runs.

The IR has no place for them. They are kept so that sizes which the mypy plugin tells apart are told apart here too.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from opbuild._host.bindings import ir
from opbuild._shapes.sizes import Named, Shape

# The function's symbol, and the named sizes by parameter and by dimension.
_current: ContextVar[tuple[str, dict[int, Mapping[int, Named]]] | None] = ContextVar("names", default=None)


@contextmanager
def of_parameters(symbol: str, named: Mapping[int, Mapping[int, Named]]) -> Iterator[None]:
    distinct = {size.name for sizes in named.values() for size in sizes.values()}
    token = _current.set((symbol, dict(named)) if len(distinct) > 1 else None)
    try:
        yield
    finally:
        _current.reset(token)


def may_clash() -> bool:
    return _current.get() is not None


def shape_of(value: ir.Value) -> Shape:
    """A value's sizes, with any names that it has. Only a ranked tensor or a memref has any sizes."""
    shape = value.type.shape if isinstance(value.type, ir.RankedTensorType | ir.MemRefType) else []
    if (current := _current.get()) is None:
        return shape
    named = current[1].get(_position(value, current[0]), {})
    return [named.get(dimension, size) for dimension, size in enumerate(shape)]


def forget(value: ir.Value) -> None:
    """The value goes by other names as well from now on."""
    if (current := _current.get()) is not None:
        current[1].pop(_position(value, current[0]), None)


def _position(value: ir.Value, symbol: str) -> int:
    """Which of the function's parameters a value is, or -1."""
    if isinstance(block := value.owner, ir.Block):
        function = block.owner.operation
        is_entry = function.name == "func.func" and block == function.regions[0].blocks[0]
        if is_entry and ir.StringAttr(function.attributes["sym_name"]).value == symbol:
            return ir.BlockArgument(value).arg_number
    return -1
