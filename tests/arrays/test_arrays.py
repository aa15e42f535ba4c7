"""What `opbuild.arrays` builds, what it refuses, and what type checkers see of it."""

import re

import numpy as np
import pytest

import opbuild
from opbuild import BF16, DYNAMIC, F16, F32, I64, BuildError, arrays, jit, types
from opbuild._host import structure
from opbuild._static import origins
from opbuild.dialects import arith, linalg, scf, tensor
from tests.support import arguments, assert_ir, built, mypy


def names(module):
    """The ops of the function's own block, but for constants and outputs."""
    (function,) = module.body
    found = [each.operation.name for each in function.regions[0].blocks[0]]
    return " ".join(each.partition(".")[2] for each in found if each not in ("arith.constant", "tensor.empty"))


def tensors(*shapes):
    return [f"tensor<{shape}{'x' * bool(shape)}f32>" for shape in shapes]


def merge(x):
    batch, length, _ = arrays.sizes(x)
    return arrays.reshape(x, [arith.muli(batch, length), 2, -1])


@pytest.mark.parametrize(
    ("body", "shapes", "ops", "result"),
    [
        (arrays.matmul, ("2x3", "3x4"), "fill matmul", "2x4"),
        (arrays.matmul, ("?x2x3", "?x3x4"), "dim fill batch_matmul", "?x2x4"),
        (arrays.matmul, ("2x?", "3"), "fill matvec", "2"),
        (arrays.matmul, ("3", "3x4"), "fill vecmat", "4"),
        (arrays.matmul, ("3", "3"), "fill dot", ""),
        (lambda a, b: arrays.einsum("ab,bc", a, b), ("2x3", "3x4"), "fill matmul", "2x4"),
        (lambda x: arrays.einsum("ij->ji", x), ("2x3",), "transpose", "3x2"),
        (lambda x: arrays.reshape(x, [-1, 2, 4]), ("?x8",), "dim expand_shape", "?x2x4"),
        (lambda x: arrays.reshape(x, [-1, 4]), ("?x2x4",), "collapse_shape", "?x4"),
        (lambda x: arrays.reshape(x, [3, -1]), ("2x3",), "collapse_shape expand_shape", "3x2"),
        (lambda x: arrays.reshape(x, [*arrays.sizes(x)[:2], -1]), ("?x?x2x4",), "dim dim collapse_shape", "?x?x8"),
        (merge, ("?x?x8",), "dim dim muli collapse_shape expand_shape", "?x2x4"),
        (lambda x: arrays.reshape(x, [2, 3]), ("2x3",), "", "2x3"),
        (lambda x: arrays.broadcast_to(x, [2, 3, 4]), ("3x1",), "collapse_shape broadcast", "2x3x4"),
        (lambda x: arrays.reduce(arith.addf, x, 0.0, -1, True), ("?x3",), "dim fill reduce expand_shape", "?x1"),
        (lambda x: arrays.map(arith.negf, arrays.map(arith.mulf, x, 2)), ("?x3",), "dim map map", "?x3"),
        (lambda x, y: arrays.map(arith.addf, x, y), ("?x1", "3x?"), "dim generic", "3x?"),
        (lambda x, w, b: x @ w + b, ("?x3", "3x4", "4"), "dim fill matmul generic", "?x4"),
        (lambda x: -(x**2), ("3",), "map map", "3"),
        (lambda x: x[1:, ::2], ("4x6",), "extract_slice", "3x3"),
        (lambda x: x[:, 0], ("?x6",), "dim extract_slice", "?"),
        (lambda x: x[..., None], ("3",), "expand_shape", "3x1"),
        (lambda x: x[:], ("3",), "", "3"),
        (lambda x: arrays.sum(x, 0), ("2x3",), "fill reduce", "3"),
        (lambda x: arrays.split(x, 3, -1)[1], ("2x6",), "extract_slice extract_slice extract_slice", "2x2"),
        (lambda x, y: arrays.concat([x, y]), ("?x2", "3x?"), "concat", "?x2"),
    ],
)
def test_it_builds_what_a_person_would(body, shapes, ops, result):
    module = built(body, *tensors(*shapes))
    assert names(module) == f"{ops} return".strip()
    assert str(module.body.operations[0].attributes["function_type"]).endswith(f"-> {tensors(result)[0]}")


