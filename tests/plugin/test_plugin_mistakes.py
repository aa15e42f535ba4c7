"""Mistakes in shapes that the plugin catches, each with its correction, and programs that it must leave alone."""

import re
import traceback

import pytest

import opbuild
from tests.plugin.support import typeless, with_plugin

HEADER = """\
from typing import Any, Final, Literal as L, NewType, assert_type

import opbuild
from opbuild import F16, F32, Index, MemRef, Size, Tensor, TensorValue, arrays, narrow, types
from opbuild.dialects import arith, linalg, memref, tensor

Batch = NewType("Batch", int)
Other = NewType("Other", int)
HEADS: Final = 2
GROUPS: Final = ((0,), (1, 2))


def body(
    x: Tensor[F32, Batch, L[8]], w: Tensor[F32, L[8], L[4]], y: Tensor[F32, Batch, L[4]], z: Tensor[F32, Other, L[4]],
    a: Tensor[F32, L[2], L[3]], b: Tensor[F32, L[4], L[5]], c: Tensor[F32, L[2], L[5]], m: MemRef[F32, L[4], L[8]],
    i: Index, f: F32, h: F16,
) -> None:
"""
FIRST_LINE = HEADER.count("\n") + 1
EXPAND = "tensor.ExpandShapeOperationBuilder().src(x).reassociation([[0], [1, 2]]).infer_result()"
PRODUCT = "reassociation splits dimension 1 of Tensor[F32, Batch, 8], of size 8, into [2, 3], but their product is 6"

# A statement, in which `<wrong|right>` marks the mistake and its correction, and what the plugin says of the mistake.
MISTAKES = {
    "expand": ("tensor.expand_shape(x, [[0], [1, 2]], [i, 2, <3|4>])", f"tensor.expand_shape: {PRODUCT}"),
    "expand_chain": (f"{EXPAND}.mixed_output_shape([i, 2, <3|4>]).build()", f"tensor.expand_shape: {PRODUCT}"),
    "expand_constants": (
        "tensor.expand_shape(shape=(i, HEADS, <6|8> // HEADS), groups=GROUPS, src=x)",
        f"tensor.expand_shape: {PRODUCT}",
    ),
    "collapse": (
        "tensor.collapse_shape(x, [[0<|, 1>]])",
        "tensor.collapse_shape: reassociation expects groups, none empty, that list the 2 dimensions of [?, 8]"
        " in order from 0, got [[0]]",
    ),
    "extract": (
        "tensor.extract(x, [i<|, i>])",
        "tensor.extract: indices needs one entry for each dimension of Tensor[F32, Batch, 8]: 2 expected, 1 given",
    ),
    "slice": (
        "tensor.extract_slice(x, [0, 4], [1, <5|4>])",
        "tensor.extract_slice: sizes reach index 8 in dimension 1, which is out of bounds for Tensor[F32, Batch, 8]",
    ),
    "concat": (
        "tensor.concat([a, c], <0|1>)",
        "tensor.concat: inputs expects equal sizes in dimension 1, got 3 and 5",
    ),
    "concat_names": (
        "tensor.concat([x, <z|y>], 1)",
        "tensor.concat: inputs expects size Batch in dimension 0, as an earlier input has, got Other",
    ),
    "matmul": (
        "linalg.matmul([a, <b|tensor.empty([3, 5], F32)>], [c])",
        "linalg.matmul: inputs[1] expects size 3 in dimension 0, as dimension 1 of inputs[0] has,"
        " got Tensor[F32, 4, 5]",
    ),
    "matmul_names": (
        "linalg.matmul([x, w], [<z|y>])",
        "linalg.matmul: outputs[0] expects size Batch in dimension 0, as dimension 0 of inputs[0] has, got Other",
    ),
    "transpose_names": (
        "linalg.transpose(y, <z|y>, [0, 1])",
        "linalg.transpose: init expects size Batch in dimension 0, as dimension 0 of input has, got Other",
    ),
    "stated_result": (
        "tensor.extract_slice(w, [0, 0], [1, 2], result=Tensor[F32, L[<3|2>]])",
        "tensor.extract_slice: result expects the shape [1, 2] of the sizes, with or without its 1s,"
        " got Tensor[F32, 3]",
    ),
    "later_op": (
        "tensor.extract(tensor.collapse_shape(tensor.pad(a, [0, 1], [0, 0], 0.0), [[0, 1]]), [i<, i|>])",
        "tensor.extract: indices needs one entry for each dimension of Tensor[F32, 8]: 1 expected, 2 given",
    ),
    "array_reshape": (
        "arrays.reshape(a, [<4|3>, -1])",
        "arrays.reshape: can't give Tensor[F32, 2, 3] the sizes [4, -1]: the numbers of elements differ",
    ),
    "array_matmul": (
        "arrays.matmul(<a|x>, w)",
        "arrays.matmul: can't multiply Tensor[F32, 2, 3] by Tensor[F32, 8, 4]: the inner sizes 3 and 8 differ",
    ),
}
# At run time MLIR's verifier or a rule words these.
MISMATCHES = {
    "chain_operands": (
        "arith.AddFOperationBuilder().lhs(f).rhs(<h|f>).build()",
        "arith.addf: rhs expects F32, the type of lhs, got F16",
    ),
    "stored_chain": (
        "half = arith.MulFOperationBuilder().rhs(a); half.lhs(<c|a>).build()",
        "arith.mulf: rhs expects Tensor[F32, 2, 5], the type of lhs, got Tensor[F32, 2, 3]",
    ),
    "widths": ("arith.addf(f, <h|f>)", "arith.addf: rhs expects F32, the type of lhs, got F16"),
    "shapes": (
        "arith.addf(rhs=<c|a>, lhs=a)",
        "arith.addf: rhs expects Tensor[F32, 2, 3], the type of lhs, got Tensor[F32, 2, 5]",
    ),
    "element": (
        "memref.store(<h|f>, m, [i, i])",
        "memref.store: value expects the element type of memref, F32, got F16",
    ),
}
CORRECT = f"""\
assert_type(tensor.expand_shape(x, GROUPS, [i, HEADS, 4]), Tensor[F32, Batch, L[2], L[4]])
assert_type({EXPAND}.mixed_output_shape([i, 2, 4]).build().result, Tensor[F32, Batch, L[2], L[4]])
assert_type(tensor.empty([tensor.dim(x, arith.constant(0, Index)), i, 4], F32), Tensor[F32, Batch, Any, L[4]])
assert_type(tensor.pad(x, [0, 1], [0, 1], 0.0), Tensor[F32, Batch, L[10]])
assert_type(tensor.splat(f, [3]), Tensor[F32, L[3]])
assert_type(memref.subview(m, [0, 0], [2, 2]), MemRef[F32, L[2], L[2]])
assert_type(linalg.matmul([x, w], [y]), Tensor[F32, Batch, L[4]])
linalg.matmul([x, w], [narrow(z, Tensor[F32, Batch, L[4]])])
# What can't be seen is open.
sizes: list[Size] = [i, 2, 4]
count, stored = len(sizes) - 1, {EXPAND}
assert_type(tensor.expand_shape(x, GROUPS, [i, count, 4]), Tensor[F32, Batch, Any, L[4]])
tensor.expand_shape(x, GROUPS, sizes)
tensor.expand_shape(x, GROUPS, [*sizes])
stored.mixed_output_shape([i, 2, 4]).build()
tensor.extract(x, [i] * 2)
tensor.expand_shape(x, GROUPS, [5, 2, 4], types.tensor([opbuild.DYNAMIC, 2, 4], types.f32()))
arith.AddFOperationBuilder().lhs(y).rhs(tensor.empty([2, 4], F32)).build()
# Loose values give loose results, which one variable can hold.
loose = tensor.empty([2, 3], types.parse("f32"))
loose = tensor.collapse_shape(loose, [[0, 1]])
loose = tensor.expand_shape(loose, [[0, 1, 2]], [1, 2, 3])
assert_type(loose, TensorValue)
if count < 0:
    tensor.collapse_shape(loose, [[1, 0]])
"""
ALL = MISTAKES | MISMATCHES


