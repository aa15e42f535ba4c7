"""`attributes.resource`, `constant_array`, and `constant_value` on resources."""

import gc
import re
import tracemalloc

import ml_dtypes
import numpy as np
import pytest

import opbuild
from opbuild import BuildError, attributes, ir, jit, types
from opbuild._host import bytecode
from opbuild.dialects import arith, complex, tensor

SIGNLESS = [bool, "i1", "i2", "i4", "i8", "f2", "f4", "f8", "c8", "c16", ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn]


@pytest.fixture(autouse=True)
def context():
    """These tests make their own."""


def sample(dtype, *shape):
    numbers = (np.arange(np.prod(shape, dtype=int)) % 7 - 2).reshape(shape)
    return np.asarray(numbers * (1 + 2j) if np.dtype(dtype).kind == "c" else numbers).astype(dtype)


def same(actual, expected):
    return actual.dtype == expected.dtype.newbyteorder("=") and np.array_equal(actual, expected)


def constants(module):
    return [each.result for each in opbuild.walk(module, arith.ConstantOperation)]


@pytest.mark.parametrize("dtype", SIGNLESS, ids=lambda dtype: np.dtype(dtype).name)
def test_every_form_of_constant_reads_back_also_from_files(dtype, tmp_path):
    whole = sample(dtype, 30, 7)
    arrays = [whole, whole.T, whole[::-2, 1:], whole[:2, :2], whole[3, 3, ...], whole[:0]]
    arrays += [np.broadcast_to(whole[0, 0], (20, 20))]
    if whole.dtype.kind in "ifc":
        arrays.append(whole.astype(whole.dtype.newbyteorder()))
    with opbuild.module() as module:
        for array in arrays:
            arith.constant(array)
            arith.constant(attributes.resource("a name/with::marks", array))
    opbuild.emit(module, tmp_path / "text")
    opbuild.emit(module, tmp_path / "bytes", bytecode=True)
    with opbuild.module():
        for each in (module, *(ir.Module.parse((tmp_path / name).read_bytes()) for name in ("text", "bytes"))):
            for value, array in zip(constants(each), [array for array in arrays for _ in "ab"], strict=True):
                assert same(found := opbuild.constant_array(value), array) and not found.flags.writeable
                assert opbuild.constant_value(value) == array.tolist()


def test_scalars_vectors_and_what_is_no_array():
    with opbuild.module():
        assert same(opbuild.constant_array(arith.constant(3, types.index())), np.array(3))
        assert same(opbuild.constant_array(arith.constant(True)), np.array(True))
        assert same(opbuild.constant_array(arith.constant([1, 2], types.vector([2], types.i8()))), np.int8([1, 2]))
        pair = complex.constant(attributes.parse("[1.0 : f32, 2.0 : f32]"), types.complex(types.f32()))
        assert same(opbuild.constant_array(pair), np.array(1 + 2j, "c8"))
        huge = opbuild.constant_array(arith.constant(0.5, types.tensor([2**20, 2**20], types.f32())))
        assert (huge.shape, huge[5, 5]) == ((2**20, 2**20), 0.5)
        elided = arith.constant(attributes.parse("dense_resource<__elided__> : tensor<2xf32>"))
        assert opbuild.constant_value(elided) is None
        for value in (elided, tensor.empty([2], types.f32()), arith.constant(1, types.integer(128))):
            assert opbuild.constant_array(value) is None


def test_a_resource_outlives_its_array_and_ignores_later_writes():
    with opbuild.module() as module:
        array = np.arange(100_000.0)
        view = array[:]
        view.flags.writeable = False
        made = [attributes.resource("w", each) for each in (array, view, np.frombuffer(array.tobytes()))]
        opbuild.function(name="f")(lambda: list(map(arith.constant, made)))
    array[:] = 0
    del array, view
    gc.collect()
    for found in (*map(opbuild.constant_array, constants(module)), *jit.compile(module, "f")()):
        assert same(found, np.arange(100_000.0))


def test_a_read_only_array_that_can_still_change_is_copied(tmp_path):
    owner, thawed = np.zeros(4), np.zeros(4)
    view, buffer = owner[:], bytearray(32)
    owner.flags.writeable = thawed.flags.writeable = False
    mapped = np.memmap(tmp_path / "weights", float, "w+", shape=4)
    given = [owner, thawed, np.frombuffer(memoryview(buffer).toreadonly()), np.memmap(mapped.filename, float, "r")]
    with opbuild.module():
        made = [arith.constant(attributes.resource("w", each)) for each in given]
        thawed.flags.writeable = True
        view[:] = thawed[:] = mapped[:] = buffer[7] = 9
        assert all(each.any() for each in given)
        assert list(map(opbuild.constant_value, made)) == [[0.0] * 4] * 4


