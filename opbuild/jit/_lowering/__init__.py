"""Takes the JIT's copy of a module down to the llvm dialect, in steps between which it is optimised."""

from __future__ import annotations

from collections.abc import Callable

from opbuild._errors import BuildError
from opbuild._host.bindings import ir
from opbuild._host.structure import listed, producer_of
from opbuild._queries.symbols import signature_of
from opbuild.jit import _passes
from opbuild.jit._ir import MEMREFS, TENSORS, before, expand, operations, refusal, replace, unlowerable
from opbuild.jit._lowering import complexes, memrefs, numbers, outlining, sharing, tensors, transfers
from opbuild.jit._optimise import target

_TO_BUFFERS = (
    "one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map "
    "allow-return-allocs-from-loops allow-unknown-ops}",
    "cse",
)
_SPARSE = (
    "linalg-fuse-elementwise-ops",
    "sparsification-and-bufferization",
    "sparse-storage-specifier-to-llvm",
    "canonicalize",
)
_TO_LOOPS = ("convert-linalg-to-loops", "func.func(affine-expand-index-ops)", "lower-affine")
_TO_BRANCHES = ("memref-expand", "expand-strided-metadata", "lower-affine", "convert-scf-to-cf")
_TO_LLVM = (
    "convert-vector-to-llvm",
    "convert-arith-to-llvm",
    "finalize-memref-to-llvm{use-generic-functions}",
    "convert-func-to-llvm",
    "convert-index-to-llvm",
    "convert-cf-to-llvm",
    "convert-ub-to-llvm",
    "reconcile-unrealized-casts",
)
_MATHS = (
    "convert-complex-to-standard",
    "convert-math-to-funcs",
    "convert-math-to-llvm{approximate-log1p=false}",
    "convert-math-to-libm",
    "convert-complex-to-llvm",
)
_VECTOR_PATTERNS = (
    "vector.transfer_permutation_patterns",
    "vector.lower_multi_reduction",
    "vector.lower_scan",
    "vector.lower_contraction",
    "vector.lower_outerproduct",
)
# MLIR 19 lowers a masked reduction only in this slower way.
_MASKED_PATTERNS = ('vector.lower_multi_reduction lowering_strategy = "innerreduction"',)
# Lowering leaves these around an op that it couldn't convert.
_GLUE = ("builtin.unrealized_conversion_cast", "bufferization.to_")


def _names(module: ir.Module) -> set[str]:
    return {each.name for each in operations(module)}


def types_in(module: ir.Module) -> dict[ir.Type, ir.Operation]:
    """The type of every value, each with the first op that has one."""
    found: dict[ir.Type, ir.Operation] = {}
    for operation in operations(module):
        blocks = (block for region in operation.regions for block in region) if len(operation.regions) else ()
        for value in (*listed(operation.results), *(each for block in blocks for each in listed(block.arguments))):
            found.setdefault(value.type, operation)
    return found


def refuse_types(types: dict[ir.Type, ir.Operation]) -> None:
    """Those on which upstream's passes or LLVM would abort."""
    for type, operation in types.items():
        if isinstance(type, ir.VectorType) and type.scalable:
            raise refusal(operation, f"can't lower {type}, since it is scalable")
        lanes = type.shape[-1] if isinstance(type, ir.VectorType) and type.rank and "xbf16" in str(type) else 0
        if lanes > 8 and lanes % 8 == 1 and {"avx512_bf16", "avx_ne_convert"} & {*target.features()}:
            raise refusal(operation, f"can't lower {type} for this processor: give its rows one more lane")
        # On x86 the spaces from 256 on are segments.
        space = type.memory_space if isinstance(type, MEMREFS) else None
        if space is not None and not (isinstance(space, ir.IntegerAttr) and 0 <= space.value < 256):
            raise refusal(operation, f"can't lower {type}: its memory space must be an integer below 256")


def prepare(module: ir.Module) -> None:
    """Rewrite the ops that are checked as what they become."""
    expand(module, {**tensors.BEFORE_CHECKS, **memrefs.BEFORE_CHECKS, **numbers.BEFORE_CHECKS})
    names = _names(module)
    if "bufferization.dealloc" in names:
        _passes.run(module, "bufferization-lower-deallocations")
    if "memref.realloc" in names:
        _passes.run(module, "expand-realloc")


def to_nests(module: ir.Module) -> None:
    """Turn every computation on whole tensors into a `linalg.generic` or a `linalg.map`."""
    arithmetic = (name for name in _names(module) if name.startswith(("arith.", "math.")))
    expand(module, {**dict.fromkeys(arithmetic, tensors.elementwise), **tensors.TO_NESTS})
    _passes.run(module, "linalg-generalize-named-ops")


