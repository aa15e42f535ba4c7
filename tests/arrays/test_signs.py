"""Numbers and indices whose sign is easily mistaken."""

import numpy as np

from opbuild import F32, Index, arrays, jit
from opbuild.dialects import arith, scf
from tests.support import built


def test_an_index_made_in_a_loop_counts_from_the_end_wherever_it_is_negative():
    def body(x, out):
        def turn(i, carried):
            out[0, i] = x[(i - 2) * i]
            out[1, i] = x[carried]
            return carried - 1

        scf.for_(0, 4, 1, [arith.constant(1, Index)], turn)

    x, out = np.arange(10, 16), np.zeros((2, 4), np.int64)
    jit.compile(built(body, "tensor<6xi64>", "memref<2x4xi64>"), "f")(x, out)
    assert out.tolist() == [[10, 15, 10, 13], [11, 10, 15, 14]]


def test_unsigned_numbers_with_their_top_bit_set_compare_and_convert_as_numpys_do():
    names = ["less", "less_equal", "greater", "greater_equal"]

    def body(x, y):
        return *(getattr(arrays, name)(x, y) for name in names), arrays.astype(x, F32)

    x, y = np.uint8([200, 1, 200]), np.uint8([1, 200, 200])
    results = jit.compile(built(body, "tensor<3xui8>", "tensor<3xui8>"), "f")(x, y)
    assert [each.tolist() for each in results] == [*(getattr(np, name)(x, y).tolist() for name in names), [200, 1, 200]]
