"""Changing or clearing a field of `to_builder()` gives the generic IR that building anew gives."""

import itertools

from opbuild.dialects import arith, linalg, llvm
from tests.support import MAJOR, arguments

TYPES = {
    "a": "tensor<4x4xf32>",
    "h": "tensor<4x4xf16>",
    "i": "tensor<4x4xi32>",
    "b": "tensor<4x4xi8>",
    "v": "tensor<4xf32>",
    "image": "tensor<1x9x9x1xf32>",
    "filter": "tensor<3x3x1x1xf32>",
    "out": "tensor<1x3x3x1xf32>",
    "n": "index",
    "k": "i32",
    "x": "f32",
}


def variants(v):
    """For each builder, several settings of its fields. A field that a setting lacks is left unset."""
    nsw = arith.IntegerOverflowFlags.NSW
    conv = {"inputs": [v["image"], v["filter"]], "outputs": [v["out"]]}
    found = {
        linalg.MatmulOperationBuilder: [
            {"inputs": [v["a"], v["a"]], "outputs": [v["a"]]},
            {"inputs": [v["h"], v["h"]], "outputs": [v["a"]]},
            {"inputs": [v["b"], v["b"]], "outputs": [v["a"]], "cast": linalg.TypeFn.CAST_UNSIGNED},
        ],
        linalg.Conv2DNhwcHwcfOperationBuilder: [conv, conv | {"strides": [2, 2]}, conv | {"dilations": [3, 3]}],
        linalg.FillOperationBuilder: [
            {"inputs": [v["x"]], "outputs": [v["a"]]},
            {"inputs": [v["k"]], "outputs": [v["i"]]},
        ],
        arith.AddIOperationBuilder: [
            {"lhs": v["k"], "rhs": v["k"], "overflow_flags": nsw},
            {"lhs": v["n"], "rhs": v["n"]},
        ],
    }
    if MAJOR >= 22:
        found[llvm.AddOperationBuilder] = [
            {"lhs": v["k"], "rhs": v["k"], "overflow_flags": llvm.IntegerOverflowFlags.NUW},
            {"lhs": v["k"], "rhs": v["k"]},
        ]
        kind = linalg.ElementwiseKind
        found[linalg.ElementwiseOperationBuilder] = [
            {"kind": kind.ADD, "inputs": [v["a"], v["a"]], "outputs": [v["a"]]},
            {"kind": kind.MUL, "inputs": [v["a"], v["a"]], "outputs": [v["a"]]},
            {"kind": kind.EXP, "inputs": [v["a"]], "outputs": [v["a"]]},
            {"kind": kind.ADD, "inputs": [v["v"], v["v"]], "outputs": [v["v"]]},
        ]
    return found


def with_fields(builder, fields):
    for name, value in fields.items():
        builder = getattr(builder, name)(value)
    return builder


def text(view):
    printed = view.operation.clone(ip=False).operation
    return printed.get_asm(print_generic_op_form=True), list(view.operation.operands)


def test_any_setting_is_reached_from_any_other():
    with arguments(*TYPES.values()) as values:
        for builder, settings in variants(dict(zip(TYPES, values, strict=True))).items():
            infers = hasattr(builder, "infer_result")
            for old, new in itertools.permutations(settings, 2):
                first, fresh = (
                    with_fields(builder().infer_result() if infers else builder(), each) for each in (old, new)
                )
                changes = {name: new.get(name) for name in old | new if name not in old or new.get(name) != old[name]}
                changed = with_fields(first.build().to_builder(), changes)
                changed = changed.infer_result() if infers else changed
                assert text(changed.build()) == text(fresh.build()), (builder.__name__, changes)


def test_a_cleared_field_can_be_set_again():
    with arguments("i32") as (x,):
        flags = arith.IntegerOverflowFlags
        builder = arith.AddIOperationBuilder().lhs(x).rhs(x).overflow_flags(flags.NSW).build().to_builder()
        assert builder.overflow_flags(None).overflow_flags(flags.NUW).build().overflow_flags == flags.NUW
        assert builder.build().overflow_flags == flags.NSW


def test_a_body_that_differs_from_the_implied_one_only_in_its_operands_is_kept():
    with arguments("tensor<4xf32>", "tensor<4xf32>") as (x, y):
        chain = linalg.SubOperationBuilder().inputs([x, x]).outputs([x]).result_tensors([x.type])
        backwards = chain.region(lambda a, b, _: arith.subf(b, a)).build()
        changed = backwards.to_builder().inputs([y, y]).build()
        assert text(changed)[0] == text(backwards)[0] != text(chain.build())[0]
