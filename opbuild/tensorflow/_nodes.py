"""What the builders, views and functions of TensorFlow's ops add to those of any op."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar, cast

from opbuild._api import builder as _builder
from opbuild._api.view import ValueView, View
from opbuild._attr_type import AttrType
from opbuild._build.operation import build
from opbuild._codecs import codec
from opbuild._errors import BuildError, blame, describe
from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._ops.fields import AttributeField
from opbuild._ops.values import Kind_co
from opbuild._static.attributes import AnyAttribute
from opbuild.tensorflow import _inference  # noqa: F401  # declares the rules
from opbuild.tensorflow._attributes import AttrValue, from_attribute, kind_of, members, to_attribute
from opbuild.tensorflow._graph import ControlInput, Scope, control_of, controls_of, node_name, scope_at
from opbuild.tensorflow._op_def import DEVICE, NAME, Attr, Spec

_Returned = TypeVar("_Returned")


@dataclass(frozen=True)
class AttrSchema:
    """What an op's definition says of an attribute. Of a list, `type` is the kind of its members."""

    type: AttrType
    is_list: bool
    required: bool
    """Whether the caller must set it, since it has no default and can't be inferred."""


class Node(View):
    """The base of the views of TensorFlow's ops."""

    __slots__ = ()

    _spec: ClassVar[Spec]

    def __init__(self, operation: ir.Operation | ir.OpView) -> None:
        """The view of an existing node, which must be of this class's op."""
        if not hasattr(self, "_spec"):
            raise BuildError("Node is only a base class: `opbuild.view` gives an op's view")
        super().__init__(operation)

    @property
    def name(self) -> str:
        """The node's name, which no other in its graph has."""
        return self._text(NAME)

    @property
    def device(self) -> str:
        """The device that the node is placed on; "" if TensorFlow chooses."""
        return self._text(DEVICE)

    @property
    def control_inputs(self) -> list[ir.Operation]:
        """The ops that must run before this one."""
        return [value.owner.operation for value in self._members(self._spec.control_inputs)]

    @classmethod
    def attr_schemas(cls) -> dict[str, AttrSchema]:
        """The attributes that the op's definition declares, by TensorFlow's names for them."""
        attrs = cls._spec.attrs if hasattr(cls, "_spec") else {}
        return {key: AttrSchema(attr.kind, attr.is_list, attr.required) for key, attr in attrs.items()}

    def attr(self, name: str) -> AttrValue:
        """The value of any of the node's attributes, by TensorFlow's name for it."""
        with blame(f"{self._spec.name}: {name}"):
            return from_attribute(self._named(name))

    def attr_type(self, name: str) -> AttrType:
        """The kind of the value that an attribute holds, or of the members of its list."""
        attribute = self._named(name)
        items = members(attribute)
        if items == [] and name in self._spec.attrs:
            return self._spec.attrs[name].kind
        if items == []:
            raise BuildError(f"{self._spec.name}: {name} is an empty list that the op doesn't declare, of no kind")
        with blame(f"{self._spec.name}: {name}"):
            return kind_of(items[0] if items else attribute)

    def _named(self, name: object) -> ir.Attribute:
        held = {key: self._attribute(attr) for key, attr in self._spec.attrs.items()}
        held |= bindings.attributes_of(self.operation)
        if not isinstance(name, str) or (attribute := held.get(name)) is None:
            known = ", ".join(key for key in held if key not in (NAME, DEVICE)) or "none"
            raise BuildError(f"{self._spec.name}: has no attribute {describe(name)}; it has {known}")
        return attribute

    def _text(self, key: str) -> str:
        attributes = self.operation.attributes
        with blame(f"{self._spec.name}: {key}"):
            return str(codec(("string",)).read(attributes[key])) if key in attributes else ""

    def _attribute(self, field: AttributeField) -> ir.Attribute | None:
        # A node that opbuild didn't build may leave its defaults out.
        found = super()._attribute(field)
        if found is None and isinstance(field, Attr) and field.default is not None:
            return ir.Attribute.parse(field.default, self._operation.context)
        return found

    def _derived_slots(self) -> set[int]:
        return set()  # The builder knows them from the op's definition.

    def _all_results(self) -> tuple[ir.Value, ...]:
        # Without the control result, a node that has one output can stand for it.
        return super()._all_results()[:-1]

    def _sizes(self, role: str) -> list[int]:
        spec, sizes = self._spec, []
        for arg in spec.inputs if role == "operand" else spec.outputs:
            key = arg.number_attr or arg.type_list_attr
            count = self._get(spec.attrs[key].name) if key else 1
            if not isinstance(count, int | list):
                raise BuildError(f"{spec.name}: can't tell how many values {arg.name} has without {key}")
            sizes.append(count if isinstance(count, int) else len(count))
        return [*sizes, len(self._operation.operands) - sum(sizes) if role == "operand" else 0]


