"""The rules on types that everyday programs lack: encodings, layouts, scalable and rank-0 vectors, and mixed sizes."""

import random
from itertools import product

import pytest

import opbuild
from opbuild import DYNAMIC, BuildError, ir, types
from opbuild._ops import registry
from opbuild._shapes import loops
from opbuild.dialects import arith, bufferization, linalg, math, memref, scf, tensor, vector
from opbuild.rules.linalg.named import named
from tests.rules.shaped import T
from tests.support import MAJOR, arguments, only_22

CSR = "#sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>"
ADD = vector.CombiningKind.ADD
MATMUL = [lambda m, n, k: (m, k), lambda m, n, k: (k, n), lambda m, n, k: (m, n)]


def contract(lhs, rhs, acc, result=None):
    builder = vector.ContractionOperationBuilder().lhs(lhs).rhs(rhs).acc(acc).indexing_maps(MATMUL)
    builder = builder.iterator_types(["parallel", "parallel", "reduction"])
    return (builder.result(T(result)) if result else builder.infer_result()).build().result


def insert(value, dest):
    return vector.InsertOperationBuilder().value_to_store(value).dest(dest).mixed_position([0]).build()


def shifted(x, out):
    return linalg.generic([x], [out], [lambda i, j: (i, j + 2), lambda i, j: (i, j)], ["parallel"] * 2, lambda a, _: a)[
        0
    ]


# fmt: off
# The operands' types, what is built, and its type, which is the one that MLIR's C++ builder gives where there is one.
RESULTS = [
    (['tensor<2x3xf32, "e">'], lambda x: tensor.collapse_shape(x, [[0, 1]]), 'tensor<6xf32, "e">'),
    (['tensor<6xf32, "e">'], lambda x: tensor.expand_shape(x, [[0, 1]], [2, 3]), 'tensor<2x3xf32, "e">'),
    ([f"tensor<2x3xf32, {CSR}>"], lambda x: tensor.collapse_shape(x, [[0], [1]]), f"tensor<2x3xf32, {CSR}>"),
    ([f"tensor<2x3xf32, {CSR}>"], lambda x: tensor.collapse_shape(x, [[0, 1]]), "tensor<6xf32>"),
    ([f"tensor<2x3xf32, {CSR}>"], lambda x: tensor.extract_slice(x, [0, 0], [1, 2]), f"tensor<1x2xf32, {CSR}>"),
    (['tensor<4x4xf32, "e">', "tensor<?x1xindex>"], lambda x, i: tensor.gather(x, i, [0]), 'tensor<?x1x4xf32, "e">'),
    (['tensor<2xf32, "e">'], lambda x: tensor.pad(x, [1], [1], 0.0), "tensor<4xf32>"),
    (['tensor<2xf32, "e">'], lambda x: tensor.concat([x, x], 0), "tensor<4xf32>"),
    (['tensor<?xf32, "e">'], lambda x: linalg.exp([x], [x]), 'tensor<?xf32, "e">'),
    (['tensor<?xf32, "e">'], lambda x: arith.cmpf(x, x, arith.CmpFPredicate.OEQ), 'tensor<?xi1, "e">'),
    (['tensor<?xf32, "e">', "index"], lambda x, i: scf.for_(i, i, i, [x], lambda _, y: y)[0], 'tensor<?xf32, "e">'),
    (["tensor<?x1xf32>"], lambda x: tensor.collapse_shape(x, []), "tensor<f32>"),
    (["tensor<f32>", "index"], lambda x, n: tensor.expand_shape(x, [], [n, 1]), "tensor<?x1xf32>"),
    (["tensor<?x3xf32>", "tensor<2xindex>"], lambda x, s: tensor.reshape(x, s, T("tensor<2x6xf32>")),
     "tensor<2x6xf32>"),
    (["tensor<f32>", "tensor<4xf32>"], lambda x, y: linalg.add([x, y], [y]), "tensor<4xf32>"),
    (["vector<2xf32>", "tensor<4xvector<2xf32>>"], lambda x, y: linalg.fill([x], [y]), "tensor<4xvector<2xf32>>"),
    (["tensor<?x6xf32>", "tensor<?x4xf32>"], shifted, "tensor<?x4xf32>"),
    (["tensor<1x4x1xf32>", "tensor<2xindex>", "tensor<1x3x1xf32>"],
     lambda x, w, out: linalg.pooling_nwc_sum([x, w], [out]), "tensor<1x3x1xf32>"),
    (["memref<2x?xf32, strided<[?, 1], offset: 3>, 1>"], bufferization.to_tensor, "tensor<2x?xf32>"),
    (["memref<2x?xf32, strided<[?, 1]>, 1>"], bufferization.clone, "memref<2x?xf32, strided<[?, 1]>, 1>"),
    (["memref<1xf32, strided<[2], offset: 3>, 1>"], lambda x: memref.collapse_shape(x, []),
     "memref<f32, strided<[], offset: 3>, 1>"),
    (["memref<6xf32, affine_map<(i) -> (2 * i + 1)>>"], lambda x: memref.expand_shape(x, [[0, 1]], [2, 3]),
     "memref<2x3xf32, strided<[6, 2], offset: 1>>"),
    (["vector<4x[2]xf32>"], lambda x: vector.transpose(x, [1, 0]), "vector<[2]x4xf32>"),
    (["vector<f32>"], lambda x: vector.transpose(x, []), "vector<f32>"),
    (["vector<4xf32>", "vector<[2]xf32>"], vector.outerproduct, "vector<4x[2]xf32>"),
    (["vector<4x[2]xf32>"], lambda x: vector.extract_strided_slice(x, [1], [2], [1]), "vector<2x[2]xf32>"),
    (["vector<2x3xf32>", "vector<3x[4]xf32>", "vector<2x[4]xf32>"], contract, "vector<2x[4]xf32>"),
]

