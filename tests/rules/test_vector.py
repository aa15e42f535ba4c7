"""The vector dialect."""

import pytest

from opbuild import BuildError, types
from opbuild.dialects import vector
from tests.support import arguments, assert_ir, built, only_22

ADD = vector.CombiningKind.ADD
MATMUL = [lambda i, j, k: (i, k), lambda i, j, k: (k, j), lambda i, j, k: (i, j)]


def test_transfers_default_to_the_last_dimensions():
    def body(buffer, tensor, i, zero, mask):
        row = types.vector([4], zero.type)
        (read,) = vector.mask(mask, mask_region=lambda: vector.transfer_read(buffer, [i, i], zero, row))
        assert vector.transfer_write(read, buffer, [i, i], lambda r, c: (r,), [True]) is None
        return vector.transfer_write(read, tensor, [i])

    assert_ir(
        built(body, "memref<8x8xf32>", "tensor<?xf32>", "index", "f32", "vector<4xi1>"),
        """func.func @f(%b: memref<8x8xf32>, %t: tensor<?xf32>, %i: index, %z: f32, %m: vector<4xi1>) -> tensor<?xf32> {
          %0 = vector.mask %m {
            vector.transfer_read %b[%i, %i], %z : memref<8x8xf32>, vector<4xf32>
          } : vector<4xi1> -> vector<4xf32>
          vector.transfer_write %0, %b[%i, %i] {permutation_map = affine_map<(r, c) -> (r)>, in_bounds = [true]}
            : vector<4xf32>, memref<8x8xf32>
          %1 = vector.transfer_write %0, %t[%i] : vector<4xf32>, tensor<?xf32>
          return %1 : tensor<?xf32>
        }""",
    )


@pytest.mark.parametrize(
    ("build", "given", "expected"),
    [
        (lambda v: vector.transpose(v, [1, 0]), "vector<2x[4]xf32>", "vector<[4]x2xf32>"),
        (lambda v: vector.reduction(v, ADD), "vector<4xi8>", "i8"),
        (vector.outerproduct, "vector<2xf32> vector<[3]xf32>", "vector<2x[3]xf32>"),
        (vector.outerproduct, "vector<2xf32> f32", "vector<2xf32>"),
        (lambda x: vector.from_elements([x, x, x]), "f16", "vector<3xf16>"),
        (lambda v: vector.extract_strided_slice(v, [1], [2], [1]), "vector<4x8xf32>", "vector<2x8xf32>"),
        (lambda v, i: vector.extract(v, [1, i]), "vector<2x3x4xf32> index", "vector<4xf32>"),
        (
            lambda b, i, m, v: vector.maskedload(b, [i], m, v),
            "memref<?xi8> index vector<4xi1> vector<4xi8>",
            "vector<4xi8>",
        ),
        (
            lambda a, b, c: vector.contract(a, b, c, MATMUL, ["parallel", "parallel", "reduction"]),
            "vector<2x3xf32> vector<3x4xf32> vector<2x4xf32>",
            "vector<2x4xf32>",
        ),
    ],
)
def test_result_types(build, given, expected):
    with arguments(*given.split()) as values:
        assert str(build(*values).type) == expected


def _read(base, i, x, permutation_map=None):
    return vector.transfer_read(base, [i], x, types.vector([4], x.type), permutation_map)


@pytest.mark.parametrize(
    ("build", "given", "complaint"),
    [
        (lambda v: vector.transpose(v, [0, -1]), "vector<2x4xf32>", "permutation expects each"),
        (lambda v: vector.extract(v, [2]), "vector<2xf32>", "position has the index 2"),
        (lambda v: vector.extract(v, [0, 0]), "vector<2xf32>", "position expects at most 1"),
        (lambda v: vector.extract_strided_slice(v, [0], [0], [1]), "vector<2xf32>", "sizes gives no valid"),
        (lambda v: vector.scan(v, v, ADD, -1, True), "vector<2xf32>", "reduction_dim expects"),
        (lambda: vector.from_elements([]), "", "elements expects at least one"),
        (_read, "tensor<*xf32> index f32", "base expects a ranked"),
        (_read, "tensor<f32> index f32", "permutation_map must be given"),
        (lambda *given: _read(*given, lambda d: (d + 1,)), "tensor<8xf32> index f32", "permutation_map expects a map"),
        (lambda *given: _read(*given, lambda d: (d, 0)), "tensor<8xf32> index f32", "permutation_map expects 1"),
        pytest.param(
            lambda v: vector.multi_reduction(v, v, ADD, [1]), "vector<2xf32>", "reduction_dims", marks=only_22
        ),
        pytest.param(lambda v: vector.shuffle(v, v, []), "vector<2xf32>", "mask expects at least one", marks=only_22),
    ],
)
def test_refusals_name_the_field(build, given, complaint):
    with arguments(*given.split()) as values, pytest.raises(BuildError, match=complaint):
        build(*values)
