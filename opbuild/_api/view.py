"""The base of generated views, which read an op's fields by their ODS names."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, cast

from opbuild._build import implied, placement
from opbuild._codecs import python_value
from opbuild._errors import BuildError, VerificationError, blame
from opbuild._host import bindings, rehearsal, structure
from opbuild._host.bindings import ir
from opbuild._host.lifetime import is_erased
from opbuild._ops import references
from opbuild._ops.fields import (
    AttributeField,
    Field,
    MixedField,
    OperandField,
    Pairs,
    RegionField,
    ResultField,
    TypedField,
)
from opbuild._ops.results import hand_out
from opbuild._ops.spec import Spec, version_error
from opbuild._ops.values import Copied, Element, Handle, Kind_co, OneResult, Shape, wrong
from opbuild._queries import properties

_Read = TypeVar("_Read")
_Member = TypeVar("_Member")
# Forms whose codecs keep the attribute, since a Python value alone doesn't say its type.
_CONSTANTS = ("typed", "elements", "int_elements")
interface_classes: list[type[View]] = []
"""Those of `opbuild.interfaces`, once that is imported."""
_SIZES = {"single": range(1, 2), "optional": range(2)}
_MARKS = {"optional": "?", "variadic": "...", "segments": "..."}


class View(Handle):
    """The base of all views. Views of the same op are equal, and each keeps the op's module alive."""

    __slots__ = ()

    _spec: ClassVar[Spec]

    def __init_subclass__(cls, spec: Spec | None = None) -> None:
        super().__init_subclass__()
        if spec is not None:
            cls._spec = spec
            spec.enlist(cls)

    def __init__(self, operation: ir.Operation | ir.OpView) -> None:
        """The view of an existing op, which must be of this class's kind."""
        spec = getattr(self, "_spec", None)
        expected = f"a {spec.name} op" if spec else "an op"
        if not isinstance(operation, ir.Operation | ir.OpView):
            raise BuildError(f"{type(self).__name__} {wrong(expected, operation)}")
        if spec is not None:
            if operation.operation.name != spec.name:
                raise BuildError(f"{type(self).__name__} expects {expected}, got {operation.operation.name}")
            spec.check_version()
        self._operation, self._keep, self._results = operation.operation, None, None

    @classmethod
    def _of(cls, operation: ir.Operation, keep: object) -> Self:
        """The view of an op that is known to be of this kind. `keep` is whatever keeps its module alive."""
        view = object.__new__(cls)
        view._operation, view._keep, view._results = operation, keep, None
        return view

    def __eq__(self, other: object) -> bool:
        return isinstance(other, View) and self._operation == other._operation

    def __hash__(self) -> int:
        return hash(bindings.address(self._operation))

    def __str__(self) -> str:
        # The custom form needs the whole module verified, and a verifier may crash on an op that is unfinished.
        operation = self.operation
        root = structure.root_of(operation)
        generic = any(structure.root_of(each.operation) == root for each in placement.unfinished())
        if not generic:
            try:
                references.check_within(root)
                if rehearsal.is_due():
                    rehearsal.rehearse(operation.__str__, "printing")
            except VerificationError:
                generic = True
        return operation.get_asm(print_generic_op_form=True) if generic else str(operation)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            """What one of the op's interfaces has, so that `isinstance(view, Loop)` keeps its promise."""
            for kind in interface_classes if name[:1] != "_" else ():
                if name in vars(kind) and (found := kind.of(self)) is not None:
                    return getattr(found, name)
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}", name=name, obj=self)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {'erased ' * is_erased(self._operation)}{self._operation.name}>"

    def _get(self, name: str) -> _Read:  # type: ignore[type-var]  # each property declares its type
        field = self._spec.by_name[name]
        if isinstance(field, AttributeField):
            attribute = self._attribute(field)
            if attribute is None:
                return cast("_Read", False if field.form[0] == "unit" else None)
            if field.form[0] in _CONSTANTS and (value := python_value(attribute)) is not None:
                return cast("_Read", value)
            with blame(field.subject):
                return cast("_Read", field.codec.read(attribute))
        if isinstance(field, MixedField):
            values = iter(self._members(field.dynamic))
            static: list[int] = self._get(field.static.name) or []
            return cast("_Read", [next(values) if number == field.marker else number for number in static])
        return cast("_Read", self._shaped(field, self._members(field)))

    def _attribute(self, field: AttributeField) -> ir.Attribute | None:
        operation = self.operation
        self._spec.check_version()
        if field.native:
            return properties.read(operation, field.key)
        bindings.replace_casters()
        attributes = operation.attributes
        if field.key not in attributes:
            # MLIR still heeds a flag under its old name.
            former = (old for old, new in self._spec.layout.moved if new == field.key and old in attributes)
            return next((attributes[old] for old in former), None)
        self._spec.check_version(field)
        return attributes[field.key]

    def _members(self, field: Field) -> list[Any]:
        """The values, regions or blocks of one field, as a flat list."""
        operation, spec = self.operation, self._spec
        spec.check_version()
        if isinstance(field, OperandField):
            operands = _share(field, spec.layout.operands, structure.listed(operation.operands), self._sizes("operand"))
            return [hand_out(each, self._keep) for each in operands]
        if isinstance(field, ResultField):
            return _share(field, spec.layout.results, self._all_results(), self._sizes("result"))
        if isinstance(field, RegionField):
            present = [each for each in spec.regions if bindings.version()[0] not in each.differs_on]
            return _share(field, present, list(operation.regions), None)
        return _share(field, spec.successors, list(map(structure.owned, operation.successors)), None)

    def _sizes(self, role: str) -> list[int] | None:
        """How many operands or results each field has. None if the fields' arities are enough to tell."""
        spec, stored = self._spec, self._operation.attributes
        if not (spec.layout.has_segments if role == "operand" else "result_segments" in spec.traits):
            return None
        sizes = list(ir.DenseI32ArrayAttr(stored[key])) if (key := f"{role}SegmentSizes") in stored else []
        is_other = spec.layout.is_foreign and len(sizes) != len(getattr(spec.layout, f"{role}s"))
        if is_other and self._operation.context.is_registered_operation(spec.name):
            raise version_error(f"{spec.name} has other {role}s than these builders")
        return sizes

    def _check_counts(self) -> None:
        """Raise unless the op's operands, results, regions and successors can be shared among its fields."""
        operation, spec = self.operation, self._spec
        spec.check_version()
        regions = [each for each in spec.regions if bindings.version()[0] not in each.differs_on]
        for noun, fields, count, sizes in (
            ("operands", spec.layout.operands, len(operation.operands), self._sizes("operand")),
            ("results", spec.layout.results, len(operation.results), self._sizes("result")),
            ("regions", regions, len(operation.regions), None),
            ("successors", spec.successors, len(operation.successors), None),
        ):
            sizes = _even_sizes(fields, count) if sizes is None else sizes
            fits = (size in _SIZES.get(each.arity, range(count + 1)) for each, size in zip(fields, sizes, strict=False))
            if len(sizes) != len(fields) or sum(sizes) != count or not all(fits):
                expected = ", ".join(each.name + _MARKS.get(each.arity, "") for each in fields)
                raise BuildError(f"{spec.name}: expects the {noun} ({expected}), got {count}")
        for field in spec.operands:
            if key := field.sizes_attribute:
                stored, count = bindings.attributes_of(operation).get(key), len(self._members(field))
                sizes = list(stored) if isinstance(stored, ir.DenseI32ArrayAttr) else [-1]
                if min(sizes, default=0) < 0 or sum(sizes) != count:
                    raise BuildError(f"{spec.name}: {key} expects an array<i32> whose sum is {count}, for {field.name}")

    def _check_whole(self) -> None:
        """Raise if the op has values that none of its fields shows, which a copy made from those would lose."""
        spec = self._spec
        for field in spec.layout.unknown:
            if self._members(field):
                raise version_error(f"{spec.name} has {field.name}, which these builders lack,")

    def _shaped(self, field: Field, members: list[Any]) -> object:
        if field.arity == "variadic":
            return members
        if isinstance(field, TypedField) and field.sizes_attribute:
            sizes, remaining = ir.DenseI32ArrayAttr(self._operation.attributes[field.sizes_attribute]), iter(members)
            return [list(islice(remaining, size)) for size in sizes]
        if len(members) > 1 and self._spec.layout.is_foreign:
            raise version_error(f"{field.subject} has become a list")
        return members[0] if members else None

    def _sole_result(self) -> ir.Value:
        operation, results = self.operation, self._all_results()
        if len(results) != 1:
            raise BuildError(f"{operation.name}: has {len(results)} results, so `result` doesn't name one")
        return results[0]

    def _to_builder(self) -> _Read:  # type: ignore[type-var]  # as for `_get`
        builder = self._spec.builder()
        # The view rides along, to keep the operands' module alive.
        builder._slots[-1] = [*self._presets(), self]
        return cast("_Read", builder)

    def _derived_slots(self) -> set[int]:
        return implied.slots(self.operation, self._spec, self._presets())

    def _presets(self) -> list[object]:
        """The slots that would build this op as it is."""
        spec = self._spec
        self._check_whole()
        presets: list[object] = [None] * spec.slot_count
        for field in spec.fields:
            if isinstance(field, AttributeField):
                presets[field.slot] = self._attribute(field)
                continue
            members = self._members(field)
            if isinstance(field, ResultField):
                members = [result.type for result in members]
            elif isinstance(field, RegionField):
                members = [Copied(region, self) for region in members]
            presets[field.slot] = self._shaped(field, members)
        presets[spec.discardable_slot] = Pairs(discardable_attributes(self).items())
        return presets


