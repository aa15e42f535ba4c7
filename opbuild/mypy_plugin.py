"""An optional mypy plugin, which works out shapes, words errors as the runtime does, and reports unbuilt chains.

Enable it with `plugins = opbuild.mypy_plugin` in mypy's configuration. It reads only what mypy keeps in its cache,
and imports neither the bindings nor a dialect.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial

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

# mypy drops its cache when this file or its version changes, and looks at no module that it imports.
from opbuild import __version__ as __version__
from opbuild._plugin import compounds, measures, operators, shapes, states

__all__ = ["plugin"]

_VIEW = "opbuild._api.view.View"
_LIBRARIES = {*sys.stdlib_module_names, "_typeshed", "mlir", "numpy", "opbuild", "typing_extensions"}
_VALUE = "mlir.ir.Value"
_COMPARISON = "opbuild.arrays._comparing._Comparison"


class _OpbuildPlugin(Plugin):
    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._unbuilt = states.Unbuilt()

    def get_type_analyze_hook(self, fullname: str) -> Callable[[AnalyzeTypeContext], Type] | None:
        if fullname in compounds.ANNOTATIONS:
            return partial(compounds.annotation, compounds.ANNOTATIONS[fullname])
        node = self._users(fullname)
        return partial(compounds.alias, node) if compounds.is_generic_alias(node) else None

    def get_attribute_hook(self, fullname: str) -> Callable[[AttributeContext], Type] | None:
        return compounds.attribute if compounds.mentions(self._member(fullname)) else None

    def get_function_signature_hook(self, fullname: str) -> Callable[[FunctionSigContext], CallableType] | None:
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

    def get_method_signature_hook(self, fullname: str) -> Callable[[MethodSigContext], CallableType] | None:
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
        starts = method in ("builder", "to_builder") and self._derives(owner, _VIEW)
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
    callee = getattr(context.context, "callee", None)
    name = callee.fullname.rpartition(".")[2] if isinstance(callee, nodes.RefExpr) else ""
    return shapes.function(f"arrays.{name}", context)


def plugin(version: str) -> type[Plugin]:
    """The entry point that mypy calls."""
    return _OpbuildPlugin
