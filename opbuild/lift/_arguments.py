"""Works out what an op's builder must be given, and what it would arrive at by itself."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace

from opbuild._api.view import View, discardable_attributes
from opbuild._build import implied
from opbuild._build.caches import caches_of
from opbuild._build.steps import draft_of
from opbuild._errors import BuildError, VersionError
from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._ops import rules
from opbuild._ops.draft import INFER, Draft
from opbuild._ops.fields import AttributeField, Pairs
from opbuild._ops.spec import Spec
from opbuild._queries import properties as _properties
from opbuild.lift._data import Literal
from opbuild.lift._literals import Literals


@dataclass
class Arguments:
    """All that ops of one kind have in common when their types and attributes are the same."""

    attributes: dict[AttributeField, Literal]
    """Without those that have their default value."""
    discardable: dict[str, Literal]
    inferred: bool = False
    """Whether the builder finds the right result types."""
    supplied: frozenset[str] = frozenset()
    """The attributes that the op's rules fill in with the same values, if a function is given none of them."""
    with_body: frozenset[str] = frozenset()
    """The optional attributes that come with an implied body."""
    draft: Draft | None = None
    refusal: str = ""
    """Why there is no draft: some of opbuild's rules are stricter than MLIR's verifiers."""

    def block_arguments(self, region: str) -> list[ir.Type] | None:
        """The types that a plain function would get as a body, if they can be told."""
        if self.draft is not None:
            rule = rules.of(self.draft.spec).block_arguments
            with suppress(BuildError):
                return list(rule(self.draft, region)) if rule else []
        return None


class Reader:
    def __init__(self, context: ir.Context, literals: Literals) -> None:
        self._caches, self._literals = caches_of(context), literals
        self._known: dict[tuple[object, ...], Arguments] = {}
        self._defaults: dict[Spec, dict[str, ir.Attribute | None]] = {}

    def arguments(self, view: View, properties: dict[str, ir.Attribute]) -> Arguments:
        """`properties` are those of an op that the Context doesn't know, which its view can't see."""
        spec, operation = view._spec, view.operation
        stored = bindings.attributes_of(operation) | properties
        for field in spec.attributes:
            if field.native and field.key not in stored and (native := view._attribute(field)) is not None:
                stored[field.key] = native
        present = {field: stored[field.key] for field in spec.attributes if field.key in stored}
        discardable = discardable_attributes(view)
        types = [tuple(value.type for value in values) for values in (operation.operands, operation.results)]
        key = spec, *types, *stored.items()
        if key not in self._known:
            self._known[key] = self._work_out(view, present, discardable)
        return self._known[key]

    def _work_out(
        self, view: View, present: dict[AttributeField, ir.Attribute], discardable: dict[str, ir.Attribute]
    ) -> Arguments:
        view._check_whole()
        spec, defaults = view._spec, self._defaults_of(view._spec)
        members = {field.name: view._members(field) for field in (*spec.results, *spec.operands)}
        types: dict[str, ir.Type] = {name: values[0].type for name, values in members.items() if values}
        types |= {field.name: each.value for field, each in present.items() if isinstance(each, ir.TypeAttr)}
        found = Arguments({}, {name: self._literals.any(attribute) for name, attribute in discardable.items()})
        for field, attribute in present.items():
            default = defaults.get(field.key)
            if field.required or default is None or default != attribute:
                spec.check_version(field)
                found.attributes[field] = self._literals.of(attribute, field.codec, spec.hint(field, types.get))

        slots: list[object] = [None] * (spec.discardable_slot + 1)
        for result in spec.results:
            slots[result.slot] = view._shaped(result, [value.type for value in members[result.name]])
        for operand in spec.operands:
            slots[operand.slot] = view._shaped(operand, members[operand.name])
        for field, literal in found.attributes.items():
            slots[field.slot] = literal.value
        slots[spec.discardable_slot] = Pairs(discardable.items())
        try:
            found.draft = stated = draft_of(spec, slots, self._caches)
        except VersionError:
            raise
        except BuildError as error:
            return replace(found, refusal=str(error))

        def is_the_same(trial: list[object]) -> bool:
            with suppress(BuildError):
                draft = draft_of(spec, trial, self._caches)
                return (draft.results or [], draft.attributes) == (stated.results, stated.attributes)
            return False

        if rules.of(spec).implied_body is not None:
            exact = [*slots]
            for field in found.attributes:
                exact[field.slot] = present[field]
            derived = implied.slots(view.operation, spec, exact)
            found.with_body = frozenset(field.name for field in found.attributes if field.slot in derived)
        if _can_infer(spec) and is_the_same(trial := [*(INFER for _ in spec.results), *slots[len(spec.results) :]]):
            found.inferred, slots = True, trial
        for field in found.attributes if rules.of(spec).completes or rules.of(spec).defaults else ():
            shorthand = next((each for each in spec.mixed if each.static is field), None)
            left_out = (field.slot, shorthand.dynamic.slot) if shorthand else (field.slot,)
            if is_the_same(trial := [None if slot in left_out else each for slot, each in enumerate(slots)]):
                found.supplied, slots = found.supplied | {(shorthand or field).name}, trial
        return found

    def _defaults_of(self, spec: Spec) -> dict[str, ir.Attribute | None]:
        """What MLIR gives an op that is made with no attributes."""
        if spec not in self._defaults:
            has_any = any(field.defaulted or field.native for field in spec.attributes)
            self._defaults[spec] = _probed(spec) if has_any else {}
        return self._defaults[spec]


def _can_infer(spec: Spec) -> bool:
    return hasattr(getattr(spec, "builder", None), "infer_result") or not any(field.required for field in spec.results)


def _probed(spec: Spec) -> dict[str, ir.Attribute | None]:
    bare = bindings.create(spec.name, [], [], {}, None, 0, ir.Location.unknown(), False, False)
    try:
        natives = {field.key: _properties.read(bare, field.key) for field in spec.attributes if field.native}
        return {**bindings.attributes_of(bare), **natives}
    finally:
        bare.erase()
