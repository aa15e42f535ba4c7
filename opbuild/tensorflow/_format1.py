"""What generated TensorFlow ops may use besides their format's own names. These keep their meaning for good."""

from __future__ import annotations

from typing import Any, Protocol, TypeVar

from opbuild._attr_type import AttrType
from opbuild._host.bindings import ir
from opbuild.tensorflow._attributes import AttrPlaceholder, Func, Shape, ShapeValue, TensorValue
from opbuild.tensorflow._graph import ControlInput, Scope
from opbuild.tensorflow._nodes import Builder, call
from opbuild.tensorflow._nodes import Node as View
from opbuild.tensorflow._nodes import ValueNode as ValueView
from opbuild.tensorflow._op_def import Attr, Input, Output, Spec

_View_co = TypeVar("_View_co", covariant=True)


class Build(Protocol[_View_co]):
    def __call__(
        self, scope: Scope | None = None, *, loc: ir.Location | None = None, ip: ir.InsertionPoint | None = None
    ) -> _View_co:
        """Add the node to the graph, in the given scope or else the one in force."""


def build(
    self: Builder, scope: Scope | None = None, *, loc: ir.Location | None = None, ip: ir.InsertionPoint | None = None
) -> View:
    """Add the node to the graph, in the given scope or else the one in force."""
    return self._build_in(scope, loc, ip)


BUILD_OP: Any = build

__all__ = [
    "BUILD_OP",
    "Attr",
    "AttrPlaceholder",
    "AttrType",
    "Build",
    "Builder",
    "ControlInput",
    "Func",
    "Input",
    "Output",
    "Scope",
    "Shape",
    "ShapeValue",
    "Spec",
    "TensorValue",
    "ValueView",
    "View",
    "call",
]
