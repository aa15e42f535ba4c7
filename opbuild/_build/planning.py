"""Makes the plan for a new signature: checks the draft as a whole, runs the op's rules, and finds its results."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import repeat

from opbuild._build import inference, storage
from opbuild._build.caches import Caches
from opbuild._build.plan import Plan
from opbuild._cache import Table
from opbuild._errors import BuildError, MissingFieldError, blame, shorten
from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._ops import rules as op_rules
from opbuild._ops import versions
from opbuild._ops.draft import Draft, UnknownField
from opbuild._ops.fields import Field, TypedField
from opbuild._ops.rules import Rules
from opbuild._ops.spec import Spec, version_error
from opbuild._shapes.sizes import DYNAMIC


class _Planner:
    """The steps that one op's drafts go through, chosen once from its spec."""

    def __init__(self, spec: Spec) -> None:
        self.spec, self.rules = spec, op_rules.of(spec)
        if spec.is_built_in:
            bindings.stop_searching(spec.name.partition(".")[0])
        self.stored: set[str] = set()
        """The keys of the attributes that MLIR is known to store, whatever their values."""
        self.checks: list[Callable[[Draft], None]] = [_check_mixed] if spec.mixed else []
        for trait, fields in (("same_variadic_operands", spec.operands), ("same_variadic_results", spec.results)):
            if trait in spec.traits:
                self.checks.append(partial(_check_equal_shares, fields))
        self.checks += self.rules.checks
        layout = spec.layout
        self.operand_segments = [field.name for field in layout.operands] if layout.has_segments else None
        self.result_segments = [field.name for field in layout.results] if "result_segments" in spec.traits else None

    def plan(self, draft: Draft, operands: list[ir.Value], caches: Caches) -> Plan:
        """Needs the op's Context to be active."""
        spec, rules, attributes, context = self.spec, self.rules, draft.attributes, caches.context
        registered = context.is_registered_operation(spec.name) or is_registered(spec.name, context)
        for complete in rules.completes:
            complete(draft)
        if not spec.required_inputs <= draft.snapshots.keys():
            _check_required(draft)
        for check in self.checks:
            try:
                check(draft)
            except UnknownField:
                continue
        for group in spec.same_types:
            _check_group(draft, group, registered)
        natives = () if self.stored.issuperset(attributes) else storage.check(draft, registered, self.stored)
        if self.operand_segments is not None:
            attributes["operandSegmentSizes"] = _segment_sizes(draft, self.operand_segments)
        if spec.layout.is_foreign and registered:
            versions.respell(spec.name, spec.layout, attributes)
            storage.check_layout(draft)
        types, reusable = None, True
        if rules.results_from_body is None or any(draft.has(field.name) for field in spec.results):
            types = inference.from_draft(draft, rules)
            if types is None:
                types = inference.from_mlir(draft, operands, registered, caches)
                # Hand-written inference may read the constants that feed the op.
                reusable = "custom_inference" not in spec.traits
        if self.result_segments is not None:
            attributes["resultSegmentSizes"] = _segment_sizes(draft, self.result_segments)
        kept = draft.without_operands() if spec.regions else None
        return Plan(spec, rules, attributes or None, types, natives, kept, registered, reusable)


_planners: Table[Spec, _Planner] = Table()


def make(draft: Draft, operands: list[ir.Value], caches: Caches) -> Plan:
    planner = _planners.get(draft.spec) or _planners.keep(draft.spec, _Planner(draft.spec))
    return planner.plan(draft, operands, caches)


def _check_required(draft: Draft) -> None:
    inputs = (*draft.spec.operands, *draft.spec.attributes)
    if missing := [field.name for field in inputs if field.required and not draft.has(field.name)]:
        raise MissingFieldError(f"{draft.name}: missing {', '.join(missing)}")


def _check_mixed(draft: Draft) -> None:
    """Where a shorthand's two fields were given apart, they must agree."""
    for mixed in draft.spec.mixed:
        if mixed.name in draft.snapshots:
            continue
        static = draft.value(mixed.static.name) or []
        if static and min(static) < 0:
            with blame(mixed.static.subject):
                for number in static:
                    mixed.check_static(number)
        wanted, given = static.count(mixed.marker), len(draft.types(mixed.dynamic.name))
        if wanted != given and (static or mixed.static.required):
            marker = "DYNAMIC" if mixed.marker == DYNAMIC else mixed.marker
            complaint = f"expects {wanted} values, one for each {marker} in {mixed.static.name}, got {given}"
            raise draft.refuse(mixed.dynamic.name, complaint)


def _check_equal_shares(fields: Sequence[TypedField], draft: Draft) -> None:
    """With no segment sizes, MLIR shares the values equally among the fields that aren't single."""
    sizes = {field.name: len(draft.types(field.name)) for field in fields if field.arity != "single"}
    if len(set(sizes.values())) > 1:
        raise draft.refuse(" and ".join(sizes), f"expect equally many {fields[0].noun}, got {list(sizes.values())}")


def _check_group(draft: Draft, group: Sequence[str], registered: bool) -> None:
    """Check fields that ODS gives one type, where MLIR won't, or wouldn't name the field."""
    spec = draft.spec
    if registered and spec.operands and draft.typed.get(spec.operands[0].name):
        return
    given = [(name, each) for name in group for each in draft.typed.get(name, ())]
    operands = [field.name for field in spec.operands if field.name in group]
    follows = spec.sole_result and spec.results[0].name in group and len(operands) == len(spec.operands) > 0
    if follows and not any(map(draft.typed.get, operands)):
        raise draft.refuse(operands[0], "is empty, but the result takes its type from the operands")
    # Between two variadic fields, ODS may mean that the types match pair by pair.
    if registered or sum(spec.by_name[name].arity == "variadic" for name in group) > 1:
        return
    for name, each in given[1:]:
        first, expected = given[0]
        # Some traits allow shapes that differ in their dynamic sizes, and the group doesn't say which trait it is.
        if each != expected and not (_is_dynamic(each) or _is_dynamic(expected)):
            raise draft.refuse(name, f"expects {shorten(expected)}, the type of {first}, got {shorten(each)}")


def _is_dynamic(type: ir.Type) -> bool:
    return isinstance(type, ir.ShapedType) and not type.has_static_shape


def _segment_sizes(draft: Draft, names: list[str]) -> ir.Attribute:
    return ir.DenseI32ArrayAttr.get([*map(len, map(draft.typed.get, names, repeat(())))])


def is_registered(name: str, context: ir.Context) -> bool:
    """Whether the Context knows an op. It raises if the op can't be built there at all."""
    if context.is_registered_operation(name):
        return True
    dialect, loaded = name.partition(".")[0], False
    with suppress(ValueError):
        context.get_dialect_descriptor(dialect)  # loads it
        loaded = True
    registered = context.is_registered_operation(name)
    if registered or (context.allow_unregistered_dialects and not loaded):
        return registered
    if loaded:
        raise version_error(f"{name} doesn't exist")
    raise BuildError(
        f"{name}: the Context doesn't have the dialect {dialect}. Register it, "
        "or set `context.allow_unregistered_dialects = True` to build its ops without their verifiers"
    )
