"""The 24 everyday mistakes, in the order of the table in docs/typestate.md."""

from opbuild import DuplicateFieldError, MissingFieldError
from tests.static.programs import Program

EVERYDAY = [
    Program("missing_operand", """
        - tensor.DimOperationBuilder().source(t).build()
        + tensor.DimOperationBuilder().source(t).index(i).build()
    """, "operator", r"tensor.dim: build\(\) is missing index", MissingFieldError),
    Program("missing_attribute", """
        - arith.CmpIOperationBuilder().lhs(n).rhs(n).build()
        + arith.CmpIOperationBuilder().lhs(n).rhs(n).predicate(arith.CmpIPredicate.SLT).build()
    """, "operator", "is missing predicate", MissingFieldError),
    Program("missing_result_type", """
        - tensor.CastOperationBuilder().source(t).build()
        + tensor.CastOperationBuilder().source(t).dest(types.tensor([4, 8], f32)).build()
    """, "operator", "is missing dest", MissingFieldError),
    Program("field_given_twice", """
        - tensor.DimOperationBuilder().source(t).index(i).source(t).build()
        + tensor.DimOperationBuilder().source(t).index(i).build()
    """, "misc", "tensor.dim: source is already set", DuplicateFieldError),
    Program("misspelt_field", """
        - tensor.DimOperationBuilder().sorce(t).index(i).build()
        + tensor.DimOperationBuilder().source(t).index(i).build()
    """, "attr-defined", "sorce", AttributeError),
    Program("type_for_value", """
        - tensor.dim(t.type, i)
        + tensor.dim(t, i)
    """, "arg-type", "tensor.dim: source expects a value"),
    Program("index_for_tensor", """
        - tensor.dim(i, i)
        + tensor.dim(t, i)
    """, "arg-type", "tensor.dim: source expects .*tensor, got index"),
    Program("memref_for_tensor", """
        - tensor.dim(m, i)
        + tensor.dim(t, i)
    """, "arg-type", "tensor.dim: source expects .*tensor, got memref<4x8xf32>"),
    Program("float_into_addi", """
        - arith.addi(f, n)
        + arith.addi(n, n)
    """, "type-var", "arith.addi: lhs expects .*integer.*, got f32"),
    Program("str_for_integer", """
        - tensor.concat([t, t], "0")
        + tensor.concat([t, t], 0)
    """, "arg-type", "tensor.concat: dim expects"),
    Program("invalid_enum_case", """
        - arith.cmpi(n, n, arith.CmpIPredicate.LESS)
        + arith.cmpi(n, n, arith.CmpIPredicate.SLT)
    """, "attr-defined", "LESS", AttributeError),
    Program("another_dialects_enum", """
        - arith.cmpi(i, i, index.IndexCmpPredicate.SLT)
        + arith.cmpi(i, i, arith.CmpIPredicate.SLT)
    """, "arg-type", "arith.cmpi: predicate expects .*CmpIPredicate"),
    Program("one_value_for_list", """
        - tensor.EmptyOperationBuilder().result(t.type).dynamic_sizes(i).build()
        + tensor.EmptyOperationBuilder().result(t.type).dynamic_sizes([i]).build()
    """, "arg-type", "tensor.empty: dynamic_sizes expects a list"),
    Program("two_results_as_one", """
        product = arith.MulSIExtendedOperationBuilder().lhs(n).rhs(n).build()
        - arith.addi(n, product)
        + arith.addi(n, product.low)
    """, "arg-type", "arith.addi: rhs expects a value, got arith.mulsi_extended, which has 2 results"),
    Program("missing_body", """
        generate = tensor.GenerateOperationBuilder().result(t.type).dynamic_extents([i])
        - generate.build()
        + generate.body(lambda row, column: f).build()
    """, "operator", "is missing body", MissingFieldError),
    Program("missing_terminator", """
        - scf.while_([n], lambda x: None, lambda x: x)
        + scf.while_([n], lambda x: (c, x), lambda x: x)
    """, says="scf.while: before"),
    Program("wrong_yield_type", """
        - scf.for_(0, i, 1, [f], lambda k, total: n)
        + scf.for_(0, i, 1, [f], lambda k, total: f)
    """, says="scf.for.*i32"),
    Program("contradictory_reassociation", """
        - tensor.expand_shape(t, [[0, 1], [2]], [i, 2, 4])
        + tensor.expand_shape(t, [[0], [1, 2]], [i, 2, 4])
    """, says="tensor.expand_shape"),
    Program("wrong_count_of_dynamic_sizes", """
        - tensor.EmptyOperationBuilder().result(t.type).dynamic_sizes([i, i]).build()
        + tensor.EmptyOperationBuilder().result(t.type).dynamic_sizes([i]).build()
    """, says="tensor.empty.*dynamic.sizes"),
    Program("value_from_another_context", """
        with ir.Context(), opbuild.module():
            foreign = arith.ConstantOperationBuilder().result(types.i32()).value(1).build()
        - arith.addi(n, foreign)
        + arith.addi(n, arith.constant(1, types.i32()))
    """, says="arith.addi: rhs .*another Context"),
    Program("value_outside_its_region", """
        inner: list[ir.Value] = []
        def double() -> ir.Value:
            inner.append(arith.addi(n, n))
            return inner[0]
        (outer,) = scf.if_(c, double, lambda: n)
        - arith.addi(n, inner[0])
        + arith.addi(n, outer)
    """, says="arith.addi: rhs .*region"),
    Program("too_large_for_i32", """
        - arith.constant(2**32 + 5, types.i32())
        + arith.constant(2**32 + 5, types.i64())
    """, says="arith.constant: value .*4294967301"),
    Program("wrong_accessor", """
        op = tensor.DimOperationBuilder().source(t).index(i).build()
        - tensor.rank(op.src)
        + tensor.rank(op.source)
    """, "attr-defined", "src", AttributeError),
    Program("minus_one_for_dynamic", """
        - tensor.expand_shape(t, [[0], [1, 2]], [-1, 2, 4])
        + tensor.expand_shape(t, [[0], [1, 2]], [i, 2, 4])
    """, says="tensor.expand_shape.*-1"),
]  # fmt: skip
