"""A schema with its overrides applied and its names chosen: all that the printer needs, with nothing left to decide."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from opbuild._errors import BuildError
from opbuild._renames import later_names
from opbuild.codegen import names, schema
from opbuild.codegen.definitions.model import Definition
from opbuild.codegen.overrides import OpOverride, Overrides

Role: TypeAlias = Literal["result", "operand", "region", "successor", "attribute", "mixed"]

# A negative number in such a list is always a mistake for DYNAMIC.
_SIZE_LISTS = ("mixed_sizes", "mixed_output_shape", "mixed_inner_tiles", "mixed_basis")


@dataclass(frozen=True)
class Field:
    role: Role
    name: str
    required: bool
    arity: schema.Arity = "single"
    constraint: schema.Constraint = schema.Constraint()  # noqa: RUF009  # it is frozen
    attribute: schema.Attribute | None = None
    sizes_attribute: str | None = None
    terminator: str | None = None
    differs_on: tuple[int, ...] = ()
    fills: tuple[Field, ...] = ()
    """For a shorthand, its operand and its attribute."""
    holds_sizes: bool = False
    least_arguments: int | None = None
    note: str = ""


@dataclass(frozen=True)
class Parameter:
    name: str
    field: Field
    positional: bool
    default: Literal["None", "()", "empty region"] | None = None


@dataclass(frozen=True)
class Op:
    name: str
    stem: str
    function: str
    fields: tuple[Field, ...]
    """In the order of the typestates: results, operands, regions, successors, attributes."""
    mixed: tuple[Field, ...]
    traits: tuple[str, ...]
    same_types: tuple[tuple[str, ...], ...]
    differs_on: tuple[int, ...]
    infer_result: bool
    parameters: tuple[Parameter, ...] | None
    """None if the function is hand-written."""
    link: str | None
    relations: tuple[schema.Relation, ...] = ()
    summary: str = ""
    example: str = ""

    @property
    def exports(self) -> list[str]:
        return [self.function, f"{self.stem}Operation", f"{self.stem}OperationBuilder"]

    def of(self, role: Role) -> list[Field]:
        return [field for field in self.fields if field.role == role]

    @property
    def states(self) -> list[Field]:
        return [field for field in self.fields if field.required]

    @property
    def sole_result(self) -> Field | None:
        results = self.of("result")
        return results[0] if len(results) == 1 and results[0].arity == "single" else None

    @property
    def kind_source(self) -> Field | None:
        """The operand whose static kind the result takes, where the result's own constraint allows several."""
        result = self.sole_result
        if result is None or len(result.constraint.kinds) == 1:
            return None
        peers = {name for group in self.same_types if result.name in group for name in group}
        return next((each for each in self.of("operand") if each.name in peers and each.arity == "single"), None)


@dataclass(frozen=True)
class Module:
    dialect: str
    name: str
    ops: tuple[Op, ...]
    enums: tuple[schema.Enum, ...]
    misfits: tuple[str, ...] = ()
    """A sentence on each override that was left out."""
    definitions: tuple[Definition, ...] = ()
    lacking: tuple[str, ...] = ()
    """For each type or attribute that has no function, its name and the reason."""


def resolve(dialect: schema.Dialect, overrides: Overrides, strict: bool) -> Module:
    """Unless `strict`, an override that doesn't fit, having been written for another MLIR version, is left out."""
    misfits = overrides.unmatched(dialect)
    if strict and misfits:
        raise BuildError(misfits[0])
    stems = names.class_stems(dialect.ops)
    functions = names.Scope(f"{stem}Operation{suffix}" for stem in stems for suffix in ("", "Builder"))
    ops = []
    for op, stem in zip(dialect.ops, stems, strict=True):
        function = functions.claim(names.identifier(names.mnemonic(op), "op_"))
        anchor = "-".join((op.name.replace(".", ""), f"{dialect.namespace.split('::')[-1]}{stem}op")).lower()
        link = overrides.page and f"https://mlir.llvm.org/docs/Dialects/{overrides.page}/#{anchor}"
        override = overrides.of(op)
        try:
            ops.append(_op(op, stem, function, link, override, overrides.keyword_enums))
        except KeyError as unknown:
            misfit = f"the overrides of {op.name} name the field {unknown}, which it lacks"
            if strict:
                raise BuildError(misfit) from None
            fitting = OpOverride(traits=override.traits, infer_result=override.infer_result)
            ops.append(_op(op, stem, function, link, fitting, overrides.keyword_enums))
            lost = [key for key, value in vars(override).items() if value != getattr(fitting, key)]
            positional = ", ".join(each.name for each in ops[-1].parameters or () if each.positional)
            misfits.append(
                f"{misfit}. Left out: {', '.join(lost)}. Its function is {function}({positional}), "
                "which may differ from that of opbuild.dialects"
            )
    module = names.module_name(dialect.name)
    return Module(dialect.name, module, tuple(ops), dialect.enums, tuple(misfits))