class ValueNode(Node, ValueView[Kind_co]):
    """The view of a node that has exactly one output, and so can be used as an input."""

    __slots__ = ()


class Builder(_builder.Builder):
    __slots__ = ()

    _spec: ClassVar[Spec]
    _holds_snapshots = False

    def name(self, name: str | None) -> Self:
        """Optional: the node's name within its scope. A name that is taken gets a number after it."""
        with blame(self._spec.node_name.subject):
            return self._set("name", None if name is None else node_name(name))

    def add_control_input(self, op: ControlInput) -> Self:
        """Make the node run after an op, which may be given by one of its outputs. Call it any number of times."""
        slot = self._spec.control_inputs.slot
        with blame(f"{self._spec.name}: add_control_input"):
            control = control_of(op)
        earlier: Any = self._slots[slot] or (self._presets and self._presets[slot]) or ()
        return self._with(slot, (*earlier, control))

    def discardable_attribute(self, name: str, value: AttrValue | AnyAttribute) -> Self:
        """Add an attribute that the op's definition doesn't declare, such as "_class". Its value decides its kind."""
        if name == DEVICE:
            raise BuildError(f"{self._spec.name}: {DEVICE} is the node's device: set it with Scope.with_device()")
        with blame(f"{self._spec.name}: the attribute {describe(name)}"):
            return super().discardable_attribute(name, to_attribute(value))

    def _build_in(self, scope: Scope | None, loc: ir.Location | None, ip: ir.InsertionPoint | None) -> _Returned:  # type: ignore[type-var]  # each generated caller declares its view
        final = type(self)()
        final._slots = self._slots.copy() if self._presets is None else self._over(self._presets)
        return cast("_Returned", _place(self._spec, final._slots, scope, ip, lambda: final._build(loc, ip)))

    def _over(self, presets: Sequence[object]) -> list[object]:
        spec, given = self._spec, self._slots
        stale = [spec.control.slot]
        if any(given[field.slot] is not None for field in (*spec.inputs, *spec.attrs.values())):
            stale += [output.slot for output in spec.outputs]
        for arg in spec.inputs:
            if given[arg.slot] is not None:
                stale += [spec.attrs[key].slot for key in (arg.type_attr, arg.number_attr, arg.type_list_attr) if key]
        return super()._over([None if slot in stale else preset for slot, preset in enumerate(presets)])


def call(  # type: ignore[type-var]  # each generated caller declares what its op returns
    spec: Spec,
    arguments: Sequence[object],
    name: str | None,
    control_inputs: Sequence[ControlInput],
    loc: ir.Location | None,
    ip: ir.InsertionPoint | None,
) -> _Returned:
    """Build a node from an argument for each of its spec's declared fields. Returns its outputs, or else its view."""
    slots: list[object] = [None] * spec.slot_count
    for field, argument in zip(spec.fields, arguments, strict=False):
        slots[field.slot] = argument
    with blame(spec.node_name.subject):
        slots[spec.node_name.slot] = None if name is None else node_name(name)
    with blame(spec.control_inputs.subject):
        slots[spec.control_inputs.slot] = controls_of(control_inputs)
    node = _place(spec, slots, None, ip, lambda: build(spec, slots, loc, ip, (), True))
    if isinstance(node, ValueNode):
        return cast("_Returned", node.result)
    return cast("_Returned", node._all_results() if spec.outputs else node)


def _place(
    spec: Spec, slots: list[object], given: Scope | None, ip: ir.InsertionPoint | None, make: Callable[[], Node]
) -> Node:
    """Apply a scope to the slots, have `make` build from them, and name the node."""
    scope = scope_at(given, ip, spec.name)
    controls = cast("Sequence[ir.Value]", slots[spec.control_inputs.slot] or ())
    slots[spec.control_inputs.slot] = tuple(dict.fromkeys((*controls, *scope._control_inputs)))
    # The name is added afterwards, so that a node that is refused uses up none.
    name, slots[spec.node_name.slot] = slots[spec.node_name.slot], None
    node = make()
    wanted = name.value if isinstance(name, ir.StringAttr) else name or scope._op_name or spec.name.partition(".")[2]
    attributes, context = node._operation.attributes, node._operation.context
    attributes[NAME] = ir.StringAttr.get(scope._graph.nodes.claim(f"{scope._prefix}{wanted}"), context)
    if scope._device:
        attributes[DEVICE] = ir.StringAttr.get(scope._device, context)
    return node
