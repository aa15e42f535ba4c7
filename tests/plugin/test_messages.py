"""With the plugin, a mistake gets one error, in the runtime's words and with types as users spell them."""

import re
from pathlib import Path

import pytest

from opbuild._plugin.spelling import respelt
from tests.plugin.support import MYPY, with_plugin
from tests.static.everyday import EVERYDAY
from tests.static.flows import CORRECT, FLOWS
from tests.static.precise import FURTHER, PRECISE, SOUND
from tests.static.programs import documented, said, write
from tests.static.variations import VARIATIONS
from tests.support import Complaint

# These need the type of a comparison with a number, which an older mypy leaves open.
UNSEEN = ("comparison_result", "condition_from_a_call", "what_flows") if MYPY < (2, 2) else ()
MISTAKES = [each for each in (*EVERYDAY, *VARIATIONS, *FLOWS, *PRECISE, *FURTHER) if each.code]
MISTAKES, RIGHT = ([each for each in cases if each.name not in UNSEEN] for cases in (MISTAKES, (*CORRECT, *SOUND)))

# The text after `# ` is the line's one error.
OTHERS = """\
from typing import Literal, TypeVar

from opbuild import F16, F32, I32, Index, MemRefValue, Tensor, Unset, arrays, narrow, types
from opbuild.dialects import arith, gpu, linalg, llvm, scf, tensor

State = TypeVar("State")
Rows = TypeVar("Rows")


def calls(x: Tensor[F32, Rows, Literal[8]], f: F32, h: F16, n: I32, m: MemRefValue) -> F16:
    arith.addi(f, f)  # arith.addi: lhs expects signless-integer-like, got F32
    arith.addf(x, f)  # arith.addf: rhs expects Tensor[F32, Rows, 8], the type of lhs, got F32
    arith.addf(f, f, fast_math=None)  # arith.addf: has no parameter fast_math; did you mean fastmath?
    arith.cmpf(f)  # arith.cmpf: missing rhs, predicate
    arith.negf(f, attributes={"n": f})  # arith.negf: attributes expects a dict of attributes, got a dict of F32
    arith.select(n, f, h)  # arith.select: condition expects bool-like, got I32
    tensor.concat([x, f, n], 0)  # tensor.concat: inputs expects ranked tensor of any type values, got F32
    scf.for_(0, 8)  # scf.for: missing step, body
    scf.for_(0, 8, 1, lambda k: tensor.rank(f))  # tensor.rank: tensor expects tensor of any type values, got F32
    scf.for_(0, 8, 1, (f,), calls)  # scf.for: body must yield F32, got F16
    scf.for_(0, 8, 1, tuple([f]), lambda k, g: g)  # scf.for: init_args expects a list or a tuple of known length
    linalg.matmul([x, x], x)  # linalg.matmul: outputs expects a list, got Tensor[F32, Rows, 8]
    gpu.thread_id("w")  # gpu.thread_id: dimension expects a member of Dimension or 'x' or 'y' or 'z', got 'w'
    types.tensor([8], f)  # types.tensor: element_type expects a type, got F32
    arrays.reshape(f, [1])  # arrays.reshape: x expects TensorValue, got F32
    narrow(types.f32(), F32)  # narrow: value expects a value, got the type F32
    llvm.LLVMArrayTypeBuilder().num_elements(2).build()  # !llvm.array: build() is missing element_type
    tensor.extract(x, [f] * 2)  # tensor.extract: indices expects index, got a list of F32
    tensor.extract(x, [f for _ in "ij"])  # tensor.extract: indices expects index, got a list of F32
    arith.constant("1", F32)  # arith.constant: value expects a number, got '1'
    linalg.fill([arith.negf(n)], [m])  # arith.negf: operand expects floating-point-like, got I32
    arith.addf(f, f, f)  # arith.addf: got too many arguments
    arith.addf(f, lhs=f)  # arith.addf: lhs is given twice
    arith.AddFOperationBuilder().lhs(n).rhs(f).build()  # arith.addf: lhs expects floating-point-like, got I32
    arrays.map(arith.addi, x, x)  # arrays.map: argument 0 can't take (F32, F32)
    f[0]  # indexing: expects a tensor, a memref or a vector, got F32
    x["a"]  # indexing: expects integers, index values, slices, None or an ellipsis, got str
    arith.addf(f, h)  # type: ignore[opbuild-shape]
    return arith.addf(f, f)  # arith.addf: gives F32, where F16 is expected


def states(add: arith.AddIOperationBuilder[State, Unset], i: Index) -> object:
    return add.lhs(i)  # arith.addi: lhs may be set already


def operator(f: F32, h: F16) -> F32:
    return f + h  # arith.addf: rhs expects F32, the type of lhs, got F16
"""


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    folder = tmp_path_factory.mktemp("messages")
    (folder / "others.py").write_text(OTHERS)
    return with_plugin(*(folder / name for name in (*write([*MISTAKES, *RIGHT], folder), "others.py")))


@pytest.fixture(scope="module")
def complaints(output):
    found = re.findall(r"^(.+?):(\d+): error: (.*?)  \[([\w-]+)\]$", output, re.MULTILINE)
    return [Complaint(Path(file).name, int(line), code, message) for file, line, message, code in found]


def test_each_mistake_gets_one_short_error_and_nothing_else_does(output, complaints):
    places = sorted((each.file, each.line) for each in complaints if each.file != "others.py")
    assert places == sorted((each.file(wrong=True), each.faulty_line) for each in MISTAKES)
    assert [
        each for each in complaints if len(each.message) > 160 or re.search(r"Value\[|\b_[A-Z]", each.message)
    ] == []
    assert ": note: " not in output


def test_the_mistakes_in_the_docs_have_these_words(complaints):
    assert said(complaints, [each for each in (*EVERYDAY, *PRECISE) if each.code]) == documented("plugin")


def test_other_mistakes(complaints):
    lines = enumerate(OTHERS.splitlines(), 1)
    expected = [(number, found[1]) for number, line in lines if (found := re.search(r"  # (?!type: )(.*)", line))]
    assert [(each.line, each.message) for each in complaints if each.file == "others.py"] == expected


@pytest.mark.parametrize(
    ("printed", "spelt"),
    [
        ('"list[Value[IndexType, index, tuple[()]]]"', '"list[Index]"'),
        ("mlir.ir.Value[mlir.ir.VectorType, Value[FloatType, bf16, tuple[()]], tuple[Literal[4]]]", "Vector[BF16, 4]"),
        ("Value[MemRefType | UnrankedMemRefType, E, tuple[Sum[A, Literal[1]], Any]]", "MemRef[E, Sum[A, 1], Any]"),
        ("Value[IndexType | IntegerType, Any, Any]", "IndexValue | IntegerValue"),
        (
            "Value[int, str, bytes] and Set[int] and Literal['a, b['",
            "Value[int, str, bytes] and Set[int] and Literal['a, b['",
        ),
    ],
)
def test_only_opbuilds_types_are_respelt(printed, spelt):
    assert respelt(printed) == spelt
