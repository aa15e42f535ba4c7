"""Prints the spec, the builder, the view and the function of one op."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from opbuild.codegen import docstrings, names, schema
from opbuild.codegen.annotations import value_kind
from opbuild.codegen.declarations import Declarations
from opbuild.codegen.flow import flow_of
from opbuild.codegen.literals import Code, docstring, literal
from opbuild.codegen.model import Field, Op, Parameter
from opbuild.codegen.signatures import UNREAD, Parts, Signatures, Variant, subscript

_PLACEMENT = "loc: _ir.Location | None = None, ip: _ir.InsertionPoint | None = None"
_WIDTH = 120
_DEFAULTS = {"None": "None", "()": "()", "empty region": "_rt.EMPTY_REGION"}


@dataclass(frozen=True)
class OpPrinter:
    op: Op
    module: Declarations
    bases: ClassVar[str] = "_rt"
    """The module that has Builder, BUILD_OP, View and ValueView."""
    build_method: ClassVar[str] = "_ty.Build"

    @cached_property
    def signatures(self) -> Signatures:
        return Signatures(self.op, flow_of(self.op), self.module)

    @property
    def builder(self) -> str:
        return f"{self.op.stem}OperationBuilder"

    @property
    def view(self) -> str:
        return f"{self.op.stem}Operation"

    @property
    def spec(self) -> str:
        return f"_op_{self.op.function}"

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
            keywords = {"key": attribute.name * (attribute.name != field.name)}
            keywords |= {"native": attribute.native, "discardable": attribute.discardable}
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

    def in_state(self, changed: Mapping[str, str]) -> str:
        """The builder's type, with some states and parts of its result given. The others stay as they are."""
        states = [changed.get(each.name) or self.module.state(each.name) for each in self.op.states]
        parts = [changed.get(each, each) for each in self.signatures.built_parts if each != "_t.Any"]
        return subscript(self.builder, *states, *parts)

    def print_builder(self) -> Iterator[str]:
        op = self.op
        generic = f"_t.Generic{self.in_state({}).removeprefix(self.builder)}, " if op.states else ""
        yield f"class {self.builder}({self.bases}.Builder, {generic}spec={self.spec}):"
        required = ", ".join(field.name for field in op.states) or "nothing"
        yield docstring(f"Builds `{op.name}`. Requires {required}.", op.summary, op.link, indent=4)
        yield "\n    __slots__ = ()"
        yield f"    _op: _t.Literal[{literal(op.name)}]"
        if groups := self.signatures.same_states():
            same = ",".join(" ".join(field.name for field in group) for group in groups)
            yield f"    _same: _t.Literal[{literal(same)}]"
        finish = f"{self.build_method}[{self.signatures.built_view(self.view)}]"
        yield self.module.build(self.builder, [each.name for each in op.states], finish, f"{self.bases}.BUILD_OP")
        for field in (*op.fields, *op.mixed):
            yield from self._setter(field)
        if op.infer_result:
            yield self._transition("infer_result", op.of("result"), [])
            yield docstring("Work out the result types from the other fields, at `build()`.", indent=8)
            yield "        return self._infer_result()"

    def _setter(self, field: Field) -> Iterator[str]:
        taken, state, parts = self.signatures.setter(field)
        nullable = "" if field.required or field.fills else " | None"
        parameter = f"{field.name}: {taken}{nullable}"
        yield self._transition(field.name, field.fills or (field,), [parameter], state, parts)
        yield docstring(self._describe(field), indent=8)
        yield f"        return self._set({literal(field.name)}, {field.name})"

    def _transition(
        self, name: str, fields: Sequence[Field], parameters: list[str], state: str = "_rt.Set", parts: Parts = UNREAD
    ) -> str:
        """The head of a method that sets some fields, and with them some parts of the result's type."""
        flipped = [field.name for field in fields if field.required]
        if not flipped:
            return method(name, ["self", *parameters], "_t.Self")
        given = dict(pair for pair in zip(self.signatures.built_parts, parts, strict=True) if "_t.Any" not in pair)
        before = self.in_state(dict.fromkeys(flipped, "_rt.Unset") | dict.fromkeys(given, "_t.Any"))
        after = self.in_state(dict.fromkeys(flipped, state) | given)
        return method(name, [f"self: {before}", *parameters], after)

    def _describe(self, field: Field) -> str:
        return docstrings.of_setter(field)

    # The view

    def print_view(self) -> Iterator[str]:
        op, results = self.op, self.op.of("result")
        is_value = op.sole_result is not None or "one_output" in op.traits
        parameters = self.signatures.view_parameters()
        base = "View"
        if is_value:
            kind, *rest = parameters or Parts(value_kind(results[0])[1:-1] or "_t.Any")
            # A base is evaluated, and kinds are for checkers only.
            base = subscript("ValueView", f'"{kind}"' if kind.startswith("_ty.") else kind, *rest)
        yield f"class {self.view}({self.bases}.{base}, spec={self.spec}):"
        yield docstring(f"The view of one `{op.name}` op.", op.summary, op.link, indent=4)
        yield "\n    __slots__ = ()"
        yield f"\n    @_b.staticmethod\n    def builder() -> {self.builder}:\n        return {self.builder}()"
        yield f"\n    def to_builder(self) -> {subscript(self.builder, *['_rt.Preset'] * len(op.states))}:"
        yield docstring("A complete builder with this op's fields, any of which can be set anew.", indent=8)
        yield "        return self._to_builder()"
        taken = {field.name for field in op.fields}
        for field in (*op.fields, *op.mixed):
            name, read = field.name, self.module.annotator.read(field)
            if parameters and field in (op.sole_result, op.kind_source):
                read = parameters.of("_ir.Value")
            if is_value and name == "result":
                if op.sole_result:
                    continue
                name = "results"
            yield f"\n    @_b.property\n    def {name}(self) -> {read}:"
            yield docstring(docstrings.of_property(field), indent=8)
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
        parameters = op.parameters
        given = {parameter.field.name: parameter.name for parameter in parameters}
        scope = names.Scope(each.name for each in parameters)
        discardable = scope.claim("discardable_" * any(each.name == "attributes" for each in parameters) + "attributes")
        extra = f"{discardable}: _ty.Attributes | None = None"
        overloads = [self._signature(parameters, variant, extra) for variant in self.signatures.variants()]
        if len(overloads) > 1:
            yield from (f"@_t.overload\n{signature} ..." for signature in overloads)
            overloads = [self._signature(parameters, self.signatures.implementation(), extra)]
        yield overloads[0]
        paragraphs = docstrings.of_function(op, self.signatures.flow, op.parameters, discardable)
        yield docstring(f"Build `{op.name}`.", op.summary, *paragraphs, op.link, indent=4)
        operands = [
            each for field in op.of("operand") for each in (field, *(m for m in op.mixed if m.fills[0] == field))
        ]
        flat, nested = (
            [given.get(field.name, "None") for field in fields]
            for fields in ((*op.of("result"), *operands, *op.of("attribute")), (*op.of("region"), *op.of("successor")))
        )
        yield f"    return {self.spec}.build(loc, ip, {', '.join([*flat, discardable, *nested])})"

    def _signature(self, parameters: Sequence[Parameter], variant: Variant, *extra: str) -> str:
        def declare(parameter: Parameter) -> str:
            taken = variant.taken[parameter.field.name]
            nullable = " | None" if parameter.default == "None" and taken != "_b.object" else ""
            default = f" = {_DEFAULTS[parameter.default]}" if parameter.default else ""
            return f"{parameter.name}: {taken}{nullable}{default}"

        positional, by_keyword = (
            [declare(p) for p in parameters if p.positional is wanted] for wanted in (True, False)
        )
        lines = "".join(f"    {each},\n" for each in (*positional, "*", *by_keyword, *extra, *_PLACEMENT.split(", ")))
        return f"def {self.op.function}(\n{lines}) -> {variant.returned}:"


def method(name: str, parameters: Sequence[str], returned: str) -> str:
    """A method's head, after an empty line. A long one has a line for each parameter."""
    head = f"    def {name}({', '.join(parameters)}) -> {returned}:"
    if len(head) > _WIDTH:
        lines = "".join(f"        {each},\n" for each in parameters)
        head = f"    def {name}(\n{lines}    ) -> {returned}:"
    return f"\n{head}"


def _keywords(values: Mapping[str, object]) -> list[str]:
    return [f"{name}={literal(value)}" for name, value in values.items() if value]
