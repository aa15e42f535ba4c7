"""Every op that the JIT lowers gives its defined result or raises `CallError`."""

import re

import numpy as np
import pytest

from opbuild import jit
from opbuild._ops import registry
from opbuild.jit import _checks
from tests.jit.support import compiled
from tests.support import MAJOR, ROOT

LOWERED = "affine arith bufferization cf complex func index linalg math memref scf sparse_tensor tensor ub vector"
# Upstream has no lowering for these, or one that needs its runtime library, or that trusts what can't be checked.
REFUSED = {
    "affine": "dma_start dma_wait",
    "arith": "scaling_extf scaling_truncf",
    "linalg": "winograd_filter_transform winograd_input_transform winograd_output_transform",
    "memref": "dma_start dma_wait",
    "sparse_tensor": """assemble coiterate compress crd_translate disassemble expand extract_iteration_space
        extract_value has_runtime_library iterate new out print push_back slice.offset slice.stride sort
        storage_specifier.get storage_specifier.init storage_specifier.set""",
    "vector": "scalable.extract scalable.insert reshape warp_execute_on_lane_0",
}


@pytest.mark.parametrize("dialect", LOWERED.split())
def test_every_op_has_a_rule_or_is_known_to_need_none_or_is_refused(dialect):
    source = (ROOT / "opbuild" / "dialects" / f"{dialect}.py").read_text()
    names = set(re.findall(rf'_rt\.\w*Spec\(\s*"({dialect}\.[\w.]+)"', source))
    specs = [spec for spec in map(registry.find, names) if spec is not None]
    assert specs
    unknown = {spec.name for spec in specs if _checks.rule_for(spec.name, bool(spec.regions)) is None}
    assert unknown == {spec.name for spec in specs} & {f"{dialect}.{name}" for name in REFUSED.get(dialect, "").split()}


BIG = 2**62
OUT = "is out of bounds"
PACK = "linalg" if MAJOR >= 21 else "tensor"
STEP = "^b(%a: i64, %o: i64): linalg.yield %a : i64"


def through(subscript):
    return f"""%e = tensor.empty(%i) : !t
    %r = linalg.generic {{indexing_maps = [affine_map<(d) -> ({subscript})>, affine_map<(d) -> (d)>],
      iterator_types = ["parallel"]}} ins(%t : !t) outs(%e : !t) {{ {STEP} }} -> !t"""


def number(body):
    """For a body that makes the i64 `%x`."""
    return body + "\n%s = tensor.from_elements %x : tensor<1xi64> %r = tensor.cast %s : tensor<1xi64> to !t"


def lanes(body):
    """For one that makes the vector `%x`."""
    return f"""{body}
    %e = tensor.empty(%c4) : !t
    %r = vector.transfer_write %x, %e[%c0] : !v, !t"""


def buffer(body, type="!m"):
    """For one that makes the memref `%x`."""
    return f"""{body}
    %n = memref.dim %x, %c0 : {type}
    %r = tensor.generate %n {{ ^b(%z: index): %y = memref.load %x[%z] : {type} tensor.yield %y : i64 }} : !t"""


def written(body):
    return buffer(body + "\n%x = memref.cast %m : !m to !s", "!s")


