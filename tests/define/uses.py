"""Uses of a dialect's classes. Each line that a checker must reject says so, and it must accept the others."""

from typing import Literal, assert_type

import opbuild
from opbuild import F32, I32, Index, Tensor, ir, types
from tests.define.kit import Add, Cast, Constant, Layout, Many, Negate, Product, Repeat, Residue, Rounding, Settings


def uses(x: ir.Value, n: I32, f: F32, i: Index, a: Tensor[F32, Literal[2], Literal[3]]) -> None:
    assert_type(Constant(1).result, I32)
    assert_type(Add(f, f).result, F32)
    assert_type(Negate(x, "note", loc=None).note, str | None)
    assert_type(Repeat(i, i, [n], lambda step, total: total).body, ir.Region)
    assert_type(Many([n], outputs=[I32]).outputs, list[I32])
    assert_type(Residue(7).modulus, int)
    Cast(a, Residue(7).type)
    Cast(n, types.f32())
    Settings(Rounding.UP, Layout([1], Residue(2)), mode="valid")
    if inner := opbuild.producer(x, Negate):
        assert_type(inner.input, ir.Value)

    Negate()  # rejected
    Cast(n)  # rejected
    Many([n])  # rejected
    Negate(x, notes="misspelt")  # rejected
    Negate(x).inputs  # rejected  # noqa: B018
    Negate(Residue(7).type)  # rejected
    Cast(f, F32)  # rejected
    Cast(n, x)  # rejected
    Constant("1")  # rejected
    Constant(1, F32)  # rejected
    Many([f], outputs=[])  # rejected
    Settings("up")  # rejected
    Settings(Rounding.UP, mode="full")  # rejected
    Residue("7")  # rejected


def shapes(
    a: Tensor[F32, Literal[2], Literal[3]], b: Tensor[F32, Literal[3], Literal[4]], flat: Tensor[F32, Literal[3]]
) -> None:
    assert_type(Product(a, b).result, Tensor[F32, Literal[2], Literal[4]])
    Product(a, flat)  # rejected
    Product(b, a)  # rejected