SCALABLE = "expects the scalable dimensions of"
CONTRADICTIONS = [
    (["tensor<?x8x8x3xf32>", "tensor<3x3x3x4xf32>", "tensor<?x8x8x4xf32>"],
     lambda x, w, out: linalg.conv_2d_nhwc_hwcf([x, w], [out]),
     "inputs[0] expects at least size 10 in dimension 1, for the window to cover the output, got tensor<?x8x8x3xf32>"),
    (["tensor<?x5xf32>", "tensor<?x4xf32>"], shifted, "expects at least size 6 in dimension 1, for the index d1 + 2"),
    (["tensor<?x4xf32>", "tensor<?x5xf32>"], lambda x, y: linalg.copy([x], [y]), "expects size 4 in dimension 1"),
    (["tensor<4xf32>", "tensor<?xf32>"], lambda x, y: tensor.concat([x, y], 0, T("tensor<3xf32>")),
     "result expects at least size 4 in dimension 0"),
    (["tensor<?x3xf32>", "tensor<1xindex>"], lambda x, s: tensor.reshape(x, s, T("tensor<4xf32>")),
     "result expects as many elements as tensor<?x3xf32> has, got tensor<4xf32>"),
    (["memref<6xf32>", "memref<1xindex>"], lambda x, s: memref.reshape(x, s, T("memref<7xf32>")), "as many elements"),
    (["memref<?xf32>"], lambda x: memref.collapse_shape(x, []), "is empty, so every size must be 1, got [?]"),
    (["memref<?x4xf32>"], lambda x: bufferization.clone(x, output=T("memref<?x5xf32>")), "output expects size 4"),
    (["tensor<3x1xf32>", "tensor<4xf32>", "tensor<3x1xindex>"],
     lambda x, dest, i: tensor.scatter(x, dest, i, [0], T("tensor<5xf32>"), unique=True),
     "result expects tensor<4xf32>, the type of dest, got tensor<5xf32>"),
    (["vector<4x[2]xf32>"], lambda x: vector.transpose(x, [1, 0], T("vector<2x4xf32>")),
     "result expects vector<[2]x4xf32>, as permutation gives, got vector<2x4xf32>"),
    (["vector<4x[2]xf32>", "vector<[4]x2xf32>"], arith.addf, f"rhs {SCALABLE} lhs"),
    (["vector<4x[2]xf32>", "vector<[4]x2xf32>"], math.powf, f"rhs {SCALABLE} lhs"),
    (["vector<4x[2]xf32>"], lambda x: arith.extf(x, T("vector<[4]x2xf64>")), SCALABLE),
    (["vector<[4]xf32>"], lambda x: vector.bitcast(x, T("vector<8xi16>")), SCALABLE),
    (["memref<?xf32>", "index", "vector<4xi1>", "vector<[4]xf32>"],
     lambda base, i, mask, x: vector.maskedload(base, [i], mask, x), f"pass_thru {SCALABLE} mask"),
    (["vector<[4]x2xf32>", "vector<4xf32>"], lambda x, start: vector.scan(x, start, ADD, 1, True), SCALABLE),
    (["vector<4xf32>", "vector<[2]xf32>", "vector<4x2xf32>"],
     lambda x, y, acc: vector.outerproduct(x, y, acc=acc), "acc expects vector<4x[2]xf32>"),
    (["vector<2x[3]xf32>", "vector<3x4xf32>", "vector<2x4xf32>"], contract,
     "rhs expects d2 to be as scalable as in lhs"),
    (["vector<2x3xf32>", "vector<3x4xf32>", "vector<2x4xf32>"], lambda *each: contract(*each, "vector<1x2x4xf32>"),
     "result expects vector<2x4xf32>, the type of acc"),
    (["vector<3xf32>", "vector<2x4xf32>"], insert, "expects the last 1 dimensions of vector<2x4xf32>"),
    (["vector<4xf32>", "vector<2x[4]xf32>"], insert, "expects the last 1 dimensions of vector<2x[4]xf32>"),
    (["memref<4xvector<f32>>", "index", "vector<f32>"],
     lambda base, i, pad: vector.transfer_read(base, [i], pad, T("vector<4xf32>")),
     "base expects elements that are scalars, or vectors of rank 1 or more, got vector<f32>"),
    (["vector<4xi8>", "memref<4xi0>", "index"], lambda x, base, i: vector.transfer_write(x, base, [i]),
     "base expects elements that have a size, got i0"),
    (["memref<2xi32, affine_map<(i) -> ()>>"], lambda x: vector.type_cast(x, T("memref<vector<2xi32>>")),
     "memref expects a memref with the default layout"),
]
CONTRADICTIONS_ON_22 = [
    ([f"tensor<4x4xf32, {CSR}>", "tensor<3x1xindex>"], lambda x, i: tensor.gather(x, i, [0]),
     "source has an encoding that doesn't suit the shape [3, 1, 4] of its slices"),
    ([f"tensor<4x4xf32, {CSR}>", "tensor<1xindex>"], lambda x, i: tensor.gather(x, i, [0]), "suit the shape [4] of"),
    (["tensor<3x1x4xf32>", f"tensor<4x4xf32, {CSR}>", "tensor<3x1xindex>"],
     lambda x, dest, i: tensor.scatter(x, dest, i, [0], unique=True), "dest has an encoding that doesn't suit"),
    (["i64", "tensor<4xf32>"], lambda x, out: linalg.fill([x], [out]),
     "linalg.fill: inputs expects a value of the output's element type, f32, got i64"),
    (["tensor<8xf32>", "tensor<2x4xi32>"], lambda x, out: linalg.pack(x, out, inner_tiles=[4], inner_dims_pos=[0]),
     "dest expects the element type of source, f32, got i32"),
]
# fmt: on


