"""Reads the stubs, and tells whether an object is of a type that they spell."""

import ast
import collections.abc
import contextlib
import importlib
from dataclasses import dataclass
from pathlib import Path

import pytest

from opbuild._host import bindings

STUBS = Path(__file__).resolve().parents[2] / "stubs"
MODULES = ("ir", "passmanager", "rewrite", "execution_engine")
VERSION = bindings.version()[0]
# Members that only tell a checker a value's element and shape. tests/static covers them.
FOR_CHECKERS = ("_parts", "_itself", "_precision", "_value", "_element", "__get__")

upstream_only = pytest.mark.skipif(
    bindings.NAME != "mlir" or VERSION not in (19, 22), reason="the stubs describe upstream's bindings, 19 and 22"
)


@dataclass(frozen=True)
class Declaration:
    """A class, or one overload of a function, a property or a variable."""

    module: str
    name: str
    node: ast.AST
    only_22: bool
    only_19: bool = False

    @property
    def decorators(self):
        return {ast.unparse(decorator) for decorator in getattr(self.node, "decorator_list", ())}


def _declarations(module, body, lines, only_22=False):
    for node in body:
        if any("the values that opbuild hands out" in line for line in _comment_above(node, lines)):
            return
        only_22 = only_22 or any("The rest of the class is 22 only" in line for line in _comment_above(node, lines))
        if isinstance(node, ast.ClassDef):
            yield Declaration(module, node.name, node, lines[node.lineno - 1].endswith("# 22 only"))
        elif isinstance(node, ast.FunctionDef | ast.AnnAssign):
            name = node.name if isinstance(node, ast.FunctionDef) else node.target.id
            if name in FOR_CHECKERS or (
                isinstance(node, ast.AnnAssign) and ast.unparse(node.annotation) == "TypeAlias"
            ):
                continue
            last = lines[node.end_lineno - 1]
            yield Declaration(module, name, node, only_22 or last.endswith(" 22 only"), last.endswith(" 19 only"))


def _comment_above(node, lines):
    first = min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])
    return lines[first - 2 : first - 1]


CLASSES, FUNCTIONS, MEMBERS = {}, [], {}
for _module in MODULES:
    _text = (STUBS / "mlir" / f"{_module}.pyi").read_text()
    for _top in _declarations(_module, ast.parse(_text).body, _text.splitlines()):
        if isinstance(_top.node, ast.ClassDef):
            CLASSES[_top.name] = _top
            MEMBERS[_top.name] = list(_declarations(_module, _top.node.body, _text.splitlines()))
        else:
            FUNCTIONS.append(_top)

# These show a checker members that only some of the real classes have.
OF_SUBCLASSES = {name: MEMBERS.pop(CLASSES.pop(name).name) for name in list(CLASSES) if name.startswith("_Of")}


def real(declaration):
    """The bindings' own class or function."""
    return getattr(importlib.import_module(f"mlir.{declaration.module}"), declaration.name)


def ancestry(name):
    """The class and all its stubbed bases, nearest first, each with the type argument that it is given."""
    yield name, None
    for base in CLASSES[name].node.bases:
        origin, argument = (base.value, base.slice) if isinstance(base, ast.Subscript) else (base, None)
        if ast.unparse(origin) in CLASSES:
            for ancestor, inner in ancestry(origin.id):
                yield ancestor, inner or argument


_PLAIN = {
    **{kind.__name__: kind for kind in (bool, bytes, dict, float, list, memoryview, object, str, tuple, type)},
    **{name: getattr(collections.abc, name) for name in ("Callable", "Iterator", "Sequence")},
    "AbstractContextManager": contextlib.AbstractContextManager,
    "Any": object,
    "_F": collections.abc.Callable,
}


def conforms(thing, annotation, variables):
    """Whether `thing` is an `annotation`. `variables` gives `Self` and `_T` as annotations."""
    match annotation:
        case ast.Constant(None):
            return thing is None
        case ast.BinOp(left=left, right=right):
            return conforms(thing, left, variables) or conforms(thing, right, variables)
        case ast.Name(name) if name in variables:
            return conforms(thing, variables[name], variables)
        case ast.Name("Signedness"):
            return isinstance(thing, real(CLASSES["IntegerType"]).Signedness)
        case ast.Name("_SomeType") | ast.Subscript(ast.Name("_TypeOfValue")):
            return isinstance(thing, real(CLASSES["Type"]))
        case ast.Name("int"):
            return type(thing) is int
        case ast.Name(name):
            return isinstance(thing, _PLAIN.get(name) or real(CLASSES[name]))
        case ast.Subscript(ast.Name("ClassVar"), inner):
            return conforms(thing, inner, variables)
        case ast.Subscript(ast.Name("tuple"), ast.Tuple([item, ast.Constant()])):
            return isinstance(thing, tuple) and _all_conform(thing, item, variables)
        case ast.Subscript(ast.Name("tuple"), ast.Tuple(items)):
            pairs = zip(thing, items, strict=True)
            return isinstance(thing, tuple) and all(conforms(part, item, variables) for part, item in pairs)
        case ast.Subscript(ast.Name("list" | "Iterator") as origin, item):
            return conforms(thing, origin, variables) and _all_conform(thing, item, variables)
        case ast.Subscript(origin):
            return conforms(thing, origin, variables)
    raise NotImplementedError(ast.unparse(annotation))


def _all_conform(things, annotation, variables):
    # An empty collection would conform to anything, so it doesn't count.
    return {conforms(thing, annotation, variables) for thing in things} == {True}
