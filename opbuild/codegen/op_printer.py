"""Prints the spec, the builder, the view and the function of one op."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, TypeAlias

from opbuild.codegen import schema
from opbuild.codegen.annotations import value_kind
from opbuild.codegen.declarations import Declarations
from opbuild.codegen.literals import Code, docstring, literal
from opbuild.codegen.model import Field, Op, Parameter

PLACEMENT = "loc: _ir.Location | None = None, ip: _ir.InsertionPoint | None = None"
_PLURALS = {"variadic": "a list, each ", "segments": "a list of lists, each "}
_DEFAULTS = {"None": "None", "()": "()", "empty region": "_rt.EMPTY_REGION"}

# The narrowed types of some parameters, by field, and the type that is then returned.
_Variant: TypeAlias = tuple[dict[str, str], str]


@dataclass(frozen=True)
class OpPrinter:
    op: Op
    module: Declarations
    bases: ClassVar[str] = "_rt"
    """The module that has Builder, View and ValueView."""

    @property
    def builder(self) -> str:
        return f"{self.op.stem}OperationBuilder"

    @property
    def view(self) -> str:
        return f"{self.op.stem}Operation"

    @property
    def spec(self) -> str:
        return f"_op_{self.op.function}"

    def exports(self) -> list[str]:
        return [self.builder, self.view, self.op.function]

    def text(self) -> str:
        parts = (self.print_spec(), self.print_builder(), self.print_view(), self.print_function())
        return "\n\n\n".join(filter(None, ("\n".join(lines) for lines in parts)))

    # The spec

    def print_spec(self) -> Iterator[str]:
        op = self.op
        yield f"{self.spec} = _rt.Spec("
        yield f"    {literal(op.name)},"
        yield from (f"    {self._declare(field)}," for field in op.fields)
        mixed = [(each.name, each.fills[0].name, each.fills[1].name, each.holds_sizes) for each in op.mixed]
        keywords = {"traits": " ".join(op.traits), "mixed": mixed, "same_types": op.same_types}
        yield from (f"    {each}," for each in _keywords({**keywords, "differs_on": op.differs_on}))
        yield ")"

    def _declare(self, field: Field) -> str:
        positional: list[object] = [field.name]
        keywords: dict[str, object] = {}
        if (attribute := field.attribute) is not None:
            positional += [self._form(attribute.form), *[attribute.presence][: attribute.presence != "required"]]
            keywords = {"key": attribute.name * (attribute.name != field.name), "native": attribute.native}
        else:
            if field.role in ("result", "operand"):
                positional.append(Code(self.module.constraint(field.constraint)))
            positional += [field.arity][: field.arity != "single"]
            keywords = {"sizes_attribute": field.sizes_attribute, "terminator": field.terminator}
            if not field.required and field.arity != "optional":
                keywords["required"] = Code("False")
        arguments = [*map(literal, positional), *_keywords({**keywords, "differs_on": field.differs_on})]
        return f"_rt.{field.role.title()}Field({', '.join(arguments)})"

    def _form(self, form: schema.Term) -> tuple[object, ...]:
        if form[0] == "enum":
            return "enum", Code(self.module.annotator.enums[str(form[1])][0]), *form[2:]
        return tuple(self._form(part) if isinstance(part, tuple) else part for part in form)

    # The builder

    def in_state(self, changed: Mapping[str, str] | None = None, rest: str | None = None) -> str:
        """The builder's type, with some states given. The others are `rest`, or else stay as they are."""
        states = [(changed or {}).get(each.name) or rest or self.module.state(each.name) for each in self.op.states]
        return f"{self.builder}[{', '.join(states)}]" if states else self.builder

    def print_builder(self) -> Iterator[str]:
        op = self.op
        states = ", ".join(self.module.state(field.name) for field in op.states)
        generic = f"_t.Generic[{states}], " if states else ""
        yield f"class {self.builder}({self.bases}.Builder, {generic}spec={self.spec}):"
        required = ", ".join(field.name for field in op.states) or "nothing"
        yield docstring(f"Builds `{op.name}`. Requires {required}.", op.link, indent=4)
        yield "\n    __slots__ = ()"
        yield f"    _op: _t.Literal[{literal(op.name)}]"
        if states:
            yield f"\n    if _t.TYPE_CHECKING:\n        def __init__(self: {self.builder}) -> None: ..."
        for field in (*op.fields, *op.mixed):
            yield from self._setter(field)
        if op.infer_result:
            yield f"\n    def infer_result({self._transition(op.of('result'), '')}:"
            yield docstring("Work out the result types from the other fields, at `build()`.", indent=8)
            yield "        return self._infer_result()"
        flowing = {op.kind_source.name: "_rt.Set[_Kind]"} if op.kind_source else {}
        receiver = f"self: {self.in_state(flowing, '_rt.Set')}" if states else "self"
        yield from self.print_build(receiver, f"{self.view}{'[_Kind]' if flowing else ''}")

    def print_build(self, receiver: str, returned: str) -> Iterator[str]:
        yield f"\n    def build({receiver}, *, {PLACEMENT}) -> {returned}:"
        yield docstring("Insert and verify the op.", indent=8)
        yield "        return self._build(loc, ip)"

    def _setter(self, field: Field) -> Iterator[str]:
        taken, state = self.module.annotator.taken(field), "_rt.Set"
        if field is self.op.kind_source:
            kind = self.module.kind_variable(field.constraint.kinds)
            taken, state = f"_rt.Operand[{kind}]", f"_rt.Set[{kind}]"
        nullable = "" if field.required or field.fills else " | None"
        parameter = f", {field.name}: {taken}{nullable}"
        yield f"\n    def {field.name}({self._transition(field.fills or (field,), parameter, state)}:"
        yield docstring(self._describe(field), indent=8)
        yield f"        return self._set({literal(field.name)}, {field.name})"

    def _transition(self, fields: Sequence[Field], parameter: str, state: str = "_rt.Set") -> str:
        """The rest of the signature of a method that sets some fields."""
        flipped = [field.name for field in fields if field.required]
        if not flipped:
            return f"self{parameter}) -> _t.Self"
        before, after = (self.in_state(dict.fromkeys(flipped, each)) for each in ("_rt.Unset", state))
        return f"self: {before}{parameter}) -> {after}"

    def _describe(self, field: Field) -> str:
        if field.fills:
            dynamic, static = field.fills
            status = "required" if dynamic.required else "optional"
            return f"Sets {dynamic.name} and {static.name}, which are {status}, from one list of integers and values."
        status = "Required" if field.required else "Optional"
        if field.role == "result" and not field.required and field.arity != "optional":
            status = "Inferred"
        if field.attribute is not None:
            status = "Defaulted" if field.attribute.presence == "defaulted" else status
            detail = field.attribute.summary or "any attribute"
        elif field.role == "region":
            ending = f"returns the operands of `{field.terminator}`" if field.terminator else "builds the block's ops"
            detail = f"a function of the block arguments that {ending}, or an `opbuild.Region`"
        else:
            detail = "a block" if field.role == "successor" else field.constraint.summary
        return f"{status} {field.role}: {_PLURALS.get(field.arity, '')}{detail}."

    # The view

    def _result_kind(self, flowing: str) -> str:
        if "one_output" in self.op.traits:
            return "[_rt.TensorKind]"
        return f"[{flowing}]" if self.op.kind_source else value_kind(self.op.of("result")[0])

    def print_view(self) -> Iterator[str]:
        op, results = self.op, self.op.of("result")
        is_value = op.sole_result is not None or "one_output" in op.traits
        base = f"ValueView{self._result_kind('_Kind_co')}" if is_value else "View"
        yield f"class {self.view}({self.bases}.{base}, spec={self.spec}):"
        yield docstring(f"A `{op.name}` op.", op.link, indent=4)
        yield "\n    __slots__ = ()"
        yield f"\n    @_b.staticmethod\n    def builder() -> {self.builder}:\n        return {self.builder}()"
        yield f"\n    def to_builder(self) -> {self.in_state(rest='_rt.Preset')}:"
        yield docstring("A complete builder with this op's fields, any of which can be set anew.", indent=8)
        yield "        return self._to_builder()"
        taken = {field.name for field in op.fields}
        for field in (*op.fields, *op.mixed):
            name, read = field.name, self.module.annotator.read(field)
            if op.kind_source and field in (op.sole_result, op.kind_source):
                read = "_ir.Value[_Kind_co]"
            if is_value and name == "result":
                if op.sole_result:
                    continue
                name = "results"
            yield f"\n    @_b.property\n    def {name}(self) -> {read}:"
            yield f"        return self._get({literal(field.name)})"
        if len(results) == 1 and not is_value and "result" not in taken:
            yield f"\n    @_b.property\n    def result(self) -> _ir.Value{value_kind(results[0])}:"
            yield docstring("The result, if there is exactly one.", indent=8)
            yield "        return self._sole_result()"

    # The function

    def print_function(self) -> Iterator[str]:
        op = self.op
        if op.parameters is None:
            return
        variants, general = self._variants()
        spellings, parameters = [op.parameters], list(op.parameters)
        given = {parameter.field.name: parameter.name for parameter in op.parameters}
        for index, body in enumerate(op.parameters):
            if body.field.role == "region" and body.name != body.field.name and body.default is None:
                # A region that an override has renamed is also taken under its own name, by keyword.
                own = Parameter(body.field.name, body.field, False)
                later = [replace(each, positional=False) for each in op.parameters[index + 1 :]]
                spellings.append((*op.parameters[:index], own, *later))
                parameters[index : index + 1] = (replace(each, default="None") for each in (body, own))
                given[own.name] = f"_rt.either({self.spec}, {literal(own.name)}, {body.name}, {own.name})"
        overloads = [self._signature(each, *variant) for variant in variants for each in spellings]
        yield from (f"@_t.overload\n{signature} ..." for signature in overloads if len(overloads) > 1)
        yield self._signature(parameters, *general)
        yield docstring(f"Build `{op.name}`.", op.link, indent=4)
        operands = [
            each for field in op.of("operand") for each in (field, *(m for m in op.mixed if m.fills[0] == field))
        ]
        flat, nested = (
            literal([Code(given.get(field.name, "None")) for field in fields])
            for fields in ((*op.of("result"), *operands, *op.of("attribute")), (*op.of("region"), *op.of("successor")))
        )
        yield f"    return _rt.build({self.spec}, {flat}, loc, ip{'' if nested == '()' else f', {nested}'})"

    def _variants(self) -> tuple[list[_Variant], _Variant]:
        """The ways in which the function's return type depends on an operand's kind, and one that covers them all."""
        op = self.op
        if "one_output" in op.traits:
            output, tensor = op.of("operand")[-1], "_ir.Value[_rt.TensorKind]"
            taken = "_rt.Operand[{}]" if output.arity == "single" else "_t.Sequence[_rt.Operand[{}]]"
            # With type variables a plain value takes the first overload; with the kinds themselves mypy gives Any.
            variable = self.module.kind_variable
            kinds = ((variable(["tensor"]), tensor), (variable(["memref"]), self.view))
            return [({output.name: taken.format(kind)}, each) for kind, each in kinds], ({}, f"{tensor} | {self.view}")
        variant: _Variant = {}, self._returned()
        if op.kind_source:
            kind = self.module.kind_variable(op.kind_source.constraint.kinds)
            variant = {op.kind_source.name: f"_rt.Operand[{kind}]"}, f"_ir.Value[{kind}]"
        return [variant], variant

    def _signature(self, parameters: Sequence[Parameter], narrowed: Mapping[str, str], returned: str) -> str:
        def declare(parameter: Parameter) -> str:
            taken = narrowed.get(parameter.field.name) or self.module.annotator.taken(parameter.field)
            nullable = " | None" if parameter.default == "None" else ""
            default = f" = {_DEFAULTS[parameter.default]}" if parameter.default else ""
            return f"{parameter.name}: {taken}{nullable}{default}"

        positional, by_keyword = (
            [declare(p) for p in parameters if p.positional is wanted] for wanted in (True, False)
        )
        lines = "".join(f"    {each},\n" for each in (*positional, "*", *by_keyword, *PLACEMENT.split(", ")))
        return f"def {self.op.function}(\n{lines}) -> {returned}:"

    def _returned(self) -> str:
        results = self.op.of("result")
        values = [f"_ir.Value{value_kind(field)}" for field in results]
        if not results:
            return self.view
        if all(field.arity in ("single", "optional") for field in results):
            each = [
                value + " | None" * (field.arity == "optional") for value, field in zip(values, results, strict=True)
            ]
            return each[0] if len(each) == 1 else f"_b.tuple[{', '.join(each)}]"
        return f"_b.tuple[{values[0] if len(set(values)) == 1 else '_ir.Value'}, ...]"


def _keywords(values: Mapping[str, object]) -> list[str]:
    return [f"{name}={literal(value)}" for name, value in values.items() if value]
