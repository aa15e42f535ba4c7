"""What a generated module declares of an op. mypy's cache lacks it, so it is read from the source, to word an error."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mypy import nodes

from opbuild._plugin.states import op_of

_DIALECTS = Path(__file__).parents[1] / "dialects"


@dataclass(frozen=True)
class Declared:
    name: str
    constraints: dict[str, str] = field(default_factory=dict)
    """By operand and result, ODS's words for the types that it may have."""


def of_function(fullname: str, modules: Mapping[str, nodes.MypyFile]) -> Declared:
    """A generated or a hand-written function's op. Any other function of opbuild goes by its public name."""
    module, _, function = fullname.rpartition(".")
    package = next(iter(module.split(".")[1:]), "_")
    if module.startswith("opbuild.rules."):
        found = _read(_DIALECTS / f"{module.split('.')[2]}.py", function=function)
    else:
        found = _read(modules[module].path, function=function) if module in modules else None
    return found or Declared(function if package.startswith("_") else f"{package}.{function}")


def of_builder(builder: nodes.TypeInfo, modules: Mapping[str, nodes.MypyFile]) -> Declared:
    return _read(modules[builder.module_name].path, op=op_of(builder)) or Declared(op_of(builder))


def of_call(call: nodes.Context) -> Declared:
    """For a call of a function under `@opbuild.function`."""
    return Declared(f"func.call of {getattr(getattr(call, 'callee', None), 'name', 'a function')}")


def _read(path: str | Path, *, function: str | None = None, op: str | None = None) -> Declared | None:
    """The op that has this function, or this name."""
    try:
        source = Path(path).read_text(encoding="utf-8")
    except (OSError, UnicodeError):
        return None
    head = rf"_op_{function} = \w+\.Spec\(\n" if function else rf'_op_\w+ = \w+\.Spec\(\n +"{re.escape(op or "")}",\n'
    if (spec := _call(source, rf"{head}(?:    .*\n)*\)")) is None:
        return None
    constraints = {}
    for each in spec.args[1:]:
        match each:
            case ast.Call(args=[ast.Constant(str(name)), ast.Name(variable), *_]):
                if constraint := _call(source, rf"{variable} = \w+\.Constraint\(.*"):
                    constraints[name] = str(ast.literal_eval(constraint.args[0])).strip()
    return Declared(ast.literal_eval(spec.args[0]), constraints)


def _call(source: str, assignment: str) -> ast.Call | None:
    found = re.search(f"^{assignment}", source, re.MULTILINE)
    try:
        statements = ast.parse(found[0]).body if found else []
    except SyntaxError:  # A formatter may have wrapped it.
        return None
    match statements:
        case [ast.Assign(value=ast.Call(args=[ast.Constant(), *_]) as call)]:
            return call
    return None