@pytest.mark.parametrize(("operands", "build", "expected"), RESULTS)
def test_result_type(operands, build, expected):
    with arguments(*operands) as values:
        assert build(*values).type == T(expected)


@pytest.mark.parametrize(
    ("operands", "build", "message"),
    [*CONTRADICTIONS, *(pytest.param(*row, marks=only_22) for row in CONTRADICTIONS_ON_22)],
)
def test_a_contradiction_is_refused(operands, build, message):
    with arguments(*operands) as values:
        with pytest.raises(BuildError) as refusal:
            build(*values)
        assert message in str(refusal.value)
        assert len(ir.InsertionPoint.current.block.operations) == 0


def running(wanted):
    names = [name for name in sorted(registry.specs) if name.startswith("linalg.") and wanted(name)]
    return [name for name in names if MAJOR not in registry.require(name).differs_on]


def argument(type):
    return ir.InsertionPoint.current.block.add_argument(type, ir.Location.unknown())


def build_named(name, shapes, element="f32", **attributes):
    """A named op on new memrefs. An input that has no shape is a zero point."""
    *inputs, output = (argument(types.memref(shape, T(element))) for shape in shapes)
    inputs = [each if each.type.rank else argument(types.i32()) for each in inputs]
    return getattr(linalg, name.removeprefix("linalg."))(inputs, [output], **attributes)


