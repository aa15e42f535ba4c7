"""The default schedule changes the time that a function takes, and not what it gives."""

import gc
import re

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import opbuild
from opbuild import DYNAMIC, F32, arrays, attributes, jit, types
from opbuild.dialects import arith, linalg, math, scf, tensor
from opbuild.jit._optimise import target
from tests.jit.support import compiled, schedule
from tests.support import built

SIZES = {"b": 3, "c": 2, "m": 19, "n": 37, "k": 23, "l": 5, "w": 300, "d": 270, "o": 1}
PRODUCTS = [
    *("mk,kn->mn", "mk,nk->mn", "km,kn->nm", "bmk,bkn->bmn", "bmk,kn->bmn", "mbk,nbk->bmn", "bmk,bkn->mnb"),
    *("cmkl,lbkn->cbmn", "mk,ln->mn", "md,dw->mw", "od,dw->ow", "wd,d->w"),
]


def whole(*shape, dtype=np.float32):
    """Small integers, whose sums are exact in any order."""
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(dtype)


def count(run, name):
    return len(re.findall(rf"call @opbuild\.{name}\.", run.optimised_ir))


def function_of(body, *inputs, dynamic=lambda number: False):
    with opbuild.module():
        shapes = [[DYNAMIC if dynamic(number) else size for size in x.shape] for number, x in enumerate(inputs)]
        return opbuild.function(*(types.tensor(s, types.of(x.dtype)) for s, x in zip(shapes, inputs, strict=True)))(
            body
        )


@pytest.mark.parametrize(
    ("name", "dtype"), [("avx512f", "float32"), ("avx", "float32"), ("neon", "float64"), ("sse", "int32")]
)
def test_contractions_with_the_tiles_of_every_processor(name, dtype, monkeypatch):
    monkeypatch.setattr(target, "host", lambda: target.TARGETS[name])
    # Each processor takes a share of the forms, and the commonest takes them all.
    forms = PRODUCTS if name == "avx" else PRODUCTS[list(target.TARGETS).index(name) % 3 :: 3]
    pairs = [
        [whole(*map(SIZES.get, term), dtype=dtype) for term in form.partition("-")[0].split(",")] for form in forms
    ]

    def body(*given):
        pairs_given = zip(forms, given[::2], given[1::2], pairs, strict=True)
        return [
            arrays.einsum(form, x, each)
            for form, x, y, (_, known) in pairs_given
            for each in (y, arith.constant(known))
        ]

    inputs = [each for pair in pairs for each in pair]
    run = jit.compile(function_of(body, *inputs, dynamic=lambda number: number % 8 < 2))
    assert count(run, "contraction") > len(forms) and "opbuild.weights" in run.optimised_ir
    results = iter(run(*inputs))
    for form, pair in zip(forms, pairs, strict=True):
        for _ in range(2):
            np.testing.assert_array_equal(next(results), np.einsum(form, *pair), strict=True, err_msg=form)


@pytest.mark.parametrize(("name", "dtype"), [("avx512f", "float32"), ("neon", "float64"), ("sse", "float64")])
def test_every_width_of_a_last_tile(name, dtype, monkeypatch):
    monkeypatch.setattr(target, "host", lambda: target.TARGETS[name])
    x, y = whole(7, 3, dtype=dtype), whole(3, 130, dtype=dtype)
    both = function_of(lambda x, y, z: [x @ y, arrays.einsum("mk,nk->mn", x, z)], x, y, y.T, dynamic=lambda _: True)
    run = jit.compile(both)
    for columns in range(130):
        for result in run(x, y[:, :columns], y.T[:columns]):
            np.testing.assert_array_equal(result, x @ y[:, :columns], strict=True)


