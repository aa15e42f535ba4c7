"""Typestate across variables, branches, helpers and loops; and correct code that must raise no alarm."""

from opbuild import DuplicateFieldError, MissingFieldError
from tests.static.programs import Program

_MISSING = ("operator", "is missing rhs", MissingFieldError)

FLOWS = [
    Program("variable", """
        half = arith.AddIOperationBuilder().lhs(n)
        half.rhs(n).build()
        - half.build()
        + half.rhs(half.rhs(n).build()).build()
    """, *_MISSING),
    Program("setter_result_dropped", """
        half = arith.AddIOperationBuilder().lhs(n)
        full = half.rhs(n)
        - half.build()
        + full.build()
    """, *_MISSING),
    Program("conditional_expression", """
        half = arith.AddIOperationBuilder().lhs(n)
        - (half if flag else half.rhs(n)).build()
        + (half.rhs(n) if flag else half.rhs(arith.addi(n, n))).build()
    """, *_MISSING),
    Program("set_in_one_branch", """
        half = arith.AddIOperationBuilder().lhs(n)
        either = half.rhs(n) if flag else half
        - either.rhs(n).build()
        + half.rhs(n).build()
    """, "misc", "rhs is already set", DuplicateFieldError),
    Program("branches", """
        half = arith.AddIOperationBuilder().lhs(n)
        if not flag:
            full = half.rhs(n)
        else:
        -     full = half; full.build()
        +     full = half.rhs(arith.addi(n, n))
        full.build()
    """, "assignment", *_MISSING[1:]),
    Program("optional_field_in_a_branch", """
        add = arith.AddIOperationBuilder().lhs(n)
        if flag:
            add = add.overflow_flags(arith.IntegerOverflowFlags.NSW).discardable_attribute("test.note", 1)
        - add.build()
        + add.rhs(n).build()
    """, *_MISSING),
    Program("helper_takes_partial", """
        def finish(half: arith.AddIOperationBuilder[Set, Unset]) -> ir.Value:
            return half.rhs(n).build().result
        - finish(arith.AddIOperationBuilder())
        + finish(arith.AddIOperationBuilder().lhs(n))
    """, "arg-type", None),
    Program("helper_returns_partial", """
        def start() -> arith.AddIOperationBuilder[Set, Unset]:
            return arith.AddIOperationBuilder().lhs(n)
        - start().build()
        + start().rhs(n).build()
    """, *_MISSING),
    Program("helper_claims_too_much", """
        def start() -> arith.AddIOperationBuilder[Set, Set]:
        -     return arith.AddIOperationBuilder().lhs(n)
        +     return arith.AddIOperationBuilder().lhs(n).rhs(n)
        start().build()
    """, "return-value", None),
    Program("helper_generic_in_other_states", """
        from typing import TypeVar
        Rhs = TypeVar("Rhs")
        def with_lhs(add: arith.AddIOperationBuilder[Unset, Rhs]) -> arith.AddIOperationBuilder[Set, Rhs]:
            return add.lhs(n)
        - with_lhs(arith.AddIOperationBuilder()).build()
        + with_lhs(arith.AddIOperationBuilder().rhs(n)).build()
    """, *_MISSING),
    Program("bare_annotation_is_empty", """
        def finish(add: arith.AddIOperationBuilder) -> None:
        -     add.lhs(n).build()
        +     add.lhs(n).rhs(n).build()
        finish(arith.AddIOperation.builder())
    """, *_MISSING),
    Program("loop_forks", """
        half = arith.AddIOperationBuilder().lhs(n)
        for number in range(3):
        -     half.build()
        +     half.rhs(arith.constant(number, types.i32())).build()
    """, *_MISSING),
    Program("loop_sets_again", """
        half = arith.AddIOperationBuilder().lhs(n)
        for number in range(3):
        -     half = half.rhs(n)
        +     half.rhs(n).build()
    """, "assignment", "rhs is already set", DuplicateFieldError),
    Program("comprehension", """
        halves = [arith.AddIOperationBuilder().lhs(each) for each in (n, n)]
        - func.return_([half.build() for half in halves][:0])
        + func.return_([half.rhs(n).build() for half in halves][:0])
    """, *_MISSING),
    Program("forged_by_subscript", """
        - arith.AddIOperationBuilder[Set, Set]().lhs(n).build()
        + arith.AddIOperationBuilder[Unset, Unset]().lhs(n).rhs(n).build()
    """, *_MISSING),
    Program("forged_by_annotation", """
        - full: arith.AddIOperationBuilder[Set, Set] = arith.AddIOperationBuilder(); full.build()
        + full: arith.AddIOperationBuilder[Set, Set] = arith.AddIOperationBuilder().lhs(n).rhs(n); full.build()
    """, "assignment", "is missing lhs, rhs", MissingFieldError),
    Program("preset_is_replaced_once", """
        again = arith.AddIOperationBuilder().lhs(n).rhs(n).build().to_builder()
        again.build()
        - again.rhs(n).rhs(n).build()
        + again.rhs(n).build()
    """, "misc", "rhs is already set", DuplicateFieldError),
    Program("call_of_a_function", """
        with opbuild.module():
            @opbuild.function(f32)
            def callee(x: ir.Value) -> ir.Value:
                return x
            @opbuild.function(f32)
            def caller(x: ir.Value) -> ir.Value:
        -         return callee(x, x)
        +         return callee(x)
    """, "call-arg", "func.call of callee"),
    Program("hidden_by_any", """
        from typing import Any
        half: Any = arith.AddIOperationBuilder().lhs(n)
        - half.build()
        + half.rhs(n).build()
    """, None, *_MISSING[1:]),
    Program("hidden_by_cast", """
        from typing import cast
        half = arith.AddIOperationBuilder().lhs(n)
        - cast("arith.AddIOperationBuilder[Set, Set]", half).build()
        + half.rhs(n).build()
    """, None, *_MISSING[1:]),
    Program("optional_field_twice", """
        add = arith.AddIOperationBuilder().lhs(n).rhs(n).overflow_flags(arith.IntegerOverflowFlags.NSW)
        - add.overflow_flags(arith.IntegerOverflowFlags.NUW).build()
        + add.overflow_flags(None).build()
    """, None, "overflow_flags is already set", DuplicateFieldError),
]  # fmt: skip