def source(statements):
    return HEADER + "".join(f"    {line}\n" for line in statements.splitlines())


def version(name, wrong):
    return re.sub(r"<([^<|]*)\|([^>]*)>", r"\1" if wrong else r"\2", ALL[name][0])


def run(statements):
    names = {}
    exec(compile(source(statements), "program.py", "exec"), names)
    with opbuild.module() as module:
        opbuild.function(names["body"])
    assert module.operation.verify()


@pytest.fixture(scope="module")
def errors(tmp_path_factory):
    """By file and line. The second run has opbuild in its cache, and must say the same."""
    folder = tmp_path_factory.mktemp("mistakes")
    texts = {
        "wrong": "\n".join(version(name, wrong=True) for name in ALL),
        "right": "\n".join(version(name, wrong=False) for name in ALL),
        "correct": CORRECT,
    }
    outputs = []
    for ending in ("", "\n# Edited."):
        for name, text in texts.items():
            (folder / f"{name}.py").write_text(source(text + ending))
        outputs.append(sorted(with_plugin(*sorted(folder.glob("*.py"))).splitlines()))
    assert outputs[0] == outputs[1]
    return re.findall(r"(\w+)\.py:(\d+): error: (.*)", "\n".join(outputs[0]))


@pytest.mark.parametrize("name", ALL)
def test_a_mistake_gets_one_error_in_plain_words(name, errors):
    place = "wrong", str(FIRST_LINE + list(ALL).index(name))
    assert [message for *at, message in errors if tuple(at) == place] == [f"{ALL[name][1]}  [opbuild-shape]"]


def test_nothing_else_is_an_error(errors):
    assert [each for each in errors if each[0] != "wrong"] == []


@pytest.mark.parametrize("name", ALL)
def test_a_mistake_raises_at_its_line_and_its_correction_builds(name):
    run(version(name, wrong=False))
    with pytest.raises(opbuild.BuildError) as caught:
        run(version(name, wrong=True))
    assert [frame.lineno for frame in traceback.extract_tb(caught.tb) if frame.filename == "program.py"] == [FIRST_LINE]
    assert name in MISMATCHES or typeless(str(caught.value)) == typeless(ALL[name][1])


def test_the_correct_program_builds():
    run(CORRECT)