def test_a_product_starts_from_what_its_output_was_filled_with():
    def body(x, y):
        rows, columns = arrays.sizes(x)[0], arrays.sizes(y)[1]
        starts = [linalg.fill([number], [tensor.empty([rows, columns], F32)]) for number in (0.0, -0.0, 5.0, 0.0)]
        before = starts[3] + 1.0
        return [*(linalg.matmul([x, y], [each]) for each in starts), before]

    run = jit.compile(function_of(body, whole(1, 1), whole(1, 1), dynamic=lambda _: True))
    for m, k, n in [(9, 300, 70), (1, 4, 70), (9, 0, 70), (9, 4, 70)]:
        x, y = whole(m, k), whole(k, n)
        np.testing.assert_array_equal(run(x, y), [x @ y, x @ y, x @ y + 5, x @ y, np.ones((m, n))])
    assert np.signbit(run(-0.0 * abs(x), abs(y))[:2]).all((1, 2)).tolist() == [False, True]


def test_a_product_adds_to_an_output_that_was_zeroed_outside_its_loop():
    def body(x):
        zeros = arrays.full([32, 32], 0.0, F32)
        return scf.for_(0, 2, 1, (zeros,), lambda _, total: linalg.matmul([x, x], [total]))[0]

    x = whole(32, 32)
    np.testing.assert_array_equal(jit.compile(function_of(body, x))(x), 2 * x @ x)


def test_any_dynamic_sizes_and_strides():
    run = compiled("""!m = memref<?x?xf32, strided<[?, ?], offset: ?>>
    func.func @f(%a: !m, %b: !m, %c: !m) { linalg.matmul ins(%a, %b : !m, !m) outs(%c : !m) return }""")
    assert count(run, "contraction") == 1
    views = [np.s_[:, :], np.s_[::-1, :], np.s_[:, ::-1]]
    for turn, (m, k, n) in enumerate(
        [(1, 1, 1), (0, 3, 2), (2, 0, 3), (3, 2, 0), (6, 256, 16), (7, 257, 17), (4, 9, 515)] * 3
    ):
        a, b, memory = whole(m, k)[views[turn % 3]], whole(n, k).T[views[turn % 2]], whole(m + 2, n + 2)
        expected = memory.copy()
        expected[1:-1, 1:-1][views[turn % 3]] += a @ b
        run(a, b, memory[1:-1, 1:-1][views[turn % 3]])
        assert np.array_equal(memory, expected)


def test_convolutions():
    x, w = whole(2, 11, 13, 5), whole(3, 2, 5, 18)
    windows = sliding_window_view(x, (5, 2), (1, 2))[:, ::2, ::3, :, ::2]
    expected = np.einsum("nyxcij,ijcf->nyxf", windows, w)

    def body(x, w):
        steps = {"strides": [2, 3], "dilations": [2, 1]}
        last = [
            linalg.conv_2d_nhwc_hwcf([x, each], [arrays.full(expected.shape, 0, F32)], **steps) for each in (w, known())
        ]
        first = [arrays.permute_dims(x, [0, 3, 1, 2]), arrays.permute_dims(w, [3, 2, 0, 1])]
        other = linalg.conv_2d_nchw_fchw(first, [arrays.full([2, 18, 4, 4], 0, F32)], **steps)
        deep = linalg.depthwise_conv_2d_nhwc_hwc([x, w[..., 0]], [arrays.full([2, 4, 4, 5], 0, F32)], **steps)
        return *last, arrays.permute_dims(other, [0, 2, 3, 1]), deep

    def known():
        return arith.constant(attributes.resource("w", w))

    run = jit.compile(function_of(body, x, w, dynamic=lambda number: number == 0))
    *results, deep = run(x, w)
    assert count(run, "contraction") == 3 and all(np.array_equal(each, expected) for each in results)
    assert np.array_equal(deep, np.einsum("nyxcij,ijc->nyxc", windows, w[..., 0]))


def test_narrow_inputs_are_widened_and_a_packed_weight_is_kept_once():
    x, w = whole(9, 40, dtype=np.float16), whole(33, 40, dtype=np.float16)

    def body(x):
        weights = arrays.permute_dims(arith.constant(attributes.resource("w", w)))
        return x @ weights, (x + x) @ weights

    run = jit.compile(function_of(body, x))
    assert [each.tolist() for each in run(x)] == [(x @ w.T).tolist(), (2 * x @ w.T).tolist()]
    assert run.optimised_ir.count("memref.global") == 1