def test_a_body_runs_once_and_gives_the_element_type():
    calls = []

    def is_less(x, y):
        calls.append(x)
        return arith.cmpf(x, y, arith.CmpFPredicate.OLT)

    module = built(lambda x, y: arrays.map(is_less, x, y), *tensors("2x3", "3"))
    assert len(calls) == 1
    expected = """func.func @f(%x: tensor<2x3xf32>, %y: tensor<3xf32>) -> tensor<2x3xi1> {
      %e = tensor.empty() : tensor<2x3xi1>
      %r = linalg.generic {
        indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>],
        iterator_types = ["parallel", "parallel"]
      } ins(%x, %y : tensor<2x3xf32>, tensor<3xf32>) outs(%e : tensor<2x3xi1>) {
      ^bb0(%a: f32, %b: f32, %o: i1):
        %c = arith.cmpf olt, %a, %b : f32
        linalg.yield %c : i1
      } -> tensor<2x3xi1>
      return %r : tensor<2x3xi1>
    }"""
    assert_ir(module, expected)


def test_a_total_may_have_another_type_and_a_body_may_ask_where_it_is():
    def body(x):
        count = arrays.reduce(lambda total, each: arith.addi(total, arith.extui(each, I64)), x, arith.constant(0, I64))
        return count, arrays.map(lambda each: arith.select(each, linalg.index(0), -1), x)

    count, places = jit.compile(built(body, "tensor<?xi1>"), "f")([True, False, True])
    assert (count, places.tolist()) == (2, [0, -1, 2])


