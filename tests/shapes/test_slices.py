"""The size that a slice is given in terms of names is the one that Python gives it."""

import itertools

from opbuild._shapes import algebra, indexing


def test_a_stepped_slice_of_a_named_size_is_rounded_up():
    n = algebra.Named("N", rigid=True)
    for start, extra, step in itertools.product(range(4), range(4), range(1, 5)):
        size = algebra.add(algebra.multiply(n, step), extra)
        length = algebra.substitute(indexing.length(size, start, None, step), lambda _: 7)
        assert int(length) == len(range(7 * step + extra)[start::step]), (start, extra, step)
