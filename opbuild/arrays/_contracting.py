"""Sums of products: `matmul` and `einsum`."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, overload

from opbuild._errors import Mismatch, describe
from opbuild._host.bindings import ir
from opbuild._ops.values import wrong
from opbuild._shapes.sizes import DYNAMIC
from opbuild.arrays._arguments import E, Given, Made, building, element_of, shape_of, shown, tensor_of
from opbuild.arrays._arithmetic import kind_of, multiply_add, reinterpreted, scalar, signless
from opbuild.arrays._creating import filled
from opbuild.arrays._extents import common, empty, static, with_shape
from opbuild.arrays._loops import broadcast, generic
from opbuild.arrays._reshaping import permuted
from opbuild.dialects import linalg

_M = TypeVar("_M")
_K = TypeVar("_K")
_N = TypeVar("_N")

# A dimension's label: a letter, or for one that `...` stands for, its place from the end of those.
Label = str | int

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
    with building("matmul"):
        left, right = tensor_of(a, "a"), tensor_of(b, "b")
        first, second = shape_of(left), shape_of(right)
        complaint = f"can't multiply {shown(left)} by {shown(right)}"
        if not first or not second:
            raise Mismatch(f"{complaint}: each needs at least one dimension")
        inner = {first[-1], second[-min(len(second), 2)]}
        if len(inner - {DYNAMIC}) > 1:
            raise Mismatch(f"{complaint}: the inner sizes {' and '.join(map(str, sorted(inner)))} differ")
        # Unlike einsum's, a summed size of 1 doesn't broadcast, so a dynamic one beside it is 1 too.
        if inner == {1, DYNAMIC}:
            first[-1] = second[-min(len(second), 2)] = 1
            left, right = with_shape(left, first), with_shape(right, second)
        rows, columns = "m" * (len(first) > 1), "n" * (len(second) > 1)
        labels: list[list[Label]] = [
            [*range(2 - len(first), 0), *rows, "k"],
            [*range(2 - len(second), 0), "k", *columns],
        ]
        result: list[Label] = [*range(2 - max(len(first), len(second)), 0), *rows, *columns]
        return _contract([left, right], labels, result, complaint)


def einsum(subscripts: str, *operands: Given[E]) -> Made[E]:
    """The sum of products that subscripts such as "bij,bjk->bik" describe. They may have `...`, and may lack `->`."""
    with building("einsum"):
        if not isinstance(subscripts, str):
            raise Mismatch(f"subscripts {wrong('a str', subscripts)}")
        tensors = [tensor_of(each, f"operands[{position}]") for position, each in enumerate(operands)]
        complaint = f"can't apply {describe(subscripts)} to {' and '.join(map(shown, tensors)) or 'no operands'}"
        given, arrow, wanted = subscripts.replace(" ", "").partition("->")
        terms = given.split(",")
        if not all(re.fullmatch(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*", term) for term in (*terms, wanted)):
            raise Mismatch(f"subscripts expects letters and at most one `...` in each term, got {describe(subscripts)}")
        if len(terms) != len(tensors):
            raise Mismatch(f"{complaint}: {len(terms)} operands expected, {len(tensors)} given")
        labels = [
            _labels(term, len(shape_of(x)) - len(term.replace("...", "")))
            for term, x in zip(terms, tensors, strict=True)
        ]
        for term, x, own in zip(terms, tensors, labels, strict=True):
            if len(own) != len(shape_of(x)):
                raise Mismatch(f"{complaint}: '{term}' doesn't name the {len(shape_of(x))} dimensions of {shown(x)}")
            for label in own:
                if len({known for each, known in zip(own, shape_of(x), strict=True) if each == label} - {DYNAMIC}) > 1:
                    raise Mismatch(f"{complaint}: the sizes along the diagonal {label} of {shown(x)} differ")
        unnamed = len({label for own in labels for label in own if isinstance(label, int)})
        if not arrow:
            wanted = "..." + "".join(
                sorted(letter for letter in set(given) if letter.isalpha() and given.count(letter) == 1)
            )
        if unnamed and "..." not in wanted:
            raise Mismatch(f"{complaint}: the result lacks the `...`")
        for letter in filter(str.isalpha, wanted):
            if letter not in given or wanted.count(letter) > 1:
                raise Mismatch(
                    f"{complaint}: the result's {letter} is {'repeated' if letter in given else 'in no operand'}"
                )
        return _contract(tensors, labels, _labels(wanted, unnamed), complaint)


def _labels(term: str, unnamed: int) -> list[Label]:
    before, dots, after = term.partition("...")
    return [*before, *range(-unnamed if dots else 0, 0), *after]


def _contract(tensors: list[ir.Value], labels: Sequence[list[Label]], result: list[Label], complaint: str) -> ir.Value:
    element = element_of(tensors[0])
    if any(element_of(each) != element for each in tensors):
        raise Mismatch(f"{complaint}: the element types differ, so convert one with arrays.astype")
    order = list(dict.fromkeys([*result, *(label for own in labels for label in own)]))
    loops, kept = [[order.index(label) for label in own] for own in labels], range(len(result))
    if len(tensors) == 1 and len(labels[0]) == len(result):
        return permuted(tensors[0], [labels[0].index(label) for label in result])
    found = []
    for loop in range(len(order)):
        axes = [
            (x, axis) for x, own in zip(tensors, loops, strict=True) for axis, each in enumerate(own) if each == loop
        ]
        found.append(common(axes, complaint))
    inputs = [
        (reinterpreted(x, signless(element)), broadcast(x, own, static(found)))
        for x, own in zip(tensors, loops, strict=True)
    ]
    if len(tensors) == 1 and len(order) == len(result):
        output = empty(found, signless(element))
        return reinterpreted(generic(len(order), inputs, (output, kept), lambda each, _: each), element)
    output = filled(found[: len(result)], scalar(0, element, "zero"))
    terms = ["".join(map(str, own)) for _, own in (*inputs, (output, kept))]
    # MLIR writes a named op's body, and has none for index.
    if (named := _NAMED.get(f"{','.join(terms[:-1])}->{terms[-1]}")) and kind_of(element) != "index":
        return reinterpreted(named([x for x, _ in inputs], [output]), element)
    return reinterpreted(generic(len(order), inputs, (output, kept), multiply_add), element)
