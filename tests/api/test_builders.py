"""What every builder does, whatever its op."""

import itertools
import random

import numpy
import pytest

import opbuild
from opbuild import DYNAMIC, BuildError, DuplicateFieldError, MissingFieldError, OperatorResult, ir, types
from opbuild.dialects import arith, cf, func, gpu, llvm, memref, tensor, transform
from tests.support import arguments, assert_ir, built, generic, only_19, only_22


def expand_shape_fields(x, n):
    return {
        "result": types.tensor([DYNAMIC, 2, 4], types.f32()),
        "src": x,
        "output_shape": [n],
        "reassociation": [[0], [1, 2]],
        "static_output_shape": [DYNAMIC, 2, 4],
    }


def slice_fields(x, n):
    return {
        "result": types.tensor([DYNAMIC, 4], types.f32()),
        "source": x,
        "mixed_offsets": [n, 0],
        "sizes": [n],
        "static_sizes": [DYNAMIC, 4],
        "mixed_strides": [1, 1],
    }


def chain(builder, fields, order):
    for name in order:
        builder = getattr(builder, name)(fields[name])
    return builder


CHAINS = [
    (tensor.ExpandShapeOperationBuilder, expand_shape_fields),
    (tensor.ExtractSliceOperationBuilder, slice_fields),
]


@pytest.mark.parametrize(("builder", "fields"), CHAINS)
def test_any_setter_order_gives_the_same_ir(builder, fields):
    with arguments("tensor<?x8xf32>", "index") as (x, n):
        given = fields(x, n)
        ops = [chain(builder(), given, order).build().operation for order in itertools.permutations(given)]
        assert len(ops) >= 120
        for op in ops:
            assert list(op.operands) == list(ops[0].operands)
            assert op.result.type == given["result"]
            assert opbuild._host.bindings.attributes_of(op) == opbuild._host.bindings.attributes_of(ops[0])


@pytest.mark.parametrize("seed", range(20))
def test_forks_of_a_partial_builder_do_not_affect_each_other(seed):
    rng = random.Random(seed)
    with arguments("tensor<?x8xf32>", "tensor<?x8xf32>", "index", "index") as (x, y, n, m):
        variants = [expand_shape_fields(x, n), expand_shape_fields(y, m)]
        order = rng.sample(sorted(variants[0]), 5)
        cut = rng.randrange(5)
        shared = chain(tensor.ExpandShapeOperationBuilder(), variants[0], order[:cut])
        forks = [shared, shared]
        for name in order[cut:]:
            forks = [getattr(fork, name)(fields[name]) for fork, fields in zip(forks, variants, strict=True)]
        for fork, fields in zip(forks, variants, strict=True):
            expected = {**fields, **{name: variants[0][name] for name in order[:cut]}}
            op = fork.build()
            assert (op.src, op.output_shape) == (expected["src"], expected["output_shape"])
        with pytest.raises(MissingFieldError, match=order[cut]):
            shared.build()


def test_a_setter_takes_a_snapshot():
    with arguments("tensor<2x3xf32>") as (x,):
        groups = [[0, 1]]
        builder = tensor.CollapseShapeOperationBuilder().src(x).reassociation(groups).infer_result()
        groups[0].append(7)
        assert builder.build().reassociation == [[0, 1]]


def test_a_complete_builder_builds_a_new_op_each_time():
    with arguments("i32") as (x,):
        builder = arith.AddIOperation.builder().lhs(x).rhs(x)
        assert builder.build() != builder.build()


def test_a_setter_checks_its_argument_at_once():
    with arguments("index", "tensor<4xf32>") as (i, x):
        for setter, argument, message in [
            (tensor.DimOperationBuilder().source, i, "tensor.dim: source expects .*tensor, got index"),
            (tensor.DimOperationBuilder().source, x.type, "source expects a value, got the type tensor<4xf32>"),
            (tensor.DimOperationBuilder().source, None, "source expects a value, got None"),
            (tensor.DimOperationBuilder().index, tensor.DimOperationBuilder(), "got a builder"),
            (tensor.ConcatOperationBuilder().inputs, x, "inputs expects a list of values"),
            (tensor.ConcatOperationBuilder().dim, "0", "tensor.concat: dim expects"),
            (tensor.ConcatOperationBuilder().result, i.type, "result expects ranked tensor"),
            (tensor.PadOperationBuilder().region, 3, "region expects a function"),
            (tensor.ExtractSliceOperationBuilder().mixed_sizes, [-1], "got the size -1.*DYNAMIC"),
            (tensor.ExtractSliceOperationBuilder().mixed_sizes, [DYNAMIC], "needs the value itself"),
            (tensor.ExtractSliceOperationBuilder().mixed_sizes, [True], "mixed_sizes expects"),
        ]:
            with pytest.raises(BuildError, match=message):
                setter(argument)