class ValueView(View, OneResult[Kind_co, Element, Shape]):
    """The view of an op that has exactly one result, and so can be used as an operand."""

    __slots__ = ()

    @property
    def result(self) -> ir.Value[Kind_co, Element, Shape]:
        """The op's sole result."""
        if self._results and not is_erased(self._operation):
            return self._results[0]
        return self._sole_result()


def discardable_attributes(view: View) -> dict[str, ir.Attribute]:
    """The attributes of an op that its definition doesn't declare."""
    declared = view._spec.discardable.declared
    return {name: value for name, value in bindings.attributes_of(view.operation).items() if name not in declared}


def _share(field: Field, fields: Sequence[Field], members: Sequence[_Member], sizes: list[int] | None) -> list[_Member]:
    """One field's part of an op's operands, results, regions or successors."""
    if field not in fields:
        return []
    if sizes is None:
        sizes = _even_sizes(fields, len(members))
    position = fields.index(field)
    start = sum(sizes[:position])
    return list(members[start : start + sizes[position]])


def _even_sizes(fields: Sequence[Field], count: int) -> list[int]:
    flexible = sum(each.arity != "single" for each in fields)
    spare = (count - len(fields) + flexible) // max(flexible, 1)
    return [1 if each.arity == "single" else spare for each in fields]
