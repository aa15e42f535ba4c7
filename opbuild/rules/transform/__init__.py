"""The rules of the transform dialect: the types of handles that a caller leaves out, and what bodies are given."""

from __future__ import annotations

import re
from collections.abc import Callable

from opbuild._codecs.text import named_type
from opbuild._host.bindings import ir
from opbuild._ops import rules
from opbuild._ops.draft import Draft
from opbuild._ops.fields import ResultField
from opbuild.rules import _bodies

_ANY_OP, _ANY_VALUE, _ANY_PARAM = "!transform.any_op", "!transform.any_value", "!transform.any_param"

# ODS says what sort of handle a result is only in its constraint's summary.
_BY_CONSTRAINT = {
    "TransformParamTypeInterface instance": "!transform.param<i64>",
    "TransformValueHandleTypeInterface instance": _ANY_VALUE,
}
_ONE_KIND_OF_OP = re.compile(r"Transform IR handle to ([\w.]+) operations")
_BY_OP = {
    "transform.dlti.query": _ANY_PARAM,
    "transform.get_type": "!transform.type",
    "transform.param.constant": _ANY_PARAM,
    "transform.tune.knob": _ANY_PARAM,
}


def _tiled_loops(sizes: list[int] | None) -> int:
    """A size of 0 leaves its dimension whole."""
    return sum(size != 0 for size in sizes or ())


# How many handles an op's variadic result has. The overrides make any other op's be stated.
_COUNTS: dict[str, Callable[[Draft], int]] = {
    "transform.foreach_match": lambda draft: 0,
    "transform.include": lambda draft: 0,
    "transform.loop.forall_to_parallel": lambda draft: 1,
    "transform.loop.parallel_for_to_nested_fors": lambda draft: 1,
    "transform.structured.fuse": lambda draft: (
        1 if draft.value("use_forall") else _tiled_loops(draft.value("static_tile_sizes"))
    ),
    "transform.structured.tile_reduction_using_for": lambda draft: 1,
    "transform.structured.tile_reduction_using_forall": lambda draft: 1,
    "transform.structured.tile_using_for": lambda draft: _tiled_loops(draft.value("static_sizes")),
}


# Results


@rules.completes("transform.merge_handles")
def _as_what_is_merged(draft: Draft) -> None:
    if not draft.has("result") and draft.types("handles"):
        draft.set("result", draft.type("handles"))


@rules.completes("transform.replicate")
def _as_what_is_replicated(draft: Draft) -> None:
    if not draft.has("replicated"):
        draft.set("replicated", draft.types("handles"))


@rules.completes("transform.param.constant")
def _as_the_integer(draft: Draft) -> None:
    value = draft.attribute("value")
    if not draft.has("param") and value is not None and isinstance(value.type, ir.IntegerType):
        draft.set("param", named_type(f"!transform.param<{value.type}>"))


@rules.completes("transform.match.structured.result")
def _the_value_or_its_users(draft: Draft) -> None:
    if not draft.has("result") and not (draft.value("any") or draft.value("single")):
        draft.set("result", named_type(_ANY_VALUE))


@rules.completes("transform.*")
def _most_general_handles(draft: Draft) -> None:
    for field in draft.spec.results:
        if field.required and not draft.has(field.name):
            if field.arity == "single":
                draft.set(field.name, _handle(draft.name, field))
            elif draft.name in _COUNTS:
                draft.set(field.name, [_handle(draft.name, field)] * _COUNTS[draft.name](draft))


def _handle(op: str, field: ResultField) -> ir.Type:
    summary = field.constraint.summary
    if found := _ONE_KIND_OF_OP.fullmatch(summary):
        return named_type(f'!transform.op<"{found[1]}">')
    return named_type(_BY_OP.get(op) or _BY_CONSTRAINT.get(summary, _ANY_OP))


rules.results_from_body(
    "transform.alternatives",
    "transform.foreach",
    "transform.match.structured",
    "transform.sequence",
    "transform.tune.alternatives",
)(_bodies.as_yielded)


# Attributes that a function leaves out, or whose default in ODS the verifier refuses


@rules.completes("transform.*")
def _no_sizes(draft: Draft) -> None:
    for shorthand in draft.spec.mixed:
        if not draft.has(shorthand.dynamic.name) and not draft.has(shorthand.static.name):
            draft.set(shorthand.name, [])


@rules.completes("transform.structured.tile_using_for")
def _fixed_tile_sizes(draft: Draft) -> None:
    _none_scalable(draft, "static_sizes")


@rules.completes("transform.structured.vectorize")
def _fixed_vector_sizes(draft: Draft) -> None:
    _none_scalable(draft, "static_vector_sizes")


def _none_scalable(draft: Draft, sizes: str) -> None:
    if not draft.has("scalable_sizes") and (given := draft.value(sizes)):
        draft.set("scalable_sizes", [False] * len(given))


@rules.completes("transform.structured.pack_greedily")
def _dimensions_in_order(draft: Draft) -> None:
    if not draft.has("matmul_inner_dims_order"):
        draft.set("matmul_inner_dims_order", [0, 1, 2])


@rules.completes("transform.include", "transform.sequence")
def _propagate_failures(draft: Draft) -> None:
    if not draft.has("failure_propagation_mode"):
        draft.set("failure_propagation_mode", ir.Attribute.parse("1 : i32"))


# Bodies

# The operands that a body is given. Where the first is absent, it is given the root of the payload.
_BOUND = {
    "transform.alternatives": ("scope",),
    "transform.foreach": ("targets",),
    "transform.match.structured": ("current",),
    "transform.sequence": ("root", "extra_bindings"),
    "transform.with_pdl_patterns": ("root",),
}


@rules.block_arguments(*_BOUND)
def _bound_handles(draft: Draft, region: str) -> list[ir.Type]:
    first, *others = (draft.types(name) for name in _BOUND[draft.name])
    return [*(first or [named_type(_ANY_OP)]), *(type for types in others for type in types)]
