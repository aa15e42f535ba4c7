"""Mistakes in element types and shapes, in the order of their table in docs/shapes.md; and code that has none."""

import textwrap

from tests.static.programs import Program

PRELUDE = """
from typing import Any, Literal, NewType, TypeVar, assert_type
from opbuild import F16, F32, F64, I1, I32, Index, MemRef, Tensor, Vector, narrow
Batch = NewType("Batch", int)
x, buffer = narrow(t, Tensor[F32, Batch, Literal[8]]), narrow(m, MemRef[F32, Literal[4], Literal[8]])
real, half, whole, truth = narrow(f, F32), arith.truncf(f, F16), narrow(n, I32), narrow(c, I1)
halves, wholes = arith.truncf(x, Tensor[F16, Batch, Literal[8]]), arith.fptosi(x, Tensor[I32, Batch, Literal[8]])
row = arith.constant(0.0, Tensor[F32, Literal[8]])
"""


def precise(name, text, *outcome):
    return Program(name, PRELUDE + textwrap.dedent(text).strip(), *outcome)


_SAME = "arith.addf: .*same type"

PRECISE = [
    precise("two_widths", """
        - arith.addf(real, half)
        + arith.addf(real, real)
    """, "misc", _SAME),
    precise("two_shapes", """
        - arith.addf(x, row)
        + arith.addf(x, x)
    """, "misc", _SAME),
    precise("two_elements", """
        - arith.addf(x, halves)
        + arith.addf(halves, halves)
    """, "misc", _SAME),
    precise("integer_tensors", """
        - arith.addf(wholes, wholes)
        + arith.addi(wholes, wholes)
    """, "type-var", "arith.addf: lhs expects .*8xi32>"),
    precise("tensor_and_scalar", """
        - arith.addf(row, real)
        + arith.addf(row, tensor.splat(real, [8]))
    """, "misc", _SAME),
    precise("wrong_argument", """
        with opbuild.module():
            @opbuild.function
            def callee(a: Tensor[F32, Literal[8]]) -> None: ...
            @opbuild.function
            def caller(a: Tensor[F32, Literal[8]], b: Tensor[F32, Literal[4]]) -> None:
        -         callee(b)
        +         callee(a)
    """, "arg-type", "func.call of callee: argument 0 expects tensor<8xf32>, got tensor<4xf32>"),
    # It raises once the body has returned, and so at the decorator.
    precise("wrong_return", """
        with opbuild.module():
            @opbuild.function
            def pick(a: Tensor[F32, Literal[8]], b: Tensor[F32, Literal[4]]) -> Tensor[F32, Literal[8]]:
        -         return b
        +         return a
    """, "return-value", None),
    precise("extracted_element", """
        - arith.addf(tensor.extract(halves, [0, 0]), real)
        + arith.addf(tensor.extract(halves, [0, 0]), half)
    """, "misc", _SAME),
    precise("inserted_element", """
        - tensor.insert(half, x, [0, 0])
        + tensor.insert(real, x, [0, 0])
    """, "misc", "tensor.insert: scalar .*f16"),
    precise("stored_element", """
        - memref.store(half, buffer, [0, 0])
        + memref.store(real, buffer, [0, 0])
    """, "misc", "memref.store: value .*f16"),
    precise("wide_condition", """
        - scf.if_(whole, lambda: None)
        + scf.if_(truth, lambda: None)
    """, "type-var", "scf.if: condition .*i32"),
    precise("yields_another_type", """
        - scf.for_(0, 8, 1, (real,), lambda k, total: half)
        + scf.for_(0, 8, 1, (real,), lambda k, total: arith.addf(total, real))
    """, "misc", "scf.for: .*f16"),
    precise("too_few_parameters", """
        - scf.for_(0, 8, 1, (real,), lambda k: real)
        + scf.for_(0, 8, 1, (real,), lambda k, total: real)
    """, "misc", "scf.for: "),
    precise("cast_result", """
        - arith.addf(arith.extf(real, F64), real)
        + arith.addf(arith.extf(half, F32), real)
    """, "misc", _SAME),
]  # fmt: skip