def _op(
    op: schema.Op, stem: str, function: str, link: str | None, override: OpOverride, keyword_enums: Sequence[str]
) -> Op:
    scope = names.Scope(names.RESERVED_FIELDS)
    renamed: dict[str, str] = {}
    by_name: dict[str, Field] = {}
    for label, field in _with_fixed_names(op.name, dict(_fields(op))):
        # On a view, `result` always means the op's own result.
        shadows = field.name == "result" and field.role != "result" and op.results
        renamed[label] = name = scope.claim("result_" if shadows else field.name)
        by_name[name] = replace(field, name=name)
    for name, (key, form, summary) in override.discardable.items():
        # A later MLIR may list it after all.
        if name not in by_name:
            unlisted = schema.Attribute(key, form, summary, "optional", discardable=True)
            by_name[name] = Field("attribute", scope.claim(name), False, attribute=unlisted)
    _apply(override, by_name, keyword_enums)
    fields = tuple(by_name.values())
    mixed = tuple(
        Field(
            "mixed",
            scope.claim(name),
            False,
            "variadic",
            by_name[dynamic].constraint,
            fills=(by_name[dynamic], by_name[static]),
            holds_sizes=name in _SIZE_LISTS,
            note=override.notes.get(name, ""),
        )
        for name, dynamic, static in (*_pairs(by_name), *override.mixed)
    )
    same_types = [tuple(renamed[label] for label in group if label in renamed) for group in op.same_types]
    same_types += [tuple(by_name[name].name for name in group) for group in override.same_types]
    if "attribute_result" in op.traits and op.attributes:
        same_types.append((renamed[op.attributes[0].name], *(field.name for field in fields if field.role == "result")))
    lists = {field.name for field in fields if field.arity == "variadic"}
    relations = [(tie, renamed[one], renamed[other]) for tie, one, other in op.relations if {one, other} <= {*renamed}]
    relations += [(tie, by_name[one].name, by_name[other].name) for tie, one, other in override.relations]
    if unknown := override.notes.keys() - {field.name for field in (*fields, *mixed)}:
        raise KeyError(min(unknown))
    resolved = Op(
        op.name,
        stem,
        function,
        fields,
        mixed,
        tuple(sorted({*(_with_field_name(trait, renamed) for trait in op.traits), *override.traits})),
        tuple(dict.fromkeys(group for group in same_types if len(group) > 1 or lists & {*group})),
        op.differs_on,
        override.infer_result and any(field.role == "result" and field.required for field in fields),
        None,
        link,
        tuple(relations),
        op.summary,
        override.example,
    )
    return resolved if override.handwritten else replace(resolved, parameters=_parameters(resolved, override))


def _with_field_name(trait: str, renamed: dict[str, str]) -> str:
    """An effect, such as "reads:operand#0", with its field's Python name."""
    word, _, label = trait.partition(":")
    return f"{word}:{renamed[label]}" if label in renamed else word


def _fields(op: schema.Op) -> Iterator[tuple[str, Field]]:
    """Each field with the label that `same_types` has for it. Its name is not yet unique."""
    inferred = "infers" in op.traits or ("attribute_result" in op.traits and bool(op.attributes))
    roles: tuple[tuple[Role, tuple[schema.Value, ...]], ...] = (("result", op.results), ("operand", op.operands))
    for role, values in roles:
        for index, value in enumerate(values):
            unnamed = f"{role}_{index}"
            if role == "result" and sum(not each.name for each in values) == 1:
                unnamed = "results" if value.arity == "variadic" else "result"
            required = value.arity != "optional" and not (role == "result" and inferred)
            yield (
                value.name or f"{role}#{index}",
                Field(
                    role,
                    _field_name(value.name or unnamed),
                    required,
                    value.arity,
                    value.constraint,
                    sizes_attribute=value.sizes_attribute,
                    differs_on=value.differs_on,
                ),
            )
    for index, region in enumerate(op.regions):
        arity: schema.Arity = "variadic" if region.variadic else "single"
        name = _field_name(region.name or "body")
        yield (
            f"region#{index}",
            Field("region", name, True, arity, terminator=op.terminator, differs_on=region.differs_on),
        )
    for index, successor in enumerate(op.successors):
        name = _field_name(successor.name or f"successor_{index}")
        yield f"successor#{index}", Field("successor", name, True, "variadic" if successor.variadic else "single")
    for attribute in op.attributes:
        name, required = _field_name(attribute.name), attribute.presence == "required"
        yield attribute.name, Field("attribute", name, required, attribute=attribute, differs_on=attribute.differs_on)


