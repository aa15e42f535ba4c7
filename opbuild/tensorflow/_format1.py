"""What generated TensorFlow ops of format 1 may use besides `opbuild._format1`. These keep their meaning for good."""

from opbuild._attr_type import AttrType
from opbuild.tensorflow._attributes import AttrPlaceholder, Func, Shape, ShapeValue, TensorValue
from opbuild.tensorflow._graph import ControlInput, Scope
from opbuild.tensorflow._nodes import Builder, call
from opbuild.tensorflow._nodes import Node as View
from opbuild.tensorflow._nodes import ValueNode as ValueView
from opbuild.tensorflow._op_def import Attr, Input, Output, Spec

__all__ = [
    "Attr",
    "AttrPlaceholder",
    "AttrType",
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
