"""`opbuild.types`."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from opbuild import attributes, types
from opbuild._errors import BuildError
from opbuild._host.bindings import ir, new_context
from opbuild._shapes.sizes import DYNAMIC

SPARSE = "#sparse_tensor.encoding<{map = (i) -> (i : compressed)}>"


@pytest.fixture(scope="module", autouse=True)
def context():
    with new_context():
        yield


@pytest.mark.parametrize("name", ["index", "i1", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64", "none"])
def test_scalars(name):
    assert getattr(types, name)() == ir.Type.parse(name)


CONSTRUCTED = {
    "i7": lambda f32: types.integer(7),
    "si8": lambda f32: types.integer(8, True),
    "ui8": lambda f32: types.integer(8, signed=False),
    "complex<f32>": types.complex,
    "tuple<f32, f32>": lambda f32: types.tuple(f32, f32),
    "(f32) -> ()": lambda f32: types.function([f32], []),
    "tensor<?x0x4xf32>": lambda f32: types.tensor((DYNAMIC, 0, np.int64(4)), f32),
    f"tensor<4xf32, {SPARSE}>": lambda f32: types.tensor([4], f32, attributes.parse(SPARSE)),
    "tensor<*xf32>": types.unranked_tensor,
    "memref<f32>": lambda f32: types.memref([], f32),
    "memref<2xf32, strided<[3]>, 1>": lambda f32: types.memref([2], f32, attributes.strided([3]), 1),
    "memref<2xf32, affine_map<(i) -> (i + 1)>>": lambda f32: types.memref([2], f32, lambda i: i + 1),
    "memref<3xf32>": lambda f32: types.memref([3], f32, attributes.parse("affine_map<(i) -> (i)>")),
    "memref<*xf32, 3>": lambda f32: types.unranked_memref(f32, 3),
    "vector<2x[4]xf32>": lambda f32: types.vector([2, 4], f32, [False, True]),
    "!llvm.ptr": lambda f32: types.parse("!llvm.ptr"),
}


@pytest.mark.parametrize("text", CONSTRUCTED)
def test_constructors(text):
    made, expected = CONSTRUCTED[text](types.f32()), ir.Type.parse(text)
    assert (made, type(made)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("construct", "message"),
    [
        (lambda f32: types.tensor([-1], f32), "types.tensor: .*DYNAMIC.*got -1"),
        (lambda f32: types.memref([-1], f32), "types.memref: .*DYNAMIC"),
        (lambda f32: types.tensor([True], f32), "got True"),
        (lambda f32: types.tensor(4, f32), "a list of sizes"),
        (lambda f32: types.tensor([2**40, 2**40], f32), "64 bits"),
        (lambda f32: types.tensor([0, 2**70], f32), "64 bits"),
        (lambda f32: types.tensor([2], types.f32), "expects a type"),
        (lambda f32: types.tensor([2], types.tensor([2], f32)), "element type"),
        (lambda f32: types.tensor([2, 2], f32, attributes.parse(SPARSE)), "rank"),
        (lambda f32: types.unranked_tensor(types.none()), "element type"),
        (lambda f32: types.memref([2], types.none()), "element type"),
        (lambda f32: types.memref([2], f32, attributes.parse("1")), "types.memref: "),
        (lambda f32: types.memref([2], f32, attributes.strided([1, 1])), "strides"),
        (lambda f32: types.memref([2], f32, lambda i, j: i), "rank"),
        (lambda f32: types.memref([2], f32, None, attributes.unit()), "memory space"),
        (lambda f32: types.vector([DYNAMIC], f32), "static and positive"),
        (lambda f32: types.vector([2], types.none()), "types.vector: "),
        (lambda f32: types.vector([2], f32, [0]), "bools for scalable"),
        (lambda f32: types.complex(types.index()), "integer or float"),
        (lambda f32: types.integer(2**25), "width"),
        (lambda f32: types.function(f32, []), "a list of types"),
        (lambda f32: types.parse(""), "empty"),
        (lambda f32: types.parse("f33"), "can't parse 'f33'"),
        (lambda f32: types.parse("tuple<" * 10**5), "deep"),
        (lambda f32: types.shape(f32), "types.shape: expects a tensor"),
        (lambda f32: types.shape(types.unranked_tensor(f32)), "has a rank"),
    ],
)
def test_refusals(construct, message):
    with pytest.raises(BuildError, match=message):
        construct(types.f32())


@pytest.mark.parametrize("text", CONSTRUCTED)
def test_no_context(text):
    # The active Context is the thread's own.
    with ThreadPoolExecutor() as pool, pytest.raises(BuildError, match="needs an active Context"):
        pool.submit(CONSTRUCTED[text], types.f32()).result()


@pytest.mark.parametrize("text", [text for text in CONSTRUCTED if "f32" in text])
def test_element_of_another_context(text):
    with new_context():
        foreign = types.f32()
    with pytest.raises(BuildError, match="another Context"):
        CONSTRUCTED[text](foreign)


def test_readers_take_a_type_or_a_value():
    function = ir.Operation.parse("func.func @f(%x: tensor<?x4xf32>) { return }")
    value = function.regions[0].blocks[0].arguments[0]
    for shaped in (value, value.type):
        assert (types.shape(shaped), types.element_type(shaped)) == ([DYNAMIC, 4], types.f32())