def to_buffers(module: ir.Module, is_sparse: bool) -> ir.Module:
    if not any(_touches(each, TENSORS) for each in operations(module)):
        return module
    if not is_sparse and operations(module, "tensor.concat"):
        _passes.apply_patterns(module, ["tensor.decompose_concat"])
    expand(module, tensors.BEFORE_BUFFERS)
    if operations(module, "affine.for", "affine.if"):
        _passes.run(module, "lower-affine")
    # Nothing may be folded between these and bufferization.
    sharing.separate(module)
    sharing.keep_what_is_not_written(module)
    if is_sparse:
        tensors.refuse_sparse_updates(module)
        _passes.run(module, *_SPARSE)
        _refuse_any(module, lambda each: _touches(each, TENSORS))
        return module
    # Upstream's deallocation takes a returned memref to be new, and would copy one that is a view of an argument.
    signatures = map(signature_of, operations(module, "func.func"))
    shares = any(isinstance(result, MEMREFS) for each in signatures for result in each.results)
    for each in operations(module, "memref.alloc", "memref.dealloc"):
        each.attributes["bufferization.manual_deallocation"] = ir.UnitAttr.get()
    outlining.mark_tensor_nests(module)
    _passes.run(module, *_TO_BUFFERS)
    _refuse_any(module, lambda each: _touches(each, TENSORS))
    if shares:
        return module
    # Freeing a buffer after its last use only lowers the peak, since the end of a call frees the rest. So a module
    # that upstream can't do it for still runs: one with a loop of `cf` branches, or whose reshapes it folds wrongly.
    freeing = _passes.copy_of(module.operation)
    try:
        _passes.run(freeing, "buffer-deallocation-pipeline")
    except BuildError:
        return module
    memrefs.free_early(freeing)
    return freeing


def to_plain_buffers(module: ir.Module) -> None:
    """Leave no op that hides an allocation or a loop nest."""
    _passes.run(module, "convert-bufferization-to-memref", "expand-realloc")
    expand(module, memrefs.EXPANSIONS)


def to_llvm(module: ir.Module, types: str) -> None:
    """`types` is the text of all that the module has."""
    _passes.run(module, *_TO_LOOPS)
    if any(name.startswith("vector.") for name in _names(module)):
        if operations(module, "vector.mask"):
            _passes.apply_patterns(module, ["vector.lower_masked_transfers"])
        expand(module, transfers.EXPANSIONS)
        _passes.apply_patterns(module, _VECTOR_PATTERNS)
        _passes.apply_patterns(module, _MASKED_PATTERNS)
        _passes.run(module, "convert-vector-to-scf")
    memrefs.spare_stack(module)
    _passes.run(module, *_TO_BRANCHES)
    memrefs.pad_elements(module)
    complexes.expand_complex(module)
    expand(module, numbers.EXPANSIONS)
    if any(name in types for name in numbers.SMALL):
        numbers.emulate_small_floats(module)
    if "bf16" in types:
        numbers.emulate_bfloats(module)
    _passes.run(module, *_MATHS, *_TO_LLVM)
    # This pass does the rest of arith, but would get the sign of 0 wrong in a maximum if it came first.
    if any(name.startswith("arith.") for name in _names(module)):
        _passes.run(module, "arith-expand", *_TO_LLVM)
    _refuse_any(module, lambda each: not each.name.startswith("llvm.") and each != module.operation)


def kernel_to_llvm(module: ir.Module) -> None:
    _passes.run(module, *_TO_BRANCHES, "cse", *_TO_LLVM)


def freeze(lowered: ir.Module) -> None:
    """Settle on some value where an op may give poison, on which a check would hold or fail as LLVM pleases."""
    for operation in operations(lowered, "llvm.shl", "llvm.lshr", "llvm.ashr", "llvm.fptosi", "llvm.fptoui"):
        if len(operation.operands) == 1 or not _is_short_shift(operation.operands[1]):
            # The dialect is large, and most programs never get here.
            from opbuild.dialects import llvm

            with before(operation):
                frozen = llvm.freeze(operation.clone().operation.result)
            replace(operation, [frozen])


def _is_short_shift(amount: ir.Value) -> bool:
    if (producer := producer_of(amount)) is None or producer.name != "llvm.mlir.constant":
        return False
    stored = producer.attributes["value"]
    if isinstance(stored, ir.DenseElementsAttr) and stored.is_splat:
        stored = stored.get_splat_value()
    return isinstance(stored, ir.IntegerAttr) and 0 <= stored.value < getattr(stored.type, "width", 64)


def _touches(operation: ir.Operation, kinds: tuple[type, ...]) -> bool:
    return any(isinstance(value.type, kinds) for value in (*listed(operation.results), *listed(operation.operands)))


def _refuse_any(module: ir.Module, is_left: Callable[[ir.Operation], bool]) -> None:
    if left := [each for each in operations(module) if is_left(each)]:
        raise unlowerable(min(left, key=lambda each: each.name.startswith(_GLUE)))
