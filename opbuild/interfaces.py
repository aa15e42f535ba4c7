"""Views of what many ops have in common, so that a pass needs no list of their classes.

Each class works wherever a view class does: in `walk`, `producer`, `isinstance`, `match` and a pattern's annotation.
"""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from opbuild._api.reading import AnyOperation, operation_of
from opbuild._api.view import View, interface_classes
from opbuild._errors import BuildError, blame
from opbuild._host import structure
from opbuild._host.bindings import ir
from opbuild._ops.registry import traits_of
from opbuild._ops.results import hand_out
from opbuild._ops.spec import Spec
from opbuild._queries import flow, roles
from opbuild._queries.roles import Computed

if TYPE_CHECKING:
    from opbuild.dialects.linalg import IteratorType

__all__ = ["Branch", "Call", "Callee", "Computed", "Edge", "Interface", "Loop", "Structured", "unknown"]


class _ByInterface(type):
    def __instancecheck__(cls, thing: object) -> bool:
        if cls in interface_classes and isinstance(thing, View):
            return cls._class_for(thing._operation.name) is not None  # type: ignore[attr-defined]  # each has it
        return super().__instancecheck__(thing)


class Interface(View, metaclass=_ByInterface):
    """The base of the classes here. Such a view is also an instance of its op's own view class."""

    __slots__ = ()

    _role: ClassVar[type[roles.Role]]
    _trait: ClassVar[str]
    """What ODS gives an op that declares the interface."""

    def __init_subclass__(cls) -> None:
        # The classes that `_joined` makes are no new kinds of op, so the op's own bases aren't told of them.
        if "_role" in vars(cls):
            interface_classes.append(cls)

    def __new__(cls, operation: AnyOperation | None = None) -> Self:
        if operation is None:
            return object.__new__(cls)
        if (found := cls.of(operation)) is None:
            raise BuildError(f"{cls.__name__} expects an op of that interface, got {operation.operation.name}")
        return found

    def __init__(self, operation: AnyOperation) -> None:
        """The view of an op that must have this interface."""

    @classmethod
    def of(cls, op: AnyOperation) -> Self | None:
        """The view of an op through this interface. None if it lacks that, or if opbuild can't read it."""
        with blame(f"{cls.__name__}.of: op"):
            operation = operation_of(op)
        kind = cls._class_for(operation.name)
        return None if kind is None else kind._of(operation, op)

    @classmethod
    def _class_for(cls, name: str) -> type[Self] | None:
        spec = roles.spec_of(name)
        return None if spec is None or roles.of(spec, cls._role) is None else _joined(cls, spec)

    def _stated(self) -> Any:
        return roles.of(self._spec, self._role)

    def _list(self, source: roles.Source) -> list[Any]:
        if source is None:
            return []
        found = self._get(source) if isinstance(source, str) else source(self._spec.view._of(self.operation, self))
        members = found if isinstance(found, list) else [] if found is None else [found]
        return [hand_out(each, self) if isinstance(each, ir.Value) else each for each in members]

    def _region(self, name: str | None) -> ir.Region:
        region: ir.Region = flow.members(self.operation, self._spec, name or self._spec.regions[0].name)[0]
        return region

    def _handed(self, values: list[ir.Value]) -> list[ir.Value]:
        return [hand_out(each, self) for each in values]


@cache
def _joined(interface: type, spec: Spec) -> Any:
    name = interface.__name__
    return _ByInterface(name, (interface, spec.view), {"__slots__": (), "__module__": __name__})


class Structured(Interface):
    """A linalg op, with what its generic form would have."""

    __slots__ = ()
    _role, _trait = roles.Structured, "structured"

    @property
    def inputs(self) -> list[ir.Value]:
        return self._list(self._stated().inputs)

    @property
    def outputs(self) -> list[ir.Value]:
        return self._list(self._stated().outputs)

    @property
    def indexing_maps(self) -> list[ir.AffineMap]:
        """From the loops to the indices of each input, and then of each output."""
        return self._list(self._stated().indexing_maps)

    @property
    def iterator_types(self) -> list[IteratorType]:
        return self._list(self._stated().iterator_types)

    @property
    def body(self) -> ir.Region:
        """It takes an element of each input and output, and yields one of each output."""
        return self._region(self._stated().body)

    @property
    def results(self) -> list[ir.Value]:
        return self._handed(structure.listed(self.operation.results))