def _with_fixed_names(op: str, fields: dict[str, Field]) -> Iterator[tuple[str, Field]]:
    """A field that MLIR has renamed keeps its Python name, and one that has taken over its ODS name gives way."""
    fixed = {name: each.field for name, each in later_names(op).items() if name in fields and not each.flag_as}
    for label, field in fields.items():
        yield label, replace(field, name=fixed.get(label, field.name + "_" * (field.name in fixed.values())))


def _field_name(text: str) -> str:
    return names.identifier(names.snake(text), "field_")


def _apply(override: OpOverride, fields: dict[str, Field], keyword_enums: Sequence[str]) -> None:
    for name in override.optional:
        fields[name] = replace(fields[name], required=False)
    for name, count in override.least_arguments.items():
        fields[name] = replace(fields[name], least_arguments=count)
    for name in override.notes.keys() & fields.keys():
        fields[name] = replace(fields[name], note=override.notes[name])
    terminators = override.terminator or {}
    if isinstance(terminators, str):
        terminators = {name: terminators for name, field in fields.items() if field.role == "region"}
    for name, terminator in terminators.items():
        fields[name] = replace(fields[name], terminator=terminator or None)
    for name in (*override.forms, *fields):
        if (attribute := fields[name].attribute) is not None:
            form = _with_keywords(override.forms.get(name, attribute.form), keyword_enums)
            presence = "optional" if name in override.optional else attribute.presence
            fields[name] = replace(fields[name], attribute=replace(attribute, form=form, presence=presence))


def _with_keywords(form: schema.Term, keyword_enums: Sequence[str]) -> schema.Term:
    if form[0] == "array" and isinstance(form[1], tuple):
        return "array", _with_keywords(form[1], keyword_enums), *form[2:]
    if form[0] == "enum" and str(form[1]).rpartition("::")[2] in keyword_enums:
        return *form[:3], "keywords"
    return form


def _pairs(fields: dict[str, Field]) -> Iterator[tuple[str, str, str]]:
    """The static lists, such as `static_sizes`, that have a variadic operand to go with them."""
    for static, field in fields.items():
        base = static.removeprefix("static_")
        if base != static and field.attribute and field.attribute.form == ("dense_array", "i64"):
            for dynamic in (base, f"dynamic_{base}"):
                if dynamic in fields and (fields[dynamic].role, fields[dynamic].arity) == ("operand", "variadic"):
                    yield f"mixed_{base}", dynamic, static
                    break


def _parameters(op: Op, override: OpOverride) -> tuple[Parameter, ...]:
    """A function's parameters. It takes each shorthand, under its short name, in place of the fields that it fills."""
    shorthands = {each.fills[0].name: each for each in op.mixed}
    filled = {each.fills[1].name for each in op.mixed}
    remaining = {
        (field := shorthands.get(each.name, each)).name: field for each in op.fields if each.name not in filled
    }

    def needed(field: Field) -> bool:
        return field.fills[0].required if field.fills else field.required

    def default(field: Field) -> Literal["None", "()", "empty region"]:
        if field.role == "region" and field.required:
            return "()" if field.arity == "variadic" else "empty region"
        return "()" if field.role == "operand" and field.required and field.arity != "single" else "None"

    positional = override.function
    if unknown := set(override.empty_by_default) - set(remaining):
        raise KeyError(min(unknown))
    if not positional:
        order = [
            field
            for role in (("operand", "mixed"), ("attribute",))
            for field in remaining.values()
            if field.role in role
        ]
        positional = tuple(each.name for each in order if needed(each) and each.name not in override.empty_by_default)
        if not op.infer_result:
            positional += tuple(field.name for field in op.of("result") if field.required)
        elif op.sole_result:
            positional += (f"{op.sole_result.name}?",)
    scope = names.Scope(names.RESERVED_FIELDS)

    def short(field: Field) -> str:
        base = field.name.removeprefix("mixed_") if field.fills else field.name
        return field.name if field.fills and base in remaining else base

    parameters = []
    for entry in positional:
        name, _, source = entry.removesuffix("?").rpartition("=")
        field = remaining.pop(source)
        parameters.append(
            Parameter(scope.claim(name or short(field)), field, True, default(field) if entry.endswith("?") else None)
        )
    for field in sorted(remaining.values(), key=lambda field: (not needed(field), field.role == "result")):
        omittable = (
            not needed(field) or field.name in override.empty_by_default or (field.role == "result" and op.infer_result)
        )
        fallback: Literal["None", "()", "empty region"] = "()" if field.fills and needed(field) else default(field)
        parameters.append(Parameter(scope.claim(short(field)), field, False, fallback if omittable else None))
    return tuple(parameters)
