"""What the tensor dialect refuses, much of which MLIR would accept or abort on."""

import pytest

import opbuild
from opbuild import DYNAMIC, BuildError, types
from opbuild.dialects import arith, index, tensor
from tests.rules.shaped import T, assert_refused
from tests.support import arguments, only_19

PARAMETERS = {
    "n": "index",
    "s": "f32",
    "x": "tensor<2x3xf32>",
    "y": "tensor<?x3xf32>",
    "row": "tensor<6xf32>",
    "bytes": "tensor<6xi8>",
    "waves": "tensor<6xcomplex<f32>>",
    "unranked": "tensor<*xf32>",
    "huge": f"tensor<{2**62}xf32>",
    "picks": "tensor<3x1xindex>",
}
ONE_EACH = "needs one entry for each dimension of tensor<2x3xf32>: 2 expected, 1 given"
GROUPS = "reassociation expects groups, none empty, that list the 2 dimensions of [2, 3] in order from 0"

# fmt: off
REFUSALS = [
    (lambda v: tensor.collapse_shape(v.x, [[0]]), f"collapse_shape: {GROUPS}, got [[0]]"),
    (lambda v: tensor.collapse_shape(v.x, [[0, 1], []]), f"collapse_shape: {GROUPS}, got [[0, 1], []]"),
    (lambda v: tensor.collapse_shape(v.x, [[0, -1]]), f"collapse_shape: {GROUPS}, got [[0, -1]]"),
    (lambda v: tensor.collapse_shape(v.x, [[1, 0]], v.row.type), f"collapse_shape: {GROUPS}, got [[1, 0]]"),
    (lambda v: tensor.collapse_shape(v.x, []),
     "collapse_shape: reassociation is empty, so every size must be 1, got [2, 3]"),
    (lambda v: tensor.collapse_shape(v.unranked, [[0, 1]], v.row.type),
     "collapse_shape: src expects a ranked type, got tensor<*xf32>"),
    (lambda v: tensor.collapse_shape(v.x, [[0, 1]], T("tensor<5xf32>")),
     "collapse_shape: result expects size 6 in dimension 0, as reassociation gives [6], got tensor<5xf32>"),
    (lambda v: tensor.collapse_shape(v.x, [[0, 1]], v.bytes.type),
     "collapse_shape: result expects the element type of src, f32, got i8"),
    (lambda v: tensor.expand_shape(v.row, [[0, 1]], [2, 9], v.x.type),
     "expand_shape: result expects size 9 in dimension 1, as the output shape is [2, 9], got tensor<2x3xf32>"),
    (lambda v: tensor.expand_shape(v.row, [[0, 1]], [2, 4]),
     "expand_shape: reassociation splits dimension 0 of tensor<6xf32>, of size 6, into [2, 4], but their product is 8"),
    (lambda v: tensor.expand_shape(v.row, [[0, 1]], [v.n, 3]),
     "expand_shape: reassociation splits dimension 0 of tensor<6xf32>, of size 6, into [?, 3],"
     " but only one of the two is dynamic"),
    (lambda v: tensor.expand_shape(v.x, [[0, 1, 2]], [1, 2, 3]), f"expand_shape: reassociation {ONE_EACH}"),
    (lambda v: tensor.expand_shape(v.row, [[0, 1]], [-1, 3]),
     "expand_shape: mixed_output_shape got the size -1; a size that is known only at run time is an index value,"
     " or DYNAMIC in a type or a static list"),
    (lambda v: tensor.concat([v.x, v.x], -1),
     "concat: dim expects a dimension of tensor<2x3xf32>, from 0 to 1, got -1"),
    (lambda v: tensor.concat([], 0), "concat: inputs expects at least one tensor, got none"),
    (lambda v: tensor.concat([v.x, v.row], 0),
     "concat: inputs expects one rank and element type, got tensor<2x3xf32> and tensor<6xf32>"),
    (lambda v: tensor.concat([v.x, v.x], 0, v.x.type),
     "concat: result expects size 4 in dimension 0, as the inputs give [4, 3], got tensor<2x3xf32>"),
    (lambda v: tensor.concat([v.huge, v.huge], 0), "concat: a size, a stride or an offset would overflow 64 bits"),
    (lambda v: tensor.empty([-1, 4], types.f32()),
     "empty: sizes got the size -1; a size that is known only at run time is an index value,"
     " or DYNAMIC in a type or a static list"),
    (lambda v: tensor.empty([DYNAMIC], types.f32()),
     "empty: sizes got DYNAMIC, where it needs the value itself, such as a `tensor.dim`"),
    (lambda v: tensor.empty([v.s], types.f32()), "empty: sizes expects integers and index values, got f32"),
    (lambda v: tensor.empty([4], "f32"), "empty: element_type expects a type, got 'f32'"),
    (lambda v: tensor.EmptyOperationBuilder().dynamic_sizes([]).result(v.y.type).build(),
     "empty: dynamic_sizes needs one entry for each dynamic dimension of tensor<?x3xf32>: 1 expected, 0 given"),
    (lambda v: tensor.splat(1.0, [4]), "splat: input expects a value, got 1.0"),
    (lambda v: tensor.extract(v.x, [v.n]), f"extract: indices {ONE_EACH}"),
    (lambda v: tensor.insert(v.n, v.row, [v.n]), "insert: scalar expects the element type of dest, f32, got index"),
    (lambda v: tensor.extract_slice(v.x, [0], [1, 1]), f"extract_slice: offsets {ONE_EACH}"),
    (lambda v: tensor.extract_slice(v.row, [2], [5]),
     "extract_slice: sizes reach index 6 in dimension 0, which is out of bounds for tensor<6xf32>"),
    (lambda v: tensor.extract_slice(v.row, [1], [3], [-1]),
     "extract_slice: sizes reach index -1 in dimension 0, which is out of bounds for tensor<6xf32>"),
    (lambda v: tensor.extract_slice(v.row, [6], [v.n]),
     "extract_slice: offsets reach index 6 in dimension 0, which is out of bounds for tensor<6xf32>"),
    (lambda v: tensor.extract_slice(v.row, [v.n], [4], [2]),
     "extract_slice: sizes span more than the 6 elements in dimension 0 of tensor<6xf32>"),
    (lambda v: tensor.extract_slice(v.row, [-1], [1]),
     "extract_slice: offsets can't be negative, got -1 for dimension 0"),
    (lambda v: tensor.insert_slice(v.row, v.x, [0, 0], [2, 3]),
     "insert_slice: source expects the shape [2, 3] of the sizes, with or without its 1s, got tensor<6xf32>"),
    (lambda v: tensor.pad(v.x, [1], [2, 0], v.s), f"pad: low {ONE_EACH}"),
    (lambda v: tensor.pad(v.row, [-4], [-3], v.s), "pad: low and high leave dimension 0 of tensor<6xf32> the size -1"),
    (lambda v: tensor.pad(v.row, [1], [1], v.s, v.row.type),
     "pad: result expects size 8 in dimension 0, as padding gives [8], got tensor<6xf32>"),
    (lambda v: tensor.pad(v.row, [1], [1], v.n),
     "pad: padding_value expects the element type of source, f32, got index"),
    (lambda v: tensor.pad(v.row, [1], [1], None),
     "pad: padding_value expects a value, a number or a function of the indices, got None"),
    (lambda v: tensor.pad(v.waves, [1], [1], 0),
     "pad: padding_value expects a value, as no number is of type complex<f32>, got 0"),
    (lambda v: tensor.generate([2, 3], types.f32(), lambda i: v.s),
     "generate: body expects a function of 2 block arguments (index, index), got one of (i)"),
    (lambda v: tensor.from_elements([]), "from_elements: elements is empty, so it gives no type for result"),
    (lambda v: tensor.from_elements([v.s, v.n]), "from_elements: elements expects values of type f32, got index"),
    (lambda v: tensor.from_elements([v.s], v.x.type),
     "from_elements: elements needs one entry for each element of tensor<2x3xf32>: 6 expected, 1 given"),
    (lambda v: tensor.gather(v.x, v.picks, [2]),
     "gather: gather_dims expects distinct dimensions from 0 to 1, got [2]"),
    (lambda v: tensor.gather(v.x, v.picks, [0, 1]),
     "gather: indices expects a last dimension of size 2, the length of gather_dims, got tensor<3x1xindex>"),
    pytest.param(lambda v: tensor.pack(v.row, v.x, [3], [-1]),
                 "pack: inner_dims_pos expects distinct dimensions from 0 to 0, got [-1]", marks=only_19),
    pytest.param(lambda v: tensor.unpack(v.x, v.row, [2], [0]),
                 "unpack: source expects size 2 in dimension 1, as tiling gives [?, 2], got tensor<2x3xf32>",
                 marks=only_19),
]
# fmt: on