# Each body makes the tensor %r from %t and %m, which both hold 0 to 5, and the indices %i and %j. It comes with indices
# that are right, what they give, and indices that are wrong with a part of what the error says.
CASES = {
    "insert_slice": (
        """%p = tensor.extract_slice %t[1] [2] [1] : !t to tensor<2xi64>
        %q = tensor.cast %p : tensor<2xi64> to !t
        %r = tensor.insert_slice %q into %t[%i] [%j] [2] : !t into !t""",
        {(3, 2): [0, 1, 2, 1, 4, 2]},
        {(4, 2): f"index 6 {OUT}", (-1, 2): f"index -1 {OUT}", (0, 1): "source has size 2, but the slice has 1"},
    ),
    "parallel_insert_slice": (
        """%p = tensor.extract_slice %t[1] [1] [1] : !t to tensor<1xi64>
        %r = scf.forall (%k) = (0) to (%i) step (%j) shared_outs(%o = %t) -> !t {
          scf.forall.in_parallel { tensor.parallel_insert_slice %p into %o[%k] [1] [1] : tensor<1xi64> into !t }
        }""",
        {(6, 4): [1, 1, 2, 3, 1, 5]},
        {(7, 1): f"index 6 {OUT}", (1, 0): "step is 0"},
    ),
    "a slice whose end wraps": (
        "%r = tensor.extract_slice %t[1] [%i] [%j] : !t to !t",
        {(2, 4): [1, 5], (0, BIG): []},
        {(5, BIG): OUT, (-1, 1): "is -1"},
    ),
    "a reversed map": (through("7 - d"), {(0, 0): []}, {(6, 0): f"index 7 {OUT}"}),
    "a map that runs below 0": (through("3 - d"), {(4, 0): [3, 2, 1, 0]}, {(5, 0): f"index -1 {OUT}"}),
    "a map that divides": (through("(d * 3) mod 7"), {(2, 0): [0, 3]}, {(4, 0): f"index 6 {OUT}"}),
    "elementwise": (
        """%a = tensor.extract_slice %t[0] [%i] [1] : !t to !t
        %b = tensor.extract_slice %t[%j] [2] [1] : !t to tensor<2xi64>
        %c = tensor.cast %b : tensor<2xi64> to !t
        %r = arith.remsi %a, %c : !t""",
        {(2, 1): [0, 1]},
        {(3, 1): "has size 3, but .* has size 2", (2, 0): "divided by zero"},
    ),
    "an index in a body": (
        """%e = tensor.empty(%i) : !t
        %r = linalg.generic {indexing_maps = [affine_map<(d) -> (d)>], iterator_types = ["parallel"]} outs(%e : !t) {
          ^b(%o: i64):
          %k = linalg.index 0 : index
          %l = arith.addi %k, %j : index
          %a = tensor.extract %t[%l] : !t
          %b = arith.index_cast %a : i64 to index
          %c = arith.muli %b, %b : index
          %d = tensor.extract %t[%c] : !t
          linalg.yield %d : i64
        } -> !t""",
        {(2, 1): [1, 4], (0, 9): []},
        {(2, -1): f"index -1 {OUT}", (3, 1): f"index 9 {OUT}"},
    ),
    "reshape": (
        """%s = tensor.from_elements %i, %j : tensor<2xindex>
        %p = tensor.reshape %t(%s) : (!t, tensor<2xindex>) -> tensor<?x?xi64>
        %r = tensor.extract_slice %p[1, 0] [1, %j] [1, 1] : tensor<?x?xi64> to !t""",
        {(2, 3): [3, 4, 5]},
        {(2, 4): "has 6 elements, but the shape makes 8", (-2, -3): "a size is -2", (2**63 - 1, 2**63 - 6): "has 6"},
    ),
    "expand_shape": (
        """%p = tensor.expand_shape %t [[0, 1]] output_shape [%i, %j] : !t into tensor<?x?xi64>
        %r = tensor.extract_slice %p[0, 1] [%i, 1] [1, 1] : tensor<?x?xi64> to !t""",
        {(3, 2): [1, 3, 5]},
        {(3, 3): "its parts make 9", (-3, -2): "a size is -3"},
    ),
    "an unknown rank": (
        number("""%u = tensor.cast %t : !t to tensor<*xi64>
        %n = tensor.dim %u, %i : tensor<*xi64>
        %more = arith.cmpi eq, %j, %c4 : index
        %w = scf.if %more -> tensor<*xi64> {
          %k = tensor.from_elements %one : tensor<i64>
          %l = tensor.cast %k : tensor<i64> to tensor<*xi64>
          scf.yield %l : tensor<*xi64>
        } else { scf.yield %u : tensor<*xi64> }
        %b = tensor.cast %w : tensor<*xi64> to !t
        %c = arith.subi %n, %c4 : index
        %x = tensor.extract %b[%c] : !t"""),
        {(0, 0): [2]},
        {(1, 0): "no dimension 1 in a rank of 1", (0, 4): "the rank is 0, not 1"},
    ),
    "gather and scatter": (
        """%k = tensor.from_elements %i, %c0 : tensor<2x1xindex>
        %l = tensor.from_elements %j, %c4 : tensor<2x1xindex>
        %g = tensor.gather %t[%k] gather_dims([0]) : (!t, tensor<2x1xindex>) -> tensor<2xi64>
        %r = tensor.scatter %g into %t[%l] scatter_dims([0]) unique : (tensor<2xi64>, !t, tensor<2x1xindex>) -> !t""",
        {(5, 1): [0, 5, 2, 3, 0, 5]},
        {(6, 1): f"index 6 {OUT}", (5, -1): f"index -1 {OUT}"},
    ),
    "pack": (
        f"""%e = tensor.empty(%i) : tensor<?x2xi64>
        %p = {PACK}.pack %t inner_dims_pos = [0] inner_tiles = [2] into %e : !t -> tensor<?x2xi64>
        %r = tensor.extract_slice %p[0, 1] [%i, 1] [1, 1] : tensor<?x2xi64> to !t""",
        {(3, 0): [1, 3, 5]},
        {(4, 0): "has size 6, but its tiles hold 8"},
    ),
    "a size that wraps": (
        """%e = tensor.empty(%i, %j) : tensor<?x?xi64>
        %f = linalg.fill ins(%one : i64) outs(%e : tensor<?x?xi64>) -> tensor<?x?xi64>
        %r = tensor.collapse_shape %f [[0, 1]] : tensor<?x?xi64> into !t""",
        {(1, 2): [1, 1]},
        {(2**31, 2**31): "no memory", (2**61, 1): "no memory", (BIG, 0): "no memory"},
    ),
    **{
        name: (
            number(
                f"%q = {name} %i, %j {' : index' * name.startswith('arith')} %x = arith.index_cast %q : index to i64"
            ),
            {(7, 2): [result], **({(-(2**63), 3): [least]} if least else {})},
            {(7, 0): "divided by zero", **({(-(2**63), -1): "overflows"} if least else {})},
        )
        for name, result, least in [
            ("arith.ceildivsi", 4, -(2**63 // 3)),
            ("arith.floordivsi", 3, -(2**63) // 3),
            ("arith.ceildivui", 4, None),
            ("index.rems", 1, -2),
        ]
    },
    "a power": (
        number(
            """%a = arith.index_cast %i : index to i64
        %b = arith.index_cast %j : index to i64
        %x = math.ipowi %a, %b : i64"""
        ),
        {(0, 2): [0], (-1, -3): [-1]},
        {(0, -1): "negative power"},
    ),
    "an affine division": (
        number(
            "%q = affine.apply affine_map<(d)[s] -> (d floordiv s)>(%i)[%j] %x = arith.index_cast %q : index to i64"
        ),
        {(-7, 2): [-4]},
        {(7, 0): "divisor in an affine map is 0"},
    ),
    "a loop's stores": (
        written("scf.for %k = %i to %c4 step %j { %l = arith.addi %k, %k : index memref.store %one, %m[%l] : !m }"),
        {(0, 2): [1, 1, 2, 3, 1, 5], (9, 1): range(6)},
        {(0, 3): f"index 6 {OUT}", (-1, 3): f"index -2 {OUT}", (0, 0): "step is 0", (2, 2**63 - 1): "overflows"},
    ),
    "an index that peaks inside its loop": (
        written("""%c1 = arith.constant 1 : index
        scf.for %k = %c0 to %i step %c1 {
          %rest = arith.subi %j, %k : index
          %l = arith.muli %k, %rest : index
          memref.store %one, %m[%l] : !m
        }"""),
        {(5, 4): [1, 1, 2, 1, 1, 5]},
        {(6, 5): f"index 6 {OUT}"},
    ),
    "an index that its loop carries": (
        written("""%c1 = arith.constant 1 : index
        scf.for %k = %c0 to %i step %c1 iter_args(%l = %j) -> index {
          memref.store %one, %m[%l] : !m
          %next = arith.addi %l, %c4 : index
          scf.yield %next : index
        }"""),
        {(2, 0): [1, 1, 2, 3, 1, 5]},
        {(2, 2): f"index 6 {OUT}"},
    ),
    "stores under a condition": (
        written("""scf.for %k = %c0 to %i step %c4 {
          %fits = arith.cmpi slt, %k, %j : index
          scf.if %fits { memref.store %one, %m[%k] : !m }
        }"""),
        {(20, 6): [1, 1, 2, 3, 1, 5]},
        {(20, 9): f"index 8 {OUT}"},
    ),
    "affine": (
        written("affine.for %k = 1 to %i { affine.store %one, %m[symbol(%j) - %k] : !m }"),
        {(3, 6): [0, 1, 2, 3, 1, 1]},
        {(3, 7): f"index 6 {OUT}", (4, 2): f"index -1 {OUT}"},
    ),
    "atomics": (
        written("""%a = memref.atomic_rmw addi %one, %m[%i] : (i64, !m) -> i64
        %b = memref.generic_atomic_rmw %m[%j] : !m {
          ^b(%o: i64): %q = arith.maxsi %o, %one : i64 memref.atomic_yield %q : i64
        }"""),
        {(5, 0): [1, 1, 2, 3, 4, 6]},
        {(6, 0): OUT, (0, 6): OUT},
    ),
    "subview and copy": (
        buffer("""%v = memref.subview %m[%i] [3] [-1] : !m to memref<3xi64, strided<[-1], offset: ?>>
        %x = memref.alloc(%j) : !m
        memref.copy %v, %x : memref<3xi64, strided<[-1], offset: ?>> to !m"""),
        {(2, 3): [2, 1, 0]},
        {(1, 3): f"index -1 {OUT}", (2, 2): "has size 3, but .* has size 2", (2, -1): "a size is -1"},
    ),
    "a copy that overlaps": (
        written("""%a = memref.subview %m[%i] [4] [1] : !m to memref<4xi64, strided<[1], offset: ?>>
        %b = memref.subview %m[%j] [4] [1] : !m to memref<4xi64, strided<[1], offset: ?>>
        memref.copy %a, %b : memref<4xi64, strided<[1], offset: ?>> to memref<4xi64, strided<[1], offset: ?>>"""),
        {(0, 1): [0, 0, 1, 2, 3, 5], (2, 1): [0, 2, 3, 4, 5, 5]},
        {(0, 3): f"index 6 {OUT}"},
    ),
    "reinterpret_cast and cast": (
        buffer("""%b, %o, %d, %p = memref.extract_strided_metadata %m : !m -> memref<i64>, index, index, index
        %v = memref.reinterpret_cast %b to offset: [%i], sizes: [%c4], strides: [%j] : memref<i64> to !s
        %x = memref.cast %v : !s to !m"""),
        {(0, 1): [0, 1, 2, 3]},
        {(3, 1): "reaches element 6 of a buffer of 6", (2, -1): "element -1", (1, 1): "offset is 1", (0, 0): "stride"},
    ),
    "collapse_shape": (
        buffer(
            """%v = memref.reinterpret_cast %m to offset: [0], sizes: [2, 2], strides: [%i, %j]
              : !m to memref<2x2xi64, strided<[?, ?]>>
            %w = memref.collapse_shape %v [[0, 1]] : memref<2x2xi64, strided<[?, ?]>> into memref<4xi64, strided<[?]>>
            %x = memref.cast %w : memref<4xi64, strided<[?]>> to !s""",
            "!s",
        ),
        {(2, 1): [0, 1, 2, 3]},
        {(3, 1): "stride of 3, not 2"},
    ),
    "view": (
        buffer("""%b = memref.alloc() : memref<32xi8>
        %x = memref.view %b[%i][%j] : memref<32xi8> to !m
        linalg.fill ins(%one : i64) outs(%x : !m)"""),
        {(8, 3): [1, 1, 1]},
        {(16, 3): "needs 40 bytes, of 32", (-8, 1): "shift is -8"},
    ),
    "vector.load": (lanes("%x = vector.load %m[%i] : !m, !v"), {(2, 0): [2, 3, 4, 5]}, {(3, 0): f"index 6 {OUT}"}),
    "masked lanes": (
        lanes("%k = vector.create_mask %j : !k %x = vector.maskedload %m[%i], %k, %ones : !m, !k, !v into !v"),
        {(4, 2): [4, 5, 1, 1], (9, 0): [1] * 4},
        {(4, 3): f"index 6 {OUT}"},
    ),
    "compressed lanes": (
        written("%k = vector.create_mask %j : !k vector.compressstore %m[%i], %k, %ones : !m, !k, !v"),
        {(4, 2): [0, 1, 2, 3, 1, 1]},
        {(4, 3): f"index 6 {OUT}"},
    ),
    "gathered lanes": (
        lanes("""%k = vector.create_mask %j : !k
        %o = arith.constant dense<[1, -1, 4, 9]> : vector<4xi32>
        %x = vector.gather %m[%i][%o], %k, %ones : !m, vector<4xi32>, !k, !v into !v"""),
        {(1, 3): [2, 0, 5, 1]},
        {(1, 4): f"index 10 {OUT}", (0, 2): f"index -1 {OUT}"},
    ),
    "transfers": (
        lanes("""%a = vector.transfer_read %t[%i], %one : !t, !v
        %b = vector.transfer_read %m[%j], %one {in_bounds = [true]} : !m, !v
        %x = arith.addi %a, %b : !v"""),
        {(4, 0): [4, 6, 3, 4]},
        {(-1, 0): "is negative", (0, 3): f"index 6 {OUT}"},
    ),
    "a masked transfer": (
        written("""%k = vector.create_mask %j : !k
        vector.mask %k { vector.transfer_write %ones, %m[%i] {in_bounds = [true]} : !v, !m } : !k"""),
        {(4, 2): [0, 1, 2, 3, 1, 1]},
        {(4, 3): f"index 6 {OUT}"},
    ),
    "a lane": (number("%x = vector.extract %ones[%i] : i64 from !v"), {(3, 0): [1]}, {(4, 0): f"index 4 {OUT}"}),
}


@pytest.fixture(scope="module")
def run_case():
    """All the cases are one program, which compiles sooner than they would apart."""
    types = "(!t, !m, index, index) -> !t"
    functions = [
        f"""func.func @f{number}(%t: !t, %m: !m, %i: index, %j: index) -> !t attributes {{no_inline}} {{
          %c0 = arith.constant 0 : index
          %c4 = arith.constant 4 : index
          %one = arith.constant 1 : i64
          %ones = arith.constant dense<1> : !v
          {body}
          return %r : !t
        }}"""
        for number, (body, _, _) in enumerate(CASES.values())
    ]
    calls = [
        f"case {n} {{ %r = func.call @f{n}(%t, %m, %i, %j) : {types} scf.yield %r : !t }}" for n in range(len(CASES))
    ]
    run = compiled(f"""!t = tensor<?xi64> !m = memref<?xi64> !s = memref<?xi64, strided<[?], offset: ?>>
    !v = vector<4xi64> !k = vector<4xi1>
    {"".join(functions)}
    func.func @f(%case: index, %t: !t, %m: !m, %i: index, %j: index) -> !t {{
      %result = scf.index_switch %case -> !t {" ".join(calls)} default {{ scf.yield %t : !t }}
      return %result : !t
    }}""")
    return lambda name, *arguments: run(list(CASES).index(name), *arguments)


@pytest.mark.parametrize("name", CASES)
def test_case(name, run_case):
    _, right, wrong = CASES[name]
    memory = np.arange(-8, 14)
    for indices, message in wrong.items():
        with pytest.raises(jit.CallError, match=message):
            run_case(name, np.arange(6), memory[8:14], *indices)
    for indices, expected in right.items():
        memory[8:14] = range(6)
        assert run_case(name, np.arange(6), memory[8:14], *indices).tolist() == list(expected)
    assert (memory[:8].tolist(), memory[14:].tolist()) == (list(range(-8, 0)), list(range(6, 14)))
