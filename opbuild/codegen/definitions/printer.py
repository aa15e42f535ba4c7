"""Prints the declaration, the builder, the view and the function of one type or attribute."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from opbuild.codegen import schema
from opbuild.codegen.declarations import Declarations
from opbuild.codegen.definitions import tags
from opbuild.codegen.definitions.model import Definition, Parameter, Syntax
from opbuild.codegen.literals import Code, docstring, literal
from opbuild.codegen.model import Field
from opbuild.codegen.schema import Term

# What a form takes, what it reads as, and how a docstring puts it.
_PLAIN: dict[object, tuple[str, str, str]] = {
    "int": ("_b.int", "_b.int", "an integer"),
    "size": ("_b.int", "_b.int", "a size"),
    "bool": ("_b.bool", "_b.bool", "a bool"),
    "float": ("_b.float", "_b.float", "a float"),
    "string": ("_b.str | _b.bytes", "_b.str", "a string"),
    "word": ("_b.str", "_b.str", "a keyword"),
    "affine_map": ("_ty.AffineMapLike", "_ir.AffineMap", "an affine map"),
}


@dataclass(frozen=True)
class DefinitionPrinter:
    definition: Definition
    module: Declarations

    @property
    def _declared(self) -> str:
        return f"_def_{self.definition.function}"

    def text(self) -> str:
        parts = (self._declaration(), self._builder(), self._view(), self._function())
        return "\n\n\n".join(filter(None, ("\n".join(lines) for lines in parts)))

    def _declaration(self) -> Iterator[str]:
        definition = self.definition
        format, *parameters = self._terms(definition.syntax)
        arguments = [literal(each) for each in (definition.name, definition.function, format, *parameters)]
        if definition.syntax.typed:
            arguments.append(f"typed={literal(definition.syntax.typed)}")
        if definition.on:
            on = (f"{version:d}: {literal(syntax and self._terms(syntax))}" for version, syntax in definition.on)
            arguments.append(f"on={{{', '.join(on)}}}")
        yield f"{self._declared} = _rt.Definition({', '.join(arguments)})"

    def _terms(self, syntax: Syntax) -> list[object]:
        return [syntax.format, *(self._parameter(each) for each in syntax.parameters)]

    def _parameter(self, parameter: Parameter) -> tuple[object, ...]:
        default = parameter.default
        if default is not None and (enum := self._enum(parameter.form)):
            default = Code(f"{enum}({default!r})")
        return parameter.name, self._form(parameter.form), *[default] * (not parameter.required)

    def _enum(self, form: Term) -> str | None:
        keys = {"enum": form[1:2], "defined": form[2:]}.get(str(form[0]))
        return self.module.annotator.enums[str(keys[0])][0] if keys else None

    def _form(self, form: Term) -> tuple[object, ...]:
        if item := _item(form):
            return form[0], self._form(item), *form[2:]
        if enum := self._enum(form):
            return (*form[:2], Code(enum)) if form[0] == "defined" else (form[0], Code(enum), *form[2:])
        return form

    def _in_state(self, changed: Mapping[str, str] | None = None, rest: str | None = None) -> str:
        required = [each.name for each in self.definition.parameters if each.required]
        states = [(changed or {}).get(name) or rest or self.module.state(name) for name in required]
        return self.definition.builder + f"[{', '.join(states)}]" * bool(states)

    def _builder(self) -> Iterator[str]:
        definition = self.definition
        if not definition.parameters:
            return
        required = [each.name for each in definition.parameters if each.required]
        generic = f"_t.Generic[{', '.join(map(self.module.state, required))}], " * bool(required)
        yield f"class {definition.builder}(_rt.DefinitionBuilder, {generic}definition={self._declared}):"
        yield docstring(f"Builds `{definition.name}`. Requires {', '.join(required) or 'nothing'}.", indent=4)
        yield f"\n    __slots__ = ()\n    _op: _t.Literal[{literal(definition.name)}]"
        method = f"_t.Callable[[], {tags.returned(definition.name)}]"
        yield self.module.build(definition.builder, required, method, "_rt.BUILD_DEFINITION")
        for each in definition.parameters:
            before, after = (self._in_state({each.name: state}) for state in ("_rt.Unset", "_rt.Set"))
            receiver, returned = (f"self: {before}", after) if each.required else ("self", "_t.Self")
            yield f"\n    def {each.name}({receiver}, {self._annotated(each)}) -> {returned}:"
            yield docstring(f"{'Required' if each.required else 'Optional'}: {self._describe(each)}", indent=8)
            yield f"        return self._set({literal(each.name)}, {each.name})"

    def _view(self) -> Iterator[str]:
        definition = self.definition
        base = "TypeView" if definition.name[0] == "!" else "AttributeView"
        yield f"class {definition.view}(_rt.{base}, definition={self._declared}):"
        yield docstring(f"The view of `{definition.name}`.", indent=4)
        yield "\n    __slots__ = ()"
        if definition.positional:
            yield f"    __match_args__ = {literal(definition.positional)}"
        if definition.parameters:
            builder = definition.builder
            yield f"\n    @_b.staticmethod\n    def builder() -> {builder}:\n        return {builder}()"
            yield f"\n    def to_builder(self) -> {self._in_state(rest='_rt.Preset')}:"
            yield "        return self._to_builder()"
        for each in definition.parameters:
            read = self._types(each.form)[1] + " | None" * (not each.required and each.default is None)
            yield f"\n    @_b.property\n    def {each.name}(self) -> {read}:"
            yield f"        return self._get({literal(each.name)})"

    def _function(self) -> Iterator[str]:
        definition = self.definition
        by_name = {each.name: each for each in definition.parameters}
        declared = {name: self._annotated(each) + " = None" * (not each.required) for name, each in by_name.items()}
        positional = [declared.pop(name) for name in definition.positional]
        listed = ", ".join([*positional, *["*"] * bool(declared), *declared.values()])
        yield f"def {definition.function}({listed}) -> {tags.returned(definition.name)}:"
        noun = "type" if definition.name[0] == "!" else "attribute"
        lines = (f"{name}: {self._describe(each)}" for name, each in by_name.items())
        yield docstring(f"The {noun} `{definition.name}`.", definition.summary, *lines, indent=4)
        yield f"    return {self._declared}.make({', '.join(f'{name}={name}' for name in by_name)})"

    def _annotated(self, parameter: Parameter) -> str:
        return f"{parameter.name}: {self._types(parameter.form)[0]}{' | None' * (not parameter.required)}"

    def _describe(self, parameter: Parameter) -> str:
        default = parameter.default
        if default is not None and (self._enum(parameter.form)):
            enum = self.module.annotator.enums[str(parameter.form[-1 if parameter.form[0] == "defined" else 1])][1]
            default = next(case.keyword for case in enum.cases if case.value == default)
        facts = self._types(parameter.form)[2] + f", by default {default!r}" * (default not in (None, ()))
        return f"{facts}. {parameter.summary}".strip()

    def _types(self, form: Term) -> tuple[str, str, str]:
        if item := _item(form):
            taken, read, noun = self._types(item)
            if form[0] == "nested":
                return "_t.Sequence[_t.Any]", "_b.list[_t.Any]", f"lists within lists, in the end each {noun}"
            # A str is a Sequence of str, and would pass for a list of them.
            return (
                f"{'_ty.ListOf' if '_b.str' in taken else '_t.Sequence'}[{taken}]",
                f"_b.list[{read}]",
                f"a list, each {noun}",
            )
        enum = self._enum(form)
        if form[0] == "defined":
            whole = "_ir.Type" if str(form[1])[0] == "!" else "_ir.Attribute"
            return " | ".join(filter(None, (enum, tags.taken(str(form[1]))))), enum or whole, f"a `{enum or form[1]}`"
        if enum:
            return enum, enum, f"a `{enum}`"
        if form[0] == "type":
            tied = tags.taken_type(form[2]) if len(form) > 2 and isinstance(form[2], tuple) else None
            return tied or "_ty.TypeLike", "_ty.SomeType", str(form[1]) if len(form) > 1 else "a type"
        if form[0] == "attribute":
            inner = form[1] if len(form) > 1 and isinstance(form[1], tuple) else ("any",)
            field = Field("attribute", "", True, attribute=schema.Attribute("", inner))
            noun = f"a `{inner[1]}`" if inner[0] == "opaque" else f"an attribute ({inner[0]})".replace("_", " ")
            return self.module.annotator.taken(field), self.module.annotator.read(field), noun
        if form[0] == "word" and len(form) > 1:
            return *_PLAIN["word"][:2], f"a string that matches `{form[1]}`"
        return _PLAIN[form[0]]


def _item(form: Term) -> Term | None:
    return form[1] if form[0] in ("list", "nested", "shape") and isinstance(form[1], tuple) else None
