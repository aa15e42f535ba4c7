"""Prints the `tfg` dialect: what its builders, views and functions have that those of ODS's dialects don't."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

from opbuild._attr_type import AttrType
from opbuild.codegen import docstrings, model, names, package, schema
from opbuild.codegen.annotations import Annotator
from opbuild.codegen.flow import Flow
from opbuild.codegen.literals import Code, docstring, literal
from opbuild.codegen.model import Field, Parameter
from opbuild.codegen.op_printer import OpPrinter
from opbuild.codegen.overrides import Overrides
from opbuild.codegen.signatures import Signatures, Variant

_OVERRIDES = Overrides(ops=((("tfg.Const", "tfg.HostConst"), (), {"function": ("value", "dtype?")}),))

# What each kind takes besides an ir.Attribute, and what it reads as.
_ANNOTATIONS = {
    AttrType.String: ("_b.str | _b.bytes", "_b.str"),
    AttrType.Int: ("_b.int", "_b.int"),
    AttrType.Float: ("_b.float", "_b.float"),
    AttrType.Bool: ("_b.bool", "_b.bool"),
    AttrType.Type: ("_ty.TypeLike", "_ty.SomeType"),
    AttrType.Shape: ("_tf.ShapeValue", "_tf.Shape"),
    AttrType.Tensor: ("_tf.TensorValue", "_ir.Attribute"),
    AttrType.Func: ("_b.str | _tf.Func", "_tf.Func"),
}
# The parameters that every function has, and their types.
_NODE_PARAMETERS = {
    Parameter("name", Field("attribute", "name", False), False, "None"): "_b.str",
    Parameter(
        "control_inputs", Field("operand", "control_inputs", False), False, "()"
    ): "_t.Sequence[_tf.ControlInput]",
}


def print_ops(dialect: schema.Dialect) -> str:
    """The text of a module with the ops that `read` gave."""
    module = model.resolve(dialect, _OVERRIDES, strict=False)
    functions = names.Scope()
    ops = tuple(replace(op, function=functions.claim(_function_name(op))) for op in module.ops)
    return package.print_module(replace(module, ops=ops), {}, _Printer, _Annotator)


def _function_name(op: model.Op) -> str:
    # As in TensorFlow's own API, Conv2D is conv2d, and TopKV2 is top_k_v2.
    words = re.sub(r"(?<=\d)D(?![a-z])", "d", op.name.partition(".")[2])
    words = re.sub(r"(?<=[A-Z])(?=V\d)", "_", words)
    return names.identifier(names.snake(words), "op_")


def _facts(field: Field) -> dict[str, Any]:
    pairs = field.constraint.predicate[1:] if field.attribute is None else field.attribute.form[2:]
    return dict(cast("tuple[tuple[str, Any], ...]", pairs))


def _kind(attribute: schema.Attribute) -> AttrType:
    return AttrType(cast("int", attribute.form[1]))


class _Annotator(Annotator):
    def taken(self, field: Field) -> str:
        if field.attribute is None:
            return super().taken(field)
        one = _ANNOTATIONS[_kind(field.attribute)][0]
        if "is_list" in _facts(field):
            # A str is a Sequence of str, and would pass for a list of them.
            one = f"{'_ty.ListOf' if '_b.str' in one else '_t.Sequence'}[{one}]"
        return f"{one} | _tf.AttrPlaceholder | _ir.Attribute"

    def read(self, field: Field) -> str:
        if field.attribute is None:
            return super().read(field)
        one = _ANNOTATIONS[_kind(field.attribute)][1]
        read = f"_b.list[{one}]" if "is_list" in _facts(field) else one
        return read + " | None" * (field.attribute.presence == "optional")


class _Printer(OpPrinter):
    bases = "_tf"
    build_method = "_tf.Build"

    @cached_property
    def signatures(self) -> Signatures:
        """Nothing flows, since shapes are for TensorFlow to infer."""
        return Signatures(self.op, Flow(), self.module)

    def print_spec(self) -> Iterator[str]:
        yield f"{self.spec} = _tf.Spec("
        yield f"    {literal(self.op.name)},"
        yield from (f"    {self._declare(field)}," for field in self.op.fields)
        yield ")"

    def _declare(self, field: Field) -> str:
        facts, arguments = _facts(field), [literal(field.name)]
        if field.attribute is not None:
            arguments.append(f"_tf.AttrType.{_kind(field.attribute)}")
            facts |= {"required": True} if field.required else {}
        if facts.get("key") == field.name:
            del facts["key"]
        arguments += [f"{key}={literal(value)}" for key, value in facts.items()]
        kind = {"result": "Output", "operand": "Input", "attribute": "Attr"}[field.role]
        return f"_tf.{kind}({', '.join(arguments)})"

    def _describe(self, field: Field) -> str:
        facts = _facts(field)
        if field.attribute is None:
            each = "a list, each " * (field.arity == "variadic")
            return f"{'Required input' if field.required else 'Inferred output'}: {each}{field.constraint.summary}."
        details = [field.attribute.summary]
        details += [
            f"{word} {facts[key]}" for key, word in (("minimum", "at least"), ("default", "by default")) if key in facts
        ]
        details += [f"one of {', '.join(facts['allowed'])}"] if "allowed" in facts else []
        return f"{'Required' if field.required else 'Optional'} attribute `{facts['key']}`: {'; '.join(details)}."

    def print_function(self) -> Iterator[str]:
        op, parameters = self.op, self.op.parameters or ()
        types = {field.name: self.module.annotator.taken(field) for field in op.fields}
        types |= {parameter.name: annotation for parameter, annotation in _NODE_PARAMETERS.items()}
        yield self._signature((*parameters, *_NODE_PARAMETERS), Variant(types, self.signatures.returned({})))
        arguments = docstrings.entries([(each.name, self._describe(each.field)) for each in parameters])
        results = docstrings.entries([(each.name, self._describe(each)) for each in op.of("result")])
        yield docstring(
            f"Build `{op.name}`.", arguments and ["Args:", *arguments], results and ["Returns:", *results], indent=4
        )
        given = {parameter.field.name: parameter.name for parameter in parameters}
        slots = literal([Code(given[field.name]) for field in op.fields])
        yield f"    return _tf.call({self.spec}, {slots}, name, control_inputs, loc, ip)"
