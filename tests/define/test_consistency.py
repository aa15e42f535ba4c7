"""What the fields and regions of a Python op must have in common, where some are lists, dynamic or empty."""

import re
from typing import Generic, TypeVar

import pytest

import opbuild
from opbuild import F16, F32, BuildError, Tensor, VerificationError, define, ir
from tests.define import kit as k

tied = define.Dialect("tied")

Real = TypeVar("Real", F16, F32)
N = TypeVar("N")


class Mix(define.Op, Generic[Real, N], dialect=tied, name="mix"):
    first: Tensor[Real, N]
    second: Tensor[Real, N]
    third: Tensor[Real, N]
    result: define.Result[Tensor[Real, N]] = define.inferred()


class Pick(define.Op, dialect=tied, name="pick"):
    keys: list[ir.Value]
    mask: ir.Value | None
    fallback: ir.Value
    result: define.Result = define.inferred()

    def infer(self) -> ir.Type:
        return self.fallback.type


class When(define.Op, dialect=tied, name="when", traits=[define.Flow({"then": "results", "otherwise": "results"})]):
    results: define.Results
    then: define.Region = define.region(terminator=k.Yield)
    otherwise: define.Region = define.region(terminator=k.Yield)


class Round(define.Op, dialect=tied, name="round"):
    rounding: k.Rounding


def result_type(build, operands):
    with opbuild.module(dialects=[tied, k.kit]) as module:
        opbuild.function(*map(ir.Type.parse, operands.split()), name="f")(lambda *values: build(*values).result)
    return str(opbuild.lookup(module, "f").function_type.results[0])


def test_a_name_takes_its_first_static_size_wherever_that_stands():
    assert result_type(Mix, "tensor<?xf16> tensor<4xf16> tensor<?xf16>") == "tensor<4xf16>"
    with pytest.raises(BuildError, match=r"^tied.mix: third expects size 4 in dimension 0, to match second"):
        result_type(Mix, "tensor<?xf16> tensor<4xf16> tensor<5xf16>")


def test_an_element_variable_keeps_its_constraints():
    with pytest.raises(BuildError, match=r"^tied.mix: first expects .*, got tensor<4xi32>"):
        result_type(Mix, "tensor<4xi32> " * 3)


@pytest.mark.parametrize("count", [0, 1, 3])
def test_infer_reads_an_operand_that_follows_a_list(count):
    assert result_type(lambda key, x: Pick([key] * count, None, x), "i8 f16") == "f16"


def test_a_dynamic_size_may_stand_beside_a_static_one_in_fields_of_one_type():
    assert result_type(lambda x, y: k.Add(x, y, y.type), "tensor<?xf32> tensor<4xf32>") == "tensor<4xf32>"


def test_an_enum_that_two_dialects_share_is_stored_as_each_ones_own():
    with opbuild.module(dialects=[tied, k.kit]):
        stored = [str(op(k.Rounding.UP).operation.attributes["rounding"]) for op in (k.Settings, Round)]
    assert stored == ["#pykit.rounding<up>", "#tied.rounding<up>"]


YIELD = '"pykit.yield"() : () -> ()'
REGIONS = {
    "pykit.repeat: body expects one block, got 2": (
        f'"pykit.repeat"(%i, %i) ({{ ^a(%j: index): {YIELD} ^b: {YIELD} }}) : (index, index) -> ()'
    ),
    "pykit.function: body expects block arguments (i32), got (i64)": (
        '"pykit.function"() ({ ^a(%x: i64): "pykit.return"() : () -> () })'
        ' {sym_name = "g", function_type = (i32) -> ()} : () -> ()'
    ),
    "tied.when: otherwise must give results (index), got ()": (
        '"tied.when"() ({ "pykit.yield"(%i) : (index) -> () }, {}) : () -> index'
    ),
}


@pytest.mark.parametrize("message", REGIONS)
def test_a_parsed_region_is_held_to_its_op(message, tmp_path):
    with opbuild.module(dialects=[tied, k.kit]):
        module = ir.Module.parse(f"%i = arith.constant 0 : index\n{REGIONS[message]}")
    with pytest.raises(VerificationError, match=re.escape(message)):
        opbuild.emit(module, tmp_path / "out.mlir")