@pytest.mark.parametrize(("build", "message"), REFUSALS)
def test_refusal(build, message):
    assert_refused(PARAMETERS, build, f"tensor.{message}")


def test_a_padding_number_must_fit_the_elements():
    with arguments("tensor<6xi8>") as (x,):
        for number in (256, 0.5):
            with pytest.raises(opbuild.BuildError, match=rf"^tensor\.pad: padding_value .*{number}"):
                tensor.pad(x, [1], [1], number)
        assert len(x.owner.operations) == 0


@pytest.mark.parametrize("constant", [lambda number: arith.constant(number, types.index()), index.constant])
@pytest.mark.parametrize("number", [2, -1])
def test_dim_refuses_a_constant_beyond_the_rank(constant, number):
    with arguments("tensor<2x3xf32>", "tensor<*xf32>") as (x, unranked):
        with pytest.raises(opbuild.BuildError, match=rf"^tensor\.dim: index .* rank 2, got the constant {number}$"):
            tensor.dim(x, constant(number))
        assert tensor.dim(unranked, constant(number)).type == types.index()
        # The op is valid IR, which a builder must be able to make.
        assert tensor.DimOperationBuilder().source(x).index(constant(number)).build().source == x


@pytest.mark.parametrize("function", [tensor.empty, lambda sizes, type: tensor.generate(sizes, type, lambda i: i)])
def test_a_whole_type_is_no_element_type(function):
    with opbuild.module(), pytest.raises(BuildError, match="element_type expects the type of one element, got tensor"):
        function([4], types.tensor([4], types.f32()))
