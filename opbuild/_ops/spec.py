"""What generated code declares of one op."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, TypeVar

from opbuild._errors import VersionError
from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._ops import constants, versions
from opbuild._ops.fields import (
    AttributeField,
    DiscardableField,
    Field,
    MixedField,
    OperandField,
    RegionField,
    ResultField,
    SuccessorField,
)
from opbuild._ops.numbers import element_source

_Field = TypeVar("_Field", bound=Field)
_Returned = TypeVar("_Returned")


class Spec:
    """An op's fields and traits.

    Arguments travel in slots: the results, the operands (each shorthand after the operand that it fills), the
    attributes and the discardable attributes, which are the "flat" slots; then the regions and the successors.
    """

    # The op's subclasses of View and Builder, which put themselves here.
    view: type[Any]
    builder: type[Any]
    specialise: ClassVar[Callable[[Spec, bool], Callable[..., Any]]]
    """Gives `build`, or `build_view`. `_build` puts it here."""
    can_recheck = True
    """Whether an op that exists can be held to its fields and their rules, as a new one is."""

    def __init__(
        self,
        name: str,
        *fields: Field,
        traits: str = "",
        mixed: Sequence[tuple[str, str, str, bool]] = (),
        same_types: Sequence[Sequence[str]] = (),
        differs_on: tuple[int, ...] = (),
    ) -> None:
        """`mixed` holds each shorthand's name, its operand's, its attribute's, and whether its numbers are sizes."""
        self.name, self.fields, self.traits = name, fields, frozenset(traits.split())
        self.same_types, self.differs_on = same_types, differs_on
        self.steps: Any = None
        """How the op is built. `_build` works that out on first use, and again when the op gains a rule."""
        self.results, self.operands = _only(ResultField, fields), _only(OperandField, fields)
        self.regions, self.successors = _only(RegionField, fields), _only(SuccessorField, fields)
        self.attributes = _only(AttributeField, fields)
        self.by_name = {field.name: field for field in fields}
        self.mixed = tuple(
            MixedField(shorthand, self.operand(dynamic), self.attribute(static), holds_sizes)
            for shorthand, dynamic, static, holds_sizes in mixed
        )
        flat: list[Field] = [*self.results]
        for operand in self.operands:
            flat += [operand, *(shorthand for shorthand in self.mixed if shorthand.dynamic is operand)]
        unlisted = [field.key for field in self.attributes if field.discardable]
        self.discardable = DiscardableField(name, self._declared_keys(), unlisted)
        self.flat = (*flat, *self.attributes, self.discardable)
        self.nested: tuple[Field, ...] = (*self.regions, *self.successors)
        self.by_name |= {shorthand.name: shorthand for shorthand in self.mixed}
        self.discardable_slot, self.slot_count = len(self.flat) - 1, len(self.flat) + len(self.nested)
        for slot, field in enumerate((*self.flat, *self.nested)):
            field.slot, field.subject = slot, f"{name}: {field.name}"
        for operand in self.operands:
            tied = any(operand.name in group and len(group) > 1 for group in same_types)
            element_of = element_source(name, operand.name) in self.by_name
            operand.takes_numbers = bool(operand.constraint.fixed or tied or element_of)
        self.type_sources = constants.sources(name, self.traits, fields)
        """For each attribute whose type is stated by a field that ODS doesn't tie it to, that field."""
        for field in self.attributes:
            field.is_tied = field.name in self.type_sources or any(field.name in group for group in same_types)
            if field.name in self.type_sources:
                field.form = constants.form_of(name, field)
        self.may_wait = not self.traits.isdisjoint(("terminator", "deferred", "defers_parents"))
        """Whether verifying the op may have to wait for IR that comes later."""
        self.sole_result = len(self.results) == 1 and self.results[0].arity == "single"
        arities = [field.arity for field in self.results]
        self.has_gaps = len(arities) > 1 and "optional" in arities and "variadic" not in arities
        self.gives_tuple = (
            not self.has_gaps
            and bool(self.results)
            and not ("one_output" in self.traits or (len(self.results) == 1 and self.results[0].arity != "variadic"))
        )

    def build(  # type: ignore[type-var]  # each caller declares what its op returns
        self, loc: ir.Location | None, ip: ir.InsertionPoint | None, /, *slots: object, **fields: object
    ) -> _Returned:
        """Build the op, and give what its function returns. On first use, the op's own steps take this one's place."""
        own = vars(self)["build"] = self.specialise(False)
        return own(loc, ip, *slots, **fields)  # type: ignore[no-any-return]  # as above

    def build_view(  # type: ignore[type-var]  # as for `build`
        self, loc: ir.Location | None, ip: ir.InsertionPoint | None, checked: bool, /, *slots: object
    ) -> _Returned:
        """The same, for its view. If `checked`, the slots hold their fields' snapshots."""
        own = vars(self)["build_view"] = self.specialise(True)
        return own(loc, ip, checked, *slots)  # type: ignore[no-any-return]  # as above

    def forget_steps(self) -> None:
        self.steps = None
        for name in ("build", "build_view"):
            vars(self).pop(name, None)

    def enlist(self, view: type[Any]) -> None:
        """Let the spec be found by its op's name, now that it has its view."""
        self.view = view
        if not self.is_built_in:
            users_ops.add(self.name)
        specs.setdefault(self.name, []).append(self)

    def __repr__(self) -> str:
        return f"<spec of {self.name}>"

    def _declared_keys(self, has_segments: bool = False) -> dict[str, str | None]:
        """The names of the op's own attributes, each with its field's, or with None if opbuild computes it."""
        computed = [field.sizes_attribute for field in self.operands if field.sizes_attribute]
        if has_segments or not self.traits.isdisjoint(("operand_segments", "result_segments")):
            computed += ("operandSegmentSizes", "resultSegmentSizes", "operand_segment_sizes", "result_segment_sizes")
        return dict.fromkeys(computed) | {field.key: field.name for field in self.attributes}

    @cached_property
    def is_built_in(self) -> bool:
        """Whether opbuild ships the op, rather than a package that a user generated."""
        return self.view.__module__.startswith(("opbuild.dialects.", "opbuild.tensorflow."))

    def operand(self, name: str) -> OperandField:
        return next(field for field in self.operands if field.name == name)

    def attribute(self, name: str) -> AttributeField:
        return next(field for field in self.attributes if field.name == name)

    @cached_property
    def rivals(self) -> dict[int, tuple[Field, ...]]:
        """For each slot, the fields that can't be set beside it: its own, and a shorthand or what that fills."""
        rivals: dict[int, tuple[Field, ...]] = {field.slot: (field,) for field in self.by_name.values()}
        for shorthand in self.mixed:
            for field in (shorthand.dynamic, shorthand.static):
                rivals[field.slot] += (shorthand,)
                rivals[shorthand.slot] += (field,)
        return rivals

    @cached_property
    def setters(self) -> dict[str, tuple[Callable[[object], object], int, int]]:
        """Each field's check and slot, and a bit for each slot that it fills: a shorthand fills its two fields'."""
        parts = {each.name: 1 << each.dynamic.slot | 1 << each.static.slot for each in self.mixed}
        return {name: (each.check, each.slot, parts.get(name, 1 << each.slot)) for name, each in self.by_name.items()}

    @cached_property
    def keywords(self) -> list[str]:
        """What `build` calls each slot."""
        return ["discardable" if each is self.discardable else each.name for each in (*self.flat, *self.nested)]

    @cached_property
    def required_states(self) -> int:
        return sum(1 << field.slot for field in self.fields if field.required)

    @cached_property
    def peers(self) -> dict[str, tuple[str, ...]]:
        """For each field, those that have the same type."""
        groups = self.same_types
        return {name: tuple(peer for group in groups if name in group for peer in group) for name in self.by_name}

    def hint(self, field: AttributeField, type_of: Callable[[str], ir.Type | None]) -> ir.Type | None:
        """The type that the op gives an attribute's numbers. `type_of` gives a field's, or that which it holds."""
        for name in self.peers[field.name]:
            if not isinstance(self.by_name[name], AttributeField) and (tied := type_of(name)) is not None:
                return tied
        source = self.type_sources.get(field.name)
        stated = type_of(source) if source in self.by_name else None
        return None if stated is None else constants.hint(self.name, stated)

    @cached_property
    def layout(self) -> versions.Layout:
        """The op on the running MLIR. `check_version` asks for it before any field is used."""
        layout = versions.fit(self.name, self.traits, self.fields)
        for each in self.mixed:
            each.differs_in_part = bool(each.dynamic.differs_on or each.static.differs_on)
        self.discardable.declared = self._declared_keys(layout.has_segments)
        self.discardable.unlisted = [field.key for field in self.attributes if field.discardable]
        return layout

    def check_version(self, field: Field | None = None) -> None:
        if self.layout.obstacle:
            raise version_error(f"{self.name} {self.layout.obstacle}")
        subject, differs_on = (self.name, self.differs_on) if field is None else (field.subject, field.differs_on)
        if differs_on and bindings.version()[0] in differs_on:
            raise version_error(f"{subject} is absent or different")


def version_error(what: str) -> VersionError:
    running = ".".join(map(str, bindings.version()))
    return VersionError(f"{what} on MLIR {running}, which is running; `opbuild generate` makes builders that match it")


def _only(kind: type[_Field], fields: Sequence[Field]) -> tuple[_Field, ...]:
    return tuple(field for field in fields if isinstance(field, kind))


specs: dict[str, list[Spec]] = {}
"""Every spec that has been declared, by its op's name."""
users_ops: set[str] = set()
"""The names of the ops whose specs opbuild doesn't ship."""
closed_dialects: dict[str, Mapping[str, type]] = {}
"""The classes of each dialect that is defined in Python, by their names in the IR. It has no other members."""