class Loop(Interface):
    """An op that runs its body repeatedly."""

    __slots__ = ()
    _role, _trait = roles.Loop, "loop"

    @property
    def induction_variables(self) -> list[ir.Value]:
        """One for each bound and step. A loop such as `scf.while` has none."""
        return self._handed(structure.listed(self.body.blocks[0].arguments)[: len(self.upper_bounds)])

    @property
    def lower_bounds(self) -> list[ir.Value | int | Computed]:
        return self._list(self._stated().lower_bounds) or [0 for _ in self.upper_bounds]

    @property
    def upper_bounds(self) -> list[ir.Value | int | Computed]:
        """Each is just past the last iteration."""
        return self._list(self._stated().upper_bounds)

    @property
    def steps(self) -> list[ir.Value | int]:
        return self._list(self._stated().steps) or [1 for _ in self.upper_bounds]

    @property
    def inits(self) -> list[ir.Value]:
        """What the values that the loop carries or reduces start as."""
        return self._list(self._stated().inits)

    @property
    def body(self) -> ir.Region:
        return self._region(self._stated().body)

    @property
    def results(self) -> list[ir.Value]:
        return self._handed(structure.listed(self.operation.results))


class Edge(NamedTuple):
    """A successor of a branch, and the values that become its arguments."""

    block: ir.Block
    values: list[ir.Value]


class Branch(Interface):
    """A terminator that goes on to one of its successors."""

    __slots__ = ()
    _role, _trait = roles.Branch, "branch"

    @property
    def edges(self) -> list[Edge]:
        """One for each successor, in order."""
        if (found := flow.edges(self.operation)) is None:
            raise BuildError(f"{self._spec.name}: its operands don't match its successors' arguments")
        return [Edge(block, self._handed(values)) for block, values in found]


class Call(Interface):
    """An op that calls a function."""

    __slots__ = ()
    _role, _trait = roles.Call, "call"

    @property
    def callee(self) -> str | list[str] | ir.Value:
        """The function's name, or the value that an indirect call calls. `opbuild.lookup` takes either."""
        callee = self._call().callee
        found: str | list[str] | ir.Value
        found = hand_out(callee, self) if isinstance(callee, ir.Value) else self._get(self._stated().callee)
        return found

    @property
    def arguments(self) -> list[ir.Value]:
        return self._handed(self._call().arguments)

    def _call(self) -> Any:
        return flow.call_of(self.operation)


class Callee(Interface):
    """A function, or its declaration."""

    __slots__ = ()
    _role, _trait = roles.Callee, "callee"

    @property
    def name(self) -> str:
        found: str = self._get(self._stated().name)
        return found

    @property
    def inputs(self) -> list[ir.Type]:
        return list(self._function().inputs)

    @property
    def results(self) -> list[ir.Type]:
        return list(self._function().results)

    @property
    def body(self) -> ir.Region:
        """A declaration's has no blocks."""
        return self._region(self._stated().body)

    def _function(self) -> Any:
        with blame(self._spec.name):
            return flow.function_of(self.operation)


def unknown(op: AnyOperation) -> list[type[Interface]]:
    """The interfaces that an op has, by its definition or its successors, and that opbuild can't read."""
    with blame("interfaces.unknown: op"):
        operation = operation_of(op)
    traits = traits_of(operation) | ({"branch"} if len(operation.successors) else set())
    kinds: list[type[Interface]] = [Structured, Loop, Branch, Call, Callee]
    return [kind for kind in kinds if kind._trait in traits and kind._class_for(operation.name) is None]
