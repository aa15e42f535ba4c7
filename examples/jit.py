"""Runs a module's functions on NumPy arrays, with upstream's passes and upstream's ExecutionEngine."""

import ctypes
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from mlir.execution_engine import ExecutionEngine
from mlir.passmanager import PassManager
from mlir.runtime import get_ranked_memref_descriptor, make_nd_memref_descriptor, ranked_memref_to_numpy
from numpy.typing import NDArray

from opbuild import DYNAMIC, ir, types
from opbuild.dialects import linalg

Array: TypeAlias = NDArray[Any]

TO_BUFFERS = (
    "one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map}",
    "cse",
    "canonicalize",
)
TO_LLVM = (
    "convert-linalg-to-loops",
    "expand-strided-metadata",
    "lower-affine",
    "convert-scf-to-cf",
    "convert-math-to-llvm",
    "convert-arith-to-llvm",
    "convert-index-to-llvm",
    "finalize-memref-to-llvm",
    "convert-func-to-llvm",
    "convert-cf-to-llvm",
    "reconcile-unrealized-casts",
)
DTYPES = {"f32": "float32", "f64": "float64", "i8": "int8", "i16": "int16", "i32": "int32", "i64": "int64"}


def compile_function(module: ir.Module, name: str) -> Callable[..., Array]:
    """The named function, which takes tensors and returns one, as a function of arrays. The module is left as it is."""
    lowered = ir.Module.parse(str(module), module.context)
    function = ir.SymbolTable(lowered.operation)[name].operation
    signature = ir.FunctionType(ir.TypeAttr(function.attributes["function_type"]).value)
    function.attributes["llvm.emit_c_interface"] = ir.UnitAttr.get(module.context)
    _run_passes(lowered, TO_BUFFERS)
    _expand_copies(lowered.operation)
    _run_passes(lowered, TO_LLVM)
    engine = ExecutionEngine(lowered)
    (result_type,) = signature.results

    def run(*arrays: Array) -> Array:
        copies = [_copy_as(type, array) for type, array in zip(signature.inputs, arrays, strict=True)]
        element = np.ctypeslib.as_ctypes_type(_dtype(result_type))
        result = ctypes.pointer(make_nd_memref_descriptor(len(types.shape(result_type)), element)())
        descriptors = [result, *(ctypes.pointer(get_ranked_memref_descriptor(copy)) for copy in copies)]
        engine.invoke(name, *map(ctypes.pointer, descriptors))
        return np.array(ranked_memref_to_numpy(result))

    return run


def _run_passes(module: ir.Module, passes: tuple[str, ...]) -> None:
    PassManager.parse(f"builtin.module({','.join(passes)})", module.context).run(module.operation)


def _expand_copies(operation: ir.Operation) -> None:
    """A strided `memref.copy` would call MLIR's runtime library, which not all bindings come with."""
    for inner in [each.operation for region in operation.regions for block in region for each in block]:
        if inner.name == "memref.copy":
            source, target = inner.operands
            linalg.copy([source], [target], ip=ir.InsertionPoint(inner))
            inner.erase()
        else:
            _expand_copies(inner)


def _dtype(tensor: ir.Type) -> np.dtype[Any]:
    return np.dtype(DTYPES[str(types.element_type(tensor))])


def _copy_as(tensor: ir.Type, array: Array) -> Array:
    """Compiled code trusts its signature, and may write to its arguments."""
    sizes = types.shape(tensor)
    if len(sizes) != array.ndim or any(size not in (DYNAMIC, n) for size, n in zip(sizes, array.shape, strict=True)):
        raise ValueError(f"expected an array for {tensor}, got one of shape {array.shape}")
    return array.astype(_dtype(tensor), order="C", casting="same_kind")
