"""The base of generated builders, which enforces at run time what their types say."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, Self, TypeVar, cast

from opbuild._api.view import View
from opbuild._build import operation  # noqa: F401  # it gives specs their steps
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

    __slots__ = ("_slots", "_states")

    _spec: ClassVar[Spec]
    # False where a subclass puts unchecked arguments in the slots.
    _holds_snapshots: ClassVar[bool] = True
    # After the fields' slots comes one more, for the presets.
    _slots: list[Any]
    # A bit for each slot that a setter has filled, or has filled a shorthand for.
    _states: int

    def __init_subclass__(cls, spec: Spec | None = None) -> None:
        super().__init_subclass__()
        if spec is not None:
            cls._spec = spec
            spec.builder = cls

    def __init__(self) -> None:
        try:
            self._slots, self._states = [None] * (self._spec.slot_count + 1), 0
        except AttributeError:
            raise BuildError("Builder is only a base class: each op has its own, in opbuild.dialects") from None

    def __repr__(self) -> str:
        given = [name for name, field in self._spec.by_name.items() if self._slots[field.slot] is not None]
        return f"<{type(self).__name__} with {', '.join(given) or 'nothing'} set>"

    @property
    def _presets(self) -> Sequence[object] | None:
        """What `to_builder()` copied from an op, and then the op's view. One that a setter has cleared is INFER."""
        return cast("Sequence[object] | None", self._slots[-1])

    def discardable_attribute(self, name: str, value: AnyAttribute) -> Self:
        """Add an attribute that the op's definition doesn't declare."""
        field = self._spec.discardable
        return self._with(field.slot, field.add(cast("Pairs | None", self._slots[field.slot]), name, value))

    def _set(self, name: str, argument: object) -> _Next:  # type: ignore[type-var]  # each setter declares its state
        check, slot, states = self._spec.setters[name]
        if argument is None or self._states & states:
            field = self._spec.by_name[name]
            if argument is None and not field.required and type(field) is not MixedField:
                return self._without(field)  # type: ignore[return-value]  # see the signature
            self._check_unset(field)
        new = _new(type(self))
        new._slots = slots = [*self._slots]
        new._states = self._states | states
        try:
            slots[slot] = check(argument)
        except Mismatch as mismatch:
            raise BuildError(f"{self._spec.by_name[name].subject} {mismatch}") from None
        return new  # type: ignore[return-value]  # as above

    def _check_unset(self, field: Field) -> None:
        for rival in self._spec.rivals[field.slot]:
            if self._slots[rival.slot] is not None:
                through = "" if rival is field else f", through {rival.name}"
                inferred = ", through infer_result()" if self._slots[rival.slot] is INFER else ""
                raise DuplicateFieldError(f"{field.subject} is already set{through}{inferred}")

    def _with(self, slot: int, snapshot: object) -> Self:
        new = _new(type(self))
        new._slots, new._states = [*self._slots], self._states
        new._slots[slot] = snapshot
        return new

    def _without(self, field: Field) -> Self:
        """The builder with an optional field's preset cleared, if it has one."""
        if self._presets is None or self._presets[field.slot] is None:
            return self
        return self._with(-1, [INFER if slot == field.slot else preset for slot, preset in enumerate(self._presets)])

    def _infer_result(self) -> _Next:  # type: ignore[type-var]  # as for `_set`
        new = _new(type(self))
        new._slots, new._states = [*self._slots], self._states
        for field in self._spec.results:
            if self._slots[field.slot] is not None:
                self._check_unset(field)
            new._slots[field.slot] = INFER
            new._states |= 1 << field.slot
        return new  # type: ignore[return-value]  # as above

    def _build(self, loc: ir.Location | None = None, ip: ir.InsertionPoint | None = None) -> _Next:  # type: ignore[type-var]  # as for `_set`
        """Insert and verify the op."""
        spec, slots = self._spec, self._slots
        if not (is_new := slots[-1] is None):
            slots = self._over(slots[-1])
        if spec.required_states & ~self._states:
            unset = [each for each in spec.fields if all(slots[rival.slot] is None for rival in spec.rivals[each.slot])]
            if missing := [field.name for field in unset if field.required]:
                raise MissingFieldError(f"{spec.name}: build() is missing {', '.join(missing)}")
        return spec.build_view(loc, ip, is_new and self._holds_snapshots, *slots)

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
        slots = [*given[:-1], None]
        for field in spec.by_name.values():
            if field.slot not in stale and all(given[rival.slot] is None for rival in spec.rivals[field.slot]):
                slots[field.slot] = None if presets[field.slot] is INFER else presets[field.slot]
        old, new = (dict(cast("Pairs", each[spec.discardable_slot] or ())) for each in (presets, given))
        slots[spec.discardable_slot] = Pairs((old | new).items()) or None
        return slots
