"""`graph` and `Scope`: where nodes go, and the names, devices and control inputs that they get there."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Self, TypeAlias

from opbuild._api.module import module
from opbuild._build.caches import caches_of
from opbuild._build.site import Site, entering, site_at
from opbuild._errors import BuildError, Mismatch, blame, expects
from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._host.managers import contextmanager
from opbuild._ops.values import Handle, as_sequence, wrong
from opbuild.tensorflow._dtypes import CONTROL
from opbuild.tensorflow._op_def import NAME

GRAPH = "tfg.graph"
# The GraphDef version of TensorFlow 2.22. Any TensorFlow reads it, since no consumer is excluded.
_VERSION = "#tf_type.version<producer = 2474, min_consumer = 0>"

_NODE_NAME = re.compile(r"[A-Za-z0-9.][A-Za-z0-9_./>-]*")
_DEVICE_NAME = re.compile(
    r"(/(job:([a-z]\w*|\*)|(replica|task|cpu|CPU|gpu|GPU):(\d{1,9}|\*)|device:([A-Za-z]\w*|\*)(:(\d{1,9}|\*))?))*",
    re.ASCII,
)

ControlInput: TypeAlias = Handle | ir.Operation | ir.OpView | ir.Value


class _Names:
    """Hands out distinct names as TensorFlow does: "x", "x_1", "x_2"."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._counts = dict.fromkeys(taken, 0)

    def claim(self, wanted: str) -> str:
        name = wanted
        while name in self._counts:
            self._counts[wanted] += 1
            name = f"{wanted}_{self._counts[wanted]}"
        self._counts[name] = 0
        return name


class _Graph:
    def __init__(self, block: ir.Block, keep: object) -> None:
        self.block, self.keep = block, keep
        named = [each.attributes[NAME] for each in block if NAME in each.attributes]
        self.nodes = _Names(name.value for name in named if isinstance(name, ir.StringAttr))
        self.scopes = _Names()


# The graphs whose `with` has not ended. Of any other, the names are read anew for each node.
_open: list[_Graph] = []
_entered: ContextVar[tuple[Scope, ...]] = ContextVar("scopes", default=())


def graph(*, loc: ir.Location | None = None) -> AbstractContextManager[ir.Module]:
    """Make a Module that holds one TensorFlow graph, and build into the graph for the length of the `with`.

    The Module is in the active Context or else a new one, which is set to allow unregistered dialects.
    """
    # Called here, `module` finds the caller's line, which it wouldn't inside the generator.
    return _graph(module(loc=loc))


@contextmanager
def _graph(opening: AbstractContextManager[ir.Module]) -> Iterator[ir.Module]:
    with opening as made:
        made.context.allow_unregistered_dialects = True
        attributes = {"version": ir.Attribute.parse(_VERSION)}
        operation = bindings.create(GRAPH, [], [], attributes, None, 1, made.operation.location, None, False)
        state = _Graph(operation.regions[0].blocks.append(), made)
        _open.append(state)
        try:
            with entering(Site(ir.InsertionPoint(state.block), caches_of(made.context), made)):
                yield made
        finally:
            _open.remove(state)


class Scope:
    """Gives nodes their names' prefix, their device and their control inputs, in a `with` or through `build(scope)`.

    `Scope()` is the scope in force in the graph that is being built. A scope is immutable: its methods give new ones.
    """

    __slots__ = ("_control_inputs", "_device", "_graph", "_op_name", "_prefix")

    _graph: _Graph
    _prefix: str
    _op_name: str | None
    _device: str
    _control_inputs: tuple[ir.Value, ...]

    def __init__(self) -> None:
        current = scope_at(None, None, "Scope")
        for name in self.__slots__:
            setattr(self, name, getattr(current, name))

    def __repr__(self) -> str:
        return f"<Scope {self._prefix!r}{f' on {self._device}' if self._device else ''}>"

    def __enter__(self) -> Self:
        scope_at(self, None, "Scope")
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *failure: object) -> None:
        _entered.set(_entered.get()[:-1])

    def new_sub_scope(self, name: str) -> Scope:
        """A scope whose nodes are named "name/...". A second one of the same name gives "name_1/..."."""
        with blame("Scope.new_sub_scope: name"):
            wanted = self._prefix + node_name(name)
        scope = copy.copy(self)
        scope._prefix, scope._op_name = f"{self._graph.scopes.claim(wanted)}/", None
        return scope

    def with_op_name(self, name: str) -> Scope:
        """A scope whose nodes are named `name`, rather than after their ops."""
        scope = copy.copy(self)
        with blame("Scope.with_op_name: name"):
            scope._op_name = node_name(name)
        return scope

    def with_device(self, device: str) -> Scope:
        """A scope whose nodes are placed on a device, such as "/device:CPU:0". With "", TensorFlow chooses."""
        if not isinstance(device, str) or not _DEVICE_NAME.fullmatch(device):
            raise BuildError(f"Scope.with_device: device {expects('a name such as /device:CPU:0', device)}")
        scope = copy.copy(self)
        scope._device = device
        return scope

    def with_control_dependencies(self, ops: Sequence[ControlInput]) -> Scope:
        """A scope whose nodes run after these ops, and after those that this scope's nodes wait for."""
        scope = copy.copy(self)
        with blame("Scope.with_control_dependencies: ops"):
            scope._control_inputs += controls_of(ops)
        return scope

    def with_no_control_dependencies(self) -> Scope:
        """A scope whose nodes have only the control inputs that they are given."""
        scope = copy.copy(self)
        scope._control_inputs = ()
        return scope


def scope_at(scope: object, ip: ir.InsertionPoint | None, subject: str) -> Scope:
    """The given scope, else the innermost that was entered for the graph at the insertion point, else its root."""
    site = None if (ip or bindings.active_insertion_point()) is None else site_at(ip, subject)
    if site is None or site.block.owner.operation.name != GRAPH:
        raise BuildError(f"{subject}: needs a graph: build inside `with opbuild.tensorflow.graph():`")
    if scope is None:
        scope = next((each for each in reversed(_entered.get()) if each._graph.block == site.block), None)
    # A copy, since another thread's graph may end meanwhile.
    state = next((each for each in _open.copy() if each.block == site.block), None) or _Graph(site.block, site)
    if scope is None:
        root = object.__new__(Scope)
        root._graph, root._prefix, root._op_name, root._device, root._control_inputs = state, "", None, "", ()
        return root
    if not isinstance(scope, Scope):
        raise BuildError(f"{subject}: scope {wrong('a Scope', scope)}")
    if scope._graph.block != site.block:
        raise BuildError(f"{subject}: the scope belongs to another graph")
    scope._graph.nodes = state.nodes
    return scope


def node_name(name: object) -> str:
    if not isinstance(name, str) or not _NODE_NAME.fullmatch(name):
        raise expects("a name of letters, digits and _./>- that starts with a letter, a digit or a dot", name)
    return name


def control_of(op: object) -> ir.Value:
    """The control result of a node, given the node or one of its outputs."""
    owner = op.owner if isinstance(op, ir.Value) else op
    if not isinstance(owner, Handle | ir.Operation | ir.OpView):
        raise wrong("a TensorFlow op or one of its outputs", op)
    results = list(owner.operation.results)
    if not results or str(results[-1].type) != CONTROL:
        raise Mismatch(f"expects a TensorFlow op or one of its outputs, got {owner.operation.name}")
    return results[-1]


def controls_of(ops: object) -> tuple[ir.Value, ...]:
    return tuple(map(control_of, as_sequence(ops, "a list of TensorFlow ops")))
