"""A program written against format1 and format1_upstream. It must run, and mypy must reject just the marked lines."""

from format1 import Access, Order, kept
from format1_upstream import func, scf

import opbuild
from opbuild import IndexValue, IntegerValue, MemRefValue, TensorValue, ir, types


def build() -> ir.Module:
    with opbuild.module() as module:
        module.context.allow_unregistered_dialects = True
        f32 = types.f32()

        @opbuild.function(types.i32(), types.tensor([8, 8], f32), types.memref([8], f32), types.index())
        def main(n: IntegerValue, tensor: TensorValue, memref: MemRefValue, count: IndexValue) -> IntegerValue:
            total: IntegerValue = kept.AddOperationBuilder().rhs(n).lhs(kept.add(n, n)).build().sum
            sliced = kept.SliceOperation.builder().source(tensor).mixed_sizes([count, 2]).result(tensor.type).build()
            sliced.to_builder().mixed_sizes(sliced.mixed_sizes[::-1]).build()
            kept.move(memref, [[n, sliced], []], [f32], done=ir.Type.parse("!kept.token"))
            note = kept.note(
                Order.DOWN,
                access=Access.READ | Access.WRITE,
                is_final=True,
                anything="a",
                typed=1,
                elements=[1.5],
                indices=[1, 2],
                flag=False,
                real=0.5,
                names=["b"],
                label="c",
                callee="main",
                path=["d", "e"],
                type=f32,
                options={"f": 2},
                map=ir.AffineMap.get_identity(1),
                place=ir.Attribute.parse('loc("g")'),
            )
            kept.note(note.order, access=note.access, names=note.names)
            kept.scope(body=opbuild.Region([f32], lambda x: x), others=[opbuild.Region(), lambda: None])
            return total

        @opbuild.function(types.index())
        def loop(i: IndexValue) -> ir.Value:
            (last,) = scf.for_(i, i, i, (i,), lambda step, carried: (step,))
            chosen = scf.ExecuteRegionOperationBuilder().results([i.type]).region(lambda: last).build()
            scf.execute_region(results=[], region=lambda: None)
            return chosen.result

        func.func("declared", ir.FunctionType.get([], []), sym_visibility="private")
        opbuild.function(jump)

    return module


def jump() -> None:
    block = opbuild.add_block()
    kept.jump(target=block, others=[block])


def two_blocks() -> None:
    """The op's definition allows one block in each region."""
    with opbuild.module() as module:
        module.context.allow_unregistered_dialects = True
        kept.scope(body=lambda: None, others=[jump])


def native_property() -> tuple[int, str]:
    with opbuild.module() as module:
        module.context.allow_unregistered_dialects = True
        op = kept.CountOperationBuilder().start(7).build()
        return op.start, str(op).strip()


def mistakes(n: IntegerValue, tensor: TensorValue) -> None:
    kept.AddOperationBuilder().lhs(n).build()  # rejected
    kept.AddOperationBuilder().lhs(n).lhs(n)  # rejected
    kept.add(n, tensor)  # rejected
    kept.note(Access.READ)  # rejected
    kept.note(Order.UP, names="b")  # rejected
    kept.slice(kept.add(n, n), [1], tensor.type)  # rejected


if __name__ == "__main__":
    print(build())
