"""The predicate evaluator, by example and against MLIR's verifier."""

from pathlib import Path

import pytest

from opbuild._host.bindings import ir, new_context, version
from opbuild._ops.constraints import holds
from opbuild.codegen import store

YES, NO, UNKNOWN = ("any",), ("not", ("any",)), ("unknown",)


@pytest.fixture(scope="module")
def context():
    return new_context()


@pytest.mark.parametrize(
    ("predicate", "text", "expected"),
    [
        (("and", YES, UNKNOWN), "i1", None),
        (("and", UNKNOWN, NO), "i1", False),
        (("or", UNKNOWN, YES), "i1", True),
        (("or", NO, UNKNOWN), "i1", None),
        (("or", NO, NO), "i1", False),
        (("not", UNKNOWN), "i1", None),
        (("from_a_later_release", 1), "tensor<f32>", None),
        (("is", "from_a_later_release"), "i1", None),
        (("is", "tensor"), "tensor<*xf32>", True),
        (("is", "tensor", "vector"), "memref<2xf32>", False),
        (("is", "memref"), "memref<*xf32>", True),
        (("is", "integer"), "index", False),
        (("is", "signless"), "i7", True),
        (("is", "signless", "signed"), "ui7", False),
        (("is", "float"), "tf32", True),
        (("is", "float"), "f80", True),
        (("is", "function"), "() -> ()", True),
        (("is", "dialect"), "tuple<!llvm.ptr>", False),
        (("is", "shaped"), "!emitc.array<2xf32>", True),
        (("is", "value_semantics"), "vector<2xf32>", True),
        (("is", "value_semantics"), "memref<2xf32>", False),
        (("is", "value_semantics"), "!llvm.ptr", None),
        (("type", "i16", "i32"), "i32", True),
        (("type", "i32"), "si32", False),
        (("dialect", "llvm"), "!llvm.ptr<3>", True),
        (("dialect", "llvm.ptr"), "!llvm.ptr<3>", True),
        (("dialect", "async.coro"), "!async.coro.id", False),
        (("dialect", "llvm"), "i32", False),
        (("named", "llvm.ptr"), "!llvm.ptr<3>", True),
        (("named", "llvm.ptr"), "!llvm.void", None),
        (("named", "llvm.ptr"), "i32", False),
        (("element", ("type", "f32")), "complex<f32>", True),
        (("element", ("type", "f32")), "tensor<*xf64>", False),
        (("element", ("type", "f32")), "f32", None),
        (("ranked",), "tensor<*xf32>", False),
        (("static",), "tensor<?xf32>", False),
        (("static",), "tensor<*xf32>", False),
        (("scalable",), "vector<2x[4]xf32>", True),
        (("scalable",), "tensor<4xf32>", None),
        (("rank", 0, 2), "memref<?x3xf32>", True),
        (("rank", 1), "tensor<*xf32>", None),
        (("rank", 0), "i32", None),
        (("min_rank", 1), "vector<f32>", False),
        (("size", 6), "vector<2x3xf32>", True),
        (("size", 6), "tensor<?x3xf32>", None),
    ],
)
def test_terms(context, predicate, text, expected):
    assert holds(predicate, ir.Type.parse(text, context)) is expected


SAMPLES = [
    *["i1", "i32", "si32", "ui8", "index", "f16", "f32", "f8E5M2", "none", "complex<f32>", "tuple<>", "!llvm.ptr"],
    *["tensor<f32>", "tensor<?xi32>", "tensor<*xf32>", "memref<2xf32>", "memref<*xi1>", "!async.token"],
    *["vector<f32>", "vector<4xf32>", "vector<5xi32>", "vector<[4]xf32>", "vector<2x2xindex>", "!pdl.range<type>"],
]


def test_every_definite_answer_is_the_verifiers(context):
    """Tries the sample types on an op for each distinct predicate of upstream's one-operand ops."""
    cases = {}
    for path in sorted((Path(__file__).parents[2] / f"dialects/schemas/{version()[0]}").iterdir()):
        for op in store.loads(path.read_text()).ops:
            # Anything else about the op would be verified first, or could crash the verifier.
            plain = not (op.regions or op.successors or op.terminator or "custom_verifier" in op.traits)
            plain &= all(attribute.presence != "required" for attribute in op.attributes)
            plain &= all(value.arity == "single" for value in (*op.operands, *op.results))
            if plain and len(op.operands) == 1 and "terminator" not in op.traits:
                cases.setdefault(op.operands[0].constraint.predicate, op)
    assert len(cases) > 20
    for predicate, op in cases.items():
        for text in SAMPLES:
            answer = holds(predicate, ir.Type.parse(text, context))
            results = ", ".join([text] * len(op.results))
            source = f'func.func @f(%x: {text}) {{ "{op.name}"(%x) : ({text}) -> ({results}) return }}'
            try:
                ir.Module.parse(source, context)
                message = ""
            except ir.MLIRError as error:
                message = str(error)
            if "expects parent op" not in message:
                assert answer in (None, "operand #0 must be" not in message), (op.name, text, message)
