"""The guards of the transform dialect."""

from __future__ import annotations

from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.references import guards_symbols
from opbuild._ops.rules import checks, completes, inspects
from opbuild._shapes.sizes import DYNAMIC
from opbuild.rules._guards import check_present, named_by, rejection

# Optional attributes that the op's printer can't do without, with the values that their absence means.
_PRINTED: dict[str, dict[str, object]] = {
    "transform.structured.tile_using_for": {"static_sizes": [], "scalable_sizes": []},
    "transform.xegpu.insert_prefetch": {"static_nb_prefetch": 1},
    "transform.xegpu.convert_layout": {
        f"static_{side}_sg_{part}": [] for side in ("input", "target") for part in ("layout", "data")
    },
    "transform.xegpu.set_desc_layout": {"static_sg_layout": [], "static_sg_data": []},
    "transform.xegpu.set_op_layout_attr": {"static_sg_layout": [], "static_sg_data": []},
    "transform.xegpu.set_gpu_launch_threads": {"static_threads": []},
}
# The ops that describe patterns or converters, and can't be applied.
_DESCRIPTORS = ("transform.apply_patterns.", "transform.apply_conversion_patterns.")


@completes(*_PRINTED)
def _state_defaults(draft: Draft) -> None:
    for name, default in _PRINTED[draft.name].items():
        if not draft.has(name) and not draft.has("dynamic_nb_prefetch"):
            draft.set(name, default)


@inspects(*_PRINTED)
def _has_what_is_printed(operation: ir.Operation) -> None:
    if operation.name != "transform.xegpu.insert_prefetch" or len(operation.operands) == 1:
        check_present(operation, *_PRINTED[operation.name])


@checks("transform.*")
def _handles_have_places(draft: Draft) -> None:
    """A list of sizes may be left out, but not when there are handles to put in it."""
    for mixed in draft.spec.mixed:
        if (given := len(draft.types(mixed.dynamic.name))) and DYNAMIC not in (draft.value(mixed.static.name) or ()):
            complaint = f"expects a DYNAMIC for each of the {given} handles in {mixed.dynamic.name}: use {mixed.name}"
            raise rejection(draft, mixed.static.name, complaint)


@checks("transform.foreach_match")
def _matchers_differ(draft: Draft) -> None:
    """The verifier's warning of a repeat prints the op, which verifies it again, without end."""
    matchers = list(map(str, ir.ArrayAttr(draft.attributes["matchers"])))
    if repeated := [each for each in matchers if matchers.count(each) > 1]:
        raise rejection(draft, "matchers", f"has {repeated[0]} twice, and only the first would apply")


@checks("transform.tune.alternatives")
def _selection_is_small(draft: Draft) -> None:
    if not -(2**63) <= (selected := draft.value("selected_region_attr") or 0) < 2**63:
        raise rejection(draft, "selected_region_attr", f"expects the index of a region, got {selected}")


@inspects("transform.include")
@guards_symbols("transform.include")
def _target_takes_the_operands(include: ir.Operation) -> None:
    """An include reads its target's attributes for each operand, before the verifier has compared their numbers."""
    for name, target in named_by(include, "target").items():
        if target is not None and target.name == "transform.named_sequence" and "function_type" in target.attributes:
            signature, given = ir.TypeAttr(target.attributes["function_type"]).value, len(include.operands)
            if isinstance(signature, ir.FunctionType) and (taken := len(signature.inputs)) < given:
                raise rejection(include, "operands", f"has {given} values, but {name} takes {taken}")


@inspects("transform.foreach")
def _body_holds_transforms(operation: ir.Operation) -> None:
    for block in operation.regions[0]:
        for name in [each.operation.name for each in block]:
            if not name.startswith("transform.") or name.startswith(_DESCRIPTORS):
                raise rejection(operation, "body", f"expects transform ops that can be applied, got {name}")


@inspects("transform.apply_conversion_patterns")
def _converter_has_a_block(operation: ir.Operation) -> None:
    if len(operation.regions) == 2 and not len(operation.regions[1].blocks):
        raise rejection(operation, "default_type_converter_region", "expects a body that builds a type converter")
