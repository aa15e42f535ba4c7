"""The loops and the shapes of `arrays.matmul` and `arrays.einsum`. A refusal is a `Mismatch`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from opbuild._errors import Mismatch, describe, shorten
from opbuild._shapes.arrays import agreed, check_elements, listed, stretched
from opbuild._shapes.sizes import Shape, Shaped, differ

Label: TypeAlias = str | int
"""A dimension's letter or, for one that `...` stands for, its place from the end of those."""


class Contraction(NamedTuple):
    """The loops are numbered as in the result, with the summed ones last."""

    loops: list[list[int]]
    """For each operand, the loop along each of its dimensions."""
    extents: Shape
    rank: int

    @property
    def shape(self) -> Shape:
        return self.extents[: self.rank]


def matmul(a: Shaped, b: Shaped) -> Contraction:
    first, second, complaint = a.shape, b.shape, f"can't multiply {shorten(a)} by {shorten(b)}"
    if not first or not second:
        raise Mismatch(f"{complaint}: each needs at least one dimension")
    # Unlike einsum's, a summed size of 1 doesn't broadcast.
    inner = agreed([first[-1], second[-min(len(second), 2)]], complaint, "the inner sizes ")
    rows, columns = "m" * (len(first) > 1), "n" * (len(second) > 1)
    labels: list[list[Label]] = [[*range(2 - len(first), 0), *rows, "k"], [*range(2 - len(second), 0), "k", *columns]]
    result: list[Label] = [*range(2 - max(len(first), len(second)), 0), *rows, *columns]
    found = _contraction([a, b], labels, result, complaint)
    return found._replace(extents=[*found.shape, inner])


def parsed(subscripts: str) -> tuple[list[str], str]:
    """The operands' terms, and the result's."""
    given, arrow, wanted = subscripts.replace(" ", "").partition("->")
    terms = given.split(",")
    if not all(re.fullmatch(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*", term) for term in (*terms, wanted)):
        raise Mismatch(f"subscripts expects letters and at most one `...` in each term, got {describe(subscripts)}")
    once = sorted(letter for letter in set(given) if letter.isalpha() and given.count(letter) == 1)
    return terms, wanted if arrow else "".join(["...", *once])


def einsum(subscripts: str, operands: Sequence[Shaped]) -> Contraction:
    complaint = f"can't apply {describe(subscripts)} to {listed(operands) or 'no operands'}"
    terms, wanted = parsed(subscripts)
    if len(terms) != len(operands):
        raise Mismatch(f"{complaint}: {len(terms)} operands expected, {len(operands)} given")
    labels = []
    for term, x in zip(terms, operands, strict=True):
        labels.append(own := _labels(term, len(x.shape) - len(term.replace("...", ""))))
        if len(own) != len(x.shape):
            raise Mismatch(f"{complaint}: '{term}' doesn't name the {len(x.shape)} dimensions of {shorten(x)}")
        sizes = list(zip(own, x.shape, strict=True))
        for label, size in sizes:
            if any(each == label and differ(size, other) for each, other in sizes):
                raise Mismatch(f"{complaint}: the sizes along the diagonal {label} of {shorten(x)} differ")
    unnamed = len({label for own in labels for label in own if isinstance(label, int)})
    if unnamed and "..." not in wanted:
        raise Mismatch(f"{complaint}: the result lacks the `...`")
    for letter in filter(str.isalpha, wanted):
        if not (is_given := any(letter in term for term in terms)) or wanted.count(letter) > 1:
            raise Mismatch(f"{complaint}: the result's {letter} is {'repeated' if is_given else 'in no operand'}")
    return _contraction(operands, labels, _labels(wanted, unnamed), complaint)


def _labels(term: str, unnamed: int) -> list[Label]:
    before, dots, after = term.partition("...")
    return [*before, *range(-unnamed if dots else 0, 0), *after]


def _contraction(
    operands: Sequence[Shaped], labels: list[list[Label]], result: list[Label], complaint: str
) -> Contraction:
    check_elements(operands, complaint)
    order = list(dict.fromkeys([*result, *(label for own in labels for label in own)]))
    sizes = [pair for x, own in zip(operands, labels, strict=True) for pair in zip(own, x.shape, strict=True)]
    extents = [stretched([size for each, size in sizes if each == label], complaint) for label in order]
    return Contraction([[order.index(label) for label in own] for own in labels], extents, len(result))
