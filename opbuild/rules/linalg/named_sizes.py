"""Runs the shape functions again with the names that a function's parameters give to dynamic sizes."""

from __future__ import annotations

from opbuild._host.bindings import ir
from opbuild._ops.rules import inspects
from opbuild._shapes import loops
from opbuild._static import named_sizes
from opbuild.rules.linalg.named import default_maps


def _operands(operation: ir.Operation, fields: list[str]) -> list[loops.Operand]:
    return [
        (field, named_sizes.shape_of(each), each.type) for field, each in zip(fields, operation.operands, strict=True)
    ]


def _members(field: str, count: int) -> list[str]:
    return [f"{field}[{index}]" for index in range(count)]


def _integers(operation: ir.Operation, name: str) -> list[int]:
    return list(ir.DenseI64ArrayAttr(operation.attributes[name]))


@inspects(*loops.CONTRACTIONS)
def _contraction(operation: ir.Operation) -> None:
    if not named_sizes.may_clash():
        return
    if "indexing_maps" in operation.attributes:
        with operation.context:
            implied = [ir.AffineMapAttr.get(each) for each in default_maps(operation.name, 0, 0) or ()]
        if list(ir.ArrayAttr(operation.attributes["indexing_maps"])) != implied:
            return
    fields = [*_members("inputs", len(operation.operands) - 1), "outputs[0]"]
    loops.check_contraction(operation.name, _operands(operation, fields))


@inspects("linalg.conv_*", "linalg.depthwise_conv_*", "linalg.pooling_*")
def _convolved(operation: ir.Operation) -> None:
    if named_sizes.may_clash() and (layouts := loops.convolution(operation.name)) is not None:
        operands = _operands(operation, [*_members("inputs", len(operation.operands) - 1), "outputs[0]"])
        # Steps of 1 reach no further than the real ones, which have been checked.
        loops.check_convolution(operation.name, layouts, [*operands[:2], operands[-1]], [], [])


@inspects("linalg.transpose", "linalg.broadcast")
def _moved(operation: ir.Operation) -> None:
    if named_sizes.may_clash():
        input, init = _operands(operation, ["input", "init"])
        if operation.name == "linalg.transpose":
            loops.check_transpose(operation.name, input, init, _integers(operation, "permutation"))
        else:
            loops.check_broadcast(operation.name, input, init, _integers(operation, "dimensions"))


@inspects("linalg.reduce")
def _reduced(operation: ir.Operation) -> None:
    if named_sizes.may_clash():
        count = len(operation.operands) // 2
        operands = _operands(operation, [*_members("inputs", count), *_members("inits", count)])
        loops.check_reduce(operation.name, operands[:count], operands[count:], _integers(operation, "dimensions"))