def test_a_shorthand_and_the_fields_that_it_fills_exclude_each_other():
    builder = tensor.ExtractSliceOperationBuilder()
    with pytest.raises(DuplicateFieldError, match="static_sizes is already set, through mixed_sizes"):
        builder.mixed_sizes([1]).static_sizes([1])
    with pytest.raises(DuplicateFieldError, match="mixed_sizes is already set, through sizes"):
        builder.sizes([]).mixed_sizes([1])
    with pytest.raises(DuplicateFieldError, match="result is already set, through infer_result"):
        builder.infer_result().infer_result()


def test_none_leaves_an_optional_field_unset():
    with arguments("f32") as (x,):
        flags = arith.FastMathFlags
        builder = arith.NegFOperationBuilder().operand(x).fastmath(None)
        assert builder.build().fastmath == flags.NONE
        assert builder.fastmath(flags.NNAN | flags.NINF).fastmath(None).build().fastmath == flags.NNAN | flags.NINF
        with pytest.raises(DuplicateFieldError, match="fastmath"):
            builder.fastmath(flags.FAST).fastmath(flags.FAST)


def test_equal_python_values_of_different_meaning_get_different_plans():
    with arguments() as ():
        values = [1, True, 1.0, 0.0, -0.0, 0, False]
        made = [repr(arith.ConstantOperationBuilder().value(value).build().value) for value in values * 2]
        assert len(set(made)) == len(values)
        assert made[:7] == made[7:]


def test_segment_sizes_are_computed():
    with arguments("index") as (n,):
        op = (
            memref.AllocOperationBuilder()
            .memref(types.memref([DYNAMIC, 4], types.f32()))
            .dynamic_sizes([n])
            .symbol_operands([])
            .build()
        )
        assert str(op.operation.attributes["operandSegmentSizes"]) == "array<i32: 1, 0>"
        assert (op.dynamic_sizes, op.symbol_operands, op.alignment, op.result) == ([n], [], None, op.memref)


def test_successors_and_segments_of_segments():
    def body(flag, x):
        default, first, second = opbuild.add_block(), opbuild.add_block([x.type, x.type]), opbuild.add_block([x.type])
        op = (
            cf.SwitchOperationBuilder()
            .flag(flag)
            .default_operands([])
            .case_operands([[x, x], [x]])
            .default_destination(default)
            .case_destinations([first, second])
            .case_values(ir.Attribute.parse("dense<[4, 5]> : vector<2xi32>"))
            .build()
        )
        assert (op.case_operands, op.case_destinations) == ([[x, x], [x]], [first, second])
        for block in (default, first):
            func.return_([], ip=ir.InsertionPoint(block))

    assert_ir(
        built(body, "i32", "f32"),
        """func.func @f(%flag: i32, %x: f32) {
          cf.switch %flag : i32, [default: ^a, 4: ^b(%x, %x : f32, f32), 5: ^c(%x : f32)]
        ^a: return
        ^b(%0: f32, %1: f32): return
        ^c(%2: f32): return
        }""",
    )


def test_discardable_attributes():
    with arguments("f32") as (x,):
        builder = arith.NegFOperationBuilder().operand(x).discardable_attribute("my.tags", ["a", 1])
        assert str(builder.build().operation.attributes["my.tags"]) == '["a", 1]'
        with pytest.raises(DuplicateFieldError, match=r"my\.tags"):
            builder.discardable_attribute("my.tags", 1)
        with pytest.raises(BuildError, match=r"set it with \.fastmath"):
            builder.discardable_attribute("fastmath", 1)
        with pytest.raises(BuildError, match="name"):
            builder.discardable_attribute("", 1)


@only_22
def test_a_native_property_is_set_and_read():
    with arguments("i32") as (x,):
        op = llvm.AddOperationBuilder().lhs(x).rhs(x).overflow_flags(llvm.IntegerOverflowFlags.NSW).build()
        assert op.overflow_flags == llvm.IntegerOverflowFlags.NSW
        assert list(op.operation.operands) == [x, x]
    module = built(lambda x: llvm.add(x, x, overflow_flags=llvm.IntegerOverflowFlags.NSW), "i32")
    assert "llvm.add %arg0, %arg0 overflow<nsw>" in str(module)


