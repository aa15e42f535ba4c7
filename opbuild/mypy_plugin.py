"""An optional mypy plugin, which works out shapes, words errors as the runtime does, and reports unbuilt chains.

Enable it with `plugins = opbuild.mypy_plugin` in mypy's configuration. It reads only what mypy keeps in its cache,
and imports neither the bindings nor a dialect.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from mypy import nodes
from mypy.options import Options
from mypy.plugin import FunctionContext, FunctionSigContext, MethodContext, MethodSigContext, Plugin
from mypy.types import CallableType, Instance, Type

# mypy drops its cache when this file or its version changes, and looks at no module that it imports.
from opbuild import __version__ as __version__
from opbuild._plugin import shapes, states

__all__ = ["plugin"]

_VIEW = "opbuild._api.view.View"


class _OpbuildPlugin(Plugin):
    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._unbuilt = states.Unbuilt()

    def get_function_signature_hook(self, fullname: str) -> Callable[[FunctionSigContext], CallableType] | None:
        module, _, function = fullname.rpartition(".")
        if module.startswith("opbuild.arrays."):
            return partial(shapes.function, f"arrays.{function}")
        if not (module.startswith("opbuild.rules.") or self._finds(f"{module}._OPBUILD_FORMAT")):
            return None
        dialect = module.removesuffix(".functions").rpartition(".")[2]
        return partial(shapes.function, f"{dialect.rstrip('_')}.{function.rstrip('_')}")

    def get_method_signature_hook(self, fullname: str) -> Callable[[MethodSigContext], CallableType] | None:
        owner, _, method = fullname.rpartition(".")
        return partial(_method, method) if self._derives(owner, *states.BUILDERS) else None

    def get_method_hook(self, fullname: str) -> Callable[[MethodContext | FunctionContext], Type] | None:
        owner, _, method = fullname.rpartition(".")
        starts = method in ("builder", "to_builder") and self._derives(owner, _VIEW)
        return self._unbuilt.report if starts or self._derives(owner, *states.BUILDERS) else None

    def get_function_hook(self, fullname: str) -> Callable[[FunctionContext], Type] | None:
        return self._unbuilt.report if self._derives(fullname, *states.BUILDERS) else None

    def _finds(self, fullname: str) -> nodes.SymbolNode | None:
        symbol = self.lookup_fully_qualified(fullname) if "." in fullname.lstrip(".") else None
        return symbol.node if symbol else None

    def _derives(self, fullname: str, *bases: str) -> bool:
        return isinstance(found := self._finds(fullname), nodes.TypeInfo) and any(map(found.has_base, bases))


def _method(method: str, context: MethodSigContext) -> CallableType:
    states.report_states(method, context)
    if method == "build" and isinstance(context.type, Instance):
        return shapes.build(context, context.type)
    return context.default_signature


def plugin(version: str) -> type[Plugin]:
    """The entry point that mypy calls."""
    return _OpbuildPlugin
