"""Spells an annotation in names that a user knows, in place of opbuild's private aliases and type variables."""

from __future__ import annotations

import ast
import builtins
import inspect
import typing
from collections.abc import Iterator
from types import NoneType, UnionType
from typing import Any, cast

_KINDS = ("Tensor", "MemRef", "Vector", "Index", "Integer", "Float")
_NUMPY = {"NumPyInteger": "int", "NumPyNumber": "float"}
_CALLABLE = "Callable[..., Yield] | Region"
# The runtime's own aliases, cut down to what a user would pass. At run time several of them are one class.
_NAMES = {
    **{f"{kind}Value": f"{kind}Value" for kind in _KINDS},
    **dict.fromkeys(("Body", "Body1", "Body2", "LoopBody", "NoParameters"), _CALLABLE),
    **dict.fromkeys(("TypeLike", "Stated", "Annotation", "ElementType", "TypeOf", "SomeType"), "ir.Type"),
    **dict.fromkeys(
        ("TypedValue", "ElementsValue"), "ir.Attribute | bool | int | float | complex | list | numpy.ndarray"
    ),
    **dict.fromkeys(("IndexLike", "Size"), "int | IndexValue"),
    "AffineMapLike": "ir.AffineMap | ir.Attribute | Callable",
    "AnyAttribute": "ir.Attribute | ir.Type | bool | int | float | str | list | dict | numpy.ndarray",
    "ArrayLike": "numpy.ndarray",
    "AttributeOf": "ir.Attribute",
    "Attributes": "Mapping",
    "IntElementsValue": "ir.Attribute | int | list | numpy.ndarray",
    "Integer": "int",
    "ListOf": "list",
    "Member": "Operand",
    "Number": "float",
    "OneCarried": "ir.Value",
}
# The generics whose first parameter is a value's kinds, and what each is called when that leaves them open.
_VALUES = {"Value": "ir.Value"} | dict.fromkeys(("Operand", "Container", "Comparand"), "Operand")
# The generics that take a whole value, by its place among their parameters.
_WHOLE = {"Source": 0, "FirstSource": 1, "Both": 0}


def spell(annotation: object, function: object) -> str:
    """One of a function's annotations, which is the text of its source."""
    return _Speller(cast("Any", function).__globals__).text(str(annotation))


class _Speller:
    def __init__(self, names: dict[str, Any]) -> None:
        # Not before now, since other commands run without the bindings.
        from opbuild._format3 import typing as runtime

        self._names, self._runtime = {"_ty": runtime, "_ir": runtime.ir} | names, vars(runtime)
        self._is_older = names.get("_OPBUILD_FORMAT", 3) < 3

    def text(self, source: str) -> str:
        return self._union(self._node(ast.parse(source.strip(), mode="eval").body))

    def _union(self, members: Iterator[str]) -> str:
        spelt = [each for each in dict.fromkeys(members) if each != "Any"] or ["Any"]
        return " | ".join(sorted(spelt, key="None".__eq__))

    def _node(self, node: ast.expr) -> Iterator[str]:
        if isinstance(node, ast.BinOp):
            yield from self._node(node.left)
            yield from self._node(node.right)
        elif isinstance(node, ast.Subscript):
            name = _last_name(node.value)
            arguments = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
            if name in _VALUES or (name == "Source" and self._is_older):
                yield from self._of_kinds(self._evaluate(arguments[0]), _VALUES.get(name, "Operand"))
            elif name in _WHOLE:
                yield from (
                    "Operand" if each in ("Any", "ir.Value") else each for each in self._node(arguments[_WHOLE[name]])
                )
            elif name in _NAMES and name != "ListOf":
                yield from _NAMES[name].split(" | ")
            else:
                inner = ", ".join(self._union(self._node(each)) for each in arguments) or "()"
                yield f"{'Sequence' if name == 'Mixed' else _NAMES.get(name, name)}[{inner}]"
        elif isinstance(node, ast.Name | ast.Attribute):
            name = _last_name(node)
            known = _NAMES.get(name) or _VALUES.get(name)
            yield from known.split(" | ") if known else self._object(self._evaluate(node), name)
        else:
            yield ast.unparse(node).replace("'", '"')

    def _of_kinds(self, kinds: object, anything: str) -> list[str]:
        """The values of some kinds, by their public names. Other types have none, so with them it is any value."""
        classes = _members(self._resolved(getattr(kinds, "__bound__", kinds)))
        named = {f"{kind}Value": _members(self._runtime[f"{kind}Kind"]) for kind in _KINDS}
        spelt = [name for name, members in named.items() if members <= classes]
        return spelt if classes == {each for name in spelt for each in named[name]} else [anything]

    def _resolved(self, thing: object) -> object:
        """What an alias or a bound in quotes stands for."""
        text = getattr(thing, "__forward_arg__", thing)
        return self._evaluate(ast.parse(text, mode="eval").body) if isinstance(text, str) else thing

    def _evaluate(self, node: ast.expr) -> Any:
        if isinstance(node, ast.BinOp):
            return self._evaluate(node.left) | self._evaluate(node.right)
        if isinstance(node, ast.Attribute):
            return getattr(self._evaluate(node.value), node.attr)
        return self._names.get(name := _last_name(node), getattr(builtins, name, None))

    def _object(self, thing: object, name: str = "") -> Iterator[str]:
        """What an alias or a type variable stands for."""
        origin, arguments = typing.get_origin(thing), typing.get_args(thing)
        ir, known = self._runtime["ir"], (key for key in _NAMES if key in self._runtime and self._runtime[key] == thing)
        if thing is ir.Value:
            yield "ir.Value"
        elif key := next(known, None):
            yield from _NAMES[key].split(" | ")
        elif isinstance(thing, typing.TypeVar):
            yield from self._object(getattr(thing, "__bound__", None) or Any)
        elif isinstance(thing, str | typing.ForwardRef):
            yield from self._node(ast.parse(getattr(thing, "__forward_arg__", str(thing)), mode="eval").body)
        elif origin in (UnionType, typing.Union):
            for each in arguments:
                yield from self._object(each)
        elif origin in (self._runtime["Operand"], self._runtime["Container"]):
            yield from self._of_kinds(arguments[0], "Operand")
        elif origin is type:
            yield "ir.Type"
        elif origin is not None:
            inner = ", ".join(self._union(self._object(each)) for each in arguments if not isinstance(each, list))
            yield "Callable" if origin.__name__ == "Callable" else f"{origin.__name__}[{inner}]"
        elif inspect.isclass(thing):
            prefix = "ir." * (getattr(ir, thing.__name__, None) is thing)
            yield "None" if thing is NoneType else _NUMPY.get(thing.__name__) or f"{prefix}{name or thing.__name__}"
        else:
            yield "..." if thing is ... else name or str(thing)


def _last_name(node: ast.expr) -> str:
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def _members(union: object) -> set[object]:
    return set(typing.get_args(union) or [union])
