"""Adds the checks that only a call can make. An op is lowered only if it has a rule here, or is known to need none.

They go in before anything is optimised, in front of whole ops. Only those that must stand in the body of a structured
op wait until it has been fused or scheduled, since a body with a check in it can be neither.

Upstream's `generate-runtime-verification` doesn't serve: it passes over division, reshapes of tensors, and vector and
affine accesses, and what it does catch is reported without the sizes at fault.
"""

from __future__ import annotations

from collections.abc import Mapping

from opbuild._host.bindings import ir
from opbuild.jit._checks import elements, memory, scalars, shapes
from opbuild.jit._checks.checker import Checker, Rule
from opbuild.jit._ir import before, drop_attributes, operations, qualified, unlowerable
from opbuild.jit._nests import is_in_body, is_structured

__all__ = ["Checker", "check_bodies", "check_ops", "refuse_unknown", "rule_for", "unknown"]


# On tensors their operands' sizes must agree. They can't fail otherwise.
_ELEMENTWISE = qualified(
    arith="""addf addui_extended andi bitcast cmpf cmpi divf extf extsi extui fptosi fptoui index_cast index_castui
    maximumf maxnumf maxsi maxui minimumf minnumf minsi minui mulf mulsi_extended mului_extended negf ori remf
    select shrsi shrui sitofp subf truncf uitofp xori""",
    math="""absf absi acos acosh asin asinh atan atan2 atanh cbrt ceil clampf copysign cos cosh ctlz ctpop cttz erf erfc
    exp exp2 expm1 floor fma fpowi isfinite isinf isnan isnormal log log10 log1p log2 powf round roundeven rsqrt sin
    sincos sinh sqrt tan tanh trunc""",
)
_SAFE = qualified(
    affine="linearize_index prefetch yield",
    arith="constant",
    bufferization="clone to_buffer to_memref to_tensor",
    builtin="module unrealized_conversion_cast",
    cf="br cond_br switch",
    complex="""abs add angle atan2 bitcast conj constant cos create div eq exp expm1 im log log1p mul neg neq pow powi
    re rsqrt sign sin sqrt sub tan tanh""",
    func="call call_indirect constant func return",
    index="add and bool.constant casts castu cmp constant maxs maxu mins minu mul or shl shrs shru sizeof sub xor",
    linalg="index yield",
    memref="""alloca_scope alloca_scope.return atomic_yield extract_aligned_pointer_as_index extract_strided_metadata
    global memory_space_cast prefetch rank transpose""",
    scf="condition execute_region forall.in_parallel if index_switch reduce reduce.return while yield",
    sparse_tensor="""binary coordinates coordinates_buffer foreach load number_of_entries positions reduce
    reinterpret_map reorder_coo select unary values yield""",
    tensor="from_elements rank yield",
    ub="poison",
    vector="""bitcast broadcast constant_mask contract create_mask deinterleave extract_strided_slice flat_transpose fma
    from_elements insert_strided_slice interleave mask matrix_multiply multi_reduction outerproduct print reduction
    scan shape_cast shuffle splat step to_elements transpose yield""",
)
# `memory` checks these over the whole module.
_LIFETIMES = qualified(memref="dealloc get_global")
# These have become other ops by the time that checks are added.
_EXPANDED = qualified(
    bufferization="dealloc dealloc_tensor", memref="distinct_objects realloc", tensor="gather scatter", vector="vscale"
)
# A schedule may move these out of a body.
_SCHEDULED = frozenset((*scalars.DIVISIONS, "tensor.extract", "vector.gather"))


def _nothing(check: Checker, operation: ir.Operation) -> None:
    """The rule of an op that needs no check."""


_RULES: Mapping[str, Rule] = {
    **dict.fromkeys((*_SAFE, *_LIFETIMES, *_EXPANDED), _nothing),
    **dict.fromkeys(_ELEMENTWISE, shapes.same_shapes),
    **shapes.RULES,
    **elements.RULES,
    **scalars.RULES,
    **memory.RULES,
}


def rule_for(name: str, has_regions: bool) -> Rule | None:
    if name in _RULES:
        return _RULES[name]
    if name.startswith("linalg.") and has_regions:
        return shapes.structured
    # What the llvm dialect does through raw pointers is beyond checking.
    return _nothing if name.startswith("llvm.") else None


def unknown(module: ir.Module) -> list[ir.Operation]:
    return [each for each in operations(module) if rule_for(each.name, is_structured(each)) is None]


def refuse_unknown(module: ir.Module) -> None:
    if found := unknown(module):
        raise unlowerable(found[0])


def check_ops(check: Checker, module: ir.Module) -> None:
    check.start(enters_bodies=False)
    for operation in operations(module):
        _check(check, operation)


def check_bodies(check: Checker, module: ir.Module, scheduled: bool) -> None:
    check.start(enters_bodies=True)
    for operation in operations(module)[1:]:
        if (scheduled and operation.name in _SCHEDULED) or is_in_body(operation):
            _check(check, operation)


def _check(check: Checker, operation: ir.Operation) -> None:
    name = operation.name
    rule = rule_for(name, is_structured(operation))
    if rule is None or rule is _nothing:
        return
    with before(operation):
        rule(check, operation)
    if name in elements.RULES:
        # An access at a stated alignment traps at any other.
        drop_attributes(operation, "alignment")
    if name == "cf.assert" and (check.enters_bodies or not is_in_body(operation)):
        operation.erase()