def sample(name, chance):
    """Shapes that just fit a convolution or a contraction, the loop that each size belongs to, and its attributes."""
    extents = {loop: chance.randint(2, 5) for loop in "bcdfghkmnwDHKMNW"}
    if name in loops.CONTRACTIONS:
        layouts = loops.CONTRACTIONS[name][1:]
        return [[extents[loop] for loop in each] for each in layouts], layouts, {}
    image, window, output = loops.convolution(name)
    layouts = [image, window, *[""] * (named(name).inputs - 2), output]
    shapes, spatial = [[extents[loop] for loop in each] for each in layouts], [loop for loop in image if loop in "dhw"]
    steps = {
        key: [chance.randint(1, 3) for _ in spatial] for key in ("strides", "dilations") if len(image) > len(spatial)
    }
    ones = [1] * len(spatial)
    for loop, stride, dilation in zip(spatial, steps.get("strides", ones), steps.get("dilations", ones), strict=True):
        shapes[0][image.index(loop)] = (extents[loop] - 1) * stride + (extents[loop.upper()] - 1) * dilation + 1
    return shapes, layouts, steps


def accepts(build):
    try:
        build()
    except (BuildError, ir.MLIRError):
        return False
    return True


@pytest.mark.parametrize("name", running(lambda name: name in loops.CONTRACTIONS or loops.convolution(name)))
def test_beside_a_dynamic_size_the_verdict_is_mlirs_on_static_ones(name):
    chance = random.Random(name)
    shapes, layouts, steps = sample(name, chance)
    element = "i32" if "unsigned" in name or not all(layouts[:-1]) else "f32"
    with arguments():
        operation = build_named(name, shapes, element, **steps).operation
        for operand, shape in enumerate(shapes):
            for dimension, loop in enumerate(layouts[operand]):
                changed = [list(each) for each in shapes]
                changed[operand][dimension] += chance.choice((-1, 1))
                # Only MLIR judges an op whose operand changes its type afterwards.
                operation.operands[operand].set_type(types.memref(changed[operand], T(element)))
                verdict = accepts(operation.verify)
                operation.operands[operand].set_type(types.memref(shape, T(element)))
                hidden = chance.choice(sorted({*"".join(layouts)} - {loop.lower(), loop.upper()}) or [None])
                mixed = [
                    [DYNAMIC if index == hidden else size for index, size in zip(layout, each, strict=True)]
                    for layout, each in zip(layouts, changed, strict=True)
                ]
                assert accepts(lambda mixed=mixed: build_named(name, mixed, element, **steps)) == verdict, mixed


def test_every_convolution_and_pooling_has_its_layouts():
    assert running(lambda name: ("conv_" in name or "pooling_" in name) and not loops.convolution(name)) == []


def test_no_error_blames_a_body_that_the_user_never_wrote():
    elements = ("i1", "i64", "index", "f16", "bf16", "complex<f32>", "vector<2xf32>")
    with arguments():
        for name, source, target in product(
            ("fill", "copy", "add", "exp", "dot", "pooling_nwc_max"), elements, elements
        ):
            ranks = {"fill": (0, 1), "dot": (1, 1, 0), "pooling_nwc_max": (3, 1, 3), "add": (1, 1, 1)}.get(name, (1, 1))
            inputs = [argument(types.tensor([1] * rank, T(source)) if rank else T(source)) for rank in ranks[:-1]]
            try:
                result = getattr(linalg, name)(inputs, [output := argument(types.tensor([1] * ranks[-1], T(target)))])
            except BuildError as error:
                assert str(error).startswith((f"linalg.{name}: inputs ", f"linalg.{name}: outputs "))
            else:
                assert opbuild.view(result.owner).result.type == output.type