# mypy infers the argument of `assert_type` to suit the type asserted, so a generic result goes through a variable.
CORRECT = [
    Program("kinds", """
        from typing import assert_type
        view = arith.AddIOperationBuilder().rhs(i).lhs(i).build()
        indices = arith.addi(i, plain), arith.muli(view, i), view.result
        shaped = arith.addf(t, t), math.sqrt(arith.mulf(v, v)), arith.select(c, m, m)
        scalars = arith.NegFOperationBuilder().operand(math.sqrt(f)).build().result, arith.constant(1, types.i32())
        unknown = arith.constant(1, plain.type), tensor.extract(t, [i, view]), arith.addi(plain, plain)
        assert_type(indices, tuple[IndexValue, IndexValue, IndexValue])
        assert_type(shaped, tuple[TensorValue, VectorValue, MemRefValue])
        assert_type(scalars, tuple[FloatValue, opbuild.I32])
        assert_type(unknown, tuple[ir.Value, ir.Value, ir.Value])
    """),
    Program("exact_properties", """
        from typing import assert_type
        start = tensor.ExpandShapeOperationBuilder().src(t).reassociation([[0], [1, 2]])
        expand = start.mixed_output_shape([i, 2, 4]).infer_result().build()
        assert assert_type(expand.reassociation, list[list[int]]) == [[0], [1, 2]]
        assert assert_type(expand.output_shape, list[IndexValue]) == [i]
        assert assert_type(expand.mixed_output_shape, list[int | IndexValue])[1:] == [2, 4]
        compare = arith.CmpIOperationBuilder().lhs(n).rhs(n).predicate(arith.CmpIPredicate.NE).build()
        assert assert_type(compare.predicate, arith.CmpIPredicate) is arith.CmpIPredicate.NE
    """),
    Program("nested_calls", """
        tensor.dim(arith.addf(t, t), arith.addi(arith.muli(i, plain), i))
        arith.index_cast(arith.addi(i, i), types.i32())
        arith.select(arith.andi(c, c), arith.addf(f, f), arith.select(c, f, f))
        arith.sitofp(arith.addi(n, n), f32)
    """),
    Program("plain_values", """
        def product(a: ir.Value, b: ir.Value, out: ir.Value) -> ir.Value:
            return linalg.matmul([a, b], [out])
        def total(x: ir.Value) -> ir.Value:
            (result,) = scf.for_(0, x, 1, (x,), lambda k, carried: arith.addi(k, carried))
            return result
        square = tensor.empty([8, 8], f32)
        tensor.dim(product(t, square, t), total(plain))
        running = plain
        running = arith.addi(running, i)
        typed: IndexValue = running
        arith.addi(typed, arith.AddIOperationBuilder().lhs(i).rhs(i).build().operation.results[0])
    """),
    Program("lists", """
        view = tensor.DimOperationBuilder().source(t).index(i).build()
        groups = [[0], [1, 2]]
        annotated: list[opbuild.Size] = [i, 2, 4]
        as_tuple = (view, 2, 4)
        computed = [i if size == DYNAMIC else size for size in (DYNAMIC, 2, 4)]
        for shape in (annotated, as_tuple, computed):
            tensor.expand_shape(t, groups, shape)
        tensor.empty([view, 2, plain, *types.shape(m)], f32)
        indices: list[opbuild.Operand] = [i, view]
        tensor.extract(t, indices)
        with_plain = [plain, i]
        tensor.extract(t, with_plain)
        several = [i, n, f, t]
        scf.for_(0, i, 1, several, lambda k, *carried: carried)
        scf.for_(0, i, 1, [view, n, f], lambda k, *carried: list(carried))
    """),
    Program("conditional_values", """
        view = tensor.DimOperationBuilder().source(t).index(i).build()
        either, number, real = i if flag else view, i if flag else n, f if flag else v
        tensor.dim(t, arith.addi(either, either))
        arith.addi(number, number)
        arith.fptosi(arith.addf(real, real), types.i32())
        (arith.addf if flag else arith.mulf)(f, f)
        (arith.AddFOperationBuilder if flag else arith.MulFOperationBuilder)().lhs(f).rhs(f).build()
    """),
    Program("bodies", """
        def typed(row: IndexValue) -> FloatValue:
            return f
        def silent(k: IndexValue) -> None:
            memref.store(f, m, [k, k])
        tensor.generate([4], f32, typed)
        tensor.generate([4], f32, lambda *indices: [arith.NegFOperationBuilder().operand(f).build(), None])
        scf.for_(0, i, 1, silent)
        scf.for_(0, i, 1, lambda k: memref.store(f, m, [k, k]))
    """),
    Program("terminators_are_supplied", """
        def blocks() -> None:
            later = opbuild.add_block()
            cf.br(dest=later)
            with ir.InsertionPoint(later):
                arith.addi(n, n)
        scf.execute_region(blocks)
        scf.if_(c, lambda: None)
    """),
    Program("loop_results", """
        from typing import assert_type
        none = scf.for_(0, i, 1, lambda k: None)
        one = scf.for_(0, i, 1, (f,), lambda k, x: x)
        two = scf.for_(0, i, 1, (plain, t), lambda k, *carried: carried)
        listed = scf.for_(0, i, 1, [f], lambda k, x: x)
        assert assert_type(none, tuple[()]) == ()
        assert len(assert_type(one, tuple[FloatValue])) == 1
        assert len(assert_type(two, tuple[ir.Value, TensorValue])) == 2
        assert len(assert_type(listed, tuple[ir.Value, ...])) == 1
    """),
    Program("function_results", """
        from typing import assert_type
        with opbuild.module():
            takes = opbuild.function(f32)
            @takes
            def nothing(x: FloatValue) -> None: ...
            @takes
            def value(x: FloatValue) -> FloatValue:
                return x
            @takes
            def untyped(x: ir.Value) -> ir.Value:
                return x
            @takes
            def pair(x: FloatValue) -> tuple[FloatValue, IndexValue]:
                return x, arith.constant(0, types.index())
            @takes
            def listed(x: FloatValue) -> list[ir.Value]:
                return [x]
            @takes
            def viewed(x: FloatValue) -> arith.NegFOperation[ir.FloatType]:
                return arith.NegFOperationBuilder().operand(x).build()
            @takes
            def operand(x: FloatValue) -> opbuild.Operand[ir.FloatType]:
                return x
            @takes
            def explicit(x: FloatValue) -> func.ReturnOperation:
                return func.return_([x])
            @takes
            def anything(x: FloatValue) -> opbuild.Yield:
                return [x, None]
            @takes
            def caller(x: FloatValue) -> None:
                assert assert_type(nothing(x), None) is None
                assert len(assert_type(pair(x), tuple[FloatValue, IndexValue])) == 2
                assert len(assert_type(listed(x), tuple[ir.Value, ...])) == 1
                assert isinstance(assert_type(value(x), FloatValue), ir.Value)
                assert isinstance(assert_type(untyped(x), ir.Value), ir.Value)
                assert isinstance(assert_type(viewed(x), ir.Value), ir.Value)
                assert isinstance(assert_type(operand(x), ir.Value), ir.Value)
    """),
    Program("annotations_are_evaluated", """
        from collections.abc import Sequence
        from typing import get_type_hints
        def helper(
            sizes: Sequence[opbuild.Size], size: opbuild.Size | None, values: list[TensorValue],
            maybe: TensorValue | None, either: int | IndexValue, operand: opbuild.Operand | None,
            kinded: opbuild.Operand[ir.IndexType], view: arith.AddIOperation[ir.IndexType] | None,
            half: arith.AddIOperationBuilder[Set[ir.IndexType], Unset], start: tensor.DimOperationBuilder[Set],
            callee: opbuild.Function[[TensorValue], TensorValue], returned: list[opbuild.Yield],
        ) -> opbuild.Yield | None:
            return None
        assert len(get_type_hints(helper)) == 13
    """),
]  # fmt: skip