def test_a_weight_that_is_repeated_along_a_sum_is_packed_for_each_length():
    short, long, w = whole(19, 7), whole(19, 23), whole(5, 37)

    def body(*given):
        return [arrays.einsum("mk,ln->mn", each, arith.constant(w)) for each in given]

    run = jit.compile(function_of(body, short, long))
    assert count(run, "contraction") == 2
    np.testing.assert_array_equal(run(short, long), [np.einsum("mk,ln->mn", each, w) for each in (short, long)])


def test_elementwise_ops_become_one_loop_unless_that_repeats_work():
    x, y = whole(5, 7), whole(5, 1)

    def body(x, y):
        shifted = arrays.permute_dims(x + math.absf(y)) * 2.0
        return arrays.sum(shifted * shifted - shifted + arrays.arange(5, F32), 1)

    function = function_of(body, x, y, dynamic=lambda number: number == 0)
    run, shifted = jit.compile(function), (x + abs(y)).T * 2
    # The absolute values and the counting are broadcast, so they stay apart, as does the sum's start.
    assert count(run, "nest") == 4 < count(plain := jit.compile(function, schedule=schedule()), "nest")
    assert run(x, y).tolist() == plain(x, y).tolist() == (shifted * shifted - shifted + np.arange(5)).sum(1).tolist()


def test_a_fused_op_keeps_its_own_indices_and_what_its_output_held():
    def generic(name, inputs, start, map, body):
        return f"""{name} = linalg.generic {{indexing_maps = [{map}, #same], iterator_types = ["parallel", "parallel"]}}
          ins({inputs} : !t) outs({start} : !t) {{ ^b(%a: i64, %o: i64): {body} linalg.yield %r : i64 }} -> !t"""

    row = "%i = linalg.index 0 : index %n = arith.index_cast %i : index to i64 %r = arith.addi %a, %n : i64"
    run = compiled(f"""!t = tensor<3x3xi64> #same = affine_map<(i, j) -> (i, j)>
    func.func @f(%x: !t) -> (!t, !t, !t) {{
      %e = tensor.empty() : !t
      {generic("%counted", "%x", "%e", "#same", row)}
      {generic("%turned", "%counted", "%e", "affine_map<(i, j) -> (j, i)>", "%r = arith.addi %a, %a : i64")}
      {generic("%squares", "%x", "%e", "#same", "%r = arith.muli %a, %a : i64")}
      {generic("%sums", "%x", "%squares", "#same", "%r = arith.addi %a, %o : i64")}
      return %turned, %sums, %squares : !t, !t, !t
    }}""")
    x = whole(3, 3, dtype=np.int64)
    np.testing.assert_array_equal(run(x), [2 * (x.T + np.arange(3)), x * x + x, x * x])


def test_a_sum_keeps_its_order_unless_it_may_be_reordered():
    def body(x):
        products = arith.mulf(x, x)
        rows = linalg.reduce([products], [arrays.full([40], 0, F32)], [1], lambda each, total: arith.addf(total, each))
        columns = linalg.reduce([x], [arrays.full([300], 0, F32)], [0], lambda each, total: arith.addf(total, each))
        return *rows, *columns

    x = np.random.default_rng(0).standard_normal((40, 300), np.float32)
    rows, columns = jit.compile(function_of(body, x))(x)
    assert np.array_equal(rows, (x * x).cumsum(1)[:, -1]) and np.array_equal(columns, x.cumsum(0)[-1])


def test_a_large_result_is_not_copied_and_outlives_its_function():
    def body(x):
        doubled = x + x
        return doubled, doubled, tensor.extract_slice(doubled, [1], [20_000]), x

    run, x = jit.compile(built(body, "tensor<?xf32>"), "f"), np.arange(50_000, dtype=np.float32)
    results = run(x)
    later = run(-x)
    del run
    gc.collect()
    assert not results[0].flags.owndata
    results[0][:] = 7
    assert [each[-1] for each in (*results, later[0])] == [7, 99_998, 40_000, 49_999, -99_998]
    assert not np.shares_memory(results[3], x)
