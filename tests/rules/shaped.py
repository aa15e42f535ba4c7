"""What the tests of tensor, memref and bufferization share: one function whose arguments go by name."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import pytest

import opbuild
from opbuild import ir
from tests.support import MAJOR, arguments, assert_ir, built, generic

T = ir.Type.parse


class Form(NamedTuple):
    """An op as MLIR's parser reads it, as its function builds it, and as a chain that lacks only `build()`."""

    text: str
    function: object
    chain: object
    major: int | None = None

    @property
    def name(self):
        return re.search(r"\w+\.\w+", self.text)[0]


def module_of(parameters, *builds):
    def body(*values):
        for build in builds:
            build(SimpleNamespace(**dict(zip(parameters, values, strict=True))))

    return built(body, *parameters.values())


def each_form(forms):
    return pytest.mark.parametrize("form", running(forms), ids=lambda form: form.name)


def running(forms):
    return [form for form in forms if form.major in (None, MAJOR)]


def assert_form(parameters, form):
    signature = ", ".join(f"%{name}: {type}" for name, type in parameters.items())
    expected = f"func.func @f({signature}) {{\n{form.text}\nreturn\n}}"
    assert_ir(module_of(parameters, form.function), expected)
    assert_ir(module_of(parameters, lambda values: form.chain(values).build()), expected)


def assert_refused(parameters, build, message):
    """The build raises with exactly this message, and leaves nothing behind."""
    with arguments(*parameters.values()) as values:
        with pytest.raises(opbuild.BuildError) as refusal:
            build(SimpleNamespace(**dict(zip(parameters, values, strict=True))))
        assert str(refusal.value) == message
        assert len(values[0].owner.operations) == 0


def assert_mlir_opt_accepts(parameters, forms, folder):
    tool = shutil.which("mlir-opt", path=Path(sys.executable).parent) or shutil.which("mlir-opt")
    if not tool or f"version {MAJOR}." not in subprocess.check_output([tool, "--version"], text=True):
        pytest.skip("needs the mlir-opt of the bindings' version")
    module = module_of(parameters, *(form.function for form in running(forms)))
    opbuild.emit(module, folder / "forms.mlir")
    printed = subprocess.check_output([tool, folder / "forms.mlir"], text=True)
    assert generic(ir.Module.parse(printed, module.context)) == generic(module)
