"""An untyped op is held to what opbuild knows of the op with that name."""

import pytest

import opbuild
from opbuild import BuildError, UntypedBuilder, ir
from opbuild._host import bindings


@pytest.mark.skipif(bindings.version()[0] < 20, reason="operand bundles are newer")
@pytest.mark.parametrize("sizes", [None, "array<i32: 1>", "array<i32: -1, 1>", "[0]"])
def test_the_sizes_of_nested_operands_must_share_them_out(sizes):
    with opbuild.module():
        call = UntypedBuilder("llvm.call").attribute("operandSegmentSizes", ir.DenseI32ArrayAttr.get([0, 0]))
        with pytest.raises(BuildError, match=r"llvm\.call: op_bundle_sizes expects"):
            (call if sizes is None else call.attribute("op_bundle_sizes", ir.Attribute.parse(sizes))).build()


@pytest.mark.skipif(bindings.version()[0] < 21, reason="llvm.blockaddress is newer")
def test_an_op_whose_verifier_reads_later_ir_waits_for_emit(tmp_path):
    with opbuild.module() as module:
        address = ir.Attribute.parse("#llvm.blockaddress<function = @absent, tag = <id = 0>>")
        builder = UntypedBuilder("llvm.blockaddress").results([ir.Type.parse("!llvm.ptr")])
        opbuild.function(name="f")(lambda: builder.attribute("block_addr", address).build().result)
    with pytest.raises(BuildError, match="block_addr names @absent"):
        opbuild.emit(module, tmp_path / "out.mlir")
