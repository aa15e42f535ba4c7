"""Dimensions that are made of others. Of the checkers, only the mypy plugin sees these classes."""

from typing import Generic, TypeVar

_A = TypeVar("_A")
_B = TypeVar("_B")


class Sum(Generic[_A, _B]):
    """A dimension whose size is the sum of two others: `Tensor[F32, Sum[Past, Seq], Literal[64]]`."""

    __module__ = "opbuild"


class Product(Generic[_A, _B]):
    """A dimension whose size is the product of two others: `Tensor[F32, Product[Batch, Seq], Literal[64]]`."""

    __module__ = "opbuild"
