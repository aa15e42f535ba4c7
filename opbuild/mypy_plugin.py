"""An optional mypy plugin, which works out shapes, words errors as the runtime does, and reports unbuilt chains.

Enable it with `plugins = opbuild.mypy_plugin` in mypy's configuration. It reads only what mypy keeps in its cache,
and imports neither the bindings nor a dialect.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar, cast

from mypy import nodes
from mypy.options import Options
from mypy.plugin import (
    AnalyzeTypeContext,
    AttributeContext,
    FunctionContext,
    FunctionSigContext,
    MethodContext,
    MethodSigContext,
    Plugin,
)
from mypy.types import CallableType, Instance, Type
from mypy.version import __version__ as _running

# mypy drops its cache when this file or its version changes, and looks at no module that it imports.
from opbuild import __version__ as __version__

_OLDEST = (1, 18, 1)
if tuple(int(number) for number in re.findall(r"\d+", _running)[:3]) < _OLDEST:
    raise ImportError(f"it needs mypy {'.'.join(map(str, _OLDEST))} or later, and this is {_running}")

from opbuild._plugin import compounds, declared, measures, messages, operators, shapes, states  # noqa: E402

if TYPE_CHECKING:
    from mypy.semanal import SemanticAnalyzer
    from mypy.typeanal import TypeAnalyser

__all__ = ["plugin"]

_FUNCTION = "opbuild._api.function.Function"
_LIBRARIES = {*sys.stdlib_module_names, "_typeshed", "mlir", "numpy", "opbuild", "typing_extensions"}
_VALUE = "mlir.ir.Value"
_COMPARISON = "opbuild.arrays._comparing._Comparison"
_Context = TypeVar("_Context", FunctionSigContext, MethodSigContext)


class _OpbuildPlugin(Plugin):
    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._unbuilt, self._messages = states.Unbuilt(), messages.Messages()

    def get_type_analyze_hook(self, fullname: str) -> Callable[[AnalyzeTypeContext], Type] | None:
        if not self._messages.is_watching and fullname.startswith(("opbuild.", "mlir.")):
            return self._start_watching
        if fullname in compounds.ANNOTATIONS:
            return partial(compounds.annotation, compounds.ANNOTATIONS[fullname])
        node = self._users(fullname)
        return partial(compounds.alias, node) if compounds.is_generic_alias(node) else None

    def get_attribute_hook(self, fullname: str) -> Callable[[AttributeContext], Type] | None:
        owner, _, name = fullname.rpartition(".")
        if name == "build" and self._derives(owner, *states.BUILDERS):
            return states.build_method
        return compounds.attribute if compounds.mentions(self._member(fullname)) else None

    def get_function_signature_hook(self, fullname: str) -> Callable[[FunctionSigContext], CallableType] | None:
        hook = self._function_signature(fullname)
        if fullname.startswith("opbuild.") or self._finds(f"{fullname.rpartition('.')[0]}._OPBUILD_FORMAT"):
            return partial(self._noting, partial(declared.of_function, fullname), hook)
        return hook

    def get_method_signature_hook(self, fullname: str) -> Callable[[MethodSigContext], CallableType] | None:
        hook, owner = self._method_signature(fullname), fullname.rpartition(".")[0]
        if isinstance(builder := self._finds(owner), nodes.TypeInfo) and self._derives(owner, *states.BUILDERS):
            return partial(self._noting, partial(declared.of_builder, builder), hook)
        if fullname == f"{_FUNCTION}.__call__":
            return lambda context: self._noting(lambda _: declared.of_call(context.context), hook, context)
        if owner == _COMPARISON:
            return lambda context: self._noting(lambda _: declared.Declared(_compared(context)), hook, context)
        return hook

    def _noting(
        self, callee: messages.Callee, hook: Callable[[_Context], CallableType] | None, context: _Context
    ) -> CallableType:
        self._messages.note(context, callee)
        return context.default_signature if hook is None else hook(context)

    def _start_watching(self, context: AnalyzeTypeContext) -> Type:
        """No hook comes sooner, and a file may misuse annotations without one call of opbuild."""
        self._messages.watch(cast("SemanticAnalyzer", cast("TypeAnalyser", context.api).api).errors)
        return context.api.analyze_type(context.type)

    def _function_signature(self, fullname: str) -> Callable[[FunctionSigContext], CallableType] | None:
        module, _, function = fullname.rpartition(".")
        if fullname == measures.SIZES:
            return operators.sizes
        if module.startswith("opbuild.arrays."):
            return partial(shapes.function, f"arrays.{function}")
        if not (module.startswith("opbuild.rules.") or self._finds(f"{module}._OPBUILD_FORMAT")):
            # A nested function has no module in its name, and can't be looked up.
            return compounds.signature if not module or compounds.mentions(self._users(fullname)) else None
        dialect = module.removesuffix(".functions").rpartition(".")[2]
        return partial(shapes.function, f"{dialect.rstrip('_')}.{function.rstrip('_')}")

    def _method_signature(self, fullname: str) -> Callable[[MethodSigContext], CallableType] | None:
        owner, _, method = fullname.rpartition(".")
        if method in operators.METHODS and self._derives(owner, _VALUE):
            return operators.Method(method)
        if owner == _COMPARISON:
            return _comparison
        if self._derives(owner, *states.BUILDERS):
            return partial(_method, method)
        return compounds.signature if compounds.mentions(self._member(fullname)) else None

    def get_method_hook(self, fullname: str) -> Callable[[MethodContext], Type] | None:
        if fullname in operators.POWERS:
            return operators.power
        owner, _, method = fullname.rpartition(".")
        starts = method in ("builder", "to_builder") and self._derives(owner, states.VIEW)
        return self._unbuilt.report if starts or self._derives(owner, *states.BUILDERS) else None

    def get_function_hook(self, fullname: str) -> Callable[[FunctionContext], Type] | None:
        return self._unbuilt.report if self._derives(fullname, *states.BUILDERS) else None

    def _finds(self, fullname: str) -> nodes.SymbolNode | None:
        symbol = self.lookup_fully_qualified(fullname) if "." in fullname.lstrip(".") else None
        return symbol.node if symbol else None

    def _users(self, fullname: str) -> nodes.SymbolNode | None:
        """A definition that may have a `Sum` or a `Product` in it. mypy asks about every name that it meets."""
        return None if fullname.partition(".")[0] in _LIBRARIES else self._finds(fullname)

    def _member(self, fullname: str) -> nodes.SymbolNode | None:
        owner, _, name = fullname.rpartition(".")
        symbol = found.get(name) if isinstance(found := self._users(owner), nodes.TypeInfo) else None
        return symbol.node if symbol else None

    def _derives(self, fullname: str, *bases: str) -> bool:
        return isinstance(found := self._finds(fullname), nodes.TypeInfo) and any(map(found.has_base, bases))


def _method(method: str, context: MethodSigContext) -> CallableType:
    states.report_states(method, context)
    if method == "build" and isinstance(context.type, Instance):
        return shapes.build(context, context.type)
    return context.default_signature


def _comparison(context: MethodSigContext) -> CallableType:
    return shapes.function(_compared(context), context)


def _compared(context: MethodSigContext) -> str:
    callee = getattr(context.context, "callee", None)
    return f"arrays.{callee.fullname.rpartition('.')[2] if isinstance(callee, nodes.RefExpr) else ''}"


def plugin(version: str) -> type[Plugin]:
    """The entry point that mypy calls."""
    return _OpbuildPlugin