def test_ops_have_the_callers_line():
    module = built(arrays.matmul, *tensors("?x3", "3x4"))
    assert all("opbuild/arrays" not in str(each.operation.location) for each in opbuild.walk(module))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (
            lambda x, y: arrays.matmul(x, y),
            "matmul: can't multiply tensor<?x3xf32> by tensor<2x4xf32>: the inner sizes",
        ),
        (lambda x, y: arrays.matmul(x, np.ones(3)), "got array([1., 1., 1.]): make a tensor of it with `arith."),
        (lambda x, y: arrays.matmul(x, 1.0), "matmul: b expects a tensor, got 1.0"),
        (lambda x, y: arrays.map(arith.addf, x, y), "broadcast tensor<?x3xf32> and tensor<2x4xf32> together: 3 and 4"),
        (lambda x, y: arrays.map(arith.addi, x, x), "arith.addi: lhs expects"),
        (
            lambda x, y: arrays.map(lambda each: x, x),
            "map: body must return a scalar value, got a value of type tensor",
        ),
        (lambda x, y: arrays.map(arith.addf, x, 1j), "map: operands[1] is 1j, which no element of tensor<?x3xf32>"),
        (lambda x, y: arrays.map(arith.negf, 1.0), "map: expects at least one tensor"),
        (lambda x, y: arrays.map(x, arith.negf), "map: body expects a function"),
        (lambda x, y: arrays.reshape(y, [3, -1]), "reshape: can't give tensor<2x4xf32> the sizes [3, -1]"),
        (lambda x, y: arrays.reshape(y, [3, 3]), "the sizes [3, 3]: the numbers of elements differ"),
        (lambda x, y: arrays.reshape(x, [4]), "can't give tensor<?x3xf32> the sizes [4]"),
        (lambda x, y: arrays.reshape(y, [-1, -1]), "only one may be -1"),
        (lambda x, y: arrays.reshape(x, [-1, 0]), "the -1 could be anything"),
        (lambda x, y: arrays.reshape(x, [DYNAMIC, 3]), "reshape: sizes[0] got DYNAMIC"),
        (lambda x, y: arrays.reshape(x, [1.5]), "reshape: sizes[0] expects an index value"),
        (lambda x, y: arrays.broadcast_to(y, [2, 5]), "broadcast_to: can't broadcast tensor<2x4xf32> to [2, 5]"),
        (lambda x, y: arrays.broadcast_to(y, [4]), "can't broadcast tensor<2x4xf32> to [4]"),
        (lambda x, y: arrays.squeeze(y, 0), "squeeze: expects size 1 in axis 0 of tensor<2x4xf32>, got 2"),
        (lambda x, y: arrays.expand_dims(x, 3), "axis expects axes from -3 to 2 for tensor<?x3xf32>, got 3"),
        (lambda x, y: arrays.permute_dims(x, [0, -2]), "each axis of tensor<?x3xf32> at most once"),
        (lambda x, y: arrays.permute_dims(x, [0]), "expects all 2 axes"),
        (lambda x, y: arrays.take(x, y, 0), "take: indices expects integers"),
        (lambda x, y: arrays.take(x, [0, 3], 1), "the index 3 is out of bounds for axis 1 of tensor<?x3xf32>"),
        (lambda x, y: arrays.reduce(arith.addf, x, "0"), "reduce: start expects a number or a scalar value, got '0'"),
        (lambda x, y: arrays.reduce(lambda a, b: None, x, 0.0, 1), "reduce: body must return a scalar value, got None"),
        (lambda x, y: arrays.full([2], 300, types.i8()), "full: number expects an i8, got 300"),
        (lambda x, y: arrays.full([2], -1, types.integer(8, False)), "full: number expects"),
        (lambda x, y: arrays.full([-2], 0, F32), "full: sizes[0] expects"),
        (lambda x, y: arrays.astype(x, x.type), "astype: element_type expects an integer, index, float or complex"),
        (lambda x, y: arrays.einsum("ij,ij", x, y), "apply 'ij,ij' to tensor<?x3xf32> and tensor<2x4xf32>: 3 and 4"),
        (lambda x, y: arrays.einsum("ij,jk", x), "2 operands expected, 1 given"),
        (lambda x, y: arrays.einsum("i", x), "'i' doesn't name the 2 dimensions of tensor<?x3xf32>"),
        (lambda x, y: arrays.einsum("ijk...", x), "'ijk...' doesn't name the 2 dimensions"),
        (lambda x, y: arrays.einsum("ij->k", x), "the result's k is in no operand"),
        (lambda x, y: arrays.einsum("...j->j", x), "the result lacks the `...`"),
        (lambda x, y: arrays.einsum("i-j", x), "subscripts expects letters"),
        (lambda x, y: arrays.full([2], 128, types.i8()), "number expects an i8, got 128: the range is -128 to 127"),
        (lambda x, y: arrays.map(lambda a, b: a, x), "map: body must take 1 argument: missing a required argument"),
        (lambda x, y: arrays.reduce(lambda a: a, x, 0.0), "reduce: body must take 2 arguments"),
        (lambda x, y: x + y, "operator +: can't broadcast tensor<?x3xf32> and tensor<2x4xf32> together: 3 and 4"),
        (lambda x, y: x @ y, "arrays.matmul: can't multiply tensor<?x3xf32> by tensor<2x4xf32>"),
        (lambda x, y: x & x, "operator &: doesn't take the elements of tensor<?x3xf32>"),
        (lambda x, y: x * 1j, "operator *: can't combine tensor<?x3xf32> with a complex"),
        (lambda x, y: x * (x == y), "the right operand is the Python bool False, which is what `==` on values gives"),
        (lambda x, y: np.ones(3) * x, "got array([1., 1., 1.]): make a tensor of it with `arith.constant`"),
        (lambda x, y: x[0, 3], "indexing: the index 3 is out of bounds for axis 1 of tensor<?x3xf32>"),
        (lambda x, y: x[0, 0, 0], "indexing: expects at most 2 indices for tensor<?x3xf32>, got 3"),
        (lambda x, y: x[..., 0, ...], "expects at most one `...`"),
        (lambda x, y: x[::0], "expects a slice's step not to be 0"),
        (lambda x, y: x[[0, 1]], "look several indices up with arrays.take"),
        (lambda x, y: x[True], "an index expects an integer, an index value, a slice, None or `...`, got True"),
        (lambda x, y: x[:1.5], "a slice expects an integer or an index value, got 1.5"),
        (lambda x, y: x.__setitem__((0, 0), 1.0), "only a memref changes: tensor.insert gives a new value"),
        (lambda x, y: arrays.where(x == y, x, x), "where: condition is the Python bool False"),
        (lambda x, y: arrays.where(x, x, x), "where: condition expects elements of type i1"),
        (lambda x, y: arrays.less(1, 2), "less: can't tell which type 1 and 2 have"),
        (lambda x, y: arrays.sum(x, 2), "sum: axis expects axes from -2 to 1"),
        (lambda x, y: arrays.sum(x, 0, 1), "sum: keepdims expects True or False, got 1"),
        (lambda x, y: arrays.argmax(x, (0, 1)), "argmax: axis expects an integer"),
        (lambda x, y: arrays.concat([x, y]), "join tensor<?x3xf32> and tensor<2x4xf32>: in axis 1, 3 and 4 differ"),
        (lambda x, y: arrays.concat([]), "concat: expects at least one tensor"),
        (lambda x, y: arrays.concat(x, y), "concat: arrays expects a list of tensors"),
        (lambda x, y: arrays.split(y, 3, 1), "split: can't split axis 1 of tensor<2x4xf32> into 3 equal parts"),
        (lambda x, y: arrays.split(y, 0), "expects at least 1 part, got 0"),
    ],
)
def test_a_refusal_names_the_cause_and_leaves_nothing(attempt, message):
    with arguments(*tensors("?x3", "2x4")) as given:
        x, y = (opbuild.narrow(each, opbuild.Tensor) for each in given)
        with pytest.raises(BuildError, match=re.escape(message)):
            attempt(x, y)
        assert list(x.owner) == []


