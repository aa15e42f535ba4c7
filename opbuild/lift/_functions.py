"""One op as a call of its function, and a `func.func` as a function under `@opbuild.function`."""

from __future__ import annotations

import inspect
from contextlib import suppress
from functools import cache
from typing import Literal

from opbuild._build import regions
from opbuild._errors import BuildError
from opbuild._host import bindings, structure
from opbuild._host.bindings import ir
from opbuild._ops import rules
from opbuild._ops.fields import Field
from opbuild._ops.functions import entry_of, function_of
from opbuild._ops.spec import Spec
from opbuild._ops.values import Region
from opbuild._queries.symbols import signature_of
from opbuild.lift._chains import Expression
from opbuild.lift._code import Code, Group, call, dictionary, string
from opbuild.lift._constants import Constants
from opbuild.lift._fields import NO_BLOCKS, Fields
from opbuild.lift._imports import Imports
from opbuild.lift._short_forms import SHORT_FORMS, Form

_DISCARDABLE = "<discardable>"


def called(fields: Fields, imports: Imports, constants: Constants) -> Expression | None:
    """None if the op's function can't say all that the op has."""
    spec = fields.spec
    if fields.arguments.refusal:
        return None
    given = fields.without_results() if _results_follow(fields) else dict(fields.code)
    if function_of(spec).__module__ != spec.builder.__module__:
        form = Form(fields, given, constants)
        if spec.name not in SHORT_FORMS or SHORT_FORMS[spec.name](form) is False:
            return None
    if fields.arguments.discardable:
        given[_DISCARDABLE] = dictionary({name: each.code for name, each in fields.arguments.discardable.items()})
    if fields.location:
        given["loc"] = fields.location
    if (arguments := _bind(spec, given, fields.arguments.supplied)) is None:
        return None
    code = call(f"{imports.module(spec.builder.__module__)}.{entry_of(spec).function}", *arguments)
    if spec.has_gaps:
        return Expression(code, code, "sequence", [_place(fields, field) for field in spec.results])
    is_optional = len(spec.results) == 1 and spec.results[0].arity == "optional"
    return Expression(code, code, "sequence" if spec.gives_tuple else "optional value" if is_optional else "value")


def _place(fields: Fields, result: Field) -> Literal["present", "optional", "absent"]:
    return "present" if result.arity == "single" else "optional" if fields.view._members(result) else "absent"


def _results_follow(fields: Fields) -> bool:
    """Whether the function needs no result types."""
    spec, operation = fields.spec, fields.view.operation
    if (rule := rules.of(spec).results_from_body) is None:
        return fields.arguments.inferred
    with suppress(BuildError):
        yielded = regions.yielded_types(operation.regions[0], spec.regions[0].terminator)
        return list(rule(yielded)) == [each.type for each in operation.results]
    return False


def _bind(spec: Spec, given: dict[str, Code], supplied: frozenset[str]) -> list[Code] | None:
    """The arguments of the function, by position for as long as none is left out."""
    arguments: list[Code] = []
    by_position = True
    for name, parameter in _parameters(spec):
        code = given.pop(name, None)
        if code is None and parameter.default is parameter.empty:
            return None
        if code is None or _is_default(code, parameter.default) or (name in supplied and parameter.default is None):
            by_position = False
        elif by_position and parameter.kind is not parameter.KEYWORD_ONLY:
            arguments.append(code)
        else:
            arguments.append((f"{parameter.name}=", code))
    return None if given else arguments


@cache
def _parameters(spec: Spec) -> list[tuple[str, inspect.Parameter]]:
    """Each parameter of an op's function, with the name of what it takes."""
    renamed = dict(entry_of(spec).renamed)
    if "attributes" not in (*spec.by_name, *renamed):
        renamed["attributes"] = _DISCARDABLE
    return [(renamed.get(name, name), each) for name, each in inspect.signature(function_of(spec)).parameters.items()]


def _is_default(code: Code, default: object) -> bool:
    if isinstance(default, Region):
        return code == NO_BLOCKS
    return default == () and isinstance(code, Group) and code.opening == "[" and not code.items


def can_decorate(operation: ir.Operation) -> bool:
    """Whether an op is one that `@opbuild.function` can build, which takes the result types from a `func.return`."""
    if operation.name != "func.func" or not operation.context.is_registered_operation(operation.name):
        return False
    blocks = list(operation.regions[0])
    if not blocks or not (symbol := ir.StringAttr(operation.attributes["sym_name"]).value_bytes):
        return False
    if symbol.decode(errors="replace").encode() != symbol:
        return False
    returns = any(last is not None and last.name == "func.return" for last in map(structure.last_of, blocks))
    return returns or not len(signature_of(operation).results)


def decorator(function: ir.Operation, name: str, constants: Constants) -> Code:
    """The decorator for a `func.func` whose Python function has this name."""
    arguments = [constants.type(each) for each in signature_of(function).inputs]
    attributes = bindings.attributes_of(function)
    del attributes["function_type"]
    if (symbol := ir.StringAttr(attributes.pop("sym_name")).value) != name:
        arguments.append(f"name={string(symbol)}")
    if (visibility := attributes.pop("sym_visibility", None)) is not None:
        arguments.append(f"visibility={visibility}")
    if attributes:
        arguments.append(
            ("attributes=", dictionary({key: constants.untyped(each).code for key, each in attributes.items()}))
        )
    if location := constants.location(function.location):
        arguments.append(("loc=", location))
    return call("opbuild.function", *arguments)