@pytest.mark.parametrize("alignment", [1, 2**13, 2**14, 2**16, 2**22])
def test_a_blob_of_any_alignment_is_read(alignment):
    data = alignment.to_bytes(4, "little").hex() + "0700000008000000"
    text = f"""%0 = arith.constant dense_resource<w> : tensor<2xi32>
    {{-# dialect_resources: {{ builtin: {{ w: "0x{data}" }} }} #-}}"""
    (value,) = constants(_module := ir.Module.parse(text, ir.Context()))
    assert opbuild.constant_value(value) == opbuild.constant_array(value).tolist() == [7, 8]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sparse<[[0, 1]], [5.0]> : tensor<2x2xf32>", [[0.0, 5.0], [0.0, 0.0]]),
        ("sparse<[[1, 1]], [-5]> : tensor<2x2xi8>", [[0, 0], [0, -5]]),
        ("sparse<[[0, 2], [1, 0]], 7> : vector<2x3xi32>", [[0, 0, 7], [7, 0, 0]]),
        ("sparse<[2, 0, 2], [1, 2, 3]> : tensor<3xindex>", [2, 0, 1]),
        ("sparse<[[1], [1]], [4, 5]> : tensor<2xi16>", [0, 4]),
        ("sparse<[[1]], [true]> : tensor<2xi1>", [False, True]),
        ("sparse<[[0], [2]], [(1.0, 2.0), (3.0, 4.0)]> : tensor<3xcomplex<f32>>", [1 + 2j, 0j, 3 + 4j]),
        ("sparse<[[0]], [1.5]> : tensor<2xbf16>", [1.5, 0.0]),
        ("sparse<> : tensor<2xf16>", [0.0, 0.0]),
        pytest.param(f"sparse<{[*range(200)]}, {[*range(200)]}> : tensor<201xi32>", [*range(200), 0], id="many"),
    ],
)
def test_a_sparse_constant_is_read(text, expected):
    (value,) = constants(_module := ir.Module.parse(f"%0 = arith.constant {text}", ir.Context()))
    assert repr(opbuild.constant_value(value)) == repr(expected)
    assert opbuild.constant_array(value).tolist() == expected


def test_an_array_of_bytes_is_shared_and_written_without_a_copy():
    array, sizes = np.frombuffer(bytes(2**23)), []
    with opbuild.module() as module:
        arith.constant(attributes.resource("warm", array[:1]))
        tracemalloc.start()
        arith.constant(attributes.resource("w", array))
        bytecode.write(module.operation, lambda part: sizes.append(len(part)))
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert max(sizes) == array.nbytes and peak < array.nbytes / 4


def test_unsigned_and_boolean_resources():
    with opbuild.module() as module:
        assert str(attributes.resource("u", np.uint8([[1, 200]])).type) == "tensor<1x2xui8>"
        opbuild.function(name="f")(lambda: arith.constant(attributes.resource("b", sample(bool, 11))))
    assert same(jit.compile(module, "f")(), sample(bool, 11))


SHORT = '{-# dialect_resources: {builtin: {short: "0x040000000000803F"}} #-}'


def test_a_blob_that_contradicts_its_type_is_refused():
    complaint = re.escape("tensor<2xf32>, whose blob has 4 bytes where its type needs 8")
    with opbuild.module():
        module = ir.Module.parse(f"""func.func @f() -> tensor<2xf32> {{
          %c = arith.constant dense_resource<short> : tensor<2xf32>
          return %c : tensor<2xf32>
        }} {SHORT}""")
        (value,) = constants(module)
        for attempt in (
            lambda: opbuild.constant_array(value),
            lambda: opbuild.constant_value(value),
            lambda: arith.constant(value.owner.attributes["value"]),
            lambda: jit.compile(module, "f"),
            lambda: attributes.parse_together(["dense_resource<short> : tensor<2xf32>"], resources=SHORT),
        ):
            with pytest.raises(BuildError, match=complaint):
                attempt()


def test_a_blob_that_is_too_long_builds_as_in_mlir_but_is_not_read():
    with opbuild.module():
        value = arith.constant(*attributes.parse_together(["dense_resource<short> : tensor<i8>"], resources=SHORT))
        with pytest.raises(BuildError, match="whose blob has 4 bytes where its type needs 1"):
            opbuild.constant_array(value)


def test_what_makes_no_resource_is_refused():
    with pytest.raises(BuildError, match="needs an active Context"):
        attributes.resource("w", np.ones(1))
    with opbuild.module():
        for name, array, message in [
            ("", np.ones(1), "expects a name"),
            ("a\0", np.ones(1), "expects a name"),
            (np.ones(1), "w", "expects a name"),
            ("w", [1.0], "expects a NumPy array, got [1.0]"),
            ("w", np.array(["text"]), "expects an array of numbers that MLIR has a type for"),
            ("w", np.ma.masked_equal([1, 2], 1), "got an array with masked elements"),
        ]:
            with pytest.raises(BuildError, match=re.escape(f"attributes.resource: {message}")):
                attributes.resource(name, array)
