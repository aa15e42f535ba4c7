import re

import pytest

import opbuild
from opbuild import BuildError, MissingFieldError, attributes, types
from opbuild.dialects import arith, gpu, memref
from tests.support import assert_ir, built, generic


def container():
    return opbuild.module(attributes=lambda: {"gpu.container_module": attributes.unit()})


def test_launch_gives_ids_then_sizes():
    def f(n, out):
        def body(bx, by, bz, tx, ty, tz, gx, gy, gz, sx, sy, sz):
            memref.store(arith.addi(bx, ty), out, [arith.muli(gz, sx)])

        gpu.launch(grid=[n], block=[32, n], body=body)

    expected = """func.func @f(%n: index, %out: memref<?xindex>) {
        %1 = arith.constant 1 : index
        %32 = arith.constant 32 : index
        gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %1, %gz = %1)
                   threads(%tx, %ty, %tz) in (%sx = %32, %sy = %n, %sz = %1) {
          %a = arith.addi %bx, %ty : index
          %b = arith.muli %gz, %sx : index
          memref.store %a, %out[%b] : memref<?xindex>
          gpu.terminator
        }
        return }"""
    module = built(f, "index", "memref<?xindex>")
    parsed = opbuild.ir.Module.parse(expected, module.context)
    # The parser alone writes that there are no attributions.
    assert generic(module) == generic(parsed).replace(" {workgroup_attributions = 0 : i64}", "")


@pytest.mark.parametrize(("cluster", "count"), [(None, 12), ([2], 18)])
def test_a_launch_body_takes_all_arguments(cluster, count):
    counts = []

    def f(n):
        gpu.launch(grid=[n], block=[n], cluster=cluster, body=lambda *each: counts.append(len(each)))

    launches = opbuild.walk(built(f, "index"), gpu.LaunchOperation)
    assert [*counts, *(len(each.body.blocks[0].arguments) for each in launches)] == [count] * 2


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"grid": [], "block": [1]}, BuildError, "gpu.launch: grid expects a list of one to three sizes, got 0"),
        ({"grid": [1], "block": 4}, BuildError, "gpu.launch: block expects a list of one to three sizes, got 4"),
        ({"grid": [1], "block": [1.5]}, BuildError, "expects an index, got 1.5"),
    ],
)
def test_launch_refusals_leave_nothing(arguments, error, message):
    def f():
        with pytest.raises(error, match=re.escape(message)):
            gpu.launch(**arguments, body=lambda *_: None)

    assert_ir(built(f), "func.func @f() { return }")


def test_all_reduce_gives_two_values():
    def f(x):
        return gpu.all_reduce(x, body=lambda a, b: arith.addf(a, b)), gpu.all_reduce(x, op=gpu.AllReduceOperation_.ADD)

    expected = """func.func @f(%x: f32) -> (f32, f32) {
        %0 = gpu.all_reduce %x {
          ^bb(%a: f32, %b: f32): %s = arith.addf %a, %b : f32  gpu.yield %s : f32 } : (f32) -> f32
        %1 = gpu.all_reduce add %x {} : (f32) -> f32
        return %0, %1 : f32, f32 }"""
    assert_ir(built(f, "f32"), expected)


def test_a_function_needs_a_name():
    with container(), pytest.raises(MissingFieldError, match=r"gpu.func: build\(\) is missing sym_name"):
        gpu.GPUFuncOperationBuilder().function_type(types.function([], [])).body(lambda: None).build()


def with_kernel(build):
    with container() as module:
        gpu.module("kernels", body_region=lambda: build(types.function([types.f32()], [])))
    return module


def test_a_kernel_and_its_launch():
    module = with_kernel(lambda signature: gpu.func(signature, sym_name="k", kernel=True, body=lambda x: None))
    with module.context, opbuild.ir.InsertionPoint(module.body):

        @opbuild.function(types.f32(), types.i32())
        def host(x, n):
            gpu.launch_func(kernel=["kernels", "k"], grid=[2, 3], block=[4], cluster=[2], kernel_operands=[x])
            gpu.launch_func(kernel=["kernels", "k"], grid=[n], block=[4], kernel_operands=[x])

    assert module.operation.verify()
    assert "gpu.func @k(%arg0: f32) kernel {" in str(module)
    assert "clusters in (%c2, %c1, %c1) blocks in (%c2, %c3, %c1) threads in (%c4, %c1, %c1)" in str(module)
    assert "blocks in (%arg1, %c1_i32, %c1_i32) threads in (%c4_i32, %c1_i32, %c1_i32)" in str(module)
    (kernel,) = opbuild.walk(module, gpu.GPUFuncOperation)
    assert (kernel.sym_name, kernel.kernel) == ("k", True)


def test_a_workgroup_buffer_by_fields_and_by_discardable_attributes():
    def body(signature):
        shared = types.memref([8], types.f32(), memory_space=gpu.address_space_attr(gpu.AddressSpace.WORKGROUP))
        return opbuild.Region([*signature.inputs, shared], lambda x, buffer: memref.store(x, buffer, [0]))

    def by_fields(signature):
        gpu.func(signature, sym_name="k", kernel=True, workgroup_attributions=1, body=body(signature))

    def as_discardable(signature):
        builder = gpu.GPUFuncOperationBuilder().function_type(signature).sym_name("k").body(body(signature))
        for name, value in {"gpu.kernel": attributes.unit(), "workgroup_attributions": 1}.items():
            builder = builder.discardable_attribute(name, value)
        builder.build()

    module = with_kernel(by_fields)
    assert "workgroup(%arg1 : memref<8xf32, #gpu.address_space<workgroup>>) kernel" in str(module)
    assert generic(module) == generic(with_kernel(as_discardable))
