"""The examples for llvm, gpu and transform, through upstream's passes."""

import re

import numpy as np

import opbuild
from examples import gpu_kernel, llvm_structs, transform_schedule
from opbuild import jit, rewrite
from opbuild.dialects import gpu, linalg, llvm, scf
from tests.support import ROOT, mypy


def test_the_kernel_lowers_to_nvvm():
    module = gpu_kernel.build()
    assert module.operation.verify()
    rewrite.run_pipeline(module, gpu_kernel.TO_NVVM)
    (kernels,) = opbuild.walk(module, gpu.GPUModuleOperation)
    (kernel,) = opbuild.walk(kernels, llvm.LLVMFuncOperation)
    assert "nvvm.kernel" in kernel.operation.attributes
    names = {each.operation.name for each in opbuild.walk(kernel)}
    assert {name.partition(".")[0] for name in names} == {"llvm", "nvvm"}
    assert {f"nvvm.read.ptx.sreg.{register}.x" for register in ("ctaid", "ntid", "tid")} < names


def test_the_structs_give_numpys_centre_of_mass():
    run, random = jit.compile(llvm_structs.build(), "centre"), np.random.default_rng(0)
    for count in (1, 7):
        particles, centre = np.empty(count, llvm_structs.PARTICLE), np.empty(2)
        particles["mass"], particles["position"] = random.uniform(1, 2, count), random.normal(size=(count, 2))
        np.testing.assert_allclose(run(particles, count, centre), particles["mass"].sum())
        np.testing.assert_allclose(centre, np.average(particles["position"], axis=0, weights=particles["mass"]))


def test_the_schedule_tiles_and_vectorises():
    payload = transform_schedule.build(8, 16, 4)
    schedule = transform_schedule.schedule(payload.context)
    a, b, c = (np.random.default_rng(0).standard_normal(shape, np.float32) for shape in ((8, 4), (4, 16), (8, 16)))
    result = jit.compile(payload, "matmul", schedule=schedule)(a, b, c.copy())
    np.testing.assert_allclose(result, a @ b + c, rtol=1e-4, atol=1e-4)

    payload.body.append(schedule.operation.clone(ip=False))
    rewrite.run_pipeline(payload, "transform-interpreter")
    assert not list(opbuild.walk(payload, linalg.MatmulOperation))
    assert len(list(opbuild.walk(payload, scf.ForOperation))) == 3
    (reduction,) = (each.operation for each in opbuild.walk(payload) if each.operation.name == "vector.multi_reduction")
    assert str(reduction.operands[0].type) == "vector<4x8x2xf32>"


def test_the_examples_type_check_with_no_escapes_and_no_parsed_text(tmp_path):
    paths = [ROOT / "examples" / f"{name}.py" for name in ("gpu_kernel", "llvm_structs", "transform_schedule")]
    assert mypy(*paths, cwd=tmp_path) == []
    assert not [path for path in paths if re.search(r"\bcast\(|type: ignore|\.parse", path.read_text())]