@pytest.mark.parametrize(
    ("attempt", "given", "message"),
    [
        (lambda x: arrays.map(arith.minsi, x, 200), "tensor<2xi8>", "operands[1] expects an i8, got 200"),
        (lambda x: arrays.reduce(arith.minsi, x, 255), "tensor<2xi8>", "start expects an i8, got 255"),
        (lambda x: arrays.less(x, 2**31), "tensor<2xi32>", "y expects an i32, got 2147483648"),
        (lambda x: 200 + x, "i8", "the left operand expects an i8, got 200"),
        (lambda x: x - 256, "tensor<2xui8>", "expects a ui8, got 256: the range is 0 to 255"),
        (lambda x: x * 0.5, "tensor<2xi32>", "can't combine tensor<2xi32> with a float"),
        (lambda x: x / x, "i32", "operator /: doesn't take the elements of i32: use //, or convert them first"),
        (lambda x: x**-1, "i32", "can't raise the integers of i32 to the negative power -1"),
        (lambda x: x | (x == x), "i1", "is the Python bool True"),
        (lambda x: x + arith.extf(x, F32), "f16", "arith.addf: "),
        (lambda x: x + arrays.astype(x, F32), "tensor<2xf16>", "the element types differ"),
        (lambda x: x + 1, "memref<2xf32>", "expects a scalar, a vector, a tensor of known rank or a number"),
        (lambda x: x[0], "f32", "indexing: expects a tensor or a memref of known rank, or a vector"),
        (lambda x: x[2:], "vector<2xf32>", "to take at least one element"),
        (lambda x: x[1:], "vector<[4]xf32>", "whose sizes are scalable"),
        (lambda x: x.__setitem__(0, 0.5), "memref<2xi32>", "indexing: the value expects"),
        (lambda x: x.__setitem__(slice(1, None), x), "memref<3xi32>", "can't broadcast memref<3xi32> to [2]"),
        (lambda x: arrays.astype(x, np.uint8), "f32", "can't convert a scalar from f32 to ui8"),
        (arrays.mean, "tensor<2xi64>", "mean: doesn't take the elements of tensor<2xi64>"),
        (arrays.sum, "tensor<2xi1>", "sum: doesn't take the elements of tensor<2xi1>"),
        (arrays.max, "tensor<0x4xf32>", "max: has no result for axis 0 of tensor<0x4xf32>, which is empty"),
        (lambda x: arrays.stack([x, x[0]]), "tensor<2x4xf32>", "the ranks differ"),
    ],
)
def test_a_refusal_for_the_type(attempt, given, message):
    with pytest.raises(BuildError, match=re.escape(message)):
        built(attempt, given)


def test_values_have_no_order_and_no_iteration():
    def body(x):
        for attempt in (lambda: x < x, lambda: x >= 1.0, lambda: list(x), lambda: 1.0 in x, lambda: x + "1"):
            with pytest.raises(TypeError):
                attempt()
        return np.float32(2) * x

    assert names(built(body, *tensors("2"))) == "map return"


