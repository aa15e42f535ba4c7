"""The base of generated builders, which enforces at run time what their types say."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Self, TypeVar, cast

from opbuild._api.view import View
from opbuild._build.operation import build
from opbuild._errors import BuildError, DuplicateFieldError, Mismatch, MissingFieldError
from opbuild._host.bindings import ir
from opbuild._ops.draft import INFER
from opbuild._ops.fields import Field, MixedField, Pairs
from opbuild._ops.spec import Spec
from opbuild._static.attributes import AnyAttribute

_Next = TypeVar("_Next")
_new = object.__new__


class Builder:
    """The base of all builders. A builder is immutable: each setter returns a new one."""

    __slots__ = ("_presets", "_slots")

    _spec: ClassVar[Spec]
    # False where a subclass puts unchecked arguments in the slots.
    _holds_snapshots: ClassVar[bool] = True
    _slots: list[object]
    # What `to_builder()` copied from an op, for the slots that no setter fills, and then the op's view.
    # A preset that a setter has cleared is INFER.
    _presets: Sequence[object] | None

    def __init_subclass__(cls, spec: Spec | None = None) -> None:
        super().__init_subclass__()
        if spec is not None:
            cls._spec = spec
            spec.builder = cls

    def __init__(self) -> None:
        try:
            self._slots, self._presets = [None] * self._spec.slot_count, None
        except AttributeError:
            raise BuildError("Builder is only a base class: each op has its own, in opbuild.dialects") from None

    def __repr__(self) -> str:
        given = [name for name, field in self._spec.by_name.items() if self._slots[field.slot] is not None]
        return f"<{type(self).__name__} with {', '.join(given) or 'nothing'} set>"

    def discardable_attribute(self, name: str, value: AnyAttribute) -> Self:
        """Add an attribute that the op's definition doesn't declare."""
        field = self._spec.discardable
        return self._with(field.slot, field.add(cast("Pairs | None", self._slots[field.slot]), name, value))

    def _set(self, name: str, argument: object) -> _Next:  # type: ignore[type-var]  # each setter declares its state
        spec, slots = self._spec, self._slots
        check, slot, rival, other_rival = spec.setters[name]
        if argument is None and not (field := spec.by_name[name]).required and type(field) is not MixedField:
            return self._without(field)  # type: ignore[return-value]  # see the signature
        if slots[slot] is not None or slots[rival] is not None or slots[other_rival] is not None:
            self._check_unset(spec.by_name[name])
        new = _new(type(self))
        new._slots = slots = slots.copy()
        new._presets = self._presets
        try:
            slots[slot] = check(argument)
        except Mismatch as mismatch:
            raise BuildError(f"{spec.by_name[name].subject} {mismatch}") from None
        return new  # type: ignore[return-value]  # as above

    def _check_unset(self, field: Field) -> None:
        for rival in self._spec.rivals[field.slot]:
            if self._slots[rival.slot] is not None:
                through = "" if rival is field else f", through {rival.name}"
                inferred = ", through infer_result()" if self._slots[rival.slot] is INFER else ""
                raise DuplicateFieldError(f"{field.subject} is already set{through}{inferred}")

    def _with(self, slot: int, snapshot: object) -> Self:
        new = _new(type(self))
        new._slots, new._presets = self._slots.copy(), self._presets
        new._slots[slot] = snapshot
        return new

    def _without(self, field: Field) -> Self:
        """The builder with an optional field's preset cleared, if it has one."""
        if self._presets is None or self._presets[field.slot] is None:
            return self
        new = self._with(field.slot, self._slots[field.slot])
        new._presets = [INFER if slot == field.slot else preset for slot, preset in enumerate(self._presets)]
        return new

    def _infer_result(self) -> _Next:  # type: ignore[type-var]  # as for `_set`
        new = _new(type(self))
        new._slots = slots = self._slots.copy()
        new._presets = self._presets
        for field in self._spec.results:
            if slots[field.slot] is not None:
                self._check_unset(field)
            slots[field.slot] = INFER
        return new  # type: ignore[return-value]  # as above

    def _build(self, loc: ir.Location | None, ip: ir.InsertionPoint | None) -> _Next:  # type: ignore[type-var]  # as for `_set`
        spec = self._spec
        slots = self._slots if self._presets is None else self._over(self._presets)
        for slot, shorthand in spec.required_slots:
            if slots[slot] is None and slots[shorthand] is None:
                missing = [
                    field.name
                    for field in spec.fields
                    if field.required and all(slots[rival.slot] is None for rival in spec.rivals[field.slot])
                ]
                raise MissingFieldError(f"{spec.name}: build() is missing {', '.join(missing)}")
        checked = self._presets is None and self._holds_snapshots
        if not spec.nested:
            return build(spec, slots, loc, ip, (), True, checked)
        split = len(spec.flat)
        return build(spec, slots[:split], loc, ip, slots[split:], True, checked)

    def _over(self, presets: Sequence[object]) -> list[object]:
        """The slots, with the presets in those that no setter has filled."""
        spec, given = self._spec, self._slots
        inputs = [field.slot for field in spec.flat if field is not spec.discardable]
        changed = any(given[slot] is not None or presets[slot] is INFER for slot in inputs)
        # What opbuild worked out for the old op is worked out anew for the changed one.
        stale = cast("View", presets[-1])._derived_slots() if changed else set()
        if changed and all(given[field.slot] is None for field in spec.results):
            for result in spec.results:
                # A constant's new value takes its old type; any other inferred result follows the new inputs.
                tied = any(attribute.name in spec.peers[result.name] for attribute in spec.attributes)
                if not result.required and result.arity == "single" and not tied:
                    stale.add(result.slot)
        slots = given.copy()
        for field in spec.by_name.values():
            if field.slot not in stale and all(given[rival.slot] is None for rival in spec.rivals[field.slot]):
                slots[field.slot] = None if presets[field.slot] is INFER else presets[field.slot]
        old, new = (dict(cast("Pairs", each[spec.discardable_slot] or ())) for each in (presets, given))
        slots[spec.discardable_slot] = Pairs((old | new).items()) or None
        return slots