FURTHER = [
    precise("mismatch_where_anything_will_do", """
        def total() -> ir.Value:
        -     return arith.addf(real, half)
        +     return arith.addf(real, real)
        total()
    """, "misc", _SAME),
    precise("operator_on_two_widths", """
        - real + half
        + real + real
    """, "operator", _SAME),
    precise("element_of_a_tosa_operand", """
        from opbuild.dialects import tosa
        - tosa.logical_not(row, row.type)
        + tosa.cos(row, row.type)
    """, "arg-type", "tosa.logical_not: .*1-bit"),
    precise("constant_of_a_type", """
        - arith.addf(arith.constant(1.0, types.f32()), half)
        + arith.addf(arith.constant(1.0, types.f16()), half)
    """, "misc", _SAME),
    precise("condition_from_a_call", """
        - scf.if_(tensor.extract(wholes, [0, 0]), lambda: None)
        + scf.if_(arith.cmpi(whole, 0, arith.CmpIPredicate.EQ), lambda: None)
    """, "type-var", "scf.if: condition .*i32"),
    precise("comparison_result", """
        less = arith.cmpf(real, 0.0, arith.CmpFPredicate.OLT)
        - arith.addi(less, whole)
        + arith.addi(less, truth)
    """, "misc", "arith.addi: "),
    precise("chain_result", """
        wide = arith.ExtFOperationBuilder().in_(real).out(F64).build()
        - arith.addf(wide, real)
        + arith.addf(wide, wide)
    """, "misc", _SAME),
    precise("slice_element", """
        - arith.addf(tensor.extract_slice(halves, [0, 0], [1, 8], result=types.tensor([8], F16)), row)
        + arith.addf(tensor.extract_slice(x, [0, 0], [1, 8], result=types.tensor([8], F32)), row)
    """, "misc", _SAME),
    precise("linalg_output", """
        - arith.addf(linalg.fill([0.0], [x]), row)
        + arith.addf(linalg.fill([0.0], [row]), row)
    """, "misc", _SAME),
    precise("float_for_an_integer", """
        - arith.addi(whole, 1.5)
        + arith.addi(whole, 1)
    """, "arg-type", "arith.addi: rhs"),
    precise("element_parameter", """
        - linalg.generic([row], [row], [lambda k: k] * 2, ["parallel"], lambda element, old: element.nonsense)
        + linalg.generic([row], [row], [lambda k: k] * 2, ["parallel"], lambda element, old: element)
    """, "attr-defined", "nonsense", AttributeError),
    precise("lambda_parameter", """
        - scf.for_(0, 8, 1, (real,), lambda k, total: total.nonsense)
        + scf.for_(0, 8, 1, (real,), lambda k, total: total)
    """, "attr-defined", "nonsense", AttributeError),
    precise("carried_parameter", """
        - scf.for_(0, 8, 1, (real,), lambda k, total: arith.addf(total, half))
        + scf.for_(0, 8, 1, (half,), lambda k, total: arith.addf(total, half))
    """, "misc", _SAME),
]  # fmt: skip