@only_19
def test_an_op_or_a_field_that_differs_is_a_version_error():
    with arguments("f32", "i32") as (x, i):
        with pytest.raises(opbuild.VersionError, match=r"arith\.scaling_extf .* 19\.1.*opbuild generate"):
            arith.scaling_extf(x, x, types.f64())
        with pytest.raises(opbuild.VersionError, match=r"llvm\.add: overflow_flags"):
            llvm.add(i, i, overflow_flags=llvm.IntegerOverflowFlags.NSW)


@only_22
def test_an_op_that_only_19_has_is_a_version_error():
    with arguments("tensor<8xf32>", "tensor<2x4xf32>") as (x, y):
        builder = tensor.PackOperationBuilder().source(x).dest(y).inner_dims_pos([0]).mixed_inner_tiles([4])
        with pytest.raises(opbuild.VersionError, match=r"tensor\.pack"):
            builder.build()


def test_operator_result_flattens():
    with arguments("i32") as (x,):
        pair = arith.MulSIExtendedOperationBuilder().lhs(x).rhs(x).build()
        assert OperatorResult.of(x).result == [x]
        assert OperatorResult.of(None).result == []
        assert OperatorResult.of((x, None, [pair])).result == [x, pair.low, pair.high]
        assert OperatorResult.of(OperatorResult.of(pair.operation.results)).result == [pair.low, pair.high]
        with pytest.raises(BuildError, match="got 3"):
            OperatorResult.of([3])
        with pytest.raises(BuildError, match=r"lhs expects a value, got arith\.mulsi_extended, which has 2 results"):
            arith.addi(pair, x)


def test_untyped_builder():
    with opbuild.module() as module:
        module.context.allow_unregistered_dialects = True
        i32 = types.i32()
        source = opbuild.UntypedBuilder("my.source").results([i32]).attribute("seed", 7).build()
        body = opbuild.Region([i32], lambda x: opbuild.UntypedBuilder("my.end").operands([x]).build())
        opbuild.UntypedBuilder("my.loop").operands([source.result]).regions([body]).build()
    assert_ir(
        module,
        """%0 = "my.source"() {seed = 7} : () -> i32
        "my.loop"(%0) ({ ^b(%x: i32): "my.end"(%x) : (i32) -> () }) : (i32) -> ()""",
    )


def test_untyped_builder_is_still_checked():
    with opbuild.module() as module:
        before = generic(module)
        with pytest.raises(BuildError, match="allow_unregistered_dialects"):
            opbuild.UntypedBuilder("my.op").build()
        with pytest.raises(opbuild.VerificationError, match=r"arith\.addi"):
            opbuild.UntypedBuilder("arith.addi").build()
        with pytest.raises(BuildError, match="name"):
            opbuild.UntypedBuilder("addi")
        assert generic(module) == before


def test_untyped_builder_sets_an_unregistered_ops_properties():
    def body(x):
        exit = opbuild.add_block()
        builder = opbuild.UntypedBuilder("my.jump").operands([x]).successors([exit]).regions([opbuild.Region([])])
        builder.properties({"a": 1}).attribute("b", 2).build()

    with ir.Context() as context:
        context.allow_unregistered_dialects = True
        assert_ir(
            built(body, "i32"),
            """func.func @f(%x: i32) {
              "my.jump"(%x)[^exit] <{a = 1}> ({^b:}) {b = 2} : (i32) -> ()
            ^exit: return
            }""",
        )


def test_a_numpy_array_serves_as_any_attribute():
    with arguments("f32") as (x,):
        op = arith.NegFOperationBuilder().operand(x).discardable_attribute("w", {"k": numpy.int8([1, 2])}).build()
        assert str(op.operation.attributes["w"]) == "{k = dense<[1, 2]> : tensor<2xi8>}"


def test_a_view_reads_a_constant_as_a_python_value():
    with arguments() as ():
        constant = arith.ConstantOperationBuilder()
        assert constant.value(2**70).result(types.integer(128)).build().value == 2**70
        assert constant.value([[1.5], [2.0]]).result(types.tensor([2, 1], types.bf16())).build().value == [[1.5], [2.0]]
        with pytest.raises(BuildError, match="the value first"):
            arith.constant(types.i32(), 1)


def test_an_absent_optional_result_keeps_its_place():
    with arguments() as ():
        buffer, token = gpu.alloc([], [], [], types.memref([4], types.f32()))
        assert (str(buffer.type), token) == ("memref<4xf32>", None)


def test_an_empty_variadic_gives_no_result_type():
    with arguments() as (), pytest.raises(BuildError, match=r"transform\.merge_handles: handles is empty"):
        transform.merge_handles([], types.parse("!transform.any_op"))


def test_a_function_comes_only_from_the_decorator():
    with pytest.raises(opbuild.BuildError, match=r"decorate a function with `@opbuild\.function"):
        opbuild.Function()
