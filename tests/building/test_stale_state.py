"""What opbuild remembers must not outlive the facts that it rests on."""

import pytest

import opbuild
from opbuild import BuildError, ir, rewrite, types
from opbuild.dialects import arith, scf, tensor, tosa
from tests.support import arguments, only_22


def test_an_insertion_point_that_was_used_is_refused_once_its_op_is_erased():
    with opbuild.module() as module:
        opbuild.function(types.f32(), name="f")(lambda x: arith.addf(x, x))
        op = next(opbuild.walk(module, arith.AddFOperation))
        with ir.InsertionPoint(op.operation):
            rewrite.replace(op, arith.mulf(op.lhs, op.rhs))
            with pytest.raises(BuildError, match="the insertion point is at an op that was erased"):
                arith.constant(1, types.i32())


def test_a_failed_build_takes_back_nothing_in_another_context():
    with opbuild.module() as other:
        ip = ir.InsertionPoint.current

    def body():
        arith.constant(True, ip=ip)
        raise KeyError

    with ir.Context(), opbuild.module() as module, pytest.raises(KeyError):
        opbuild.function(name="f")(body)
    assert (len(module.body.operations), len(other.body.operations)) == (0, 1)


def test_an_unregistered_op_is_refused_once_the_context_no_longer_allows_it():
    with opbuild.module() as module:
        builder = opbuild.UntypedBuilder("a.b")
        module.context.allow_unregistered_dialects = True
        builder.build()
        module.context.allow_unregistered_dialects = False
        with pytest.raises(BuildError, match="doesn't have the dialect a"):
            builder.build()


def test_a_body_may_change_the_list_that_gave_its_ops_operands():
    with opbuild.module():
        state, condition = [arith.constant(1, types.i32())], arith.constant(True, types.i1())

        def before(value):
            state[0] = None
            scf.condition(condition, [value])

        assert [each.type for each in scf.while_(state, before, lambda value: value)] == [types.i32()]


@pytest.mark.parametrize("key", ["sym_name", "sym_visibility", "function_type", "arg_attrs"])
def test_no_attribute_of_a_function_is_dropped(key):
    with opbuild.module():
        for number in range(2):
            opbuild.function(name=f"g{number}", visibility="private")(lambda: None)
    with opbuild.module() as module:
        with pytest.raises(BuildError, match=key):
            opbuild.function(name="f", attributes={key: 3})(lambda: None)
        assert not len(module.body.operations)


def test_no_attribute_of_a_module_is_dropped():
    with pytest.raises(BuildError, match="sym_name expects"), opbuild.module(attributes={"sym_name": 3}):
        pass


def test_a_value_whose_type_was_changed_is_read_anew():
    with arguments("tensor<2x4xf32>") as (x,):
        assert str(tensor.collapse_shape(x, [[0, 1]]).type) == "tensor<8xf32>"
        x.set_type(types.tensor([2, 4], types.f16()))
        assert str(tensor.collapse_shape(x, [[0, 1]]).type) == "tensor<8xf16>"


@only_22
def test_inference_that_reads_a_constant_is_not_remembered():
    with arguments("tensor<2x6xf32>") as (x,):
        for sizes, expected in (("3, 4", "tensor<3x4xf32>"), ("4, 3", "tensor<4x3xf32>")):
            values = ir.Attribute.parse(f"dense<[{sizes}]> : tensor<2xindex>")
            shape = tosa.const_shape(values, types.parse("!tosa.shape<2>"))
            assert str(tosa.reshape(x, shape).type) == expected
