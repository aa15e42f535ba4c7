"""The names of compiled functions, what they link to, and their engine."""

import ctypes
import math as pymath
import sys

import pytest

import opbuild
from opbuild import DYNAMIC, BuildError, ir, jit, types
from opbuild._host import bindings
from opbuild.dialects import func, math
from tests.jit.support import compiled, here, parsed
from tests.support import MAJOR, python


def test_a_function_may_have_the_name_of_one_of_cs():
    with opbuild.module() as module:
        opbuild.function(types.f64(), name="erf")(math.erf)
    assert jit.compile(module, "erf")(0.5) == pymath.erf(0.5)


@pytest.mark.parametrize("name", ["a\\00b", "opbuild.entry", "opbuild.require", "malloc", "llvm.trap", "", "é"])
def test_any_name_will_do(name):
    module = parsed(f'func.func @"{name}"(%x: i32) -> i32 {{ %r = arith.divsi %x, %x : i32 return %r : i32 }}')
    assert jit.compile(module, name.replace("\\00", "\0"))(5) == 1


def test_a_missing_symbol_is_named_with_the_line_of_its_call():
    module, lines = parsed("func.func private @nowhere(f64) -> f64 func.func private @cbrt(f64) -> f64"), []
    with module.context, ir.InsertionPoint(module.body):
        for name in ("nowhere", "cbrt"):

            @opbuild.function(types.f64(), name=f"call_{name}")
            def _(x, name=name):
                result, line = func.call([x], name, [x.type]), here()
                lines.append(line)
                return result

    with pytest.raises(BuildError, match=lines[0] + "no definition of @nowhere"):
        jit.compile(module, "call_nowhere")
    assert jit.compile(module, "call_cbrt")(8) == 2


def test_a_library_supplies_symbols(tmp_path):
    text = """func.func private @mlirShapedTypeIsDynamicSize(i64) -> i1
    func.func @f(%n: i64) -> i1 {
      %r = call @mlirShapedTypeIsDynamicSize(%n) : (i64) -> i1
      return %r : i1
    }"""
    run = compiled(text, libraries=[bindings.submodule("_mlir_libs._mlir").__file__])
    assert (run(DYNAMIC), run(3)) == (True, False)
    with pytest.raises(BuildError, match=r"can't load a library: .*absent\.so"):
        compiled(text, libraries=[tmp_path / "absent.so"])


@pytest.mark.skipif(sys.platform != "linux", reason="the unwinder is libgcc's")
@pytest.mark.parametrize("own", ["", "attributes {uwtable_kind = #llvm.uwtableKind<async>}"][: 1 + (MAJOR > 20)])
def test_the_unwinder_has_no_record_of_compiled_code(own):
    run = compiled(f"""llvm.func @getpid() -> i32
    llvm.func @f() -> i64 {own} {{
      %id = llvm.call @getpid() : () -> i32
      %self = llvm.mlir.addressof @f : !llvm.ptr
      %address = llvm.ptrtoint %self : !llvm.ptr to i64
      llvm.return %address : i64
    }}""")
    find = ctypes.CFUNCTYPE(*[ctypes.c_void_p] * 3)(("_Unwind_Find_FDE", ctypes.CDLL("libgcc_s.so.1")))
    addresses = ctypes.cast(find, ctypes.c_void_p).value, run(), run._entry
    assert [bool(find(each + 1, (ctypes.c_void_p * 3)())) for each in addresses] == [True, False, False]


def test_vector_print_writes_to_pythons_output(capsys):
    compiled("func.func @f(%v: vector<2xf32>) { vector.print %v : vector<2xf32> return }")([1, 2.5])
    assert capsys.readouterr().out == "( 1, 2.5 )\n"


def test_a_host_with_no_engine_says_so():
    program = """
import sys
sys.modules["mlir.execution_engine"] = None
import opbuild
from opbuild import jit
with opbuild.module() as module:
    jit.compile(module, "f")
"""
    assert "jit.compile: the mlir bindings have no ExecutionEngine" in python("-c", program).stderr
