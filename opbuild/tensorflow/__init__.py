"""TensorFlow graphs, as MLIR's `tfg` dialect. The builders are in `opbuild.tensorflow.ops`."""

from opbuild._attr_type import AttrType
from opbuild.tensorflow._attributes import AttrPlaceholder, Func, Shape
from opbuild.tensorflow._graph import Scope, graph
from opbuild.tensorflow._graph_def import to_graph_def
from opbuild.tensorflow._nodes import AttrSchema, Node

__all__ = ["AttrPlaceholder", "AttrSchema", "AttrType", "Func", "Node", "Scope", "Shape", "graph", "to_graph_def"]
