"""Makes an op's spec, rules and roles from what its class declares."""

from __future__ import annotations

import typing
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from opbuild._api.view import View
from opbuild._build.caches import caches_of
from opbuild._build.steps import draft_of
from opbuild._errors import Mismatch, VerificationError, blame, expects, shorten
from opbuild._host import structure
from opbuild._host.bindings import ir
from opbuild._ops import rules
from opbuild._ops.draft import Draft
from opbuild._ops.fields import (
    Arity,
    AttributeField,
    Field,
    OperandField,
    RegionField,
    ResultField,
    SuccessorField,
)
from opbuild._ops.spec import Spec
from opbuild._ops.values import as_type
from opbuild._queries import roles
from opbuild._static.annotations import bare, is_annotation
from opbuild.define import _hooks
from opbuild.define._attributes import stored_as
from opbuild.define._constraints import Annotated, is_value
from opbuild.define._dialect import Dialect
from opbuild.define._fields import REQUIRED, Declared, Region, Regions, Result, Results, item_of
from opbuild.define._relations import Relation
from opbuild.define._traits import Effect, Trait

_SPECIFIERS: dict[type[Field], tuple[str, ...]] = {
    OperandField: ("operand",),
    ResultField: ("result", "inferred", "yielded"),
    AttributeField: ("attribute",),
    RegionField: ("region",),
    SuccessorField: (),
}
_SAME_TYPE: dict[type[Field], str] = {OperandField: "same_operands", ResultField: "same_results"}
_ROLE_TRAITS = {roles.Loop: "loop", roles.Call: "call", roles.Callee: "callee", roles.Structured: "structured"}


