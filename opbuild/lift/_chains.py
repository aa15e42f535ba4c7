"""One op as a chain of builder calls."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._ops.spec import Spec
from opbuild.lift import _classes
from opbuild.lift._code import Chain, Code, call, dictionary, listed, string
from opbuild.lift._constants import Constants
from opbuild.lift._fields import Fields, Surroundings
from opbuild.lift._imports import Imports

Gives: TypeAlias = Literal["value", "optional value", "sequence"]


class Expression(NamedTuple):
    """The code that builds an op."""

    alone: Code
    """For when no result is used."""
    results: Code
    gives: Gives
    places: Sequence[Literal["present", "optional", "absent"]] = ()
    """For a sequence that has None in place of an absent result, what each member is."""


def typed(fields: Fields, imports: Imports) -> Expression:
    spec = fields.spec
    links = [f"{imports.module(spec.builder.__module__)}.{spec.builder.__name__}()", *_setters(fields)]
    return _built(links, fields.location, *_results_accessor(spec, len(fields.view.operation.results)))


def constructed(fields: Fields, imports: Imports) -> Expression:
    """An op of a dialect in Python, which has no chain."""
    spec, given = fields.spec, dict(fields.code)
    if fields.arguments.inferred and not any(field.required for field in spec.results):
        given = fields.without_results()
    for name, declared in spec.view._declared.items():
        if name not in given and (not declared.has_default or (declared.is_optional and declared.default is not None)):
            given[name] = "None"
    if discardable := fields.arguments.discardable:
        given["attributes"] = dictionary({name: each.code for name, each in discardable.items()})
    code = _classes.construction(spec.view, given | ({"loc": fields.location} if fields.location else {}), imports)
    if len(spec.results) != 1 or spec.results[0].arity == "optional":
        return Expression(code, (code, ".operation.results"), "sequence")
    return Expression(code, (code, f".{spec.results[0].name}"), "value" if spec.sole_result else "sequence")


def _setters(fields: Fields) -> Iterator[Code]:
    spec = fields.spec
    infers = fields.arguments.inferred and len(fields.view.operation.results)
    if infers and any(field.required for field in spec.results):
        yield ".infer_result()"
    code, nested = fields.without_results() if infers else fields.code, {field.name for field in spec.nested}
    yield from (call(f".{name}", each) for name, each in code.items() if name not in nested)
    for name, literal in fields.arguments.discardable.items():
        yield call(".discardable_attribute", string(name), literal.code)
    yield from (call(f".{name}", each) for name, each in code.items() if name in nested)


def untyped(
    operation: ir.Operation, properties: ir.Attribute | None, constants: Constants, around: Surroundings
) -> Expression:
    links: list[Code] = [call("opbuild.UntypedBuilder", string(operation.name))]
    if len(operation.results):
        links.append(call(".results", constants.types([result.type for result in operation.results])))
    if len(operation.operands):
        links.append(call(".operands", listed([around.value(value) for value in operation.operands])))
    if properties is not None:
        links.append(call(".properties", constants.untyped(properties).code))
    for name, attribute in bindings.attributes_of(operation).items():
        links.append(call(".attribute", string(name), constants.untyped(attribute).code))
    if len(operation.successors):
        links.append(call(".successors", listed([around.block(block) for block in operation.successors])))
    if len(operation.regions):
        links.append(call(".regions", listed([around.region(region, None, []) for region in operation.regions])))
    is_list = len(operation.results) != 1
    return _built(links, constants.location(operation.location), ".results" if is_list else ".result", is_list)


def _built(links: list[Code], location: Code | None, accessor: str, is_list: bool) -> Expression:
    links = [*links, call(".build", ("loc=", location)) if location else ".build()"]
    return Expression(Chain(links), Chain([*links, accessor]), "sequence" if is_list else "value")


def _results_accessor(spec: Spec, count: int) -> tuple[str, bool]:
    """The property of a view that gives its results, and whether that is a list."""
    may_be_none = any(each.name == "result" and each.arity == "optional" for each in spec.results)
    if count == 1 and not may_be_none and hasattr(spec.view, "result"):
        return ".result", False
    if len(spec.results) == 1 and spec.results[0].arity == "variadic":
        # On a view, `result` is never a list.
        return ".results" if spec.results[0].name == "result" else f".{spec.results[0].name}", True
    return ".operation.results", True
