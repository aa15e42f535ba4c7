"""The everyday mistakes on other ops, and kinds that are wrong only by the way they flowed."""

from opbuild import DuplicateFieldError, MissingFieldError
from tests.static.programs import Program


def swap(name, line, wrong, right, code=None, says="", *raises):
    """A program of one line, with `$` where its two versions differ."""
    return Program(name, f"- {line.replace('$', wrong)}\n+ {line.replace('$', right)}", code, says, *raises)


_ADD = "arith.AddIOperationBuilder().rhs(i).lhs(i).build()"
_SLICE = "tensor.ExtractSliceOperationBuilder().source(t).mixed_offsets([0, 0]).mixed_sizes([i, 4]).infer_result()"
_FOR = "scf.ForOperationBuilder().lower_bound(i).upper_bound(i).step(i).init_args([]).infer_result()"
_ALLOC = "memref.AllocOperationBuilder().memref(m.type).symbol_operands([])"
_OVERFLOW = "arith.IntegerOverflowFlags"

VARIATIONS = [
    swap("function_lacks_operand", "memref.dim(m$)", "", ", i", "call-arg", "index", TypeError),
    swap("function_lacks_type", "arith.sitofp(n$)", "", ", f32", "call-arg", "out", TypeError),
    swap("function_misspelt", "arith.addf(f, f, $=None)", "fast_math", "fastmath", "call-arg", "fast_math", TypeError),
    swap("function_lacks_body", "scf.if_(c$)", "", ", lambda: None", "call-arg", "then_region", TypeError),
    swap("loop_lacks_body", f"{_FOR}$.build()", "", ".region(lambda k: None)", "operator", "region", MissingFieldError),
    swap("lacks_shorthand", f"{_SLICE}$.build()", "", ".mixed_strides([1, 1])", "operator", "strides",
         MissingFieldError),
    swap("field_after_shorthand", f"{_SLICE}.mixed_strides([1, 1])$.build()", ".sizes([i])", "", "misc",
         "sizes is already set", DuplicateFieldError),
    swap("shorthand_after_field", f"{_SLICE}$.mixed_strides([1, 1]).build()", ".strides([])", "", "misc",
         "strides is already set", DuplicateFieldError),
    swap("result_after_inference", f"{_SLICE}.mixed_strides([1, 1])$.build()", ".result(t.type)", "", "misc",
         "result is already set", DuplicateFieldError),
    swap("member_of_another_type", "$.type.shape", "f", "t", "attr-defined", "shape", AttributeError),
    swap("type_of_another_kind", "tensor.cast(t, $)", "f32", "t.type", "arg-type", "dest expects"),
    swap("value_for_type", "arith.sitofp(n, $)", "f", "f.type", "arg-type", "out expects a type"),
    swap("type_in_list", "memref.load(m, [i, $])", "types.index()", "i", "list-item", "indices expects a value"),
    swap("number_for_value", "arith.extf($, types.f64())", "2.0", "f", "arg-type", "in_ expects a value"),
    swap("none_for_value", "tensor.rank($)", "None", "t", "arg-type", "tensor.rank.*tensor"),
    swap("builder_for_value", "tensor.dim(t, arith.AddIOperationBuilder().lhs(i).rhs(i)$)", "", ".build()", "arg-type",
         r"call its build\(\)"),
    swap("tensor_for_memref", "memref.load($, [i, i])", "t", "m", "arg-type", "memref expects .*, got tensor"),
    swap("integer_for_index", "tensor.extract(t, [i, $])", "n", "i", "list-item", "indices expects index, got i32"),
    swap("index_for_condition", "scf.if_($, lambda: None)", "i", "c", "type-var", "condition expects .*, got index"),
    swap("float_for_size", "tensor.empty([$, 4], f32)", "f", "i", "list-item", "got f32"),
    swap("float_for_bound", "scf.for_(0, $, 1, lambda k: None)", "f", "i", "arg-type", "got f32"),
    swap("integer_into_sqrt", "math.sqrt($)", "n", "f", "type-var", "operand expects .*, got i32"),
    swap("integer_into_mulf", "arith.mulf(f, $)", "n", "f", "type-var", "rhs expects .*, got i32"),
    swap("memref_into_chain", "arith.NegFOperationBuilder().operand($).build()", "m", "v", "type-var", "got memref"),
    swap("integer_into_index_add", "index.add(i, $)", "n", "i", "arg-type", "rhs expects index, got i32"),
    swap("tensor_for_vector", "vector.reduction($, vector.CombiningKind.ADD, f32)", "t", "v", "arg-type", "got tensor"),
    swap("kind_of_constant", "tensor.dim(t, arith.constant(0, $))", "types.i64()", "types.index()", "arg-type", "i64"),
    swap("kind_of_a_result", "arith.addf(f, $)", "tensor.dim(t, i)", "tensor.extract(t, [i, i])", "type-var", "index"),
    swap("kind_through_functions", "tensor.dim(t, arith.muli(arith.addi($, $), $))", "n", "i", "arg-type", "got i32"),
    swap("kind_through_select", "tensor.rank(arith.select(c, $, $))", "m", "t", "arg-type", "got memref"),
    swap("kind_through_a_chain", f"tensor.dim($, {_ADD}.result)", f"{_ADD}.result", "t", "arg-type", "got index"),
    swap("kind_through_a_view", f"tensor.dim($, {_ADD})", _ADD, "t", "arg-type", "got index"),
    swap("kind_of_a_property", "tensor.rank(tensor.DimOperationBuilder().source(t).index(i).build().$)", "index",
         "source", "arg-type", "got index"),
    swap("int_for_str", "cf.assert_(c, $)", "1", "'1'", "arg-type", "msg expects"),
    swap("float_for_int", "tensor.concat([t, t], $)", "0.0", "0", "arg-type", "dim expects"),
    swap("str_in_int_list", "tensor.collapse_shape(t, [[0, $]])", "'1'", "1", "list-item", "expects"),
    swap("flat_for_nested_list", "tensor.collapse_shape(t, $)", "[0, 1]", "[[0, 1]]", "list-item", "expects"),
    swap("str_for_enum", "arith.cmpf(f, f, $)", "'olt'", "arith.CmpFPredicate.OLT", "arg-type", "predicate expects"),
    swap("int_for_enum", "index.cmp(i, i, $)", "2", "index.IndexCmpPredicate.SLT", "arg-type", "pred expects"),
    swap("sibling_enum", "arith.cmpf(f, f, arith.$)", "CmpIPredicate.EQ", "CmpFPredicate.OEQ", "arg-type", "predicate"),
    swap("flags_of_two_enums", f"arith.addi(n, n, overflow_flags={_OVERFLOW}.NSW | $)", "arith.FastMathFlags.NNAN",
         f"{_OVERFLOW}.NUW", "operator", "unsupported operand", TypeError),
    swap("list_for_one_value", "tensor.dim(t, $)", "[i]", "i", "arg-type", "index expects a value"),
    swap("one_value_for_inputs", "tensor.concat($, 0)", "t", "[t]", "arg-type", "inputs expects a list"),
    swap("tuple_as_one_value", "arith.addi(arith.mului_extended(n, n)$, n)", "", "[0]", "arg-type", "lhs expects"),
    swap("loop_as_one_value", "math.sqrt(scf.for_(0, i, 1, [f], lambda k, x: x)$)", "", "[0]", "arg-type", "operand"),
    swap("store_as_value", "math.sqrt(memref.$)", "store(f, m, [i, i])", "load(m, [i, i])", "arg-type", "0 results"),
    swap("result_of_two", "arith.MulUIExtendedOperationBuilder().lhs(n).rhs(n).build().$", "result", "high",
         "attr-defined", "result", AttributeError),
    swap("value_for_body", "tensor.generate([4], f32, $)", "f", "lambda k: f", "call-overload", "body expects"),
    swap("body_returns_number", "tensor.generate([4], f32, lambda k: $)", "1.0", "f", "misc", "tensor.generate"),
    swap("body_returns_str", "tensor.generate([4], f32, lambda k: $)", "'f'", "f", "misc", "tensor.generate"),
    swap("misspelt_keyword", "_ = linalg.GenericOperation.builder().iterator_types([$])", "'paralel'", "'parallel'",
         "list-item", "iterator_types .*paralel"),
    swap("number_carried", "scf.for_(0, i, 1, ($,), lambda k, x: x)", "1.0", "f", "arg-type", "init_args expects"),
    swap("body_returns_nothing", "tensor.generate([4], f32, lambda k: $)", "None", "f", says="tensor.generate"),
    swap("wrong_element_yielded", "tensor.generate([4], f32, lambda k: $)", "k", "f", says="tensor.generate"),
    swap("branches_disagree", "scf.if_(c, lambda: f, lambda: $)", "n", "f", says="scf.if"),
    swap("groups_skip_a_dimension", "tensor.collapse_shape(t, $)", "[[0]]", "[[0, 1]]", says="tensor.collapse_shape"),
    swap("too_few_indices", "memref.load(m, [i$])", "", ", i", says="memref.load"),
    swap("too_many_sizes", _ALLOC + ".dynamic_sizes([$]).build()", "i", "", says="memref.alloc"),
    swap("too_large_for_i8", "arith.constant($, types.i8())", "256", "255", says="256"),
    swap("minus_one_in_a_type", "types.tensor([$, 4], f32)", "-1", "DYNAMIC", says="DYNAMIC"),
    swap("minus_one_in_sizes", "memref.alloc([$, 4], f32)", "-1", "i", says="-1"),
    swap("plain_value_of_wrong_kind", "tensor.dim($, plain)", "plain", "t", says="source expects .*, got index"),
]  # fmt: skip
