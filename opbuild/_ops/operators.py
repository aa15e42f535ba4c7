"""The operators of the values that opbuild hands out. This is the one link up to `opbuild.arrays`."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

from opbuild._shapes.operators import METHODS, UNARY


@cache
def _arrays() -> Any:
    return import_module("opbuild.arrays._operators")


class Operators:
    __slots__ = ()

    # Python would otherwise iterate by indexing, and NumPy would make an array of a value in `scalar * value`.
    __iter__ = __reversed__ = __array_ufunc__ = None

    def __getitem__(self, key: object) -> object:
        return _arrays().get(self, key)

    def __setitem__(self, key: object, value: object) -> None:
        _arrays().put(self, key, value)


def _binary(symbol: str, *, is_reflected: bool) -> Callable[[object, object], object]:
    def method(self: object, other: object, /) -> object:
        if not _arrays().is_operand(other):
            return NotImplemented
        return _arrays().binary(symbol, *((other, self) if is_reflected else (self, other)))

    return method


def _unary(symbol: str, operation: str) -> Callable[[object], object]:
    return lambda self: _arrays().unary(symbol, operation, self)


for _name, _symbol in {**METHODS, "matmul": "@"}.items():
    setattr(Operators, f"__{_name}__", _binary(_symbol, is_reflected=False))
    setattr(Operators, f"__r{_name}__", _binary(_symbol, is_reflected=True))
for _name, _meaning in UNARY.items():
    setattr(Operators, f"__{_name}__", _unary(*_meaning))