def test_a_stencil_is_its_loads_and_stores():
    def body(a, out):
        def row(i):
            out[i, 0] = 0.5 * a[i - 1, -1]

        scf.for_(1, 4, 1, row)

    found = [each.operation.name for each in opbuild.walk(built(body, "memref<4x2xf32>", "memref<4x2xf32>"))]
    inside = [name for name in found[found.index("scf.for") + 1 :] if name != "arith.constant"]
    assert inside == ["arith.subi", "memref.load", "arith.mulf", "memref.store", "scf.yield", "func.return"]


def test_every_operator_takes_indices():
    def apply(a, b):
        return [a + b, a - b, a * b, a // b, a % b, a**b, a << b, a >> b, a & b, a | b, a ^ b, -a, abs(a), ~a, 2**b]

    assert list(jit.compile(built(apply, "index", "index"), "f")(-7, 5)) == apply(-7, 5)


def test_numbers_that_small_draws_never_reach():
    def body(ones, floats, dynamic):
        narrow = [arrays.astype(ones, each) for each in (F16, BF16)]
        sums = [each for x in narrow for each in (x @ x, arrays.einsum("i,i,i", x, x, x), arrays.sum(x))]
        means = [arrays.mean(x * 8192) for x in narrow]
        unsigned = arrays.astype(floats, np.uint8), arrays.astype(floats * 2**24, np.uint32)
        # The offset of this slice is dynamic too, and isn't its size.
        offset, _ = arrays.sizes(dynamic)
        window = arrays.full(arrays.sizes(tensor.extract_slice(ones, [offset], [offset + 1])), 1, I64)
        return *(arrays.astype(each, F32) for each in (*sums, *means)), *unsigned, window

    run = jit.compile(built(body, *tensors("4096", "2", "?x?")), "f")
    results = run(np.ones(4096, np.float32), np.float32([200, 255]), np.ones((2, 5), np.float32))
    assert [each.tolist() for each in results] == [*[4096] * 6, 8192, 8192, [200, 255], [200 << 24, 255 << 24], [1] * 3]


SIZED = {
    "can't broadcast tensor<?xf32> to [?]": lambda x, n: arrays.broadcast_to(x, [n]),
    "can't give tensor<?xf32> the sizes [?]": lambda x, n: arrays.reshape(x, [n]),
    "can't give tensor<2x?xf32> the sizes [2, ?]": lambda x, n: arrays.reshape(arrays.stack([x, x]), [2, n]),
    "can't give tensor<f32> the sizes [?]": lambda x, n: arrays.reshape(x[0, ...], [n - 2]),
    "into 3 equal parts": lambda x, n: arrays.split(arrays.full([n], 0, F32), 3)[0],
    "which is empty": lambda x, n: arrays.max(x[:n]),
}


def test_sizes_that_no_op_compares_are_checked():
    def body(x, *given):
        return [build(x, n) for build, n in zip(SIZED.values(), given, strict=True)]

    run, x = jit.compile(built(body, "tensor<?xf32>", *["index"] * len(SIZED)), "f"), np.ones(3, np.float32)
    run(x, *[3] * len(SIZED))
    for message in SIZED:
        with pytest.raises(jit.CallError, match=re.escape(message)):
            run(x, *[3 if each != message else 0 if "empty" in each else 4 for each in SIZED])


def test_following_a_size_takes_no_longer_in_a_longer_function(monkeypatch):
    steps = []
    monkeypatch.setattr(origins, "producer_of", lambda value: steps.append(value) or structure.producer_of(value))

    def count(layers):
        with arguments(*tensors("?x8")) as (x,):
            for _ in range(layers):
                x = linalg.add([x, x], [x])
            steps.clear()
            arrays.map(arith.negf, x)
            return len(steps)

    assert count(40) == count(80)


def test_sums_are_marked_as_reorderable():
    def body(x):
        fast = arrays.reduce(lambda a, b: arith.addf(a, b, fastmath=arith.FastMathFlags.NNAN), x, 0.0)
        return fast, arrays.sum(x), arrays.einsum("i,i,i", x, x, x), arrays.reduce(lambda a, b: a + a * b, x, 0.0)

    flags = [each.fastmath for each in opbuild.walk(built(body, *tensors("4")), arith.AddFOperation)]
    assert [arith.FastMathFlags.REASSOC in (each or ()) for each in flags] == [True, True, True, False]
    assert arith.FastMathFlags.NNAN in flags[0]


def test_a_size_of_one_does_not_broadcast_along_a_diagonal():
    with (
        arguments(*tensors("1x3")) as (x,),
        pytest.raises(BuildError, match="the diagonal i of tensor<1x3xf32> differ"),
    ):
        arrays.einsum("ii->i", x)


def test_an_element_type_may_be_a_dtype():
    with arguments(*tensors("2")) as (x,):
        made = [arrays.full([2], 1, np.float16), arrays.arange(2, np.dtype("uint8")), arrays.astype(x, np.bool_)]
        assert [str(each.type) for each in made] == ["tensor<2xf16>", "tensor<2xui8>", "tensor<2xi1>"]
        with pytest.raises(BuildError, match="expects a dtype that MLIR has a type for"):
            arrays.astype(x, np.str_)


def test_a_dynamic_size_never_broadcasts():
    run = jit.compile(built(lambda x, y: arrays.map(arith.addf, x, y), *tensors("?", "3")), "f")
    with pytest.raises(jit.CallError, match=r"has size 1, but .* has size 3"):
        run(np.ones(1, np.float32), np.ones(3, np.float32))


TYPED = """\
from typing import Literal, NewType, assert_type

import numpy as np

from opbuild import F32, F64, I1, I64, Tensor, TensorValue, arrays, types
from opbuild.dialects import arith, math

Batch = NewType("Batch", int)
Rows = Tensor[F32, Batch, Literal[8]]


def is_negative(x: F32) -> I1:
    return arith.cmpf(x, x, arith.CmpFPredicate.OLT)


def precise(x: Rows, w: Tensor[F32, Literal[8], Literal[4]], ids: Tensor[I64, Batch]) -> None:
    assert_type(arrays.matmul(x, w), Tensor[F32, Batch, Literal[4]])
    assert_type(arrays.astype(x, F64), Tensor[F64, Batch, Literal[8]])
    assert_type(arrays.map(is_negative, x), Tensor[I1, Batch, Literal[8]])
    assert_type(arrays.map(math.exp, x), Rows)
    assert_type(arrays.map(arith.addf, x, x), Rows)
    assert_type(arrays.map(lambda a, b: arith.mulf(a, b), x, 2.0), Rows)
    assert_type(arrays.astype(x[0, 0], I64), I64)
    flat: Tensor[F32, int] = arrays.reshape(arrays.take(x, ids, 0), [-1])
    sums: Tensor[F32, Batch] = arrays.reduce(arith.addf, x, 0.0, axis=1)
    a: Tensor[F64, int] = arrays.reshape(x, [-1])  # error
    b: Tensor[F64, Batch] = arrays.reduce(arith.addf, x, 0.0, axis=1)  # error
    c: Tensor[F64, Batch] = arrays.full([2], 0.0, F32)  # error
    d: Tensor[F64, int, int] = arrays.permute_dims(arrays.einsum("ij->ij", x))  # error
    arrays.matmul(x, ids)  # error


def loose(x: TensorValue, y: Rows) -> TensorValue:
    z = arrays.matmul(x, x)
    z = arrays.map(arith.addf, z, y)
    z = arrays.map(arith.select, arrays.astype(x, types.i1()), z, 0.0)
    z = arrays.astype(arrays.full([2], 0, np.float32), np.dtype(np.int8))
    z = arrays.broadcast_to(z, [2, *arrays.sizes(z)])
    arith.addf(arrays.sizes(x), x)  # error
    return arrays.reduce(arith.maximumf, z, 0.0, keepdims=True)
"""


def test_precise_types_flow_through(tmp_path):
    (tmp_path / "typed.py").write_text(TYPED)
    complaints = [each for each in mypy("typed.py", cwd=tmp_path) if each.file == "typed.py"]
    expected = {("typed.py", number) for number, line in enumerate(TYPED.splitlines(), 1) if "# error" in line}
    assert {(each.file, each.line) for each in complaints} == expected, "\n".join(map(str, complaints))