class Definition:
    """It raises a `Mismatch`, which names the field, for a faulty one. Nothing is registered until `register`."""

    def __init__(self, name: str, dialect: Dialect, declared: Mapping[str, Declared], stated: Sequence[object]) -> None:
        self.name, self.dialect, self.declared = name, dialect, declared
        self.traits = {word for each in stated if isinstance(each, Trait) for word in each.value.split()}
        self.roles = [each for each in stated if isinstance(each, roles.Role)]
        if odd := [each for each in stated if not isinstance(each, Trait | Effect | roles.Role)]:
            raise Mismatch(f"traits {expects('a define.Trait, an effect or an interface', odd[0])}")
        self.annotations: dict[str, object] = {}
        """Those of the values of each operand and result."""
        self.constraints: dict[str, Annotated] = {}
        self.fields: list[Field] = []
        for label, each in declared.items():
            try:
                self.fields.append(self._field(label, each))
            except Mismatch as mismatch:
                raise Mismatch(f"{label} {mismatch}") from None
        self._add_traits([each for each in stated if isinstance(each, Effect)])
        self.spec = Spec(name, *self.fields, traits=" ".join(self.traits), same_types=self._ties())
        self._check()

    def _field(self, name: str, declared: Declared) -> Field:
        annotation, arity = declared.annotation, _arity(declared)
        while (item := item_of(annotation)) is not None:
            annotation = item
        origin = typing.get_origin(annotation) or annotation
        required = not declared.has_default and not declared.is_optional
        field: Field
        if origin in (Result, Results):
            values = self.annotations[name] = bare(next(iter(typing.get_args(annotation)), ir.Value))
            constraint = self.constraints[name] = Annotated(values, declared.allowed)
            field = ResultField(name, constraint, arity, required=required)
        elif is_value(annotation):
            self.annotations[name], sizes = annotation, f"{name}_segments" if arity == "segments" else None
            constraint = self.constraints[name] = Annotated(annotation, declared.allowed)
            field = OperandField(name, constraint, arity, required=required, sizes_attribute=sizes)
        elif origin in (Region, Regions):
            field = RegionField(name, arity, terminator=_terminator(declared.terminator), required=required)
        elif origin is ir.Block:
            field = SuccessorField(name, arity, required=required)
        else:
            field = self._attribute(name, declared)
        if declared.specifier is not None and declared.specifier not in _SPECIFIERS[type(field)]:
            noun = type(field).__name__.removesuffix("Field").lower()
            raise Mismatch(
                f"is annotated as {'an' if noun[0] in 'ao' else 'a'} {noun}, but given define.{declared.specifier}()"
            )
        if not isinstance(field, AttributeField):
            _check_default(field, declared)
        return field

    def _attribute(self, name: str, declared: Declared) -> AttributeField:
        numbers = declared.allowed[0] if declared.allowed and declared.specifier == "attribute" else None
        form, codec = stored_as(declared.annotation, numbers, self.dialect)
        presence: Any = "optional" if declared.is_optional else "defaulted" if declared.has_default else "required"
        if declared.annotation is bool and declared.default is False and not declared.is_optional:
            return AttributeField(name, ("unit",), "optional", key=declared.key)
        if (declared.key or name) == "sym_name" and declared.annotation is str:
            return AttributeField(name, ("symbol_name",), presence, key=declared.key)
        field = AttributeField(name, form, presence, key=declared.key)
        field.codec = codec
        is_absent = not declared.has_default or (declared.is_optional and declared.default is None)
        try:
            # An annotation has a type only within a Context.
            if not is_absent and not is_annotation(declared.default):
                codec.check(declared.default)
        except Mismatch as mismatch:
            raise Mismatch(f"has a default that it can't take: it {mismatch}") from None
        return field

    def _only(self, kind: type[Field]) -> list[Field]:
        return [field for field in self.fields if isinstance(field, kind)]

    def _add_traits(self, effects: Sequence[Effect]) -> None:
        for effect in effects:
            if effect.field is not None and effect.field not in self.annotations:
                raise Mismatch(f"define.{effect.kind} names {effect.field}, which is not an operand or a result")
            self.traits.add(effect.kind if effect.field is None else f"{effect.kind}:{effect.field}")
        if effects and "pure" in self.traits:
            raise Mismatch(f"is pure, and yet {effects[0].kind} {effects[0].field or 'memory'}")
        for kind, trait in ((OperandField, "operand_segments"), (ResultField, "result_segments")):
            if sum(field.arity != "single" for field in self._only(kind)) > 1:
                self.traits.add(trait)
        if self._only(SuccessorField):
            self.traits |= {"terminator", "branch"}
        if any(each.specifier == "inferred" for each in self.declared.values()):
            self.traits.add("infers")
        self.traits |= {_ROLE_TRAITS[type(role)] for role in self.roles if type(role) in _ROLE_TRAITS}

    def _ties(self) -> list[list[str]]:
        """The groups of fields that have one type."""
        groups: defaultdict[object, list[Field]] = defaultdict(list)
        for field in self.fields:
            if isinstance(annotation := self.annotations.get(field.name), TypeVar):
                groups[annotation].append(field)
            if _SAME_TYPE.get(type(field)) in self.traits:
                groups[None].append(field)
        tying = (group for group in groups.values() if len(group) > 1 or group[0].arity in ("variadic", "segments"))
        return [[field.name for field in group] for group in tying]

    def _check(self) -> None:
        spec, keys = self.spec, [field.key for field in self.spec.attributes]
        sizes = ["operandSegmentSizes", "resultSegmentSizes", *(field.sizes_attribute for field in spec.operands)]
        for field in spec.attributes:
            if [*keys, *sizes].count(field.key) > 1:
                raise Mismatch(f"{field.name} has the key {field.key}, as another attribute does")
        for noun, fields in (("regions", spec.regions), ("successors", spec.successors)):
            if early := [each.name for each in fields[:-1] if each.arity == "variadic"]:
                raise Mismatch(f"{early[0]} is a list, so it must come after the other {noun}")
        if "symbol" in spec.traits and all(field.form != ("symbol_name",) for field in spec.attributes):
            raise Mismatch("is a symbol, so it needs the field `sym_name: str`")
        is_usual = "function_type" in self.declared and self.declared["function_type"].annotation is ir.FunctionType
        is_stated = any(isinstance(each, roles.Callee) for each in self.roles)
        if "function" in spec.traits and not is_stated and not (is_usual and len(spec.regions) == 1):
            raise Mismatch("is a function, so it needs the field `function_type: ir.FunctionType`, and one region")
        if "terminator" in spec.traits and spec.results:
            raise Mismatch(f"{spec.results[0].name} is a result, which a terminator can't have")
        for region in spec.regions:
            arguments: object = self.declared[region.name].arguments
            if arguments is None or (callable(arguments) and not is_annotation(arguments)):
                continue
            if not isinstance(arguments, list | tuple):
                raise Mismatch(f"{region.name}: arguments {expects('a list, or a function of the op', arguments)}")
            for each in arguments:
                if not is_annotation(each) and not (isinstance(each, str) and each in self.annotations):
                    expected = "annotations such as Index, and names of operands or results"
                    raise Mismatch(f"{region.name}: arguments {expects(expected, each)}")
        for name, declared in self.declared.items():
            if declared.specifier == "yielded" and not (
                len(spec.results) == 1 and spec.regions and spec.regions[0].terminator
            ):
                raise Mismatch(
                    f"{name} is yielded, so it must be the only result, and the first region needs a terminator"
                )

    def register(self, view: type[View], infer: Callable[[Any], object] | None) -> None:
        spec = self.spec
        # The spec leaves a tie between two lists unchecked, since ODS may mean it pair by pair.
        lists = [each for each in spec.same_types if sum(spec.by_name[name].arity == "variadic" for name in each) > 1]
        relation = Relation(self.constraints, lists)
        spec.view = view
        certain = [field.name for field in spec.operands if field.arity == "single"]
        needs_relation = relation.goes_beyond_ties
        is_related = needs_relation and all(
            field.arity == "single" and relation.gives(field.name, certain) for field in spec.results
        )
        for field in () if infer or is_related else spec.results:
            is_known = field.arity == "single" and (field.constraint.fixed or spec.peers[field.name])
            if self.declared[field.name].specifier == "inferred" and not is_known:
                advice = "define `infer`, or tie it to an operand"
                raise Mismatch(f"{field.name} is inferred, but nothing gives its type: {advice}")
        roles.state(spec, *self.roles)
        if spec.successors and roles.of(spec, roles.Branch) is None:
            raise Mismatch(f"{spec.successors[0].name} is a successor, so say what it is passed, with define.Branch")
        if needs_relation:
            rules.attach(spec, "checks", relation.check)
        if infer is not None:
            _hooks.attach_infer(spec, infer)
        elif is_related:
            rules.attach(spec, "result_types", relation.result_types)
        if any(each.specifier == "yielded" for each in self.declared.values()):
            rules.attach(spec, "results_from_body", list)
            rules.attach(spec, "verifies", self._check_yielded)
        if any(self.declared[region.name].arguments is not None for region in spec.regions):
            rules.attach(spec, "block_arguments", self._block_arguments)
        spec.enlist(view)

    def _check_yielded(self, operation: ir.Operation) -> None:
        spec, results = self.spec, list(operation.results.types)
        for last in map(structure.last_of, operation.regions[0]):
            if last is not None and last.name == spec.regions[0].terminator:
                given = [each.type for each in structure.listed(last.operands)]
                if given != results:
                    expected, got = (shorten(", ".join(map(str, each))) for each in (results, given))
                    complaint = f"must give {spec.results[0].name} ({expected}), got ({got})"
                    raise VerificationError(f"{spec.regions[0].subject} {complaint}")
        # The other fields were compared before the body gave the results their types.
        draft_of(spec, spec.view._of(operation, None)._presets(), caches_of(operation.context))

    def _block_arguments(self, draft: Draft, region: str) -> list[ir.Type]:
        arguments = self.declared[name := region.partition("[")[0]].arguments or ()
        with blame(f"{self.name}: {name}: arguments"):
            if callable(arguments):
                return _hooks.types_of(arguments(_hooks.early(draft)))
            return [
                type for each in arguments for type in (draft.types(each) if isinstance(each, str) else [as_type(each)])
            ]


def _arity(declared: Declared) -> Arity:
    annotation = declared.annotation
    if (item := item_of(annotation)) is not None:
        return "segments" if item_of(item) is not None else "variadic"
    if (typing.get_origin(annotation) or annotation) in (Results, Regions):
        return "variadic"
    return "optional" if declared.is_optional else "single"


def _check_default(field: Field, declared: Declared) -> None:
    if field.arity == "optional" and isinstance(field, SuccessorField):
        raise Mismatch("is a successor, which can't be optional: make it a list")
    if field.arity == "segments" and not isinstance(field, OperandField):
        raise Mismatch("is a list of lists, which only operands can be")
    allowed = (REQUIRED, *{"single": (), "optional": (None,)}.get(field.arity, (None, (), [])))
    if declared.specifier not in ("inferred", "yielded") and declared.default not in allowed:
        raise Mismatch("can have no default but None, if it is annotated with `| None`, or (), if it is a list")


def _terminator(kind: Any) -> str | None:
    if kind is None:
        return None
    if "terminator" not in getattr(getattr(kind, "_spec", None), "traits", ()):
        raise Mismatch(f"expects a terminator's class, with Trait.TERMINATOR, got {getattr(kind, '__name__', kind)}")
    return str(kind._spec.name)