# mypy infers the argument of `assert_type` to suit the type asserted, so a generic result goes through a variable.
SOUND = [
    precise("what_flows", """
        lanes = narrow(v, Vector[F32, Literal[4]])
        scalars = tensor.extract(x, [0, i]), memref.load(buffer, [0, 0]), arith.extf(half, F32), math.exp(real)
        assert_type(scalars, tuple[F32, F32, F32, F32])
        more = vector.reduction(lanes, vector.CombiningKind.ADD), tensor.extract(tensor.from_elements([real]), [0])
        assert_type(more, tuple[F32, F32])
        rows = arith.mulf(row, 2.0), tensor.insert(1.0, row, [0]), linalg.map([row], row, math.exp)
        assert_type(rows, tuple[Tensor[F32, Literal[8]], Tensor[F32, Literal[8]], Tensor[F32, Literal[8]]])
        answers = arith.cmpi(whole, 0, arith.CmpIPredicate.EQ), arith.cmpf(0.0, real, arith.CmpFPredicate.OLT)
        assert_type(answers, tuple[I1, I1])
        chain = arith.AddFOperationBuilder().lhs(row).rhs(1.0).build()
        element = tensor.ExtractOperationBuilder().tensor(chain).indices([0]).build().result
        looped = scf.for_(0, 8, 1, (element,), lambda k, total: arith.addf(total, tensor.extract(row, [k])))
        assert_type(looped, tuple[F32])
    """),
    precise("number_first", """
        doubled = arith.mulf(2.0, row)
        assert_type(doubled, Tensor[F32, Literal[8]])
    """),
    precise("loose_stays_loose", """
        kind = ir.Type.parse("f32")
        tensors = tensor.empty([8], kind), tensor.splat(f, [8]), tensor.insert(f, t, [i, i]), linalg.fill([f], [t])
        assert_type(tensors, tuple[TensorValue, TensorValue, TensorValue, TensorValue])
        values = arith.cmpf(f, f, arith.CmpFPredicate.OLT), arith.sitofp(n, kind)
        assert_type(values, tuple[ir.Value, ir.Value])
        anything: TensorValue = tensor.empty([8], F32)
        anything = tensor.empty([2, 4], I32)
    """),
    precise("types_say_as_much_as_annotations", """
        made = arith.constant(1.0, f32), arith.extf(f, types.f64()), tensor.empty([8], types.i32())
        assert_type(made[:2], tuple[F32, F64])
        element = tensor.extract(made[2], [0])
        assert_type(element, I32)
        either = arith.constant(1.0, f32 if flag else types.f16())
        arith.addf(either, either)
    """),
    precise("functions_of_one_signature_share_a_table", """
        {"add": arith.addf, "multiply": arith.mulf}["add"](f, f)
        for unary in [math.exp, math.sqrt, arith.negf]:
            unary(f)
        for convert in {"widen": arith.extsi, "cast": arith.index_cast}.values():
            convert(n, types.i64() if convert is arith.extsi else types.index())
        from collections.abc import Callable
        mixed: list[Callable[..., ir.Value]] = [math.exp, arith.addf, arith.cmpf, tensor.extract]
    """),
    precise("operators", """
        doubled, negated, scaled, shifted = 2 * (row + row), -row, row * real, real - row
        assert_type((doubled, negated), tuple[Tensor[F32, Literal[8]], Tensor[F32, Literal[8]]])
        assert_type((scaled, shifted), tuple[Tensor[F32, Literal[8]], Tensor[F32, Literal[8]]])
        scalars = real * real + 1, x[0, i], row[i], buffer[i, 0]
        assert_type(scalars, tuple[F32, F32, F32, F32])
        indices = i - 1, 2 * i, i + i
        assert_type(indices, tuple[IndexValue, IndexValue, IndexValue])
        arith.negf((x + row)[0:1, 0]), arith.negf(row + x @ row[:, None]), arith.addf(x[0], row), arith.negf(row * t)
        wider: Tensor[F32, Batch, Literal[8]] = row + x * row
        buffer[i, 0] = real
    """),
    precise("outputs_of_one_type_and_of_several", """
        def totals(start: Tensor[F32, Any]) -> Tensor[F32, Any]:
            return linalg.reduce([tensor.empty([2, 8], F32)], [start], [1], arith.addf)[0]
        totals(tensor.empty([2], F32))
        counts, maps = tensor.empty([8], I32), [ir.AffineMap.get_identity(1)] * 2
        _, same = linalg.generic([], [row, counts], maps, ["parallel"], lambda *each: each)
        _, again = linalg.generic([], (row, counts), maps, ["parallel"], lambda *each: each)
        arith.addi(same, again)
    """),
    precise("results_that_follow", """
        lanes = narrow(v, Vector[F32, Literal[4]])
        written = vector.transfer_write(lanes, row, [0])
        assert_type(written, Tensor[F32, Literal[8]])
        vector.transfer_write(lanes, buffer, [0, 0])
        assert_type(whole.type, ir.IntegerType)
        assert plain.type is not None and x.type.encoding is None and buffer.type.layout is not None
        stated: F32 = math.exp(1.0, result=F32)
    """),
    precise("a_generic_with_no_operands", """
        linalg.generic([], [], [], [], lambda: None)
        chain = linalg.GenericOperationBuilder().result_tensors([]).inputs([]).outputs([])
        chain.indexing_maps([]).iterator_types([]).region(lambda: None).build()
    """),
    precise("loose_values_never_give_any", """
        def results(start: ir.OpResult) -> ir.OpResult:
            return scf.for_(0, 8, 1, (start,), lambda k, total: total)[0]
        def arguments(start: ir.BlockArgument) -> ir.BlockArgument:
            from opbuild.dialects import affine
            return affine.for_(0, 8, 1, (start,), lambda k, total: total)[0]
        def values(start: ir.Value) -> ir.Value:
            return scf.for_(0, 8, 1, (start,), lambda k, total: total)[0]
        def either(start: TensorValue | FloatValue) -> ir.Value:
            return scf.for_(0, 8, 1, (start,), lambda k, total: total)[0]
        def mapped(source: ir.Value) -> TensorValue:
            return linalg.map([source], source, lambda *elements: elements[0])
        def copied(source: ir.Value) -> TensorValue:
            maps = [ir.AffineMap.get_identity(2)] * 2
            return linalg.generic([source], [source], maps, ["parallel", "parallel"], lambda *each: each[0])[0]
        copied(t)
        results(ir.OpResult(math.exp(f))), values(f), mapped(t)
    """),
    precise("an_open_result_inside_a_call", """
        unknown: Any = f
        vector.print(arith.addf(unknown, unknown))
        vector.print(arith.index_cast(i, types.i32()))
        arith.cmpf(arith.extf(f, types.f64()), arith.sitofp(n, types.f64()), arith.CmpFPredicate.OLT)
        tensor.splat(arith.bitcast(arith.fptosi(f, types.i32()), f32), [arith.index_cast(n, types.index())])
    """),
    precise("precise_and_loose_mix", """
        def loosely(a: TensorValue, b: ir.Value) -> Tensor[F32, Batch, Any]:
            return arith.addf(a, b)
        arith.addf(arith.addf(x, t), arith.addf(t, loosely(x, x)))
        arith.select(c, real, f), arith.addi(narrow(i, Index), plain), tensor.concat([x, t], 0)
    """),
    precise("type_variables", """
        Element = TypeVar("Element", bound=FloatValue)
        Length = TypeVar("Length")
        def reset(a: Tensor[Element, Length], first: Element) -> Tensor[Element, Length]:
            arith.negf(tensor.extract(a, [0]))
            return arith.addf(tensor.insert(first, a, [0]), a)
        arith.addf(reset(row, real), row)
    """),
    precise("bodies_of_every_form", """
        from functools import partial
        def annotated(k: ir.BlockArgument, total: FloatValue, unused: int = 0) -> opbuild.Yield:
            return [total]
        scf.for_(0, 8, 1, (real,), annotated), scf.for_(0, 8, 1, (f,), annotated)
        scf.for_(0, 8, 1, (real,), partial(annotated, unused=1)), scf.for_(0, 8, 1, (f,), partial(annotated, unused=1))
        scf.for_(0, 8, 1, (real,), lambda k, total, step=f: arith.addf(total, step))
        scf.for_(0, 8, 1, (f,), lambda k, total, step=real: arith.addf(total, step))
        scf.for_(0, 8, 1, (real,), lambda k, total, *, step=f: arith.addf(total, step))
        scf.for_(0, 8, 1, (f,), lambda k, total, *, step=real: arith.addf(total, step))
        scf.for_(0, 8, 1, (real,), lambda k, *carried: carried), scf.for_(0, 8, 1, (f,), lambda k, *carried: carried)
        for start in (real, f):
            scf.for_(0, 8, 1, [start], annotated)
            scf.for_(0, 8, 1, (start, x), lambda k, total, kept: (total, kept))
            scf.for_(0, 8, 1, [start, x], lambda k, total, kept: [total, kept])
        scf.for_(0, 8, 1, [], lambda k: None)
        tensor.generate([], F32, lambda: real)
        tensor.generate([2, 2], Index, lambda a, b: arith.addi(a, b))
    """),
    precise("one_type_that_is_any", """
        unknown: Any = f32
        with opbuild.module():
            @opbuild.function(unknown)
            def same(a: FloatValue) -> FloatValue:
                return a
        assert same.operation.name == "func.func"
    """),
]  # fmt: skip
