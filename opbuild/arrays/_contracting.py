"""Sums of products: `matmul` and `einsum`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, TypeVar, overload

from opbuild._errors import Mismatch
from opbuild._host.bindings import ir
from opbuild._ops.values import wrong
from opbuild._shapes import contractions
from opbuild._shapes.arrays import is_one
from opbuild.arrays._arguments import E, Given, Made, building, element_of, shape_of
from opbuild.arrays._arithmetic import accumulator, added, converted, kind_of, op_for, reinterpreted, scalar, signless
from opbuild.arrays._creating import filled
from opbuild.arrays._extents import array_of, empty, with_shape
from opbuild.arrays._loops import broadcast, generic
from opbuild.arrays._mapping import with_element
from opbuild.arrays._reshaping import permuted
from opbuild.dialects import linalg

_M = TypeVar("_M")
_K = TypeVar("_K")
_N = TypeVar("_N")

# By the loops of the operands and then of the result, numbered as in the result, with the summed ones last.
_NAMED: dict[str, Callable[..., Any]] = {
    "0,0->": linalg.dot,
    "01,1->0": linalg.matvec,
    "1,10->0": linalg.vecmat,
    "02,21->01": linalg.matmul,
    "012,02->01": linalg.batch_matvec,
    "02,021->01": linalg.batch_vecmat,
    "013,032->012": linalg.batch_matmul,
}


@overload
def matmul(a: Given[E, tuple[_M, _K]], b: Given[E, tuple[_K, _N]]) -> Made[E, tuple[_M, _N]]: ...
@overload
def matmul(a: Given[E], b: Given[E]) -> Made[E]: ...
def matmul(a: object, b: object) -> Made:
    """The matrix product over the last two axes, with the others broadcast. A vector counts as a row, or a column."""
    with building("arrays.matmul"):
        left, right = array_of(a, "a"), array_of(b, "b")
        found, tensors = contractions.matmul(left, right), [left.value, right.value]
        if is_one(found.extents[-1]):
            # A summed size of 1 doesn't broadcast, so a dynamic one beside it is 1 too.
            tensors = [
                with_shape(x, [1 if loop == found.rank else size for loop, size in zip(own, shape_of(x), strict=True)])
                for x, own in zip(tensors, found.loops, strict=True)
            ]
        return _contract(tensors, found)


def einsum(subscripts: str, *operands: Given[E]) -> Made[E]:
    """The sum of products that subscripts such as "bij,bjk->bik" describe. They may have `...`, and may lack `->`."""
    with building("arrays.einsum"):
        if not isinstance(subscripts, str):
            raise Mismatch(f"subscripts {wrong('a str', subscripts)}")
        given = [array_of(each, f"operands[{position}]") for position, each in enumerate(operands)]
        return _contract([each.value for each in given], contractions.einsum(subscripts, given))


def _contract(tensors: Sequence[ir.Value], found: contractions.Contraction) -> ir.Value:
    element, count, kept = element_of(tensors[0]), len(found.extents), range(found.rank)
    if len(tensors) == 1 and len(found.loops[0]) == found.rank:
        return permuted(tensors[0], [found.loops[0].index(loop) for loop in kept])
    plain, kind = signless(element), kind_of(element)
    inputs = [
        broadcast(reinterpreted(x, plain), own, found.extents) for x, own in zip(tensors, found.loops, strict=True)
    ]
    wide = accumulator(element) if count > found.rank else plain

    def product(*factors: ir.Value) -> ir.Value:
        return reduce(op_for("*", kind), [converted(each, plain, wide) for each in factors])

    if count == found.rank:
        output = empty(found.shape, plain)
        return reinterpreted(generic(count, inputs, (output, kept), lambda *each: product(*each[:-1])), element)
    output = filled(found.shape, scalar(0, wide, "zero"))
    terms = ["".join(map(str, own)) for _, own in (*inputs, (output, kept))]
    # MLIR writes a named op's body, and has none for index.
    if (named := _NAMED.get(f"{','.join(terms[:-1])}->{terms[-1]}")) and kind != "index":
        return with_element(named([x for x, _ in inputs], [output]), element)
    return with_element(
        generic(count, inputs, (output, kept), lambda *each: added(each[-1], product(*each[:-1]))), element
    )
